//! Whole collections out and in, as archives.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek};
use std::sync::Arc;

use futures_util::TryStreamExt;
use rayon::prelude::*;
use uuid::Uuid;

use super::generation::Counts;
use super::handle::Collection;
use super::schema::Schema;
use super::segment::Row;
use super::services::Services;
use crate::error::{Error, Result};
use crate::pool::on_own_thread;
use crate::store::archive::{ArchiveReader, ArchiveWriter};
use crate::store::{Changes, Record};

/// Writes an archive to a file with no name, so that a slow download holds no transaction open.
pub async fn archive(collection: &Collection) -> Result<File> {
    let services = collection.services();
    let dump = services.store.dump(collection.uuid()).await?;
    let (head, mut chunks) = dump.ok_or_else(|| collection.state.replaced())?;
    let file = tempfile::tempfile_in(&services.snapshots)?;
    let mut writer = ArchiveWriter::new(BufWriter::new(file), &head.definition)?;
    while let Some(records) = chunks.try_next().await? {
        writer = on_own_thread(move || writer.write(&records).map(|()| writer)).await?;
    }
    on_own_thread(|| {
        let mut file = writer.finish()?.into_inner().map_err(|error| error.into_error())?;
        file.rewind()?;
        Ok(file)
    })
    .await
}

/// Reads a whole archive into a collection that has no name yet.
pub(super) async fn stage(
    services: &Services,
    archive: impl Read + Send + 'static,
) -> Result<Uuid> {
    let models = services.models.clone();
    let (reader, schema) = on_own_thread(move || {
        let reader = ArchiveReader::new(BufReader::new(archive))?;
        let schema = Schema::stored(reader.settings(), &models)?.announcing(vec![], &models)?;
        Ok((reader, Arc::new(schema)))
    })
    .await?;
    services.load(schema.settings.models()).await?;
    schema.check_extractors(None)?;
    let uuid = services.store.stage(&schema.definition).await?;
    if let Err(error) = fill(services, uuid, reader, schema).await {
        services.store.discard(uuid).await.ok();
        return Err(error);
    }
    Ok(uuid)
}

async fn fill(
    services: &Services,
    uuid: Uuid,
    mut reader: ArchiveReader<impl Read + Send + 'static>,
    schema: Arc<Schema>,
) -> Result<()> {
    let mut counts = Counts::none(&schema);
    loop {
        let chunk;
        (chunk, reader) = on_own_thread(move || Ok((reader.next_chunk()?, reader))).await?;
        let Some(records) = chunk else { return Ok(()) };
        let schema = schema.clone();
        let check =
            move || records.into_par_iter().map(|record| recheck(&schema, record)).collect();
        let put: Vec<Record> = services.pools.extract.run(check).await?;
        put.iter().for_each(|record| counts.add(Row::New(&record.item)));
        let stalled = || Error::unavailable("abandoned", "the restore stalled for too long");
        let transaction = services.store.begin(uuid).await?.ok_or_else(stalled)?;
        let changes = Changes { put, counts: counts.to_text(), ..Changes::default() };
        transaction.commit(Arc::new(changes)).await?;
    }
}

/// An archive may come from anywhere, so its records pass the checks of any other upload.
fn recheck(schema: &Schema, record: Record) -> Result<Record> {
    let id = record.item.id.clone();
    schema.unpack(record).and_then(|new| schema.record(new)).map_err(|error| {
        Error::invalid("damaged_snapshot", format!("the item {id:?} is invalid: {error}"))
    })
}
