//! Threads for work that must not run on tokio's. Each kind of work has its own queue, so none can
//! starve another.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

use crate::error::{Error, Result};

pub struct Pools {
    pub search: ThreadPool,
    /// Queries that bring a file to decode, or much JSON to parse.
    pub query_files: ThreadPool,
    /// Parsing and decoding of uploads. Uploads are refused before they start, so that none fails
    /// halfway.
    pub extract: ThreadPool,
    /// Duplicates and analysis.
    pub analysis: ThreadPool,
    /// Applying commits.
    pub write: ThreadPool,
    /// Merges, training and snapshots.
    pub rebuild: ThreadPool,
}

impl Pools {
    pub fn new(threads: usize) -> Result<Self> {
        let unbounded = Semaphore::MAX_PERMITS;
        Ok(Self {
            search: ThreadPool::new("search", threads, 1024 + 64 * threads, 0)?,
            query_files: ThreadPool::new("query_files", threads, 64 * threads, 0)?,
            extract: ThreadPool::new("extract", threads, unbounded, 5)?,
            analysis: ThreadPool::new("analysis", threads, 4 * threads, 10)?,
            write: ThreadPool::new("write", threads, unbounded, 0)?,
            rebuild: ThreadPool::new("rebuild", threads, unbounded, 10)?,
        })
    }

    pub fn all(&self) -> [&ThreadPool; 6] {
        [&self.search, &self.query_files, &self.extract, &self.analysis, &self.write, &self.rebuild]
    }
}

pub struct ThreadPool {
    pub name: &'static str,
    threads: rayon::ThreadPool,
    queue: Arc<Mutex<Queue>>,
    places: Arc<Semaphore>,
    capacity: usize,
}

type Job = Box<dyn FnOnce() + Send>;

/// Rayon gets only as many jobs as it has threads. A thread that waits for a part of its job starts
/// any other that it can see, so with a long queue in sight the first job would be buried under
/// later ones.
#[derive(Default)]
struct Queue {
    running: usize,
    waiting: VecDeque<Job>,
}

impl ThreadPool {
    fn new(name: &'static str, threads: usize, capacity: usize, niceness: i32) -> Result<Self> {
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(move |number| format!("{name}-{number}"))
            .start_handler(move |_| yield_to_searches(niceness))
            .build()
            .map_err(|error| {
                Error::internal(format!("cannot start the {name} threads: {error}"))
            })?;
        Ok(Self {
            name,
            threads,
            queue: Arc::default(),
            places: Arc::new(Semaphore::new(capacity)),
            capacity,
        })
    }

    pub fn threads(&self) -> usize {
        self.threads.current_num_threads()
    }

    /// Jobs waiting or running.
    pub fn depth(&self) -> usize {
        self.capacity - self.places.available_permits()
    }

    /// Runs a job, or refuses it when the queue is full. A job whose caller has gone by its turn is
    /// skipped.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let full = |_| {
            Error::unavailable(
                "overloaded",
                format!("the {} queue is full; try again shortly", self.name),
            )
        };
        let place = self.places.clone().try_acquire_owned().map_err(full)?;
        let (sender, receiver) = oneshot::channel();
        self.submit(Box::new(move || {
            if !sender.is_closed()
                && let Ok(result) = catch_unwind(AssertUnwindSafe(job))
            {
                drop(place);
                sender.send(result).ok();
            }
        }));
        receiver.await.unwrap_or_else(|_| {
            Err(Error::internal(format!("a {} job failed; see the log", self.name)))
        })
    }

    fn submit(&self, job: Job) {
        let mut queue = self.queue.lock();
        if queue.running == self.threads() {
            return queue.waiting.push_back(job);
        }
        queue.running += 1;
        drop(queue);
        let queue = self.queue.clone();
        self.threads.spawn(|| work(job, queue));
    }
}

fn work(job: Job, shared: Arc<Mutex<Queue>>) {
    job();
    let mut queue = shared.lock();
    let Some(next) = queue.waiting.pop_front() else {
        queue.running -= 1;
        return;
    };
    drop(queue);
    // Not a loop, since this thread may have a job of its own to return to.
    rayon::spawn(|| work(next, shared));
}

/// Only Linux gives each thread a priority of its own.
fn yield_to_searches(_niceness: i32) {
    // SAFETY: `nice` takes a number and touches no memory.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::nice(_niceness);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn jobs_that_split_are_not_buried_under_later_ones() {
        let pool = ThreadPool::new("test", 3, 1000, 0).unwrap();
        let open = Arc::new(AtomicUsize::new(0));
        let jobs = (0..60).map(|number| {
            let open = open.clone();
            pool.run(move || {
                let at_once = open.fetch_add(1, SeqCst) + 1;
                let pause = |micros| std::thread::sleep(Duration::from_micros(micros));
                for _ in 0..=number % 5 {
                    rayon::join(|| pause(100), || pause(500));
                }
                open.fetch_sub(1, SeqCst);
                Ok(at_once)
            })
        });
        let most = futures_util::future::try_join_all(jobs).await.unwrap().into_iter().max();
        assert!(most <= Some(3), "{most:?} jobs were open at once");
    }
}
