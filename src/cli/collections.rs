//! `lookalike collections`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use itertools::Itertools;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::descriptors::{self, DEFAULT, NamedExtractor};
use super::input::{self, Object};
use super::terminal::{self, counted, table, word};

#[derive(Args)]
#[command(after_help = r#"Examples:
  lookalike collections
  lookalike collections create points --space lp --dims 3
  lookalike collections create series --settings '{"space": {"kind": "dtw", "window": 10}}'
  lookalike collections create photos --descriptor words=siglip --descriptor parts=keypoints
  lookalike collections change photos --alpha 2
  lookalike collections change shop --public-metadata title,price --public-filter '{"published": true}'
  lookalike collections show photos --json > settings.json"#)]
pub struct CollectionsArgs {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// List the collections. This is the default
    List,
    /// Create a collection, for pictures unless the settings say otherwise
    Create(Settings),
    /// Show a collection's size, settings and state
    Show { collection: String },
    /// Change descriptors, their spaces and indexes, or what is public, without uploading again
    Change(Settings),
    /// Delete a collection and its items
    #[command(alias = "delete")]
    Drop {
        collection: String,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
}

#[derive(Args)]
struct Settings {
    collection: String,
    /// Any settings of the HTTP API, or a file that holds them. The other options override these
    #[arg(long, value_name = "JSON", value_parser = input::object::<Object>)]
    settings: Option<Object>,
    /// A further descriptor. `lookalike add` fills it in for files that are already stored
    #[arg(long = "descriptor", value_name = "NAME=EXTRACTOR")]
    descriptors: Vec<NamedExtractor>,
    /// Remove a further descriptor from every item
    #[arg(long = "drop-descriptor", value_name = "NAME")]
    dropped_descriptors: Vec<String>,
    /// The metadata fields that a search key may see: '*' for all, or '' for none
    #[arg(long, value_delimiter = ',', value_name = "FIELD,...")]
    public_metadata: Option<Vec<String>>,
    /// The items that exist for a search key: '{}' for all
    #[arg(long, value_name = "JSON", value_parser = input::object::<Object>)]
    public_filter: Option<Object>,
    /// The descriptor that the options below are for
    #[arg(long, default_value = DEFAULT, value_name = "NAME", help_heading = "One descriptor")]
    using: String,
    #[command(flatten, next_help_heading = "One descriptor")]
    descriptor: DescriptorOptions,
}

#[derive(Args)]
struct DescriptorOptions {
    /// What turns files into descriptors, such as color_texture
    #[arg(long, value_name = "KIND")]
    extractor: Option<String>,
    /// The distance, such as sqfd, lp, cosine, dtw or edit
    #[arg(long, value_name = "KIND")]
    space: Option<String>,
    /// Numbers in each vector or centroid
    #[arg(long, value_name = "N")]
    dims: Option<usize>,
    /// SQFD's similarity function
    #[arg(long, value_parser = ["gaussian", "heuristic", "minus"])]
    similarity: Option<String>,
    /// The parameter of that function
    #[arg(long, value_parser = input::number)]
    alpha: Option<f64>,
    /// A factor for each axis of a signature
    #[arg(long, value_delimiter = ',', value_name = "SCALE,...", value_parser = input::number)]
    scales: Option<Vec<f64>>,
    /// The access method
    #[arg(long, value_parser = ["pivot_table", "m_tree", "pm_tree", "gnat", "d_index", "m_index", "d_file"])]
    method: Option<String>,
    /// How a pivot table rules items out
    #[arg(long, value_parser = ["projection", "triangle", "none"])]
    bound: Option<String>,
    /// Pivots of the triangle bound, pm_tree, d_index or m_index
    #[arg(long, value_name = "N")]
    pivots: Option<usize>,
}

#[derive(Deserialize)]
pub struct Info {
    pub name: String,
    pub items: usize,
    #[serde(flatten)]
    default: Descriptor,
    #[serde(default)]
    descriptors: BTreeMap<String, Further>,
    #[serde(default)]
    public: Object,
}

#[derive(Deserialize)]
struct Descriptor {
    extractor: Option<Object>,
    space: Object,
    index: Object,
}

#[derive(Deserialize)]
struct Further {
    items: usize,
    #[serde(flatten)]
    descriptor: Descriptor,
}

#[derive(Deserialize)]
struct List {
    collections: Vec<Info>,
}

pub async fn run(args: CollectionsArgs, client: &Client) -> Result<()> {
    let request = match args.action.unwrap_or(Action::List) {
        Action::List => {
            return client.show(
                &client.text(client.request(Method::GET, &["v1", "collections"])).await?,
                listed,
            );
        }
        Action::Drop { collection, yes } => return drop_collection(client, &collection, yes).await,
        Action::Show { collection } => client.collection(Method::GET, &collection, &[])?,
        Action::Create(settings) => {
            client.collection(Method::PUT, &settings.collection, &[])?.json(&settings.body())
        }
        Action::Change(settings) => {
            let body = settings.body();
            ensure!(
                body != json!({}),
                "nothing to change; give an option such as --alpha or --settings"
            );
            client.collection(Method::PATCH, &settings.collection, &[])?.json(&body)
        }
    };
    let bar = terminal::bar("", None);
    let answer = client.text(request).await?;
    drop(bar);
    client.show(&answer, described)
}

impl Settings {
    fn body(&self) -> Value {
        let mut body = Value::from(self.settings.clone().unwrap_or_default());
        descriptors::add_to(&mut body, &self.descriptors);
        for change in self.descriptor.changes() {
            json_patch::merge(&mut body, &descriptors::nested(&self.using, change));
        }
        if let Some(names) = &self.public_metadata {
            let names = names.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
            json_patch::merge(&mut body, &json!({"public": {"metadata": Vec::from_iter(names)}}));
        }
        // Merging would drop the `null` that removes a descriptor, or that a filter asks for.
        if let Some(filter) = &self.public_filter {
            section(&mut body, "public")["filter"] = filter.clone().into();
        }
        for name in &self.dropped_descriptors {
            section(&mut body, "descriptors")[name] = Value::Null;
        }
        body
    }
}

/// A part of the settings, as an object.
fn section<'a>(settings: &'a mut Value, name: &str) -> &'a mut Value {
    json_patch::merge(settings, &json!({name: {}}));
    &mut settings[name]
}

impl DescriptorOptions {
    fn changes(&self) -> impl Iterator<Item = Value> {
        let options = [
            ("extractor", "kind", json!(self.extractor)),
            ("space", "kind", json!(self.space)),
            ("space", "dims", json!(self.dims)),
            ("space", "similarity", json!(self.similarity)),
            ("space", "alpha", json!(self.alpha)),
            ("space", "scales", json!(self.scales)),
            ("index", "method", json!(self.method)),
            ("index", "bound", json!(self.bound)),
            ("index", "pivots", json!(self.pivots)),
        ];
        let given = options.into_iter().filter(|(.., value)| !value.is_null());
        given.map(|(section, name, value)| json!({section: {name: value}}))
    }
}

async fn drop_collection(client: &Client, name: &str, yes: bool) -> Result<()> {
    let request = client.collection(Method::DELETE, name, &[])?;
    if !yes && let Some(Info { items, .. }) = client.find(name).await? {
        terminal::confirm(&format!("Delete {name} and its {}?", counted(items, "item")))?;
    }
    client.send(request).await?;
    terminal::print([if client.json {
        json!({"dropped": name}).to_string()
    } else {
        format!("Dropped {name}.")
    }])
}

fn listed(List { collections }: List) -> Vec<String> {
    if collections.is_empty() {
        return vec!["No collections yet. `lookalike add photos FOLDER` makes one.".into()];
    }
    let row = |info: Info| {
        let field = |section: &Object, name| section.get(name).map_or_else(|| "-".into(), word);
        let Descriptor { extractor, space, index } = info.default;
        [
            info.name,
            info.items.to_string(),
            field(&extractor.unwrap_or_default(), "kind"),
            field(&space, "kind"),
            field(&index, "state"),
            info.descriptors.keys().join(", "),
        ]
    };
    let headings = ["NAME", ">ITEMS", "EXTRACTOR", "SPACE", "INDEX", "FURTHER DESCRIPTORS"];
    table(headings, collections.into_iter().map(row))
}

fn described(info: Info) -> Vec<String> {
    let mut rows = vec![["items".into(), info.items.to_string()]];
    rows.extend(info.default.rows(""));
    for (name, Further { items, descriptor }) in info.descriptors {
        rows.push([format!("descriptors.{name}.items"), items.to_string()]);
        rows.extend(descriptor.rows(&format!("descriptors.{name}.")));
    }
    rows.extend(info.public.iter().map(|(name, value)| [format!("public.{name}"), word(value)]));
    table(["name", &info.name], rows)
}

impl Descriptor {
    fn rows(self, prefix: &str) -> Vec<[String; 2]> {
        let extractor = self.extractor.unwrap_or_default();
        let mut rows = vec![];
        for (section, mut fields) in
            [("extractor", extractor), ("space", self.space), ("index", self.index)]
        {
            let section = format!("{prefix}{section}");
            rows.extend(fields.remove("kind").map(|kind| [section.clone(), word(&kind)]));
            rows.extend(
                fields.iter().map(|(name, value)| [format!("{section}.{name}"), word(value)]),
            );
        }
        rows
    }
}
