//! Whole collections out and in, as archives.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek};
use std::sync::Arc;

use futures_util::TryStreamExt;
use rayon::prelude::*;
use uuid::Uuid;

use super::catalog::check_name;
use super::item::{Content, Metadata};
use super::{Catalog, Collection, Setup};
use crate::error::{Error, Result};
use crate::store::archive::{ArchiveReader, ArchiveWriter};
use crate::store::{Changes, Record};

impl Collection {
    /// Writes an archive to a file with no name, so that a slow download holds no transaction open.
    pub async fn archive(&self) -> Result<File> {
        let (head, mut chunks) =
            self.services.store.dump(self.uuid).await?.ok_or_else(|| self.gone())?;
        let file = tempfile::tempfile_in(&self.services.snapshots)?;
        let mut writer = ArchiveWriter::new(BufWriter::new(file), &head.settings)?;
        while let Some(records) = chunks.try_next().await? {
            writer = blocking(move || writer.write(&records).map(|()| writer)).await?;
        }
        blocking(|| {
            let mut file = writer.finish()?.into_inner().map_err(|error| error.into_error())?;
            file.rewind()?;
            Ok(file)
        })
        .await
    }
}

impl Catalog {
    /// Creates or replaces a collection from an archive, all at once or not at all. Returns whether
    /// the name is new.
    pub async fn restore(
        self: &Arc<Self>,
        name: &str,
        archive: impl Read + Send + 'static,
    ) -> Result<bool> {
        check_name(name)?;
        let services = self.services.clone();
        let (reader, setup) = blocking(move || {
            let reader = ArchiveReader::new(BufReader::new(archive))?;
            let setup = Setup::stored(reader.settings(), &services.models)?.prepared()?;
            Ok((reader, Arc::new(setup)))
        })
        .await?;
        let store = &self.services.store;
        let uuid = store.stage(&setup.text()).await?;
        if let Err(error) = self.fill(uuid, reader, setup).await {
            store.discard(uuid).await.ok();
            return Err(error);
        }
        let owned = name.to_owned();
        let (new, collection) =
            self.change(name, async move |store| store.publish(uuid, &owned).await).await?;
        if let Some(collection) = collection {
            collection.sync().await?;
        }
        Ok(new)
    }

    async fn fill(
        &self,
        uuid: Uuid,
        mut reader: ArchiveReader<impl Read + Send + 'static>,
        setup: Arc<Setup>,
    ) -> Result<()> {
        loop {
            let chunk;
            (chunk, reader) = blocking(move || Ok((reader.next_chunk()?, reader))).await?;
            let Some(records) = chunk else { return Ok(()) };
            let setup = setup.clone();
            let check =
                move || records.into_par_iter().map(|record| recheck(&setup, record)).collect();
            let put = self.services.pools.extract.run(check).await?;
            let transaction = self.services.store.begin(uuid).await?;
            let transaction = transaction.ok_or_else(|| {
                Error::unavailable("abandoned", "the restore stalled for too long")
            })?;
            transaction.commit(Arc::new(Changes { put, ..Changes::default() })).await?;
        }
    }
}

/// An archive may come from anywhere, so its records pass the checks of any other upload.
fn recheck(setup: &Setup, Record { item, thumbnail }: Record) -> Result<Record> {
    let check = || {
        let content = Content::Descriptor(setup.descriptor(&item.words)?, thumbnail);
        setup.record(item.id.clone(), content, Metadata::parse(&item.metadata)?)
    };
    check().map_err(|error| {
        Error::invalid("damaged_snapshot", format!("the item {:?} is invalid: {error}", item.id))
    })
}

async fn blocking<T: Send + 'static>(
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(job).await.map_err(|error| Error::internal(error.to_string()))?
}
