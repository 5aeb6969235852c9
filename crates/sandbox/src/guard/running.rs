//! The commands that run at once.
//!
//! None may vouch for another. So a new one does not take for granted what an older one could have planted, and what a
//! check has judged becomes the baseline of the others.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_core::FileRules;
use toolcrib_fs::sha256;

use super::baseline::{Baseline, Judgement};
use super::files::{Files, Saved};
use super::identity;
use crate::links::is_in;
use crate::view::Access;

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

    pub(super) fn has_a_merge(&self) -> bool {
        self.baselines.values().any(|baseline| baseline.merges)
    }

    /// Puts the earlier version in place of each of the `files` that a running command may have planted. `named` is
    /// what their command guards whatever its name.
    pub(super) fn doubt(&self, files: &mut Files, named: &[PathBuf]) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        for (path, file) in files.clone() {
            let had_it_open = |(_, other): &(&Id, &Baseline)| {
                !other.is_users_own && other.guards(&file.root, named) && other.is_open(&file.root)
            };
            let would_object = |other: &Baseline| !other.allows(&path, &file);
            // The content may be the same, while the file has got a hard link.
            let was_touched = |other: &Baseline| {
                other
                    .before(&path, &file)
                    .is_some_and(|before| before.is_same_as(&file) && before.status != file.status)
            };
            let others = || self.baselines.iter().filter(had_it_open);
            let objector = others().find(|(_, other)| would_object(other));
            let Some((_, other)) = objector.or_else(|| others().find(|(_, other)| was_touched(other))) else {
                continue;
            };
            match other.before(&path, &file) {
                Some(before) => files.insert(path.clone(), before.in_root(&file.root)),
                None => files.remove(&path),
            };
            if let Some((&of, _)) = objector {
                doubts.push(Doubt { path, file, of });
            }
        }
        doubts
    }

    /// Whether the command that is in doubt for this version has yet to be checked.
    pub(super) fn will_judge(&self, doubts: &[Doubt], path: &Path, file: &Saved) -> bool {
        doubts.iter().any(|it| it.path == path && it.file.is_same_as(file) && self.baselines.contains_key(&it.of))
    }

    /// What is frozen for any command, and was open to the one with this baseline. That one may have made and deleted it.
    pub(super) fn frozen_but_open_to(&self, baseline: &Baseline) -> Vec<PathBuf> {
        let mut roots = Vec::new();
        for other in self.baselines.values() {
            roots.extend(
                other
                    .frozen
                    .keys()
                    .filter(|root| baseline.guards(root, &other.named) && baseline.is_open(root))
                    .cloned(),
            );
        }
        roots
    }

    pub(super) fn adopt(&mut self, judgement: &Judgement) {
        self.baselines.values_mut().for_each(|baseline| baseline.adopt(judgement));
    }

    pub(super) fn vouch_for(&mut self, path: &Path, content: Option<&[u8]>) {
        let hash = std::cell::LazyCell::new(|| content.map(sha256));
        self.baselines.values_mut().for_each(|baseline| _ = baseline.approved.insert((path.to_owned(), hash.clone())));
    }

    /// The root of a file, if it is plain without a survey that a running command guards it.
    pub(super) fn root_of(&self, path: &Path) -> Option<PathBuf> {
        let saved = self.baselines.values().find_map(|baseline| baseline.saved.get(path));
        let is_root = !self.baselines.is_empty() && FileRules::is_named_as_code(path);
        saved.map(|file| file.root.clone()).or_else(|| is_root.then(|| path.to_owned()))
    }

    /// Goes by what the editor has written, if it is what was vouched for.
    pub(super) fn adopt_edit(&mut self, path: &Path, file: &Arc<Saved>) {
        for baseline in self.baselines.values_mut().filter(|baseline| baseline.allows(path, file)) {
            if file.root == path && baseline.restricted.contains_key(path) && !file.status.has_other_names {
                baseline.freeze(file);
            } else {
                baseline.saved.insert(path.to_owned(), file.clone());
            }
        }
    }

    /// For a guarded file that is about to be made.
    pub(super) fn restrict_when_saved(&mut self, path: &Path) {
        for baseline in self.baselines.values_mut().filter(|baseline| !is_in(path, &baseline.movable)) {
            baseline.restricted.entry(path.to_owned()).or_insert(Access::ReadOnly);
            baseline.note_folder_of(path);
        }
    }

    pub(super) fn git_folders(&self) -> BTreeSet<PathBuf> {
        self.baselines.values().flat_map(|baseline| baseline.git_folders.clone()).collect()
    }

    pub(super) fn allows(&self, path: &Path, file: &Saved) -> bool {
        self.baselines.values().all(|baseline| baseline.allows(path, file))
    }

    pub(super) fn restricts(&self, path: &Path) -> bool {
        self.baselines.values().any(|baseline| baseline.restricted.contains_key(path))
    }

    pub(super) fn restricted(&self) -> impl Iterator<Item = &PathBuf> {
        self.baselines.values().flat_map(|baseline| baseline.restricted.keys())
    }

    pub(super) fn has_frozen(&self, path: &Path) -> bool {
        self.baselines.values().any(|baseline| baseline.frozen.contains_key(path))
    }

    /// Whether what is at this path is what each command has frozen there.
    pub(super) fn has_same_file(&self, path: &Path) -> bool {
        let now = identity(path);
        now.is_some() && self.baselines.values().all(|baseline| baseline.frozen.get(path).copied() == now)
    }

    /// The last version of a file, if none of the commands can have changed or replaced it since.
    pub(super) fn saved_if_frozen_for_all(&self, path: &Path) -> Option<Arc<Saved>> {
        let is_frozen = |baseline: &Baseline| {
            baseline.frozen.contains_key(path) && path.parent().is_some_and(|it| baseline.has_same_folder(it))
        };
        let saved = self.baselines.values().find_map(|baseline| baseline.saved.get(path));
        saved.filter(|_| self.baselines.values().all(is_frozen)).cloned()
    }

    /// Where that fails, the path is left to the check.
    pub(super) fn restrict_again(&mut self, path: &Path) -> io::Result<()> {
        let mut outcome = Ok(());
        for baseline in self.baselines.values_mut() {
            let Some(access) = baseline.restricted.get(path) else { continue };
            if let Err(error) = baseline.mounts.restrict(path, access) {
                baseline.restricted.remove(path);
                baseline.frozen.remove(path);
                outcome = Err(error);
            }
        }
        outcome
    }

    /// Takes this version of a frozen file for the user's.
    pub(super) fn accept(&mut self, file: &Arc<Saved>) {
        for baseline in self.baselines.values_mut().filter(|baseline| baseline.restricted.contains_key(&file.root)) {
            baseline.freeze(file);
        }
    }

    pub(super) fn leave_to_check(&mut self, path: &Path) {
        self.baselines.values_mut().for_each(|baseline| _ = baseline.frozen.remove(path));
    }
}
