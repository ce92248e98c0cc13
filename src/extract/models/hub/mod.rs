//! Downloads one file from Hugging Face or a mirror, with retries, and from where it broke off.
//!
//! The `hf-hub` crate is not used. From 0.5 it brings a second cryptography library, in C, and
//! dozens of crates. Before that it brings a second HTTP client, which by default trusts only its
//! own list of certificate authorities.

#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow};
use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use reqwest::header::{HeaderMap, RANGE, RETRY_AFTER};

use super::file::ModelFile;
use super::published::{PublishedFile, Repository};

/// Attempts in a row that may fail without bringing a new byte.
const RETRIES: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// Hugging Face counts requests in windows of five minutes.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const BUFFER_BYTES: usize = 1 << 18;

#[derive(Default)]
pub struct Hub {
    /// It may hold a password, so it is never shown.
    pub url: String,
    pub token: Option<String>,
    /// How long the hub may stay silent.
    pub timeout: Duration,
}

/// Why an attempt ended early.
enum Failure {
    Passing { cause: anyhow::Error, asked_pause: Option<Duration> },
    Lasting(anyhow::Error),
}

struct Download<'a> {
    hub: &'a Hub,
    client: Client,
    url: String,
    published: &'a PublishedFile,
    /// What has arrived so far, perhaps in an earlier run of the server.
    part: File,
    /// Is told how many bytes that is.
    report: &'a dyn Fn(u64),
}

impl Hub {
    /// Only a whole file with the published hash ever appears at `path`.
    pub fn download(
        &self,
        repository: &Repository,
        published: &PublishedFile,
        path: &Path,
        report: &dyn Fn(u64),
    ) -> anyhow::Result<ModelFile> {
        let part_path = path.with_added_extension("incomplete");
        let part =
            lock_part(&part_path).with_context(|| format!("cannot write {}", path.display()))?;
        // Another process may have finished it while this one waited for the lock.
        if let Some(file) = ModelFile::checked(path, published) {
            fs::remove_file(&part_path)?;
            return Ok(file);
        }
        tracing::info!(model = repository.name, file = published.name, "downloading");
        let Repository { name, revision, .. } = repository;
        let download = Download {
            hub: self,
            client: Client::builder()
                .user_agent(concat!("lookalike/", env!("CARGO_PKG_VERSION")))
                .connect_timeout(CONNECT_TIMEOUT)
                .timeout(self.timeout)
                .build()?,
            url: format!("{}/{name}/resolve/{revision}/{}", self.url, published.name),
            published,
            part,
            report,
        };
        let outcome = download.complete_and_check(&part_path);
        if outcome.is_ok() {
            fs::rename(&part_path, path)?;
        } else if download.arrived()? == 0 {
            fs::remove_file(&part_path)?;
        }
        outcome
    }
}

/// Opens the unfinished file for this thread alone, since several servers may share a cache.
fn lock_part(path: &Path) -> std::io::Result<File> {
    fs::create_dir_all(path.parent().expect("the file is in a folder"))?;
    loop {
        let part = File::options().append(true).create(true).open(path)?;
        part.lock()?;
        // The last holder of the lock may have renamed or removed the file.
        if path.exists() {
            return Ok(part);
        }
    }
}

impl Download<'_> {
    fn arrived(&self) -> std::io::Result<u64> {
        Ok(self.part.metadata()?.len())
    }

    fn complete_and_check(&self, part_path: &Path) -> anyhow::Result<ModelFile> {
        let is_resumed = self.arrived()? > 0;
        self.complete()?;
        if let Some(file) = ModelFile::checked(part_path, self.published) {
            return Ok(file);
        }
        self.part.set_len(0)?;
        // The damage may be in what an earlier run left.
        if is_resumed {
            return self.complete_and_check(part_path);
        }
        Err(self.other_file())
    }

    fn other_file(&self) -> anyhow::Error {
        let name = self.published.name;
        anyhow!("what the hub sent is not that model: its {name} is not the published one")
    }

    fn complete(&self) -> anyhow::Result<()> {
        let mut furthest = self.arrived()?;
        let mut retries = 0;
        loop {
            let (cause, asked_pause) = match self.attempt() {
                Ok(()) => return Ok(()),
                Err(Failure::Lasting(cause)) => return Err(cause),
                Err(Failure::Passing { cause, asked_pause }) => (cause, asked_pause),
            };
            if self.arrived()? > furthest {
                furthest = self.arrived()?;
                retries = 0;
            }
            let Some(pause) = pause_before_retry(retries, asked_pause) else { return Err(cause) };
            tracing::warn!("a model's download is tried again in {pause:?}: {cause:#}");
            std::thread::sleep(pause);
            retries += 1;
        }
    }

    fn attempt(&self) -> Result<(), Failure> {
        let mut arrived = self.arrived()?;
        (self.report)(arrived);
        if arrived >= self.published.bytes {
            return Ok(());
        }
        let response = self.request(arrived)?;
        // Some mirrors ignore the range.
        if response.status() != StatusCode::PARTIAL_CONTENT {
            // A network's sign-in page must not cost what has arrived.
            if response.content_length().is_some_and(|length| length != self.published.bytes) {
                return Err(Failure::Lasting(self.other_file()));
            }
            self.part.set_len(0)?;
            arrived = 0;
        }
        let mut body = response.take(self.published.bytes - arrived);
        let mut buffer = vec![0; BUFFER_BYTES];
        while arrived < self.published.bytes {
            let count = body.read(&mut buffer).map_err(|_| broke_off(arrived))?;
            if count == 0 {
                return Err(broke_off(arrived));
            }
            (&self.part).write_all(&buffer[..count])?;
            arrived += count as u64;
            (self.report)(arrived);
        }
        Ok(())
    }

    fn request(&self, from: u64) -> Result<Response, Failure> {
        let mut request = self.client.get(&self.url);
        if from > 0 {
            request = request.header(RANGE, format!("bytes={from}-"));
        }
        // reqwest drops the token when it is redirected to another host.
        let has_login = reqwest::Url::parse(&self.url).is_ok_and(|url| url.password().is_some());
        if let Some(token) = self.hub.token.as_ref().filter(|_| !has_login) {
            request = request.bearer_auth(token);
        }
        let response = request.send().map_err(|error| {
            let is_lasting = error.is_builder() || error.is_redirect();
            let cause = error.without_url().into();
            if is_lasting {
                Failure::Lasting(cause)
            } else {
                Failure::Passing { cause, asked_pause: None }
            }
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let cause = anyhow!("the hub answered {status}");
        Err(match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Failure::Lasting(anyhow!("{cause}; check HF_TOKEN"))
            }
            _ if is_passing(status) => {
                Failure::Passing { cause, asked_pause: asked_pause(response.headers()) }
            }
            _ => Failure::Lasting(cause),
        })
    }
}

/// A failure of our own disk.
impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Lasting(error.into())
    }
}

fn broke_off(arrived: u64) -> Failure {
    let cause = anyhow!("the transfer broke off after {arrived} bytes");
    Failure::Passing { cause, asked_pause: None }
}

fn is_passing(status: StatusCode) -> bool {
    status.is_server_error()
        || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT)
}

/// From `Retry-After: 55`, or from Hugging Face's `RateLimit: "resolvers";r=0;t=55`.
fn asked_pause(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let until_reset = || {
        let mut fields = text("ratelimit")?.split(';').map(str::trim);
        fields.find(|&field| field == "r=0")?;
        fields.find_map(|field| field.strip_prefix("t="))
    };
    let seconds = text(RETRY_AFTER.as_str()).or_else(until_reset)?;
    seconds.parse().ok().map(Duration::from_secs)
}

/// `None` gives up.
fn pause_before_retry(retries: u32, asked: Option<Duration>) -> Option<Duration> {
    let pause = (FIRST_PAUSE * 2_u32.pow(retries)).max(asked.unwrap_or_default());
    (retries < RETRIES && pause <= LONGEST_PAUSE).then_some(pause)
}
