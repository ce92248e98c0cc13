//! Splits candidates into groups, each around the file to keep.
//!
//! Every member of a group is confirmed against its `keep`, so nothing is chained. Candidates only
//! say whom to try: the neighbours of the `keep`, then those of each member that is confirmed.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::library::{Key, Shelf};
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

/// Splits one component into groups.
pub struct Grouper<'a> {
    pub entries: &'a [Entry],
    pub level: Match,
    pub shelf: &'a Shelf<'a>,
    pub neighbours: &'a [Vec<usize>],
    /// The entries that are in no group yet, and have not been tried as a `keep`.
    pub free: HashSet<usize>,
}

/// One entry, and those that were confirmed against it.
struct Star {
    centre: usize,
    rays: Vec<(usize, Judgement)>,
    /// The centre and all that match it, those declared distinct from it included.
    matched: HashSet<usize>,
    undecided: usize,
}

impl Grouper<'_> {
    /// `component` has the likeliest `keep` first.
    pub fn run(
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
        &self.entries[number]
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

    /// Judges `known` and the centre's neighbours, then the neighbours of those that match, and so
    /// on.
    fn gather(&self, centre: usize, known: Vec<usize>) -> Result<Star> {
        let mut star =
            Star { centre, rays: vec![], matched: HashSet::from([centre]), undecided: 0 };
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
                    star.matched.insert(other);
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
            let judged = self.shelf.map(&keys, |second| judge(&first, second, self.level))?;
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

    /// A small copy that also passes for a different picture could be a copy of either.
    fn drop_ambiguous(&self, star: &mut Star) -> Result<()> {
        let pixels = |entry: usize| self.entry(entry).provenance.pixels();
        let mut clear = vec![];
        for (member, judgement) in std::mem::take(&mut star.rays) {
            let is_copy = |judgement: &Judgement| matches!(judgement, Judgement::Copy(_));
            let is_rival = |&other: &usize| {
                is_copy(&judgement)
                    && !star.matched.contains(&other)
                    && pixels(other) >= pixels(member)
            };
            let rivals: Vec<_> =
                self.neighbours[member].iter().copied().filter(is_rival).sorted().dedup().collect();
            let with_member = self.judge_all(member, &rivals, &mut HashMap::new())?;
            let rivals: Vec<_> =
                with_member.iter().positions(is_copy).map(|at| rivals[at]).collect();
            let with_centre = self.judge_all(star.centre, &rivals, &mut HashMap::new())?;
            if with_centre.iter().any(|judgement| matches!(judgement, Judgement::Different)) {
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
