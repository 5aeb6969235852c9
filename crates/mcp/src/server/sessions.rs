//! The sessions of the HTTP server.
//!
//! rmcp runs each session, but its own table has no bound and keeps every result for a minute. Many clients never close
//! a session, so here the idlest makes room, and a result is let go once it has been delivered.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Poll, ready};
use std::time::{Duration, Instant};

use futures_util::{Stream, stream};
use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, GetExtensions, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::WorkerTransport;
use rmcp::transport::streamable_http_server::session::local::{
    LocalSessionHandle, LocalSessionManagerError as Error, SessionConfig, SessionTransport,
    StreamableHttpMessageReceiver, create_local_session,
};
use rmcp::transport::streamable_http_server::session::{ServerSseMessage, SessionId, SessionManager};
use toolcrib_core::{CancellationToken, Toolset};
use uuid::Uuid;

use super::order::Queue;
use super::shutdown::SessionEnd;

const MAX_SESSIONS: usize = 256;
/// A session that is silent for longer is closed, and its client has to start another.
const SESSION_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// What was written to a socket may still be lost with it, so the latest results can be asked for again.
const MAX_DELIVERED: usize = 4;

pub(super) struct Sessions {
    toolset: Toolset,
    open: Mutex<HashMap<SessionId, Arc<Session>>>,
    delivered: Delivered,
}

struct Session {
    handle: LocalSessionHandle,
    queue: Queue,
    last_used: Mutex<Instant>,
    running_calls: AtomicUsize,
    ended: CancellationToken,
}

impl Sessions {
    pub(super) fn new(toolset: Toolset) -> Self {
        Self { toolset, open: Mutex::default(), delivered: Delivered::default() }
    }

    /// The session, which counts as used.
    fn get(&self, id: &SessionId) -> Result<Arc<Session>, Error> {
        let session = self.open.lock().get(id).cloned().ok_or_else(|| Error::SessionNotFound(id.clone()))?;
        session.touch();
        Ok(session)
    }

    fn add(&self, id: SessionId, session: Session) {
        let mut open = self.open.lock();
        if open.len() >= MAX_SESSIONS
            && let Some(idlest) = open.values().min_by_key(|session| session.activity()).cloned()
        {
            open.remove(idlest.handle.id());
            tokio::spawn(async move { idlest.close().await });
        }
        open.insert(id, Arc::new(session));
    }
}

impl Session {
    fn touch(&self) {
        *self.last_used.lock() = Instant::now();
    }

    /// Orders sessions from the idlest to the busiest.
    fn activity(&self) -> (bool, Instant) {
        let is_working = self.running_calls.load(Ordering::Relaxed) > 0;
        (is_working, *self.last_used.lock())
    }

    /// Gives a message that has just arrived what the handler needs to know of its session.
    fn admit(self: &Arc<Self>, message: &mut ClientJsonRpcMessage) {
        self.queue.admit(message);
        let end = SessionEnd(self.ended.clone());
        match message {
            JsonRpcMessage::Request(sent) if matches!(sent.request, ClientRequest::CallToolRequest(_)) => {
                let extensions = sent.request.extensions_mut();
                extensions.insert(end);
                extensions.insert(Arc::new(RunningCall::new(self.clone())));
            }
            JsonRpcMessage::Notification(sent) => {
                sent.notification.extensions_mut().insert(end);
            }
            _ => {}
        }
    }

    async fn close(&self) {
        self.ended.cancel();
        // It fails only if the session has ended by itself.
        self.handle.close().await.ok();
    }
}

/// Counts a call for as long as its request lives, even if the client has hung up.
struct RunningCall(Arc<Session>);

impl RunningCall {
    fn new(session: Arc<Session>) -> Self {
        session.running_calls.fetch_add(1, Ordering::Relaxed);
        Self(session)
    }
}

impl Drop for RunningCall {
    fn drop(&mut self) {
        self.0.touch();
        self.0.running_calls.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A request's stream of events, which rmcp keeps so that it can be resumed.
struct Channel {
    session: Weak<Session>,
    id: u64,
}

/// The latest channels that were sent to their end, oldest first.
#[derive(Clone, Default)]
struct Delivered(Arc<Mutex<VecDeque<Channel>>>);

impl Delivered {
    fn push(&self, channel: Channel) {
        let mut channels = self.0.lock();
        channels.push_back(channel);
        if channels.len() > MAX_DELIVERED
            && let Some(oldest) = channels.pop_front()
            && let Some(session) = oldest.session.upgrade()
        {
            tokio::spawn(async move { session.handle.close_request_wise_channel(oldest.id).await.ok() });
        }
    }

    /// The events of a request. Its channel is pushed if the client stays until after the response.
    fn track(
        self,
        session: Weak<Session>,
        mut receiver: StreamableHttpMessageReceiver,
    ) -> impl Stream<Item = ServerSseMessage> {
        let mut is_answered = false;
        stream::poll_fn(move |cx| {
            let event = ready!(receiver.inner.poll_recv(cx));
            if let Some(event) = &event {
                let message = event.message.as_deref();
                is_answered |= matches!(message, Some(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)));
            } else if is_answered && let Some(id) = receiver.http_request_id.take() {
                self.push(Channel { session: session.clone(), id });
            }
            Poll::Ready(event)
        })
    }
}

fn events(mut receiver: StreamableHttpMessageReceiver) -> impl Stream<Item = ServerSseMessage> {
    stream::poll_fn(move |cx| receiver.inner.poll_recv(cx))
}

impl SessionManager for Sessions {
    type Error = Error;
    type Transport = SessionTransport;

    async fn create_session(&self) -> Result<(SessionId, SessionTransport), Error> {
        let id = SessionId::from(Uuid::new_v4().to_string());
        let mut config = SessionConfig::default();
        config.keep_alive = Some(SESSION_LIFETIME);
        let (handle, worker) = create_local_session(id.clone(), config);
        let session = Session {
            handle,
            queue: Queue::new(self.toolset.clone()),
            last_used: Mutex::new(Instant::now()),
            running_calls: AtomicUsize::new(0),
            ended: CancellationToken::new(),
        };
        self.add(id.clone(), session);
        Ok((id, WorkerTransport::spawn(worker)))
    }

    async fn initialize_session(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<ServerJsonRpcMessage, Error> {
        Ok(self.get(id)?.handle.initialize(message).await?)
    }

    async fn has_session(&self, id: &SessionId) -> Result<bool, Error> {
        Ok(self.get(id).is_ok())
    }

    /// rmcp calls this when the client deletes the session, and also when it has expired.
    async fn close_session(&self, id: &SessionId) -> Result<(), Error> {
        let session = self.open.lock().remove(id);
        if let Some(session) = session {
            session.close().await;
        }
        Ok(())
    }

    async fn create_stream(
        &self,
        id: &SessionId,
        mut message: ClientJsonRpcMessage,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Error> {
        let session = self.get(id)?;
        session.admit(&mut message);
        let receiver = session.handle.establish_request_wise_channel().await?;
        session.handle.push_message(message, receiver.http_request_id).await?;
        Ok(self.delivered.clone().track(Arc::downgrade(&session), receiver))
    }

    async fn accept_message(&self, id: &SessionId, mut message: ClientJsonRpcMessage) -> Result<(), Error> {
        let session = self.get(id)?;
        session.admit(&mut message);
        Ok(session.handle.push_message(message, None).await?)
    }

    async fn create_standalone_stream(
        &self,
        id: &SessionId,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Error> {
        Ok(events(self.get(id)?.handle.establish_common_channel().await?))
    }

    async fn resume(
        &self,
        id: &SessionId,
        last_event_id: String,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Error> {
        let last_event = last_event_id.parse()?;
        Ok(events(self.get(id)?.handle.resume(last_event).await?))
    }
}
