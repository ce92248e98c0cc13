//! Exact similarity search over HTTP.

pub mod error;
pub mod extract;
pub mod index;
pub mod memory;
pub mod space;
pub mod store;
