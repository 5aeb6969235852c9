//! Empty folders to mount on.
//!
//! Only what exists can be mounted read-only. Editors and agents make these folders by themselves at any time, and the
//! check could not tell that from a command's doing. With a mount there, whatever appears is the user's.
//!
//! Each command holds a shared lock on the folder, and the last to leave removes it. One that a killed process has left
//! is known by its time, which a new file in it would change.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::git_use::Intent;

const NAMES: [&str; 3] = [".claude", ".cursor", ".vscode"];
/// After the start of 1970.
const MARK: Duration = Duration::from_secs(1);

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
        // The last holder may have removed it just now.
        let is_held = is_marked(&folder) && folder.try_lock_shared().is_ok() && path.is_dir();
        is_held.then(|| Self { path, folder })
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
        if self.folder.try_lock().is_ok() && is_marked(&self.folder) {
            fs::remove_dir(&self.path).ok();
        }
        // A child that is being started may still have a copy of the descriptor.
        self.folder.unlock().ok();
    }
}
