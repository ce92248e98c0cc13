//! Searching by words.
