//! One bridged server across its connections: it is started when needed, and again after it has gone or hung.
//!
//! Starting runs in a task of its own, whose outcome all callers share. So a caller that gives up cancels nothing, and
//! calls that arrive together start one process.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use toolcrib_core::{CancellationToken, Diagnostic, DiagnosticKind};
use toolcrib_host::Host;

use super::connect::connect;
use super::connection::{Connection, Failure};
use super::inbox::Inbox;
use super::settings::Entry;
use super::subscriptions::Subscriptions;
use crate::relay::Event;

/// After this long, the user is told what toolcrib is waiting for.
const QUIET_WAIT: Duration = Duration::from_secs(3);

type Attempt = Shared<BoxFuture<'static, Result<Arc<Connection>, String>>>;

pub(super) struct Upstream {
    pub(super) entry: Entry,
    /// What the names of its tools and prompts start with.
    pub(super) prefix: String,
    pub(super) inbox: Arc<Inbox>,
    pub(super) host: Host,
    attempt: Mutex<Option<Attempt>>,
    first_start: OnceLock<Instant>,
    /// From its first handshake, so that a restart changes no prompt. It is empty if the server has none.
    pub(super) instructions: OnceLock<String>,
    /// A list of prompts or resources went out without this server's.
    was_missed: AtomicBool,
    pub(super) last_error: Mutex<Option<String>>,
    pub(super) subscriptions: Mutex<Subscriptions>,
    closed: CancellationToken,
}

impl Upstream {
    pub(super) fn new(entry: Entry, prefix: String, inbox: Inbox, host: Host) -> Self {
        Self {
            entry,
            prefix,
            inbox: Arc::new(inbox),
            host,
            attempt: Mutex::default(),
            first_start: OnceLock::new(),
            instructions: OnceLock::new(),
            was_missed: AtomicBool::new(false),
            last_error: Mutex::default(),
            subscriptions: Mutex::default(),
            closed: CancellationToken::new(),
        }
    }

    /// The connection, if there is one right now.
    pub(super) fn live_connection(&self) -> Option<Arc<Connection>> {
        let attempt = self.attempt.lock().clone()?;
        let connection = attempt.now_or_never()?.ok()?;
        connection.is_alive().then_some(connection)
    }

    pub(super) fn has_failed_to_start(&self) -> bool {
        matches!(self.attempt.lock().clone().and_then(FutureExt::now_or_never), Some(Err(_)))
    }

    /// The connection, made anew if the server has gone or hangs.
    pub(super) async fn connection(self: &Arc<Self>) -> Result<Arc<Connection>, String> {
        if let Some(connection) = self.live_connection()
            && connection.health.hangs().await
            && connection.abandon()
        {
            self.report("it stopped answering, and is started again");
        }
        self.ensure_started().await
    }

    /// Concurrent callers share one attempt, which outlives them.
    async fn ensure_started(self: &Arc<Self>) -> Result<Arc<Connection>, String> {
        self.first_start.get_or_init(Instant::now);
        let attempt = {
            let mut slot = self.attempt.lock();
            if slot.as_ref().is_some_and(is_over) {
                *slot = None;
            }
            let attempt = slot.get_or_insert_with(|| {
                let task = tokio::spawn(self.clone().start());
                task.map(|outcome| outcome.unwrap_or_else(|error| Err(error.to_string()))).boxed().shared()
            });
            attempt.clone()
        };
        attempt.await
    }

    /// The connection for a list, which neither retries a failed start nor waits past `limit` from the first.
    pub(super) async fn connection_within(self: &Arc<Self>, limit: Duration) -> Option<Arc<Connection>> {
        let deadline = *self.first_start.get_or_init(Instant::now) + limit;
        let connection =
            if self.has_failed_to_start() { None } else { timeout_at(deadline, self.ensure_started()).await.ok() };
        let connection = connection.and_then(Result::ok);
        if connection.is_none() {
            self.was_missed.store(true, Ordering::Release);
        }
        connection
    }

    /// Starts the server if it never was, and waits for that until `limit` has passed since.
    pub(super) async fn await_first_start(self: &Arc<Self>, limit: Duration) {
        let deadline = *self.first_start.get_or_init(Instant::now) + limit;
        if self.instructions.get().is_none() && !self.has_failed_to_start() {
            timeout_at(deadline, self.ensure_started()).await.ok();
        }
    }

    async fn start(self: Arc<Self>) -> Result<Arc<Connection>, String> {
        let explain_the_wait = async {
            tokio::time::sleep(QUIET_WAIT).await;
            let name = &self.entry.name;
            let seconds = self.entry.response_timeout().as_secs();
            self.inbox
                .notifier
                .print(Diagnostic::new(format_args!("Waiting for the MCP server `{name}`, up to {seconds} s.")));
            self.closed.cancelled().await;
        };
        let connected = tokio::select! {
            biased;
            () = self.closed.cancelled() => None,
            connected = connect(&self.entry, &self.host, &self.inbox) => Some(connected),
            () = explain_the_wait => None,
        };
        let connection = match connected {
            Some(Ok(connection)) => Arc::new(connection),
            Some(Err(why)) => return Err(self.report(&why)),
            None => return Err("toolcrib is shutting down".into()),
        };
        self.instructions.get_or_init(|| connection.instructions());
        self.inbox.tools_are_stale.store(true, Ordering::Release);
        if self.was_missed.swap(false, Ordering::AcqRel) {
            // Outside `serve`, nobody listens.
            let _ = self.inbox.events.send(Event::PromptsChanged);
            let _ = self.inbox.events.send(Event::ResourcesChanged);
        }
        let subscriptions = self.subscriptions.lock().clone();
        let receiver = connection.clone();
        tokio::spawn(async move { subscriptions.send(&receiver).await });
        Ok(connection)
    }

    /// Tells the user of a problem with the server, and gives the same words for the model.
    pub(super) fn report(&self, problem: &str) -> String {
        let problem = self.entry.secrets.hide(problem);
        let message = format!("the MCP server `{}` failed: {problem}", self.entry.name);
        *self.last_error.lock() = Some(problem);
        if !self.closed.is_cancelled() {
            let mut diagnostic = Diagnostic::new(&message).of_kind(DiagnosticKind::ServerFailure);
            if let Some(file) = &self.entry.file {
                diagnostic = diagnostic.at(file, None);
            }
            self.inbox.notifier.report(diagnostic);
        }
        message
    }

    pub(super) fn explain(&self, failure: Failure) -> String {
        match failure {
            Failure::Refused(error) => {
                let details = match error.data {
                    None | Some(Value::Null) => String::new(),
                    Some(data) => format!(": {data}"),
                };
                self.entry.secrets.hide(&format!("{} (MCP error {}){details}", error.message, error.code.0))
            }
            Failure::Lost(why) => self.report(&why),
        }
    }

    /// `params` with what a stateless server has to be told on every request.
    pub(super) fn with_log_level(&self, connection: &Connection, mut params: Value) -> Value {
        if connection.is_stateless()
            && let Some(level) = self.subscriptions.lock().log_level
        {
            params["_meta"] = json!({"io.modelcontextprotocol/logLevel": level});
        }
        params
    }

    pub(super) async fn close(&self) {
        self.closed.cancel();
        let attempt = self.attempt.lock().take();
        if let Some(attempt) = attempt
            && let Ok(connection) = attempt.await
        {
            connection.close().await;
        }
    }
}

/// Whether the attempt failed, or its connection has been lost since.
fn is_over(attempt: &Attempt) -> bool {
    match attempt.clone().now_or_never() {
        None => false,
        Some(Ok(connection)) => !connection.is_alive(),
        Some(Err(_)) => true,
    }
}
