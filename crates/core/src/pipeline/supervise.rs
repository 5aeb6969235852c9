//! Running a stage of a call under the timeout and cancellation.
//!
//! The stage gets a task of its own. So the limits hold even for code that blocks its thread, and a panic is only an
//! error.

use std::any::Any;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::task::{AbortHandle, JoinError};
use tokio::time::timeout;
use tracing::Instrument;

use super::control::Control;
use crate::spec::DEFAULT_TIMEOUT;
use crate::{Content, Context, ErrorKind, Remedy, ToolError};

/// How long code that watches its token may take to stop.
const GRACE: Duration = Duration::from_secs(2);

impl Context {
    /// Waits for a person, or for work with a time limit of its own. The timeouts of this call and of those around it stand
    /// still meanwhile.
    pub async fn untimed<T>(&self, work: impl Future<Output = T>) -> Result<T, ToolError> {
        for call in self.lineage() {
            call.0.control.pauses.send_modify(|open| *open += 1);
        }
        let _pause = Pause(self);
        self.0.control.token.run_until_cancelled(work).await.ok_or_else(ToolError::cancelled)
    }
}

/// Dropping it lets the timeouts go on.
struct Pause<'a>(&'a Context);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        for call in self.0.lineage() {
            call.0.control.pauses.send_modify(|open| *open -= 1);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// From repair to the end of the tool's work.
    Call,
    /// These see the result of a cancelled call too, so they get the grace period without asking for it.
    AfterHooks,
}

pub(super) async fn supervise<T: Send + 'static>(
    cx: &Context,
    stage: Stage,
    work: impl Future<Output = Result<T, ToolError>> + Send + 'static,
) -> Result<T, ToolError> {
    let control = &cx.0.control;
    let mut task = tokio::spawn(work.in_current_span());
    let mut stop = StopOnDrop(Some((control, task.abort_handle())));
    let mut interruption = tokio::select! {
        biased;
        joined = &mut task => {
            stop.0 = None;
            return outcome(cx, joined);
        }
        () = cx.0.origin.cancelled() => ToolError::cancelled(),
        error = expiry(cx, stage) => error,
    };

    control.token.cancel();
    let gets_grace = stage == Stage::AfterHooks || control.is_watched.load(Ordering::Acquire);
    if gets_grace && let Ok(joined) = timeout(GRACE, task).await {
        match outcome(cx, joined) {
            // The work is done, and saying otherwise would have it done again.
            Ok(done) => return Ok(done),
            Err(error) => keep_partial_output(&mut interruption, error),
        }
    }
    Err(interruption)
}

/// A tool without a timeout limits its own steps. The stages around it still get the default.
async fn expiry(cx: &Context, stage: Stage) -> ToolError {
    let control = &cx.0.control;
    let limit = cx.timeout().unwrap_or(DEFAULT_TIMEOUT);
    let is_tool_unlimited = stage == Stage::Call && cx.timeout().is_none();
    tokio::select! {
        biased;
        _ = control.admitted.wait(), if is_tool_unlimited => std::future::pending().await,
        () = control.elapse(limit) => {}
    }
    let advice = (cx.parts().policy.advice)(Remedy::RaiseTimeout);
    let message = format!("`{}` timed out after {} s. {advice}", cx.spec().name, limit.as_secs_f64());
    ToolError::new(ErrorKind::TimedOut, message)
}

/// Stops the work if the future that waits for it is dropped.
struct StopOnDrop<'a>(Option<(&'a Control, AbortHandle)>);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        if let Some((control, task)) = self.0.take() {
            control.token.cancel();
            task.abort();
        }
    }
}

fn outcome<T>(cx: &Context, joined: Result<Result<T, ToolError>, JoinError>) -> Result<T, ToolError> {
    match joined.map_err(JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => Err(panicked(&cx.spec().name, &*panic)),
        Err(Err(_)) => Err(ToolError::cancelled()),
    }
}

fn keep_partial_output(interruption: &mut ToolError, error: ToolError) {
    let says_nothing = ToolError::cancelled().output.content;
    let partial: Vec<Content> = error.output.content.into_iter().filter(|part| !says_nothing.contains(part)).collect();
    interruption.output.content.splice(..0, partial);
}

pub(super) fn panicked(name: &str, panic: &(dyn Any + Send)) -> ToolError {
    let message = panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    ToolError::failed(format_args!("`{name}` crashed: {}", message.unwrap_or("it panicked")))
}
