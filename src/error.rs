//! The library's one error type: a kind, a cause, and where one is known, the fix.
//!
//! Every cause and hint is redacted as it is set, so no terminal, log, manifest or reply can get a password from one.

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::secret::redact;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    pub hint: Option<String>,
    /// What the system or a library reported. It stays in the process where it arose.
    #[serde(skip)]
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The request makes no sense as given.
    Usage,
    /// The request names something that the index does not have, or has several of.
    NotFound,
    /// A file of the index is missing or corrupt. A writer answers by rebuilding from git.
    Damaged,
    /// A file on this machine could not be read or written.
    Io,
    /// A bucket, a remote, a peer or the lock could not be had, or time ran out. Trying again may work.
    Unavailable,
    /// Anything else.
    Failed,
}

impl Error {
    pub fn new(cause: impl Display) -> Self {
        Self::of_kind(ErrorKind::Failed, cause)
    }

    /// For another library's error, whose message needs no more context.
    pub fn wrap(source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::new(&source).caused_by(source)
    }

    pub fn usage(cause: impl Display) -> Self {
        Self::of_kind(ErrorKind::Usage, cause)
    }

    pub fn not_found(cause: impl Display) -> Self {
        Self::of_kind(ErrorKind::NotFound, cause)
    }

    pub fn unavailable(cause: impl Display) -> Self {
        Self::of_kind(ErrorKind::Unavailable, cause)
    }

    pub fn damaged(file: &Path, cause: impl Display) -> Self {
        Self::of_kind(ErrorKind::Damaged, format!("{} is damaged: {cause}", file.display()))
            .hint("run `dendra index --rebuild` to restore the index from its sources")
    }

    pub fn of_kind(kind: ErrorKind, cause: impl Display) -> Self {
        Self { kind, cause: redact(&cause.to_string()), hint: None, source: None }
    }

    pub fn is_damage(&self) -> bool {
        self.kind == ErrorKind::Damaged
    }

    /// Says what the cause concerns.
    #[must_use]
    pub fn about(self, subject: impl Display) -> Self {
        Self { cause: redact(&format!("{subject}: {}", self.cause)), ..self }
    }

    #[must_use]
    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(redact(&hint.to_string())), ..self }
    }

    #[must_use]
    pub fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    #[must_use]
    pub fn caused_by(self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self { source: Some(Arc::new(source)), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "{}\nhint: {hint}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

/// The innermost source of an error, which for a network's is the one that says what went wrong.
pub fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

/// Says what was being done to which file when I/O failed.
pub trait IoContext<T> {
    fn doing(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    fn doing(self, verb: &str, path: &Path) -> Result<T> {
        use std::io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        self.map_err(|cause| {
            let kind = cause.kind();
            let message = format!("cannot {verb} {}: {cause}", path.display());
            let error = Error::of_kind(ErrorKind::Io, message).caused_by(cause);
            match kind {
                StorageFull | QuotaExceeded => error.hint("free some space and run again; the last snapshot is intact"),
                PermissionDenied | ReadOnlyFilesystem => error.hint("give this user access, or choose another path"),
                _ => error,
            }
        })
    }
}

/// Runs `work`, turning a panic into its message, so that a bug costs one file and not the run.
pub fn contain_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        format!("internal error ({}); please report it", message.unwrap_or("panic"))
    })
}
