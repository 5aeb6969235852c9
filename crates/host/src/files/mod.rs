//! Changing files without ever damaging one.
//!
//! A tool stages its changes on a [`Draft`], in memory. The history then records them, and makes all of them or none.

mod draft;
mod preview;
mod stand_ins;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use toolcrib_core::{Context, Diagnostic, ResolvedPath, Scope, State, ToolError, Workspace};
use toolcrib_fs::{EditLocks, Wait};
use toolcrib_history::{Checkpoints, EditId, Undone, edit_unrecorded};

pub(crate) use self::draft::Baseline;
pub use self::draft::{Draft, Lifted, StagedChange};
use crate::{Actions, Host, steps};

/// The edits of one call so far.
#[derive(Default)]
struct Edited {
    files: Mutex<Vec<PathBuf>>,
    /// Oldest first.
    edits: Mutex<Vec<EditId>>,
}

impl State for Edited {}

impl Host {
    /// Runs `stage` on a draft of `files`, which policy has let through, and makes all of its changes or none. It blocks.
    pub(crate) fn edit<T>(
        &self,
        cx: &Context,
        files: &[ResolvedPath],
        stage: impl FnOnce(&mut Draft) -> Result<T, ToolError>,
    ) -> Result<T, ToolError> {
        let ends = files.iter().flat_map(|path| [path.real().to_owned(), path.unfollowed().real().to_owned()]);
        let ends: Vec<PathBuf> = ends.collect();
        let history = self.history_of(cx);
        let wait = Wait { cancellation: cx.cancellation().clone(), ..Wait::default() };
        let locks = match &history {
            Some(history) => history.lock_files(&ends, &wait),
            None => EditLocks::acquire(&ends, None, &wait),
        };
        let locks = locks.map_err(|error| ToolError::failed(format_args!("Nothing was changed: {error}.")))?;
        let mut draft = Draft::of(files, cx.secrets());
        let staged = stage(&mut draft)?;
        draft.restore_secrets()?;
        if cx.cancellation().is_cancelled() {
            return Err(ToolError::cancelled());
        }
        let changed = || draft.slots.iter().filter(|slot| slot.is_changed());
        if let Some(sandbox) = self.sandbox() {
            changed().try_for_each(|slot| sandbox.admit_edit(&slot.path, &slot.name))?;
            changed().for_each(|slot| sandbox.vouch_for(&slot.path, slot.after.file_bytes()));
        }

        let written = match &history {
            Some(history) => history.edit(&steps::call_of(cx), &draft.slots, &locks),
            None => edit_unrecorded(&draft.slots, &locks).map(|()| None),
        };
        history.iter().flat_map(|history| history.take_notices()).for_each(|notice| cx.report(Diagnostic::new(notice)));
        let edited = cx.state::<Edited>(Scope::Call);
        edited.edits.lock().extend(written.map_err(ToolError::failed)?);
        if let Some(sandbox) = self.sandbox() {
            changed().for_each(|slot| sandbox.note_edited(&slot.path));
        }
        edited.files.lock().extend(changed().map(|slot| slot.path.clone()));
        Ok(staged)
    }

    /// Takes back the workspace's last edit, and gives `None` if there is none. It blocks.
    ///
    /// If a file has changed since, nothing is taken back. [`Checkpoints`] has the other ways back.
    pub fn undo(&self, workspace: &Workspace) -> Result<Option<Undone>, ToolError> {
        let Some(checkpoints) = self.history(workspace).map(Checkpoints::from) else { return Ok(None) };
        let mut undone = checkpoints.undo().map_err(ToolError::failed)?;
        undone.iter_mut().for_each(|undone| undone.notes.extend(checkpoints.take_warnings()));
        Ok(undone)
    }
}

impl Actions {
    /// The files that this call's edits have changed, whether or not the tool declared them.
    pub fn edited_files(&self) -> Vec<PathBuf> {
        self.cx.state::<Edited>(Scope::Call).files.lock().clone()
    }

    /// Makes what has become of those files since part of the edits, and gives the ones that differ. It blocks.
    ///
    /// A hook calls it after a formatter, so that an undo takes back both.
    pub fn amend_edits(&self) -> io::Result<Vec<PathBuf>> {
        let edits = self.cx.state::<Edited>(Scope::Call).edits.lock().clone();
        match self.host().history_of(&self.cx) {
            Some(history) if !edits.is_empty() => history.amend(&edits),
            _ => Ok(Vec::new()),
        }
    }
}

/// Policy judged a path without links. One that has a link now leads somewhere that nobody judged.
pub(crate) fn require_no_link(path: &Path) -> io::Result<()> {
    if path.canonicalize()? != path {
        return Err(io::Error::other("its path has become a symlink"));
    }
    Ok(())
}

fn refuse(name: impl Display, why: impl Display) -> ToolError {
    ToolError::failed(format_args!("Cannot change {name}: {why}."))
}
