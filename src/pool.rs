//! Threads for work that must not run on tokio's. Each kind of work has its own queue, so none can
//! starve another.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit, oneshot};
use tokio::time::timeout;

use crate::cancel::Cancel;
use crate::error::{Error, Result};

/// A search that has run for this long is slow, and stops keeping others from starting.
const SLOW: Duration = Duration::from_millis(30);
/// The slow searches that may run for each thread.
const SLOW_SEARCHES: usize = 2;

pub struct Pools {
    pub search: ThreadPool,
    /// Queries that bring a file to decode, or much JSON to parse.
    pub query_files: ThreadPool,
    /// Parsing and decoding of uploads. Uploads are refused before they start, so that none fails
    /// halfway.
    pub extract: ThreadPool,
    /// Duplicates and analysis.
    pub analysis: ThreadPool,
    /// Applying commits. Every job is short, since any collection may be waiting.
    pub write: ThreadPool,
    /// Indexing the items of large commits.
    pub index: ThreadPool,
    /// Merges, training and snapshots.
    pub rebuild: ThreadPool,
}

impl Pools {
    pub fn new(threads: usize) -> Result<Self> {
        let unbounded = Semaphore::MAX_PERMITS;
        let pool = |name, capacity, niceness| ThreadPool::new(name, threads, 0, capacity, niceness);
        Ok(Self {
            search: ThreadPool::new(
                "search",
                threads,
                SLOW_SEARCHES * threads,
                1024 + 64 * threads,
                0,
            )?,
            query_files: pool("query_files", 64 * threads, 0)?,
            extract: pool("extract", unbounded, 5)?,
            analysis: pool("analysis", 4 * threads, 10)?,
            write: pool("write", unbounded, 0)?,
            index: pool("index", unbounded, 0)?,
            rebuild: pool("rebuild", unbounded, 10)?,
        })
    }

    pub fn all(&self) -> [&ThreadPool; 7] {
        [
            &self.search,
            &self.query_files,
            &self.extract,
            &self.analysis,
            &self.write,
            &self.index,
            &self.rebuild,
        ]
    }
}

/// Runs a job that mostly waits, or of which few can be asked for at a time.
pub async fn on_own_thread<T: Send + 'static>(
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(job).await.map_err(|error| Error::internal(error.to_string()))?
}

pub struct ThreadPool {
    pub name: &'static str,
    threads: rayon::ThreadPool,
    /// How many jobs run at once, slow ones apart.
    width: usize,
    /// One for each further thread, which only a slow job may have.
    spare: Semaphore,
    queue: Arc<Mutex<Queue>>,
    places: Arc<Semaphore>,
    capacity: usize,
}

type Job = Box<dyn FnOnce() + Send>;

/// Rayon gets only as many jobs as it has threads. A thread that waits for a part of its job starts
/// any other that it can see, so with a long queue in sight the first job would be buried under
/// later ones.
struct Queue {
    running: usize,
    /// How many may run just now.
    allowed: usize,
    waiting: VecDeque<Job>,
}

impl ThreadPool {
    fn new(
        name: &'static str,
        width: usize,
        spare: usize,
        capacity: usize,
        niceness: i32,
    ) -> Result<Self> {
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(width + spare)
            .thread_name(move |number| format!("{name}-{number}"))
            .start_handler(move |_| yield_to_searches(niceness))
            .build()
            .map_err(|error| {
                Error::internal(format!("cannot start the {name} threads: {error}"))
            })?;
        Ok(Self {
            name,
            threads,
            width,
            spare: Semaphore::new(spare),
            queue: Arc::new(Mutex::new(Queue {
                running: 0,
                allowed: width,
                waiting: VecDeque::new(),
            })),
            places: Arc::new(Semaphore::new(capacity)),
            capacity,
        })
    }

    pub fn threads(&self) -> usize {
        self.width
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

    /// Runs a job that is told when its caller has gone, and that may turn out to be slow. A slow
    /// job moves aside. If too many have, it is stopped, and started again in its turn among them.
    pub async fn run_fairly<T: Send + 'static>(
        &self,
        job: impl Fn(&Cancel) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let job = Arc::new(job);
        let attempt = |started: Arc<OnceLock<Instant>>| {
            let job = job.clone();
            async move {
                let cancel = Cancel::default();
                let _waiting = cancel.on_drop();
                self.run(move || {
                    started.get_or_init(Instant::now);
                    job(&cancel)
                })
                .await
            }
        };
        {
            let started = Arc::new(OnceLock::new());
            let mut first = pin!(attempt(started.clone()));
            loop {
                let spent = started.get().map_or(Duration::ZERO, Instant::elapsed);
                let Some(left) = SLOW.checked_sub(spent) else { break };
                if let Ok(result) = timeout(left, &mut first).await {
                    return result;
                }
            }
            if let Ok(thread) = self.spare.try_acquire() {
                let _aside = self.widen(thread);
                return first.await;
            }
        }
        let thread = self.spare.acquire().await.expect("the semaphore is never closed");
        let _aside = self.widen(thread);
        attempt(Arc::default()).await
    }

    /// Lets one more job run for as long as the guard lives.
    fn widen<'a>(&'a self, thread: SemaphorePermit<'a>) -> Widened<'a> {
        let mut queue = self.queue.lock();
        queue.allowed += 1;
        let next = queue.waiting.pop_front();
        drop(queue);
        next.into_iter().for_each(|job| self.submit(job));
        Widened { queue: &self.queue, _thread: thread }
    }

    fn submit(&self, job: Job) {
        let mut queue = self.queue.lock();
        if queue.running >= queue.allowed {
            return queue.waiting.push_back(job);
        }
        queue.running += 1;
        drop(queue);
        let queue = self.queue.clone();
        self.threads.spawn(|| work(job, queue));
    }
}

struct Widened<'a> {
    queue: &'a Mutex<Queue>,
    _thread: SemaphorePermit<'a>,
}

impl Drop for Widened<'_> {
    fn drop(&mut self) {
        self.queue.lock().allowed -= 1;
    }
}

fn work(job: Job, shared: Arc<Mutex<Queue>>) {
    job();
    let mut queue = shared.lock();
    let next = if queue.running <= queue.allowed { queue.waiting.pop_front() } else { None };
    let Some(next) = next else {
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

    use super::*;

    #[tokio::test]
    async fn endless_jobs_keep_no_quick_one_waiting_and_stop_with_their_callers() {
        let pool = ThreadPool::new("test", 1, 2, 1000, 0).unwrap();
        let running = Arc::new(AtomicUsize::new(0));
        let endless = (0..6).map(|_| {
            let running = running.clone();
            pool.run_fairly(move |cancel| {
                running.fetch_add(1, SeqCst);
                while !cancel.is_raised() {
                    std::thread::sleep(Duration::from_millis(1));
                }
                running.fetch_sub(1, SeqCst);
                cancel.check()
            })
        });
        tokio::select! {
        biased;
        _ = futures_util::future::join_all(endless) => panic!("an endless job ended"),
        quick = pool.run_fairly(|_| Ok(7)) => assert_eq!(quick.unwrap(), 7),
        }
        while running.load(SeqCst) > 0 {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    #[tokio::test]
    async fn jobs_that_split_are_not_buried_under_later_ones() {
        let pool = ThreadPool::new("test", 3, 0, 1000, 0).unwrap();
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
