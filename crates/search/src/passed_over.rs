//! What a search did not look into.
//!
//! It follows from the listing of folders and from each searched file's start: no ignored file is read for it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

const MAX_NAMED: usize = 5;

/// Why a path was passed over.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Reason {
    /// The system refused to open it.
    Unreadable,
    /// A query needs the whole file in memory, and it is over the limit for that.
    TooLarge,
    /// It holds a symbol's name, and could not be parsed, or only in part.
    Unparsed,
    /// It is a repository that an ignore file hides.
    Repository,
    /// An ignore file names it.
    Ignored,
    /// It is a symlink.
    Link,
    /// It is no text.
    Binary,
}

/// What a search did not look into. All its threads add to it.
#[derive(Debug, Default)]
pub struct PassedOver {
    by_reason: Mutex<BTreeMap<Reason, Paths>>,
    has_seen_file: AtomicBool,
}

/// The paths that were passed over for one reason.
#[derive(Clone, Debug, Default)]
pub struct Paths {
    count: usize,
    /// Each after its depth.
    first: BTreeSet<(usize, PathBuf)>,
}

impl PassedOver {
    /// The reasons that apply, the least expected first.
    pub fn by_reason(&self) -> BTreeMap<Reason, Paths> {
        self.by_reason.lock().clone()
    }

    /// Whether the scope had any file to search.
    pub fn has_seen_file(&self) -> bool {
        self.has_seen_file.load(Ordering::Relaxed)
    }

    pub(crate) fn add(&self, reason: Reason, path: &Path) {
        let entry = (path.components().count(), path.to_owned());
        let mut by_reason = self.by_reason.lock();
        let paths = by_reason.entry(reason).or_default();
        paths.count += 1;
        paths.first.insert(entry);
        if paths.first.len() > MAX_NAMED {
            paths.first.pop_last();
        }
    }

    pub(crate) fn saw_file(&self) {
        // Only reading it keeps the threads from fighting over it.
        if !self.has_seen_file() {
            self.has_seen_file.store(true, Ordering::Relaxed);
        }
    }
}

impl Paths {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The few that are nearest to the root.
    pub fn first(&self) -> impl Iterator<Item = &Path> {
        self.first.iter().map(|(_, path)| path.as_path())
    }
}
