//! The means to stop and to pause one call.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::{SetOnce, watch};
use tokio::time::{Instant, timeout};

use crate::{Arguments, CancellationToken, ToolError};

#[derive(Default)]
pub(crate) struct Control {
    pub(crate) token: CancellationToken,
    pub(super) is_watched: AtomicBool,
    /// How many waits are open that are not the call's own work. While any is, the timeout stands still.
    pub(super) pauses: watch::Sender<usize>,
    pub(super) admitted: SetOnce<()>,
    /// Set when the tool's turn has come.
    pub(super) executed_with: OnceLock<Arguments>,
    /// The caller has its result, or no longer waits for it.
    pub(super) is_over: AtomicBool,
    /// The files whose write lock this call has, and so has for the calls that it makes.
    pub(super) held_files: OnceLock<Vec<PathBuf>>,
}

impl Control {
    pub(crate) fn watch(&self) -> &CancellationToken {
        self.is_watched.store(true, Ordering::Release);
        &self.token
    }

    /// Nothing more may be done in a call that is over or has been told to stop.
    pub(super) fn require_live(&self) -> Result<(), ToolError> {
        if self.token.is_cancelled() || self.is_over.load(Ordering::Acquire) {
            return Err(ToolError::cancelled());
        }
        Ok(())
    }

    /// Resolves once `limit` has passed, not counting the pauses.
    pub(super) async fn elapse(&self, limit: Duration) {
        let mut left = limit;
        let mut pauses = self.pauses.subscribe();
        loop {
            let _ = pauses.wait_for(|&open| open == 0).await;
            let since = Instant::now();
            if timeout(left, pauses.wait_for(|&open| open > 0)).await.is_err() {
                return;
            }
            left = left.saturating_sub(since.elapsed());
        }
    }
}
