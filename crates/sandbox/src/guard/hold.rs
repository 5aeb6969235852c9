//! Which guarded files a command gets read-only, and which it has to be free to change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::placeholders::Placeholder;
use super::{Guard, Scope};
use crate::git_use::{GitWork, Intent};
use crate::survey::Survey;
use crate::view::{Access, View};

/// How a command's guarded files and folders are held.
pub(super) struct Hold {
    pub(super) frozen: Vec<PathBuf>,
    pub(super) open: Vec<PathBuf>,
    /// Those of the frozen and of the placeholders that git can ask for.
    pub(super) until_asked: BTreeSet<PathBuf>,
    pub(super) placeholders: Vec<Placeholder>,
}

impl Guard {
    /// Puts that into `view`.
    pub(super) fn hold(
        &self,
        scope: &Scope,
        survey: &Survey,
        intent: &Intent,
        placeholder: Option<&Path>,
        view: &mut View,
    ) -> Hold {
        let has_mounts = self.enclosure.means().has_mounts;
        let mut placeholders = Vec::new();
        if placeholder.is_some() && has_mounts && scope.has_workspace && (!intent.moves_work_tree() || scope.git_asks) {
            placeholders = Placeholder::hold_all(&self.workspace, intent);
        }
        // A mount further down would hold its folders in place. One that is taken away takes those below it along, and
        // strands a shell that is in it.
        let can_wait = |path: &&Path| {
            scope.git_asks
                && path.parent() == Some(&self.workspace)
                && self.is_gits_to_change(path, scope, intent)
                && view.is_all_writable(path)
                && !intent.is_about(path)
        };
        let roots = survey.code.iter().map(PathBuf::as_path).chain(placeholders.iter().map(Placeholder::path));
        let until_asked: BTreeSet<_> = roots.filter(can_wait).map(Path::to_owned).collect();
        placeholders.retain(|it| !scope.git_asks || until_asked.contains(it.path()));
        if let Some(source) = placeholder {
            for path in placeholders.iter().map(Placeholder::path) {
                view.set(path, Access::Substitute { source: source.to_owned(), is_writable: false });
            }
        }

        let code = survey.code.iter().filter(|path| !placeholders.iter().any(|it| it.path() == *path));
        let (frozen, open): (Vec<_>, Vec<_>) = code.chain(&survey.closed).cloned().partition(|path| {
            let has_to_change =
                self.is_gits_to_change(path, scope, intent) || self.is_in_displaced_folder(path, scope, intent);
            has_mounts && (!has_to_change || until_asked.contains(path) || survey.closed.contains(path))
        });
        frozen.iter().for_each(|path| view.protect(path));
        Hold { frozen, open, until_asked, placeholders }
    }

    /// Git never writes to the hooks of a repository that it works in, or outside that repository.
    fn is_gits_to_change(&self, path: &Path, scope: &Scope, intent: &Intent) -> bool {
        let changes_config = intent.git >= GitWork::Configures;
        if let Some(folder) = scope.git_folder.as_ref().filter(|folder| path.starts_with(folder)) {
            return changes_config && !path.starts_with(folder.join("hooks"));
        }
        let Ok(relative) = path.strip_prefix(&self.workspace) else { return false };
        let is_of_nested_repository = relative.iter().any(|name| name == ".git");
        relative != ".git" && if is_of_nested_repository { changes_config } else { intent.moves_work_tree() }
    }

    /// A mount would hold its folder in place, and a clone that was made to look at would go only by half.
    fn is_in_displaced_folder(&self, path: &Path, scope: &Scope, intent: &Intent) -> bool {
        let is_in_use =
            path.starts_with(self.workspace.join(".git")) || scope.paths.iter().any(|it| it.starts_with(path));
        let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != self.workspace);
        path.starts_with(&self.workspace)
            && !is_in_use
            && folders.any(|it| intent.displaced.iter().any(|named| named == it))
    }
}
