//! Which items can be skipped?
//!
//! A [`Method`] trains a [`Model`] on a sample of descriptors. The model writes one immutable
//! [`Structure`] for each run of rows, which a [`Table`] holds beside the rows themselves. A
//! [`Search`] asks the structures of any number of tables for the rows that they cannot rule out,
//! and offers those to a [`Collector`]. Nothing here knows ids, JSON or files.

mod collector;
mod column;
mod inverted;
mod lower_bounds;
mod mask;
mod method;
mod metric;
mod pivot;
mod pivots;
mod refiner;
mod search;
mod settings;
mod table;

pub use collector::{Collector, Work};
pub use column::{Column, Words};
pub use lower_bounds::lowest_places;
pub use mask::Mask;
pub use method::{Bounds, Method, Model, Stage, Structure, Tables};
pub use pivot::Bound;
pub use search::Search;
pub use settings::{BoundKind, IndexSettings, MethodKind};
pub use table::Table;
