//! Filters and metadata.
