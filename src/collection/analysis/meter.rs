//! Adds up the progress of many threads. A step is about the work of one estimated distance.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::cancel::Progress;
use crate::error::Result;

/// The steps that an exact distance takes.
pub const EXACT: usize = 4;

pub struct Meter<'a> {
    progress: &'a Progress,
    done: AtomicUsize,
    total: usize,
}

impl<'a> Meter<'a> {
    pub fn new(progress: &'a Progress, total: usize) -> Self {
        Self { progress, done: AtomicUsize::new(0), total }
    }

    /// Fails when the analysis should stop.
    pub fn advance(&self, steps: usize) -> Result<()> {
        self.progress.report(self.done.fetch_add(steps, Relaxed) + steps, self.total)
    }
}
