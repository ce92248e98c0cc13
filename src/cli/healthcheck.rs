//! `lookalike healthcheck`, for containers that have no curl.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use reqwest::Method;
use serde::de::IgnoredAny;

use super::client::Client;

#[derive(Args)]
#[command(after_help = "Example, in a Dockerfile:
  HEALTHCHECK CMD [\"lookalike\", \"healthcheck\"]")]
pub struct HealthcheckArgs {
    /// Ask only whether the process runs, not whether it has caught up with its database
    #[arg(long)]
    live: bool,
    /// Fail after this long
    #[arg(long, default_value_t = 5, value_name = "SECONDS")]
    timeout: u32,
}

pub async fn run(args: HealthcheckArgs, client: &Client) -> Result<()> {
    let request = client.request(Method::GET, &[if args.live { "livez" } else { "readyz" }]);
    let response =
        client.send_once(request.timeout(Duration::from_secs(args.timeout.into()))).await?;
    client.show(&response.text().await?, |_: IgnoredAny| vec!["ok".into()])
}
