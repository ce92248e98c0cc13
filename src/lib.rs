//! Exact similarity search over HTTP. `ARCHITECTURE.md` explains how the modules fit together.
//!
//! The library exists for the binary, its tests and its benchmarks. The supported interfaces are
//! HTTP and the command line.

pub mod cancel;
pub mod cli;
pub mod collection;
pub mod console;
pub mod copies;
pub mod error;
pub mod extract;
pub mod http;
pub mod index;
pub mod memory;
pub mod metadata;
pub mod pool;
pub mod space;
pub mod store;
