//! Linux's events for the names in a few folders.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::system;
use crate::backend::{FileEvent, FolderWatcher};

/// A program that makes files without a pause must not keep a reader here for ever.
const MAX_EVENTS: usize = 100_000;

#[derive(Debug)]
pub(super) struct Inotify {
    queue: OwnedFd,
    /// By their watches.
    folders: HashMap<i32, PathBuf>,
    /// The files that were made and have not been closed.
    open: HashSet<PathBuf>,
    /// It ties together the two halves of the last move of such a file.
    cookie_of_open: Option<u32>,
}

impl Inotify {
    pub(super) fn new() -> io::Result<Self> {
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        Ok(Self { queue, folders: HashMap::new(), open: HashSet::new(), cookie_of_open: None })
    }
}

impl AsFd for Inotify {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }
}

impl FolderWatcher for Inotify {
    fn watch(&mut self, folder: &Path) -> io::Result<()> {
        let events = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::CLOSE_WRITE;
        let watch = inotify::add_watch(&self.queue, folder, events | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW)?;
        self.folders.insert(watch, folder.to_owned());
        Ok(())
    }

    fn take_events(&mut self) -> Option<Vec<(PathBuf, FileEvent)>> {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
        let mut events = Vec::new();
        while events.len() < MAX_EVENTS {
            let raw = match reader.next() {
                Ok(raw) if !raw.events().contains(ReadFlags::QUEUE_OVERFLOW) => raw,
                Err(Errno::AGAIN) => return Some(events),
                Ok(_) | Err(_) => break,
            };
            let flags = raw.events();
            if flags.contains(ReadFlags::IGNORED) {
                self.folders.remove(&raw.wd());
            }
            let (Some(folder), Some(name)) = (self.folders.get(&raw.wd()), raw.file_name()) else { continue };
            let path = folder.join(OsStr::from_bytes(name.to_bytes()));

            let was_open = self.open.remove(&path);
            let event = if flags.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO) {
                let is_open = flags == ReadFlags::CREATE || self.cookie_of_open == Some(raw.cookie());
                self.open.extend(is_open.then(|| path.clone()));
                FileEvent::Arrived { is_open }
            } else if flags.contains(ReadFlags::CLOSE_WRITE) {
                FileEvent::Written
            } else {
                if was_open && flags.contains(ReadFlags::MOVED_FROM) {
                    self.cookie_of_open = Some(raw.cookie());
                }
                FileEvent::Removed
            };
            events.push((path, event));
        }
        self.open.clear();
        None
    }

    fn is_open_for_writing(&self, file: &Path) -> bool {
        let lease = toolcrib_fs::open(file).and_then(|file| system::lease_for_reading(&file));
        lease.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }
}
