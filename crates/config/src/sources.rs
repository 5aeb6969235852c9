//! Where to look for settings.

use std::path::{Path, PathBuf};

use crate::keys::SandboxLevel;

/// Where a workspace's settings come from, besides its own files.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The folder of the user's config and trust list.
    pub state_folder: Option<PathBuf>,
    /// More config files, over all others. They have to exist.
    pub config_files: Vec<PathBuf>,
    /// The project is trusted for this once.
    pub trusts_project: bool,
    /// The sandbox, whatever the files say.
    pub sandbox: Option<SandboxLevel>,
    /// For a workspace in a copy that is not at its project's path: where the copy is, and where the project is.
    pub copy: Option<[PathBuf; 2]>,
    /// Where Claude Code keeps the user's files, if not in `~/.claude`.
    pub claude_folder: Option<PathBuf>,
    /// With none, no plugin guards calls.
    pub guard_finder: Option<GuardFinder>,
}

/// Given a folder of custom tools and the state folder, it names the plugins that have hooks, and runs none.
pub type GuardFinder = fn(&Path, Option<&Path>) -> Vec<PathBuf>;
