//! Reads request bodies: within a budget, in reasonable time, and as JSON, multipart or a bare file.

use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, header};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout};

use super::budget::{Budget, Reservation};
use crate::error::{Error, Kind, Result};
use crate::pool::Pool;

/// A body may be silent for this long.
const PATIENCE: Duration = Duration::from_secs(30);
/// A body that holds a reservation must keep up this many bytes a second.
const SLOWEST: f64 = 4096.0;
/// Larger JSON is parsed off tokio's threads.
const PARSE_INLINE: usize = 32 << 10;
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub enum Media {
    Json,
    Ndjson,
    /// With its boundary.
    Multipart(String),
    File,
}

impl Media {
    pub fn of(headers: &HeaderMap) -> Result<Self> {
        let full = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        Ok(match full.split(';').next().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "application/json" | "application/merge-patch+json" => Self::Json,
            "application/x-ndjson" | "application/ndjson" | "application/jsonl" => Self::Ndjson,
            "multipart/form-data" => Self::Multipart(multer::parse_boundary(full).map_err(multipart_error)?),
            _ => Self::File,
        })
    }
}

/// A whole body. Its room in the budget is held until it is dropped.
pub struct Whole {
    pub bytes: Bytes,
    pub reservation: Reservation,
}

/// What a route that takes either a file or JSON was sent.
pub enum Sent<T> {
    Json(T),
    /// With the text parts beside it, if it came in a form.
    File(Bytes, Vec<(String, String)>),
}

pub async fn file_or_json<T: DeserializeOwned + Send + 'static>(
    request: Request,
    budget: &Budget,
    pool: &Pool,
) -> Result<(Sent<T>, Reservation)> {
    let media = Media::of(request.headers())?;
    let factor = if matches!(media, Media::File) { 1 } else { 3 };
    let Whole { bytes, reservation } = read(request, budget.reservation(factor)).await?;
    let sent = match media {
        Media::Json | Media::Ndjson => Sent::Json(parse_in(pool, bytes).await?),
        Media::Multipart(boundary) => form(bytes, boundary).await?,
        Media::File if bytes.is_empty() => {
            return Err(Error::invalid(
                "empty_body",
                "the body is empty; send a file, or JSON with its `Content-Type`",
            ));
        }
        Media::File => Sent::File(bytes, vec![]),
    };
    Ok((sent, reservation))
}

/// The body of a route that takes only JSON, whatever its `Content-Type`. No body stands for `{}`.
pub async fn json<T: DeserializeOwned + Send + 'static>(
    request: Request,
    budget: &Budget,
    pool: &Pool,
) -> Result<(T, Reservation)> {
    let Whole { bytes, reservation } = read(request, budget.reservation(3)).await?;
    Ok((parse_in(pool, if bytes.is_empty() { Bytes::from_static(b"{}") } else { bytes }).await?, reservation))
}

async fn read(request: Request, mut reservation: Reservation) -> Result<Whole> {
    let declared = request.headers().get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
    reservation.cover(declared.unwrap_or(0)).await?;
    let mut bytes = Vec::with_capacity(declared.unwrap_or(0));
    let (mut chunks, mut patience) = (request.into_body().into_data_stream(), PATIENCE);
    loop {
        let asked = Instant::now();
        let Some(chunk) = timeout(patience, chunks.next()).await.map_err(|_| too_slow())? else { break };
        let chunk = chunk.map_err(broken)?;
        let earned = Duration::from_secs_f64(chunk.len() as f64 / SLOWEST);
        patience = (patience + earned).saturating_sub(asked.elapsed()).min(PATIENCE);
        reservation.cover(bytes.len() + chunk.len()).await?;
        bytes.extend_from_slice(&chunk);
    }
    Ok(Whole { bytes: bytes.into(), reservation })
}

/// The chunks of a body of any length, which may come slowly but not stop.
pub fn chunks(body: Body) -> impl Stream<Item = Result<Bytes>> + Send + Unpin {
    Box::pin(stream::try_unfold(body.into_data_stream(), async |mut chunks| {
        let chunk = timeout(PATIENCE, chunks.try_next()).await.map_err(|_| too_slow())?.map_err(broken)?;
        Ok(chunk.map(|chunk| (chunk, chunks)))
    }))
}

async fn form<T>(bytes: Bytes, boundary: String) -> Result<Sent<T>> {
    let mut parts = multer::Multipart::new(stream::iter([Ok::<_, Error>(bytes)]), boundary);
    let (mut file, mut texts) = (None, vec![]);
    while let Some(part) = parts.next_field().await.map_err(multipart_error)? {
        let name = part.name().unwrap_or_default().to_owned();
        let bytes = part.bytes().await.map_err(multipart_error)?;
        if name != "file" {
            texts.push((name.clone(), text_part(&name, &bytes)?));
        } else if file.replace(bytes).is_some() {
            return Err(Error::invalid("invalid_multipart", "this route takes one `file` part, not several").at("file"));
        }
    }
    let missing = || Error::invalid("invalid_multipart", "the form has no part named `file`").at("file");
    Ok(Sent::File(file.ok_or_else(missing)?, texts))
}

pub fn text_part(name: &str, bytes: &[u8]) -> Result<String> {
    let message = || format!("the part {name:?} is not UTF-8 text; a file goes in a part named `file`");
    str::from_utf8(bytes).map(str::to_owned).map_err(|_| Error::invalid("invalid_multipart", message()).at(name))
}

async fn parse_in<T: DeserializeOwned + Send + 'static>(pool: &Pool, bytes: Bytes) -> Result<T> {
    if bytes.len() <= PARSE_INLINE { parse(&bytes) } else { pool.run(move || parse(&bytes)).await }
}

/// Parses a JSON object.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    refuse_utf16(bytes)?;
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(Error::invalid("invalid_json", "expected a JSON object, which starts with `{`"));
    }
    let text = str::from_utf8(bytes)
        .map_err(|error| Error::invalid("invalid_json", format!("JSON must be saved as UTF-8, but has an {error}")))?;
    // Tracking the path slows parsing, so it is done only to explain a failure.
    serde_json::from_str(text).map_err(|plain| {
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        let error = tracked.err().map(|error| Error::from_json("invalid_json", &error));
        let error = error.unwrap_or_else(|| Error::invalid("invalid_json", plain.to_string()));
        let in_signature = error.field.as_ref().is_some_and(|field| field.starts_with("signature"));
        Error { code: if in_signature { "invalid_signature" } else { error.code }, ..error }
    })
}

pub fn refuse_utf16(start: &[u8]) -> Result<()> {
    if matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{' | b'[', 0, ..]) {
        return Err(Error::invalid("invalid_json", "the body is UTF-16; save it as UTF-8"));
    }
    Ok(())
}

pub fn multipart_error(error: multer::Error) -> Error {
    let invalid =
        |cause: &dyn std::fmt::Display| Error::invalid("invalid_multipart", format!("bad multipart body: {cause}"));
    match error {
        multer::Error::StreamReadFailed(cause) => cause.downcast().map_or_else(|cause| invalid(&cause), |own| *own),
        error => invalid(&error),
    }
}

fn too_slow() -> Error {
    let message = format!("the body was silent for {} s, or slower than {SLOWEST} bytes a second", PATIENCE.as_secs());
    Error::new(Kind::Timeout, "timeout", message)
}

fn broken(error: axum::Error) -> Error {
    Error::invalid("broken_body", format!("the body broke off: {error}"))
}
