//! Decoding, through the public interface.

mod damage;
mod field_reports;
mod header;
mod jpeg;
mod operations;
mod public_files;
mod samples;
mod tiff_writer;
