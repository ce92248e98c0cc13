//! From a query to its hits.

use std::collections::HashSet;
use std::sync::Arc;

use super::blend::{self, BlendTerm};
use super::nearest::Ranked;
use super::query::{Options, Query, Subject, Term, both, invalid};
use super::searcher::Searcher;
use crate::cancel::Cancel;
use crate::collection::generation::{Generation, no_item};
use crate::collection::schema::{IndexSpec, Schema};
use crate::collection::segment::{RowAddress, SharedText};
use crate::copies::Match;
use crate::error::{Error, Result};
use crate::index::{Search, Work};
use crate::metadata::{Documents, Filter};
use crate::space::{Operand, Region};

pub struct Hit {
    pub id: SharedText,
    pub metadata: SharedText,
    pub provenance: SharedText,
    pub has_thumbnail: bool,
    pub distance: f64,
    /// The variant of the query that was nearest.
    pub variant: usize,
    /// The part that it shares with the query, in a space that finds parts.
    pub region: Option<Box<Region>>,
    /// For a query with `match`.
    pub level: Option<Match>,
    /// How much of its texts had to be copied.
    copied_bytes: usize,
}

pub struct Found {
    /// By distance and then id, which is also how the hits of several would be merged.
    pub hits: Vec<Hit>,
    pub truncated: bool,
    /// The items that exist for whoever asked.
    pub items: usize,
    pub work: Work,
}

impl Found {
    /// How much of the heap it holds.
    pub fn bytes(&self) -> usize {
        self.hits.iter().map(|hit| size_of::<Hit>() + hit.copied_bytes).sum()
    }
}

impl Term {
    pub fn index<'a>(&self, schema: &'a Schema) -> Result<&'a Arc<IndexSpec>> {
        schema.by_id(self.descriptor)?.index_for(self.aspect)
    }
}

/// A subject, found in a generation.
enum Resolved<'a> {
    /// Each with what is precomputed for it.
    Variants(Vec<(&'a [u32], Vec<f64>)>),
    Item(RowAddress),
}

impl Resolved<'_> {
    fn searches<'a>(&'a self, searcher: &'a Searcher) -> Vec<Search<'a>> {
        match self {
            Self::Item(address) => vec![searcher.search_from(*address)],
            Self::Variants(variants) => variants
                .iter()
                .map(|(words, precomputed)| searcher.search_for(Operand { words, precomputed }))
                .collect(),
        }
    }
}

impl Generation {
    pub fn search(&self, Query { terms, options }: &Query, cancel: &Cancel) -> Result<Found> {
        let k = options.check()?;
        let mut searchers = Vec::with_capacity(terms.len());
        let mut subjects = Vec::with_capacity(terms.len());
        for (number, term) in terms.iter().enumerate() {
            let locate = |error: Error| match terms.len() {
                1 => error,
                _ => error.below(&format!("blend[{number}]")),
            };
            let spec = term.index(&self.schema).map_err(locate)?;
            subjects
                .push(self.resolve(term, spec, options.visible.as_ref(), cancel).map_err(locate)?);
            let mut searcher = Searcher::new(&self.segments, spec, cancel)?;
            searcher.strategy = options.strategy;
            searchers.push(searcher);
        }
        self.narrow(&mut searchers[0], options, &subjects)?;

        // One hit more than asked for tells whether the radius holds more.
        let wanted = options.offset + k + usize::from(options.radius.is_some());
        let wanted =
            most_groups(&searchers[0], wanted).map_or(wanted, |most| most.clamp(1, wanted));
        let radius = options.radius.unwrap_or(f64::INFINITY);
        let page =
            |ranked: &[Ranked]| ranked.iter().copied().skip(options.offset).take(k).collect();

        let (count, hits, work) = if let [Term { weight: 1.0, .. }] = &terms[..] {
            let searcher = &searchers[0];
            let mut searches = subjects[0].searches(searcher);
            let ranked = searcher.run(&mut searches, wanted, radius);
            let page: Vec<_> = page(&ranked);
            let with_region = |own: Ranked| {
                let region = searches[own.variant].probe.region(searcher.operand(own.address));
                Hit { region: region.map(Box::new), ..self.hit(own) }
            };
            let hits = page.into_iter().map(with_region).collect();
            (ranked.len(), hits, searches.iter().map(|search| search.work).sum())
        } else {
            let mut blended = vec![];
            for ((term, searcher), subject) in terms.iter().zip(&searchers).zip(&subjects) {
                let search = subject.searches(searcher).swap_remove(0);
                blended.push(BlendTerm { weight: term.weight, searcher, search });
            }
            let ranked = blend::run(&mut blended, wanted, radius);
            let hits = page(&ranked).into_iter().map(|own| self.hit(own)).collect();
            (ranked.len(), hits, blended.iter().map(|term| term.search.work).sum())
        };
        cancel.check()?;
        let items = self.visible_items(options.visible.as_ref(), cancel)?;
        Ok(Found { hits, truncated: count > options.offset + k, items, work })
    }

    /// The least distance between the variants of two terms, which name the same index.
    pub fn compare(&self, a: &Term, b: &Term, visible: Option<&Filter>) -> Result<f64> {
        let space = &a.index(&self.schema)?.space;
        let variants = |term: &Term| match &term.subject {
            Subject::Variants(variants) => Ok(variants.clone()),
            Subject::Item(id) => {
                let row = self.row(self.locate_subject(id, term, visible)?);
                Ok::<_, Error>(Vec::from_iter(row.words(term.descriptor).map(<[u32]>::to_vec)))
            }
        };
        let a = variants(a).map_err(|error| error.below("a"))?;
        let b = variants(b).map_err(|error| error.below("b"))?;
        space.check_comparable(&a[0], &b[0]).map_err(|error| error.below("b"))?;
        let distances = a.iter().flat_map(|a| b.iter().map(|b| space.distance(a, b)));
        Ok(distances.fold(f64::INFINITY, f64::min))
    }

    /// An answer may wait long for its reader, so it must not keep a segment on the heap alive.
    pub(in crate::collection) fn hit(&self, Ranked { address, distance, variant }: Ranked) -> Hit {
        let segment = &self.segments[address.segment].segment;
        let rows = &segment.rows;
        let row = rows.get(address.row);
        let mut copied_bytes = 0;
        let [id, metadata, provenance] = if segment.blob.is_mapped {
            [&rows.ids, &rows.metadata, &rows.provenance].map(|texts| texts.share(address.row))
        } else {
            let texts = [row.id(), row.metadata(), row.provenance()];
            copied_bytes = texts.iter().map(|text| text.len()).sum();
            texts.map(SharedText::from)
        };
        let has_thumbnail = row.has_thumbnail();
        Hit {
            id,
            metadata,
            provenance,
            has_thumbnail,
            distance,
            variant,
            region: None,
            level: None,
            copied_bytes,
        }
    }

    fn resolve<'a>(
        &self,
        term: &'a Term,
        spec: &IndexSpec,
        visible: Option<&Filter>,
        cancel: &Cancel,
    ) -> Result<Resolved<'a>> {
        let variants = match &term.subject {
            Subject::Item(id) => return self.locate_subject(id, term, visible).map(Resolved::Item),
            Subject::Variants(variants) => variants,
        };
        if let Some(known) = self.any_visible(term, visible, cancel)? {
            spec.space.check_comparable(known, &variants[0])?;
        }
        let precompute = |words: &'a Vec<u32>| (&words[..], spec.space.precompute(words));
        Ok(Resolved::Variants(variants.iter().map(precompute).collect()))
    }

    /// A hidden item is refused in the same words as a missing one.
    fn locate_subject(
        &self,
        id: &str,
        term: &Term,
        visible: Option<&Filter>,
    ) -> Result<RowAddress> {
        let is_visible = |&address: &RowAddress| {
            visible.is_none_or(|filter| filter.matches(id, self.row(address).metadata()))
        };
        let address = self.locate(id).filter(is_visible).ok_or_else(|| no_item(id).at("id"))?;
        if self.row(address).words(term.descriptor).is_none() {
            let name = &self.schema.by_id(term.descriptor)?.name;
            let message = format!("the item {id:?} has no `{name}` descriptor; store it again");
            return Err(Error { code: "missing_descriptor", ..invalid("id", message) });
        }
        Ok(address)
    }

    fn any_visible(
        &self,
        term: &Term,
        visible: Option<&Filter>,
        cancel: &Cancel,
    ) -> Result<Option<&[u32]>> {
        let Some(filter) = visible else { return Ok(self.any(term.descriptor)) };
        for live in self.segments.iter().filter(|live| live.holders(term.descriptor) > 0) {
            let selection = live.segment.select(filter, cancel)?;
            let mut rows = selection.rows().filter(|&row| !live.removed[row]);
            if let Some(words) = rows.find_map(|row| live.rows().get(row).words(term.descriptor)) {
                return Ok(Some(words));
            }
        }
        Ok(None)
    }

    fn visible_items(&self, visible: Option<&Filter>, cancel: &Cancel) -> Result<usize> {
        let Some(filter) = visible else { return Ok(self.items()) };
        let mut items = 0;
        for live in &self.segments {
            let selection = live.segment.select(filter, cancel)?;
            items += if selection.count() < live.rows().count() - live.live {
                selection.rows().filter(|&row| !live.removed[row]).count()
            } else {
                selection.count()
                    - live.removed.ones().filter(|&row| selection.contains(row)).count()
            };
        }
        Ok(items)
    }

    fn narrow(
        &self,
        searcher: &mut Searcher,
        options: &Options,
        subjects: &[Resolved],
    ) -> Result<()> {
        if let Some(ids) = &options.only {
            searcher.keep_to(ids.iter().filter_map(|id| self.locate(id)));
        } else if let Some(filter) = both(options.visible.as_ref(), options.filter.as_ref()) {
            searcher.filter(&filter)?;
        }
        if let Some(path) = &options.group_by {
            searcher.group_by(path)?;
        }
        searcher.excluded.extend(options.except.as_ref().and_then(|id| self.locate(id)));
        for subject in subjects {
            if let Resolved::Item(address) = subject {
                searcher.excluded.push(*address);
            }
        }
        Ok(())
    }
}

/// A bound on the number of groups, if it may be below `wanted`. A search that waited for more
/// groups than there are would never get a limit.
fn most_groups(searcher: &Searcher, wanted: usize) -> Option<usize> {
    let mut values: HashSet<u128> = HashSet::new();
    let mut ungrouped = 0;
    for (_, reader) in searcher.each_reader() {
        let groups = reader.groups.as_ref().filter(|groups| groups.distinct().len() <= wanted)?;
        values.extend(groups.distinct());
        ungrouped += groups.missing();
    }
    Some(values.len() + ungrouped)
}
