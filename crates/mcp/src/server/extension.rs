//! Methods beyond MCP's own, for a client that knows them.

use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{CustomNotification, CustomRequest, ErrorCode, RequestId, ServerNotification, ServerRequest};
use rmcp::service::{PeerRequestOptions, RequestContext, ServiceError};
use rmcp::{ErrorData, Peer, RoleServer};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use toolcrib_core::{Caller, CancellationToken, async_trait};

/// JSON-RPC leaves this code to the server.
const FAILED: ErrorCode = ErrorCode(-32000);

/// More methods for a [`Server`](super::Server), on one connection. Their requests run concurrently.
#[async_trait]
pub trait Extension: Send + Sync + 'static {
    /// Its entries in the server's `experimental` capabilities.
    fn capabilities(&self) -> Value;

    /// The result of a request, or `None` if the method is not its own. `caller` is cancelled with the request.
    async fn answer(&self, method: &str, params: Value, caller: Caller, link: Link) -> Option<Result<Value, Failure>>;
}

/// An error of an [`Extension`] or of its client.
#[derive(Clone, Debug)]
pub struct Failure {
    /// A word that programs match on. It travels as `data.kind`.
    pub kind: String,
    /// A sentence for a person or a model.
    pub message: String,
}

impl Failure {
    /// A failure of this kind.
    pub fn new(kind: &str, message: impl std::fmt::Display) -> Self {
        Self { kind: kind.to_owned(), message: message.to_string() }
    }
}

/// A request's way back to its client. What it sends has the request's id in `params.request`.
#[derive(Clone)]
pub struct Link {
    peer: Peer<RoleServer>,
    request: RequestId,
    running: Arc<Mutex<Vec<Running>>>,
}

#[derive(Clone)]
struct Running {
    request: RequestId,
    cancelled: CancellationToken,
    over: CancellationToken,
}

impl Link {
    /// Sends a notification, and waits until it is written.
    pub async fn notify(&self, method: &str, mut params: Value) {
        params["request"] = json!(self.request);
        let notification = ServerNotification::CustomNotification(CustomNotification::new(method, Some(params)));
        // A client that has gone is noticed where its input ends.
        self.peer.send_notification(notification).await.ok();
    }

    /// Sends a request, and gives its result. Dropping the future withdraws it.
    pub async fn request(&self, method: &str, mut params: Value) -> Result<Value, Failure> {
        params["request"] = json!(self.request);
        let request = ServerRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        let (peer, unwanted) = (self.peer.clone(), CancellationToken::new());
        let _withdraw_if_dropped = unwanted.clone().drop_guard();
        let exchange = tokio::spawn(async move {
            let mut sent = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
            match unwanted.run_until_cancelled(&mut sent.rx).await {
                Some(response) => response.unwrap_or(Err(ServiceError::TransportClosed)),
                None => sent.cancel(None).await.and(Err(ServiceError::TransportClosed)),
            }
        });
        match exchange.await.unwrap_or(Err(ServiceError::TransportClosed)) {
            Ok(result) => Ok(json!(result)),
            Err(ServiceError::McpError(error)) => {
                let kind = error.data.as_ref().and_then(|data| data["kind"].as_str());
                Err(Failure::new(kind.unwrap_or("failed"), &error.message))
            }
            Err(error) => Err(Failure::new("failed", error)),
        }
    }

    /// Waits for the other requests that the client has cancelled. It gets no answer to those, so it cannot wait itself.
    pub async fn await_cancelled(&self) {
        let others = self.running.lock().clone();
        for other in others.iter().filter(|other| other.request != self.request && other.cancelled.is_cancelled()) {
            other.over.cancelled().await;
        }
    }
}

/// An extension, with its requests that are not over.
pub(super) struct Extended {
    pub(super) extension: Box<dyn Extension>,
    running: Arc<Mutex<Vec<Running>>>,
}

impl Extended {
    pub(super) fn new(extension: impl Extension) -> Self {
        Self { extension: Box::new(extension), running: Arc::default() }
    }

    pub(super) async fn answer(
        &self,
        CustomRequest { method, params, .. }: CustomRequest,
        request: &RequestContext<RoleServer>,
        caller: Caller,
        cancellation: CancellationToken,
    ) -> Result<Value, ErrorData> {
        let over = CancellationToken::new();
        let _over_on_return = over.clone().drop_guard();
        {
            let mut running = self.running.lock();
            running.retain(|other| !other.over.is_cancelled());
            running.push(Running { request: request.id.clone(), cancelled: request.ct.clone(), over });
        }
        // `cancel_on` forgets a token that has fired, and the caller's own still has to count.
        if caller.is_cancelled() {
            cancellation.cancel();
        }
        let link = Link { peer: request.peer.clone(), request: request.id.clone(), running: self.running.clone() };
        let caller = caller.cancel_on(cancellation.clone());
        let mut answer = self.extension.answer(&method, params.unwrap_or_else(|| json!({})), caller, link);
        let answer = tokio::select! {
            biased;
            () = request.ct.cancelled() => {
                cancellation.cancel();
                answer.await
            }
            answer = &mut answer => answer,
        };
        let answer = answer.ok_or_else(|| ErrorData::new(ErrorCode::METHOD_NOT_FOUND, method.clone(), None))?;
        answer.map_err(|Failure { kind, message }| ErrorData::new(FAILED, message, Some(json!({"kind": kind}))))
    }
}

/// The streams of [`Server::serve_stdio`](super::Server::serve_stdio), for a program that reads the first message itself.
pub fn stdio() -> (impl AsyncRead + Send + Unpin + 'static, impl AsyncWrite + Send + Unpin + 'static) {
    rmcp::transport::io::stdio_pipes()
}
