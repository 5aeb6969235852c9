//! `undo`: a short way to take back the last edit, whatever commands have done since.

use std::path::PathBuf;

use serde::Serialize;

use crate::checkpoints::Checkpoints;
use crate::error::{CheckpointError, CheckpointErrorKind};
use crate::operation::{Action, Effects, OperationId};
use crate::restore::{Goal, RestoreOptions};
use crate::store::Locked;
use crate::timeline::{Operation, Timeline};

const WAS_CUT: &str = "the history was cut here: older edits were dropped to keep it in its limits";

/// An edit that was taken back, or passed over.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Undone {
    /// The tool that was called.
    pub tool: String,
    /// The files that it changed, as absolute paths.
    pub files: Vec<PathBuf>,
    /// What else the user should know, such as that a later edit was passed over.
    pub notes: Vec<String>,
}

impl Checkpoints {
    /// Takes back the last edit that stands, and gives `None` if there is none. [`redo`](Self::redo) brings it back.
    ///
    /// If one of its files has changed since, the error is a [`Conflict`](CheckpointErrorKind::Conflict). If another
    /// edit becomes the last one during this call, it is [`NotFound`](CheckpointErrorKind::NotFound).
    pub fn undo(&self) -> Result<Option<Undone>, CheckpointError> {
        if !self.history.exists() {
            return Ok(None);
        }
        self.record_pending(true);
        let finished = self.history.take_finished(|reversal| reversal.command == "undo")?;
        let choose = |locked: &mut Locked<'_>, timeline: &Timeline| match (&finished, timeline.operations.last()) {
            // The user is asking again for what a kill cut short, and not for one more edit.
            (Some(_), Some(undo)) => {
                Ok(undo.header.action.reverses().first().and_then(|&edit| timeline.get(edit)).cloned())
            }
            _ => self.last_edit(locked, timeline),
        };
        let Some((edit, mut undone)) = self.read(|locked, timeline| {
            let edit = choose(locked, timeline)?;
            Ok(edit.map(|edit| (edit.id, describe(locked, timeline, &edit))))
        })?
        else {
            return Ok(None);
        };
        if finished.is_none() {
            let restored = self.history.restore(Goal::Undo(edit), RestoreOptions::default())?;
            if !restored.lost.is_empty() {
                let message = format!("Not all of the edit was undone: {}.", restored.notes.join("; "));
                return Err(CheckpointError::new(CheckpointErrorKind::Io, message));
            }
            undone.notes.extend(restored.notes);
        }
        Ok(Some(undone))
    }

    /// Has [`undo`](Self::undo) pass over the last edit from now on. Its files stay as they are.
    pub fn skip_edit(&self) -> Result<Option<Undone>, CheckpointError> {
        if !self.history.exists() {
            return Ok(None);
        }
        self.read(|locked, timeline| {
            let Some(edit) = self.last_edit(locked, timeline)? else { return Ok(None) };
            skip(locked, edit.id)?;
            Ok(Some(Undone { notes: Vec::new(), ..describe(locked, timeline, &edit) }))
        })
    }

    fn last_edit(&self, locked: &mut Locked<'_>, timeline: &Timeline) -> Result<Option<Operation>, CheckpointError> {
        let edit = timeline.last_undoable();
        let edit_id = edit.map_or(0, |edit| edit.id);
        // The user has asked for the last edit, and may not want to lose the one before.
        let is_skipped = |id: OperationId| timeline.operations.iter().any(|it| it.header.action == Action::Skip(id));
        if let Some(&damaged) = timeline.damaged.iter().rfind(|&&id| id > edit_id && !is_skipped(id)) {
            skip(locked, damaged)?;
            let record = locked.log().path_of(damaged);
            let message = format!(
                "Nothing was undone: the record {} is damaged. The next undo goes on with the edit before it.",
                record.display()
            );
            return Err(CheckpointError::new(CheckpointErrorKind::NotFound, message));
        }
        let is_command = |it: &&Operation| it.id > edit_id && it.header.action == Action::Scan;
        let is_of_edit = |it: &Operation| edit.is_some_and(|edit| edit.header.step == it.header.step);
        if let Some(step) =
            timeline.standing().filter(is_command).rfind(|it| !is_of_edit(it)).and_then(|it| it.header.step)
        {
            self.history.notify(format!(
                "commands have changed files since (step {step}). `undo` takes back only edits, and `rewind` both"
            ));
        }
        if edit.is_none() && timeline.was_cut() {
            self.history.notify(WAS_CUT.to_owned());
        }
        Ok(edit.cloned())
    }
}

fn skip(locked: &mut Locked<'_>, id: OperationId) -> std::io::Result<()> {
    locked.log().append(Action::Skip(id), None, &Effects::default()).map(drop)
}

fn describe(locked: &mut Locked<'_>, timeline: &Timeline, edit: &Operation) -> Undone {
    let effects = locked.log().effects(edit.id).unwrap_or_default();
    let files = effects.changes().filter(|change| !change.before.is_absent() || !change.after.is_folder());
    let skipped = timeline.standing().filter(|it| it.id > edit.id && it.is_skipped).count();
    let damaged = timeline.damaged.iter().filter(|&&id| id > edit.id).count();
    let gaps = [(damaged, "damaged"), (skipped, "skipped")].into_iter().filter(|&(count, _)| count > 0);
    let gap = |(count, why)| format!("the history has a gap: later edits were not undone ({count} {why})");
    Undone {
        tool: edit.header.call.as_ref().map(|call| call.tool.clone()).unwrap_or_default(),
        files: files.map(|change| locked.store.root.join(&change.path)).collect(),
        notes: gaps.map(gap).collect(),
    }
}
