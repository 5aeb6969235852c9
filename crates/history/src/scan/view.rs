//! All that a scan covers, at one moment: the workspace, and git's folder if that lies outside it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use toolcrib_fs::{Kind, Stat};
use toolcrib_tree::{Contents, Entry, FileTree, Folder, Place};

use crate::git;
use crate::version::{ROOT, Role};

/// Starts the names of the temporary files of edits and rewinds.
const TEMP_PREFIX: &[u8] = b".toolcrib-";

/// It is quick to clone.
#[derive(Clone)]
pub(crate) struct View {
    workspace: Snapshot,
    outside: Option<Snapshot>,
    exclusions: Arc<Gitignore>,
    /// The state folder, if it lies in the workspace.
    own_folder: Option<PathBuf>,
}

#[derive(Clone)]
struct Snapshot {
    tree: Arc<FileTree>,
    folder: Arc<Folder>,
    /// That of the folder itself, if it is there.
    stat: Option<Stat>,
}

/// What a view has at a path.
#[derive(Clone, Copy)]
pub(super) enum Sight {
    Present(Stat, Role),
    Absent,
    /// It is in a folder whose entries are not covered.
    Uncovered,
    /// Nothing can be said, and what was known stays so.
    Unknown,
}

impl Snapshot {
    fn take(tree: &Arc<FileTree>) -> io::Result<Self> {
        let folder = tree.snapshot()?;
        let stat = Stat::at(tree.root())?.map(Stat::without_entries);
        Ok(Self { tree: tree.clone(), folder, stat })
    }
}

impl View {
    pub(super) fn take(
        workspace: &Arc<FileTree>,
        outside: Option<&Arc<FileTree>>,
        exclusions: &[String],
        own_folder: Option<&Path>,
    ) -> io::Result<Self> {
        let mut patterns = GitignoreBuilder::new("");
        for pattern in exclusions {
            patterns.add_line(None, pattern).map_err(io::Error::other)?;
        }
        Ok(Self {
            workspace: Snapshot::take(workspace)?,
            outside: outside.map(Snapshot::take).transpose()?,
            exclusions: Arc::new(patterns.build().map_err(io::Error::other)?),
            own_folder: own_folder.map(Path::to_owned),
        })
    }

    /// Whether it is certain that nothing has changed since. It never blocks.
    pub(crate) fn is_still(&self) -> bool {
        self.outside.iter().chain([&self.workspace]).all(|snapshot| snapshot.tree.is_still(&snapshot.folder))
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.outside.iter().chain([&self.workspace]).all(|snapshot| snapshot.tree.is_watched())
    }

    /// Whether both are of the same folders.
    pub(super) fn continues(&self, earlier: &Self) -> bool {
        let [now, then] = [self, earlier].map(|view| view.outside.as_ref().map(|outside| outside.tree.root()));
        now == then
    }

    /// Calls `visit` for each path that may differ from `earlier`, or for every path. It is also told whether the file has
    /// been written with no change of its status, as through a memory map.
    pub(super) fn changes_since(&self, earlier: Option<&Self>, visit: &mut dyn FnMut(&Path, bool)) {
        let nothing = Folder::default();
        let has_same_status = |old: Option<&Entry>, new: Option<&Entry>| {
            old.zip(new).is_some_and(|(old, new)| old.stat == new.stat && new.stat.kind == Kind::File)
        };
        visit(Path::new(ROOT), false);
        let old = earlier.map_or(&nothing, |earlier| &earlier.workspace.folder);
        self.workspace.folder.changes_since(old, &mut |path, old, new| {
            visit(path, has_same_status(old, new) && new.is_some_and(|it| !it.is_rebuildable));
        });

        let Some(outside) = &self.outside else { return };
        let top = outside.tree.root();
        visit(top, false);
        let old = earlier.and_then(|earlier| earlier.outside.as_ref()).map_or(&nothing, |it| &it.folder);
        outside.folder.changes_since(old, &mut |path, _, _| visit(&top.join(path), false));
    }

    pub(super) fn at(&self, path: &Path) -> Sight {
        let (snapshot, inside, role_of_top) = match &self.outside {
            _ if self.is_own(path) => return Sight::Unknown,
            _ if path.is_relative() => (&self.workspace, path, Role::Source),
            Some(outside) if let Ok(inside) = path.strip_prefix(outside.tree.root()) => (outside, inside, Role::Store),
            _ => return Sight::Uncovered,
        };
        if inside.as_os_str().is_empty() || inside == Path::new(ROOT) {
            return snapshot.stat.map_or(Sight::Absent, |stat| Sight::Present(stat, role_of_top));
        }
        match snapshot.folder.find(inside) {
            Place::Entry(entry) => self.sight_of(path, entry),
            Place::Absent => Sight::Absent,
            Place::Unlisted => Sight::Uncovered,
            Place::Unreadable => Sight::Unknown,
        }
    }

    fn sight_of(&self, path: &Path, entry: &Entry) -> Sight {
        let is_folder = entry.stat.kind == Kind::Folder;
        let is_store = git::is_in_store(path) || (is_folder && git::is_store_name(&entry.name));
        let is_left_out = entry.is_rebuildable || (!is_store && self.is_excluded(path, is_folder));
        let role = match entry.contents {
            _ if entry.stat.kind == Kind::Special => return Sight::Absent,
            _ if path.is_relative() && path.parent().is_some_and(|it| self.is_excluded(it, true)) => {
                return Sight::Uncovered;
            }
            _ if is_left_out && !is_folder => return Sight::Uncovered,
            _ if is_left_out => Role::Rebuildable,
            _ if entry.is_partly_rebuildable => Role::PartlyRebuildable,
            Contents::TooLarge => Role::TooLarge,
            Contents::Unreadable => Role::Unreadable,
            _ if is_store => Role::Store,
            _ if entry.is_ignored && *entry.name != *".git" => Role::Data,
            _ => Role::Source,
        };
        Sight::Present(entry.stat, role)
    }

    fn is_excluded(&self, path: &Path, is_folder: bool) -> bool {
        !self.exclusions.is_empty()
            && !path.as_os_str().is_empty()
            && self.exclusions.matched_path_or_any_parents(path, is_folder).is_ignore()
            && !self.workspace.tree.is_tracked(path)
    }

    fn is_own(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let is_temporary = name.starts_with(TEMP_PREFIX) && (name.ends_with(b".tmp") || name.ends_with(b".swap"));
        is_temporary || self.own_folder.as_ref().is_some_and(|folder| path.starts_with(folder))
    }
}
