//! Where a model's files come from: a folder, an earlier download, Hugging Face's cache, or a hub.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};

use super::file::ModelFile;
use super::hub::Hub;
use super::published::{PublishedFile, Repository};

const HUGGING_FACE: &str = "https://huggingface.co";
const DEFAULT_TIMEOUT_SECONDS: u64 = 30;

#[derive(Default)]
pub struct Sources {
    /// A folder of the user's. With one, nothing else is looked at.
    given: Option<PathBuf>,
    /// The server's own folder for downloads.
    downloads: PathBuf,
    /// The cache of Hugging Face's clients, if a variable names it. Downloads then go there.
    named_cache: Option<PathBuf>,
    /// That cache at its usual place, which is only read.
    usual_cache: Option<PathBuf>,
    hub: Hub,
    is_offline: bool,
}

impl Sources {
    /// `variable` reads the environment, for the variables of Hugging Face's own clients.
    pub fn new(
        given: Option<PathBuf>,
        downloads: PathBuf,
        hub: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Self {
        let variable = |name| variable(name).filter(|value| !value.trim().is_empty());
        let home = variable("HOME").map(PathBuf::from);
        let folder = |name| variable(name).map(|path| expanded(path.into(), home.as_deref()));
        let mirror = Some(hub.to_owned())
            .filter(|hub| !hub.is_empty() && hub != HUGGING_FACE)
            .or_else(|| variable("HF_ENDPOINT"));
        let user_caches = folder("XDG_CACHE_HOME").or_else(|| Some(home.as_ref()?.join(".cache")));
        let timeout = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse().ok());
        let is_true = |text: String| ["1", "on", "yes", "true"].contains(&&*text.to_lowercase());
        Self {
            given,
            downloads,
            named_cache: folder("HF_HUB_CACHE").or_else(|| Some(folder("HF_HOME")?.join("hub"))),
            // Whoever names a mirror means the model to come from there.
            usual_cache: user_caches
                .filter(|_| mirror.is_none())
                .map(|caches| caches.join("huggingface/hub")),
            hub: Hub {
                url: mirror.as_deref().unwrap_or(HUGGING_FACE).trim_end_matches('/').to_owned(),
                token: variable("HF_TOKEN").map(|token| token.trim().to_owned()),
                timeout: Duration::from_secs(timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS)),
            },
            is_offline: variable("HF_HUB_OFFLINE").is_some_and(is_true),
        }
    }

    /// The repository's files, in its order. During a download, `report` is told how many of their
    /// bytes are here.
    pub fn files(
        &self,
        repository: &Repository,
        report: &dyn Fn(u64),
    ) -> anyhow::Result<Vec<ModelFile>> {
        if let Some(given) = &self.given {
            return read_given(given, repository);
        }
        let mut files = vec![];
        let mut finished = 0;
        for published in repository.files {
            let report = |arrived| report(finished + arrived);
            files.push(self.find_or_download(repository, published, &report)?);
            finished += published.bytes;
        }
        Ok(files)
    }

    /// Says what went wrong in finding or reading the files, and what to do about it.
    pub fn explain(&self, repository: &Repository, cause: &anyhow::Error) -> String {
        let name = repository.name;
        let files: Vec<_> = repository.files.iter().map(|file| file.name).collect();
        let files = files.join(" and ");
        if self.given.is_some() {
            return format!(
                "--model-dir must hold the {files} of {name}, in itself or in {name}/ below it, \
                 but {cause:#}"
            );
        }
        format!(
            "cannot download {name}: {cause:#}. Try again, or put its {files} in a folder and \
             name that with --model-dir"
        )
    }

    fn find_or_download(
        &self,
        repository: &Repository,
        published: &PublishedFile,
        report: &dyn Fn(u64),
    ) -> anyhow::Result<ModelFile> {
        let in_cache = |cache: &PathBuf| snapshot_folder(cache, repository).join(published.name);
        let own = self.downloads.join(repository.name).join(published.name);
        let cached = self.named_cache.as_ref().or(self.usual_cache.as_ref()).map(in_cache);
        let mut places = std::iter::once(&own).chain(&cached);
        if let Some(file) = places.find_map(|path| ModelFile::checked(path, published)) {
            return Ok(file);
        }
        if self.is_offline {
            bail!("HF_HUB_OFFLINE is set");
        }
        let path = self.named_cache.as_ref().map_or(own, in_cache);
        self.hub.download(repository, published, &path, report)
    }
}

/// Only a shell expands `~`, and these variables are often set without one.
fn expanded(path: PathBuf, home: Option<&Path>) -> PathBuf {
    match (path.strip_prefix("~"), home) {
        (Ok(below), Some(home)) => home.join(below),
        _ => path,
    }
}

/// Where Hugging Face's clients look for a repository's files.
fn snapshot_folder(cache: &Path, repository: &Repository) -> PathBuf {
    let folder = format!("models--{}", repository.name.replace('/', "--"));
    cache.join(folder).join("snapshots").join(repository.revision)
}

/// These files are not held to the published hashes, since they may be fine-tuned.
fn read_given(given: &Path, repository: &Repository) -> anyhow::Result<Vec<ModelFile>> {
    let (_publisher, short_name) = repository.name.split_once('/').expect("names have two parts");
    let below =
        [given.join(repository.name), given.join(short_name), snapshot_folder(given, repository)];
    let folder = below.iter().find(|folder| folder.is_dir()).map_or(given, PathBuf::as_path);
    let open = |file: &PublishedFile| {
        ModelFile::open(&folder.join(file.name))
            .with_context(|| format!("reading {} failed", file.name))
    };
    repository.files.iter().map(open).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sources(hub: &str, variables: &[(&str, &str)]) -> Sources {
        Sources::new(None, "data/models".into(), hub, |wanted| {
            variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.to_string())
        })
    }

    #[test]
    fn the_flag_wins_over_the_endpoint_variable() {
        let endpoint = [("HF_ENDPOINT", "http://variable/")];
        assert_eq!(sources("http://flag", &endpoint).hub.url, "http://flag");
        assert_eq!(sources(HUGGING_FACE, &endpoint).hub.url, "http://variable");
        assert_eq!(sources("", &[("HF_ENDPOINT", "")]).hub.url, HUGGING_FACE);
    }

    #[test]
    fn the_cache_is_where_hugging_faces_clients_have_it() {
        let variables =
            [("HF_HUB_CACHE", "/a"), ("HF_HOME", "~/b"), ("XDG_CACHE_HOME", "/c"), ("HOME", "/d")];
        let expected = ["/a", "/d/b/hub", "/c/huggingface/hub", "/d/.cache/huggingface/hub"];
        for (unset, expected) in expected.into_iter().enumerate() {
            let sources = sources("", &variables[unset..]);
            assert_eq!(sources.named_cache.or(sources.usual_cache), Some(expected.into()));
        }
    }
}
