//! The search for a weighted sum of distances.
//!
//! The sum is bounded below by the same sum of each positive term's lower bound and each negative
//! term's upper bound. Indexes give only lower bounds, so a negative term is estimated for every
//! row. Rows are then ruled out in stages, as in a search for one term.

use super::nearest::{Nearest, Ranked};
use super::query::Strategy;
use super::searcher::{Reader, Searcher};
use crate::collection::segment::RowAddress;
use crate::index::{Bounds, Search, Stage, lowest_places};
use crate::metadata::Documents;
use crate::space::{Interval, Operand, Probe};

/// The share of each 32-bit term that is given up to cover the rounding of a sum.
const MARGIN: f32 = 1e-5;
/// The same for 64-bit sums, whose terms are added in another order than in the distance.
const EXACT_MARGIN: f64 = 1e-12;
/// Keeps every sum of positive terms finite, so that no sum is ∞ − ∞.
const LARGEST_TERM: f32 = 1e30;
/// The first round takes this many rows for each hit wanted, to find a limit among.
const FIRST_ROUND: usize = 32;
/// The bound of a row that is out of the running. It is within no limit.
const OUT: f32 = f32::NAN;

pub struct BlendTerm<'a> {
    pub weight: f64,
    /// The first term's has the query's filter, groups and exclusions.
    pub searcher: &'a Searcher<'a>,
    pub search: Search<'a>,
}

pub fn run(terms: &mut [BlendTerm], wanted: usize, radius: f64) -> Vec<Ranked> {
    let searcher = terms[0].searcher;
    let mut nearest = Nearest::new(wanted, radius);
    for segment in 0..searcher.segments.len() {
        let open: Option<Vec<_>> = terms.iter_mut().map(|term| term.open(segment)).collect();
        let Some(terms) = open else { continue };
        let reader = terms[0].reader;
        let mut blend = SegmentBlend { searcher, reader, segment, terms, nearest: &mut nearest };
        blend.run();
    }
    nearest.rank(searcher.segments, |candidates| {
        for candidate in candidates.iter_mut().take_while(|_| !searcher.cancel.is_raised()) {
            let mut sum = 0.0;
            for BlendTerm { weight, searcher, search } in terms.iter_mut() {
                sum += *weight * search.probe.distance(searcher.operand(candidate.address));
            }
            candidate.distance = Interval::exact(sum);
        }
    })
}

/// A term in one segment.
struct OpenTerm<'a> {
    weight: f64,
    reader: &'a Reader<'a>,
    bounds: Option<Box<dyn Bounds + 'a>>,
    probe: &'a mut dyn Probe,
    distances: &'a mut usize,
}

impl BlendTerm<'_> {
    /// `None` when no row of the segment has the descriptor.
    fn open(&mut self, segment: usize) -> Option<OpenTerm<'_>> {
        let reader = self.searcher.readers[segment].as_ref()?;
        let is_bounded = self.weight > 0.0 && self.searcher.strategy == Strategy::Index;
        let (bounds, probe, work) = self.search.parts(is_bounded.then(|| reader.table()));
        Some(OpenTerm {
            weight: self.weight,
            reader,
            bounds,
            probe,
            distances: &mut work.distances,
        })
    }
}

impl<'a> OpenTerm<'a> {
    fn entry(&self, row: usize) -> usize {
        self.reader.column.entry_of(row).expect("rows that lack a descriptor are out")
    }

    fn estimate(&mut self, row: usize, limit: f64) -> Interval {
        let item: Operand = self.reader.table().column().get(self.entry(row));
        *self.distances += 1;
        self.probe.estimate(item, limit)
    }

    /// What a positive term adds at least, given a lower bound on its distance.
    #[inline]
    fn least(&self, bound: f32) -> f32 {
        (bound * (self.weight as f32 * (1.0 - MARGIN))).clamp(0.0, LARGEST_TERM)
    }

    /// Adds a bound for each entry to the sum of its row.
    fn add(&self, bounds: &[f32], sums: &mut [f32]) {
        let column = self.reader.column;
        if column.is_full() {
            sums.iter_mut().zip(bounds).for_each(|(sum, &bound)| *sum += self.least(bound));
        } else {
            for (entry, &bound) in bounds.iter().enumerate() {
                sums[column.row_of(entry)] += self.least(bound);
            }
        }
    }
}

struct SegmentBlend<'a, 'b> {
    searcher: &'a Searcher<'a>,
    reader: &'a Reader<'a>,
    segment: usize,
    terms: Vec<OpenTerm<'a>>,
    nearest: &'b mut Nearest,
}

impl SegmentBlend<'_, '_> {
    fn run(&mut self) {
        let mut settled = self.admitted();
        if self.searcher.strategy == Strategy::Scan {
            let rows = (0..settled.len()).filter(|&row| !settled[row].is_nan());
            return rows.for_each(|row| self.refine(row));
        }
        self.add_unstaged(&mut settled);
        let mut sums = settled.clone();
        let mut bounds = vec![];
        for term in &mut self.terms {
            let Some(staged) = &mut term.bounds else { continue };
            bounds.resize(term.reader.column.entries(), 0.0);
            staged.coarse(&mut bounds);
            term.add(&bounds, &mut sums);
        }

        let first_round = FIRST_ROUND.saturating_mul(self.nearest.wanted).min(sums.len());
        let promising = lowest_places(&sums, first_round, self.nearest.limit);
        promising.iter().for_each(|&row| sums[row as usize] = OUT);
        self.sift(promising, &settled);
        let limit = self.nearest.limit as f32;
        let rest = (0..sums.len() as u32).filter(|&row| sums[row as usize] <= limit);
        self.sift(rest.collect(), &settled);
    }

    /// 0 for each row that could be a hit, and `OUT` for the others.
    fn admitted(&self) -> Vec<f32> {
        let live = self.reader.live;
        let count = live.rows().count();
        let mut sums = match &self.reader.selected {
            None => vec![0.0; count],
            Some((_, selection)) => {
                let mut sums = vec![OUT; count];
                selection.rows().for_each(|row| sums[row] = 0.0);
                sums
            }
        };
        let excluded = self.searcher.excluded.iter().filter(|own| own.segment == self.segment);
        live.removed.ones().chain(excluded.map(|own| own.row)).for_each(|row| sums[row] = OUT);
        for column in self.terms.iter().map(|term| term.reader.column) {
            if !column.is_full() {
                let lacking = (0..count).filter(|&row| column.entry_of(row).is_none());
                lacking.for_each(|row| sums[row] = OUT);
            }
        }
        sums
    }

    /// Adds the terms whose bounds no stage will tighten.
    fn add_unstaged(&mut self, sums: &mut [f32]) {
        for term in self.terms.iter_mut().filter(|term| term.bounds.is_none() && term.weight != 0.0)
        {
            let column = term.reader.table().column();
            if term.weight > 0.0 {
                let mut bounds = vec![0.0; column.rows()];
                if term.probe.lower_bounds(column.precomputed(0..column.rows()), &mut bounds) {
                    term.add(&bounds, sums);
                }
                continue;
            }
            for (row, sum) in sums.iter_mut().enumerate().filter(|(_, sum)| !sum.is_nan()) {
                if self.searcher.cancel.is_raised() {
                    return;
                }
                let least = (term.weight * term.estimate(row, f64::INFINITY).high) as f32;
                *sum += least * (1.0 + MARGIN);
            }
        }
    }

    /// Takes rows through the dearer stages, and refines what is left, lowest bound first.
    fn sift(&mut self, mut rows: Vec<u32>, settled: &[f32]) {
        let limit = self.nearest.limit as f32;
        let mut sums = vec![];
        for stage in [Stage::Fine, Stage::Full] {
            sums = rows.iter().map(|&row| settled[row as usize]).collect();
            let mut bounds = vec![0.0; rows.len()];
            for term in self.terms.iter_mut().filter(|term| term.bounds.is_some()) {
                let entries: Vec<_> =
                    rows.iter().map(|&row| term.entry(row as usize) as u32).collect();
                if let Some(staged) = &mut term.bounds {
                    staged.tighten(stage, &entries, &mut bounds);
                }
                sums.iter_mut().zip(&bounds).for_each(|(sum, &bound)| *sum += term.least(bound));
            }
            (rows, sums) = rows.into_iter().zip(sums).filter(|&(_, sum)| sum <= limit).unzip();
        }
        let mut left: Vec<_> = sums.into_iter().zip(rows).collect();
        left.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        for (sum, row) in left {
            if f64::from(sum) > self.nearest.limit {
                return;
            }
            if f64::from(sum) <= self.nearest.limit_of(self.reader.group(row as usize)) {
                self.refine(row as usize);
            }
        }
    }

    /// Estimates the negative terms first, so that each positive one can be given a limit.
    fn refine(&mut self, row: usize) {
        if self.searcher.cancel.is_raised() {
            return;
        }
        let group = self.reader.group(row);
        let limit = self.nearest.limit_of(group);
        let mut sum = Interval::exact(0.0);
        for term in self.terms.iter_mut().filter(|term| term.weight < 0.0) {
            let Interval { low, high } = term.estimate(row, f64::INFINITY);
            sum.low += term.weight * high * (1.0 + EXACT_MARGIN);
            sum.high += term.weight * low * (1.0 - EXACT_MARGIN);
        }
        for term in self.terms.iter_mut().filter(|term| term.weight > 0.0) {
            let own_limit = ((limit - sum.low) / term.weight).max(0.0);
            let Interval { low, high } = term.estimate(row, own_limit);
            let high = if low > own_limit { f64::INFINITY } else { high };
            sum.low += term.weight * low * (1.0 - EXACT_MARGIN);
            sum.high += term.weight * high * (1.0 + EXACT_MARGIN);
            if sum.low > limit && self.searcher.strategy == Strategy::Index {
                return;
            }
        }
        if sum.low <= limit {
            self.nearest.offer(RowAddress { segment: self.segment, row }, 0, group, sum);
        }
    }
}
