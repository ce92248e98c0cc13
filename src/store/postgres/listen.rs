//! Hears of other replicas' commits.

use std::sync::Arc;
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use tokio::time::{sleep, timeout};

use super::session::{DEADLINE, translate, within};
use crate::error::Result;
use crate::store::news::News;

pub const CHANNEL: &str = "lookalike";
const RECONNECT: Duration = Duration::from_millis(500);

/// Adds to `changes` what is announced by any process other than `origin`.
pub async fn listen(options: PgConnectOptions, origin: String, changes: Arc<News>) {
    loop {
        if let Err(error) = listen_until_lost(&options, &origin, &changes).await {
            tracing::debug!(%error, "not listening for other replicas");
        }
        sleep(RECONNECT).await;
    }
}

async fn listen_until_lost(options: &PgConnectOptions, origin: &str, changes: &News) -> Result<()> {
    let pool = PgPoolOptions::new().max_connections(1).connect_lazy_with(options.clone());
    let mut listener = within(DEADLINE, PgListener::connect_with(&pool)).await?;
    listener.eager_reconnect(false);
    // A standby refuses this.
    within(DEADLINE, listener.listen(CHANNEL)).await?;
    // Anything may have happened while nobody was listening.
    changes.add_unknown();
    loop {
        let Ok(received) = timeout(DEADLINE, listener.try_recv()).await else {
            // Only a question tells a quiet connection from a dead one.
            within(DEADLINE, sqlx::raw_sql("SELECT 1").execute(&mut listener)).await?;
            continue;
        };
        let Some(notification) = received.map_err(translate)? else { return Ok(()) };
        match notification.payload().split_once(' ') {
            Some((sender, _)) if sender == origin => {}
            Some((_, name)) => changes.add(name),
            None => changes.add_unknown(),
        }
    }
}
