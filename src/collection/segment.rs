//! A segment is an immutable run of items, with what has been derived from them: tables, columns
//! and masks.

use std::io::{self, Write};
use std::num::NonZero;
use std::sync::{Arc, Weak};

use lru::LruCache;
use parking_lot::{Mutex, RwLock};

use super::descriptor_index::DescriptorIndex;
use super::filter::{Column, Filter, Path};
use super::rows::{Row, Rows};
use crate::error::{Error, Result};
use crate::index::{Basis, Mask, Table};
use crate::store::folder::{Blob, Fill, Folder};

const COLUMNS: NonZero<usize> = NonZero::new(16).unwrap();
const MASKS: NonZero<usize> = NonZero::new(64).unwrap();

/// Makes a blob from its extension, rough size and content.
pub type Keep<'a> = &'a dyn Fn(&str, usize, Fill) -> io::Result<Blob>;

pub struct Segment {
    pub rows: Rows,
    pub blob: Arc<Blob>,
    views: RwLock<Vec<(Weak<DescriptorIndex>, Arc<View>)>>,
    columns: Mutex<LruCache<Path, Arc<Column>>>,
}

/// A segment seen through one lens.
pub struct View {
    pub table: Table,
    pub blob: Arc<Blob>,
    masks: Mutex<LruCache<Arc<str>, Arc<Mask>>>,
}

/// Where a row was before a merge: an index among the merged segments, and a row there.
pub type Origin = (u32, u32);

impl Segment {
    pub fn open(blob: Blob) -> Result<Self> {
        let rows = Rows::open(blob.bytes.clone()).ok_or_else(|| malformed(&blob))?;
        Ok(Self {
            rows,
            blob: Arc::new(blob),
            views: RwLock::default(),
            columns: Mutex::new(LruCache::sparse(COLUMNS)),
        })
    }

    /// `rows` are in id order. The segment has no views yet.
    pub fn write(keep: Keep, rows: &[Row]) -> Result<Self> {
        Self::open(keep("rows", rows.iter().map(Row::size).sum(), &|out| Rows::write(rows, out))?)
    }

    pub fn existing_view(&self, lens: &DescriptorIndex) -> Option<Arc<View>> {
        self.views
            .read()
            .iter()
            .find(|(own, _)| std::ptr::eq(own.as_ptr(), lens))
            .map(|(_, view)| view.clone())
    }

    /// The view through a lens. If there is none yet, it makes one that can only be scanned.
    pub fn view(&self, lens: &Arc<DescriptorIndex>) -> Result<Arc<View>> {
        if let Some(view) = self.existing_view(lens) {
            return Ok(view);
        }
        let in_memory = |extension: &str, _, fill: Fill| {
            Folder::new(Default::default()).create_in_memory(extension, fill)
        };
        let view = self.write_view(&in_memory, lens, None, &|_| None)?;
        Ok(self.existing_view(lens).unwrap_or_else(|| self.attach(lens, view)))
    }

    pub fn is_current(&self, lens: &DescriptorIndex) -> bool {
        self.existing_view(lens).is_some_and(|view| lens.is_current(view.table.basis()))
    }

    /// Builds the view on the lens's current basis, reusing what `sources` already computed for
    /// each row.
    pub fn index(
        &self,
        keep: Keep,
        lens: &Arc<DescriptorIndex>,
        sources: &[&Self],
        origin: impl Fn(usize) -> Origin + Sync,
    ) -> Result<()> {
        let views: Vec<_> = sources.iter().map(|source| source.existing_view(lens)).collect();
        let known = |row| {
            let (source, row) = origin(row);
            Some((&views.get(source as usize)?.as_ref()?.table, row as usize))
        };
        self.attach(lens, self.write_view(keep, lens, lens.basis.load_full(), &known)?);
        Ok(())
    }

    pub fn open_view(
        &self,
        lens: &DescriptorIndex,
        basis: Option<Arc<Basis>>,
        blob: Blob,
    ) -> Result<View> {
        let table = Table::open(&*lens.space, basis, self.rows.count(), blob.bytes.clone());
        let table = table.ok_or_else(|| malformed(&blob))?;
        Ok(View { table, blob: Arc::new(blob), masks: Mutex::new(LruCache::sparse(MASKS)) })
    }

    pub fn attach(&self, lens: &Arc<DescriptorIndex>, view: View) -> Arc<View> {
        let view = Arc::new(view);
        let mut views = self.views.write();
        views.retain(|(own, _)| own.as_ptr() != Arc::as_ptr(lens));
        views.push((Arc::downgrade(lens), view.clone()));
        view
    }

    /// Frees the views of lenses that are no longer used.
    pub fn prune_views(&self) {
        self.views.write().retain(|(lens, _)| lens.strong_count() > 0);
    }

    pub fn column(&self, path: &Path) -> Arc<Column> {
        cached(&self.columns, path, || {
            Column::new(path, (0..self.rows.count()).map(|row| self.rows.metadata(row)))
        })
    }

    /// Whether each row, removed or not, passes a filter.
    pub fn matching(&self, filter: &Filter) -> Vec<bool> {
        filter.evaluate(self.rows.count(), &|path| self.column(path))
    }

    pub fn mask(&self, view: &View, filter: &Filter) -> Arc<Mask> {
        cached(&view.masks, filter.key(), || {
            let matching = self.matching(filter);
            view.table.mask(|row| matching[row])
        })
    }

    fn write_view<'a>(
        &self,
        keep: Keep,
        lens: &DescriptorIndex,
        basis: Option<Arc<Basis>>,
        known: &(dyn Fn(usize) -> Option<(&'a Table, usize)> + Sync),
    ) -> Result<View> {
        let size = Table::size(&*lens.space, basis.as_ref(), self.rows.count());
        let fill = |out: &mut dyn Write| {
            Table::write(&*lens.space, basis.as_ref(), &self.rows.words, known, out)
        };
        let blob = keep("table", size, &fill)?;
        self.open_view(lens, basis, blob)
    }
}

/// The lock is not held while `make` runs, so that a cold filter never holds up a warm one.
fn cached<K: Clone + Eq + std::hash::Hash, V>(
    cache: &Mutex<LruCache<K, Arc<V>>>,
    key: &K,
    make: impl Fn() -> V,
) -> Arc<V> {
    let found = cache.lock().get(key).cloned();
    found.unwrap_or_else(|| {
        let value = Arc::new(make());
        cache.lock().put(key.clone(), value.clone());
        value
    })
}

fn malformed(blob: &Blob) -> Error {
    Error::internal(format!("{} does not have the size that its contents need", blob.name))
}
