//! A model as one collection knows it: by the hash of the weights that its vectors come from.

use std::sync::Arc;

use super::network::Network;
use super::published::Model;
use super::registry::Models;
use crate::error::{Error, Kind, Result};

pub struct ChosenModel {
    models: Models,
    model: Model,
    weights: String,
}

impl ChosenModel {
    /// Needs the model only to fill in `weights`, so a server without it still opens the
    /// collections that it has.
    pub fn new(models: &Models, model: Model, weights: &mut Option<String>) -> Result<Self> {
        let hash = match weights {
            Some(hash) => hash,
            None => weights.insert(models.loaded(model)?.hash),
        };
        Ok(Self { models: models.clone(), model, weights: hash.clone() })
    }

    pub fn network(&self) -> Result<Arc<Network>> {
        let loaded = self.models.loaded(self.model)?;
        if loaded.hash != self.weights {
            let message = format!(
                "the collection's vectors come from the weights {}, and this server has {}; \
                 start it with a --model-dir that holds the collection's",
                self.weights, loaded.hash
            );
            return Err(Error::new(Kind::Conflict, "other_model", message).at("extractor.weights"));
        }
        Ok(loaded.network)
    }
}
