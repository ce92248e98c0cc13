//! `lookalike token`.

use anyhow::{Context, Result};
use clap::Args;
use reqwest::Method;
use serde::{Deserialize, Serialize};

use super::client::Client;
use super::input::{self, RawObject};

const UNITS: [(char, u64); 4] = [('s', 1), ('m', 60), ('h', 60 * 60), ('d', 24 * 60 * 60)];

#[derive(Args, Serialize)]
#[command(after_help = r#"It needs the admin key. Tokens end when that key changes.

Examples:
  lookalike token photos --filter '{"owner": "ada"}'
  lookalike token shop --expires-in 30d"#)]
pub struct TokenArgs {
    collection: String,
    /// Only the items that pass this filter exist for the token
    #[arg(long, value_name = "JSON", value_parser = input::object::<RawObject>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    filter: Option<RawObject>,
    /// Seconds, or a number with m, h or d
    #[arg(long, default_value = "1h", value_name = "TIME", value_parser = seconds)]
    expires_in: u64,
}

#[derive(Deserialize)]
struct Answer {
    token: String,
}

fn seconds(argument: &str) -> Result<u64> {
    let with_unit =
        UNITS.iter().find_map(|&(unit, size)| Some((argument.strip_suffix(unit)?, size)));
    let (number, size) = with_unit.unwrap_or((argument, 1));
    let seconds = number.parse::<u64>().ok().and_then(|number| number.checked_mul(size));
    seconds.context("expected a time such as 90, 15m, 12h or 30d")
}

pub async fn run(args: TokenArgs, client: &Client) -> Result<()> {
    let request = client.request(Method::POST, &["v1", "tokens"]).json(&args);
    client.show(&client.text(request).await?, |Answer { token }| vec![token])
}
