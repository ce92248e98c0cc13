//! The collections of a server, kept in step with the database.

mod watch;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use futures_util::future::{join_all, try_join_all};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::maintain::Upkeep;
use super::snapshot::{self, Loaded};
use super::{Collection, Generation, Services, Setup};
use crate::error::{Error, Kind, Result};
use crate::store::Head;
use crate::store::folder::Folder;

const TIDY_EVERY: Duration = Duration::from_secs(60);
/// Requests that may wait for one collection's writer, and for its follower.
const QUEUE: usize = 4096;

/// What a read on one replica must see of the writes on others.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Consistency {
    /// Every acknowledged write. Reads fail while the database is out of reach
    Strong,
    /// Whatever has arrived, usually within milliseconds. Reads never wait for the database
    Eventual,
}

pub struct Catalog {
    pub services: Arc<Services>,
    /// Whether each read must first ask the database for the newest version.
    checks_reads: bool,
    open: RwLock<BTreeMap<String, Arc<Collection>>>,
    /// For each name, a lock that is held from reading its head to acting on it, so that an older
    /// view never undoes a newer one.
    reconciling: Mutex<BTreeMap<String, Weak<tokio::sync::Mutex<()>>>>,
    /// Whether the database has ever said which collections there are.
    listed: AtomicBool,
    ready: AtomicBool,
    retiring: AtomicBool,
    untidy: Notify,
    closed: CancellationToken,
    tasks: TaskTracker,
}

impl Catalog {
    /// Maps each collection's snapshot. They catch up with the database in the background.
    pub async fn open(services: Services, consistency: Consistency) -> Result<Arc<Self>> {
        let catalog = Arc::new(Self {
            checks_reads: services.store.is_shared() && consistency == Consistency::Strong,
            services: Arc::new(services),
            open: RwLock::default(),
            reconciling: Mutex::default(),
            listed: AtomicBool::new(false),
            ready: AtomicBool::new(false),
            retiring: AtomicBool::new(false),
            untidy: Notify::new(),
            closed: CancellationToken::new(),
            tasks: TaskTracker::new(),
        });
        std::fs::create_dir_all(&catalog.services.snapshots)?;
        match catalog.refresh().await {
            Ok(_) => catalog.remove_stray_folders()?,
            // A replica may start before its database. It answers probes meanwhile, and `watch`
            // keeps trying.
            Err(error) if error.kind == Kind::Unavailable && catalog.services.store.is_shared() => {
            }
            Err(error) => return Err(error),
        }
        catalog
            .tasks
            .spawn(catalog.closed.clone().run_until_cancelled_owned(catalog.clone().watch()));
        catalog
            .tasks
            .spawn(catalog.closed.clone().run_until_cancelled_owned(catalog.clone().tidy()));
        Ok(catalog)
    }

    /// Whether this replica has caught up, and can answer reads as consistently as it was told to.
    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Acquire) && !self.retiring.load(Ordering::Acquire)
    }

    /// Stops being ready, so that a load balancer sends no more requests. Those that still come are
    /// served.
    pub fn retire(&self) {
        self.retiring.store(true, Ordering::Release);
    }

    /// The collections as this replica knows them, without asking the database.
    pub fn known(&self) -> Vec<Arc<Collection>> {
        self.open.read().values().cloned().collect()
    }

    pub async fn list(self: &Arc<Self>) -> Result<Vec<Arc<Collection>>> {
        let asks = self.checks_reads || !self.listed.load(Ordering::Acquire);
        let behind = if asks { self.refresh().await? } else { vec![] };
        let current = async |known: Arc<Collection>| match known.is_loaded()
            && !behind.contains(&known.name)
        {
            true => Ok(Some(known)),
            false => self.find(&known.name).await,
        };
        Ok(try_join_all(self.known().into_iter().map(current))
            .await?
            .into_iter()
            .flatten()
            .collect())
    }

    pub async fn get(self: &Arc<Self>, name: &str) -> Result<Arc<Collection>> {
        self.find(name).await?.ok_or_else(|| no_collection(name))
    }

    /// The collection, with every write applied that a read must see.
    pub async fn find(self: &Arc<Self>, name: &str) -> Result<Option<Arc<Collection>>> {
        check_name(name)?;
        let mut known = self.named(name);
        let mut current = known.as_ref().is_some_and(|collection| collection.is_loaded());
        if self.checks_reads || (known.is_none() && self.services.store.is_shared()) {
            let head = self.services.store.head(name).await?;
            current &= known.as_ref().and_then(|known| known.generation().position)
                == head.as_ref().map(|h| h.position);
            if known.as_ref().map(|known| known.uuid) != head.map(|head| head.uuid) {
                (known, current) = (self.adopt(name).await?, false);
            }
        }
        while let Some(collection) = known.clone().filter(|_| !current) {
            let Err(error) = collection.sync().await else { break };
            // A restore may have replaced it just now, and then the name was never free.
            if error.kind == Kind::NotFound {
                known = self.adopt(name).await?;
            }
            if known.as_ref().is_some_and(|known| known.uuid == collection.uuid) {
                return Err(error);
            }
        }
        Ok(known)
    }

    /// Creates a collection unless the name is taken. Returns whichever has the name, and whether
    /// it is new.
    pub async fn create(
        self: &Arc<Self>,
        name: &str,
        setup: &Setup,
    ) -> Result<(Arc<Collection>, bool)> {
        check_name(name)?;
        let (owned, settings) = (name.to_owned(), setup.text());
        let ((_, new), collection) =
            self.change(name, async move |store| store.create(&owned, &settings).await).await?;
        let collection = collection.ok_or_else(|| no_collection(name))?;
        collection.sync().await?;
        Ok((collection, new))
    }

    pub async fn drop_collection(self: &Arc<Self>, name: &str) -> Result<()> {
        check_name(name)?;
        let owned = name.to_owned();
        let (found, _) =
            self.change(name, async move |store| store.drop_collection(&owned).await).await?;
        if found { Ok(()) } else { Err(no_collection(name)) }
    }

    /// Stops every task, and writes the snapshots that are behind.
    pub async fn close(&self) {
        self.closed.cancel();
        let behind =
            self.known().into_iter().filter(|collection| !collection.snapshot_age().is_zero());
        for result in
            join_all(behind.map(|collection| async move { collection.snapshot().await })).await
        {
            result.unwrap_or_else(|error| tracing::warn!(%error, "cannot write a last snapshot"));
        }
        self.tasks.close();
        self.tasks.wait().await;
        self.services.store.close().await;
    }

    /// Acts on the database, then makes this replica agree with it about `name`. A dropped request
    /// cannot stop it halfway.
    pub(super) async fn change<T: Send + 'static, F: Future<Output = Result<T>> + Send>(
        self: &Arc<Self>,
        name: &str,
        act: impl FnOnce(Arc<dyn crate::store::Store>) -> F + Send + 'static,
    ) -> Result<(T, Option<Arc<Collection>>)> {
        let (this, name) = (self.clone(), name.to_owned());
        let change = async move {
            let outcome = act(this.services.store.clone()).await;
            let collection = this.reconcile(&name).await?;
            Ok((outcome?, collection))
        };
        self.tasks.spawn(change).await.map_err(|error| Error::internal(error.to_string()))?
    }

    /// Makes this replica agree with the database about which collection has `name`.
    async fn adopt(self: &Arc<Self>, name: &str) -> Result<Option<Arc<Collection>>> {
        Ok(self.change(name, async |_| Ok(())).await?.1)
    }

    fn named(&self, name: &str) -> Option<Arc<Collection>> {
        self.open.read().get(name).cloned()
    }

    fn lock_of(&self, name: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.reconciling.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(name).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(name.to_owned(), Arc::downgrade(&lock));
        lock
    }

    async fn reconcile(&self, name: &str) -> Result<Option<Arc<Collection>>> {
        let _reconciling = self.lock_of(name).lock_owned().await;
        let (known, head) = (self.named(name), self.services.store.head(name).await?);
        if known.as_ref().map(|known| known.uuid) == head.as_ref().map(|head| head.uuid) {
            return Ok(known);
        }
        let new = match head {
            Some(head) => Some(self.start(head).await?),
            None => None,
        };
        match &new {
            Some(new) => self.open.write().insert(name.to_owned(), new.clone()),
            None => self.open.write().remove(name),
        };
        if let Some(old) = known {
            old.dropped.store(true, Ordering::Release);
            old.closed.cancel();
            self.untidy.notify_one();
        }
        Ok(new)
    }

    async fn start(&self, Head { name, uuid, settings, .. }: Head) -> Result<Arc<Collection>> {
        let services = self.services.clone();
        let load = move || {
            let folder = Folder::new(services.snapshots.join(uuid.to_string()));
            if let Some(loaded) = snapshot::load(&folder, uuid, &services.models)? {
                return Ok((folder, loaded));
            }
            let setup = Arc::new(Setup::stored(&settings, &services.models)?);
            Ok((
                folder,
                Loaded {
                    generation: Generation { position: None, setup, parts: vec![] },
                    churn: 0,
                },
            ))
        };
        let (folder, Loaded { generation, churn }) = self.services.pools.write.run(load).await?;
        let ((requests, queue), (syncs, waiters)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
        let collection = Arc::new(Collection {
            name,
            uuid,
            services: self.services.clone(),
            folder,
            upkeep: Mutex::new(Upkeep::new(churn, (Instant::now(), generation.position))),
            current: ArcSwap::from_pointee(generation),
            advancing: Mutex::default(),
            applying: tokio::sync::Mutex::default(),
            loaded: AtomicBool::new(false),
            dropped: AtomicBool::new(false),
            requests,
            syncs,
            changed: Notify::new(),
            closed: self.closed.child_token(),
        });
        self.tasks.spawn(collection.clone().write(queue));
        self.tasks.spawn(
            collection.closed.clone().run_until_cancelled_owned(collection.clone().follow(waiters)),
        );
        self.tasks.spawn(
            collection.closed.clone().run_until_cancelled_owned(collection.clone().maintain()),
        );
        collection.nudge();
        Ok(collection)
    }

    async fn tidy(self: Arc<Self>) {
        loop {
            tokio::time::timeout(TIDY_EVERY, self.untidy.notified()).await.ok();
            self.services
                .store
                .tidy()
                .await
                .unwrap_or_else(|error| tracing::warn!(%error, "cannot prune the log"));
        }
    }

    /// Removes the folders of collections that were dropped while this replica was away.
    fn remove_stray_folders(&self) -> Result<()> {
        let known: Vec<_> = self.known().iter().map(|collection| collection.uuid).collect();
        for entry in std::fs::read_dir(&self.services.snapshots)?.flatten() {
            if entry.file_name().to_string_lossy().parse().is_ok_and(|uuid| !known.contains(&uuid))
            {
                Folder::new(entry.path()).remove();
            }
        }
        Ok(())
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    if (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    {
        return Ok(());
    }
    Err(Error::invalid("invalid_name", "a collection's name is 1 to 64 of a-z, A-Z, 0-9, _ and -")
        .at("collection"))
}

pub fn no_collection(name: &str) -> Error {
    let message = format!(
        "there is no collection `{name}`; create it with PUT /v1/collections/{name}, or upload a picture"
    );
    Error::new(Kind::NotFound, "collection_not_found", message)
}
