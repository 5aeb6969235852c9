//! Finding the files in a tree that have a name outside the workspace.
//!
//! A link into the tree changes the stamp of its folder. So each folder's stamp is remembered, and only the files of a
//! folder with another stamp are looked at again. A link out of the tree changes no folder. That is how `cp -al` copies a
//! whole tree, so a few files are remembered too, as witnesses.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toolcrib_fs::{Kind, Stamp, map_in_parallel, open_to_owner, raw_path};

use crate::links::{real, status_at};

/// With fewer folders, a second thread costs more than it saves.
const FOLDERS_IN_A_TURN: usize = 256;
/// For each tree.
const MAX_WITNESSES: usize = 32;

/// A folder of dependencies, as it was when none of its files had a name outside.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Tree {
    #[serde(with = "raw_path")]
    pub(super) root: PathBuf,
    folders: Vec<Folder>,
    witnesses: BTreeSet<Witness>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Folder {
    #[serde(with = "raw_path")]
    path: PathBuf,
    /// `None` if it had only just changed, so that its next change might not show.
    stamp: Option<Stamp>,
}

/// A file that had one name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Witness(#[serde(with = "raw_path")] PathBuf);

impl Folder {
    fn is_current(&self) -> bool {
        status_at(&self.path).is_some_and(|now| Some(now.stamp()) == self.stamp)
    }
}

/// What to do about a folder that its owner has closed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Closed {
    /// The next command could do the same.
    Open,
    /// A running command may rely on it, as a test of permissions does.
    Leave,
}

/// One look at a tree.
pub(super) struct Look {
    /// What need not be listed again.
    tree: Tree,
    to_list: Vec<PathBuf>,
}

impl Look {
    pub(super) fn if_changed(root: &Path, known: Option<&Tree>) -> Option<Self> {
        let mut look = Self { tree: Tree { root: root.to_owned(), ..Tree::default() }, to_list: vec![root.to_owned()] };
        let was_linked = |Witness(path): &Witness| status_at(path).is_some_and(|it| it.has_other_names);
        let Some(known) = known.filter(|known| !known.witnesses.iter().any(was_linked)) else { return Some(look) };

        let are_current = map_in_parallel(&known.folders, FOLDERS_IN_A_TURN, |it| Ok(it.is_current()));
        let are_current = are_current.unwrap_or_default();
        if !are_current.is_empty() && !are_current.contains(&false) {
            return None;
        }
        for (folder, is_current) in known.folders.iter().zip(are_current) {
            if is_current {
                look.tree.folders.push(folder.clone());
            } else if real(&folder.path) == folder.path {
                look.to_list.push(folder.path.clone());
            }
        }
        look.tree.witnesses.extend(known.witnesses.iter().filter(|Witness(path)| path.is_file()).cloned());
        Some(look)
    }

    /// Gives the files that have a name in none of the folders `inside`, and the tree as it is once they are copied.
    pub(super) fn run(self, inside: &[&Path], closed: Closed) -> (Vec<PathBuf>, Tree) {
        let Self { mut tree, mut to_list } = self;
        let mut seen: HashSet<_> = tree.folders.iter().map(|it| it.path.clone()).collect();
        let mut linked = Linked::new();
        while let Some(path) = to_list.pop() {
            // Before it is listed, so that what is added meanwhile is found the next time.
            let Some(status) = status_at(&path).filter(|it| it.kind == Kind::Folder) else { continue };
            if !seen.insert(path.clone()) {
                continue;
            }
            let is_settled = status.is_settled_at(toolcrib_fs::now());
            let entries = entries(&path, closed);
            let stamp = (is_settled && entries.is_some()).then(|| status.stamp());
            for (path, status) in entries.into_iter().flatten() {
                if status.is_dir() {
                    to_list.push(path);
                } else if status.is_file() && status.nlink() == 1 {
                    tree.add_witness(&path);
                } else if status.is_file() && may_write(&status) {
                    linked.entry(status.ino()).or_insert_with(|| LinkedFile::new(&status)).names.push(path);
                }
            }
            tree.folders.push(Folder { path, stamp });
        }
        linked.retain(|_, file| file.name_count > file.names.len() as u64);
        forget_those_inside(&mut linked, inside);
        let shared: Vec<_> = linked.into_values().filter(LinkedFile::is_still_shared).flat_map(|it| it.names).collect();
        shared.iter().for_each(|path| tree.add_witness(path));
        (shared, tree)
    }
}

impl Tree {
    fn add_witness(&mut self, path: &Path) {
        if self.witnesses.len() < MAX_WITNESSES {
            self.witnesses.insert(Witness(path.to_owned()));
        }
    }
}

/// By their inodes.
type Linked = HashMap<u64, LinkedFile>;

/// A file with several names.
struct LinkedFile {
    device: u64,
    name_count: u64,
    /// Those in the folders that were listed.
    names: Vec<PathBuf>,
    counted_inside: u64,
}

impl LinkedFile {
    fn new(status: &Metadata) -> Self {
        Self { device: status.dev(), name_count: status.nlink(), names: Vec::new(), counted_inside: 0 }
    }

    /// A build that runs meanwhile may have deleted the name that was not found.
    fn is_still_shared(&self) -> bool {
        let has_more = |name: &PathBuf| name.symlink_metadata().is_ok_and(|it| it.nlink() > self.counted_inside);
        self.names.iter().any(has_more)
    }
}

/// A listing has each entry's inode, so only the names of these files take a call of their own.
fn forget_those_inside(linked: &mut Linked, inside: &[&Path]) {
    let mut entries = inside.iter().flat_map(|folder| toolcrib_tree::descendants(folder));
    while !linked.is_empty()
        && let Some(entry) = entries.next()
    {
        let Some(file) = linked.get_mut(&entry.ino()) else { continue };
        if entry.metadata().is_ok_and(|status| (status.dev(), status.ino()) == (file.device, entry.ino())) {
            file.counted_inside += 1;
        }
        if file.counted_inside == file.name_count {
            linked.remove(&entry.ino());
        }
    }
}

fn entries(folder: &Path, closed: Closed) -> Option<Vec<(PathBuf, Metadata)>> {
    let list = || fs::read_dir(folder.join(".")).ok();
    let listing = list().or_else(|| (closed == Closed::Open && open_to_owner(folder).is_ok()).then(list)?)?;
    Some(listing.flatten().filter_map(|it| Some((folder.join(it.file_name()), it.metadata().ok()?))).collect())
}

fn may_write(file: &Metadata) -> bool {
    let user = rustix::process::geteuid();
    user.is_root() || file.uid() == user.as_raw() || file.mode() & 0o022 != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A workspace with these files, and its tree `target` after a first look.
    fn looked_at(files: impl Iterator<Item = String>) -> (tempfile::TempDir, PathBuf, Tree) {
        let scratch = tempfile::tempdir().unwrap();
        let (top, root) = (real(scratch.path()), real(scratch.path()).join("target"));
        fs::create_dir_all(root.join("deps")).unwrap();
        files.for_each(|name| fs::write(top.join(name), "").unwrap());
        while ![&root, &root.join("deps")].iter().all(|it| status_at(it).unwrap().is_settled_at(toolcrib_fs::now())) {
            std::thread::yield_now();
        }
        let (shared, tree) = Look::if_changed(&root, None).unwrap().run(&[&top], Closed::Open);
        assert!(shared.is_empty() && Look::if_changed(&root, Some(&tree)).is_none());
        (scratch, top, tree)
    }

    #[test]
    fn the_stored_trees_open_whole() {
        let sample = include_str!("../../samples/separated-3.json");
        let trees: Vec<Tree> = serde_json::from_str(sample).unwrap();
        assert_eq!(serde_json::to_string(&trees).unwrap(), sample.trim_end());
    }

    #[test]
    fn only_a_file_with_a_name_outside_is_found() {
        let (_scratch, top, tree) = looked_at(["target/deps/app-1", "source"].map(String::from).into_iter());
        let cached = tempfile::NamedTempFile::new().unwrap();
        fs::hard_link(top.join("target/deps/app-1"), top.join("target/app")).unwrap();
        fs::hard_link(top.join("source"), top.join("target/source")).unwrap();
        fs::hard_link(&cached, top.join("target/lib")).unwrap();
        let (shared, _) = Look::if_changed(&tree.root, Some(&tree)).unwrap().run(&[&top], Closed::Open);
        assert_eq!(shared, [top.join("target/lib")]);
    }

    #[test]
    fn one_of_32_witnesses_shows_links_that_were_made_outward() {
        let (_scratch, top, tree) = looked_at((0..40).map(|number| format!("target/deps/{number}")));
        assert_eq!(tree.witnesses.len(), 32);
        let elsewhere = tempfile::tempdir().unwrap();
        for name in (0..9).map(|number| number.to_string()) {
            fs::hard_link(top.join("target/deps").join(&name), elsewhere.path().join(&name)).unwrap();
        }
        let (shared, _) = Look::if_changed(&tree.root, Some(&tree)).unwrap().run(&[&top], Closed::Open);
        assert_eq!(shared.len(), 9);
    }
}
