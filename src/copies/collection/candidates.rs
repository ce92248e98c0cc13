//! Which pairs of a collection are worth comparing on pixels? A few for each picture.

use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::library::{BATCH, Key, Near, Shelf, in_every_turn};
use super::template;
use crate::copies::pair::evidence::Evidence;
use crate::copies::pair::level::Match;
use crate::copies::pixels::fingerprint::Fingerprint;
use crate::copies::pixels::windows::{Gist, Windows};
use crate::error::Result;

/// The fingerprints of copies lie within this of each other, and those of most edits within that.
pub const COPY_RADIUS: f32 = 0.33;
pub const EDIT_RADIUS: f32 = 0.9;
/// Two queries this near each other find the same.
const SAME_QUERY: f32 = 0.1;
/// The neighbours that each picture is paired with.
const NEIGHBOURS: usize = 6;
/// For edits, it is also paired with this many of its lookalikes, and of its likeliest crops.
pub const LOOKALIKES: usize = 3;
const CROPS: usize = 4;
const LEAST_CROP_SCORE: f32 = 0.7;
/// A picture with print that has this many neighbours this near is on a template.
const TEMPLATE_NEIGHBOURS: usize = 4;
const TEMPLATE_RADIUS: f32 = 0.12;
/// In a crowd of at most this many photographs, every two are paired.
const SMALL_CROWD: usize = 32;
/// More than a collection holds.
pub const ALL: usize = u32::MAX as usize;

pub struct Picture {
    pub key: Key,
    pub fingerprint: Fingerprint,
    pub has_print: bool,
    /// Whether its copies may have been given other margins than it was.
    pub is_unsteady: bool,
}

/// Two pictures, by their numbers.
pub type Link = [usize; 2];

/// The fingerprints under which a picture's copies, or its edits too, may be stored.
pub fn queries(evidence: &Evidence, level: Match) -> Vec<Fingerprint> {
    let stored = evidence.fingerprint.as_ref();
    let is_new = |other: &&Fingerprint| stored.is_none_or(|own| own.distance(other) > SAME_QUERY);
    let others = evidence.framings.iter().map(|it| &it.fingerprint).filter(is_new);
    let mut queries = in_every_turn(stored.into_iter().chain(others));
    if level >= Match::Edited {
        queries.push(evidence.without_bands().fingerprint);
    }
    queries
}

/// Pairs up the pictures, which come best first, and are all that the library can find.
pub struct Pairing<'a> {
    shelf: &'a Shelf<'a>,
    pictures: &'a [Picture],
    numbers: HashMap<Key, usize>,
}

impl<'a> Pairing<'a> {
    pub fn new(shelf: &'a Shelf<'a>, pictures: &'a [Picture]) -> Self {
        let numbers = pictures.iter().enumerate().map(|(number, it)| (it.key, number)).collect();
        Self { shelf, pictures, numbers }
    }

    /// `advance` is told of each batch of pictures that is done.
    pub fn links(
        &self,
        level: Match,
        advance: &(dyn Fn(usize) -> Result<()> + Sync),
    ) -> Result<Vec<Link>> {
        let neighbours_of = |batch: &[Picture]| {
            advance(batch.len())?;
            self.neighbours(batch, level)
        };
        let neighbours: Vec<_> =
            self.pictures.par_chunks(BATCH).map(neighbours_of).collect::<Result<_>>()?;
        let neighbours = neighbours.concat();
        let mut links = vec![];
        let templates = self.link_crowds(&neighbours, &mut links)?;
        for (number, near) in neighbours.iter().enumerate() {
            let others = near.iter().map(|near| self.numbers[&near.item]);
            let is_settled = |other: usize| {
                level < Match::Edited
                    && templates[number].is_some()
                    && templates[number] == templates[other]
            };
            links.extend(others.filter(|&other| !is_settled(other)).map(|other| [number, other]));
        }
        if level >= Match::Edited {
            links.extend(self.edit_links()?);
        }
        Ok(links)
    }

    fn neighbours(&self, batch: &[Picture], level: Match) -> Result<Vec<Vec<Near>>> {
        let needs_pixels = |it: &&Picture| it.is_unsteady || level >= Match::Edited;
        let keys: Vec<_> = batch.iter().filter(needs_pixels).map(|it| it.key).collect();
        let mut from_pixels =
            self.shelf.map(&keys, |evidence| queries(evidence, level))?.into_iter();
        let radius = if level >= Match::Edited { EDIT_RADIUS } else { COPY_RADIUS };
        let search = |picture: &Picture| {
            let queries = needs_pixels(&picture).then(|| from_pixels.next().flatten()).flatten();
            let queries = queries.unwrap_or_else(|| in_every_turn([&picture.fingerprint]));
            let near = self.shelf.library.nearest(&queries, NEIGHBOURS + 1, radius).into_iter();
            near.filter(|near| near.item != picture.key).take(NEIGHBOURS).collect()
        };
        Ok(batch.iter().map(search).collect())
    }

    /// Links the pictures that have more near neighbours than each is paired with. Gives, for each
    /// picture on a template, the number of the first one on it.
    fn link_crowds(
        &self,
        neighbours: &[Vec<Near>],
        links: &mut Vec<Link>,
    ) -> Result<Vec<Option<usize>>> {
        let mut templates = vec![None; self.pictures.len()];
        let mut is_in_crowd = vec![false; self.pictures.len()];
        for (first, near) in neighbours.iter().enumerate() {
            let picture = &self.pictures[first];
            let enough = if picture.has_print { TEMPLATE_NEIGHBOURS } else { NEIGHBOURS };
            let is_crowded =
                near.get(enough - 1).is_some_and(|near| near.distance <= TEMPLATE_RADIUS);
            if !is_crowded || is_in_crowd[first] {
                continue;
            }
            let crowd = self.shelf.library.nearest(
                &in_every_turn([&picture.fingerprint]),
                ALL,
                COPY_RADIUS,
            );
            let others = crowd
                .iter()
                .map(|near| self.numbers[&near.item])
                .filter(|&it| it != first && !is_in_crowd[it]);
            let members: Vec<usize> = [first].into_iter().chain(others.sorted_unstable()).collect();
            members.iter().for_each(|&member| is_in_crowd[member] = true);
            if !picture.has_print {
                let centres = if members.len() <= SMALL_CROWD { members.len() } else { 1 };
                for (place, &centre) in members.iter().enumerate().take(centres) {
                    links.extend(members[place + 1..].iter().map(|&member| [centre, member]));
                }
                continue;
            }
            let keys: Vec<_> = members.iter().map(|&member| self.pictures[member].key).collect();
            for (&member, partners) in members.iter().zip(template::partners(self.shelf, &keys)?) {
                templates[member] = partners.is_some().then_some(first);
                links.extend(
                    partners.into_iter().flatten().map(|partner| [member, members[partner]]),
                );
            }
        }
        Ok(templates)
    }

    /// Every picture is scored as a crop of every other, which takes a fraction of a microsecond.
    fn edit_links(&self) -> Result<Vec<Link>> {
        let gists: Vec<_> = self.pictures.iter().map(|it| Gist::new(&it.fingerprint)).collect();
        let links_of = |(number, picture): (usize, &Picture)| {
            self.shelf.library.check()?;
            let mut scores = Windows::new(&picture.fingerprint).best_scores(&gists);
            scores[number] = 0.0;
            let lookalikes = self.shelf.library.lookalikes(picture.key, LOOKALIKES);
            let lookalikes = lookalikes.iter().filter_map(|key| self.numbers.get(key).copied());
            Ok(likeliest(&scores, CROPS).chain(lookalikes).map(|other| [number, other]).collect())
        };
        let links: Vec<Vec<Link>> =
            self.pictures.par_iter().enumerate().map(links_of).collect::<Result<_>>()?;
        Ok(links.concat())
    }
}

/// The places of the best few scores of crops.
pub fn likeliest(scores: &[f32], wanted: usize) -> impl Iterator<Item = usize> {
    let likely = scores.iter().positions(|&score| score >= LEAST_CROP_SCORE);
    likely.k_largest_by(wanted, |&a, &b| scores[a].total_cmp(&scores[b]))
}
