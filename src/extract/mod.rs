//! Which descriptor does this file have?

pub mod picture;
