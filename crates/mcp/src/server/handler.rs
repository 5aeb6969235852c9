//! The answers to a client's requests. Nothing here depends on the transport.
//!
//! One handler serves every protocol version. Where a call needs its user, a client with a session is sent a request. A
//! stateless one cannot be, so its call is suspended until it comes back.
#![expect(deprecated, reason = "clients of the versions before 2026-07-28 subscribe and log this way")]

use std::convert::Infallible;
use std::sync::{Arc, Once};
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CompleteRequestParams, CompleteResult, CustomRequest, CustomResult,
    DiscoverResult, ErrorCode, GetPromptRequestParams, GetPromptResponse, Implementation, InitializeRequestParams,
    InitializeResult, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult,
    PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ServerConfig,
    ServerNotification, SetLevelRequestParams, SubscribeRequestParams, SubscriptionFilter, UnsubscribeRequestParams,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::json;
use toolcrib_core::{Caller, Content, Format, Lifespan, SOURCE_PATIENCE, ToolError, ToolInfo, ToolResult};

use super::bridged::{DueInstructions, masked, relay_of};
use super::call::{Call, Turn};
use super::extension::Extended;
use super::instructions::Instructions;
use super::notifications::{NotificationFilter, Notifications};
use super::order::Place;
use super::shutdown::{SessionEnd, Shutdown};
use super::suspended::{Fingerprint, SuspendedCalls};
use super::{clients, prompts};
use crate::relay::{List, Relay, severity};
use crate::typed;

/// How long the handshake waits for the bridged servers' instructions, from when they were started.
const INSTRUCTIONS_WAIT: Duration = Duration::from_secs(1);

type Request = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

pub(super) struct Handler {
    caller: Caller,
    instructions: Instructions,
    /// Those of the bridged servers that were too slow for the handshake. They go out with a result.
    late_instructions: Mutex<DueInstructions>,
    /// So does what the client would have cut off.
    surplus_instructions: Mutex<Option<String>>,
    shutdown: Shutdown,
    suspended: SuspendedCalls,
    /// Gathered from the start, so that nothing is lost before the client is ready to hear of it.
    notifications: Mutex<Option<Notifications>>,
    filter: Mutex<NotificationFilter>,
    watch_session: Once,
    extended: Option<Extended>,
}

impl Handler {
    pub(super) fn new(
        caller: Caller,
        instructions: Instructions,
        shutdown: Shutdown,
        suspended: SuspendedCalls,
    ) -> Self {
        let notifications = Mutex::new(Some(Notifications::of(&caller)));
        Self {
            caller,
            instructions,
            late_instructions: Mutex::default(),
            surplus_instructions: Mutex::default(),
            shutdown,
            suspended,
            notifications,
            filter: Mutex::default(),
            watch_session: Once::new(),
            extended: None,
        }
    }

    pub(super) fn extended(self, extended: Option<Extended>) -> Self {
        Self { extended, ..self }
    }

    fn relay(&self) -> Result<&dyn Relay, ErrorData> {
        relay_of(&self.caller).ok_or_else(|| ErrorData::resource_not_found("No MCP server is bridged.", None))
    }

    /// The server's own instructions, and those of the bridged servers that start in time.
    async fn all_instructions(&self, client: Option<Implementation>) -> Option<String> {
        let mut bridged = DueInstructions::default();
        if let Ok(relay) = self.relay() {
            relay.await_starts(INSTRUCTIONS_WAIT).await;
            bridged = DueInstructions::all(relay);
        }
        let texts: Vec<String> = self
            .instructions
            .text
            .iter()
            .map(|text| self.caller.masked(text))
            .chain(bridged.take(&self.caller))
            .collect();
        *self.late_instructions.lock() = bridged;
        let mut all = texts.join("\n\n");
        *self.surplus_instructions.lock() = client.and_then(|client| clients::split_off_surplus(&client, &mut all));
        Some(all).filter(|all| !all.is_empty())
    }

    /// An item that is not what the protocol says costs only itself.
    async fn bridged<T: DeserializeOwned>(&self, list: List) -> Vec<T> {
        let Ok(relay) = self.relay() else { return Vec::new() };
        relay.list(list).await.into_iter().filter_map(|item| masked(Ok(item), &self.caller).ok()).collect()
    }

    /// Waits for another server, unless the client gives up.
    async fn unless_cancelled<T>(&self, request: &Request, work: impl Future<Output = T>) -> Result<T, ErrorData> {
        let outcome = self.shutdown.calls.run_until_cancelled(request.ct.run_until_cancelled(work)).await.flatten();
        outcome.ok_or_else(|| ErrorData::internal_error("The request ended before the answer was ready.", None))
    }

    /// Has the conversation end with the HTTP session that `request` came in, if there is one.
    fn end_with_session(&self, request: &Request) {
        let Some(SessionEnd(ended)) = request.extensions.get() else { return };
        self.watch_session.call_once(|| {
            let (ended, caller) = (ended.clone(), self.caller.clone());
            tokio::spawn(async move {
                ended.cancelled().await;
                caller.end().await;
            });
        });
    }

    /// Over HTTP a caller is stateless, until it turns out to have a session.
    fn conversation(&self, request: &Request) -> Caller {
        let mut caller = self.caller.clone();
        if let Some(client) = request.client_info().filter(|_| caller.author().is_none()) {
            caller = caller.named(&client.name);
        }
        if let Some(patience) = caller.patience().or_else(|| clients::patience(&request.client_info()?)) {
            caller = caller.giving_up_after(patience);
        }
        if self.watch_session.is_completed() { caller.lasting(Lifespan::Conversation) } else { caller }
    }

    /// Waits for the edits that arrived before `request`. It is false if the call is cancelled first.
    async fn await_turn(&self, request: &Request) -> bool {
        let Some(place) = place_of(request) else { return true };
        let turn = self.caller.until_cancelled(place.turn.cancelled());
        matches!(self.unless_cancelled(request, turn).await, Ok(Some(())))
    }

    /// Runs a call until it ends or is suspended. Either way the request is over, which frees its place in the queue.
    async fn drive(&self, params: CallToolRequestParams, request: &Request) -> Result<CallToolResponse, ErrorData> {
        if !self.await_turn(request).await {
            return response(&ToolError::cancelled().into());
        }
        let has_user = can_elicit(request);
        let is_stateless = request.protocol_version().is_some_and(|version| !version.has_initialize());
        let fingerprint = (is_stateless && has_user).then(|| Fingerprint::of(&params));
        let mut call = match &params.request_state {
            Some(state) => self.suspended.resume(state, &params)?,
            None => Call::start(&self.conversation(request), params, has_user, self.shutdown.calls.child_token()),
        };
        loop {
            match (call.advance(request).await, fingerprint) {
                (Turn::Done(mut result), _) => {
                    // Nobody reads the result of a cancelled request.
                    if !request.ct.is_cancelled() {
                        let addendum = self.instructions.take_addendum().await;
                        let late = self.late_instructions.lock().take(&self.caller);
                        let surplus = self.surplus_instructions.lock().take();
                        result
                            .output
                            .content
                            .extend(surplus.into_iter().chain(addendum).chain(late).map(Content::Text));
                    }
                    return response(&result);
                }
                (Turn::Ask(elicitation), Some(fingerprint)) => {
                    return Ok(self.suspended.suspend(call, elicitation, fingerprint).into());
                }
                (Turn::Ask(elicitation), None) => elicitation.send(request).await,
            }
        }
    }

    /// A stateless client gets logs only during a request that asks for them.
    async fn log_during(&self, request: &Request, least_severity: usize) -> Infallible {
        let filter = Mutex::new(NotificationFilter { logs: Some(least_severity), ..NotificationFilter::default() });
        let mut notifications = Notifications::of_servers(&self.caller);
        loop {
            for notification in notifications.next(&filter).await {
                if matches!(notification, ServerNotification::LoggingMessageNotification(_)) {
                    request.peer.send_notification(notification).await.ok();
                }
            }
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = json!({"tools": {"listChanged": true}, "prompts": {"listChanged": true}});
        if self.relay().is_ok() {
            capabilities["resources"] = json!({"listChanged": true, "subscribe": true});
            capabilities["completions"] = json!({});
            capabilities["logging"] = json!({});
        }
        if let Some(extended) = &self.extended {
            capabilities["experimental"] = extended.extension.capabilities();
        }
        ServerConfig::new(typed(capabilities).unwrap_or_default())
            .with_server_info(Implementation::new("toolcrib", env!("CARGO_PKG_VERSION")))
    }

    async fn initialize(
        &self,
        params: InitializeRequestParams,
        request: Request,
    ) -> Result<InitializeResult, ErrorData> {
        request.peer.set_peer_info(params.clone());
        let mut info = self.negotiate_initialize(&params)?;
        info.instructions = self.all_instructions(Some(params.client_info)).await;
        Ok(info)
    }

    async fn discover(&self, request: Request) -> Result<DiscoverResult, ErrorData> {
        let mut info = self.get_info();
        info.instructions = self.all_instructions(request.client_info()).await;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn list_tools(&self, _: Page, request: Request) -> Result<ListToolsResult, ErrorData> {
        let tools = self.unless_cancelled(&request, self.caller.tools_within(SOURCE_PATIENCE)).await?;
        let tools = self.caller.offered(tools);
        let has_user = can_elicit(&request);
        let offered = tools.iter().map(ToolInfo::spec).filter(|spec| !spec.ends_run && (has_user || !spec.needs_user));
        let definitions = offered.map(|spec| typed(spec.definition(Format::Mcp)));
        Ok(ListToolsResult::with_all_items(definitions.collect::<Result<_, _>>()?))
    }

    async fn call_tool(&self, params: CallToolRequestParams, request: Request) -> Result<CallToolResponse, ErrorData> {
        self.end_with_session(&request);
        let (Some(level), Ok(relay)) = (request.meta.log_level(), self.relay()) else {
            return self.drive(params, &request).await;
        };
        let least_severity = severity(&json!(level));
        // An edit must not hold up the queue for a slow server.
        if !place_of(&request).is_some_and(|place| place.is_edit) {
            relay.want_logs(least_severity).await;
        }
        tokio::select! {
            biased;
            never = self.log_during(&request, least_severity) => match never {},
            response = Box::pin(self.drive(params, &request)) => response,
        }
    }

    async fn on_custom_request(&self, custom: CustomRequest, request: Request) -> Result<CustomResult, ErrorData> {
        let Some(extended) = &self.extended else {
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, custom.method, None));
        };
        let cancellation = self.shutdown.calls.child_token();
        extended.answer(custom, &request, self.conversation(&request), cancellation).await.map(CustomResult)
    }

    async fn list_prompts(&self, _: Page, request: Request) -> Result<ListPromptsResult, ErrorData> {
        self.unless_cancelled(&request, prompts::list(&self.caller)).await.map(ListPromptsResult::with_all_items)
    }

    async fn get_prompt(
        &self,
        params: GetPromptRequestParams,
        request: Request,
    ) -> Result<GetPromptResponse, ErrorData> {
        self.unless_cancelled(&request, prompts::get(&self.caller, &params)).await?.map(Into::into)
    }

    async fn list_resources(&self, _: Page, request: Request) -> Result<ListResourcesResult, ErrorData> {
        self.unless_cancelled(&request, self.bridged(List::RESOURCES)).await.map(ListResourcesResult::with_all_items)
    }

    async fn list_resource_templates(
        &self,
        _: Page,
        request: Request,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        self.unless_cancelled(&request, self.bridged(List::TEMPLATES))
            .await
            .map(ListResourceTemplatesResult::with_all_items)
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        request: Request,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let resource = self.unless_cancelled(&request, self.relay()?.read(&params.uri)).await?;
        masked::<ReadResourceResult>(resource, &self.caller).map(Into::into)
    }

    async fn subscribe(&self, params: SubscribeRequestParams, request: Request) -> Result<(), ErrorData> {
        self.unless_cancelled(&request, self.relay()?.subscribe(&params.uri)).await??;
        self.filter.lock().resources.insert(params.uri);
        Ok(())
    }

    async fn unsubscribe(&self, params: UnsubscribeRequestParams, _: Request) -> Result<(), ErrorData> {
        self.filter.lock().resources.remove(&params.uri);
        Ok(())
    }

    async fn complete(&self, params: CompleteRequestParams, request: Request) -> Result<CompleteResult, ErrorData> {
        let Ok(relay) = self.relay() else { return Ok(CompleteResult::default()) };
        let params = json!({"ref": params.r#ref, "argument": params.argument, "context": params.context});
        match self.unless_cancelled(&request, relay.complete(params)).await? {
            Some(completion) => masked(completion, &self.caller),
            None => Ok(CompleteResult::default()),
        }
    }

    async fn set_level(&self, params: SetLevelRequestParams, request: Request) -> Result<(), ErrorData> {
        let least_severity = severity(&json!(params.level));
        self.filter.lock().logs = Some(least_severity);
        let Ok(relay) = self.relay() else { return Ok(()) };
        self.unless_cancelled(&request, relay.want_logs(least_severity)).await
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        // A client that says `initialized` twice still hears of a change once.
        let Some(mut notifications) = self.notifications.lock().take() else { return };
        let announce = async {
            loop {
                for notification in notifications.next(&self.filter).await {
                    context.peer.send_notification(notification).await.ok();
                }
            }
        };
        let session = context.extensions.get::<SessionEnd>();
        let ended = session.map_or(&self.shutdown.input, |session| &session.0);
        tokio::select! {
            () = announce => {}
            () = ended.cancelled() => {}
        }
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        // rmcp narrows this to the capabilities in `get_info`.
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut notifications = Notifications::of(&self.caller);
        let announce = async {
            let resources = subscription.accepted().resource_subscriptions.clone().unwrap_or_default();
            if let Ok(relay) = self.relay() {
                for uri in &resources {
                    relay.subscribe(uri).await.ok();
                }
            }
            let filter = Mutex::new(NotificationFilter { logs: None, resources: resources.into_iter().collect() });
            loop {
                for notification in notifications.next(&filter).await {
                    // The sink refuses what the client did not ask for.
                    subscription.sink().send(notification).await.ok();
                }
            }
        };
        tokio::select! {
            () = announce => {}
            () = self.shutdown.input.cancelled() => {}
            () = subscription.cancelled() => {}
        }
        Ok(())
    }
}

fn place_of(request: &Request) -> Option<&Arc<Place>> {
    request.extensions.get()
}

fn response(result: &ToolResult) -> Result<CallToolResponse, ErrorData> {
    typed(result.to(Format::Mcp, "")).map(CallToolResponse::Complete)
}

/// Whether the client can show its user a form. One that names no kind of elicitation means forms.
fn can_elicit(request: &Request) -> bool {
    let elicitation = request.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    elicitation.is_some_and(|kinds| kinds.form.is_some() || kinds.url.is_none())
}
