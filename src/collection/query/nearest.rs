//! Keeps the candidates for the nearest groups while their distances are known only as intervals.
//! Without `group_by`, each item is a group of its own.

use std::collections::{BTreeSet, HashMap};

use foldhash::fast::RandomState;

use crate::collection::generation::Place;
use crate::space::Interval;

pub type Group = u128;

pub struct Candidate {
    pub place: Place,
    pub variant: usize,
    pub group: Group,
    pub distance: Interval,
}

pub struct Nearest {
    pub wanted: usize,
    /// At least `wanted` groups are this near, or it is the radius.
    pub limit: f64,
    candidates: Vec<Candidate>,
    /// The least upper bound of each group that is within the limit.
    best: HashMap<Group, f64, RandomState>,
    /// The same by the bits of the bound, which sort as it does.
    ranking: BTreeSet<(u64, Group)>,
}

impl Nearest {
    pub fn new(wanted: usize, radius: f64) -> Self {
        Self {
            wanted,
            limit: radius,
            candidates: vec![],
            best: Default::default(),
            ranking: BTreeSet::new(),
        }
    }

    #[inline]
    pub fn limit_of(&self, group: Group) -> f64 {
        self.best.get(&group).copied().unwrap_or(self.limit)
    }

    pub fn offer(&mut self, candidate: Candidate) {
        let (group, high) = (candidate.group, candidate.distance.high.abs());
        self.candidates.push(candidate);
        if high >= self.limit_of(group) {
            return;
        }
        if let Some(before) = self.best.insert(group, high) {
            self.ranking.remove(&(before.to_bits(), group));
        }
        self.ranking.insert((high.to_bits(), group));
        if self.ranking.len() > self.wanted
            && let Some((_, farthest)) = self.ranking.pop_last()
        {
            self.best.remove(&farthest);
        }
        if let Some(&(farthest, _)) =
            self.ranking.last().filter(|_| self.ranking.len() == self.wanted)
        {
            self.limit = f64::from_bits(farthest);
        }
    }

    /// The candidates that could still be hits.
    pub fn finish(mut self) -> Vec<Candidate> {
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.retain(|candidate| candidate.distance.low <= self.limit_of(candidate.group));
        candidates
    }
}
