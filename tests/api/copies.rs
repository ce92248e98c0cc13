//! Telling a copy from a lookalike.
