//! The embedded back end: one file, one writer, and readers that never wait for it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sqlx::sqlite::{SqliteConnectOptions, SqliteConnection, SqliteSynchronous};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _};

use super::Store;
use super::backend::{BUSY, Backend, Connection, Dialect, Row, Value, bind, pending_migrations};
use super::database::Database;
use super::news::Changed;
use crate::error::{Error, Result};

const MIGRATIONS: [&str; 2] = [
    include_str!("../../migrations/sqlite/0001_initial.sql"),
    include_str!("../../migrations/sqlite/0002_descriptors.sql"),
];

const DIALECT: Dialect = Dialect {
    shared: false,
    begin_write: "BEGIN IMMEDIATE",
    begin_view: "BEGIN",
    for_update: "",
    row_address: "rowid",
};

/// Only other programs, such as a backup, can make a statement wait: our own writers queue in the
/// pool.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// The WAL is cut back to this size, and each time it grows by as much again, readers are waited
/// for to empty it.
const WAL_BYTES: u64 = 64 << 20;
const ROWS_A_STATEMENT: usize = 128;
/// Free pages are kept for reuse up to this count, and beyond it given back this many at a time.
const SPARE_PAGES: i64 = 1024;

/// Opens the database file, creating or migrating it as needed. Its folder must exist.
pub async fn open_sqlite(path: &Path) -> Result<Arc<dyn Store>> {
    let open = async {
        let backend = Arc::new(SqliteFile(std::path::absolute(path)?));
        let mut connection = backend.connect().await?;
        let migrated = migrate(&mut *connection).await;
        connection.close().await;
        migrated?;
        let database = Database::new(backend, 1);
        // A connection that stays open keeps the WAL index, which a full disk would have no room to
        // make.
        database.heads().await?;
        Ok(Arc::new(database) as Arc<dyn Store>)
    };
    open.await.map_err(|error: Error| Error {
        message: format!("cannot open {}: {error}", path.display()),
        ..error
    })
}

async fn migrate(connection: &mut dyn Connection) -> Result<()> {
    let found = pragma(connection, "user_version").await?;
    let script = pending_migrations(&MIGRATIONS, found)?;
    if found == 0 {
        connection.run("PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL", &[]).await?;
    }
    connection.run("PRAGMA journal_mode = WAL", &[]).await?;
    if !script.is_empty() {
        let sql =
            format!("BEGIN IMMEDIATE; {script} PRAGMA user_version = {}; COMMIT", MIGRATIONS.len());
        connection.run(&sql, &[]).await?;
    }
    Ok(())
}

async fn pragma(connection: &mut dyn Connection, name: &str) -> Result<i64> {
    connection.run(&format!("PRAGMA {name}"), &[]).await?.first().map_or(Ok(0), |row| row.get(0))
}

struct SqliteFile(PathBuf);

#[async_trait]
impl Backend for SqliteFile {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn begin_exclusive(&self, _topic: &str) -> String {
        DIALECT.begin_write.to_owned()
    }

    fn commit_and_announce(&self, _name: &str) -> String {
        "COMMIT".to_owned()
    }

    async fn connect(&self) -> Result<Box<dyn Connection>> {
        // None of these writes to the file, which may yet prove to be from a newer version.
        let options = SqliteConnectOptions::new()
            .filename(&self.0)
            .create_if_missing(true)
            .synchronous(SqliteSynchronous::Full)
            .pragma("fullfsync", "ON")
            .pragma("journal_size_limit", WAL_BYTES.to_string())
            .pragma("wal_autocheckpoint", "4096")
            .pragma("cache_size", "-16384")
            .pragma("temp_store", "MEMORY")
            .busy_timeout(BUSY_TIMEOUT)
            .row_buffer_size(2048)
            .disable_statement_logging();
        let inner = options.connect().await.map_err(translate)?;
        let mut wal = self.0.clone().into_os_string();
        wal.push("-wal");
        Ok(Box::new(Session { inner, wal: wal.into(), wal_limit: 2 * WAL_BYTES }))
    }

    async fn changed(&self) -> Changed {
        std::future::pending().await
    }
}

struct Session {
    inner: SqliteConnection,
    wal: PathBuf,
    /// The size at which to try emptying the WAL next.
    wal_limit: u64,
}

impl Session {
    fn wal_size(&self) -> u64 {
        self.wal.metadata().map_or(0, |file| file.len())
    }

    /// Automatic checkpoints never wait, so overlapping readers could keep the WAL from ever
    /// starting over.
    async fn empty_wal(&mut self) -> Result<()> {
        let outcome =
            self.run("PRAGMA busy_timeout = 250; PRAGMA wal_checkpoint(TRUNCATE)", &[]).await;
        self.run(&format!("PRAGMA busy_timeout = {}", BUSY_TIMEOUT.as_millis()), &[]).await?;
        outcome.map(drop)
    }
}

#[async_trait]
impl Connection for Session {
    async fn run(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Vec<Row>> {
        let rows = if values.is_empty() {
            sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut self.inner).await
        } else {
            bind(sql, values).fetch_all(&mut self.inner).await
        };
        Ok(rows.map_err(translate)?.into_iter().map(Row::Sqlite).collect())
    }

    async fn run_batch(&mut self, sql: &str, width: usize, values: &[Value<'_>]) -> Result<()> {
        let row = format!("({})", vec!["?"; width].join(","));
        for values in values.chunks(width * ROWS_A_STATEMENT) {
            let rows = format!("VALUES {}", vec![&*row; values.len() / width].join(","));
            self.run(&sql.replace("{rows}", &rows), values).await?;
        }
        Ok(())
    }

    async fn reset(&mut self) -> bool {
        // This queues behind any cancelled statement. It fails with plain SQLITE_ERROR when no
        // transaction is open.
        let outcome = sqlx::raw_sql("ROLLBACK").execute(&mut self.inner).await;
        outcome.err().is_none_or(|error| result_code(&error) == Some(1))
    }

    async fn after_commit(&mut self) {
        if self.wal_size() > self.wal_limit {
            if let Err(error) = self.empty_wal().await {
                tracing::warn!(%error, "cannot checkpoint the database");
            }
            self.wal_limit = u64::MAX;
        }
        self.wal_limit = self.wal_limit.min(self.wal_size().max(WAL_BYTES) + WAL_BYTES);
    }

    async fn shrink(&mut self) -> Result<bool> {
        if pragma(self, "freelist_count").await? <= SPARE_PAGES {
            return Ok(false);
        }
        let before = pragma(self, "page_count").await?;
        self.run(&format!("PRAGMA incremental_vacuum({SPARE_PAGES})"), &[]).await?;
        let more = pragma(self, "page_count").await? < before
            && pragma(self, "freelist_count").await? > SPARE_PAGES;
        if !more {
            self.empty_wal().await?;
        }
        Ok(more)
    }

    async fn close(self: Box<Self>) {
        if let Err(error) = self.inner.close().await {
            tracing::warn!(%error, "cannot close the database");
        }
    }
}

fn result_code(error: &sqlx::Error) -> Option<i32> {
    error.as_database_error()?.code()?.parse().ok()
}

fn translate(error: sqlx::Error) -> Error {
    const LOCKED_BY_ANOTHER: i32 = 5;
    const FULL: i32 = 13;
    const CANNOT_GROW_WAL_INDEX: i32 = 4874;
    match result_code(&error) {
        Some(FULL | CANNOT_GROW_WAL_INDEX) => Error::disk_full(),
        Some(code) if code & 0xff == LOCKED_BY_ANOTHER => {
            Error::unavailable(BUSY, "another program has locked the database file")
        }
        _ => Error::internal(error.to_string()),
    }
}
