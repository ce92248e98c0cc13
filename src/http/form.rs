//! Multipart bodies, a part at a time and within a budget.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use bytes::Bytes;
use futures_util::{FutureExt, stream};
use parking_lot::Mutex;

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
        let (name, file_name) =
            (part.name().unwrap_or_default().to_owned(), part.file_name().map(str::to_owned));
        Ok(Some(FormPart { name, file_name, bytes: bytes.into() }))
    }

    /// See [`Chunks::renew`].
    pub fn renew(&mut self) {
        self.feed.chunks.renew();
    }
}

impl Feed {
    async fn drive<T>(&mut self, step: impl Future<Output = multer::Result<T>>) -> Result<T> {
        let (mut step, mut fed, mut ended) = (pin!(step), 0, false);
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
            (fed, ended) = (fed + chunk.as_ref().map_or(0, Bytes::len), chunk.is_none());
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

pub fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::invalid("invalid_multipart", format!("bad multipart body: {cause}"))
}
