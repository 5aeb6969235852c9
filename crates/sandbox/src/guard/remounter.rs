//! Keeping the mounts of running commands up.
//!
//! A mount goes with the file under it, and git and many editors save by replacing a file. So the new one is mounted
//! again at once. It was writable for that moment, and is frozen again only if it is [plainly the user's](Replacement), or
//! its content is acceptable. Otherwise it is left to the check.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags};
use toolcrib_fs::Kind;

use super::baseline::Origin;
use super::files::{self, Saved};
use super::known::Commits;
use super::replacement::{Replacement, Way};
use super::running::Running;
use super::{Guard, git_files};
use crate::backend::{self, FolderWatcher};
use crate::links::{name_in, status_at};

/// Between two looks, so that a program which writes a log does not keep the thread busy.
const REST: Duration = Duration::from_millis(1);
/// For a file that is still being written.
const RETRY: Duration = Duration::from_millis(5);

#[derive(Debug)]
pub(super) struct Remounter {
    watcher: Box<dyn FolderWatcher>,
    /// The guarded files that are yet to be frozen again.
    pending: BTreeMap<PathBuf, Replacement>,
    /// Its end tells the thread to stop.
    _alive: PipeWriter,
}

impl Remounter {
    /// Starts a thread that catches up whenever there are events.
    pub(super) fn start(guard: Weak<Guard>) -> io::Result<Self> {
        let watcher = backend::watch_folders()?;
        let events = watcher.as_fd().try_clone_to_owned()?;
        let (dropped, alive) = io::pipe()?;
        thread::Builder::new().name("toolcrib-mounts".into()).spawn(move || follow(&guard, &events, &dropped))?;
        Ok(Self { watcher, pending: BTreeMap::new(), _alive: alive })
    }

    pub(super) fn watch(&mut self, file: &Path) -> io::Result<()> {
        self.watcher.watch(file.parent().unwrap_or(file))
    }

    pub(super) fn catch_up(&mut self, running: &mut Running, guard: &Guard) {
        self.mount_what_changed(running, guard);
        self.pending.retain(|path, _| running.guards_file(path));
        let finished: Vec<_> = self.pending.keys().filter_map(|path| self.read_if_finished(path)).collect();

        // What was read holds only if nothing has happened since.
        let changed = self.mount_what_changed(running, guard);
        for file in finished.into_iter().filter(|file| !changed.contains(&file.root)) {
            if let Some(replacement) = self.pending.remove(&file.root) {
                running.freeze_again(&file, origin_of(&file, replacement, running, guard), &guard.workspace);
            }
        }
    }

    /// After a check, which may have judged what another command has had open.
    pub(super) fn freeze_what_is_acceptable(&self, running: &mut Running, guard: &Guard) {
        for path in running.thawed().iter().filter(|path| !self.pending.contains_key(*path)) {
            if let Some(file) = self.read_if_finished(path) {
                running.freeze_again(&file, Origin::Unknown, &guard.workspace);
            }
        }
    }

    /// Gives the paths that have changed.
    fn mount_what_changed(&mut self, running: &mut Running, guard: &Guard) -> BTreeSet<PathBuf> {
        let changed = self.read_events(running);
        for path in &changed {
            if let Err(error) = running.restrict_again(path) {
                let name = name_in(&guard.workspace, path);
                guard.notes.lock().push(format!("{name} was replaced, and is now open to a running command: {error}."));
            }
        }
        changed
    }

    fn read_events(&mut self, running: &Running) -> BTreeSet<PathBuf> {
        let Some(events) = self.watcher.take_events() else {
            self.pending = running.restricted().map(|path| (path.clone(), Replacement::Unclear)).collect();
            return self.pending.keys().cloned().collect();
        };
        let (now, mut changed) = (Instant::now(), BTreeSet::new());
        for (path, event) in events.into_iter().filter(|(path, _)| running.restricts(path)) {
            let so_far = self.pending.entry(path.clone()).or_insert(Replacement::None);
            *so_far = so_far.after(event, now);
            changed.insert(path);
        }
        changed
    }

    fn read_if_finished(&self, path: &Path) -> Option<Arc<Saved>> {
        if !is_file(path) || self.watcher.is_open_for_writing(path) {
            return None;
        }
        // A file is there a moment before its maker has it open.
        let is_unfinished = matches!(self.pending.get(path), Some(Replacement::Done { is_unfinished: true, .. }));
        files::read_one(path).filter(|file| !is_unfinished || file.status.size > 0)
    }
}

fn follow(guard: &Weak<Guard>, events: &OwnedFd, dropped: &PipeReader) -> Option<()> {
    loop {
        let mut ready = [PollFd::new(events, PollFlags::IN), PollFd::new(dropped, PollFlags::IN)];
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut ready, None)).ok()?;
        while take_turn(&*guard.upgrade()?) == Turn::AwaitsWriter {
            thread::sleep(RETRY);
        }
        thread::sleep(REST);
    }
}

#[derive(PartialEq)]
enum Turn {
    Done,
    AwaitsWriter,
}

fn take_turn(guard: &Guard) -> Turn {
    let running = guard.catch_up();
    let Some(mut remounter) = guard.remounter.as_ref().map(Mutex::lock) else { return Turn::Done };
    if running.restricted().next().is_none() {
        remounter.watcher.unwatch_all();
    }
    if remounter.pending.keys().any(|path| is_file(path)) { Turn::AwaitsWriter } else { Turn::Done }
}

/// Or a link.
fn is_file(path: &Path) -> bool {
    status_at(path).is_some_and(|status| status.kind != Kind::Folder)
}

fn origin_of(file: &Arc<Saved>, replacement: Replacement, running: &Running, guard: &Guard) -> Origin {
    let is_gits = git_files::is_gits(&file.root, &running.git_folders());
    let is_among = |commits| {
        guard.note_tips(running, &running.git_folders());
        guard.known.has_committed(file, commits, &*guard.enclosure)
    };
    match replacement {
        Replacement::None => Origin::UsersWrite,
        Replacement::Done { way: Way::Rename, .. } => Origin::UsersSave,
        // Tools rewrite git's config all the time, and a job's `git config` looks the same.
        _ if is_gits => Origin::Unknown,
        Replacement::Done { way: Way::Renames, .. } => Origin::UsersSave,
        // The user may have pulled the commit just now, with their changes put aside meanwhile.
        Replacement::Done { way: Way::Deletion, .. } if is_among(Commits::AnyonesMergedWith(running.last_edits())) => {
            Origin::UsersCheckout
        }
        Replacement::Unclear if is_among(Commits::Users) => Origin::UsersCommit,
        _ => Origin::Unknown,
    }
}
