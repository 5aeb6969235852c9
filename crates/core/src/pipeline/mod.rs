//! The one path that every call takes:
//!
//! `resolve name → repair → before-hooks → validate → effects → policy → revise → review → prepare → approval →
//! execute → after-hooks → mask → cap`
//!
//! Everything from repair to execute is one task, which [`supervise`] puts under the timeout and cancellation.

mod approvals;
mod cap;
mod command_log;
mod control;
mod execute;
mod gate;
pub(crate) mod git_code;
mod judge;
mod ledger;
mod locks;
mod lookup;
mod mask;
mod net_gate;
mod record;
mod repair;
mod supervise;
mod unblock;
mod validate;
mod wider;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::Value;
use tracing::Instrument;

pub(crate) use self::approvals::Approvals;
pub use self::command_log::OpenCommand;
pub(crate) use self::control::Control;
pub(crate) use self::ledger::Ledger;
pub(crate) use self::locks::WriteLocks;
pub use self::net_gate::NetGate;
use self::record::Recorder;
use self::supervise::{Stage, supervise};
use self::unblock::unblock;
use crate::context::{Origin, Purpose};
use crate::{
    Arguments, Caller, Content, Context, Diagnostic, ErrorKind, Explanation, Tool, ToolError, ToolResult, Verdict,
};

impl Caller {
    /// Calls a tool. `arguments` is a JSON object, or the text that a model wrote for one.
    pub async fn call(&self, name: &str, arguments: impl Into<Value>) -> ToolResult {
        run(Origin::new(self, None, Purpose::Run), name, arguments.into()).await
    }

    /// Calls a tool that is not in the toolset, so that no model can reach it. Policy, hooks and the log go by its name.
    pub async fn call_unlisted(&self, tool: impl Tool, arguments: impl Into<Value>) -> ToolResult {
        let name = tool.spec().name.clone();
        let origin = Origin { unlisted: Some(Arc::new(tool)), ..Origin::new(self, None, Purpose::Run) };
        run(origin, &name, arguments.into()).await
    }

    /// Tells what policy would say to a call, without making it. A bad name or bad arguments are an error.
    ///
    /// Nothing that has an effect runs, so no [hook](crate::Hook) does: a call may still be changed or refused by one.
    pub async fn explain(&self, name: &str, arguments: impl Into<Value>) -> Result<Explanation, ToolError> {
        let cx = lookup::resolve(&Origin::new(self, None, Purpose::Explain), name).await?;
        supervise(&cx, Stage::Call, unblock(explanation(cx.clone(), arguments.into()))).await
    }
}

impl Context {
    /// Calls another tool through the whole pipeline, under that tool's policy. Calls nest at most 8 deep.
    ///
    /// The result is for the calling tool and not for a model, so it is not capped.
    pub async fn call(&self, name: &str, arguments: impl Into<Value>) -> ToolResult {
        if let Err(refusal) = self.require_running() {
            return refusal.into();
        }
        run(Origin::new(self.caller(), Some(self), Purpose::Run), name, arguments.into()).await
    }
}

async fn run(origin: Origin, name: &str, arguments: Value) -> ToolResult {
    let Origin { caller, parent, unlisted, .. } = &origin;
    // Before the call, which may remove a `.env` file, and after it, when there may be a new one.
    let secrets = caller.toolset.secrets();
    secrets.refresh();
    let mut recorder = Recorder::start(&origin, name);
    let stages = stages(&origin, name, arguments, &mut recorder.cx).instrument(recorder.span.clone());
    let mut result = match AssertUnwindSafe(stages).catch_unwind().await {
        Ok(result) => result.unwrap_or_else(ToolResult::from),
        Err(panic) => supervise::panicked(name, &*panic).into(),
    };
    recorder.error = result.error;
    if let Some(cx) = &recorder.cx {
        cx.0.state.end().await;
    }
    result.tool = name.to_owned();
    if !recorder.cx.as_ref().is_some_and(|cx| cx.spec().read_only) {
        secrets.refresh();
    }
    if let Some(warning) = secrets.take_warning() {
        caller.toolset.0.notifier.report(Diagnostic::new(warning));
    }
    if parent.is_none() {
        mask::mask_output(&mut result.output, secrets);
    }
    // A nested call's result, and the outcome of a run, are for a program and for no model.
    if parent.is_none() && !result.ends_run {
        let masked = |notice: String| secrets.mask(&notice).into_owned();
        for notice in recorder.cx.iter().flat_map(|cx| cx.0.state.take_notices()) {
            result.output.add_line(masked(notice));
        }
        let output_schema = recorder.cx.as_ref().and_then(|cx| cx.spec().output_schema.as_ref());
        cap::cap(&mut result.output, output_schema, caller.toolset.0.output_store.as_ref()).await;
        // These wait for a result that a model is sure to read.
        if result.error != Some(ErrorKind::Cancelled) && unlisted.is_none() {
            let notices = caller.conversation.state.take_notices();
            result.output.content.extend(notices.into_iter().map(masked).map(Content::Text));
        }
    }
    result
}

/// The pipeline up to policy, without the hooks, whose code may do anything.
async fn explanation(cx: Context, raw: Value) -> Result<Explanation, ToolError> {
    if !cx.0.access.is_enabled() {
        return Ok(Explanation { decision: gate::decide(&cx, &[]), effects: Vec::new(), hooks: Vec::new() });
    }
    let (arguments, effects) = judge::examine(&cx, raw)?;
    let decision = gate::decide(&cx, &effects);
    let mut hooks = Vec::new();
    if decision.verdict != Verdict::Deny {
        hooks.extend(cx.parts().hooks.iter().filter_map(|hook| hook.explain(&arguments, &effects, &cx)));
    }
    Ok(Explanation { decision, effects, hooks })
}

async fn stages(
    origin: &Origin,
    name: &str,
    raw: Value,
    resolved: &mut Option<Context>,
) -> Result<ToolResult, ToolError> {
    let cx = resolved.insert(lookup::resolve(origin, name).await?);
    if !cx.0.access.is_enabled() {
        return Err(gate::denial(&gate::decide(cx, &[])));
    }
    let outcome = supervise(cx, Stage::Call, judge_and_execute(cx.clone(), raw)).await;
    let Some(arguments) = cx.0.control.executed_with.get() else { return outcome };
    let result = outcome.unwrap_or_else(ToolResult::from);
    after_hooks(cx, arguments.clone(), result).await
}

async fn judge_and_execute(cx: Context, raw: Value) -> Result<ToolResult, ToolError> {
    let judging = judge::judge(cx.clone(), raw);
    let is_quick = cx.spec().is_quick_to_judge && !has_active_hooks(&cx);
    let (arguments, effects, decision) = if is_quick { judging.await? } else { unblock(judging).await? };
    mask::refuse_stand_ins(&cx, &arguments, &effects)?;
    gate::admit(&cx, &arguments, &effects, decision).await?;
    mask::learn_files_read(&cx, &effects);
    let output = execute::execute(&cx, &arguments, &effects).await?;
    Ok(ToolResult { ends_run: cx.spec().ends_run, ..output.into() })
}

fn has_active_hooks(cx: &Context) -> bool {
    cx.parts().hooks.iter().any(|hook| !hook.only_records())
}

/// A hook may be there to hide secrets, so a result that the hooks have not finished with is not shown.
async fn after_hooks(cx: &Context, arguments: Arguments, mut result: ToolResult) -> Result<ToolResult, ToolError> {
    if !has_active_hooks(cx) {
        return Ok(result);
    }
    let own_cx = cx.clone();
    let run_hooks = async move {
        for hook in own_cx.parts().hooks.iter().rev() {
            hook.after(&arguments, &mut result, &own_cx).await;
        }
        Ok(result)
    };
    supervise(cx, Stage::AfterHooks, unblock(run_hooks)).await.map_err(|mut error| {
        let note = "The tool itself has run, but a hook after it did not finish, so its result is withheld.";
        error.output.content.push(Content::Text(note.into()));
        error
    })
}
