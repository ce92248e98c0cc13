//! The memory that all segments share for what filters derive from their rows.

use std::any::TypeId;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::ledger::{Ledger, Name, Tick, Value};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::metadata::value::digest;

/// A build asks for an eighth more than it needs, so that it seldom takes the lock.
const HEADROOM_DIVISOR: usize = 8;
/// How often a request that waits for its turn looks whether it was cancelled.
const PATIENCE: Duration = Duration::from_millis(10);

/// Columns, selections, groups and masks, within one budget that also counts builds under way.
pub struct Cache {
    ledger: Mutex<Ledger>,
    owners: AtomicU64,
    /// Held by the one build that may go beyond the budget.
    overdraft: Mutex<()>,
}

/// One segment's share of the cache, which is freed when this is dropped.
pub struct Columns {
    pub(super) cache: Arc<Cache>,
    owner: u64,
}

/// A value, and the bytes that it holds.
pub struct Weighed<T> {
    pub value: T,
    pub bytes: usize,
}

/// The bytes that a build has been granted.
pub struct Room<'a> {
    cache: &'a Cache,
    name: Name,
    granted: usize,
    /// It may displace entries that were last used before this.
    displaces_before: Tick,
}

impl Columns {
    pub fn new(cache: &Arc<Cache>) -> Self {
        Self { cache: cache.clone(), owner: cache.owners.fetch_add(1, Relaxed) }
    }

    pub(super) fn name<T: 'static>(&self, digest: u128) -> Name {
        Name { owner: self.owner, kind: TypeId::of::<T>(), digest }
    }
}

impl Drop for Columns {
    fn drop(&mut self) {
        self.cache.change(|ledger| ledger.remove_owner(self.owner));
    }
}

impl Cache {
    pub fn new(bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            ledger: Mutex::new(Ledger::new(bytes)),
            owners: AtomicU64::new(0),
            overdraft: Mutex::new(()),
        })
    }

    pub fn used_bytes(&self) -> usize {
        self.ledger.lock().used()
    }

    /// The segment's value of this type under `key`. `make` gives one and its size in bytes. No
    /// lock is held while it runs, so that a cold filter never holds up a warm one.
    pub fn get_or_make<T: Send + Sync + 'static>(
        &self,
        owner: &Columns,
        key: &str,
        make: impl FnOnce() -> (T, usize),
    ) -> Arc<T> {
        let name = owner.name::<T>(digest(key.as_bytes()));
        self.get(name).unwrap_or_else(|| {
            let (value, bytes) = make();
            self.keep(name, Weighed { value, bytes })
        })
    }

    pub(super) fn get<T: Send + Sync + 'static>(&self, name: Name) -> Option<Arc<T>> {
        self.ledger.lock().get(&name)?.downcast().ok()
    }

    pub(super) fn keep<T: Send + Sync + 'static>(&self, name: Name, made: Weighed<T>) -> Arc<T> {
        let value = Arc::new(made.value);
        self.change(|ledger| ledger.insert(name, value.clone(), made.bytes, None));
        value
    }

    /// For a value whose build takes much memory. `build` asks its room for that, and gives up when
    /// refused. `None` if so, or if another thread is building the same value.
    pub(super) fn get_or_build<T: Send + Sync + 'static>(
        &self,
        name: Name,
        build: impl FnOnce(&mut Room) -> Result<Option<Weighed<T>>>,
    ) -> Result<Option<Arc<T>>> {
        let mut ledger = self.ledger.lock();
        if let Some(value) = ledger.get(&name) {
            return Ok(value.downcast().ok());
        }
        if !ledger.building.insert(name) {
            return Ok(None);
        }
        let absence = ledger.take_absence(&name);
        drop(ledger);

        let displaces_before = absence.map_or(Tick::MAX, |absence| absence.last_used);
        let mut room = Room { cache: self, name, granted: 0, displaces_before };
        if !room.grow_to(absence.map_or(0, |absence| absence.build_bytes)) {
            return Ok(None);
        }
        let Some(built) = build(&mut room)? else { return Ok(None) };
        let value = Arc::new(built.value);
        room.exchange_for(value.clone(), built.bytes);
        Ok(Some(value))
    }

    /// Waits for the turn to build something that found no room, but cannot be done without.
    pub(super) fn overdraw(&self, cancel: &Cancel) -> Result<MutexGuard<'_, ()>> {
        loop {
            cancel.check()?;
            if let Some(turn) = self.overdraft.try_lock_for(PATIENCE) {
                return Ok(turn);
            }
        }
    }

    fn change<R>(&self, change: impl FnOnce(&mut Ledger) -> R) -> R {
        let mut ledger = self.ledger.lock();
        let result = change(&mut ledger);
        let released = std::mem::take(&mut ledger.released);
        drop(ledger);
        drop(released);
        result
    }
}

impl Room<'_> {
    /// Whether the build may use `bytes` in all.
    #[inline]
    pub fn grow_to(&mut self, bytes: usize) -> bool {
        bytes <= self.granted || self.ask_for(bytes)
    }

    #[cold]
    fn ask_for(&mut self, bytes: usize) -> bool {
        self.cache.change(|ledger| {
            for total in [bytes + bytes / HEADROOM_DIVISOR, bytes] {
                if ledger.reserve(total - self.granted, self.displaces_before) {
                    self.granted = total;
                    return true;
                }
            }
            ledger.note_refusal(self.name, bytes);
            false
        })
    }

    fn exchange_for(mut self, value: Value, bytes: usize) {
        let granted = std::mem::take(&mut self.granted);
        // Without the headroom, or each rebuild would ask for more than the last.
        let needed = granted - granted / (HEADROOM_DIVISOR + 1);
        self.cache.change(|ledger| {
            ledger.release(granted);
            ledger.insert(self.name, value, bytes, Some(needed));
        });
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        self.cache.change(|ledger| {
            ledger.release(self.granted);
            ledger.building.remove(&self.name);
        });
    }
}
