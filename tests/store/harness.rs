//! Throwaway databases, and a reader that follows a log as a replica would.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use lookalike::error::Result;
use lookalike::store::{
    Changes, Item, Position, Preview, Record, Store, Update, open_postgres, open_sqlite,
};
use reqwest::Url;
use sqlx::{AssertSqlSafe, Connection, Row, SqliteConnection};
use tempfile::TempDir;
use uuid::Uuid;

use crate::postgres;

pub enum Place {
    Sqlite(TempDir),
    Postgres(Url),
}

impl Place {
    pub fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().unwrap())
    }

    pub async fn postgres() -> Self {
        Self::Postgres(postgres::create_database().await)
    }

    pub fn file(&self) -> PathBuf {
        let Self::Sqlite(folder) = self else { panic!("not a file") };
        folder.path().join("lookalike.db")
    }

    pub fn url(&self) -> &Url {
        let Self::Postgres(url) = self else { panic!("not a server") };
        url
    }

    pub async fn try_open(&self) -> Result<Arc<dyn Store>> {
        match self {
            Self::Sqlite(_) => open_sqlite(&self.file()).await,
            Self::Postgres(url) => open_postgres(url.as_str()).await,
        }
    }

    pub async fn open(&self) -> Arc<dyn Store> {
        self.try_open().await.unwrap()
    }

    /// Runs SQL behind the store's back, and returns the first number it gives.
    pub async fn sql(&self, sql: &str) -> Option<i64> {
        if let Self::Postgres(url) = self {
            return postgres::run(url, sql).await;
        }
        let mut connection =
            SqliteConnection::connect(self.file().to_str().unwrap()).await.unwrap();
        let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        rows.first().map(|row| row.get(0))
    }

    pub async fn count(&self, table: &str) -> i64 {
        self.sql(&format!("SELECT count(*) FROM {table}")).await.unwrap()
    }

    pub async fn remove(self) {
        if let Self::Postgres(url) = self {
            postgres::drop_database(&url).await;
        }
    }
}

/// Turns a hang into a failure.
pub async fn in_time<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), future).await.expect("it hangs")
}

pub fn record(id: &str, words: usize, thumbnail: Option<usize>) -> Record {
    let mut random =
        fastrand::Rng::with_seed(u64::from(crc32fast::hash(id.as_bytes())) + words as u64);
    let metadata = format!("{{ \"z\": 1.0,  \"é\": \"\\u0000'{}\" }}", random.u8(..));
    let words: Vec<_> = (0..words).map(|_| random.u32(..)).collect();
    let (first, second) = words.split_at(words.len() / 3);
    let descriptors = match random.u8(..3) {
        0 => vec![(0, words.clone())],
        1 => vec![(5, words.clone())],
        _ => vec![(0, first.to_vec()), (2, second.to_vec())],
    };
    let provenance = "'é".repeat(random.usize(..2));
    let mut bytes = |length| (0..length).map(|_| random.u8(..)).collect();
    let preview =
        thumbnail.map(|length| Preview { thumbnail: bytes(length), detail: bytes(length % 3) });
    let descriptors = descriptors.into_iter().collect();
    let has_thumbnail = preview.is_some();
    Record {
        item: Item { id: id.to_owned(), descriptors, metadata, provenance, has_thumbnail },
        preview,
    }
}

pub fn put(records: impl IntoIterator<Item = Record>) -> Changes {
    Changes { put: records.into_iter().collect(), ..Changes::default() }
}

pub fn remove(id: &str) -> Changes {
    Changes { removed: vec![id.to_owned()], ..Changes::default() }
}

pub async fn create(store: &dyn Store, name: &str) -> Uuid {
    store.create(name, "{}").await.unwrap().0.uuid
}

pub async fn try_commit(store: &dyn Store, uuid: Uuid, changes: Changes) -> Result<Position> {
    store.begin(uuid).await?.expect("the collection exists").commit(Arc::new(changes)).await
}

pub async fn commit(store: &dyn Store, uuid: Uuid, changes: Changes) -> Position {
    try_commit(store, uuid, changes).await.unwrap()
}

pub async fn dump(store: &dyn Store, uuid: Uuid) -> Vec<Record> {
    store.dump(uuid).await.unwrap().unwrap().1.try_concat().await.unwrap()
}

#[derive(Clone, Default)]
pub struct Follower {
    pub position: Option<Position>,
    pub items: BTreeMap<String, Item>,
}

impl Follower {
    /// Returns whether it had to start over.
    pub async fn catch_up(&mut self, store: &dyn Store, uuid: Uuid) -> bool {
        let mut updates = store.updates(uuid, self.position);
        let Some(Update::Begin { head, reset }) = updates.try_next().await.unwrap() else {
            panic!("no beginning")
        };
        self.position = Some(head.position);
        if reset {
            self.items.clear();
        }
        let mut seen = BTreeSet::new();
        while let Some(update) = updates.try_next().await.unwrap() {
            match update {
                Update::Removed(ids) if seen.is_empty() => {
                    ids.iter().for_each(|id| drop(self.items.remove(id)))
                }
                Update::Items(items) => {
                    assert!(
                        items.iter().all(|item| seen.insert(item.id.clone())),
                        "an id came twice"
                    );
                    self.items.extend(items.into_iter().map(|item| (item.id.clone(), item)));
                }
                _ => panic!("an update came out of order"),
            }
        }
        reset
    }

    pub fn ids(&self) -> Vec<&str> {
        self.items.keys().map(String::as_str).collect()
    }
}
