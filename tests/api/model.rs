//! What the server should answer, by the definitions and brute force.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Signature {
    pub weights: Vec<f32>,
    pub centroids: Vec<Vec<f32>>,
}

impl Signature {
    /// Near one of a few dozen places, so that there is something to prune. Some have one centroid.
    pub fn random(random: &mut Rng, dims: usize) -> Self {
        let mut place = Rng::with_seed(random.u64(..40));
        let count = place.usize(1..7);
        let centroids = (0..count)
            .map(|_| (0..dims).map(|_| place.f32() * 2.0 + random.f32() * 0.3).collect())
            .collect();
        Self { weights: (0..count).map(|_| random.f32() + 0.1).collect(), centroids }
    }

    pub fn json(&self) -> Value {
        json!({"weights": self.weights, "centroids": self.centroids})
    }
}

pub struct Model {
    /// Complete settings of an `sqfd` space.
    pub space: Value,
    pub items: BTreeMap<String, (Signature, Value)>,
}

impl Model {
    /// Definition 2 of the paper, over the given axes.
    pub fn distance(&self, a: &Signature, b: &Signature, axes: &[usize]) -> f64 {
        let signed = |signature: &Signature, sign: f64| -> Vec<f64> {
            let weights = signature.weights.iter().map(|&weight| f64::from(weight));
            let total: f64 =
                if self.space["normalize"] == true { weights.clone().sum() } else { 1.0 };
            weights.map(|weight| sign * weight / total).collect()
        };
        if (&a.weights, &a.centroids) == (&b.weights, &b.centroids) {
            return 0.0;
        }
        let weights = [signed(a, 1.0), signed(b, -1.0)].concat();
        let centroids: Vec<_> = a.centroids.iter().chain(&b.centroids).collect();
        let scales: Vec<f64> = serde_json::from_value(self.space["scales"].clone()).unwrap();
        let (alpha, similarity) =
            (self.space["alpha"].as_f64().unwrap(), self.space["similarity"].as_str().unwrap());
        let mut sum = 0.0;
        for (r, w) in centroids.iter().zip(&weights) {
            for (s, v) in centroids.iter().zip(&weights) {
                let square: f64 = axes
                    .iter()
                    .map(|&i| ((f64::from(r[i]) - f64::from(s[i])) * scales[i]).powi(2))
                    .sum();
                let similarity = match similarity {
                    "gaussian" => (-alpha * square).exp(),
                    "heuristic" => 1.0 / (alpha + square.sqrt()),
                    _ => -square.sqrt(),
                };
                sum += w * v * similarity;
            }
        }
        sum.max(0.0).sqrt()
    }

    pub fn all_axes(&self) -> Vec<usize> {
        (0..self.space["dims"].as_u64().unwrap() as usize).collect()
    }

    /// Every item that passes, by distance and then id, and only the first of each value of
    /// `group_by`.
    pub fn ranking(
        &self,
        query: &Signature,
        axes: &[usize],
        passes: impl Fn(&str, &Value) -> bool,
        group_by: Option<&str>,
    ) -> Vec<(String, f64)> {
        let passing = self.items.iter().filter(|(id, (_, metadata))| passes(id, metadata));
        let mut all: Vec<_> =
            passing.map(|(id, (item, _))| (id.clone(), self.distance(query, item, axes))).collect();
        all.sort_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
        let mut seen = HashSet::new();
        let group = |id: &str| self.items[id].1.get(group_by?).map(Value::to_string);
        all.retain(|(id, _)| group(id).is_none_or(|value| seen.insert(value)));
        all
    }

    /// Stores `count` random items, a tenth of them copies, under ids below `ids`. Returns them as
    /// the API takes them.
    pub fn add(&mut self, random: &mut Rng, count: usize, ids: usize) -> Vec<Value> {
        let dims = self.all_axes().len();
        let mut one = || {
            let twin =
                self.items.get(&random.usize(..ids).to_string()).filter(|_| random.u8(..5) == 0);
            let signature =
                twin.map_or_else(|| Signature::random(random, dims), |(twin, _)| twin.clone());
            let mut metadata =
                json!({"n": random.u32(..1000), "shop": random.choice(["a", "b", "c"])});
            if random.u8(..4) > 0 {
                metadata["product"] = random.u32(..200).into();
            }
            let id = random.usize(..ids).to_string();
            self.items.insert(id.clone(), (signature.clone(), metadata.clone()));
            json!({"id": id, "signature": signature.json(), "metadata": metadata})
        };
        (0..count).map(|_| one()).collect()
    }
}

/// Checks an answer's hits against a ranking. Items that tie only to within rounding may come in
/// either order.
#[track_caller]
pub fn assert_hits(
    answer: &Value,
    ranking: &[(String, f64)],
    range: std::ops::Range<usize>,
    context: &Value,
) {
    let hits = answer["hits"].as_array().unwrap();
    let expected = &ranking[range.start.min(ranking.len())..range.end.min(ranking.len())];
    assert_eq!(hits.len(), expected.len(), "{context}");
    for (hit, (id, distance)) in hits.iter().zip(expected) {
        let found = hit["distance"].as_f64().unwrap();
        assert!(
            (found - distance).abs() <= 1e-6 + 1e-6 * distance,
            "{hit} for {id} at {distance}: {context}"
        );
        let rounds_alike = |(other, d): &(String, f64)| {
            hit["id"] == **other && d != distance && (d - distance).abs() < 1e-12
        };
        assert!(
            hit["id"] == **id || ranking.iter().any(rounds_alike),
            "{hit} for {id} at {distance}: {context}"
        );
    }
}

/// A radius that holds `count` items or a few more, and is not within rounding of any. Returns it
/// and the count.
pub fn radius_holding(ranking: &[(String, f64)], count: usize) -> (f64, usize) {
    let gap = (count.max(1)..ranking.len()).find(|&at| ranking[at].1 - ranking[at - 1].1 > 1e-7);
    gap.map_or((1e9, ranking.len()), |at| (ranking[at].1.midpoint(ranking[at - 1].1), at))
}
