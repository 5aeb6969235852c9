//! MCP servers as tools.
//!
//! Each entry of the settings becomes an `Upstream`, which keeps a `Connection` and makes it anew when it is lost. A
//! `Source` offers its tools to the toolset, and `Upstreams` passes everything else on to the clients of a server.

mod connect;
mod connection;
mod handshake;
mod health;
mod inbox;
mod mend;
mod names;
mod output;
mod process;
mod relay;
#[cfg(feature = "bridge-http")]
mod remote;
mod settings;
mod source;
mod subscriptions;
mod tool;
mod upstream;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::sync::broadcast;
use toolcrib_core::{
    Capability, DEFAULT_MODE, Diagnostic, DiagnosticKind, Plugin, Registry, SetupError, ToolSource, Workspace,
};
use toolcrib_host::Host;
use url::Url;

use self::inbox::Inbox;
use self::relay::Upstreams;
use self::settings::{Dialect, Entry, Settings, Target};
pub use self::settings::{add_server, remove_server, server_names};
use self::source::Source;
use self::upstream::Upstream;

/// A client that falls further behind misses the oldest notifications.
const EVENT_BACKLOG: usize = 1024;

/// The plugin that offers MCP servers' tools, each named `server__tool`.
///
/// A server is started by the first list of tools, or the first call to one of its own. Of two servers with one name,
/// the later counts. One that fails is a diagnostic, and costs only its own tools. One that has ended is started again
/// by the next call, and a call that may have run is never sent twice. Servers start through the toolset's [`Host`], whose
/// state folder keeps their OAuth tokens.
///
/// ```
/// # fn main() -> Result<(), toolcrib_core::SetupError> {
/// let bridge = toolcrib_mcp::Bridge::default()
///     .server("git", serde_json::json!({"command": "uvx", "args": ["mcp-server-git"]}));
/// let tools = toolcrib_core::Toolset::builder(".").plugin(bridge).build()?;
/// # Ok(()) }
/// ```
#[derive(Default)]
#[must_use]
pub struct Bridge {
    inputs: Vec<Input>,
    is_project_untrusted: bool,
    servers: OnceLock<(Vec<Source>, Upstreams)>,
}

enum Input {
    File(PathBuf),
    Text(PathBuf, Vec<u8>),
    Server(String, Value),
}

/// How a bridged server is doing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ServerStatus {
    /// Its name in the settings.
    pub name: String,
    /// The settings file that it comes from.
    pub file: Option<PathBuf>,
    /// Whether it works.
    pub state: ServerState,
    /// How many tools it has.
    pub tools: usize,
    /// What last went wrong with it.
    pub last_error: Option<String>,
}

/// Whether a bridged server works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServerState {
    /// It has listed its tools.
    Ready,
    /// Its settings are unusable, or it did not start or list its tools.
    Failed,
    /// Its entry is switched off, or would start toolcrib inside itself.
    Disabled,
}

impl Bridge {
    /// Adds the servers in an `mcpServers` file. One that is missing or broken is a diagnostic, and so is a key that is
    /// not honoured. A file named `.mcp.json` or `.claude.json` is read as Claude Code reads it.
    pub fn settings_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.inputs.push(Input::File(path.into()));
        self
    }

    /// The same for a file that has been read already, so that what is used is what was checked.
    pub fn settings(mut self, path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        self.inputs.push(Input::Text(path.into(), content.into()));
        self
    }

    /// Adds one server, given as an entry of `mcpServers`.
    pub fn server(mut self, name: impl Into<String>, entry: Value) -> Self {
        self.inputs.push(Input::Server(name.into(), entry));
        self
    }

    /// Keeps the workspace's code out of the servers that run outside the sandbox.
    ///
    /// They start in an empty folder, and one that names a script of the project starts in the sandbox, or else not at all.
    pub fn in_untrusted_project(mut self) -> Self {
        self.is_project_untrusted = true;
        self
    }

    /// Starts every server, and tells how each is doing. It is empty until the toolset is built.
    pub async fn status(&self) -> Vec<ServerStatus> {
        let status = async |source: &Source| {
            let Entry { name, file, target, .. } = &source.upstream.entry;
            let is_disabled = matches!(target, Target::Disabled);
            let tools = if is_disabled { 0 } else { source.tools(DEFAULT_MODE).await.len() };
            let state = if is_disabled {
                ServerState::Disabled
            } else if source.has_failed() {
                ServerState::Failed
            } else {
                ServerState::Ready
            };
            let last_error = source.upstream.last_error.lock().clone();
            ServerStatus { name: name.clone(), file: file.clone(), state, tools, last_error }
        };
        join_all(self.sources().iter().map(status)).await
    }

    /// Logs in to a server by OAuth, and stores the tokens. `show` gets the page that the user has to open.
    #[cfg(feature = "bridge-http")]
    pub async fn login(&self, server: &str, show: impl FnOnce(&str) + Send) -> Result<(), SetupError> {
        let mut upstreams = self.sources().iter().map(|source| &source.upstream);
        let upstream = upstreams.find(|upstream| upstream.entry.name == server);
        let upstream =
            upstream.ok_or_else(|| SetupError::invalid(format_args!("there is no MCP server `{server}`")))?;
        let outcome = match &upstream.entry.target {
            Target::Remote(remote) => remote::login(remote, &upstream.host, show).await,
            Target::Unusable(why) => Err(why.clone()),
            Target::Disabled => Err("it is disabled".into()),
            Target::Program(_) => Err("only a server with a `url` has a login".into()),
        };
        outcome.map_err(|why| {
            let message = format!("cannot log in to `{server}`: {}", upstream.entry.secrets.hide(&why));
            SetupError::new(toolcrib_core::SetupErrorKind::Credentials, message)
        })
    }

    fn sources(&self) -> &[Source] {
        self.servers.get().map_or(&[], |(sources, _)| sources)
    }

    fn entries(&self, registry: &mut Registry<'_>) -> Vec<Entry> {
        let workspace = &registry.workspace().clone();
        let mut entries = BTreeMap::new();
        let mut switched_off = Vec::new();
        for input in &self.inputs {
            let (file, settings) = match input {
                Input::Server(name, entry) => {
                    let servers = [(name.clone(), entry.clone())].into_iter().collect();
                    (None, Ok(Settings { servers, ..Settings::default() }))
                }
                Input::Text(path, bytes) => {
                    (Some(path.as_path()), settings::parse(path, bytes, Some(workspace.root())))
                }
                Input::File(path) => (Some(path.as_path()), settings::read(path, Some(workspace.root()))),
            };
            let settings = match settings {
                Ok(settings) => settings,
                Err(problem) => {
                    registry.notifier().report(problem);
                    continue;
                }
            };
            switched_off.extend(settings.switched_off);
            for (name, json) in settings.servers {
                entries.insert(name.clone(), Entry::new(&name, file, &json, workspace));
            }
        }
        for entry in entries.values_mut() {
            if switched_off.contains(&entry.name) && entry.file.as_deref().map(Dialect::of) == Some(Dialect::ClaudeCode)
            {
                entry.target = Target::Disabled;
                continue;
            }
            for warning in &entry.warnings {
                registry.notifier().report(entry.warning(warning));
            }
            if let Target::Program(program) = &entry.target {
                program.env.iter().for_each(|(name, value)| registry.secrets().add_variable(name, value));
                program.code_files().into_iter().for_each(|file| registry.guard_writes(file));
            }
            #[cfg(feature = "bridge-http")]
            if let Target::Remote(remote) = &entry.target {
                for (name, value) in &remote.headers {
                    registry.secrets().add_variable(name.as_str(), value.to_str().unwrap_or_default());
                }
            }
            if self.is_project_untrusted {
                keep_out_of_project(entry, registry);
            }
        }
        entries.into_values().collect()
    }
}

fn keep_out_of_project(entry: &mut Entry, registry: &Registry<'_>) {
    let Target::Program(program) = &mut entry.target else { return };
    if program.is_sandboxed {
        return;
    }
    let empty = Host::of_toolset(registry).state_folder().map(|state| state.join("servers"));
    let empty = empty.filter(|folder| toolcrib_fs::create_private_folder(folder).is_ok());
    // Without a state folder: one that nobody can put anything into.
    match program.leave_project(registry.workspace(), empty.as_deref().unwrap_or("/dev".as_ref())) {
        Ok(false) => {}
        Ok(true) => {
            let notice =
                Diagnostic::new("this project is not trusted, so MCP servers start in an empty folder and not in it");
            registry
                .notifier()
                .report(notice.of_kind(DiagnosticKind::HeldBack).with_users_step("`toolcrib trust` changes that"));
        }
        Err(_) if Host::of_toolset(registry).sandbox().is_some() => program.is_sandboxed = true,
        Err(why) => entry.target = Target::Unusable(why),
    }
}

/// The workspace as one of MCP's roots.
fn as_root(workspace: &Workspace) -> Option<Value> {
    let uri = Url::from_file_path(workspace.root()).ok()?;
    let name = workspace.root().file_name().unwrap_or_default().to_string_lossy();
    Some(json!({"uri": uri.as_str(), "name": name}))
}

#[cfg(feature = "server")]
impl Bridge {
    /// `None` without a server to relay to.
    pub(crate) fn relay(&self) -> Option<&dyn crate::relay::Relay> {
        let (_, servers) = self.servers.get()?;
        if servers.upstreams.is_empty() { None } else { Some(servers) }
    }
}

impl Plugin for Bridge {
    fn name(&self) -> &str {
        "mcp"
    }

    fn manifest(&self) -> &[Capability] {
        &[Capability::Tools, Capability::Prompts]
    }

    fn setup(&self, registry: &mut Registry<'_>) -> Result<(), SetupError> {
        if std::env::var_os(process::NESTING_MARK).is_some() {
            return Ok(());
        }
        let entries = self.entries(registry);
        let server_names: Vec<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
        let labels = names::assign("", &server_names);
        let events = broadcast::Sender::new(if entries.is_empty() { 1 } else { EVENT_BACKLOG });
        let mut sources = Vec::new();
        for (entry, label) in entries.into_iter().zip(labels) {
            let prefix = if entry.keeps_names { String::new() } else { format!("{label}__") };
            let inbox = Inbox {
                server: entry.name.clone(),
                notifier: registry.notifier(),
                events: events.clone(),
                root: as_root(registry.workspace()).filter(|_| entry.offers_root),
                tools_are_stale: false.into(),
            };
            sources.push(Source::new(Upstream::new(entry, prefix, inbox, Host::of_toolset(registry))));
        }
        let mut enabled: Vec<_> =
            sources.iter().filter(|each| !matches!(each.upstream.entry.target, Target::Disabled)).collect();
        // A server without a prefix may own any name, so it is asked last.
        enabled.sort_by_key(|source| source.upstream.prefix.is_empty());
        for &source in &enabled {
            registry.source(source.clone())?;
        }
        let relay = Upstreams { upstreams: enabled.iter().map(|source| source.upstream.clone()).collect(), events };
        registry.prompts(relay.clone())?;
        self.servers.get_or_init(|| (sources, relay));
        Ok(())
    }
}
