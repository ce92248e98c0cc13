//! An answer's body, handed over in small pieces so that its progress is known.
//!
//! Given a large piece, hyper would queue it whole, and the connection would look idle while its
//! client is still reading, or has stopped.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::body::{Body, Frame, SizeHint};
use tokio::time::Instant;

use super::seats::{Phase, Turn};

const PIECE_BYTES: usize = 64 << 10;

pub struct Answer {
    body: axum::body::Body,
    /// What is left of the body's last frame.
    rest: Bytes,
    turn: Arc<Turn>,
}

impl Answer {
    pub fn new(body: axum::body::Body, turn: Arc<Turn>) -> Self {
        turn.enter(Phase::Sending(Instant::now()));
        Self { body, rest: Bytes::new(), turn }
    }
}

impl Body for Answer {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        if self.rest.is_empty() {
            self.turn.enter(Phase::Working);
            match ready!(Pin::new(&mut self.body).poll_frame(context)?).map(Frame::into_data) {
                Some(Ok(data)) => self.rest = data,
                Some(Err(trailers)) => return Poll::Ready(Some(Ok(trailers))),
                None => return Poll::Ready(None),
            }
        }
        self.turn.enter(Phase::Sending(Instant::now()));
        let length = self.rest.len().min(PIECE_BYTES);
        Poll::Ready(Some(Ok(Frame::data(self.rest.split_to(length)))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let length = self.body.size_hint().exact().map(|length| length + self.rest.len() as u64);
        length.map(SizeHint::with_exact).unwrap_or_default()
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        self.turn.enter(Phase::Receiving);
    }
}
