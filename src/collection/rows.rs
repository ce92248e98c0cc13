//! Items in id order, as flat bytes that can be mapped from a file.

use std::io::{self, Write};

use bytemuck::Pod;
use bytes::Bytes;

use crate::index::Words;
use crate::memory::{Array, pad, prefetch, write_array};
use crate::store::Item;

/// A borrowed item.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub id: &'a str,
    pub words: &'a [u32],
    pub metadata: &'a str,
    pub has_thumbnail: bool,
}

impl<'a> From<&'a Item> for Row<'a> {
    fn from(item: &'a Item) -> Self {
        Self {
            id: &item.id,
            words: &item.words,
            metadata: &item.metadata,
            has_thumbnail: item.has_thumbnail,
        }
    }
}

impl From<Row<'_>> for Item {
    fn from(Row { id, words, metadata, has_thumbnail }: Row) -> Self {
        Self { id: id.into(), words: words.into(), metadata: metadata.into(), has_thumbnail }
    }
}

impl Row<'_> {
    /// About how many bytes it takes in `Rows`.
    pub fn size(&self) -> usize {
        self.id.len() + size_of_val(self.words) + self.metadata.len() + 25
    }
}

pub struct Rows {
    pub words: Words,
    ids: Texts,
    metadata: Texts,
    has_thumbnail: Array<u8>,
}

impl Rows {
    /// `rows` are in id order.
    pub fn write(rows: &[Row], out: &mut dyn Write) -> io::Result<()> {
        write_array(out, &[rows.len() as u64])?;
        write_runs(out, rows, |row| row.id.as_bytes())?;
        write_runs(out, rows, |row| row.metadata.as_bytes())?;
        write_runs(out, rows, |row| row.words)?;
        write_array(out, &rows.iter().map(|row| u8::from(row.has_thumbnail)).collect::<Vec<_>>())
    }

    pub fn open(mut bytes: Bytes) -> Option<Self> {
        let bytes = &mut bytes;
        let count = Array::<u64>::take(bytes, 1)?[0] as usize;
        let (ids, metadata) = (take_runs(bytes, count)?, take_runs(bytes, count)?);
        let (starts, words) = take_runs(bytes, count)?;
        let has_thumbnail = Array::take(bytes, count)?;
        Some(Self {
            words: Words { starts, words },
            ids: Texts(ids),
            metadata: Texts(metadata),
            has_thumbnail,
        })
    }

    pub fn count(&self) -> usize {
        self.has_thumbnail.len()
    }

    pub fn id(&self, row: usize) -> &str {
        self.ids.get(row)
    }

    pub fn metadata(&self, row: usize) -> &str {
        self.metadata.get(row)
    }

    pub fn get(&self, row: usize) -> Row<'_> {
        let has_thumbnail = self.has_thumbnail[row] == 1;
        Row {
            id: self.id(row),
            words: self.words.row(row),
            metadata: self.metadata(row),
            has_thumbnail,
        }
    }

    /// Starts loading where a row's texts lie.
    pub fn prefetch_places(&self, row: usize) {
        [&self.ids, &self.metadata]
            .iter()
            .for_each(|Texts((starts, _))| prefetch(&starts[row..=row]));
        prefetch(&self.has_thumbnail[row..=row]);
    }

    /// Starts loading the texts themselves.
    pub fn prefetch_texts(&self, row: usize) {
        for Texts((starts, text)) in [&self.ids, &self.metadata] {
            prefetch(text[starts[row] as usize..].get(..1).unwrap_or_default());
        }
    }

    /// The row with this id, or where it would go.
    pub fn find(&self, id: &str) -> Result<usize, usize> {
        let (starts, text) = (&*self.ids.0.0, &*self.ids.0.1);
        let (mut low, mut high) = (0, self.count());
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

/// Where each run starts and the last one ends, and the runs.
type Runs<T> = (Array<u64>, Array<T>);

struct Texts(Runs<u8>);

impl Texts {
    fn get(&self, row: usize) -> &str {
        let (starts, text) = &self.0;
        str::from_utf8(&text[starts[row] as usize..starts[row + 1] as usize])
            .expect("rows are written from strings")
    }
}

fn write_runs<'a, T: Pod>(
    out: &mut dyn Write,
    rows: &[Row<'a>],
    run: fn(&Row<'a>) -> &'a [T],
) -> io::Result<()> {
    let mut starts = vec![0];
    rows.iter().for_each(|row| starts.push(starts[starts.len() - 1] + run(row).len() as u64));
    write_array(out, &starts)?;
    rows.iter().try_for_each(|row| out.write_all(bytemuck::cast_slice(run(row))))?;
    pad(out, starts[rows.len()] as usize * size_of::<T>())
}

fn take_runs<T: Pod>(bytes: &mut Bytes, count: usize) -> Option<Runs<T>> {
    let starts = Array::<u64>::take(bytes, count.checked_add(1)?)?;
    let values = Array::take(bytes, starts[count] as usize)?;
    Some((starts, values))
}
