//! Path and query parameters, refused in the one error shape.

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use utoipa::IntoParams;

use crate::collection::check_id;
use crate::error::{Error, Result};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct CollectionPath {
    #[param(pattern = "^[a-zA-Z0-9_-]{1,64}$", example = "photos")]
    pub collection: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct ItemPath {
    #[param(pattern = "^[a-zA-Z0-9_-]{1,64}$", example = "photos")]
    pub collection: String,
    /// 1 to 512 bytes of UTF-8, percent-encoded.
    #[serde(default)]
    #[param(required = true, example = "cat")]
    pub id: String,
}

impl<S: Send + Sync> FromRequestParts<S> for CollectionPath {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        path(parts).await
    }
}

impl<S: Send + Sync> FromRequestParts<S> for ItemPath {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let mut path: Self = path(parts).await?;
        // Routes such as `items/delete` have no parameter, but also serve the item of that name.
        if path.id.is_empty() {
            path.id = parts.uri.path().rsplit('/').next().unwrap_or_default().into();
        }
        check_id(&path.id)?;
        Ok(path)
    }
}

async fn path<T: DeserializeOwned + Send>(parts: &mut Parts) -> Result<T> {
    let path = Path::from_request_parts(parts, &()).await;
    path.map(|path| path.0)
        .map_err(|rejection| Error::invalid("invalid_path", rejection.body_text()))
}

/// The query string.
pub struct Params<T>(pub T);

/// For routes on which a parameter that was silently ignored would mislead.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parse(parts.uri.query().unwrap_or_default(), &[]).map(Self)
    }
}

/// Takes `2.0` as 2.
pub fn whole_number<'de, D: Deserializer<'de>, T: std::str::FromStr<Err: std::fmt::Display>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    let text = String::deserialize(from)?;
    let whole =
        text.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
    whole.map_or(&*text, |(whole, _)| whole).parse().map(Some).map_err(D::Error::custom)
}

/// Reads a query string, together with the text parts of a form.
pub fn parse<T: DeserializeOwned>(query: &str, parts: &[(String, String)]) -> Result<T> {
    if percent_encoding::percent_decode_str(query).decode_utf8().is_err() {
        return Err(Error::invalid(
            "invalid_parameter",
            "the query string is not percent-encoded UTF-8",
        ));
    }
    let all = form_urlencoded::Serializer::new(query.to_owned()).extend_pairs(parts).finish();
    let pairs = serde_urlencoded::Deserializer::new(form_urlencoded::parse(all.as_bytes()));
    serde_path_to_error::deserialize(pairs)
        .map_err(|error| Error::from_json("invalid_parameter", &error))
}
