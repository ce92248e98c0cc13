//! Which items can be skipped?
//!
//! A [`Basis`] maps each descriptor to a *point*, so that the distance between two points never
//! exceeds the distance between their descriptors. A [`Table`] holds the points of one run of rows
//! in three levels:
//!
//! | Level | Holds | Read for |
//! | --- | --- | --- |
//! | coarse | 32 bytes a row, in blocks of near neighbours, with a box around each block and each *region* of 32 blocks | blocks whose box is near |
//! | fine | 64 more bytes a row | rows that pass the coarse level |
//! | full | every coordinate, as floats | rows that pass the fine level |
//!
//! A [`Search`] walks tables and offers what is left to a [`Collector`]. Nothing here knows ids,
//! JSON or files.

mod basis;
mod blocks;
mod grid;
mod kernel;
mod lower_bounds;
mod plan;
mod point;
mod projection;
mod search;
mod shortlist;
mod table;
mod triangle;
mod walk;

pub use basis::{Basis, Bound};
pub use search::{Collector, Search, Work};
pub use table::{Mask, Table, Words};
