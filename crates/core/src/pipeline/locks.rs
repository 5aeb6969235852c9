//! Keeping calls that write one file from running at the same time.

use std::collections::HashSet;
use std::path::PathBuf;

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Default)]
pub(crate) struct WriteLocks {
    held: Mutex<HashSet<PathBuf>>,
    released: Notify,
}

impl WriteLocks {
    /// Takes all the files at once or waits with none, so two calls cannot each hold what the other needs.
    pub(super) async fn acquire<'a>(&'a self, files: &'a [PathBuf]) -> Option<Held<'a>> {
        if files.is_empty() {
            return None;
        }
        loop {
            let released = self.released.notified();
            {
                let mut held = self.held.lock();
                if !files.iter().any(|file| held.contains(file)) {
                    held.extend(files.iter().cloned());
                    return Some(Held { locks: self, files });
                }
            }
            released.await;
        }
    }
}

pub(super) struct Held<'a> {
    locks: &'a WriteLocks,
    files: &'a [PathBuf],
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let mut held = self.locks.held.lock();
        for file in self.files {
            held.remove(file);
        }
        self.locks.released.notify_waiters();
    }
}
