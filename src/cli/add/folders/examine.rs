//! Decides what a file needs, and reads it if that is an upload.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::value::to_raw_value;

use super::scope::Scope;
use crate::cli::add::lot::{Action, Fate, Task};
use crate::cli::fingerprint::{ContentHash, FINGERPRINT, Fingerprint};
use crate::cli::folder::kind::Kind;
use crate::cli::folder::{Entry, parent_name};
use crate::cli::input;
use crate::cli::items::{Fields, Item, Patch, Stored, Upload};

/// The metadata field for the name of the folder that holds the file.
const FOLDER: &str = "folder";

pub struct Examiner {
    scope: Arc<Scope>,
    stored: Stored,
    /// The new ids of the items that followed their files.
    moved: HashSet<String>,
    /// The index of the entry that each id has gone to.
    taken: HashMap<String, usize>,
}

impl Examiner {
    pub fn new(scope: Arc<Scope>, stored: Stored, moved: HashSet<String>) -> Self {
        Self { scope, stored, moved, taken: HashMap::new() }
    }

    pub fn task(&mut self, index: usize) -> Task {
        let scope = self.scope.clone();
        let entry = &scope.listing.entries[index];
        let action = if scope.wants(&entry.path) {
            let action = self.take_id(index).and_then(|()| self.action(entry));
            action.unwrap_or_else(|error| Action::failed(&error))
        } else {
            Action::Count(Fate::Skipped(Kind::of(&entry.path)))
        };
        Task { source: entry.path.display().to_string(), id: entry.id.clone(), action }
    }

    fn take_id(&mut self, index: usize) -> Result<()> {
        let entries = &self.scope.listing.entries;
        let id = &entries[index].id;
        let first = *self.taken.entry(id.clone()).or_insert(index);
        if first != index {
            bail!(
                "{} also has the id {id:?}; name a folder that holds both, or add each with its own \
                 --prefix",
                entries[first].path.display()
            );
        }
        Ok(())
    }

    fn action(&self, entry: &Entry) -> Result<Action> {
        let item = self.stored.get(&entry.id);
        let is_moved = self.moved.contains(&entry.id);
        let may_stay =
            item.filter(|item| !self.scope.options.force && self.scope.is_complete(item));
        let known = may_stay.and_then(|item| item.fingerprint.as_ref());
        if let Some(known) = known.filter(|known| is_moved || known.stamp == entry.stamp) {
            return self.patch(entry, known.hash, is_moved);
        }
        let content = input::read_file(&entry.path)?;
        let hash = ContentHash::of(&content);
        if known.is_some_and(|known| known.hash == hash) {
            return self.patch(entry, hash, is_moved);
        }
        let mut fields = item.map(Item::fields).unwrap_or_default();
        fields.append(&mut self.folder_and_common_fields(entry)?);
        fields.append(&mut self.bookkeeping(entry, hash));
        let metadata = to_raw_value(&fields)?;
        Ok(Action::Upload(Upload { id: entry.id.clone(), metadata, content: content.into() }))
    }

    /// The content is stored, but the item should say where and how it is found now.
    fn patch(&self, entry: &Entry, hash: ContentHash, is_moved: bool) -> Result<Action> {
        let mut metadata = self.bookkeeping(entry, hash);
        if is_moved {
            metadata.extend(self.folder_and_common_fields(entry)?.remove_entry(FOLDER));
        }
        let fate = if is_moved { Fate::Moved } else { Fate::Unchanged };
        Ok(Action::Patch(Patch { id: entry.id.clone(), metadata }, fate))
    }

    fn folder_and_common_fields(&self, entry: &Entry) -> Result<Fields> {
        let options = &self.scope.options;
        let below = &entry.id[options.prefix.len()..];
        let folder = parent_name(below).unwrap_or(&self.scope.roots[entry.root].name);
        let mut fields = Fields::from([(FOLDER.into(), to_raw_value(folder)?)]);
        fields.append(&mut options.metadata.clone());
        Ok(fields)
    }

    fn bookkeeping(&self, entry: &Entry, hash: ContentHash) -> Fields {
        let origin = Some(self.scope.roots[entry.root].origin);
        let fingerprint = Fingerprint { hash, stamp: entry.stamp, origin, validator: None };
        Fields::from([(FINGERPRINT.into(), fingerprint.to_json())])
    }
}
