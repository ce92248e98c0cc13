//! The [`Store`] over either back end, and the naming of collections.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use uuid::Uuid;

use super::backend::Backend;
use super::backend::Value::{Int, Text};
use super::pool::{ConnectionPool, Lease};
use super::read::{self, HEAD};
use super::tidy::Tidy;
use super::write::{self, fresh_token, patiently, unix_seconds};
use super::{Changed, Head, Position, Preview, Record, Store, Transaction, Update};
use crate::error::{Error, Kind, Result};

const UNNAME: &str =
    "UPDATE collections SET name = NULL, state = 'dropped' WHERE name = $1 RETURNING slot";

/// Each kind of work has its own connections, so a writer can always catch up and a slow download
/// holds up neither.
pub struct Database {
    backend: Arc<dyn Backend>,
    reads: Arc<ConnectionPool>,
    updates: Arc<ConnectionPool>,
    dumps: Arc<ConnectionPool>,
    writes: Arc<ConnectionPool>,
}

impl Database {
    pub fn new(backend: Arc<dyn Backend>, writers: u32) -> Self {
        let pool = |size| ConnectionPool::new(backend.clone(), size);
        Self { reads: pool(6), updates: pool(4), dumps: pool(2), writes: pool(writers), backend }
    }

    async fn begin_naming(&self, name: &str) -> Result<Lease> {
        Ok(self.writes.begin(&self.backend.begin_exclusive(&format!("name {name}"))).await?.0)
    }

    fn pools(&self) -> [&ConnectionPool; 4] {
        [&self.dumps, &self.updates, &self.reads, &self.writes]
    }
}

fn select_named() -> String {
    format!("SELECT {HEAD} FROM collections WHERE name = $1")
}

async fn insert_staged(lease: &mut Lease, definition: &str) -> Result<Head> {
    let (uuid, token) = (Uuid::new_v4(), fresh_token());
    let sql =
        "INSERT INTO collections (uuid, state, version, token, touched, had_thumbnails, definition)
        VALUES ($1, 'staged', 0, $2, $3, 0, $4)";
    lease
        .run(sql, &[Text(&uuid.to_string()), Int(token), Int(unix_seconds()), Text(definition)])
        .await?;
    Ok(Head {
        name: String::new(),
        uuid,
        definition: definition.to_owned(),
        counts: String::new(),
        position: Position { version: 0, token },
    })
}

async fn name_staged(lease: &mut Lease, uuid: Uuid, name: &str) -> Result<()> {
    let sql = "UPDATE collections SET name = $2, state = 'named' WHERE uuid = $1 AND state = 'staged' RETURNING slot";
    if lease.run(sql, &[Text(&uuid.to_string()), Text(name)]).await?.is_empty() {
        let message = "the restore was given up before it finished; send it again";
        return Err(Error::new(Kind::Conflict, "restore_abandoned", message));
    }
    lease.announce(name).await
}

#[async_trait]
impl Store for Database {
    fn is_shared(&self) -> bool {
        self.backend.dialect().shared
    }

    async fn changed(&self) -> Changed {
        self.backend.changed().await
    }

    async fn heads(&self) -> Result<Vec<Head>> {
        let sql = format!("SELECT {HEAD} FROM collections WHERE name IS NOT NULL ORDER BY name");
        self.reads.read(&sql, &[]).await?.iter().map(read::head).collect()
    }

    async fn head(&self, name: &str) -> Result<Option<Head>> {
        self.reads.read(&select_named(), &[Text(name)]).await?.first().map(read::head).transpose()
    }

    async fn create(&self, name: &str, definition: &str) -> Result<(Head, bool)> {
        patiently(|| async {
            let mut lease = self.begin_naming(name).await?;
            if let Some(row) = lease.run(&select_named(), &[Text(name)]).await?.first() {
                return Ok((read::head(row)?, false));
            }
            let head = insert_staged(&mut lease, definition).await?;
            name_staged(&mut lease, head.uuid, name).await?;
            Ok((Head { name: name.to_owned(), ..head }, true))
        })
        .await
    }

    async fn drop_collection(&self, name: &str) -> Result<bool> {
        patiently(|| async {
            let mut lease = self.begin_naming(name).await?;
            let existed = !lease.run(UNNAME, &[Text(name)]).await?.is_empty();
            lease.announce(name).await?;
            Ok(existed)
        })
        .await
    }

    async fn begin(&self, uuid: Uuid) -> Result<Option<Box<dyn Transaction>>> {
        write::begin(&self.writes, uuid).await
    }

    fn updates(&self, uuid: Uuid, since: Option<Position>) -> BoxStream<'static, Result<Update>> {
        read::updates(self.updates.clone(), uuid, since)
    }

    async fn thumbnail(&self, uuid: Uuid, id: &str) -> Result<Option<Bytes>> {
        read::thumbnail(&self.reads, uuid, id).await
    }

    async fn previews(&self, uuid: Uuid, ids: &[&str]) -> Result<HashMap<String, Preview>> {
        read::previews(&self.reads, uuid, ids).await
    }

    async fn dump(
        &self,
        uuid: Uuid,
    ) -> Result<Option<(Head, BoxStream<'static, Result<Vec<Record>>>)>> {
        read::dump(&self.dumps, uuid).await
    }

    async fn records_after(&self, uuid: Uuid, after: &str) -> Result<Vec<Record>> {
        read::records_after(&self.reads, uuid, after).await
    }

    async fn stage(&self, definition: &str) -> Result<Uuid> {
        let (mut lease, _) = self.writes.begin(self.backend.dialect().begin_write).await?;
        let head = insert_staged(&mut lease, definition).await?;
        lease.finish("COMMIT").await?;
        Ok(head.uuid)
    }

    async fn publish(&self, uuid: Uuid, name: &str) -> Result<bool> {
        patiently(|| async {
            let mut lease = self.begin_naming(name).await?;
            let was_free = lease.run(UNNAME, &[Text(name)]).await?.is_empty();
            name_staged(&mut lease, uuid, name).await?;
            Ok(was_free)
        })
        .await
    }

    async fn discard(&self, uuid: Uuid) -> Result<()> {
        patiently(|| async {
            let (mut lease, _) = self.writes.begin(self.backend.dialect().begin_write).await?;
            let sql =
                "UPDATE collections SET state = 'dropped' WHERE uuid = $1 AND state = 'staged'";
            lease.run(sql, &[Text(&uuid.to_string())]).await?;
            lease.finish("COMMIT").await
        })
        .await
    }

    async fn tidy(&self) -> Result<()> {
        for pool in self.pools() {
            pool.trim(2).await;
        }
        Tidy { reads: &self.reads, writes: &self.writes }.run().await
    }

    async fn close(&self) {
        self.backend.close();
        for pool in self.pools() {
            pool.close().await;
        }
    }
}
