//! The bridged servers' instructions, prompts, resources, completions and logs. They pass no policy.
//!
//! A prompt's name tells its server, but a resource's URI does not. So a resource goes to the server that lists it or
//! has the best template for it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use rmcp::ErrorData;
use serde_json::{Value, json};
use tokio::sync::broadcast;
use tokio::time::timeout;
use toolcrib_core::text::clip;
use toolcrib_core::{Caller, PromptSource, SOURCE_PATIENCE, async_trait};

use super::connection::{Connection, Failure};
use super::names;
use super::subscriptions::Subscriptions;
use super::upstream::Upstream;
use crate::relay::{Event, LOG_LEVELS, List, Relay, severity};

/// Once one server has a template for a resource, the others have this long to offer a better one.
const BETTER_MATCH_WAIT: Duration = Duration::from_millis(250);
/// The fit of a server that lists the resource itself, or is the only one.
const PERFECT_FIT: usize = usize::MAX;
const MAX_SUBSCRIPTIONS: usize = 10_000;
/// Of one server's instructions, which are paid for on every request.
const MAX_INSTRUCTION_CHARS: usize = 16_000;

#[derive(Clone)]
pub(super) struct Upstreams {
    pub(super) upstreams: Vec<Arc<Upstream>>,
    pub(super) events: broadcast::Sender<Event>,
}

/// A server that is slow or down has no items.
async fn items(list: List, upstream: &Arc<Upstream>) -> Vec<Value> {
    let capability = list.method.split('/').next().unwrap_or_default();
    let items = async {
        let connection =
            upstream.connection_within(SOURCE_PATIENCE).await.filter(|connection| connection.offers(capability))?;
        connection.list(list.method, list.field).await.ok()
    };
    timeout(SOURCE_PATIENCE, items).await.ok().flatten().unwrap_or_default()
}

impl Upstreams {
    /// The server of a prompt, and the name that it has there.
    async fn prompt(&self, name: &str) -> Result<(&Arc<Upstream>, Value), ErrorData> {
        for upstream in self.upstreams.iter().filter(|upstream| names::may_come_from(&upstream.prefix, name)) {
            if !upstream.prefix.is_empty() {
                upstream.connection().await.map_err(|why| ErrorData::internal_error(why, None))?;
            }
            if let Some((_, mut prompt)) = prompts_of(upstream).await.into_iter().find(|(own, _)| own == name) {
                return Ok((upstream, prompt["name"].take()));
            }
        }
        Err(ErrorData::invalid_params(format!("There is no prompt `{}`.", clip(name, 100)), None))
    }

    /// The servers that may have a resource: the one that lists it, else those with the best template for it, else all.
    async fn holders(&self, uri: &str) -> Vec<&Arc<Upstream>> {
        let rate = async |(place, upstream): (usize, &Arc<Upstream>)| (place, self.fit(upstream, uri).await);
        let mut ratings: FuturesUnordered<_> = self.upstreams.iter().enumerate().map(rate).collect();
        let mut fits = BTreeMap::new();
        let mut best = 0;
        while best < PERFECT_FIT {
            let wait = if best > 0 { BETTER_MATCH_WAIT } else { Duration::MAX };
            let Ok(Some((place, fit))) = timeout(wait, ratings.next()).await else { break };
            if let Some(fit) = fit {
                fits.insert(place, fit);
                best = best.max(fit);
            }
        }
        fits.into_iter().filter(|(_, fit)| *fit == best).map(|(place, _)| &self.upstreams[place]).collect()
    }

    /// How much of the start of `uri` the server's best template spells out. `None` if it offers no resources.
    async fn fit(&self, upstream: &Arc<Upstream>, uri: &str) -> Option<usize> {
        let connection = upstream.connection_within(SOURCE_PATIENCE).await?;
        if !connection.offers("resources") {
            return None;
        }
        if self.upstreams.len() == 1 || items(List::RESOURCES, upstream).await.iter().any(|item| item["uri"] == uri) {
            return Some(PERFECT_FIT);
        }
        let templates = items(List::TEMPLATES, upstream).await;
        let starts = templates.iter().filter_map(|template| template["uriTemplate"].as_str()?.split('{').next());
        let longest = starts.filter(|start| uri.starts_with(start)).map(str::len).max();
        Some(longest.unwrap_or_default())
    }
}

#[async_trait]
impl Relay for Upstreams {
    fn events(&self) -> broadcast::Receiver<Event> {
        self.events.subscribe()
    }

    async fn await_starts(&self, limit: Duration) {
        join_all(self.upstreams.iter().map(|upstream| upstream.await_first_start(limit))).await;
    }

    fn instructions(&self) -> Vec<Option<String>> {
        self.upstreams.iter().map(|upstream| instructions(upstream)).collect()
    }

    async fn list(&self, list: List) -> Vec<Value> {
        join_all(self.upstreams.iter().map(|upstream| items(list, upstream))).await.concat()
    }

    async fn prompts(&self) -> Vec<Value> {
        let lists = join_all(self.upstreams.iter().map(prompts_of)).await;
        let mut prompts = Vec::new();
        for (name, mut prompt) in lists.into_iter().flatten() {
            prompt["name"] = name.into();
            prompts.push(prompt);
        }
        prompts
    }

    async fn get_prompt(&self, name: &str, arguments: Value) -> Result<Value, ErrorData> {
        let (upstream, name) = self.prompt(name).await?;
        forward(upstream, "prompts/get", json!({"name": name, "arguments": arguments})).await
    }

    async fn read(&self, uri: &str) -> Result<Value, ErrorData> {
        let mut outcome = Err(no_resource(uri));
        for upstream in self.holders(uri).await {
            outcome = forward(upstream, "resources/read", json!({"uri": uri})).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    /// The servers stay subscribed for good, because other clients may want the same resource.
    async fn subscribe(&self, uri: &str) -> Result<(), ErrorData> {
        let holders = self.holders(uri).await;
        for upstream in &holders {
            let is_new = {
                let resources = &mut upstream.subscriptions.lock().resources;
                if resources.len() == MAX_SUBSCRIPTIONS && !resources.contains(uri) {
                    let message = format!("A server has at most {MAX_SUBSCRIPTIONS} subscriptions.");
                    return Err(ErrorData::invalid_params(message, None));
                }
                resources.insert(uri.to_owned())
            };
            if is_new {
                send_if_connected(upstream, Subscriptions { resources: [uri.to_owned()].into(), log_level: None })
                    .await;
            }
        }
        if holders.is_empty() { Err(no_resource(uri)) } else { Ok(()) }
    }

    /// The servers log as much as any client wants. Each client's share is picked later.
    async fn want_logs(&self, least_severity: usize) {
        let lower_level = async |upstream: &Arc<Upstream>| {
            let log_level = Some(LOG_LEVELS[least_severity]);
            if upstream.subscriptions.lock().log_level.is_none_or(|level| severity(&level.into()) > least_severity) {
                upstream.subscriptions.lock().log_level = log_level;
                send_if_connected(upstream, Subscriptions { log_level, ..Subscriptions::default() }).await;
            }
        };
        join_all(self.upstreams.iter().map(lower_level)).await;
    }

    async fn complete(&self, mut params: Value) -> Option<Result<Value, ErrorData>> {
        let upstream = match params["ref"]["uri"].as_str() {
            Some(uri) => *self.holders(uri).await.first()?,
            None => {
                let (upstream, name) = self.prompt(params["ref"]["name"].as_str()?).await.ok()?;
                params["ref"]["name"] = name;
                upstream
            }
        };
        if !upstream.live_connection()?.offers("completions") {
            return None;
        }
        Some(forward(upstream, "completion/complete", params).await)
    }
}

#[async_trait]
impl PromptSource for Upstreams {
    async fn instructions(&self, _caller: &Caller) -> Option<String> {
        self.await_starts(SOURCE_PATIENCE).await;
        let texts: Vec<String> =
            Relay::instructions(self).into_iter().flatten().filter(|text| !text.is_empty()).collect();
        (!texts.is_empty()).then(|| texts.join("\n\n"))
    }
}

fn instructions(upstream: &Upstream) -> Option<String> {
    let text = upstream.instructions.get()?.trim();
    if text.is_empty() {
        return Some(String::new());
    }
    // The text knows the tools only by the server's own names for them.
    let renaming = match upstream.prefix.as_str() {
        "" => String::new(),
        prefix => format!(", whose tools' names start with `{prefix}` here"),
    };
    let (name, text) = (&upstream.entry.name, clip(text, MAX_INSTRUCTION_CHARS));
    Some(format!("Instructions from the MCP server `{name}`{renaming}:\n{text}"))
}

/// A server's prompts, each with its bridged name.
async fn prompts_of(upstream: &Arc<Upstream>) -> Vec<(String, Value)> {
    let mut prompts = items(List::PROMPTS, upstream).await;
    prompts.retain(|prompt| prompt["name"].is_string());
    let originals: Vec<_> = prompts.iter().filter_map(|prompt| prompt["name"].as_str()).collect();
    names::assign(&upstream.prefix, &originals).into_iter().zip(prompts).collect()
}

async fn send_if_connected(upstream: &Upstream, subscriptions: Subscriptions) {
    if let Some(connection) = upstream.live_connection() {
        timeout(SOURCE_PATIENCE, subscriptions.send(&connection)).await.ok();
    }
}

async fn forward(upstream: &Arc<Upstream>, method: &str, params: Value) -> Result<Value, ErrorData> {
    let failed = |why: String| ErrorData::internal_error(why, None);
    let connection: Arc<Connection> = upstream.connection().await.map_err(failed)?;
    let answer = timeout(upstream.entry.response_timeout(), connection.request(method, params, None)).await;
    match answer.unwrap_or_else(|_| Err(Failure::Lost(upstream.entry.timeout_message()))) {
        Ok(result) => Ok(result),
        Err(Failure::Refused(error)) => {
            Err(ErrorData::new(error.code, upstream.entry.secrets.hide(&error.message), None))
        }
        Err(lost) => Err(failed(upstream.explain(lost))),
    }
}

fn no_resource(uri: &str) -> ErrorData {
    ErrorData::resource_not_found(format!("No server has the resource {}.", clip(uri, 200)), None)
}
