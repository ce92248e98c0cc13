//! Lets items follow their files to other paths.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use anyhow::Result;
use indicatif::ProgressBar;

use super::scope::Scope;
use crate::cli::fingerprint::{ContentHash, Stamp};
use crate::cli::input;
use crate::cli::items::{Item, Items, Move, Stored};

/// An item whose path no longer has its file, or a file whose path has no item made from it.
#[derive(Clone, Copy)]
struct Stray<'a> {
    id: &'a str,
    hash: ContentHash,
    stamp: Stamp,
}

impl<'a> Stray<'a> {
    fn item(id: &'a str, item: &Item) -> Option<Self> {
        item.fingerprint.as_ref().map(|known| Self { id, hash: known.hash, stamp: known.stamp })
    }

    fn name(&self) -> &'a str {
        self.id.rsplit('/').next().unwrap_or(self.id)
    }
}

/// Reads only the files that could be a stray item's.
pub fn find(scope: &Scope, stored: &Stored, unsettled: &[usize], bar: &ProgressBar) -> Vec<Move> {
    if unsettled.is_empty() {
        return vec![];
    }
    let mut own = vec![];
    // Items that do not record their folder follow only the very same file, and no copy of it.
    let mut foreign = vec![];
    for (id, item) in scope.unlisted(stored) {
        if scope.gave(id, item) {
            own.extend(Stray::item(id, item));
        } else if item.origin().is_none() {
            foreign.extend(Stray::item(id, item));
        }
    }
    let entries = unsettled.iter().map(|&index| &scope.listing.entries[index]);
    let entries: Vec<_> = entries
        .filter(|entry| scope.roots[entry.root].is_folder && !scope.contested.contains(&entry.id))
        .collect();
    // An item whose file has another stamp may have made way for a file that was renamed.
    let rewritten = entries.iter().filter_map(|entry| {
        let item = stored.get(&entry.id).filter(|item| scope.gave(&entry.id, item))?;
        Stray::item(&entry.id, item).filter(|stray| stray.stamp != entry.stamp)
    });
    own.extend(rewritten);

    let sizes: HashSet<Option<u64>> = own.iter().map(|stray| stored[stray.id].bytes).collect();
    let stamps: HashSet<Stamp> = foreign.iter().map(|stray| stray.stamp).collect();
    let mut files = vec![];
    let mut unchanged = HashSet::new();
    for entry in bar.wrap_iter(entries.into_iter()) {
        let may_match = sizes.contains(&Some(entry.bytes))
            || sizes.contains(&None)
            || stamps.contains(&entry.stamp);
        if may_match
            && scope.wants(&entry.path)
            && let Ok(content) = input::read_file(&entry.path)
        {
            let hash = ContentHash::of(&content);
            if stored.get(&entry.id).is_some_and(|item| item.hash == Some(hash)) {
                unchanged.insert(entry.id.as_str());
            } else {
                files.push(Stray { id: &entry.id, hash, stamp: entry.stamp });
            }
        }
    }
    bar.reset();
    own.retain(|stray| !unchanged.contains(stray.id));
    match_up(own, foreign, files)
}

/// Among copies, the same stamp is the best sign of the same file, and the same name the next.
fn match_up<'a>(
    mut own: Vec<Stray<'a>>,
    mut foreign: Vec<Stray<'a>>,
    mut files: Vec<Stray<'a>>,
) -> Vec<Move> {
    own.sort_by_key(|stray| stray.id);
    foreign.sort_by_key(|stray| stray.id);
    let mut moves = pair(&mut own, &mut files, |stray| (stray.hash, stray.stamp, stray.name()));
    moves.extend(pair(&mut own, &mut files, |stray| (stray.hash, stray.stamp)));
    moves.extend(pair(&mut foreign, &mut files, |stray| (stray.hash, stray.stamp)));
    moves.extend(pair(&mut own, &mut files, |stray| (stray.hash, stray.name())));
    moves.extend(pair(&mut own, &mut files, |stray| stray.hash));
    moves
}

/// Takes the items and files that have the same key out of their lists.
fn pair<'a, K: Hash + Eq>(
    items: &mut Vec<Stray<'a>>,
    files: &mut Vec<Stray<'a>>,
    key: impl Fn(&Stray<'a>) -> K,
) -> Vec<Move> {
    let mut waiting: HashMap<K, Vec<&str>> = HashMap::new();
    items.iter().rev().for_each(|item| waiting.entry(key(item)).or_default().push(item.id));
    let mut moves = vec![];
    files.retain(|file| {
        let from = waiting.get_mut(&key(file)).and_then(Vec::pop);
        moves.extend(from.map(|from| Move { from: from.into(), to: file.id.into() }));
        from.is_none()
    });
    let moved: HashSet<&str> = moves.iter().map(|step| step.from.as_str()).collect();
    items.retain(|item| !moved.contains(item.id));
    moves
}

/// Renames the items on the server and in `stored`.
pub async fn apply(
    moves: &[Move],
    scope: &Scope,
    items: Items<'_>,
    stored: &mut Stored,
) -> Result<()> {
    // When files have swapped names, an item first steps aside. If the run ends there, the next one
    // finds it without a file, and moves it on.
    let targets: HashSet<&str> = moves.iter().map(|step| step.to.as_str()).collect();
    let mut aside = vec![];
    let mut onward = vec![];
    for Move { from, to } in moves {
        let mut from = from.clone();
        if targets.contains(from.as_str()) {
            let parked = format!("{}{}", scope.options.prefix, uuid::Uuid::new_v4());
            aside.push(Move { from, to: parked.clone() });
            from = parked;
        }
        onward.push(Move { from, to: to.clone() });
    }
    items.rename(&aside).await?;
    items.rename(&onward).await?;

    let moved: Vec<_> = moves.iter().filter_map(|step| stored.remove(&step.from)).collect();
    let listed: HashSet<&str> = scope.listing.entries.iter().map(|entry| &*entry.id).collect();
    for (Move { from, to }, item) in moves.iter().zip(moved) {
        // The file there may be an edited version of the one that was moved, so it inherits the
        // metadata as any new content does.
        if listed.contains(from.as_str()) && !targets.contains(from.as_str()) {
            stored.insert(from.clone(), item.metadata_only());
        }
        stored.insert(to.clone(), item);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stray<'a>(id: &'a str, content: &str, stamp: &str) -> Stray<'a> {
        Stray { id, hash: ContentHash::of(content.as_bytes()), stamp: Stamp::of(stamp.as_bytes()) }
    }

    #[test]
    fn copies_are_told_apart_by_stamp_and_then_by_name() {
        let own = vec![stray("a/1", "x", "s"), stray("a/2", "x", "t"), stray("a/3", "x", "u")];
        let foreign = vec![stray("f/1", "y", "v"), stray("f/2", "z", "w")];
        let files = vec![
            stray("b/0", "x", "new"),
            stray("b/2", "x", "new"),
            stray("b/9", "x", "u"),
            stray("copy", "y", "new"),
            stray("same", "z", "w"),
        ];
        let moves = match_up(own, foreign, files);
        let moves: Vec<_> = moves.iter().map(|step| format!("{} {}", step.from, step.to)).collect();
        assert_eq!(moves, ["a/3 b/9", "f/2 same", "a/2 b/2", "a/1 b/0"]);
    }
}
