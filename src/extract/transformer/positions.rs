//! Fits the position embeddings to a picture's patches, as PyTorch's bicubic `interpolate` does.

use super::bicubic::cubic;
use super::patches::Grid;

/// DINOv2 was trained on this many patches each way.
pub const TRAINED_SIDE: usize = 37;

pub fn resampled(trained: &[f32], Grid { across, down }: Grid) -> Vec<f32> {
    let width = trained.len() / TRAINED_SIDE.pow(2);
    let mut positions = vec![0.0; across * down * width];
    for (patch, position) in positions.chunks_exact_mut(width).enumerate() {
        for ((x, a), (y, b)) in
            itertools::iproduct!(taps(patch % across, across), taps(patch / across, down))
        {
            let source = &trained[(y * TRAINED_SIDE + x) * width..][..width];
            position.iter_mut().zip(source).for_each(|(sum, value)| *sum += a * b * value);
        }
    }
    positions
}

/// The four trained places around place `index` of `count`, with their weights.
fn taps(index: usize, count: usize) -> [(usize, f32); 4] {
    const SLOPE: f64 = -0.75;
    let centre = (index as f32 + 0.5) * TRAINED_SIDE as f32 / count as f32 - 0.5;
    [-1.0, 0.0, 1.0, 2.0].map(|offset| {
        let place = centre.floor() + offset;
        let weight = cubic(SLOPE, (place - centre).into()) as f32;
        ((place as usize).min(TRAINED_SIDE - 1), weight)
    })
}
