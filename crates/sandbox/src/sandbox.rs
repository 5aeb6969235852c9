//! A sandbox's settings.

use std::ffi::OsString;
use std::fmt;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use toolcrib_core::FileRules;

use crate::Promises;
use crate::backend::{self, Enclosure, Obstacle};
use crate::guard::Guard;
use crate::hard_links::Separated;
use crate::links::{self, real};
use crate::memory::Memory;
use crate::network::Network;
use crate::rules::Denials;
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
    pub(crate) workspace: PathBuf,
    pub(crate) is_read_only: bool,
    pub(crate) promises: Promises,
    /// Or else each of them holds only if the machine can hold it.
    pub(crate) are_promises_demanded: bool,
    /// `None` is by rules, as far as the machine can hold that.
    pub(crate) hosts: Option<Hosts>,
    pub(crate) ports: Vec<u16>,
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) caches: Vec<PathBuf>,
    pub(crate) has_toolchain_caches: bool,
    pub(crate) variables: Vec<OsString>,
    pub(crate) is_trusted: bool,
    pub(crate) live: Live,
}

/// The hosts that commands can reach, besides their own servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hosts {
    None,
    ByRules,
    All,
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
    pub(crate) separated: OnceLock<Memory<Separated>>,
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
            last_view: Mutex::default(),
            surveyor: Arc::new(Surveyor::new(workspace)),
            denials: Mutex::default(),
            separated: OnceLock::new(),
            guard: OnceLock::new(),
        }
    }
}

impl Sandbox {
    /// Commands may write only to the workspace and the temp folder, and cannot use the network.
    pub fn workspace(root: impl AsRef<Path>) -> Self {
        Self {
            live: Live::new(&real(&root)),
            workspace: real(root),
            is_read_only: false,
            promises: Promises::WORKSPACE,
            are_promises_demanded: true,
            hosts: Some(Hosts::None),
            ports: Vec::new(),
            writable: Vec::new(),
            readable: Vec::new(),
            caches: Vec::new(),
            has_toolchain_caches: false,
            variables: Vec::new(),
            is_trusted: true,
        }
    }

    /// Commands, and edits too, may write only to the temp folder. Commands cannot use the network.
    pub fn read_only(root: impl AsRef<Path>) -> Self {
        Self { is_read_only: true, ..Self::workspace(root) }
    }

    /// As much as this machine holds of [`strict`](Self::strict) and [`network_by_rules`](Self::network_by_rules), with
    /// the caches of [`toolchains`](Self::toolchains). [`shortfall`](Self::shortfall) says what is missing.
    ///
    /// It is `None` on a machine that holds no sandbox, and [`why_none`](Self::why_none) says why.
    pub fn strongest(root: impl AsRef<Path>) -> Option<Self> {
        let wanted = Self::workspace(root).strict().toolchains();
        backend::can_enclose().then(|| Self { are_promises_demanded: false, hosts: None, ..wanted })
    }

    /// Makes every promise of the level `strict`.
    pub fn strict(self) -> Self {
        Self { promises: Promises::STRICT, are_promises_demanded: true, live: Live::new(&self.workspace), ..self }
    }

    /// Takes the workspace out of what commands and edits may write to.
    pub fn without_writes(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// Opens one more file or folder for writing. One that does not exist when a command starts is left out.
    /// So is one that leads through a link in the workspace or in a writable folder, which a command could have made.
    pub fn writable(mut self, path: impl AsRef<Path>) -> Self {
        self.writable.push(absolute(path));
        self
    }

    /// Lets commands read one more file or folder in the closed home folder. The credentials in it stay closed.
    pub fn readable(mut self, path: impl AsRef<Path>) -> Self {
        self.readable.push(absolute(path));
        self
    }

    /// Gives commands a cache of their own at this path. It starts with what the user's holds, and cannot change that.
    pub fn cache(mut self, path: impl AsRef<Path>) -> Self {
        self.caches.push(absolute(path));
        self
    }

    /// Does as [`cache`](Self::cache) for each cache of the toolchains that are installed.
    pub fn toolchains(self) -> Self {
        Self { has_toolchain_caches: true, ..self }
    }

    /// Lets commands inherit this variable, although it looks like a secret.
    pub fn pass_variable(mut self, name: impl Into<OsString>) -> Self {
        self.variables.push(name.into());
        self
    }

    /// Sets whether the user chose it, and not an untrusted project. Only then does it spare a command any question.
    pub fn trusted(self, is_trusted: bool) -> Self {
        Self { is_trusted, ..self }
    }

    /// Sets whether commands may use the machine's network.
    pub fn network(self, is_allowed: bool) -> Self {
        Self {
            hosts: Some(if is_allowed { Hosts::All } else { Hosts::None }),
            live: Live::new(&self.workspace),
            ..self
        }
    }

    /// Lets commands reach the network only through a proxy, which puts each host to policy as a `net` effect.
    ///
    /// Only an `allow` rule or a person lets one through.
    pub fn network_by_rules(self) -> Self {
        Self { hosts: Some(Hosts::ByRules), live: Live::new(&self.workspace), ..self }
    }

    /// Makes this port of the commands' own loopback reachable on the machine's.
    ///
    /// Commands that have the machine's network do not need it.
    pub fn port(mut self, port: u16) -> Self {
        self.ports.push(port);
        self
    }

    /// The real paths that the user has made writable, and those that are left out for the link that they lead through.
    pub(crate) fn resolve_writable(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let changeable = self.changeable();
        let (mut writable, mut left_out) = (Vec::new(), Vec::new());
        for path in &self.writable {
            match links::follow(path, &changeable) {
                Some(way) => writable.push(way.end),
                None => left_out.push(path.clone()),
            }
        }
        writable.extend((!self.is_read_only).then(|| self.workspace.clone()));
        (writable, left_out)
    }

    /// The folders in which a command, of this sandbox or an earlier one, may have made a link.
    pub(crate) fn changeable(&self) -> Vec<PathBuf> {
        self.writable.iter().map(real).chain([self.workspace.clone(), real(std::env::temp_dir())]).collect()
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox")
            .field("workspace", &self.workspace)
            .field("promises", &self.promises)
            .finish_non_exhaustive()
    }
}

fn absolute(path: impl AsRef<Path>) -> PathBuf {
    path::absolute(&path).unwrap_or_else(|_| path.as_ref().to_owned())
}
