//! From groups to pairs of a keeper and a file that may be spare.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::companions::Companions;
use super::library::{Absence, File, Library};
use super::plan::{Group, Plan};
use super::report::Report;
use crate::cli::input;
use crate::extract::picture;

pub struct Pair {
    pub keeper: File,
    pub spare: File,
}

/// No file is spare in one pair and the keeper of another.
pub fn pairs(plan: &Plan, library: &Library, report: &mut Report) -> Vec<Pair> {
    let mut pairs = vec![];
    for group in &plan.groups {
        let mut files = vec![];
        for id in group.others() {
            match library.file(id) {
                Ok(file) => files.push(file),
                Err(Absence::OtherFolder) if !plan.is_reviewed => {}
                Err(absence) => report.leave(id, absence.to_string()),
            }
        }
        match library.file(&group.keep) {
            Ok(keeper) if plan.is_reviewed => pairs.extend(beside(&keeper, files)),
            Ok(keeper) => pairs.extend(regroup(Some(keeper), files)),
            // A picture stays in this folder even when a better file of it lies elsewhere.
            Err(Absence::OtherFolder | Absence::Linked) if !plan.is_reviewed => {
                pairs.extend(regroup(None, files));
            }
            Err(absence) => leave_all(group, &files, &absence, report),
        }
    }
    let mut keepers: HashSet<_> = pairs.iter().map(|pair| pair.keeper.path.clone()).collect();
    if plan.is_reviewed {
        let named = plan.groups.iter().filter_map(|group| library.file(&group.keep).ok());
        keepers.extend(named.map(|keeper| keeper.path));
    }
    let mut companions = Companions::default();
    let mut objection = |Pair { keeper, spare }: &Pair| {
        if keepers.contains(&spare.path) {
            Some("it is also a file to keep".into())
        } else if spare.has_links {
            Some("a link in the folder leads to it".into())
        } else if spare.is_managed() {
            Some("it belongs to a photo program's library".into())
        } else {
            companions.objection(&spare.path, &keeper.path)
        }
    };
    let mut spares = HashSet::new();
    pairs.retain(|pair| spares.insert(pair.spare.path.clone()));
    pairs.retain(|pair| objection(pair).map(|why| report.leave(&pair.spare.id, why)).is_none());
    pairs
}

fn leave_all(group: &Group, files: &[File], absence: &Absence, report: &mut Report) {
    for file in files {
        report.leave(&file.id, format!("{} was to be kept, but {absence}", group.keep));
    }
}

fn beside(keeper: &File, spares: Vec<File>) -> Vec<Pair> {
    spares.into_iter().map(|spare| Pair { keeper: keeper.clone(), spare }).collect()
}

/// A raw file and the JPEG that was made from it are both wanted. So each raw file is grouped only
/// with those identical to it, and the finished pictures with each other.
fn regroup(proposed: Option<File>, others: Vec<File>) -> Vec<Pair> {
    let proposed_id = proposed.as_ref().map(|file| file.id.clone());
    let mut groups = indexmap::IndexMap::<_, Vec<File>>::new();
    for file in proposed.into_iter().chain(others) {
        let raw_content = file.is_raw.then_some(file.hash);
        groups.entry(raw_content).or_default().push(file);
    }
    let pair_up = |mut files: Vec<File>| {
        let is_proposed = Some(&files[0].id) == proposed_id.as_ref();
        let is_informed = is_proposed && files.iter().all(|file| file.is_described);
        if files.len() > 1 && !is_informed {
            files.sort_by_cached_key(|file| Reverse(quality(file)));
        }
        // Of identical files, the one that links lead to had better stay.
        let linked = files.iter().position(|file| file.has_links && file.hash == files[0].hash);
        let keeper = files.remove(linked.unwrap_or(0));
        beside(&keeper, files)
    };
    groups.into_values().flat_map(pair_up).collect()
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Quality {
    pixels: usize,
    bytes: usize,
}

fn quality(file: &File) -> Quality {
    let content = input::read_file(&file.path).unwrap_or_default();
    let pixels = picture::header(&content).map_or(0, |header| header.size.iter().product());
    Quality { pixels, bytes: content.len() }
}
