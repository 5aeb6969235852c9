//! Why there is no review.

use std::{fmt, io};

use toolcrib_host::CheckpointError;
use toolcrib_text::printable;

/// Why there is no review. It displays as a clause for the user.
#[derive(Debug)]
#[non_exhaustive]
pub enum ReviewError {
    /// No conversation's id starts so.
    NoSuchConversation(String),
    /// The ids of several do.
    AmbiguousId(String),
    /// The history could not be read.
    History(CheckpointError),
    /// The audit log could not be read.
    Log(io::Error),
}

impl fmt::Display for ReviewError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuchConversation(id) => write!(f, "there is no conversation `{}` in this workspace", printable(id)),
            Self::AmbiguousId(id) => write!(f, "`{}` starts the ids of several conversations", printable(id)),
            Self::History(error) => error.fmt(f),
            Self::Log(error) => write!(f, "cannot read the log: {error}"),
        }
    }
}

impl std::error::Error for ReviewError {}
