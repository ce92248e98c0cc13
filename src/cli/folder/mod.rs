//! Which files does a folder hold, and what are they called in a collection?

pub mod kind;
mod names;
mod rules;
mod walk;

pub use self::names::{composed, parent_name};
pub use self::rules::{Rules, leads_through};
pub use self::walk::{Entry, FileId, Listing, PassedOver, Root};
