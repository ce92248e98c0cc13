//! Where do the neural networks come from, and are they here yet?

mod chosen;
mod file;
mod hub;
mod network;
mod published;
mod registry;
mod sources;

pub use self::chosen::ChosenModel;
pub use self::published::Model;
pub use self::registry::{ModelState, ModelStatus, Models};
