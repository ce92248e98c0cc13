//! A generation is everything a query needs, as of one commit. It never changes.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::descriptor_index::DescriptorIndex;
use super::rows::Row;
use super::segment::{Keep, Origin, Segment};
use super::setup::Setup;
use crate::error::{Error, Kind, Result};
use crate::store::Position;

/// The writer merges segments of up to this many rows itself, so that they cannot pile up during a
/// long rebuild.
pub(super) const SMALL: usize = 1024;

#[derive(Clone)]
pub struct Generation {
    /// `None` until something has been read from a snapshot or the database.
    pub position: Option<Position>,
    pub setup: Arc<Setup>,
    /// Largest first. An id is live in at most one.
    pub(super) parts: Vec<LiveSegment>,
}

/// A segment, less the rows that have been removed or replaced since it was written.
#[derive(Clone)]
pub(super) struct LiveSegment {
    pub segment: Arc<Segment>,
    pub removed: Arc<FixedBitSet>,
    pub live: usize,
}

/// A part and a row in it.
pub(super) type Place = (usize, usize);

impl Generation {
    pub fn items(&self) -> usize {
        self.parts.iter().map(|part| part.live).sum()
    }

    pub fn segments(&self) -> usize {
        self.parts.len()
    }

    pub fn get(&self, id: &str) -> Result<Row<'_>> {
        Ok(self.row(self.locate(id).ok_or_else(|| no_item(id))?))
    }

    /// The items after `after`, in id order.
    pub fn list(&self, after: &str) -> impl Iterator<Item = Row<'_>> {
        in_id_order(&self.parts, after).map(|place| self.row(place))
    }

    /// Up to `count` items drawn without repeats, in random order. Equal seeds draw equal items on
    /// every replica.
    pub fn sample(&self, count: usize, seed: u64) -> Vec<Row<'_>> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut places =
            random.choose_multiple(in_id_order(&self.parts, ""), count.min(self.items()));
        random.shuffle(&mut places);
        places.into_iter().map(|place| self.row(place)).collect()
    }

    /// Some item, if there is any.
    pub fn any(&self) -> Option<Row<'_>> {
        self.parts
            .iter()
            .find(|part| part.live > 0)
            .and_then(|part| Some(part.segment.rows.get(part.removed.zeroes().next()?)))
    }

    /// The parts that are the maintainer's to merge.
    pub(super) fn large_parts(&self) -> &[LiveSegment] {
        &self.parts[..self.parts.partition_point(|part| part.segment.rows.count() > SMALL)]
    }

    /// The parts that are the writer's to merge.
    pub(super) fn small_parts(&self) -> &[LiveSegment] {
        &self.parts[self.large_parts().len()..]
    }

    pub(super) fn row(&self, (part, row): Place) -> Row<'_> {
        self.parts[part].segment.rows.get(row)
    }

    pub(super) fn locate(&self, id: &str) -> Option<Place> {
        let live =
            |part: &LiveSegment| part.segment.rows.find(id).ok().filter(|&row| !part.removed[row]);
        self.parts.iter().enumerate().find_map(|(index, part)| Some((index, live(part)?)))
    }

    pub(super) fn remove(&mut self, id: &str) {
        if let Some((part, row)) = self.locate(id) {
            self.parts[part].remove(row);
        }
    }

    /// Puts `merged` in the place of `inputs`, carrying over what was removed from them in the
    /// meantime. Does nothing if an input has gone.
    pub(super) fn replace(&mut self, inputs: &[LiveSegment], merged: Segment) {
        let now = |input: &LiveSegment| {
            self.parts.iter().find(|part| Arc::ptr_eq(&part.segment, &input.segment))
        };
        let Some(current) = inputs.iter().map(now).collect::<Option<Vec<_>>>() else { return };
        let mut merged = LiveSegment::new(merged);
        for (input, current) in inputs.iter().zip(current) {
            for row in current.removed.difference(&input.removed) {
                merged.remove(
                    merged
                        .segment
                        .rows
                        .find(input.segment.rows.id(row))
                        .expect("live rows were merged"),
                );
            }
        }
        self.parts
            .retain(|part| !inputs.iter().any(|input| Arc::ptr_eq(&part.segment, &input.segment)));
        self.parts.extend((merged.live > 0).then_some(merged));
    }
}

impl LiveSegment {
    pub fn new(segment: Segment) -> Self {
        let live = segment.rows.count();
        Self {
            segment: Arc::new(segment),
            removed: Arc::new(FixedBitSet::with_capacity(live)),
            live,
        }
    }

    pub fn remove(&mut self, row: usize) {
        Arc::make_mut(&mut self.removed).insert(row);
        self.live -= 1;
    }
}

/// The largest part that is `due`, given how many live rows the smaller ones hold, with all of
/// those.
pub(super) fn from_first_due(
    parts: &[LiveSegment],
    due: impl Fn(&LiveSegment, usize) -> bool,
) -> Option<Vec<LiveSegment>> {
    let smaller = |index: usize| parts[index + 1..].iter().map(|part| part.live).sum();
    (0..parts.len())
        .find(|&index| due(&parts[index], smaller(index)))
        .map(|index| parts[index..].to_vec())
}

/// Writes the live rows of `parts` as one segment, with a view for each lens.
pub(super) fn merge(
    keep: Keep,
    parts: &[LiveSegment],
    lenses: &[Arc<DescriptorIndex>],
) -> Result<Segment> {
    let origins: Vec<Origin> =
        in_id_order(parts, "").map(|(part, row)| (part as u32, row as u32)).collect();
    let rows =
        origins.iter().map(|&(part, row)| parts[part as usize].segment.rows.get(row as usize));
    let segment = Segment::write(keep, &rows.collect::<Vec<_>>())?;
    let sources: Vec<_> = parts.iter().map(|part| &*part.segment).collect();
    lenses.iter().try_for_each(|lens| segment.index(keep, lens, &sources, |row| origins[row]))?;
    Ok(segment)
}

pub(super) fn in_id_order<'a>(
    parts: &'a [LiveSegment],
    after: &str,
) -> impl Iterator<Item = Place> + use<'a> {
    let runs = parts.iter().enumerate().map(|(index, part)| {
        let rows = &part.segment.rows;
        let first = rows.find(after).map_or_else(|next| next, |row| row + 1);
        (first..rows.count())
            .filter(|&row| !part.removed[row])
            .map(move |row| (rows.id(row), (index, row)))
    });
    runs.collect::<Vec<_>>().into_iter().kmerge().map(|(_, place)| place)
}

pub fn no_item(id: &str) -> Error {
    Error::new(Kind::NotFound, "item_not_found", format!("there is no item with the id {id:?}"))
}
