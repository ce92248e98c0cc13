//! The collections that are open, and which of them to close when memory runs short.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, OwnedMutexGuard, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::collection::generation::Counts;
use crate::collection::handle::Collection;
use crate::collection::services::Services;
use crate::error::{Error, Result};
use crate::store::Head;

/// A collection of this many items takes long enough to open that no request should wait for it.
const LARGE_ITEMS: usize = 10_000;
/// At most this many smaller ones are opened before they are asked for.
const OPENED_AT_START: usize = 64;
/// What a collection takes is known only once it is open, so only a few may be on their way.
const OPENING_AT_ONCE: usize = 4;
/// One that takes longer to catch up is large, and stops holding up the others.
const OPENING_TURN: Duration = Duration::from_millis(500);
/// How long opening waits for room while every open collection is in use.
const ROOM_PATIENCE: Duration = Duration::from_secs(10);
const ROOM_RETRY: Duration = Duration::from_millis(10);
const CLOSING_AT_ONCE: usize = 8;

pub struct OpenCollections {
    pub services: Arc<Services>,
    open: RwLock<BTreeMap<String, Entry>>,
    /// Counts uses, which orders them.
    clock: AtomicU64,
    /// For each name, a lock that is held from reading its head to acting on it, so that an older
    /// view never undoes a newer one, and while it is being closed.
    names: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    opening: Arc<Semaphore>,
    /// Says that a collection has been dropped or replaced.
    pub untidy: Notify,
    closed: CancellationToken,
    tasks: TaskTracker,
}

struct Entry {
    collection: Arc<Collection>,
    last_use: AtomicU64,
}

impl OpenCollections {
    pub fn new(services: Arc<Services>, closed: CancellationToken) -> Self {
        Self {
            services,
            open: RwLock::default(),
            clock: AtomicU64::new(0),
            names: Mutex::default(),
            opening: Arc::new(Semaphore::new(OPENING_AT_ONCE)),
            untidy: Notify::new(),
            closed,
            tasks: TaskTracker::new(),
        }
    }

    /// Runs a task until the server stops.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.closed.clone().run_until_cancelled_owned(task));
    }

    /// It stays open for as long as the caller holds it.
    pub fn get(&self, name: &str) -> Option<Arc<Collection>> {
        let open = self.open.read();
        let entry = open.get(name)?;
        entry.last_use.store(self.clock.fetch_add(1, Relaxed), Relaxed);
        Some(entry.collection.clone())
    }

    /// The same, without counting as a use.
    pub fn peek(&self, name: &str) -> Option<Arc<Collection>> {
        self.open.read().get(name).map(|entry| entry.collection.clone())
    }

    pub fn all(&self) -> Vec<Arc<Collection>> {
        self.open.read().values().map(|entry| entry.collection.clone()).collect()
    }

    /// The open name that follows `name`, going round.
    pub fn name_after(&self, name: &str) -> Option<String> {
        let open = self.open.read();
        let next = open.range::<str, _>((Excluded(name), Unbounded)).next();
        next.or(open.first_key_value()).map(|(name, _)| name.clone())
    }

    /// Whether to open a collection before anybody asks for it.
    pub fn is_worth_opening(&self, head: &Head, is_likely_used: bool) -> bool {
        is_large(head) || (is_likely_used && self.services.residency.has_room_to_spare())
    }

    /// Opens every large collection, and some small ones. Returns the heads of all.
    pub async fn open_largest(self: &Arc<Self>) -> Result<Vec<Head>> {
        let mut heads = self.services.store.heads().await?;
        heads.sort_by_cached_key(|head| {
            std::cmp::Reverse(Counts::of(head).map(|counts| counts.items))
        });
        let mut small = 0;
        for head in &heads {
            small += usize::from(!is_large(head));
            if !self.is_worth_opening(head, small <= OPENED_AT_START) {
                break;
            }
            self.reconcile(&head.name).await?;
        }
        Ok(heads)
    }

    /// Opens whichever collection has `name` in the database, and discards any other.
    pub async fn reconcile(self: &Arc<Self>, name: &str) -> Result<Option<Arc<Collection>>> {
        Ok(self.reconcile_after(name, async { Ok(()) }).await?.1)
    }

    /// Acts on the database, then reconciles. A dropped request cannot stop it halfway.
    pub async fn reconcile_after<T: Send + 'static>(
        self: &Arc<Self>,
        name: &str,
        action: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<(T, Option<Arc<Collection>>)> {
        let this = self.clone();
        let name = name.to_owned();
        let task = async move {
            let outcome = action.await;
            let collection = this.agree_on(&name).await?;
            Ok((outcome?, collection))
        };
        self.tasks.spawn(task).await.map_err(|error| Error::internal(error.to_string()))?
    }

    async fn agree_on(&self, name: &str) -> Result<Option<Arc<Collection>>> {
        let _name = self.lock_of(name).lock_owned().await;
        let head = self.services.store.head(name).await?;
        if let Some(known) = self.get(name) {
            if head.as_ref().is_some_and(|head| head.uuid == known.uuid()) {
                return Ok(Some(known));
            }
            self.open.write().remove(name);
            known.discard();
            self.untidy.notify_one();
        }
        let Some(head) = head else { return Ok(None) };
        let collection = self.start(head).await?;
        let last_use = AtomicU64::new(self.clock.fetch_add(1, Relaxed));
        self.open
            .write()
            .insert(name.to_owned(), Entry { collection: collection.clone(), last_use });
        Ok(Some(collection))
    }

    async fn start(&self, head: Head) -> Result<Arc<Collection>> {
        let turn = self.opening.clone().acquire_owned().await;
        self.make_room().await?;
        let collection =
            Arc::new(Collection::open(&self.services, head, self.closed.child_token()).await?);
        let opened = collection.clone();
        self.spawn(async move {
            let mut caught_up = std::pin::pin!(opened.follower.sync());
            let in_turn = timeout(OPENING_TURN, &mut caught_up).await;
            drop(turn);
            let caught_up = match in_turn {
                Ok(result) => result,
                Err(_) => caught_up.await,
            };
            if caught_up.is_ok() && let Err(error) = opened.fingerprinted().await {
                tracing::warn!(collection = opened.name(), %error, "cannot fingerprint its pictures yet");
            }
        });
        Ok(collection)
    }

    async fn make_room(&self) -> Result<()> {
        let started = Instant::now();
        while self.services.residency.is_exceeded() {
            if self.close_one().await {
                continue;
            }
            if started.elapsed() > ROOM_PATIENCE {
                let message =
                    "too many collections are in use for this server's memory; try again shortly";
                return Err(Error::unavailable("overloaded", message));
            }
            // Nothing announces that the last request has let go of a collection.
            sleep(ROOM_RETRY).await;
        }
        Ok(())
    }

    /// Closes collections whenever those that are open have grown past the budget.
    pub async fn keep_within_budget(self: Arc<Self>) {
        let residency = &self.services.residency;
        loop {
            residency.exceeded.notified().await;
            while residency.is_exceeded() && self.close_one().await {}
        }
    }

    /// Returns whether any was free to be closed.
    async fn close_one(&self) -> bool {
        let Some((collection, _name)) = self.take_least_used() else { return false };
        collection.state.closed.cancel();
        collection.maintainer.finished().await;
        collection.close().await;
        true
    }

    fn take_least_used(&self) -> Option<(Arc<Collection>, OwnedMutexGuard<()>)> {
        let mut open = self.open.write();
        let is_free = |entry: &&Entry| {
            Arc::strong_count(&entry.collection) == 1 && entry.collection.state.charge() > 0
        };
        let order = |entry: &&Entry| {
            (entry.collection.maintainer.is_rebuilding(), entry.last_use.load(Relaxed))
        };
        let name = open.values().filter(is_free).min_by_key(order)?.collection.name().to_owned();
        let lock = self.lock_of(&name).try_lock_owned().ok()?;
        Some((open.remove(&name)?.collection, lock))
    }

    pub async fn close_all(&self) {
        let close = |collection: Arc<Collection>| async move { collection.close().await };
        stream::iter(self.all()).for_each_concurrent(CLOSING_AT_ONCE, close).await;
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn lock_of(&self, name: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.names.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(name).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(name.to_owned(), Arc::downgrade(&lock));
        lock
    }
}

fn is_large(head: &Head) -> bool {
    Counts::of(head).is_some_and(|counts| counts.items >= LARGE_ITEMS)
}
