//! The folders whose settings apply in a workspace.

use std::path::{Path, PathBuf};

use toolcrib_git::Repository;

/// The workspace, or a folder above it in the same repository. Its config, imports and skills apply in the workspace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProjectFolder {
    /// Its real path.
    pub path: PathBuf,
    /// In a linked worktree: the same folder in the main one, which has the settings that git does not track.
    pub in_main_worktree: Option<PathBuf>,
}

impl ProjectFolder {
    /// Those from the top of the repository down to `root`. A repository of dotfiles does not make the home folder one.
    pub(crate) fn down_to(root: &Path, home: Option<&Path>) -> Vec<Self> {
        let holds_home = |repository: &Repository| home.is_some_and(|home| home.starts_with(repository.work_tree()));
        let repository = Repository::around(root).filter(|repository| !holds_home(repository));
        let top = repository.as_ref().map_or(root, Repository::work_tree);
        let main = repository.as_ref().and_then(main_worktree);
        let mut folders = Vec::new();
        for path in root.ancestors() {
            let Ok(inside) = path.strip_prefix(top) else { break };
            let in_main_worktree = main.map(|main| main.iter().chain(inside).collect());
            folders.insert(0, Self { path: path.to_owned(), in_main_worktree });
        }
        folders
    }

    /// The path of one of its files: its own, unless only the main worktree has one.
    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        let own = self.path.join(&name);
        let shared = self.in_main_worktree.as_ref().map(|main| main.join(&name));
        shared.filter(|shared| own.symlink_metadata().is_err() && shared.symlink_metadata().is_ok()).unwrap_or(own)
    }

    /// The same folder in the main worktree, or else itself. What is stored for a project goes by this.
    pub fn main_path(&self) -> &Path {
        self.in_main_worktree.as_ref().unwrap_or(&self.path)
    }

    /// Whether a real path is in it, here or in the main worktree.
    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.path) || self.in_main_worktree.as_ref().is_some_and(|main| path.starts_with(main))
    }
}

/// Any folder can bring a `.git` file that names another repository. So that one has to name the worktree in turn.
fn main_worktree(repository: &Repository) -> Option<&Path> {
    let common = repository.common_dir();
    let is_registered = repository.git_dir().parent() == Some(&common.join("worktrees"))
        && repository.registered_dot_git() == Some(repository.work_tree().join(".git"));
    common.parent().filter(|_| is_registered && common.ends_with(".git"))
}
