use axum::Json;
use axum::extract::Request;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::http::caller::unix_seconds;
use crate::http::descriptor::JsonObject;
use crate::http::params::{Nothing, Params};
use crate::http::token::Grant;
use crate::http::{State, body};

const DEFAULT_SECONDS: u64 = 60 * 60;
const MAX_SECONDS: u64 = 366 * 24 * 60 * 60;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenRequest {
    collection: String,
    /// The items that exist for the token, among those that are public. It may name hidden fields.
    filter: Option<JsonObject>,
    /// In seconds. The default is an hour.
    #[schema(minimum = 1, maximum = 31622400)]
    expires_in: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub struct Token {
    /// To be sent as a key is.
    token: String,
    /// In Unix seconds.
    expires_at: u64,
}

/// Make a search token
///
/// It is a search key for one collection and filter. Every replica accepts it, until it expires or
/// the admin key changes.
#[utoipa::path(post, path = "/v1/tokens", tag = "server", request_body = TokenRequest,
    responses((status = OK, description = "The token", body = Token)))]
pub async fn create_token(app: State, _: Params<Nothing>, request: Request) -> Result<Json<Token>> {
    let pool = &app.catalog.services.pools.query_files;
    let (sent, _room) = body::json::<TokenRequest>(request, &app.budgets.queries, pool).await?;
    let seconds = sent.expires_in.unwrap_or(DEFAULT_SECONDS);
    if !(1..=MAX_SECONDS).contains(&seconds) {
        let message = format!("a token lasts from 1 to {MAX_SECONDS} seconds");
        return Err(Error::invalid("invalid_request", message).at("expires_in"));
    }
    let filter = JsonObject::filter(sent.filter)?;
    let grant = Grant { collection: sent.collection, filter, expires: unix_seconds() + seconds };
    let token = app.access.token(&grant)?;
    app.catalog.get(&grant.collection).await?;
    Ok(Json(Token { token, expires_at: grant.expires }))
}
