//! Seeded collections in every space, with the ties, duplicates and extreme sizes of number that
//! break bounds.

use std::sync::Arc;

use fastrand::Rng;
use lookalike::space::{Operand, Space};
use serde_json::{Value, json};

pub struct Collection {
    /// The settings and the seed, for failure messages.
    pub name: String,
    pub space: Arc<dyn Space>,
    pub words: Vec<Vec<u32>>,
    precomputed_rows: Vec<Vec<f64>>,
}

impl Collection {
    pub fn of(settings: &Value, descriptors: impl Iterator<Item = Value>) -> Self {
        let space = crate::space(settings);
        let words = descriptors.map(|each| crate::pack(&*space, &each).unwrap()).collect();
        Self::new(settings.to_string(), space, words)
    }

    fn new(name: String, space: Arc<dyn Space>, words: Vec<Vec<u32>>) -> Self {
        let precomputed_rows = words.iter().map(|words| space.precompute(words)).collect();
        Self { name, space, words, precomputed_rows }
    }
    pub fn items(&self) -> Vec<Operand<'_>> {
        self.words
            .iter()
            .zip(&self.precomputed_rows)
            .map(|(words, precomputed)| Operand { words, precomputed })
            .collect()
    }
}

pub fn spaces() -> Vec<Value> {
    let matrix = json!([[2, 1, 3], [1, 1, 2], [3, 2, 5]]);
    let mut all = vec![
        json!({"kind": "cosine", "dims": 19}),
        json!({"kind": "qfd", "dims": 3, "matrix": matrix}),
    ];
    all.extend(
        json!([1, 1.5, 2, 3, 5.5, 40, "inf"])
            .as_array()
            .unwrap()
            .iter()
            .map(|p| json!({"kind": "lp", "dims": 11, "p": p})),
    );
    all.extend(
        [json!(1), json!(2), json!("inf")].map(|p| json!({"kind": "lp", "dims": 35, "p": p})),
    );
    all.extend([json!({"kind": "cosine", "dims": 7}), json!({"kind": "lp", "dims": 130})]);
    all.extend(
        ["emd", "ptd", "hausdorff"]
            .map(|kind| json!({"kind": kind, "dims": 3, "scales": [0.7, 0, 3]})),
    );
    for window in [None, Some(0), Some(3)] {
        all.extend([
            json!({"kind": "dtw", "window": window}),
            json!({"kind": "lcss", "epsilon": 1, "window": window}),
        ]);
    }
    all.extend(["edit", "hamming", "jaccard", "tree_edit"].map(|kind| json!({"kind": kind})));
    all
}

/// One collection of `size` items for each space and each way of drawing numbers.
pub fn collections(size: usize) -> impl Iterator<Item = Collection> {
    spaces()
        .into_iter()
        .flat_map(move |settings| (0..6).map(move |seed| collection(&settings, seed, size)))
}

pub fn collection(settings: &Value, seed: u64, size: usize) -> Collection {
    let space = crate::space(settings);
    let mut draw = Draw { rng: Rng::with_seed(seed), style: seed };
    let mut words: Vec<Vec<u32>> = Vec::new();
    while words.len() < size {
        let copy = draw.rng.choice(&words).filter(|_| draw.rng.u8(..10) == 0).cloned();
        words.extend(copy.or_else(|| crate::pack(&*space, &draw.descriptor(settings)).ok()));
    }
    Collection::new(format!("{settings}, seed {seed}"), space, words)
}

pub struct Draw {
    pub rng: Rng,
    pub style: u64,
}

impl Draw {
    fn descriptor(&mut self, settings: &Value) -> Value {
        let dims = settings["dims"].as_u64().unwrap_or(0) as usize;
        let count = self.rng.usize(1..[6, 20, 12, 8, 8, 90][self.style as usize]);
        match settings["kind"].as_str().unwrap() {
            "lp" | "cosine" | "qfd" => json!({"vector": self.numbers(dims)}),
            "sqfd" | "emd" | "ptd" | "hausdorff" => self.signature(count.min(20), dims),
            "dtw" | "lcss" if self.style == 1 => json!({"series": self.numbers(16)}),
            "dtw" | "lcss" => {
                json!({"series": self.points(count, 1 + usize::from(self.style == 2))})
            }
            "edit" | "hamming" => json!({"text": self.labels(count - 1).concat()}),
            "jaccard" => json!({"set": self.labels(count)}),
            _ => json!({"tree": self.tree(count.min(14))}),
        }
    }

    fn number(&mut self) -> f32 {
        let centred = 4.0 * self.rng.f32() - 2.0;
        match self.style {
            0 => centred.round(),
            2 => 1000.0 + centred,
            3 => centred * 1e38,
            4 => centred * 10f32.powi(self.rng.i32(-44..-20)),
            _ => centred,
        }
    }

    fn numbers(&mut self, count: usize) -> Vec<f32> {
        (0..count).map(|_| self.number()).collect()
    }

    pub fn points(&mut self, count: usize, width: usize) -> Vec<Vec<f32>> {
        (0..count).map(|_| self.numbers(width)).collect()
    }

    fn signature(&mut self, count: usize, dims: usize) -> Value {
        let mut weight = || match self.style {
            0 => 1.0,
            1 | 3 => 1.0 / count as f32,
            4 => 10f32.powi(self.rng.i32(-30..30)),
            _ => 0.01 + self.rng.f32(),
        };
        let weights: Vec<_> = (0..count).map(|_| weight()).collect();
        json!({"signature": {"weights": weights, "centroids": self.points(count, dims)}})
    }

    fn labels(&mut self, count: usize) -> Vec<String> {
        let letters = [2, 4, 26, 26, 300, 3][self.style as usize];
        (0..count).map(|_| char::from_u32(self.rng.u32(97..97 + letters)).unwrap().into()).collect()
    }

    fn tree(&mut self, nodes: usize) -> Value {
        let (mut left, mut children) = (nodes - 1, vec![]);
        while left > 0 {
            let size = self.rng.usize(1..=left);
            children.push(self.tree(size));
            left -= size;
        }
        json!({"label": self.labels(1)[0], "children": children})
    }
}
