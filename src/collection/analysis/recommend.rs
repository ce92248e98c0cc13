//! Which α to use. No timing takes part, so equal requests get equal advice.

use super::AnalysisRow;
use crate::index::BoundKind;

/// The share of the best mean average precision that is as good as the best.
const AS_GOOD: f64 = 0.99;
/// An index that compares a query with this share of the items, or less, does its job.
const PRUNES_WELL: f64 = 0.1;

pub(super) fn alpha(
    rows: &[AnalysisRow],
    in_use: f64,
    bound: Option<BoundKind>,
    items: usize,
) -> Option<f64> {
    let best = rows.iter().filter_map(|row| row.mean_average_precision).reduce(f64::max);
    let chosen = match best {
        Some(best) => {
            let as_good =
                rows.iter().filter(|row| row.mean_average_precision >= Some(AS_GOOD * best));
            least(as_good, |row| row.distribution.intrinsic_dimensionality.unwrap_or(f64::INFINITY))
        }
        // What a change costs in quality is unknown, so it should be the smallest that makes the
        // index work.
        None => {
            let compared = |row: &AnalysisRow| {
                let pruning = if matches!(bound, None | Some(BoundKind::Triangle)) {
                    &row.triangle
                } else {
                    &row.projection
                };
                pruning.as_ref().map_or(f64::INFINITY, |pruning| pruning.distance_computations)
            };
            let change =
                |row: &AnalysisRow| row.alpha.map_or(0.0, |alpha| (alpha / in_use).ln().abs());
            let working = rows.iter().filter(|row| compared(row) <= PRUNES_WELL * items as f64);
            least(working, change).or_else(|| least(rows.iter(), change))
        }
    };
    chosen?.alpha
}

fn least<'a>(
    rows: impl Iterator<Item = &'a AnalysisRow>,
    key: impl Fn(&AnalysisRow) -> f64,
) -> Option<&'a AnalysisRow> {
    rows.min_by(|a, b| key(a).total_cmp(&key(b)))
}
