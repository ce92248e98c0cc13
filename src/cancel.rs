//! Stops work whose answer nobody waits for any more.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::error::{Error, Result};

/// A flag that is cheap enough to read before every distance. The default is never raised.
#[derive(Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    #[inline]
    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_raised() {
            return Err(Error::unavailable("cancelled", "the client left, or its time ran out"));
        }
        Ok(())
    }

    /// Raises the flag when the guard is dropped, as it is with a request's future.
    pub fn on_drop(&self) -> CancelOnDrop {
        CancelOnDrop(self.clone())
    }
}

pub struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.0.store(true, Relaxed);
    }
}

/// How far a long job has got.
#[derive(Default)]
pub struct Progress {
    done: AtomicUsize,
    /// 0 while unknown.
    total: AtomicUsize,
    pub cancel: Cancel,
}

impl Progress {
    /// Fails once the job is cancelled.
    pub fn report(&self, done: usize, total: usize) -> Result<()> {
        self.done.store(done, Relaxed);
        self.total.store(total, Relaxed);
        self.cancel.check()
    }

    pub fn done(&self) -> usize {
        self.done.load(Relaxed)
    }

    pub fn total(&self) -> Option<usize> {
        Some(self.total.load(Relaxed)).filter(|&total| total > 0)
    }
}
