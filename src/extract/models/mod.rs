//! Finds the model's weights, or fetches them, and keeps one copy for all collections.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::semantic::network::Network;
use crate::error::{Error, Kind, Result};

const NAME: &str = "facebook/dinov2-small";
const REVISION: &str = "ed25f3a31f01632728cabb09d1542f84ab7b0056";
const FILE: &str = "model.safetensors";
const PUBLISHED_HASH: &str =
    "sha256:ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1";

/// Where the model comes from.
#[derive(Clone, Default)]
pub struct Models {
    /// A folder of the user's that holds it. With one, nothing is downloaded.
    given: Option<PathBuf>,
    /// Where the download is kept.
    cache: PathBuf,
    /// The URL of Hugging Face, or of a mirror.
    hub: String,
    model: Arc<OnceLock<Model>>,
    /// Held while loading. It keeps the last failure and when that was.
    loading: Arc<Mutex<Option<(Instant, Error)>>>,
}

pub struct Model {
    pub network: Network,
    pub hash: String,
}

impl Models {
    pub fn new(given: Option<PathBuf>, cache: PathBuf, hub: &str) -> Self {
        Self { given, cache, hub: hub.trim_end_matches('/').to_owned(), ..Self::default() }
    }

    /// Blocks while the model is first loaded.
    pub(super) fn model(&self) -> Result<&Model> {
        // Uploads come in crowds, which should share one failure and not each wait for their own.
        const RETRY_AFTER: Duration = Duration::from_secs(1);
        let mut failure = self.loading.lock();
        match (self.model.get(), &*failure) {
            (Some(model), _) => Ok(model),
            (_, Some((when, error))) if when.elapsed() < RETRY_AFTER => Err(error.clone()),
            _ => {
                let model = self
                    .load()
                    .inspect_err(|error| *failure = Some((Instant::now(), error.clone())))?;
                Ok(self.model.get_or_init(|| model))
            }
        }
    }

    fn load(&self) -> Result<Model> {
        if let Some(folder) = &self.given {
            return read(&folder.join(FILE)).map_err(|cause| {
                unavailable(format!(
                    "--model-dir must hold the {FILE} of {NAME}, but reading it failed: {cause}"
                ))
            });
        }
        let kept = self.cache.join(NAME).join(FILE);
        published(&kept).or_else(|_| self.download(&kept)).map_err(|cause| {
            let message = format!("cannot download {NAME}: {cause:#}");
            unavailable(format!(
                "{message}. Try again, or put its {FILE} in a folder and name that with --model-dir"
            ))
        })
    }

    fn download(&self, to: &Path) -> anyhow::Result<Model> {
        tracing::info!(model = NAME, "downloading");
        let folder = to.parent().expect("the file is in a folder");
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        let client = reqwest::blocking::Client::builder()
            .connect_timeout(Duration::from_secs(10))
            .build()?;
        let fetch = |file: &mut File| {
            client
                .get(format!("{}/{NAME}/resolve/{REVISION}/{FILE}", self.hub))
                .send()?
                .error_for_status()?
                .copy_to(file)
        };
        // A mirror's URL may hold a password.
        fetch(file.as_file_mut()).map_err(reqwest::Error::without_url)?;
        let model = published(file.path())?;
        file.persist(to)?;
        Ok(model)
    }
}

fn published(path: &Path) -> anyhow::Result<Model> {
    let model = read(path)?;
    anyhow::ensure!(model.hash == PUBLISHED_HASH, "the file is not the published one");
    Ok(model)
}

fn read(path: &Path) -> anyhow::Result<Model> {
    let file = std::fs::read(path)?;
    let network = Network::read(&file)
        .map_err(|fault| anyhow::anyhow!("the file is not that model: {fault}"))?;
    let hash = Sha256::digest(&file)
        .iter()
        .fold("sha256:".to_owned(), |text, byte| format!("{text}{byte:02x}"));
    Ok(Model { network, hash })
}

fn unavailable(message: String) -> Error {
    Error::new(Kind::NoModel, "model_unavailable", message)
}
