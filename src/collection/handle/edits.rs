//! The changes that requests make to items.

use std::collections::HashSet;

use super::Collection;
use crate::cancel::Cancel;
use crate::collection::schema::check_id;
use crate::collection::segment::Row;
use crate::collection::write::{Draft, Move, PutOutcome, Replace, Turn, Unless};
use crate::error::{Error, Result};
use crate::metadata::{Filter, MergePatch};
use crate::store::{Item, Record};

/// Their previews are all held at once.
const MAX_MOVES: usize = 1000;
/// About what an edited item takes in its commit.
const EDIT_BYTES: usize = 1 << 10;

impl Collection {
    /// Inserts or replaces items, and says of each which it was, or why it does not fit the others.
    pub async fn put(
        &self,
        records: Vec<Record>,
        replace: Replace,
    ) -> Result<Vec<Result<PutOutcome>>> {
        let size = records.iter().map(size_of_record).sum();
        let put = move |draft: &mut Draft| {
            Ok(records.into_iter().map(|record| draft.put(record, replace)).collect())
        };
        self.writer.edit(Turn::Any(size), put).await
    }

    /// Stores an item unless another stands in its way.
    pub async fn put_unless(&self, record: Record, unless: Unless) -> Result<PutOutcome> {
        if unless.level.is_some() {
            self.fingerprinted().await?;
        }
        let previews = self.previews();
        let cancel = Cancel::default();
        let _waiting = cancel.on_drop();
        self.writer
            .edit(Turn::First, move |draft| draft.put_unless(record, unless, &previews, &cancel))
            .await
    }

    /// Records that these items are not duplicates of each other.
    pub async fn mark_distinct(&self, ids: Vec<String>) -> Result<()> {
        self.writer
            .edit(Turn::Any(ids.len() * EDIT_BYTES), move |draft| draft.mark_distinct(&ids))
            .await
    }

    pub async fn merge_metadata(&self, id: String, patch: MergePatch) -> Result<Item> {
        let merge = move |draft: &mut Draft| {
            draft.merge_metadata(&id, &patch)?;
            Ok(draft.get(&id).expect("it has just been edited").to_item())
        };
        self.writer.edit(Turn::Any(EDIT_BYTES), merge).await
    }

    /// Says of each patch why it could not be applied, if so.
    pub async fn merge_each(&self, patches: Vec<(String, MergePatch)>) -> Result<Vec<Result<()>>> {
        let turn = Turn::Any(patches.len() * EDIT_BYTES);
        let merge = move |draft: &mut Draft| {
            Ok(patches.iter().map(|(id, patch)| draft.merge_metadata(id, patch)).collect())
        };
        self.writer.edit(turn, merge).await
    }

    /// Returns how many of the items there were.
    pub async fn remove(&self, ids: Vec<String>) -> Result<usize> {
        let turn = Turn::Any(ids.iter().map(String::len).sum());
        let remove =
            |draft: &mut Draft| Ok(ids.into_iter().map(|id| usize::from(draft.remove(id))).sum());
        self.writer.edit(turn, remove).await
    }

    pub async fn remove_matching(&self, filter: Filter) -> Result<usize> {
        let cancel = Cancel::default();
        let _waiting = cancel.on_drop();
        self.writer.edit(Turn::First, move |draft| draft.remove_matching(&filter, &cancel)).await
    }

    /// Gives items other ids, all at once, so that two may also swap theirs. Returns how many of
    /// them there were.
    pub async fn move_items(&self, moves: Vec<Move>) -> Result<usize> {
        check_moves(&moves)?;
        let seen = self.generation();
        let ids: Vec<_> = moves.iter().map(|own| own.from.as_str()).collect();
        let mut previews = self.services().store.previews(self.uuid(), &ids).await?;
        let size = previews.values().map(|preview| preview.size()).sum::<usize>();
        let turn = Turn::Any(size + moves.len() * EDIT_BYTES);
        let rename = move |draft: &mut Draft| {
            let mut moved = vec![];
            for Move { from, to } in moves {
                let Some(row) = seen.find(&from) else { continue };
                moved.extend(draft.record(row, previews.remove(&from))?.map(|record| (record, to)));
            }
            let count = moved.len();
            for (record, _) in &moved {
                draft.remove(record.item.id.clone());
            }
            for (mut record, to) in moved {
                record.item.id = to;
                draft.put_back(record);
            }
            Ok(count)
        };
        self.writer.edit(turn, rename).await
    }
}

fn check_moves(moves: &[Move]) -> Result<()> {
    if moves.len() > MAX_MOVES {
        return Err(Error::too_large(format!("one call may move {MAX_MOVES} items")).at("moves"));
    }
    let mut sources = HashSet::new();
    let mut targets = HashSet::new();
    for (number, Move { from, to }) in moves.iter().enumerate() {
        check_id(from).map_err(|error| error.at(format!("moves[{number}].from")))?;
        check_id(to).map_err(|error| error.at(format!("moves[{number}].to")))?;
        if !sources.insert(from) || !targets.insert(to) {
            let message = "an earlier move has the same `from` or the same `to`";
            return Err(Error::invalid("invalid_request", message).at(format!("moves[{number}]")));
        }
    }
    Ok(())
}

fn size_of_record(Record { item, preview }: &Record) -> usize {
    Row::New(item).size() + preview.as_ref().map_or(0, |preview| preview.size())
}
