//! A segment is an immutable run of items in id order, with a table for each index.

mod build;
mod live;
mod rows;

pub use self::build::{Builder, Storage};
pub use self::live::{
    Index, LiveSegment, RowAddress, SavedModel, Segment, SegmentTable, in_id_order,
};
pub use self::rows::{DescriptorColumn, Row, SharedText};
