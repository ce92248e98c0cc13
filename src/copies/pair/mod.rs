//! How two pictures match, and which is the better file.

pub mod confirm;
pub mod edits;
pub mod evidence;
pub mod judge;
pub mod keep;
pub mod level;
pub mod symbol;
