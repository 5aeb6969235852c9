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

const EVENTS: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::CLOSE_WRITE);
/// A program that makes files without a pause must not keep a reader here for ever.
const MAX_EVENTS: usize = 100_000;

#[derive(Debug)]
pub(super) struct Inotify {
    queue: OwnedFd,
    /// By their watches.
    folders: HashMap<i32, PathBuf>,
    new_files: NewFiles,
}

impl Inotify {
    pub(super) fn new() -> io::Result<Self> {
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        Ok(Self { queue, folders: HashMap::new(), new_files: NewFiles::default() })
    }
}

/// The files that were made, until their writer has closed them.
#[derive(Debug, Default)]
struct NewFiles {
    paths: HashSet<PathBuf>,
    /// It ties together the two halves of the last move of one.
    cookie: Option<u32>,
}

impl NewFiles {
    fn translate(&mut self, path: &Path, flags: ReadFlags, cookie: u32) -> FileEvent {
        if flags == ReadFlags::MODIFY {
            return FileEvent::Modified;
        }
        let was_new = self.paths.remove(path);
        if flags.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO) {
            let is_unfinished = flags == ReadFlags::CREATE || self.cookie == Some(cookie);
            if is_unfinished {
                self.paths.insert(path.to_owned());
            }
            FileEvent::Arrived { is_unfinished }
        } else if flags.contains(ReadFlags::MOVED_FROM) {
            self.cookie = was_new.then_some(cookie);
            FileEvent::MovedAway
        } else if flags.contains(ReadFlags::CLOSE_WRITE) {
            FileEvent::Written
        } else {
            FileEvent::Deleted
        }
    }
}

impl AsFd for Inotify {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }
}

impl FolderWatcher for Inotify {
    fn watch(&mut self, folder: &Path) -> io::Result<()> {
        let watch = inotify::add_watch(&self.queue, folder, EVENTS | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW)?;
        self.folders.insert(watch, folder.to_owned());
        Ok(())
    }

    fn unwatch_all(&mut self) {
        for (watch, _) in self.folders.drain() {
            inotify::remove_watch(&self.queue, watch).ok();
        }
        self.new_files = NewFiles::default();
    }

    fn take_events(&mut self) -> Option<Vec<(PathBuf, FileEvent)>> {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
        let mut events = Vec::new();
        for _ in 0..MAX_EVENTS {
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

            let event = self.new_files.translate(&path, flags, raw.cookie());
            events.push((path, event));
        }
        self.new_files = NewFiles::default();
        None
    }

    fn is_open_for_writing(&self, file: &Path) -> bool {
        let lease = toolcrib_fs::open(file).and_then(|file| system::lease_for_reading(&file));
        lease.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};

    use super::FileEvent::{Arrived, MovedAway, Written};
    use super::*;

    #[test]
    fn a_file_that_is_moved_before_it_is_closed_arrives_unfinished() {
        let folder = tempfile::tempdir().unwrap();
        let [temp, file] = ["temp", "file"].map(|name| folder.path().canonicalize().unwrap().join(name));
        let mut watcher = Inotify::new().unwrap();
        watcher.watch(file.parent().unwrap()).unwrap();

        let writer = File::create(&temp).unwrap();
        fs::rename(&temp, &file).unwrap();
        assert!(watcher.is_open_for_writing(&file));
        drop(writer);
        // A child that another test starts has a copy of each descriptor for a moment.
        while watcher.is_open_for_writing(&file) {}
        fs::rename(&file, &temp).unwrap();

        let events: Vec<_> = watcher.take_events().unwrap().into_iter().map(|(_, event)| event).collect();
        let [unfinished, finished] = [true, false].map(|is_unfinished| Arrived { is_unfinished });
        assert_eq!(events, [unfinished, MovedAway, unfinished, Written, MovedAway, finished]);
    }
}
