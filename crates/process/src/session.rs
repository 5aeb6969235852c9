//! One child and everything that it started.
//!
//! The child's pid is also the id of its session and of its process group. It is reaped only once the session is
//! empty: until then its zombie keeps the number from being reused, so a signal never reaches a stranger.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use parking_lot::{Condvar, Mutex, MutexGuard};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions};
use tokio::sync::{SetOnce, oneshot};

use crate::exit::Exit;
use crate::launch::Confinement;
use crate::mark::Mark;
use crate::members::{self, Member};

/// From SIGTERM to SIGKILL.
pub(crate) const TERM_GRACE: Duration = Duration::from_millis(500);
/// How long to wait for what SIGKILL does not end: another user's process, or one stuck in the kernel.
const KILL_PATIENCE: Duration = Duration::from_secs(1);
/// How often a session that is being ended is looked at.
const ENDING_POLL: Duration = Duration::from_millis(10);
/// A session with background jobs is looked at less and less often, from the first to the second.
const BACKGROUND_POLL: [Duration; 2] = [Duration::from_millis(5), Duration::from_secs(1)];
/// Some processes outlive their command by a moment, such as those of a process substitution. They make no job.
const STRAGGLER_GRACE: Duration = Duration::from_millis(100);
const STRAGGLER_POLL: Duration = Duration::from_millis(2);

/// A child and everything that it started.
#[derive(Debug)]
pub struct Session {
    pub(crate) id: Pid,
    pub(crate) mark: Option<Mark>,
    can_list_members: bool,
    /// `None` once the session is over. Signals are only sent under this lock.
    leader: Mutex<Option<Pid>>,
    changed: Condvar,
    exit: SetOnce<Result<Exit, Errno>>,
    over: SetOnce<()>,
    /// There is reason to think that the session is about to end.
    is_ending: AtomicBool,
    /// Somebody has found processes in it that outlived the leader.
    pub(crate) has_shown_members: AtomicBool,
    /// Whether the child is known to have left nothing behind.
    pub(crate) was_alone: AtomicBool,
}

impl Session {
    pub(crate) fn new(leader: Pid, mark: Option<Mark>, can_list_members: bool) -> Self {
        Self {
            id: leader,
            mark,
            can_list_members,
            leader: Mutex::new(Some(leader)),
            changed: Condvar::new(),
            exit: SetOnce::new(),
            over: SetOnce::new(),
            is_ending: AtomicBool::new(false),
            has_shown_members: AtomicBool::new(false),
            was_alone: AtomicBool::new(false),
        }
    }

    pub(crate) async fn exit(&self) -> io::Result<Exit> {
        Ok((*self.exit.wait().await)?)
    }

    pub(crate) fn has_exited(&self) -> bool {
        self.exit.initialized()
    }

    pub(crate) fn is_over(&self) -> bool {
        self.leader().is_none()
    }

    /// Whether the child runs, or something that it started was seen to. It is false at once if nothing was left behind.
    pub fn is_known_to_run(&self) -> bool {
        !self.has_exited() || (self.has_shown_members.load(Ordering::Relaxed) && !self.is_over())
    }

    /// Waits until every process in it has ended.
    pub async fn over(&self) {
        self.over.wait().await;
    }

    /// Has the end noticed quickly, if it comes now.
    pub(crate) fn look_soon(&self) {
        self.is_ending.store(true, Ordering::Relaxed);
        let _leader = self.leader();
        self.changed.notify_all();
    }

    /// Whether there is a process besides the leader, on a system that can tell. It blocks.
    pub(crate) fn lists_members(&self) -> Option<bool> {
        let members = self.members()?;
        Some(!members.is_empty() && !self.is_over())
    }

    pub(crate) fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    /// Blocks until the session is empty. `forget` is called while the id is still ours.
    pub(crate) fn watch(&self, confinement: Option<&dyn Confinement>, forget: impl FnOnce()) {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let exit = retry_on_intr(|| rustix::process::waitid(WaitId::Pid(self.id), options)).and_then(|status| {
            status
                .and_then(|status| {
                    status.exit_status().map(Exit::Code).or(status.terminating_signal().map(Exit::Signal))
                })
                .ok_or(Errno::CHILD)
        });
        // Only a member can start another, so a session that is empty stays so.
        let is_alone = self.is_empty_soon();
        self.was_alone.store(is_alone, Ordering::Relaxed);
        if let Some(confinement) = confinement {
            confinement.leader_exited(is_alone);
        }
        self.exit.set(exit).ok();
        let mut unreaped = Some(self.id);
        let [shortest, longest] = BACKGROUND_POLL;
        let mut pause = shortest;
        while !is_alone && self.has_members(&mut unreaped) {
            let mut leader = self.leader();
            if self.is_ending.swap(false, Ordering::Relaxed) {
                pause = shortest;
            }
            self.changed.wait_for(&mut leader, pause);
            pause = longest.min(2 * pause);
        }
        if let Some(confinement) = confinement {
            confinement.session_ended();
        }
        forget();
        self.leader().take();
        if let Some(leader) = unreaped {
            reap(leader);
        }
        self.over.set(()).ok();
        self.changed.notify_all();
    }

    fn is_empty_soon(&self) -> bool {
        let start = Instant::now();
        loop {
            match self.lists_members() {
                Some(true) if start.elapsed() < STRAGGLER_GRACE => thread::sleep(STRAGGLER_POLL),
                has_members => return has_members == Some(false),
            }
        }
    }

    pub(crate) fn kill(&self) {
        self.signal(Signal::KILL);
    }

    fn signal(&self, signal: Signal) {
        let leader = self.leader();
        if leader.is_none() {
            return;
        }
        // A failure means that the process is gone already, or is not ours to end.
        rustix::process::kill_process_group(self.id, signal).ok();
        // `set -m`, `timeout` and `setsid` move jobs to other groups.
        for member in self.members().unwrap_or_default() {
            if member.group != self.id {
                rustix::process::kill_process(member.pid, signal).ok();
            }
        }
    }

    /// The portable way would count the leader's own zombie, so there the leader is reaped first. A group's id is not
    /// reused while it has members.
    fn has_members(&self, unreaped: &mut Option<Pid>) -> bool {
        match self.members() {
            Some(members) => !members.is_empty(),
            None => {
                if let Some(leader) = unreaped.take() {
                    reap(leader);
                }
                rustix::process::test_kill_process_group(self.id).is_ok()
            }
        }
    }

    fn members(&self) -> Option<Vec<Member>> {
        if self.can_list_members { members::of(self.id, self.mark) } else { None }
    }

    fn leader(&self) -> MutexGuard<'_, Option<Pid>> {
        self.leader.lock()
    }
}

pub(crate) fn reap(child: Pid) {
    retry_on_intr(|| rustix::process::waitpid(Some(child), WaitOptions::empty())).ok();
}

/// Completes when the sessions are over.
pub(crate) type Ending = oneshot::Receiver<()>;

/// Ends the sessions on a thread, so that it goes on when the caller, or its runtime, is gone.
pub(crate) fn end_in_background(sessions: Vec<Arc<Session>>) -> Ending {
    end_within(sessions, TERM_GRACE)
}

pub(crate) fn end_within(sessions: Vec<Arc<Session>>, grace: Duration) -> Ending {
    let (done, receiver) = oneshot::channel();
    let to_end = sessions.clone();
    let thread = thread::Builder::new().name("toolcrib-end".into()).spawn(move || {
        end(&to_end, grace);
        done.send(()).ok();
    });
    if thread.is_err() {
        signal_all(&sessions, Signal::KILL);
    }
    receiver
}

fn end(sessions: &[Arc<Session>], grace: Duration) {
    signal_all(sessions, Signal::TERM);
    // A stopped process acts on SIGTERM only once it runs.
    signal_all(sessions, Signal::CONT);
    let start = Instant::now();
    while let Some(session) = sessions.iter().find(|session| !session.is_over()) {
        if start.elapsed() > grace {
            signal_all(sessions, Signal::KILL);
            if start.elapsed() > grace + KILL_PATIENCE {
                return;
            }
        }
        sessions.iter().for_each(|session| _ = session.changed.notify_all());
        session.changed.wait_while_for(&mut session.leader(), |leader| leader.is_some(), ENDING_POLL);
    }
}

fn signal_all(sessions: &[Arc<Session>], signal: Signal) {
    sessions.iter().for_each(|session| session.signal(signal));
}
