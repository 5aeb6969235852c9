//! Keeping git's reading forms from running what a model or a stranger wrote.
//!
//! A config can name programs, as `core.fsmonitor` does. The one in `.git` is guarded, but it may have come with the
//! folder. And git takes any folder with `HEAD`, `objects` and `refs` for a bare repository, and obeys the `config` there.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use toolcrib_core::Effect;
use toolcrib_git::{Repository, add_setting};
use toolcrib_shell::{Action, Run};

/// Takes git off the reading commands where it might find a bare repository, and else has it refuse one that appears.
pub(super) fn confine_reading(actions: &mut [Action], environment: &mut BTreeMap<OsString, OsString>) {
    let runs = || actions.iter().filter_map(|action| if let Action::Run(run) = action { Some(run) } else { None });
    if !runs().any(is_reading_git) {
        return;
    }
    let finds_none = runs().all(finds_no_bare_repository);
    let is_safe = finds_none && !actions.iter().any(writes_a_head);
    // Any other program would inherit the setting, and its own work with a bare repository would fail.
    let all_are_known =
        runs().all(|run| run.only_reads || run.is_transparent || run.git_folders.is_some() || !run.operands.is_empty());
    if finds_none && all_are_known {
        add_setting(environment, "safe.bareRepository", "explicit");
    }
    for action in actions {
        if let Action::Run(run) = action
            && run.git_folders.is_some()
        {
            run.only_reads &= is_safe;
        }
    }
}

/// Takes git off the reading commands in a repository whose own config or hooks make even `git status` run a program.
pub(super) fn distrust_configs(actions: &mut [Action], home: Option<&Path>) {
    for action in actions {
        if let Action::Run(Run { git_folders: Some(folders), only_reads: only_reads @ true, .. }) = action {
            let mut repositories = folders.known().filter_map(repository_around);
            *only_reads = !repositories.any(|repository| repository.runs_code_when_read(home));
        }
    }
}

/// Whether git would obey a config in the workspace that no guard has kept from the model.
pub(super) fn enters_bare_repository(actions: &[Action], workspace: &Path) -> bool {
    for action in actions {
        let Action::Run(Run { git_folders: Some(folders), .. }) = action else { continue };
        let mut repositories = folders.known().filter_map(|folder| bare_repository(&folder.canonicalize().ok()?));
        if repositories.any(|top| top.starts_with(workspace) && !top.iter().any(|name| name == ".git")) {
            return true;
        }
    }
    false
}

/// The work tree whose tracked files are all that this git reads. Given a path outside, `git diff` reads any file.
pub(super) fn work_tree_of(run: &Run, files: &[Effect]) -> Option<PathBuf> {
    let mut tops = run.git_folders.as_ref().filter(|_| run.only_reads)?.known().map(work_tree);
    let top = tops.next()??;
    let is_inside = |file: &Effect| matches!(file, Effect::Read(path) if path.real().starts_with(&top));
    (tops.all(|other| other.as_ref() == Some(&top)) && files.iter().all(is_inside)).then_some(top)
}

/// The top of the work tree that holds `folder`.
pub(super) fn work_tree(folder: &Path) -> Option<PathBuf> {
    Some(repository_around(folder)?.work_tree().to_owned())
}

fn repository_around(folder: &Path) -> Option<Repository> {
    Repository::around(&folder.canonicalize().ok()?)
}

/// What git tracks, so that an ignored `.env` does not make every `git diff` ask.
pub(super) struct Tracked {
    files_and_their_folders: HashSet<PathBuf>,
    /// Submodules and the like, in which any file may be tracked.
    whole_folders: Vec<PathBuf>,
}

impl Tracked {
    /// `None` if the index is not understood.
    pub(super) fn in_work_tree(top: &Path) -> Option<Self> {
        let mut tracked = Self { files_and_their_folders: HashSet::new(), whole_folders: Vec::new() };
        for entry in Repository::at(top)?.index().ok()? {
            let path = top.join(&entry.path);
            for each in path.ancestors() {
                if !tracked.files_and_their_folders.insert(each.to_owned()) {
                    break;
                }
            }
            tracked.whole_folders.extend(entry.is_folder().then_some(path));
        }
        Some(tracked)
    }

    pub(super) fn covers(&self, path: &Path) -> bool {
        self.files_and_their_folders.contains(path) || self.whole_folders.iter().any(|folder| path.starts_with(folder))
    }
}

fn is_reading_git(run: &Run) -> bool {
    run.only_reads && run.git_folders.is_some()
}

fn finds_no_bare_repository(run: &Run) -> bool {
    let Some(folders) = &run.git_folders else { return true };
    !folders.may_be_elsewhere() && folders.known().all(is_outside_bare_repositories)
}

/// A folder that does not exist yet may become anything.
fn is_outside_bare_repositories(start: &Path) -> bool {
    start.canonicalize().is_ok_and(|start| bare_repository(&start).is_none())
}

/// Looks upwards as git does.
fn bare_repository(start: &Path) -> Option<PathBuf> {
    let repository = Repository::around(start);
    let top = repository.as_ref().map(Repository::work_tree);
    let mut folders = start.ancestors().take_while(|&folder| Some(folder) != top);
    folders.find(|folder| folder.join("HEAD").symlink_metadata().is_ok()).map(Path::to_owned)
}

fn writes_a_head(action: &Action) -> bool {
    matches!(action, Action::Write(path) if path.ends_with("HEAD"))
}
