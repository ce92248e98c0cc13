//! Follows what other replicas do to the database, and decides when this one is ready.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use tokio::time::{sleep, timeout};

use super::Catalog;
use crate::collection::Collection;
use crate::error::{Kind, Result};

const POLL: Duration = Duration::from_secs(1);
/// Between attempts at a collection that this replica cannot open.
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// A new replica waits this long for its index. After that, slow answers are better than none.
const INDEX_PATIENCE: Duration = Duration::from_secs(600);

/// How this replica differs from the database, by collection name.
#[derive(Default)]
struct Differences {
    /// Created, dropped or restored elsewhere.
    replaced: Vec<String>,
    /// Lacking commits. Each has been told to catch up.
    behind: Vec<String>,
}

impl Catalog {
    /// Agrees with the database on which collections there are. Returns the names of those that may
    /// lack commits.
    pub(super) async fn refresh(self: &Arc<Self>) -> Result<Vec<String>> {
        let Differences { replaced, behind } = self.differences().await?;
        for name in &replaced {
            self.adopt(name).await?;
        }
        self.listed.store(true, Ordering::Release);
        Ok([replaced, behind].concat())
    }

    async fn differences(&self) -> Result<Differences> {
        let mut open: BTreeMap<_, _> = self.open.read().clone();
        let mut differences = Differences::default();
        for head in self.services.store.heads().await? {
            match open.remove(&head.name).filter(|known| known.uuid == head.uuid) {
                None => differences.replaced.push(head.name),
                Some(known)
                    if known.generation().position == Some(head.position) && known.is_loaded() => {}
                Some(known) => {
                    known.nudge();
                    differences.behind.push(head.name);
                }
            }
        }
        differences.replaced.extend(open.into_keys());
        Ok(differences)
    }

    pub(super) async fn watch(self: Arc<Self>) {
        let (store, adopting) = (&self.services.store, Arc::default());
        let (mut starting, mut complaint) = (store.is_shared(), None);
        loop {
            let follow = async {
                if !self.ready.load(Ordering::Acquire) {
                    self.catch_up(starting).await?;
                }
                self.differences().await
            };
            match follow.await {
                Ok(Differences { replaced, .. }) => {
                    self.ready.store(true, Ordering::Release);
                    if !store.is_shared() {
                        return;
                    }
                    if complaint.take().is_some() || starting {
                        tracing::info!("caught up with the database");
                    }
                    starting = false;
                    replaced.into_iter().for_each(|name| self.adopt_aside(name, &adopting));
                }
                Err(error) => {
                    self.ready.fetch_and(!self.checks_reads, Ordering::AcqRel);
                    if complaint.replace(error.message.clone()).as_ref() != Some(&error.message) {
                        tracing::warn!(%error, "cannot follow the database, and will keep trying");
                    }
                }
            }
            timeout(POLL, store.changed()).await.ok();
        }
    }

    /// Opening a collection can be slow or fail, as when it needs a model or a newer release.
    /// Neither may hold up the rest.
    fn adopt_aside(
        self: &Arc<Self>,
        name: String,
        adopting: &Arc<parking_lot::Mutex<BTreeSet<String>>>,
    ) {
        if !adopting.lock().insert(name.clone()) {
            return;
        }
        let (this, adopting) = (self.clone(), adopting.clone());
        self.tasks.spawn(self.closed.clone().run_until_cancelled_owned(async move {
            if let Err(error) = this.adopt(&name).await
                && error.kind != Kind::Unavailable
            {
                tracing::warn!(collection = name, %error, "cannot open a collection");
                sleep(RETRY_AFTER).await;
            }
            adopting.lock().remove(&name);
        }));
    }

    /// Writes go on while a replica loads, so it takes further rounds for as long as they get
    /// shorter.
    async fn catch_up(self: &Arc<Self>, starting: bool) -> Result<()> {
        let mut last = Duration::MAX;
        loop {
            let started = Instant::now();
            let Differences { replaced, behind } = self.differences().await?;
            let catch_up = async |name: &String| match self.adopt(name).await {
                Ok(Some(collection)) => collection.sync().await,
                Err(error) if starting || error.kind == Kind::Unavailable => Err(error),
                // A replica that has been serving is not withdrawn for one collection that it
                // cannot open.
                _ => Ok(()),
            };
            try_join_all(replaced.iter().chain(&behind).map(catch_up)).await?;
            self.listed.store(true, Ordering::Release);
            let took = started.elapsed();
            if starting && last == Duration::MAX {
                timeout(INDEX_PATIENCE, self.wait_for_indexes()).await.ok();
            }
            if started.elapsed() < POLL || took >= last {
                return Ok(());
            }
            last = started.elapsed();
        }
    }

    /// Without its index a new replica would scan, and hold up its share of every client's
    /// searches.
    async fn wait_for_indexes(&self) {
        for collection in self.known() {
            while !is_indexed(&collection) && !collection.closed.is_cancelled() {
                sleep(Duration::from_millis(50)).await;
            }
        }
    }
}

/// Whether searches prune as far as they can. Unlike `is_ready`, it also comes true under heavy
/// writes.
fn is_indexed(collection: &Collection) -> bool {
    let generation = collection.generation();
    let lens = &generation.setup.lens;
    let mut views = generation.parts.iter().map(|part| part.segment.existing_view(lens));
    lens.bound.is_none()
        || views.all(|view| view.is_some_and(|view| view.table.basis().is_some()))
        || collection.is_ready()
}
