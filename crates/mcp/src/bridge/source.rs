//! One server's tools, as a source of a toolset.
//!
//! The list is kept until the server says that it has changed, or is restarted. A server that has failed is tried again
//! in the background, so that it does not slow down every list.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};
use toolcrib_core::text::clip;
use toolcrib_core::{Tool, ToolSource, async_trait};

use super::connection::Failure;
use super::tool::BridgedTool;
use super::upstream::Upstream;
use super::{mend, names};

/// After this long, a list has a server that failed tried again, without waiting for it.
const RETRY_AFTER: Duration = Duration::from_secs(30);
/// Of a tool's name in a message.
const MAX_NAME_CHARS: usize = 100;

type Table = Arc<HashMap<String, Arc<dyn Tool>>>;

/// Cloning is cheap.
#[derive(Clone)]
pub(super) struct Source {
    pub(super) upstream: Arc<Upstream>,
    listed: Arc<Listed>,
}

#[derive(Default)]
struct Listed {
    /// The last list. It stays while the server is down, so that a call can restart it.
    table: Mutex<Table>,
    failed_at: Mutex<Option<Instant>>,
    /// Whether the last fetch worked. It is locked while the server is asked.
    is_listed: tokio::sync::Mutex<bool>,
}

impl Source {
    pub(super) fn new(upstream: Upstream) -> Self {
        Self { upstream: Arc::new(upstream), listed: Arc::default() }
    }

    fn table(&self) -> Table {
        self.listed.table.lock().clone()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.listed.failed_at.lock().is_some()
    }

    /// Asks the server for its tools, unless the last list still holds. A task finishes what a caller gives up.
    async fn refresh(&self) {
        if self.listed.is_listed.try_lock().is_ok_and(|is_listed| self.is_current(*is_listed)) {
            return;
        }
        let this = self.clone();
        let asked_at = Instant::now();
        let refresh = async move {
            let mut is_listed = this.listed.is_listed.lock().await;
            let has_just_failed = this.listed.failed_at.lock().is_some_and(|at| at > asked_at);
            if this.is_current(*is_listed) || has_just_failed {
                return;
            }
            let table = this.fetch().await;
            *is_listed = table.is_some();
            let Some(table) = table else {
                *this.listed.failed_at.lock() = Some(Instant::now());
                return;
            };
            *this.listed.table.lock() = table;
            let had_failed = this.listed.failed_at.lock().take().is_some();
            if had_failed {
                this.upstream.inbox.notifier.changed();
            }
        };
        tokio::spawn(refresh).await.ok();
    }

    fn is_current(&self, is_listed: bool) -> bool {
        is_listed && !self.upstream.inbox.tools_are_stale.load(Ordering::Acquire)
    }

    async fn fetch(&self) -> Option<Table> {
        let upstream = &self.upstream;
        let connection = upstream.connection().await.ok()?;
        upstream.inbox.tools_are_stale.store(false, Ordering::Release);
        let listed = timeout(upstream.entry.response_timeout(), connection.list("tools/list", "tools")).await;
        let tools = match listed.unwrap_or_else(|_| Err(Failure::Lost(upstream.entry.timeout_message()))) {
            Ok(tools) => tools,
            Err(Failure::Refused(_)) if !connection.offers("tools") => Vec::new(),
            Err(Failure::Refused(error)) => {
                upstream.report(&format!("it does not list its tools: {}", error.message));
                return None;
            }
            Err(Failure::Lost(why)) => {
                upstream.report(&why);
                return None;
            }
        };
        // A repeated page repeats its tools.
        let tools: BTreeMap<_, _> =
            tools.into_iter().filter_map(|tool| Some((tool["name"].as_str()?.to_owned(), tool))).collect();
        let originals: Vec<&str> = tools.keys().map(String::as_str).collect();
        let names = names::assign(&upstream.prefix, &originals);
        let mut table = HashMap::<String, Arc<dyn Tool>>::new();
        for (name, (original, json)) in names.into_iter().zip(tools) {
            if mend::needs_task(&json) {
                self.report_left_out(&original);
                continue;
            }
            let tool = BridgedTool::new(name.clone(), original, json, upstream.clone());
            table.insert(name, Arc::new(tool));
        }
        Some(Arc::new(table))
    }

    fn report_left_out(&self, tool: &str) {
        let Upstream { entry, inbox, .. } = &*self.upstream;
        if entry.enables(tool) {
            let warning = format!(
                "its tool `{}` is left out, because toolcrib cannot call a tool as a task; `excludeTools` silences this",
                clip(tool, MAX_NAME_CHARS)
            );
            inbox.notifier.report(entry.warning(&warning));
        }
    }

    async fn current(&self) -> Table {
        let failed_at = *self.listed.failed_at.lock();
        match failed_at {
            None => self.refresh().await,
            Some(at) if at.elapsed() > RETRY_AFTER => {
                let this = self.clone();
                tokio::spawn(async move { this.refresh().await });
            }
            Some(_) => {}
        }
        self.table()
    }
}

#[async_trait]
impl ToolSource for Source {
    fn may_own(&self, name: &str) -> bool {
        names::may_come_from(&self.upstream.prefix, name)
    }

    async fn tools(&self, _mode: &str) -> Vec<Arc<dyn Tool>> {
        self.current().await.values().cloned().collect()
    }

    async fn find(&self, name: &str, _mode: &str) -> Option<Arc<dyn Tool>> {
        // Without a prefix, the call is most likely meant for another source.
        if self.has_failed() && !self.upstream.prefix.is_empty() && !self.table().contains_key(name) {
            self.refresh().await;
        }
        self.current().await.get(name).cloned()
    }

    fn why_missing(&self, _name: &str) -> Option<String> {
        let error = self.upstream.last_error.lock().clone().filter(|_| self.has_failed())?;
        Some(format!("The MCP server `{}` failed: {error}", self.upstream.entry.name))
    }

    async fn shutdown(&self) {
        self.upstream.close().await;
    }
}
