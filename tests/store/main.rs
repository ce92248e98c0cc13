//! One suite for both back ends, then what is particular to each.

mod archive;
mod conformance;
mod harness;
#[path = "../postgres/mod.rs"]
mod postgres;
mod replicas;
mod sqlite;
