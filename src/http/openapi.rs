//! The parts of the API document that no single route owns.

use utoipa::OpenApi as _;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, RefOr, ResponseBuilder, Schema};

use super::error::ErrorBody;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "lookalike", description = "Exact similarity search over pictures and other descriptors."),
    security((), ("key" = [])),
    components(schemas(ErrorBody)),
    tags(
        (name = "collections", description = "A collection holds items with one or more descriptors."),
        (name = "items", description = "A write is durable before it is answered, and every later search sees it."),
        (name = "search", description = "Hits are exactly what comparing with every item would give."),
        (name = "transfer", description = "Whole collections, out and in."),
        (name = "server", description = "Probes, metrics, models and tokens."),
    )
)]
struct Outline;

pub fn outline() -> OpenApi {
    Outline::openapi()
}

/// Adds the key, and the one error shape to every route.
pub fn complete(mut document: OpenApi) -> OpenApi {
    let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("key", scheme);
    for name in components.schemas.values().flat_map(extended).collect::<Vec<_>>() {
        if let Some(RefOr::T(Schema::Object(object))) = components.schemas.get_mut(&name) {
            object.additional_properties = None;
        }
    }
    let failure = ResponseBuilder::new()
        .description("A failure: 400, 401, 403, 404, 405, 408, 409, 413, 415, 503 with `Retry-After`, 504, or 507")
        .content("application/json", Content::new(Some(Ref::from_schema_name("Error"))))
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in
            [&mut path.get, &mut path.put, &mut path.post, &mut path.patch, &mut path.delete]
                .into_iter()
                .flatten()
        {
            operation.responses.responses.insert("default".into(), RefOr::T(failure.clone()));
        }
    }
    document
}

/// The schemas to which this one adds fields, such as a variant's `kind`. They must not forbid
/// unknown fields, or no value would be valid.
fn extended(schema: &RefOr<Schema>) -> Vec<String> {
    let name = |part: &RefOr<Schema>| match part {
        RefOr::Ref(reference) => reference.ref_location.rsplit('/').next().map(str::to_owned),
        RefOr::T(_) => None,
    };
    match schema {
        RefOr::T(Schema::OneOf(variants)) => variants.items.iter().flat_map(extended).collect(),
        RefOr::T(Schema::AllOf(parts)) => parts.items.iter().filter_map(name).collect(),
        _ => vec![],
    }
}
