//! Reads a database URL and the `PG…` variables as libpq does, or says which part it cannot honour.
//!
//! No part of the URL reaches a message, since a password with a stray `/` or `?` can end up in any
//! of them.

use std::net::IpAddr;
use std::path::PathBuf;

use reqwest::Url;
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};

use crate::error::{Error, Result};

/// The parameters that sqlx reads. It would log any other with its value.
const PASSED_ON: [&str; 10] = [
    "sslcert",
    "sslkey",
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
];
const READ_HERE: [&str; 2] = ["sslmode", "sslrootcert"];

/// A check that libpq makes and sqlx does not. Ignoring one would leave a connection less safe than
/// its owner believes.
struct Safeguard {
    parameter: &'static str,
    variable: &'static str,
    /// The values that ask for nothing.
    harmless: &'static [&'static str],
}

const SAFEGUARDS: [Safeguard; 9] = [
    Safeguard::new("channel_binding", "PGCHANNELBINDING", &["disable", "prefer"]),
    Safeguard::new("gssencmode", "PGGSSENCMODE", &["disable", "prefer"]),
    Safeguard::new("require_auth", "PGREQUIREAUTH", &[]),
    Safeguard::new("requirepeer", "PGREQUIREPEER", &[]),
    Safeguard::new("requiressl", "PGREQUIRESSL", &["0"]),
    Safeguard::new("sslcertmode", "PGSSLCERTMODE", &["disable", "allow"]),
    Safeguard::new("sslcrl", "PGSSLCRL", &[]),
    Safeguard::new("sslcrldir", "PGSSLCRLDIR", &[]),
    Safeguard::new(
        "ssl_min_protocol_version",
        "PGSSLMINPROTOCOLVERSION",
        &["TLSv1", "TLSv1.1", "TLSv1.2"],
    ),
];

impl Safeguard {
    const fn new(
        parameter: &'static str,
        variable: &'static str,
        harmless: &'static [&'static str],
    ) -> Self {
        Self { parameter, variable, harmless }
    }
}

pub struct Address {
    pub options: PgConnectOptions,
    /// Set if only the authorities in a file may vouch for the server.
    pub trust: Option<Trust>,
}

/// What a connection that is verified against a file needs, beside the options.
pub struct Trust {
    pub authorities: PathBuf,
    pub checks_host_name: bool,
    pub client_certificate: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
    /// Where to connect, if not to the host's name.
    pub host_address: Option<IpAddr>,
}

pub fn parse(url: &str) -> Result<Address> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "postgres" | "postgresql"));
    let settings = Settings::new(url.ok_or_else(malformed)?);
    settings.check_safeguards()?;
    let options = settings.options()?;
    if options.get_socket().is_some() || options.get_host().starts_with('/') {
        return Ok(Address { options: options.ssl_mode(PgSslMode::Disable), trust: None });
    }

    let root = settings.get("sslrootcert", "PGSSLROOTCERT");
    let trusts_system = root.as_deref() == Some("system");
    let mode = match settings.get("sslmode", "PGSSLMODE") {
        Some(mode) => mode.parse().map_err(|_| malformed())?,
        None if trusts_system => PgSslMode::VerifyFull,
        None => PgSslMode::Prefer,
    };
    let file =
        if trusts_system { None } else { root.map(PathBuf::from).or_else(default_authorities) };
    let checks_host_name = matches!(mode, PgSslMode::VerifyFull);
    let trust = match (mode, file) {
        _ if trusts_system && !checks_host_name => {
            return Err(invalid(
                "sslrootcert=system needs sslmode=verify-full, since anyone can get a certificate from a public authority",
            ));
        }
        (PgSslMode::VerifyCa, None) => {
            return Err(invalid(
                "sslmode=verify-ca needs sslrootcert=FILE, since anyone can get a certificate from a public \
                 authority; to trust those, use sslmode=verify-full",
            ));
        }
        (PgSslMode::Require | PgSslMode::VerifyCa | PgSslMode::VerifyFull, Some(authorities)) => {
            Some(Trust {
                authorities,
                checks_host_name,
                client_certificate: settings.get("sslcert", "PGSSLCERT").map(PathBuf::from),
                client_key: settings.get("sslkey", "PGSSLKEY").map(PathBuf::from),
                host_address: settings
                    .get("hostaddr", "PGHOSTADDR")
                    .and_then(|address| address.parse().ok()),
            })
        }
        _ => None,
    };
    // sqlx would take `system` in the variable for a file's name.
    Ok(Address { options: options.ssl_mode(mode).ssl_root_cert_from_pem(Vec::new()), trust })
}

struct Settings {
    url: Url,
    parameters: Vec<(String, String)>,
}

impl Settings {
    fn new(url: Url) -> Self {
        let pairs = url.query_pairs().into_owned();
        let parameters = pairs.map(|(key, value)| (key.replace('-', ""), value)).collect();
        Self { url, parameters }
    }

    fn get(&self, parameter: &str, variable: &str) -> Option<String> {
        let given = self.parameters.iter().rfind(|(key, _)| key == parameter);
        let value = given.map(|(_, value)| value.clone()).or_else(|| std::env::var(variable).ok());
        value.filter(|value| !value.is_empty())
    }

    fn check_safeguards(&self) -> Result<()> {
        for Safeguard { parameter, variable, harmless } in SAFEGUARDS {
            if self.get(parameter, variable).is_some_and(|value| !harmless.contains(&&*value)) {
                return Err(invalid(format!(
                    "the database URL's `{parameter}`, or {variable}, asks for a check that lookalike cannot \
                     make; remove it, and set sslmode=verify-full to authenticate the server"
                )));
            }
        }
        Ok(())
    }

    fn options(&self) -> Result<PgConnectOptions> {
        let is_known = |key: &str| {
            PASSED_ON.contains(&key)
                || READ_HERE.contains(&key)
                || SAFEGUARDS.iter().any(|safeguard| safeguard.parameter == key)
        };
        if !self.parameters.iter().all(|(key, _)| is_known(key)) {
            let known = [READ_HERE.as_slice(), &PASSED_ON].concat().join(" ");
            tracing::warn!("ignoring parameters of the database URL other than: {known}");
        }
        let mut cleaned = self.url.clone();
        let passed_on = self.parameters.iter().filter(|(key, _)| PASSED_ON.contains(&&**key));
        cleaned.query_pairs_mut().clear().extend_pairs(passed_on);
        let options = PgConnectOptions::from_url(&cleaned).map_err(|_| malformed())?;
        let name = options.get_application_name().unwrap_or("lookalike").to_owned();
        // No float is stored, and PgBouncer refuses a client that asks for more of their digits.
        Ok(options.application_name(&name).extra_float_digits(None).disable_statement_logging())
    }
}

fn default_authorities() -> Option<PathBuf> {
    Some(dirs::home_dir()?.join(".postgresql/root.crt")).filter(|file| file.exists())
}

fn malformed() -> Error {
    invalid(
        "the database URL must look like postgres://user:password@host:5432/database?sslmode=require, \
         with special characters percent-encoded",
    )
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::invalid("invalid_database_url", message)
}
