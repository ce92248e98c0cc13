//! Which segments to merge.
//!
//! Every commit makes a segment. Small ones are merged right after it, so that they cannot pile up
//! during a long rebuild. Large ones are the maintainer's.

use std::ops::Range;

use crate::collection::segment::LiveSegment;
use crate::metadata::Documents;

/// A segment of up to this many rows is small.
const SMALL: usize = 1024;
/// A segment is merged with all smaller ones once it holds less than this many times their rows.
const RIVALLED_RATIO: usize = 4;
/// During a bulk load they must hold this many times its rows, as each merge writes every row
/// again.
const BULK_GROWTH: usize = 7;
/// A small segment of up to this many rows is merged with anything.
const TINY: usize = 16;
/// A segment is written again once more than one row in this many is removed.
const REMOVED_ONE_IN: usize = 3;

#[derive(Clone, Copy)]
pub enum MergePolicy {
    /// Among the small segments.
    AfterCommit,
    /// These three are among the large ones.
    DuringBulkLoad,
    AtRest,
    Everything,
}

#[derive(Clone, Copy)]
struct Size {
    rows: usize,
    live: usize,
}

impl MergePolicy {
    /// The segments to merge, of some that are in falling order of size.
    pub fn choose(self, segments: &[LiveSegment]) -> Option<Vec<LiveSegment>> {
        let size =
            |segment: &LiveSegment| Size { rows: segment.rows().count(), live: segment.live };
        let sizes: Vec<_> = segments.iter().map(size).collect();
        self.range(&sizes).map(|range| segments[range].to_vec())
    }

    /// The largest segment that is due, with all smaller ones of its class.
    fn range(self, sizes: &[Size]) -> Option<Range<usize>> {
        let first_small = sizes.partition_point(|size| size.rows > SMALL);
        let class = match self {
            Self::AfterCommit => first_small..sizes.len(),
            _ => 0..first_small,
        };
        let is_due = |&number: &usize| {
            let smaller = &sizes[number + 1..class.end];
            self.has_enough_smaller(sizes[number], smaller)
                || self.has_too_many_removed(sizes[number])
        };
        class.clone().find(is_due).map(|first| first..class.end)
    }

    fn has_enough_smaller(self, size: Size, smaller: &[Size]) -> bool {
        let theirs: usize = smaller.iter().map(|size| size.live).sum();
        let is_enough = match self {
            Self::AfterCommit => size.live <= TINY.max(RIVALLED_RATIO * theirs),
            Self::DuringBulkLoad => theirs > BULK_GROWTH * size.live,
            Self::AtRest => size.live < RIVALLED_RATIO * theirs,
            Self::Everything => true,
        };
        is_enough && !smaller.is_empty()
    }

    /// A small segment is soon merged anyway.
    fn has_too_many_removed(self, Size { rows, live }: Size) -> bool {
        !matches!(self, Self::AfterCommit) && REMOVED_ONE_IN * (rows - live) > rows
    }
}

#[cfg(test)]
mod tests {
    use super::MergePolicy::*;
    use super::*;

    fn whole(rows: &[usize]) -> Vec<Size> {
        rows.iter().map(|&rows| Size { rows, live: rows }).collect()
    }

    #[test]
    fn a_commit_merges_only_small_segments() {
        assert_eq!(AfterCommit.range(&whole(&[2000, 1000, 250])), Some(1..3));
        assert_eq!(AfterCommit.range(&whole(&[2000, 1000, 200, 1])), None);
        assert_eq!(AfterCommit.range(&whole(&[1000, 16, 1])), Some(1..3));
        assert_eq!(AfterCommit.range(&whole(&[2000, 1])), None);
    }

    #[test]
    fn at_rest_a_segment_waits_until_the_smaller_ones_hold_a_quarter_as_much() {
        assert_eq!(AtRest.range(&whole(&[40_000, 10_000, 1000])), None);
        assert_eq!(AtRest.range(&whole(&[40_000, 8000, 2001, 1000])), Some(0..3));
        assert_eq!(AtRest.range(&whole(&[90_000, 8000, 2001])), Some(1..3));
    }

    #[test]
    fn a_bulk_load_merges_far_less_often() {
        assert_eq!(DuringBulkLoad.range(&whole(&[2000; 8])), None);
        assert_eq!(DuringBulkLoad.range(&whole(&[2000; 9])), Some(0..9));
    }

    #[test]
    fn a_large_segment_is_written_again_once_a_third_of_it_is_removed() {
        for policy in [AtRest, DuringBulkLoad, Everything] {
            assert_eq!(policy.range(&[Size { rows: 3000, live: 2000 }]), None);
            assert_eq!(policy.range(&[Size { rows: 3000, live: 1999 }]), Some(0..1));
        }
    }

    #[test]
    fn a_review_merges_every_large_segment() {
        assert_eq!(Everything.range(&whole(&[900_000, 2000, 10])), Some(0..2));
        assert_eq!(Everything.range(&whole(&[900_000, 10])), None);
    }

    #[test]
    fn single_writes_leave_few_segments_and_rewrite_each_row_a_few_dozen_times() {
        const COMMITS: usize = 100_000;
        let mut sizes = vec![];
        let mut rewritten = 0;
        for _ in 0..COMMITS {
            sizes.extend(whole(&[1]));
            for policy in [AfterCommit, AtRest] {
                let Some(range) = policy.range(&sizes) else { continue };
                let rows = sizes[range.clone()].iter().map(|size| size.live).sum();
                sizes.splice(range, whole(&[rows]));
                sizes.sort_by_key(|size| std::cmp::Reverse(size.rows));
                rewritten += rows;
            }
            assert!(sizes.len() <= 10, "{} segments", sizes.len());
        }
        assert!(rewritten < 50 * COMMITS, "{rewritten}");
    }
}
