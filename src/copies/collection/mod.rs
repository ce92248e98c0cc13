//! Finding the matches among many pictures.

pub mod candidates;
pub mod find;
pub mod library;
pub mod plan;
pub mod stars;
pub mod template;
