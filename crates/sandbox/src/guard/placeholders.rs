//! Empty folders to mount on.
//!
//! Only what exists can be mounted read-only. Editors and agents make these folders by themselves at any time, and the
//! check could not tell that from a command's doing. With a mount there, whatever appears is the user's.
//!
//! Each command has a claim on the folder, and the last to leave removes it. One that a killed process has left is known
//! by its time, which a new file in it would change. It is locked only to come and to go, since an edit in it locks it too.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use toolcrib_fs::Wait;

use crate::backend::set_claim;
use crate::git_use::Intent;

const NAMES: [&str; 3] = [".claude", ".cursor", ".vscode"];
/// After the start of 1970.
const MARK: Duration = Duration::from_secs(1);
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Placeholder {
    path: PathBuf,
    folder: File,
}

impl Placeholder {
    /// A program that starts a project may refuse a folder that is not empty.
    pub(super) fn hold_all(workspace: &Path, intent: &Intent) -> Vec<Self> {
        let is_visible = |entry: fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        if intent.scaffolds && !fs::read_dir(workspace).into_iter().flatten().flatten().any(is_visible) {
            return Vec::new();
        }
        NAMES.iter().filter_map(|name| Self::hold(workspace.join(name))).collect()
    }

    fn hold(path: PathBuf) -> Option<Self> {
        let is_new = fs::create_dir(&path).is_ok();
        let folder = toolcrib_fs::open(&path).ok()?;
        if is_new && folder.set_modified(SystemTime::UNIX_EPOCH + MARK).is_err() {
            fs::remove_dir(&path).ok();
        }
        if !is_marked(&folder) {
            return None;
        }
        let placeholder = Self { path, folder };
        // The last holder may have removed it just now.
        let is_held =
            placeholder.while_locked(|| Ok(set_claim(&placeholder.folder, true).is_ok() && placeholder.is_untouched()));
        is_held.ok()?.then_some(placeholder)
    }

    fn is_untouched(&self) -> bool {
        is_marked(&self.folder) && self.path.is_dir()
    }

    fn while_locked<T>(&self, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        Wait { limit: LOCK_PATIENCE, ..Wait::default() }.lock(&self.folder, &self.path)?;
        let outcome = work();
        // A child that is being started may still have a copy of the descriptor.
        self.folder.unlock().and(outcome)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }
}

fn is_marked(folder: &File) -> bool {
    let is_it = |status: fs::Metadata| status.is_dir() && status.modified().ok() == Some(SystemTime::UNIX_EPOCH + MARK);
    folder.metadata().is_ok_and(is_it)
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        let leave = || {
            let has_other_holders = set_claim(&self.folder, false)?;
            if has_other_holders || !self.is_untouched() { Ok(()) } else { fs::remove_dir(&self.path) }
        };
        self.while_locked(leave).ok();
    }
}
