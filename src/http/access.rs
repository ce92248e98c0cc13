//! Who may call what: keys, tokens, origins and host names.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{MatchedPath, Request};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::Response;

use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

use super::State;
use super::caller::{Caller, Role, Signer, forwarded_prefix, unix_seconds};
use super::observe::REQUEST_ID;
use super::token::Grant;
use crate::error::{Error, Kind, Result};

/// Keys are kept only as hashes, which compare in constant time.
#[derive(Default)]
pub struct Access {
    admin: Option<blake3::Hash>,
    search: Option<blake3::Hash>,
    /// The collections that the search key may use. Empty means all.
    searchable: Vec<String>,
    origins: Vec<HeaderValue>,
    search_timeout: Duration,
}

impl Access {
    pub fn new(
        admin: Option<&str>,
        search: Option<&str>,
        searchable: Vec<String>,
        origins: &[String],
        search_timeout: Duration,
    ) -> Result<Self> {
        let refuse = |message: &str| Error::invalid("invalid_access", message);
        if [admin, search]
            .iter()
            .flatten()
            .any(|key| key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            return Err(refuse("a key must be printable ASCII with no spaces, and not empty"));
        }
        if search.is_some() && (admin.is_none() || admin == search) {
            return Err(refuse(
                "a search key limits nothing without a different admin key; set --admin-key too",
            ));
        }
        if admin.is_none() && origins.iter().any(|origin| origin == "*") {
            return Err(refuse(
                "--cors-origin '*' would let every web page in; set --admin-key too",
            ));
        }
        let origin = |text: &String| {
            let origin = text.trim_end_matches('/').to_ascii_lowercase();
            let bare = origin == "*"
                || origin
                    .split_once("://")
                    .is_some_and(|(_, host)| host.parse::<Authority>().is_ok());
            let value = HeaderValue::from_str(&origin).ok().filter(|_| bare);
            value.ok_or_else(|| {
                refuse(&format!("{text:?} is not an origin, such as https://shop.example"))
            })
        };
        let hash = |key: &str| blake3::hash(key.as_bytes());
        let origins = origins.iter().map(origin).collect::<Result<_>>()?;
        Ok(Self {
            admin: admin.map(hash),
            search: search.map(hash),
            searchable,
            origins,
            search_timeout,
        })
    }

    pub(super) fn cors(&self) -> CorsLayer {
        let any = self.origins.iter().any(|origin| origin == "*");
        CorsLayer::new()
            .allow_origin(if any {
                AllowOrigin::any()
            } else {
                AllowOrigin::list(self.origins.clone())
            })
            .allow_methods(AllowMethods::mirror_request())
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([header::RETRY_AFTER, REQUEST_ID])
            .max_age(Duration::from_secs(3600))
    }

    pub(super) fn signer(&self) -> Signer {
        Signer(self.admin)
    }

    pub(super) fn token(&self, grant: &Grant) -> Result<String> {
        let message = "a token limits nothing on a server without keys; start it with --admin-key";
        let admin = self.admin.ok_or_else(|| Error::invalid("invalid_request", message))?;
        if !self.is_searchable(&grant.collection) {
            let message =
                "--search-collection keeps search keys, and so tokens, from this collection";
            return Err(Error::invalid("invalid_request", message).at("collection"));
        }
        grant.seal(&admin)
    }

    pub(super) fn check_admin(&self, headers: &HeaderMap) -> Result<()> {
        if matches!(self.role(headers)?, Role::Admin) {
            Ok(())
        } else {
            Err(needs_admin("this call"))
        }
    }

    fn role(&self, headers: &HeaderMap) -> Result<Role> {
        let Some(admin) = self.admin else { return Ok(Role::Admin) };
        let sent = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let sent = sent.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let refuse = |code, message| Error::new(Kind::Unauthorized, code, message);
        let missing = || refuse("missing_key", "send a key as `Authorization: Bearer KEY`");
        let key = sent.ok_or_else(missing)?.1.trim();
        let hash = blake3::hash(key.as_bytes());
        if hash == admin {
            return Ok(Role::Admin);
        }
        if Some(hash) == self.search {
            return Ok(Role::Search);
        }
        match Grant::open(key, &admin) {
            Some(grant) if unix_seconds() <= grant.expires => Ok(Role::Token(Arc::new(grant))),
            Some(_) => Err(refuse("expired_token", "the token has expired; ask for a new one")),
            None => Err(refuse("invalid_key", "the key is not one of this server's")),
        }
    }

    fn is_searchable(&self, collection: &str) -> bool {
        self.searchable.is_empty() || self.searchable.iter().any(|name| name == collection)
    }

    fn check_collection(&self, role: &Role, collection: &str) -> Result<()> {
        let is_allowed = match role {
            Role::Admin => true,
            Role::Search => self.is_searchable(collection),
            Role::Token(grant) => self.is_searchable(collection) && grant.collection == collection,
        };
        if is_allowed { Ok(()) } else { Err(needs_admin("this collection")) }
    }
}

pub fn needs_admin(what: &str) -> Error {
    Error::new(Kind::Forbidden, "admin_key_needed", format!("{what} needs the admin key"))
}

/// Without keys, any web page could call a local server, directly or by pointing its own host name
/// at loopback.
pub async fn check_caller(app: State, request: Request, next: Next) -> Result<Response> {
    let access = &app.access;
    if access.admin.is_some() {
        return Ok(next.run(request).await);
    }
    let headers = request.headers();
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = text(header::HOST);
    if host.is_some_and(|host| !is_loopback(host)) {
        let message = "without keys this server answers only as localhost; set --admin-key to use another name";
        return Err(Error::new(Kind::Forbidden, "forbidden_host", message));
    }
    let allowed = |origin: &str| {
        host.is_some_and(|host| origin.strip_prefix("http://") == Some(host))
            || access.origins.iter().any(|o| o == origin)
    };
    if text(header::ORIGIN).is_some_and(|origin| !allowed(origin)) {
        let message = "pages from this origin may not call the server; allow it with --cors-origin";
        return Err(Error::new(Kind::Forbidden, "forbidden_origin", message));
    }
    let mut response = next.run(request).await;
    if access.origins.is_empty() {
        // An <img> sends no Origin, so the browser has to refuse it.
        let policy = HeaderName::from_static("cross-origin-resource-policy");
        response.headers_mut().insert(policy, HeaderValue::from_static("same-origin"));
    }
    Ok(response)
}

/// Everything under `/v1`, and `/metrics`, needs the admin key unless it is named here.
pub async fn check_key(app: State, mut request: Request, next: Next) -> Result<Response> {
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    let action = route.strip_prefix("/v1/collections/{collection}/");
    // The thumbnail's handler takes a signed link in place of a key.
    if (route.starts_with("/v1") || route == "/metrics") && action != Some("items/{id}/thumbnail") {
        let role = app.access.role(request.headers())?;
        let searches = matches!(action, Some("search" | "search/batch" | "compare" | "extract"));
        let is_allowed =
            matches!(role, Role::Admin) || (searches && request.method() == Method::POST);
        if !is_allowed {
            return Err(needs_admin("this call"));
        }
        let collection = request.uri().path().split('/').nth(3).unwrap_or_default();
        app.access.check_collection(&role, collection)?;
        let caller = Caller {
            role,
            signer: app.access.signer(),
            prefix: forwarded_prefix(request.headers()),
            search_timeout: app.access.search_timeout,
        };
        request.extensions_mut().insert(caller);
    }
    Ok(next.run(request).await)
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
