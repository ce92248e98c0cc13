//! Every space but SQFD, through the library's public interface.

mod bounds;
#[allow(dead_code, reason = "it serves the API tests too")]
#[path = "../api/harness.rs"]
mod harness;
mod http;
mod index;
mod random;
mod refusals;
mod values;

use std::sync::Arc;

use lookalike::error::Result;
use lookalike::space::{Space, SpaceSettings};
use serde_json::Value;

fn settings(json: &Value) -> SpaceSettings {
    serde_json::from_value(json.clone()).unwrap()
}

fn space(json: &Value) -> Arc<dyn Space> {
    settings(json).build().unwrap()
}

fn pack(space: &dyn Space, descriptor: &Value) -> Result<Vec<u32>> {
    space.pack(serde_json::from_value(descriptor.clone()).unwrap())
}
