//! A body that is read to its end even when it is refused. Closing on a client that is still
//! sending resets the connection, and the client never sees why.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::http::{Request, header};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::time::timeout;

use super::seats::Turn;

/// For the rest of a refused body, and for each piece of it.
const LINGER: Duration = Duration::from_secs(120);
const LINGER_SILENCE: Duration = Duration::from_secs(5);

pub struct Lingering {
    body: Option<Incoming>,
    /// A client that waits for `100 Continue` sends nothing until the body is first read.
    sending: bool,
    turn: Arc<Turn>,
}

impl Lingering {
    pub fn wrap(request: Request<Incoming>, turn: Arc<Turn>) -> Request<Self> {
        let sending = !request.headers().contains_key(header::EXPECT);
        request.map(|body| Self { body: Some(body), sending, turn })
    }
}

impl Body for Lingering {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        self.sending = true;
        let frame =
            self.body.as_mut().map_or(Poll::Ready(None), |body| Pin::new(body).poll_frame(context));
        if matches!(frame, Poll::Ready(None | Some(Err(_)))) {
            self.body = None;
        }
        frame
    }

    fn size_hint(&self) -> SizeHint {
        self.body.as_ref().map(Body::size_hint).unwrap_or_default()
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if let Some(mut body) =
            self.body.take().filter(|body| self.sending && !body.is_end_stream())
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let turn = self.turn.clone();
            let discard = async move {
                while let Ok(Some(Ok(_))) = timeout(LINGER_SILENCE, body.frame()).await {}
                drop(turn);
            };
            runtime.spawn(timeout(LINGER, discard));
        }
    }
}
