//! Items in id order, as flat bytes that can be mapped from a file.

use std::io::{self, Write};
use std::ops::Deref;

use bytemuck::Pod;
use bytes::Bytes;

use crate::index::Words;
use crate::memory::{Array, pad, prefetch, write_array};
use crate::metadata::Documents;
use crate::store::{DescriptorId, Descriptors, Item};

/// A borrowed item.
#[derive(Clone, Copy)]
pub enum Row<'a> {
    Stored(&'a Rows, usize),
    New(&'a Item),
}

impl<'a> Row<'a> {
    pub fn id(self) -> &'a str {
        match self {
            Self::Stored(rows, row) => rows.ids.get(row),
            Self::New(item) => &item.id,
        }
    }

    pub fn metadata(self) -> &'a str {
        match self {
            Self::Stored(rows, row) => rows.metadata.get(row),
            Self::New(item) => &item.metadata,
        }
    }

    pub fn provenance(self) -> &'a str {
        match self {
            Self::Stored(rows, row) => rows.provenance.get(row),
            Self::New(item) => &item.provenance,
        }
    }

    pub fn has_thumbnail(self) -> bool {
        match self {
            Self::Stored(rows, row) => rows.has_thumbnail[row] == 1,
            Self::New(item) => item.has_thumbnail,
        }
    }

    /// One of its descriptors, if it has that.
    pub fn words(self, descriptor: DescriptorId) -> Option<&'a [u32]> {
        match self {
            Self::Stored(rows, row) => rows.column(descriptor)?.words_of(row),
            Self::New(item) => item.descriptors.get(descriptor),
        }
    }

    pub fn descriptors(self) -> Descriptors {
        match self {
            Self::Stored(rows, row) => {
                let copy =
                    |column: &DescriptorColumn| Some((column.id, column.words_of(row)?.into()));
                rows.columns.iter().filter_map(copy).collect()
            }
            Self::New(item) => item.descriptors.clone(),
        }
    }

    pub fn to_item(self) -> Item {
        Item {
            id: self.id().into(),
            descriptors: self.descriptors(),
            metadata: self.metadata().into(),
            provenance: self.provenance().into(),
            has_thumbnail: self.has_thumbnail(),
        }
    }

    /// About how many bytes it takes in `Rows`.
    pub fn size(self) -> usize {
        const OFFSETS: usize = 33;
        let words: usize = match self {
            Self::Stored(rows, row) => {
                rows.columns.iter().filter_map(|column| column.words_of(row)).map(size_of_val).sum()
            }
            Self::New(item) => item.descriptors.iter().map(|(_, words)| size_of_val(words)).sum(),
        };
        OFFSETS + self.id().len() + self.metadata().len() + self.provenance().len() + words
    }
}

pub struct Rows {
    pub ids: Texts,
    pub metadata: Texts,
    pub provenance: Texts,
    has_thumbnail: Array<u8>,
    /// Only those that some row has.
    pub columns: Vec<DescriptorColumn>,
}

/// One descriptor of the rows that have it. A row's place among those is its *entry*.
pub struct DescriptorColumn {
    pub id: DescriptorId,
    pub words: Words,
    /// `None` when every row has one.
    row_of_entry: Option<Array<u32>>,
}

impl DescriptorColumn {
    pub fn entries(&self) -> usize {
        self.words.rows()
    }

    pub fn is_full(&self) -> bool {
        self.row_of_entry.is_none()
    }

    #[inline]
    pub fn row_of(&self, entry: usize) -> usize {
        self.row_of_entry.as_ref().map_or(entry, |rows| rows[entry] as usize)
    }

    #[inline]
    pub fn entry_of(&self, row: usize) -> Option<usize> {
        self.row_of_entry.as_ref().map_or(Some(row), |rows| rows.binary_search(&(row as u32)).ok())
    }

    fn words_of(&self, row: usize) -> Option<&[u32]> {
        Some(self.words.row(self.entry_of(row)?))
    }
}

impl Rows {
    /// Writes rows that are in id order, with those of their descriptors that are named.
    pub fn write(
        rows: &[Row],
        descriptors: &[DescriptorId],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let is_held = |&&id: &&DescriptorId| rows.iter().any(|row| row.words(id).is_some());
        let descriptors: Vec<_> = descriptors.iter().filter(is_held).collect();
        write_array(out, &[rows.len() as u64, descriptors.len() as u64])?;
        for text in [Row::id, Row::metadata, Row::provenance] {
            write_runs(out, rows.iter().map(|&row| text(row).as_bytes()))?;
        }
        write_array(
            out,
            &rows.iter().map(|row| u8::from(row.has_thumbnail())).collect::<Vec<_>>(),
        )?;
        for &id in descriptors {
            let has_it = |&row: &u32| rows[row as usize].words(id).is_some();
            let holders: Vec<u32> = (0..rows.len() as u32).filter(has_it).collect();
            write_array(out, &[u64::from(id), holders.len() as u64])?;
            if holders.len() < rows.len() {
                write_array(out, &holders)?;
            }
            write_runs(out, rows.iter().filter_map(|row| row.words(id)))?;
        }
        Ok(())
    }

    pub fn open(mut bytes: Bytes) -> Option<Self> {
        let bytes = &mut bytes;
        let [count, descriptors] = take_pair(bytes)?;
        let mut rows = Self {
            ids: Texts(Runs::take(bytes, count)?),
            metadata: Texts(Runs::take(bytes, count)?),
            provenance: Texts(Runs::take(bytes, count)?),
            has_thumbnail: Array::take(bytes, count)?,
            columns: vec![],
        };
        for _ in 0..descriptors {
            let [id, entries] = take_pair(bytes)?;
            let row_of_entry =
                if entries < count { Some(Array::take(bytes, entries)?) } else { None };
            let Runs { starts, values } = Runs::take(bytes, entries)?;
            let words = Words { starts, words: values };
            rows.columns.push(DescriptorColumn { id: id as DescriptorId, words, row_of_entry });
        }
        Some(rows)
    }

    pub fn get(&self, row: usize) -> Row<'_> {
        Row::Stored(self, row)
    }

    pub fn column(&self, descriptor: DescriptorId) -> Option<&DescriptorColumn> {
        self.columns.iter().find(|column| column.id == descriptor)
    }

    pub fn thumbnails(&self) -> usize {
        self.has_thumbnail.iter().map(|&flag| usize::from(flag)).sum()
    }

    /// Starts loading where a row's texts lie.
    pub fn prefetch_starts(&self, row: usize) {
        for Texts(runs) in [&self.ids, &self.metadata, &self.provenance] {
            prefetch(&runs.starts[row..=row]);
        }
        prefetch(&self.has_thumbnail[row..=row]);
    }

    /// Starts loading the texts themselves.
    pub fn prefetch_texts(&self, row: usize) {
        for texts in [&self.ids, &self.metadata] {
            prefetch(texts.bytes(row).get(..1).unwrap_or_default());
        }
    }

    /// The row with this id, or where it would go.
    pub fn find(&self, id: &str) -> Result<usize, usize> {
        let starts = &*self.ids.0.starts;
        let text = &*self.ids.0.values;
        let mut low = 0;
        let mut high = self.count();
        while low < high {
            let middle = low.midpoint(high);
            match text[starts[middle] as usize..starts[middle + 1] as usize].cmp(id.as_bytes()) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Ok(middle),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        Err(low)
    }
}

impl Documents for Rows {
    fn count(&self) -> usize {
        self.has_thumbnail.len()
    }

    fn id(&self, row: usize) -> &str {
        self.ids.get(row)
    }

    fn metadata(&self, row: usize) -> &str {
        self.metadata.get(row)
    }
}

/// Slices of any length, end to end.
struct Runs<T> {
    /// Where each starts, then where the last one ends.
    starts: Array<u64>,
    values: Array<T>,
}

impl<T: Pod> Runs<T> {
    fn take(bytes: &mut Bytes, count: usize) -> Option<Self> {
        let starts = Array::<u64>::take(bytes, count.checked_add(1)?)?;
        let values = Array::take(bytes, starts[count] as usize)?;
        Some(Self { starts, values })
    }
}

pub struct Texts(Runs<u8>);

impl Texts {
    fn bytes(&self, row: usize) -> &[u8] {
        let Runs { starts, values } = &self.0;
        &values[starts[row] as usize..starts[row + 1] as usize]
    }

    fn get(&self, row: usize) -> &str {
        as_text(self.bytes(row))
    }

    /// A row's text without a copy. It keeps all the rows' bytes alive.
    pub fn share(&self, row: usize) -> SharedText {
        SharedText(self.0.values.bytes().slice_ref(self.bytes(row)))
    }
}

#[derive(Clone)]
pub struct SharedText(Bytes);

impl From<&str> for SharedText {
    fn from(text: &str) -> Self {
        Self(Bytes::copy_from_slice(text.as_bytes()))
    }
}

impl Deref for SharedText {
    type Target = str;

    fn deref(&self) -> &str {
        as_text(&self.0)
    }
}

fn as_text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).expect("rows are written from strings")
}

fn write_runs<'a, T: Pod>(
    out: &mut dyn Write,
    runs: impl Iterator<Item = &'a [T]> + Clone,
) -> io::Result<()> {
    let mut end = 0;
    let mut starts = vec![end];
    for run in runs.clone() {
        end += run.len() as u64;
        starts.push(end);
    }
    write_array(out, &starts)?;
    for run in runs {
        out.write_all(bytemuck::cast_slice(run))?;
    }
    pad(out, end as usize * size_of::<T>())
}

fn take_pair(bytes: &mut Bytes) -> Option<[usize; 2]> {
    let pair = Array::<u64>::take(bytes, 2)?;
    Some([pair[0] as usize, pair[1] as usize])
}
