//! One commit to a collection's log.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use tokio::sync::Mutex;
use uuid::Uuid;

use super::backend::BUSY;
use super::backend::Value::{Blob, Int, Text};
use super::pool::{ConnectionPool, Lease};
use super::read::{self, AFTER_HEAD};
use super::{Changes, Head, Item, Position, Preview, Record, Transaction};
use crate::error::Result;

/// How long a write waits for the writers of other processes.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);
const HEARTBEAT: Duration = Duration::from_secs(1);

const PUT_ITEMS: &str = "
    INSERT INTO items
        (collection, version, ordinal, thumbnail_size, id, metadata, provenance, layout, words)
    {rows} ON CONFLICT (collection, id) DO UPDATE SET
        version = excluded.version, ordinal = excluded.ordinal,
        thumbnail_size = excluded.thumbnail_size, metadata = excluded.metadata,
        provenance = excluded.provenance, layout = excluded.layout, words = excluded.words";
const PUT_THUMBNAILS: &str = "
    INSERT INTO thumbnails (collection, id, bytes, detail) {rows}
    ON CONFLICT (collection, id) DO UPDATE SET bytes = excluded.bytes, detail = excluded.detail";
const LOG_REMOVALS: &str = "INSERT INTO removals (collection, version, ordinal, id) {rows}";

/// Joined by the rows' addresses, which leaves the planner one look-up for each id.
fn edit_items(address: &str) -> String {
    format!(
        "WITH batch (collection, id, version, ordinal, metadata, provenance) AS ({{rows}})
        UPDATE items SET version = batch.version, ordinal = batch.ordinal,
            metadata = batch.metadata, provenance = batch.provenance
        FROM batch WHERE items.{address} = (SELECT {address} FROM items AS found
            WHERE found.collection = batch.collection AND found.id = batch.id)"
    )
}

pub fn unix_seconds() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64)
}

/// Drawn from the operating system, so that no two processes share a sequence.
pub fn fresh_token() -> i64 {
    let (high, low) = Uuid::new_v4().as_u64_pair();
    ((high ^ low) >> 1) as i64
}

/// Repeats a write while it is refused a lock. Each wait is short, which tells a busy server from a
/// silent one.
pub async fn patiently<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    let start = Instant::now();
    loop {
        match attempt().await {
            Err(error) if error.code == BUSY && start.elapsed() < LOCK_PATIENCE => {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            outcome => return outcome,
        }
    }
}

pub async fn begin(pool: &Arc<ConnectionPool>, uuid: Uuid) -> Result<Option<Box<dyn Transaction>>> {
    let dialect = pool.backend.dialect();
    let sql = format!(
        "{}; {} {}",
        dialect.begin_write,
        read::select_head(uuid, "had_thumbnails"),
        dialect.for_update
    );
    let (lease, rows) = patiently(|| pool.begin(&sql)).await?;
    let Some(row) = rows.first() else { return Ok(None) };
    let lease = Arc::new(Mutex::new(lease));
    if dialect.shared {
        tokio::spawn(keep_alive(Arc::downgrade(&lease)));
    }
    let had_thumbnails = row.get::<i64>(AFTER_HEAD + 1)? != 0;
    Ok(Some(Box::new(Write {
        lease,
        head: read::head(row)?,
        slot: row.get(AFTER_HEAD)?,
        had_thumbnails,
    })))
}

/// The server ends a silent transaction, to free the lock of a frozen replica. A holder that is
/// only busy keeps it.
async fn keep_alive(lease: Weak<Mutex<Lease>>) {
    loop {
        tokio::time::sleep(HEARTBEAT).await;
        let Some(lease) = lease.upgrade() else { return };
        // Locked means that the commit is under way.
        let Ok(mut lease) = lease.try_lock() else { return };
        if lease.run("SELECT 1", &[]).await.is_err() {
            return;
        }
    }
}

struct Write {
    lease: Arc<Mutex<Lease>>,
    head: Head,
    slot: i64,
    /// Spares collections that never had one the search for stale thumbnails.
    had_thumbnails: bool,
}

impl Write {
    async fn write_items(&self, lease: &mut Lease, version: i64, changes: &Changes) -> Result<()> {
        let (slot, version) = (Int(self.slot), Int(version));
        let encoded: Vec<_> =
            changes.put.iter().map(|record| record.item.descriptors.encode()).collect();
        let mut put = Vec::with_capacity(encoded.len());
        for ((Record { item, preview }, encoded), ordinal) in
            changes.put.iter().zip(&encoded).zip(0..)
        {
            let preview_size = preview.as_ref().map_or(-1, |preview| preview.size() as i64);
            put.push([
                slot,
                version,
                Int(ordinal),
                Int(preview_size),
                Text(&item.id),
                Text(&item.metadata),
                Text(&item.provenance),
                Blob(&encoded.layout),
                Blob(&encoded.words),
            ]);
        }
        lease.run_batch(PUT_ITEMS, &put).await?;

        let mut edited = Vec::with_capacity(changes.edited.len());
        for (item, ordinal) in changes.edited.iter().zip(put.len() as i64..) {
            let Item { id, metadata, provenance, .. } = item;
            edited.push([slot, Text(id), version, Int(ordinal), Text(metadata), Text(provenance)]);
        }
        let sql = edit_items(lease.backend().dialect().row_address);
        lease.run_batch(&sql, &edited).await?;

        let removed: Vec<_> = changes
            .removed
            .iter()
            .zip(0..)
            .map(|(id, ordinal)| [slot, version, Int(ordinal), Text(id)])
            .collect();
        lease.run_batch(LOG_REMOVALS, &removed).await?;
        self.delete(lease, "items", changes.removed.iter().collect()).await
    }

    /// Returns whether any were stored.
    async fn write_thumbnails(&self, lease: &mut Lease, changes: &Changes) -> Result<bool> {
        if self.had_thumbnails {
            let bare = changes
                .put
                .iter()
                .filter(|record| record.preview.is_none())
                .map(|record| &record.item.id);
            let stale = bare.chain(&changes.removed).collect();
            self.delete(lease, "thumbnails", stale).await?;
        }
        let rows: Vec<_> = (changes.put.iter())
            .filter_map(|record| {
                let Preview { thumbnail, detail } = record.preview.as_ref()?;
                Some([Int(self.slot), Text(&record.item.id), Blob(thumbnail), Blob(detail)])
            })
            .collect();
        lease.run_batch(PUT_THUMBNAILS, &rows).await?;
        Ok(!rows.is_empty())
    }

    async fn delete(&self, lease: &mut Lease, table: &str, ids: Vec<&String>) -> Result<()> {
        // A plain join would leave the planner free to scan the collection; this is one look-up an
        // id.
        let address = lease.backend().dialect().row_address;
        let sql = format!(
            "WITH batch (collection, id) AS ({{rows}}) DELETE FROM {table} WHERE {address} IN (
                SELECT (SELECT {address} FROM {table} WHERE collection = batch.collection AND id = batch.id) FROM batch)"
        );
        let rows: Vec<_> = ids.into_iter().map(|id| [Int(self.slot), Text(id)]).collect();
        lease.run_batch(&sql, &rows).await
    }
}

#[async_trait]
impl Transaction for Write {
    fn head(&self) -> &Head {
        &self.head
    }

    async fn commit(self: Box<Self>, changes: Arc<Changes>) -> Result<Position> {
        let mut lease = self.lease.lock().await;
        let (slot, old) = (self.slot, self.head.position);
        let (version, token) = (old.version + 1, fresh_token());
        self.write_items(&mut lease, version, &changes).await?;
        let had_thumbnails =
            i64::from(self.write_thumbnails(&mut lease, &changes).await? || self.had_thumbnails);
        if let Some(definition) = &changes.definition {
            let sql = "UPDATE collections SET definition = $2 WHERE slot = $1";
            lease.run(sql, &[Int(slot), Text(definition)]).await?;
        }
        let counts = changes.counts.replace('\'', "''");
        let now = unix_seconds();
        let sql = format!(
            "INSERT INTO positions (collection, version, token, superseded) VALUES ({slot}, {}, {}, {now});
            UPDATE collections SET version = {version}, token = {token}, touched = {now},
                had_thumbnails = {had_thumbnails}, counts = '{counts}' WHERE slot = {slot}; {}",
            old.version,
            old.token,
            lease.backend().commit_and_announce(&self.head.name),
        );
        lease.finish(&sql).await?;
        Ok(Position { version, token })
    }
}
