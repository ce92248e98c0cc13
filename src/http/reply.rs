//! JSON answers that may be large, and whose readers may be slow.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream;
use serde::Serialize;

use super::budget::AnswerRoom;

const CHUNK_BYTES: usize = 64 << 10;

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("answers are JSON")
}

/// The pieces of an array's elements with commas between them, and text before and after.
pub fn enclosed<Element: IntoIterator<Item = Vec<u8>>>(
    before: Vec<u8>,
    elements: impl Iterator<Item = Element>,
    after: Vec<u8>,
) -> impl Iterator<Item = Vec<u8>> {
    let separated = elements
        .enumerate()
        .flat_map(|(number, pieces)| (number > 0).then(|| b",".to_vec()).into_iter().chain(pieces));
    std::iter::once(before).chain(separated).chain([after])
}

/// Writes pieces of JSON only as fast as the client reads them. `room` covers what they are made
/// from.
pub fn streamed(
    mut pieces: impl Iterator<Item = Vec<u8>> + Send + 'static,
    room: AnswerRoom,
) -> Response {
    let mut next_chunk = move || {
        let _room = &room;
        let mut chunk = Vec::with_capacity(CHUNK_BYTES / 16);
        while chunk.len() < CHUNK_BYTES
            && let Some(piece) = pieces.next()
        {
            chunk.extend_from_slice(&piece);
        }
        Some(chunk).filter(|chunk| !chunk.is_empty())
    };
    let first = next_chunk().unwrap_or_default();
    if first.len() < CHUNK_BYTES {
        return json(first.into());
    }
    let chunks = std::iter::once(first).chain(std::iter::from_fn(next_chunk));
    json(Body::from_stream(stream::iter(chunks.map(Ok::<_, Infallible>))))
}

/// Sends JSON that is already written. `room` covers it until the last byte has left.
pub fn whole(text: Vec<u8>, room: AnswerRoom) -> Response {
    struct Covered {
        text: Vec<u8>,
        _room: AnswerRoom,
    }
    impl AsRef<[u8]> for Covered {
        fn as_ref(&self) -> &[u8] {
            &self.text
        }
    }
    json(Bytes::from_owner(Covered { text, _room: room }).into())
}

fn json(body: Body) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], body).into_response()
}
