//! Throwaway PostgreSQL databases and a way to be cut off from them, for both the store's tests and
//! the API's.

use reqwest::Url;
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

fn admin_url() -> Url {
    let url = std::env::var("LOOKALIKE_TEST_DATABASE_URL");
    url.expect("set LOOKALIKE_TEST_DATABASE_URL to a server where tests may create databases")
        .parse()
        .unwrap()
}

/// Returns the first number that the SQL gives.
pub async fn run(url: &Url, sql: &str) -> Option<i64> {
    let mut connection = PgConnection::connect(url.as_str()).await.unwrap();
    let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection).await.unwrap();
    connection.close().await.unwrap();
    rows.first().map(|row| row.get(0))
}

pub async fn create_database() -> Url {
    let mut url = admin_url();
    let name = format!("lookalike_test_{}", Uuid::new_v4().simple());
    // A collation that is not byte order, as most real databases have.
    let options = "TEMPLATE template0 ENCODING 'UTF8' LOCALE_PROVIDER icu ICU_LOCALE 'en'";
    run(&url, &format!("CREATE DATABASE {name} {options}")).await;
    url.set_path(&name);
    url
}

pub async fn drop_database(url: &Url) {
    run(&admin_url(), &format!("DROP DATABASE {} WITH (FORCE)", &url.path()[1..])).await;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Up,
    /// Closes connections, as a stopped server does.
    Down,
    /// Keeps connections open and never passes another byte on them.
    Silent,
}

/// Passes connections on loopback through to a database.
pub struct Relay {
    pub url: Url,
    link: watch::Sender<Link>,
    target: watch::Sender<Url>,
    _task: AbortOnDropHandle<()>,
}

impl Relay {
    pub async fn to(database: &Url) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut url = database.clone();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let (link, state) = watch::channel(Link::Up);
        let (target, current_target) = watch::channel(database.clone());
        let task = tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let database = current_target.borrow().clone();
                tokio::spawn(pass_on(near, database, state.clone()));
            }
        });
        Self { url, link, target, _task: AbortOnDropHandle::new(task) }
    }

    pub fn set(&self, link: Link) {
        self.link.send_replace(link);
    }

    /// Sends new connections to another server, as a name or an address that moves does.
    #[allow(dead_code, reason = "only the API's tests fail over")]
    pub fn move_to(&self, database: &Url) {
        self.target.send_replace(database.clone());
    }
}

async fn pass_on(mut near: TcpStream, database: Url, mut state: watch::Receiver<Link>) {
    let server = database.socket_addrs(|| Some(5432)).unwrap();
    let Ok(mut far) = TcpStream::connect(&*server).await else { return };
    let silent = tokio::select! {
        biased;
        link = state.wait_for(|link| *link != Link::Up) => link.is_ok_and(|link| *link == Link::Silent),
        _ = tokio::io::copy_bidirectional(&mut near, &mut far) => false,
    };
    if silent {
        std::future::pending::<()>().await;
    }
}
