//! One tool call. It runs in a task of its own, because it can outlive the request that started it.
//!
//! The request that drives it gets its progress and its forms through channels. On the stateless protocol, that is a
//! new request after each form.

use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, ProgressNotificationParam};
use rmcp::service::RequestContext;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use toolcrib_core::{Caller, CancellationToken, Progress, ToolError, ToolResult};

use super::elicitation::{ClientUser, Elicitation};

/// Progress beyond this backlog is dropped, so that a slow client never holds up a tool.
const PROGRESS_BACKLOG: usize = 64;

/// A running call. Dropping it cancels the call.
pub(super) struct Call {
    task: JoinHandle<ToolResult>,
    cancellation: CancellationToken,
    elicitations: mpsc::UnboundedReceiver<Elicitation>,
    /// A form that was shown but not answered, and so comes first.
    unanswered: Option<Elicitation>,
    progress: mpsc::Receiver<Progress>,
    last_amount: Option<f64>,
}

/// Why a call needs its request's attention.
pub(super) enum Turn {
    Done(ToolResult),
    Ask(Elicitation),
}

impl Call {
    pub(super) fn start(
        caller: &Caller,
        params: CallToolRequestParams,
        has_user: bool,
        cancellation: CancellationToken,
    ) -> Self {
        let (report, progress) = mpsc::channel(PROGRESS_BACKLOG);
        let (user, elicitations) = ClientUser::new();
        let mut own = caller.clone().cancel_on(cancellation.clone());
        // `cancel_on` forgets a token that has fired, and the caller's own still has to count.
        if caller.is_cancelled() {
            cancellation.cancel();
        }
        own = own.on_progress(move |step| drop(report.try_send(step)));
        if has_user {
            own = own.approver(user.clone()).asker(user);
        }
        let task = tokio::spawn(async move { own.call(&params.name, params.arguments.unwrap_or_default()).await });
        Self { task, cancellation, elicitations, unanswered: None, progress, last_amount: None }
    }

    /// Makes `elicitation` the next step again.
    pub(super) fn ask_again(&mut self, elicitation: Elicitation) {
        self.unanswered = Some(elicitation);
    }

    /// Runs on behalf of `request`, which gets the progress and can cancel, until the call ends or needs a person.
    pub(super) async fn advance(&mut self, request: &RequestContext<RoleServer>) -> Turn {
        if let Some(elicitation) = self.unanswered.take() {
            return Turn::Ask(elicitation);
        }
        loop {
            let is_live = !self.cancellation.is_cancelled();
            tokio::select! {
                biased;
                () = request.ct.cancelled(), if is_live => self.cancellation.cancel(),
                Some(progress) = self.progress.recv(), if is_live => self.report(progress, request).await,
                result = &mut self.task => {
                    return Turn::Done(result.unwrap_or_else(|error| ToolError::from(error).into()));
                }
                Some(elicitation) = self.elicitations.recv(), if is_live => return Turn::Ask(elicitation),
            }
        }
    }

    async fn report(&mut self, progress: Progress, request: &RequestContext<RoleServer>) {
        let Some(token) = request.meta.get_progress_token() else { return };
        // The protocol wants the amount to grow with every notification.
        let amount = match (progress.done.filter(|done| done.is_finite()), self.last_amount) {
            (Some(done), Some(last)) => done.max(last.next_up()),
            (Some(done), None) => done,
            (None, last) => last.unwrap_or(0.0) + 1.0,
        };
        self.last_amount = Some(amount);
        let mut notification = ProgressNotificationParam::new(token, amount);
        notification.message = Some(progress.message).filter(|message| !message.is_empty());
        notification.total = progress.total.filter(|total| total.is_finite());
        // A client that has gone is noticed where its input ends.
        let _ = request.peer.notify_progress(notification).await;
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.cancellation.cancel();
    }
}
