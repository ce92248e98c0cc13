//! The one error that every layer returns. Only `http` turns its kind into a status.

use std::io;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the caller can do about a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Invalid,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    /// The client was too slow.
    Timeout,
    /// The work was too slow.
    Deadline,
    Conflict,
    TooLarge,
    Unsupported,
    /// Worth trying again shortly.
    Unavailable,
    /// A model cannot be had, which a quick retry is unlikely to change.
    NoModel,
    DiskFull,
    Internal,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: Kind,
    /// A stable name for programs to match on.
    pub code: &'static str,
    /// What is wrong and how to mend it.
    pub message: String,
    /// The part of the request at fault, such as `signature.weights[3]`.
    pub field: Option<String>,
}

impl Error {
    pub fn new(kind: Kind, code: &'static str, message: impl Into<String>) -> Self {
        Self { kind, code, message: message.into(), field: None }
    }

    pub fn invalid(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Kind::Invalid, code, message)
    }

    /// Input past a stated limit. The message gives the limit.
    pub fn too_large(message: impl Into<String>) -> Self {
        Self::new(Kind::TooLarge, "too_large", message)
    }

    /// A file of a kind that cannot be read. The message names the format.
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(Kind::Unsupported, "unsupported_format", message)
    }

    pub fn unavailable(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Kind::Unavailable, code, message)
    }

    pub fn disk_full() -> Self {
        Self::new(
            Kind::DiskFull,
            "disk_full",
            "the disk is full; free some room and send the request again",
        )
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(Kind::Internal, "internal", message)
    }

    /// JSON that does not parse or does not have the expected shape.
    pub fn from_json<E: std::fmt::Display>(
        code: &'static str,
        error: &serde_path_to_error::Error<E>,
    ) -> Self {
        let field = error.path().to_string();
        let known = field != "." && field != "?";
        Self { field: known.then_some(field), ..Self::invalid(code, error.inner().to_string()) }
    }

    pub fn at(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    /// Moves the field below `parent`, for errors in a nested object.
    pub fn below(self, parent: &str) -> Self {
        let field = self
            .field
            .as_ref()
            .map_or_else(|| parent.to_owned(), |field| format!("{parent}.{field}"));
        self.at(field)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::disk_full(),
            _ => error.downcast().unwrap_or_else(|error| Self::internal(error.to_string())),
        }
    }
}
