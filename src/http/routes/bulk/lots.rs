//! Cuts a streamed body into lots: the items that arrived together, with room for them.

use bytes::{Buf, Bytes, BytesMut};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};

use crate::error::{Error, Result};
use crate::http::budget::{BodyBudget, Reservation};
use crate::http::chunks::Chunks;
use crate::http::form::{self, Form};
use crate::http::split::Splitter;

/// What an item's record or failure takes, however short its text.
const ITEM_BYTES: usize = 256;

pub enum Lot {
    Json(Vec<Bytes>),
    Vectors(Vec<VectorRecord>),
    File { id: String, file: Bytes, metadata: Option<String> },
}

pub struct VectorRecord {
    pub id: Bytes,
    /// Little-endian 32-bit floats.
    pub numbers: Bytes,
}

pub type Lots = BoxStream<'static, Result<(Lot, Reservation)>>;

pub fn json_lots(chunks: Chunks, splitter: Splitter, budget: &BodyBudget) -> Lots {
    let next = async |reading: Option<(Chunks, Splitter, Reservation)>| {
        let Some((mut chunks, mut splitter, mut room)) = reading else { return Ok(None) };
        loop {
            let chunk = chunks.next().await?;
            let items = match &chunk {
                Some(chunk) => splitter.push(chunk)?,
                None => splitter.finish()?,
            };
            let cost = |item: &Bytes| {
                room.check(item.len())?;
                Ok(2 * item.len() + ITEM_BYTES + room.parsing_cost(item)?)
            };
            let needed = items.iter().map(cost).sum::<Result<usize>>()?;
            room.cover(needed + splitter.pending()).await?;
            if chunk.is_none() || !items.is_empty() {
                chunks.renew();
                let lot = (Lot::Json(items), room.take());
                return Ok(Some((lot, chunk.map(|_| (chunks, splitter, room)))));
            }
            room.check(splitter.pending())?;
        }
    };
    stream::try_unfold(Some((chunks, splitter, budget.reservation())), next).boxed()
}

pub fn file_lots(parts: Form, budget: &BodyBudget) -> Lots {
    stream::try_unfold(
        (parts, budget.reservation(), None),
        async |(mut parts, mut room, mut metadata)| {
            let lot = next_file(&mut parts, &mut room, &mut metadata).await?;
            Ok(lot.map(|lot| ((lot, room.take()), (parts, room, metadata))))
        },
    )
    .boxed()
}

async fn next_file(
    parts: &mut Form,
    room: &mut Reservation,
    metadata: &mut Option<String>,
) -> Result<Option<Lot>> {
    let (mut id, mut unused) = (None, None);
    let invalid =
        |name: &str, message: &str| form::invalid(format!("the part {name:?} {message}")).at(name);
    while let Some(part) = parts.next_part(room).await? {
        match (part.name.as_str(), part.file_name.clone()) {
            ("metadata", _) => (*metadata, unused) = (Some(part.text()?), Some("metadata")),
            ("id", None) => (id, unused) = (Some(part.text()?), Some("id")),
            (name, file_name) => {
                let id = id
                    .or(file_name)
                    .ok_or_else(|| invalid(name, "has no file name to use as an id"))?;
                parts.renew();
                return Ok(Some(Lot::File { id, file: part.bytes, metadata: metadata.clone() }));
            }
        }
    }
    unused.map_or(Ok(None), |name| {
        Err(invalid(name, "applies to files after it, so it must come before them"))
    })
}

/// Each record is a length and the bytes of an id, then a count and that many floats.
pub fn vector_lots(chunks: Chunks, budget: &BodyBudget) -> Lots {
    let start = (chunks, BytesMut::new(), budget.reservation());
    stream::try_unfold(start, async |(mut chunks, mut pending, mut room)| {
        let records = next_vectors(&mut chunks, &mut pending, &mut room).await?;
        Ok(records.map(|records| ((Lot::Vectors(records), room.take()), (chunks, pending, room))))
    })
    .boxed()
}

async fn next_vectors(
    chunks: &mut Chunks,
    pending: &mut BytesMut,
    room: &mut Reservation,
) -> Result<Option<Vec<VectorRecord>>> {
    while let Some(chunk) = chunks.next().await? {
        pending.extend_from_slice(&chunk);
        let size = pending.len();
        let records: Vec<_> = std::iter::from_fn(|| take_vector(pending)).collect();
        room.check(pending.len())?;
        room.cover(2 * size + records.len() * ITEM_BYTES).await?;
        if !records.is_empty() {
            chunks.renew();
            return Ok(Some(records));
        }
    }
    if !pending.is_empty() {
        return Err(Error::invalid("invalid_request", "the body ends in the middle of a vector"));
    }
    Ok(None)
}

fn take_vector(pending: &mut BytesMut) -> Option<VectorRecord> {
    const WORD: usize = size_of::<u32>();
    let id_bytes = pending.get(..WORD)?.get_u32_le() as usize;
    let numbers_start = 2 * WORD + id_bytes;
    let count = pending.get(WORD + id_bytes..numbers_start)?.get_u32_le() as usize;
    let size = numbers_start + count * WORD;
    let record = (pending.len() >= size).then(|| pending.split_to(size).freeze())?;
    Some(VectorRecord {
        id: record.slice(WORD..WORD + id_bytes),
        numbers: record.slice(numbers_start..),
    })
}
