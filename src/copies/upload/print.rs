//! Does a picture hold print: small marks on a plain ground, which a thumbnail cannot tell apart?

use crate::copies::pixels::plane::{Extremes, Plane, Turn};

/// The side of a cell, in pixels of a thumbnail. A line of small type fits into one.
const CELL: usize = 4;
/// The range of a cell of plain ground, before and after the thumbnail is compressed.
const GROUND_NOISE: u8 = 4;
const COMPRESSED_GROUND_NOISE: u8 = 14;
/// The ground may change by this much more from one side of a mark to the other.
const GROUND_DRIFT: u8 = 10;
/// A picture with less plain ground than this share is a photograph.
const LEAST_GROUND: f32 = 0.12;
/// A picture with this share of ground that is this even was drawn, and all its thin marks count.
const DRAWN_GROUND: f32 = 0.25;
const DRAWN_GROUND_NOISE: u8 = 1;
/// That is at least this share of its plain ground, before and after compression.
const DRAWN_SHARE: f32 = 0.8;
const COMPRESSED_DRAWN_SHARE: f32 = 0.7;
/// Otherwise a patch of cells is print if this share of them is. The legs of an animal are thin
/// too, but they join a body.
const PATCH_SHARE: f32 = 0.5;
/// A cell whose range exceeds the noise by this holds a mark or an edge.
const MARK_CONTRAST: u8 = 10;
/// A picture has print if this share of the cells that are not plain are printed, or this many.
const PRINTED_SHARE: f32 = 0.1;
const PRINTED_CELLS: f32 = 24.0;
const BLANK_SHARE: f32 = 0.99;
/// Smooth shading has no more than this share of pixels that lie farther than this from the mean of
/// their neighbours. A mark on it lies that far.
const ROUGH_SHARE: f32 = 0.02;
const SMOOTH_BEND: u8 = 2;
const MARK_BEND: u8 = 10;
/// A picture that repeats this share of its pixels exactly was drawn by a program.
const REPEATED_SHARE: f32 = 0.6;

/// How much print a picture has. From 1 on, only a finer view can confirm a copy of it.
#[derive(Clone, Copy, Debug)]
pub struct Print(f32);

impl Print {
    pub fn new(thumbnail: &Plane) -> Self {
        let cells = thumbnail.cells(CELL);
        let plain = cells.values.iter().filter(|cell| cell.range() <= GROUND_NOISE).count();
        // Whatever a blank page holds is too small to have been seen.
        let is_blank = plain as f32 >= BLANK_SHARE * cells.values.len() as f32;
        let at_least = if is_blank || has_marks_on_shading(thumbnail) { 1.0 } else { 0.0 };
        Self(Self::above_noise(&cells, GROUND_NOISE).0.max(at_least))
    }

    /// For a thumbnail that has been through JPEG, which leaves echoes around every mark.
    pub fn of_compressed(thumbnail: &Plane) -> Self {
        let cells = thumbnail.cells(CELL);
        let [low, high] =
            [GROUND_NOISE, COMPRESSED_GROUND_NOISE].map(|noise| Self::above_noise(&cells, noise));
        Self(low.0.max(high.0))
    }

    /// Counts the cells that hold a mark and have ground on all four sides, with nothing but thin
    /// marks in between.
    fn above_noise(cells: &Plane<Extremes>, noise: u8) -> Self {
        let busy = cells.map(|cell| cell.range() > noise);
        let busy_cells = busy.values.iter().filter(|&&busy| busy).count() as f32;
        let share = |noise: u8| {
            cells.values.iter().filter(|cell| cell.range() <= noise).count() as f32
                / cells.values.len() as f32
        };
        let even = share(DRAWN_GROUND_NOISE);
        // Shadows and backdrops in photographs are nearly even as often as they are even.
        let least_share = if noise > GROUND_NOISE { COMPRESSED_DRAWN_SHARE } else { DRAWN_SHARE };
        let is_on_drawn_ground = even >= DRAWN_GROUND.max(least_share * share(GROUND_NOISE));
        if share(GROUND_NOISE) < LEAST_GROUND || noise > GROUND_NOISE && !is_on_drawn_ground {
            return Self(0.0);
        }
        let across = enclosed(cells, noise);
        let down = enclosed(&cells.turned(Turn::TRANSPOSED), noise).turned(Turn::TRANSPOSED);
        let is_enclosed = |cell: usize| across.values[cell] && down.values[cell];
        let mut printed = 0;
        for patch in patches(busy) {
            let enclosed = || patch.iter().filter(|&&cell| is_enclosed(cell));
            if is_on_drawn_ground || enclosed().count() as f32 >= PATCH_SHARE * patch.len() as f32 {
                printed += enclosed()
                    .filter(|&&cell| cells.values[cell].range() > noise + MARK_CONTRAST)
                    .count();
            }
        }
        Self(printed as f32 / (PRINTED_SHARE * busy_cells).clamp(1.0, PRINTED_CELLS))
    }

    pub fn is_certain(self) -> bool {
        self.0 >= 1.0
    }

    /// Wider than [`Self::is_certain`], so that it holds for every copy of a picture with print.
    pub fn is_possible(self) -> bool {
        self.0 >= 0.5
    }
}

/// Whether a picture is smooth shading, as a wallpaper is, with something sharp on it.
fn has_marks_on_shading(thumbnail: &Plane) -> bool {
    let values = &thumbnail.values;
    let bend = |[a, b, c]: [u8; 3]| a.midpoint(c).abs_diff(b);
    let mut rough = 0;
    let mut sharpest = 0;
    for y in 2..thumbnail.height {
        let rows = itertools::izip!(thumbnail.row(y - 2), thumbnail.row(y - 1), thumbnail.row(y));
        let bends = rows.map(|(&a, &b, &c)| bend([a, b, c]));
        rough += bends.clone().map(|bend| u32::from(bend > SMOOTH_BEND)).sum::<u32>();
        sharpest = bends.fold(sharpest, u8::max);
        if rough as f32 > ROUGH_SHARE * values.len() as f32 {
            return false;
        }
    }
    sharpest >= MARK_BEND
}

/// True of screenshots and diagrams at full size, however crowded they are.
pub fn is_drawn(rgb: &[[u8; 3]]) -> bool {
    // A stride without small factors meets every column in turn.
    const STRIDE: usize = 101;
    let pairs = rgb.windows(2).step_by(STRIDE);
    let count = pairs.len();
    pairs.filter(|pair| pair[0] == pair[1]).count() as f32 >= REPEATED_SHARE * count as f32
}

/// The sets of marked cells that touch each other.
fn patches(mut marked: Plane<bool>) -> Vec<Vec<usize>> {
    let width = marked.width;
    let mut claim = |cell: usize| marked.values.get_mut(cell).is_some_and(std::mem::take);
    let mut patches = vec![];
    for first in 0..width * marked.height {
        if !claim(first) {
            continue;
        }
        let mut patch = vec![first];
        let mut next = 0;
        while let Some(&cell) = patch.get(next) {
            let left = (cell % width > 0).then(|| cell - 1);
            let right = (cell % width + 1 < width).then_some(cell + 1);
            let neighbours = [left, right, cell.checked_sub(width), Some(cell + width)];
            patch.extend(neighbours.into_iter().flatten().filter(|&cell| claim(cell)));
            next += 1;
        }
        patches.push(patch);
    }
    patches
}

/// Which cells lie, along their row, in a run of thin marks with ground or the border at each end.
fn enclosed(cells: &Plane<Extremes>, noise: u8) -> Plane<bool> {
    let is_plain = |cell: &Extremes| cell.range() <= noise;
    let mut enclosed = cells.map(|_| false);
    for (line, enclosed) in
        cells.values.chunks(cells.width).zip(enclosed.values.chunks_mut(cells.width))
    {
        let mut start = 0;
        for run in line.chunk_by(|a, b| is_plain(a) == is_plain(b)) {
            let end = start + run.len();
            let before = line[..start].last();
            let after = line.get(end);
            if let (Some(&before), Some(&after)) = (before.or(after), after.or(before))
                && !is_plain(&run[0])
                && are_thin_marks(run, before.join(after), noise)
            {
                enclosed[start..end].fill(true);
            }
            start = end;
        }
    }
    enclosed
}

/// Marks are all darker than their ground or all lighter, and thin ones let it show in every cell.
fn are_thin_marks(run: &[Extremes], ground: Extremes, noise: u8) -> bool {
    let drift = GROUND_DRIFT + noise;
    let is_dark = |cell: &Extremes| {
        cell.high.saturating_sub(ground.high) <= drift
            && ground.low.saturating_sub(cell.high) <= cell.range()
    };
    let is_light = |cell: &Extremes| {
        ground.low.saturating_sub(cell.low) <= drift
            && cell.low.saturating_sub(ground.high) <= cell.range()
    };
    ground.range() <= drift && (run.iter().all(is_dark) || run.iter().all(is_light))
}
