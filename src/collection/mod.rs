//! Collections: their items, the writes that change them and the questions that are asked of them.
//!
//! A reader takes the current [`Generation`] and keeps it for its whole query. Only a collection's
//! writer and follower change which items a generation has, in turn and only after the database
//! has. Its maintainer regroups and indexes them.
//!
//! Each module uses only those before it in this list: `schema`, `segment`, `generation`, `search`,
//! `sample`, `analysis`, `duplicates`, `services`, `state`, `upkeep`, `write`, `handle`,
//! `transfer`, `catalog`.

mod analysis;
mod catalog;
mod duplicates;
mod generation;
mod handle;
mod sample;
mod schema;
mod search;
mod segment;
mod services;
mod state;
mod transfer;
mod upkeep;
mod write;

pub use self::analysis::{Analysis, AnalysisRequest, Spread};
pub use self::catalog::{Catalog, Consistency, no_collection};
pub use self::duplicates::{
    Duplicates, DuplicatesQuery, Group, Matching, Pair, Previews, Specimen,
};
pub use self::generation::{Generation, no_item};
pub use self::handle::{Collection, Summary};
pub use self::schema::{
    DEFAULT, DescriptorSettings, NewItem, PublicSettings, Schema, Settings, check_id,
};
pub use self::search::{
    Clue, Found, Hit, MAX_HITS, Options, Query, Question, Scope, Strategy, Subject, Term,
    check_radius,
};
pub use self::segment::Row;
pub use self::services::Services;
pub use self::transfer::archive;
pub use self::write::{Move, PutOutcome, Replace, Unless};
