//! How large a picture may be, and how much memory all running decodes may hold together.

use parking_lot::{Condvar, Mutex};

use super::canvas::reduced_size;
use super::errors::damaged;
use crate::error::{Error, Result};

const MAX_PIXELS: usize = 300_000_000;
const MAX_SIDE: usize = 250_000;

/// A canvas holds a few copies of the reduced picture, and a few rows at full width.
const BYTES_PER_REDUCED_PIXEL: usize = 24;
const BYTES_PER_COLUMN: usize = 128;
/// What any decoder needs for its tables.
const TABLE_BYTES: usize = 1 << 20;

static BUDGET: DecodeBudget = DecodeBudget::new(1 << 30);

/// Sets the memory that all running decodes may hold together. It is 1 GiB until this is called.
pub fn set_memory_budget(bytes: usize) {
    BUDGET.state.lock().total = bytes;
    BUDGET.changed.notify_all();
}

/// Refuses a size past the limits, and returns the number of pixels.
pub fn check([width, height]: [usize; 2]) -> Result<usize> {
    if width == 0 || height == 0 {
        return Err(damaged(format!("its size is {width}×{height} pixels")));
    }
    if width.max(height) > MAX_SIDE || width * height > MAX_PIXELS {
        return Err(Error::too_large(format!(
            "it has {width}×{height} pixels, and the limit is {} megapixels and {MAX_SIDE} pixels a side",
            MAX_PIXELS / 1_000_000
        )));
    }
    Ok(width * height)
}

/// Checks the size, then waits for room for a canvas and for what `decoder_bytes` makes of the
/// number of pixels.
pub fn admit(
    size: [usize; 2],
    sides: &[usize],
    decoder_bytes: impl FnOnce(usize) -> usize,
) -> Result<Held<'static>> {
    let pixels = check(size)?;
    let canvas_bytes = sides.iter().map(|&side| {
        let [width, height] = reduced_size(size, side);
        BYTES_PER_REDUCED_PIXEL * width * height + BYTES_PER_COLUMN * size[0]
    });
    let own_bytes = canvas_bytes.sum::<usize>() + TABLE_BYTES;
    BUDGET.reserve(decoder_bytes(pixels).saturating_add(own_bytes))
}

struct DecodeBudget {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    total: usize,
    held: usize,
    /// Decodes start in the order they asked, so a stream of small ones cannot starve a large one.
    next_ticket: u64,
    serving: u64,
}

/// Memory that counts against the budget until this is dropped.
pub struct Held<'a> {
    budget: &'a DecodeBudget,
    bytes: usize,
}

impl DecodeBudget {
    const fn new(total: usize) -> Self {
        Self {
            state: Mutex::new(State { total, held: 0, next_ticket: 0, serving: 0 }),
            changed: Condvar::new(),
        }
    }

    fn reserve(&self, bytes: usize) -> Result<Held<'_>> {
        let mut state = self.state.lock();
        if bytes > state.total {
            return Err(Error::too_large(format!(
                "decoding it needs about {} MiB of memory, and the limit is {} MiB",
                bytes.div_ceil(1 << 20),
                state.total >> 20
            )));
        }
        let ticket = state.next_ticket;
        state.next_ticket += 1;
        // An idle budget admits anything in the queue, in case it was lowered meanwhile.
        self.changed.wait_while(&mut state, |s| {
            s.serving != ticket || (s.held > 0 && s.held + bytes > s.total)
        });
        state.serving += 1;
        state.held += bytes;
        self.changed.notify_all();
        Ok(Held { budget: self, bytes })
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.budget.state.lock().held -= self.bytes;
        self.budget.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::thread;

    use super::*;
    use crate::error::Kind;

    #[test]
    fn decodes_together_stay_within_the_budget() {
        let budget = &DecodeBudget::new(100);
        let in_use = &AtomicUsize::new(0);
        thread::scope(|scope| {
            for bytes in [10, 35, 60, 100] {
                scope.spawn(move || {
                    for _ in 0..50 {
                        let _held = budget.reserve(bytes).unwrap();
                        assert!(in_use.fetch_add(bytes, SeqCst) + bytes <= 100);
                        thread::yield_now();
                        in_use.fetch_sub(bytes, SeqCst);
                    }
                });
            }
        });
        assert_eq!(budget.state.lock().held, 0);
    }

    #[test]
    fn a_decode_that_can_never_fit_is_refused() {
        let error = DecodeBudget::new(8 << 20).reserve(9 << 20).err().unwrap();
        assert_eq!(error.kind, Kind::TooLarge);
        assert!(error.message.contains("limit is 8 MiB"), "{error}");
    }
}
