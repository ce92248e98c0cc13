//! `lookalike collections`.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::input::{self, Object};
use super::terminal::{self, counted, table};

#[derive(Args)]
#[command(after_help = r#"Examples:
  lookalike collections
  lookalike collections create points --space lp --dims 3
  lookalike collections create series --settings '{"space": {"kind": "dtw", "window": 10}}'
  lookalike collections change photos --alpha 2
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
    /// Change parameters of the space or index, without uploading again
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
    #[arg(long, value_name = "JSON", value_parser = input::object)]
    settings: Option<Object>,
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
    /// How the index rules items out
    #[arg(long, value_parser = ["projection", "triangle", "none"])]
    bound: Option<String>,
    /// Pivots of the triangle bound
    #[arg(long, value_name = "N")]
    pivots: Option<usize>,
}

#[derive(Deserialize)]
pub struct Info {
    pub name: String,
    pub items: usize,
    extractor: Option<Object>,
    space: Object,
    index: Object,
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
        let options = [
            ("extractor", "kind", json!(self.extractor)),
            ("space", "kind", json!(self.space)),
            ("space", "dims", json!(self.dims)),
            ("space", "similarity", json!(self.similarity)),
            ("space", "alpha", json!(self.alpha)),
            ("space", "scales", json!(self.scales)),
            ("index", "bound", json!(self.bound)),
            ("index", "pivots", json!(self.pivots)),
        ];
        for (section, name, value) in options.into_iter().filter(|(.., value)| !value.is_null()) {
            json_patch::merge(&mut body, &json!({section: {name: value}}));
        }
        body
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
        let field =
            |section: &Object, name| section.get(name).map(plain).unwrap_or_else(|| "-".into());
        let extractor = field(&info.extractor.unwrap_or_default(), "kind");
        [
            info.name,
            info.items.to_string(),
            extractor,
            field(&info.space, "kind"),
            field(&info.index, "state"),
        ]
    };
    table(["NAME", ">ITEMS", "EXTRACTOR", "SPACE", "INDEX"], collections.into_iter().map(row))
}

fn described(info: Info) -> Vec<String> {
    let mut rows = vec![["items".into(), info.items.to_string()]];
    let sections = [
        ("extractor", info.extractor.unwrap_or_default()),
        ("space", info.space),
        ("index", info.index),
    ];
    for (section, mut fields) in sections {
        rows.extend(fields.remove("kind").map(|kind| [section.into(), plain(&kind)]));
        rows.extend(fields.iter().map(|(name, value)| [format!("{section}.{name}"), plain(value)]));
    }
    table(["name", &info.name], rows)
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
