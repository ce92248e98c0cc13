//! The collections of a server, kept in step with the database.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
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

const POLL: Duration = Duration::from_secs(1);
const TIDY_EVERY: Duration = Duration::from_secs(60);
/// Writes that may wait for one collection's writer.
const WRITE_QUEUE: usize = 4096;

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
    /// Held from reading a head to acting on it, so that an older view never undoes a newer one.
    reconciling: tokio::sync::Mutex<()>,
    ready: AtomicBool,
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
            reconciling: tokio::sync::Mutex::default(),
            ready: AtomicBool::new(false),
            untidy: Notify::new(),
            closed: CancellationToken::new(),
            tasks: TaskTracker::new(),
        });
        std::fs::create_dir_all(&catalog.services.snapshots)?;
        catalog.refresh().await?;
        catalog.remove_stray_folders()?;
        catalog.tasks.spawn(catalog.closed.clone().run_until_cancelled_owned(catalog.clone().watch()));
        catalog.tasks.spawn(catalog.closed.clone().run_until_cancelled_owned(catalog.clone().tidy()));
        Ok(catalog)
    }

    /// Whether this replica has caught up, and can answer reads as consistently as it was told to.
    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Acquire)
    }

    /// The collections as this replica knows them, without asking the database.
    pub fn known(&self) -> Vec<Arc<Collection>> {
        self.open.read().values().cloned().collect()
    }

    pub async fn list(self: &Arc<Self>) -> Result<Vec<Arc<Collection>>> {
        if self.checks_reads {
            self.refresh().await?;
        }
        let known = self.known();
        let behind = known.iter().filter(|collection| self.checks_reads || !collection.is_loaded());
        for result in join_all(behind.map(|collection| collection.sync())).await {
            result.or_else(|error| if error.kind == Kind::NotFound { Ok(()) } else { Err(error) })?;
        }
        Ok(known)
    }

    pub async fn get(self: &Arc<Self>, name: &str) -> Result<Arc<Collection>> {
        self.find(name).await?.ok_or_else(|| no_collection(name))
    }

    /// The collection, with every write applied that a read must see.
    pub async fn find(self: &Arc<Self>, name: &str) -> Result<Option<Arc<Collection>>> {
        check_name(name)?;
        let mut known = self.open.read().get(name).cloned();
        let mut current = known.as_ref().is_some_and(|collection| collection.is_loaded());
        if self.checks_reads || (known.is_none() && self.services.store.is_shared()) {
            let head = self.services.store.head(name).await?;
            current &=
                known.as_ref().and_then(|known| known.generation().position) == head.as_ref().map(|h| h.position);
            if known.as_ref().map(|known| known.uuid) != head.map(|head| head.uuid) {
                (known, current) = (self.change(name, async |_| Ok(())).await?.1, false);
            }
        }
        if let Some(collection) = known.as_ref().filter(|_| !current) {
            collection.sync().await?;
        }
        Ok(known)
    }

    /// Creates a collection unless the name is taken. Returns whichever has the name, and whether it is new.
    pub async fn create(self: &Arc<Self>, name: &str, setup: &Setup) -> Result<(Arc<Collection>, bool)> {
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
        let (found, _) = self.change(name, async move |store| store.drop_collection(&owned).await).await?;
        if found { Ok(()) } else { Err(no_collection(name)) }
    }

    /// Stops every task, and writes the snapshots that are behind.
    pub async fn close(&self) {
        self.closed.cancel();
        let behind = self.known().into_iter().filter(|collection| !collection.snapshot_age().is_zero());
        for result in join_all(behind.map(async |collection| collection.snapshot().await)).await {
            result.unwrap_or_else(|error| tracing::warn!(%error, "cannot write a last snapshot"));
        }
        self.tasks.close();
        self.tasks.wait().await;
        self.services.store.close().await;
    }

    /// Acts on the database, then makes this replica agree with it about `name`. A dropped request cannot stop it halfway.
    pub(super) async fn change<T: Send + 'static, F: Future<Output = Result<T>> + Send>(
        self: &Arc<Self>,
        name: &str,
        act: impl FnOnce(Arc<dyn crate::store::Store>) -> F + Send + 'static,
    ) -> Result<(T, Option<Arc<Collection>>)> {
        let (this, name) = (self.clone(), name.to_owned());
        let change = async move {
            let _reconciling = this.reconciling.lock().await;
            let outcome = act(this.services.store.clone()).await;
            let collection = this.reconcile(&name, this.services.store.head(&name).await?).await?;
            Ok((outcome?, collection))
        };
        self.tasks.spawn(change).await.map_err(|error| Error::internal(error.to_string()))?
    }

    async fn refresh(&self) -> Result<()> {
        let _reconciling = self.reconciling.lock().await;
        let mut heads: BTreeMap<_, _> = self.open.read().keys().map(|name| (name.clone(), None)).collect();
        heads.extend(self.services.store.heads().await?.into_iter().map(|head| (head.name.clone(), Some(head))));
        for (name, head) in heads {
            self.reconcile(&name, head).await?;
        }
        Ok(())
    }

    async fn reconcile(&self, name: &str, head: Option<Head>) -> Result<Option<Arc<Collection>>> {
        let known = self.open.read().get(name).cloned();
        if let (Some(known), Some(head)) = (&known, &head)
            && known.uuid == head.uuid
        {
            if known.generation().position != Some(head.position) {
                known.nudge();
            }
            return Ok(Some(known.clone()));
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
            Ok((folder, Loaded { generation: Generation { position: None, setup, parts: vec![] }, churn: 0 }))
        };
        let (folder, Loaded { generation, churn }) = self.services.pools.write.run(load).await?;
        let (requests, queue) = mpsc::channel(WRITE_QUEUE);
        let collection = Arc::new(Collection {
            name,
            uuid,
            services: self.services.clone(),
            folder,
            upkeep: Mutex::new(Upkeep::new(churn, (Instant::now(), generation.position))),
            current: ArcSwap::from_pointee(generation),
            advancing: Mutex::default(),
            loaded: AtomicBool::new(false),
            dropped: AtomicBool::new(false),
            requests,
            changed: Notify::new(),
            closed: self.closed.child_token(),
        });
        self.tasks.spawn(collection.clone().write(queue));
        self.tasks.spawn(collection.closed.clone().run_until_cancelled_owned(collection.clone().maintain()));
        collection.nudge();
        Ok(collection)
    }

    /// Follows the other replicas, and keeps `ready` true to the facts.
    async fn watch(self: Arc<Self>) {
        loop {
            let mut result = self.refresh().await;
            if result.is_ok() && !self.is_ready() {
                result = try_join_all(self.known().iter().map(|collection| collection.sync())).await.map(drop);
            }
            match result {
                Ok(()) if !self.services.store.is_shared() => return self.ready.store(true, Ordering::Release),
                Ok(()) => self.ready.store(true, Ordering::Release),
                Err(error) => {
                    tracing::warn!(%error, "cannot follow the database");
                    self.ready.fetch_and(!self.checks_reads, Ordering::AcqRel);
                }
            }
            tokio::time::timeout(POLL, self.services.store.changed()).await.ok();
        }
    }

    async fn tidy(self: Arc<Self>) {
        loop {
            tokio::time::timeout(TIDY_EVERY, self.untidy.notified()).await.ok();
            self.services.store.tidy().await.unwrap_or_else(|error| tracing::warn!(%error, "cannot prune the log"));
        }
    }

    /// Removes the folders of collections that were dropped while this replica was away.
    fn remove_stray_folders(&self) -> Result<()> {
        let known: Vec<_> = self.known().iter().map(|collection| collection.uuid).collect();
        for entry in std::fs::read_dir(&self.services.snapshots)?.flatten() {
            if entry.file_name().to_string_lossy().parse().is_ok_and(|uuid| !known.contains(&uuid)) {
                Folder::new(entry.path()).remove();
            }
        }
        Ok(())
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    if (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    {
        return Ok(());
    }
    Err(Error::invalid("invalid_name", "a collection's name is 1 to 64 of a-z, A-Z, 0-9, _ and -").at("collection"))
}

pub fn no_collection(name: &str) -> Error {
    let message =
        format!("there is no collection `{name}`; create it with PUT /v1/collections/{name}, or upload a picture");
    Error::new(Kind::NotFound, "collection_not_found", message)
}
