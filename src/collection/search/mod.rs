//! kNN and range search over a generation.
//!
//! A [`Question`] is what a user asks. Preparing it describes its files and words, and gives a
//! [`Query`], which is plain data. Running that on a generation gives hits that own what they show.

mod blend;
mod nearest;
mod query;
mod question;
mod run;
mod searcher;

pub use self::query::{
    MAX_HITS, Options, Query, Scope, Strategy, Subject, Term, both, check_radius,
};
pub use self::question::{Clue, Question};
pub use self::run::{Found, Hit};
pub use self::searcher::{Ranked, Searcher};
