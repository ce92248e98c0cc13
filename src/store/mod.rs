//! What has been promised? The database is the record; everything else can be rebuilt from it.
//!
//! Each collection has a log. A commit raises its version by one and draws a fresh token, so that a
//! position names one history even after the database has been restored from a backup.

pub mod archive;
mod backend;
mod database;
pub mod folder;
mod item;
mod news;
mod page;
mod pool;
mod postgres;
mod read;
mod sqlite;
mod tidy;
mod write;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use self::item::{DescriptorId, Descriptors, FIRST_DESCRIPTOR, Item, Preview, Record};
pub use self::news::Changed;
pub use self::postgres::open_postgres;
pub use self::sqlite::open_sqlite;
use crate::error::Result;

const _: () = assert!(cfg!(target_endian = "little"), "words are stored as they lie in memory");

/// A point in a collection's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub version: i64,
    pub token: i64,
}

/// A collection as of its newest commit.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub name: String,
    /// Differs between a dropped or restored collection and its namesake.
    pub uuid: Uuid,
    /// JSON text, opaque to the store.
    pub definition: String,
    /// What the newest commit said of its size, opaque too. It may be empty.
    pub counts: String,
    pub position: Position,
}

/// What one commit changes. An id appears at most once among the three lists.
#[derive(Debug, Default)]
pub struct Changes {
    pub put: Vec<Record>,
    /// Existing items with new metadata or provenance. Their descriptors and previews stay.
    pub edited: Vec<Item>,
    pub removed: Vec<String>,
    pub definition: Option<String>,
    pub counts: String,
}

/// One step of catching up. The steps of one call come from one consistent view, in the order of
/// the variants.
#[derive(Debug)]
pub enum Update {
    /// `reset`: the reader's position is not in this log, so what follows is the whole collection.
    Begin { head: Head, reset: bool },
    /// Ids removed since the position. One that was stored again also appears in `Items`.
    Removed(Vec<String>),
    /// A bounded chunk of the items stored or edited since the position, each id once, in any
    /// order.
    Items(Vec<Item>),
}

#[async_trait]
pub trait Store: Send + Sync {
    /// Whether other processes may write to this database too.
    fn is_shared(&self) -> bool;

    /// Resolves when another process has announced commits, or may have.
    async fn changed(&self) -> Changed;

    /// Every collection, in byte order of name.
    async fn heads(&self) -> Result<Vec<Head>>;

    async fn head(&self, name: &str) -> Result<Option<Head>>;

    /// Creates an empty collection unless the name is taken. Returns the head, and whether it is
    /// new.
    async fn create(&self, name: &str, definition: &str) -> Result<(Head, bool)>;

    /// Returns whether there was such a collection.
    async fn drop_collection(&self, name: &str) -> Result<bool>;

    /// Locks a collection against every other writer. `None` when it is gone. SQLite has one writer
    /// in all, so the holder must not wait for any other write.
    async fn begin(&self, uuid: Uuid) -> Result<Option<Box<dyn Transaction>>>;

    /// What changed after `since`, or everything. The stream is empty when the collection is gone.
    /// It must not wait for a `Transaction`, whose holder may be the caller.
    fn updates(&self, uuid: Uuid, since: Option<Position>) -> BoxStream<'static, Result<Update>>;

    async fn thumbnail(&self, uuid: Uuid, id: &str) -> Result<Option<Bytes>>;

    /// The previews that these items have, by id. All of them are held at once.
    async fn previews(&self, uuid: Uuid, ids: &[&str]) -> Result<HashMap<String, Preview>>;

    /// The head and every record in byte order of id, in bounded chunks from one consistent view.
    /// Read it promptly.
    async fn dump(
        &self,
        uuid: Uuid,
    ) -> Result<Option<(Head, BoxStream<'static, Result<Vec<Record>>>)>>;

    /// The next bounded chunk of records in byte order of id, holding nothing open. Empty at the
    /// end, and an error once the collection is gone, so that an export is never cut short
    /// unnoticed.
    async fn records_after(&self, uuid: Uuid, after: &str) -> Result<Vec<Record>>;

    /// Creates a collection with no name, which takes commits but is not listed. `tidy` removes
    /// abandoned ones.
    async fn stage(&self, definition: &str) -> Result<Uuid>;

    /// Gives a staged collection its name, replacing any namesake at once. Returns whether the name
    /// was free.
    async fn publish(&self, uuid: Uuid, name: &str) -> Result<bool>;

    /// Deletes a staged collection.
    async fn discard(&self, uuid: Uuid) -> Result<()>;

    /// Prunes old log entries and reclaims what dropped and abandoned collections held, in short
    /// transactions.
    async fn tidy(&self) -> Result<()>;

    async fn close(&self);
}

/// The right to make a collection's next commit. Dropping it changes nothing.
#[async_trait]
pub trait Transaction: Send {
    fn head(&self) -> &Head;

    /// Returns once the changes are durable.
    async fn commit(self: Box<Self>, changes: Arc<Changes>) -> Result<Position>;
}
