//! Telling hooks and `tracing` that a call has started, and how it ended.

use std::sync::atomic::Ordering;

use tracing::Span;
use tracing::field::{Empty, display};

use crate::context::Origin;
use crate::{CallRecord, Context, Decision, Effect, ErrorKind, Listing, text};

const MAX_NAME_CHARS: usize = 100;

/// Reports when it is dropped, so that a call whose future is dropped is on record too.
pub(super) struct Recorder<'a> {
    origin: &'a Origin,
    name: &'a str,
    pub(super) span: Span,
    /// Set once the name has been resolved.
    pub(super) cx: Option<Context>,
    pub(super) error: Option<ErrorKind>,
}

impl<'a> Recorder<'a> {
    pub(super) fn start(origin: &'a Origin, name: &'a str) -> Self {
        let (mode, task, call) = (origin.caller.mode(), origin.caller.task_id(), &*origin.call_id);
        let span = tracing::info_span!("tool_call", tool = name, mode, task, call, decision = Empty, outcome = Empty);
        Self { origin, name, span, cx: None, error: Some(ErrorKind::Cancelled) }
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        if let Some(cx) = &self.cx {
            cx.0.control.is_over.store(true, Ordering::Release);
        }
        let history = self.cx.as_ref().map(|cx| cx.0.ledger.history.lock());
        let name = text::clip(self.name, MAX_NAME_CHARS);
        let tool = self.cx.as_ref().map_or(&*name, |cx| &cx.spec().name);
        let effects = history.as_ref().map_or(&[][..], |history| &history.effects);
        let decision = history.as_ref().and_then(|history| history.decision.as_ref());
        let searches = self.cx.as_ref().map(|cx| cx.0.searches.lock().clone()).unwrap_or_default();
        // A command that ends later no longer finds its place among them.
        let commands = self.cx.as_ref().map(|cx| std::mem::take(&mut *cx.0.commands.lock())).unwrap_or_default();
        let record = CallRecord {
            searches: &searches,
            commands: &commands,
            acts_elsewhere: effects.is_empty() && self.cx.as_ref().is_some_and(has_run_in_the_open_world),
            error: self.error,
            ..record_of(self.origin, tool, effects, decision)
        };
        self.span.record("decision", record.decision.map(|decision| display(decision.verdict)));
        self.span.record("outcome", display(record.outcome()));
        for hook in &self.origin.caller.toolset.0.hooks {
            hook.record(&record);
        }
    }
}

/// A tool that extends or calls another leaves it to that one to say what happens.
fn has_run_in_the_open_world(cx: &Context) -> bool {
    let spec = cx.spec();
    let acts_itself = spec.extends.is_none() && spec.listing != Listing::WhenDeferring;
    spec.open_world && !spec.read_only && acts_itself && cx.0.control.executed_with.get().is_some()
}

pub(super) fn record_start(cx: &Context, effects: &[Effect]) {
    let decision = cx.0.ledger.history.lock().decision.clone();
    let record = record_of(&cx.0.origin, &cx.spec().name, effects, decision.as_ref());
    for hook in &cx.parts().hooks {
        hook.record_start(&record);
    }
}

fn record_of<'a>(
    origin: &'a Origin,
    tool: &'a str,
    effects: &'a [Effect],
    decision: Option<&'a Decision>,
) -> CallRecord<'a> {
    let caller = &origin.caller;
    CallRecord {
        mode: caller.mode(),
        task_id: caller.task_id(),
        task_text: caller.task_text.as_deref(),
        author: caller.author(),
        effects,
        decision,
        duration: origin.started.elapsed(),
        ..CallRecord::new(caller.toolset.workspace(), caller.toolset.secrets(), tool, &origin.call_id)
    }
}
