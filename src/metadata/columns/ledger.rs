//! What the cache holds, and its policy: who leaves when room is needed.
//!
//! The least recently used entry leaves first. That alone fails when more columns are used in turn
//! than fit, for each would push out the one that is needed next. So a column that comes back may
//! only displace entries that have not been used since it last was. Those that fit then stay, and
//! the others are answered by reading the rows.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashSet};
use std::num::NonZero;
use std::sync::Arc;

use lru::LruCache;

/// What an entry costs beside its value: its places in the maps, and its allocations' headers.
pub const ENTRY_BYTES: usize = 384;
/// One absent column is remembered for each so many bytes of capacity, at about 100 bytes each.
const BYTES_AN_ABSENCE: usize = 4 << 10;
const FEWEST_ABSENCES: NonZero<usize> = NonZero::new(1024).unwrap();

pub type Value = Arc<dyn Any + Send + Sync>;

/// Counts uses, to say which of two came first.
pub type Tick = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub owner: u64,
    pub kind: TypeId,
    pub digest: u128,
}

struct Entry {
    value: Value,
    bytes: usize,
    last_used: Tick,
    /// The most that its build took, for an entry that needs room to be built.
    build_bytes: Option<usize>,
}

/// A column that was evicted or found no room.
#[derive(Clone, Copy)]
pub struct Absence {
    pub last_used: Tick,
    /// Its build takes at least this much.
    pub build_bytes: usize,
}

pub struct Ledger {
    capacity: usize,
    /// By entries, and by builds under way.
    used: usize,
    now: Tick,
    entries: LruCache<Name, Entry>,
    names_of_owner: BTreeMap<u64, HashSet<Name>>,
    absences: LruCache<Name, Absence>,
    pub building: HashSet<Name>,
    /// Values that have left. Freeing them takes time, so it is done once the lock is released.
    pub released: Vec<Value>,
}

impl Ledger {
    pub fn new(capacity: usize) -> Self {
        let absences = FEWEST_ABSENCES.saturating_add(capacity / BYTES_AN_ABSENCE);
        Self {
            capacity,
            used: 0,
            now: 0,
            entries: LruCache::unbounded(),
            names_of_owner: BTreeMap::new(),
            absences: LruCache::sparse(absences),
            building: HashSet::new(),
            released: vec![],
        }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    pub fn get(&mut self, name: &Name) -> Option<Value> {
        let now = self.tick();
        let entry = self.entries.get_mut(name)?;
        entry.last_used = now;
        Some(entry.value.clone())
    }

    /// Keeps a value, unless there is no room or another was quicker.
    pub fn insert(&mut self, name: Name, value: Value, bytes: usize, build_bytes: Option<usize>) {
        let bytes = bytes + ENTRY_BYTES;
        if self.entries.contains(&name) || !self.reserve(bytes, Tick::MAX) {
            return;
        }
        let last_used = self.tick();
        self.entries.put(name, Entry { value, bytes, last_used, build_bytes });
        self.names_of_owner.entry(name.owner).or_default().insert(name);
    }

    /// Takes `bytes`, evicting entries last used before `before`. If that cannot make enough room,
    /// it evicts nothing.
    pub fn reserve(&mut self, bytes: usize, before: Tick) -> bool {
        if bytes > self.capacity {
            return false;
        }
        let mut lacking = (self.used + bytes).saturating_sub(self.capacity);
        let mut victims = vec![];
        for (name, entry) in self.entries.iter().rev() {
            if lacking == 0 || entry.last_used >= before {
                break;
            }
            // Evicting what a request still holds would free nothing.
            if Arc::strong_count(&entry.value) == 1 {
                victims.push(*name);
                lacking = lacking.saturating_sub(entry.bytes);
            }
        }
        if lacking > 0 {
            return false;
        }
        victims.iter().for_each(|name| self.evict(name));
        self.used += bytes;
        true
    }

    pub fn release(&mut self, bytes: usize) {
        self.used -= bytes;
    }

    pub fn take_absence(&mut self, name: &Name) -> Option<Absence> {
        self.absences.pop(name)
    }

    /// Notes that a build, which needs at least `build_bytes`, found no room.
    pub fn note_refusal(&mut self, name: Name, build_bytes: usize) {
        let last_used = self.tick();
        self.absences.put(name, Absence { last_used, build_bytes });
    }

    pub fn remove_owner(&mut self, owner: u64) {
        for name in self.names_of_owner.remove(&owner).unwrap_or_default() {
            if let Some(entry) = self.entries.pop(&name) {
                self.discard(entry);
            }
        }
    }

    fn evict(&mut self, name: &Name) {
        let Some(entry) = self.entries.pop(name) else { return };
        if let Some(names) = self.names_of_owner.get_mut(&name.owner) {
            names.remove(name);
            // A set never shrinks by itself, and each owner in turn may have filled the cache.
            names.shrink_to(2 * names.len());
        }
        if let Some(build_bytes) = entry.build_bytes {
            self.absences.put(*name, Absence { last_used: entry.last_used, build_bytes });
        }
        self.discard(entry);
    }

    fn discard(&mut self, entry: Entry) {
        self.used -= entry.bytes;
        self.released.push(entry.value);
    }

    fn tick(&mut self) -> Tick {
        self.now += 1;
        self.now
    }
}
