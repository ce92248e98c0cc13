//! The local snapshot: a manifest that names a generation's files. It only saves time when a
//! collection is opened, so one that is damaged or of an older format is dropped, and the
//! collection is read from the database.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::collection::generation::Generation;
use crate::collection::schema::{IndexKey, IndexSpec, Schema};
use crate::collection::segment::{LiveSegment, SavedModel, Segment};
use crate::collection::services::Services;
use crate::error::{Error, Result};
use crate::store::Position;
use crate::store::folder::{Blob, Folder};

/// Covers the manifest and the layout of rows and tables.
const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    collection: Uuid,
    position: Option<Position>,
    definition: String,
    churn: usize,
    indexes: Vec<SavedIndex>,
    segments: Vec<SavedSegment>,
}

#[derive(Serialize, Deserialize)]
struct SavedIndex {
    key: IndexKey,
    model: Option<String>,
    trained_at: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct SavedSegment {
    rows: String,
    removed: Vec<usize>,
    tables: Vec<SavedTable>,
}

#[derive(Serialize, Deserialize)]
struct SavedTable {
    key: IndexKey,
    table: String,
    model: Option<String>,
}

pub struct Loaded {
    pub generation: Generation,
    pub churn: usize,
}

/// The indexes of aspects are left out, since few collections need them after a restart.
pub fn save(folder: &Folder, uuid: Uuid, generation: &Generation, churn: usize) -> Result<()> {
    let is_saved = |key| generation.schema.indexes().any(|spec| spec.key == key);
    let mut blobs = vec![];
    let mut name = |blob: &Arc<Blob>| {
        blobs.push(blob.clone());
        blob.name.to_string()
    };
    let mut indexes = vec![];
    for index in generation.indexes.iter().filter(|index| is_saved(index.spec.key)) {
        let model = index.model.as_ref().map(|saved| name(&saved.blob));
        indexes.push(SavedIndex { key: index.spec.key, model, trained_at: index.trained_at });
    }
    let mut segments = vec![];
    for live in &generation.segments {
        let mut tables = vec![];
        for own in live.tables.iter().filter(|table| is_saved(table.key)) {
            let model = own.model.as_ref().map(|saved| name(&saved.blob));
            tables.push(SavedTable { key: own.key, table: name(&own.blob), model });
        }
        let removed = live.removed.ones().collect();
        segments.push(SavedSegment { rows: name(&live.segment.blob), removed, tables });
    }
    let manifest = Manifest {
        format: FORMAT,
        collection: uuid,
        position: generation.position,
        definition: generation.schema.definition.clone(),
        churn,
        indexes,
        segments,
    };
    Ok(folder.commit(&serde_json::to_vec(&manifest).map_err(damaged)?, &blobs)?)
}

/// `None` when there is no usable snapshot. One of a newer format is an error, so that it is left
/// untouched.
pub fn load(folder: &Folder, uuid: Uuid, services: &Services) -> Result<Option<Loaded>> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let manifest = match folder.manifest() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.map_err(Error::from),
    };
    let versioned = manifest.as_ref().ok().and_then(|bytes| serde_json::from_slice(bytes).ok());
    match versioned {
        Some(Versioned { format }) if format < FORMAT => return Ok(None),
        Some(Versioned { format }) if format > FORMAT => {
            return Err(Error::internal(format!(
                "the data folder has snapshots of format {format}, and this version reads up to \
                 {FORMAT}; run a newer lookalike"
            )));
        }
        _ => {}
    }
    let manifest = manifest.and_then(|bytes| serde_json::from_slice(&bytes).map_err(damaged));
    let mut reader = Reader { folder, services, models: HashMap::new() };
    let loaded = manifest.and_then(|manifest| reader.read(uuid, manifest));
    if let Err(error) = &loaded {
        tracing::warn!(%uuid, %error, "rebuilding a snapshot from the database");
    }
    Ok(loaded.ok())
}

struct Reader<'a> {
    folder: &'a Folder,
    services: &'a Services,
    /// By the names of their files, since many tables share one.
    models: HashMap<String, Arc<SavedModel>>,
}

impl Reader<'_> {
    fn read(&mut self, uuid: Uuid, manifest: Manifest) -> Result<Loaded> {
        if manifest.collection != uuid {
            return Err(damaged("it belongs to another collection"));
        }
        let schema = Schema::stored(&manifest.definition, &self.services.models)?;
        let mut generation = Generation::empty(Arc::new(schema));
        generation.position = manifest.position;
        for saved in manifest.indexes {
            let Some(mut index) = generation.index(saved.key).cloned() else { continue };
            index.model = self.model(&index.spec, saved.model)?;
            index.trained_at = saved.trained_at;
            generation.update_index(index);
        }
        for saved in manifest.segments {
            let segment = self.segment(&generation, saved)?;
            generation.segments.push(segment);
        }
        Ok(Loaded { generation, churn: manifest.churn })
    }

    fn segment(&mut self, generation: &Generation, saved: SavedSegment) -> Result<LiveSegment> {
        let segment = Segment::open(self.folder.open(&saved.rows)?, &self.services.filter_cache)?;
        let mut live = LiveSegment::new(segment);
        saved.removed.into_iter().for_each(|row| live.remove(row));
        for SavedTable { key, table, model } in saved.tables {
            let Some(index) = generation.index(key) else { continue };
            let model = self.model(&index.spec, model)?;
            live.attach(live.segment.open_table(&index.spec, model, self.folder.open(&table)?)?);
        }
        Ok(live)
    }

    fn model(&mut self, spec: &IndexSpec, name: Option<String>) -> Result<Option<Arc<SavedModel>>> {
        let Some(name) = name else { return Ok(None) };
        if !self.models.contains_key(&name) {
            let blob = Arc::new(self.folder.open(&name)?);
            let model =
                spec.method.as_ref().and_then(|method| method.load(&*spec.space, &blob.bytes));
            let model =
                model.ok_or_else(|| damaged(format!("{name} is not a model of its index")))?;
            self.models.insert(name.clone(), Arc::new(SavedModel { model, blob }));
        }
        Ok(self.models.get(&name).cloned())
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("the manifest is unusable: {cause}"))
}
