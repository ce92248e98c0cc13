//! Reads whole request bodies within a budget, as JSON, a form or a bare file.

use axum::extract::Request;
use axum::http::{HeaderMap, header};
use bytes::Bytes;
use serde::de::DeserializeOwned;

use super::budget::{BodyBudget, FREE, Reservation};
use super::chunks::Chunks;
use super::form::{self, Form, MAX_TEXT};
use crate::error::{Error, Result};
use crate::metadata::whole_numbers_as_integers;
use crate::pool::ThreadPool;

const MAX_TEXT_PARTS: usize = 32;
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub enum Media {
    Json,
    Ndjson,
    /// With its boundary.
    Multipart(String),
    /// Ids and vectors in binary.
    Vectors,
    File,
}

impl Media {
    pub fn of(headers: &HeaderMap) -> Result<Self> {
        let full = headers
            .get(header::CONTENT_TYPE)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default();
        Ok(match full.split(';').next().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "application/json" | "application/merge-patch+json" => Self::Json,
            "application/x-ndjson" | "application/ndjson" | "application/jsonl" => Self::Ndjson,
            "multipart/form-data" => {
                Self::Multipart(multer::parse_boundary(full).map_err(form::invalid)?)
            }
            "application/x-lookalike-vectors" => Self::Vectors,
            _ => Self::File,
        })
    }
}

/// What a route that takes either a file or JSON was sent.
pub enum Sent<T> {
    Json(T),
    /// With the text parts beside it, if it came in a form.
    File(Bytes, Vec<(String, String)>),
}

pub async fn file_or_json<T: DeserializeOwned + Send + 'static>(
    request: Request,
    budget: &BodyBudget,
    pool: &ThreadPool,
) -> Result<(Sent<T>, Reservation)> {
    let (media, chunks, mut room) =
        (Media::of(request.headers())?, Chunks::whole(request)?, budget.reservation());
    let empty = || {
        Error::invalid(
            "empty_body",
            "the body is empty; send a file, or JSON with its `Content-Type`",
        )
    };
    let sent = match media {
        Media::Json | Media::Ndjson => {
            let bytes = read(chunks, &mut room, 2).await?;
            return parse_in(pool, bytes, room)
                .await
                .map(|(value, room)| (Sent::Json(value), room));
        }
        Media::Multipart(boundary) => {
            room.check(chunks.declared.saturating_sub(MAX_TEXT))?;
            room.cover(chunks.declared).await?;
            read_form(Form::new(chunks, boundary), &mut room).await?
        }
        Media::File | Media::Vectors => {
            let file = Some(read(chunks, &mut room, 1).await?).filter(|file| !file.is_empty());
            Sent::File(file.ok_or_else(empty)?, vec![])
        }
    };
    Ok((sent, room))
}

/// The body of a route that takes only JSON, whatever its `Content-Type`. No body stands for `{}`.
pub async fn json<T: DeserializeOwned + Send + 'static>(
    request: Request,
    budget: &BodyBudget,
    pool: &ThreadPool,
) -> Result<(T, Reservation)> {
    let mut room = budget.reservation();
    let bytes = read(Chunks::whole(request)?, &mut room, 2).await?;
    parse_in(pool, if bytes.is_empty() { Bytes::from_static(b"{}") } else { bytes }, room).await
}

/// Reads a body, with room for as many `copies` of it.
async fn read(mut chunks: Chunks, room: &mut Reservation, copies: usize) -> Result<Bytes> {
    let needed = |size: usize| if size <= FREE { 0 } else { copies * size };
    room.check(chunks.declared)?;
    room.cover(needed(chunks.declared)).await?;
    let mut bytes = Vec::with_capacity(chunks.declared);
    while let Some(chunk) = chunks.next().await? {
        room.check(bytes.len() + chunk.len())?;
        room.cover(needed(bytes.len() + chunk.len())).await?;
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes.into())
}

async fn read_form<T>(mut parts: Form, room: &mut Reservation) -> Result<Sent<T>> {
    let (mut file, mut texts) = (None, Vec::<(String, String)>::new());
    while let Some(part) = parts.next_part(room).await? {
        if part.name != "file" {
            texts.push((part.name.clone(), part.text()?));
        } else if file.replace(part.bytes).is_some() {
            return Err(form::invalid("this route takes one `file` part, not several").at("file"));
        }
        let size: usize = texts.iter().map(|(name, text)| name.len() + text.len()).sum();
        if texts.len() > MAX_TEXT_PARTS || size > MAX_TEXT {
            let message = format!(
                "besides its file a form may have {MAX_TEXT_PARTS} parts of {MAX_TEXT} bytes in all"
            );
            return Err(Error::too_large(message));
        }
    }
    Ok(Sent::File(
        file.ok_or_else(|| form::invalid("it has no part named `file`").at("file"))?,
        texts,
    ))
}

/// The room travels with each job, which may outlive its request.
async fn parse_in<T: DeserializeOwned + Send + 'static>(
    pool: &ThreadPool,
    bytes: Bytes,
    room: Reservation,
) -> Result<(T, Reservation)> {
    if bytes.len() <= FREE {
        return Ok((parse(&bytes)?, room));
    }
    let (cost, bytes, mut room) =
        pool.run(move || Ok((room.parsing_cost(&bytes)?, bytes, room))).await?;
    room.cover(2 * bytes.len() + cost).await?;
    pool.run(move || Ok((parse(&bytes)?, room))).await
}

/// Parses a JSON object.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    check_encoding(bytes)?;
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(Error::invalid(
            "invalid_json",
            "expected a JSON object, which starts with `{`",
        ));
    }
    let text = str::from_utf8(bytes).map_err(|error| {
        Error::invalid("invalid_json", format!("JSON must be saved as UTF-8, but has an {error}"))
    })?;
    // Tracking the path slows parsing, so it is done only to explain a failure.
    let parsed = serde_json::from_str(text).or_else(|error| {
        // Many languages write every number with a fraction.
        let respelled = error.is_data().then(|| whole_numbers_as_integers(text)).flatten();
        respelled.and_then(|text| serde_json::from_str(&text).ok()).ok_or(error)
    });
    parsed.map_err(|plain| {
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        let error = tracked.err().map(|error| Error::from_json("invalid_json", &error));
        // The tracked parse stops at the object's end, so all it misses is what follows.
        let hint = "only a bulk upload takes several objects, one on each line (`curl -d` drops the line breaks)";
        let error = error.unwrap_or_else(|| Error::invalid("invalid_json", format!("{plain}; {hint}")));
        let in_signature = error.field.as_ref().is_some_and(|field| field.starts_with("signature"));
        Error { code: if in_signature { "invalid_signature" } else { error.code }, ..error }
    })
}

/// Names the other encodings in which JSON is often saved.
pub fn check_encoding(start: &[u8]) -> Result<()> {
    let message = match start {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{' | b'[', 0, ..] | [0, b'{' | b'[', ..] => {
            "the body is UTF-16; save it as UTF-8"
        }
        [0x1f, 0x8b, ..] => "the body is compressed with gzip; unpack it first",
        _ if start.starts_with(b"LOOKALIK") => {
            "the body is a snapshot; restore it with PUT to the collection's /snapshot"
        }
        _ => return Ok(()),
    };
    Err(Error::invalid("invalid_json", message))
}
