//! Custom tools in TypeScript and JavaScript, as written for Roo Code, Cline or opencode, and Cline's plugins.
//!
//! A folder's tools run in a Node process that is kept warm. A process serves one call at a time, and concurrent calls
//! get further ones, so a crash or an endless loop costs only its own call. Policy cannot see inside Node, but the
//! host's sandbox confines it.
//!
//! The first use installs esbuild and zod with npm, into the host's state folder.

mod bundle;
mod cache;
mod embedded;
mod finder;
mod install;
mod job;
mod loader;
mod node;
mod plugin;
mod pool;
mod tool;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_core::{Registry, ToolError, async_trait};
use toolcrib_host::{Host, HostBuilder};
use toolcrib_scripts::{Folder, Interpreter, Language, Loader, PluginFinder};

use crate::install::Runtime;
use crate::loader::Scripts;
pub use crate::plugin::{HookRunner, PluginHooks};
use crate::pool::Pool;

const EXTENSIONS: [&str; 6] = ["ts", "mts", "cts", "js", "mjs", "cjs"];

/// TypeScript and JavaScript as a language for [`CustomTools`](toolcrib_scripts::CustomTools).
///
/// It needs Node 20 or later on `PATH`, and npm for its first use. Nothing is started before a file has to be loaded.
/// Its processes are confined by the toolset's sandbox, and end when the toolset is shut down. Without a state folder,
/// what they need is installed for each run.
///
/// ```
/// # fn main() -> Result<(), toolcrib_core::SetupError> {
/// use toolcrib_js::JavaScript;
/// use toolcrib_scripts::CustomTools;
///
/// let scripts = CustomTools::default().language(JavaScript).folder(".roo/tools");
/// let tools = toolcrib_core::Toolset::builder(".").plugin(scripts).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct JavaScript;

impl JavaScript {
    /// The version of the Node on `PATH`, or why tools cannot run on it.
    pub async fn node_version() -> Result<String, ToolError> {
        Runtime::new(Host::default()).node_version().await
    }

    /// The plugins in a folder that have hooks, by their text or by what the state folder knows of their last run.
    pub fn guards_in(folder: &Path, state_folder: Option<&Path>) -> Vec<PathBuf> {
        let host = state_folder.into_iter().fold(Host::builder(), HostBuilder::state_folder).build();
        toolcrib_scripts::guards_in(folder, &NodeInterpreter(Arc::new(Runtime::new(host))))
    }
}

impl Language for JavaScript {
    fn interpreter(&self, registry: &Registry<'_>) -> Arc<dyn Interpreter> {
        Arc::new(NodeInterpreter(Arc::new(Runtime::new(Host::of_toolset(registry)))))
    }
}

struct NodeInterpreter(Arc<Runtime>);

#[async_trait]
impl Interpreter for NodeInterpreter {
    fn extensions(&self) -> &[&str] {
        &EXTENSIONS
    }

    fn loader(&self, folder: Folder) -> Box<dyn Loader> {
        Box::new(Scripts::new(Pool::new(self.0.clone(), folder)))
    }

    fn plugin_finder(&self) -> Option<&dyn PluginFinder> {
        Some(&*self.0)
    }

    async fn shutdown(&self) {
        self.0.launcher.shutdown().await;
    }
}
