//! Trains a basis on a sample, and keeps it only if it prunes clearly better than the one in use.
//! Adopting a basis means placing every item again, which a trial on the sample costs little
//! beside.

use std::sync::Arc;

use rayon::prelude::*;

use super::descriptor_index::DescriptorIndex;
use super::generation::{Generation, LiveSegment};
use super::query::{Searcher, Strategy};
use super::segment::Segment;
use crate::error::Result;
use crate::index::Basis;
use crate::space::Operand;
use crate::store::folder::{Fill, Folder};

/// Smaller collections are scanned.
pub(super) const FEWEST_ITEMS: usize = 256;
pub(super) const SAMPLE: usize = 4096;
const TRIAL_ITEMS: usize = 2048;
const TRIAL_QUERIES: usize = 96;
/// A new basis must cut the work to this share.
const WORTHWHILE: f64 = 0.85;

/// Returns whether the lens has a new basis.
pub(super) fn train(
    generation: &Generation,
    lens: &DescriptorIndex,
    folder: &Folder,
) -> Result<bool> {
    let Some(bound) = lens.bound else { return Ok(false) };
    let rows = generation.sample(SAMPLE, 0);
    let precomputed_rows: Vec<_> =
        rows.par_iter().map(|row| lens.space.precompute(row.words)).collect();
    let sample: Vec<_> = rows
        .iter()
        .zip(&precomputed_rows)
        .map(|(row, precomputed)| Operand { words: row.words, precomputed })
        .collect();
    let new = (sample.len() >= FEWEST_ITEMS)
        .then(|| Basis::train(&*lens.space, bound, &sample))
        .flatten();
    let Some(new) = new.map(Arc::new) else { return Ok(false) };

    if let Some(old) = lens.basis.load_full() {
        let keep = |extension: &str, _, fill: Fill| folder.create_in_memory(extension, fill);
        let mut rows = generation.sample(TRIAL_ITEMS, 1);
        rows.sort_unstable_by_key(|row| row.id);
        let trial = Generation {
            parts: vec![LiveSegment::new(Segment::write(&keep, &rows)?)],
            ..generation.clone()
        };
        let cost = |basis: Arc<Basis>| -> Result<f64> {
            let lens = Arc::new(DescriptorIndex::new(lens.space.clone(), lens.bound));
            lens.basis.store(Some(basis));
            trial.parts[0].segment.index(&keep, &lens, &[], |_| (0, 0))?;
            let searcher = Searcher::new(&trial, &lens, Strategy::Index)?;
            let queries = (0..rows.len()).step_by(rows.len().div_ceil(TRIAL_QUERIES).max(1));
            Ok(queries
                .map(|row| searcher.run(&[searcher.operand((0, row))], 3, f64::INFINITY).1.cost())
                .sum())
        };
        if cost(new.clone())? > WORTHWHILE * cost(old)? {
            return Ok(false);
        }
    }
    lens.basis.store(Some(new));
    Ok(true)
}
