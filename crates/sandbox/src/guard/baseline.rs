//! What each running command is checked against.
//!
//! Commands overlap, and none may vouch for another. So a new one does not take for granted what an older one could have
//! planted, and what a check has judged becomes the baseline of the others.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::{Files, Saved};
use super::identity;

/// What runs code, as one command has to leave it.
#[derive(Clone, Debug)]
pub(super) struct Baseline {
    /// What is mounted read-only, each with its identity.
    pub(super) frozen: BTreeMap<PathBuf, u64>,
    /// The same for the placeholders.
    pub(super) covered: BTreeMap<PathBuf, u64>,
    /// The files in what is left writable.
    pub(super) saved: Files,
    /// The folders that hold what is left writable, by their identity.
    pub(super) folders: BTreeMap<u64, PathBuf>,
    /// The files that the editor has changed with leave.
    pub(super) excused: BTreeSet<PathBuf>,
    /// What is guarded for this command whatever its name.
    pub(super) named: Vec<PathBuf>,
    /// The user's own code runs for hours, and casts no doubt on what appears meanwhile.
    pub(super) is_users_own: bool,
}

/// What a command could do with a guarded file or folder.
#[derive(PartialEq)]
pub(super) enum Exposure {
    Frozen,
    /// It was frozen, so only the user can have put another in its place.
    Replaced,
    Open,
}

impl Baseline {
    pub(super) fn exposure(&self, root: &Path) -> Exposure {
        let identity = identity(root);
        if self.frozen.values().chain(self.covered.values()).any(|&frozen| Some(frozen) == identity) {
            Exposure::Frozen
        } else if self.frozen.contains_key(root) {
            Exposure::Replaced
        } else {
            Exposure::Open
        }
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
        self.excused.contains(path) || self.before(path, file).is_some_and(|before| before.is_same_as(file))
    }

    /// A root that another command has replaced or deleted is no longer frozen for this one.
    fn adopt(&mut self, Judgement { roots, intact, files, unjudged }: &Judgement) {
        let place_now = |(root, identity): (PathBuf, u64)| match roots.contains(&root) {
            true => Some((intact.get(&identity)?.clone(), identity)),
            false => Some((root, identity)),
        };
        self.frozen = std::mem::take(&mut self.frozen).into_iter().filter_map(place_now).collect();
        let open: BTreeSet<_> = roots.iter().filter(|root| self.exposure(root) != Exposure::Frozen).collect();
        let is_adopted = |path: &Path, file: &Saved| open.contains(&file.root) && !unjudged.contains(path);
        self.saved.retain(|path, file| !is_adopted(path, file));
        self.saved.extend(files.clone().into_iter().filter(|(path, file)| is_adopted(path, file)));
    }

    /// Whether it guards a root that another command does, with these `named` paths.
    fn guards(&self, root: &PathBuf, named: &[PathBuf]) -> bool {
        !named.contains(root) || self.named.contains(root)
    }
}

/// What a check has found.
pub(super) struct Judgement {
    /// All that its command could change.
    pub(super) roots: BTreeSet<PathBuf>,
    /// By their identity, those on which another command's mount is sure to have stayed.
    pub(super) intact: BTreeMap<u64, PathBuf>,
    /// All that may be in the roots, but for the `unjudged` paths.
    pub(super) files: Files,
    pub(super) unjudged: BTreeSet<PathBuf>,
}

/// Stands for a command.
pub(super) type Id = u64;

/// A file that an older command may have planted. It is left to that one's check.
#[derive(Debug)]
pub(super) struct Doubt {
    path: PathBuf,
    file: Arc<Saved>,
    of: Id,
}

#[derive(Debug, Default)]
pub(super) struct Running {
    baselines: BTreeMap<Id, Baseline>,
    last_id: Id,
}

impl Running {
    pub(super) fn add(&mut self, baseline: Baseline) -> Id {
        self.last_id += 1;
        self.baselines.insert(self.last_id, baseline);
        self.last_id
    }

    pub(super) fn get_mut(&mut self, id: Id) -> Option<&mut Baseline> {
        self.baselines.get_mut(&id)
    }

    pub(super) fn remove(&mut self, id: Id) {
        self.baselines.remove(&id);
    }

    pub(super) fn has_a_models_command(&self) -> bool {
        self.baselines.values().any(|baseline| !baseline.is_users_own)
    }

    /// Puts the earlier version in place of each of the `files` that a running command may have planted. `named` is
    /// what their command guards whatever its name.
    pub(super) fn doubt(&self, files: &mut Files, named: &[PathBuf]) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        for (path, file) in files.clone() {
            let would_object = |(_, other): &(&Id, &Baseline)| {
                !other.is_users_own
                    && other.guards(&file.root, named)
                    && !other.allows(&path, &file)
                    && other.exposure(&file.root) == Exposure::Open
            };
            let Some((&of, other)) = self.baselines.iter().find(would_object) else { continue };
            match other.before(&path, &file) {
                Some(before) => files.insert(path.clone(), before.in_root(&file.root)),
                None => files.remove(&path),
            };
            doubts.push(Doubt { path, file, of });
        }
        doubts
    }

    /// Whether the command that is in doubt for this version has yet to be checked.
    pub(super) fn will_judge(&self, doubts: &[Doubt], path: &Path, file: &Saved) -> bool {
        doubts.iter().any(|it| it.path == path && it.file.is_same_as(file) && self.baselines.contains_key(&it.of))
    }

    /// What is frozen for any command, and was open to the one with this baseline. That one may have made and deleted it.
    pub(super) fn frozen_but_open_to(&self, baseline: &Baseline) -> Vec<PathBuf> {
        let is_open = |root: &PathBuf| baseline.exposure(root) == Exposure::Open;
        let mut roots = Vec::new();
        for other in self.baselines.values() {
            roots.extend(
                other.frozen.keys().filter(|root| baseline.guards(root, &other.named) && is_open(root)).cloned(),
            );
        }
        roots
    }

    pub(super) fn adopt(&mut self, judgement: &Judgement) {
        self.baselines.values_mut().for_each(|baseline| baseline.adopt(judgement));
    }

    pub(super) fn excuse(&mut self, path: &Path) {
        self.baselines.values_mut().for_each(|baseline| _ = baseline.excused.insert(path.to_owned()));
    }
}
