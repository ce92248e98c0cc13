//! Heads, the log and whole records, as rows.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use itertools::Itertools;
use uuid::Uuid;

use super::backend::Row;
use super::backend::Value::{Int, Text};
use super::page::{self, ITEM_SIZE, Page};
use super::pool::{ConnectionPool, Lease};
use super::{Descriptors, Head, Item, Position, Preview, Record, Update};
use crate::error::{Error, Kind, Result};

/// What [`head`] reads. Further columns start at [`AFTER_HEAD`].
pub const HEAD: &str = "coalesce(name, ''), uuid, definition, version, token, counts";
pub const AFTER_HEAD: usize = 6;
/// The slot of the collection whose uuid is `$1`.
const SLOT: &str = "SELECT slot FROM collections WHERE uuid = $1 AND state <> 'dropped'";
const ITEM: &str = "id, layout, words, metadata, provenance, thumbnail_size";
const AFTER_ITEM: usize = 6;
/// Every statement that reads previews names this many ids, so that it is prepared only once.
const IDS_A_STATEMENT: usize = 32;

static REMOVALS: LazyLock<String> =
    LazyLock::new(|| log_page("removals", "octet_length(id)", "id"));
static ITEMS: LazyLock<String> = LazyLock::new(|| log_page("items", ITEM_SIZE, ITEM));
static RECORDS: LazyLock<String> = LazyLock::new(|| {
    let source = &format!("items WHERE collection = ({SLOT}) AND id > $2");
    let of_preview = |column| {
        format!(
            "CASE WHEN thumbnail_size >= 0 THEN (SELECT {column} FROM thumbnails
            WHERE collection = items.collection AND id = items.id) END"
        )
    };
    let page = Page { source, order: "id", size: &format!("{ITEM_SIZE} + thumbnail_size") };
    page.select(&format!("{ITEM}, {}, {}", of_preview("bytes"), of_preview("detail")))
});
static PREVIEWS: LazyLock<String> = LazyLock::new(|| {
    let ids = (0..IDS_A_STATEMENT).map(|number| format!("${}", number + 2)).join(", ");
    format!(
        "SELECT id, bytes, detail FROM thumbnails WHERE collection = ({SLOT}) AND id IN ({ids})"
    )
});

/// Rows of size, version, ordinal and then `columns`.
fn log_page(table: &str, size: &str, columns: &str) -> String {
    let source = &format!(
        "{table} WHERE collection = $1 AND (version, ordinal) > ($2, $3) AND ordinal >= 0"
    );
    Page { source, order: "version, ordinal", size }
        .select_sized(&format!("version, ordinal, {columns}"))
}

/// Selects a head, its slot and `more`. The uuid is inlined so that this can share a round trip
/// with `BEGIN`.
pub fn select_head(uuid: Uuid, more: &str) -> String {
    format!(
        "SELECT {HEAD}, slot, {more} FROM collections WHERE uuid = '{uuid}' AND state <> 'dropped'"
    )
}

pub fn head(row: &Row) -> Result<Head> {
    let uuid = Uuid::parse_str(row.get(1)?)
        .map_err(|_| Error::internal("the database holds a damaged uuid"))?;
    let position = Position { version: row.get(3)?, token: row.get(4)? };
    Ok(Head { name: row.get(0)?, uuid, definition: row.get(2)?, counts: row.get(5)?, position })
}

fn item(row: &Row, first: usize) -> Result<Item> {
    let descriptors = Descriptors::decode(row.get(first + 1)?, row.get(first + 2)?);
    let damaged = || Error::internal("the database holds damaged descriptors");
    Ok(Item {
        id: row.get(first)?,
        descriptors: descriptors.ok_or_else(damaged)?,
        metadata: row.get(first + 3)?,
        provenance: row.get(first + 4)?,
        has_thumbnail: row.get::<i64>(first + 5)? >= 0,
    })
}

fn preview(row: &Row, first: usize) -> Result<Preview> {
    let bytes = |column| row.get(column).map(Bytes::copy_from_slice);
    Ok(Preview { thumbnail: bytes(first)?, detail: bytes(first + 1)? })
}

fn records(rows: &[Row]) -> Result<Vec<Record>> {
    let record = |row: &Row| {
        let item = item(row, 0)?;
        let preview = item.has_thumbnail.then(|| preview(row, AFTER_ITEM)).transpose()?;
        Ok(Record { item, preview })
    };
    rows.iter().map(record).collect()
}

async fn view(pool: &Arc<ConnectionPool>, uuid: Uuid, more: &str) -> Result<Option<(Lease, Row)>> {
    let sql = format!("{}; {}", pool.backend.dialect().begin_view, select_head(uuid, more));
    let (lease, mut rows) = pool.begin(&sql).await?;
    Ok(rows.pop().map(|row| (lease, row)))
}

pub fn updates(
    pool: Arc<ConnectionPool>,
    uuid: Uuid,
    since: Option<Position>,
) -> BoxStream<'static, Result<Update>> {
    let open = async move {
        let Position { version, token } = since.unwrap_or(Position { version: -1, token: 0 });
        let known = format!(
            "(SELECT count(*) FROM positions WHERE collection = slot AND version = {version} AND token = {token})"
        );
        let Some((lease, row)) = view(&pool, uuid, &known).await? else {
            return Ok(stream::empty().boxed());
        };
        let head = head(&row)?;
        if since == Some(head.position) {
            return Ok(stream::iter([Ok(Update::Begin { head, reset: false })]).boxed());
        }
        let reset = row.get::<i64>(AFTER_HEAD + 1)? == 0;
        let start = (if reset { 0 } else { version }, i64::MAX);
        let phase = if reset { Phase::Items } else { Phase::Removals };
        let log = Log { lease, slot: row.get(AFTER_HEAD)?, start, after: start, phase };
        let rest = stream::try_unfold(log, |mut log| async {
            Ok(log.next().await?.map(|update| (update, log)))
        });
        Ok::<_, Error>(stream::iter([Ok(Update::Begin { head, reset })]).chain(rest).boxed())
    };
    stream::once(open).try_flatten().boxed()
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Removals,
    Items,
    Done,
}

/// A walk through one view of a log, by version and ordinal.
struct Log {
    lease: Lease,
    slot: i64,
    start: (i64, i64),
    after: (i64, i64),
    phase: Phase,
}

impl Log {
    async fn next(&mut self) -> Result<Option<Update>> {
        loop {
            let phase = self.phase;
            let (sql, following) = match phase {
                Phase::Removals => (&REMOVALS, Phase::Items),
                Phase::Items => (&ITEMS, Phase::Done),
                Phase::Done => return Ok(None),
            };
            let rows = self
                .lease
                .run(sql, &[Int(self.slot), Int(self.after.0), Int(self.after.1)])
                .await?;
            match rows.last() {
                Some(last) if !page::is_last(&rows)? => self.after = (last.get(1)?, last.get(2)?),
                _ => (self.phase, self.after) = (following, self.start),
            }
            if !rows.is_empty() {
                return Ok(Some(if phase == Phase::Removals {
                    Update::Removed(rows.iter().map(|row| row.get(3)).collect::<Result<_>>()?)
                } else {
                    Update::Items(rows.iter().map(|row| item(row, 3)).collect::<Result<_>>()?)
                }));
            }
        }
    }
}

pub async fn dump(
    pool: &Arc<ConnectionPool>,
    uuid: Uuid,
) -> Result<Option<(Head, BoxStream<'static, Result<Vec<Record>>>)>> {
    let Some((lease, row)) = view(pool, uuid, "0").await? else { return Ok(None) };
    let chunks = stream::try_unfold((lease, String::new()), move |(mut lease, after)| async move {
        let chunk = records(&lease.run(&RECORDS, &[Text(&uuid.to_string()), Text(&after)]).await?)?;
        let last = chunk.last().map(|record| record.item.id.clone());
        Ok(last.map(|last| (chunk, (lease, last))))
    });
    Ok(Some((head(&row)?, chunks.boxed())))
}

pub async fn records_after(
    pool: &Arc<ConnectionPool>,
    uuid: Uuid,
    after: &str,
) -> Result<Vec<Record>> {
    let uuid = uuid.to_string();
    let rows = pool.read(&RECORDS, &[Text(&uuid), Text(after)]).await?;
    if rows.is_empty() && pool.read(SLOT, &[Text(&uuid)]).await?.is_empty() {
        let message = "the collection was dropped or replaced while it was being read";
        return Err(Error::new(Kind::NotFound, "collection_not_found", message));
    }
    records(&rows)
}

pub async fn thumbnail(pool: &Arc<ConnectionPool>, uuid: Uuid, id: &str) -> Result<Option<Bytes>> {
    let sql = format!("SELECT bytes FROM thumbnails WHERE collection = ({SLOT}) AND id = $2");
    let rows = pool.read(&sql, &[Text(&uuid.to_string()), Text(id)]).await?;
    rows.first().map(|row| row.get(0).map(Bytes::copy_from_slice)).transpose()
}

pub async fn previews(
    pool: &Arc<ConnectionPool>,
    uuid: Uuid,
    ids: &[&str],
) -> Result<HashMap<String, Preview>> {
    let uuid = uuid.to_string();
    let mut previews = HashMap::with_capacity(ids.len());
    for ids in ids.chunks(IDS_A_STATEMENT) {
        let mut values = vec![Text(&uuid)];
        values.extend(ids.iter().cycle().take(IDS_A_STATEMENT).map(|id| Text(id)));
        for row in pool.read(&PREVIEWS, &values).await? {
            previews.insert(row.get(0)?, preview(&row, 1)?);
        }
    }
    Ok(previews)
}
