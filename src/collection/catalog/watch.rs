//! Follows what other replicas do to the database, and decides when this one is ready.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::open::OpenCollections;
use crate::collection::handle::Collection;
use crate::collection::schema::StoredSchema;
use crate::error::{Error, Kind, Result};
use crate::store::{Changed, Head};

/// After so long without news, one small question shows whether the database is still there.
const PROBE_AFTER: Duration = Duration::from_secs(1);
/// Between attempts at a collection that this replica cannot open.
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// A new replica waits this long for its indexes. After that, slow answers are better than none.
const INDEX_PATIENCE: Duration = Duration::from_secs(600);
/// Catching up is over once a round takes less than this.
const SHORT_ROUND: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Readiness {
    has_caught_up: AtomicBool,
    is_retiring: AtomicBool,
}

impl Readiness {
    pub fn is_ready(&self) -> bool {
        self.has_caught_up.load(Ordering::Acquire) && !self.is_retiring.load(Ordering::Acquire)
    }

    pub fn retire(&self) {
        self.is_retiring.store(true, Ordering::Release);
    }
}

pub struct Watcher {
    open: Arc<OpenCollections>,
    readiness: Arc<Readiness>,
    /// Whether reads fail without the database, so that the replica is not ready then.
    needs_database: bool,
    /// The names that are being opened in the background.
    opening: Arc<Mutex<BTreeSet<String>>>,
    /// The open collection that the last probe asked about.
    probed: String,
    /// What was last logged of a failure that has not ended.
    complaint: Option<String>,
}

impl Watcher {
    pub fn new(
        open: Arc<OpenCollections>,
        readiness: Arc<Readiness>,
        needs_database: bool,
    ) -> Self {
        let opening = Arc::default();
        Self { open, readiness, needs_database, opening, probed: String::new(), complaint: None }
    }

    pub async fn run(mut self) {
        while let Err(error) = self.start().await {
            self.complain(&error).await;
        }
        self.readiness.has_caught_up.store(true, Ordering::Release);
        if !self.open.services.store.is_shared() {
            return;
        }
        loop {
            self.complaint = None;
            tracing::info!("caught up with the database");
            let mut failure = self.follow().await;
            while let Err(error) = failure {
                self.readiness.has_caught_up.fetch_and(!self.needs_database, Ordering::AcqRel);
                self.complain(&error).await;
                failure = self.catch_up().await;
            }
            self.readiness.has_caught_up.store(true, Ordering::Release);
        }
    }

    async fn complain(&mut self, error: &Error) {
        if self.complaint.replace(error.message.clone()).as_ref() != Some(&error.message) {
            let what =
                if error.kind == Kind::NoModel { "get a model" } else { "follow the database" };
            tracing::warn!(%error, "cannot {what}, and will keep trying");
        }
        if error.kind == Kind::NoModel {
            sleep(RETRY_AFTER).await;
        } else {
            timeout(PROBE_AFTER, self.open.services.store.changed()).await.ok();
        }
    }

    /// Gets all that it takes to answer at full speed.
    async fn start(&self) -> Result<()> {
        let heads = self.open.open_largest().await?;
        let open = self.open.all();
        try_join_all(open.iter().map(|collection| collection.follower.sync())).await?;
        for head in &heads {
            self.load_models(head).await?;
        }
        if self.open.services.store.is_shared() {
            timeout(INDEX_PATIENCE, wait_for_indexes(open)).await.ok();
        }
        self.catch_up().await
    }

    async fn load_models(&self, head: &Head) -> Result<()> {
        let settings = StoredSchema::parse(&head.definition)?.settings();
        self.open.services.load(settings.models()).await
    }

    /// Writes go on while a replica loads, so it takes further rounds for as long as they get
    /// shorter.
    async fn catch_up(&self) -> Result<()> {
        let mut last = Duration::MAX;
        loop {
            let started = Instant::now();
            let behind = self.compare_all().await?;
            try_join_all(behind.iter().map(|collection| collection.follower.sync())).await?;
            let took = started.elapsed();
            if took < SHORT_ROUND || took >= last {
                return Ok(());
            }
            last = took;
        }
    }

    /// Acts on news until the database fails. What that costs does not depend on how many
    /// collections there are.
    async fn follow(&mut self) -> Result<()> {
        let store = self.open.services.store.clone();
        loop {
            let names = match timeout(PROBE_AFTER, store.changed()).await {
                Ok(Changed::Named(names)) => names,
                Ok(Changed::Any) => {
                    self.compare_all().await?;
                    continue;
                }
                // Asking about each open collection in turn also makes up for lost announcements.
                Err(_) => {
                    self.probed = self.open.name_after(&self.probed).unwrap_or_default();
                    BTreeSet::from([self.probed.clone()])
                }
            };
            for name in names {
                let head = store.head(&name).await?;
                self.compare(&name, head.as_ref(), true);
            }
        }
    }

    /// Returns the open collections that lack commits.
    async fn compare_all(&self) -> Result<Vec<Arc<Collection>>> {
        let open = self.open.all();
        let heads = self.open.services.store.heads().await?;
        let mut names: HashMap<_, _> =
            open.iter().map(|collection| (collection.name(), None)).collect();
        names.extend(heads.iter().map(|head| (head.name.as_str(), Some(head))));
        Ok(names.into_iter().filter_map(|(name, head)| self.compare(name, head, false)).collect())
    }

    /// Starts whatever brings a name in step with its head. Returns its collection if that is open
    /// and lacks commits.
    fn compare(&self, name: &str, head: Option<&Head>, is_news: bool) -> Option<Arc<Collection>> {
        match (self.open.peek(name), head) {
            (Some(open), Some(head)) if open.uuid() == head.uuid => {
                let is_behind = open.generation().position != Some(head.position);
                return is_behind.then_some(open).inspect(|open| open.follower.nudge());
            }
            (Some(_), _) => self.open_aside(name),
            (None, Some(head)) if self.open.is_worth_opening(head, is_news) => {
                self.open_aside(name)
            }
            (None, None) if !name.is_empty() => self.open.untidy.notify_one(),
            (None, _) => {}
        }
        None
    }

    /// Opening a collection can be slow or fail, as when it needs a newer release. Neither may hold
    /// up the rest.
    fn open_aside(&self, name: &str) {
        if !self.opening.lock().insert(name.to_owned()) {
            return;
        }
        let open = self.open.clone();
        let opening = self.opening.clone();
        let name = name.to_owned();
        self.open.spawn(async move {
            let opened = open.reconcile(&name).await;
            if let Err(error) = &opened
                && error.kind != Kind::Unavailable
            {
                tracing::warn!(collection = name, %error, "cannot open a collection");
                sleep(RETRY_AFTER).await;
            }
            opening.lock().remove(&name);
            // News that came meanwhile was passed over.
            if let Ok(Some(collection)) = opened {
                collection.follower.nudge();
                let models = collection.generation().schema.settings.models();
                drop(collection);
                open.services.load(models).await.ok();
            }
        });
    }
}

/// Without its indexes a new replica would scan, and hold up its share of every client's searches.
async fn wait_for_indexes(collections: Vec<Arc<Collection>>) {
    for collection in collections {
        let specs: Vec<_> = collection.generation().schema.indexes().cloned().collect();
        collection.maintainer.wait_for(&specs).await.ok();
    }
}
