//! Downloads pictures, without being a burden to any one host. The server's key is never sent.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use jiff::Timestamp;
use parking_lot::Mutex;
use reqwest::header::{
    ETAG, HeaderMap, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED, RETRY_AFTER,
};
use reqwest::{Response, StatusCode, Url};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until};

use crate::cli::connection;

const ATTEMPTS: u32 = 4;
/// Doubles with each attempt.
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A host that asks for a longer pause is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(300);
/// After this many URLs in a row that a host has not answered at all, its others are not tried.
const UNANSWERED_URLS: u32 = 12;
const LONGEST_VALIDATOR: usize = 200;

pub struct Fetcher {
    largest_bytes: usize,
    connections_a_host: usize,
    hosts: Mutex<HashMap<String, Arc<Host>>>,
    /// For plain HTTP on this machine, which needs neither a proxy nor certificates.
    local: OnceLock<reqwest::Result<reqwest::Client>>,
    remote: OnceLock<reqwest::Result<reqwest::Client>>,
}

pub enum Fetched {
    NotModified,
    File { content: Bytes, validator: Option<String> },
}

struct Host {
    connections: Semaphore,
    state: Mutex<HostState>,
}

struct HostState {
    paused_until: Instant,
    unanswered: u32,
    /// Why it is not asked any more.
    given_up: Option<String>,
}

/// Why an attempt failed.
enum Setback {
    Lasting(anyhow::Error),
    Passing(anyhow::Error),
    Unanswered(anyhow::Error),
    /// The host wants fewer requests, and may have said for how long.
    Busy(StatusCode, Option<Duration>),
}

impl Fetcher {
    pub fn new(largest_bytes: usize, connections_a_host: usize) -> Self {
        Self {
            largest_bytes,
            connections_a_host,
            hosts: Mutex::default(),
            local: OnceLock::new(),
            remote: OnceLock::new(),
        }
    }

    /// With a `validator` from an earlier download, the host sends the file only if it has changed.
    pub async fn fetch(&self, url: &Url, validator: Option<&str>) -> Result<Fetched> {
        let host = self.host(url);
        let _connection = host.connections.acquire().await?;
        let mut attempt = 1;
        loop {
            host.wait_for_turn().await?;
            let outcome = self.attempt(url, validator).await;
            let is_last = attempt == ATTEMPTS;
            host.note(outcome.as_ref().err(), is_last);
            let backoff = (FIRST_WAIT * 2u32.pow(attempt - 1)).mul_f64(1.0 + fastrand::f64() / 4.0);
            match outcome {
                Ok(fetched) => return Ok(fetched),
                Err(Setback::Lasting(error)) => return Err(error),
                Err(Setback::Passing(error) | Setback::Unanswered(error)) if is_last => {
                    return Err(error);
                }
                Err(Setback::Busy(status, _)) if is_last => return Err(answered(status)),
                Err(Setback::Busy(_, asked)) => host.pause(asked.unwrap_or(backoff)),
                Err(_) => sleep(backoff).await,
            }
            attempt += 1;
        }
    }

    fn host(&self, url: &Url) -> Arc<Host> {
        let new_host = || {
            let state = HostState { paused_until: Instant::now(), unanswered: 0, given_up: None };
            Arc::new(Host {
                connections: Semaphore::new(self.connections_a_host),
                state: state.into(),
            })
        };
        self.hosts.lock().entry(url.origin().ascii_serialization()).or_insert_with(new_host).clone()
    }

    fn client(&self, url: &Url) -> Result<&reqwest::Client> {
        let builder =
            || connection::builder().read_timeout(LONGEST_SILENCE).timeout(LONGEST_DOWNLOAD);
        let client = if url.scheme() == "http" && connection::is_loopback(url) {
            self.local.get_or_init(|| builder().no_proxy().tls_certs_only([]).build())
        } else {
            self.remote.get_or_init(|| builder().build())
        };
        client.as_ref().map_err(|error| anyhow!("cannot set up HTTPS: {error}"))
    }

    async fn attempt(&self, url: &Url, validator: Option<&str>) -> Result<Fetched, Setback> {
        let mut request = self.client(url).map_err(Setback::Lasting)?.get(url.clone());
        if let Some(validator) = validator {
            let name =
                if parse_date(validator).is_some() { IF_MODIFIED_SINCE } else { IF_NONE_MATCH };
            request = request.header(name, validator);
        }
        let response = request.send().await.map_err(|error| match error {
            _ if error.is_redirect() || error.is_builder() => Setback::Lasting(cause(error)),
            _ if error.is_connect() || error.is_timeout() => Setback::Unanswered(cause(error)),
            _ => Setback::Passing(cause(error)),
        })?;
        match response.status() {
            StatusCode::NOT_MODIFIED if validator.is_some() => Ok(Fetched::NotModified),
            status if status.is_success() => self.download(response).await,
            status @ (StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) => {
                Err(Setback::Busy(status, retry_after(response.headers())))
            }
            status if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
                Err(Setback::Passing(answered(status)))
            }
            status => Err(Setback::Lasting(answered(status))),
        }
    }

    async fn download(&self, mut response: Response) -> Result<Fetched, Setback> {
        let too_large = || {
            let limit = self.largest_bytes >> 20;
            Setback::Lasting(anyhow!("it is larger than {limit} MiB, which --max-download-mb sets"))
        };
        if response.content_length().is_some_and(|length| length > self.largest_bytes as u64) {
            return Err(too_large());
        }
        let validator = validator(response.headers());
        let mut content = vec![];
        while let Some(chunk) =
            response.chunk().await.map_err(|error| Setback::Passing(cause(error)))?
        {
            if content.len() + chunk.len() > self.largest_bytes {
                return Err(too_large());
            }
            content.extend_from_slice(&chunk);
        }
        Ok(Fetched::File { content: content.into(), validator })
    }
}

impl Host {
    async fn wait_for_turn(&self) -> Result<()> {
        loop {
            let until = {
                let state = self.state.lock();
                state
                    .given_up
                    .as_ref()
                    .map_or(Ok(state.paused_until), |why| Err(anyhow!("{why}")))?
            };
            if until <= Instant::now() {
                return Ok(());
            }
            sleep_until(until).await;
        }
    }

    fn pause(&self, wait: Duration) {
        let mut state = self.state.lock();
        if wait > LONGEST_WAIT {
            state.given_up =
                Some(format!("its host asks to be left alone for {} s", wait.as_secs()));
        } else {
            state.paused_until = state.paused_until.max(Instant::now() + wait);
        }
    }

    fn note(&self, setback: Option<&Setback>, is_last_attempt: bool) {
        let mut state = self.state.lock();
        let Some(Setback::Unanswered(error)) = setback else { return state.unanswered = 0 };
        state.unanswered += u32::from(is_last_attempt);
        if state.unanswered >= UNANSWERED_URLS {
            state.given_up = Some(format!("its host does not answer: {error}"));
        }
    }
}

fn answered(status: StatusCode) -> anyhow::Error {
    anyhow!("its host answered {status}")
}

fn cause(error: reqwest::Error) -> anyhow::Error {
    anyhow!("{}", anyhow::Error::from(error.without_url()).root_cause())
}

fn validator(headers: &HeaderMap) -> Option<String> {
    let text = headers.get(ETAG).or(headers.get(LAST_MODIFIED))?.to_str().ok()?;
    (text.len() <= LONGEST_VALIDATOR).then(|| text.to_owned())
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until_date = || Timestamp::now().duration_until(parse_date(text)?).try_into().ok();
    text.parse().ok().map(Duration::from_secs).or_else(until_date)
}

fn parse_date(text: &str) -> Option<Timestamp> {
    jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()
}
