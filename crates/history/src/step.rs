//! A step, as a user sees it.

use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};
use std::{fmt, io};

use serde::{Serialize, Serializer};
use toolcrib_fs::raw_path::{self, RawName};
use toolcrib_text::{clip, one_line};

use crate::git::{Commit, GitChange};
use crate::net::{Net, NetChange};
use crate::operation::{Action, Call};
use crate::store::{Locked, Log};
use crate::timeline::{Operation, Timeline};
use crate::version::{ChangeKind, Role};

const MAX_NAME_CHARS: usize = 160;
const MAX_GIT_CHANGES_NAMED: usize = 5;

/// One call that changed files or git, or what changed while only background jobs ran.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// Counts from 1, and is never used again in this workspace.
    #[serde(rename = "step")]
    pub number: u64,
    /// When it was recorded, in UTC, as in `2026-01-31T12:00:00Z`.
    pub time: String,
    /// The client or the model that made the call, if that is known.
    pub author: Option<String>,
    /// The id of the conversation that the call was part of.
    pub conversation: Option<String>,
    /// The id of the call, as in the audit log.
    pub call: Option<String>,
    /// The tool that was called. `None` if the step is nobody's.
    pub tool: Option<String>,
    /// What it ran, if it ran anything.
    pub command: Option<String>,
    /// What it changed, by path.
    pub files: Vec<FileChange>,
    /// What it did to branches, tags and the rest of git's state.
    pub git: Vec<GitChange>,
    /// The commits that it made.
    pub commits: Vec<Commit>,
    /// Whether a rewind or an undo has taken it back.
    #[serde(rename = "taken_back")]
    pub is_taken_back: bool,
}

/// What happened to one file, link or folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FileChange {
    /// Relative to the workspace, or absolute for an edit outside it.
    #[serde(serialize_with = "raw_path::serialize")]
    pub path: PathBuf,
    /// Where it was, if it has been renamed.
    #[serde(serialize_with = "serialize_origin", skip_serializing_if = "Option::is_none")]
    pub from: Option<PathBuf>,
    /// What happened.
    #[serde(rename = "change")]
    pub kind: ChangeKind,
    /// Whether it is a folder.
    #[serde(rename = "folder")]
    pub is_folder: bool,
    /// Whether git ignores it.
    #[serde(rename = "ignored")]
    pub is_ignored: bool,
    /// Whether both versions are in the store. A file that is too large, or cannot be read, may not be.
    #[serde(rename = "saved")]
    pub is_saved: bool,
    /// Whether what was there before is gone for good, and cannot be rebuilt.
    #[serde(rename = "lost")]
    pub is_lost: bool,
}

/// A rewind, an undo or a redo that the user has made.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reversal {
    /// When, as for a [`Step`].
    pub time: String,
    /// `rewind`, `undo` or `redo`.
    pub command: &'static str,
    /// The steps that it took back, or brought back.
    pub steps: Vec<u64>,
    /// The paths that it was confined to, if any.
    #[serde(serialize_with = "serialize_paths", skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<PathBuf>,
    /// The number of the last step before it.
    pub after_step: u64,
}

impl Step {
    /// `None` if its operations come to nothing.
    pub(crate) fn of(log: &Log, operations: &[Operation]) -> io::Result<Option<Self>> {
        let [first, .., last] = [operations.first(), operations.last()].map(|it| it.map(|operation| &operation.header));
        let (Some(first), Some(last)) = (first, last) else { return Ok(None) };
        let mut net = Net::default();
        for operation in operations {
            net.add(log.effects(operation.id)?, &mut |_, _, _| None);
        }
        // An edit stays an edit, whatever a formatter ran after it.
        let call = if first.action == Action::Edit { first.call.as_ref() } else { last.call.as_ref() };
        let step = Self {
            number: last.last_step,
            time: format_time(first.time),
            author: call.and_then(|call| call.author.clone()),
            conversation: call.and_then(|call| call.conversation.clone()),
            call: call.map(|call| call.id.clone()),
            tool: call.map(|call| call.tool.clone()),
            command: call.and_then(|call| call.command.clone()),
            files: FileChange::all_of(&net),
            git: net.git(),
            commits: net.commits,
            is_taken_back: operations.iter().all(|operation| operation.is_taken_back),
        };
        Ok((!step.files.is_empty() || !step.git.is_empty()).then_some(step))
    }

    /// All that a call has changed, as one step even if other calls' steps lie between its parts.
    pub(crate) fn of_call(locked: &mut Locked<'_>, call: &Call) -> io::Result<Option<Self>> {
        let start = call.started.unwrap_or(0) / 1_000_000_000;
        let ids = (1..=locked.log().last_id()?).rev();
        let log = locked.log();
        let since_start =
            ids.map_while(|id| Some((id, log.header(id).ok()?))).take_while(|(_, it)| i64::from(it.time) >= start);
        let mut headers: Vec<_> =
            since_start.filter(|(_, it)| it.call.as_ref().is_some_and(|own| own.id == call.id)).collect();
        headers.reverse();
        Self::of(log, &Timeline::new(headers, Vec::new()).operations)
    }

    /// Names up to `max_names` of the files in one line and counts the rest, and then names what happened in git.
    ///
    /// It only counts the files that `may_name` refuses. Those that were not saved come first. A folder is named only if
    /// nothing in it is.
    pub fn summary(&self, max_names: usize, may_name: impl Fn(&Path) -> bool) -> String {
        let mut shown = FileChange::without_parents(&self.files);
        shown.sort_by_key(|file| (!file.is_lost, file.is_saved));
        let is_nameable = |file: &&&FileChange| may_name(&file.path) && file.from.as_deref().is_none_or(&may_name);
        let named = shown.iter().filter(is_nameable).take(max_names);
        let names: Vec<_> = named.map(|file| clip(&file.to_string(), MAX_NAME_CHARS).into_owned()).collect();
        let files = match (names.join(", "), shown.len() - names.len()) {
            (names, 0) => names,
            (names, 1) if names.is_empty() => "1 file".to_owned(),
            (names, others) if names.is_empty() => format!("{others} files"),
            (names, others) => format!("{names} and {others} more"),
        };
        let git =
            self.git.iter().take(MAX_GIT_CHANGES_NAMED).map(|it| clip(&it.to_string(), MAX_NAME_CHARS).into_owned());
        let more = self.git.len().checked_sub(MAX_GIT_CHANGES_NAMED).filter(|&more| more > 0);
        let parts = [files].into_iter().filter(|files| !files.is_empty()).chain(git);
        parts.chain(more.map(|more| format!("{more} more in git"))).collect::<Vec<_>>().join(", ")
    }
}

impl FileChange {
    /// A folder that has moved stands for the files in it.
    pub(crate) fn all_of(net: &Net) -> Vec<Self> {
        let own_changes = net.changes().into_iter().filter(|it| !it.has_moved_with_folder || !it.change.is_idle());
        let mut all: Vec<Self> = own_changes
            .map(|it| Self::from(&NetChange { from: it.from.filter(|_| !it.has_moved_with_folder), ..it }))
            .collect();
        all.extend(net.renames.iter().map(|rename| Self {
            path: rename.to.clone(),
            from: Some(rename.from.clone()),
            kind: ChangeKind::Renamed,
            is_folder: rename.is_folder,
            is_ignored: false,
            is_saved: true,
            is_lost: false,
        }));
        all.sort_by(|one, other| one.path.cmp(&other.path));
        all
    }

    /// Leaves out each folder that has only come or gone with something in it. `files` are in the order of their paths.
    pub fn without_parents(files: &[Self]) -> Vec<&Self> {
        let origins: std::collections::HashSet<&Path> =
            files.iter().flat_map(|it| &it.from).flat_map(|it| it.ancestors()).collect();
        let is_parent = |place: usize, file: &Self| {
            let has_changes_inside = files.get(place + 1).is_some_and(|next| next.path.starts_with(&file.path));
            file.is_folder
                && matches!(file.kind, ChangeKind::Created | ChangeKind::Deleted)
                && file.is_saved
                && (has_changes_inside || origins.contains(&*file.path))
        };
        files.iter().enumerate().filter(|&(place, file)| !is_parent(place, file)).map(|(_, file)| file).collect()
    }
}

impl From<&NetChange> for FileChange {
    fn from(NetChange { change, from, .. }: &NetChange) -> Self {
        let kind = ChangeKind::of(!change.before.is_absent(), !change.after.is_absent());
        Self {
            path: change.path.clone(),
            from: from.clone(),
            kind: if from.is_some() { ChangeKind::Renamed } else { kind },
            is_folder: if kind == ChangeKind::Deleted { &change.before } else { &change.after }.is_folder(),
            is_ignored: change.role == Role::Data || change.role.is_rebuildable(),
            is_saved: !change.is_final() && !change.after.is_unsaved(),
            is_lost: change.is_final() && !change.role.is_rebuildable(),
        }
    }
}

/// As in `a.txt`, `src/ (new)`, `notes.md (deleted)` or `api/ → backend/`. It is one line, and safe for a terminal.
impl fmt::Display for FileChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.is_folder { "/" } else { "" };
        if let Some(from) = &self.from {
            write!(f, "{}{slash} → ", one_line(from))?;
        }
        write!(f, "{}{slash}", one_line(&self.path))?;
        let caveat = match self {
            Self { is_lost: true, .. } => Some("not saved: what it held is lost"),
            Self { is_saved: false, is_ignored: true, kind: ChangeKind::Deleted, .. } => Some("has to be rebuilt"),
            Self { is_saved: false, .. } => Some("unreadable or too large to save"),
            _ => None,
        };
        let remarks: Vec<_> = self.kind.remark().into_iter().chain(caveat).collect();
        if remarks.is_empty() { Ok(()) } else { write!(f, " ({})", remarks.join(", ")) }
    }
}

impl Reversal {
    pub(crate) fn of(timeline: &Timeline, Operation { header, .. }: &Operation) -> Option<Self> {
        let (command, action) = match &header.action {
            Action::Rewind(_) => ("rewind", &header.action),
            Action::Undo(_) => ("undo", &header.action),
            Action::Redo(reversal) => ("redo", &timeline.get(*reversal)?.header.action),
            _ => return None,
        };
        let paths = match action {
            Action::Rewind(rewind) => rewind.paths.iter().cloned().map(PathBuf::from).collect(),
            _ => Vec::new(),
        };
        let steps = timeline.steps_of(&action.reverses());
        Some(Self { time: format_time(header.time), command, steps, paths, after_step: header.last_step })
    }
}

fn format_time(seconds: u32) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds.into())).to_string()
}

fn serialize_origin<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(RawName::from).serialize(serializer)
}

fn serialize_paths<S: Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| RawName::from(path.as_path())))
}
