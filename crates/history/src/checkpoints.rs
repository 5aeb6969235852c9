//! A workspace's history, for a user or a program.

use std::io;
use std::path::Path;
use std::sync::Arc;

use toolcrib_fs::{QUICK_ITEMS_IN_A_TURN, map_in_parallel, random_id};
use toolcrib_tree::FileTree;

use crate::activity::Cause;
use crate::diff::{self, DiffOptions, FileDiff};
use crate::error::{CheckpointError, CheckpointErrorKind};
use crate::history::History;
use crate::merge::merge;
use crate::net::Net;
use crate::operation::Call;
use crate::restore::{Goal, RestoreOptions, Restored};
use crate::selection::{Selection, Steps};
use crate::step::{Reversal, Step};
use crate::store::Locked;
use crate::timeline::Timeline;

const NO_STEPS: &str = "there are no steps in this workspace yet";

/// The steps of one workspace: what each call changed, and the way back.
///
/// A host with a state folder records the steps. Any process can open them, also while that host runs. Every method
/// blocks.
///
/// ```
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let (project, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
/// # let (project, state) = (project.path(), state.path());
/// use toolcrib_history::{Checkpoints, RestoreOptions};
///
/// let checkpoints = Checkpoints::new(state, project);
/// std::fs::write(project.join("notes.md"), "An idea.")?;
/// checkpoints.save()?;
///
/// std::fs::remove_file(project.join("notes.md"))?;
/// let step = checkpoints.checkpoint()?.expect("a file has changed");
/// assert!(checkpoints.diff(Some(step.number))?.contains("-An idea."));
///
/// checkpoints.rewind(None, RestoreOptions::default())?;
/// assert_eq!(std::fs::read_to_string(project.join("notes.md"))?, "An idea.");
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Checkpoints {
    pub(crate) history: History,
}

impl From<History> for Checkpoints {
    fn from(history: History) -> Self {
        Self { history }
    }
}

impl Checkpoints {
    /// The history that is kept for `workspace` in a host's state folder. It changes nothing yet.
    pub fn new(state_folder: impl AsRef<Path>, workspace: impl AsRef<Path>) -> Self {
        let root = workspace.as_ref().canonicalize().unwrap_or_else(|_| workspace.as_ref().to_owned());
        History::new(state_folder.as_ref(), Arc::new(FileTree::walked(&root))).into()
    }

    /// The workspace.
    pub fn root(&self) -> &Path {
        self.history.root()
    }

    /// The steps that are kept, oldest first.
    pub fn history(&self) -> Result<Vec<Step>, CheckpointError> {
        if self.history.exists() { self.steps(&Selection::all()) } else { Ok(Vec::new()) }
    }

    /// Some of the steps, oldest first.
    pub fn steps(&self, selection: &Selection) -> Result<Vec<Step>, CheckpointError> {
        self.record_pending(false);
        self.read(|locked, timeline| {
            let (selected, log) = (selection.resolve(locked, timeline, false)?, &*locked.log());
            let mut steps = Vec::new();
            for step in map_in_parallel(&selected, QUICK_ITEMS_IN_A_TURN, |operations| Ok(Step::of(log, operations)))? {
                match step {
                    Err(error) if error.kind() == io::ErrorKind::InvalidData => self.history.notify(error.to_string()),
                    step => steps.extend(step?),
                }
            }
            Ok(steps)
        })
    }

    /// The rewinds, undos and redos that have been made, oldest first.
    pub fn reversals(&self) -> Result<Vec<Reversal>, CheckpointError> {
        if !self.history.exists() {
            return Ok(Vec::new());
        }
        self.read(|_, timeline| Ok(timeline.operations.iter().filter_map(|it| Reversal::of(timeline, it)).collect()))
    }

    /// What a step changed, or the last one, as a patch.
    pub fn diff(&self, step: Option<u64>) -> Result<String, CheckpointError> {
        let selection = step.map_or_else(Selection::last, |number| Selection::only([number..=number]));
        Ok(self.changes(&selection, DiffOptions::default())?.into_iter().map(|file| file.patch).collect())
    }

    /// The net change of each file over some steps.
    ///
    /// Steps that were taken back are left out, unless they were asked for by number and there are no others. So are the
    /// lines that somebody else changed between the steps.
    pub fn changes(&self, selection: &Selection, options: DiffOptions<'_>) -> Result<Vec<FileDiff>, CheckpointError> {
        self.record_pending(false);
        self.read(|locked, timeline| {
            let steps = selection.resolve(locked, timeline, false)?;
            let mut operations: Vec<_> = steps.into_iter().flatten().collect();
            let is_by_number = !matches!(selection.steps, Steps::All | Steps::Conversation(_));
            if operations.is_empty() && is_by_number && selection.paths.is_empty() {
                return Err(CheckpointError::not_found(NO_STEPS));
            }
            if !is_by_number || operations.iter().any(|operation| !operation.is_taken_back) {
                operations.retain(|operation| !operation.is_taken_back);
            }
            let mut net = Net::default();
            for operation in operations {
                let mut effects = locked.log().effects(operation.id)?;
                effects.retain(|path| is_by_number || operation.stands_at(path));
                net.add(effects, &mut |found, left, found_later| merge(locked, left, found, found_later).ok());
            }
            Ok(diff::of(locked, &net, &selection.paths, options))
        })
    }

    /// Takes back a step and all after it, or else the last step that still stands.
    ///
    /// It changes all of their files or none, and no others. What it replaces is saved for [`redo`](Self::redo). If one
    /// of the files or refs has changed since, the error is a [`Conflict`](crate::CheckpointErrorKind::Conflict).
    pub fn rewind(&self, step: Option<u64>, options: RestoreOptions) -> Result<Restored, CheckpointError> {
        self.rewind_selected(&step.map_or_else(Selection::last, Selection::from_step), options)
    }

    /// Takes back some steps, or some paths of them, under the same rules.
    pub fn rewind_selected(&self, selection: &Selection, options: RestoreOptions) -> Result<Restored, CheckpointError> {
        self.require_history()?;
        let is_last = matches!(selection.steps, Steps::Last);
        if !self.record_pending(true) && is_last {
            let message = "nothing was changed, since the last call is not on record. Give the number of a step";
            return Err(CheckpointError::new(CheckpointErrorKind::Io, message));
        }
        // The user is asking again for what a kill cut short, and not for one more step.
        let is_meant = |reversal: &Reversal| match selection.steps {
            Steps::From(first) => reversal.command == "rewind" && reversal.steps.contains(&first),
            _ => reversal.command == "rewind" && is_last,
        };
        self.restore(Goal::Rewind(selection), options, is_meant)
    }

    /// Takes back the last rewind or undo, under the same rules.
    pub fn redo(&self, options: RestoreOptions) -> Result<Restored, CheckpointError> {
        self.require_history()?;
        self.record_pending(true);
        self.restore(Goal::Redo, options, |reversal| reversal.command == "redo")
    }

    /// Makes a step of what has changed since the last look, if anything has. The first look only saves the files.
    pub fn checkpoint(&self) -> Result<Option<Step>, CheckpointError> {
        let (call, opened) = (Call::new(&random_id(), "checkpoint"), self.history.opened());
        let since = call.starting_now();
        self.history.scan(&opened, &mut opened.scanner.lock(), Some(&call))?;
        Ok(Step::of_call(&mut self.history.lock(&opened)?, &since)?)
    }

    /// Saves the files as they are, and makes no step of its own. Unless a call is running, what has changed is the
    /// user's work, which no rewind touches.
    pub fn save(&self) -> Result<(), CheckpointError> {
        let opened = self.history.opened();
        Ok(self.history.scan(&opened, &mut opened.scanner.lock(), None)?)
    }

    /// What the user should know about the last use, such as that checkpoints are off because the workspace is too large.
    pub fn take_warnings(&self) -> Vec<String> {
        let mut warnings = self.history.take_notices();
        let why_off = std::fs::read_to_string(self.history.opened().off_file());
        warnings.extend(why_off.map(|why| format!("checkpoints are off: {why}")));
        let mut seen = std::collections::HashSet::new();
        warnings.retain(|warning| seen.insert(warning.clone()));
        warnings
    }

    fn restore(
        &self,
        goal: Goal<'_>,
        options: RestoreOptions,
        is_meant: impl Fn(&Reversal) -> bool,
    ) -> Result<Restored, CheckpointError> {
        if let Some(finished) = self.history.take_finished(is_meant)? {
            return Ok(finished);
        }
        // The user's own `git gc` may have dropped objects that are about to be needed again, and only a scan tells.
        if self.read(|_, timeline| Ok(timeline.operations.iter().any(|it| it.header.touches_git)))?
            && let Err(error) = self.save()
        {
            self.history.notify(format!("git's latest changes could not be saved: {error}"));
        }
        self.history.restore(goal, options)
    }

    fn require_history(&self) -> Result<(), CheckpointError> {
        if self.history.exists() { Ok(()) } else { Err(CheckpointError::not_found(NO_STEPS)) }
    }

    pub(crate) fn read<T>(
        &self,
        work: impl FnOnce(&mut Locked<'_>, &Timeline) -> Result<T, CheckpointError>,
    ) -> Result<T, CheckpointError> {
        self.require_history()?;
        let opened = self.history.opened();
        let mut locked = self.history.lock(&opened)?;
        let timeline = locked.log().timeline()?;
        if !timeline.damaged.is_empty() {
            self.history
                .notify(format!("the history may have gaps: {} of its records are damaged", timeline.damaged.len()));
        }
        work(&mut locked, &timeline)
    }

    /// Records what jobs and killed calls have changed, and tells whether that worked.
    ///
    /// A running call's changes so far become a step only if files are about to be restored, since that splits its step.
    pub(crate) fn record_pending(&self, will_restore: bool) -> bool {
        let opened = self.history.opened();
        // An earlier release may have left a killed call, which only shows once its history is here.
        if !self.history.exists() || self.history.lock(&opened).is_err() {
            return true;
        }
        match opened.activity.survey().cause {
            Cause::User => return true,
            Cause::Call(_) if !will_restore => return true,
            Cause::Call(call) => {
                self.history.notify(format!("a call of `{}` is still running, and may change more", call.tool))
            }
            Cause::Lost(..) | Cause::Jobs => {}
        }
        let scanned = self.history.scan(&opened, &mut opened.scanner.lock(), None);
        scanned
            .inspect_err(|error| self.history.notify(format!("the latest changes could not be recorded: {error}")))
            .is_ok()
    }
}
