//! The library's one error type: a cause, and where one is known, the fix.

use std::fmt::{self, Display};
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone)]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    Failed,
    /// The request makes no sense as given.
    Usage,
    /// A file of the index is missing or corrupt. A writer answers by rebuilding from git.
    Damaged,
}

impl Error {
    pub fn new(cause: impl Display) -> Self {
        Self { kind: ErrorKind::Failed, cause: cause.to_string(), hint: None }
    }

    pub fn usage(cause: impl Display) -> Self {
        Self { kind: ErrorKind::Usage, ..Self::new(cause) }
    }

    pub fn damaged(file: &Path, cause: impl Display) -> Self {
        Self { kind: ErrorKind::Damaged, ..Self::new(format!("{} is damaged: {cause}", file.display())) }
            .hint("run `dendra index --rebuild` to restore the index from its sources")
    }

    /// Says what the cause concerns.
    #[must_use]
    pub fn about(self, subject: impl Display) -> Self {
        Self { cause: format!("{subject}: {}", self.cause), ..self }
    }

    #[must_use]
    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

impl std::error::Error for Error {}

/// Says what was being done to which file when I/O failed.
pub trait IoContext<T> {
    fn doing(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    fn doing(self, verb: &str, path: &Path) -> Result<T> {
        use std::io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        self.map_err(|cause| {
            let error = Error::new(format!("cannot {verb} {}: {cause}", path.display()));
            match cause.kind() {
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
