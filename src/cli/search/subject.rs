//! What to search with: one thing, or a blend of several.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{ArgGroup, Args};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::cli::client::Refusal;
use crate::cli::descriptors::DEFAULT;
use crate::cli::input::{self, RawObject};
use crate::cli::items::Items;
use crate::extract::ExtractorKind;

#[derive(Args)]
#[group(skip)]
#[command(group = ArgGroup::new("subject").required(true).multiple(true))]
pub struct Subject {
    /// A picture or other file, or a file that holds a JSON query. `-` is standard input
    #[arg(group = "subject")]
    file: Option<PathBuf>,
    /// Search with a stored item. It may be repeated
    #[arg(long = "id", visible_alias = "like", group = "subject", value_name = "ID")]
    ids: Vec<String>,
    /// Prefer hits that are far from this stored item. It may be repeated
    #[arg(long, value_name = "ID")]
    unlike: Vec<String>,
    /// Search with words, or with a text in a collection of texts
    #[arg(long, group = "subject")]
    text: Option<String>,
    /// Search by colours, each with an optional weight
    #[arg(long, group = "subject", value_name = "#RRGGBB[:WEIGHT],...")]
    #[arg(value_delimiter = ',', value_parser = color)]
    palette: Vec<Value>,
    /// Search with a query object of the HTTP API
    #[arg(long, group = "subject", value_name = "JSON", value_parser = input::object::<RawObject>)]
    #[arg(conflicts_with_all = ["file", "ids", "unlike", "text", "palette"])]
    query: Option<RawObject>,
    /// How much the words count in a blend, where a picture counts 1
    #[arg(long, default_value = "1", value_name = "WEIGHT", value_parser = input::number)]
    #[arg(allow_negative_numbers = true)]
    text_weight: f64,
    /// How much the --unlike items count against a hit, between them
    #[arg(long, default_value = "0.5", value_name = "WEIGHT", value_parser = input::number)]
    unlike_weight: f64,
}

/// The options that belong to the whole of a plain query, but to single terms of a blend.
#[derive(Args, Serialize)]
pub struct View {
    /// The descriptor to compare by [default: `default`, or for words the one that reads them]
    #[arg(long, value_name = "NAME")]
    using: Option<String>,
    /// Use part of the query picture, given as fractions
    #[arg(long, value_name = "LEFT,TOP,RIGHT,BOTTOM")]
    crop: Option<String>,
    /// Compare only colours, colours and their places, or all but hue
    #[arg(long, value_parser = ["all", "color", "layout", "structure"])]
    aspect: Option<String>,
}

pub enum Body {
    File { content: Vec<u8>, content_type: &'static str },
    Query(Box<RawValue>),
    Blend(Value),
}

#[derive(Deserialize)]
struct Spread {
    deviation: f64,
}

fn color(argument: &str) -> Result<Value> {
    let (color, weight) = argument.split_once(':').unwrap_or((argument, "1"));
    let weight: f64 = weight.parse().context("the weight is not a number")?;
    Ok(json!({"color": format!("#{}", color.trim().trim_start_matches('#')), "weight": weight}))
}

impl Subject {
    pub async fn body(&self, view: &View, items: Items<'_>) -> Result<Body> {
        let others = [self.file.is_some(), self.text.is_some(), !self.palette.is_empty()];
        let terms =
            self.ids.len() + self.unlike.len() + others.into_iter().filter(|&is| is).count();
        if terms > 1 {
            return Ok(Body::Blend(json!({"blend": self.terms(view, items).await?})));
        }
        if let Some(path) = &self.file {
            let content = input::read(path)?;
            let is_json = input::first_sign(&content) == Some(b'{');
            let content_type =
                if is_json { "application/json" } else { "application/octet-stream" };
            return Ok(Body::File { content, content_type });
        }
        let query = match (&self.query, self.ids.first(), &self.text) {
            (Some(query), ..) => return Ok(Body::Query(to_raw_value(query)?)),
            (_, Some(id), _) => json!({"id": id}),
            (.., Some(text)) => json!({"text": text}),
            _ => json!({"palette": self.palette}),
        };
        Ok(Body::Query(to_raw_value(&query)?))
    }

    async fn terms(&self, view: &View, items: Items<'_>) -> Result<Vec<Value>> {
        let mut terms: Vec<Value> = self.ids.iter().map(|id| json!({"id": id})).collect();
        let against = -self.unlike_weight / self.unlike.len() as f64;
        terms.extend(self.unlike.iter().map(|id| json!({"id": id, "weight": against})));
        ensure!(self.file.is_some() || view.crop.is_none(), "--crop is for a query picture");
        if let Some(path) = &self.file {
            let crop = view.crop.as_ref().map(|crop| crop.split(',').map(input::number).collect());
            let crop: Option<Vec<f64>> = crop.transpose().context("--crop")?;
            terms.push(json!({"file": BASE64_STANDARD.encode(input::read(path)?), "crop": crop}));
        }
        for term in &mut terms {
            term["using"] = json!(view.using);
            term["aspect"] = json!(view.aspect);
        }
        if !self.palette.is_empty() {
            terms.push(json!({"palette": self.palette}));
        }
        if let Some(text) = &self.text {
            terms
                .push(self.text_term(text, view.using.as_deref().unwrap_or(DEFAULT), items).await?);
        }
        for term in terms.iter_mut().filter_map(Value::as_object_mut) {
            term.retain(|_, value| !value.is_null());
        }
        Ok(terms)
    }

    /// Two descriptors' distances have different scales. Words in another descriptor than the other
    /// terms are weighed so that each varies as much.
    async fn text_term(&self, text: &str, others_use: &str, items: Items<'_>) -> Result<Value> {
        let schema = match items.schema().await {
            // A search key may not ask, so its words count as they are.
            Err(error) if Refusal::is(&error, "admin_key_needed") => {
                return Ok(json!({"text": text, "weight": self.text_weight}));
            }
            schema => schema?,
        };
        let further = schema.descriptors.iter().map(|(name, own)| (name.as_str(), &own.extractor));
        let readers: Vec<&str> = further
            .chain([(DEFAULT, &schema.extractor)])
            .filter(|(_, extractor)| {
                extractor.as_ref().is_some_and(|own| own.kind == ExtractorKind::Siglip)
            })
            .map(|(name, _)| name)
            .collect();
        let Some(&reader) = readers.first().filter(|_| !readers.contains(&others_use)) else {
            return Ok(json!({"text": text, "using": others_use, "weight": self.text_weight}));
        };
        let request = items.client.collection(Method::GET, items.collection, &["spreads"])?;
        let spreads: HashMap<String, Spread> = items.client.get(request).await?;
        let deviation = |name| Some(spreads.get(name)?.deviation).filter(|&own| own > 0.0);
        let scale = deviation(others_use).zip(deviation(reader)).map_or(1.0, |(a, b)| a / b);
        Ok(json!({"text": text, "using": reader, "weight": self.text_weight * scale}))
    }
}
