//! What one command is checked against.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_fs::{Kind, sha256};

use super::files::{Files, Saved};
use super::{identity, identity_of};
use crate::backend::LiveMounts;
use crate::view::Access;

/// What runs code, as one command has to leave it.
#[derive(Clone, Debug, Default)]
pub(super) struct Baseline {
    /// What is mounted read-only and cannot have been changed by it, each with its identity.
    pub(super) frozen: BTreeMap<PathBuf, u64>,
    /// The same for the placeholders.
    pub(super) covered: BTreeMap<PathBuf, u64>,
    /// What is mounted again if it is replaced, each with what the command may do there.
    pub(super) restricted: BTreeMap<PathBuf, Access>,
    pub(super) mounts: LiveMounts,
    /// All files but those in a frozen folder.
    pub(super) saved: Files,
    /// The folders that hold the roots of those files, by their identity.
    pub(super) folders: BTreeMap<u64, PathBuf>,
    pub(super) git_folders: BTreeSet<PathBuf>,
    /// What the editor has written with leave, by its hash. `None` is for a file that it has deleted.
    pub(super) approved: BTreeSet<(PathBuf, Option<String>)>,
    /// What is guarded for this command whatever its name.
    pub(super) named: Vec<PathBuf>,
    /// The folders in which it has to be free to move any file.
    pub(super) movable: Vec<PathBuf>,
    /// Its line runs a git command that merges.
    pub(super) merges: bool,
    /// The user's own code runs for hours, and casts no doubt on what appears meanwhile.
    pub(super) is_users_own: bool,
}

impl Baseline {
    /// Whether the command could have made, changed or deleted this guarded file or folder.
    pub(super) fn is_open(&self, root: &Path) -> bool {
        match identity(root) {
            Some(identity) => !self.frozen.values().chain(self.covered.values()).any(|&frozen| frozen == identity),
            None => !self.frozen.contains_key(root),
        }
    }

    /// Whether this is the folder that was there at the start.
    pub(super) fn has_same_folder(&self, folder: &Path) -> bool {
        identity(folder).and_then(|identity| self.folders.get(&identity)).is_some_and(|earlier| earlier == folder)
    }

    pub(super) fn note_folder_of(&mut self, root: &Path) {
        self.folders.extend(root.parent().and_then(|folder| Some((identity(folder)?, folder.to_owned()))));
    }

    /// What the file was, here or where its folder has been moved from. A `.git` file means another thing elsewhere.
    pub(super) fn before(&self, path: &Path, file: &Saved) -> Option<&Arc<Saved>> {
        let moved = || {
            let folder = file.root.parent().filter(|_| !path.ends_with(".git"))?;
            let origin = self.folders.get(&identity(folder)?)?;
            self.saved.get(&origin.join(path.strip_prefix(folder).ok()?))
        };
        self.saved.get(path).or_else(moved)
    }

    pub(super) fn allows(&self, path: &Path, file: &Saved) -> bool {
        let content = file.content.as_deref().filter(|_| file.status.kind == Kind::File);
        let is_approved =
            |(approved, hash): &(PathBuf, _)| approved == path && content.is_some() && *hash == content.map(sha256);
        self.before(path, file).is_some_and(|before| before.is_same_as(file)) || self.approved.iter().any(is_approved)
    }

    /// For a file that is mounted read-only, and that the command has not changed.
    pub(super) fn freeze(&mut self, file: &Arc<Saved>) {
        self.frozen.insert(file.root.clone(), identity_of(&file.status));
        self.saved.insert(file.root.clone(), file.clone());
    }

    /// For roots and placeholders that are about to lose their mounts. `files` is what is in them.
    pub(super) fn thaw(&mut self, roots: &BTreeSet<PathBuf>, files: Files) {
        self.saved.extend(files);
        self.frozen.retain(|root, _| !roots.contains(root));
        self.restricted.retain(|root, _| !roots.contains(root));
        self.covered.clear();
    }

    /// A root that another command has replaced or deleted is no longer frozen for this one.
    pub(super) fn adopt(&mut self, Judgement { roots, intact, files }: &Judgement) {
        let place_now = |(root, identity): (PathBuf, u64)| match roots.contains(&root) {
            true => Some((intact.get(&identity)?.clone(), identity)),
            false => Some((root, identity)),
        };
        self.frozen = std::mem::take(&mut self.frozen).into_iter().filter_map(place_now).collect();
        self.covered = std::mem::take(&mut self.covered).into_iter().filter_map(place_now).collect();
        let open: BTreeSet<_> = roots.iter().filter(|root| self.is_open(root)).collect();
        self.saved.retain(|_, file| !open.contains(&file.root));
        self.saved.extend(files.clone().into_iter().filter(|(_, file)| open.contains(&file.root)));
    }

    /// Whether it guards a root that another command does, with these `named` paths.
    pub(super) fn guards(&self, root: &PathBuf, named: &[PathBuf]) -> bool {
        !named.contains(root) || self.named.contains(root)
    }
}

/// What a check has found.
pub(super) struct Judgement {
    /// All that its command could change.
    pub(super) roots: BTreeSet<PathBuf>,
    /// By their identity, those on which another command's mount is sure to have stayed.
    pub(super) intact: BTreeMap<u64, PathBuf>,
    /// All that may be in the roots.
    pub(super) files: Files,
}
