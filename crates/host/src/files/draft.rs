//! Changes to files, staged in memory.

use std::collections::{HashMap, HashSet};
use std::fmt::{self};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_core::{ResolvedPath, ToolError};
use toolcrib_history::{FileAttributes, FileEdit, FileState};
use toolcrib_secrets::{MaskedFile, Secrets};

use super::refuse;
use super::stand_ins::StandIns;

/// A draft holds every file that it touches in memory.
const MAX_DRAFT_BYTES: usize = 512 << 20;

/// The files as they would be. Each step sees the result of those before, and none touches the disk.
///
/// Reading and writing go through a symlink to its target. Creating, removing and renaming act on the name itself,
/// so for those the edit has to name [`ResolvedPath::unfollowed`].
///
/// [`Actions::edit`](crate::Actions::edit) hands one to a tool, and then makes all of its changes or none. The draft
/// refuses a file that the edit did not name. It shows a stand-in for each secret, which becomes the value again if it is
/// written back to its own file.
///
/// ```
/// use toolcrib_core::{Context, ToolError};
/// use toolcrib_host::{Actions, Draft};
///
/// async fn release_notes(cx: &Context) -> Result<(), ToolError> {
///     let (next, released) = (cx.resolve("NEXT.md")?, cx.resolve("RELEASED.md")?);
///     let actions = Actions::of(cx);
///     let files = [next.clone(), released.clone()];
///     let stage = move |draft: &mut Draft| {
///         let notes = draft.read(&next)?.ok_or_else(|| ToolError::failed("There is no NEXT.md."))?;
///         draft.write(&released, notes.to_vec())?;
///         draft.write(&next, Vec::new())
///     };
///     actions.edit(files, stage).await
/// }
/// ```
pub struct Draft {
    /// The paths that policy has let through.
    judged: HashSet<PathBuf>,
    own_preview: Option<String>,
    /// In the order in which they were first touched.
    pub(super) slots: Vec<FileEdit>,
    by_path: HashMap<PathBuf, usize>,
    by_inode: HashMap<(u64, u64), usize>,
    removed_links: Vec<PathBuf>,
    /// The mode and owner of each removed file, for a file that is created in its place.
    removed_files: HashMap<PathBuf, FileAttributes>,
    loaded_bytes: usize,
    stand_ins: Option<StandIns>,
}

/// The files as they were when a person saw the preview.
pub(crate) struct Baseline(Vec<FileEdit>);

/// A file that has left its old name, and has no new one yet. Unless it is placed, it is removed.
#[must_use]
pub struct Lifted(FileState, Option<MaskedFile>);

/// What a draft does to the bytes at one real path. `None` is for anything but a regular file.
#[derive(Debug)]
pub struct StagedChange<'a> {
    /// The real path.
    pub path: &'a Path,
    /// What is on disk.
    pub before: Option<&'a [u8]>,
    /// What will be.
    pub after: Option<&'a [u8]>,
}

impl Draft {
    pub(crate) fn of(files: &[ResolvedPath], secrets: &Secrets) -> Self {
        Self {
            judged: files.iter().map(|file| file.real().to_owned()).collect(),
            own_preview: None,
            slots: Vec::new(),
            by_path: HashMap::new(),
            by_inode: HashMap::new(),
            removed_links: Vec::new(),
            removed_files: HashMap::new(),
            loaded_bytes: 0,
            stand_ins: Some(StandIns::new(secrets)),
        }
    }

    /// The file's bytes, or `None` if there is no such file. Anything but a regular file of up to 64 MB is an error.
    pub fn read(&mut self, path: &ResolvedPath) -> Result<Option<Arc<Vec<u8>>>, ToolError> {
        match &self.through_link(path)?.after {
            FileState::Absent => Ok(None),
            FileState::File { bytes, .. } => Ok(Some(bytes.clone())),
            FileState::Link(_) => Err(refuse(path, "it has only now become a symlink")),
        }
    }

    /// Replaces the file's bytes, or creates it with its folders. A read-only file is an error.
    pub fn write(&mut self, path: &ResolvedPath, bytes: Vec<u8>) -> Result<(), ToolError> {
        let slot = self.through_link(path)?;
        require_writable(slot)?;
        let attributes = match &slot.after {
            FileState::File { attributes, .. } => attributes.clone(),
            FileState::Absent => new_file(path)?,
            FileState::Link(_) => return Err(refuse(path, "it has only now become a symlink")),
        };
        slot.after = file(path, bytes, attributes)?;
        Ok(())
    }

    /// Creates a file with its folders. It is an error if anything has that name.
    ///
    /// In place of a file that this draft has removed, it gets that file's mode, owner and attributes.
    pub fn create(&mut self, path: &ResolvedPath, bytes: Vec<u8>) -> Result<(), ToolError> {
        let new = new_file(path)?;
        let attributes = self.removed_files.remove(path.unfollowed().real()).unwrap_or(new);
        self.vacant(path)?.after = file(path, bytes, attributes)?;
        Ok(())
    }

    /// Removes a file, or a symlink and not its target. A missing or read-only file is an error.
    pub fn remove(&mut self, path: &ResolvedPath) -> Result<(), ToolError> {
        if let FileState::File { attributes, .. } = self.take(path)? {
            self.removed_files.insert(path.unfollowed().real().to_owned(), attributes);
        }
        Ok(())
    }

    /// Moves a file, with its mode, owner and attributes. It is an error if anything has the new name.
    pub fn rename(&mut self, from: &ResolvedPath, to: &ResolvedPath) -> Result<(), ToolError> {
        new_file(to)?;
        let moved = self.lift(from)?;
        self.place(moved, to)
    }

    /// The first half of a rename. With two of each half, files can trade names.
    pub fn lift(&mut self, path: &ResolvedPath) -> Result<Lifted, ToolError> {
        let taken = self.take(path)?;
        Ok(Lifted(taken, self.stand_ins.as_ref().and_then(|stand_ins| stand_ins.of(path.unfollowed().real()))))
    }

    /// The second half of a rename.
    pub fn place(&mut self, file: Lifted, to: &ResolvedPath) -> Result<(), ToolError> {
        new_file(to)?;
        self.vacant(to)?.after = file.0;
        if let Some(stand_ins) = &mut self.stand_ins {
            stand_ins.inherit(to.unfollowed().real(), file.1);
        }
        Ok(())
    }

    /// Whether nothing has this name.
    pub fn is_vacant(&mut self, path: &ResolvedPath) -> Result<bool, ToolError> {
        Ok(self.by_name(path)?.after == FileState::Absent)
    }

    /// Each path that has been touched so far.
    pub fn changes(&self) -> impl Iterator<Item = StagedChange<'_>> {
        self.slots.iter().map(|slot| StagedChange {
            path: &slot.path,
            before: slot.before.file_bytes(),
            after: slot.after.file_bytes(),
        })
    }

    /// Lets those who may read the file run it, or lets nobody run it.
    pub fn set_executable(&mut self, path: &ResolvedPath, is_executable: bool) -> Result<(), ToolError> {
        let slot = self.through_link(path)?;
        require_writable(slot)?;
        match &mut slot.after {
            FileState::File { attributes: FileAttributes::New { executable }, .. } => *executable = is_executable,
            FileState::File { attributes: FileAttributes::Kept(kept), .. } if is_executable => {
                kept.mode |= (kept.mode & 0o444) >> 2;
            }
            FileState::File { attributes: FileAttributes::Kept(kept), .. } => kept.mode &= !0o111,
            FileState::Absent | FileState::Link(_) => return Err(refuse(path, "there is no such file")),
        }
        Ok(())
    }

    /// Sets what a person who is asked sees, in place of a plain diff.
    pub fn set_preview(&mut self, text: impl Into<String>) {
        self.own_preview = Some(text.into());
    }

    pub(crate) fn preview(&mut self) -> String {
        self.own_preview.take().unwrap_or_else(|| super::preview::of(&self.slots))
    }

    pub(crate) fn into_baseline(self) -> Baseline {
        Baseline(self.slots)
    }

    /// Checks this draft's files, and takes them off the baseline: a later edit of the call may build on this one.
    pub(crate) fn require_unchanged(&mut self, baseline: &mut Baseline) -> Result<(), ToolError> {
        let own: Vec<FileEdit> = baseline.0.extract_if(.., |slot| self.judged.contains(&slot.path)).collect();
        for approved in &own {
            self.unchanged_slot(approved)?;
        }
        Ok(())
    }

    /// Stages what a person approved on an earlier draft, unless a file has changed since.
    pub(crate) fn repeat(&mut self, approved: Draft) -> Result<(), ToolError> {
        for slot in approved.slots {
            let current = self.unchanged_slot(&slot)?;
            current.after = slot.after;
            if let (Some(own), Some(earlier)) = (&mut self.stand_ins, &approved.stand_ins) {
                own.inherit(&slot.path, earlier.of(&slot.path));
            }
        }
        Ok(())
    }

    /// Ends the staging. From here on, it holds the files' real bytes.
    pub(super) fn restore_secrets(&mut self) -> Result<(), ToolError> {
        self.stand_ins.take().map_or(Ok(()), |stand_ins| stand_ins.restore(&mut self.slots))
    }

    fn unchanged_slot(&mut self, approved: &FileEdit) -> Result<&mut FileEdit, ToolError> {
        let slot = self.slot(&approved.path, &approved.name)?;
        if slot.before != approved.before {
            return Err(refuse(&approved.name, "it changed while the edit waited for approval. Read it again"));
        }
        Ok(slot)
    }

    fn take(&mut self, path: &ResolvedPath) -> Result<FileState, ToolError> {
        let slot = self.by_name(path)?;
        require_writable(slot)?;
        let taken = mem::replace(&mut slot.after, FileState::Absent);
        match taken {
            FileState::Absent => return Err(refuse(path, "there is no such file")),
            FileState::Link(_) => self.removed_links.push(path.given().to_owned()),
            FileState::File { .. } => {}
        }
        Ok(taken)
    }

    fn vacant(&mut self, path: &ResolvedPath) -> Result<&mut FileEdit, ToolError> {
        Some(self.by_name(path)?)
            .filter(|slot| slot.after == FileState::Absent)
            .ok_or_else(|| refuse(path, "it already exists"))
    }

    fn by_name(&mut self, path: &ResolvedPath) -> Result<&mut FileEdit, ToolError> {
        self.at(path.unfollowed().real(), path)
    }

    fn through_link(&mut self, path: &ResolvedPath) -> Result<&mut FileEdit, ToolError> {
        let own = self.by_path.get(path.unfollowed().real()).map(|&place| &self.slots[place]);
        // A link that an earlier step removed no longer leads to its target.
        if own.is_some_and(FileEdit::is_changed) { self.by_name(path) } else { self.at(path.real(), path) }
    }

    fn at(&mut self, real: &Path, path: &ResolvedPath) -> Result<&mut FileEdit, ToolError> {
        let folder = path.given().parent().unwrap_or(path.given());
        if self.removed_links.iter().any(|link| folder.starts_with(link)) {
            return Err(refuse(path, "its folder is a symlink that this same call removes. Use two calls"));
        }
        self.slot(real, &path.to_string())
    }

    fn slot(&mut self, path: &Path, name: &str) -> Result<&mut FileEdit, ToolError> {
        if let Some(&place) = self.by_path.get(path) {
            return Ok(&mut self.slots[place]);
        }
        if !self.judged.contains(path) {
            let why = "it is not among the files that the edit named, so policy has not judged it";
            return Err(ToolError::denied(format_args!("Denied: cannot touch {name}: {why}.")));
        }
        let folder = toolcrib_fs::nearest_folder(path);
        if !folder.canonicalize().is_ok_and(|real| real == folder) {
            return Err(refuse(name, "one of its folders has become a symlink"));
        }
        let mut slot = FileEdit::load(path, name).map_err(|error| refuse(name, error))?;
        if let Some(stand_ins) = &mut self.stand_ins {
            stand_ins.mask(path, &mut slot.before);
            slot.after = slot.before.clone();
        }
        self.loaded_bytes += slot.before.bytes().map_or(0, <[u8]>::len);
        if self.loaded_bytes > MAX_DRAFT_BYTES {
            return Err(refuse(name, format_args!("one call edits at most {} MB of files", MAX_DRAFT_BYTES >> 20)));
        }
        if let Some(twin) = slot.file_id().and_then(|id| self.by_inode.insert(id, self.slots.len())) {
            return Err(refuse(name, format_args!("it is the same file as {}. Use two calls", self.slots[twin].name)));
        }
        self.by_path.insert(path.to_owned(), self.slots.len());
        Ok(self.slots.push_mut(slot))
    }
}

impl fmt::Debug for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.slots.iter().map(|slot| &slot.name)).finish()
    }
}

/// A rename would replace a read-only file without complaint, and the superuser may write to any file.
fn require_writable(slot: &FileEdit) -> Result<(), ToolError> {
    match &slot.before {
        FileState::File { attributes: FileAttributes::Kept(kept), .. } if kept.mode & 0o222 == 0 => {
            Err(refuse(&slot.name, "it is read-only"))
        }
        FileState::File { .. } => toolcrib_fs::require_writable(&slot.path).map_err(|error| refuse(&slot.name, error)),
        FileState::Absent | FileState::Link(_) => Ok(()),
    }
}

fn file(path: &ResolvedPath, bytes: Vec<u8>, attributes: FileAttributes) -> Result<FileState, ToolError> {
    FileState::file(bytes, attributes).map_err(|error| refuse(path, error))
}

fn new_file(path: &ResolvedPath) -> Result<FileAttributes, ToolError> {
    if path.given().as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(refuse(path, "a name that ends in `/` is that of a directory"));
    }
    Ok(FileAttributes::New { executable: false })
}
