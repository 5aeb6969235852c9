//! A workspace's tools under one policy, shared by all of its callers.

mod builder;
mod catalog;
mod registry;

use std::any::Any;
use std::sync::{Arc, OnceLock, Weak};

use futures_util::future::join_all;
use tokio::sync::watch;

pub use self::builder::ToolsetBuilder;
pub(crate) use self::catalog::{Catalog, Entry};
pub use self::registry::{Capability, Registry};
use crate::pipeline::WriteLocks;
use crate::policy::{Policy, ToolAccess};
use crate::state::States;
use crate::{
    CancellationToken, Diagnostic, Hook, Notifier, OutputStore, Plugin, PromptSource, Secrets, ToolPolicy, ToolSpec,
    Workspace,
};

/// A workspace's tools under one policy. Cloning is cheap, and clones share everything.
///
/// Build one for each workspace, and take a [`Caller`](crate::Caller) from it for each conversation. Its registered tools and its policy
/// are fixed once it is built. Only the tools of a [`ToolSource`](crate::ToolSource) come and go. Call
/// [`shutdown`](Self::shutdown) at the end, to stop what the tools have started.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), toolcrib_core::SetupError> {
/// use serde_json::{Value, json};
/// use toolcrib_core::{ErrorKind, ToolPolicy, Toolset, tool};
///
/// let deploy = tool("deploy", "Deploy the site.").run(|_: Value, _cx| async { Ok("Deployed.") });
/// let tools = Toolset::builder(".").tool(deploy).policy("deploy", ToolPolicy::ask()).build()?;
///
/// // The tool asks, and this caller has nobody to ask.
/// let result = tools.caller().call("deploy", json!({})).await;
/// assert_eq!(result.error, Some(ErrorKind::Denied));
/// tools.shutdown().await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Toolset(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    pub(crate) workspace: Workspace,
    pub(crate) secrets: Secrets,
    pub(crate) catalog: Catalog,
    pub(crate) policy: Policy,
    pub(crate) hooks: Vec<Box<dyn Hook>>,
    pub(crate) prompts: Vec<Box<dyn PromptSource>>,
    pub(crate) output_store: Option<Arc<dyn OutputStore>>,
    pub(crate) notifier: Notifier,
    pub(crate) defer_over: usize,
    pub(crate) write_locks: WriteLocks,
    pub(crate) shutdown: CancellationToken,
    pub(crate) state: States,
    /// For what a plugin sets up before the toolset is whole.
    pub(crate) itself: Arc<OnceLock<Weak<Parts>>>,
    plugins: Vec<Box<dyn Plugin>>,
}

impl Parts {
    /// What the policies by name say about a tool.
    pub(crate) fn access(&self, spec: &ToolSpec, mode: &str) -> ToolAccess {
        let Some(name) = &spec.extends else { return self.policy.access(spec, None, mode) };
        if let Some(extended) = self.catalog.registered(name) {
            return self.policy.access(spec, Some(extended), mode);
        }
        let mut absent = ToolSpec::new(name, "");
        absent.policy = ToolPolicy::disabled();
        self.policy.access(spec, Some(&absent), mode)
    }
}

impl Toolset {
    /// The folder that the tools work in.
    pub fn workspace(&self) -> &Workspace {
        &self.0.workspace
    }

    /// The secrets that are masked in its results: those of the workspace's `.env` files and of the environment.
    pub fn secrets(&self) -> &Secrets {
        &self.0.secrets
    }

    /// The plugin of this type, for what it offers beyond tools.
    pub fn plugin<P: Plugin>(&self) -> Option<&P> {
        self.0.plugins.iter().find_map(|plugin| (&**plugin as &dyn Any).downcast_ref())
    }

    /// The spec of the tool that is registered under this name or alias. No source is asked.
    pub fn registered(&self, name: &str) -> Option<&ToolSpec> {
        self.0.catalog.registered(name)
    }

    /// The problems found so far. A source reports its own once it has been listed or called.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.0.notifier.diagnostics()
    }

    /// The rules that can match nothing, as problems, and those that may match less than was meant, as news.
    pub fn idle_rules(&self) -> Vec<Diagnostic> {
        self.0.policy.idle_rules()
    }

    /// Watches for changes to the list of tools, from now on.
    pub fn changes(&self) -> Changes {
        Changes(self.0.notifier.subscribe())
    }

    /// Cancels all calls, and ends every process and server that a tool or source started.
    pub async fn shutdown(&self) {
        self.0.shutdown.cancel();
        self.0.catalog.shutdown().await;
        join_all(self.0.plugins.iter().map(|plugin| plugin.shutdown())).await;
        self.0.state.end().await;
    }
}

/// Tells when a toolset's list of tools has changed.
pub struct Changes(watch::Receiver<()>);

impl Changes {
    /// Waits for a change. Several that came since the last wait count as one.
    pub async fn next(&mut self) {
        if self.0.changed().await.is_err() {
            // The toolset is gone, so its list never changes again.
            std::future::pending().await
        }
    }
}

impl std::fmt::Debug for Toolset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Toolset").field("workspace", &self.workspace().root()).finish_non_exhaustive()
    }
}
