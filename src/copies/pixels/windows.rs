//! Which part of one picture might another be? Answered from fingerprints alone.
//!
//! A fingerprint is a blurred picture, so the lowest frequencies of any window in it are a linear
//! function of it. A crop's own lowest frequencies are close to those of its window.

use std::sync::LazyLock;

use fearless_simd::dispatch;

use super::fingerprint::{Fingerprint, ORDER, cosine, weight};
use super::plane::{Rect, Span};
use super::vectors::{add_scaled, dot};
use crate::space::simd;

/// Frequencies along each axis that are compared.
const LOW: usize = 6;
const LOW_DIMS: usize = LOW * LOW;
/// The edges of windows lie on a grid of this many steps.
const STEPS: usize = 12;
/// Somewhat less than the half that a crop must keep, since windows are on a grid.
const LEAST_AREA: f32 = 0.46;
const INTEGRATION_STEPS: usize = 64;
/// Windows that are scored together.
const BATCH: usize = 64;

/// The lowest frequencies of a picture or a window, without the mean, at unit length.
#[derive(Clone)]
pub struct Gist([f32; LOW_DIMS]);

struct Grid {
    /// Each span, with what each frequency of the whole adds to the low ones of the span.
    spans: Vec<(Span, [[f32; LOW]; ORDER])>,
    /// The numbers of each window's two spans.
    windows: Vec<[usize; 2]>,
}

static GRID: LazyLock<Grid> = LazyLock::new(|| {
    let edge = |step: usize| step as f32 / STEPS as f32;
    let spans = (0..=STEPS / 2).flat_map(|start| {
        (start + STEPS / 2..=STEPS).map(move |end| Span { start: edge(start), end: edge(end) })
    });
    let spans: Vec<_> = spans.map(|span| (span, restriction(span))).collect();
    let windows = itertools::iproduct!(0..spans.len(), 0..spans.len())
        .filter(|&(across, down)| spans[across].0.length() * spans[down].0.length() >= LEAST_AREA);
    Grid { windows: windows.map(Into::into).collect(), spans }
});

fn restriction(span: Span) -> [[f32; LOW]; ORDER] {
    let product = |whole: usize, low: usize| {
        let places = (0..INTEGRATION_STEPS).map(|i| (i as f32 + 0.5) / INTEGRATION_STEPS as f32);
        let products = places.map(|place| cosine(whole, span.at(place)) * cosine(low, place));
        products.sum::<f32>() / INTEGRATION_STEPS as f32
    };
    std::array::from_fn(|whole| std::array::from_fn(|low| product(whole, low)))
}

fn unweighted(fingerprint: &Fingerprint, across: usize, down: usize) -> f32 {
    if across + down == 0 {
        0.0
    } else {
        fingerprint.0[down * ORDER + across] / weight(across, down)
    }
}

impl Gist {
    pub fn new(fingerprint: &Fingerprint) -> Self {
        Self::weighted(std::array::from_fn(|i| unweighted(fingerprint, i % LOW, i / LOW)))
    }

    /// With few frequencies, they must be evened out more than a fingerprint's to tell pictures
    /// apart.
    fn weighted(mut spectrum: [f32; LOW_DIMS]) -> Self {
        static WEIGHTS: LazyLock<[f32; LOW_DIMS]> =
            LazyLock::new(|| std::array::from_fn(|i| weight(i % LOW, i / LOW).powi(2)));
        spectrum.iter_mut().zip(&*WEIGHTS).for_each(|(value, weight)| *value *= weight);
        let length = dot(&spectrum, &spectrum).sqrt();
        Self(spectrum.map(|value| value / length.max(f32::MIN_POSITIVE)))
    }
}

/// The gists of all the windows in one picture, laid out to be scored together.
pub struct Windows(Vec<[[f32; BATCH]; LOW_DIMS]>);

/// A window, and its correlation with a gist.
#[derive(Clone, Copy)]
pub struct Scored {
    pub window: Rect,
    pub score: f32,
}

impl Windows {
    pub fn new(fingerprint: &Fingerprint) -> Self {
        let narrow = |(_, across): &(Span, [[f32; LOW]; ORDER])| {
            std::array::from_fn(|down| {
                let mut row = [0.0; LOW];
                for (frequency, adds) in across.iter().enumerate() {
                    add_scaled(&mut row, adds, unweighted(fingerprint, frequency, down));
                }
                row
            })
        };
        let narrowed: Vec<[[f32; LOW]; ORDER]> = GRID.spans.iter().map(narrow).collect();
        let mut batches = vec![[[0.0; BATCH]; LOW_DIMS]; GRID.windows.len().div_ceil(BATCH)];
        for (number, &[across, down]) in GRID.windows.iter().enumerate() {
            let mut spectrum = [0.0; LOW_DIMS];
            for (row, adds) in narrowed[across].iter().zip(&GRID.spans[down].1) {
                for (sums, &scale) in spectrum.chunks_exact_mut(LOW).zip(adds) {
                    add_scaled(sums, row, scale);
                }
            }
            for (lanes, value) in batches[number / BATCH].iter_mut().zip(Gist::weighted(spectrum).0)
            {
                lanes[number % BATCH] = value;
            }
        }
        Self(batches)
    }

    #[inline(always)]
    fn batch_scores(batch: &[[f32; BATCH]; LOW_DIMS], gist: &Gist) -> [f32; BATCH] {
        let mut scores = [0.0; BATCH];
        for (lanes, &value) in batch.iter().zip(&gist.0).skip(1) {
            for lane in 0..BATCH {
                scores[lane] += value * lanes[lane];
            }
        }
        scores
    }

    /// The score of each gist's best window.
    pub fn best_scores(&self, gists: &[Gist]) -> Vec<f32> {
        let mut best = vec![0.0; gists.len()];
        dispatch!(simd::level(), _ => {
            for batch in &self.0 {
                for (best, gist) in best.iter_mut().zip(gists) {
                    // Positive floats order as their bits do, and the greatest integer vectorises.
                    let scores = Self::batch_scores(batch, gist);
                    let bits = scores.iter().fold(0, |most, score| most.max(score.to_bits() as i32));
                    *best = f32::from_bits(bits as u32).max(*best);
                }
            }
        });
        best
    }

    /// Every window, the best first.
    pub fn ranked(&self, gist: &Gist) -> Vec<Scored> {
        let scores = self.0.iter().flat_map(|batch| Self::batch_scores(batch, gist));
        let scored = GRID
            .windows
            .iter()
            .zip(scores)
            .map(|(spans, score)| Scored { window: spans.map(|span| GRID.spans[span].0), score });
        let mut scored: Vec<_> = scored.collect();
        scored.sort_unstable_by(|a, b| b.score.total_cmp(&a.score));
        scored
    }
}
