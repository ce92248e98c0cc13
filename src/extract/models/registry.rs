//! Fetches and loads each model once, on a thread of its own, and keeps it for all collections.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use serde::Serialize;
use tokio::sync::watch;
use utoipa::ToSchema;

use super::network::Network;
use super::published::{Model, REPOSITORIES, Repository};
use super::sources::Sources;
use crate::error::{Error, Kind, Result};

/// Uploads come in crowds, which should share one failure and not each wait for their own.
const FAILURE_LASTS: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Models {
    sources: Arc<Sources>,
    stages: [watch::Sender<Stage>; Model::ALL.len()],
}

#[derive(Clone)]
pub(super) struct Loaded {
    pub network: Arc<Network>,
    /// Of the file of weights.
    pub hash: String,
}

#[derive(Clone, Default)]
enum Stage {
    #[default]
    Absent,
    Fetching {
        done: u64,
    },
    Loading,
    Ready(Loaded),
    Failed {
        error: Error,
        when: Instant,
    },
}

#[derive(Serialize, ToSchema)]
pub struct ModelStatus {
    /// Its name on Hugging Face.
    #[schema(example = "google/siglip-base-patch16-224")]
    pub name: &'static str,
    pub state: ModelState,
    /// How many of its bytes have arrived.
    pub done: u64,
    /// The bytes of its published files.
    pub total: u64,
    /// Why it has `failed`.
    pub error: Option<String>,
}

/// A model is `absent` until a collection needs it. The order is that of interest to a user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModelState {
    Absent,
    Failed,
    Ready,
    Loading,
    Fetching,
}

impl Models {
    /// With a `given` folder nothing is downloaded. Otherwise files from `hub` are kept in
    /// `downloads`.
    pub fn new(given: Option<PathBuf>, downloads: PathBuf, hub: &str) -> Self {
        let sources = Sources::new(given, downloads, hub, |name| std::env::var(name).ok());
        Self { sources: Arc::new(sources), ..Self::default() }
    }

    /// Waits for a model, and starts fetching and loading it if need be. That goes on if the caller
    /// leaves. A failure is tried again by a later call.
    pub async fn ready(&self, model: Model) -> Result<()> {
        self.start(model);
        let mut stages = self.stage(model).subscribe();
        let ended = stages.wait_for(|stage| stage.outcome().is_some()).await;
        ended.expect("`self` holds the sender").outcome().expect("it has ended").map(drop)
    }

    pub fn is_ready(&self, model: Model) -> bool {
        matches!(*self.stage(model).borrow(), Stage::Ready(_))
    }

    /// One for each published model, in however many precisions it is run.
    pub fn statuses(&self) -> Vec<ModelStatus> {
        let status = |repository: &Repository| {
            let models = Model::ALL.into_iter().filter(|model| model.repository() == repository);
            let statuses = models.map(|model| self.stage(model).borrow().status(repository));
            statuses.max_by_key(|status| status.state)
        };
        REPOSITORIES.into_iter().filter_map(status).collect()
    }

    /// It runs in the pools, so it never waits. That is what `ready` is for.
    pub(super) fn loaded(&self, model: Model) -> Result<Loaded> {
        self.start(model);
        self.stage(model).borrow().outcome().unwrap_or_else(|| {
            let message = format!("{} is still being loaded; try again shortly", model.name());
            Err(Error::unavailable("model_unavailable", message))
        })
    }

    fn stage(&self, model: Model) -> &watch::Sender<Stage> {
        &self.stages[model as usize]
    }

    fn start(&self, model: Model) {
        if self.is_ready(model) {
            return;
        }
        let is_claimed = self.stage(model).send_if_modified(|stage| {
            let is_due = stage.is_due();
            if is_due {
                *stage = Stage::Loading;
            }
            is_due
        });
        if !is_claimed {
            return;
        }
        let models = self.clone();
        let thread = std::thread::Builder::new().name("model".into()).spawn(move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| models.load(model)));
            models.finish(model, outcome.unwrap_or_else(|_| Err(anyhow!("loading it failed"))));
        });
        if let Err(error) = thread {
            self.finish(model, Err(error.into()));
        }
    }

    fn load(&self, model: Model) -> anyhow::Result<Loaded> {
        let stage = self.stage(model);
        let report = |done| drop(stage.send_replace(Stage::Fetching { done }));
        let files = self.sources.files(model.repository(), &report)?;
        stage.send_replace(Stage::Loading);
        let network = Network::read(model, &files).context("the file is not that model")?;
        crate::memory::release();
        Ok(Loaded { network: Arc::new(network), hash: files[0].hash.clone() })
    }

    fn finish(&self, model: Model, outcome: anyhow::Result<Loaded>) {
        let stage = match outcome {
            Ok(loaded) => {
                tracing::info!(model = model.name(), "the model is ready");
                Stage::Ready(loaded)
            }
            Err(cause) => {
                let message = self.sources.explain(model.repository(), &cause);
                tracing::warn!("{message}");
                let error = Error::new(Kind::NoModel, "model_unavailable", message);
                Stage::Failed { error, when: Instant::now() }
            }
        };
        self.stage(model).send_replace(stage);
    }
}

impl Stage {
    fn is_due(&self) -> bool {
        match self {
            Self::Absent => true,
            Self::Failed { when, .. } => when.elapsed() >= FAILURE_LASTS,
            Self::Fetching { .. } | Self::Loading | Self::Ready(_) => false,
        }
    }

    fn outcome(&self) -> Option<Result<Loaded>> {
        match self {
            Self::Ready(loaded) => Some(Ok(loaded.clone())),
            Self::Failed { error, .. } => Some(Err(error.clone())),
            Self::Absent | Self::Fetching { .. } | Self::Loading => None,
        }
    }

    fn status(&self, repository: &Repository) -> ModelStatus {
        let total = repository.bytes();
        let status =
            |state, done| ModelStatus { name: repository.name, state, done, total, error: None };
        match self {
            Self::Absent => status(ModelState::Absent, 0),
            Self::Fetching { done } => status(ModelState::Fetching, total.min(*done)),
            Self::Loading => status(ModelState::Loading, total),
            Self::Ready(_) => status(ModelState::Ready, total),
            Self::Failed { error, .. } => {
                ModelStatus { error: Some(error.to_string()), ..status(ModelState::Failed, 0) }
            }
        }
    }
}
