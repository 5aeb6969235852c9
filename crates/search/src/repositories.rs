//! Repositories in ignored folders.
//!
//! A project that is made of several repositories ignores the inner ones. They are source all the same, so a search has
//! to name them. Every search looks, so it looks only a little way in.

use std::collections::VecDeque;
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

/// How many folders are listed in one ignored folder, the outermost first, and how many entries of each.
const MAX_FOLDERS: usize = 50;
const MAX_ENTRIES: usize = 500;
/// A repository in these is somebody else's, and there may be hundreds of them.
const INSTALLED_FOLDERS: [&str; 2] = ["node_modules", "__pycache__"];
const INSTALLED_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// The folder `ignored` itself if it is a repository, and otherwise those below it.
pub(crate) fn inside(ignored: &Path, may_read: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut repositories = Vec::new();
    if INSTALLED_FOLDERS.iter().any(|name| ignored.ends_with(name)) {
        return repositories;
    }
    let mut pending = VecDeque::from([ignored.to_owned()]);
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = pending.pop_front() else { break };
        let has = |name: &str| folder.join(name).symlink_metadata().is_ok();
        if !may_read(&folder) || INSTALLED_MARKS.into_iter().any(has) {
            continue;
        }
        if has(".git") {
            repositories.push(folder);
            continue;
        }
        let entries = fs::read_dir(&folder).into_iter().flatten().take(MAX_ENTRIES).flatten();
        let is_folder = |entry: &DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
        pending.extend(entries.filter(is_folder).map(|entry| entry.path()));
    }
    repositories
}
