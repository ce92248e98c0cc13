//! The layers against their definitions, in plain loops.

use super::attention::attend;
use super::linear::{Linear, Precision};
use super::matrix::{Matrix, STRIP_WIDTH};

fn random_numbers(count: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| 2.0 * random.f32() - 1.0).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn relative_error(found: &[f32], expected: &[f32]) -> f32 {
    let gaps: Vec<_> = found.iter().zip(expected).map(|(a, b)| a - b).collect();
    (dot(&gaps, &gaps) / dot(expected, expected)).sqrt()
}

#[test]
fn a_linear_layer_bears_huge_channels_and_empty_rows() {
    const INPUTS: usize = 384;
    const OUTPUTS: usize = 128;
    let weights = random_numbers(OUTPUTS * INPUTS, 1);
    let bias = random_numbers(OUTPUTS, 2);
    let mut rows = random_numbers(13 * INPUTS, 3);
    rows[5] = 500.0;
    rows[INPUTS..2 * INPUTS].fill(0.0);
    for (precision, tolerance) in [(Precision::Floats, 1e-5), (Precision::Bytes, 0.025)] {
        let output = Linear::new(&weights, &bias, precision).of(&Matrix::from_rows(&rows, INPUTS));
        for (at, row) in rows.chunks(INPUTS).enumerate() {
            let outputs = weights.chunks(INPUTS).zip(&bias);
            let expected: Vec<_> =
                outputs.map(|(weights, bias)| dot(weights, row) + bias).collect();
            let error = relative_error(&output.row(at), &expected);
            assert!(error < tolerance, "row {at} is off by {error}");
        }
    }
}

#[test]
fn attention_takes_any_number_of_tokens() {
    const HEAD: usize = STRIP_WIDTH;
    for count in [1, 6, 16, 17, 64, 65, 113, 197] {
        let numbers: Vec<_> = random_numbers(count * 3 * HEAD, 4).iter().map(|x| 3.0 * x).collect();
        let joined = Matrix::from_rows(&numbers, 3 * HEAD);
        let mut output = Matrix::zeros(count, HEAD);
        attend(&joined, &joined, &mut output);

        let tokens: Vec<_> = numbers.as_chunks::<HEAD>().0.as_chunks::<3>().0.iter().collect();
        for (at, [query, _, _]) in tokens.iter().enumerate() {
            let score = |key| dot(query, key) / (HEAD as f32).sqrt();
            let weights: Vec<_> = tokens.iter().map(|[_, key, _]| score(key).exp()).collect();
            let total: f32 = weights.iter().sum();
            let mut expected = [0.0; HEAD];
            for ([_, _, value], weight) in tokens.iter().zip(weights) {
                expected.iter_mut().zip(value).for_each(|(sum, x)| *sum += weight / total * x);
            }
            let error = relative_error(&output.row(at), &expected);
            assert!(error < 1e-5, "token {at} of {count} is off by {error}");
        }
    }
}
