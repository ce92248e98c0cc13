//! The files below the paths that were named, and their ids.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::cli::input;

pub struct Entry {
    pub path: PathBuf,
    /// `None` when the path is not UTF-8.
    pub id: Option<String>,
    /// The name of the folder that holds it.
    pub folder: String,
}

/// In order of the paths, then of names. What cannot be read is listed too, and fails when it is
/// opened.
pub fn entries(roots: &[PathBuf], prefix: &str) -> Result<Vec<Entry>> {
    let mut entries = vec![];
    for root in roots {
        let is_folder = root.metadata().with_context(|| input::unreadable(root))?.is_dir();
        let base = if is_folder { root } else { root.parent().unwrap_or(root) };
        // A path such as `.` or `..` does not spell its folder's name.
        let base_name = name(base)
            .or_else(|| name(&Path::new(".").join(base).canonicalize().ok()?))
            .unwrap_or_default();
        for found in WalkDir::new(root).follow_links(true).sort_by_file_name() {
            let path = match found {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) => entry.into_path(),
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) => error.path().unwrap_or(root).to_owned(),
            };
            let below = path.strip_prefix(base).unwrap_or(&path);
            let names: Option<Vec<_>> = below.iter().map(|name| name.to_str()).collect();
            let id = names.map(|names| format!("{prefix}{}", names.join("/")));
            let folder = below.parent().and_then(name).unwrap_or_else(|| base_name.clone());
            entries.push(Entry { path, id, folder });
        }
    }
    Ok(entries)
}

fn name(path: &Path) -> Option<String> {
    path.file_name().map(|name| name.to_string_lossy().into_owned())
}
