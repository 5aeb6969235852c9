//! The backend for a machine with user namespaces. It needs no Landlock, and uses what there is.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use toolcrib_process::{Mark, Pid, Program};

use super::landlock::{DEVICES, Extent, Landlock};
use super::mounted_view::MountedView;
use super::mounts::Mounts;
use super::namespaces::Namespaces;
use super::seccomp::{Filter, Limits, Sockets};
use super::{child, obstacle, system};
use crate::backend::live_mounts::MountTable;
use crate::backend::{Enclosure, Loopback, Means, Plan, Reach, Wishes, unenforceable};
use crate::view::{Access, Layer, View};

#[derive(Debug)]
pub(super) struct Namespaced {
    namespaces: Namespaces,
    landlock: Option<Landlock>,
    wishes: Wishes,
    means: Means,
    /// The merged folder of each layer, or `None` for one that the kernel would not mount.
    overlays: Mutex<HashMap<Layer, Option<OwnedFd>>>,
    last_view: Mutex<Option<Arc<MountedView>>>,
}

impl Namespaced {
    pub(super) fn new(wishes: Wishes, landlock: Option<Landlock>) -> io::Result<Self> {
        // In a user namespace, root would lose its rights over the machine's network, such as to bind port 80.
        let is_plain_root =
            rustix::process::geteuid().is_root() && wishes.has_machine_network && !wishes.isolates_processes;
        let has_user = !is_plain_root || landlock.is_none();
        let mut namespaces = Namespaces::new(has_user, !wishes.has_machine_network, landlock.is_some())?;

        // A pid namespace is the second choice, since the numbers that commands print then mean nothing outside.
        let mut obstacle = None;
        if wishes.isolates_processes && !landlock.is_some_and(Landlock::covers_signals_and_abstract_sockets) {
            obstacle = namespaces.hide_other_processes().err().map(|error| obstacle::to_pid_namespace(&error));
        }
        let means =
            Means { has_mounts: true, isolates_processes: obstacle.is_none(), loopback: Loopback::Private, obstacle };
        Ok(Self { namespaces, landlock, wishes, means, overlays: Mutex::default(), last_view: Mutex::default() })
    }

    fn start(&self, plan: &Plan, program: Option<&Program>) -> io::Result<Pid> {
        let mounted = plan.mounts.make(|| self.mount_for(plan))?;
        let filter = self.filter(plan.reach, program.and_then(|program| program.mark));
        let execution = program.map(system::Execution::new);

        let step = Cell::new(Some("namespaces"));
        let mut join = || {
            self.namespaces.join_with(&mounted.namespace)?;
            if plan.reach != Reach::Machine {
                self.namespaces.join_network()?;
            }
            self.namespaces.processes().map_or(Ok(()), system::join)
        };
        let mut confine_and_run = || {
            system::forgo_administration()?;
            step.set(Some("Landlock"));
            mounted.ruleset.iter().try_for_each(system::restrict_files)?;
            step.set(Some("seccomp"));
            filter.apply()?;
            step.set(None);
            execution.as_ref().map_or(Ok(()), |execution| execution.replace_this_process(true))
        };
        let started = match self.namespaces.processes() {
            Some(_) => child::spawn_after(&mut join, &mut confine_and_run),
            None => child::spawn(&mut || join().and_then(|()| confine_and_run())),
        };
        started.map_err(|error| match step.get() {
            Some(step) => unenforceable(format_args!("{step}: {error}")),
            None => error,
        })
    }

    fn mount_for(&self, plan: &Plan) -> io::Result<(Arc<MountedView>, Box<dyn MountTable>)> {
        let view = self.complete(&plan.view);
        let mounts = Mounts::new(&view)?;
        let mounted =
            if plan.may_unmount { self.mount_view(view, mounts)? } else { self.mount_shared_view(view, mounts)? };
        let table = self.namespaces.table_of(&mounted.namespace)?;
        Ok((mounted, Box::new(table)))
    }

    fn mount_shared_view(&self, view: View, mounts: Mounts) -> io::Result<Arc<MountedView>> {
        let mut last = self.last_view.lock();
        last.take_if(|last| last.view == view && !last.is_current(&mounts));
        if let Some(last) = last.as_ref().filter(|last| last.view == view) {
            return Ok(last.clone());
        }
        let mounted = self.mount_view(view, mounts)?;
        if mounted.is_reusable() {
            *last = Some(mounted.clone());
        }
        Ok(mounted)
    }

    fn mount_view(&self, view: View, mounts: Mounts) -> io::Result<Arc<MountedView>> {
        let ruleset = self.landlock.map(|landlock| self.ruleset(landlock, &view)).transpose().map_err(unenforceable)?;
        let mounted = MountedView::new(&self.namespaces, view, mounts, ruleset);
        Ok(Arc::new(mounted.map_err(|error| unenforceable(format_args!("mounts: {error}")))?))
    }

    /// The view with what this backend has to add, and with each layer as a substitute.
    fn complete(&self, planned: &View) -> View {
        let mut view = planned.clone();
        for (path, access) in planned.entries() {
            if let Access::Layered { lower, layer } = access {
                view.set(path, Access::Substitute { source: self.mount(lower, layer), is_writable: true });
            }
        }
        // No other device can be opened. A read-only mount does not stop writes to one.
        for device in DEVICES.into_iter().chain(["/dev/pts"]) {
            view.set(device, Access::ReadOnly);
        }
        view.set("/dev/ptmx", Access::Substitute { source: "/dev/pts/ptmx".into(), is_writable: false });
        if self.wishes.isolates_processes && !self.landlock.is_some_and(Landlock::covers_socket_files) {
            for socket in socket_files().into_iter().filter(|socket| planned.shows(socket)) {
                view.set(socket, Access::Closed);
            }
        }
        view
    }

    /// The folder to show for a layer.
    fn mount(&self, lower: &Path, layer: &Layer) -> PathBuf {
        let mut overlays = self.overlays.lock();
        match overlays.entry(layer.clone()).or_insert_with(|| self.namespaces.overlay(lower, layer).ok()) {
            Some(_) => layer.merged(),
            None => layer.changes(),
        }
    }

    fn ruleset(&self, landlock: Landlock, view: &View) -> io::Result<OwnedFd> {
        let mut rules =
            landlock.rules(Extent { other_programs: self.wishes.isolates_processes, ..Extent::default() })?;
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let multiplexer = rustix::fs::openat(self.namespaces.terminals(), "ptmx", flags, Mode::empty())?;
        let overlays = self.overlays.lock();
        let mut own_mounts: Vec<_> = overlays.values().flatten().map(AsFd::as_fd).collect();
        own_mounts.extend([self.namespaces.terminals(), multiplexer.as_fd()]);
        rules.allow_over_mounts(view, &own_mounts)?;
        rules.finish()
    }

    fn filter(&self, reach: Reach, mark: Option<Mark>) -> Filter {
        // Abstract sockets belong to a network.
        let has_scopes = self.landlock.is_some_and(Landlock::covers_signals_and_abstract_sockets);
        Filter::new(Limits {
            sockets: if reach == Reach::Machine { Sockets::All } else { Sockets::Namespaced },
            refuses_unix_sockets: self.wishes.isolates_processes && reach == Reach::Machine && !has_scopes,
            refuses_truncation: false,
            mark,
        })
    }
}

/// The real paths of the Unix sockets that programs on the machine's network have bound.
fn socket_files() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    // The path comes last, and no field before it has a slash.
    let lines = table.split(|&byte| byte == b'\n');
    let mut paths: Vec<_> =
        lines.filter_map(|line| Some(&line[line.windows(2).position(|it| it == b" /")? + 1..])).collect();
    paths.sort_unstable();
    paths.dedup();
    let real = paths.into_iter().filter_map(|path| Path::new(OsStr::from_bytes(path)).canonicalize().ok());
    real.filter(|path| path.metadata().is_ok_and(|status| status.file_type().is_socket())).collect()
}

impl Enclosure for Namespaced {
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
        self.namespaces.socket(is_ipv6)
    }

    fn has_server(&self, port: u16) -> bool {
        self.namespaces.tables().is_some_and(|tables| !tables.listeners(port).is_empty())
    }

    fn terminals(&self) -> Option<BorrowedFd<'_>> {
        Some(self.namespaces.terminals())
    }
}
