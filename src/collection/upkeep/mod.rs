//! Training, merges, tables and snapshots. Nothing here changes an exact answer.

mod maintainer;
mod merge_policy;
pub mod snapshot;
mod train;

pub use self::maintainer::Maintainer;
pub use self::merge_policy::MergePolicy;
pub use self::train::can_wait;
