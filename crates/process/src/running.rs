//! A command that its caller follows.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::Mutex;

use crate::channel::{InputEnd, OutputEnd};
use crate::exit::Exit;
use crate::launch::{Launch, Stdin};
use crate::session::{self, Session};
use crate::spawn::Streams;
use crate::terminal::Terminal;

const CTRL_C: u8 = 0x03;
const CTRL_D: u8 = 0x04;
/// A terminal that collects lines drops what comes after this, and shows it all the same.
const MAX_TERMINAL_LINE_BYTES: usize = 4095;
/// Where the system does not list a session's processes, this long tells whether there are any.
const TIME_TO_END: Duration = Duration::from_millis(100);

/// A command whose output is read as it comes, and that can be typed into.
///
/// Its output has to be [read](Self::read), or it blocks. Dropping it ends a command that has not exited. What a
/// command leaves in the background runs on until [`stop`](Self::stop), or until its owner is shut down.
#[derive(Debug)]
pub struct Running {
    session: Arc<Session>,
    /// Pipes are closed once they are of no use, since a tool may keep many finished processes.
    output: Mutex<Option<Arc<OutputEnd>>>,
    input: Mutex<Option<Arc<InputEnd>>>,
    has_terminal: bool,
}

impl Running {
    pub(crate) fn start(launch: &Launch, start: impl FnOnce(Streams) -> io::Result<Arc<Session>>) -> io::Result<Self> {
        let (streams, output, input) = if let Stdin::Terminal { columns, rows } = launch.stdin {
            let terminals = launch.confinement.as_ref().and_then(|confinement| confinement.terminals());
            let (streams, ours) = Streams::on_terminal(Terminal::open(columns, rows, terminals)?)?;
            (streams, ours.try_clone()?, Some(ours))
        } else {
            let (output, stdout) = io::pipe()?;
            let stderr = stdout.try_clone()?;
            if launch.stdin == Stdin::Open {
                let (stdin, input) = io::pipe()?;
                (Streams::new(stdin, stdout, stderr), output.into(), Some(input.into()))
            } else {
                (Streams::with_input(launch.stdin.bytes(), stdout, stderr)?, output.into(), None)
            }
        };
        let output = OutputEnd::new(output)?;
        let input = input.map(InputEnd::new).transpose()?;
        let session = start(streams)?;
        Ok(Self {
            session,
            output: Mutex::new(Some(Arc::new(output))),
            input: Mutex::new(input.map(Arc::new)),
            has_terminal: matches!(launch.stdin, Stdin::Terminal { .. }),
        })
    }

    /// The command and all that it starts.
    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// Reads what it wrote to either stream, in that order. It gives 0 at the end, and may be cancelled at any time.
    pub async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(output) = self.output.lock().clone() else { return Ok(0) };
        let length = output.read(buffer).await?;
        if length == 0 && !buffer.is_empty() {
            *self.output.lock() = None;
            self.session.look_soon();
        }
        Ok(length)
    }

    /// Waits for the command itself to exit, and not for what it left in the background.
    pub async fn exit(&self) -> io::Result<Exit> {
        self.session.exit().await
    }

    /// Whether the command, or anything that it started, is running.
    pub async fn is_running(&self) -> bool {
        if !self.session.has_exited() {
            return true;
        }
        if self.session.was_alone.load(Ordering::Relaxed) {
            return false;
        }
        let session = self.session.clone();
        let has_members = match tokio::task::spawn_blocking(move || session.lists_members()).await {
            Ok(Some(has_members)) => has_members,
            _ => tokio::time::timeout(TIME_TO_END, self.ended()).await.is_err(),
        };
        self.session.has_shown_members.store(has_members, Ordering::Relaxed);
        has_members
    }

    /// Waits until the command and all that it started have ended.
    pub async fn ended(&self) {
        self.session.over().await;
        self.close_input_pipe();
    }

    /// Does what Ctrl-C does.
    pub async fn interrupt(&self) -> io::Result<()> {
        if self.has_terminal {
            return self.write(&[CTRL_C]).await;
        }
        self.session.interrupt();
        Ok(())
    }

    /// Ends the command and all that it started: SIGTERM, then SIGKILL half a second later.
    pub async fn stop(&self) {
        self.stop_within(session::TERM_GRACE).await;
    }

    /// The same, with `grace` between the two signals.
    pub async fn stop_within(&self, grace: Duration) {
        session::end_within(vec![self.session.clone()], grace).await.ok();
        self.close_input_pipe();
    }

    /// A terminal stays open. It still has to tell whether late input is a password.
    fn close_input_pipe(&self) {
        if !self.has_terminal {
            *self.input.lock() = None;
        }
    }

    /// Whether its terminal does not show what is typed just now, as for a password.
    pub fn hides_input(&self) -> bool {
        self.input.lock().as_ref().and_then(|input| input.line_echo()) == Some(false)
    }

    /// Says why it cannot take this input whole, if it cannot.
    pub fn check_input(&self, keys: &str) -> Result<(), String> {
        let input = self.input.lock().clone().ok_or("its input is closed")?;
        let has_long_line = keys.split(['\n', '\r', '\u{4}']).any(|line| line.len() > MAX_TERMINAL_LINE_BYTES);
        if has_long_line && input.line_echo().is_some() {
            return Err(format!("its terminal takes at most {MAX_TERMINAL_LINE_BYTES} bytes in a line"));
        }
        Ok(())
    }

    /// Types `keys`. Without a terminal, Ctrl-C and Ctrl-D are given the meaning that they would have on one.
    pub async fn type_in(&self, keys: &str) -> io::Result<()> {
        if self.has_terminal {
            // The Enter key sends CR, and a program in raw mode knows no other.
            return self.write(keys.replace("\r\n", "\n").replace('\n', "\r").as_bytes()).await;
        }
        for piece in keys.as_bytes().split_inclusive(|&key| key == CTRL_C || key == CTRL_D) {
            let text = piece.strip_suffix(&[CTRL_C]).or(piece.strip_suffix(&[CTRL_D])).unwrap_or(piece);
            self.write(text).await?;
            match piece.last() {
                Some(&CTRL_C) => self.session.interrupt(),
                Some(&CTRL_D) => *self.input.lock() = None,
                _ => {}
            }
        }
        Ok(())
    }

    async fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let input = self.input.lock().clone().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(bytes).await
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.session.has_exited() {
            drop(session::end_in_background(vec![self.session.clone()]));
        }
    }
}
