//! What a plugin may add to a toolset that is being built.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Parts;
use crate::{
    Hook, Machine, Notifier, OutputStore, PromptSource, Secrets, SetupError, State, TempFolder, Tool, ToolSource,
    Workspace,
};

/// A kind of thing that a plugin registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// Tools and tool sources.
    Tools,
    /// Hooks and the output store, which see the calls of all tools.
    Hooks,
    /// Text for a system prompt, and prompts for the user to pick.
    Prompts,
    /// Folders outside the workspace that may be read without asking.
    Folders,
}

/// What a plugin registers its parts with.
///
/// A plugin has it only during its [setup](crate::Plugin::setup), and may register only the kinds that its
/// [manifest](crate::Plugin::manifest) lists. [`Plugin`](crate::Plugin) has an example.
pub struct Registry<'a> {
    pub(super) plugin_name: &'a str,
    pub(super) manifest: &'a [Capability],
    pub(crate) parts: &'a mut Parts,
}

impl Registry<'_> {
    /// The toolset's workspace.
    pub fn workspace(&self) -> &Workspace {
        &self.parts.workspace
    }

    /// The toolset's secrets, to which a plugin adds its own.
    pub fn secrets(&self) -> &Secrets {
        &self.parts.secrets
    }

    /// The way to announce changes and report problems, now or later.
    pub fn notifier(&self) -> Notifier {
        self.parts.notifier.clone()
    }

    /// Adds a tool. A name that is invalid or taken is an error.
    pub fn tool(&mut self, tool: impl Tool) -> Result<(), SetupError> {
        self.require(Capability::Tools)?;
        self.parts.catalog.add_tool(self.plugin_name, Arc::new(tool))
    }

    /// Adds a tool that yields its name to any other tool, registered or from a source.
    ///
    /// A plugin that gains a tool in a later version adds it this way, so that it takes no name from its users.
    pub fn fallback_tool(&mut self, tool: impl Tool) -> Result<(), SetupError> {
        self.require(Capability::Tools)?;
        self.parts.catalog.add_fallback(self.plugin_name, Arc::new(tool))
    }

    /// The toolset's value of this type, which tools get from [`Context::state`](crate::Context::state).
    pub fn state<T: State + Default>(&self) -> Arc<T> {
        self.parts.state.get()
    }

    /// Adds a source of tools.
    pub fn source(&mut self, source: impl ToolSource) -> Result<(), SetupError> {
        self.require(Capability::Tools)?;
        self.parts.catalog.add_source(self.plugin_name, Box::new(source));
        Ok(())
    }

    /// Adds a hook.
    pub fn hook(&mut self, hook: impl Hook) -> Result<(), SetupError> {
        self.require(Capability::Hooks)?;
        self.parts.hooks.push(Box::new(hook));
        Ok(())
    }

    /// Sets where the whole of a capped output is kept, in place of any store before it.
    pub fn output_store(&mut self, store: impl OutputStore) -> Result<(), SetupError> {
        self.require(Capability::Hooks)?;
        self.parts.output_store = Some(Arc::new(store));
        Ok(())
    }

    /// Adds a source of prompt text.
    pub fn prompts(&mut self, prompts: impl PromptSource) -> Result<(), SetupError> {
        self.require(Capability::Prompts)?;
        self.parts.prompts.push(Box::new(prompts));
        Ok(())
    }

    /// Gives the toolset a temp folder of its own. The first one stays.
    pub fn temp_folder(&self, folder: impl TempFolder) {
        self.workspace().temp.get_or_init(|| Box::new(folder));
    }

    /// Lets a folder outside the workspace be read without asking, but nothing that a symlink in it leads out to.
    pub fn readable_folder(&mut self, folder: impl AsRef<Path>) -> Result<(), SetupError> {
        let folder = self.workspace().resolve(&folder).map_err(|error| SetupError::io(folder.as_ref(), &error))?;
        let real = folder.real().to_owned();
        self.show_to_commands(move || vec![real.clone()])?;
        self.readable_paths(move |path| path.starts_with(folder.real()))
    }

    /// Lets sandboxed commands read the folders that `list` gives before each of them.
    pub fn show_to_commands(
        &mut self,
        list: impl Fn() -> Vec<PathBuf> + Send + Sync + 'static,
    ) -> Result<(), SetupError> {
        self.require(Capability::Folders)?;
        self.parts.policy.guards.shown.push(Arc::new(list));
        Ok(())
    }

    /// The same for folders that come and go. `is_readable` is given paths with every symlink resolved.
    pub fn readable_paths(
        &mut self,
        is_readable: impl Fn(&Path) -> bool + Send + Sync + 'static,
    ) -> Result<(), SetupError> {
        self.require(Capability::Folders)?;
        self.parts.policy.guards.readable.push(Box::new(is_readable));
        Ok(())
    }

    /// Asks before a write to a file that the plugin runs or loads, unless a rule allows it.
    pub fn guard_writes(&mut self, path: impl AsRef<Path>) {
        let resolved = self.workspace().resolve(path).ok();
        self.parts.policy.guards.runs_code.extend(resolved.map(|path| path.real().to_owned()));
    }

    /// For the toolset's host: says what it provides, which policy's defaults rest on.
    pub fn describe_machine(&self, machine: Machine) {
        self.parts.policy.guards.machine.get_or_init(|| machine);
    }

    fn require(&self, capability: Capability) -> Result<(), SetupError> {
        if self.manifest.contains(&capability) {
            return Ok(());
        }
        let name = self.plugin_name;
        Err(SetupError::invalid(format_args!(
            "the plugin `{name}` uses {capability:?}, which its manifest does not list"
        )))
    }
}
