//! The one shape of every failure.

use axum::Json;
use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Error, Kind};

#[derive(Serialize, ToSchema)]
#[schema(as = Error)]
pub struct ErrorBody {
    /// A stable name for programs to match on.
    #[schema(example = "invalid_signature")]
    code: &'static str,
    /// What is wrong and how to mend it.
    message: String,
    /// The part of the request at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(example = "signature.weights[3]")]
    field: Option<String>,
}

impl From<Error> for ErrorBody {
    fn from(Error { kind, code, mut message, field }: Error) -> Self {
        if kind == Kind::Internal {
            tracing::error!(cause = ?message, "a request failed");
            message = "the server failed; its log has the cause under this request's id".into();
        }
        Self { code, message: shorten(message), field: field.map(shorten) }
    }
}

/// A message can quote input of any length, and says what was expected after that.
fn shorten(text: String) -> String {
    const KEPT: usize = 400;
    if text.len() <= 2 * KEPT {
        return text;
    }
    format!(
        "{}…{}",
        &text[..text.floor_char_boundary(KEPT)],
        &text[text.ceil_char_boundary(text.len() - KEPT)..]
    )
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, extra) = match self.kind {
            Kind::Invalid => (StatusCode::BAD_REQUEST, None),
            Kind::Unauthorized => {
                (StatusCode::UNAUTHORIZED, Some((header::WWW_AUTHENTICATE, "Bearer")))
            }
            Kind::Forbidden => (StatusCode::FORBIDDEN, None),
            Kind::NotFound => (StatusCode::NOT_FOUND, None),
            Kind::MethodNotAllowed => (StatusCode::METHOD_NOT_ALLOWED, None),
            Kind::Timeout => (StatusCode::REQUEST_TIMEOUT, Some((header::CONNECTION, "close"))),
            Kind::Deadline => (StatusCode::GATEWAY_TIMEOUT, None),
            Kind::Conflict => (StatusCode::CONFLICT, None),
            Kind::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, None),
            Kind::Unsupported => (StatusCode::UNSUPPORTED_MEDIA_TYPE, None),
            Kind::Unavailable => {
                (StatusCode::SERVICE_UNAVAILABLE, Some((header::RETRY_AFTER, "1")))
            }
            Kind::NoModel => (StatusCode::SERVICE_UNAVAILABLE, Some((header::RETRY_AFTER, "120"))),
            Kind::DiskFull => (StatusCode::INSUFFICIENT_STORAGE, None),
            Kind::Internal => (StatusCode::INTERNAL_SERVER_ERROR, None),
        };
        let mut response = (status, Json(ErrorBody::from(self))).into_response();
        response
            .headers_mut()
            .extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

pub async fn no_route(uri: Uri) -> Error {
    let hint = if uri.path().contains("/items/") {
        "write a `/` in an id as %2F"
    } else {
        "/docs lists the routes"
    };
    Error::new(
        Kind::NotFound,
        "route_not_found",
        format!("there is nothing at {}; {hint}", uri.path()),
    )
}

pub async fn wrong_method(method: Method) -> Error {
    Error::new(
        Kind::MethodNotAllowed,
        "method_not_allowed",
        format!("this route does not take {method}; see `Allow`"),
    )
}
