//! Connections, over HTTP/1 or HTTP/2: how many are served, their timeouts, and how they end.

mod answer;
mod exchange;
mod lingering;
mod seats;

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::seats::{Seats, Visit};

/// For the first byte of a new connection.
const FIRST_BYTE: Duration = Duration::from_secs(30);
/// For a client that has stopped reading its answer.
const STALL: Duration = Duration::from_secs(75);
/// For the last bytes of a connection that gives up its seat.
const LEAVING: Duration = Duration::from_secs(1);
/// For running requests at shutdown. Container runtimes usually allow 30 s.
const DRAIN: Duration = Duration::from_secs(25);

/// For each direction of a connection, or of an HTTP/2 stream. It holds a head with the longest
/// URL.
const BUFFER_BYTES: u32 = 96 << 10;
const STREAMS: u32 = 100;

struct Server {
    router: Router,
    protocols: Builder<TokioExecutor>,
    keep_alive: Duration,
    stopping: CancellationToken,
}

/// Serves until `stop` resolves, then lets running requests finish.
///
/// `keep_alive` is the wait for a request's head, and so also between requests.
pub async fn serve(
    listener: TcpListener,
    router: Router,
    max_connections: usize,
    keep_alive: Duration,
    stop: impl Future<Output = ()>,
) {
    let stopping = CancellationToken::new();
    let server = Arc::new(Server { router, protocols: protocols(), keep_alive, stopping });
    let seats = Seats::new(max_connections);
    let connections = TaskTracker::new();
    let accept = async {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    // While this waits, further clients queue in the kernel.
                    let visit = seats.admit().await;
                    connections.spawn(server.clone().attend(stream, visit));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
    };
    tokio::select! {
        biased;
        () = stop => {}
        () = accept => {}
    }
    drop(listener);
    // A request that is already on its way gets a moment to arrive.
    sleep(Duration::from_millis(100)).await;
    server.stopping.cancel();
    connections.close();
    if timeout(DRAIN, connections.wait()).await.is_err() {
        tracing::warn!("some requests were still running at the deadline");
    }
}

fn protocols() -> Builder<TokioExecutor> {
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(BUFFER_BYTES as usize);
    builder
        .http2()
        .max_concurrent_streams(STREAMS)
        .max_header_list_size(BUFFER_BYTES)
        .max_send_buf_size(BUFFER_BYTES as usize)
        .initial_stream_window_size(BUFFER_BYTES)
        // Or an upload that waits for its budget would hold up the other streams.
        .initial_connection_window_size(STREAMS * BUFFER_BYTES);
    builder
}

impl Server {
    async fn attend(self: Arc<Self>, stream: TcpStream, visit: Visit) {
        tune(&stream);
        let visit = Arc::new(visit);
        let mut first = [0];
        tokio::select! {
            biased;
            arrived = timeout(FIRST_BYTE, stream.peek(&mut first)) => if arrived.is_err() { return },
            () = self.stopping.cancelled() => return,
            () = visit.evicted() => {
                stream.try_write(exchange::early_refusal(visit.seat_count()).as_bytes()).ok();
                return;
            }
        }
        let service = service_fn(|request| {
            let answer = exchange::answer(self.router.clone(), visit.begin(), request);
            async { Ok::<_, Infallible>(answer.await) }
        });
        let mut connection = pin!(self.protocols.serve_connection(TokioIo::new(stream), service));
        let patience = tokio::select! {
            biased;
            _ = &mut connection => return,
            () = visit.silent_for(self.keep_alive, STALL) => LEAVING,
            () = visit.evicted() => if visit.stands_waiting() { return } else { LEAVING },
            () = self.stopping.cancelled() => self.keep_alive,
        };
        // This closes an idle connection at once, and lets a request that has just begun finish.
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            biased;
            _ = connection => {}
            () = async { sleep(LEAVING).await; visit.silent_for(patience, STALL).await } => {}
        }
    }
}

fn tune(stream: &TcpStream) {
    stream.set_nodelay(true).ok();
    #[cfg(target_os = "linux")]
    {
        let socket = socket2::SockRef::from(stream);
        socket.set_tcp_user_timeout(Some(STALL)).ok();
        // Or the kernel holds megabytes of an unread answer, which count against a container.
        socket.set_tcp_notsent_lowat(BUFFER_BYTES).ok();
    }
}
