//! A lens is one way to compare a collection's descriptors: a space, and the basis trained for it.
//! The settings give one, and each aspect in use another. Every segment keeps a table for each
//! lens.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use arc_swap::ArcSwapOption;
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::index::{Basis, Bound};
use crate::space::Space;
use crate::store::folder::{Blob, Folder};

pub struct DescriptorIndex {
    pub space: Arc<dyn Space>,
    pub bound: Option<Bound>,
    /// The basis for new tables. Older tables keep theirs until they are rebuilt.
    pub basis: ArcSwapOption<Basis>,
    /// How many items there were when training was last tried.
    trained_at: AtomicUsize,
    /// The saved form of each basis, kept so that snapshots write it only once.
    files: Mutex<Vec<(Weak<Basis>, Arc<Blob>)>>,
}

impl DescriptorIndex {
    pub fn new(space: Arc<dyn Space>, bound: Option<Bound>) -> Self {
        Self {
            space,
            bound,
            basis: ArcSwapOption::empty(),
            trained_at: AtomicUsize::new(0),
            files: Mutex::default(),
        }
    }

    pub fn trained_at(&self) -> usize {
        self.trained_at.load(Ordering::Relaxed)
    }

    pub fn set_trained_at(&self, items: usize) {
        self.trained_at.store(items, Ordering::Relaxed);
    }

    pub fn file_of(&self, basis: &Arc<Basis>, folder: &Folder) -> Result<Arc<Blob>> {
        let mut files = self.files.lock();
        files.retain(|(basis, _)| basis.strong_count() > 0);
        if let Some((_, blob)) =
            files.iter().find(|(known, _)| known.as_ptr() == Arc::as_ptr(basis))
        {
            return Ok(blob.clone());
        }
        let blob =
            Arc::new(folder.create_in_memory("basis", &|out| out.write_all(&basis.to_bytes()))?);
        files.push((Arc::downgrade(basis), blob.clone()));
        Ok(blob)
    }

    pub fn open_basis(&self, blob: Blob) -> Result<Arc<Basis>> {
        let basis = Basis::from_bytes(&*self.space, &blob.bytes).map(Arc::new);
        let basis = basis.ok_or_else(|| {
            Error::internal(format!("{} is not a basis of this space", blob.name))
        })?;
        self.files.lock().push((Arc::downgrade(&basis), Arc::new(blob)));
        Ok(basis)
    }

    pub fn is_current(&self, basis: Option<&Arc<Basis>>) -> bool {
        self.basis.load().as_ref().map(Arc::as_ptr) == basis.map(Arc::as_ptr)
    }
}
