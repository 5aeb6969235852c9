//! Putting a toolset together.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Catalog, Parts, Toolset};
use crate::policy::Policy;
use crate::remedy::Advice;
use crate::source::Listener;
use crate::{
    Diagnostic, Hook, Notifier, Plugin, PolicyLayer, Registry, Remedy, Secrets, SetupError, Tool, ToolPolicy, Workspace,
};

/// The source that lists give for a tool that came with no plugin.
const OWN_SOURCE: &str = "host";
const DEFAULT_DEFER_OVER: usize = 100;

/// Collects tools, plugins and policy. Every mistake is reported by [`build`](Self::build).
///
/// Order matters: tools are listed in the order of registration, and a later [layer](PolicyLayer) of policy lies over the
/// earlier ones. [`Toolset`] has an example.
#[must_use]
pub struct ToolsetBuilder {
    root: PathBuf,
    home: Option<PathBuf>,
    secrets: Option<Secrets>,
    plugins: Vec<Box<dyn Plugin>>,
    tools: Vec<Arc<dyn Tool>>,
    hooks: Vec<Box<dyn Hook>>,
    layers: Vec<PolicyLayer>,
    guarded_writes: Vec<PathBuf>,
    guarded_reads: Vec<PathBuf>,
    working_folders: Vec<PathBuf>,
    diagnostics: Vec<Diagnostic>,
    listener: Option<Listener>,
    advice: Advice,
    defer_over: usize,
}

impl Toolset {
    /// Starts an empty toolset that works in the folder `workspace`.
    pub fn builder(workspace: impl Into<PathBuf>) -> ToolsetBuilder {
        ToolsetBuilder {
            root: workspace.into(),
            home: std::env::home_dir(),
            secrets: None,
            plugins: Vec::new(),
            tools: Vec::new(),
            hooks: Vec::new(),
            layers: Vec::new(),
            guarded_writes: Vec::new(),
            guarded_reads: Vec::new(),
            working_folders: Vec::new(),
            diagnostics: Vec::new(),
            listener: None,
            advice: Box::new(|remedy| remedy.to_string()),
            defer_over: DEFAULT_DEFER_OVER,
        }
    }
}

impl ToolsetBuilder {
    /// Sets what `~/` means, in place of the user's home folder.
    pub fn home(mut self, home: impl Into<PathBuf>) -> Self {
        self.home = Some(home.into());
        self
    }

    /// Sets the secrets to mask, in place of [those of the workspace](Secrets::of_project).
    pub fn secrets(mut self, secrets: Secrets) -> Self {
        self.secrets = Some(secrets);
        self
    }

    /// Adds a plugin.
    pub fn plugin(mut self, plugin: impl Plugin) -> Self {
        self.plugins.push(Box::new(plugin));
        self
    }

    /// Adds a tool.
    pub fn tool(mut self, tool: impl Tool) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Adds a hook, after those of the plugins.
    pub fn hook(mut self, hook: impl Hook) -> Self {
        self.hooks.push(Box::new(hook));
        self
    }

    /// Sets the policy for the tools that a name or a glob matches, as a layer over those before.
    pub fn policy(self, pattern: impl Into<String>, policy: ToolPolicy) -> Self {
        self.layer(PolicyLayer::new("the host program").tool(pattern, policy))
    }

    /// Lays policy over the layers before.
    pub fn layer(mut self, layer: PolicyLayer) -> Self {
        self.layers.push(layer);
        self
    }

    /// Has the guards treat this folder as they do the workspace, and not as outside it.
    pub fn working_folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.working_folders.push(path.into());
        self
    }

    /// Asks before a write to this file or folder, as for `.git/`, unless a rule allows it.
    pub fn guard_writes(mut self, path: impl Into<PathBuf>) -> Self {
        self.guarded_writes.push(path.into());
        self
    }

    /// Asks before a read of this file or folder, as for stored tokens, unless a rule allows it.
    pub fn guard_reads(mut self, path: impl Into<PathBuf>) -> Self {
        self.guarded_reads.push(path.into());
        self
    }

    /// Sets past how many tools the [deferrable](crate::Listing) ones are not sent to models. The default is 100.
    pub fn defer_over(mut self, count: usize) -> Self {
        self.defer_over = count;
        self
    }

    /// Adds a problem that was found while the toolset was put together.
    pub fn diagnostic(mut self, diagnostic: Diagnostic) -> Self {
        self.diagnostics.push(diagnostic);
        self
    }

    /// Has each problem passed to `listener` as it is found.
    pub fn on_diagnostic(mut self, listener: impl Fn(&Diagnostic) + Send + Sync + 'static) -> Self {
        self.listener = Some(Box::new(listener));
        self
    }

    /// Sets the sentence with which a result suggests a [`Remedy`], so that it can name the program's own settings.
    pub fn advice(mut self, advice: impl Fn(Remedy<'_>) -> String + Send + Sync + 'static) -> Self {
        self.advice = Box::new(advice);
        self
    }

    /// Sets up the plugins. It starts no process or server and compiles no schema.
    pub fn build(self) -> Result<Toolset, SetupError> {
        let workspace = Workspace::new(&self.root, self.home.as_deref())?;
        let mut policy = Policy::new(self.layers, &workspace, self.advice)?;
        let real = |path| Some(workspace.resolve(path).ok()?.real().to_owned());
        policy.guards.runs_code.extend(self.guarded_writes.iter().filter_map(real));
        policy.guards.working_folders.extend(self.working_folders.iter().filter_map(real));
        policy.guards.secret.extend(self.guarded_reads.iter().filter_map(real));
        let secrets = self.secrets.unwrap_or_else(|| Secrets::of_project(workspace.root()));
        let notifier = Notifier::new(self.listener, secrets.clone());
        for diagnostic in self.diagnostics {
            notifier.report(diagnostic);
        }
        let mut parts = Parts {
            workspace,
            secrets,
            catalog: Catalog::new(notifier.clone()),
            policy,
            hooks: Vec::new(),
            prompts: Vec::new(),
            output_store: None,
            notifier,
            defer_over: self.defer_over,
            write_locks: Default::default(),
            shutdown: Default::default(),
            state: Default::default(),
            itself: Arc::default(),
            plugins: Vec::new(),
        };
        for plugin in self.plugins {
            plugin.setup(&mut Registry {
                plugin_name: plugin.name(),
                manifest: plugin.manifest(),
                parts: &mut parts,
            })?;
            parts.plugins.push(plugin);
        }
        for tool in self.tools {
            parts.catalog.add_tool(OWN_SOURCE, tool)?;
        }
        parts.hooks.extend(self.hooks);
        let parts = Arc::new(parts);
        parts.itself.get_or_init(|| Arc::downgrade(&parts));
        Ok(Toolset(parts))
    }
}
