//! Keeps the candidates for the nearest groups while their distances are known only as intervals.
//! Without `group_by`, each item is a group of its own.

use std::collections::{BTreeSet, HashMap, HashSet};

use foldhash::fast::RandomState;

use crate::collection::segment::{LiveSegment, RowAddress};
use crate::space::Interval;

pub type GroupKey = u128;

pub struct Candidate {
    pub address: RowAddress,
    pub variant: usize,
    pub group: GroupKey,
    pub distance: Interval,
}

/// A hit, before it is given its texts.
#[derive(Clone, Copy)]
pub struct Ranked {
    pub address: RowAddress,
    pub distance: f64,
    /// The variant of the query that was nearest.
    pub variant: usize,
}

pub struct Nearest {
    pub wanted: usize,
    radius: f64,
    /// At least `wanted` groups are this near, or it is the radius.
    pub limit: f64,
    candidates: Vec<Candidate>,
    /// The least upper bound of each group that is within the limit.
    best: HashMap<GroupKey, f64, RandomState>,
    /// The same in order of the bound.
    ranking: BTreeSet<(i64, GroupKey)>,
}

impl Nearest {
    pub fn new(wanted: usize, radius: f64) -> Self {
        Self {
            wanted,
            radius,
            limit: radius,
            candidates: vec![],
            best: HashMap::default(),
            ranking: BTreeSet::new(),
        }
    }

    /// The limit for a row in a group, or for one that stands alone.
    #[inline]
    pub fn limit_of(&self, group: Option<GroupKey>) -> f64 {
        group.and_then(|group| self.best.get(&group).copied()).unwrap_or(self.limit)
    }

    pub fn is_full(&self) -> bool {
        self.ranking.len() >= self.wanted
    }

    pub fn offer(
        &mut self,
        address: RowAddress,
        variant: usize,
        group: Option<GroupKey>,
        distance: Interval,
    ) {
        let own_group = (address.segment as GroupKey) << 32 | address.row as GroupKey;
        let group = group.unwrap_or(own_group);
        self.candidates.push(Candidate { address, variant, group, distance });
        if distance.high >= self.limit_of(Some(group)) {
            return;
        }
        if let Some(before) = self.best.insert(group, distance.high) {
            self.ranking.remove(&(sort_key(before), group));
        }
        self.ranking.insert((sort_key(distance.high), group));
        if self.ranking.len() > self.wanted
            && let Some((_, farthest)) = self.ranking.pop_last()
        {
            self.best.remove(&farthest);
        }
        if self.ranking.len() == self.wanted
            && let Some(&(farthest, _)) = self.ranking.last()
        {
            self.limit = f64::from_bits(flip_negative(farthest) as u64);
        }
    }

    /// The best item of each of the nearest groups, by distance and then id. `settle` replaces the
    /// intervals of the candidates that could still be hits by their distances.
    pub fn rank(
        mut self,
        segments: &[LiveSegment],
        settle: impl FnOnce(&mut [Candidate]),
    ) -> Vec<Ranked> {
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.retain(|own| own.distance.low <= self.limit_of(Some(own.group)));
        for Candidate { address, .. } in &candidates {
            segments[address.segment].rows().prefetch_texts(address.row);
        }
        settle(&mut candidates);
        candidates.retain(|own| own.distance.low <= self.radius);
        let id = |own: &Candidate| own.address.get(segments).id();
        candidates.sort_unstable_by(|a, b| {
            let by_distance = a.distance.low.total_cmp(&b.distance.low);
            by_distance.then_with(|| id(a).cmp(id(b))).then(a.variant.cmp(&b.variant))
        });
        let mut seen = HashSet::with_hasher(RandomState::default());
        let firsts = candidates.into_iter().filter(|own| seen.insert(own.group));
        let ranked = |Candidate { address, variant, distance, .. }| Ranked {
            address,
            distance: distance.low,
            variant,
        };
        firsts.take(self.wanted).map(ranked).collect()
    }
}

/// An integer that sorts as the float does. A blend's distances may be negative.
fn sort_key(distance: f64) -> i64 {
    flip_negative(distance.to_bits() as i64)
}

fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
