//! Which changes to git's own files are harmless: those that git makes by itself, and that name no program.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use toolcrib_fs::Kind;
use toolcrib_git::{Config, Repository, Setting};

use super::files::Saved;

/// Without a subsection. None of them names a program or another file.
const HARMLESS_KEYS: [&str; 40] = [
    "core.repositoryformatversion",
    "core.filemode",
    "core.bare",
    "core.logallrefupdates",
    "core.ignorecase",
    "core.symlinks",
    "core.autocrlf",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "extensions.objectformat",
    "extensions.refstorage",
    "extensions.worktreeconfig",
    "init.defaultbranch",
    "user.name",
    "user.email",
    "commit.gpgsign",
    "remote.url",
    "remote.pushurl",
    "remote.fetch",
    "remote.tagopt",
    "remote.promisor",
    "remote.partialclonefilter",
    "branch.remote",
    "branch.pushremote",
    "branch.merge",
    "branch.rebase",
    "branch.description",
    "branch.vscode-merge-base",
    "submodule.url",
    "submodule.active",
    "submodule.branch",
    "index.sparse",
    "pull.rebase",
    "pull.ff",
    "merge.ff",
    "merge.conflictstyle",
    "push.default",
    "push.autosetupremote",
    "rerere.enabled",
    "gc.auto",
];

/// For a key as it is typed, such as `branch.main.remote`.
pub(crate) fn is_harmless_key(key: &str) -> bool {
    let (Some((section, _)), Some((_, name))) = (key.split_once('.'), key.rsplit_once('.')) else { return false };
    HARMLESS_KEYS.contains(&&*format!("{section}.{name}").to_ascii_lowercase())
}

pub(super) fn is_gits(path: &Path, git_folders: &BTreeSet<PathBuf>) -> bool {
    path.ends_with(".git") || path.ancestors().any(|folder| git_folders.contains(folder))
}

pub(super) fn is_harmless(
    path: &Path,
    file: &Saved,
    before: Option<&Saved>,
    git_folders: &BTreeSet<PathBuf>,
    workspace: &Path,
) -> bool {
    let (Kind::File, Some(content), Some(folder)) = (file.status.kind, &file.content, path.parent()) else {
        return false;
    };
    let is_of_worktree = folder.parent().is_some_and(|above| above.ends_with("worktrees"));
    match path.file_name().and_then(OsStr::to_str) {
        Some(name) if file.root.ends_with("hooks") => name.ends_with(".sample") && folder == file.root,
        // What runs code in the folder that it names is guarded too.
        Some(".git") => Repository::at(folder).is_some_and(|it| git_folders.contains(it.git_dir())),
        Some("commondir") => is_of_worktree && content == b"../..\n",
        Some("config" | "config.worktree") => {
            let config = Config::parse(content);
            let earlier = before.and_then(|it| it.content.as_deref()).map(Config::parse).unwrap_or_default().settings;
            let is_fine =
                |setting: &Setting| earlier.contains(setting) || is_harmless_setting(setting, folder, workspace);
            !config.has_gaps && config.settings.iter().all(is_fine)
        }
        _ => false,
    }
}

/// A submodule's config names its work tree. Git would write to any folder that is named there.
fn is_harmless_setting(setting: &Setting, git_folder: &Path, workspace: &Path) -> bool {
    let leads_inside = || git_folder.join(&setting.value).canonicalize().is_ok_and(|it| it.starts_with(workspace));
    HARMLESS_KEYS.contains(&&*setting.key) || (setting.key == "core.worktree" && leads_inside())
}

/// What may stay of a new config. Without its format, a repository may not open.
pub(super) fn harmless_part(path: &Path, file: &Saved) -> Option<Saved> {
    let content = file
        .content
        .as_ref()
        .filter(|_| file.status.kind == Kind::File && path == file.root && path.ends_with("config"))?;
    let is_plain = |text: &OsStr| text.to_str().is_some_and(|text| !text.contains(['"', '\\', '\n', '\r']));
    let mut kept = String::new();
    for Setting { key, subsection, value } in Config::parse(content).settings {
        if HARMLESS_KEYS.contains(&&*key) && is_plain(&value) && subsection.as_deref().is_none_or(is_plain) {
            let (section, name) = key.split_once('.')?;
            let subsection = subsection.map(|it| format!(" \"{}\"", it.display())).unwrap_or_default();
            kept += &format!("[{section}{subsection}]\n\t{name} = \"{}\"\n", value.display());
        }
    }
    Some(file.with_content(kept.into()))
}
