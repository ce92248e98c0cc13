//! One suite for both back ends, then what is particular to each.

mod archive;
mod conformance;
mod harness;
mod postgres;
mod sqlite;
