//! Connections: their timeouts, and how they end.

use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use axum::http::{Request, header};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tower::ServiceExt;

/// For a request's head, and so also between requests. It outlasts the 60 s for which load
/// balancers reuse connections.
const IDLE: Duration = Duration::from_secs(75);
/// For the first byte of a new connection.
const FIRST_BYTE: Duration = Duration::from_secs(30);
/// For running requests at shutdown. Container runtimes usually allow 30 s.
const DRAIN: Duration = Duration::from_secs(25);
/// For the rest of a refused body, and for each piece of it.
const LINGER: Duration = Duration::from_secs(120);
const LINGER_SILENCE: Duration = Duration::from_secs(5);

/// Serves until `stop` resolves, then lets running requests finish.
pub async fn serve(listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
    let (graceful, mut stop) = (GracefulShutdown::new(), pin!(stop));
    let stopping = tokio_util::sync::CancellationToken::new();
    loop {
        let accepted = tokio::select! {
            biased;
            () = &mut stop => break,
            accepted = listener.accept() => accepted,
        };
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let (router, watcher, stopping) = (router.clone(), graceful.watcher(), stopping.clone());
        tokio::spawn(async move {
            tune(&stream);
            if !matches!(
                stopping.run_until_cancelled(timeout(FIRST_BYTE, stream.peek(&mut [0]))).await,
                Some(Ok(_))
            ) {
                return;
            }
            let service = hyper::service::service_fn(move |request| {
                router.clone().oneshot(Lingering::wrap(request))
            });
            let mut builder = http1::Builder::new();
            builder.timer(TokioTimer::new()).header_read_timeout(IDLE);
            watcher.watch(builder.serve_connection(TokioIo::new(stream), service)).await.ok();
        });
    }
    drop(listener);
    // A request that is already on its way gets a moment to arrive.
    tokio::time::sleep(Duration::from_millis(100)).await;
    stopping.cancel();
    if timeout(DRAIN, graceful.shutdown()).await.is_err() {
        tracing::warn!("some requests were still running at the deadline");
    }
}

fn tune(stream: &TcpStream) {
    stream.set_nodelay(true).ok();
    // Ends a connection whose client has stopped reading its answer.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(stream).set_tcp_user_timeout(Some(IDLE)).ok();
}

/// A body that is read to its end even when it is refused. Closing on a client that is still
/// sending resets the connection, and the client never sees why.
struct Lingering {
    body: Option<Incoming>,
    /// A client that waits for `100 Continue` sends nothing until the body is first read.
    sending: bool,
}

impl Lingering {
    fn wrap(request: Request<Incoming>) -> Request<Self> {
        let sending = !request.headers().contains_key(header::EXPECT);
        request.map(|body| Self { body: Some(body), sending })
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
            let discard = async move {
                while let Ok(Some(Ok(_))) = timeout(LINGER_SILENCE, body.frame()).await {}
            };
            runtime.spawn(timeout(LINGER, discard));
        }
    }
}
