//! Pruning the logs and reclaiming dropped collections, a page to a transaction so that writers get
//! their turn.

use std::sync::Arc;

use super::backend::Value::{self, Int};
use super::page::{ITEM_SIZE, Page};
use super::pool::ConnectionPool;
use super::write::{patiently, unix_seconds};
use crate::error::Result;

/// A former head stays a valid position for this long, unless this many commits follow it.
const LOG_SECONDS: i64 = 7 * 24 * 3600;
const LOG_COMMITS: i64 = 1_000_000;
/// A staged collection with no commit for this long has lost its restore.
const STAGED_SECONDS: i64 = 3600;

/// Each table of a collection's rows, with the condition, order and row size by which to delete
/// them. Items go in the order they were written, which frees whole pages.
const CONTENTS: [(&str, &str, &str, &str); 4] = [
    ("thumbnails", "collection = $1", "id", "octet_length(bytes) + octet_length(detail)"),
    ("items", "collection = $1 AND ordinal >= 0", "version, ordinal", ITEM_SIZE),
    ("positions", "collection = $1", "version", "0"),
    ("removals", "collection = $1", "version, ordinal", "0"),
];

pub struct Tidy<'a> {
    pub reads: &'a Arc<ConnectionPool>,
    pub writes: &'a Arc<ConnectionPool>,
}

impl Tidy<'_> {
    pub async fn run(&self) -> Result<()> {
        let now = unix_seconds();
        let abandoned = format!("state = 'staged' AND touched < {}", now - STAGED_SECONDS);
        if !self
            .reads
            .read(&format!("SELECT slot FROM collections WHERE {abandoned}"), &[])
            .await?
            .is_empty()
        {
            self.write(&format!("UPDATE collections SET state = 'dropped' WHERE {abandoned}"), &[])
                .await?;
        }
        for row in
            self.reads.read("SELECT slot FROM collections WHERE state = 'dropped'", &[]).await?
        {
            self.reclaim(row.get(0)?).await?;
        }
        self.prune(now).await?;
        // A server vacuums itself.
        if !self.writes.backend.dialect().shared {
            while self.writes.begin("SELECT 1").await?.0.connection()?.shrink().await? {}
        }
        Ok(())
    }

    async fn reclaim(&self, slot: i64) -> Result<()> {
        for (table, condition, order, size) in CONTENTS {
            self.delete(table, condition, order, size, &[Int(slot)]).await?;
        }
        self.write("DELETE FROM collections WHERE slot = $1", &[Int(slot)]).await.map(drop)
    }

    /// Positions go first, oldest first, so that no valid position ever lacks a removal that
    /// follows it.
    async fn prune(&self, now: i64) -> Result<()> {
        // The floor is the oldest position to keep, which may be the head.
        let sql = "SELECT slot, lowest FROM (
                SELECT slot, coalesce((
                    SELECT version FROM positions
                    WHERE collection = slot AND version >= collections.version - $1 AND superseded >= $2
                    ORDER BY version LIMIT 1
                ), version) AS lowest FROM collections WHERE state <> 'dropped'
            ) AS floors
            WHERE (SELECT min(version) FROM positions WHERE collection = slot) < lowest
                OR (SELECT min(version) FROM removals WHERE collection = slot) <= lowest";
        for row in self.reads.read(sql, &[Int(LOG_COMMITS), Int(now - LOG_SECONDS)]).await? {
            let values = [Int(row.get(0)?), Int(row.get(1)?)];
            self.delete("positions", "collection = $1 AND version < $2", "version", "0", &values)
                .await?;
            self.delete(
                "removals",
                "collection = $1 AND version <= $2",
                "version, ordinal",
                "0",
                &values,
            )
            .await?;
        }
        Ok(())
    }

    async fn delete(
        &self,
        table: &str,
        condition: &str,
        order: &str,
        size: &str,
        values: &[Value<'_>],
    ) -> Result<()> {
        let address = self.writes.backend.dialect().row_address;
        let page =
            Page { source: &format!("{table} WHERE {condition}"), order, size }.select(address);
        let sql = format!("DELETE FROM {table} WHERE {address} IN ({page}) RETURNING 1");
        while self.write(&sql, values).await? > 0 {}
        Ok(())
    }

    /// Replicas take turns, or one could mistake the rows that another is deleting for the last.
    async fn write(&self, sql: &str, values: &[Value<'_>]) -> Result<usize> {
        patiently(|| async {
            let (mut lease, _) =
                self.writes.begin(&self.writes.backend.begin_exclusive("tidy")).await?;
            let count = lease.run(sql, values).await?.len();
            lease.finish("COMMIT").await?;
            Ok(count)
        })
        .await
    }
}
