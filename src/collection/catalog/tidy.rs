//! Gives back what dropped collections and old commits held.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use uuid::Uuid;

use super::open::OpenCollections;
use crate::collection::services::Services;
use crate::error::Result;
use crate::pool::on_own_thread;
use crate::store::folder::Folder;

const PRUNE_EVERY: Duration = Duration::from_secs(60);

pub async fn run(open: Arc<OpenCollections>) {
    let services = &open.services;
    let mut may_have_strays = true;
    loop {
        if may_have_strays && let Err(error) = remove_stray_folders(services).await {
            tracing::debug!(%error, "cannot look for stray folders");
        }
        may_have_strays = timeout(PRUNE_EVERY, open.untidy.notified()).await.is_ok();
        if let Err(error) = services.store.tidy().await {
            tracing::warn!(%error, "cannot prune the log");
        }
    }
}

/// Removes the folders of collections that were dropped while they were not open here.
async fn remove_stray_folders(services: &Services) -> Result<()> {
    // Listed first, so that every folder is of a collection that the database has had by then.
    let snapshots = services.snapshots.clone();
    let list = move || Ok(std::fs::read_dir(snapshots)?.flatten().collect());
    let folders: Vec<std::fs::DirEntry> = on_own_thread(list).await?;
    let known: HashSet<Uuid> = services.store.heads().await?.iter().map(|head| head.uuid).collect();
    on_own_thread(move || {
        for folder in folders {
            if folder.file_name().to_string_lossy().parse().is_ok_and(|uuid| !known.contains(&uuid))
            {
                Folder::new(folder.path()).remove();
            }
        }
        Ok(())
    })
    .await
}
