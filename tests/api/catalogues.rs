//! Manifests and arrays from the command line.
