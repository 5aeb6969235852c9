//! The processes that one toolset or plugin has started.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::SetOnce;

use crate::child::Child;
use crate::exit::Exit;
use crate::launch::Launch;
use crate::output::{self, Sink};
use crate::running::Running;
use crate::session::{self, Session};
use crate::spawn::{self, Streams};
use crate::supervisor::{self, Supervisor};

/// Starts processes, and ends those that are left when it is shut down or dropped.
#[derive(Debug, Default)]
pub struct Owner(Mutex<Owned>);

#[derive(Debug, Default)]
struct Owned {
    sessions: Vec<Arc<Session>>,
    is_closed: bool,
}

impl Owner {
    /// Starts a long-lived process, with pipes for its three standard streams.
    pub fn spawn(&self, supervisor: &Supervisor, launch: &Launch) -> io::Result<Child> {
        let (streams, stdin, stdout, stderr) = spawn::pipes()?;
        let session = self.start(supervisor, launch, streams)?;
        Ok(Child { stdin: Some(stdin), stdout: Some(stdout), stderr: Some(stderr), session, end_on_drop: true })
    }

    /// Starts a command for the caller to follow.
    pub fn follow(&self, supervisor: &Supervisor, launch: &Launch) -> io::Result<Running> {
        Running::start(launch, |streams| self.start(supervisor, launch, streams))
    }

    /// Runs a command until it exits or `stop` completes.
    ///
    /// Without a sink for `stderr`, both streams reach `stdout` in the order written. When `stop` completes or this
    /// future is dropped, the process and all that it started are ended. What a finished command leaves in the
    /// background runs on until shutdown, and its later output is discarded.
    pub async fn run(
        &self,
        supervisor: &Supervisor,
        launch: &Launch,
        stop: impl Future<Output = ()>,
        stdout: Sink<'_>,
        stderr: Option<Sink<'_>>,
    ) -> io::Result<Exit> {
        let (out_reader, out_writer) = io::pipe()?;
        let (err_reader, err_writer) = match stderr {
            Some(_) => io::pipe().map(|(reader, writer)| (Some(reader), writer))?,
            None => (None, out_writer.try_clone()?),
        };
        let session =
            self.start(supervisor, launch, Streams::with_input(launch.stdin.bytes(), out_writer, err_writer)?)?;
        let mut child = Child { stdin: None, stdout: None, stderr: None, session, end_on_drop: true };

        let finished = SetOnce::new();
        let supervise = async {
            let exit = tokio::select! {
                biased;
                exit = child.wait() => exit,
                () = stop => {
                    child.end().await;
                    Ok(Exit::Stopped)
                }
            };
            finished.set(()).ok();
            exit
        };
        let forward_stdout = output::forward(out_reader, stdout, &finished);
        let forward_stderr = async {
            match err_reader.zip(stderr) {
                Some((reader, sink)) => output::forward(reader, sink, &finished).await,
                None => Ok(()),
            }
        };
        let (exit, (), ()) = tokio::try_join!(supervise, forward_stdout, forward_stderr)?;
        child.end_on_drop = false;
        Ok(exit)
    }

    fn start(&self, supervisor: &Supervisor, launch: &Launch, streams: Streams) -> io::Result<Arc<Session>> {
        // Held throughout, so that a shutdown sees every process.
        let mut owned = self.0.lock();
        if owned.is_closed {
            return Err(supervisor::shut_down());
        }
        let session = supervisor.start(launch, streams)?;
        owned.sessions.retain(|session| !session.is_over());
        owned.sessions.push(session.clone());
        Ok(session)
    }

    /// Ends every process, and refuses to start more.
    pub async fn shutdown(&self) {
        if let Some(ending) = self.close() {
            ending.await.ok();
        }
    }

    fn close(&self) -> Option<session::Ending> {
        let mut owned = self.0.lock();
        owned.is_closed = true;
        owned.sessions.retain(|session| !session.is_over());
        (!owned.sessions.is_empty()).then(|| session::end_in_background(owned.sessions.clone()))
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.close();
    }
}
