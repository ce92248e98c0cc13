//! The rows of a segment, grouped by the value of a field.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::cache::Weighed;
use super::column::{REMEMBERED, REMEMBERED_BYTES};
use super::documents::Source;
use crate::error::Result;
use crate::metadata::json::Json;
use crate::metadata::path::Path;
use crate::metadata::value::{digest, fingerprint};

/// An index past every group.
const MISSING: u32 = u32::MAX;
/// What a build takes for a group: its entry in a hash set, and its copy in the result.
const BUILD_BYTES_A_GROUP: usize = 64;

#[derive(Debug)]
pub struct Groups {
    distinct: Box<[u128]>,
    group_of_row: Box<[u32]>,
    missing: usize,
}

impl Groups {
    /// `None` if `may_use` refuses the bytes that the build has come to need.
    pub(super) fn build(
        source: Source,
        path: &Path,
        mut may_use: impl FnMut(usize) -> bool,
    ) -> Result<Option<Weighed<Self>>> {
        let count = source.documents.count();
        let mut distinct = IndexSet::<u128, RandomState>::default();
        let mut remembered = HashMap::<Json, u32, RandomState>::default();
        let mut group_of_row = Vec::with_capacity(count);
        let mut values = vec![];
        for row in 0..count {
            source.cancel.check()?;
            let bytes = count * size_of::<u32>()
                + distinct.len() * BUILD_BYTES_A_GROUP
                + remembered.len() * REMEMBERED_BYTES;
            if !may_use(bytes) {
                return Ok(None);
            }
            let mut group_of = |fingerprint| distinct.insert_full(fingerprint).0 as u32;
            if path.is_id() {
                group_of_row.push(group_of(digest(source.documents.id(row).as_bytes())));
                continue;
            }
            values.clear();
            path.each_value(source.documents.metadata(row), |value| values.push(value));
            group_of_row.push(match values[..] {
                [] => MISSING,
                [value] if remembered.len() < REMEMBERED => {
                    *remembered.entry(value).or_insert_with(|| group_of(fingerprint(&values)))
                }
                _ => group_of(fingerprint(&values)),
            });
        }
        let groups = Self {
            distinct: distinct.iter().copied().collect(),
            missing: group_of_row.iter().filter(|&&group| group == MISSING).count(),
            group_of_row: group_of_row.into(),
        };
        let bytes = size_of_val(&*groups.distinct) + size_of_val(&*groups.group_of_row);
        Ok(Some(Weighed { value: groups, bytes }))
    }

    /// A fingerprint of the row's value, which is the same in every segment. A row without the
    /// field has none.
    #[inline]
    pub fn group(&self, row: usize) -> Option<u128> {
        self.distinct.get(self.group_of_row[row] as usize).copied()
    }

    pub fn distinct(&self) -> &[u128] {
        &self.distinct
    }

    /// The number of rows without the field.
    pub fn missing(&self) -> usize {
        self.missing
    }
}
