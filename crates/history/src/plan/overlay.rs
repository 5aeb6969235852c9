//! The workspace as it would be after the part of a plan that has been made so far.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::disk::{Reader, is_held_open};
use crate::operation::Stage;
use crate::store::{Locked, is_full};
use crate::version::{Change, Role, Version};
use toolcrib_fs::Stat;

pub(super) struct Overlay<'a, 'b> {
    pub(super) locked: &'a mut Locked<'b>,
    /// The stages up to the last rename.
    pub(super) closed: Vec<Stage>,
    /// The changes after it, from what the closed stages leave.
    pub(super) open: BTreeMap<PathBuf, Change>,
    reader: Reader,
}

/// Where the answer for a path is.
enum Source {
    Planned(Version),
    /// At this path, which a planned rename may have made another.
    Disk(PathBuf),
}

impl<'a, 'b> Overlay<'a, 'b> {
    pub(super) fn new(locked: &'a mut Locked<'b>) -> Self {
        Self { locked, closed: Vec::new(), open: BTreeMap::new(), reader: Reader::default() }
    }

    fn root(&self) -> &'b Path {
        &self.locked.store.root
    }

    fn source_of(&self, path: &Path) -> Source {
        if let Some(change) = self.open.get(path) {
            return Source::Planned(change.after.clone());
        }
        self.source_before_open(path)
    }

    fn source_before_open(&self, path: &Path) -> Source {
        let mut path = path.to_owned();
        for stage in self.closed.iter().rev() {
            match stage {
                Stage::Changes(changes) => {
                    let change_at =
                        |path: &Path| Some(&changes[changes.binary_search_by(|it| (*it.path).cmp(path)).ok()?]);
                    if let Some(change) = change_at(&path) {
                        return Source::Planned(change.after.clone());
                    }
                    if path.ancestors().filter_map(change_at).any(|it| !it.before.is_folder() || !it.after.is_folder())
                    {
                        return Source::Planned(Version::Absent);
                    }
                }
                Stage::Rename(rename) => match rename.origin_of(&path) {
                    Some(origin) => path = origin,
                    None if path.starts_with(&rename.from) => return Source::Planned(Version::Absent),
                    None => {}
                },
            }
        }
        Source::Disk(path)
    }

    /// What is at `path`. It is saved, so that a redo can bring it back. A file that is still `expected` is not read.
    pub(super) fn current(&mut self, path: &Path, expected: &Version) -> io::Result<Version> {
        match self.source_of(path) {
            Source::Planned(version) => Ok(version),
            Source::Disk(path) => self.read(&path, expected),
        }
    }

    /// Tries once more to save what the open stage finds at `path`.
    pub(super) fn save_late(&mut self, path: &Path) -> io::Result<Version> {
        match self.source_before_open(path) {
            Source::Planned(version) => Ok(version),
            Source::Disk(path) => self.read(&path, &Version::Absent),
        }
    }

    fn read(&mut self, path: &Path, expected: &Version) -> io::Result<Version> {
        let store = self.locked.store;
        let Some(stat) = Stat::inside(&store.root, path)? else { return Ok(Version::Absent) };
        let path = store.root.join(path);
        if expected.is_unread(&stat) {
            return Ok(if expected.is_unsaved() { expected.clone() } else { store.links.keep(&path, &stat) });
        }
        let max_bytes = store.limits.file_bytes.max(expected.file().map_or(0, |file| file.size));
        let content = self.locked.content();
        match self.reader.read(&path, &stat, max_bytes, &mut |bytes| content.save(bytes)) {
            Ok(Version::Unsaved { .. }) => Ok(store.links.keep(&path, &stat)),
            Err(error) if is_full(&error) => Ok(store.links.keep(&path, &stat)),
            version => version,
        }
    }

    pub(super) fn bytes(&mut self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        let version = self.current(path, &Version::Absent)?;
        Ok(self.locked.bytes_of(&version))
    }

    /// `current` is what [`current`](Self::current) has just given.
    pub(super) fn set(&mut self, path: &Path, current: Version, after: Version, role: Role) {
        let change =
            self.open.entry(path.to_owned()).or_insert_with(|| Change::new(path, current, Version::Absent, role));
        (change.after, change.role) = (after, role);
    }

    pub(super) fn is_there(&self, path: &Path) -> bool {
        match self.source_of(path) {
            Source::Planned(version) => !version.is_absent(),
            Source::Disk(path) => !matches!(Stat::inside(self.root(), &path), Ok(None)),
        }
    }

    /// Whether a program has the file open for writing, and the plan has not yet set out to replace it.
    pub(super) fn is_held_open(&self, path: &Path) -> bool {
        let is_replaced = self.open.get(path).is_some_and(|change| !change.is_idle());
        !is_replaced
            && matches!(self.source_before_open(path), Source::Disk(path) if is_held_open(&self.root().join(&path)))
    }

    /// Where a folder's entries are on the disk now.
    pub(super) fn place_of(&self, folder: &Path) -> PathBuf {
        let mut folder = folder.to_owned();
        for stage in self.closed.iter().rev() {
            if let Stage::Rename(rename) = stage {
                folder = rename.origin_of(&folder).unwrap_or(folder);
            }
        }
        self.root().join(folder)
    }

    /// All that is in a folder, at every depth.
    pub(super) fn paths_below(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let place = self.place_of(folder);
        let on_disk =
            toolcrib_tree::descendants(&place).filter_map(|it| Some(folder.join(it.path().strip_prefix(&place).ok()?)));
        let planned = self.closed.iter().flat_map(Stage::changes).chain(self.open.values()).map(|change| &change.path);
        let planned = planned.filter(|path| path.starts_with(folder) && *path != folder).cloned();
        on_disk.chain(planned).filter(|path| self.is_there(path)).collect()
    }
}
