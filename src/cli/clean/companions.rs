//! The files that belong to a picture by their names: sidecars with its edits and ratings, a Live
//! Photo's video, a spoken note.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::cli::folder::composed;
use crate::cli::folder::kind::Kind;
use crate::cli::input;

/// How the added part starts in Google's `a.jpg.supplemental-metadata.json`, which it may cut
/// short.
const SUPPLEMENT: &str = ".sup";

/// The companions in one folder, by the name or stem of the picture that they belong to.
type Index = HashMap<String, Vec<PathBuf>>;

#[derive(Default)]
pub struct Companions {
    folders: HashMap<PathBuf, Index>,
}

impl Companions {
    /// Names a companion of `spare` that `keeper` has no equal of.
    pub fn objection(&mut self, spare: &Path, keeper: &Path) -> Option<String> {
        match self.lacking(spare, keeper) {
            Ok(lacking) => {
                let name = lacking?.file_name()?.display().to_string();
                Some(format!("it has {name} beside it, which the file to keep lacks"))
            }
            Err(error) => Some(format!("its sidecars cannot be looked for: {error}")),
        }
    }

    fn lacking(&mut self, spare: &Path, keeper: &Path) -> io::Result<Option<PathBuf>> {
        let own = self.of(spare)?;
        let keepers = self.of(keeper)?;
        Ok(own.into_iter().find(|own| !keepers.iter().any(|other| are_equal(own, other))))
    }

    fn of(&mut self, picture: &Path) -> io::Result<Vec<PathBuf>> {
        let folder = picture.parent().unwrap_or(picture);
        if !self.folders.contains_key(folder) {
            self.folders.insert(folder.to_owned(), index(folder)?);
        }
        let index = &self.folders[folder];
        let names = [picture.file_name(), picture.file_stem()].into_iter().flatten();
        let found = names.filter_map(|name| index.get(&folded(&name.to_string_lossy())));
        Ok(found.flatten().filter(|path| *path != picture).cloned().collect())
    }
}

fn index(folder: &Path) -> io::Result<Index> {
    let mut index = Index::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if matches!(Kind::of(&path), Kind::Sidecar | Kind::Video | Kind::Sound) {
            let stem = folded(&path.file_stem().unwrap_or_default().to_string_lossy());
            if let Some((owner, _)) = stem.rsplit_once(SUPPLEMENT) {
                index.entry(owner.into()).or_default().push(path.clone());
            }
            index.entry(stem).or_default().push(path);
        }
    }
    Ok(index)
}

fn folded(name: &str) -> String {
    composed(name).to_lowercase()
}

fn are_equal(a: &Path, b: &Path) -> bool {
    let size = |path: &Path| path.metadata().ok().map(|status| status.len());
    let content = |path| input::read_file(path).ok();
    a == b || (size(a) == size(b) && content(a).is_some_and(|own| Some(own) == content(b)))
}
