//! Multipart bodies, a part at a time and within a budget.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use axum::http::header::CONTENT_DISPOSITION;
use bytes::Bytes;
use encoding_rs::Encoding;
use futures_util::{FutureExt, stream};
use parking_lot::Mutex;
use percent_encoding::percent_decode;

use super::budget::Reservation;
use super::chunks::Chunks;
use crate::error::{Error, Result};

/// For a part other than a file, and for the headers and whatever else lies before a part.
pub const MAX_TEXT: usize = 512 << 10;

pub struct Form {
    parts: multer::Multipart<'static>,
    feed: Feed,
}

pub struct FormPart {
    pub name: String,
    pub file_name: Option<String>,
    pub bytes: Bytes,
}

/// The parser buffers all the input that it can get, so it is handed a chunk only when it cannot go
/// on without one.
struct Feed {
    chunks: Chunks,
    slot: Arc<Mutex<Poll<Option<Result<Bytes>>>>>,
}

impl Form {
    pub fn new(chunks: Chunks, boundary: String) -> Self {
        let feed = Feed { chunks, slot: Arc::new(Mutex::new(Poll::Pending)) };
        let slot = feed.slot.clone();
        let input = stream::poll_fn(move |_| std::mem::replace(&mut *slot.lock(), Poll::Pending));
        Self { parts: multer::Multipart::new(input, boundary), feed }
    }

    pub async fn next_part(&mut self, room: &mut Reservation) -> Result<Option<FormPart>> {
        let Some(mut part) = self.feed.drive(self.parts.next_field()).await? else {
            return Ok(None);
        };
        let mut bytes = vec![];
        while let Some(chunk) = self.feed.drive(part.chunk()).await? {
            room.check(bytes.len() + chunk.len())?;
            room.cover(bytes.len() + chunk.len()).await?;
            bytes.extend_from_slice(&chunk);
        }
        let name = part.name().unwrap_or_default().to_owned();
        let disposition = part.headers().get(CONTENT_DISPOSITION);
        let extended = disposition.and_then(|value| extended_file_name(value.as_bytes()));
        let file_name = extended.or_else(|| part.file_name().map(str::to_owned));
        Ok(Some(FormPart { name, file_name, bytes: bytes.into() }))
    }

    /// See [`Chunks::renew`].
    pub fn renew(&mut self) {
        self.feed.chunks.renew();
    }
}

impl Feed {
    async fn drive<T>(&mut self, step: impl Future<Output = multer::Result<T>>) -> Result<T> {
        let mut step = pin!(step);
        let mut fed = 0;
        let mut ended = false;
        loop {
            if let Some(outcome) = step.as_mut().now_or_never() {
                return outcome.map_err(invalid);
            }
            if ended || fed > MAX_TEXT {
                return Err(invalid(format!(
                    "no part begins within {MAX_TEXT} bytes; check the boundary"
                )));
            }
            let chunk = self.chunks.next().await?;
            fed += chunk.as_ref().map_or(0, Bytes::len);
            ended = chunk.is_none();
            *self.slot.lock() = Poll::Ready(chunk.map(Ok));
        }
    }
}

impl FormPart {
    pub fn text(&self) -> Result<String> {
        let hint = "a file goes in a part named `file`";
        if self.bytes.len() > MAX_TEXT {
            return Err(Error::too_large(format!("a text part may be {MAX_TEXT} bytes; {hint}"))
                .at(&self.name));
        }
        let message = || format!("the part {:?} is not UTF-8 text; {hint}", self.name);
        str::from_utf8(&self.bytes)
            .map(str::to_owned)
            .map_err(|_| invalid(message()).at(&self.name))
    }
}

/// The name in `filename*=CHARSET'LANGUAGE'PERCENT-ENCODED` (RFC 8187), which .NET and older Python
/// clients send for names that are not ASCII.
fn extended_file_name(disposition: &[u8]) -> Option<String> {
    let mut is_quoted = false;
    let mut previous = 0;
    let mut parameters = disposition.split(|&byte| {
        is_quoted ^= byte == b'"' && previous != b'\\';
        previous = byte;
        byte == b';' && !is_quoted
    });
    let value = parameters.find_map(|parameter| {
        let (key, value) = str::from_utf8(parameter).ok()?.split_once('=')?;
        key.trim().eq_ignore_ascii_case("filename*").then_some(value.trim().trim_matches('"'))
    })?;
    let (charset, rest) = value.split_once('\'')?;
    let (_language, encoded) = rest.split_once('\'')?;
    let bytes: Vec<_> = percent_decode(encoded.as_bytes()).collect();
    let encoding = Encoding::for_label(charset.as_bytes())?;
    encoding.decode_without_bom_handling_and_without_replacement(&bytes).map(String::from)
}

pub fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::invalid("invalid_multipart", format!("bad multipart body: {cause}"))
}
