//! Judging a host that a sandboxed program wants to reach.
//!
//! Letting it through widens the sandbox, so this is stricter than the [gate](super::gate): only an `allow` rule or a
//! person does it, and neither an auto-approved tool nor `approve_all`. A program may outlive its call, or have none.
//! So each host is on record by itself, and nothing in here keeps a call or a toolset alive.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use super::gate;
use super::unblock::poll_on_other_threads;
use crate::context::Call;
use crate::toolset::Parts;
use crate::{CallRecord, Caller, Context, Decision, Diagnostic, Effect, ErrorKind, Registry, ToolError, Verdict};

/// Decides which hosts one program may reach.
#[derive(Clone, Debug)]
pub struct NetGate {
    toolset: Arc<OnceLock<Weak<Parts>>>,
    call: Option<Weak<Call>>,
    /// What the log has in place of a tool's name.
    name: String,
    /// `None` for a program that serves every mode.
    mode: Option<Arc<str>>,
    task_id: Arc<str>,
    author: Option<String>,
    record_id: String,
}

impl NetGate {
    /// For a command of this call. While the call lasts, its person may be asked.
    pub fn of_call(cx: &Context) -> Self {
        let mut gate = Self::of_caller(cx.caller()).named(&cx.spec().name);
        gate.call = Some(Arc::downgrade(&cx.0));
        gate.record_id = format!("{}/net", cx.call_id());
        gate
    }

    /// For a program that goes by the rules of this caller's mode.
    pub fn of_caller(caller: &Caller) -> Self {
        Self {
            mode: Some(caller.mode.clone()),
            task_id: caller.task_id.clone(),
            author: caller.author().map(str::to_owned),
            ..Self::of(&caller.toolset.0)
        }
    }

    /// For a program that serves all of a toolset's callers, and so reaches only what every mode allows.
    pub fn of_toolset(registry: &Registry<'_>) -> Self {
        Self::of(registry.parts)
    }

    fn of(parts: &Parts) -> Self {
        let record_id = format!("{}/net", crate::random_id());
        Self {
            toolset: parts.itself.clone(),
            call: None,
            name: String::new(),
            mode: None,
            task_id: "".into(),
            author: None,
            record_id,
        }
    }

    /// Sets what the program is called in the log.
    #[must_use]
    pub fn named(mut self, name: &str) -> Self {
        name.clone_into(&mut self.name);
        self
    }

    /// Whether its toolset has been dropped.
    pub fn is_gone(&self) -> bool {
        self.toolset.get().is_some_and(|parts| parts.strong_count() == 0)
    }

    /// Lets `host` through, or says why not.
    pub async fn admit(&self, host: &str) -> Result<(), String> {
        let parts = self.toolset.get().and_then(Weak::upgrade).ok_or("Its toolset is gone.")?;
        let effect = Effect::net(host);
        let decision = parts.policy.decide_host(&effect, self.mode.as_deref());
        let error = Some(ErrorKind::Cancelled);
        let mut record =
            Record { gate: self, parts: &parts, effects: [effect], decision, error, started: Instant::now() };

        let call = self.call.as_ref().and_then(Weak::upgrade).map(Context::of);
        let outcome = match call {
            Some(cx) if cx.0.control.require_live().is_ok() => admit_in_call(&cx, &mut record).await,
            _ if record.decision.verdict == Verdict::Allow => Ok(()),
            _ => Err(gate::denial(&record.decision)),
        };
        record.error = outcome.as_ref().err().map(ToolError::kind);
        let Err(refusal) = outcome else { return Ok(()) };
        let message = format!("The sandbox refused net({host}). {refusal}");
        // No result will tell of it.
        if self.call.is_none() {
            parts.notifier.report(Diagnostic::new(format_args!("{}: {message}", self.name)));
        }
        Err(message)
    }
}

async fn admit_in_call(cx: &Context, record: &mut Record<'_>) -> Result<(), ToolError> {
    let review = review(cx.clone(), record.effects.clone(), record.decision.clone());
    record.decision = poll_on_other_threads(review).await;
    let (caller, decision) = (cx.caller(), &record.decision);
    match (decision.verdict, caller.approver.as_deref()) {
        (Verdict::Allow, _) => Ok(()),
        (Verdict::Ask, _) if caller.conversation.approvals.cover(&cx.spec().name, decision) => Ok(()),
        (Verdict::Ask, Some(approver)) => {
            let preview = format!("A command in the sandbox waits for {}", record.effects[0].describe(cx.workspace()));
            gate::ask(cx, approver, decision, &record.effects, preview).await
        }
        (Verdict::Ask | Verdict::Deny, _) => Err(gate::denial(decision)),
    }
}

async fn review(cx: Context, effects: [Effect; 1], decision: Decision) -> Decision {
    gate::review(&cx, &gate::arguments_so_far(&cx), &effects, decision).await
}

/// Reports when it is dropped, so that a question that outlasted its command is on record too.
struct Record<'a> {
    gate: &'a NetGate,
    parts: &'a Parts,
    effects: [Effect; 1],
    decision: Decision,
    error: Option<ErrorKind>,
    started: Instant,
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        let record = CallRecord {
            mode: self.gate.mode.as_deref().unwrap_or_default(),
            task_id: &self.gate.task_id,
            author: self.gate.author.as_deref(),
            effects: &self.effects,
            decision: Some(&self.decision),
            error: self.error,
            duration: self.started.elapsed(),
            ..CallRecord::new(&self.parts.workspace, &self.parts.secrets, &self.gate.name, &self.gate.record_id)
        };
        for hook in &self.parts.hooks {
            hook.record(&record);
        }
    }
}
