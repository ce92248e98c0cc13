//! Which server to call, and how to reach it.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Url, redirect};

use super::client::Client;

const DEFAULT_ADDRESS: &str = "127.0.0.1:7373";

#[derive(Args)]
#[command(next_help_heading = "Connection and output")]
pub struct Connection {
    /// The server [default: the one at LOOKALIKE_LISTEN, or else http://127.0.0.1:7373]
    #[arg(long, global = true, env = "LOOKALIKE_URL", hide_env_values = true)]
    url: Option<String>,
    /// The server's admin or search key [default without a URL: LOOKALIKE_ADMIN_KEY]
    #[arg(long, global = true, env = "LOOKALIKE_KEY", hide_env_values = true)]
    key: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

impl Connection {
    /// Calls this server unless another was asked for.
    pub fn or_at(mut self, url: Option<String>) -> Self {
        let is_other = |url: &String| parse(url).ok() != own_url().ok();
        self.url = given(self.url).or(url.filter(is_other));
        self
    }

    pub fn open(self) -> Result<Client> {
        let url = given(self.url);
        // With no URL, the server is the one that this environment configures. Its key goes to no
        // other.
        let own = url.is_none();
        let key = given(self.key).or_else(|| variable("LOOKALIKE_ADMIN_KEY").filter(|_| own));
        let url = url.map_or_else(own_url, |url| parse(&url))?;

        let mut headers = HeaderMap::new();
        if let Some(key) = key {
            let mut value = HeaderValue::try_from(format!("Bearer {}", key.trim()))
                .context("the key is not valid")?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        // Following a redirect could turn a POST into a GET.
        let mut http = builder().default_headers(headers).redirect(redirect::Policy::none());
        if url.scheme() == "http" {
            // Loading the system's certificates takes time, and fails where there are none.
            http = http.tls_certs_only([]);
        }
        if own || is_loopback(&url) {
            http = http.no_proxy();
        }
        Ok(Client::new(http.build().context("cannot set up HTTPS")?, url, self.json))
    }
}

pub fn builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("lookalike/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
}

pub fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost") || address(url).is_some_and(|address| address.is_loopback())
}

fn given(value: Option<String>) -> Option<String> {
    value.filter(|value| !value.is_empty())
}

fn variable(name: &str) -> Option<String> {
    given(std::env::var(name).ok())
}

fn own_url() -> Result<Url> {
    parse(variable("LOOKALIKE_LISTEN").as_deref().unwrap_or(DEFAULT_ADDRESS))
}

/// Reads a URL or a listening address. A server that listens everywhere is called on loopback.
fn parse(text: &str) -> Result<Url> {
    let url =
        if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
    let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.with_context(|| {
        format!("{text:?} is not a server's URL, such as http://{DEFAULT_ADDRESS}")
    })?;
    // `[::]` takes IPv4 too, and many containers have no `::1`.
    if address(&url).is_some_and(|address| address.is_unspecified()) {
        url.set_ip_host(Ipv4Addr::LOCALHOST.into()).expect("HTTP URLs have a host");
    }
    Ok(url)
}

fn address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}
