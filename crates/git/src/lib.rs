//! Reads git's own files. It runs no program and writes nothing, so a repository's config cannot make it run code.
//!
//! A [`Repository`] says where the files of a work tree are. From there, or from bytes that were saved earlier:
//!
//! - [`index_entries`] lists what is tracked, as an [`IndexEntry`] each.
//! - [`packed_refs`] lists the branches and tags that have no file of their own, as a [`PackedRef`] each.
//! - A [`Config`] holds the [`Setting`]s of config files, and of the files that those include.
//!
//! ```
//! if let Some(repository) = toolcrib_git::Repository::around(&std::env::current_dir()?) {
//!     let tracked = repository.index()?;
//!     let conflicts = tracked.iter().filter(|entry| entry.stage != 0).count();
//! }
//! # std::io::Result::Ok(())
//! ```
//!
//! gitoxide reads the same formats, but each of its crates for them brings over twenty more into the build.

mod code;
mod config;
mod environment;
mod index;
mod object_id;
mod refs;
mod repository;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rustix::fs::{Mode, OFlags};

pub use crate::config::{Config, Setting};
pub use crate::environment::add_setting;
pub use crate::index::{IndexEntry, index_entries};
pub use crate::object_id::ObjectId;
pub use crate::refs::{PackedRef, packed_refs};
pub use crate::repository::Repository;

/// The whole of a regular file. It never waits on a FIFO.
fn read(path: &Path, max_megabytes: u64) -> io::Result<Vec<u8>> {
    let limit = max_megabytes << 20;
    let file = File::from(rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() > limit {
        return Err(invalid(format!("{} is not a regular file of up to {max_megabytes} MB", path.display())));
    }
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}
