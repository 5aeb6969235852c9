//! A script that commands find in place of git. It is there to keep git whole, and is no part of the sandbox's walls.
//!
//! Its folder comes first on `PATH`. With mounts, it also covers the system's gits, for the programs that call one by
//! its path or with no environment. The folder then has two more entries:
//!
//! | Entry | Is |
//! |---|---|
//! | `covered` | Each git that is covered, under its own path |
//! | `limits` | A folder with this command's [`Limits`]. Without mounts, a variable names that |

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tempfile::NamedTempFile;
use toolcrib_fs::{create_private_folder, random_id, sha256};

use super::limits::{Limits, assignment};
use super::{Bell, Intent};
use crate::environment::{self, Environment};
use crate::links::real;
use crate::temp::Temp;
use crate::view::{Access, View};

const SCRIPT: &str = include_str!("scripts/git.sh");
/// What the script reads from its folder.
const PARTS: [(&str, &str); 3] = [
    ("words.sh", include_str!("scripts/words.sh")),
    ("refusal.sh", include_str!("scripts/refusal.sh")),
    ("held.sh", include_str!("scripts/held.sh")),
];
static VERSION: LazyLock<String> = LazyLock::new(|| sha256(format!("{SCRIPT}{PARTS:?}").as_bytes()));
/// The line of the script that gets its folder.
const FOLDER_LINE: &str = "toolcrib_folder=''\n";
/// Another git may look for its parts beside itself, and so cannot be moved.
const SYSTEM_GITS: [&str; 2] = ["usr/bin/git", "usr/local/bin/git"];

pub(crate) struct Shim {
    folder: PathBuf,
    /// `PATH`, without that folder.
    search_path: OsString,
    /// Those of [`SYSTEM_GITS`] that it covers.
    covered: Vec<PathBuf>,
}

impl Shim {
    /// The script lies in the state folder if there is one, since a build may store the path at which it found git.
    /// It is `None` where no script can run.
    pub(crate) fn provide(
        state_folder: Option<&Path>,
        temp: &Temp,
        mounted_view: Option<&View>,
        variables: &Environment,
    ) -> io::Result<Option<Self>> {
        let lasting = state_folder.map(|state| {
            let version = sha256(&[VERSION.as_bytes(), state.as_os_str().as_bytes()].concat());
            state.join("cache").join(format!("git-{}", &version[..12]))
        });
        let folder = match lasting.filter(|folder| provide_script(folder).is_ok()) {
            Some(folder) => Some(folder),
            None => Some(temp.folder("bin")?).filter(|folder| provide_script(folder).is_ok()),
        };
        let can_cover =
            |git: &PathBuf| mounted_view.is_some_and(|it| *it.at(git) == Access::ReadOnly) && is_binary(git);
        let covered = SYSTEM_GITS.iter().map(|git| Path::new("/").join(git)).filter(can_cover).collect();
        let search_path = variables.get(OsStr::new("PATH")).cloned();
        Ok(folder.zip(search_path).map(|(folder, search_path)| Self { folder, search_path, covered }))
    }

    pub(crate) fn is_avoided_by(&self, intent: &Intent) -> bool {
        intent.git_paths.iter().any(|path| !self.covers(path))
    }

    /// Whether git starts by way of the shim, even if the line sets another `PATH`.
    pub(crate) fn gets_every_call(&self, intent: &Intent) -> bool {
        let gits = std::env::split_paths(&self.search_path).map(|folder| folder.join("git"));
        let mut gits = gits.filter(|git| git.is_file());
        !self.covered.is_empty() && gits.all(|git| self.covers(&git)) && !self.is_avoided_by(intent)
    }

    fn covers(&self, git: &Path) -> bool {
        git.starts_with(&self.folder) || self.covered.contains(&real(git))
    }

    /// It gives a bell if the shim has anything to ask for.
    pub(crate) fn install(
        self,
        limits: &Limits<'_>,
        temp: &Temp,
        view: &mut View,
        variables: &mut Environment,
    ) -> io::Result<Option<Bell>> {
        let assignments = limits.to_script()?;
        // Commands with the same limits get the same view, and so can share their mounts.
        let name = if limits.held.is_empty() { sha256(&assignments) } else { random_id() };
        let of_limits = temp.folder(&format!("git/{name}"))?;
        let file = of_limits.join("limits.sh");
        if !file.exists() {
            stage(&of_limits, &assignments)?.persist(file)?;
        }

        view.show(&self.folder);
        let substitute = |source: &Path| Access::Substitute { source: source.to_owned(), is_writable: false };
        for git in &self.covered {
            view.set(git, substitute(&self.folder.join("git")));
            view.set(self.folder.join("covered").join(git.strip_prefix("/").unwrap_or(git)), substitute(git));
        }
        if self.covered.is_empty() {
            view.show(&of_limits);
            environment::set(variables, "TOOLCRIB_GIT_LIMITS", &of_limits);
        } else {
            view.set(self.folder.join("limits"), substitute(&of_limits));
        }
        let search_path = OsString::from_iter([self.folder.as_os_str(), OsStr::new(":"), &self.search_path]);
        environment::set(variables, "PATH", search_path);
        (!limits.held.is_empty()).then(|| Bell::new(of_limits)).transpose()
    }
}

/// A wrapper script may look for the next git on `PATH`, and would find the shim that has called it.
fn is_binary(git: &Path) -> bool {
    let mut start = [0; 4];
    real(git) == git
        && toolcrib_fs::open(git).and_then(|mut it| it.read_exact(&mut start)).is_ok()
        && start == *b"\x7fELF"
}

/// It fails if the script could not run there.
fn provide_script(folder: &Path) -> io::Result<()> {
    let script = folder.join("git");
    if !script.exists() {
        create_private_folder(&folder.join("limits"))?;
        for mount_point in SYSTEM_GITS.map(|git| folder.join("covered").join(git)) {
            mount_point.parent().into_iter().try_for_each(create_private_folder)?;
            fs::write(mount_point, "")?;
        }
        let (start, rest) = SCRIPT.split_once(FOLDER_LINE).unwrap_or_default();
        let line = assignment("toolcrib_folder", folder.as_os_str().as_bytes())?;
        let main = [start.as_bytes(), &line, rest.as_bytes()].concat();
        // The script comes last, since it stands for all of them.
        for (name, content) in PARTS.map(|(name, text)| (name, text.as_bytes())).into_iter().chain([("git", &*main)]) {
            let new = stage(folder, content)?;
            new.as_file().sync_data()?;
            new.into_temp_path().persist(folder.join(name))?;
        }
    }
    Ok(rustix::fs::access(&script, rustix::fs::Access::EXEC_OK)?)
}

/// A command must never find a file half written.
fn stage(folder: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let mut new = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempfile_in(folder)?;
    new.write_all(content)?;
    Ok(new)
}
