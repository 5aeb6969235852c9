//! The history of what calls did to a workspace, and the way back.
//!
//! There is one log of operations, one store of content and one writer of files. An edit is an operation, and so is what
//! a scan finds after a command. A rewind, an undo and a redo are operations too, which take back earlier ones.
//!
//! - A host records with a [`History`]. It makes each [`FileEdit`] through it, and brackets each command as a
//!   [`RunningCall`].
//! - A user goes back with [`Checkpoints`], which lists the [`Step`]s, and shows or rewinds a [`Selection`] of them.
//!
//! | Module | Its job |
//! |---|---|
//! | `version`, `operation`, `timeline` | What is recorded, and which of it stands |
//! | `store` | The files on disk: the log, the content, the lock and the limits |
//! | `scan`, `activity` | Finding and saving what has changed, and telling who did it |
//! | `git` | What changed files in `.git` mean |
//! | `plan` | Working out how to take operations back |
//! | `write`, `execute` | Changing files, all or none, and settling what a kill has left |
//! | `net`, `step`, `diff` | Showing steps |
//! | `legacy` | Importing what earlier releases stored |

mod activity;
mod checkpoints;
mod databases;
mod diff;
mod disk;
mod edit;
mod error;
mod execute;
mod file_edit;
mod git;
mod history;
mod incoming;
mod legacy;
mod limits;
mod merge;
mod net;
mod operation;
mod plan;
mod recorder;
mod restore;
mod scan;
mod selection;
mod step;
mod store;
#[cfg(test)]
mod tests;
mod timeline;
mod undo;
mod version;
mod write;

pub use crate::checkpoints::Checkpoints;
pub use crate::diff::{DiffOptions, FileDiff, Mask};
pub use crate::edit::{EditError, EditId, edit_unrecorded};
pub use crate::error::{CheckpointError, CheckpointErrorKind};
pub use crate::file_edit::{FileAttributes, FileEdit, FileState};
pub use crate::git::{Commit, GitChange};
pub use crate::history::History;
pub use crate::incoming::Incoming;
pub use crate::operation::Call;
pub use crate::recorder::RunningCall;
pub use crate::restore::{RestoreOptions, Restored};
pub use crate::selection::Selection;
pub use crate::step::{FileChange, Reversal, Step};
pub use crate::store::identity_of;
pub use crate::undo::Undone;
pub use crate::version::ChangeKind;
