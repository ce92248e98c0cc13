//! Admits request bodies and answers by their bytes, and streams by their number, so that together
//! they fit in memory.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::error::{Error, Result};
use crate::memory::Account;

/// Bodies this small are not counted, so that ordinary queries never wait.
pub const FREE: usize = 32 << 10;
const UNIT: usize = 1 << 10;
/// What a stream holds besides its reservations: buffers, small lots or a page of items.
const STREAM_BYTES: usize = 4 << 20;
const FEWEST_STREAMS: usize = 16;
const MOST_WAITING: usize = 512;
/// How often an answer may find its room too small, and wait for more.
const ANSWER_WAITS: usize = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Queries have a budget of their own, which a flood of uploads cannot use up.
pub struct Budgets {
    pub(super) uploads: BodyBudget,
    pub(super) queries: BodyBudget,
    pub(super) answers: BodyBudget,
    streams: Arc<Semaphore>,
    waiting_streams: Semaphore,
}

impl Budgets {
    /// `max_body` is the limit on one file or JSON value.
    pub fn new(memory: Account, max_body: usize) -> Self {
        Self {
            uploads: BodyBudget::new(memory.uploads(), max_body),
            queries: BodyBudget::new(memory.queries(), max_body),
            answers: BodyBudget::new(memory.answers(), usize::MAX),
            streams: Arc::new(Semaphore::new(FEWEST_STREAMS.max(memory.streams() / STREAM_BYTES))),
            waiting_streams: Semaphore::new(MOST_WAITING),
        }
    }

    pub(super) fn answer_room(&self) -> AnswerRoom {
        AnswerRoom { reservation: self.answers.reservation(), waits: 0 }
    }

    /// Room for a body or an answer of any length, of which `places` × 4 MiB may be in memory at a
    /// time.
    pub(super) async fn stream(&self, places: u32) -> Result<OwnedSemaphorePermit> {
        wait(&self.waiting_streams, self.streams.clone().acquire_many_owned(places)).await
    }
}

#[derive(Clone)]
pub struct BodyBudget {
    units: Arc<Semaphore>,
    /// Lets one body at a time finish without room. Otherwise bodies of unknown length could each
    /// hold a part of the budget and wait for the rest.
    overdraft: Arc<Semaphore>,
    waiting: Arc<Semaphore>,
    total: usize,
    /// The most that one file or JSON value may have.
    pub limit: usize,
}

impl BodyBudget {
    fn new(bytes: usize, max_body: usize) -> Self {
        let total = (bytes / UNIT).clamp(1, u32::MAX as usize);
        let [units, overdraft, waiting] =
            [total, 1, MOST_WAITING].map(|permits| Arc::new(Semaphore::new(permits)));
        Self { units, overdraft, waiting, total, limit: max_body.min(total * UNIT) }
    }

    pub fn reservation(&self) -> Reservation {
        Reservation { budget: self.clone(), held: None, overdraft: None }
    }

    pub fn used_bytes(&self) -> usize {
        (self.total - self.units.available_permits()) * UNIT
    }
}

pub struct Reservation {
    budget: BodyBudget,
    held: Option<OwnedSemaphorePermit>,
    overdraft: Option<OwnedSemaphorePermit>,
}

impl Reservation {
    /// Refuses a file or JSON value that is past the limit.
    pub fn check(&self, bytes: usize) -> Result<()> {
        let limit = self.budget.limit;
        if bytes > limit {
            return Err(Error::too_large(format!(
                "one file or JSON value may be {limit} bytes ({} MiB)",
                limit >> 20
            )));
        }
        Ok(())
    }

    /// About the memory that parsing `json` takes besides its text, which for `[{},{},…]` is 200
    /// times as much. Marks inside strings are counted too, since telling them apart would be far
    /// slower.
    pub fn parsing_cost(&self, json: &[u8]) -> Result<usize> {
        if json.len() <= FREE {
            return Ok(0);
        }
        let costs = [(b',', 32), (b'"', 16), (b'[', 64), (b'{', 640)];
        let cost: usize = costs
            .into_iter()
            .map(|(mark, cost)| cost * memchr::memchr_iter(mark, json).count())
            .sum();
        let (needed, limit) = (json.len() + cost, self.budget.total * UNIT);
        if cost > FREE && needed > limit {
            let (needed, limit) = (needed.div_ceil(1 << 20), limit >> 20);
            let message = format!(
                "parsing this JSON needs about {needed} MiB of memory, and the limit is {limit} MiB"
            );
            return Err(Error::too_large(message + "; send fewer values at a time"));
        }
        Ok(cost)
    }

    /// Grows to cover `bytes` of memory, waiting briefly for room.
    pub async fn cover(&mut self, bytes: usize) -> Result<()> {
        let BodyBudget { units, overdraft, waiting, total, .. } = &self.budget;
        let held = self.held.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let missing = bytes.saturating_sub(FREE).div_ceil(UNIT).min(*total).saturating_sub(held);
        if missing == 0 || self.overdraft.is_some() {
            return Ok(());
        }
        let more = units.clone().acquire_many_owned(missing as u32);
        let Some(held) = &mut self.held else {
            self.held = Some(wait(waiting, more).await?);
            return Ok(());
        };
        let either = async {
            tokio::select! {
                biased;
                more = more => more.map(|more| held.merge(more)),
                turn = overdraft.clone().acquire_owned() => turn.map(|turn| self.overdraft = Some(turn)),
            }
        };
        // Those that hold room are few enough, and would waste what they have sent if a full queue
        // refused them.
        timeout(LONGEST_WAIT, either).await.ok().and_then(Result::ok).ok_or_else(busy)
    }

    /// Hands over what is held, and starts again from nothing.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, self.budget.reservation())
    }
}

/// Room for an answer, whose size is known only once it has been made.
pub struct AnswerRoom {
    reservation: Reservation,
    waits: usize,
}

impl AnswerRoom {
    /// Grows to cover `bytes` if there is room at once, and returns whether there was.
    pub fn try_cover(&mut self, bytes: usize) -> Result<bool> {
        let Reservation { budget, held, .. } = &mut self.reservation;
        if bytes > budget.limit {
            let limit = budget.limit >> 20;
            let message =
                format!("an answer's hits may take {limit} MiB of memory; ask for fewer at a time");
            return Err(Error::too_large(message));
        }
        let units = held.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let missing = bytes.saturating_sub(FREE).div_ceil(UNIT).saturating_sub(units);
        if missing == 0 {
            return Ok(true);
        }
        let Ok(more) = budget.units.clone().try_acquire_many_owned(missing as u32) else {
            return Ok(false);
        };
        match held {
            Some(held) => held.merge(more),
            None => *held = Some(more),
        }
        Ok(true)
    }

    /// Gives up what it holds, and waits briefly for room to make the answer again.
    pub async fn wait_for(&mut self, bytes: usize) -> Result<()> {
        drop(self.reservation.take());
        self.waits += 1;
        if self.waits > ANSWER_WAITS || self.reservation.cover(bytes).await.is_err() {
            let message = "too many large answers are waiting for their readers; try again shortly, or ask for less";
            return Err(Error::unavailable("overloaded", message));
        }
        Ok(())
    }
}

async fn wait<T, E>(queue: &Semaphore, room: impl Future<Output = Result<T, E>>) -> Result<T> {
    let _place = queue.try_acquire().map_err(|_| busy())?;
    timeout(LONGEST_WAIT, room).await.ok().and_then(Result::ok).ok_or_else(busy)
}

pub fn busy() -> Error {
    Error::unavailable(
        "overloaded",
        "too many uploads or downloads are in progress; try again shortly",
    )
}
