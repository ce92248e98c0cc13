//! The lists of one segment: for each key, the keypoints whose codes start with it.

use std::io::{self, Write};
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;

use crate::memory::{Array, write_array};
use crate::space::keypoints::{Code, PackedPose, STORED_FEATURES, View};

/// Rows are listed in runs of this many, so that a row takes few bits and a build little memory.
const RUN_ROWS: usize = 1 << 15;
const KEYS: usize = 1 << Key::BITS;
/// The bits of each half of a code that are not in its key.
pub const TAIL: u32 = u32::MAX >> 8;
pub const BYTES_PER_ROW: usize = STORED_FEATURES * (size_of::<Posting>() + size_of::<PackedPose>());

/// The steadiest 8 bits of each half of a code.
pub type Key = u16;

pub fn key(code: Code) -> Key {
    Key::from_be_bytes([code.even.to_be_bytes()[0], code.odd.to_be_bytes()[0]])
}

/// A code with its row in place of its key, which its list tells.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Posting(pub Code);

impl Posting {
    fn new(code: Code, row: u16) -> Self {
        let [high, low] = row.to_be_bytes().map(|byte| u32::from(byte) << TAIL.count_ones());
        Self(Code { even: high | code.even & TAIL, odd: low | code.odd & TAIL })
    }

    /// Counted from the first of its run.
    pub fn row(self) -> usize {
        key(self.0).into()
    }
}

/// The lists of a run of rows.
pub struct Run {
    pub first_row: usize,
    /// Those that have a list, in ascending order.
    keys: Array<Key>,
    /// Where the list of each starts, and where the last one ends.
    starts: Array<u32>,
    pub postings: Array<Posting>,
    /// Beside the postings, since few of them are read.
    pub poses: Array<PackedPose>,
}

impl Run {
    /// The list of each key, for keys that ascend.
    pub fn lists(&self, keys: impl Iterator<Item = Key>) -> impl Iterator<Item = Range<usize>> {
        let (known, starts) = (&self.keys[..], &self.starts[..]);
        let mut at = 0;
        keys.map(move |key| {
            at += known[at..].iter().take_while(|&&known| known < key).count();
            let is_known = known.get(at) == Some(&key);
            if is_known { starts[at] as usize..starts[at + 1] as usize } else { 0..0 }
        })
    }

    fn write(items: &[View], out: &mut dyn Write) -> io::Result<()> {
        let mut counts = vec![0u32; KEYS];
        for &code in items.iter().flat_map(|item| item.codes) {
            counts[usize::from(key(code))] += 1;
        }
        let keys: Vec<_> = (0..=Key::MAX).filter(|&key| counts[usize::from(key)] > 0).collect();

        // Each count becomes the place of its list's next posting.
        let mut next = counts;
        let mut starts = vec![0];
        let mut total = 0;
        for &key in &keys {
            total += std::mem::replace(&mut next[usize::from(key)], total);
            starts.push(total);
        }
        let mut postings = vec![Posting::zeroed(); total as usize];
        let mut poses = vec![PackedPose::zeroed(); total as usize];
        for (row, item) in items.iter().enumerate() {
            for (&code, &pose) in item.codes.iter().zip(item.poses) {
                let place = &mut next[usize::from(key(code))];
                postings[*place as usize] = Posting::new(code, row as u16);
                poses[*place as usize] = pose;
                *place += 1;
            }
        }
        write_array(out, &[keys.len() as u32])?;
        write_array(out, &keys)?;
        write_array(out, &starts)?;
        write_array(out, &postings)?;
        write_array(out, &poses)
    }

    fn take(bytes: &mut Bytes, first_row: usize) -> Option<Self> {
        let lists = Array::<u32>::take(bytes, 1)?[0] as usize;
        let keys = Array::take(bytes, lists)?;
        let starts = Array::<u32>::take(bytes, lists + 1)?;
        let postings = Array::take(bytes, starts[lists] as usize)?;
        let poses = Array::take(bytes, postings.len())?;
        Some(Self { first_row, keys, starts, postings, poses })
    }
}

pub struct Postings {
    pub runs: Vec<Run>,
}

impl Postings {
    pub fn write<'a>(
        rows: usize,
        words: impl Fn(usize) -> &'a [u32],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        for first in (0..rows).step_by(RUN_ROWS) {
            let run = first..rows.min(first + RUN_ROWS);
            let items: Vec<_> = run.map(|row| View::packed(words(row))).collect();
            Run::write(&items, out)?;
        }
        Ok(())
    }

    pub fn open(rows: usize, mut bytes: Bytes) -> Option<Self> {
        let runs = (0..rows).step_by(RUN_ROWS).map(|first_row| Run::take(&mut bytes, first_row));
        Some(Self { runs: runs.collect::<Option<_>>()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::aligned_copy;
    use crate::space::Descriptor;
    use crate::space::keypoints::{
        Feature, Form, Grey, Keypoints, KeypointsSettings, Point, Weights,
    };

    #[test]
    fn every_row_is_in_the_list_of_its_key_across_runs() {
        let space = KeypointsSettings {}.build().unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        let rows = RUN_ROWS + 300;
        let codes: Vec<_> =
            (0..rows).map(|_| Code { even: rng.u32(..), odd: rng.u32(..) }).collect();
        let item = |&code: &Code| {
            let feature = Feature { pose: PackedPose::zeroed(), code, weights: Weights::EQUAL };
            let grey = Grey { width: 1, height: 1, levels: vec![0] };
            let item = Keypoints::new(Form::Query, Point { x: 1.0, y: 1.0 }, &[feature], &grey);
            space.pack(Descriptor::Keypoints(item)).unwrap()
        };
        let items: Vec<_> = codes.iter().map(item).collect();
        let mut bytes = vec![];
        Postings::write(rows, |row| &items[row], &mut bytes).unwrap();

        let mut found = vec![None; rows];
        for run in Postings::open(rows, aligned_copy(&bytes)).unwrap().runs {
            for (key, list) in (0..=Key::MAX).zip(run.lists(0..=Key::MAX)) {
                for posting in &run.postings[list] {
                    // The key takes the place of the row again.
                    found[run.first_row + posting.row()] = Some(Posting::new(posting.0, key).0);
                }
            }
        }
        assert!(found.into_iter().eq(codes.into_iter().map(Some)));
        assert!(Postings::open(rows, aligned_copy(&bytes[..bytes.len() - 64])).is_none());
    }
}
