//! Groups rows into blocks of near neighbours, so that a block's bounding box is small.

use super::grid::COARSE;

/// Rows in a block, and boxes in a tile of boxes.
pub const BLOCK: usize = 32;

/// The pairs in the front of a coarse code. They rule out most rows, and boxes over the later ones
/// would rule out few.
pub const FRONT: usize = 8;

/// Two coordinates of each row of a block: `pair[2 × row + coordinate % 2]`.
pub type Pair = [i8; 2 * BLOCK];
/// The coarse codes of a block.
pub type CoarseBlock = [Pair; COARSE / 2];
pub type Front = [Pair; FRONT];

/// Rows that a split's direction is estimated from.
const SAMPLE: usize = 256;
const ROUNDS: usize = 6;

#[derive(Clone, Copy)]
pub struct Entry {
    pub coarse: [i8; COARSE],
    pub row: u32,
    key: i32,
}

impl Entry {
    pub fn new(coarse: [i8; COARSE], row: usize) -> Self {
        Self { coarse, row: row as u32, key: 0 }
    }
}

/// Reorders entries by splitting them in two clusters again and again, always between blocks.
pub fn group(entries: &mut [Entry]) {
    let blocks = entries.len().div_ceil(BLOCK);
    if blocks <= 1 {
        return;
    }
    let (direction, share) = split(entries);
    for entry in entries.iter_mut() {
        entry.key = along(&entry.coarse, &direction);
    }
    let middle =
        ((blocks as f32 * share.clamp(0.2, 0.8)).round() as usize).clamp(1, blocks - 1) * BLOCK;
    entries.select_nth_unstable_by_key(middle, |entry| entry.key);
    let (low, high) = entries.split_at_mut(middle);
    if blocks > 256 {
        rayon::join(|| group(low), || group(high));
    } else {
        group(low);
        group(high);
    }
}

/// Runs 2-means from a split of the widest axis. Returns the line between the means, and the lower
/// cluster's share.
fn split(entries: &[Entry]) -> ([i16; COARSE], f32) {
    let sample: Vec<_> =
        entries.iter().step_by(entries.len().div_ceil(SAMPLE)).map(|entry| &entry.coarse).collect();
    let centre = mean(&sample);
    let mut spread = [0.0; COARSE];
    for coarse in &sample {
        (0..COARSE)
            .for_each(|axis| spread[axis] += (f32::from(coarse[axis]) - centre[axis]).powi(2));
    }
    let widest = (0..COARSE).max_by(|&a, &b| spread[a].total_cmp(&spread[b])).unwrap_or(0);
    let mut direction = std::array::from_fn(|axis| i16::from(axis == widest));
    let (mut cut, mut share) = (centre[widest], 0.5);
    for _ in 0..ROUNDS {
        let (low, high): (Vec<_>, Vec<_>) =
            sample.iter().partition(|coarse| (along(coarse, &direction) as f32) < cut);
        if low.is_empty() || high.is_empty() {
            break;
        }
        share = low.len() as f32 / sample.len() as f32;
        let (low, high) = (mean(&low), mean(&high));
        direction = std::array::from_fn(|axis| ((high[axis] - low[axis]) * 16.0) as i16);
        cut = (0..COARSE)
            .map(|axis| f32::from(direction[axis]) * (low[axis] + high[axis]) / 2.0)
            .sum();
    }
    (direction, share)
}

fn mean(coarse_blocks: &[&[i8; COARSE]]) -> [f32; COARSE] {
    let mut sums = [0; COARSE];
    for coarse in coarse_blocks {
        (0..COARSE).for_each(|axis| sums[axis] += i32::from(coarse[axis]));
    }
    sums.map(|sum| sum as f32 / coarse_blocks.len() as f32)
}

fn along(coarse: &[i8; COARSE], direction: &[i16; COARSE]) -> i32 {
    coarse.iter().zip(direction).map(|(&value, &weight)| i32::from(value) * i32::from(weight)).sum()
}

pub fn tile(coarse_blocks: impl Iterator<Item = [i8; COARSE]>) -> CoarseBlock {
    let mut tile = [[0; 2 * BLOCK]; COARSE / 2];
    for (lane, coarse) in coarse_blocks.enumerate() {
        coarse
            .iter()
            .enumerate()
            .for_each(|(axis, &value)| tile[axis / 2][2 * lane + axis % 2] = value);
    }
    tile
}

/// The lower and upper corners of the boxes of up to `BLOCK` blocks.
pub fn boxes(entries: &[Entry]) -> [Front; 2] {
    [(i8::MAX, i8::min as fn(i8, i8) -> i8), (i8::MIN, i8::max)].map(|(start, pick)| {
        let corner = |block: &[Entry]| {
            block.iter().fold([start; COARSE], |corner, entry| {
                std::array::from_fn(|at| pick(corner[at], entry.coarse[at]))
            })
        };
        let corners = tile(entries.chunks(BLOCK).map(corner));
        std::array::from_fn(|pair| corners[pair])
    })
}

/// One tile with the box around each of up to `BLOCK` tiles of boxes.
pub fn regions(tiles: &[[Front; 2]]) -> [Front; 2] {
    let corner = |side: usize, outer: fn(i8, i8) -> i8| {
        std::array::from_fn(|pair| {
            std::array::from_fn(|at| {
                let values = tiles.get(at / 2).into_iter().flat_map(|tile| &tile[side][pair]);
                values.skip(at % 2).step_by(2).copied().reduce(outer).unwrap_or(0)
            })
        })
    };
    [corner(0, i8::min), corner(1, i8::max)]
}
