//! What a sandbox remembers of a workspace from one process to the next.

use std::fs;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use toolcrib_fs::{Quota, Stamp, Stat, Stored, nearest_folder, update_private, workspace_key};

/// Of all workspaces.
const QUOTA: Quota = Quota::new(10_000, 256 << 20);

/// A value in a file of the state folder. Without that folder, or if it cannot be written, the value lasts as long as
/// this does. A file that is not understood counts as the default value.
#[derive(Debug)]
pub(crate) struct Memory<T> {
    file: Option<PathBuf>,
    /// The value, and the file as it was when that was read.
    known: Mutex<(T, Option<Stamp>)>,
}

impl<T: Default + Serialize + DeserializeOwned> Memory<T> {
    /// `name` has the version of the format in it.
    pub(crate) fn new(state_folder: Option<&Path>, workspace: &Path, name: &str) -> Self {
        let file =
            state_folder.map(|state| state.join("sandbox").join(format!("{}.{name}.json", workspace_key(workspace))));
        Self { file, known: Mutex::default() }
    }

    pub(crate) fn read<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        let mut known = self.known.lock();
        if let Some(file) = &self.file
            && let Ok(Some(status)) = Stat::at(file)
            && known.1 != Some(status.stamp())
        {
            let value = fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            *known = (value.unwrap_or_default(), Some(status.stamp()));
        }
        look(&known.0)
    }

    /// Other processes wait meanwhile, so that no change of theirs is lost.
    pub(crate) fn update(&self, change: impl FnOnce(&mut T)) {
        let mut known = self.known.lock();
        let mut change = Some(change);
        if let Some(file) = &self.file {
            let rewrite = |old: Option<Vec<u8>>| {
                if let Some(stored) = old.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
                    known.0 = stored;
                }
                change.take().into_iter().for_each(|change| change(&mut known.0));
                Ok(serde_json::to_vec(&known.0)?)
            };
            let is_new = !file.exists();
            update_private(file, rewrite).ok();
            if is_new {
                QUOTA.evict(Stored::files_in(nearest_folder(file)), |old| fs::remove_file(&old.path).is_ok());
            }
        }
        change.into_iter().for_each(|change| change(&mut known.0));
    }

    /// The change lasts until the file changes.
    pub(crate) fn update_unsaved(&self, change: impl FnOnce(&mut T)) {
        change(&mut self.known.lock().0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A state folder with one old file of this size.
    fn state_with_old_file(bytes: u64) -> (tempfile::TempDir, PathBuf) {
        let state = tempfile::tempdir().unwrap();
        let old = state.path().join("sandbox/old.json");
        fs::create_dir(old.parent().unwrap()).unwrap();
        let file = fs::File::create(&old).unwrap();
        file.set_len(bytes).and_then(|()| file.set_modified(std::time::UNIX_EPOCH)).unwrap();
        (state, old)
    }

    /// Adds a file of one byte.
    fn remember(state: &Path, workspace: &str) {
        Memory::<u8>::new(Some(state), workspace.as_ref(), "test-1").update(|value| *value = 1);
    }

    #[test]
    fn past_256_mb_the_oldest_file_goes() {
        let (state, old) = state_with_old_file((256 << 20) - 1);
        remember(state.path(), "/a");
        assert!(old.exists());
        remember(state.path(), "/b");
        assert!(!old.exists());
    }

    #[test]
    fn past_10_000_files_the_oldest_goes() {
        let (state, old) = state_with_old_file(0);
        let newer = old.with_file_name("newer");
        fs::write(&newer, "").unwrap();
        (2..9999).for_each(|number| fs::hard_link(&newer, old.with_file_name(number.to_string())).unwrap());
        remember(state.path(), "/a");
        assert!(old.exists());
        remember(state.path(), "/b");
        assert!(!old.exists());
    }
}
