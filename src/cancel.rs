//! Stops work whose answer nobody waits for any more.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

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
