//! Decoding, through the public interface.

mod damage;
mod field_reports;
mod jpeg;
mod operations;
mod public_files;
mod samples;
