//! What a conversation last saw of each file, so that it does not write over changes that it knows nothing of.
//!
//! An edit that quotes the old text finds out by itself that the file has changed. One that gives only a line number, or
//! the whole new content, has to be told. No content is kept: only a hash of the file and, for a small one, of each line.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use toolcrib_core::{Context, Scope, State};
use toolcrib_fs::Stamp;
use xxhash_rust::xxh3::xxh3_64;

/// Up to this size, a file's lines are told apart.
pub(crate) const MAX_SMALL_FILE_BYTES: u64 = 256 << 10;
const MAX_FILES: usize = 4096;
/// At four bytes each.
const MAX_LINES: usize = 256 << 10;

/// One state of a file.
#[derive(Clone)]
pub(crate) enum Version {
    Content {
        hash: u64,
        lines: Option<Arc<[u32]>>,
    },
    /// For a large file, of which a read may see only a part.
    OnDisk(Stamp),
}

impl Version {
    pub(crate) fn of_content(bytes: &[u8]) -> Self {
        Self::Content { hash: xxh3_64(bytes), lines: line_hashes(bytes) }
    }

    pub(crate) fn on_disk(metadata: &Metadata) -> Self {
        Self::OnDisk(Stamp::of(metadata))
    }

    /// Whether this is still the state of the file at `path`, which holds `bytes`.
    pub(crate) fn is_current(&self, path: &Path, bytes: &[u8]) -> bool {
        match self {
            Self::Content { hash, .. } => *hash == xxh3_64(bytes),
            Self::OnDisk(stamp) => path.symlink_metadata().is_ok_and(|now| Stamp::of(&now) == *stamp),
        }
    }

    /// A hash of each line, if they are known.
    pub(crate) fn lines(&self) -> Option<&[u32]> {
        match self {
            Self::Content { lines, .. } => lines.as_deref(),
            Self::OnDisk(_) => None,
        }
    }
}

fn line_hashes(bytes: &[u8]) -> Option<Arc<[u32]>> {
    // In UTF-16, the byte of a line feed is also half of other characters.
    let is_utf16 = matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
    if is_utf16 || bytes.len() as u64 > MAX_SMALL_FILE_BYTES {
        return None;
    }
    Some(bstr::ByteSlice::lines(bytes).map(|line| xxh3_64(line) as u32).collect())
}

/// What a conversation knows of one file.
#[derive(Clone)]
pub(crate) struct Known {
    /// The state that its line numbers come from.
    pub(crate) version: Version,
    /// Whether that state holds changes by others, which the conversation may not have been shown.
    pub(crate) has_unseen_changes: bool,
}

impl Known {
    pub(crate) fn wholly(version: Version) -> Self {
        Self { version, has_unseen_changes: false }
    }

    /// Whether nobody else's work is in the file at `path`, which holds `bytes`, that the conversation has not seen.
    pub(crate) fn is_complete(&self, path: &Path, bytes: &[u8]) -> bool {
        !self.has_unseen_changes && self.version.is_current(path, bytes)
    }
}

/// The files that a conversation has read, or has written whole, by their real paths.
#[derive(Default)]
pub(crate) struct Seen(Mutex<Files>);

impl State for Seen {}

#[derive(Default)]
struct Files {
    /// Each with the time at which it was seen.
    versions: HashMap<PathBuf, (u64, Known)>,
    clock: u64,
    line_count: usize,
}

impl Seen {
    pub(crate) fn of(cx: &Context) -> Arc<Self> {
        cx.state(Scope::Conversation)
    }

    pub(crate) fn get(&self, path: &Path) -> Option<Known> {
        self.0.lock().versions.get(path).map(|(_, known)| known.clone())
    }

    /// For a read that shows only a part of `bytes`. It renews the line numbers, but may miss what others have changed.
    pub(crate) fn remember_part(&self, path: &Path, bytes: &[u8]) {
        let has_unseen_changes = self.get(path).is_some_and(|known| !known.is_complete(path, bytes));
        self.remember(path, Known { version: Version::of_content(bytes), has_unseen_changes });
    }

    pub(crate) fn remember(&self, path: &Path, known: Known) {
        let mut files = self.0.lock();
        files.remove(path);
        files.clock += 1;
        files.line_count += line_count(&known);
        let time = files.clock;
        files.versions.insert(path.to_owned(), (time, known));
        if files.versions.len() > MAX_FILES || files.line_count > MAX_LINES {
            files.make_room();
        }
    }

    pub(crate) fn forget(&self, path: &Path) {
        self.0.lock().remove(path);
    }
}

impl Files {
    fn remove(&mut self, path: &Path) {
        if let Some((_, known)) = self.versions.remove(path) {
            self.line_count -= line_count(&known);
        }
    }

    /// Keeps the newest files, and the lines of the very newest. It frees a quarter, so that it is seldom needed.
    fn make_room(&mut self) {
        let mut newest_first: Vec<_> = self.versions.drain().collect();
        newest_first.sort_by_key(|(_, (time, _))| std::cmp::Reverse(*time));
        if newest_first.len() > MAX_FILES {
            newest_first.truncate(MAX_FILES / 4 * 3);
        }
        self.line_count = 0;
        for (path, (time, mut known)) in newest_first {
            let fits = self.line_count + line_count(&known) <= MAX_LINES / 4 * 3;
            if !fits && let Version::Content { lines, .. } = &mut known.version {
                *lines = None;
            }
            self.line_count += line_count(&known);
            self.versions.insert(path, (time, known));
        }
    }
}

fn line_count(known: &Known) -> usize {
    known.version.lines().map_or(0, <[u32]>::len)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_files_lose_their_lines_and_then_their_place() {
        let seen = Seen::default();
        let content = "line\n".repeat(100);
        let version = Version::of_content(content.as_bytes());
        let path = |number: usize| PathBuf::from(number.to_string());
        for number in 0..=MAX_FILES {
            seen.remember(&path(number), Known::wholly(version.clone()));
        }
        assert!(seen.get(&path(0)).is_none());
        let older = seen.get(&path(MAX_FILES / 3)).unwrap().version;
        assert!(older.lines().is_none() && !older.is_current(&path(0), b"other"));
        assert_eq!(seen.get(&path(MAX_FILES)).unwrap().version.lines().unwrap().len(), 100);
        let files = seen.0.lock();
        let kept: usize = files.versions.values().map(|(_, known)| line_count(known)).sum();
        assert!(kept == files.line_count && kept <= MAX_LINES);
    }
}
