//! The files of one run, and how the stored items stand to them.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::cli::add::options::Options;
use crate::cli::fingerprint::Stamp;
use crate::cli::folder::kind::{self, HEAD_BYTES};
use crate::cli::folder::{Entry, Listing, Root, Rules};
use crate::cli::items::{Item, Stored, is_same_json};
use crate::extract::ExtractorSettings;

pub struct Scope {
    pub roots: Vec<Root>,
    pub listing: Listing,
    /// The ids that several files have.
    pub contested: HashSet<String>,
    pub options: Options,
    pub extractors: Vec<ExtractorSettings>,
}

impl Scope {
    pub fn new(
        roots: Vec<Root>,
        rules: &Rules,
        options: Options,
        extractors: Vec<ExtractorSettings>,
    ) -> Self {
        let listing = Listing::new(&roots, &options.prefix, rules);
        // Only files below different roots can have one id.
        let rivals = if roots.len() > 1 { &listing.entries[..] } else { &[] };
        let mut seen = HashSet::new();
        let contested = rivals.iter().map(|entry| &entry.id).filter(|id| !seen.insert(*id));
        let contested = contested.cloned().collect();
        Self { roots, listing, contested, options, extractors }
    }

    /// Whether a file is of a kind that the collection takes.
    pub fn wants(&self, path: &Path) -> bool {
        let head = || {
            let mut head = vec![];
            File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
            io::Result::Ok(head)
        };
        kind::is_promised(path, &self.extractors)
            || head().is_ok_and(|head| kind::is_wanted(path, &head, &self.extractors))
    }

    /// An empty folder is what a disk that is not mounted looks like.
    pub fn refuse_empty_folders(&self) -> Result<()> {
        for (index, root) in self.roots.iter().enumerate() {
            let path = root.path.display();
            ensure!(root.is_folder, "--prune is for folders, but {path} is a file");
            let mut entries = self.listing.entries.iter();
            ensure!(
                entries.any(|entry| entry.root == index && self.wants(&entry.path)),
                "{path} is empty of files to add, so nothing was pruned; is its disk mounted?"
            );
        }
        Ok(())
    }

    /// Whether an item has all that this run would give it, if its file is the same.
    pub fn is_complete(&self, item: &Item) -> bool {
        let common = &self.options.metadata;
        let has_common_fields = || {
            let fields = item.fields();
            common
                .iter()
                .all(|(name, wanted)| fields.get(name).is_some_and(|own| is_same_json(own, wanted)))
        };
        !item.is_incomplete && (common.is_empty() || has_common_fields())
    }

    /// Whether the collection holds a file as it is, which is known without reading it.
    pub fn is_held(&self, entry: &Entry, stored: &Stored) -> bool {
        let Some(item) = stored.get(&entry.id) else { return false };
        let here = &self.roots[entry.root].origin;
        item.fingerprint.as_ref().is_some_and(|known| known.stamp == entry.stamp)
            && item.origin().is_some_and(|origin| origin.is_current(here))
            && self.is_complete(item)
    }

    /// The indexes of the entries that need a closer look.
    pub fn unsettled(&self, stored: &Stored) -> Vec<usize> {
        let entries = &self.listing.entries;
        let is_settled = |entry: &Entry| {
            !self.options.force
                && !self.contested.contains(&entry.id)
                && self.is_held(entry, stored)
        };
        (0..entries.len()).filter(|&index| !is_settled(&entries[index])).collect()
    }

    /// The items that no listed file has the id of, although it was looked for.
    pub fn unlisted<'a>(&self, stored: &'a Stored) -> impl Iterator<Item = (&'a String, &'a Item)> {
        let ids = self.listing.entries.iter().map(|entry| entry.id.as_str());
        let listed: HashSet<&str, foldhash::fast::RandomState> = ids.collect();
        stored
            .iter()
            .filter(move |(id, _)| !listed.contains(id.as_str()) && self.listing.has_looked_for(id))
    }

    /// The ids of the items that came from these folders, and have no file there now.
    pub fn gone(&self, stored: &Stored) -> Vec<String> {
        let gone = self.unlisted(stored).filter(|(id, item)| self.gave(id, item));
        gone.map(|(id, _)| id.clone()).collect()
    }

    /// Whether an item came from one of the folders.
    pub fn gave(&self, id: &str, item: &Item) -> bool {
        let prefix = &self.options.prefix;
        let (Some(known), Some(below)) = (&item.fingerprint, id.strip_prefix(prefix)) else {
            return false;
        };
        // A folder that could not be read at all has the prefix for its id.
        let were_read = !self.listing.unseen.contains(prefix);
        let mut folders = self.roots.iter().filter(|root| root.is_folder && were_read);
        if known.origin.is_some() {
            return folders.any(|root| item.came_from(id, &root.origin, prefix));
        }
        // Version 0.1 recorded no origin, and also stored links and what lay in recycle bins.
        let stamp =
            |root: &Root| root.base.join(below).metadata().map(|file| Stamp::of_file(&file));
        folders.any(|root| stamp(root).is_ok_and(|stamp| stamp == known.stamp))
    }
}
