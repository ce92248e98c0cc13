//! Reads layers from a safetensors file, by the names that Python's `transformers` gives them.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use safetensors::{Dtype, SafeTensors};

use super::linear::{Linear, Precision};
use super::norm::LayerNorm;

pub struct Weights<'a> {
    tensors: SafeTensors<'a>,
    /// Of the layers that are made from them.
    pub precision: Precision,
}

/// A layer as it is in the file.
#[derive(Default)]
pub struct Affine<'a> {
    pub weights: Cow<'a, [f32]>,
    pub bias: Cow<'a, [f32]>,
}

impl<'a> Weights<'a> {
    pub fn new(file: &'a [u8], precision: Precision) -> Result<Self> {
        Ok(Self { tensors: SafeTensors::deserialize(file)?, precision })
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Cow<'a, [f32]>> {
        let tensor = self.tensors.tensor(name)?;
        ensure!(
            tensor.dtype() == Dtype::F32 && tensor.shape() == shape,
            "`{name}` is {:?} {:?}, not F32 {shape:?}",
            tensor.dtype(),
            tensor.shape()
        );
        // Early writers of the format did not align the numbers.
        Ok(bytemuck::try_cast_slice(tensor.data()).map_or_else(
            |_| Cow::Owned(bytemuck::pod_collect_to_vec(tensor.data())),
            Cow::Borrowed,
        ))
    }

    /// `shape` starts with the number of outputs.
    pub fn affine(&self, name: &str, shape: &[usize]) -> Result<Affine<'a>> {
        Ok(Affine {
            weights: self.tensor(&format!("{name}.weight"), shape)?,
            bias: self.tensor(&format!("{name}.bias"), &shape[..1])?,
        })
    }

    pub fn norm(&self, name: &str, width: usize) -> Result<LayerNorm> {
        let affine = self.affine(name, &[width])?;
        Ok(LayerNorm::new(&affine.weights, &affine.bias))
    }

    pub fn linear(&self, name: &str, shape: [usize; 2]) -> Result<Linear> {
        Ok(self.affine(name, &shape)?.linear(self.precision))
    }

    /// One layer that has the outputs of several square ones.
    pub fn joined(&self, names: &[String], width: usize) -> Result<Linear> {
        let mut joined = Affine::default();
        for name in names {
            let part = self.affine(name, &[width, width])?;
            joined.weights.to_mut().extend_from_slice(&part.weights);
            joined.bias.to_mut().extend_from_slice(&part.bias);
        }
        Ok(joined.linear(self.precision))
    }

    /// A layer with the scale that follows it multiplied in.
    pub fn scaled(&self, name: &str, shape: [usize; 2], scale: &str) -> Result<Linear> {
        let [outputs, inputs] = shape;
        let mut affine = self.affine(name, &shape)?;
        let rows = affine.weights.to_mut().chunks_exact_mut(inputs).zip(affine.bias.to_mut());
        for ((row, bias), scale) in rows.zip(&*self.tensor(scale, &[outputs])?) {
            row.iter_mut().for_each(|weight| *weight *= scale);
            *bias *= scale;
        }
        Ok(affine.linear(self.precision))
    }
}

impl Affine<'_> {
    pub fn linear(&self, precision: Precision) -> Linear {
        Linear::new(&self.weights, &self.bias, precision)
    }
}
