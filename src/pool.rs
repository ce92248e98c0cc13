//! Threads for work that must not run on tokio's. Each kind of work has its own queue, so none can starve another.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio::sync::{Semaphore, oneshot};

use crate::error::{Error, Result};

pub struct Pools {
    pub search: Pool,
    /// Queries that bring a file to decode, or much JSON to parse.
    pub query_files: Pool,
    /// Parsing and decoding of uploads. Uploads are refused before they start, so that none fails halfway.
    pub extract: Pool,
    /// Duplicates and analysis.
    pub survey: Pool,
    /// Applying commits.
    pub write: Pool,
    /// Merges, training and snapshots.
    pub rebuild: Pool,
}

impl Pools {
    pub fn new(threads: usize) -> Result<Self> {
        let unbounded = Semaphore::MAX_PERMITS;
        Ok(Self {
            search: Pool::new("search", threads, 1024 + 64 * threads, 0)?,
            query_files: Pool::new("query_files", threads, 64 * threads, 0)?,
            extract: Pool::new("extract", threads, unbounded, 5)?,
            survey: Pool::new("survey", threads, 4 * threads, 10)?,
            write: Pool::new("write", threads, unbounded, 0)?,
            rebuild: Pool::new("rebuild", threads, unbounded, 10)?,
        })
    }

    pub fn all(&self) -> [&Pool; 6] {
        [&self.search, &self.query_files, &self.extract, &self.survey, &self.write, &self.rebuild]
    }
}

pub struct Pool {
    pub name: &'static str,
    threads: rayon::ThreadPool,
    places: Arc<Semaphore>,
    capacity: usize,
}

impl Pool {
    fn new(name: &'static str, threads: usize, capacity: usize, niceness: i32) -> Result<Self> {
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(move |number| format!("{name}-{number}"))
            .start_handler(move |_| yield_to_searches(niceness))
            .build()
            .map_err(|error| Error::internal(format!("cannot start the {name} threads: {error}")))?;
        Ok(Self { name, threads, places: Arc::new(Semaphore::new(capacity)), capacity })
    }

    pub fn threads(&self) -> usize {
        self.threads.current_num_threads()
    }

    /// Jobs waiting or running.
    pub fn depth(&self) -> usize {
        self.capacity - self.places.available_permits()
    }

    /// Runs a job, or refuses it when the queue is full. A job whose caller has gone by its turn is skipped.
    pub async fn run<T: Send + 'static>(&self, job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let full = |_| Error::unavailable("overloaded", format!("the {} queue is full; try again shortly", self.name));
        let place = self.places.clone().try_acquire_owned().map_err(full)?;
        let (sender, receiver) = oneshot::channel();
        self.threads.spawn_fifo(move || {
            if !sender.is_closed()
                && let Ok(result) = catch_unwind(AssertUnwindSafe(job))
            {
                drop(place);
                sender.send(result).ok();
            }
        });
        receiver.await.unwrap_or_else(|_| Err(Error::internal(format!("a {} job failed; see the log", self.name))))
    }
}

/// Only Linux gives each thread a priority of its own.
fn yield_to_searches(_niceness: i32) {
    // SAFETY: `nice` takes a number and touches no memory.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::nice(_niceness);
    }
}
