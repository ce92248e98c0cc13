//! Vectors from a NumPy array. They go to the server in binary, so nothing is printed or parsed.

use std::io::{Cursor, Read};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use half::f16;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::batch::{self, BATCH_BYTES, BATCH_ITEMS};
use super::ids::Ids;
use crate::cli::items::Items;
use crate::cli::tally::Tally;

/// Each record is the id's length, the id, the count of numbers and the numbers, all little-endian.
const VECTORS: &str = "application/x-lookalike-vectors";
/// The server reads one batch while it commits another. No id is in two, so their order is free.
const BATCHES_AT_ONCE: usize = 4;

pub struct Array {
    pub rows: usize,
    pub dims: usize,
    /// The bytes of one number.
    width: usize,
    is_big_endian: bool,
    /// At the start of the next row.
    data: Box<dyn Read + Send>,
}

impl Array {
    pub fn open(mut data: Box<dyn Read + Send>, file_bytes: Option<u64>) -> Result<Self> {
        let header = NpyHeader::from_reader(&mut data)?;
        let (rows, dims) = match *header.shape() {
            [rows, dims] if dims > 0 => (usize::try_from(rows)?, usize::try_from(dims)?),
            ref shape => bail!("its shape is {shape:?}, but it must have a vector in each row"),
        };
        let kind = match header.dtype() {
            DType::Plain(kind) if kind.type_char() == TypeChar::Float && kind.size_field() <= 8 => {
                kind
            }
            other => bail!(
                "its elements are of type {}, and not 16, 32 or 64-bit floats; save it with \
                 .astype('float32')",
                other.descr()
            ),
        };
        let width = kind.size_field() as usize;
        let needed = rows.checked_mul(dims).and_then(|numbers| numbers.checked_mul(width));
        let needed = needed.filter(|&needed| file_bytes.is_none_or(|has| has >= needed as u64));
        let needed = needed.with_context(|| format!("it is too short for its {rows} rows"))?;
        if header.order() == Order::Fortran {
            data = Box::new(Cursor::new(transposed(&read(&mut data, needed)?, rows, dims, width)));
        }
        Ok(Self { rows, dims, width, is_big_endian: kind.endianness() == Endianness::Big, data })
    }

    pub async fn store_all(mut self, ids: Ids, items: Items<'_>, tally: &mut Tally) -> Result<()> {
        let rows = self.rows;
        let step = (BATCH_BYTES / size_of::<f32>() / self.dims).clamp(1, BATCH_ITEMS);
        let batches = (0..rows).step_by(step).map(|first| first..rows.min(first + step));
        let send = |rows: Range<usize>| {
            let body = self.records(rows.clone(), &ids);
            async move { anyhow::Ok((batch::send(items, VECTORS, body?).await?, rows)) }
        };
        let mut sent = stream::iter(batches).map(send).buffered(BATCHES_AT_ONCE);
        while let Some((outcome, rows)) = sent.try_next().await? {
            batch::count(outcome, |index| format!("row {}", rows.start + index), tally);
            tally.bar.inc(rows.len() as u64);
        }
        Ok(())
    }

    /// Reads the next rows.
    fn records(&mut self, rows: Range<usize>, ids: &Ids) -> Result<Vec<u8>> {
        let row_bytes = self.dims * self.width;
        let mut numbers = read(&mut self.data, rows.len() * row_bytes)?;
        if self.is_big_endian {
            numbers.chunks_exact_mut(self.width).for_each(<[u8]>::reverse);
        }
        let mut body = Vec::with_capacity(BATCH_BYTES + BATCH_BYTES / 8);
        for (row, vector) in rows.zip(numbers.chunks_exact(row_bytes)) {
            let id = ids.of(row);
            body.extend(u32::try_from(id.len())?.to_le_bytes());
            body.extend_from_slice(id.as_bytes());
            body.extend(u32::try_from(self.dims)?.to_le_bytes());
            match self.width {
                2 => convert(vector, &mut body, |bytes| f16::from_le_bytes(bytes).to_f32()),
                8 => convert(vector, &mut body, |bytes| f64::from_le_bytes(bytes) as f32),
                _ => body.extend_from_slice(vector),
            }
        }
        Ok(body)
    }
}

fn convert<const WIDTH: usize>(
    vector: &[u8],
    body: &mut Vec<u8>,
    read: impl Fn([u8; WIDTH]) -> f32,
) {
    body.extend(vector.as_chunks().0.iter().flat_map(|&bytes| read(bytes).to_le_bytes()));
}

/// Memory grows with what the input really holds, whatever its header says.
fn read(data: &mut impl Read, bytes: usize) -> Result<Vec<u8>> {
    let mut found = Vec::with_capacity(bytes.min(2 * BATCH_BYTES));
    data.take(bytes as u64).read_to_end(&mut found)?;
    ensure!(found.len() == bytes, "the array ends before its last row");
    Ok(found)
}

/// From one column after another to one row after another.
fn transposed(columns: &[u8], rows: usize, dims: usize, width: usize) -> Vec<u8> {
    let mut numbers = Vec::with_capacity(columns.len());
    for row in 0..rows {
        for column in 0..dims {
            numbers.extend_from_slice(&columns[(column * rows + row) * width..][..width]);
        }
    }
    numbers
}
