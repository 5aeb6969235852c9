//! Changing the mounts of a command while it runs, and learning when that is due.

use std::fmt::Debug;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::view::Access;

/// One command's mounts. A change before its start does nothing, since they are yet to be made.
#[derive(Clone, Debug, Default)]
pub(crate) struct LiveMounts(Arc<Mutex<Option<Box<dyn MountTable>>>>);

pub(super) trait MountTable: Debug + Send {
    fn unmount(&self, path: &Path) -> io::Result<()>;

    fn restrict(&self, path: &Path, access: &Access) -> io::Result<()>;
}

impl LiveMounts {
    /// For the backend, which makes them with `mount`. A change waits for that, so that it cannot fall in between.
    pub(super) fn make<T>(&self, mount: impl FnOnce() -> io::Result<(T, Box<dyn MountTable>)>) -> io::Result<T> {
        let mut table = self.0.lock();
        let (mounted, new) = mount()?;
        *table = Some(new);
        Ok(mounted)
    }

    /// Takes away the mount at this path, if there is one.
    pub(crate) fn unmount(&self, path: &Path) -> io::Result<()> {
        self.0.lock().iter().try_for_each(|table| table.unmount(path))
    }

    /// Makes what is at this path read-only or closed, if it is writable.
    pub(crate) fn restrict(&self, path: &Path, access: &Access) -> io::Result<()> {
        self.0.lock().iter().try_for_each(|table| table.restrict(path, access))
    }
}

/// What has happened to a name in a folder. A system does not say who did it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FileEvent {
    Deleted,
    MovedAway,
    /// It was made, or moved here. The program that made it may have yet to close it.
    Arrived {
        is_unfinished: bool,
    },
    Modified,
    /// A program that could write to it has closed it.
    Written,
}

/// Its descriptor is readable while there are events.
pub(crate) trait FolderWatcher: AsFd + Debug + Send {
    fn watch(&mut self, folder: &Path) -> io::Result<()>;

    fn unwatch_all(&mut self);

    /// In their order. `None` if some were lost.
    fn take_events(&mut self) -> Option<Vec<(PathBuf, FileEvent)>>;

    /// If this is `false`, each earlier writer is among the events.
    fn is_open_for_writing(&self, file: &Path) -> bool;
}
