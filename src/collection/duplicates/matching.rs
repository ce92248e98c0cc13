//! The items that match one file, item or descriptor, and how two of them match.

use std::collections::HashMap;

use rayon::prelude::*;

use super::library::{Pictures, Previews, address, key, stored};
use crate::cancel::Cancel;
use crate::collection::generation::Generation;
use crate::collection::search::{
    Clue, Found, MAX_HITS, Options, Query, Question, Subject, Term, both,
};
use crate::collection::segment::Row;
use crate::copies::{self, Evidence, LOOKALIKES, Match, Provenance, Source};
use crate::error::Result;
use crate::extract::picture;
use crate::store::Record;

/// Items that are not identical may lie at distance 0 too, so this many more are looked at.
const SPARE_HITS: usize = 64;

/// All that can be said of something whose matches are sought.
#[derive(Default)]
pub struct Specimen {
    provenance: Provenance,
    picture: Option<Evidence>,
}

impl Specimen {
    /// `None` unless it holds a file.
    pub fn of_question(question: &Question) -> Result<Option<Self>> {
        match &question.clue {
            Clue::File(file) => Self::of_file(file).map(Some),
            _ => Ok(None),
        }
    }

    fn of_file(file: &[u8]) -> Result<Self> {
        if !picture::recognises(file) {
            let provenance =
                Provenance { source: Some(Source::of_file(file)), ..Provenance::default() };
            return Ok(Self { provenance, picture: None });
        }
        let picture = Evidence::of_upload(file)?;
        Ok(Self { provenance: picture.provenance.clone(), picture: Some(picture) })
    }

    pub fn of_record(Record { item, preview }: &Record) -> Self {
        let provenance = Provenance::from_text(&item.provenance);
        let evidence =
            |preview| Evidence::stored(provenance.clone(), &stored(Row::New(item), preview));
        Self { picture: preview.clone().and_then(evidence), provenance }
    }

    pub(super) fn of_row(row: Row, previews: &Previews) -> Result<Self> {
        Ok(Self {
            provenance: Provenance::from_text(row.provenance()),
            picture: previews.evidence(row)?,
        })
    }

    /// The strictest level short of `similar`. Descriptors decide only where there are no two files
    /// or pictures to go by.
    pub(super) fn level(&self, other: &Self, has_equal_descriptors: bool) -> Option<Match> {
        if self.provenance.is_distinct_from(&other.provenance) {
            return None;
        }
        if let (Some(own), Some(other)) = (&self.picture, &other.picture) {
            return copies::judge(own, other, Match::Edited).level();
        }
        let hashes = self.provenance.hash().zip(other.provenance.hash());
        hashes
            .map_or(has_equal_descriptors, |(own, other)| own == other)
            .then_some(Match::Identical)
    }
}

/// What a query with `match` asks for.
pub struct Matching {
    pub level: Match,
    /// That of a file. An item or a descriptor is known from the query's term.
    pub specimen: Option<Specimen>,
}

impl Generation {
    /// The hits of a query with one term that are confirmed at a level, each with its own.
    pub fn search_matches(
        &self,
        query: &Query,
        matching: &Matching,
        previews: &Previews,
        cancel: &Cancel,
    ) -> Result<Found> {
        let Query { terms, options } = query;
        let term = &terms[0];
        let with = |options| self.search(&Query { terms: terms.clone(), options }, cancel);
        let enough = options.offset + options.check()?;
        // This also refuses what a plain search would, such as an item that is hidden.
        let nearest = |k: usize| {
            with(Options { k: Some(k.min(MAX_HITS)), offset: 0, group_by: None, ..options.clone() })
        };
        let lookalikes = nearest(LOOKALIKES)?.hits;
        let of_subject;
        let specimen = match &matching.specimen {
            Some(specimen) => specimen,
            None => {
                of_subject = self.specimen_of(term, previews)?;
                &of_subject
            }
        };
        let level_of = |id: &str| -> Result<Option<Match>> {
            cancel.check()?;
            let row = self.get(id)?;
            let other = Specimen::of_row(row, previews)?;
            Ok(specimen.level(&other, self.has_descriptor_of(term, row.words(term.descriptor))))
        };
        if matching.level == Match::Similar {
            let own = self.schema.by_id(term.descriptor)?;
            let radius = options.radius.map_or_else(|| super::default_radius(own), Ok)?;
            let mut found = with(Options {
                radius: Some(radius),
                k: Some(options.check()?),
                ..options.clone()
            })?;
            found.hits.par_iter_mut().try_for_each(|hit| -> Result<()> {
                hit.level = level_of(&hit.id)?.or(Some(Match::Similar));
                Ok(())
            })?;
            return Ok(found);
        }

        let mut levels: HashMap<String, Match> = HashMap::new();
        if let Some(picture) = &specimen.picture {
            let lookalikes: Vec<_> =
                lookalikes.iter().filter_map(|hit| self.locate(&hit.id)).map(key).collect();
            let pictures = self.pictures_for(query, previews, cancel)?;
            let found = copies::find(&pictures, picture, matching.level, &lookalikes, enough)?;
            levels.extend(
                found
                    .into_iter()
                    .map(|(item, level)| (self.row(address(item)).id().to_owned(), level)),
            );
        } else {
            for hit in nearest(enough + SPARE_HITS)?.hits {
                let row = self.get(&hit.id)?;
                let other =
                    Specimen { provenance: Provenance::from_text(row.provenance()), picture: None };
                let level = specimen
                    .level(&other, self.has_descriptor_of(term, row.words(term.descriptor)));
                levels.extend(level.map(|level| (hit.id.to_string(), level)));
            }
        }
        let mut found =
            with(Options { only: Some(levels.keys().cloned().collect()), ..options.clone() })?;
        found.hits.iter_mut().for_each(|hit| hit.level = levels.get(&*hit.id).copied());
        Ok(found)
    }

    /// The strictest level at which the subjects of two terms match. `compare` has measured them.
    pub fn match_between(
        &self,
        sides: [(&Term, Option<Specimen>); 2],
        distance: f64,
        previews: &Previews,
    ) -> Result<Option<Match>> {
        let [(a, of_a), (b, of_b)] = sides;
        let of_a = of_a.map_or_else(|| self.specimen_of(a, previews), Ok)?;
        let of_b = of_b.map_or_else(|| self.specimen_of(b, previews), Ok)?;
        let level = of_a.level(&of_b, self.has_descriptor_of(a, self.words_of(b)));
        let radius = super::default_radius(self.schema.by_id(a.descriptor)?).ok();
        let is_similar = radius.is_some_and(|radius| distance <= radius)
            && !of_a.provenance.is_distinct_from(&of_b.provenance);
        Ok(level.or(is_similar.then_some(Match::Similar)))
    }

    fn specimen_of(&self, term: &Term, previews: &Previews) -> Result<Specimen> {
        match &term.subject {
            Subject::Item(id) => Specimen::of_row(self.get(id)?, previews),
            Subject::Variants(_) => Ok(Specimen::default()),
        }
    }

    fn words_of<'a>(&'a self, term: &'a Term) -> Option<&'a [u32]> {
        match &term.subject {
            Subject::Item(id) => self.find(id)?.words(term.descriptor),
            Subject::Variants(variants) => variants.first().map(Vec::as_slice),
        }
    }

    fn has_descriptor_of(&self, term: &Term, words: Option<&[u32]>) -> bool {
        words.is_some() && self.words_of(term) == words
    }

    /// The pictures that a query may find.
    fn pictures_for<'a>(
        &'a self,
        Query { terms, options }: &Query,
        previews: &'a Previews,
        cancel: &'a Cancel,
    ) -> Result<Pictures<'a>> {
        let subject = match &terms[0].subject {
            Subject::Item(id) => Some(id),
            Subject::Variants(_) => None,
        };
        let excluded = subject.into_iter().chain(&options.except).filter_map(|id| self.locate(id));
        let mut pictures =
            Pictures::new(self, self.schema.by_id(terms[0].descriptor)?, previews, cancel)?;
        let filter = both(options.visible.as_ref(), options.filter.as_ref());
        pictures.narrow(filter.as_ref(), &excluded.collect::<Vec<_>>())?;
        Ok(pictures)
    }
}
