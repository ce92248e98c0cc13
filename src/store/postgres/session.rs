//! One connection to the primary, with a deadline on every exchange.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::postgres::{PgConnectOptions, PgConnection};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _};
use tokio::time::timeout;

use super::{tls, tunnel};
use crate::error::{Error, Result};
use crate::store::backend::{BUSY, Connection, Row, SILENT, UNREACHABLE, Value, bind};

/// Every query here is meant to walk an index. The planner is held to that, because its statistics
/// lag far behind a bulk import.
const SESSION: &str = "
    SET lock_timeout = '2s'; SET statement_timeout = '60s'; SET idle_in_transaction_session_timeout = '8s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;
    SET client_min_messages = error;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// How long an exchange may take, plus a second for each megabyte that the transaction has sent.
pub const DEADLINE: Duration = Duration::from_secs(5);
/// The code of a server that cannot be verified. Unlike an outage, it ends a start.
pub const UNVERIFIED: &str = "database_tls";

pub struct Session {
    inner: PgConnection,
    /// An exchange was dropped half way, so the stream may hold part of a message.
    interrupted: bool,
    /// Bytes of batches in this transaction.
    sent: usize,
}

impl Session {
    pub async fn open(options: &PgConnectOptions) -> Result<Self> {
        let inner = within(DEADLINE, options.connect()).await?;
        let mut session = Self { inner, interrupted: false, sent: 0 };
        session.run(SESSION, &[]).await?;
        // A standby answers reads from the past. A primary becomes one only through a restart, so
        // once for each connection is enough.
        if session.run("SELECT pg_is_in_recovery()", &[]).await?[0].get(0)? {
            let message =
                "PostgreSQL is unavailable: its address leads to a standby, not to the primary";
            return Err(Error::unavailable(UNREACHABLE, message));
        }
        Ok(session)
    }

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
            let mut ints = Vec::new();
            let mut texts = Vec::new();
            let mut blobs = Vec::new();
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

pub async fn within<T>(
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

pub fn translate(error: sqlx::Error) -> Error {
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
