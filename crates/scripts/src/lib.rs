//! Tools from script files, whatever their language: which folder wins, `.env` files, and reloading.
//!
//! A language, such as `toolcrib-lua` or `toolcrib-js`, only turns files into tools. The rest is here, so that it is
//! the same for all of them. [`CustomTools`] is the plugin. A [`Language`] gives it an [`Interpreter`], which has a
//! [`Loader`] for each [`Folder`], and that makes [`Exports`] of each file.

mod dotenv;
mod language;
mod listing;
mod plugins;
mod script_set;
mod source;
mod stale;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use toolcrib_core::{Caller, Capability, Plugin, PromptSource, Registry, SetupError, async_trait};

pub use crate::language::{Exports, Folder, Interpreter, Language, Loaded, Loader, PluginFinder, read_text};
pub use crate::listing::guards_in;
use crate::plugins::Plugins;
pub use crate::plugins::end_run;
use crate::script_set::ScriptSet;
use crate::source::Source;

/// The plugin that turns folders of scripts into tools. Their code runs as the user, so add only trusted folders.
///
/// A script that is a Cline plugin may also have hooks, which see the calls of all tools, and rules for the prompt.
///
/// A change takes effect on the next call. A file that stops loading leaves its last good version in place.
///
/// ```
/// # fn build(lua: impl toolcrib_scripts::Language) -> Result<(), toolcrib_core::SetupError> {
/// // `lua` is a `toolcrib_lua::Lua`. A relative folder is in the workspace.
/// let scripts = toolcrib_scripts::CustomTools::default().language(lua).folder("/opt/team/tools").folder("tools");
/// let tools = toolcrib_core::Toolset::builder(".").plugin(scripts).build()?;
/// # Ok(()) }
/// ```
#[derive(Default)]
#[must_use]
pub struct CustomTools {
    languages: Vec<Box<dyn Language>>,
    interpreters: OnceLock<Vec<Arc<dyn Interpreter>>>,
    folders: Vec<(PathBuf, Option<String>)>,
    plugins: OnceLock<Plugins>,
}

impl CustomTools {
    /// Adds a language. Within a folder, its tools replace those of earlier languages.
    pub fn language(mut self, language: impl Language) -> Self {
        self.languages.push(Box::new(language));
        self
    }

    /// Adds a folder, which need not exist yet. Its tools replace those of earlier folders.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.push((folder.into(), None));
        self
    }

    /// Names a folder that is not loaded. If it has scripts, the user is told, with `remedy`.
    pub fn folder_off(mut self, folder: impl Into<PathBuf>, remedy: &str) -> Self {
        self.folders.push((folder.into(), Some(remedy.to_owned())));
        self
    }

    /// The rules of the scripts that are plugins: its part of [`Caller::instructions`].
    pub async fn rules(&self, caller: &Caller) -> Option<String> {
        self.plugins.get()?.instructions(caller).await
    }
}

#[async_trait]
impl Plugin for CustomTools {
    fn name(&self) -> &str {
        "custom"
    }

    fn manifest(&self) -> &[Capability] {
        &[Capability::Tools, Capability::Hooks, Capability::Prompts]
    }

    fn setup(&self, registry: &mut Registry<'_>) -> Result<(), SetupError> {
        let workspace = registry.workspace();
        let notifier = registry.notifier();
        let interpreters = self
            .interpreters
            .get_or_init(|| self.languages.iter().map(|language| language.interpreter(registry)).collect());
        let mut sets = Vec::new();
        let mut off = Vec::new();
        for (path, remedy) in self.folders.iter().rev() {
            let path = workspace.root().join(path);
            if remedy.is_none() && path.is_dir() {
                registry.secrets().add_folder(&path);
            }
            let folder =
                Folder { path, env: BTreeMap::new(), workspace: workspace.clone(), notifier: notifier.clone() };
            for interpreter in interpreters.iter().rev() {
                let set = ScriptSet::new(folder.clone(), interpreter.clone());
                match remedy {
                    None => sets.push(set),
                    Some(remedy) => off.push((set, remedy.clone())),
                }
            }
        }
        let allows_plugins = sets.iter().any(ScriptSet::allows_plugins);
        let source = Source::new(sets, off, notifier);
        if allows_plugins {
            let plugins = self.plugins.get_or_init(|| Plugins(source.clone()));
            registry.hook(plugins.clone())?;
            registry.prompts(plugins.clone())?;
        }
        registry.source(source)
    }

    async fn shutdown(&self) {
        for interpreter in self.interpreters.get().into_iter().flatten() {
            interpreter.shutdown().await;
        }
    }
}
