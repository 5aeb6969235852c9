//! A toolset as an MCP server.
//!
//! `handler` answers requests, whatever the transport. `transport` and `http` only carry the messages, note the
//! `order` of their arrival, and say when a client has gone.

mod bridged;
mod call;
mod clients;
mod elicitation;
mod extension;
mod handler;
#[cfg(feature = "server-http")]
mod http;
mod instructions;
mod notifications;
mod order;
mod prompts;
#[cfg(feature = "server-http")]
mod sessions;
mod shutdown;
mod suspended;
mod transport;

use std::io;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::{QuitReason, ServerInitializeError};
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use tokio::io::{AsyncRead, AsyncWrite};
use toolcrib_core::Caller;

use self::extension::Extended;
pub use self::extension::{Extension, Failure, Link, stdio};
use self::handler::Handler;
#[cfg(feature = "server-http")]
pub use self::http::Http;
use self::instructions::Instructions;
use self::order::Queue;
use self::shutdown::Shutdown;
use self::suspended::SuspendedCalls;

/// How long requests may still run once the client's input has ended.
const GRACE: Duration = Duration::from_secs(2);

/// An MCP server, on any protocol version from 2024-11-05 to the stateless 2026-07-28.
///
/// If the client can elicit, its user approves calls and answers tools' questions. If it cannot, the caller keeps the
/// approver and asker that it came with: by default none, so a call that policy asks about is denied.
///
/// On one connection, a call waits for the [edits](toolcrib_core::ToolSpec::edits_files) that arrived before it.
///
/// If the toolset has a `Bridge`, its servers' instructions, prompts and resources are offered too.
///
/// ```no_run
/// # async fn serve(tools: toolcrib_core::Toolset) -> std::io::Result<()> {
/// let server = toolcrib_mcp::Server::new(tools.caller()).instructions("Run the tests after each change.");
/// server.serve_stdio().await?;
/// tools.shutdown().await;
/// # Ok(()) }
/// ```
pub struct Server {
    caller: Caller,
    instructions: Instructions,
    extended: Option<Extended>,
    max_line_bytes: usize,
}

impl Server {
    /// A server for the tools that `caller` sees, in its mode and with its remembered approvals.
    pub fn new(caller: Caller) -> Self {
        Self { caller, instructions: Instructions::default(), extended: None, max_line_bytes: DEFAULT_MAX_LINE_LENGTH }
    }

    /// Sets the text that clients add to their model's prompt.
    #[must_use]
    pub fn instructions(mut self, text: impl Into<String>) -> Self {
        self.instructions.text = Some(text.into()).filter(|text| !text.is_empty());
        self
    }

    /// Adds text to the first result of a call. That is for what would take too long to find out for the handshake.
    #[must_use]
    pub fn addendum(self, find_out: impl FnOnce() -> Option<String> + Send + 'static) -> Self {
        self.instructions.set_addendum(Box::new(find_out));
        self
    }

    /// Serves over HTTP until the future is dropped, which cancels all calls.
    ///
    /// Each session has a [fork](toolcrib_core::Caller::fork) of the caller, so clients share no approvals. The fork
    /// is [ended](toolcrib_core::Caller::end) with its session. On the stateless protocol each request has a fork,
    /// which is only dropped.
    #[cfg(feature = "server-http")]
    pub async fn serve_http(self, http: Http) -> io::Result<()> {
        http.serve(self.caller, self.instructions).await
    }

    /// Adds methods, whose requests may be as long as `max_line_bytes`. They are not served over HTTP.
    #[must_use]
    pub fn extend(mut self, extension: impl Extension, max_line_bytes: usize) -> Self {
        self.extended = Some(Extended::new(extension));
        self.max_line_bytes = max_line_bytes;
        self
    }

    /// Serves on stdin and stdout, as [`serve`](Self::serve) does. The Tokio runtime must have I/O enabled.
    pub async fn serve_stdio(self) -> io::Result<()> {
        let (input, output) = stdio();
        self.serve(input, output).await
    }

    /// Serves lines of JSON-RPC until `input` ends. A line that is not JSON, or is longer than 16 MiB, gets an error
    /// if its id can be told, and is skipped if not.
    ///
    /// Requests that finish within two seconds of that end are still answered, and the others are cancelled. Dropping
    /// the future cancels them all. The caller is not ended, nor the toolset shut down: they may have other users.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<()> {
        let shutdown = Shutdown::default();
        let _cancel_on_return = shutdown.drop_guard();
        let queue = Queue::new(self.caller.toolset().clone());
        let transport = transport::lines(input, output, self.max_line_bytes, queue, shutdown.input.clone());
        let handler = Handler::new(self.caller, self.instructions, shutdown.clone(), SuspendedCalls::default());
        let running = match handler.extended(self.extended).serve(transport).await {
            Ok(running) => running,
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            Err(error) => return Err(io::Error::other(error)),
        };
        let cancel_after_grace = async {
            shutdown.input.cancelled().await;
            tokio::time::sleep(GRACE).await;
            shutdown.calls.cancel();
            std::future::pending().await
        };
        let reason = tokio::select! {
            reason = running.waiting() => reason?,
            never = cancel_after_grace => never,
        };
        match reason {
            QuitReason::JoinError(error) => Err(error.into()),
            _ => Ok(()),
        }
    }
}
