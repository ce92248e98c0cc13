//! Vectors: their packed form, and their own axes as pivots.

use super::kernel::vector::dot;
use super::{Descriptor, Operand, Pivots, simd};
use crate::error::{Error, Result};

pub const MAX_DIMS: usize = 65_536;
/// The index's work on a basis grows with the cube of this.
const MAX_PIVOTS: usize = 1024;

pub fn check_dims(dims: usize, most: usize) -> Result<()> {
    if (1..=most).contains(&dims) {
        return Ok(());
    }
    Err(Error::invalid("invalid_settings", format!("dims must be from 1 to {most}, not {dims}"))
        .at("dims"))
}

pub fn pack(descriptor: Descriptor, dims: usize) -> Result<Vec<u32>> {
    let Descriptor::Vector(vector) = descriptor else { return Err(descriptor.mismatch("vector")) };
    if vector.len() != dims {
        return Err(invalid(format!(
            "expected a vector of {dims} numbers, but got {}",
            vector.len()
        )));
    }
    match vector.iter().position(|value| !value.is_finite()) {
        Some(axis) => {
            Err(invalid("the number does not fit a 32-bit float").at(format!("vector[{axis}]")))
        }
        None => Ok(bytemuck::cast_vec(vector)),
    }
}

pub fn unpack(words: &[u32]) -> Option<Descriptor> {
    Some(Descriptor::Vector(values(words).to_vec()))
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::invalid("invalid_vector", message).at("vector")
}

pub fn values(words: &[u32]) -> &[f32] {
    bytemuck::cast_slice(words)
}

pub fn widened(words: &[u32]) -> Vec<f64> {
    values(words).iter().copied().map(f64::from).collect()
}

/// Comparing two vectors takes about as long as reading one from memory.
pub fn effort(words: usize) -> usize {
    12 + words / 3
}

/// Maps an item to the coordinates in which its space's metric is Euclidean.
pub type Embed = fn(Operand) -> Vec<f64>;

/// The numbers of the axes along which the sample varies most: all of them, unless there are too
/// many.
pub fn choose_axes(sample: &[Operand], dims: usize, embed: Embed) -> Vec<f32> {
    let mut axes: Vec<_> = (0..dims).collect();
    if dims > MAX_PIVOTS {
        let mut spread = vec![0.0; dims];
        for pair in sample.chunks_exact(2) {
            for ((spread, a), b) in spread.iter_mut().zip(embed(pair[0])).zip(embed(pair[1])) {
                *spread += (a - b) * (a - b);
            }
        }
        axes.sort_by(|&a, &b| spread[b].total_cmp(&spread[a]));
        axes.truncate(MAX_PIVOTS);
    }
    axes.into_iter().map(|axis| axis as f32).collect()
}

/// Unit vectors along some axes, whose products with an item are its coordinates.
pub struct Axes {
    chosen: Vec<usize>,
    embed: Embed,
}

impl Axes {
    pub fn boxed(chosen: &[f32], embed: Embed) -> Box<dyn Pivots> {
        Box::new(Self { chosen: chosen.iter().map(|&axis| axis as usize).collect(), embed })
    }
}

impl Pivots for Axes {
    fn count(&self) -> usize {
        self.chosen.len()
    }

    fn gram(&self) -> Option<Vec<f64>> {
        None
    }

    fn products(&self, item: Operand, out: &mut [f64]) -> f64 {
        let coordinates = (self.embed)(item);
        out.iter_mut().zip(&self.chosen).for_each(|(product, &axis)| *product = coordinates[axis]);
        dot(simd::level(), &coordinates, &coordinates)
    }
}
