//! What the sandbox asks of a system, as plain data, and what a system offers it.
#![cfg_attr(not(all(feature = "enforce", target_os = "linux")), allow(dead_code, reason = "only Linux has a sandbox"))]

#[cfg(all(feature = "enforce", target_os = "linux"))]
mod linux;
mod live_mounts;

use std::fmt::Debug;
use std::fs::File;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_fs::is_portable;
use toolcrib_process::{Pid, Program};

pub(crate) use self::live_mounts::{FileEvent, FolderWatcher, LiveMounts};
use crate::view::View;

/// What is wanted for all the commands of one sandbox.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wishes {
    pub(crate) has_machine_network: bool,
    pub(crate) isolates_processes: bool,
}

/// All that one command may do.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) view: View,
    pub(crate) reach: Reach,
    /// Where the Unix sockets are taken for the commands' own, by a backend that cannot tell who made them.
    pub(crate) own_folders: Vec<PathBuf>,
    pub(crate) mounts: LiveMounts,
    /// A command that may lose a mount cannot share them with others.
    pub(crate) may_unmount: bool,
}

impl Plan {
    /// For a program that only reads.
    pub(crate) fn read_only(reach: Reach) -> Self {
        Self {
            view: View::default(),
            reach,
            own_folders: Vec::new(),
            mounts: LiveMounts::default(),
            may_unmount: false,
        }
    }
}

/// What a command's IP sockets can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Machine,
    /// The servers of the sandbox's commands, and the proxy if it has a port.
    Loopback {
        proxy_port: Option<u16>,
    },
}

/// What a machine gives a sandbox to work with. Any of them can confine writes.
#[derive(Clone, Debug)]
pub(crate) struct Means {
    /// Without mounts, a view can only open and close paths. A folder that leads to a closed path takes no new files.
    pub(crate) has_mounts: bool,
    pub(crate) isolates_processes: bool,
    pub(crate) loopback: Loopback,
    /// Why it has no more than this.
    pub(crate) obstacle: Option<Obstacle>,
}

/// How [`Reach::Loopback`] is enforced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loopback {
    /// Commands have a network of their own.
    Private,
    /// They are on the machine's, and each connection is judged.
    Judged,
    /// They reach the proxy's port, on any host, and not their own servers.
    OnePort,
    /// They get no IP socket.
    None,
}

/// Something about the machine that its owner can change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Obstacle {
    /// A clause, such as "user namespaces are off".
    pub(crate) cause: String,
    /// What to do about it, ready to paste.
    pub(crate) remedy: Option<String>,
}

/// Where the commands of one sandbox run.
pub(crate) trait Enclosure: Debug + Send + Sync {
    fn means(&self) -> &Means;

    /// Starts a program as the leader of a new session.
    fn spawn(&self, plan: &Plan, program: &Program) -> io::Result<Pid>;

    /// Does all that `spawn` does to confine a process, and runs nothing.
    fn rehearse(&self, plan: &Plan) -> io::Result<()>;

    /// A new TCP socket that is tied to the commands' loopback, and does not block.
    fn socket(&self, is_ipv6: bool) -> io::Result<OwnedFd>;

    /// Whether a command listens on this port of that loopback.
    fn has_server(&self, port: u16) -> bool;

    /// Its own `/dev/pts`.
    fn terminals(&self) -> Option<BorrowedFd<'_>>;
}

pub(crate) fn unenforceable(why: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("the sandbox cannot be enforced: {why}"))
}

/// Makes the place where the commands of one sandbox run, with the best means that the machine has.
pub(crate) fn enclose(wishes: Wishes) -> Result<Arc<dyn Enclosure>, Obstacle> {
    let is_linux = cfg!(target_os = "linux") && !is_portable();
    #[cfg(all(feature = "enforce", target_os = "linux"))]
    if is_linux {
        return linux::enclose(wishes);
    }
    let _ = wishes;
    let cause = if is_linux { "this build lacks the `sandbox` feature" } else { "this system is not Linux" };
    Err(Obstacle { cause: cause.into(), remedy: None })
}

/// Whether [`enclose`] would succeed. On most machines it starts no process to find out.
pub(crate) fn can_enclose() -> bool {
    #[cfg(all(feature = "enforce", target_os = "linux"))]
    if !is_portable() && linux::has_landlock() {
        return true;
    }
    enclose(Wishes { has_machine_network: false, isolates_processes: false }).is_ok()
}

/// Makes or gives up a claim on an open folder, and tells whether anyone else has one. It stands in the way of no `flock`.
pub(crate) fn set_claim(folder: &File, is_claimed: bool) -> io::Result<bool> {
    #[cfg(all(feature = "enforce", target_os = "linux"))]
    return linux::set_claim(folder, is_claimed);
    #[cfg(not(all(feature = "enforce", target_os = "linux")))]
    {
        let _ = (folder, is_claimed);
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub(crate) fn watch_folders() -> io::Result<Box<dyn FolderWatcher>> {
    #[cfg(all(feature = "enforce", target_os = "linux"))]
    return linux::watch_folders();
    #[cfg(not(all(feature = "enforce", target_os = "linux")))]
    Err(io::ErrorKind::Unsupported.into())
}

/// Makes a named pipe that only the user can open.
pub(crate) fn make_pipe(path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::mkfifoat(rustix::fs::CWD, path, rustix::fs::Mode::RUSR | rustix::fs::Mode::WUSR)?);
    #[cfg(not(target_os = "linux"))]
    Err(unenforceable(format_args!("{} cannot be made on this system", path.display())))
}

/// Starts a program outside any sandbox. Where the system can, it keeps it from typing into its terminal.
pub fn spawn_unable_to_type(program: &Program) -> io::Result<Pid> {
    #[cfg(all(feature = "enforce", target_os = "linux"))]
    if !is_portable() {
        return linux::spawn_unable_to_type(program);
    }
    program.spawn()
}
