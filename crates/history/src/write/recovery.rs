//! Finding out how far some changes have got, after a kill or an error.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use toolcrib_fs::Stat;

use super::swap::keep_beside;
use super::{Writer, is_half_written};
use crate::disk::Reader;
use crate::version::{Change, ChunkId, Version};

impl Writer<'_> {
    /// The changes that are left to make, from what is there now. Beside them are the paths that somebody else has changed.
    pub(crate) fn remaining(&mut self, changes: &[Change]) -> (Vec<Change>, Vec<PathBuf>) {
        let (mut remaining, mut foreign) = (Vec::new(), Vec::new());
        for change in changes {
            let Ok(found) = self.look(change) else {
                foreign.push(change.path.clone());
                continue;
            };
            let is_planned_folder = found.is_folder() && (change.before.is_folder() || change.after.is_folder());
            if !is_planned_folder && found.is_same(&change.after) {
                // It may be another name of a file that is still to come.
                remaining.extend(
                    found.shared_inode().map(|_| Change::new(&change.path, found.clone(), found.clone(), change.role)),
                );
            } else if is_planned_folder || found.is_absent() || found.is_same(&change.before) || self.is_torn(change) {
                remaining.push(Change { before: found, ..change.clone() });
            } else {
                foreign.push(change.path.clone());
            }
        }
        (remaining, foreign)
    }

    /// Whether any of the files is no longer as it was before.
    pub(crate) fn has_begun(&mut self, changes: &[Change]) -> bool {
        let mut files = changes.iter().filter(|change| !change.before.is_absent() || !change.after.is_folder());
        files.any(|change| {
            self.look(change).is_ok_and(|found| {
                !found.is_same(&change.before)
                    && (found.is_same(&change.after) || found.is_absent() || self.is_torn(change))
            })
        })
    }

    /// Removes the temporary files that a kill has left, and gives what the user should know.
    pub(crate) fn clean_up(&mut self, changes: &[Change]) -> Vec<String> {
        let paths: Vec<PathBuf> = changes.iter().map(|change| self.root.join(&change.path)).collect();
        let folders: BTreeSet<&Path> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        let prefix = self.temp_prefix();
        for entry in folders.into_iter().flat_map(fs::read_dir).flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()) {
                let _ = fs::remove_file(entry.path());
            }
        }
        changes.iter().zip(&paths).filter_map(|(change, path)| self.settle_displaced(change, path)).collect()
    }

    /// A kill just after a swap leaves a file that nobody has checked. It may be another program's only copy.
    fn settle_displaced(&self, change: &Change, path: &Path) -> Option<String> {
        let displaced = self.displaced(path);
        Stat::at(&displaced).ok()??;
        if [&change.before, &change.after].iter().any(|version| self.supply.has_content(&displaced, version)) {
            let _ = fs::remove_file(displaced);
            return None;
        }
        let kept = keep_beside(&displaced, path);
        let (path, kept) = (path.display(), kept.display());
        Some(format!("another program saved {path} during a change that was cut short; its version is in {kept}"))
    }

    /// What is at the change's path. Nothing is saved.
    fn look(&self, change: &Change) -> io::Result<Version> {
        let Some(stat) = Stat::inside(self.root, &change.path)? else { return Ok(Version::Absent) };
        let versions = [&change.before, &change.after];
        if let Some(&unread) = versions.iter().find(|version| version.is_unread(&stat)) {
            return Ok(unread.clone());
        }
        let max_bytes = versions.iter().filter_map(|version| Some(version.file()?.size)).max().unwrap_or(0);
        Reader::default().read(&self.root.join(&change.path), &stat, max_bytes, &mut |bytes| Ok(ChunkId::of(bytes)))
    }

    fn is_torn(&mut self, change: &Change) -> bool {
        let Some((before, after)) = change.before.file().zip(change.after.file()) else { return false };
        let found = toolcrib_fs::read(&self.root.join(&change.path), (before.size.max(after.size) >> 20) + 1);
        match (found, self.supply.bytes(before), self.supply.bytes(after)) {
            (Ok(found), Ok(before), Ok(after)) => is_half_written(&found, &before, &after),
            _ => false,
        }
    }
}
