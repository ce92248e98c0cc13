//! Tests of the real binary, through HTTP.

mod analysis;
mod cli;
mod exactness;
mod harness;
mod items;
mod model;
mod openapi;
#[path = "../postgres/mod.rs"]
mod postgres;
mod queries;
mod replicas;
