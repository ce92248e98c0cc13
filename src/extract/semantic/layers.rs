//! The building blocks of a transformer. A matrix has one row for each token.

use rayon::prelude::*;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::prelude::*;
use rten_tensor::{Matrix, NdTensor};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

const EPSILON: f32 = 1e-6;

pub type Tokens = NdTensor<f32, 2>;

pub struct Linear {
    weights: PackedBMatrix<f32>,
    bias: Vec<f32>,
}

impl Linear {
    /// `weights` has a row for each output, as PyTorch keeps it.
    pub fn new(weights: &[f32], bias: Vec<f32>) -> Self {
        let weights = Matrix::from_data([bias.len(), weights.len() / bias.len()], weights);
        Self { weights: GemmExecutor::<f32>::new().prepack_b(weights.transposed()), bias }
    }

    pub fn add_to(&self, output: &mut [f32], input: Matrix) {
        self.multiply(output, input, 1.0);
    }

    pub fn write_to(&self, output: &mut Tokens, input: Matrix) {
        self.multiply(values(output), input, 0.0);
    }

    fn multiply(&self, output: &mut [f32], input: Matrix, beta: f32) {
        let options =
            GemmOptions { beta, bias: Some(BiasVector::Row(&self.bias)), ..GemmOptions::default() };
        multiply(output, input, GemmInputB::Packed(&self.weights), options);
    }
}

pub struct LayerNorm {
    pub scale: Vec<f32>,
    pub bias: Vec<f32>,
}

impl LayerNorm {
    pub fn write_to(&self, output: &mut Tokens, input: &Tokens) {
        output.copy_from(input);
        let width = self.scale.len();
        for row in values(output).chunks_exact_mut(width) {
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + EPSILON).sqrt().recip(),
                element_scale: Some(&self.scale),
                element_bias: Some(&self.bias),
                bias: 0.0,
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

/// Each row of `input` holds a token's queries, keys and values. `output` is transposed, so that
/// each head has its own rows.
pub fn attend(output: &mut Tokens, input: &Tokens, heads: usize) {
    let [width, count] = output.shape();
    let size = width / heads;
    values(output).par_chunks_exact_mut(size * count).enumerate().for_each(|(head, output)| {
        let [queries, keys, contents] = [0, 1, 2]
            .map(|part| part * width + head * size)
            .map(|start| input.slice((.., start..start + size)));
        let mut scores = Tokens::zeros([count, count]);
        let scaled = GemmOptions { alpha: (size as f32).sqrt().recip(), ..GemmOptions::default() };
        multiply(values(&mut scores), queries, GemmInputB::Unpacked(keys.transposed()), scaled);
        for row in values(&mut scores).chunks_exact_mut(count) {
            Softmax::new_mut(row).dispatch();
        }
        multiply(
            output,
            contents.transposed(),
            GemmInputB::Unpacked(scores.transposed()),
            GemmOptions::default(),
        );
    });
}

pub fn gelu(tokens: &mut Tokens) {
    values(tokens).par_chunks_mut(1 << 15).for_each(|values| Gelu {}.map_mut(values));
}

pub fn values(tokens: &mut Tokens) -> &mut [f32] {
    tokens.data_mut().expect("tokens are contiguous")
}

fn multiply(
    output: &mut [f32],
    a: Matrix,
    b: GemmInputB<f32>,
    options: GemmOptions<f32, f32, f32>,
) {
    GemmExecutor::<f32>::new()
        .gemm(output, GemmInputA::Unpacked(a), b, options)
        .expect("the shapes were checked");
}
