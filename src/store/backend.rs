//! The little that differs between SQLite and PostgreSQL. Everything above this is written once.

use async_trait::async_trait;
use sqlx::postgres::PgRow;
use sqlx::query::Query;
use sqlx::sqlite::SqliteRow;
use sqlx::{Decode, Encode, Postgres, Row as _, Sqlite, Type};

use super::news::Changed;
use crate::error::{Error, Kind, Result};

/// The connection is lost, or cannot be made.
pub const UNREACHABLE: &str = "database_unavailable";
/// The server did not answer in time.
pub const SILENT: &str = "database_timeout";
/// A lock was not granted in time. Nothing has changed.
pub const BUSY: &str = "database_busy";

pub struct Dialect {
    /// Whether other processes write too.
    pub shared: bool,
    pub begin_write: &'static str,
    /// Begins a transaction whose statements all see the same commits.
    pub begin_view: &'static str,
    /// Ends a `SELECT` that locks its rows.
    pub for_update: &'static str,
    /// The hidden column that locates a row.
    pub row_address: &'static str,
}

#[async_trait]
pub trait Backend: Send + Sync {
    fn dialect(&self) -> &'static Dialect;

    /// Begins a write that excludes all others on the same topic.
    fn begin_exclusive(&self, topic: &str) -> String;

    /// Commits, and tells the other processes that a collection has changed.
    fn commit_and_announce(&self, name: &str) -> String;

    async fn connect(&self) -> Result<Box<dyn Connection>>;

    async fn changed(&self) -> Changed;

    fn close(&self) {}
}

#[async_trait]
pub trait Connection: Send {
    /// Runs one statement with values for `$1`, `$2` and so on, or without values any number, in
    /// one round trip.
    async fn run(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Vec<Row>>;

    /// Runs a statement in which `{rows}` stands for a table of `values`, `width` to a row.
    async fn run_batch(&mut self, sql: &str, width: usize, values: &[Value<'_>]) -> Result<()>;

    /// Ends any transaction, also after a cancelled statement. Returns whether the connection is
    /// fit for reuse.
    async fn reset(&mut self) -> bool;

    /// Housekeeping between write transactions.
    async fn after_commit(&mut self) {}

    /// Gives some free space back to the file system. Returns whether there is more.
    async fn shrink(&mut self) -> Result<bool> {
        Ok(false)
    }

    async fn close(self: Box<Self>);
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Int(i64),
    Text(&'a str),
    Blob(&'a [u8]),
}

impl Value<'_> {
    pub fn size(&self) -> usize {
        match self {
            Self::Int(_) => 8,
            Self::Text(text) => text.len(),
            Self::Blob(bytes) => bytes.len(),
        }
    }
}

pub fn bind<'q, DB: sqlx::Database>(sql: &str, values: &[Value<'q>]) -> Query<'q, DB, DB::Arguments>
where
    i64: Encode<'q, DB> + Type<DB>,
    &'q str: Encode<'q, DB> + Type<DB>,
    &'q [u8]: Encode<'q, DB> + Type<DB>,
{
    values.iter().fold(sqlx::query(sqlx::AssertSqlSafe(sql)), |query, value| match *value {
        Value::Int(number) => query.bind(number),
        Value::Text(text) => query.bind(text),
        Value::Blob(bytes) => query.bind(bytes),
    })
}

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    pub fn get<'r, T: Decode<'r, Sqlite> + Decode<'r, Postgres>>(
        &'r self,
        column: usize,
    ) -> Result<T> {
        match self {
            Self::Sqlite(row) => row.try_get_unchecked(column),
            Self::Postgres(row) => row.try_get_unchecked(column),
        }
        .map_err(|error| Error::internal(format!("the database holds an unreadable row: {error}")))
    }
}

/// The script that takes a schema from version `found` to the newest. Empty when it is there
/// already.
pub fn pending_migrations(migrations: &[&str], found: i64) -> Result<String> {
    let pending = usize::try_from(found).ok().and_then(|found| migrations.get(found..));
    pending.map(<[&str]>::concat).ok_or_else(|| {
        let known = migrations.len();
        let message = format!(
            "the database has schema version {found}, from a newer lookalike; this one reads up to version {known}, \
             so upgrade it (nothing was changed)"
        );
        Error::new(Kind::Conflict, "newer_format", message)
    })
}
