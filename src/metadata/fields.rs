//! The part of the metadata that a caller asked for, or may see.

use std::borrow::Cow;
use std::sync::Arc;

use super::json::{Json, Type};
use super::path::Path;
use crate::error::Result;

/// Some fields, or every field. The paths are sorted, and none lies below another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fields(Option<Arc<[Path]>>);

impl Fields {
    /// `"*"` stands for every field.
    pub fn parse(names: &[String]) -> Result<Self> {
        let paths = names.iter().map(|name| Path::parse(name)).collect::<Result<_>>()?;
        Ok(if names.iter().any(|name| name == "*") { Self::all() } else { Self::of(paths) })
    }

    pub fn all() -> Self {
        Self(None)
    }

    pub fn is_all(&self) -> bool {
        self.0.is_none()
    }

    /// Whether `path` is one of these fields or lies below one. `$id` always is covered.
    pub fn covers(&self, path: &Path) -> bool {
        let Some(paths) = &self.0 else { return true };
        let up_to_it = &paths[..paths.partition_point(|own| own <= path)];
        path.is_id() || up_to_it.last().is_some_and(|own| path.names().starts_with(own.names()))
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let Some(own) = &self.0 else { return other.clone() };
        let Some(others) = &other.0 else { return self.clone() };
        let own = own.iter().filter(|path| other.covers(path));
        let others = others.iter().filter(|path| self.covers(path));
        Self::of(own.chain(others).cloned().collect())
    }

    /// These fields of `metadata`, and no trace of the rest: an object or an element that holds
    /// none of them is left out whole.
    pub fn project<'a>(&self, metadata: &'a str) -> Cow<'a, str> {
        let Some(paths) = &self.0 else { return Cow::Borrowed(metadata) };
        let mut shown = String::new();
        if !paths.is_empty() && write_covered(Json::new(metadata), paths, 0, &mut shown) {
            return Cow::Owned(shown);
        }
        Cow::Borrowed("{}")
    }

    fn of(mut paths: Vec<Path>) -> Self {
        // The id is no part of the metadata, and must not uncover a member of that name.
        paths.retain(|path| !path.is_id());
        paths.sort();
        paths.dedup_by(|path, earlier| path.names().starts_with(earlier.names()));
        Self(Some(paths.into()))
    }
}

/// Writes what `paths`, whose first `depth` names lead to `value`, cover of it. If that is nothing,
/// it returns false, and the caller discards what was written.
fn write_covered(value: Json, paths: &[Path], depth: usize, out: &mut String) -> bool {
    if paths[0].names().len() == depth {
        out.push_str(value.text());
        return true;
    }
    let start = out.len();
    let mut write_part = |name: Option<Json>, part: Json, paths: &[Path], depth: usize| {
        let end_of_last = out.len();
        let opening = if name.is_some() { '{' } else { '[' };
        out.push(if end_of_last == start { opening } else { ',' });
        if let Some(name) = name {
            out.extend([name.text(), ":"]);
        }
        if !write_covered(part, paths, depth, out) {
            out.truncate(end_of_last);
        }
    };
    for element in value.elements() {
        write_part(None, element, paths, depth);
    }
    // A repeated name replaces the earlier member, as it does for filters.
    let mut wanted = indexmap::IndexMap::new();
    for member in value.members() {
        let below = through(paths, depth, &member.name.string());
        if !below.is_empty() {
            wanted.insert(below.as_ptr(), (member, below));
        }
    }
    for (member, below) in wanted.into_values() {
        write_part(Some(member.name), member.value, below, depth + 1);
    }
    let shows_something = out.len() > start;
    out.push(if value.kind() == Type::Array { ']' } else { '}' });
    shows_something
}

/// Those of `paths` that have `name` at `depth`.
fn through<'a>(paths: &'a [Path], depth: usize, name: &str) -> &'a [Path] {
    let start = paths.partition_point(|path| &*path.names()[depth] < name);
    let end = paths.partition_point(|path| &*path.names()[depth] <= name);
    &paths[start..end]
}
