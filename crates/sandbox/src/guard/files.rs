//! The files that run code, with their contents.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use toolcrib_fs::{Kind, Stat, open_to_owner};

use crate::search::list;

const MAX_FILE_MEGABYTES: u64 = 4;
/// For all contents together. Past it, a change is still seen.
const MAX_BYTES: u64 = 64 << 20;
const MAX_FILES: usize = 200_000;
/// Claude Code keeps whole checkouts here, at the top of its folder. They are projects, and not its settings.
const CHECKOUTS: &str = ".claude/worktrees";

pub(super) type Files = BTreeMap<PathBuf, Arc<Saved>>;

/// Anything but a folder.
#[derive(Clone, Debug)]
pub(super) struct Saved {
    /// The guarded file or folder that it is, or lies in.
    pub(super) root: PathBuf,
    pub(super) status: Stat,
    /// Its bytes, or the target of a link. `None` if it is too large, or something else.
    pub(super) content: Option<Vec<u8>>,
    /// Whether its next change is sure to show in `status`.
    is_settled: bool,
}

impl Saved {
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let has_same_form = (self.status.kind, self.status.mode) == (other.status.kind, other.status.mode);
        match (&self.content, &other.content) {
            (Some(one), Some(other)) => has_same_form && one == other,
            _ => self.status.stamp() == other.status.stamp(),
        }
    }

    /// For a file whose folder has been moved.
    pub(super) fn in_root(&self, root: &Path) -> Arc<Self> {
        Arc::new(Self { root: root.to_owned(), ..self.clone() })
    }

    pub(super) fn with_content(&self, content: Vec<u8>) -> Self {
        Self { content: Some(content), ..self.clone() }
    }
}

/// All that is at or below these paths. What has not changed since `earlier` is taken from there.
pub(super) fn read<'a>(roots: impl Iterator<Item = &'a Path>, earlier: &Files) -> io::Result<Files> {
    let (mut files, mut bytes) = (Files::new(), 0);
    for root in roots {
        let mut paths = vec![root.to_owned()];
        while let Some(path) = paths.pop() {
            let Ok(Some(status)) = Stat::at(&path) else { continue };
            if status.kind == Kind::Folder {
                let entries = list(&path).or_else(|_| open_to_owner(&path).and_then(|()| list(&path)));
                paths.extend(entries.into_iter().flatten().map(|(path, _)| path).filter(|it| !it.ends_with(CHECKOUTS)));
                continue;
            }
            if files.len() == MAX_FILES {
                return Err(io::Error::other(format!("there are over {MAX_FILES} files in {}", root.display())));
            }
            let is_still_good = |old: &&Arc<Saved>| old.is_settled && old.status == status && old.root == root;
            let file = earlier.get(&path).filter(is_still_good).cloned().unwrap_or_else(|| {
                let is_settled = status.is_settled_at(toolcrib_fs::now());
                let has_room = bytes + status.size <= MAX_BYTES;
                let content = if has_room { content_of(&path, status.kind) } else { None };
                Arc::new(Saved { root: root.to_owned(), status, content, is_settled })
            });
            bytes += file.content.as_ref().map_or(0, |content| content.len() as u64);
            files.insert(path, file);
        }
    }
    Ok(files)
}

/// For anything but a folder.
pub(super) fn read_one(path: &Path) -> Option<Arc<Saved>> {
    read([path].into_iter(), &Files::new()).ok()?.remove(path)
}

fn content_of(path: &Path, kind: Kind) -> Option<Vec<u8>> {
    match kind {
        Kind::File => toolcrib_fs::read(path, MAX_FILE_MEGABYTES).ok(),
        Kind::Link => fs::read_link(path).ok().map(|target| target.into_os_string().into_vec()),
        Kind::Folder | Kind::Special => None,
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    /// Of files with these sizes, which can be put back. All of them have to be seen.
    fn have_content(sizes: &[u64]) -> Vec<bool> {
        let folder = tempfile::tempdir().unwrap();
        let paths: Vec<PathBuf> = (0..sizes.len()).map(|number| folder.path().join(number.to_string())).collect();
        for (path, &size) in paths.iter().zip(sizes) {
            fs::File::create(path).unwrap().set_len(size).unwrap();
        }
        let files = read(paths.iter().map(PathBuf::as_path), &Files::new()).unwrap();
        paths.iter().map(|path| files[path].content.is_some()).collect()
    }

    #[test]
    fn a_file_over_4_mb_is_only_seen() {
        assert_eq!(have_content(&[4 << 20, (4 << 20) + 1]), [true, false]);
    }

    #[test]
    fn files_past_64_mb_in_all_are_only_seen() {
        let mut sizes = vec![4 << 20; 15];
        sizes.extend([(4 << 20) - 1, 2, 1, 1]);
        assert_eq!(have_content(&sizes)[15..], [true, false, true, false]);
    }

    #[test]
    fn over_200_000_files_are_refused() {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir(top.path().join("hooks")).unwrap();
        for number in 0..500 {
            symlink("nowhere", top.path().join(format!("hooks/{number}"))).unwrap();
        }
        // The same 500, by many paths.
        let another_path = |number: usize| {
            let link = top.path().join(number.to_string());
            symlink(".", &link).unwrap();
            link.join("hooks")
        };
        let mut roots: Vec<PathBuf> = (0..400).map(another_path).collect();
        let files = read(roots.iter().map(PathBuf::as_path), &Files::new()).unwrap();
        assert_eq!(files.len(), 200_000);

        roots.push(top.path().join("hooks/0"));
        let refusal = read(roots.iter().map(PathBuf::as_path), &files).unwrap_err().to_string();
        assert!(refusal.starts_with("there are over 200000 files in "), "{refusal}");
    }
}
