//! A fair queue for connections, which takes one back only when it is outside a transaction.
//!
//! sqlx's own pool pings on every release with no deadline: that doubles the round trips of a read,
//! and a silent server would keep every slot for as long as TCP takes to give up.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use super::backend::{Backend, Connection, Row, SILENT, UNREACHABLE, Value};
use crate::error::{Error, Result};

/// How long closing waits for connections that are in use.
const CLOSE_PATIENCE: Duration = Duration::from_secs(2);
/// About the most that one statement carries.
const BATCH_BYTES: usize = 2 << 20;

pub struct ConnectionPool {
    pub backend: Arc<dyn Backend>,
    size: u32,
    slots: Arc<Semaphore>,
    idle: Mutex<Vec<Box<dyn Connection>>>,
    /// Fails the whole queue at once, or each waiter would sit out a timeout in turn.
    outage: Notify,
}

impl ConnectionPool {
    pub fn new(backend: Arc<dyn Backend>, size: u32) -> Arc<Self> {
        let slots = Arc::new(Semaphore::new(size as usize));
        Arc::new(Self { backend, size, slots, idle: Mutex::default(), outage: Notify::new() })
    }

    /// Runs one statement that changes nothing.
    pub async fn read(self: &Arc<Self>, sql: &str, values: &[Value<'_>]) -> Result<Vec<Row>> {
        let (mut lease, rows) = self.start(sql, values).await?;
        lease.settled = true;
        Ok(rows)
    }

    /// Runs a script that opens a transaction and changes nothing yet.
    pub async fn begin(self: &Arc<Self>, sql: &str) -> Result<(Lease, Vec<Row>)> {
        self.start(sql, &[]).await
    }

    async fn start(self: &Arc<Self>, sql: &str, values: &[Value<'_>]) -> Result<(Lease, Vec<Row>)> {
        let slot = tokio::select! {
            biased;
            () = self.outage.notified() => return Err(Error::unavailable(UNREACHABLE, "the database is not answering")),
            slot = self.slots.clone().acquire_owned() => slot,
        };
        let slot =
            slot.map_err(|_| Error::unavailable(UNREACHABLE, "the database has been closed"))?;
        let connection = self.idle.lock().pop();
        let mut lease = Lease { pool: self.clone(), connection, slot: Some(slot), settled: false };
        if lease.connection.is_some() {
            match lease.run(sql, values).await {
                // It died while idle, perhaps in a restart that is long over.
                Err(error) if error.code == UNREACHABLE => {}
                outcome => return outcome.map(|rows| (lease, rows)),
            }
        }
        lease.connection =
            Some(self.backend.connect().await.inspect_err(|_| self.outage.notify_waiters())?);
        let rows = lease.run(sql, values).await?;
        Ok((lease, rows))
    }

    fn put_back(&self, connection: Box<dyn Connection>) {
        if !self.slots.is_closed() {
            self.idle.lock().push(connection);
        }
    }

    /// Closes all but the `keep` idle connections that were used last.
    pub async fn trim(&self, keep: usize) {
        let spare: Vec<_> = {
            let mut idle = self.idle.lock();
            let count = idle.len().saturating_sub(keep);
            idle.drain(..count).collect()
        };
        futures_util::future::join_all(spare.into_iter().map(Connection::close)).await;
    }

    pub async fn close(&self) {
        let _all = tokio::time::timeout(CLOSE_PATIENCE, self.slots.acquire_many(self.size)).await;
        self.slots.close();
        self.trim(0).await;
    }
}

/// A connection inside a transaction. Dropping it, even in the middle of a statement, rolls back.
pub struct Lease {
    pool: Arc<ConnectionPool>,
    connection: Option<Box<dyn Connection>>,
    slot: Option<OwnedSemaphorePermit>,
    /// Known to be outside a transaction.
    settled: bool,
}

impl Lease {
    pub fn backend(&self) -> &dyn Backend {
        &*self.pool.backend
    }

    pub fn connection(&mut self) -> Result<&mut Box<dyn Connection>> {
        self.connection
            .as_mut()
            .ok_or_else(|| Error::unavailable(UNREACHABLE, "the database connection was lost"))
    }

    pub async fn run(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Vec<Row>> {
        let outcome = self.connection()?.run(sql, values).await;
        outcome.inspect_err(|error| self.note(error))
    }

    /// Runs `sql` over `rows` (see [`Connection::run_batch`]), in as many statements as their size
    /// calls for.
    pub async fn run_batch<const WIDTH: usize>(
        &mut self,
        sql: &str,
        mut rows: &[[Value<'_>; WIDTH]],
    ) -> Result<()> {
        while !rows.is_empty() {
            let mut bytes = 0;
            let last = rows.iter().position(|row| {
                bytes += row.iter().map(Value::size).sum::<usize>();
                bytes >= BATCH_BYTES
            });
            let (batch, rest) = rows.split_at(last.map_or(rows.len(), |last| last + 1));
            let outcome = self.connection()?.run_batch(sql, WIDTH, batch.as_flattened()).await;
            outcome.inspect_err(|error| self.note(error))?;
            rows = rest;
        }
        Ok(())
    }

    /// Runs a script that ends the transaction.
    pub async fn finish(&mut self, sql: &str) -> Result<()> {
        self.run(sql, &[]).await?;
        self.connection()?.after_commit().await;
        self.settled = true;
        Ok(())
    }

    /// Commits a change that other processes should hear of.
    pub async fn announce(&mut self, name: &str) -> Result<()> {
        let sql = self.backend().commit_and_announce(name);
        self.finish(&sql).await
    }

    /// What broke one connection has most likely broken the idle ones too.
    fn note(&mut self, error: &Error) {
        if error.code == UNREACHABLE || error.code == SILENT {
            self.connection = None;
            self.pool.idle.lock().clear();
        }
        if error.code == SILENT {
            self.pool.outage.notify_waiters();
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(mut connection) = self.connection.take() else { return };
        if self.settled {
            self.pool.put_back(connection);
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let pool = self.pool.clone();
            let slot = self.slot.take();
            runtime.spawn(async move {
                if connection.reset().await {
                    pool.put_back(connection);
                }
                drop(slot);
            });
        }
    }
}
