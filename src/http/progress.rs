//! Long calls. On request they stream progress, which also keeps a load balancer from closing the
//! connection. They stop when the client leaves.

use std::convert::Infallible;
use std::sync::Arc;

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::json;
use tokio::time::timeout;

use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::error::ErrorBody;
use super::reply::to_json;
use crate::cancel::Progress;
use crate::error::{Error, Result};

pub const NDJSON: &str = "application/x-ndjson";
const EVERY: Duration = Duration::from_millis(500);

fn progress_line(progress: &Progress) -> Vec<u8> {
    line(&json!({"progress": {"done": progress.done(), "total": progress.total()}}))
}

pub fn is_wanted(headers: &HeaderMap) -> bool {
    headers
        .get_all(header::ACCEPT)
        .iter()
        .any(|value| value.to_str().is_ok_and(|value| value.contains(NDJSON)))
}

pub async fn long_call<
    T: Serialize + Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
>(
    streamed: bool,
    work: impl FnOnce(Arc<Progress>) -> F,
) -> Result<Response> {
    let progress = Arc::new(Progress::default());
    let (leave, work) = (progress.cancel.on_drop(), work(progress.clone()));
    if !streamed {
        return Ok(Json(work.await?).into_response());
    }
    // A task of its own keeps working for a client that reads nothing until it has sent everything.
    let mut task = AbortOnDropHandle::new(tokio::spawn(work.in_current_span()));
    let joined = |result: Result<Result<T>, tokio::task::JoinError>| {
        result.map_err(|e| Error::internal(e.to_string()))?
    };
    // An early failure still gets its own status.
    let body = match timeout(EVERY, &mut task).await {
        Ok(result) => Body::from([progress_line(&progress), line(&joined(result)?)].concat()),
        Err(_) => {
            let first = stream::iter([progress_line(&progress)]);
            let rest = stream::unfold(Some((task, progress, leave)), move |state| async move {
                let (mut task, progress, leave) = state?;
                Some(match timeout(EVERY, &mut task).await.map(joined) {
                    Ok(Ok(answer)) => (line(&answer), None),
                    Ok(Err(error)) => (line(&ErrorBody::from(error)), None),
                    Err(_) => (progress_line(&progress), Some((task, progress, leave))),
                })
            });
            Body::from_stream(first.chain(rest).map(Ok::<_, Infallible>))
        }
    };
    Ok(([(header::CONTENT_TYPE.as_str(), NDJSON), ("x-accel-buffering", "no")], body)
        .into_response())
}

pub fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = to_json(value);
    line.push(b'\n');
    line
}
