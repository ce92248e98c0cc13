//! Which items pass this condition, and what of their metadata may be shown?
//!
//! Metadata stays the JSON text that was sent, and is read in place (`json`). `value` says how
//! values compare, `filter` what a condition means for one item, and `columns` answers it for a
//! whole segment at once.

mod columns;
mod fields;
mod filter;
mod json;
mod patch;
mod path;
#[cfg(test)]
mod tests;
mod text;
mod value;
mod whole_numbers;

pub use self::columns::{Cache, Columns, Documents, Groups, Selection};
pub use self::fields::Fields;
pub use self::filter::Filter;
pub use self::patch::MergePatch;
pub use self::path::Path;
pub use self::text::Metadata;
pub use self::whole_numbers::whole_numbers_as_integers;
