//! `add` and `clean` on folders as people have them.

mod add;
mod clean;
mod library;
mod safety;
