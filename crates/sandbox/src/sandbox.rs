//! Making a sandbox, and setting what its commands may do.

use std::ffi::OsString;
use std::fmt;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use toolcrib_core::FileRules;

use crate::Promises;
use crate::backend::{self, Enclosure, Obstacle};
use crate::environment::Environment;
use crate::guard::Guard;
use crate::hard_links::Separator;
use crate::links::real;
use crate::network::Network;
use crate::rules::Denials;
use crate::settings::{Hosts, Settings};
use crate::surroundings::Surroundings;
use crate::survey::Surveyor;
use crate::temp::Temp;
use crate::view::View;

/// What commands may read, write and reach.
///
/// It needs the `sandbox` feature, and Linux with user namespaces or Landlock. What is set on it is a demand: where the
/// machine cannot hold that, no command runs. Only [`strongest`](Self::strongest) takes what there is.
///
/// ```
/// use toolcrib_sandbox::Sandbox;
///
/// let sandbox = Sandbox::workspace(".").writable("/var/cache/builds");
/// if let Err(reason) = sandbox.check() {
///     eprintln!("No command will run: {reason}");
/// }
/// ```
#[must_use]
pub struct Sandbox {
    pub(crate) settings: Settings,
    pub(crate) live: Live,
}

/// What a sandbox gains as it is used.
pub(crate) struct Live {
    pub(crate) enclosure: OnceLock<Result<Arc<dyn Enclosure>, Obstacle>>,
    pub(crate) temp: Temp,
    pub(crate) surroundings: Mutex<Option<Arc<Surroundings>>>,
    pub(crate) network: Network,
    pub(crate) toolset_rules: OnceLock<FileRules>,
    /// That of the latest command, to explain its failure by.
    pub(crate) last_view: Mutex<View>,
    pub(crate) surveyor: Arc<Surveyor>,
    pub(crate) denials: Mutex<Denials>,
    /// Those of the first command. Judging one may look at the disk, and they seldom change.
    pub(crate) harmless_variables: OnceLock<Environment>,
    pub(crate) separator: OnceLock<Arc<Separator>>,
    pub(crate) guard: OnceLock<Arc<Guard>>,
}

impl Live {
    fn new(workspace: &Path) -> Self {
        Self {
            enclosure: OnceLock::new(),
            temp: Temp::default(),
            surroundings: Mutex::default(),
            network: Network::default(),
            toolset_rules: OnceLock::new(),
            harmless_variables: OnceLock::new(),
            last_view: Mutex::default(),
            surveyor: Arc::new(Surveyor::new(workspace)),
            denials: Mutex::default(),
            separator: OnceLock::new(),
            guard: OnceLock::new(),
        }
    }
}

impl Sandbox {
    /// Commands may write only to the workspace and the temp folder, and cannot use the network.
    pub fn workspace(root: impl AsRef<Path>) -> Self {
        let workspace = real(root);
        Self { live: Live::new(&workspace), settings: Settings::new(workspace) }
    }

    /// Commands, and edits too, may write only to the temp folder. Commands cannot use the network.
    pub fn read_only(root: impl AsRef<Path>) -> Self {
        Self::workspace(root).without_writes()
    }

    /// As much as this machine holds of [`strict`](Self::strict) and [`network_by_rules`](Self::network_by_rules), with
    /// the caches of [`toolchains`](Self::toolchains). [`shortfall`](Self::shortfall) says what is missing.
    ///
    /// It is `None` on a machine that holds no sandbox, and [`why_none`](Self::why_none) says why.
    pub fn strongest(root: impl AsRef<Path>) -> Option<Self> {
        let mut wanted = Self::workspace(root).strict().toolchains();
        wanted.settings.are_promises_demanded = false;
        wanted.settings.hosts = None;
        backend::can_enclose().then_some(wanted)
    }

    /// Makes every promise of the level `strict`.
    pub fn strict(mut self) -> Self {
        self.settings.promises = Promises::STRICT;
        self.settings.are_promises_demanded = true;
        self.anew()
    }

    /// Takes the workspace out of what commands and edits may write to.
    pub fn without_writes(mut self) -> Self {
        self.settings.is_read_only = true;
        self
    }

    /// Opens one more file or folder for writing. One that does not exist when a command starts is left out.
    /// So is one that leads through a link in the workspace or in a writable folder, which a command could have made.
    pub fn writable(mut self, path: impl AsRef<Path>) -> Self {
        self.settings.writable.push(absolute(path));
        self
    }

    /// Lets commands read one more file or folder in the closed home folder. The credentials in it stay closed.
    pub fn readable(mut self, path: impl AsRef<Path>) -> Self {
        self.settings.readable.push(absolute(path));
        self
    }

    /// Gives commands a cache of their own at this path. It starts with what the user's holds, and cannot change that.
    pub fn cache(mut self, path: impl AsRef<Path>) -> Self {
        self.settings.caches.push(absolute(path));
        self
    }

    /// Does as [`cache`](Self::cache) for each cache of the toolchains that are installed.
    pub fn toolchains(mut self) -> Self {
        self.settings.has_toolchain_caches = true;
        self
    }

    /// Lets commands inherit this variable, although it looks like a secret.
    pub fn pass_variable(mut self, name: impl Into<OsString>) -> Self {
        self.settings.variables.push(name.into());
        self
    }

    /// Sets whether the user chose it, and not an untrusted project. Only then does it spare a command any question.
    pub fn trusted(mut self, is_trusted: bool) -> Self {
        self.settings.is_trusted = is_trusted;
        self
    }

    /// Sets whether commands may use the machine's network.
    pub fn network(mut self, is_allowed: bool) -> Self {
        self.settings.hosts = Some(if is_allowed { Hosts::All } else { Hosts::None });
        self.anew()
    }

    /// Lets commands reach the network only through a proxy, which puts each host to policy as a `net` effect.
    ///
    /// Only an `allow` rule or a person lets one through.
    pub fn network_by_rules(mut self) -> Self {
        self.settings.hosts = Some(Hosts::ByRules);
        self.anew()
    }

    /// Makes this port of the commands' own loopback reachable on the machine's.
    ///
    /// Commands that have the machine's network do not need it.
    pub fn port(mut self, port: u16) -> Self {
        self.settings.ports.push(port);
        self
    }

    /// What it has gained so far was made for other settings.
    fn anew(self) -> Self {
        Self { live: Live::new(&self.settings.workspace), ..self }
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox")
            .field("workspace", &self.settings.workspace)
            .field("promises", &self.settings.promises)
            .finish_non_exhaustive()
    }
}

fn absolute(path: impl AsRef<Path>) -> PathBuf {
    path::absolute(&path).unwrap_or_else(|_| path.as_ref().to_owned())
}
