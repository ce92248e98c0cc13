//! The cap on connections, and who gives way when it is reached.
//!
//! A connection needs a seat, and so does each further request that HTTP/2 runs on it at once. When
//! all are taken, the connection that has been idle longest gives up its seat. Failing that, a
//! newcomer gets standing room, which is enough for a probe, a small search or a refusal.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

/// A client that was heard more recently is likely to be sending its next request.
const IDLE_ENOUGH: Duration = Duration::from_secs(2);
/// Standing room is kept for this long in any case, and then while the server works on a request.
/// It is short, so that a probe soon gets through a queue of stalled clients.
const STANDING_TIME: Duration = Duration::from_millis(50);
const SEATS_PER_STANDING_PLACE: usize = 8;
const FEWEST_STANDING_PLACES: usize = 64;
const RETRY: Duration = Duration::from_millis(10);

pub struct Seats {
    count: usize,
    seats: Arc<Semaphore>,
    standing_room: Arc<Semaphore>,
    connections: Mutex<HashMap<u64, Arc<Connection>>>,
    next_id: AtomicU64,
}

struct Connection {
    opened: Instant,
    evicted: CancellationToken,
    state: Mutex<State>,
}

struct State {
    /// `None` once the connection is evicted.
    permit: Option<OwnedSemaphorePermit>,
    is_seated: bool,
    requests: HashMap<u64, Phase>,
    last_request_ended: Instant,
}

/// Whose turn it is in a request.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// The client is to send the rest of a body that no handler reads.
    Receiving,
    Working,
    /// The client is to read what it was offered at this time.
    Sending(Instant),
}

impl Seats {
    pub fn new(count: usize) -> Arc<Self> {
        let standing = FEWEST_STANDING_PLACES.max(count / SEATS_PER_STANDING_PLACE);
        Arc::new(Self {
            count,
            seats: Arc::new(Semaphore::new(count)),
            standing_room: Arc::new(Semaphore::new(standing)),
            connections: Mutex::default(),
            next_id: AtomicU64::new(0),
        })
    }

    /// Waits for a seat or for standing room.
    pub async fn admit(self: &Arc<Self>) -> Visit {
        loop {
            if let Some(permit) = self.find_seat() {
                return self.enter(permit, true);
            }
            if let Some(permit) = self.find_standing_room() {
                return self.enter(permit, false);
            }
            sleep(RETRY).await;
        }
    }

    fn enter(self: &Arc<Self>, permit: OwnedSemaphorePermit, is_seated: bool) -> Visit {
        let opened = Instant::now();
        let state = State {
            permit: Some(permit),
            is_seated,
            requests: HashMap::new(),
            last_request_ended: opened,
        };
        let connection = Arc::new(Connection {
            opened,
            evicted: CancellationToken::new(),
            state: Mutex::new(state),
        });
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.connections.lock().insert(id, connection.clone());
        Visit { seats: self.clone(), id, connection }
    }

    fn find_seat(&self) -> Option<OwnedSemaphorePermit> {
        let idle_since = |_: &Connection, state: &State| {
            (state.is_seated && state.requests.is_empty()).then_some(state.last_request_ended)
        };
        self.seats.clone().try_acquire_owned().ok().or_else(|| self.evict(idle_since, IDLE_ENOUGH))
    }

    fn find_standing_room(&self) -> Option<OwnedSemaphorePermit> {
        let standing_since = |connection: &Connection, state: &State| {
            state.stands_waiting().then_some(connection.opened)
        };
        let free = self.standing_room.clone().try_acquire_owned().ok();
        free.or_else(|| self.evict(standing_since, STANDING_TIME))
    }

    /// Takes the place of the connection for which `since` gives the earliest time, if that is at
    /// least `least` ago.
    fn evict(
        &self,
        since: impl Fn(&Connection, &State) -> Option<Instant>,
        least: Duration,
    ) -> Option<OwnedSemaphorePermit> {
        let connections = self.connections.lock();
        let candidates = connections.values().filter_map(|connection| {
            let state = connection.state.lock();
            state.permit.as_ref().and(since(connection, &state)).map(|time| (time, connection))
        });
        let (_, oldest) = candidates.min_by_key(|(time, _)| *time)?;
        // A request may have begun since the first look.
        let mut state = oldest.state.lock();
        since(oldest, &state).filter(|time| time.elapsed() >= least)?;
        oldest.evicted.cancel();
        state.permit.take()
    }
}

/// A connection's place, which is free again when this is dropped.
pub struct Visit {
    seats: Arc<Seats>,
    id: u64,
    connection: Arc<Connection>,
}

/// What a request has to run in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Room {
    Seat,
    Standing,
    /// Another request on its connection has the connection's place.
    None,
}

impl Visit {
    pub fn begin(self: &Arc<Self>) -> Turn {
        let id = self.seats.next_id.fetch_add(1, Ordering::Relaxed);
        let mut turn = Turn { visit: self.clone(), id, room: Room::Seat, _own_seat: None };
        let mut state = self.connection.state.lock();
        let is_alone = state.requests.is_empty();
        state.requests.insert(id, Phase::Working);
        if is_alone && state.is_seated && state.permit.is_some() {
            return turn;
        }
        drop(state);
        match self.seats.find_seat() {
            Some(seat) if is_alone => {
                let mut state = self.connection.state.lock();
                state.permit = Some(seat);
                state.is_seated = true;
            }
            Some(seat) => turn._own_seat = Some(seat),
            None => turn.room = if is_alone { Room::Standing } else { Room::None },
        }
        turn
    }

    pub async fn evicted(&self) {
        self.connection.evicted.cancelled().await;
    }

    /// Whether it has only standing room, and the server is not working for it.
    pub fn stands_waiting(&self) -> bool {
        self.connection.state.lock().stands_waiting()
    }

    pub fn seat_count(&self) -> usize {
        self.seats.count
    }

    /// Resolves once no request has come for `idle`, or an answer has lain unread for `unread`.
    pub async fn silent_for(&self, idle: Duration, unread: Duration) {
        loop {
            let deadline = self.connection.state.lock().deadline(idle, unread);
            let now = Instant::now();
            if deadline.is_some_and(|deadline| deadline <= now) {
                return;
            }
            // No deadline that arises meanwhile can come before this.
            let next_look = now + idle.min(unread);
            sleep_until(deadline.map_or(next_look, |deadline| deadline.min(next_look))).await;
        }
    }
}

impl State {
    fn stands_waiting(&self) -> bool {
        !self.is_seated && self.requests.values().all(|phase| *phase != Phase::Working)
    }

    fn deadline(&self, idle: Duration, unread: Duration) -> Option<Instant> {
        if self.requests.is_empty() {
            return Some(self.last_request_ended + idle);
        }
        let deadline = |phase: &Phase| match phase {
            Phase::Sending(offered) => Some(*offered + unread),
            Phase::Receiving | Phase::Working => None,
        };
        self.requests.values().filter_map(deadline).min()
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.seats.connections.lock().remove(&self.id);
    }
}

/// One request, from its head until both its body and its answer have ended.
pub struct Turn {
    visit: Arc<Visit>,
    id: u64,
    pub room: Room,
    _own_seat: Option<OwnedSemaphorePermit>,
}

impl Turn {
    pub fn enter(&self, phase: Phase) {
        self.visit.connection.state.lock().requests.insert(self.id, phase);
    }

    pub fn seat_count(&self) -> usize {
        self.visit.seat_count()
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut state = self.visit.connection.state.lock();
        state.requests.remove(&self.id);
        state.last_request_ended = Instant::now();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn the_seat_that_has_been_idle_longest_is_given_up() {
        let seats = Seats::new(3);
        let mut visits = vec![];
        for idle in [9, 5, 3] {
            let visit = Arc::new(seats.admit().await);
            visit.connection.state.lock().last_request_ended -= Duration::from_secs(idle);
            visits.push(visit);
        }
        let _busy = visits[0].begin();
        assert!(!seats.admit().await.stands_waiting());
        let evicted: Vec<_> =
            visits.iter().map(|visit| visit.evicted().now_or_never().is_some()).collect();
        assert_eq!(evicted, [false, true, false]);
    }

    #[tokio::test]
    async fn each_request_at_once_needs_a_seat() {
        let seats = Seats::new(2);
        let multiplexed = Arc::new(seats.admit().await);
        let turns = [(); 3].map(|()| multiplexed.begin());
        assert_eq!(turns.each_ref().map(|turn| turn.room), [Room::Seat, Room::Seat, Room::None]);
        let newcomer = Arc::new(seats.admit().await);
        assert_eq!(newcomer.begin().room, Room::Standing);
        drop(turns);
        assert_eq!(newcomer.begin().room, Room::Seat);
    }

    #[tokio::test]
    async fn an_unread_answer_has_a_deadline_and_work_has_none() {
        let visit = Arc::new(Seats::new(1).admit().await);
        let deadline = || visit.connection.state.lock().deadline(RETRY, IDLE_ENOUGH);
        let turn = visit.begin();
        assert_eq!(deadline(), None);
        let offered = Instant::now();
        turn.enter(Phase::Sending(offered));
        assert_eq!(deadline(), Some(offered + IDLE_ENOUGH));
    }
}
