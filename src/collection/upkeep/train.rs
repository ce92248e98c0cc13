//! Trains a model on a sample, and keeps it only if it prunes clearly better than the one in use.
//! Adopting a model means indexing every item again, which a trial on the sample costs little
//! beside.

use std::sync::Arc;

use crate::cancel::Cancel;
use crate::collection::generation::Generation;
use crate::collection::sample::{Sample, TRAINING_ITEMS};
use crate::collection::search::Searcher;
use crate::collection::segment::{Index, RowAddress, SavedModel};
use crate::error::Result;
use crate::metadata::Documents;
use crate::space::SpaceSettings;
use crate::store::folder::Folder;

/// A model is trained again at each such growth, until its sample is full.
const GROWTH: usize = 4;
const TRIAL_ITEMS: usize = 2048;
const TRIAL_QUERIES: usize = 96;
const TRIAL_HITS: usize = 3;
/// A new model must cut the work to this share.
const WORTHWHILE: f64 = 0.85;

/// Up to this many vectors are searched in tens of milliseconds by their own rounded copies.
const MOST_VECTORS_UNPLACED: usize = 1 << 21;

/// Whether a first model can wait for the end of a bulk load, which then need not place its rows.
pub fn can_wait(generation: &Generation, index: &Index) -> bool {
    let space = &index.spec.definition.space;
    index.model.is_none()
        && matches!(space, SpaceSettings::Lp(_) | SpaceSettings::Cosine(_))
        && generation.holders(index.spec.descriptor()) < MOST_VECTORS_UNPLACED
}

pub fn is_due(generation: &Generation, index: &Index) -> bool {
    let Some(method) = &index.spec.method else { return false };
    let items = generation.holders(index.spec.descriptor());
    let has_outgrown =
        |before| method.learns() && before < TRAINING_ITEMS && items >= GROWTH * before;
    items >= method.fewest_items()
        && index.trained_at.is_none_or(|before| has_outgrown(before.max(1)))
}

/// The index with a better model, if there is one. `None` when there is nothing to try.
pub fn train(generation: &Generation, index: &Index, folder: &Folder) -> Result<Option<Index>> {
    let spec = &index.spec;
    let Some(method) = &spec.method else { return Ok(None) };
    let items = generation.holders(spec.descriptor());
    if items < method.fewest_items() || (index.model.is_some() && !method.learns()) {
        return Ok(None);
    }
    let sample = Sample::draw(generation, spec.descriptor(), TRAINING_ITEMS, 0);
    let precomputed = sample.precompute(&*spec.space);
    let kept = Index { trained_at: Some(items), ..index.clone() };
    let Some(model) = method.train(&*spec.space, &sample.operands(&precomputed)) else {
        return Ok(Some(kept));
    };
    let new = Index { model: Some(Arc::new(SavedModel::new(model, folder)?)), ..kept.clone() };
    if kept.model.is_none() {
        return Ok(Some(new));
    }
    let mut trial = Sample::draw(generation, spec.descriptor(), TRIAL_ITEMS, 1);
    trial.sort_by_id();
    let is_better = cost(&trial, &new)? <= WORTHWHILE * cost(&trial, &kept)?;
    Ok(Some(if is_better { new } else { kept }))
}

fn cost(trial: &Sample, index: &Index) -> Result<f64> {
    let segments = [trial.segment(0..trial.count(), index)?];
    let never = Cancel::default();
    let searcher = Searcher::new(&segments, &index.spec, &never)?;
    let queries = (0..trial.count()).step_by(trial.count().div_ceil(TRIAL_QUERIES).max(1));
    let work = |row| searcher.run_from(RowAddress { segment: 0, row }, TRIAL_HITS, f64::INFINITY).1;
    Ok(queries.map(|row| work(row).cost()).sum())
}
