//! The calls that describe and compare things without searching.

use axum::extract::{RawQuery, Request};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::item::DescriptorSet;
use super::query::{Query, QueryOptions, invalid, join};
use crate::collection::{Clue, DEFAULT, Question, Schema, Specimen, Subject, Term};
use crate::copies::Match;
use crate::error::{Error, Result};
use crate::extract::Aspect;
use crate::http::caller::Caller;
use crate::http::descriptor::{FileBytes, FileForm};
use crate::http::params::{CollectionPath, Params};
use crate::http::{State, body};

/// Two query objects. Of their options, `using`, `crop`, `orientations` and `aspect` apply.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Comparison {
    a: Query,
    b: Query,
    /// The name of the descriptor to compare.
    using: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct CompareOptions {
    using: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Distance {
    distance: f64,
    /// The strictest level that holds, if any does.
    #[schema(required)]
    r#match: Option<Match>,
}

/// Measure the distance between two things, and say how they match
#[utoipa::path(post, path = "/v1/collections/{collection}/compare", tag = "search", params(CollectionPath, CompareOptions),
    request_body = Comparison, responses((status = OK, description = "The distance", body = Distance)))]
pub async fn compare(
    app: State,
    path: CollectionPath,
    Extension(caller): Extension<Caller>,
    Params(options): Params<CompareOptions>,
    request: Request,
) -> Result<Json<Distance>> {
    let services = &app.catalog.services;
    let pool = &services.pools.query_files;
    let (Comparison { a, b, mut using }, room) =
        body::json(request, &app.budgets.queries, pool).await?;
    join("using", &mut using, options.using)?;
    let timeout = a.timeout()?.into_iter().chain(b.timeout()?).min();
    let measure = async {
        let collection = app.catalog.get(&path.collection).await?;
        let generation = collection.generation();
        let previews = collection.previews();
        let schema = generation.schema.clone();
        let question = |query: Query, side| {
            let checked = query.check(&schema, &caller);
            checked.and_then(|checked| checked.into_single()).map_err(|error| error.below(side))
        };
        let mut sides = [question(a, "a")?, question(b, "b")?];
        share_descriptor(&mut sides, using, &schema)?;
        let models: Vec<_> = sides.iter().filter_map(|side| side.model(&schema)).collect();
        services.load(models).await?;
        let visible = caller.scope(&schema).items;
        pool.run(move || {
            let _room = room;
            let are_whole = sides.iter().all(|side| side.is_whole_thing(&schema));
            let [a, b] = sides;
            let of_a = Specimen::of_question(&a);
            let of_b = Specimen::of_question(&b);
            let mut a = a.prepare(&schema).map_err(|error| error.below("a"))?;
            let mut b = b.prepare(&schema).map_err(|error| error.below("b"))?;
            share_aspect(&mut a, &mut b)?;
            let distance = generation.compare(&a, &b, visible.as_ref())?;
            let level =
                || generation.match_between([(&a, of_a?), (&b, of_b?)], distance, &previews);
            Ok(Json(Distance { distance, r#match: if are_whole { level()? } else { None } }))
        })
        .await
    };
    caller.in_time(timeout, measure).await
}

/// A side that does not choose a descriptor follows the one that does, as words do by themselves.
fn share_descriptor(
    sides: &mut [Question; 2],
    mut using: Option<String>,
    schema: &Schema,
) -> Result<()> {
    for (side, name) in sides.iter().zip(["a", "b"]) {
        if side.using.is_some() && using.is_some() && side.using != using {
            return Err(invalid("using", "both sides must use the same descriptor").below(name));
        }
        using = using.or_else(|| side.using.clone());
    }
    for side in sides.iter() {
        if using.as_deref().is_none() {
            using = Some(side.descriptor(schema)?.name.clone()).filter(|name| name != DEFAULT);
        }
    }
    let using = schema.descriptor(using.as_deref())?.name.clone();
    sides.iter_mut().for_each(|side| side.using = Some(using.clone()));
    Ok(())
}

fn share_aspect(a: &mut Term, b: &mut Term) -> Result<()> {
    let aspect = match (a.aspect, b.aspect) {
        (Aspect::All, aspect) | (aspect, Aspect::All) => aspect,
        (a, b) if a == b => a,
        _ => return Err(invalid("b.aspect", "`a` and `b` ask for different aspects")),
    };
    a.aspect = aspect;
    b.aspect = aspect;
    Ok(())
}

/// Get a file's descriptors, storing nothing
///
/// With `using` or any option that frames a picture, it gives one descriptor, as a query has it.
#[utoipa::path(post, path = "/v1/collections/{collection}/extract", tag = "search", params(CollectionPath, QueryOptions),
    request_body(content(
        (Query = "application/json"), (FileForm = "multipart/form-data"), (FileBytes = "application/octet-stream"))),
    responses((status = OK, description = "The descriptors, as they would be stored", body = DescriptorSet)))]
pub async fn extract(
    app: State,
    path: CollectionPath,
    Extension(caller): Extension<Caller>,
    RawQuery(options): RawQuery,
    request: Request,
) -> Result<Json<DescriptorSet>> {
    let services = &app.catalog.services;
    let pool = &services.pools.query_files;
    let (sent, room) = body::file_or_json(request, &app.budgets.queries, pool).await?;
    let query = Query::new(sent, options.as_deref())?;
    let timeout = query.timeout()?;
    let describe = async {
        let schema = app.catalog.get(&path.collection).await?.generation().schema.clone();
        let question = query.check(&schema, &caller)?.into_single()?;
        let plain_file = plain_file(&question);
        let models = if plain_file.is_some() {
            schema.settings.models()
        } else {
            Vec::from_iter(question.model(&schema))
        };
        services.load(models).await?;
        pool.run(move || {
            let _room = room;
            match plain_file {
                Some(file) => schema.extract(&file).map(DescriptorSet::new),
                None => one_descriptor(question, &schema),
            }
        })
        .await
    };
    caller.in_time(timeout, describe).await.map(Json)
}

/// The file of a question that asks nothing else.
fn plain_file(question: &Question) -> Option<bytes::Bytes> {
    let Question { clue: Clue::File(file), using: None, aspect: None, framing, .. } = question
    else {
        return None;
    };
    (framing.crop.is_none() && framing.orientations.is_none()).then(|| file.clone())
}

fn one_descriptor(question: Question, schema: &Schema) -> Result<DescriptorSet> {
    let term = question.prepare(schema)?;
    let Subject::Variants(variants) = term.subject else {
        return Err(
            Error::invalid("invalid_request", "send a file, or GET the stored item").at("id")
        );
    };
    let descriptor = schema.by_id(term.descriptor)?.unpack(&variants[0])?;
    Ok(DescriptorSet::new([(DEFAULT.to_owned(), descriptor)].into()))
}
