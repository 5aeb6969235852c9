//! What a language implements, and what it is given.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_core::{Diagnostic, Hook, Notifier, PromptSource, Registry, Tool, Workspace, async_trait};
use toolcrib_fs::watch::Inputs;

const MAX_SOURCE_MEGABYTES: u64 = 8;

/// A language in which tools can be written.
pub trait Language: Send + Sync + 'static {
    /// What runs its files in this toolset. It starts nothing yet.
    fn interpreter(&self, registry: &Registry<'_>) -> Arc<dyn Interpreter>;
}

/// Runs one language's files for one toolset.
#[async_trait]
pub trait Interpreter: Send + Sync + 'static {
    /// The extensions of its files, in lower case.
    fn extensions(&self) -> &[&str];

    /// A loader for one folder, for as long as its `.env` stays the same. It starts nothing yet.
    fn loader(&self, folder: Folder) -> Box<dyn Loader>;

    /// `None` unless its files can be plugins, with hooks and rules.
    fn plugin_finder(&self) -> Option<&dyn PluginFinder> {
        None
    }

    /// Ends whatever its tools started.
    async fn shutdown(&self) {}
}

/// Tells plugins from plain tools, and runs neither. What it looks at, it adds to `inputs`.
pub trait PluginFinder: Send + Sync {
    /// The main files of the plugins that have a folder of their own in `folder`.
    fn packaged(&self, folder: &Path, inputs: &mut Inputs) -> Vec<PathBuf>;

    /// Whether the file has to be loaded before any call. In doubt, it has.
    fn may_be_plugin(&self, file: &Path, inputs: &mut Inputs) -> bool;

    /// Whether a file that is not loaded shows signs of having hooks.
    fn may_be_guard(&self, file: &Path) -> bool;
}

/// Makes tools of the files in one folder.
#[async_trait]
pub trait Loader: Send + Sync + 'static {
    /// Loads the files, and gives a result for each. One that fails harms no other.
    async fn load(&self, files: &[PathBuf]) -> Vec<Loaded>;
}

/// What came of one file.
pub struct Loaded {
    /// The file and all that it imports. When one of them changes, it is loaded again.
    pub inputs: Inputs,
    /// What it gives, which is nothing for a helper module, or what is wrong with it.
    pub exports: Result<Exports, Diagnostic>,
}

/// What one file gives.
#[derive(Clone, Default)]
pub struct Exports {
    /// Its tools.
    pub tools: Vec<Arc<dyn Tool>>,
    /// What it does before and after the calls of all tools.
    pub hook: Option<Arc<dyn Hook>>,
    /// Its text for the system prompt.
    pub rules: Option<Arc<dyn PromptSource>>,
}

impl Exports {
    /// Tools and nothing else.
    pub fn of_tools(tools: Vec<Arc<dyn Tool>>) -> Self {
        Self { tools, ..Self::default() }
    }

    pub(crate) fn is_plugin(&self) -> bool {
        self.hook.is_some() || self.rules.is_some()
    }
}

/// A folder of tools.
#[derive(Clone)]
#[non_exhaustive]
pub struct Folder {
    /// Where it is.
    pub path: PathBuf,
    /// The variables in its `.env`.
    pub env: BTreeMap<String, String>,
    /// The workspace that its tools work in.
    pub workspace: Workspace,
    /// Takes what its tools print.
    pub notifier: Notifier,
}

/// The text of a script, or of another small file that people edit.
pub fn read_text(path: &Path) -> io::Result<String> {
    let bytes = toolcrib_fs::read(path, MAX_SOURCE_MEGABYTES)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}
