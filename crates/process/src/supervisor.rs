//! The one place that starts processes, and the list of those that are not over.

use std::collections::HashMap;
use std::sync::Arc;
use std::{io, thread};

use parking_lot::Mutex;
use rustix::process::Pid;

use crate::launch::{Confinement, Launch};
use crate::mark::Mark;
use crate::members;
use crate::session::{self, Session};
use crate::spawn::Streams;
use crate::watchdog::Watchdog;

/// Enough for a confinement to clean up the deepest path.
const WATCHER_STACK_BYTES: usize = 2 << 20;

/// Ends every process of its [owners](crate::Owner) when it is shut down or dropped, or when this process is killed.
#[derive(Debug)]
pub struct Supervisor {
    pub(crate) can_list_members: bool,
    /// Shared with each session's thread, so the watchdog stays until the last session is over.
    roster: Arc<Mutex<Roster>>,
}

#[derive(Debug, Default)]
struct Roster {
    sessions: HashMap<Pid, Arc<Session>>,
    watchdog: Option<Watchdog>,
    closed: bool,
}

impl Default for Supervisor {
    fn default() -> Self {
        Self { can_list_members: members::can_be_listed(), roster: Arc::default() }
    }
}

impl Supervisor {
    /// The caller holds its owner's lock. The order of locks is: the owner, the roster, a session's leader.
    pub(crate) fn start(&self, launch: &Launch, streams: Streams) -> io::Result<Arc<Session>> {
        // Held throughout, so that a shutdown sees every process.
        let mut roster = self.roster.lock();
        if roster.closed {
            return Err(shut_down());
        }
        roster.revive_watchdog();
        if let (Some(watchdog), Some(file)) = (&mut roster.watchdog, &launch.activity_file) {
            watchdog.leave_time_on(file);
        }
        let mut announced = launch.clone();
        announced.environment.extend(roster.watchdog.as_mut().map(Watchdog::announce));
        let mark = launch.confinement.as_ref().is_some_and(|it| it.holds_daemons()).then(Mark::new);
        let spawned = announced.spawn_with(streams, mark);
        let leader = spawned.inspect_err(|_| roster.watchdog.iter_mut().for_each(Watchdog::withdraw))?;
        let session = Arc::new(Session::new(leader, mark, self.can_list_members));
        roster.remember(&session);
        drop(roster);
        self.watch(&session, launch.confinement.clone()).map(|()| session)
    }

    /// Ends every process, and refuses to start more.
    pub async fn shutdown(&self) {
        if let Some(ending) = self.close() {
            ending.await.ok();
        }
        self.retire_idle_watchdog().await;
    }

    /// Lets the watchdog go if it has nothing to watch. The next process brings a new one.
    pub async fn retire_idle_watchdog(&self) {
        let watchdog = {
            let mut roster = self.roster.lock();
            if roster.closed || roster.sessions.is_empty() { roster.watchdog.take() } else { None }
        };
        if watchdog.is_some() {
            tokio::task::spawn_blocking(|| drop(watchdog)).await.ok();
        }
    }

    fn close(&self) -> Option<session::Ending> {
        let mut roster = self.roster.lock();
        roster.closed = true;
        (!roster.sessions.is_empty()).then(|| session::end_in_background(roster.sessions.values().cloned().collect()))
    }

    /// A thread waits for each session: tokio cannot wait for a process without reaping it.
    fn watch(&self, session: &Arc<Session>, confinement: Option<Arc<dyn Confinement>>) -> io::Result<()> {
        let watch = {
            let (session, roster) = (Arc::clone(session), Arc::clone(&self.roster));
            move || session.watch(confinement.as_deref(), || roster.lock().forget(&session))
        };
        let thread = thread::Builder::new().name("toolcrib-child".into()).stack_size(WATCHER_STACK_BYTES);
        thread.spawn(watch.clone()).map(drop).inspect_err(|_| {
            session.kill();
            watch();
        })
    }

    #[cfg(test)]
    pub(crate) fn sessions(&self) -> Vec<Arc<Session>> {
        self.roster.lock().sessions.values().cloned().collect()
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.close();
    }
}

impl Roster {
    /// Programs still run where no watchdog can: in an image without a shell.
    fn revive_watchdog(&mut self) {
        if !self.watchdog.as_mut().is_some_and(Watchdog::is_running) {
            self.watchdog = Watchdog::start().ok();
            if let Some(watchdog) = &mut self.watchdog {
                for session in self.sessions.values() {
                    watchdog.add(session);
                }
            }
        }
    }

    fn remember(&mut self, session: &Arc<Session>) {
        self.sessions.insert(session.id, Arc::clone(session));
        if let Some(watchdog) = &mut self.watchdog {
            watchdog.add(session);
        }
    }

    fn forget(&mut self, session: &Session) {
        self.sessions.remove(&session.id);
        if let Some(watchdog) = &mut self.watchdog {
            watchdog.remove(session);
        }
    }
}

pub(crate) fn shut_down() -> io::Error {
    io::Error::other("no process can be started after shutdown")
}
