//! What one request may see, and the thumbnail links that it is given.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::http::HeaderMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::token::Grant;
use crate::collection::{Schema, Scope};
use crate::error::{Error, Kind, Result};

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const DAY: u64 = 24 * 60 * 60;

/// It is in the extensions of every request under `/v1`.
#[derive(Clone)]
pub struct Caller {
    pub role: Role,
    pub signer: Signer,
    /// The path under which a proxy serves this server, or nothing.
    pub prefix: String,
    /// How long a search key or a token may wait for an answer.
    pub search_timeout: Duration,
}

#[derive(Clone)]
pub enum Role {
    Admin,
    Search,
    Token(Arc<Grant>),
}

/// Signs links with the admin key, if there is one.
#[derive(Clone, Copy)]
pub struct Signer(pub Option<blake3::Hash>);

/// Whom a link was made for.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Admin,
    /// It works only while the `public` setting shows its item.
    Public,
}

impl Caller {
    pub fn is_admin(&self) -> bool {
        matches!(self.role, Role::Admin)
    }

    pub fn scope(&self, schema: &Schema) -> Scope {
        match &self.role {
            Role::Admin => Scope::everything(),
            Role::Search => Scope::public(schema, None),
            Role::Token(grant) => Scope::public(schema, grant.filter.as_ref()),
        }
    }

    /// Gives up on `work` after the time that was asked for, or that the caller is allowed.
    pub async fn in_time<T>(
        &self,
        asked: Option<Duration>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let allowed = (!self.is_admin()).then_some(self.search_timeout);
        let Some(limit) = asked.into_iter().chain(allowed).min() else { return work.await };
        tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
            let message = format!("the search did not finish in {} ms", limit.as_millis());
            Err(Error::new(Kind::Deadline, "timeout", message))
        })
    }

    /// A link that an `<img>` can load. When keys are set it is signed, and lasts for one to two
    /// days, or until its token expires.
    pub fn thumbnail_url(&self, collection: &str, id: &str) -> String {
        let encoded = utf8_percent_encode(id, UNRESERVED);
        let path = format!("{}/v1/collections/{collection}/items/{encoded}/thumbnail", self.prefix);
        if self.signer.0.is_none() {
            return path;
        }
        let mut expires = (unix_seconds() / DAY + 2) * DAY;
        if let Role::Token(grant) = &self.role {
            expires = expires.min(grant.expires);
        }
        let audience = if self.is_admin() { Audience::Admin } else { Audience::Public };
        let signature = self.signer.sign(audience, collection, id, expires);
        signature.map_or(path.clone(), |signature| {
            format!("{path}?expires={expires}&signature={signature}")
        })
    }
}

impl Signer {
    fn sign(
        self,
        audience: Audience,
        collection: &str,
        id: &str,
        expires: u64,
    ) -> Option<blake3::Hash> {
        let suffix = if audience == Audience::Public { "\npublic" } else { "" };
        let message = format!("{collection}\n{id}\n{expires}{suffix}");
        Some(blake3::keyed_hash(self.0?.as_bytes(), message.as_bytes()))
    }

    pub fn check(
        self,
        collection: &str,
        id: &str,
        expires: u64,
        signature: &str,
    ) -> Result<Audience> {
        let sent = blake3::Hash::from_hex(signature).ok().filter(|_| unix_seconds() <= expires);
        let fits = |&audience: &Audience| {
            sent.is_some() && self.sign(audience, collection, id, expires) == sent
        };
        [Audience::Admin, Audience::Public].into_iter().find(fits).ok_or_else(|| {
            let message = "this link is wrong or has expired; search again for a new one";
            Error::new(Kind::Forbidden, "invalid_link", message)
        })
    }
}

/// Anything but a plain path is ignored, since it could lead a link to another host.
pub fn forwarded_prefix(headers: &HeaderMap) -> String {
    let sent = headers.get("x-forwarded-prefix").and_then(|value| value.to_str().ok());
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~%".contains(&byte);
    let is_path =
        |path: &&str| path.starts_with('/') && !path.contains("//") && path.bytes().all(is_plain);
    sent.filter(is_path).unwrap_or_default().trim_end_matches('/').to_owned()
}

pub fn unix_seconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
