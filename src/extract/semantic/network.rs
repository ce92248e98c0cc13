//! DINOv2's small vision transformer, from weights named as in Python's `transformers`.

use rten_tensor::prelude::*;
use safetensors::{Dtype, SafeTensors};

use super::layers::{LayerNorm, Linear, Tokens, attend, gelu, values};
use super::positions::{self, TRAINED_SIDE};

/// The side of the square of pixels that becomes one token.
pub const PATCH: usize = 14;
/// Numbers in a token.
pub const WIDTH: usize = 384;
const HIDDEN: usize = 4 * WIDTH;
const HEADS: usize = 6;
const DEPTH: usize = 12;
/// The mean and standard deviation of each channel in the training pictures.
const CHANNELS: [(f32, f32); 3] = [(0.485, 0.229), (0.456, 0.224), (0.406, 0.225)];

/// What is wrong with a file of weights.
type Fault = String;

pub struct Network {
    patches: Linear,
    class: Vec<f32>,
    /// The class token's, then each patch's.
    positions: Vec<f32>,
    blocks: Vec<Block>,
    norm: LayerNorm,
}

struct Block {
    before_attention: LayerNorm,
    queries_keys_values: Linear,
    after_attention: Linear,
    before_perceptron: LayerNorm,
    widen: Linear,
    narrow: Linear,
}

impl Network {
    pub fn read(file: &[u8]) -> Result<Self, Fault> {
        let weights = Weights(SafeTensors::deserialize(file).map_err(|error| error.to_string())?);
        let patches = weights
            .get("embeddings.patch_embeddings.projection.weight", &[WIDTH, 3, PATCH, PATCH])?;
        Ok(Self {
            patches: Linear::new(
                &patches,
                weights.get("embeddings.patch_embeddings.projection.bias", &[WIDTH])?,
            ),
            class: weights.get("embeddings.cls_token", &[1, 1, WIDTH])?,
            positions: weights
                .get("embeddings.position_embeddings", &[1, 1 + TRAINED_SIDE.pow(2), WIDTH])?,
            blocks: (0..DEPTH)
                .map(|n| weights.block(&format!("encoder.layer.{n}")))
                .collect::<Result<_, _>>()?,
            norm: weights.norm("layernorm")?,
        })
    }

    /// The last layer's class token, then its patch tokens, for pixels that fill `grid` patches
    /// across and down.
    pub fn tokens(&self, pixels: &[[u8; 3]], grid: [usize; 2]) -> Tokens {
        let count = 1 + grid[0] * grid[1];
        let (class_position, patch_positions) = self.positions.split_at(WIDTH);
        let class = self.class.iter().zip(class_position).map(|(token, position)| token + position);
        let start: Vec<_> = class.chain(positions::resampled(patch_positions, grid)).collect();
        let mut tokens = Tokens::from_data([count, WIDTH], start);
        self.patches.add_to(&mut values(&mut tokens)[WIDTH..], patches(pixels, grid).view());

        let [mut normal, mut joined, mut hidden] =
            [WIDTH, 3 * WIDTH, HIDDEN].map(|width| Tokens::zeros([count, width]));
        let mut attended = Tokens::zeros([WIDTH, count]);
        for block in &self.blocks {
            block.before_attention.write_to(&mut normal, &tokens);
            block.queries_keys_values.write_to(&mut joined, normal.view());
            attend(&mut attended, &joined, HEADS);
            block.after_attention.add_to(values(&mut tokens), attended.transposed());
            block.before_perceptron.write_to(&mut normal, &tokens);
            block.widen.write_to(&mut hidden, normal.view());
            gelu(&mut hidden);
            block.narrow.add_to(values(&mut tokens), hidden.view());
        }
        self.norm.write_to(&mut normal, &tokens);
        normal
    }
}

/// A row for each patch, one channel after another.
fn patches(pixels: &[[u8; 3]], [across, down]: [usize; 2]) -> Tokens {
    Tokens::from_fn([across * down, 3 * PATCH * PATCH], |[patch, at]| {
        let (x, y) =
            (patch % across * PATCH + at % PATCH, patch / across * PATCH + at / PATCH % PATCH);
        let channel = at / (PATCH * PATCH);
        let (mean, deviation) = CHANNELS[channel];
        (f32::from(pixels[y * across * PATCH + x][channel]) / 255.0 - mean) / deviation
    })
}

struct Weights<'a>(SafeTensors<'a>);

impl Weights<'_> {
    fn get(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, Fault> {
        let tensor = self.0.tensor(name).map_err(|error| error.to_string())?;
        if (tensor.dtype(), tensor.shape()) != (Dtype::F32, shape) {
            return Err(format!(
                "`{name}` is {:?} {:?}, not F32 {shape:?}",
                tensor.dtype(),
                tensor.shape()
            ));
        }
        Ok(tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    }

    fn affine(&self, name: &str, shape: &[usize]) -> Result<(Vec<f32>, Vec<f32>), Fault> {
        Ok((
            self.get(&format!("{name}.weight"), shape)?,
            self.get(&format!("{name}.bias"), &shape[..1])?,
        ))
    }

    fn norm(&self, name: &str) -> Result<LayerNorm, Fault> {
        self.affine(name, &[WIDTH]).map(|(scale, bias)| LayerNorm { scale, bias })
    }

    /// A layer with the scale that follows it multiplied in.
    fn scaled(&self, name: &str, inputs: usize, scale: &str) -> Result<Linear, Fault> {
        let (mut weights, mut bias) = self.affine(name, &[WIDTH, inputs])?;
        for ((row, bias), scale) in
            weights.chunks_exact_mut(inputs).zip(&mut bias).zip(self.get(scale, &[WIDTH])?)
        {
            row.iter_mut().chain([bias]).for_each(|value| *value *= scale);
        }
        Ok(Linear::new(&weights, bias))
    }

    fn block(&self, block: &str) -> Result<Block, Fault> {
        let at = |name: &str| format!("{block}.{name}");
        let (mut weights, mut bias) = (vec![], vec![]);
        for part in ["query", "key", "value"] {
            let part = self.affine(&at(&format!("attention.attention.{part}")), &[WIDTH, WIDTH])?;
            weights.extend(part.0);
            bias.extend(part.1);
        }
        let widen = self.affine(&at("mlp.fc1"), &[HIDDEN, WIDTH])?;
        Ok(Block {
            before_attention: self.norm(&at("norm1"))?,
            queries_keys_values: Linear::new(&weights, bias),
            after_attention: self.scaled(
                &at("attention.output.dense"),
                WIDTH,
                &at("layer_scale1.lambda1"),
            )?,
            before_perceptron: self.norm(&at("norm2"))?,
            widen: Linear::new(&widen.0, widen.1),
            narrow: self.scaled(&at("mlp.fc2"), HIDDEN, &at("layer_scale2.lambda1"))?,
        })
    }
}
