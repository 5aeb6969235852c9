//! What a server says unasked: progress, logs, changes and questions.
//!
//! A server does not route these to a caller. So the calls that wait for a response are tracked here, and each message
//! is matched to one of them where that is possible.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rmcp::model::{
    ClientCapabilities, ClientConfig, ClientJsonRpcMessage, ClientNotification, ElicitRequestParams, ElicitResult,
    GetExtensions, GetMeta, Implementation, JsonRpcMessage, ProgressToken, ProtocolVersion, RequestId,
    ServerJsonRpcMessage, ServerNotification,
};
use rmcp::service::RequestContext;
use rmcp::transport::Transport;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use tokio::sync::broadcast;
use toolcrib_core::{Context, Form, Notifier, Progress};

use crate::relay::Event;
use crate::typed;

/// Outlives the connections to its server.
pub(super) struct Inbox {
    pub(super) server: String,
    pub(super) notifier: Notifier,
    pub(super) events: broadcast::Sender<Event>,
    /// The workspace, unless the server is not to be offered it.
    pub(super) root: Option<Value>,
    pub(super) tools_are_stale: AtomicBool,
}

/// The tool calls that wait for their response.
type Calls = HashMap<RequestId, PendingCall>;

struct PendingCall {
    progress_token: Option<ProgressToken>,
    cx: Context,
}

/// The receiving end of one connection. Cloning is cheap.
#[derive(Clone)]
pub(super) struct Listener {
    inbox: Arc<Inbox>,
    calls: Arc<Mutex<Calls>>,
}

impl Listener {
    pub(super) fn new(inbox: Arc<Inbox>) -> Self {
        Self { inbox, calls: Arc::default() }
    }

    /// The result of `roots/list`.
    pub(super) fn roots(&self) -> Value {
        json!({"roots": self.inbox.root.as_slice()})
    }

    /// A server does not say which call its question or log belongs to. With several callers, that is unknown.
    fn only_caller(&self) -> Option<Context> {
        let calls = self.calls.lock();
        let (_, latest) = calls.iter().max_by_key(|(id, _)| match id {
            RequestId::Number(number) => *number,
            _ => 0,
        })?;
        let is_one_task = calls.values().all(|call| call.cx.task_id() == latest.cx.task_id());
        is_one_task.then(|| latest.cx.clone())
    }

    #[expect(deprecated, reason = "servers of the versions before 2026-07-28 log this way")]
    fn on_notification(&self, notification: &ServerNotification) {
        let event = match notification {
            ServerNotification::ProgressNotification(notification) => {
                let step = &notification.params;
                let calls = self.calls.lock();
                if let Some(call) =
                    calls.values().find(|call| call.progress_token.as_ref() == Some(&step.progress_token))
                {
                    let message = step.message.clone().unwrap_or_default();
                    call.cx.progress(Progress::from(message).amount(step.progress, step.total));
                }
                return;
            }
            ServerNotification::ToolListChangedNotification(_) => {
                self.inbox.tools_are_stale.store(true, Ordering::Release);
                self.inbox.notifier.changed();
                return;
            }
            ServerNotification::PromptListChangedNotification(_) => Event::PromptsChanged,
            ServerNotification::ResourceListChangedNotification(_) => Event::ResourcesChanged,
            ServerNotification::ResourceUpdatedNotification(update) => {
                Event::ResourceUpdated(update.params.uri.clone())
            }
            ServerNotification::LoggingMessageNotification(log) => {
                let mut log = log.params.clone();
                log.logger.get_or_insert_with(|| self.inbox.server.clone());
                Event::Log(json!(log), self.only_caller().map(|cx| cx.task_id().to_owned()))
            }
            _ => return,
        };
        // Outside `serve`, nobody listens.
        let _ = self.inbox.events.send(event);
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = json!({"elicitation": {"form": {}}});
        if self.inbox.root.is_some() {
            capabilities["roots"] = json!({});
        }
        let capabilities: ClientCapabilities = typed(capabilities).unwrap_or_default();
        ClientConfig::new(capabilities, Implementation::new("toolcrib", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    #[expect(deprecated, reason = "servers still ask for roots")]
    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<rmcp::model::ListRootsResult, ErrorData> {
        typed(self.roots())
    }

    async fn create_elicitation(
        &self,
        params: ElicitRequestParams,
        request: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let params = json!(params);
        let cx = self.only_caller();
        let answer = request.ct.run_until_cancelled(elicit(&params, cx.as_ref())).await;
        typed(answer.unwrap_or_else(|| json!({"action": "cancel"})))
    }
}

/// Puts a server's form to the user behind `cx`, and gives the result for the server.
pub(super) async fn elicit(params: &Value, cx: Option<&Context>) -> Value {
    let filled = match (cx, params["message"].as_str(), &params["requestedSchema"]) {
        (Some(cx), Some(message), schema @ Value::Object(_)) => {
            cx.fill_in(Form::new(message, schema.clone())).await.ok()
        }
        _ => None,
    };
    match filled {
        Some(Some(content)) => json!({"action": "accept", "content": content}),
        Some(None) => json!({"action": "decline"}),
        None => json!({"action": "cancel"}),
    }
}

/// Sees messages in the order of the wire. rmcp's handlers run in tasks, where a result can overtake its progress.
pub(super) struct ObservedTransport<T> {
    pub(super) inner: T,
    pub(super) listener: Listener,
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for ObservedTransport<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        mut message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        match &mut message {
            JsonRpcMessage::Request(sent) => {
                if let Some(cx) = sent.request.extensions_mut().remove::<Context>() {
                    let progress_token = sent.request.get_meta().get_progress_token();
                    self.listener.calls.lock().insert(sent.id.clone(), PendingCall { progress_token, cx });
                }
            }
            JsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification {
                    self.listener.calls.lock().retain(|id, _| Some(id) != cancelled.params.request_id.as_ref());
                }
            }
            _ => {}
        }
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.inner.receive().await?;
        match &message {
            JsonRpcMessage::Notification(received) => self.listener.on_notification(&received.notification),
            JsonRpcMessage::Response(response) => {
                self.listener.calls.lock().remove(&response.id);
            }
            JsonRpcMessage::Error(error) => self.listener.calls.lock().retain(|id, _| Some(id) != error.id.as_ref()),
            JsonRpcMessage::Request(_) => {}
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
