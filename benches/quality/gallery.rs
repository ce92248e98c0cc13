//! Pictures on disk, and distances between their signatures.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use lookalike::extract::color_texture::{ALPHA, SIDE, signature};
use lookalike::extract::picture::{Picture, decode};
use lookalike::space::sqfd::{Similarity, SqfdSettings};
use lookalike::space::{Descriptor, Operand, Signature, Space};
use rayon::prelude::*;

/// The files under a folder, sorted by path.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?;
    let files: Vec<_> =
        entries.into_iter().filter(|e| e.file_type().is_file()).map(|e| e.into_path()).collect();
    ensure!(!files.is_empty(), "{} holds no files", folder.display());
    Ok(files)
}

pub fn open(file: &Path) -> Result<Picture> {
    decode(&std::fs::read(file)?, SIDE).with_context(|| file.display().to_string())
}

pub fn signatures(files: &[PathBuf]) -> Result<Vec<Signature>> {
    files.par_iter().map(|file| Ok(signature(&open(file)?))).collect()
}

pub struct Item {
    words: Vec<u32>,
    precomputed: Vec<f64>,
}

impl Item {
    fn operand(&self) -> Operand<'_> {
        Operand { words: &self.words, precomputed: &self.precomputed }
    }
}

pub struct Gallery {
    space: Arc<dyn Space>,
    pub items: Vec<Item>,
}

impl Gallery {
    pub fn new(signatures: &[Signature], scales: [f64; 7]) -> Result<Self> {
        let (similarity, scales) = (Similarity::Gaussian, scales.to_vec());
        let space =
            SqfdSettings { dims: 7, similarity, alpha: ALPHA, scales, normalize: true }.build()?;
        let mut gallery = Self { space, items: Vec::new() };
        gallery.items = signatures
            .iter()
            .map(|signature| gallery.item(signature.clone()))
            .collect::<Result<_>>()?;
        Ok(gallery)
    }

    pub fn item(&self, signature: Signature) -> Result<Item> {
        let words = self.space.pack(Descriptor::Signature(signature))?;
        Ok(Item { precomputed: self.space.precompute(&words), words })
    }

    /// Distances to the given rows, good to 32-bit rounding.
    pub fn distances(&self, query: &Item, rows: impl Iterator<Item = usize>) -> Vec<f64> {
        let mut probe = self.space.probe(query.operand());
        let bounds = rows.map(|row| probe.estimate(self.items[row].operand(), f64::INFINITY));
        bounds.map(|bounds| bounds.low.hypot(bounds.high) / 2_f64.sqrt()).collect()
    }
}
