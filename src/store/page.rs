//! Queries whose answers are bounded in both rows and bytes, since one item may be a million times
//! another.

use super::backend::Row;
use crate::error::Result;

const ROWS: usize = 2000;
/// A page ends with the row that reaches this.
const BYTES: i64 = 4 << 20;

pub const ITEM_SIZE: &str =
    "octet_length(words) + octet_length(metadata) + octet_length(provenance)";

pub struct Page<'a> {
    /// A table and its `WHERE` clause.
    pub source: &'a str,
    /// Columns that an index holds in order.
    pub order: &'a str,
    /// The bytes in a row.
    pub size: &'a str,
}

impl Page<'_> {
    /// Selects `columns` from the first page. Lengths are read from row headers, so measuring first
    /// costs little.
    pub fn select(&self, columns: &str) -> String {
        let Self { source, order, size } = self;
        format!(
            "SELECT {columns} FROM {source} ORDER BY {order} LIMIT (SELECT count(*) FROM (
                SELECT sum(size) OVER (ORDER BY {order} ROWS UNBOUNDED PRECEDING) - size AS earlier
                FROM (SELECT {order}, {size} AS size FROM {source} ORDER BY {order} LIMIT {ROWS}) AS sizes
            ) AS sums WHERE earlier < {BYTES})"
        )
    }

    /// Like `select`, with each row's size in front for [`is_last`].
    pub fn select_sized(&self, columns: &str) -> String {
        self.select(&format!("CAST({} AS bigint), {columns}", self.size))
    }
}

/// Whether a page stopped short of both bounds.
pub fn is_last(rows: &[Row]) -> Result<bool> {
    Ok(rows.len() < ROWS && rows.iter().map(|row| row.get::<i64>(0)).sum::<Result<i64>>()? < BYTES)
}
