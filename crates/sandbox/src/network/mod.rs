//! The two ways through the wall around a sandbox's private network: a proxy out, and ports in.
//!
//! Both are sockets that this process holds on one side of the wall, so nothing has to run inside. All commands share
//! one proxy. Each shows a [`Pass`] of its own, which says whose policy judges the hosts that it asks for.
#![cfg_attr(not(feature = "enforce"), allow(dead_code, reason = "without a sandbox there is no proxy"))]

mod addresses;
mod pass;
mod ports;
#[cfg(feature = "enforce")]
mod proxy;

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolcrib_core::NetGate;

pub use self::addresses::without_link_local;
pub use self::pass::Notes;
pub(crate) use self::pass::{Judge, Pass};
use self::ports::Ports;
pub use self::ports::Tunnel;
use crate::backend::Enclosure;

/// For the proxy, and for each port. Each takes two descriptors, of which a process often has only 1,024.
const MAX_CONNECTIONS: usize = 256;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);
const BACKLOG: u32 = 1024;

/// Two ways to the proxy, each of which shows one command's pass.
pub(crate) struct Entrance {
    /// With a password.
    pub(crate) url: String,
    /// An address of the loopback that only this command is told, for programs that send no password.
    pub(crate) own_address: Ipv4Addr,
    pub(crate) port: u16,
}

/// A sandbox's proxy and ports. They open with the first sandboxed command, and close when this is dropped.
#[derive(Default)]
pub(crate) struct Network {
    #[cfg(feature = "enforce")]
    proxy: Mutex<Option<proxy::Proxy>>,
    ports: Ports,
    /// One for each toolset that the host is in.
    gates: Mutex<Vec<NetGate>>,
}

impl Network {
    pub(crate) fn add_toolset(&self, gate: NetGate) {
        let mut gates = self.gates.lock();
        gates.retain(|gate| !gate.is_gone());
        gates.push(gate);
    }

    /// For a program that no call started. It may serve any of the host's toolsets, so all of them have to agree.
    pub(crate) fn judge_by_rules(&self, name: &str) -> Judge {
        let gates = self.gates.lock();
        Judge::new(gates.iter().filter(|gate| !gate.is_gone()).map(|gate| gate.clone().named(name)).collect())
    }

    /// A port that another program has stops no command.
    pub(crate) fn open_ports(&self, ports: &[u16], enclosure: &Arc<dyn Enclosure>, notes: &Notes) {
        self.ports.open(ports, enclosure, notes);
    }

    /// Where a command with this pass finds the proxy.
    #[cfg(feature = "enforce")]
    pub(crate) fn admit(&self, pass: &Arc<Pass>, enclosure: &dyn Enclosure) -> io::Result<Entrance> {
        let mut slot = self.proxy.lock();
        let proxy = match slot.take().filter(proxy::Proxy::is_running) {
            Some(proxy) => proxy,
            None => proxy::Proxy::start(listen_inside(enclosure)?)?,
        };
        Ok(slot.insert(proxy).admit(pass))
    }

    #[cfg(not(feature = "enforce"))]
    pub(crate) fn admit(&self, _: &Arc<Pass>, _: &dyn Enclosure) -> io::Result<Entrance> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Listens on a free port of every address of the commands' loopback. It needs a tokio runtime.
fn listen_inside(enclosure: &dyn Enclosure) -> io::Result<TcpListener> {
    let socket = TcpSocket::from_std_stream(enclosure.socket(false)?.into());
    socket.bind((Ipv4Addr::UNSPECIFIED, 0).into())?;
    socket.listen(BACKLOG)
}

/// Connects to a command's server, which may listen on `127.0.0.1` or on `::1`.
async fn connect_inside(enclosure: &dyn Enclosure, port: u16) -> io::Result<TcpStream> {
    let connect = async |address: IpAddr| {
        let socket = TcpSocket::from_std_stream(enclosure.socket(address.is_ipv6())?.into());
        socket.connect((address, port).into()).await
    };
    match connect(Ipv4Addr::LOCALHOST.into()).await {
        Ok(stream) => Ok(stream),
        Err(error) => connect(Ipv6Addr::LOCALHOST.into()).await.or(Err(error)),
    }
}

/// Hands each connection to `serve`, for ever. Past the limit, the next waits until one has closed.
async fn accept_all(listener: TcpListener, serve: impl Fn(TcpStream, OwnedSemaphorePermit)) {
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = room.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                stream.set_nodelay(true).ok();
                serve(stream, place);
            }
            // Most likely no descriptor is left, which passes.
            Err(_) => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
        }
    }
}
