//! The sandbox on Linux. There are two backends, and a machine gets the first that it can hold.
//!
//! | Backend | Files | Network | Other programs |
//! |---|---|---|---|
//! | [`namespaced`] | [`mounts`], and [`landlock`] on top | A network namespace | Landlock's scopes, or a pid namespace |
//! | [`landlocked`] | [`landlock`] | The [`notifier`], or Landlock's ports | As far as Landlock and the notifier go |
//!
//! Both add a [`seccomp`] filter. Each command is a [`child`] that confines itself, and then becomes the program. All
//! that needs memory is prepared first, since the child may make nothing but system calls.

mod child;
mod holder;
mod inotify;
mod landlock;
mod landlocked;
mod listeners;
mod mounted_view;
mod mounts;
mod namespaced;
mod namespaces;
mod notifier;
mod obstacle;
mod seccomp;
mod system;

use std::fs::File;
use std::io;
use std::sync::Arc;

use toolcrib_process::{Pid, Program};

use self::inotify::Inotify;
use self::landlock::Landlock;
use self::landlocked::Landlocked;
use self::namespaced::Namespaced;
use self::seccomp::Filter;
use super::{Enclosure, FolderWatcher, Obstacle, Wishes};

pub(super) fn enclose(wishes: Wishes) -> Result<Arc<dyn Enclosure>, Obstacle> {
    if !Filter::is_available() {
        let cause = format!("there is no filter for the system calls of {}", std::env::consts::ARCH);
        return Err(Obstacle { cause, remedy: None });
    }
    let landlock = Landlock::find();
    let obstacle = match Namespaced::new(wishes, landlock) {
        Ok(namespaced) => return Ok(Arc::new(namespaced)),
        Err(error) => obstacle::to_namespaces(&error),
    };
    match landlock {
        Some(landlock) => Ok(Arc::new(Landlocked::new(wishes, landlock, obstacle))),
        None => {
            Err(Obstacle { cause: format!("{}, and the kernel has no usable Landlock", obstacle.cause), ..obstacle })
        }
    }
}

pub(super) fn has_landlock() -> bool {
    Filter::is_available() && Landlock::find().is_some()
}

pub(super) fn set_claim(folder: &File, is_claimed: bool) -> io::Result<bool> {
    system::record_lock(folder, libc::F_OFD_SETLK, if is_claimed { libc::F_RDLCK } else { libc::F_UNLCK })?;
    Ok(system::record_lock(folder, libc::F_OFD_GETLK, libc::F_WRLCK)? != libc::F_UNLCK)
}

pub(super) fn watch_folders() -> io::Result<Box<dyn FolderWatcher>> {
    Ok(Box::new(Inotify::new()?))
}

/// Starts a program that is confined in nothing else.
pub(super) fn spawn_unable_to_type(program: &Program) -> io::Result<Pid> {
    let filter = Filter::against_typing();
    let execution = system::Execution::new(program);
    child::spawn(&mut || {
        filter.apply()?;
        execution.replace_this_process(false)
    })
}
