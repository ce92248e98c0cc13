//! TLS to a server that only the authorities in `sslrootcert` may vouch for.
//!
//! sqlx trusts the system's authorities as well, and takes neither a verifier nor a ready stream.
//! So it is pointed at a port on loopback, from which its connections go on over TLS that is set up
//! here. Other programs can reach that port too, and must not get to use the client's certificate,
//! so sqlx sends a secret with the application's name.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional_with_sizes};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::address::{Trust, invalid};
use super::tls;
use crate::error::Result;

/// The SQLSTATE with which a server that cannot be verified is reported. PostgreSQL has no such
/// class.
pub const UNVERIFIED: &str = "LKTLS";
const CONNECTION_FAILURE: &str = "08001";
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];
/// As in PostgreSQL.
const MAX_STARTUP_BYTES: usize = 10_000;
const LENGTH_BYTES: usize = size_of::<u32>();
/// Longer than sqlx is given to connect, so that this only clears up.
const PATIENCE: Duration = Duration::from_secs(10);
const BUFFER_BYTES: usize = 64 << 10;

/// It takes connections until it is dropped.
pub struct Tunnel {
    /// The options that lead through it.
    pub options: PgConnectOptions,
    _accepting: AbortOnDropHandle<()>,
}

struct Route {
    secret: String,
    address: String,
    port: u16,
    host: ServerName<'static>,
    connector: TlsConnector,
}

impl Tunnel {
    pub async fn open(options: &PgConnectOptions, trust: &Trust) -> Result<Self> {
        let host = options.get_host().trim_matches(['[', ']']).to_owned();
        let route = Route {
            secret: Uuid::new_v4().simple().to_string(),
            address: trust.host_address.map_or_else(|| host.clone(), |address| address.to_string()),
            port: options.get_port(),
            host: host
                .try_into()
                .map_err(|_| invalid("the database URL's host is not a valid name"))?,
            connector: Arc::new(tls::configure(trust)?).into(),
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let name =
            format!("{}{}", route.secret, options.get_application_name().unwrap_or_default());
        let options = options
            .clone()
            .hostaddr(Ipv4Addr::LOCALHOST)
            .port(listener.local_addr()?.port())
            .ssl_mode(PgSslMode::Disable)
            .application_name(&name);
        let accepting = tokio::spawn(accept(listener, Arc::new(route)));
        Ok(Self { options, _accepting: AbortOnDropHandle::new(accepting) })
    }
}

async fn accept(listener: TcpListener, route: Arc<Route>) {
    loop {
        match listener.accept().await {
            Ok((near, _)) => drop(tokio::spawn(route.clone().carry(near))),
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

impl Route {
    async fn carry(self: Arc<Self>, mut near: TcpStream) -> io::Result<()> {
        near.set_nodelay(true)?;
        let startup = timeout(PATIENCE, self.read_startup(&mut near)).await??;
        let mut far = match timeout(PATIENCE, self.connect()).await? {
            Ok(far) => far,
            Err(error) => return near.write_all(&error_response(&error)).await,
        };
        far.write_all(&startup).await?;
        far.flush().await?;
        copy_bidirectional_with_sizes(&mut near, &mut far, BUFFER_BYTES, BUFFER_BYTES)
            .await
            .map(drop)
    }

    /// The client's first message, less the secret that it must hold.
    async fn read_startup(&self, near: &mut TcpStream) -> io::Result<Vec<u8>> {
        let length = (near.read_u32().await? as usize).clamp(LENGTH_BYTES, MAX_STARTUP_BYTES);
        let mut body = vec![0; length - LENGTH_BYTES];
        near.read_exact(&mut body).await?;
        // Hashes compare in constant time.
        let secret = blake3::hash(self.secret.as_bytes());
        let start =
            body.windows(self.secret.len()).position(|window| blake3::hash(window) == secret);
        let start = start.ok_or(io::ErrorKind::PermissionDenied)?;
        body.drain(start..start + self.secret.len());
        Ok(with_length(&body))
    }

    async fn connect(&self) -> io::Result<TlsStream<TcpStream>> {
        let mut far = TcpStream::connect((&*self.address, self.port)).await?;
        far.set_nodelay(true)?;
        // When sqlx gives up on a silent server, this end must not wait for it for ever.
        let keepalive = socket2::TcpKeepalive::new().with_time(PATIENCE);
        socket2::SockRef::from(&far).set_tcp_keepalive(&keepalive)?;
        far.write_all(&SSL_REQUEST).await?;
        match far.read_u8().await? {
            b'S' => self.connector.connect(self.host.clone(), far).await,
            b'N' => Err(io::Error::other(rustls::Error::General(
                "the server does not support TLS".into(),
            ))),
            _ => Err(io::Error::other("the server refused the connection")),
        }
    }
}

/// A failure in the form in which a server would report it.
fn error_response(error: &io::Error) -> Vec<u8> {
    let (state, message) = match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(cause) => (UNVERIFIED, tls::explain(cause)),
        None => (CONNECTION_FAILURE, error.to_string()),
    };
    let fields = format!("SFATAL\0VFATAL\0C{state}\0M{message}\0\0");
    [b"E".as_slice(), &with_length(fields.as_bytes())].concat()
}

fn with_length(body: &[u8]) -> Vec<u8> {
    [&((LENGTH_BYTES + body.len()) as u32).to_be_bytes(), body].concat()
}
