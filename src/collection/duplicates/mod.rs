//! Groups of duplicates, and the items that match one thing.

mod library;
mod matching;
mod radius;

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

pub use self::library::Previews;
use self::library::{Pictures, key};
pub use self::matching::{Matching, Specimen};
use super::generation::Generation;
use super::schema::DescriptorSchema;
use super::search::check_radius;
use super::segment::{Row, RowAddress, in_id_order};
use crate::cancel::Progress;
use crate::copies::{self, Entry, Match, Plan, Provenance};
use crate::error::{Error, Result};
use crate::metadata::{Filter, Selection};

pub struct DuplicatesQuery {
    pub level: Option<Match>,
    pub radius: Option<f64>,
    pub filter: Option<Filter>,
    pub against: Option<Filter>,
    pub using: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Duplicates {
    /// The loosest level that was looked for.
    pub r#match: Match,
    /// No pair is farther apart. Where none applied, it is the distance of the farthest pair.
    pub radius: f64,
    /// Candidate pairs that what is stored could not settle. They are not grouped.
    pub undecided: usize,
    /// In order of each group's first id.
    pub groups: Vec<Group>,
}

#[derive(Serialize, ToSchema)]
pub struct Group {
    /// In byte order.
    pub ids: Vec<String>,
    /// The best file.
    pub keep: String,
    /// Each joins `keep` to another item. Under `similar` they are a tree instead, in which each
    /// joins an item to the one it was first reached from.
    pub pairs: Vec<Pair>,
}

#[derive(Serialize, ToSchema)]
pub struct Pair {
    pub a: String,
    pub b: String,
    pub distance: f64,
    /// The strictest level that holds.
    pub r#match: Match,
}

impl Group {
    fn new(keep: String, pairs: Vec<Pair>) -> Self {
        let ends = pairs.iter().flat_map(|pair| [&pair.a, &pair.b]);
        Self { ids: ends.sorted_unstable().dedup().cloned().collect(), keep, pairs }
    }
}

/// An item that takes part, and on which side.
#[derive(Clone, Copy)]
struct Participant {
    address: RowAddress,
    /// It passes `filter`.
    may_join: bool,
    /// It passes `against`, or there is none.
    may_be_kept: bool,
}

/// One request, on one generation.
struct Finder<'a> {
    generation: &'a Generation,
    own: &'a DescriptorSchema,
    previews: &'a Previews,
    progress: &'a Progress,
    /// In id order.
    participants: Vec<Participant>,
}

impl Generation {
    pub fn duplicates(
        &self,
        query: &DuplicatesQuery,
        previews: &Previews,
        progress: &Progress,
    ) -> Result<Duplicates> {
        check_radius("radius", query.radius)?;
        let own = self.schema.descriptor(query.using.as_deref())?;
        let holds_pictures =
            self.segments.iter().any(|live| live.pictures > 0) || self.items() == 0;
        let is_of_pictures = self.schema.fingerprint.is_some() && holds_pictures;
        let usual =
            if is_of_pictures && query.radius.is_none() { Match::Copy } else { Match::Similar };
        let level = query.level.unwrap_or(usual);
        let participants = self.participants(query, own, progress)?;
        let finder = Finder { generation: self, own, previews, progress, participants };
        let mut duplicates = if level == Match::Similar {
            finder.similar(query.radius.map_or_else(|| default_radius(own), Ok)?)?
        } else {
            finder.confirmed(level, query.radius)?
        };
        progress.cancel.check()?;
        duplicates.groups.sort_unstable_by(|a, b| a.ids[0].cmp(&b.ids[0]));
        Ok(duplicates)
    }

    fn participants(
        &self,
        query: &DuplicatesQuery,
        own: &DescriptorSchema,
        progress: &Progress,
    ) -> Result<Vec<Participant>> {
        let select = |filter: &Option<Filter>| {
            let each = |filter| {
                self.segments
                    .iter()
                    .map(|live| live.segment.select(filter, &progress.cancel))
                    .collect::<Result<Vec<_>>>()
            };
            filter.as_ref().map(each).transpose()
        };
        let filtered = select(&query.filter)?;
        let against = select(&query.against)?;
        let participant = |address: RowAddress| {
            let passes = |selections: &Vec<Arc<Selection>>| {
                selections[address.segment].contains(address.row)
            };
            let may_join = filtered.as_ref().is_none_or(passes);
            let may_be_kept = against.as_ref().map_or(may_join, passes);
            let takes_part =
                (may_join || may_be_kept) && self.row(address).words(own.id()).is_some();
            takes_part.then_some(Participant { address, may_join, may_be_kept })
        };
        Ok(in_id_order(&self.segments, "").filter_map(participant).collect())
    }
}

impl Finder<'_> {
    fn row(&self, address: RowAddress) -> Row<'_> {
        self.generation.row(address)
    }

    fn words(&self, address: RowAddress) -> &[u32] {
        self.row(address).words(self.own.id()).expect("a participant has the descriptor")
    }

    fn provenance(&self, address: RowAddress) -> Provenance {
        Provenance::from_text(self.row(address).provenance())
    }

    fn pair(&self, [a, b]: [RowAddress; 2], distance: f64, level: Match) -> Pair {
        Pair {
            a: self.row(a).id().to_owned(),
            b: self.row(b).id().to_owned(),
            distance,
            r#match: level,
        }
    }

    /// Equal for the same file, or for equal descriptors where there was no file.
    fn identity(&self, address: RowAddress, provenance: &Provenance) -> Option<blake3::Hash> {
        match provenance.hash() {
            Some(hash) => Some(blake3::hash(hash.as_bytes())),
            None if self.row(address).has_thumbnail() => None,
            None => Some(blake3::hash(bytemuck::cast_slice(self.words(address)))),
        }
    }

    fn confirmed(&self, level: Match, radius: Option<f64>) -> Result<Duplicates> {
        let entry = |&Participant { address, may_join, may_be_kept }: &Participant| {
            let provenance = self.provenance(address);
            Entry {
                key: key(address),
                identity: self.identity(address, &provenance),
                provenance,
                may_be_kept,
                may_join,
            }
        };
        let mut pictures =
            Pictures::new(self.generation, self.own, self.previews, &self.progress.cancel)?;
        let plan = Plan::new(self.participants.par_iter().map(entry).collect(), level, &pictures);
        pictures.keep_to(plan.pictures());
        let grouping = plan.run(&pictures, &|done, total| self.progress.report(done, total))?;
        let group = |copies::Group { keep, members }| {
            let keep = self.participants[keep].address;
            let pair = |(member, level): (usize, Match)| {
                let member = self.participants[member].address;
                let distance = self.own.space().distance(self.words(keep), self.words(member));
                radius
                    .is_none_or(|radius| distance <= radius)
                    .then(|| self.pair([keep, member], distance, level))
            };
            let pairs: Vec<_> = members.into_iter().filter_map(pair).collect();
            (!pairs.is_empty()).then(|| Group::new(self.row(keep).id().to_owned(), pairs))
        };
        let groups: Vec<_> = grouping.groups.into_par_iter().filter_map(group).collect();
        let distances = groups.iter().flat_map(|group| &group.pairs).map(|pair| pair.distance);
        let radius = radius.unwrap_or_else(|| distances.fold(0.0, f64::max));
        Ok(Duplicates { r#match: level, radius, undecided: grouping.undecided, groups })
    }

    fn similar(&self, radius: f64) -> Result<Duplicates> {
        let addresses: Vec<_> = self.participants.iter().map(|it| it.address).collect();
        let trees = radius::trees(self.generation, self.own, &addresses, radius, self.progress)?;
        let groups =
            trees.par_iter().map(|tree| self.group_of_tree(tree)).filter_map(Result::transpose);
        Ok(Duplicates {
            r#match: Match::Similar,
            radius,
            undecided: 0,
            groups: groups.collect::<Result<_>>()?,
        })
    }

    /// `None` unless it joins an item of `filter` to one of `against`.
    fn group_of_tree(&self, steps: &[radius::Step]) -> Result<Option<Group>> {
        let member = |address: RowAddress| {
            let id = self.row(address).id();
            self.participants
                [self.participants.partition_point(|other| self.row(other.address).id() < id)]
        };
        let members: Vec<_> = [steps[0].from]
            .into_iter()
            .chain(steps.iter().map(|step| step.to))
            .map(member)
            .collect();
        let keepable = members
            .iter()
            .filter(|it| it.may_be_kept)
            .map(|it| (self.provenance(it.address), self.row(it.address).id()));
        let best = keepable.min_by(|a, b| copies::by_promise(&a.0, &b.0).then(a.1.cmp(b.1)));
        let joins =
            |keep: &str| members.iter().any(|it| it.may_join && self.row(it.address).id() != keep);
        let Some(keep) = best.map(|(_, id)| id).filter(|keep| joins(keep)) else { return Ok(None) };
        let pair = |&radius::Step { from, to, distance }: &radius::Step| {
            self.progress.cancel.check()?;
            Ok(self.pair(
                [from, to],
                distance,
                self.level_between(from, to)?.unwrap_or(Match::Similar),
            ))
        };
        Ok(Some(Group::new(keep.to_owned(), steps.par_iter().map(pair).collect::<Result<_>>()?)))
    }

    fn level_between(&self, a: RowAddress, b: RowAddress) -> Result<Option<Match>> {
        if self.provenance(a).is_same_file(&self.provenance(b)) {
            return Ok(Some(Match::Identical));
        }
        let specimen = |address| Specimen::of_row(self.row(address), self.previews);
        Ok(specimen(a)?.level(&specimen(b)?, self.words(a) == self.words(b)))
    }
}

/// The extractor's measured radius, which holds only in the space that it was measured in.
fn default_radius(own: &DescriptorSchema) -> Result<f64> {
    let settings = &own.settings;
    let tuned = settings.extractor.as_ref().filter(|own| own.tuned_space() == settings.space);
    let message =
        "give a `radius`: there is a default only for an extractor in its own tuned space";
    let missing = || Error::invalid("invalid_query", message).at("radius");
    tuned.map(|tuned| tuned.duplicate_radius()).ok_or_else(missing)
}
