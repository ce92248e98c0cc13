//! Signatures, and the packed form that every space over them shares.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Descriptor;
use crate::error::{Error, Result};

pub const MAX_CENTROIDS: usize = 4096;
pub const MAX_DIMS: usize = 2048;
/// Centroids × dimensions. With the two above, it keeps the slowest distance near a second.
pub const MAX_NUMBERS: usize = 1 << 18;

/// Weighted centroids.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    /// One positive weight for each centroid.
    pub weights: Vec<f32>,
    pub centroids: Vec<Vec<f32>>,
}

/// A packed signature: its weights, then one run of values for each axis. Centroids are sorted and
/// distinct.
#[derive(Clone, Copy)]
pub struct PackedSignature<'a> {
    pub weights: &'a [f32],
    pub axes: &'a [f32],
}

impl<'a> PackedSignature<'a> {
    pub fn new(words: &'a [u32], dims: usize) -> Self {
        let (weights, axes) = bytemuck::cast_slice(words).split_at(words.len() / (dims + 1));
        Self { weights, axes }
    }

    pub fn count(&self) -> usize {
        self.weights.len()
    }

    pub fn centroid(&self, index: usize) -> impl Iterator<Item = f32> + use<'a> {
        self.axes[index..].iter().step_by(self.count()).copied()
    }

    pub fn total_weight(&self) -> f64 {
        self.weights.iter().copied().map(f64::from).sum()
    }
}

/// Checks a signature and packs it, so that equal signatures have equal words whatever their order.
pub fn pack(descriptor: Descriptor, dims: usize) -> Result<Vec<u32>> {
    let Descriptor::Signature(signature) = descriptor else {
        return Err(descriptor.mismatch("signature"));
    };
    check(&signature, dims)?;
    let mut sorted: Vec<_> =
        signature.centroids.iter().zip(signature.weights.iter().map(|&w| f64::from(w))).collect();
    sorted.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    sorted.dedup_by(|next, kept| {
        let same = next.0 == kept.0;
        kept.1 += if same { next.1 } else { 0.0 };
        same
    });
    if sorted.iter().any(|&(_, weight)| (weight as f32).is_infinite()) {
        return Err(invalid(
            "weights",
            "the weights of equal centroids add up to more than a 32-bit float holds",
        ));
    }
    let mut words = Vec::with_capacity(sorted.len() * (dims + 1));
    words.extend(sorted.iter().map(|&(_, weight)| (weight as f32).to_bits()));
    for axis in 0..dims {
        // Adding zero turns −0 into 0.
        words.extend(sorted.iter().map(|(centroid, _)| (centroid[axis] + 0.0).to_bits()));
    }
    Ok(words)
}

pub fn unpack(words: &[u32], dims: usize) -> Option<Descriptor> {
    words.len().is_multiple_of(dims + 1).then(|| {
        let packed = PackedSignature::new(words, dims);
        let centroids = (0..packed.count()).map(|index| packed.centroid(index).collect()).collect();
        Descriptor::Signature(Signature { weights: packed.weights.to_vec(), centroids })
    })
}

/// Checks the `dims` and `scales` of a space over signatures, and fills in scales that were left
/// out.
pub fn complete_axes(dims: usize, scales: &mut Vec<f64>) -> Result<()> {
    let refuse =
        |field: &str, message: String| Err(Error::invalid("invalid_settings", message).at(field));
    if !(1..=MAX_DIMS).contains(&dims) {
        return refuse("dims", format!("dims must be from 1 to {MAX_DIMS}, not {dims}"));
    }
    if scales.is_empty() {
        *scales = vec![1.0; dims];
    }
    if scales.len() != dims {
        return refuse(
            "scales",
            format!("expected {dims} scales, one for each axis, but got {}", scales.len()),
        );
    }
    match scales.iter().position(|scale| !(0.0..=1e12).contains(scale)) {
        Some(axis) => refuse(&format!("scales[{axis}]"), "a scale must be from 0 to 1e12".into()),
        None => Ok(()),
    }
}

fn check(Signature { weights, centroids }: &Signature, dims: usize) -> Result<()> {
    let most = MAX_CENTROIDS.min(MAX_NUMBERS / dims);
    if centroids.len() > most {
        let message = format!(
            "a signature of {dims} dimensions may have {most} centroids, not {}",
            centroids.len()
        );
        return Err(Error::too_large(message).at("signature.centroids"));
    }
    if centroids.is_empty() {
        return Err(invalid("centroids", "a signature needs at least one centroid"));
    }
    if weights.len() != centroids.len() {
        let message = format!(
            "expected {} weights, one for each centroid, but got {}",
            centroids.len(),
            weights.len()
        );
        return Err(invalid("weights", message));
    }
    if let Some(index) = weights.iter().position(|weight| !(weight.is_finite() && *weight > 0.0)) {
        let message = format!("a weight must be a positive 32-bit float, not {}", weights[index]);
        return Err(invalid(&format!("weights[{index}]"), message));
    }
    for (index, centroid) in centroids.iter().enumerate() {
        if centroid.len() != dims {
            let message =
                format!("expected a centroid of {dims} numbers, but got {}", centroid.len());
            return Err(invalid(&format!("centroids[{index}]"), message));
        }
        if let Some(axis) = centroid.iter().position(|value| !value.is_finite()) {
            return Err(invalid(
                &format!("centroids[{index}][{axis}]"),
                "the number does not fit a 32-bit float",
            ));
        }
    }
    Ok(())
}

fn invalid(field: &str, message: impl Into<String>) -> Error {
    Error::invalid("invalid_signature", message).at(format!("signature.{field}"))
}
