//! Who may call what: keys, origins, host names and signed thumbnail links.

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use axum::extract::{MatchedPath, Request};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::Response;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

use super::State;
use super::observe::REQUEST_ID;
use crate::error::{Error, Kind, Result};

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const DAY: u64 = 24 * 60 * 60;

/// Keys are kept only as hashes, which compare in constant time.
#[derive(Default)]
pub struct Access {
    admin: Option<blake3::Hash>,
    search: Option<blake3::Hash>,
    /// The collections that the search key may use. Empty means all.
    searchable: Vec<String>,
    origins: Vec<HeaderValue>,
}

/// What a request's key allows. It is in the extensions of every request under `/v1`.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Admin,
    Search,
}

impl Access {
    pub fn new(
        admin: Option<&str>,
        search: Option<&str>,
        searchable: Vec<String>,
        origins: &[String],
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
        Ok(Self { admin: admin.map(hash), search: search.map(hash), searchable, origins })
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

    /// A link that an `<img>` can load. When keys are set it is signed, and lasts for one to two
    /// days.
    pub(super) fn thumbnail_url(&self, collection: &str, id: &str) -> String {
        let path = format!(
            "/v1/collections/{collection}/items/{}/thumbnail",
            utf8_percent_encode(id, UNRESERVED)
        );
        let expires = (now() / DAY + 2) * DAY;
        match self.signature(collection, id, expires) {
            Some(signature) => format!("{path}?expires={expires}&signature={signature}"),
            None => path,
        }
    }

    pub(super) fn check_link(
        &self,
        collection: &str,
        id: &str,
        expires: u64,
        signature: &str,
    ) -> Result<()> {
        if now() <= expires
            && self.signature(collection, id, expires) == blake3::Hash::from_hex(signature).ok()
        {
            return Ok(());
        }
        Err(Error::new(
            Kind::Forbidden,
            "invalid_link",
            "this link is wrong or has expired; search again for a new one",
        ))
    }

    fn signature(&self, collection: &str, id: &str, expires: u64) -> Option<blake3::Hash> {
        Some(blake3::keyed_hash(
            self.admin?.as_bytes(),
            format!("{collection}\n{id}\n{expires}").as_bytes(),
        ))
    }

    pub(super) fn check_admin(&self, headers: &HeaderMap) -> Result<()> {
        if self.role(headers)? == Role::Admin { Ok(()) } else { Err(needs_admin("this call")) }
    }

    fn role(&self, headers: &HeaderMap) -> Result<Role> {
        let Some(admin) = self.admin else { return Ok(Role::Admin) };
        let sent = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let sent = sent.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        match sent.map(|(_, key)| blake3::hash(key.trim().as_bytes())) {
            Some(key) if key == admin => Ok(Role::Admin),
            Some(key) if Some(key) == self.search => Ok(Role::Search),
            Some(_) => Err(Error::new(
                Kind::Unauthorized,
                "invalid_key",
                "the key is not one of this server's",
            )),
            None => Err(Error::new(
                Kind::Unauthorized,
                "missing_key",
                "send a key as `Authorization: Bearer KEY`",
            )),
        }
    }

    fn check_searchable(&self, role: Role, collection: &str) -> Result<()> {
        if role == Role::Admin
            || self.searchable.is_empty()
            || self.searchable.iter().any(|name| name == collection)
        {
            return Ok(());
        }
        Err(needs_admin("this collection"))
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
        if role == Role::Search && !(searches && request.method() == Method::POST) {
            return Err(needs_admin("this call"));
        }
        app.access
            .check_searchable(role, request.uri().path().split('/').nth(3).unwrap_or_default())?;
        request.extensions_mut().insert(role);
    }
    Ok(next.run(request).await)
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
