use super::*;
use crate::space::{Signature, simd};

fn settings(similarity: Similarity, alpha: f64, scales: Vec<f64>, normalize: bool) -> SqfdSettings {
    SqfdSettings { dims: scales.len(), similarity, alpha, scales, normalize }
}

/// Definition 2 of the paper, as plainly as it can be written.
fn definition(settings: &SqfdSettings, a: &Signature, b: &Signature) -> f64 {
    let signed = |signature: &Signature, sign: f64| -> Vec<(f64, Vec<f32>)> {
        let total = if settings.normalize {
            signature.weights.iter().map(|&w| f64::from(w)).sum()
        } else {
            1.0
        };
        signature
            .weights
            .iter()
            .map(|&w| sign * f64::from(w) / total)
            .zip(signature.centroids.clone())
            .collect()
    };
    let all = [signed(a, 1.0), signed(b, -1.0)].concat();
    let mut sum = 0.0;
    for ((w, r), (v, s)) in all.iter().flat_map(|x| all.iter().map(move |y| (x, y))) {
        let gaps =
            (0..settings.dims).map(|i| (f64::from(r[i]) - f64::from(s[i])) * settings.scales[i]);
        let d = gaps.map(|gap| gap * gap).sum::<f64>().sqrt();
        sum += w
            * v
            * match settings.similarity {
                Similarity::Gaussian => (-settings.alpha * d * d).exp(),
                Similarity::Heuristic => 1.0 / (settings.alpha + d),
                Similarity::Minus => -d,
            };
    }
    sum.max(0.0).sqrt()
}

fn packed(space: &dyn Space, signature: &Signature) -> Vec<u32> {
    space.pack(Descriptor::Signature(signature.clone())).unwrap()
}

#[test]
fn gives_the_known_value() {
    let space = settings(Similarity::Heuristic, 1.0, vec![1.0; 2], true).build().unwrap();
    let a = Signature { weights: vec![0.5, 0.5], centroids: vec![vec![3.0, 3.0], vec![8.0, 7.0]] };
    let centroids = vec![vec![4.0, 7.0], vec![9.0, 5.0], vec![8.0, 1.0]];
    let b = Signature { weights: vec![0.5, 0.25, 0.25], centroids };
    assert!((space.distance(&packed(&*space, &a), &packed(&*space, &b)) - 0.8078908).abs() < 1e-7);
}

#[test]
fn every_level_gives_the_definition_in_the_same_bits_and_brackets_it() {
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..900 {
        let similarity =
            [Similarity::Gaussian, Similarity::Heuristic, Similarity::Minus][round % 3];
        let dims = [1, 2, 7, 7, 19, 512][random.usize(..if round < 30 { 6 } else { 5 })];
        let scales = (0..dims).map(|_| f64::from(random.u8(..5)) * 0.7).collect();
        let normalize = similarity == Similarity::Minus || random.u8(..4) > 0;
        let settings =
            settings(similarity, 10f64.powf(random.f64() * 5.0 - 3.0), scales, normalize);
        let (offset, spread) =
            [(0.0, 1.0), (0.0, 0.01), (1000.0, 1.0), (0.0, 300.0), (0.0, 1e30)][random.usize(..5)];
        let mut draw = || {
            let count = [1, 3, 8, 17, 54][random.usize(..5)];
            let weights = (0..count).map(|_| random.f32() + 0.001).collect();
            let centroids = (0..count)
                .map(|_| (0..dims).map(|_| offset + random.f32() * spread).collect())
                .collect();
            Signature { weights, centroids }
        };
        let (a, b) = (draw(), draw());
        let truth = definition(&settings, &a, &b);
        let mut shuffled = a.clone();
        shuffled.weights.reverse();
        shuffled.centroids.reverse();
        let mut distances = vec![];
        for level in simd::available() {
            let space: &dyn Space = &Sqfd::new(&settings, level);
            let (a, b) = (packed(space, &a), packed(space, &b));
            assert_eq!(space.distance(&a, &packed(space, &shuffled)), 0.0);
            let distance = space.distance(&a, &b);
            assert_eq!(distance, space.distance(&b, &a));
            let tolerance = if normalize { 1e-6 } else { 1e-4 };
            assert!(
                (distance - truth).abs() <= tolerance * (1.0 + truth),
                "{settings:?}: {distance} for {truth}"
            );
            let (precomputed_a, precomputed_b) = (space.precompute(&a), space.precompute(&b));
            let mut probe = space.probe(Operand { words: &a, precomputed: &precomputed_a });
            let bounds =
                probe.estimate(Operand { words: &b, precomputed: &precomputed_b }, f64::INFINITY);
            assert!(
                bounds.low <= distance && distance <= bounds.high,
                "{settings:?}: {bounds:?} for {distance}"
            );
            distances.push(distance);
        }
        assert!(distances.iter().all(|&distance| distance == distances[0]));
    }
}
