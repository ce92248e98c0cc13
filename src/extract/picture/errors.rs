//! The errors that every decoder gives.

use std::fmt::Display;

use crate::error::Error;

pub fn damaged(cause: impl Display) -> Error {
    let cause = cause.to_string();
    let cause = cause.trim().trim_end_matches('.');
    Error::invalid("damaged_file", format!("it is damaged ({cause})"))
}

pub fn cut_short() -> Error {
    damaged("it is truncated: the data ends before the picture does")
}

/// For a file that made its decoder panic or crash.
pub fn malformed() -> Error {
    damaged("its data is malformed")
}
