//! Letting effects through: policy decides, hooks review, and a person is asked if either says so.
//!
//! A call passes the gate with the effects that its tool declares, and again with each that turns up later.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

use super::git_code;
use super::record::record_start;
use super::supervise::panicked;
use super::unblock::{poll_on_other_threads, unblock};
use super::wider::WiderRule;
use crate::effect::ExactEffect;
use crate::{
    Approval, ApprovalRequest, Approver, Arguments, Context, Decision, Effect, Prepared, ResolvedPath, ToolError,
    Verdict,
};

impl Context {
    /// Puts effects that turned up on the way, such as a redirect, to policy and if need be to the approver.
    pub async fn check(&self, effects: impl IntoIterator<Item = Effect>) -> Result<(), ToolError> {
        self.require_running()?;
        admit_more(self, effects.into_iter().collect(), async { None }).await
    }

    /// The same, with `preview` shown in place of the list of effects. It is awaited only if a person is asked.
    pub async fn check_with_preview(
        &self,
        effects: impl IntoIterator<Item = Effect>,
        preview: impl Future<Output = String>,
    ) -> Result<(), ToolError> {
        self.require_running()?;
        admit_more(self, effects.into_iter().collect(), async { Some(preview.await) }).await
    }

    /// Whether the model may be shown a file that the call came across, in a search or for a hint. Nobody is asked.
    pub fn may_read(&self, path: ResolvedPath) -> bool {
        match read_verdict(self, path) {
            Verdict::Allow => true,
            Verdict::Ask => self.caller().approves_all,
            Verdict::Deny => false,
        }
    }

    /// Whether policy denies reading the file, so that not even a person would be asked.
    pub fn denies_read(&self, path: ResolvedPath) -> bool {
        read_verdict(self, path) == Verdict::Deny
    }
}

/// Policy's answer alone. It may block.
pub(super) fn decide(cx: &Context, effects: &[Effect]) -> Decision {
    let git_code = git_code::at_stake(effects, cx);
    let mut history = cx.0.ledger.history.lock();
    let as_a_whole = history.is_admitted_whole.then(|| cx.0.access.approved());
    let access = as_a_whole.as_ref().unwrap_or(&cx.0.access);
    let decision = cx.parts().policy.decide(access, cx.mode(), effects, &git_code);
    history.effects.extend_from_slice(effects);
    history.note(&decision);
    decision
}

/// Policy's `decision`, as strict as the hooks make it.
pub(super) async fn review(
    cx: &Context,
    arguments: &Arguments,
    effects: &[Effect],
    mut decision: Decision,
) -> Decision {
    if cx.is_in_review() {
        return decision;
    }
    for hook in &cx.parts().hooks {
        if decision.verdict == Verdict::Deny {
            break;
        }
        let review = hook.review(arguments, effects, &cx.for_review()).await;
        decision.heed(review, arguments, effects);
    }
    cx.0.ledger.history.lock().note(&decision);
    decision
}

/// Acts on the decision for the effects that the tool declared.
pub(super) async fn admit(
    cx: &Context,
    arguments: &Arguments,
    effects: &[Effect],
    decision: Decision,
) -> Result<(), ToolError> {
    let _ = cx.0.ledger.arguments.set(arguments.clone());
    cx.0.control.require_live()?;
    let approver = approver_needed(cx, &decision)?;
    let _ = cx.0.ledger.declared.set(effects.to_vec());
    if let Some(approver) = approver {
        let mut prepared = unblock(prepare(cx.clone(), arguments.clone())).await;
        let preview = match &mut prepared {
            Ok(prepared) => prepared.preview.take().unwrap_or_else(|| format!("{:#}", arguments.json())),
            Err(error) => format!("The call will change nothing, and tell the model:\n{error}"),
        };
        ask(cx, approver, &decision, effects, preview).await?;
        if let Some(state) = prepared?.state {
            let _ = cx.0.prepared.set(state);
        }
    }
    let mut history = cx.0.ledger.history.lock();
    for effect in effects {
        if effect.is_repeatable() {
            history.admitted.insert(ExactEffect(effect.clone()));
        } else {
            history.admitted_once.push(ExactEffect(effect.clone()));
        }
    }
    history.is_admitted_whole = effects.is_empty();
    Ok(())
}

/// A panic's message may quote a guarded file, so it waits for approval like any other error.
async fn prepare(cx: Context, arguments: Arguments) -> Result<Prepared, ToolError> {
    let prepared = AssertUnwindSafe(cx.0.tool.prepare(&arguments, &cx)).catch_unwind().await;
    prepared.unwrap_or_else(|panic| Err(panicked(&cx.spec().name, &*panic)))
}

/// Judges effects that turned up on the way. `preview` is awaited only if a person is asked.
async fn admit_more(
    cx: &Context,
    mut effects: Vec<Effect>,
    preview: impl Future<Output = Option<String>>,
) -> Result<(), ToolError> {
    cx.0.control.require_live()?;
    {
        let mut history = cx.0.ledger.history.lock();
        effects.retain(|effect| !history.claim(effect));
    }
    if effects.is_empty() {
        return Ok(());
    }
    let decision = poll_on_other_threads(judge_later(cx.clone(), effects.clone())).await;
    if let Some(approver) = approver_needed(cx, &decision)? {
        let list = || effects.iter().map(|effect| effect.describe(cx.workspace())).collect::<Vec<_>>().join("\n");
        let preview = preview.await.unwrap_or_else(list);
        ask(cx, approver, &decision, &effects, preview).await?;
    }
    cx.0.control.require_live()?;
    if effects.iter().any(Effect::is_command) {
        record_start(cx, &effects);
    }
    // What no hook has reviewed is not let through for the tool too.
    if !cx.is_in_review() {
        let repeatable = effects.into_iter().filter(Effect::is_repeatable);
        cx.0.ledger.history.lock().admitted.extend(repeatable.map(ExactEffect));
    }
    Ok(())
}

async fn judge_later(cx: Context, effects: Vec<Effect>) -> Decision {
    let decision = decide(&cx, &effects);
    review(&cx, &arguments_so_far(&cx), &effects, decision).await
}

/// A hook may act before the arguments are valid, and then there are none.
pub(super) fn arguments_so_far(cx: &Context) -> Arguments {
    cx.0.ledger.arguments.get().cloned().unwrap_or_else(|| Arguments::new(serde_json::json!({})))
}

fn read_verdict(cx: &Context, path: ResolvedPath) -> Verdict {
    let holds_it = |effect: &&Effect| matches!(effect, Effect::Read(folder) if path.real().starts_with(folder.real()));
    let admitted_folders = || {
        let history = cx.0.ledger.history.lock();
        history.admitted.iter().map(|exact| &exact.0).filter(holds_it).cloned().collect()
    };
    cx.parts().policy.decide_within(&Effect::Read(path.clone()), admitted_folders, cx.mode())
}

pub(super) fn denial(decision: &Decision) -> ToolError {
    let mut message = format!("Denied: {}.", decision.reason);
    if decision.verdict == Verdict::Ask {
        message.push_str(" That needs approval, and there is nobody to ask.");
    }
    if let Some(remedy) = &decision.remedy {
        message = format!("{message} {remedy}");
    }
    ToolError::denied(message)
}

/// Whom to ask, `None` if the effects may go ahead unasked, or else the denial.
fn approver_needed<'a>(cx: &'a Context, decision: &Decision) -> Result<Option<&'a dyn Approver>, ToolError> {
    let caller = cx.caller();
    let leaves_sandbox = decision.in_question.contains(&Effect::LeaveSandbox);
    match decision.verdict {
        Verdict::Allow => Ok(None),
        Verdict::Deny => Err(denial(decision)),
        Verdict::Ask if caller.approves_all && !leaves_sandbox => Ok(None),
        Verdict::Ask if caller.conversation.approvals.cover(&cx.spec().name, decision) => Ok(None),
        Verdict::Ask => caller.approver.as_deref().map(Some).ok_or_else(|| denial(decision)),
    }
}

pub(super) async fn ask(
    cx: &Context,
    approver: &dyn Approver,
    decision: &Decision,
    effects: &[Effect],
    preview: String,
) -> Result<(), ToolError> {
    let caller = cx.caller();
    let wider_rule =
        decision.ask_rules.as_ref().and_then(|_| WiderRule::covering(&decision.in_question, cx.workspace()));
    let request = ApprovalRequest {
        wider_rule: wider_rule.as_ref().map(WiderRule::to_string),
        is_under_way: cx.lineage().any(|call| call.0.control.admitted.initialized()),
        tool: cx.spec().name.clone(),
        arguments: arguments_so_far(cx),
        effects: effects.to_vec(),
        reason: decision.reason.clone(),
        preview,
    };
    let answer = cx.untimed(approver.approve(&request)).await?;
    for listener in &caller.on_approval {
        listener(&request, &answer);
    }
    match answer {
        Approval::Once => {}
        Approval::Always => caller.conversation.approvals.remember(&request.tool, decision),
        Approval::WiderRule => {
            if let Some(rule) = wider_rule {
                caller.conversation.approvals.remember_rule(rule, decision);
            }
        }
        Approval::NobodyToAsk => return Err(denial(decision)),
        Approval::Deny(None) => return Err(ToolError::denied("The user denied this call.")),
        Approval::Deny(Some(why)) => return Err(ToolError::denied(format_args!("The user denied this call: {why}"))),
    }
    Ok(())
}
