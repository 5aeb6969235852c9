//! Stand-ins in a draft.
//!
//! A tool stages its changes on the files as a model sees them, so no diff, hint or preview can show a secret. The values
//! come back once it is done, just before the files are written.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_core::ToolError;
use toolcrib_history::{FileEdit, FileState};
use toolcrib_secrets::{MaskedFile, Secrets};

use super::refuse;

pub(super) struct StandIns {
    secrets: Secrets,
    files: HashMap<PathBuf, MaskedFile>,
    /// What is on disk, of the files that have a secret.
    real_bytes: HashMap<PathBuf, Arc<Vec<u8>>>,
}

impl StandIns {
    pub(super) fn new(secrets: &Secrets) -> Self {
        Self { secrets: secrets.clone(), files: HashMap::new(), real_bytes: HashMap::new() }
    }

    /// Masks a file that has just been loaded.
    pub(super) fn mask(&mut self, path: &Path, loaded: &mut FileState) {
        let file = self.secrets.open(path, loaded.file_bytes().unwrap_or_default());
        if let (FileState::File { bytes, .. }, Some(shown)) = (loaded, file.shown()) {
            self.real_bytes.insert(path.to_owned(), std::mem::replace(bytes, Arc::new(shown.to_vec())));
        }
        self.files.insert(path.to_owned(), file);
    }

    pub(super) fn of(&self, path: &Path) -> Option<MaskedFile> {
        self.files.get(path).cloned()
    }

    /// For a file that takes on the content of another.
    pub(super) fn inherit(&mut self, path: &Path, other: Option<MaskedFile>) {
        if let (Some(file), Some(other)) = (self.files.get_mut(path), other) {
            file.inherit(other);
        }
    }

    pub(super) fn restore(mut self, slots: &mut [FileEdit]) -> Result<(), ToolError> {
        for slot in slots {
            if let (FileState::File { bytes, .. }, Some(real)) = (&mut slot.before, self.real_bytes.remove(&slot.path))
            {
                *bytes = real;
            }
            let (FileState::File { bytes, .. }, Some(file)) = (&mut slot.after, self.files.get(&slot.path)) else {
                continue;
            };
            if let Cow::Owned(restored) = file.restore(bytes).map_err(|stray| refuse(&slot.name, stray))? {
                *bytes = Arc::new(restored);
            }
        }
        Ok(())
    }
}
