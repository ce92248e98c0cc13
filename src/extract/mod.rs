//! Which descriptor does this file have?
