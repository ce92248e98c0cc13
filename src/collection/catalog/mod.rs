//! The collections of a server, kept in step with the database. Those in use are open, and the
//! others cost nothing but their rows there.

mod open;
mod tidy;
mod watch;

use std::io::Read;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use self::open::OpenCollections;
use self::watch::{Readiness, Watcher};
use super::handle::{Collection, Summary};
use super::schema::Schema;
use super::services::Services;
use super::state::REPLACED;
use super::transfer;
use crate::error::{Error, Kind, Result};
use crate::store::Head;

/// What a read on one replica must see of the writes on others.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Consistency {
    /// Every acknowledged write. Reads fail while the database is out of reach
    Strong,
    /// Whatever has arrived, usually within milliseconds. Reads of an open collection never wait
    /// for the database
    Eventual,
}

pub struct Catalog {
    pub services: Arc<Services>,
    /// Whether each read must first ask the database for the newest version.
    checks_reads: bool,
    open: Arc<OpenCollections>,
    readiness: Arc<Readiness>,
    closed: CancellationToken,
}

impl Catalog {
    /// Maps the snapshots of the largest collections. They catch up in the background.
    pub async fn open(services: Services, consistency: Consistency) -> Result<Arc<Self>> {
        std::fs::create_dir_all(&services.snapshots)?;
        let is_shared = services.store.is_shared();
        let checks_reads = is_shared && consistency == Consistency::Strong;
        let services = Arc::new(services);
        let closed = CancellationToken::new();
        let open = Arc::new(OpenCollections::new(services.clone(), closed.clone()));
        match open.open_largest().await {
            // A replica may start before its database. It answers probes meanwhile, and the watcher
            // keeps trying.
            Err(error) if error.kind == Kind::Unavailable && is_shared => {}
            opened => drop(opened?),
        }
        let readiness = Arc::new(Readiness::default());
        let watcher = Watcher::new(open.clone(), readiness.clone(), checks_reads);
        open.spawn(watcher.run());
        open.spawn(tidy::run(open.clone()));
        open.spawn(open.clone().keep_within_budget());
        Ok(Arc::new(Self { services, checks_reads, open, readiness, closed }))
    }

    /// Whether this replica has caught up, and can answer reads as consistently as it was told to.
    pub fn is_ready(&self) -> bool {
        self.readiness.is_ready()
    }

    /// Stops being ready, so that a load balancer sends no more requests. Those that still come are
    /// served.
    pub fn retire(&self) {
        self.readiness.retire();
    }

    /// In order of name.
    pub fn open_collections(&self) -> Vec<Arc<Collection>> {
        self.open.all()
    }

    /// Every collection, in order of name.
    pub async fn list(&self) -> Result<Vec<Summary>> {
        let heads = match self.services.store.heads().await {
            Err(error)
                if error.kind == Kind::Unavailable && !self.checks_reads && self.is_ready() =>
            {
                return Ok(self.open.all().iter().map(|open| open.summary()).collect());
            }
            heads => heads?,
        };
        let mut summaries = Vec::with_capacity(heads.len());
        for head in heads {
            let known = match self.open.peek(&head.name) {
                Some(open) => is_current(&open, &head).then(|| open.summary()),
                None => Summary::of_head(&head),
            };
            summaries.extend(match known {
                Some(summary) => Some(summary),
                None => self.find(&head.name).await?.map(|open| open.summary()),
            });
        }
        Ok(summaries)
    }

    pub async fn get(&self, name: &str) -> Result<Arc<Collection>> {
        self.find(name).await?.ok_or_else(|| no_collection(name))
    }

    /// The collection, with every write applied that a read must see.
    pub async fn find(&self, name: &str) -> Result<Option<Arc<Collection>>> {
        check_name(name)?;
        let mut known = self.open.get(name);
        if self.checks_reads
            && let Some(open) = known.clone()
        {
            match self.services.store.head(name).await? {
                Some(head) if is_current(&open, &head) => return Ok(known),
                Some(head) if head.uuid == open.uuid() => {}
                _ => known = None,
            }
        } else if known.as_ref().is_some_and(|open| open.follower.has_caught_up()) {
            return Ok(known);
        }
        if known.is_none() {
            known = self.open.reconcile(name).await?;
        }
        while let Some(open) = known.clone() {
            let Err(error) = open.follower.sync().await else { break };
            // A restore may have replaced it just now, and then the name was never free.
            if error.code == REPLACED {
                known = self.open.reconcile(name).await?;
            }
            if known.as_ref().is_some_and(|known| Arc::ptr_eq(known, &open)) {
                return Err(error);
            }
        }
        Ok(known)
    }

    /// Creates a collection unless the name is taken. Returns whichever has the name, and whether
    /// it is new.
    pub async fn create(&self, name: &str, schema: &Schema) -> Result<(Arc<Collection>, bool)> {
        check_name(name)?;
        let store = self.services.store.clone();
        let owned = name.to_owned();
        let definition = schema.definition.clone();
        let create = async move { store.create(&owned, &definition).await };
        let ((_, is_new), collection) = self.open.reconcile_after(name, create).await?;
        let collection = collection.ok_or_else(|| no_collection(name))?;
        collection.follower.sync().await?;
        Ok((collection, is_new))
    }

    /// Creates or replaces a collection from an archive, all at once or not at all. Returns whether
    /// the name is new.
    pub async fn restore(&self, name: &str, archive: impl Read + Send + 'static) -> Result<bool> {
        check_name(name)?;
        let uuid = transfer::stage(&self.services, archive).await?;
        let store = self.services.store.clone();
        let owned = name.to_owned();
        let publish = async move { store.publish(uuid, &owned).await };
        let (is_new, collection) = self.open.reconcile_after(name, publish).await?;
        self.open.untidy.notify_one();
        if let Some(collection) = collection {
            collection.follower.sync().await?;
        }
        Ok(is_new)
    }

    pub async fn drop_collection(&self, name: &str) -> Result<()> {
        check_name(name)?;
        let store = self.services.store.clone();
        let owned = name.to_owned();
        let drop = async move { store.drop_collection(&owned).await };
        let (existed, _) = self.open.reconcile_after(name, drop).await?;
        self.open.untidy.notify_one();
        if existed { Ok(()) } else { Err(no_collection(name)) }
    }

    /// Stops every task, and writes the snapshots that are behind.
    pub async fn close(&self) {
        self.closed.cancel();
        self.open.close_all().await;
        self.services.store.close().await;
    }
}

fn is_current(open: &Collection, head: &Head) -> bool {
    open.uuid() == head.uuid
        && open.follower.has_caught_up()
        && open.generation().position == Some(head.position)
}

fn check_name(name: &str) -> Result<()> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if (1..=64).contains(&name.len()) && name.bytes().all(is_allowed) {
        return Ok(());
    }
    let message = "a collection's name is 1 to 64 of a-z, A-Z, 0-9, _ and -";
    Err(Error::invalid("invalid_name", message).at("collection"))
}

pub fn no_collection(name: &str) -> Error {
    let message = format!(
        "there is no collection `{name}`; create it with PUT /v1/collections/{name}, or upload a picture"
    );
    Error::new(Kind::NotFound, "collection_not_found", message)
}
