//! The checked way for any tool to act: change files, run programs and make HTTP requests.
//!
//! A tool calls [`Actions::of`] with its context. Each action passes policy by itself, and then goes through the
//! toolset's [`Host`], which has the user's sandbox and history. toolcrib's own tools act the same way.

mod actions;
mod audit;
mod command;
mod defaults;
mod file_tree;
mod files;
#[cfg(feature = "web")]
pub mod http;
mod plugin;
mod process;
mod saved;
mod steps;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use toolcrib_history::{
    Call, ChangeKind, CheckpointError, CheckpointErrorKind, Checkpoints, Commit, DiffOptions, FileChange, FileDiff,
    GitChange, History, RestoreOptions, Restored, Reversal, RunningCall, Selection, Step, Undone,
};
pub use toolcrib_process::{Child, Exit, Sink, Tail};
pub use toolcrib_sandbox::{Promises, Registries, Sandbox};

pub use crate::actions::{Actions, CommandOutput, RunError, Stream};
pub use crate::audit::{AuditCommand, AuditEntry, AuditLog};
pub use crate::command::Command;
use crate::defaults::SandboxChoice;
pub use crate::file_tree::file_tree;
pub use crate::files::{Draft, Lifted, StagedChange};
pub use crate::process::{Foreground, Launcher, Process};
pub use crate::saved::{SavedFile, SavedOutput};

/// The machine as tools get it: the sandbox, the state folder and the running processes. Clones share everything.
///
/// A toolset has one host, which is added as a plugin. Several toolsets may share it. The default gives each the
/// [strongest](Sandbox::strongest) sandbox. It has no state folder, so it stores nothing and has no undo or checkpoints.
///
/// ```
/// # fn main() -> Result<(), toolcrib_core::SetupError> {
/// # let state = std::env::temp_dir().join("my-agent");
/// use toolcrib_host::{Host, Sandbox};
///
/// let host = Host::builder().state_folder(state).sandbox(Sandbox::workspace(".")).build();
/// let tools = toolcrib_core::Toolset::builder(".").plugin(host).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct Host(
    Arc<Shared>,
    /// The default sandbox of the toolset that this clone belongs to.
    Option<Arc<Sandbox>>,
);

#[derive(Default)]
struct Shared {
    state_folder: Option<PathBuf>,
    has_no_checkpoints: bool,
    checkpoint_exclusions: Vec<String>,
    history_name: Option<String>,
    sandbox: Option<Arc<Sandbox>>,
    sandbox_choice: SandboxChoice,
    variables: BTreeMap<OsString, OsString>,
    hidden_variables: Vec<OsString>,
    supervisor: toolcrib_process::Supervisor,
    #[cfg(feature = "web")]
    http: http::LazyClient,
}

impl Host {
    /// Starts a host with other settings than the default.
    pub fn builder() -> HostBuilder {
        HostBuilder(Shared::default())
    }

    /// The folder in which it may store things.
    pub fn state_folder(&self) -> Option<&Path> {
        self.0.state_folder.as_deref()
    }

    /// The sandbox that confines its commands.
    pub fn sandbox(&self) -> Option<&Sandbox> {
        self.0.sandbox.as_deref().or(self.1.as_deref())
    }

    /// Ends every process that it started, for any toolset, and starts no more.
    pub async fn shutdown(&self) {
        self.0.supervisor.shutdown().await;
    }
}

/// The settings of a [`Host`].
#[must_use]
pub struct HostBuilder(Shared);

impl HostBuilder {
    /// Lets the host store things in `folder`, which is created when first needed.
    pub fn state_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.0.state_folder = Some(std::path::absolute(&folder).unwrap_or(folder));
        self
    }

    /// Sets whether it records what commands change, for [`Checkpoints`]. With a state folder, the default is that it does.
    /// Edits are recorded either way.
    pub fn checkpoints(mut self, are_enabled: bool) -> Self {
        self.0.has_no_checkpoints = !are_enabled;
        self
    }

    /// Leaves what a pattern of `.gitignore` names out of the checkpoints, as if it could be rebuilt.
    pub fn exclude_from_checkpoints(mut self, pattern: impl Into<String>) -> Self {
        self.0.checkpoint_exclusions.push(pattern.into());
        self
    }

    /// Has the workspace's history go by this [name](History::named), as that of a copy does.
    pub fn history_name(mut self, name: String) -> Self {
        self.0.history_name = Some(name);
        self
    }

    /// Confines commands to this sandbox, in place of the default.
    pub fn sandbox(self, sandbox: Sandbox) -> Self {
        self.with_sandbox(Some(sandbox), SandboxChoice::Named)
    }

    /// Lets commands run unconfined and unasked, as in a container that is their sandbox.
    pub fn no_sandbox(self) -> Self {
        self.with_sandbox(None, SandboxChoice::Named)
    }

    /// Keeps the defaults, with a [`Sandbox::strongest`] that has more settings. Without one, commands ask.
    pub fn default_sandbox(self, strongest: Option<Sandbox>) -> Self {
        self.with_sandbox(strongest, SandboxChoice::Strongest)
    }

    fn with_sandbox(mut self, sandbox: Option<Sandbox>, choice: SandboxChoice) -> Self {
        (self.0.sandbox, self.0.sandbox_choice) = (sandbox.map(Arc::new), choice);
        self
    }

    /// Sets an environment variable for commands, in the sandbox too.
    pub fn variable(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.0.variables.insert(name.into(), value.into());
        self
    }

    /// Keeps an environment variable, such as a key, from the processes that the host starts, and has its value masked.
    pub fn hide_variable(mut self, name: impl Into<OsString>) -> Self {
        self.0.hidden_variables.push(name.into());
        self
    }

    /// Makes the host. It touches nothing yet.
    pub fn build(self) -> Host {
        Host(Arc::new(self.0), None)
    }
}

impl std::fmt::Debug for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Host").field("state_folder", &self.state_folder()).finish_non_exhaustive()
    }
}
