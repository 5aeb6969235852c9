//! Linux's events for the names in a few folders.

use std::collections::HashMap;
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

/// The kernel merges an event with an unread one just like it, so writers are counted as they open a file.
const EVENTS: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::OPEN)
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::CLOSE);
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

/// The files that were made, and that no writer has closed yet.
#[derive(Debug, Default)]
struct NewFiles {
    /// How often each is open.
    open_counts: HashMap<PathBuf, usize>,
    /// That of one which is between the two halves of a move, with the cookie that ties them together.
    moving: Option<(u32, usize)>,
}

impl NewFiles {
    fn translate(&mut self, path: &Path, flags: ReadFlags, cookie: u32) -> Vec<FileEvent> {
        match flags - ReadFlags::ISDIR {
            ReadFlags::CREATE => self.arrive(path, Some(0)),
            ReadFlags::MOVED_TO => {
                let moved = self.moving.take_if(|(of_first_half, _)| *of_first_half == cookie);
                self.arrive(path, moved.map(|(_, count)| count))
            }
            ReadFlags::MOVED_FROM => {
                self.moving = self.open_counts.remove(path).map(|count| (cookie, count));
                vec![FileEvent::MovedAway]
            }
            ReadFlags::DELETE => {
                self.open_counts.remove(path);
                vec![FileEvent::Deleted]
            }
            ReadFlags::MODIFY => vec![FileEvent::Modified],
            ReadFlags::OPEN => self.count(path, 1),
            ReadFlags::CLOSE_NOWRITE => self.count(path, -1),
            // It may stand for all who had the file open.
            ReadFlags::CLOSE_WRITE => vec![FileEvent::Written; self.open_counts.remove(path).unwrap_or(0).max(1)],
            _ => Vec::new(),
        }
    }

    fn arrive(&mut self, path: &Path, open_count: Option<usize>) -> Vec<FileEvent> {
        match open_count {
            Some(count) => self.open_counts.insert(path.to_owned(), count),
            None => self.open_counts.remove(path),
        };
        vec![FileEvent::Arrived { is_unfinished: open_count.is_some() }]
    }

    fn count(&mut self, path: &Path, change: isize) -> Vec<FileEvent> {
        if let Some(count) = self.open_counts.get_mut(path) {
            *count = count.saturating_add_signed(change);
        }
        Vec::new()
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

            let translated = self.new_files.translate(&path, flags, raw.cookie());
            events.extend(translated.into_iter().map(|event| (path.clone(), event)));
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
    use std::io::Write;

    use super::*;

    #[test]
    fn two_writers_that_close_at_once_are_two_and_a_reader_is_none() {
        for (second, writers) in [(File::options().append(true).clone(), 2), (File::options().read(true).clone(), 1)] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().canonicalize().unwrap().join("file");
            let mut watcher = Inotify::new().unwrap();
            watcher.watch(path.parent().unwrap()).unwrap();

            let mut first = File::create(&path).unwrap();
            first.write_all(b"text").unwrap();
            drop(second.open(&path).unwrap());
            assert!(watcher.is_open_for_writing(&path));
            drop(first);
            // A child that another test starts has a copy of each descriptor for a moment.
            while watcher.is_open_for_writing(&path) {}
            fs::remove_file(&path).unwrap();

            let events = watcher.take_events().unwrap();
            assert_eq!(events.iter().filter(|(_, event)| matches!(event, FileEvent::Written)).count().min(2), writers);
        }
    }
}
