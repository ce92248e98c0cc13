//! The calls by which `add` and `clean` keep a collection in step with files.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::TryStreamExt;
use reqwest::header::CONTENT_TYPE;
use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::client::{Client, Refusal};
use super::fingerprint::{ContentHash, Fingerprint, Origin};
use super::folder::kind;
use super::input::RawObject;
use super::tally::Outcome;
use crate::extract::ExtractorSettings;

/// Ids in one request, which keeps it well within the server's limit on a body.
const BATCH_IDS: usize = 500;

pub type Fields = RawObject;
/// Items by id.
pub type Stored = HashMap<String, Item, foldhash::fast::RandomState>;

#[derive(Clone, Copy)]
pub struct Items<'a> {
    pub client: &'a Client,
    pub collection: &'a str,
}

/// What a collection makes of files.
#[derive(Default, Deserialize)]
pub struct Schema {
    /// Changes with every write.
    pub version: Option<String>,
    pub extractor: Option<ExtractorSettings>,
    #[serde(default)]
    pub descriptors: BTreeMap<String, Descriptor>,
}

#[derive(Deserialize)]
pub struct Descriptor {
    pub extractor: Option<ExtractorSettings>,
}

#[derive(Clone)]
pub struct Item {
    metadata: Box<RawValue>,
    pub fingerprint: Option<Fingerprint>,
    /// Of the file that it was made from.
    pub hash: Option<ContentHash>,
    pub bytes: Option<u64>,
    pub is_raw: bool,
    /// It lacks a descriptor that its file would give.
    pub is_incomplete: bool,
}

/// What an item holds that its file cannot give again.
#[derive(Serialize, Deserialize)]
pub struct Additions {
    pub metadata: Box<RawValue>,
    #[serde(default)]
    pub descriptors: Fields,
}

pub struct Upload {
    pub id: String,
    pub metadata: Box<RawValue>,
    pub content: Bytes,
}

#[derive(Serialize)]
pub struct Patch {
    pub id: String,
    pub metadata: Fields,
}

#[derive(Serialize)]
pub struct Move {
    pub from: String,
    pub to: String,
}

#[derive(Deserialize)]
struct Page {
    items: Vec<Listed>,
    next: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    id: String,
    metadata: Box<RawValue>,
    source: Option<Source>,
    #[serde(default)]
    missing: Vec<String>,
}

#[derive(Default, Deserialize)]
struct Source {
    hash: Option<String>,
    bytes: Option<u64>,
    format: Option<String>,
}

impl Schema {
    pub fn extractors(&self) -> Vec<ExtractorSettings> {
        let further = self.descriptors.values().flat_map(|descriptor| &descriptor.extractor);
        self.extractor.iter().chain(further).cloned().collect()
    }

    /// Whether a descriptor is one that users send, and no file gives.
    pub fn is_sent(&self, name: &str) -> bool {
        self.descriptors.get(name).is_some_and(|descriptor| descriptor.extractor.is_none())
    }
}

impl Item {
    fn new(metadata: Box<RawValue>, source: Source, is_incomplete: bool) -> Self {
        #[derive(Deserialize)]
        struct Bookkeeping {
            fingerprint: String,
        }
        let bookkeeping = serde_json::from_str::<Bookkeeping>(metadata.get()).ok();
        let fingerprint = bookkeeping.and_then(|found| Fingerprint::parse(&found.fingerprint));
        let hash = source.hash.and_then(|hash| ContentHash::parse(&hash));
        let hash = hash.or(fingerprint.as_ref().map(|fingerprint| fingerprint.hash));
        // Someone may have stored another file with the old metadata.
        let fingerprint = fingerprint.filter(|fingerprint| Some(fingerprint.hash) == hash);
        let is_raw = source.format.is_some_and(|format| kind::is_raw_format(&format));
        Self { metadata, fingerprint, hash, bytes: source.bytes, is_raw, is_incomplete }
    }

    /// What a different file inherits.
    pub fn metadata_only(&self) -> Self {
        Self { fingerprint: None, hash: None, ..self.clone() }
    }

    pub fn fields(&self) -> Fields {
        serde_json::from_str(self.metadata.get()).unwrap_or_default()
    }

    pub fn origin(&self) -> Option<Origin> {
        self.fingerprint.as_ref()?.origin
    }

    /// Whether `add` took it from there, under the same prefix.
    pub fn came_from(&self, id: &str, origin: &Origin, prefix: &str) -> bool {
        let is_there = |own: Origin| own.is_same_folder(origin) && own.prefix_bytes == prefix.len();
        self.origin().is_some_and(is_there) && id.starts_with(prefix)
    }
}

impl Items<'_> {
    fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder> {
        self.client.collection(method, self.collection, path)
    }

    pub async fn schema(&self) -> Result<Schema> {
        self.client.get(self.request(Method::GET, &[])?).await
    }

    /// A missing collection has no items.
    pub async fn list(&self) -> Result<Stored> {
        let mut stored = Stored::default();
        let mut after = None;
        loop {
            let request = self.request(Method::GET, &["items"])?;
            let request = request.query(&[("descriptors", "false"), ("limit", "10000")]);
            let page: Page = match self.client.get(request.query(&[("after", after)])).await {
                Err(error) if Refusal::is(&error, "collection_not_found") => return Ok(stored),
                page => page?,
            };
            for Listed { id, metadata, source, missing } in page.items {
                stored.insert(
                    id,
                    Item::new(metadata, source.unwrap_or_default(), !missing.is_empty()),
                );
            }
            after = page.next;
            if after.is_none() {
                return Ok(stored);
            }
        }
    }

    /// `None` if there is no such item.
    pub async fn additions(&self, id: &str, schema: &Schema) -> Result<Option<Additions>> {
        match self.client.get::<Additions>(self.request(Method::GET, &["items", id])?).await {
            Ok(mut additions) => {
                additions.descriptors.retain(|name, _| schema.is_sent(name));
                Ok(Some(additions))
            }
            Err(error) if Refusal::is(&error, "item_not_found") => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn upload(&self, uploads: impl Iterator<Item = &Upload>) -> Result<Outcome> {
        let form = uploads.fold(Form::new(), |form, Upload { id, metadata, content }| {
            let file = Part::stream(content.clone()).file_name("file");
            let form = form.text("metadata", metadata.get().to_owned());
            form.text("id", id.clone()).part("file", file)
        });
        let content_type = format!("multipart/form-data; boundary={}", form.boundary());
        // In one piece it can be sent again, and takes few system calls.
        let body = form.into_stream().try_collect::<Vec<Bytes>>().await?.concat();
        let request = self.request(Method::POST, &["items"])?.query(&[("keep_descriptors", true)]);
        self.client.get(request.header(CONTENT_TYPE, content_type).body(body)).await
    }

    /// Stores a file together with descriptors that it does not give.
    pub async fn upload_with(&self, upload: &Upload, descriptors: &Fields) -> Result<Outcome> {
        #[derive(Serialize)]
        struct NewItem<'a> {
            id: &'a str,
            metadata: &'a RawValue,
            file: String,
            descriptors: &'a Fields,
        }
        if descriptors.is_empty() {
            return self.upload([upload].into_iter()).await;
        }
        let file = BASE64_STANDARD.encode(&upload.content);
        let item = NewItem { id: &upload.id, metadata: &upload.metadata, file, descriptors };
        self.client.get(self.request(Method::POST, &["items"])?.json(&[item])).await
    }

    pub async fn patch(&self, patches: &[&Patch]) -> Result<Outcome> {
        self.client.get(self.request(Method::PATCH, &["items"])?.json(patches)).await
    }

    /// No id may be both a `from` and a `to`.
    pub async fn rename(&self, moves: &[Move]) -> Result<()> {
        for moves in moves.chunks(BATCH_IDS) {
            let request = self.request(Method::POST, &["items", "move"])?;
            self.client.send(request.json(&json!({"moves": moves}))).await?;
        }
        Ok(())
    }

    pub async fn delete(&self, ids: &[String]) -> Result<()> {
        for ids in ids.chunks(BATCH_IDS) {
            let request = self.request(Method::POST, &["items", "delete"])?;
            self.client.send(request.json(&json!({"ids": ids}))).await?;
        }
        Ok(())
    }
}

/// Whether two values are written alike, apart from their layout.
pub fn is_same_json(a: &RawValue, b: &RawValue) -> bool {
    // Parsing would round a long number.
    let nested = |raw: &RawValue| {
        serde_json::from_str::<Value>(raw.get()).ok().filter(|value| !value.is_number())
    };
    a.get() == b.get() || nested(a).is_some_and(|a| Some(a) == nested(b))
}
