//! A note in the user's cache that one version of a collection held one listing of files. While
//! neither changes, `add` need not fetch the items. Without the note it is only slower.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use blake3::Hasher;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::scope::Scope;
use crate::cli::folder::kind::Kind;
use crate::cli::items::{Items, Schema};
use crate::cli::tally::Counts;

pub struct Memo {
    /// `None` where there is no cache, or the run is to look at everything.
    path: Option<PathBuf>,
    /// A hash of all that this run found and was asked for.
    listing: String,
    prunes: bool,
}

#[derive(Serialize, Deserialize)]
struct Note {
    version: String,
    listing: String,
    held: usize,
    gone: usize,
    skipped: BTreeMap<Kind, usize>,
}

impl Memo {
    pub fn new(scope: &Scope, items: Items) -> Self {
        let options = &scope.options;
        let bases: Vec<_> = scope.roots.iter().map(|root| (&root.base, root.is_folder)).collect();
        let subject =
            format!("{:?}", (items.client.url(), items.collection, bases, &options.prefix));
        let unseen: Vec<_> = scope.listing.unseen.iter().sorted().collect();
        let asked = format!("{:?}", (env!("CARGO_PKG_VERSION"), &options.metadata, unseen));

        let mut facts = asked.into_bytes();
        for entry in &scope.listing.entries {
            facts.extend_from_slice(entry.id.as_bytes());
            facts.push(0);
            facts.extend_from_slice(entry.stamp.as_bytes());
        }
        let listing = Hasher::new().update(subject.as_bytes()).update(&facts).finalize();
        let name = format!("lookalike/add/{:.32}.json", blake3::hash(subject.as_bytes()).to_hex());
        let applies = !options.force && scope.listing.unreadable.is_empty();
        let path = dirs::cache_dir().filter(|_| applies).map(|cache| cache.join(name));
        Self { path, listing: listing.to_string(), prunes: options.prune }
    }

    /// Fills in the counts, if there is nothing to do.
    pub fn recall(&self, schema: &Schema, counts: &mut Counts) -> bool {
        let Some(note) = self.read() else { return false };
        let holds = Some(&note.version) == schema.version.as_ref() && note.listing == self.listing;
        if !holds || (self.prunes && note.gone > 0) {
            return false;
        }
        counts.unchanged = note.held;
        counts.gone = note.gone;
        note.skipped.into_iter().for_each(|(kind, files)| counts.skip(kind, files));
        true
    }

    pub fn keep(&self, version: String, counts: &Counts) {
        let note = Note {
            version,
            listing: self.listing.clone(),
            held: counts.taken(),
            gone: counts.gone,
            skipped: counts.skipped_kinds.clone(),
        };
        self.write(&note);
    }

    fn read(&self) -> Option<Note> {
        serde_json::from_slice(&fs::read(self.path.as_ref()?).ok()?).ok()
    }

    fn write(&self, note: &Note) -> Option<()> {
        let path = self.path.as_ref()?;
        fs::create_dir_all(path.parent()?).ok()?;
        fs::write(path, serde_json::to_vec(note).ok()?).ok()
    }
}
