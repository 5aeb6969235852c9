//! A started command, and the task that follows it.
//!
//! Every command of `run_commands` starts as one of these. It gets a place among the conversation's jobs only if it is
//! still running when its call stops waiting. The task reads all output at once, so nothing ever blocks on it.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};
use toolcrib_core::{CancellationToken, MaskedStream};
use toolcrib_host::{Exit, Process};

use super::transcript::Transcript;

const CHUNK_BYTES: usize = 64 << 10;
/// How long output is read after the exit, for stragglers such as `> >(tee log)`.
const LINGER: Duration = Duration::from_millis(50);
/// How long output that may be the start of a secret waits for the rest. After that, it is taken for a prompt.
const MAX_HOLD: Duration = Duration::from_millis(200);
/// The most that a pipe holds. So much is read after the exit, however busy the machine is.
const MAX_PENDING_BYTES: usize = 1 << 20;
/// A program that asks for the cursor's place and does not read must not hold up its own output.
const TIME_TO_TAKE_ANSWERS: Duration = Duration::from_millis(100);
/// From SIGTERM to SIGKILL, for a job that the model stops.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(5);

/// How the command itself ended.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Ending {
    Exit(Exit),
    TimedOut(Duration),
    /// The system would not say.
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Phase {
    Running,
    /// The command has ended, and what it started goes on.
    Background(Ending),
    Ended(Ending),
    /// What it left in the background has ended too. That is no child of ours, so its exit code is not known.
    BackgroundEnded,
}

impl Phase {
    pub(super) fn is_over(&self) -> bool {
        matches!(self, Self::Ended(_) | Self::BackgroundEnded)
    }
}

/// How a command is to be followed.
pub(super) struct Plan {
    pub(super) title: String,
    pub(super) is_unsandboxed: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) mask: MaskedStream,
}

pub(super) struct Job {
    pub(super) id: String,
    pub(super) title: String,
    pub(super) is_unsandboxed: bool,
    pub(super) process: Process,
    transcript: Mutex<Transcript>,
    /// It is marked as changed by new output too.
    phase: watch::Sender<Phase>,
    pub(super) stop: CancellationToken,
    /// The model has been told that it is over.
    pub(super) is_end_told: AtomicBool,
    may_clean_up: AtomicBool,
}

impl Job {
    pub(super) fn follow(process: Process, transcript: Transcript, plan: Plan) -> Arc<Self> {
        let job = Arc::new(Self {
            id: new_id(),
            title: plan.title,
            is_unsandboxed: plan.is_unsandboxed,
            process,
            transcript: Mutex::new(transcript),
            phase: watch::Sender::new(Phase::Running),
            stop: CancellationToken::new(),
            is_end_told: AtomicBool::new(false),
            may_clean_up: AtomicBool::new(false),
        });
        let reader = Reader { job: job.clone(), buffer: vec![0; CHUNK_BYTES], mask: plan.mask, is_open: true };
        tokio::spawn(reader.follow(plan.timeout));
        job
    }

    pub(super) fn transcript(&self) -> MutexGuard<'_, Transcript> {
        self.transcript.lock()
    }

    pub(super) fn phase(&self) -> Phase {
        self.phase.borrow().clone()
    }

    /// Tells of each new piece of output, and each new phase.
    pub(super) fn changes(&self) -> watch::Receiver<Phase> {
        self.phase.subscribe()
    }

    /// `status`, and a line for each host that it could not reach since the last look.
    pub(super) fn with_network_notes(&self, mut status: String) -> String {
        for note in self.process.take_notes() {
            status = format!("{status}\n[{note}]");
        }
        status
    }

    /// Ends it and all that it started.
    pub(super) async fn end(&self) {
        // The task that follows it sends the signals. A second SIGTERM would cut a clean-up short.
        self.stop.cancel();
        self.changes().wait_for(Phase::is_over).await.ok();
        // What went unnoticed outlasts the last phase.
        self.stop_process().await;
    }

    /// The same, with time to remove a lock file or to close a database.
    pub(super) async fn end_gently(&self) {
        self.may_clean_up.store(true, Ordering::Relaxed);
        self.end().await;
    }

    async fn stop_process(&self) {
        match self.may_clean_up.load(Ordering::Relaxed) {
            true => self.process.stop_within(TIME_TO_CLEAN_UP).await,
            false => self.process.stop().await,
        }
    }

    async fn run_to_exit(&self, timeout: Option<Duration>) -> Ending {
        let limit = timeout.unwrap_or_default();
        let ending = tokio::select! {
            biased;
            () = self.stop.cancelled() => Ending::Exit(Exit::Stopped),
            exit = self.process.exit() => match exit {
                Ok(exit) => return Ending::Exit(exit),
                Err(error) => return Ending::Unknown(error.to_string()),
            },
            () = self.process.elapse(limit), if timeout.is_some() => Ending::TimedOut(limit),
        };
        self.stop_process().await;
        ending
    }

    fn record(&self, ending: &Ending) {
        let last_lines = self.transcript().last_lines();
        match ending {
            Ending::Exit(exit) => self.process.record_exit(*exit, &last_lines),
            Ending::TimedOut(_) => self.process.record_failure("timed out", &last_lines),
            Ending::Unknown(why) => self.process.record_failure(why, &last_lines),
        }
    }

    async fn run_to_end(&self) {
        if self.stop.run_until_cancelled(self.process.ended()).await.is_none() {
            self.stop_process().await;
        }
    }
}

/// Twelve letters and digits, from a hash whose key the system chose at random.
fn new_id() -> String {
    let mut number = RandomState::new().hash_one(());
    let mut id = String::new();
    for _ in 0..12 {
        id.extend(char::from_digit((number % 36) as u32, 36));
        number /= 36;
    }
    id
}

struct Reader {
    job: Arc<Job>,
    buffer: Vec<u8>,
    mask: MaskedStream,
    is_open: bool,
}

impl Reader {
    async fn follow(mut self, timeout: Option<Duration>) {
        let job = self.job.clone();
        let ending = self.read_during(job.run_to_exit(timeout)).await;
        self.read_the_rest().await;
        job.record(&ending);

        let has_exited = matches!(ending, Ending::Exit(Exit::Code(_) | Exit::Signal(_)));
        let mut last_phase = Phase::Ended(ending.clone());
        if has_exited && job.process.is_running().await {
            job.phase.send_replace(Phase::Background(ending));
            self.read_during(job.run_to_end()).await;
            self.read_the_rest().await;
            last_phase = if job.stop.is_cancelled() {
                Phase::Ended(Ending::Exit(Exit::Stopped))
            } else {
                Phase::BackgroundEnded
            };
        }
        job.transcript().close();
        job.phase.send_replace(last_phase);

        // A daemon that is not followed must not block on its output.
        let discard = async {
            while self.is_open && job.process.read(&mut self.buffer).await.is_ok_and(|length| length > 0) {
                tokio::task::yield_now().await;
            }
        };
        tokio::join!(job.run_to_end(), discard);
    }

    async fn read_during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                biased;
                outcome = &mut work => return outcome,
                // A flood must leave the other tasks their turn.
                _ = self.read_once(), if self.is_open => tokio::task::yield_now().await,
            }
        }
    }

    async fn read_the_rest(&mut self) {
        let (deadline, mut length) = (Instant::now() + LINGER, 0);
        while self.is_open && (length <= MAX_PENDING_BYTES || Instant::now() < deadline) {
            match timeout_at(deadline, self.read_once()).await {
                Ok(more) => length += more,
                Err(_) => break,
            }
        }
        self.release();
    }

    async fn read_once(&mut self) -> usize {
        let length = tokio::select! {
            biased;
            length = self.job.process.read(&mut self.buffer) => length.unwrap_or(0),
            () = sleep(MAX_HOLD), if self.mask.is_holding() => {
                self.release();
                return 0;
            }
        };
        self.is_open = length > 0;
        if self.is_open {
            let masked = self.mask.push(&self.buffer[..length]);
            self.add(&masked);
            self.answer_queries().await;
        } else {
            self.release();
        }
        length
    }

    fn release(&mut self) {
        if self.mask.is_holding() {
            let held = self.mask.flush();
            self.add(&held);
        }
    }

    fn add(&self, output: &[u8]) {
        self.job.transcript().push(output);
        self.job.phase.send_modify(|_| {});
    }

    async fn answer_queries(&self) {
        let replies = self.job.transcript().take_replies();
        let deadline = Instant::now() + TIME_TO_TAKE_ANSWERS;
        for (row, column) in replies {
            timeout_at(deadline, self.job.process.report_cursor(row, column)).await.ok();
        }
    }
}
