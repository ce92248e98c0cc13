//! Admits request bodies by their bytes, so that together they fit in memory.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{Error, Result};

/// Bodies this small are not counted, so that ordinary queries never wait.
const FREE: usize = 32 << 10;
const UNIT: usize = 1 << 10;
const MOST_WAITING: usize = 512;
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Queries have a budget of their own, which a flood of uploads cannot use up.
pub struct Budgets {
    pub(super) uploads: Budget,
    pub(super) queries: Budget,
}

impl Budgets {
    /// `memory` is what the process may use in all, and `max_body` the limit on one file or JSON value.
    pub fn new(memory: usize, max_body: usize) -> Self {
        Self { uploads: Budget::new(memory / 8, max_body), queries: Budget::new(memory / 12, max_body) }
    }
}

#[derive(Clone)]
pub struct Budget {
    units: Arc<Semaphore>,
    waiting: Arc<Semaphore>,
    total: usize,
    /// The most that one body may have.
    pub limit: usize,
}

impl Budget {
    fn new(bytes: usize, max_body: usize) -> Self {
        let total = (bytes / UNIT).clamp(1, u32::MAX as usize);
        let (units, waiting) = (Arc::new(Semaphore::new(total)), Arc::new(Semaphore::new(MOST_WAITING)));
        Self { units, waiting, total, limit: max_body.min(total * UNIT) }
    }

    /// Room for a body that takes `factor` times its size once parsed.
    pub fn reservation(&self, factor: usize) -> Reservation {
        Reservation { budget: self.clone(), factor, held: None }
    }

    pub fn used_bytes(&self) -> usize {
        (self.total - self.units.available_permits()) * UNIT
    }
}

pub struct Reservation {
    budget: Budget,
    factor: usize,
    held: Option<OwnedSemaphorePermit>,
}

impl Reservation {
    /// Grows to cover a body of `bytes`, waiting briefly for room.
    pub async fn cover(&mut self, bytes: usize) -> Result<()> {
        let Budget { units, waiting, total, limit } = &self.budget;
        if bytes > *limit {
            return Err(Error::too_large(format!("one file or JSON value may be {limit} bytes ({} MiB)", limit >> 20)));
        }
        let held = self.held.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let missing = (bytes.saturating_sub(FREE) * self.factor).div_ceil(UNIT).min(*total).saturating_sub(held);
        if missing == 0 {
            return Ok(());
        }
        let busy = || Error::unavailable("overloaded", "too many uploads are in progress; try again shortly");
        let _place = waiting.try_acquire().map_err(|_| busy())?;
        let more = tokio::time::timeout(LONGEST_WAIT, units.clone().acquire_many_owned(missing as u32)).await;
        let more = more.ok().and_then(Result::ok).ok_or_else(busy)?;
        match &mut self.held {
            Some(held) => held.merge(more),
            None => self.held = Some(more),
        }
        Ok(())
    }

    /// Hands over what is held, and starts again from nothing.
    pub fn take(&mut self) -> Self {
        Self { budget: self.budget.clone(), factor: self.factor, held: self.held.take() }
    }
}
