//! Finding the matches among many pictures.

pub mod candidates;
pub mod find;
pub mod groups;
pub mod library;
pub mod template;
