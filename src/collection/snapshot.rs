//! The local snapshot: a manifest that names a generation's files. It only saves time at start-up,
//! so one that is damaged is dropped and the collection is read from the database.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use uuid::Uuid;

use super::generation::{Generation, LiveSegment};
use super::segment::Segment;
use super::{Collection, Setup};
use crate::error::{Error, Result};
use crate::extract::Models;
use crate::index::Basis;
use crate::store::Position;
use crate::store::folder::Folder;

/// Covers the manifest and the layout of rows and tables.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    collection: Uuid,
    position: Option<Position>,
    settings: Box<RawValue>,
    churn: usize,
    trained_at: usize,
    /// The files of the bases in use.
    bases: Vec<String>,
    /// The one for new tables, as an index into `bases`.
    basis: Option<usize>,
    parts: Vec<SavedPart>,
}

#[derive(Serialize, Deserialize)]
struct SavedPart {
    rows: String,
    table: String,
    basis: Option<usize>,
    removed: Vec<usize>,
}

pub(super) struct Loaded {
    pub generation: Generation,
    pub churn: usize,
}

impl Collection {
    /// Writes a snapshot of the current generation now.
    pub async fn snapshot(self: &Arc<Self>) -> Result<()> {
        let this = self.clone();
        self.services.pools.write.run(move || this.save_snapshot()).await
    }

    pub(super) fn save_snapshot(&self) -> Result<()> {
        let (generation, churn) = (self.generation(), self.upkeep.lock().churn);
        let lens = &generation.setup.lens;
        let (mut bases, mut blobs, mut parts) = (Vec::<Arc<Basis>>::new(), vec![], vec![]);
        let mut number = |basis: &Arc<Basis>| {
            bases.iter().position(|known| Arc::ptr_eq(known, basis)).unwrap_or_else(|| {
                bases.push(basis.clone());
                bases.len() - 1
            })
        };
        let basis = lens.basis.load().as_ref().map(&mut number);
        for LiveSegment { segment, removed, .. } in &generation.parts {
            let view = segment.view(lens)?;
            let (rows, table) = (segment.blob.name.to_string(), view.blob.name.to_string());
            parts.push(SavedPart {
                rows,
                table,
                basis: view.table.basis().map(&mut number),
                removed: removed.ones().collect(),
            });
            blobs.extend([segment.blob.clone(), view.blob.clone()]);
        }
        let bases = bases
            .iter()
            .map(|basis| lens.file_of(basis, &self.folder))
            .collect::<Result<Vec<_>>>()?;
        let manifest = Manifest {
            format: FORMAT,
            collection: self.uuid,
            position: generation.position,
            settings: RawValue::from_string(generation.setup.text()).map_err(damaged)?,
            churn,
            trained_at: lens.trained_at(),
            bases: bases.iter().map(|blob| blob.name.to_string()).collect(),
            basis,
            parts,
        };
        self.folder
            .commit(&serde_json::to_vec(&manifest).map_err(damaged)?, &[blobs, bases].concat())?;
        self.upkeep.lock().saved = (Instant::now(), generation.position);
        self.folder.sweep();
        Ok(())
    }
}

/// `None` when there is no usable snapshot. One of a newer format is an error, so that it is left
/// untouched.
pub(super) fn load(folder: &Folder, uuid: Uuid, models: &Models) -> Result<Option<Loaded>> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let manifest = match folder.manifest() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.map_err(Error::from),
    };
    if let Ok(Ok(Versioned { format })) =
        manifest.as_ref().map(|bytes| serde_json::from_slice(bytes))
        && format > FORMAT
    {
        let message = format!(
            "the data folder has snapshots of format {format}, and this version reads up to {FORMAT}"
        );
        return Err(Error::internal(message + "; run a newer lookalike"));
    }
    let loaded = manifest.and_then(|bytes| {
        read(folder, uuid, serde_json::from_slice(&bytes).map_err(damaged)?, models)
    });
    Ok(loaded
        .inspect_err(
            |error| tracing::warn!(%uuid, %error, "rebuilding a snapshot from the database"),
        )
        .ok())
}

fn read(folder: &Folder, uuid: Uuid, manifest: Manifest, models: &Models) -> Result<Loaded> {
    if manifest.collection != uuid {
        return Err(damaged("it belongs to another collection"));
    }
    let setup = Arc::new(Setup::stored(manifest.settings.get(), models)?);
    let lens = &setup.lens;
    let bases = manifest
        .bases
        .iter()
        .map(|name| lens.open_basis(folder.open(name)?))
        .collect::<Result<Vec<_>>>()?;
    let basis = |index: Option<usize>| index.and_then(|index| bases.get(index)).cloned();
    lens.basis.store(basis(manifest.basis));
    lens.set_trained_at(manifest.trained_at);
    let mut parts = vec![];
    for saved in manifest.parts {
        let segment = Segment::open(folder.open(&saved.rows)?)?;
        segment
            .attach(lens, segment.open_view(lens, basis(saved.basis), folder.open(&saved.table)?)?);
        let mut part = LiveSegment::new(segment);
        saved.removed.into_iter().for_each(|row| part.remove(row));
        parts.push(part);
    }
    Ok(Loaded {
        generation: Generation { position: manifest.position, setup, parts },
        churn: manifest.churn,
    })
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("the manifest is unusable: {cause}"))
}
