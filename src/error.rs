//! The one error type: a cause, a next step, and whether trying again can help.

use std::fmt::Display;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::shortage::Shortage;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    /// What the reader should do next.
    pub hint: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// What pinset was given is wrong, and will be wrong next time too.
    Input,
    /// The network, GitHub, git or the machine failed. Another try may work.
    Trouble,
    /// GitHub asked for this long a pause.
    RateLimited(Duration),
    /// A credential or permission is missing.
    Denied,
    TimedOut,
    /// Stored git objects could not be read. The mirror is rebuilt if `Mirror::is_damaged` agrees.
    Damaged,
    /// pinset's own code is wrong, and will be wrong next time too.
    Bug,
}

impl ErrorKind {
    pub fn is_worth_retrying(self) -> bool {
        !matches!(self, Self::Input | Self::Bug)
    }
}

impl Error {
    /// What a `Damaged` error amounts to once the mirror has passed its test.
    pub fn despite_sound_mirror(self) -> Self {
        let hint = "pinset's mirror is sound; try again, and check the machine's memory and disk";
        Self::trouble(self.cause, hint)
    }

    pub fn new(kind: ErrorKind, cause: impl Display, hint: impl Display) -> Self {
        Self {
            kind,
            cause: cause.to_string(),
            hint: hint.to_string(),
        }
    }

    pub fn input(cause: impl Display, hint: impl Display) -> Self {
        Self::new(ErrorKind::Input, cause, hint)
    }

    pub fn trouble(cause: impl Display, hint: impl Display) -> Self {
        Self::new(ErrorKind::Trouble, cause, hint)
    }

    /// A failure to `action`, such as "write the cache", on this machine.
    pub fn io(action: impl Display, error: &std::io::Error) -> Self {
        let hint = match (Shortage::named_in(&error.to_string()), error.kind()) {
            (Some(shortage), _) => shortage.hint(),
            (None, std::io::ErrorKind::NotFound) => "check that the path exists",
            (None, _) => "check the path and its permissions, then try again",
        };
        Self::trouble(format!("cannot {action}: {error}"), hint)
    }

    /// A state that pinset's own code should have ruled out.
    pub fn bug(cause: impl Display) -> Self {
        Self::new(
            ErrorKind::Bug,
            cause,
            "this is a bug in pinset; please report it",
        )
    }
}

/// Says what was being done when an I/O call failed.
pub trait IoContext<T> {
    fn doing(self, action: impl Display) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    fn doing(self, action: impl Display) -> Result<T> {
        self.map_err(|error| Error::io(action, &error))
    }
}
