//! How a collection's items change: by its own writer's commits, and by those that its follower
//! reads from the log.

mod applier;
mod draft;
mod follower;
mod writer;

pub use self::applier::Applier;
pub use self::draft::{Draft, Move, PutOutcome, Replace, Unless};
pub use self::follower::Follower;
pub use self::writer::{Turn, Writer};
