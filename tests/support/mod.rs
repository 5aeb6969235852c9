//! What the tests and the benchmarks share.

mod client;
mod fixtures;
mod http;
mod http_client;
mod kernel;
mod model;
mod pty;
mod servers;
mod world;

pub(crate) use self::client::{Client, job_id};
pub(crate) use self::fixtures::hash;
pub(crate) use self::http::{Route, serve};
pub(crate) use self::http_client::HttpClient;
pub(crate) use self::kernel::{has_namespaces, say_skipped, skips_without_namespaces};
pub(crate) use self::model::{ModelServer, Turn};
pub(crate) use self::pty::Pty;
pub(crate) use self::servers::{Daemon, fixture, free_port, node_file, with};
pub(crate) use self::world::{FileSpec, Run, World, project_root};

#[track_caller]
pub(crate) fn wait_until(is_done: impl Fn() -> bool) {
    for _ in 0..6000 {
        if is_done() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("it never happened");
}
