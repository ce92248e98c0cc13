//! Decides what a row needs, and gets its picture if that is an upload.

use anyhow::{Context, Result};
use serde_json::value::{RawValue, to_raw_value};

use super::fetch::{Fetched, Fetcher};
use super::rows::{Location, Product};
use crate::cli::add::lot::{Action, Fate};
use crate::cli::fingerprint::{ContentHash, FINGERPRINT, Fingerprint, Origin, Stamp};
use crate::cli::input;
use crate::cli::items::{Fields, Item, Patch, Upload, is_same_json};

pub struct Examiner {
    pub fetcher: Fetcher,
    pub origin: Origin,
    pub force: bool,
}

/// A row's picture as it is now.
struct Picture {
    fingerprint: Fingerprint,
    /// `None` if the item was made from it.
    content: Option<bytes::Bytes>,
}

impl Examiner {
    pub async fn action(&self, product: Product, item: Option<Item>) -> Action {
        let may_stay = item.as_ref().filter(|item| !self.force && !item.is_incomplete);
        let known = may_stay.and_then(|item| item.fingerprint.as_ref());
        let stored = item.as_ref().map(Item::fields).unwrap_or_default();
        let Product { id, picture, fields, .. } = product;
        let action = match self.picture(&picture, known).await {
            Ok(Picture { fingerprint, content: Some(content) }) => {
                merged(stored, fields, &fingerprint)
                    .map(|metadata| Action::Upload(Upload { id, metadata, content }))
            }
            Ok(Picture { fingerprint, content: None }) => {
                let renewed = Some(&fingerprint).filter(|&now| Some(now) != known);
                Ok(patch(id, changed(&stored, fields), renewed))
            }
            // A price is not held back by a picture that cannot be had today.
            Err(error) if item.is_some() => {
                let metadata = changed(&stored, fields);
                Ok(Action::Patch(Patch { id, metadata }, Fate::Failed(format!("{error:#}"))))
            }
            Err(error) => Err(error),
        };
        action.unwrap_or_else(|error| Action::failed(&error))
    }

    async fn picture(&self, location: &Location, known: Option<&Fingerprint>) -> Result<Picture> {
        let stamp = match location {
            Location::File(path) => {
                Stamp::of_file(&path.metadata().with_context(|| input::unreadable(path))?)
            }
            Location::Url(url) => Stamp::of(url.as_str().as_bytes()),
        };
        let same_place = known.filter(|known| known.stamp == stamp);
        let validator = same_place.and_then(|known| known.validator.as_deref());
        let fetched = match location {
            // A host that gives nothing to ask by is taken to keep its pictures as they are.
            _ if same_place.is_some() && validator.is_none() => Fetched::NotModified,
            Location::File(path) => {
                let content = input::read_file(path).with_context(|| input::unreadable(path))?;
                Fetched::File { content: content.into(), validator: None }
            }
            Location::Url(url) => {
                let fetched = self.fetcher.fetch(url, validator).await;
                fetched.with_context(|| format!("cannot fetch {url}"))?
            }
        };
        let recorded = known.and_then(|known| known.origin);
        let origin =
            recorded.filter(|origin| origin.is_current(&self.origin)).or(Some(self.origin));
        match fetched {
            Fetched::NotModified => {
                let known = same_place.context("the picture was not sent")?;
                Ok(Picture { fingerprint: Fingerprint { origin, ..known.clone() }, content: None })
            }
            Fetched::File { content, validator } => {
                let hash = ContentHash::of(&content);
                let content =
                    Some(content).filter(|_| known.is_none_or(|known| known.hash != hash));
                Ok(Picture { fingerprint: Fingerprint { hash, stamp, origin, validator }, content })
            }
        }
    }
}

fn merged(mut stored: Fields, wanted: Fields, fingerprint: &Fingerprint) -> Result<Box<RawValue>> {
    for (name, value) in wanted {
        match value.get() {
            "null" => stored.remove(&name),
            _ => stored.insert(name, value),
        };
    }
    stored.insert(FINGERPRINT.into(), fingerprint.to_json());
    Ok(to_raw_value(&stored)?)
}

fn changed(stored: &Fields, mut wanted: Fields) -> Fields {
    wanted.retain(|name, value| {
        !is_same_json(stored.get(name).map_or(RawValue::NULL, |own| own), value)
    });
    wanted
}

fn patch(id: String, mut metadata: Fields, renewed: Option<&Fingerprint>) -> Action {
    let fate = if metadata.is_empty() { Fate::Unchanged } else { Fate::Updated };
    metadata.extend(renewed.map(|fingerprint| (FINGERPRINT.into(), fingerprint.to_json())));
    if metadata.is_empty() {
        Action::Count(fate)
    } else {
        Action::Patch(Patch { id, metadata }, fate)
    }
}
