//! Resizing by exact area averages, a row at a time, with the same result on every CPU.

use fearless_simd::dispatch;

use crate::space::simd;

/// Each pixel is summed as four lanes whatever its channels, so one loop serves them all.
const LANES: usize = 4;

/// What a pixel's last channel means for the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alpha {
    None,
    Straight,
    Premultiplied,
}

/// For each new pixel along one axis: its first source pixel, and `span` weights from there on.
struct Taps {
    span: usize,
    starts: Vec<usize>,
    weights: Vec<f32>,
}

impl Taps {
    fn new(from: usize, to: usize) -> Self {
        let shrinks = to <= from;
        // Positions are in units of 1/`to` of a source pixel, so that overlaps are whole numbers.
        let covered = |i: usize| ((i + 1) * from).div_ceil(to) - i * from / to;
        let span = if shrinks { (0..to).map(covered).max().unwrap_or(1) } else { from.min(2) };
        let mut taps =
            Self { span, starts: Vec::with_capacity(to), weights: Vec::with_capacity(to * span) };
        for i in 0..to {
            if shrinks {
                let start = (i * from / to).min(from - span);
                let overlap = |j: usize| {
                    ((j + 1) * to).min((i + 1) * from).saturating_sub((j * to).max(i * from))
                };
                taps.starts.push(start);
                taps.weights.extend((start..start + span).map(|j| overlap(j) as f32 / from as f32));
            } else {
                let centre = ((i as f64 + 0.5) * from as f64 / to as f64 - 0.5)
                    .clamp(0.0, (from - 1) as f64);
                let start = (centre as usize).min(from - span);
                taps.starts.push(start);
                taps.weights.extend(
                    (start..start + span).map(|j| (1.0 - (centre - j as f64).abs()) as f32),
                );
            }
        }
        taps
    }

    /// The source pixels that count towards new pixel `i`, with their weights.
    fn of(&self, i: usize) -> impl Iterator<Item = (usize, f32)> {
        (self.starts[i]..)
            .zip(self.weights[i * self.span..][..self.span].iter().copied())
            .filter(|tap| tap.1 > 0.0)
    }
}

/// Sums source rows into one, then narrows that sum to a new row. Colour comes out with straight
/// alpha.
struct RowSum {
    channels: usize,
    alpha: Alpha,
    columns: Taps,
    sum: Vec<f32>,
    narrowed: Vec<f32>,
    output: Vec<u8>,
}

impl RowSum {
    fn new(channels: usize, alpha: Alpha, width: usize, to: [usize; 2]) -> Self {
        let [sum, narrowed] = [width, to[0]].map(|width| vec![0.0; width * channels + LANES]);
        let output = Vec::with_capacity(to[0] * to[1] * channels);
        Self { channels, alpha, columns: Taps::new(width, to[0]), sum, narrowed, output }
    }

    fn add(&mut self, row: &[u8], weight: f32) {
        let sum = &mut self.sum;
        dispatch!(simd::level(), _ => match (self.alpha, self.channels) {
            (Alpha::Straight, 2) => add_premultiplied::<2>(sum, row, weight),
            (Alpha::Straight, _) => add_premultiplied::<4>(sum, row, weight),
            _ => sum.iter_mut().zip(row).for_each(|(sum, &value)| *sum += weight * f32::from(value)),
        });
    }

    fn emit(&mut self) {
        // Constants let the compiler unroll the commonest cases.
        match (self.channels, self.columns.span) {
            (3, 2) => self.narrow(3, 2),
            (3, 3) => self.narrow(3, 3),
            (3, 4) => self.narrow(3, 4),
            (channels, span) => self.narrow(channels, span),
        }
        let row = &mut self.narrowed[..self.columns.starts.len() * self.channels];
        if self.alpha != Alpha::None {
            row.chunks_exact_mut(self.channels).for_each(unpremultiply);
        }
        self.output.extend(row.iter().copied().map(round));
        self.sum.fill(0.0);
    }

    #[inline(always)]
    fn narrow(&mut self, channels: usize, span: usize) {
        let Taps { starts, weights, .. } = &self.columns;
        let sum = &self.sum[..];
        let narrowed = &mut self.narrowed[..];
        for (x, (start, weights)) in starts.iter().zip(weights.chunks_exact(span)).enumerate() {
            let window = &sum[start * channels..][..(span - 1) * channels + LANES];
            let mut pixel = [0.0; LANES];
            for (tap, weight) in weights.iter().enumerate() {
                let source = &window[tap * channels..][..LANES];
                pixel = std::array::from_fn(|lane| pixel[lane] + weight * source[lane]);
            }
            // Lanes past the last channel are overwritten by the next pixel.
            narrowed[x * channels..][..LANES].copy_from_slice(&pixel);
        }
    }
}

/// Weighing colour by opacity keeps whatever lies under transparent pixels out of the average.
#[inline(always)]
fn add_premultiplied<const CHANNELS: usize>(sum: &mut [f32], row: &[u8], weight: f32) {
    for (sum, pixel) in
        sum.as_chunks_mut::<CHANNELS>().0.iter_mut().zip(row.as_chunks::<CHANNELS>().0)
    {
        let weight = weight * (f32::from(pixel[CHANNELS - 1]) / 255.0);
        let value =
            |channel| if channel == CHANNELS - 1 { 255.0 } else { f32::from(pixel[channel]) };
        *sum = std::array::from_fn(|channel| sum[channel] + weight * value(channel));
    }
}

fn unpremultiply(pixel: &mut [f32]) {
    // Opaque pixels stay untouched, so an unused alpha channel changes no bit of the result.
    if let [color @ .., alpha @ 0.5..254.5] = pixel {
        color.iter_mut().for_each(|value| *value = (*value * 255.0 / *alpha).min(255.0));
    }
}

/// Adding 2²³ leaves the nearest integer in the low bits. Unlike a cast, this vectorises.
fn round(value: f32) -> u8 {
    (value + 8_388_608.0).to_bits() as u8
}

/// Resizes interleaved pixels that are all at hand.
pub fn resize(pixels: &[u8], channels: usize, from: [usize; 2], to: [usize; 2]) -> Vec<u8> {
    let rows = Taps::new(from[1], to[1]);
    let stride = from[0] * channels;
    let mut sum = RowSum::new(channels, Alpha::None, from[0], to);
    for y in 0..to[1] {
        rows.of(y).for_each(|(row, weight)| sum.add(&pixels[row * stride..][..stride], weight));
        sum.emit();
    }
    sum.output
}

/// Shrinks a picture whose rows arrive from top to bottom, holding only one of them.
pub struct Shrinker {
    sum: RowSum,
    height: usize,
    new_height: usize,
    rows_seen: usize,
}

impl Shrinker {
    pub fn new(channels: usize, alpha: Alpha, from: [usize; 2], to: [usize; 2]) -> Self {
        Self {
            sum: RowSum::new(channels, alpha, from[0], to),
            height: from[1],
            new_height: to[1],
            rows_seen: 0,
        }
    }

    pub fn push(&mut self, row: &[u8]) {
        // In these units a source row is `new_height` tall and a new one `height`, so it straddles
        // at most one border.
        let top = self.rows_seen * self.new_height;
        let room = self.height - top % self.height;
        self.rows_seen += 1;
        self.sum.add(row, room.min(self.new_height) as f32 / self.height as f32);
        if room <= self.new_height {
            self.sum.emit();
        }
        if room < self.new_height {
            self.sum.add(row, (self.new_height - room) as f32 / self.height as f32);
        }
    }

    pub fn finish(self) -> Vec<u8> {
        self.sum.output
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_gives_the_mean_over_each_area() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let channels = rng.usize(1..=4);
            let from = [rng.usize(1..14), rng.usize(1..14)];
            let to = from.map(|length| rng.usize(1..=length));
            let pixels: Vec<u8> = (0..from[0] * from[1] * channels).map(|_| rng.u8(..)).collect();
            let resized = resize(&pixels, channels, from, to);

            let mut shrinker = Shrinker::new(channels, Alpha::None, from, to);
            pixels.chunks(from[0] * channels).for_each(|row| shrinker.push(row));
            assert_eq!(shrinker.finish(), resized);

            for (i, &value) in resized.iter().enumerate() {
                let channel = i % channels;
                let x = i / channels % to[0];
                let y = i / channels / to[0];
                let mut total = 0.0;
                for v in y * from[1]..(y + 1) * from[1] {
                    for u in x * from[0]..(x + 1) * from[0] {
                        total += f64::from(
                            pixels[(v / to[1] * from[0] + u / to[0]) * channels + channel],
                        );
                    }
                }
                assert!((total / (from[0] * from[1]) as f64 - f64::from(value)).abs() < 0.501);
            }
        }
    }

    #[test]
    fn enlarging_interpolates_between_pixel_centres() {
        assert_eq!(resize(&[0, 100], 1, [2, 1], [4, 2]), [0, 25, 75, 100, 0, 25, 75, 100]);
    }
}
