//! A collection's groups of copies, each around the file to keep.
//!
//! Every member of a group is confirmed against its `keep`, so nothing is chained. Candidates only
//! say whom to try: the neighbours of the `keep`, then those of each member that is confirmed.

use std::cmp::{Ordering, Reverse};
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use itertools::Itertools;
use rayon::prelude::*;

use super::candidates::{Link, Pairing, Picture};
use super::library::{Key, Library, Shelf};
use crate::copies::pair::confirm::Relation;
use crate::copies::pair::judge::{Judgement, judge};
use crate::copies::pair::keep;
use crate::copies::pair::level::Match;
use crate::copies::upload::provenance::Provenance;
use crate::error::Result;

/// How often a group may pass to a better `keep`.
const MAX_HANDOVERS: usize = 3;

/// An item that takes part.
pub struct Entry {
    pub key: Key,
    pub provenance: Provenance,
    /// Equal for items that are known to be identical without a look at their pixels.
    pub identity: Option<blake3::Hash>,
    pub may_be_kept: bool,
    /// Whether it may be in a group that it is not the `keep` of.
    pub may_join: bool,
}

/// Entries are named by their place in the list that was given, whose order settles ties.
pub struct Group {
    pub keep: usize,
    pub members: Vec<(usize, Match)>,
}

#[derive(Default)]
pub struct Grouping {
    pub groups: Vec<Group>,
    pub undecided: usize,
}

/// What must be compared: one picture stands for all that have its fingerprint.
pub struct Plan {
    entries: Vec<Entry>,
    level: Match,
    /// The entries, with the likeliest `keep` first.
    order: Vec<usize>,
    pictures: Vec<Picture>,
    /// The entry of each picture.
    picture_entries: Vec<usize>,
    /// From each other entry to the one that stands for it.
    links: Vec<Link>,
}

impl Plan {
    pub fn new(entries: Vec<Entry>, level: Match, library: &dyn Library) -> Self {
        let promise = |&entry: &usize| Reverse(keep::promise(&entries[entry].provenance));
        let order: Vec<_> = (0..entries.len()).sorted_by_cached_key(promise).collect();
        let mut plan = Self {
            entries,
            level,
            order,
            pictures: vec![],
            picture_entries: vec![],
            links: vec![],
        };
        let mut firsts = HashMap::new();
        for &number in &plan.order {
            let Entry { key, provenance, identity, .. } = &plan.entries[number];
            let fingerprint = library.fingerprint(*key).filter(|_| level > Match::Identical);
            let of_fingerprint =
                fingerprint.as_ref().map(|it| blake3::hash(bytemuck::cast_slice(&it.0)));
            // Print may differ too little to show in a fingerprint.
            let has_print = provenance.has(|it| it.print);
            let likeness = if has_print { *identity } else { of_fingerprint.or(*identity) };
            let Some(likeness) = likeness.or(of_fingerprint) else { continue };
            let first = *firsts.entry(likeness).or_insert(number);
            if first != number {
                plan.links.push([first, number]);
            } else if let Some(fingerprint) = fingerprint {
                let is_unsteady = provenance.findings.as_ref().is_none_or(|it| it.unsteady);
                plan.pictures.push(Picture { key: *key, fingerprint, has_print, is_unsteady });
                plan.picture_entries.push(number);
            }
        }
        plan
    }

    /// The only items that the library may find for [`Self::run`].
    pub fn pictures(&self) -> impl Iterator<Item = Key> {
        self.pictures.iter().map(|picture| picture.key)
    }

    /// `report` is told how many steps of how many are done.
    pub fn run(
        &self,
        library: &dyn Library,
        report: &(dyn Fn(usize, usize) -> Result<()> + Sync),
    ) -> Result<Grouping> {
        let done = AtomicUsize::new(0);
        let total = self.pictures.len() + self.entries.len();
        let advance = |steps: usize| report(done.fetch_add(steps, Relaxed), total);
        let shelf = Shelf::new(library);
        let links = Pairing::new(&shelf, &self.pictures).links(self.level, &advance)?;
        let links = links.into_iter().map(|link| link.map(|picture| self.picture_entries[picture]));
        let mut neighbours = vec![vec![]; self.entries.len()];
        for [a, b] in links.chain(self.links.iter().copied()) {
            neighbours[a].push(b);
            neighbours[b].push(a);
        }
        let group = |component: Vec<usize>| {
            let free = component.iter().copied().collect();
            Grouper { plan: self, shelf: &shelf, neighbours: &neighbours, free }
                .run(&component, &advance)
        };
        let parts: Vec<Grouping> =
            self.components(&neighbours).into_par_iter().map(group).collect::<Result<_>>()?;
        let undecided = parts.iter().map(|part| part.undecided).sum();
        Ok(Grouping { groups: parts.into_iter().flat_map(|part| part.groups).collect(), undecided })
    }

    /// The sets of two or more entries that candidates connect, each with the likeliest `keep` first.
    fn components(&self, neighbours: &[Vec<usize>]) -> Vec<Vec<usize>> {
        let mut component_of = vec![None; self.entries.len()];
        let mut components: Vec<Vec<usize>> = vec![];
        for &first in self.order.iter().filter(|&&entry| !neighbours[entry].is_empty()) {
            let component = component_of[first].unwrap_or(components.len());
            if component == components.len() {
                components.push(vec![]);
                let mut reached = vec![first];
                while let Some(entry) = reached.pop() {
                    if component_of[entry].replace(component).is_none() {
                        reached.extend(&neighbours[entry]);
                    }
                }
            }
            components[component].push(first);
        }
        components
    }
}

/// Splits one component into groups.
struct Grouper<'a> {
    plan: &'a Plan,
    shelf: &'a Shelf<'a>,
    neighbours: &'a [Vec<usize>],
    /// The entries that are in no group yet, and have not been tried as a `keep`.
    free: HashSet<usize>,
}

/// One entry, and those that were confirmed against it.
struct Star {
    centre: usize,
    rays: Vec<(usize, Judgement)>,
    undecided: usize,
}

impl Grouper<'_> {
    fn run(
        mut self,
        component: &[usize],
        advance: &dyn Fn(usize) -> Result<()>,
    ) -> Result<Grouping> {
        let mut grouping = Grouping::default();
        for &seed in component {
            advance(1)?;
            if !self.entry(seed).may_be_kept || !self.free.contains(&seed) {
                continue;
            }
            let mut star = self.best_star(seed)?;
            self.drop_ambiguous(&mut star)?;
            let members = self.members(&star);
            grouping.undecided += star.undecided;
            self.free.remove(&star.centre);
            members.iter().for_each(|(member, _)| _ = self.free.remove(member));
            if !members.is_empty() {
                grouping.groups.push(Group { keep: star.centre, members });
            }
        }
        Ok(grouping)
    }

    fn entry(&self, number: usize) -> &Entry {
        &self.plan.entries[number]
    }

    /// The star around the best file of those that match `seed`.
    fn best_star(&self, seed: usize) -> Result<Star> {
        let mut star = self.gather(seed, vec![])?;
        for _ in 0..MAX_HANDOVERS {
            let Some(better) = self.better_centre(&star) else { break };
            let known = star.rays.iter().map(|&(member, _)| member).chain([star.centre]);
            let next = self.gather(better, known.collect())?;
            if !next.rays.iter().any(|&(member, _)| member == seed) {
                break;
            }
            star = next;
        }
        Ok(star)
    }

    /// Judges `known` and the centre's neighbours, then the neighbours of those that match, and so on.
    fn gather(&self, centre: usize, known: Vec<usize>) -> Result<Star> {
        let mut star = Star { centre, rays: vec![], undecided: 0 };
        let mut tried = HashSet::from([centre]);
        let mut by_identity =
            HashMap::from_iter(self.entry(centre).identity.map(|it| (it, Judgement::Identical)));
        let mut next = [known, self.neighbours[centre].clone()].concat();
        while !next.is_empty() {
            // An entry that is taken still leads to those that it stands for.
            let taken = next
                .extract_if(.., |other| !self.free.contains(other))
                .filter(|&other| tried.insert(other));
            let behind: Vec<_> = taken
                .filter(|&other| self.is_twin(centre, other))
                .flat_map(|other| &self.neighbours[other])
                .copied()
                .collect();
            next.retain(|&other| tried.insert(other));
            let judgements = self.judge_all(centre, &next, &mut by_identity)?;
            let judged = next.into_iter().zip(judgements);
            next = behind;
            for (other, judgement) in judged {
                let is_open =
                    !self.entry(centre).provenance.is_distinct_from(&self.entry(other).provenance);
                if judgement.level().is_some() {
                    next.extend(&self.neighbours[other]);
                    star.rays.extend(is_open.then_some((other, judgement)));
                }
                star.undecided += usize::from(is_open && matches!(judgement, Judgement::Undecided));
            }
        }
        Ok(star)
    }

    fn is_twin(&self, a: usize, b: usize) -> bool {
        self.entry(a).identity.is_some() && self.entry(a).identity == self.entry(b).identity
    }

    /// Of identical files, only one is looked at.
    fn judge_all(
        &self,
        centre: usize,
        others: &[usize],
        by_identity: &mut HashMap<blake3::Hash, Judgement>,
    ) -> Result<Vec<Judgement>> {
        let mut seen = HashSet::new();
        let is_new = |&other: &usize| {
            let identity = self.entry(other).identity;
            identity.is_none_or(|identity| {
                !by_identity.contains_key(&identity) && seen.insert(identity)
            })
        };
        let new: Vec<usize> = others.iter().copied().filter(is_new).collect();
        let mut by_entry = HashMap::new();
        if !new.is_empty()
            && let Some(first) = self.shelf.get(self.entry(centre).key)?
        {
            let keys: Vec<_> = new.iter().map(|&other| self.entry(other).key).collect();
            let judged = self.shelf.map(&keys, |second| judge(&first, second, self.plan.level))?;
            for (&other, judgement) in new.iter().zip(judged) {
                let judgement = judgement.unwrap_or(Judgement::Undecided);
                by_identity
                    .extend(self.entry(other).identity.map(|identity| (identity, judgement)));
                by_entry.insert(other, judgement);
            }
        }
        let known = |other: &usize| {
            by_entry.get(other).or_else(|| by_identity.get(&self.entry(*other).identity?)).copied()
        };
        Ok(others.iter().map(|other| known(other).unwrap_or(Judgement::Undecided)).collect())
    }

    /// A faint copy that also passes for a file outside its group could be a copy of either.
    fn drop_ambiguous(&self, star: &mut Star) -> Result<()> {
        let inside: HashSet<usize> =
            star.rays.iter().map(|&(member, _)| member).chain([star.centre]).collect();
        let mut clear = vec![];
        for (member, judgement) in std::mem::take(&mut star.rays) {
            let is_faint = matches!(judgement, Judgement::Copy(Relation { is_faint: true, .. }));
            let pixels = |entry: usize| self.entry(entry).provenance.pixels();
            let rivals = self.neighbours[member].iter().copied().filter(|&other| {
                is_faint && !inside.contains(&other) && pixels(other) >= pixels(member)
            });
            let rivals: Vec<usize> = rivals.sorted_unstable().dedup().collect();
            let judgements = self.judge_all(member, &rivals, &mut HashMap::new())?;
            if judgements.iter().any(|judgement| matches!(judgement, Judgement::Copy(_))) {
                star.undecided += 1;
            } else {
                clear.push((member, judgement));
            }
        }
        star.rays = clear;
        Ok(())
    }

    /// The best of the centre's copies, or else an edit that looks more like the original.
    fn better_centre(&self, star: &Star) -> Option<usize> {
        let keepable = || star.rays.iter().filter(|&&(member, _)| self.entry(member).may_be_kept);
        let copies = keepable().filter_map(|&(member, judgement)| match judgement {
            Judgement::Identical => Some((member, Relation::EQUAL)),
            Judgement::Copy(relation) => Some((member, relation)),
            _ => None,
        });
        let order = |&(a, of_a): &(usize, Relation), &(b, of_b): &(usize, Relation)| {
            keep::compare(
                &self.entry(a).provenance,
                &self.entry(b).provenance,
                of_b.relative_to(of_a),
            )
            .then(a.cmp(&b))
        };
        let (best, _) = [(star.centre, Relation::EQUAL)].into_iter().chain(copies).min_by(order)?;
        let original = keepable()
            .find(|(_, judgement)| matches!(judgement, Judgement::Edited(Ordering::Greater)));
        Some(best).filter(|&best| best != star.centre).or(original.map(|&(member, _)| member))
    }

    /// Leaves out whoever was declared distinct from an earlier member.
    fn members(&self, star: &Star) -> Vec<(usize, Match)> {
        let mut tags = HashSet::new();
        let levels =
            star.rays.iter().filter_map(|&(member, judgement)| Some((member, judgement.level()?)));
        let may_join = |&(member, _): &(usize, Match)| {
            let Entry { provenance, may_join, .. } = self.entry(member);
            let joins = *may_join && provenance.distinct.iter().all(|tag| !tags.contains(tag));
            tags.extend(provenance.distinct.iter().filter(|_| joins));
            joins
        };
        levels.sorted_unstable().filter(may_join).collect()
    }
}
