//! Which descriptor does this file have?

pub mod color_texture;
pub mod picture;
