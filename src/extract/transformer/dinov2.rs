//! DINOv2's small vision transformer.

use anyhow::Result;

use super::encoder::{Block, Encoder, Perceptron};
use super::kernels::curves::Gelu;
use super::linear::{Finish, Linear, Precision};
use super::matrix::Matrix;
use super::patches::{Grid, Patching};
use super::positions::{self, TRAINED_SIDE};
use super::weights::Weights;

const WIDTH: usize = 384;
const HIDDEN: usize = 4 * WIDTH;
const DEPTH: usize = 12;
const PATCHING: Patching =
    Patching { side: 14, means: [0.485, 0.456, 0.406], deviations: [0.229, 0.224, 0.225] };

pub struct Dinov2 {
    patches: Linear,
    /// With its position added.
    class_token: Vec<f32>,
    patch_positions: Vec<f32>,
    encoder: Encoder,
}

/// What the last layer makes of a picture.
pub struct Tokens {
    pub class: Vec<f32>,
    pub patches: Vec<Vec<f32>>,
}

impl Dinov2 {
    /// Numbers in a token.
    pub const WIDTH: usize = WIDTH;
    /// The side of the square of pixels that becomes one token.
    pub const PATCH: usize = PATCHING.side;

    pub fn read(file: &[u8], precision: Precision) -> Result<Self> {
        let weights = Weights::new(file, precision)?;
        let patch_shape = [WIDTH, 3, Self::PATCH, Self::PATCH];
        let patches = weights.affine("embeddings.patch_embeddings.projection", &patch_shape)?;
        let class = weights.tensor("embeddings.cls_token", &[1, 1, WIDTH])?;
        let positions = weights
            .tensor("embeddings.position_embeddings", &[1, 1 + TRAINED_SIDE.pow(2), WIDTH])?;
        let (class_position, patch_positions) = positions.split_at(WIDTH);
        let blocks = (0..DEPTH).map(|number| read_block(&weights, number));
        Ok(Self {
            patches: patches.linear(Precision::Floats),
            class_token: class.iter().zip(class_position).map(|(a, b)| a + b).collect(),
            patch_positions: patch_positions.to_vec(),
            encoder: Encoder {
                blocks: blocks.collect::<Result<_>>()?,
                norm: weights.norm("layernorm", WIDTH)?,
            },
        })
    }

    /// `pixels` must fill the grid.
    pub fn tokens(&self, pixels: &[[u8; 3]], grid: Grid) -> Tokens {
        let positions = positions::resampled(&self.patch_positions, grid);
        let mut patches = Matrix::from_rows(&positions, WIDTH);
        self.patches.apply(&PATCHING.cut(pixels, grid), &mut patches, Finish::Add);
        let tokens = self.encoder.encode(patches.with_row(&self.class_token));
        Tokens {
            class: tokens.row(grid.patches()),
            patches: (0..grid.patches()).map(|patch| tokens.row(patch)).collect(),
        }
    }
}

fn read_block(weights: &Weights, number: usize) -> Result<Block> {
    let at = |name: &str| format!("encoder.layer.{number}.{name}");
    let parts = ["query", "key", "value"].map(|part| at(&format!("attention.attention.{part}")));
    Ok(Block {
        before_attention: weights.norm(&at("norm1"), WIDTH)?,
        queries_keys_values: weights.joined(&parts, WIDTH)?,
        after_attention: weights.scaled(
            &at("attention.output.dense"),
            [WIDTH, WIDTH],
            &at("layer_scale1.lambda1"),
        )?,
        perceptron: Perceptron {
            norm: weights.norm(&at("norm2"), WIDTH)?,
            widen: weights.linear(&at("mlp.fc1"), [HIDDEN, WIDTH])?,
            gelu: Gelu::Exact,
            narrow: weights.scaled(&at("mlp.fc2"), [WIDTH, HIDDEN], &at("layer_scale2.lambda1"))?,
        },
    })
}
