//! The commits that the branches, tags, stashes and last fetches of repositories point to.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use toolcrib_fs::{Kind, Stamp, Stat};
use toolcrib_git::ObjectId;

use crate::search::list;

/// In a git folder. Only the last of the stashes is a ref.
const PLACES: [&str; 5] = ["HEAD", "FETCH_HEAD", "packed-refs", "refs", "logs/refs/stash"];
const MAX_FILE_MEGABYTES: u64 = 64;

/// The files that name them, as they last were.
#[derive(Debug, Default)]
pub(super) struct Tips(Vec<(PathBuf, Stamp)>);

impl Tips {
    pub(super) fn read_if_changed(&mut self, git_folders: &BTreeSet<PathBuf>) -> Option<HashSet<String>> {
        let mut paths: Vec<_> = git_folders.iter().flat_map(|folder| PLACES.map(|name| folder.join(name))).collect();
        let mut files = Vec::new();
        while let Some(path) = paths.pop() {
            match Stat::at(&path) {
                Ok(Some(status)) if status.kind == Kind::Folder => {
                    paths.extend(list(&path).into_iter().flatten().map(|(path, _)| path));
                }
                Ok(Some(status)) if status.kind == Kind::File => files.push((path, status.stamp())),
                _ => {}
            }
        }
        if files == self.0 {
            return None;
        }
        self.0 = files;

        let mut tips = HashSet::new();
        for (path, _) in &self.0 {
            let bytes = toolcrib_fs::read(path, MAX_FILE_MEGABYTES).unwrap_or_default();
            let ids = bytes.split(u8::is_ascii_whitespace).filter_map(ObjectId::from_hex);
            tips.extend(ids.filter(|id| !id.is_null()).map(|id| id.to_string()));
        }
        Some(tips)
    }
}
