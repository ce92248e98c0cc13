//! Decoding, through the public interface.

mod coded;
mod damage;
mod field_reports;
mod header;
mod jpeg;
mod operations;
mod public_files;
mod raw;
mod samples;
mod tiff;
mod tiff_writer;
