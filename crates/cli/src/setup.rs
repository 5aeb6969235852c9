//! Finding the user's configuration for a workspace.
//!
//! The environment is looked at once, in [`Setup::new`], so that a test or an embedding program can replace all of it.

use std::env;
use std::path::{Path, PathBuf};

use toolcrib_config::{SandboxLevel, Settings, Sources};
use toolcrib_copies::{Applied, ApplyOptions, Copies, CopyError, CopyErrorKind, OpenCopy};
use toolcrib_core::{FileRules, SetupError, ToolsetBuilder, Workspace};
use toolcrib_host::{AuditLog, Checkpoints};

use crate::Configuration;

/// Where a workspace's configuration comes from. The binary gets its toolset from this too.
///
/// ```no_run
/// # fn main() -> Result<(), toolcrib::SetupError> {
/// # let my_tool = toolcrib::tool("t", "").run(|_: serde_json::Value, _| async { Ok(0) });
/// let tools = toolcrib::Setup::new(".").load()?.tool(my_tool).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Setup {
    workspace: PathBuf,
    home: Option<PathBuf>,
    sources: Sources,
    copy: Option<OpenCopy>,
}

impl Setup {
    /// The setup of the current user, whose config and state are in `$TOOLCRIB_HOME`, or else `~/.toolcrib`.
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        let home = env::home_dir();
        let moved = env::var_os("TOOLCRIB_HOME").and_then(|folder| std::path::absolute(folder).ok());
        let state_folder = moved.or_else(|| Some(home.as_ref()?.join(".toolcrib")));
        let claude_folder = env::var_os("CLAUDE_CONFIG_DIR").and_then(|folder| std::path::absolute(folder).ok());
        Self {
            workspace: workspace.into(),
            home,
            copy: None,
            sources: Sources {
                state_folder,
                claude_folder,
                #[cfg(feature = "js")]
                guard_finder: Some(crate::JavaScript::guards_in),
                ..Sources::default()
            },
        }
    }

    /// Uses another home folder, and the `.toolcrib` in it, whatever the environment says.
    pub fn home(mut self, home: impl Into<PathBuf>) -> Self {
        let home = home.into();
        self.sources.state_folder = Some(home.join(".toolcrib"));
        self.sources.claude_folder = None;
        self.home = Some(home);
        self
    }

    /// Lays one more config file over the others. It has to exist.
    pub fn config_file(mut self, file: impl Into<PathBuf>) -> Self {
        let file = file.into();
        self.sources.config_files.push(std::path::absolute(&file).unwrap_or(file));
        self
    }

    /// Trusts the [`Project`](crate::Project) this once, whether or not the user has.
    pub fn trust_project(mut self) -> Self {
        self.sources.trusts_project = true;
        self
    }

    /// Sets the sandbox, whatever the config files say.
    pub fn sandbox(mut self, level: SandboxLevel) -> Self {
        self.sources.sandbox = Some(level);
        self
    }

    /// Works in a [copy](Self::copies) of the project, under the project's config and trust.
    pub fn in_copy(mut self, copy: OpenCopy) -> Self {
        self.workspace = copy.workspace();
        self.sources.copy = copy.displacement();
        self.copy = Some(copy);
        self
    }

    /// The project's private copies, which agents can work in side by side.
    pub fn copies(&self) -> Result<Copies, CopyError> {
        let invalid = |why: &dyn std::fmt::Display| CopyError::new(CopyErrorKind::Invalid, why);
        let state_folder =
            self.state_folder().ok_or_else(|| invalid(&"there is no home folder, so there are no copies"))?;
        if self.copy.is_some() {
            return Err(invalid(&"copies are made and applied from the project, and not from one of them"));
        }
        Copies::new(state_folder, self.workspace().map_err(|error| invalid(&error))?)
    }

    /// Merges a copy's work into the project. The files that run code are those that a model's edit would ask about.
    pub fn apply_copy(&self, name: &str, options: &ApplyOptions) -> Result<Applied, CopyError> {
        let copy = self.copies()?.get(name)?;
        let toolset =
            self.load().and_then(ToolsetBuilder::build).map_err(|it| CopyError::new(CopyErrorKind::Invalid, it))?;
        let code = FileRules::of_caller(&toolset.caller()).code_paths();
        // What the project lies in says nothing of a file in it.
        let is_inner = |folder: &&Path| !toolset.workspace().root().starts_with(folder);
        let is_code = |folder: &Path| FileRules::is_named_as_code(folder) || code.iter().any(|it| it == folder);
        copy.apply(options, &|path| path.ancestors().filter(is_inner).any(is_code))
    }

    /// The steps of the workspace, or of its copy. `None` without a state folder.
    pub fn checkpoints(&self) -> Result<Option<Checkpoints>, SetupError> {
        let workspace = self.workspace()?;
        let own = || self.state_folder().map(|state| Checkpoints::new(state, workspace));
        Ok(self.copy.as_ref().map(OpenCopy::checkpoints).or_else(own))
    }

    /// The folder of the user's config and of all that toolcrib stores. There is none without a home folder.
    pub fn state_folder(&self) -> Option<&Path> {
        self.sources.state_folder.as_deref()
    }

    /// The log of the calls made through a toolset from [`load`](Self::load).
    pub fn audit_log(&self) -> Option<AuditLog> {
        let log = AuditLog::new(self.state_folder()?.join("log"));
        Some(match &self.copy {
            Some(copy) => log.of_copy(copy.history_name()),
            None => log,
        })
    }

    /// The workspace, with the home folder that `~/` means in it.
    pub fn workspace(&self) -> Result<Workspace, SetupError> {
        Workspace::new(&self.workspace, self.home.as_deref())
    }

    /// Reads the config files and the project's settings.
    ///
    /// A broken file or an unknown key is an error, so that a policy is never half applied.
    pub fn read(&self) -> Result<Configuration, SetupError> {
        let settings = Settings::read(self.workspace()?, &self.sources)?;
        Ok(Configuration::new(settings, self.audit_log(), self.copy.clone()))
    }

    /// Short for [`read`](Self::read) and then [`Configuration::into_builder`].
    pub fn load(&self) -> Result<ToolsetBuilder, SetupError> {
        Ok(self.read()?.into_builder())
    }
}
