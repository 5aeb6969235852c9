//! Making an edit, and recording it.
//!
//! An edit knows its files and their bytes, so it needs no look at the workspace. Both versions are saved and the
//! operation is written down before any file changes. If that fails, so does the edit.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fmt, io};

use toolcrib_fs::{EditLocks, Wait, random_id};

use crate::activity::Cause;
use crate::disk::{Reader, Save, shorten};
use crate::file_edit::{FileAttributes, FileEdit, FileState};
use crate::git::Layout;
use crate::history::History;
use crate::operation::{Action, Call, Effects, OperationId};
use crate::store::{Locked, Record, top_folder};
use crate::timeline::{Operation, Timeline};
use crate::version::{CHUNK_BYTES, Change, ChunkId, Role, SavedFile, Version};
use crate::write::{Failure, Supply, Writer};
use toolcrib_fs::Stat;

/// An edit in the history.
#[derive(Clone, Copy, Debug)]
pub struct EditId(OperationId);

/// Why an edit was not made. It displays as sentences for the model.
#[derive(Debug)]
pub struct EditError(String);

impl History {
    /// Waits until no other edit has any of `files`. It blocks. They have to be locked before they are loaded.
    pub fn lock_files(&self, files: &[PathBuf], wait: &Wait) -> io::Result<EditLocks> {
        let gate = top_folder(&self.state_folder);
        let has_gate = toolcrib_fs::create_private_folder(&gate).is_ok();
        EditLocks::acquire(files, has_gate.then_some(&gate), wait)
    }

    /// Makes all of the edits or none, as one operation of `call`. It blocks.
    ///
    /// It gives `None` if they are not on record: nothing has changed, or the state folder is not writable.
    pub fn edit(&self, call: &Call, edits: &[FileEdit], locks: &EditLocks) -> Result<Option<EditId>, EditError> {
        if !edits.iter().any(FileEdit::is_changed) {
            return Ok(None);
        }
        let opened = self.opened();
        // What a running command has done to these files so far has to be on record first.
        if !matches!(opened.activity.survey().cause, Cause::User) && !opened.off_file().exists() {
            let _ = self.scan(&opened, &mut opened.scanner.lock(), None);
        }
        let id = match self.lock(&opened) {
            Ok(mut locked) => record_and_write(&mut locked, call, edits, locks)?,
            // With a home folder that is never writable, as in some containers, edits still have to work.
            Err(error)
                if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem) =>
            {
                self.notify(format!("edits cannot be undone: the history cannot be written: {}", error.kind()));
                return edit_unrecorded(edits, locks).map(|()| None);
            }
            Err(error) => return Err(EditError::of_record(error)),
        };
        // The first write may have given the folder another identity.
        self.opened();
        Ok(Some(EditId(id)))
    }

    /// Takes what has become of the files of one call's `edits` for part of them, and gives those that differ. It blocks.
    ///
    /// That is for a formatter in a hook, whose work `undo` then takes back with the edit.
    pub fn amend(&self, edits: &[EditId]) -> io::Result<Vec<PathBuf>> {
        let opened = self.opened();
        let locked = &mut self.lock(&opened)?;
        let mut amended = Vec::new();
        // A file that the call wrote twice belongs to the later edit.
        let mut seen = HashSet::new();
        for &EditId(id) in edits.iter().rev() {
            let mut changes = Vec::new();
            for written in
                locked.log().effects(id)?.changes().filter(|it| !it.after.is_folder() && seen.insert(it.path.clone()))
            {
                let now = save_file(locked, &written.path)?;
                changes.extend(
                    Some(Change::new(&written.path, written.after.clone(), now, Role::Source))
                        .filter(|it| !it.is_idle()),
                );
            }
            if changes.is_empty() {
                continue;
            }
            let timeline = locked.log().timeline()?;
            // It may have been undone meanwhile, and must not come back.
            let Some(edit) = timeline.get(id).filter(|edit| !edit.is_taken_back) else { continue };
            let of_others = paths_changed_by_others(locked, &timeline, edit)?;
            changes.retain(|change| !of_others.contains(&change.path));
            if changes.is_empty() {
                continue;
            }
            amended.extend(changes.iter().map(|change| self.root().join(&change.path)));
            let (call, effects) = (locked.log().header(id)?.call, Effects::of(changes));
            locked.content().sync()?;
            locked.log().append(Action::Amendment(id), call.as_ref(), &effects)?;
            locked.note_seen(&Record::after(&effects.stages))?;
        }
        Ok(amended)
    }
}

/// What another call or a rewind has changed since an edit. Taking that edit back must not take their work along.
fn paths_changed_by_others(
    locked: &mut Locked<'_>,
    timeline: &Timeline,
    edit: &Operation,
) -> io::Result<HashSet<PathBuf>> {
    let mut paths = HashSet::new();
    for later in timeline.operations.iter().filter(|operation| operation.id > edit.id) {
        let is_anothers = match &later.header.call {
            Some(call) => edit.header.call.as_ref().is_none_or(|own| own.id != call.id),
            None => later.header.action != Action::Scan,
        };
        if is_anothers {
            paths.extend(locked.log().effects(later.id)?.changes().map(|change| change.path.clone()));
        }
    }
    Ok(paths)
}

/// Makes all of the edits or none, for a host that keeps no history. It blocks.
pub fn edit_unrecorded(edits: &[FileEdit], locks: &EditLocks) -> Result<(), EditError> {
    let (root, temp_id) = (Path::new("/"), random_id());
    let (changes, supply) =
        changes_of(edits, root, &mut |bytes| Ok(ChunkId::of(bytes))).map_err(EditError::of_record)?;
    Writer::new(root, &temp_id, supply, locks).write(&changes).map_err(|failure| EditError::of(&failure, edits, root))
}

fn record_and_write(
    locked: &mut Locked<'_>,
    call: &Call,
    edits: &[FileEdit],
    locks: &EditLocks,
) -> Result<OperationId, EditError> {
    let root = &locked.store.root;
    let mut write_down = || {
        let (changes, supply) = changes_of(edits, root, &mut |bytes| locked.content().save(bytes))?;
        let heads = Layout::of(root).heads(changes.iter().map(|change| &*change.path), Default::default());
        let effects = Effects { heads, ..Effects::of(changes) };
        let header = locked.log().next_header(Action::Edit, Some(call), &effects)?;
        // One replacement is safe by itself. Anything else relies on the record, even after a power cut.
        let changed: Vec<_> = edits.iter().filter(|edit| edit.is_changed()).collect();
        let needs_sync = changed.len() > 1 || changed.iter().any(|edit| edit.is_at_risk());
        if needs_sync {
            locked.content().sync()?;
        }
        let pending = locked.log().begin(header, &effects)?;
        if needs_sync {
            pending.sync()?;
        }
        Ok((pending, effects, supply))
    };
    let (pending, effects, supply) = write_down().map_err(EditError::of_record)?;

    let written = Writer::new(root, &pending.header.temp_id, supply, locks).write(effects.stages[0].changes());
    if let Err(failure) = written {
        // What is half done stays on record, so that it can be undone.
        let _ = if failure.stuck.is_empty() {
            locked.log().abandon(pending)
        } else {
            locked.log().finish(pending).map(drop)
        };
        return Err(EditError::of(&failure, edits, root));
    }
    // If any of these fails, the record stays pending, and is settled as after a kill.
    let _ = locked.note_seen(&Record::after(&effects.stages));
    let id = locked.log().finish(pending).unwrap_or_default();
    let _ = locked.tidy_if_due(&[id]);
    Ok(id)
}

/// In the order of their paths, with the folders that have to be made.
pub(crate) fn changes_of<'a>(
    edits: &'a [FileEdit],
    root: &Path,
    save: Save<'_>,
) -> io::Result<(Vec<Change>, Supply<'a>)> {
    let mut supply = Supply::default();
    let mut changes = BTreeMap::new();
    for edit in edits.iter().filter(|edit| edit.is_changed()) {
        let before = version_of(&edit.before, edit.shared_inode(), save, &mut supply)?;
        // A dependency's other names are in a cache that all of the user's projects share.
        let stays_shared = edit.shared_inode().filter(|_| !toolcrib_tree::is_in_dependencies(root, &edit.path));
        let after = version_of(&edit.after, stays_shared, save, &mut supply)?;
        changes.insert(&*edit.path, Change::new(shorten(&edit.path, root), before, after, Role::Source));
    }
    for edit in edits.iter().filter(|edit| edit.is_changed() && edit.after != FileState::Absent) {
        for folder in edit.path.ancestors().skip(1).take_while(|folder| !folder.is_dir()) {
            let new = || Change::new(shorten(folder, root), Version::Absent, Version::Absent, Role::Source);
            let change = changes.entry(folder).or_insert_with(new);
            if change.after.is_absent() {
                change.after = Version::new_folder();
            }
        }
    }
    let mut changes: Vec<Change> = changes.into_values().collect();
    changes.sort_by(|one, other| one.path.cmp(&other.path));
    Ok((changes, supply))
}

fn version_of<'a>(
    state: &'a FileState,
    shared: Option<u64>,
    save: Save<'_>,
    supply: &mut Supply<'a>,
) -> io::Result<Version> {
    let (bytes, model) = match state {
        FileState::Absent => return Ok(Version::Absent),
        FileState::Link(target) => return Ok(Version::Link(target.clone())),
        FileState::File { bytes, attributes: FileAttributes::New { executable } } => {
            (bytes, SavedFile::new(*executable))
        }
        FileState::File { bytes, attributes: FileAttributes::Kept(kept) } => (bytes, SavedFile::with(kept.clone())),
    };
    let chunks = bytes.chunks(CHUNK_BYTES).map(save).collect::<io::Result<Vec<_>>>()?;
    supply.hold(&chunks, bytes);
    Ok(Version::File(SavedFile { size: bytes.len() as u64, chunks, shared, ..model }))
}

pub(crate) fn save_file(locked: &mut Locked<'_>, path: &Path) -> io::Result<Version> {
    let store = locked.store;
    let Some(stat) = Stat::inside(&store.root, path)? else { return Ok(Version::Absent) };
    Reader::default()
        .read(&store.root.join(path), &stat, store.limits.file_bytes, &mut |bytes| locked.content().save(bytes))
}

impl EditError {
    fn of_record(error: io::Error) -> Self {
        Self(format!("Nothing was changed: cannot write the history: {error}."))
    }

    fn of(failure: &Failure, edits: &[FileEdit], root: &Path) -> Self {
        // A folder is known by the file that needed it.
        let name = |path: &Path| {
            let path = root.join(path);
            let edit =
                edits.iter().find(|it| it.path == path).or_else(|| edits.iter().find(|it| it.path.starts_with(&path)));
            edit.map_or_else(|| path.display().to_string(), |edit| edit.name.clone())
        };
        let mut message = format!("Cannot change {}: {}.", name(&failure.path), failure.error);
        for (path, error) in &failure.stuck {
            message += &format!("\n{} was changed, and could not be put back: {error}.", name(path));
        }
        Self(message)
    }
}

impl fmt::Display for EditError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for EditError {}
