//! Rewind, undo and redo. Each chooses operations, has them planned, and adds what it does to the log as one more.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

use serde::Serialize;
use toolcrib_fs::{Wait, random_id};
use toolcrib_text::one_line;

use crate::error::{CheckpointError, CheckpointErrorKind};
use crate::execute::execute;
use crate::git::GitChange;
use crate::history::History;
use crate::net::Net;
use crate::operation::{Action, Call, Effects, OperationId, Rewind};
use crate::plan::{Plan, Request};
use crate::selection::{Selection, Steps};
use crate::step::{FileChange, Reversal};
use crate::store::Locked;
use crate::timeline::{Operation, Timeline, is_among};

const MAX_NAMED: usize = 50;

/// How to rewind or redo. The default refuses if files have changed since.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct RestoreOptions {
    is_forced: bool,
    is_dry_run: bool,
}

impl RestoreOptions {
    /// Goes ahead over later changes, which are saved first. A rewind then takes back nobody's steps too.
    pub fn force(self, is_forced: bool) -> Self {
        Self { is_forced, ..self }
    }

    /// Only says what it would do.
    pub fn dry_run(self, is_dry_run: bool) -> Self {
        Self { is_dry_run, ..self }
    }
}

/// What a rewind or a redo did, or in a dry run would do.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// The steps that were taken back, or stand again.
    pub steps: Vec<u64>,
    /// What it did to each path.
    pub files: Vec<FileChange>,
    /// What it did to git.
    pub git: Vec<GitChange>,
    /// What should have come back, and could not. The rest has.
    pub lost: Vec<String>,
    /// What else the user should know, such as why each of those is lost.
    pub notes: Vec<String>,
}

/// What is asked for.
#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    Rewind(&'a Selection),
    /// The operations of this edit.
    Undo(OperationId),
    Redo,
}

/// A plan, with what the log is to say of it.
struct Proposal {
    action: Action,
    plan: Plan,
    steps: Vec<u64>,
}

impl Proposal {
    fn paths(&self) -> HashSet<PathBuf> {
        self.plan.effects.changes().map(|change| change.path.clone()).collect()
    }
}

impl History {
    pub(crate) fn restore(&self, goal: Goal<'_>, options: RestoreOptions) -> Result<Restored, CheckpointError> {
        if self.is_read_only {
            return Err(CheckpointError::new(CheckpointErrorKind::Io, "this history can only be read from here"));
        }
        let opened = self.opened();
        let mut locked = self.lock(&opened)?;
        let timeline = locked.log().timeline()?;
        let mut proposal = propose(&mut locked, &timeline, goal, options)?;
        if options.is_dry_run {
            return Ok(Restored::of(proposal.plan, proposal.steps));
        }

        // The locks on files come before the one on the store.
        let _content_in_use = opened.store.hold_content()?;
        drop(locked);
        let locked_paths = proposal.paths();
        let files: Vec<PathBuf> = locked_paths.iter().map(|path| self.root().join(path)).collect();
        let locks = self.lock_files(&files, &Wait::default())?;
        let mut locked = self.lock(&opened)?;
        if locked.log().last_id()? != timeline.last_id() {
            let timeline = locked.log().timeline()?;
            proposal = propose(&mut locked, &timeline, goal, options)?;
            if !proposal.paths().is_subset(&locked_paths) {
                let message = "nothing was changed, since another process has just added a step. Look at `history`";
                return Err(CheckpointError::not_found(message));
            }
        }
        execute(&mut locked, proposal.action.clone(), None, &proposal.plan.effects, &locks)?;
        if matches!(goal, Goal::Redo) {
            keep_overwritten(&mut locked, &mut proposal.plan)?;
        }
        Ok(Restored::of(proposal.plan, proposal.steps))
    }

    /// What this process has just finished for one that was killed, if that is what `is_meant` asks for again.
    pub(crate) fn take_finished(
        &self,
        is_meant: impl Fn(&Reversal) -> bool,
    ) -> Result<Option<Restored>, CheckpointError> {
        let opened = self.opened();
        let mut locked = self.lock(&opened)?;
        let Some(id) = opened.finished.lock().take() else { return Ok(None) };
        let timeline = locked.log().timeline()?;
        let Some(reversal) = timeline.get(id).and_then(|it| Reversal::of(&timeline, it)).filter(is_meant) else {
            return Ok(None);
        };
        let plan = Plan { effects: locked.log().effects(id)?, ..Plan::default() };
        Ok(Some(Restored::of(plan, reversal.steps)))
    }
}

fn propose(
    locked: &mut Locked<'_>,
    timeline: &Timeline,
    goal: Goal<'_>,
    options: RestoreOptions,
) -> Result<Proposal, CheckpointError> {
    let proposal = match goal {
        Goal::Rewind(selection) => propose_rewind(locked, timeline, selection, options.is_forced)?,
        Goal::Undo(edit) => propose_undo(locked, timeline, edit)?,
        Goal::Redo => propose_redo(locked, timeline, options.is_forced)?,
    };
    if options.is_forced || !proposal.plan.has_conflicts() {
        return Ok(proposal);
    }
    let (command, forced) = match goal {
        Goal::Undo(edit) => return Err(undo_refusal(timeline, edit, &proposal.plan)),
        Goal::Redo => ("redo".to_owned(), propose_redo(locked, timeline, true)?),
        Goal::Rewind(selection) => {
            let command = match (&selection.steps, proposal.steps.first()) {
                (Steps::Last | Steps::From(_), Some(first)) if selection.paths.is_empty() => format!("rewind {first}"),
                _ => "rewind …".to_owned(),
            };
            (command, propose_rewind(locked, timeline, selection, true)?)
        }
    };
    Err(refusal(&proposal.plan, &forced.plan, &command))
}

fn propose_rewind(
    locked: &mut Locked<'_>,
    timeline: &Timeline,
    selection: &Selection,
    is_forced: bool,
) -> Result<Proposal, CheckpointError> {
    let is_selective = matches!(selection.steps, Steps::Only(_) | Steps::Conversation(_));
    let steps = selection.resolve(locked, timeline, true)?;
    let standing = steps.iter().copied().flatten().filter(|operation| operation.stands_for(&selection.paths));
    let is_wanted = |operation: &&Operation| is_forced || is_selective || operation.header.call.is_some();
    let (wanted, passed_over): (Vec<_>, Vec<_>) = standing.partition(is_wanted);
    let [wanted, passed_over] = [wanted, passed_over].map(|all| all.iter().map(|it| it.id).collect::<Vec<_>>());

    if matches!(selection.steps, Steps::Last) && timeline.damaged.last() > wanted.last().max(passed_over.last()) {
        let message = "nothing was changed, since the record of a later step is damaged. Give the number of a step";
        return Err(CheckpointError::new(CheckpointErrorKind::Io, message));
    }
    let nobodys = timeline.steps_of(&passed_over).iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
    if wanted.is_empty() && !passed_over.is_empty() {
        let message = format!(
            "nothing was changed: step {nobodys} is what changed while only background jobs ran, which may be your own \
             work. `rewind --force` takes it back, and `rewind STEP` takes back an earlier step and leaves it"
        );
        return Err(CheckpointError::new(CheckpointErrorKind::Conflict, message));
    }

    let paths = with_origins(locked, &wanted, &selection.paths)?;
    let request = Request { operations: wanted, paths, is_selective, is_forced, is_undo: false };
    let mut plan = Plan::new(locked, timeline, &request)?;
    let [paths, left] = [&request.paths, &plan.left].map(|all| all.iter().map(|path| path.as_path().into()).collect());
    let action =
        Action::Rewind(Rewind { whole: plan.whole.clone(), partly: plan.partly.clone(), paths, left, is_selective });
    let steps = timeline.steps_of(&action.reverses());
    if steps.is_empty() {
        let which = if selection.paths.is_empty() { "" } else { " for those paths" };
        return Err(CheckpointError::not_found(format_args!("there is no step to take back{which}")));
    }
    if !plan.left.is_empty() {
        plan.notes
            .push(format!("`rewind {} -- PATH` tries again, and with --force goes over a later change", steps[0]));
    }
    if !passed_over.is_empty() {
        plan.notes.push(format!(
            "what changed while only background jobs ran stays (step {nobodys}); only --force takes it back"
        ));
    }
    Ok(Proposal { action, plan, steps })
}

/// The paths, and those that files were moved to them from. Half of a move would leave neither file.
fn with_origins(locked: &mut Locked<'_>, operations: &[OperationId], paths: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let mut all = paths.to_vec();
    for &id in operations.iter().rev().filter(|_| !paths.is_empty()) {
        let mut moves = Net::of(locked.log().effects(id)?).moved_files();
        moves.retain(|it| is_among(&all, &it.to) && !is_among(&all, &it.from));
        all.extend(moves.into_iter().map(|it| it.from));
    }
    Ok(all)
}

fn propose_undo(locked: &mut Locked<'_>, timeline: &Timeline, edit: OperationId) -> Result<Proposal, CheckpointError> {
    // It was chosen before its files were locked, and the user may not have seen what came since. It is no conflict,
    // since skipping or forcing would be the wrong remedy.
    if timeline.last_undoable().is_none_or(|last| last.id != edit) {
        let message = "nothing was undone: another process has just made an edit or taken one back";
        return Err(CheckpointError::not_found(message));
    }
    let belongs = |operation: &&Operation| operation.id == edit || operation.header.action == Action::Amendment(edit);
    let operations = timeline.standing().filter(belongs).map(|operation| operation.id).collect();
    let request = Request { operations, is_undo: true, ..Request::default() };
    let mut plan = Plan::new(locked, timeline, &request)?;
    for &amendment in &request.operations[1..] {
        let effects = locked.log().effects(amendment)?;
        let note = |path| format!("{} changed while a hook ran; `redo` brings back what it held", one_line(path));
        plan.notes.extend(effects.changes().map(|change| note(&change.path)));
    }
    Ok(Proposal { steps: timeline.steps_of(&request.operations), action: Action::Undo(request.operations), plan })
}

fn propose_redo(locked: &mut Locked<'_>, timeline: &Timeline, is_forced: bool) -> Result<Proposal, CheckpointError> {
    let last = timeline.standing().rfind(|it| matches!(it.header.action, Action::Rewind(_) | Action::Undo(_)));
    let last = last.ok_or_else(|| CheckpointError::not_found("there is no rewind to take back"))?;
    let plan = Plan::new(locked, timeline, &Request { operations: vec![last.id], is_forced, ..Request::default() })?;
    Ok(Proposal { action: Action::Redo(last.id), plan, steps: timeline.steps_of(&last.header.action.reverses()) })
}

/// Nothing takes back a redo, so the work that it has overwritten needs a step to come back by.
fn keep_overwritten(locked: &mut Locked<'_>, plan: &mut Plan) -> Result<(), CheckpointError> {
    let overwritten: Vec<_> =
        plan.effects.changes().filter(|it| plan.changed_files.contains_key(&it.path)).cloned().collect();
    if !overwritten.is_empty() {
        let id =
            locked.log().append(Action::Scan, Some(&Call::new(&random_id(), "redo")), &Effects::of(overwritten))?;
        let step = locked.log().header(id)?.last_step;
        plan.notes.push(format!("what it overwrote is step {step}, which `rewind` takes back"));
    }
    Ok(())
}

fn refusal(plan: &Plan, forced: &Plan, command: &str) -> CheckpointError {
    let mut message = "nothing was changed, because".to_owned();
    if !plan.objections.is_empty() {
        message += &format!(" git has moved on since:{}\n", list(plan.objections.iter().cloned()));
        message += if plan.changed_files.is_empty() { "" } else { "and because" };
    }
    if !plan.changed_files.is_empty() {
        message += &format!(" something else has changed these files since:{}\n", list_changed_files(plan));
    }
    message += &format!("`{command} --force` goes ahead, and saves what it replaces.");

    let planned: HashSet<_> = plan.effects.changes().filter(|it| !it.is_idle()).map(|it| &it.path).collect();
    let mut further = FileChange::all_of(&Net::of(forced.effects.clone()));
    further.retain(|file| !planned.contains(&file.path) && file.from.is_none());
    let mut further: Vec<_> = FileChange::without_parents(&further).iter().map(|file| one_line(&file.path)).collect();
    further.extend(forced.effects.git.iter().filter(|it| !plan.effects.git.contains(it)).map(GitChange::subject));
    if !further.is_empty() {
        message += &format!(" It also takes back these, which may be your own work:{}", list(further.into_iter()));
    }
    CheckpointError::new(CheckpointErrorKind::Conflict, message)
}

fn undo_refusal(timeline: &Timeline, edit: OperationId, plan: &Plan) -> CheckpointError {
    let tool = timeline.get(edit).and_then(|edit| edit.header.call.as_ref()).map_or("", |call| &call.tool);
    let name = plan.changed_files.keys().next().map(|path| one_line(path)).unwrap_or_default();
    let message = format!("Nothing was undone: {name} has changed since that call of {tool}.");
    CheckpointError::new(CheckpointErrorKind::Conflict, message)
}

pub(crate) fn list_changed_files(plan: &Plan) -> String {
    list(plan.changed_files.iter().map(|(path, lines)| match lines {
        Some(lines) => format!("{}\n    {}", one_line(path), lines.replace('\n', "\n    ")),
        None => one_line(path),
    }))
}

/// One on each line, up to a limit.
fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().checked_sub(MAX_NAMED).filter(|&more| more > 0).map(|more| format!("and {more} more"));
    items.take(MAX_NAMED).chain(more).map(|item| format!("\n  {item}")).collect()
}

impl Restored {
    pub(crate) fn of(plan: Plan, steps: Vec<u64>) -> Self {
        let net = Net::of(plan.effects);
        let lost = plan.lost.iter().map(|path| one_line(path)).collect();
        Self { steps, files: FileChange::all_of(&net), git: net.git(), lost, notes: plan.notes }
    }
}
