//! Tests of the real binary, through HTTP.

mod harness;
mod openapi;
