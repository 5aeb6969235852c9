//! Ports of the private loopback that the machine's own loopback leads to.

use std::collections::BTreeMap;
use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinHandle;

use super::{BACKLOG, Notes, accept_all, connect_inside};
use crate::Sandbox;
use crate::backend::Enclosure;

/// The task that listens on each port, or `None` for a port that could not be opened.
#[derive(Default)]
pub(super) struct Ports(Mutex<BTreeMap<u16, Option<JoinHandle<()>>>>);

impl Ports {
    /// A port that another program has stops no command. It is noted once, and tried again for each.
    pub(super) fn open(&self, wanted: &[u16], enclosure: &Arc<dyn Enclosure>, notes: &Notes) {
        let mut ports = self.0.lock();
        for &port in wanted {
            if ports.get(&port).and_then(Option::as_ref).is_some_and(|task| !task.is_finished()) {
                continue;
            }
            match listen_outside(port) {
                Ok(listener) => {
                    ports.insert(port, Some(tokio::spawn(serve(listener, Arc::downgrade(enclosure), port))));
                }
                Err(error) => {
                    if ports.insert(port, None).is_none() {
                        notes.add(&format!("Port {port} of `sandbox_ports` is not open on this machine: {error}."));
                    }
                }
            }
        }
    }
}

impl Drop for Ports {
    fn drop(&mut self) {
        for task in self.0.lock().values().flatten() {
            task.abort();
        }
    }
}

/// A port on the machine's loopback that leads to a command's server, for as long as this lives.
#[derive(Debug)]
pub struct Tunnel {
    port: u16,
    task: JoinHandle<()>,
}

impl Tunnel {
    /// The port on `127.0.0.1`.
    pub fn port(&self) -> u16 {
        self.port
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Sandbox {
    /// Whether one of its commands listens on this port, of a loopback on which they are among themselves.
    pub fn has_server(&self, port: u16) -> bool {
        matches!(self.live.enclosure.get(), Some(Ok(enclosure)) if enclosure.has_server(port))
    }

    /// Opens a way to such a server. It needs a tokio runtime.
    pub fn tunnel(&self, port: u16) -> io::Result<Tunnel> {
        let listener = listen_outside(0)?;
        let outer_port = listener.local_addr()?.port();
        Ok(Tunnel { port: outer_port, task: tokio::spawn(serve(listener, Arc::downgrade(self.enforcing()?), port)) })
    }
}

fn listen_outside(port: u16) -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
    socket.listen(BACKLOG)
}

async fn serve(listener: TcpListener, enclosure: Weak<dyn Enclosure>, port: u16) {
    accept_all(listener, |outside, place| {
        let enclosure = enclosure.clone();
        tokio::spawn(async move {
            // With no server inside, the client sees its connection closed.
            forward(outside, enclosure, port).await.ok();
            drop(place);
        });
    })
    .await;
}

async fn forward(mut outside: TcpStream, enclosure: Weak<dyn Enclosure>, port: u16) -> io::Result<()> {
    let mut inside = connect_inside(&*enclosure.upgrade().ok_or(io::ErrorKind::NotConnected)?, port).await?;
    inside.set_nodelay(true)?;
    copy_bidirectional(&mut outside, &mut inside).await.map(drop)
}
