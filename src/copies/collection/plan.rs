//! From the items of a collection to its groups of copies.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use itertools::Itertools;
use rayon::prelude::*;

use super::candidates::{Link, Pairing, Picture};
use super::library::{Key, Library, Shelf};
use super::stars::{Entry, Grouper, Grouping};
use crate::copies::pair::keep;
use crate::copies::pair::level::Match;
use crate::error::Result;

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
            Grouper {
                entries: &self.entries,
                level: self.level,
                shelf: &shelf,
                neighbours: &neighbours,
                free,
            }
            .run(&component, &advance)
        };
        let parts: Vec<Grouping> =
            self.components(&neighbours).into_par_iter().map(group).collect::<Result<_>>()?;
        let undecided = parts.iter().map(|part| part.undecided).sum();
        Ok(Grouping { groups: parts.into_iter().flat_map(|part| part.groups).collect(), undecided })
    }

    /// The sets of two or more entries that candidates connect, each with the likeliest `keep`
    /// first.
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
