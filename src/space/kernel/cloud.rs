//! Euclidean distances from single points to a cloud of points, with the same bits on every CPU.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

pub const LANES: usize = 8;
pub type Lanes = [f64; LANES];

/// Packed points: one run of `count` values for each axis. Axes beyond those stored are zero.
#[derive(Clone, Copy)]
pub struct Points<'a> {
    pub axes: &'a [f32],
    pub count: usize,
    pub scales: &'a [f64],
}

impl<'a> Points<'a> {
    /// The scaled coordinates of one point.
    #[inline(always)]
    pub fn point(self, index: usize) -> impl Iterator<Item = f64> + use<'a> {
        let value = move |axis: usize| {
            self.axes.get(axis * self.count + index).copied().map_or(0.0, f64::from)
        };
        self.scales.iter().enumerate().map(move |(axis, scale)| value(axis) * scale)
    }

    /// The scaled values along one stored axis.
    pub fn axis(self, axis: usize) -> impl Iterator<Item = f64> + use<'a> {
        self.axes[axis * self.count..][..self.count]
            .iter()
            .map(move |&value| f64::from(value) * self.scales[axis])
    }

    /// The least and the greatest value along one stored axis.
    pub fn extent(self, axis: usize) -> [f64; 2] {
        self.axis(axis)
            .fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], x| [low.min(x), high.max(x)])
    }
}

/// Points in groups of `LANES`, with a tile for each axis. At least one spare lane repeats the last
/// point.
pub struct Cloud {
    level: Level,
    dims: usize,
    tiles: Vec<Lanes>,
    point: Vec<f64>,
    nearest: Vec<Lanes>,
}

impl Cloud {
    pub fn new(level: Level, points: Points) -> Self {
        let mut cloud =
            Self { level, dims: 0, tiles: Vec::new(), point: Vec::new(), nearest: Vec::new() };
        cloud.refill(points);
        cloud
    }

    pub fn refill(&mut self, points: Points) {
        self.dims = points.scales.len();
        self.point.resize(self.dims, 0.0);
        self.tiles.resize((points.count / LANES + 1) * self.dims, [0.0; LANES]);
        for (group, tiles) in self.tiles.chunks_exact_mut(self.dims).enumerate() {
            for lane in 0..LANES {
                let point = points.point((group * LANES + lane).min(points.count - 1));
                tiles.iter_mut().zip(point).for_each(|(tile, value)| tile[lane] = value);
            }
        }
    }

    pub fn dims(&self) -> usize {
        self.dims
    }

    pub fn groups(&self) -> usize {
        self.tiles.len() / self.dims
    }

    /// Writes a row of distances to the cloud for each of `points`, and returns the greatest.
    pub fn distances(&mut self, points: Points, rows: &mut Vec<Lanes>) -> f64 {
        let groups = self.groups();
        rows.resize(points.count * groups, [0.0; LANES]);
        dispatch!(self.level, simd => {
            let mut most = f64x8::splat(simd, 0.0);
            for (index, row) in rows.chunks_exact_mut(groups).enumerate() {
                self.load(points, index);
                for (tiles, out) in self.tiles.chunks_exact(self.dims).zip(row) {
                    let distances = squares(simd, tiles, &self.point).sqrt();
                    most = most.max(distances);
                    distances.store_array(out);
                }
            }
            most.reduce_max()
        })
    }

    /// The squared Hausdorff distance, or a lower bound on it that exceeds `cutoff`.
    pub fn hausdorff_square(&mut self, points: Points, cutoff: f64) -> f64 {
        self.nearest.clear();
        self.nearest.resize(self.groups(), [f64::INFINITY; LANES]);
        dispatch!(self.level, simd => {
            let mut most = 0.0f64;
            for index in 0..points.count {
                self.load(points, index);
                let mut least = f64x8::splat(simd, f64::INFINITY);
                for (tiles, nearest) in self.tiles.chunks_exact(self.dims).zip(&mut self.nearest) {
                    let squares = squares(simd, tiles, &self.point);
                    least = least.min(squares);
                    squares.min(*nearest).store_array(nearest);
                }
                most = most.max(least.reduce_min());
                if most > cutoff {
                    return most;
                }
            }
            self.nearest.as_flattened().iter().copied().fold(most, f64::max)
        })
    }

    /// Sets a bit in `marks` for each point of the cloud whose squared distance to one point is at
    /// most `reach`. Each mark covers one group, from `first_group` on.
    pub fn mark_near(
        &mut self,
        points: Points,
        index: usize,
        reach: f64,
        first_group: usize,
        marks: &mut [u8],
    ) {
        self.load(points, index);
        dispatch!(self.level, simd => {
            let tiles = &self.tiles[first_group * self.dims..];
            match self.point[..] {
                [value] => mark(simd, tiles, &[value], reach, marks),
                _ => mark(simd, tiles, &self.point, reach, marks),
            }
        });
    }

    #[inline(always)]
    fn load(&mut self, points: Points, index: usize) {
        self.point.iter_mut().zip(points.point(index)).for_each(|(slot, value)| *slot = value);
    }
}

#[inline(always)]
fn mark<S: Simd>(simd: S, mut tiles: &[Lanes], point: &[f64], reach: f64, marks: &mut [u8]) {
    for mark in marks {
        *mark = squares(simd, &tiles[..point.len()], point).simd_le(reach).to_bitmask() as u8;
        tiles = &tiles[point.len()..];
    }
}

#[inline(always)]
fn squares<S: Simd>(simd: S, tiles: &[Lanes], point: &[f64]) -> f64x8<S> {
    let mut sum = f64x8::splat(simd, 0.0);
    for (tile, &value) in tiles.iter().zip(point) {
        let gap = f64x8::load_array_ref(simd, tile) - value;
        sum += gap * gap;
    }
    sum
}
