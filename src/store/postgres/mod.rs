//! The shared back end. Every exchange has a deadline, and the server frees the locks of a replica
//! that falls silent.

mod address;
mod listen;
mod session;
mod tls;
mod tunnel;

use std::sync::Arc;

use async_trait::async_trait;
use sqlx::postgres::PgConnectOptions;
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use self::listen::{CHANNEL, listen};
use self::session::{Session, UNVERIFIED};
use self::tunnel::Tunnel;
use super::Store;
use super::backend::{Backend, Connection, Dialect, pending_migrations};
use super::database::Database;
use super::news::{Changed, News};
use super::write::patiently;
use crate::error::{Error, Kind, Result};

const MIGRATIONS: [&str; 2] = [
    include_str!("../../../migrations/postgres/0001_initial.sql"),
    include_str!("../../../migrations/postgres/0002_descriptors.sql"),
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

const WRITERS: u32 = 8;

/// Connects to a `postgres://` URL, creating or migrating the schema as needed. A server that is
/// out of reach is no error yet: that is then done by the first connection that succeeds.
pub async fn open_postgres(url: &str) -> Result<Arc<dyn Store>> {
    let address = address::parse(url)?;
    let tunnel = match &address.trust {
        Some(trust) => Some(Tunnel::open(&address.options, trust).await?),
        None => None,
    };
    let options = tunnel.as_ref().map_or(address.options, |tunnel| tunnel.options.clone());
    let origin = Uuid::new_v4().to_string();
    let changes = Arc::new(News::default());
    let listening = listen(options.clone(), origin.clone(), changes.clone());
    let listener = AbortOnDropHandle::new(tokio::spawn(listening));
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
    let rows = session.run("SELECT coalesce(max(version), 0) FROM lookalike_schema", &[]).await?;
    let script = pending_migrations(&MIGRATIONS, rows[0].get(0)?)?;
    if !script.is_empty() {
        let sql = format!("{script} INSERT INTO lookalike_schema VALUES ({})", MIGRATIONS.len());
        session.run(&sql, &[]).await?;
    }
    session.run("COMMIT", &[]).await.map(drop)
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
        let ours = i32::from_be_bytes(*b"look");
        let topic = crc32fast::hash(topic.as_bytes()) >> 1;
        format!("{}; SELECT pg_advisory_xact_lock({ours}, {topic})", DIALECT.begin_write)
    }

    fn commit_and_announce(&self, name: &str) -> String {
        format!("NOTIFY {CHANNEL}, '{} {}'; COMMIT", self.origin, name.replace('\'', "''"))
    }

    async fn connect(&self) -> Result<Box<dyn Connection>> {
        let mut session = Session::open(&self.options).await?;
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
