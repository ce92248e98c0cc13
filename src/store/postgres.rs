//! The shared back end. Every exchange has a deadline, and the server frees the locks of a replica
//! that falls silent.

mod address;
mod tls;
mod tunnel;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sqlx::postgres::{PgConnectOptions, PgConnection, PgListener, PgPoolOptions};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _};
use tokio::sync::OnceCell;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use self::tunnel::Tunnel;
use super::Store;
use super::backend::{
    BUSY, Backend, Connection, Dialect, Row, SILENT, UNREACHABLE, Value, bind, pending_migrations,
};
use super::database::Database;
use super::news::{Changed, News};
use super::write::patiently;
use crate::error::{Error, Kind, Result};

const MIGRATIONS: [&str; 2] = [
    include_str!("../../migrations/postgres/0001_initial.sql"),
    include_str!("../../migrations/postgres/0002_descriptors.sql"),
];

const DIALECT: Dialect = Dialect {
    shared: true,
    begin_write: "BEGIN ISOLATION LEVEL READ COMMITTED",
    // A view locks nothing that a writer needs, so its reader may take its time.
    begin_view: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
        SET LOCAL idle_in_transaction_session_timeout = '10min'",
    for_update: "FOR UPDATE",
    row_address: "ctid",
};

/// Every query here is meant to walk an index. The planner is held to that, because its statistics
/// lag far behind a bulk import.
const SESSION: &str = "
    SET lock_timeout = '2s'; SET statement_timeout = '60s'; SET idle_in_transaction_session_timeout = '8s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;
    SET client_min_messages = error;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// How long an exchange may take, plus a second for each megabyte that the transaction has sent.
const DEADLINE: Duration = Duration::from_secs(5);
const WRITERS: u32 = 8;
const CHANNEL: &str = "lookalike";
/// The code of a server that cannot be verified. Unlike an outage, it ends a start.
const UNVERIFIED: &str = "database_tls";

/// Connects to a `postgres://` URL, creating or migrating the schema as needed. A server that is
/// out of reach is no error yet: that is then done by the first connection that succeeds.
pub async fn open_postgres(url: &str) -> Result<Arc<dyn Store>> {
    let address = address::parse(url)?;
    let tunnel = match &address.trust {
        Some(trust) => Some(Tunnel::open(&address.options, trust).await?),
        None => None,
    };
    let options = tunnel.as_ref().map_or(address.options, |tunnel| tunnel.options.clone());
    let (origin, changes) = (Uuid::new_v4().to_string(), Arc::new(News::default()));
    let listener = AbortOnDropHandle::new(tokio::spawn(listen(
        options.clone(),
        origin.clone(),
        changes.clone(),
    )));
    let server =
        Server { options, origin, changes, listener, migrated: OnceCell::new(), _tunnel: tunnel };
    let database = Database::new(Arc::new(server), WRITERS);
    match patiently(|| database.heads()).await {
        Err(error) if error.kind != Kind::Unavailable || error.code == UNVERIFIED => Err(error),
        _ => Ok(Arc::new(database)),
    }
}

async fn migrate(server: &Server, session: &mut Session) -> Result<()> {
    session.run(&server.begin_exclusive("migration"), &[]).await?;
    let sql =
        "SELECT current_setting('server_encoding'), to_regclass('lookalike_schema') IS NOT NULL";
    let facts = session.run(sql, &[]).await?.remove(0);
    let encoding: &str = facts.get(0)?;
    if !matches!(encoding, "UTF8" | "SQL_ASCII") {
        let message =
            format!("the database's encoding is {encoding}; create it with ENCODING 'UTF8'");
        return Err(Error::invalid("invalid_database", message));
    }
    if !facts.get::<bool>(1)? {
        session.run("CREATE TABLE lookalike_schema (version bigint PRIMARY KEY)", &[]).await?;
    }
    let found = session.run("SELECT coalesce(max(version), 0) FROM lookalike_schema", &[]).await?
        [0]
    .get(0)?;
    let script = pending_migrations(&MIGRATIONS, found)?;
    if !script.is_empty() {
        session
            .run(
                &format!("{script} INSERT INTO lookalike_schema VALUES ({})", MIGRATIONS.len()),
                &[],
            )
            .await?;
    }
    session.run("COMMIT", &[]).await.map(drop)
}

async fn listen(options: PgConnectOptions, origin: String, changes: Arc<News>) {
    loop {
        let session = async {
            let pool = PgPoolOptions::new().max_connections(1).connect_lazy_with(options.clone());
            let mut listener = within(DEADLINE, PgListener::connect_with(&pool)).await?;
            listener.eager_reconnect(false);
            within(DEADLINE, listener.listen(CHANNEL)).await?;
            // Anything may have happened while nobody was listening.
            changes.add_unknown();
            loop {
                match timeout(DEADLINE, listener.try_recv())
                    .await
                    .map(|received| received.map_err(translate))
                {
                    Ok(received) => match received? {
                        Some(notification) => match notification.payload().split_once(' ') {
                            Some((sender, _)) if sender == origin => {}
                            Some((_, name)) => changes.add(name),
                            None => changes.add_unknown(),
                        },
                        None => return Ok::<_, Error>(()),
                    },
                    // Only a question tells a quiet connection from a dead one.
                    Err(_) => within(DEADLINE, sqlx::raw_sql("SELECT 1").execute(&mut listener))
                        .await
                        .map(drop)?,
                }
            }
        };
        if let Err(error) = session.await {
            tracing::debug!(%error, "not listening for other replicas");
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

struct Server {
    options: PgConnectOptions,
    /// Marks this process's own notifications.
    origin: String,
    changes: Arc<News>,
    listener: AbortOnDropHandle<()>,
    migrated: OnceCell<()>,
    _tunnel: Option<Tunnel>,
}

#[async_trait]
impl Backend for Server {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn begin_exclusive(&self, topic: &str) -> String {
        let (ours, topic) = (i32::from_be_bytes(*b"look"), crc32fast::hash(topic.as_bytes()) >> 1);
        format!("{}; SELECT pg_advisory_xact_lock({ours}, {topic})", DIALECT.begin_write)
    }

    fn commit_and_announce(&self, name: &str) -> String {
        format!("NOTIFY {CHANNEL}, '{} {}'; COMMIT", self.origin, name.replace('\'', "''"))
    }

    async fn connect(&self) -> Result<Box<dyn Connection>> {
        let inner = within(DEADLINE, self.options.connect()).await?;
        let mut session = Session { inner, interrupted: false, sent: 0 };
        session.run(SESSION, &[]).await?;
        // A standby answers reads from the past. A primary becomes one only through a restart, so
        // once for each connection is enough.
        if session.run("SELECT pg_is_in_recovery()", &[]).await?[0].get(0)? {
            let message =
                "PostgreSQL is unavailable: its address leads to a standby, not to the primary";
            return Err(Error::unavailable(UNREACHABLE, message));
        }
        self.migrated.get_or_try_init(|| migrate(self, &mut session)).await?;
        Ok(Box::new(session))
    }

    async fn changed(&self) -> Changed {
        self.changes.take().await
    }

    fn close(&self) {
        self.listener.abort();
    }
}

struct Session {
    inner: PgConnection,
    /// An exchange was dropped half way, so the stream may hold part of a message.
    interrupted: bool,
    /// Bytes of batches in this transaction.
    sent: usize,
}

impl Session {
    fn start_exchange(&mut self) -> Duration {
        self.interrupted = true;
        DEADLINE + Duration::from_micros(self.sent as u64)
    }
}

#[async_trait]
impl Connection for Session {
    async fn run(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Vec<Row>> {
        let deadline = self.start_exchange();
        let rows = if values.is_empty() {
            within(deadline, sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut self.inner)).await
        } else {
            within(deadline, bind(sql, values).fetch_all(&mut self.inner)).await
        };
        self.interrupted = false;
        Ok(rows?.into_iter().map(Row::Postgres).collect())
    }

    async fn run_batch(&mut self, sql: &str, width: usize, values: &[Value<'_>]) -> Result<()> {
        // In the select list, unlike in FROM, unnest does not copy its rows to a temporary table
        // first.
        let columns: Vec<_> = (1..=width).map(|column| format!("unnest(${column})")).collect();
        let mut query = sqlx::query(AssertSqlSafe(
            sql.replace("{rows}", &format!("SELECT {}", columns.join(", "))),
        ));
        for column in 0..width {
            let (mut ints, mut texts, mut blobs) = (Vec::new(), Vec::new(), Vec::new());
            for value in values[column..].iter().step_by(width) {
                match *value {
                    Value::Int(number) => ints.push(number),
                    Value::Text(text) => texts.push(text),
                    Value::Blob(bytes) => blobs.push(bytes),
                }
            }
            query = match values[column] {
                Value::Int(_) => query.bind(ints),
                Value::Text(_) => query.bind(texts),
                Value::Blob(_) => query.bind(blobs),
            };
        }
        self.sent += values.iter().map(Value::size).sum::<usize>();
        let outcome = within(self.start_exchange(), query.execute(&mut self.inner)).await;
        self.interrupted = false;
        outcome.map(drop)
    }

    async fn reset(&mut self) -> bool {
        self.sent = 0;
        !self.interrupted && self.run("ROLLBACK", &[]).await.is_ok()
    }

    async fn after_commit(&mut self) {
        self.sent = 0;
    }

    async fn close(self: Box<Self>) {
        // Saying goodbye only keeps the server's log clean.
        let _ = timeout(Duration::from_secs(1), self.inner.close()).await;
    }
}

async fn within<T>(
    deadline: Duration,
    exchange: impl Future<Output = sqlx::Result<T>>,
) -> Result<T> {
    let silent = |_| {
        Error::unavailable(SILENT, format!("PostgreSQL did not answer in {} s", deadline.as_secs()))
    };
    timeout(deadline, exchange).await.map_err(silent)?.map_err(translate)
}

/// Why TLS could not be set up, if that is what failed.
fn tls_failure(error: &sqlx::Error) -> Option<String> {
    match error {
        sqlx::Error::Tls(cause) => Some(cause.to_string()),
        sqlx::Error::Io(cause) => match cause.get_ref()?.downcast_ref()? {
            cause @ rustls::Error::InvalidCertificate(_) => Some(tls::explain(cause)),
            _ => None,
        },
        sqlx::Error::Database(cause) => {
            (cause.code()? == tunnel::UNVERIFIED).then(|| cause.message().to_owned())
        }
        _ => None,
    }
}

fn translate(error: sqlx::Error) -> Error {
    if let Some(cause) = tls_failure(&error) {
        return Error::unavailable(UNVERIFIED, format!("cannot use TLS to PostgreSQL: {cause}"));
    }
    let unreachable =
        || Error::unavailable(UNREACHABLE, format!("PostgreSQL is unavailable: {error}"));
    let Some(state) = error.as_database_error().and_then(|error| error.code()) else {
        let lost = matches!(error, sqlx::Error::Io(_) | sqlx::Error::Protocol(_));
        return if lost { unreachable() } else { Error::internal(error.to_string()) };
    };
    match &*state {
        "53100" => Error::disk_full(),
        // A lock timeout or a deadlock.
        "55P03" | "40P01" => {
            Error::unavailable(BUSY, "another replica holds the lock on this collection")
        }
        // Demoted to a standby, ended for idling, or closed to connections.
        "25006" | "25P03" | "55000" => unreachable(),
        // The classes of connection faults, exhausted resources and shutdowns.
        _ if matches!(state.get(..2), Some("08" | "53" | "57")) => unreachable(),
        _ => Error::internal(error.to_string()),
    }
}
