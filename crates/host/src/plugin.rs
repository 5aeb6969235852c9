//! How a host becomes a toolset's host.

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};

use toolcrib_core::{Capability, Diagnostic, Plugin, Registry, SetupError, State, TempFolder, Workspace, async_trait};
use toolcrib_process::Owner;

use crate::defaults::{self, SandboxChoice};
use crate::{Host, Sandbox};

/// What [`Actions`](crate::Actions) finds in a toolset.
#[derive(Debug, Default)]
pub(crate) struct ToolsetHost {
    host: OnceLock<Host>,
    /// The toolset's share of the host's processes.
    pub(crate) processes: Owner,
}

impl ToolsetHost {
    /// A toolset in which no plugin has asked for a host gets the default with its first action.
    pub(crate) fn host(&self, workspace: &Workspace) -> &Host {
        self.host.get_or_init(|| Host::default().in_workspace(workspace))
    }
}

#[async_trait]
impl State for ToolsetHost {
    async fn end(&self) {
        self.processes.shutdown().await;
        if let Some(host) = self.host.get() {
            host.0.supervisor.retire_idle_watchdog().await;
        }
    }
}

impl Host {
    /// The toolset's host, for a plugin that acts outside of any call. From now on, a toolset that has none has the default.
    pub fn of_toolset(registry: &Registry<'_>) -> Self {
        let toolset = registry.state::<ToolsetHost>();
        toolset.host.get_or_init(|| Self::default().join(registry)).clone()
    }

    /// One sentence on what this machine cannot hold of its sandbox, if there is anything.
    pub fn shortfall(&self) -> Option<String> {
        match self.sandbox() {
            Some(sandbox) => sandbox.shortfall(),
            None => (self.0.sandbox_choice == SandboxChoice::Strongest).then(Sandbox::why_none),
        }
    }

    fn in_workspace(&self, workspace: &Workspace) -> Self {
        let is_open = self.0.sandbox_choice == SandboxChoice::Open;
        Self(self.0.clone(), is_open.then(|| Sandbox::strongest(workspace.root())).flatten().map(Arc::new))
    }

    /// Gives the clone that the toolset acts through.
    fn join(&self, registry: &Registry<'_>) -> Self {
        let host = self.in_workspace(registry.workspace());
        registry.describe_machine(defaults::machine(
            host.0.sandbox_choice,
            host.sandbox().is_some(),
            registry.workspace(),
        ));
        if let Some(sandbox) = host.0.sandbox.as_ref().or(host.1.as_ref()) {
            sandbox.join_toolset(registry);
            registry.temp_folder(SandboxTemp(AssertUnwindSafe(Arc::downgrade(sandbox))));
        }
        if let (Some(state), Some(top)) = (host.state_folder(), registry.workspace().project_folders().first()) {
            registry.secrets().remember_in(state, top.main_path());
        }
        for name in &host.0.hidden_variables {
            registry.secrets().add(&name.to_string_lossy(), &std::env::var(name).unwrap_or_default());
        }
        host
    }
}

/// Makes it the toolset's host, through which every tool's [`Actions`](crate::Actions) go. Add it before the plugins
/// that act. Shutting the toolset down ends only that toolset's processes.
impl Plugin for Host {
    fn name(&self) -> &str {
        "host"
    }

    fn manifest(&self) -> &[Capability] {
        &[]
    }

    fn setup(&self, registry: &mut Registry<'_>) -> Result<(), SetupError> {
        let toolset = registry.state::<ToolsetHost>();
        if toolset.host.get().is_none() {
            toolset.host.get_or_init(|| self.join(registry));
            if let Some(history) = self.history(registry.workspace()) {
                history.recover();
                history
                    .take_notices()
                    .into_iter()
                    .for_each(|notice| registry.notifier().report(Diagnostic::new(notice)));
            }
        } else if !Arc::ptr_eq(&toolset.host(registry.workspace()).0, &self.0) {
            return Err(SetupError::invalid("the toolset has another host already; give it one, before other plugins"));
        }
        Ok(())
    }
}

/// It is weak, since the sandbox holds the toolset's rules, and those hold this.
#[derive(Debug)]
struct SandboxTemp(AssertUnwindSafe<Weak<Sandbox>>);

impl TempFolder for SandboxTemp {
    fn locate(&self, path: &Path) -> Option<PathBuf> {
        self.0.upgrade()?.locate_for_tools(path)
    }

    fn holds(&self, path: &Path) -> bool {
        self.0.upgrade().is_some_and(|sandbox| sandbox.is_in_temp_folder(path))
    }
}
