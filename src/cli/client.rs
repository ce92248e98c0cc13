//! Calls to the server: their URLs, retries, errors and progress.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::{Stream, TryStreamExt};
use reqwest::header::{ACCEPT, LOCATION, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::terminal;

pub const NDJSON: &str = "application/x-ndjson";
/// A server that answers 503 is asked again for this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Client {
    http: reqwest::Client,
    base: Url,
    /// Whether answers are printed as JSON.
    pub json: bool,
}

/// A failure in the server's own words.
#[derive(Debug, Deserialize, thiserror::Error)]
pub struct Refusal {
    pub code: String,
    pub message: String,
    field: Option<String>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.field {
            _ if self.code == "missing_key" => {
                write!(out, "this server needs a key; give --key or set LOOKALIKE_KEY")
            }
            Some(field) => write!(out, "{field}: {}", self.message),
            None => write!(out, "{}", self.message),
        }
    }
}

impl Refusal {
    pub fn is(error: &anyhow::Error, code: &str) -> bool {
        error.downcast_ref::<Self>().is_some_and(|refusal| refusal.code == code)
    }
}

impl Client {
    pub fn new(http: reqwest::Client, base: Url, json: bool) -> Self {
        Self { http, base, json }
    }

    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("HTTP URLs have a path").pop_if_empty().extend(path);
        self.http.request(method, url)
    }

    /// A request for a collection, or for what `path` names below it.
    pub fn collection(&self, method: Method, name: &str, path: &[&str]) -> Result<RequestBuilder> {
        // A URL would lose these, and then name something else.
        ensure!(
            !matches!(name, "" | "." | "..") && !name.contains(char::is_control),
            "{name:?} is not a collection name"
        );
        Ok(self.request(method, &[&["v1", "collections", name], path].concat()))
    }

    /// A collection's description, if it exists.
    pub async fn find<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        match self.get(self.collection(Method::GET, name, &[])?).await {
            Err(error) if Refusal::is(&error, "collection_not_found") => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        parse(&self.text(request).await?)
    }

    pub async fn text(&self, request: RequestBuilder) -> Result<String> {
        Ok(self.send(request).await?.text().await?)
    }

    /// Sends a request whose body is in memory.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        self.send_with(async || request.try_clone().context("the request cannot be built")).await
    }

    /// Sends what `make` gives, again and again while the server is busy.
    pub async fn send_with(
        &self,
        make: impl AsyncFn() -> Result<RequestBuilder>,
    ) -> Result<Response> {
        let started = Instant::now();
        loop {
            let response = self.reach(make().await?).await?;
            let asked = response
                .headers()
                .get(RETRY_AFTER)
                .and_then(|value| value.to_str().ok()?.parse().ok());
            let wait = Duration::from_secs(asked.unwrap_or(1)).max(Duration::from_millis(100));
            if response.status() != StatusCode::SERVICE_UNAVAILABLE
                || wait > PATIENCE.saturating_sub(started.elapsed())
            {
                return self.successful(response).await;
            }
            tokio::time::sleep(wait.mul_f64(1.0 + fastrand::f64() / 4.0)).await;
        }
    }

    pub async fn send_once(&self, request: RequestBuilder) -> Result<Response> {
        self.successful(self.reach(request).await?).await
    }

    /// Makes a long call behind a progress bar, and gives its answer.
    pub async fn long_call(&self, request: RequestBuilder) -> Result<String> {
        #[derive(Deserialize)]
        struct Line {
            progress: Progress,
        }
        #[derive(Deserialize)]
        struct Progress {
            done: u64,
            total: Option<u64>,
        }
        let bar = terminal::bar("{percent}%", None);
        let mut lines = lines(self.send(request.header(ACCEPT, NDJSON)).await?);
        while let Some(line) = lines.try_next().await? {
            let Ok(Line { progress }) = serde_json::from_str(&line) else {
                return serde_json::from_str::<Refusal>(&line)
                    .map_or(Ok(line), |refusal| Err(refusal.into()));
            };
            if let Some(total) = progress.total {
                bar.set_length(total);
                bar.set_position(progress.done);
            }
        }
        bail!("the server stopped before its answer")
    }

    /// Prints an answer as JSON if that was asked for, and otherwise as `readable` words it.
    pub fn show<T: DeserializeOwned>(
        &self,
        answer: &str,
        readable: impl FnOnce(T) -> Vec<String>,
    ) -> Result<()> {
        if self.json {
            terminal::print_json(answer)
        } else {
            terminal::print(readable(parse(answer)?))
        }
    }

    async fn reach(&self, request: RequestBuilder) -> Result<Response> {
        request.send().await.map_err(|error| {
            if !error.is_connect() {
                return error.into();
            }
            let (server, error) = (self.server(), anyhow::Error::from(error));
            let cause = error.root_cause();
            anyhow!("cannot connect to {server}: {cause}. Is the server running? Start it with `lookalike serve`, or give its --url")
        })
    }

    async fn successful(&self, response: Response) -> Result<Response> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        if let Some(location) = response.headers().get(LOCATION) {
            bail!("{} redirects to {location:?}; give that server's --url", self.server());
        }
        match response.json::<Refusal>().await {
            Ok(refusal) => Err(refusal.into()),
            // A proxy's limit, which callers treat as they do the server's.
            Err(_) if status == StatusCode::PAYLOAD_TOO_LARGE => Err(Refusal {
                code: "too_large".into(),
                message: format!("a proxy answered {status}"),
                field: None,
            }
            .into()),
            Err(_) => {
                bail!("{} answered {status}, and not as lookalike does; check --url", self.server())
            }
        }
    }

    /// Without any password that it holds.
    pub fn url(&self) -> String {
        format!("{}{}", self.server(), self.base.path())
    }

    fn server(&self) -> String {
        self.base.origin().ascii_serialization()
    }
}

pub fn lines(response: Response) -> impl Stream<Item = Result<String>> + Unpin {
    let reader = StreamReader::new(response.bytes_stream().map_err(std::io::Error::other));
    FramedRead::new(reader, LinesCodec::new())
        .map_err(|error| anyhow!("the answer broke off: {error}"))
}

fn parse<T: DeserializeOwned>(answer: &str) -> Result<T> {
    serde_json::from_str(answer)
        .context("the answer is not one that this version of lookalike knows; check --url")
}
