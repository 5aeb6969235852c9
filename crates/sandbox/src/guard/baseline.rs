//! What one command is checked against.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_fs::{Kind, sha256};

use super::files::{Files, Saved};
use super::{git_files, identity, identity_of};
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
    /// What was replaced and frozen again on the word of the events alone.
    pub(super) replaced: BTreeSet<PathBuf>,
    /// All files but those in a frozen folder.
    pub(super) saved: Files,
    /// What some of them were before the user's git last took them over.
    pub(super) before_checkouts: Files,
    /// The folders that hold the roots of those files, by their identity.
    pub(super) folders: BTreeMap<u64, PathBuf>,
    pub(super) git_folders: BTreeSet<PathBuf>,
    /// What the editor has written with leave, by its hash. `None` is for a file that it has deleted.
    pub(super) approved: BTreeSet<(PathBuf, Option<String>)>,
    /// What is guarded for this command whatever its name.
    pub(super) named: Vec<PathBuf>,
    /// Git may need any file of the work tree.
    pub(super) moves_work_tree: bool,
    /// The user's own code runs for hours, and casts no doubt on what appears meanwhile.
    pub(super) is_users_own: bool,
}

/// Where a version of a file that was frozen comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    /// In place.
    UsersWrite,
    /// By way of a new file.
    UsersSave,
    /// The same, by git.
    UsersCheckout,
    /// Whoever wrote it, the user has that version.
    UsersCommit,
    Unknown,
}

impl Baseline {
    /// A copy, which takes along what has to be told only once.
    pub(super) fn for_check(&mut self) -> Self {
        Self { replaced: std::mem::take(&mut self.replaced), ..self.clone() }
    }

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

    /// For one of git's own files.
    pub(super) fn finds_harmless(
        &self,
        path: &Path,
        file: &Saved,
        git_folders: &BTreeSet<PathBuf>,
        workspace: &Path,
    ) -> bool {
        git_files::is_gits(path, git_folders)
            && git_files::is_harmless(path, file, self.before(path, file).map(Arc::as_ref), git_folders, workspace)
    }

    /// A file that has been mounted again is frozen again, unless the command may have planted something in it.
    pub(super) fn freeze_again(&mut self, file: &Arc<Saved>, origin: Origin, workspace: &Path) {
        let path = &file.root;
        // The user's change keeps what was in the file before.
        let was_frozen = self.frozen.remove(path).is_some() && path.parent().is_some_and(|it| self.has_same_folder(it));
        let is_acceptable = self.allows(path, file) || self.finds_harmless(path, file, &self.git_folders, workspace);
        match origin {
            Origin::UsersWrite if was_frozen => {}
            // The command may have made that name before the mount.
            _ if file.status.has_other_names => return,
            Origin::UsersCommit => {}
            _ if is_acceptable => {}
            Origin::UsersSave | Origin::UsersCheckout if was_frozen => _ = self.replaced.insert(path.clone()),
            _ => return,
        }
        self.frozen.insert(path.clone(), identity_of(&file.status));
        let earlier = self.saved.insert(path.clone(), file.clone());
        match (origin, earlier) {
            (Origin::UsersCheckout, Some(earlier)) => _ = self.before_checkouts.entry(path.clone()).or_insert(earlier),
            _ => _ = self.before_checkouts.remove(path),
        }
    }

    /// A root that another command has replaced or deleted is no longer frozen for this one.
    pub(super) fn adopt(&mut self, Judgement { roots, intact, files }: &Judgement) {
        let place_now = |(root, identity): (PathBuf, u64)| match roots.contains(&root) {
            true => Some((intact.get(&identity)?.clone(), identity)),
            false => Some((root, identity)),
        };
        self.frozen = std::mem::take(&mut self.frozen).into_iter().filter_map(place_now).collect();
        let open: BTreeSet<_> = roots.iter().filter(|root| self.is_open(root)).collect();
        self.replaced.retain(|root| !open.contains(root));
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
