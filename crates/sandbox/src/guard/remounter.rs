//! Keeping the mounts of running commands up.
//!
//! A mount goes with the file under it, and git and many editors save by replacing a file. So the new one is mounted
//! again at once. It was writable for that moment, and a descriptor from then stays so. Therefore it counts as frozen only
//! if no command could have put it there, and the [events](Replacement) show nothing but a save. Otherwise it is left to
//! the check.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags};
use toolcrib_fs::{Kind, Stat};

use super::files::{self, Files, Saved};
use super::replacement::{Replacement, Way};
use super::running::Running;
use super::{Guard, git_files};
use crate::backend::{self, FolderWatcher};
use crate::links::status_at;

/// Between two looks, so that a program which writes a log does not keep the thread busy.
const REST: Duration = Duration::from_millis(1);
/// For a file that is still being written.
const RETRY: Duration = Duration::from_millis(5);

#[derive(Debug)]
pub(super) struct Remounter {
    watcher: Box<dyn FolderWatcher>,
    /// The guarded files that are yet to be [settled](Self::settle).
    pending: BTreeMap<PathBuf, Replacement>,
    /// What some files were before the user's git took them over, since it may merge those changes back in.
    before_checkouts: Files,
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
        Ok(Self { watcher, pending: BTreeMap::new(), before_checkouts: Files::new(), _alive: alive })
    }

    pub(super) fn watch(&mut self, file: &Path) -> io::Result<()> {
        self.watcher.watch(file.parent().unwrap_or(file))
    }

    pub(super) fn catch_up(&mut self, running: &mut Running, guard: &Guard) {
        self.mount_what_changed(running, guard);
        self.pending.retain(|path, _| running.has_frozen(path));
        let finished = self.pending.iter().filter(|(path, replacement)| self.is_finished(path, **replacement));
        let files: Vec<_> = finished.filter_map(|(path, _)| files::read_one(path)).collect();
        if files.is_empty() {
            return;
        }

        // What was read holds only if nothing has happened since.
        let changed = self.mount_what_changed(running, guard);
        for file in files.into_iter().filter(|file| !changed.contains(&file.root)) {
            if let Some(replacement) = self.pending.remove(&file.root) {
                self.settle(&file, replacement, running, guard);
            }
        }
    }

    /// Gives the paths that have changed.
    fn mount_what_changed(&mut self, running: &mut Running, guard: &Guard) -> BTreeSet<PathBuf> {
        let changed = self.read_events(running);
        for path in &changed {
            if let Err(error) = running.restrict_again(path) {
                guard.note_about(path, &format!("was replaced, and is now open to a running command: {error}"));
            }
        }
        changed
    }

    fn read_events(&mut self, running: &Running) -> BTreeSet<PathBuf> {
        let Some(events) = self.watcher.take_events() else {
            let changed: BTreeSet<_> = running.restricted().filter(|it| !running.has_same_file(it)).cloned().collect();
            self.pending.extend(changed.iter().map(|path| (path.clone(), Replacement::Unclear)));
            return changed;
        };
        let (now, mut changed) = (Instant::now(), BTreeSet::new());
        for (path, event) in events.into_iter().filter(|(path, _)| running.restricts(path)) {
            let so_far = self.pending.entry(path.clone()).or_insert(Replacement::InPlace);
            *so_far = so_far.after(event, now);
            changed.insert(path);
        }
        changed
    }

    fn is_finished(&self, path: &Path, replacement: Replacement) -> bool {
        let Some(status) = status_of_file(path) else { return false };
        match replacement {
            // A file is there a moment before its maker has it open.
            Replacement::Done { is_unfinished: true, .. } if status.size == 0 => false,
            Replacement::Done { .. } => !self.watcher.is_open_for_writing(path),
            _ => true,
        }
    }

    fn settle(&mut self, file: &Arc<Saved>, replacement: Replacement, running: &mut Running, guard: &Guard) {
        let path = &file.root;
        let earlier = running.saved_if_frozen_for_all(path);
        match (replacement, earlier) {
            (Replacement::InPlace, Some(_)) => {
                self.before_checkouts.remove(path);
                running.accept(file);
            }
            // The command that has it open will be checked for that.
            (Replacement::InPlace, None) => {}
            (Replacement::Done { way, .. }, Some(earlier)) if self.is_users(file, way, &earlier, running, guard) => {
                running.accept(file);
            }
            _ => running.leave_to_check(path),
        }
    }

    fn is_users(
        &mut self,
        file: &Arc<Saved>,
        way: Way,
        earlier: &Arc<Saved>,
        running: &Running,
        guard: &Guard,
    ) -> bool {
        let (path, git_folders) = (&file.root, running.git_folders());
        let is_gits = git_files::is_gits(path, &git_folders);
        let is_harmless = is_gits && git_files::is_harmless(path, file, Some(earlier), &git_folders, &guard.workspace);
        // A command may have made that name before the mount.
        if file.status.has_other_names {
            return false;
        }
        if is_harmless || running.allows(path, file) {
            return true;
        }
        let last_edit = self.before_checkouts.remove(path).unwrap_or_else(|| earlier.clone());
        let is_users = match way {
            Way::OneRename => true,
            // Tools rewrite git's config all the time, and a job's `git config` looks the same.
            _ if is_gits => false,
            Way::SeveralRenames => true,
            Way::Deletion => {
                guard.note_tips(running, &git_folders);
                self.before_checkouts.insert(path.clone(), last_edit);
                guard.known.is_from_any_commit(file, &self.before_checkouts, &*guard.enclosure)
            }
        };
        if is_users {
            guard.note_about(path, "was replaced while a command ran. That was taken for the user's work");
        }
        is_users
    }
}

fn follow(guard: &Weak<Guard>, events: &OwnedFd, dropped: &PipeReader) {
    let mut ready = [PollFd::new(events, PollFlags::IN), PollFd::new(dropped, PollFlags::IN)];
    let mut turn = Turn::Done;
    while turn == Turn::AwaitsWriter || rustix::io::retry_on_intr(|| rustix::event::poll(&mut ready, None)).is_ok() {
        let Some(next) = guard.upgrade().map(|guard| take_turn(&guard)) else { return };
        turn = next;
        thread::sleep(if turn == Turn::Done { REST } else { RETRY });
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
        remounter.before_checkouts.clear();
    }
    if remounter.pending.keys().any(|path| status_of_file(path).is_some()) { Turn::AwaitsWriter } else { Turn::Done }
}

/// Or of a link.
fn status_of_file(path: &Path) -> Option<Stat> {
    status_at(path).filter(|status| status.kind != Kind::Folder)
}
