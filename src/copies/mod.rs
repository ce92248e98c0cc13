//! Is this file a copy of that one?

mod examine;
pub mod fingerprint;
mod level;
pub mod margins;
pub mod plane;
mod provenance;
mod sample;

pub use self::examine::{Examined, examine, fingerprint_of_thumbnail, fingerprint_space, side};
pub use self::level::Match;
pub use self::provenance::{Provenance, Source};
