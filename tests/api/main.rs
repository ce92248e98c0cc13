//! Tests of the real binary, through HTTP.

mod access;
mod analysis;
mod blends;
mod catalogues;
mod cli;
mod copies;
mod descriptors;
mod durability;
mod exactness;
mod extractors;
mod filters;
mod folders;
mod harness;
mod items;
mod limits;
mod load;
mod model;
mod openapi;
mod parts;
#[path = "../postgres/mod.rs"]
mod postgres;
mod privacy;
mod process;
mod queries;
mod replicas;
mod semantic;
mod systems;
mod transfer;
mod upgrade;
mod wire;
mod words;
