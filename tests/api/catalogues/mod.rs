//! Catalogues: CSV manifests, NumPy arrays and the example script.

mod arrays;
mod host;
mod manifests;

use std::process::Command;

use crate::cli::desk::run;
use crate::harness::Server;

#[test]
#[ignore = "needs python3"]
fn the_example_script_runs() {
    let server = Server::with(&["--admin-key", "secret"]);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/catalogue.py");
    let mut command = Command::new("python3");
    command.arg(script).env("LOOKALIKE_URL", &server.url).env("LOOKALIKE_KEY", "secret");
    let out = run(command.env("no_proxy", "127.0.0.1")).ok();
    assert!(out.contains("sea-") && out.contains("price") && !out.contains("cost"), "{out}");
}
