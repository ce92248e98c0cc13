//! Adds up the progress of many threads. A step is about the work of one estimated distance.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::collection::Progress;
use crate::error::Result;

/// The steps that an exact distance takes.
pub const EXACT: usize = 4;

pub struct Meter<'a> {
    progress: Progress<'a>,
    done: AtomicUsize,
    total: usize,
}

impl<'a> Meter<'a> {
    pub fn new(progress: Progress<'a>, total: usize) -> Self {
        Self { progress, done: AtomicUsize::new(0), total }
    }

    /// Fails when the analysis should stop.
    pub fn advance(&self, steps: usize) -> Result<()> {
        (self.progress)(self.done.fetch_add(steps, Relaxed) + steps, self.total)
    }
}
