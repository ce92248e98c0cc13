//! The task that applies other replicas' commits. It is apart from the writer, so that no read
//! waits for a lock that another replica holds.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::applier::Applier;
use crate::error::Result;

/// Reads that may wait for it.
const QUEUE: usize = 4096;

type Waiter = oneshot::Sender<Result<()>>;

#[derive(Clone)]
pub struct Follower {
    applier: Arc<Applier>,
    waiters: mpsc::Sender<Waiter>,
}

impl Follower {
    /// The follower, and its task.
    pub fn new(applier: Arc<Applier>) -> (Self, impl Future<Output = ()>) {
        let (waiters, waiting) = mpsc::channel(QUEUE);
        (Self { applier: applier.clone(), waiters }, follow(applier, waiting))
    }

    pub fn has_caught_up(&self) -> bool {
        self.applier.has_caught_up()
    }

    /// Returns once every commit made before the call, by any replica, has been applied.
    pub async fn sync(&self) -> Result<()> {
        let state = &self.applier.state;
        let (done, answer) = oneshot::channel();
        self.waiters.send(done).await.map_err(|_| state.replaced())?;
        answer.await.map_err(|_| state.replaced())?
    }

    /// Asks it to catch up, without waiting.
    pub fn nudge(&self) {
        self.waiters.try_send(oneshot::channel().0).ok();
    }
}

async fn follow(applier: Arc<Applier>, mut waiting: mpsc::Receiver<Waiter>) {
    let closed = &applier.state.closed;
    while let Some(Some(first)) = closed.run_until_cancelled(waiting.recv()).await {
        let turn = applier.turn.lock().await;
        let waiters: Vec<_> =
            std::iter::successors(Some(first), |_| waiting.try_recv().ok()).collect();
        let Some(result) = closed.run_until_cancelled(applier.catch_up()).await else { return };
        drop(turn);
        for waiter in waiters {
            waiter.send(result.clone()).ok();
        }
        applier.merge_small_segments().await;
    }
}
