//! Whether altered copies find their originals, and which radii tell copies from other pictures.
//!
//! A kind's name says how it is searched: `oriented…` in all eight orientations, `grey…` without
//! the a and b axes, and the rest plainly. Those named `same…` and `edited…` make up the table of
//! radii.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use lookalike::extract::color_texture::{SCALES, signature};
use lookalike::extract::picture::Orientation;
use lookalike::space::Signature;
use rayon::prelude::*;

use crate::gallery::{self, Gallery, Item};

const RADII: [f64; 8] = [0.03, 0.04, 0.05, 0.06, 0.08, 0.09, 0.10, 0.12];
const WIDEST: f64 = RADII[RADII.len() - 1];
const PIVOTS: usize = 64;

/// A gallery with a plain pivot table, to spare most distances.
struct Searcher {
    gallery: Gallery,
    pivots: Vec<usize>,
    table: Vec<Vec<f64>>,
}

/// The distances from a copy to its original, and to every other picture that could matter.
struct Outcome {
    original: f64,
    others: Vec<f64>,
}

impl Searcher {
    fn new(signatures: &[Signature], scales: [f64; 7]) -> Result<Self> {
        let gallery = Gallery::new(signatures, scales)?;
        let pivots: Vec<_> =
            (0..signatures.len()).step_by(signatures.len().div_ceil(PIVOTS)).collect();
        let table = gallery
            .items
            .par_iter()
            .map(|item| gallery.distances(item, pivots.iter().copied()))
            .collect();
        Ok(Self { gallery, pivots, table })
    }

    /// Distances to rows, among them all that lie within the radius.
    fn near(&self, query: &Item, radius: f64, rows: impl Iterator<Item = usize>) -> Vec<f64> {
        let own = self.gallery.distances(query, self.pivots.iter().copied());
        let possible = |&row: &usize| {
            own.iter().zip(&self.table[row]).all(|(a, b)| (a - b).abs() <= radius + 1e-3)
        };
        self.gallery.distances(query, rows.filter(possible))
    }

    fn search(
        &self,
        file: &Path,
        source: usize,
        orientations: &[Orientation],
        least_radius: f64,
    ) -> Result<Outcome> {
        let picture = gallery::open(file)?;
        let queries =
            orientations.iter().map(|&turn| self.gallery.item(signature(&picture.oriented(turn))));
        let queries = queries.collect::<Result<Vec<_>>>()?;
        let to_original =
            queries.iter().flat_map(|query| self.gallery.distances(query, [source].into_iter()));
        let original = to_original.fold(f64::INFINITY, f64::min);
        let rows = (0..self.table.len()).filter(|&row| row != source);
        let others = queries
            .iter()
            .flat_map(|query| self.near(query, original.max(least_radius), rows.clone()));
        Ok(Outcome { original, others: others.collect() })
    }
}

pub fn report(copies: &Path, originals: &Path, others: &[PathBuf]) -> Result<()> {
    let mut files = gallery::files(originals)?;
    let count = files.len();
    for folder in others {
        files.extend(gallery::files(folder)?);
    }
    let signatures = gallery::signatures(&files)?;
    let mut grey_scales = SCALES;
    grey_scales[1..3].fill(0.0);
    let (plain, grey) =
        (Searcher::new(&signatures, SCALES)?, Searcher::new(&signatures, grey_scales)?);

    let mut groups = [("same", Vec::new()), ("edited", Vec::new())];
    println!("kind\tfirst %\tmedian distance");
    for files in gallery::files(copies)?.chunk_by(|a, b| a.parent() == b.parent()) {
        let kind =
            files[0].parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        ensure!(files.len() == count, "{kind} holds {} copies of {count} originals", files.len());
        let searcher = if kind.starts_with("grey") { &grey } else { &plain };
        let orientations = &Orientation::ALL[..if kind.starts_with("oriented") { 8 } else { 1 }];
        let group = groups.iter_mut().find(|(name, _)| kind.starts_with(name));
        let radius = if group.is_some() { WIDEST } else { 0.0 };
        let searches = files
            .par_iter()
            .enumerate()
            .map(|(row, file)| searcher.search(file, row, orientations, radius));
        let mut outcomes = searches.collect::<Result<Vec<_>>>()?;
        outcomes.sort_by(|a, b| a.original.total_cmp(&b.original));
        let first = outcomes
            .iter()
            .filter(|outcome| outcome.others.iter().all(|&d| d > outcome.original))
            .count();
        println!("{kind}\t{:.1}\t{:.3}", percent(first, count), outcomes[count / 2].original);
        if let Some((_, group)) = group {
            group.extend(outcomes);
        }
    }

    let rows = plain.gallery.items.par_iter().enumerate();
    let pairs: Vec<f64> =
        rows.flat_map_iter(|(row, item)| plain.near(item, WIDEST, 0..row)).collect();
    println!(
        "\nradius\tsame: precision %\trecall %\tedited: precision %\trecall %\tpairs of stored pictures"
    );
    for radius in RADII {
        let within =
            |distances: &[f64]| distances.iter().filter(|&&distance| distance <= radius).count();
        print!("{radius}");
        for (_, outcomes) in &groups {
            let right = outcomes.iter().filter(|outcome| outcome.original <= radius).count();
            let wrong: usize = outcomes.iter().map(|outcome| within(&outcome.others)).sum();
            print!("\t{:.1}\t{:.1}", percent(right, right + wrong), percent(right, outcomes.len()));
        }
        println!("\t{}", within(&pairs));
    }
    Ok(())
}

fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole as f64
}
