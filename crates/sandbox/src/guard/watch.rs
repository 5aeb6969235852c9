//! One command, from when it is planned until all that it started has ended.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec};
use toolcrib_core::SetAside;

use super::check::Check;
use super::placeholders::Placeholder;
use super::running::{Doubt, Id};
use super::{Guard, Scope};
use crate::backend::LiveMounts;
use crate::git_use::Intent;

/// So that a note fits in one write to a pipe that has room at all.
const MAX_NOTE_BYTES: usize = 4000;
const PIPE_PATIENCE: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

#[derive(Debug)]
pub(crate) struct Watch {
    pub(super) guard: Arc<Guard>,
    pub(super) id: Id,
    pub(super) scope: Scope,
    pub(super) intent: Intent,
    pub(crate) mounts: LiveMounts,
    /// What is left writable.
    pub(super) open: Vec<PathBuf>,
    /// What is frozen or a placeholder, until git [asks for it](Self::thaw).
    pub(super) until_asked: BTreeSet<PathBuf>,
    pub(super) doubts: Vec<Doubt>,
    /// The folders that could not be looked into.
    pub(super) closed: BTreeSet<PathBuf>,
    pub(super) placeholders: Vec<Placeholder>,
}

impl Watch {
    /// What git could change during this command, only to have the change taken back.
    pub(crate) fn unfrozen_but_fixed(&self) -> impl Iterator<Item = &Path> {
        self.open.iter().filter(|_| !self.intent.moves_work_tree()).map(PathBuf::as_path)
    }

    pub(crate) fn frozen_until_asked(&self) -> Vec<PathBuf> {
        self.until_asked.iter().cloned().collect()
    }

    pub(crate) fn intent(&self) -> &Intent {
        &self.intent
    }

    /// Saves what was frozen until git asks, as it is now, and makes it writable.
    pub(crate) fn thaw(&mut self) -> io::Result<()> {
        let roots = std::mem::take(&mut self.until_asked);
        let mut running = self.guard.catch_up();
        let baseline = running.get_mut(self.id).ok_or_else(has_ended)?;
        // What the command could change before now must not pass for the user's.
        let of_user = roots.iter().filter(|root| !baseline.is_open(root));
        let mut saved = self.guard.read(of_user.map(PathBuf::as_path))?;
        self.doubts.extend(running.doubt(&mut saved, &self.scope.paths));
        self.guard.known.remember(&saved);

        running.get_mut(self.id).ok_or_else(has_ended)?.thaw(&roots, saved);
        roots.iter().try_for_each(|root| self.mounts.unmount(root))?;
        self.placeholders.clear();
        Ok(())
    }

    /// Takes back what was planted, and tells `stderr` of it.
    pub(crate) fn check(&self, stderr: Option<File>) {
        let mut running = self.guard.catch_up();
        let mut notes = Vec::new();
        let baseline = running.get_mut(self.id).cloned().ok_or_else(has_ended);
        let checked =
            baseline.and_then(|baseline| Check { watch: self, baseline, notes: &mut notes }.run(&mut running));
        if let Err(error) = checked {
            notes.push(format!("The sandbox could not check for what runs code: {error}."));
        }
        drop(running);

        let mut untold = self.guard.notes.lock();
        untold.append(&mut notes);
        if let Some(stderr) = stderr
            && !untold.is_empty()
            && tell(stderr, &untold).is_ok()
        {
            untold.clear();
        }
    }

    pub(crate) fn take_set_aside(&self) -> Vec<SetAside> {
        std::mem::take(&mut self.guard.set_aside.lock())
    }

    /// The command and all that it started have ended.
    pub(crate) fn release(&mut self) {
        self.guard.running.lock().remove(self.id);
        self.placeholders.clear();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.release();
    }
}

fn has_ended() -> io::Error {
    io::Error::other("the command has ended")
}

fn tell(mut stderr: File, notes: &[String]) -> io::Result<()> {
    let mut message = String::from("\n");
    for (told, note) in notes.iter().enumerate() {
        if message.len() + note.len() > MAX_NOTE_BYTES {
            message += &format!("There are {} more like this.\n", notes.len() - told);
            break;
        }
        message += &format!("{note}\n");
    }
    let mut ready = [PollFd::new(&stderr, PollFlags::OUT)];
    rustix::event::poll(&mut ready, Some(&PIPE_PATIENCE))?;
    if ready[0].revents() != PollFlags::OUT {
        return Err(io::ErrorKind::BrokenPipe.into());
    }
    stderr.write_all(message.as_bytes())
}
