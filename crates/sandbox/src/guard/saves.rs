//! Following what the user saves while commands run.
//!
//! A mount goes with the file under it, and git and many editors save by replacing a file. So the new one is mounted
//! again at once. It was writable for that moment, and counts as the user's only if the events show one save and no more.
//! Otherwise it is left to the check.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, PipeWriter};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use toolcrib_fs::Kind;

use super::Guard;
use super::files::{self, Saved};
use super::running::Running;
use crate::backend::{self, FileEvent, FolderWatcher};
use crate::links::status_at;

/// Between taking a file away and making the new one. After that, the user has deleted it, and anyone may make the next.
const MAX_GAP: Duration = Duration::from_millis(20);
/// Between two looks, so that a program which writes a log does not keep the thread busy.
const REST: Duration = Duration::from_millis(1);
/// For a file that is still being written.
const RETRY: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

/// What has happened to a file since it was last known to be mounted.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Save {
    InPlace,
    Removed { when: Instant, way: Way },
    Replaced { is_open: bool, way: Way },
    Unclear,
}

/// How the old file went.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    /// As with an editor, which moves the new one over it or keeps it as a backup.
    Rename,
    /// As with git's checkout. But after a plain `rm`, a job may have made the new one.
    Deletion,
}

impl Save {
    fn after(self, event: FileEvent, now: Instant) -> Self {
        match (self, event) {
            (Self::InPlace, FileEvent::Written) => Self::InPlace,
            (Self::InPlace, FileEvent::MovedAway) => Self::Removed { when: now, way: Way::Rename },
            (Self::InPlace, FileEvent::Deleted) => Self::Removed { when: now, way: Way::Deletion },
            (Self::InPlace, FileEvent::Arrived { is_open }) => Self::Replaced { is_open, way: Way::Rename },
            (Self::Removed { when, way }, FileEvent::Arrived { is_open }) if now - when <= MAX_GAP => {
                Self::Replaced { is_open, way }
            }
            (Self::Replaced { is_open: true, way }, FileEvent::Written) => Self::Replaced { is_open: false, way },
            _ => Self::Unclear,
        }
    }

    fn is_users(self, file: &Saved, is_committed: impl FnOnce() -> bool) -> bool {
        match self {
            Self::InPlace => true,
            // A command may have made that name before the mount.
            _ if file.status.has_other_names => false,
            Self::Replaced { way: Way::Rename, .. } => true,
            Self::Replaced { way: Way::Deletion, .. } => is_committed(),
            Self::Removed { .. } | Self::Unclear => false,
        }
    }
}

#[derive(Debug)]
pub(super) struct Saves {
    watcher: Box<dyn FolderWatcher>,
    unsettled: BTreeMap<PathBuf, Save>,
    /// Its end tells the thread to stop.
    _until_dropped: PipeWriter,
}

impl Saves {
    /// Starts a thread that has `guard` follow the saves as they come.
    pub(super) fn start(guard: Weak<Guard>) -> io::Result<Self> {
        let watcher = backend::watch_folders()?;
        let events = watcher.as_fd().try_clone_to_owned()?;
        let (dropped, _until_dropped) = io::pipe()?;
        thread::Builder::new().name("toolcrib-saves".into()).spawn(move || {
            let mut timeout = None;
            loop {
                let mut ready = [PollFd::new(&events, PollFlags::IN), PollFd::new(&dropped, PollFlags::IN)];
                rustix::io::retry_on_intr(|| rustix::event::poll(&mut ready, timeout)).ok();
                let Some(guard) = guard.upgrade() else { return };
                let is_settled = guard.follow_saves(&mut guard.running.lock());
                timeout = (!is_settled).then_some(&RETRY);
                drop(guard);
                thread::sleep(REST);
            }
        })?;
        Ok(Self { watcher, unsettled: BTreeMap::new(), _until_dropped })
    }

    /// It tells whether saves of this file can be followed.
    pub(super) fn watch(&mut self, file: &Path) -> bool {
        file.parent().is_some_and(|folder| self.watcher.watch(folder).is_ok())
    }

    /// For files that may have become acceptable without an event.
    pub(super) fn reconsider(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.unsettled.extend(paths.into_iter().map(|path| (path, Save::Unclear)));
    }

    /// It tells whether it is done, until the next event.
    pub(super) fn follow(&mut self, running: &mut Running, guard: &Guard) -> bool {
        self.read_events(running);
        self.unsettled.retain(|path, _| running.restricts(path));
        let present: Vec<_> = self.unsettled.keys().filter(|path| status_at(path).is_some()).cloned().collect();
        let outcomes: Vec<_> = present.into_iter().filter_map(|path| self.mount_and_read(path, running)).collect();

        // What was read holds only if nothing has happened since.
        let touched = self.read_events(running);
        for (path, file) in outcomes.into_iter().filter(|(path, _)| !touched.contains(path)) {
            if let (Some(save), Some(file)) = (self.unsettled.remove(&path), file) {
                let is_users = save.is_users(&file, || guard.is_committed(&file, running));
                running.take_save(&file, is_users, &guard.workspace);
            }
        }
        self.unsettled.keys().all(|path| status_at(path).is_none())
    }

    /// `None` if it has to be tried again. A folder is only mounted.
    fn mount_and_read(&mut self, path: PathBuf, running: &mut Running) -> Option<(PathBuf, Option<Arc<Saved>>)> {
        running.restrict_again(&path);
        match status_at(&path)?.kind {
            Kind::Folder => Some((path, None)),
            Kind::File if self.watcher.is_open_for_writing(&path) => None,
            _ => files::read_one(&path).map(|file| (path, Some(file))),
        }
    }

    /// Gives the restricted paths that they were about.
    fn read_events(&mut self, running: &Running) -> BTreeSet<PathBuf> {
        let Some(events) = self.watcher.take_events() else {
            self.reconsider(running.restricted());
            return running.restricted();
        };
        let (now, mut touched) = (Instant::now(), BTreeSet::new());
        for (path, event) in events.into_iter().filter(|(path, _)| running.restricts(path)) {
            let save = self.unsettled.entry(path.clone()).or_insert(Save::InPlace);
            *save = save.after(event, now);
            touched.insert(path);
        }
        touched
    }
}

#[cfg(test)]
mod tests {
    use super::FileEvent::{Arrived, Deleted, MovedAway, Written};
    use super::*;

    const MADE: FileEvent = Arrived { is_open: true };
    const MOVED_HERE: FileEvent = Arrived { is_open: false };

    fn after(events: &[FileEvent], milliseconds_apart: u32) -> Save {
        let times = std::iter::successors(Some(Instant::now()), |time| {
            Some(*time + Duration::from_millis(milliseconds_apart.into()))
        });
        events.iter().zip(times).fold(Save::InPlace, |save, (event, now)| save.after(*event, now))
    }

    #[test]
    fn one_save_is_clear_and_any_more_is_not() {
        for (save, way) in [
            (&[MOVED_HERE][..], Way::Rename),
            (&[MADE, Written], Way::Rename),
            (&[MovedAway, MADE, Written], Way::Rename),
            (&[Written, MovedAway, MOVED_HERE], Way::Rename),
            (&[Deleted, MADE, Written], Way::Deletion),
        ] {
            assert_eq!(after(save, 0), Save::Replaced { is_open: false, way });
            for more in [Written, Deleted, MovedAway, MADE, MOVED_HERE] {
                assert_eq!(after(&[save, &[more]].concat(), 0), Save::Unclear, "{save:?}, {more:?}");
            }
        }
    }

    #[test]
    fn a_new_file_has_to_follow_the_old_one_within_20_ms() {
        assert_eq!(after(&[MovedAway, MADE], 20), Save::Replaced { is_open: true, way: Way::Rename });
        assert_eq!(after(&[MovedAway, MADE], 21), Save::Unclear);
    }
}
