//! A request's body as it arrives, which must not stall or trickle.

use std::time::Duration;

use axum::body::BodyDataStream;
use axum::extract::Request;
use axum::http::header;
use bytes::Bytes;
use futures_util::TryStreamExt;
use tokio::time::{Instant, timeout};

use crate::error::{Error, Kind, Result};

/// A body may be silent, or fall behind its pace, for this long.
const PATIENCE: Duration = Duration::from_secs(30);
/// In bytes a second.
const SLOWEST_PACE: usize = 4096;
/// A body that reserves its whole length must arrive in this many seconds.
const LONGEST_HOLD: usize = 600;

pub struct Chunks {
    stream: BodyDataStream,
    patience: Duration,
    pace: usize,
    /// The `Content-Length`, or 0.
    pub declared: usize,
}

impl Chunks {
    /// For a body that is used piece by piece.
    pub fn streamed(request: Request) -> Result<Self> {
        let headers = request.headers();
        if let Some(coding) =
            headers.get(header::CONTENT_ENCODING).filter(|coding| *coding != "identity")
        {
            return Err(Error::unsupported(format!(
                "the body has the `Content-Encoding` {coding:?}; send it plain"
            )));
        }
        let declared =
            headers.get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
        let stream = request.into_body().into_data_stream();
        Ok(Self { stream, patience: PATIENCE, pace: SLOWEST_PACE, declared: declared.unwrap_or(0) })
    }

    /// For a body that is held whole.
    pub fn whole(request: Request) -> Result<Self> {
        Self::streamed(request)
            .map(|chunks| Self { pace: SLOWEST_PACE.max(chunks.declared / LONGEST_HOLD), ..chunks })
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        let asked = Instant::now();
        let chunk =
            timeout(self.patience, self.stream.try_next()).await.map_err(|_| self.too_slow())?;
        let chunk = chunk.map_err(|error| {
            Error::invalid("broken_body", format!("the body broke off: {error}"))
        })?;
        let earned =
            Duration::from_secs_f64(chunk.as_ref().map_or(0, Bytes::len) as f64 / self.pace as f64);
        self.patience = (self.patience + earned).saturating_sub(asked.elapsed()).min(PATIENCE);
        Ok(chunk)
    }

    /// Notes that an item is complete. Items may come at any pace, as long as they keep coming.
    pub fn renew(&mut self) {
        self.patience = PATIENCE;
    }

    fn too_slow(&self) -> Error {
        let (patience, pace) = (PATIENCE.as_secs(), self.pace);
        let message =
            format!("the body was silent for {patience} s, or slower than {pace} bytes a second");
        Error::new(Kind::Timeout, "timeout", message)
    }
}
