//! A loopback for commands that have no network of their own.
//!
//! The seccomp filter stops each `connect` and `listen`, and asks here. A call is never let through, since another
//! thread could change its socket or its address after the look. This process makes the call instead, on a copy of the
//! socket and with a copy of the address.

mod address;
mod call;

use std::collections::HashSet;
use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, thread};

use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use self::address::Address;
use self::call::Call;
use super::holder::Holder;
use super::listeners::Tables;
use super::seccomp::Filter;
use super::{child, system};

/// Whether this process may listen to a filter, and take a child's descriptors. Docker's seccomp profile refuses that.
pub(super) fn is_available() -> bool {
    let filter = Filter::against_typing();
    let can_take = |holder: Holder| call::take_descriptor(holder.pid, 0).is_ok();
    child::run(|| filter.apply_and_listen()).is_ok() && Holder::start(|| Ok(())).is_ok_and(can_take)
}

/// The inodes of the TCP sockets on which a sandbox's commands have listened.
#[derive(Clone, Debug, Default)]
pub(super) struct Servers(Arc<Mutex<HashSet<u64>>>);

impl Servers {
    /// Whether commands listen on this port, and nobody else does.
    pub(super) fn have(&self, port: u16) -> bool {
        let listeners = Tables::open().listeners(port);
        let own = self.0.lock();
        !listeners.is_empty() && listeners.iter().all(|inode| own.contains(inode))
    }
}

/// Answers for one command and all that it starts.
pub(super) struct Notifier {
    pub(super) listener: OwnedFd,
    pub(super) proxy_port: Option<u16>,
    pub(super) servers: Servers,
    /// If there are any, a Unix socket has to be a file in one of them.
    pub(super) own_folders: Option<Vec<PathBuf>>,
}

impl Notifier {
    /// It ends with the last process that has the filter. Without it, the calls fail.
    pub(super) fn start(self) {
        let notifier = Arc::new(self);
        let serve = move || {
            while let Some(call) = Call::next(&notifier.listener) {
                let for_thread = notifier.clone();
                // Connecting may block.
                let answer = move || call.answer(&for_thread.listener, for_thread.make(call));
                if let Err(error) = thread::Builder::new().spawn(answer) {
                    call.answer(&notifier.listener, Err(error));
                }
            }
        };
        thread::Builder::new().name("toolcrib-notifier".into()).spawn(serve).ok();
    }

    fn make(&self, call: Call) -> io::Result<()> {
        let socket = call.socket(&self.listener)?;
        if call.is_listen() {
            return self.listen(&socket, call.backlog());
        }
        let bytes = call.address(&self.listener)?;
        match Address::parse(&bytes) {
            Address::Ip(address) if !self.admits(address) => Err(Errno::CONNREFUSED.into()),
            Address::File(path) => self.connect_to_file(&socket, &call.folder().join(path)),
            Address::Abstract if self.own_folders.is_some() => Err(Errno::ACCESS.into()),
            Address::Unknown => Err(Errno::ACCESS.into()),
            Address::Ip(_) | Address::Abstract | Address::Kernel => call::connect(&socket, &bytes),
        }
    }

    fn admits(&self, address: SocketAddr) -> bool {
        let host = address.ip().to_canonical();
        let is_proxy = host.is_ipv4() && Some(address.port()) == self.proxy_port;
        (host.is_loopback() || host.is_unspecified()) && (is_proxy || self.servers.have(address.port()))
    }

    fn listen(&self, socket: &OwnedFd, backlog: i32) -> io::Result<()> {
        if call::is_ip(socket)? {
            let inode = rustix::fs::fstat(socket)?.st_ino;
            let mut servers = self.servers.0.lock();
            if !servers.contains(&inode) {
                system::tie_to_loopback(socket)?;
                servers.insert(inode);
            }
        }
        call::listen(socket, backlog)
    }

    /// By way of a descriptor, so that the file which was judged is the one that is reached.
    fn connect_to_file(&self, socket: &OwnedFd, path: &Path) -> io::Result<()> {
        let file = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let by_descriptor = format!("/proc/self/fd/{}", file.as_raw_fd());
        let real = fs::read_link(&by_descriptor)?;
        if !self.own_folders.as_ref().is_none_or(|folders| folders.iter().any(|folder| real.starts_with(folder))) {
            return Err(Errno::ACCESS.into());
        }
        call::connect(socket, &address::of_file(&by_descriptor))
    }
}
