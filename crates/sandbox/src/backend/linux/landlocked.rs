//! The backend for a machine that has Landlock and no user namespaces, such as stock Ubuntu or a container.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::{fs, io};

use toolcrib_process::{Pid, Program};

use super::landlock::{Extent, Landlock};
use super::notifier::{self, Notifier, Servers};
use super::seccomp::{Filter, Limits, Sockets};
use super::{child, system};
use crate::backend::{Enclosure, Loopback, Means, Obstacle, Plan, Reach, Wishes, unenforceable};
use crate::view::{Access, View};

#[derive(Debug)]
pub(super) struct Landlocked {
    landlock: Landlock,
    wishes: Wishes,
    means: Means,
    servers: Servers,
    disks: Vec<PathBuf>,
}

impl Landlocked {
    pub(super) fn new(wishes: Wishes, landlock: Landlock, obstacle: Obstacle) -> Self {
        let loopback = match notifier::is_available() {
            true => Loopback::Judged,
            false if landlock.covers_ports() => Loopback::OnePort,
            false => Loopback::None,
        };
        let means = Means { has_mounts: false, isolates_processes: false, loopback, obstacle: Some(obstacle) };
        Self { landlock, wishes, means, servers: Servers::default(), disks: readable_disks() }
    }

    fn start(&self, plan: &Plan, program: Option<&Program>) -> io::Result<Pid> {
        let (sockets, proxy_port) = match (plan.reach, self.means.loopback) {
            (Reach::Machine, _) => (Sockets::All, None),
            (Reach::Loopback { proxy_port }, Loopback::Judged) => (Sockets::JudgedTcp, proxy_port),
            (Reach::Loopback { proxy_port: Some(port) }, Loopback::OnePort) => (Sockets::Tcp, Some(port)),
            (Reach::Loopback { .. }, _) => (Sockets::None, None),
        };
        let ruleset =
            self.ruleset(&plan.view, proxy_port.filter(|_| sockets == Sockets::Tcp)).map_err(unenforceable)?;
        let refuses_truncation = !self.landlock.covers_truncation();
        let mark = program.and_then(|program| program.mark);
        let filter = Filter::new(Limits { sockets, refuses_unix_sockets: false, refuses_truncation, mark });
        let execution = program.map(system::Execution::new);

        let (mut step, mut listener) = (Some("Landlock"), None);
        let started = child::spawn_sharing_descriptors(&mut || {
            system::restrict_files(&ruleset)?;
            step = Some("seccomp");
            match sockets {
                Sockets::JudgedTcp => listener = Some(filter.apply_and_listen()?),
                _ => filter.apply()?,
            }
            system::unshare(libc::CLONE_FILES)?;
            step = None;
            execution.as_ref().map_or(Ok(()), |execution| execution.replace_this_process(true))
        });
        let pid = started.map_err(|error| match step {
            Some(step) => unenforceable(format_args!("{step}: {error}")),
            None => error,
        })?;
        if let Some(listener) = listener {
            let own_folders = self.wishes.isolates_processes.then(|| plan.own_folders.clone());
            Notifier { listener, proxy_port, servers: self.servers.clone(), own_folders }.start();
        }
        Ok(pid)
    }

    fn ruleset(&self, view: &View, only_port: Option<u16>) -> io::Result<OwnedFd> {
        let reads = view.entries().any(|(_, access)| matches!(access, Access::Closed | Access::Empty));
        let mut view = view.clone();
        if reads {
            self.disks.iter().for_each(|disk| view.close(disk));
        }
        let other_programs = self.wishes.isolates_processes;
        let mut rules = self.landlock.rules(Extent { reads, other_programs, only_port })?;
        rules.allow_without_mounts(&view, reads)?;
        rules.finish()
    }
}

/// Root could read any file from the disk that holds it.
fn readable_disks() -> Vec<PathBuf> {
    let devices = fs::read_dir("/dev").into_iter().flatten().flatten();
    let disks = devices.filter(|device| device.file_type().is_ok_and(|kind| kind.is_block_device()));
    let can_be_read = |disk: &PathBuf| rustix::fs::access(disk, rustix::fs::Access::READ_OK).is_ok();
    disks.map(|disk| disk.path()).filter(can_be_read).collect()
}

impl Enclosure for Landlocked {
    fn means(&self) -> &Means {
        &self.means
    }

    fn spawn(&self, plan: &Plan, program: &Program) -> io::Result<Pid> {
        self.start(plan, Some(program))
    }

    fn rehearse(&self, plan: &Plan) -> io::Result<()> {
        self.start(plan, None).map(child::reap)
    }

    fn socket(&self, is_ipv6: bool) -> io::Result<OwnedFd> {
        system::loopback_socket(is_ipv6)
    }

    fn has_server(&self, port: u16) -> bool {
        self.servers.have(port)
    }

    fn terminals(&self) -> Option<BorrowedFd<'_>> {
        None
    }
}
