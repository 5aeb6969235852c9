//! The user's configuration as it was read, and the policy and the host that it comes to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use toolcrib_core::{DEFAULT_MODE, Diagnostic, PolicyLayer, Remedy, Secrets, SetupError, ToolsetBuilder, Workspace};
use toolcrib_host::{Host, HostBuilder};

use crate::agent::AgentConfig;
use crate::file::ConfigFile;
use crate::hooks::{CommandHook, Hooks};
use crate::keys::SandboxLevel;
use crate::layers::Layers;
use crate::project::{self, Project};
use crate::sources::Sources;
use crate::trust::Trust;

/// What the user's files and the project's say. They are not read again, so what it shows is what a toolset obeys.
pub struct Settings {
    pub(crate) layers: Layers,
    pub(crate) project: Project,
    pub(crate) state_folder: Option<PathBuf>,
    copy: Option<[PathBuf; 2]>,
}

impl Settings {
    /// Reads the files. A broken one or an unknown key is an error, so that a policy is never half applied.
    pub fn read(workspace: Workspace, sources: &Sources) -> Result<Self, SetupError> {
        let mut files = Vec::new();
        if let Some(state) = &sources.state_folder {
            let user_config = state.join("config.toml");
            // A dangling link to a config is an error, and not the absence of a policy.
            if user_config.symlink_metadata().is_ok() {
                files.push(ConfigFile::read(&user_config)?);
            }
        }
        // The project's config goes above the user's, and below those that the caller names.
        let project_index = files.len();
        for path in &sources.config_files {
            files.push(ConfigFile::read(path)?);
        }
        let mut layers = Layers { files, sandbox_override: sources.sandbox };

        let project = Project::read(workspace, sources, &layers)?;
        layers.files.splice(project_index..project_index, project.configs().cloned());
        Ok(Self { layers, project, state_folder: sources.state_folder.clone(), copy: sources.copy.clone() })
    }

    /// The workspace's own settings, to show and to trust.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// The folder of the user's config, and of all that toolcrib stores.
    pub fn state_folder(&self) -> Option<&Path> {
        self.state_folder.as_deref()
    }

    /// The config files that there are, lowest first.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.layers.with(Trust::Untrusted).map(|file| file.path.as_path())
    }

    /// The modes that are built in, have a section in a config file, or are imported.
    pub fn modes(&self) -> Vec<String> {
        let mut modes = vec![DEFAULT_MODE.to_owned(), "plan".to_owned()];
        for file in &self.layers.files {
            modes.extend(file.config.modes.keys().map(|name| name.to_lowercase()));
        }
        modes.extend(self.project.imports.mode_names());
        modes
    }

    /// The tools that the config files set a policy for by name, and not by a glob.
    pub fn named_tools(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for file in &self.layers.files {
            for section in file.sections() {
                names.extend(section.tools.keys().cloned());
            }
        }
        names.retain(|name| !name.contains(['*', '?']));
        names
    }

    /// The tools that hooks name in full.
    pub fn hooked_tools(&self) -> BTreeSet<String> {
        let entries = self.layers.files.iter().flat_map(|file| &file.config.hooks);
        entries.flat_map(|entry| entry.named_tools()).map(str::to_lowercase).collect()
    }

    /// The other agents' files that are imported.
    pub fn imported_files(&self) -> impl Iterator<Item = &Path> {
        self.project.imports.in_force()
    }

    /// The other agents' files that are not imported, and the parts of imported ones that have no meaning here.
    pub fn not_imported(&self) -> Vec<Diagnostic> {
        self.project.imports.left_out()
    }

    /// The other agents' files that `import` names, trusted or not.
    pub fn named_imports(&self) -> impl Iterator<Item = &Path> {
        self.project.imports.paths()
    }

    /// The `[agent]` table of the config files that count.
    pub fn agent(&self) -> AgentConfig {
        let mut agent = AgentConfig::default();
        for file in self.layers.trusted() {
            agent = file.config.agent.clone().over(agent);
        }
        agent
    }

    /// Whether the host records checkpoints.
    pub fn has_checkpoints(&self) -> bool {
        self.state_folder.is_some() && self.layers.get(|config| config.checkpoints.enabled) != Some(false)
    }

    /// Whether the user has turned the sandbox off. An untrusted project's may be as wide as it likes, so it does not count.
    pub fn is_sandbox_off(&self) -> bool {
        self.layers.trusted_sandbox_level() == Some(SandboxLevel::Off)
    }

    /// The variables for commands: the imported ones, and those of `[env]` over them.
    fn variables(&self) -> BTreeMap<String, String> {
        let entries = self.layers.trusted().flat_map(|file| &file.config.env);
        self.project
            .imports
            .variables()
            .chain(entries.map(|(name, value)| (name.0.clone(), value.expanded())))
            .collect()
    }

    /// The secrets of the environment, of `[env]`, and of the `.env` files of the project and its tools. They are read when
    /// they are first [refreshed](Secrets::refresh).
    pub fn secrets(&self) -> Secrets {
        let secrets = Secrets::of_project(self.project.workspace().root());
        if let (Some(state), Some(top)) = (&self.state_folder, self.project.folders.first()) {
            secrets.remember_in(state, top.folder.main_path());
        }
        for (name, value) in self.variables() {
            secrets.add_variable(&name, &value);
        }
        let above = self.project.folders.iter().rev().skip(1).map(|settings| settings.folder.path.clone());
        for folder in above.chain(self.tool_folders().into_iter().map(|folder| folder.path)) {
            if folder.is_dir() {
                secrets.add_folder(folder);
            }
        }
        secrets
    }

    /// The keys that do nothing in this build. `is_built` is asked about the `toolcrib` crate's features.
    pub fn idle_keys(&self, is_built: impl Fn(&str) -> bool) -> Vec<Diagnostic> {
        self.layers.files.iter().flat_map(|file| file.idle_keys(&is_built)).collect()
    }

    /// Gives a toolset this policy and its guards, and names what was found and is not in force.
    pub fn add_policy(&self, mut builder: ToolsetBuilder) -> ToolsetBuilder {
        builder = self.with_diagnostics(builder.advice(advice).secrets(self.secrets()));
        for layer in self.project.imports.policy().into_iter().chain(self.layers.policy()) {
            builder = builder.layer(layer);
        }
        if let Some(count) = self.layers.get(|config| config.catalog.defer_over) {
            builder = builder.defer_over(count);
        }
        builder = self.project.imports.working_folders().into_iter().fold(builder, ToolsetBuilder::working_folder);
        self.with_guards(builder)
    }

    /// Gives a toolset the command hooks, and the other agents' text for the prompt. It needs its host first.
    pub fn add_hooks(&self, builder: ToolsetBuilder) -> ToolsetBuilder {
        self.with_missing_guards(builder)
            .plugin(Hooks::new(self.hooks(), self.project.is_code_trusted()))
            .plugin(self.project.imports.instructions())
    }

    /// In the order in which they run: the imported ones, and then those of each config file.
    fn hooks(&self) -> Vec<CommandHook> {
        let mut hooks = self.project.imports.hooks();
        for file in self.layers.with(Trust::Lapsed) {
            hooks.extend(file.hooks());
        }
        hooks
    }

    /// Names what was found and is not in force.
    fn with_diagnostics(&self, builder: ToolsetBuilder) -> ToolsetBuilder {
        let all = self.project.notices().into_iter().chain(self.project.imports.warnings());
        all.fold(builder, ToolsetBuilder::diagnostic)
    }

    /// Keeps a model from rewriting its own rules, and from reading what toolcrib stores.
    fn with_guards(&self, mut builder: ToolsetBuilder) -> ToolsetBuilder {
        for path in self.files() {
            builder = builder.guard_writes(path);
        }
        for path in self.layers.mcp_settings() {
            builder = builder.guard_writes(path);
        }
        for settings in &self.project.folders {
            for name in [project::CONFIG, project::MCP_SETTINGS].iter().chain(&project::TOOL_FOLDERS) {
                builder = builder.guard_writes(settings.folder.path.join(name));
            }
        }
        for hook in self.hooks() {
            for script in hook.scripts(self.project.workspace()) {
                builder = builder.guard_writes(script);
            }
        }
        for path in self.project.imports.guarded_paths() {
            builder = builder.guard_writes(path);
        }
        for file in self.project.imports.tool_folders() {
            builder = builder.guard_reads(file.join(".env"));
        }
        for path in self.state_paths() {
            builder = builder.guard_writes(&path).guard_reads(path);
        }
        if let Some([_, project]) = &self.copy {
            let everything = format!("write(/{}/**)", globset::escape(&project.to_string_lossy()));
            let rules = everything.parse().into_iter();
            builder = builder.layer(rules.fold(PolicyLayer::new("the copy"), PolicyLayer::deny));
        }
        builder
    }

    /// Claude Code's further folders. They widen no level that was asked for by name, and never hold the home folder.
    fn imported_writable(&self) -> Vec<PathBuf> {
        let (workspace, layers) = (self.project.workspace(), &self.layers);
        if layers.sandbox_override.is_some() || layers.files.iter().any(|file| file.config.sandbox.is_some()) {
            return Vec::new();
        }
        let is_wide = |folder: &Path| {
            workspace.home().into_iter().chain([workspace.root()]).any(|inner| inner.starts_with(folder))
        };
        self.project.imports.working_folders().into_iter().filter(|folder| !is_wide(folder)).collect()
    }

    /// The state folder. If the workspace is a copy in there, then all that lies beside the way to that.
    fn state_paths(&self) -> Vec<PathBuf> {
        let Some(state) = &self.state_folder else { return Vec::new() };
        let Some([copy, _]) = &self.copy else { return vec![state.clone()] };
        let state = state.canonicalize().unwrap_or_else(|_| state.clone());
        let folders = copy.ancestors().skip(1).filter(|folder| folder.starts_with(&state));
        let present = folders.flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let settings = ["config.toml", "mcp.json", "trust.json", "tools", "skills", "history", "log", "secrets"]
            .map(|it| state.join(it));
        present.filter(|path| !copy.starts_with(path)).chain(settings).collect()
    }

    /// A host with the user's state folder and sandbox.
    pub fn host(&self) -> HostBuilder {
        let mut host = Host::builder().checkpoints(self.has_checkpoints());
        for pattern in self.layers.trusted().flat_map(|file| &file.config.checkpoints.exclude) {
            host = host.exclude_from_checkpoints(pattern);
        }
        if let Some(state) = &self.state_folder {
            host = host.state_folder(state);
        }
        for (name, value) in self.variables() {
            host = host.variable(name, value);
        }
        self.layers.confine(host, self.imported_writable(), self.project.workspace())
    }
}

/// A remedy in the words of the config file and the command line.
fn advice(remedy: Remedy<'_>) -> String {
    match remedy {
        Remedy::Allow(rules) => {
            let quoted: Vec<_> = rules.iter().map(|rule| format!("{rule:?}")).collect();
            format!("The user can allow it with `allow = [{}]` under [permissions].", quoted.join(", "))
        }
        Remedy::Trust => "The project's config would let it through, but only the user can trust that.".into(),
        Remedy::AcceptNoSandbox => r#"If a container is the sandbox, the user can set `sandbox = "off"`."#.into(),
        Remedy::RaiseTimeout => "The user can raise `timeout_seconds` under [tools].".into(),
        other => other.to_string(),
    }
}
