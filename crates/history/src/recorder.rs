//! Marking the start and the end of each call that may change files.
//!
//! Most commands change nothing. For those, each mark is a look at the event queue and one small write, which the
//! `try_` methods make without leaving the caller's thread.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use toolcrib_text::one_line;

use crate::history::{History, Opened};
use crate::operation::Call;
use crate::scan::{Scanner, View};
use crate::step::Step;
use crate::store::write_private;

/// A workspace that was too large is not walked again for so long, by any process.
const TIME_OFF: Duration = Duration::from_secs(600);

/// A call between its two marks.
pub struct RunningCall {
    call: Call,
    opened: Arc<Opened>,
    at_start: Option<View>,
}

impl RunningCall {
    /// Notes one more command of the call.
    pub fn add_command(&mut self, command: &str) {
        self.call.add_command(command);
        let _ = self.opened.activity.start(&self.call);
    }

    /// The file to which a line break has to be added if this process is killed while the call's commands run.
    pub fn activity_file(&self) -> PathBuf {
        self.opened.activity.path().to_owned()
    }

    /// [`History::end`], if the call has changed nothing. It never blocks.
    pub fn try_end(&self, jobs: usize) -> bool {
        let is_still = self.at_start.as_ref().is_some_and(View::is_still);
        if is_still {
            let _ = self.opened.activity.end(&self.call, true, jobs);
        }
        is_still
    }

    fn start(opened: Arc<Opened>, call: &Call, at_start: Option<View>) -> io::Result<Self> {
        let call = call.starting_now();
        let started = opened.store.even_on_a_full_disk(|| opened.activity.start(&call));
        started.inspect_err(|_| drop(opened.activity.end(&call, true, 0)))?;
        Ok(Self { call, opened, at_start })
    }
}

impl History {
    /// [`begin`](Self::begin), if there is nothing to save. It never blocks.
    pub fn try_begin(&self, call: &Call) -> Option<RunningCall> {
        let opened = self.last_opened()?;
        let view = opened.scanner.try_lock()?.recorded_view()?.clone();
        if !view.is_still() || !opened.activity.is_in_place() || !opened.store.is_untouched() {
            return None;
        }
        RunningCall::start(opened, call, Some(view)).ok()
    }

    /// Saves the workspace as it is before the call. If that fails, there is a notice, and the call makes no step.
    pub fn begin(&self, call: &Call) -> Option<RunningCall> {
        let opened = self.opened();
        let off_since = opened.off_file().metadata().and_then(|status| status.modified());
        if off_since.is_ok_and(|since| since.elapsed().is_ok_and(|time| time < TIME_OFF)) {
            return None;
        }
        let save = || {
            let scanner = &mut *opened.scanner.lock();
            self.make_room(&opened);
            self.scan(&opened, scanner, None)?;
            // A first scan takes a while, and what the user did meanwhile is not the call's work.
            if scanner.recorded_view().is_some_and(|view| view.is_watched() && !view.is_still()) {
                self.scan(&opened, scanner, None)?;
            }
            self.tell_of_large_folders(&opened, scanner);
            RunningCall::start(opened.clone(), call, scanner.recorded_view().cloned())
        };
        save().inspect_err(|error| self.tell_of_failure(&opened, error)).ok()
    }

    /// Records what the call has changed, and gives that. `jobs` is how many of its processes go on.
    pub fn end(&self, running: &RunningCall, jobs: usize) -> Option<Step> {
        let (call, opened) = (&running.call, self.opened());
        // If the folder has been renamed, the call is recorded when somebody next looks at it there.
        let is_elsewhere = !Arc::ptr_eq(&opened, &running.opened) && running.opened.store.folder.exists();
        let scanned = if is_elsewhere {
            Err(io::Error::other("the workspace has been moved"))
        } else {
            self.scan(&opened, &mut opened.scanner.lock(), Some(call))
        };
        let _ = running.opened.activity.end(call, scanned.is_ok(), jobs);
        let step = scanned.and_then(|()| Step::of_call(&mut self.lock(&opened)?, call));
        step.inspect_err(|error| self.tell_of_failure(&opened, error)).ok()?
    }

    /// Records what has changed up to the end of a background job, so that later changes count as the user's again.
    pub fn end_job(&self) {
        let opened = self.opened();
        if let Err(error) = self.scan(&opened, &mut opened.scanner.lock(), None) {
            self.tell_of_failure(&opened, &error);
        }
        let _ = opened.activity.end_job();
    }

    fn make_room(&self, opened: &Opened) {
        let megabytes = opened.store.make_room().div_ceil(1 << 20);
        if megabytes > 0 {
            self.notify(format!(
                "The disk is full, so {megabytes} MB of large deleted files can no longer be brought back."
            ));
        }
    }

    fn tell_of_large_folders(&self, opened: &Opened, scanner: &Scanner) {
        if opened.has_told_of_large_folders.load(Ordering::Relaxed) {
            return;
        }
        for folder in scanner.folders_too_large() {
            opened.has_told_of_large_folders.store(true, Ordering::Relaxed);
            self.notify(format!(
                "{}/ has too many files, so what commands change in it cannot be rewound.",
                one_line(folder)
            ));
        }
    }

    fn tell_of_failure(&self, opened: &Opened, error: &io::Error) {
        let mut has_told = opened.has_told_of_failure.swap(true, Ordering::Relaxed);
        if error.kind() == io::ErrorKind::FileTooLarge {
            has_told |= opened.off_file().exists();
            let _ =
                opened.store.lock().and_then(|_locked| write_private(&opened.off_file(), error.to_string().as_bytes()));
        }
        if !has_told {
            self.notify(format!("Checkpoints are off, so what commands change cannot be rewound: {error}."));
        }
    }
}

impl std::fmt::Debug for RunningCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("RunningCall").field(&self.call).finish()
    }
}
