//! SigLIP's two networks.

use anyhow::Result;
use half::f16;
use half::slice::HalfFloatSliceExt;
use half::vec::HalfFloatVecExt;

use crate::extract::transformer::attention::attend;
use crate::extract::transformer::encoder::{Block, Encoder, Perceptron};
use crate::extract::transformer::kernels::curves::Gelu;
use crate::extract::transformer::linear::{Finish, Linear, Precision};
use crate::extract::transformer::matrix::Matrix;
use crate::extract::transformer::patches::{Grid, Patching};
use crate::extract::transformer::weights::Weights;

pub const WIDTH: usize = 768;
const HIDDEN: usize = 4 * WIDTH;
const DEPTH: usize = 12;
const PATCHING: Patching = Patching { side: 16, means: [0.5; 3], deviations: [0.5; 3] };
const GRID: Grid = Grid { across: 14, down: 14 };

pub struct PictureTower {
    patches: Linear,
    positions: Matrix,
    encoder: Encoder,
    pooling: Pooling,
}

/// Makes one vector of the tokens, by letting a learnt query attend to them.
struct Pooling {
    query: Matrix,
    keys_values: Linear,
    after_attention: Linear,
    perceptron: Perceptron,
}

pub struct TextTower {
    /// A row for each token of the vocabulary. In 32 bits they would take 98 MB.
    embeddings: Vec<f16>,
    positions: Vec<f32>,
    encoder: Encoder,
    head: Linear,
}

impl PictureTower {
    pub const SIDE: usize = GRID.across * PATCHING.side;

    pub fn read(file: &[u8]) -> Result<Self> {
        let weights = Weights::new(file, Precision::Bytes)?;
        let patch_shape = [WIDTH, 3, PATCHING.side, PATCHING.side];
        let patches = weights.affine("vision_model.embeddings.patch_embedding", &patch_shape)?;
        let positions = weights.tensor(
            "vision_model.embeddings.position_embedding.weight",
            &[GRID.patches(), WIDTH],
        )?;
        Ok(Self {
            patches: patches.linear(Precision::Floats),
            positions: Matrix::from_rows(&positions, WIDTH),
            encoder: read_encoder(&weights, "vision_model", "post_layernorm")?,
            pooling: Pooling::read(&weights)?,
        })
    }

    pub fn vector(&self, pixels: &[[u8; 3]]) -> Vec<f32> {
        let mut tokens = self.positions.clone();
        self.patches.apply(&PATCHING.cut(pixels, GRID), &mut tokens, Finish::Add);
        self.pooling.of(&self.encoder.encode(tokens)).row(0)
    }
}

impl Pooling {
    fn read(weights: &Weights) -> Result<Self> {
        let at = |name| format!("vision_model.head.{name}");
        let probe = weights.tensor(&at("probe"), &[1, 1, WIDTH])?;
        let joined = weights.tensor(&at("attention.in_proj_weight"), &[3 * WIDTH, WIDTH])?;
        let bias = weights.tensor(&at("attention.in_proj_bias"), &[3 * WIDTH])?;
        let (query_weights, other_weights) = joined.split_at(WIDTH * WIDTH);
        let (query_bias, other_bias) = bias.split_at(WIDTH);
        let to_query = Linear::new(query_weights, query_bias, Precision::Floats);
        Ok(Self {
            query: to_query.of(&Matrix::from_rows(&probe, WIDTH)),
            keys_values: Linear::new(other_weights, other_bias, weights.precision),
            after_attention: weights.linear(&at("attention.out_proj"), [WIDTH, WIDTH])?,
            perceptron: read_perceptron(weights, &at("layernorm"), &at("mlp"))?,
        })
    }

    fn of(&self, tokens: &Matrix) -> Matrix {
        let mut attended = Matrix::zeros(1, WIDTH);
        attend(&self.query, &self.keys_values.of(tokens), &mut attended);
        self.perceptron.added_to(self.after_attention.of(&attended))
    }
}

impl TextTower {
    /// A text is padded to this many tokens. The padding is not masked, so it cannot be left out.
    pub const LENGTH: usize = 64;
    pub const VOCABULARY: usize = 32_000;

    pub fn read(file: &[u8]) -> Result<Self> {
        let weights = Weights::new(file, Precision::Bytes)?;
        let table = |name: &str, rows| {
            weights.tensor(&format!("text_model.embeddings.{name}.weight"), &[rows, WIDTH])
        };
        Ok(Self {
            embeddings: Vec::from_f32_slice(&table("token_embedding", Self::VOCABULARY)?),
            positions: table("position_embedding", Self::LENGTH)?.into_owned(),
            encoder: read_encoder(&weights, "text_model", "final_layer_norm")?,
            head: weights.linear("text_model.head", [WIDTH, WIDTH])?,
        })
    }

    pub fn vector(&self, ids: &[u32; Self::LENGTH]) -> Vec<f32> {
        let mut tokens = self.positions.clone();
        for (token, &id) in tokens.chunks_exact_mut(WIDTH).zip(ids) {
            let embedding = self.embeddings[id as usize * WIDTH..][..WIDTH].to_f32_vec();
            token.iter_mut().zip(embedding).for_each(|(sum, number)| *sum += number);
        }
        let last = self.encoder.encode_one(Matrix::from_rows(&tokens, WIDTH), Self::LENGTH - 1);
        self.head.of(&last).row(0)
    }
}

fn read_encoder(weights: &Weights, tower: &str, last_norm: &str) -> Result<Encoder> {
    let block = |number| read_block(weights, &format!("{tower}.encoder.layers.{number}"));
    Ok(Encoder {
        blocks: (0..DEPTH).map(block).collect::<Result<_>>()?,
        norm: weights.norm(&format!("{tower}.{last_norm}"), WIDTH)?,
    })
}

fn read_block(weights: &Weights, block: &str) -> Result<Block> {
    let at = |name: &str| format!("{block}.{name}");
    let parts = ["q", "k", "v"].map(|part| at(&format!("self_attn.{part}_proj")));
    Ok(Block {
        before_attention: weights.norm(&at("layer_norm1"), WIDTH)?,
        queries_keys_values: weights.joined(&parts, WIDTH)?,
        after_attention: weights.linear(&at("self_attn.out_proj"), [WIDTH, WIDTH])?,
        perceptron: read_perceptron(weights, &at("layer_norm2"), &at("mlp"))?,
    })
}

fn read_perceptron(weights: &Weights, norm: &str, layers: &str) -> Result<Perceptron> {
    Ok(Perceptron {
        norm: weights.norm(norm, WIDTH)?,
        widen: weights.linear(&format!("{layers}.fc1"), [HIDDEN, WIDTH])?,
        gelu: Gelu::Tanh,
        narrow: weights.linear(&format!("{layers}.fc2"), [WIDTH, HIDDEN])?,
    })
}
