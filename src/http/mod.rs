//! The HTTP interface: routes by resource, and what every request passes through on its way to one.

mod access;
mod body;
mod budget;
mod caller;
mod chunks;
mod descriptor;
mod error;
mod form;
mod observe;
mod openapi;
mod params;
mod progress;
mod reply;
mod routes;
mod server;
mod split;
mod token;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::IntoResponse;
use serde::de::DeserializeOwned;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use utoipa_swagger_ui::{Config, SwaggerUi};

pub use self::access::Access;
pub use self::budget::Budgets;
use self::budget::Reservation;
pub use self::observe::record_metrics;
pub use self::server::serve;
pub use self::split::Splitter;
use crate::collection::Catalog;
use crate::error::{Error, Result};

pub struct App {
    pub catalog: Arc<Catalog>,
    pub access: Access,
    pub budgets: Budgets,
}

impl App {
    /// The JSON body of a call that writes.
    async fn upload_json<T: DeserializeOwned + Send + 'static>(
        &self,
        request: Request,
    ) -> Result<(T, Reservation)> {
        body::json(request, &self.budgets.uploads, &self.catalog.services.pools.extract).await
    }
}

type State = axum::extract::State<Arc<App>>;

/// Every route. `pages` are served beside them, under the same checks.
pub fn router(app: App, pages: Router<Arc<App>>) -> Router {
    let app = Arc::new(app);
    let (routes, document) = routes::all(openapi::outline()).split_for_parts();
    let viewer = SwaggerUi::new("/docs").url("/openapi.json", openapi::complete(document));
    let middleware = ServiceBuilder::new()
        .layer(from_fn(observe::observe))
        .layer(from_fn_with_state(app.clone(), access::check_caller))
        .layer(app.access.cors())
        .layer(CatchPanicLayer::custom(|_| {
            Error::internal("the request failed; see the log").into_response()
        }))
        .layer(from_fn_with_state(app.clone(), access::check_key));
    routes
        .merge(viewer.config(Config::from("../openapi.json").validator_url("none")))
        .merge(pages)
        .method_not_allowed_fallback(error::wrong_method)
        .fallback(error::no_route)
        .layer(middleware)
        .with_state(app)
}
