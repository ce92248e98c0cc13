//! A progress bar for a model that the server is fetching, which can hold up any command.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::ProgressBar;
use reqwest::Method;
use serde::Deserialize;

use super::client::Client;
use super::terminal;

/// A command that ends sooner never asks.
const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct Answer {
    models: Vec<Model>,
}

#[derive(Deserialize)]
struct Model {
    name: String,
    state: String,
    done: Option<u64>,
    total: Option<u64>,
}

pub async fn show_progress(client: &Client) -> Infallible {
    let mut bars: HashMap<String, ProgressBar> = HashMap::new();
    while io::stderr().is_terminal() {
        tokio::time::sleep(INTERVAL).await;
        // A search key may not ask, and the command itself reports a server that is away.
        let request = client.request(Method::GET, &["v1", "models"]);
        let Ok(Answer { models }) = client.get(request).await else { break };
        for Model { name, state, done, total } in models {
            if !matches!(state.as_str(), "fetching" | "loading") {
                bars.remove(&name);
                continue;
            }
            let message = terminal::harmless(&format!("the server is {state} {name}"));
            let new_bar = || terminal::bar("{msg}: {bytes} of {total_bytes}", None);
            let bar = bars.entry(name).or_insert_with(new_bar);
            bar.set_message(message);
            bar.set_length(total.unwrap_or(0));
            bar.set_position(done.unwrap_or(0));
        }
    }
    drop(bars);
    std::future::pending().await
}
