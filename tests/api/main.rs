//! Tests of the real binary, through HTTP.

mod access;
mod analysis;
mod cli;
mod durability;
mod exactness;
mod extractors;
mod harness;
mod items;
mod limits;
mod model;
mod openapi;
#[path = "../postgres/mod.rs"]
mod postgres;
mod process;
mod queries;
mod replicas;
mod semantic;
mod transfer;
mod wire;
