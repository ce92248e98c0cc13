//! Exact similarity search over HTTP.

pub mod error;
pub mod extract;
pub mod space;
pub mod store;
