//! The one write path. Requests queue for the collection's writer task, which no dropped request
//! can cancel. It takes the log's lock, catches up, decides what each request changes, commits them
//! together, applies them, and answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::filter::Filter;
use super::generation::{Generation, no_item};
use super::item::Metadata;
use super::query::{Options, Subject};
use super::rows::Row;
use super::{Collection, Setup};
use crate::error::{Error, Kind, Result};
use crate::store::{Changes, Item, Record};

/// Requests stop joining a commit once it is this large.
const COMMIT_BYTES: usize = 16 << 20;

pub(super) struct Request {
    edit: Edit,
    size: usize,
    /// Whether it reads the generation, and so must come first in its commit.
    first: bool,
    done: oneshot::Sender<Result<()>>,
}

type Edit = Box<dyn FnOnce(&mut Draft) + Send>;

/// What the next commit will change, on top of the newest generation.
struct Draft {
    generation: Arc<Generation>,
    entries: BTreeMap<String, Entry>,
    setup: Option<Arc<Setup>>,
    /// A descriptor that new ones must be comparable with.
    known: Option<Vec<u32>>,
}

enum Entry {
    Put(Record),
    Edited(Item),
    Removed,
}

impl Draft {
    fn get(&self, id: &str) -> Option<Row<'_>> {
        match self.entries.get(id) {
            Some(Entry::Put(Record { item, .. }) | Entry::Edited(item)) => Some(item.into()),
            Some(Entry::Removed) => None,
            None => self.generation.locate(id).map(|place| self.generation.row(place)),
        }
    }

    /// Returns whether the id is new.
    fn put(&mut self, record: Record) -> Result<bool> {
        let known = self.known.get_or_insert_with(|| {
            self.generation.any().map_or(&*record.item.words, |row| row.words).into()
        });
        self.generation.setup.space().check_comparable(known, &record.item.words)?;
        let new = self.get(&record.item.id).is_none();
        self.entries.insert(record.item.id.clone(), Entry::Put(record));
        Ok(new)
    }

    fn remove(&mut self, ids: Vec<String>) -> usize {
        ids.into_iter()
            .filter_map(|id| {
                self.get(&id).is_some().then(|| self.entries.insert(id, Entry::Removed))
            })
            .count()
    }

    fn into_changes(self) -> (Changes, Option<Arc<Setup>>) {
        let mut changes = Changes {
            settings: self.setup.as_ref().map(|setup| setup.text()),
            ..Changes::default()
        };
        for (id, entry) in self.entries {
            match entry {
                Entry::Put(record) => changes.put.push(record),
                Entry::Edited(item) => changes.edited.push(item),
                Entry::Removed => changes.removed.push(id),
            }
        }
        (changes, self.setup)
    }
}

impl Collection {
    /// Inserts or replaces items, and says of each whether it is new, or why it does not fit the
    /// others.
    pub async fn put(&self, records: Vec<Record>) -> Result<Vec<Result<bool>>> {
        let size = records.iter().map(size_of_record).sum();
        self.edit(size, false, |draft| {
            Ok(records.into_iter().map(|record| draft.put(record)).collect())
        })
        .await
    }

    /// Stores an item and returns whether it is new, unless another lies within `radius`: then that
    /// and its distance.
    pub async fn put_unless_within(
        &self,
        record: Record,
        radius: f64,
    ) -> Result<Result<bool, (Item, f64)>> {
        self.edit(size_of_record(&record), true, move |draft| {
            let except = Some(record.item.id.clone());
            let options =
                Options { k: Some(1), radius: Some(radius), except, ..Options::default() };
            let found = draft
                .generation
                .search(&Subject::Variants(vec![record.item.words.clone()]), &options)?;
            let twin = found.hits.first().map(|hit| (hit.row.into(), hit.distance));
            twin.map_or_else(|| draft.put(record).map(Ok), |twin| Ok(Err(twin)))
        })
        .await
    }

    pub async fn merge_metadata(&self, id: String, patch: &str) -> Result<Item> {
        let patch = Metadata::patch(patch)?;
        self.edit(0, false, move |draft| {
            let mut item = Item::from(draft.get(&id).ok_or_else(|| no_item(&id))?);
            item.metadata = Metadata::merged(&item.metadata, &patch)?;
            match draft.entries.get_mut(&id) {
                Some(Entry::Put(record)) => record.item = item.clone(),
                _ => drop(draft.entries.insert(id, Entry::Edited(item.clone()))),
            }
            Ok(item)
        })
        .await
    }

    /// Returns how many of the items there were.
    pub async fn remove(&self, ids: Vec<String>) -> Result<usize> {
        self.edit(ids.iter().map(String::len).sum(), false, |draft| Ok(draft.remove(ids))).await
    }

    pub async fn remove_matching(&self, filter: Filter) -> Result<usize> {
        self.edit(0, true, move |draft| {
            let mut ids = vec![];
            for part in &draft.generation.parts {
                let matching = part.segment.matching(&filter);
                ids.extend(
                    part.removed
                        .zeroes()
                        .filter(|&row| matching[row])
                        .map(|row| part.segment.rows.id(row).into()),
                );
            }
            Ok(draft.remove(ids))
        })
        .await
    }

    /// Changes parameters of the space or index. The new tables are built first, while searches use
    /// the old ones.
    pub async fn change_settings(self: &Arc<Self>, body: Value) -> Result<()> {
        let this = self.clone();
        let (old, new) = (self.services.pools.rebuild)
            .run(move || {
                let old = this.generation().setup.clone();
                let new = old.patched(body, &this.services.models)?;
                let new = if new.settings == old.settings { old.clone() } else { Arc::new(new) };
                this.prepare(&new)?;
                Ok((old, new))
            })
            .await?;
        self.edit(COMMIT_BYTES, true, move |draft| {
            let current = &draft.generation.setup.settings;
            if *current != old.settings && *current != new.settings {
                let message =
                    "another request changed the settings meanwhile; read them and try again";
                return Err(Error::new(Kind::Conflict, "settings_changed", message));
            }
            draft.setup = (*current != new.settings).then_some(new);
            Ok(())
        })
        .await
    }

    async fn edit<T: Send + 'static>(
        &self,
        size: usize,
        first: bool,
        edit: impl FnOnce(&mut Draft) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, outcome) = oneshot::channel();
        self.request(Box::new(|draft| drop(sender.send(edit(draft)))), size, first).await?;
        outcome.await.map_err(|_| self.gone())?
    }

    async fn request(&self, edit: Edit, size: usize, first: bool) -> Result<()> {
        let (done, answer) = oneshot::channel();
        self.requests.send(Request { edit, size, first, done }).await.map_err(|_| self.gone())?;
        answer.await.map_err(|_| self.gone())?
    }

    /// The writer task.
    pub(super) async fn write(self: Arc<Self>, mut requests: mpsc::Receiver<Request>) {
        let mut held = None;
        loop {
            let next = async { if held.is_some() { held.take() } else { requests.recv().await } };
            let Some(Some(request)) = self.closed.run_until_cancelled(next).await else { return };
            let (mut size, mut batch) = (request.size, vec![request]);
            while size < COMMIT_BYTES
                && let Ok(request) = requests.try_recv()
            {
                if request.first {
                    held = Some(request);
                    break;
                }
                size += request.size;
                batch.push(request);
            }
            let (edits, waiters): (_, Vec<_>) =
                batch.into_iter().map(|request| (request.edit, request.done)).unzip();
            let result = self.commit(edits).await;
            waiters.into_iter().for_each(|waiter| drop(waiter.send(result.clone())));
            self.fold_small_segments().await;
        }
    }

    async fn commit(self: &Arc<Self>, edits: Vec<Edit>) -> Result<()> {
        // A long catch-up is waited out here, where it holds up no other replica's writes.
        drop(self.applying.lock().await);
        let transaction = self.services.store.begin(self.uuid).await?.ok_or_else(|| self.gone())?;
        let _applying = self.applying.lock().await;
        if self.generation().position != Some(transaction.head().position) {
            self.catch_up().await?;
        }
        let mut draft = Draft {
            generation: self.generation(),
            entries: BTreeMap::new(),
            setup: None,
            known: None,
        };
        let decide = move || {
            edits.into_iter().for_each(|edit| edit(&mut draft));
            Ok(draft.into_changes())
        };
        let (changes, setup) = self.services.pools.write.run(decide).await?;
        if changes.put.is_empty()
            && changes.edited.is_empty()
            && changes.removed.is_empty()
            && setup.is_none()
        {
            return Ok(());
        }
        let changes = Arc::new(changes);
        let (this, indexed) = (self.clone(), changes.clone());
        let index = self.services.pools.write.run(move || {
            this.new_segment(
                indexed
                    .put
                    .iter()
                    .map(|record| &record.item)
                    .chain(&indexed.edited)
                    .map(Row::from)
                    .collect(),
            )
        });
        let (position, segment) = tokio::join!(transaction.commit(changes.clone()), index);
        // A commit that reports failure may still have happened, so only the database can say what
        // to apply.
        let (position, segment) =
            position.and_then(|at| Ok((at, segment?))).inspect_err(|_| self.nudge())?;
        let this = self.clone();
        let apply = move || {
            this.apply(position, setup, false, &changes.removed, Vec::from_iter(segment));
            Ok(())
        };
        self.services.pools.write.run(apply).await
    }
}

fn size_of_record(record: &Record) -> usize {
    Row::from(&record.item).size()
        + record.thumbnail.as_ref().map_or(0, |thumbnail| thumbnail.len())
}
