//! The notifications that one client is due.
//!
//! All clients share one toolset and one channel of events from the bridged servers. Each picks its part here, so that
//! it hears only of its own subscriptions, and not of the logs of another client's calls.

use std::collections::HashSet;

use parking_lot::Mutex;
use rmcp::model::ServerNotification;
use serde_json::{Value, json};
use tokio::sync::broadcast::{Receiver, error::RecvError};
use toolcrib_core::{Caller, Changes, Secrets};

use super::bridged::relay_of;
use crate::relay::{Event, Relay, severity};
use crate::typed;

/// What a client wants to hear of, beside changes to lists.
#[derive(Default)]
pub(super) struct NotificationFilter {
    /// The least severity. Without it, the client gets no logs.
    pub(super) logs: Option<usize>,
    pub(super) resources: HashSet<String>,
}

pub(super) struct Notifications {
    changes: Option<Changes>,
    events: Option<Receiver<Event>>,
    task: String,
    secrets: Secrets,
}

impl Notifications {
    /// All that happens from now on.
    pub(super) fn of(caller: &Caller) -> Self {
        Self { changes: Some(caller.toolset().changes()), ..Self::of_servers(caller) }
    }

    /// Only what the bridged servers say.
    pub(super) fn of_servers(caller: &Caller) -> Self {
        Self {
            changes: None,
            events: relay_of(caller).map(Relay::events),
            task: caller.task_id().to_owned(),
            secrets: caller.toolset().secrets().clone(),
        }
    }

    /// Waits for something to happen, and gives the notifications about it, if any.
    pub(super) async fn next(&mut self, filter: &Mutex<NotificationFilter>) -> Vec<ServerNotification> {
        let changed = |list: &str| json!({"method": format!("notifications/{list}/list_changed")});
        let change = async {
            self.changes.as_mut()?.next().await;
            Some(())
        };
        let messages: Vec<Value> = tokio::select! {
            Some(()) = change => vec![changed("tools"), changed("prompts")],
            Some(event) = async { Some(self.events.as_mut()?.recv().await) } => match event {
                Ok(Event::PromptsChanged) => vec![changed("prompts")],
                Ok(Event::ResourcesChanged) => vec![changed("resources")],
                Err(RecvError::Lagged(_)) => vec![changed("prompts"), changed("resources")],
                Ok(Event::ResourceUpdated(uri)) if filter.lock().resources.iter().any(|own| uri.starts_with(own)) => {
                    vec![json!({"method": "notifications/resources/updated", "params": {"uri": uri}})]
                }
                Ok(Event::Log(mut log, task))
                    if task.as_ref().is_none_or(|task| *task == self.task)
                        && filter.lock().logs.is_some_and(|least| severity(&log["level"]) >= least) =>
                {
                    self.secrets.mask_json(&mut log);
                    vec![json!({"method": "notifications/message", "params": log})]
                }
                Ok(_) => Vec::new(),
                Err(RecvError::Closed) => std::future::pending().await,
            },
            else => std::future::pending().await,
        };
        messages.into_iter().filter_map(|message| typed(message).ok()).collect()
    }
}
