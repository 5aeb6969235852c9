//! The hooks and rules of a file's Cline plugins. `runtime/plugins.js` is the other end.
//!
//! A hook may be a guard. So one that fails refuses the call, or withholds its result, and none can loosen policy.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use serde::Deserialize;
use serde_json::{Value, json};
use toolcrib_core::{
    Arguments, Caller, Content, Context, Diagnostic, Effect, ErrorKind, Hook, Output, PromptSource, Review, Scope,
    State, ToolError, ToolResult, async_trait,
};

use crate::bundle::{Module, call_fields};
use crate::job;
use crate::tool::output_of;

/// It is less than `serve` waits for all rules, so that a slow one costs only its own file's.
const TIME_FOR_RULES: Duration = Duration::from_secs(5);
const ATTACHMENTS_DROPPED: &str =
    "[A plugin has replaced this result, so its images and other attachments are left out.]";

/// What a file's hooks made of a call.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    /// The reason, which may be empty.
    refusal: Option<String>,
    input: Option<Value>,
    result: Option<NewResult>,
    /// A person is to decide.
    asks: bool,
    /// For the model, after the result.
    notes: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NewResult {
    output: Value,
    is_error: bool,
}

/// What each plugin's `beforeTool` leaves for the later stages of a call.
#[derive(Default)]
struct Pending(Mutex<HashMap<String, Passed>>);

struct Passed {
    at: Instant,
    asks: bool,
    notes: Vec<String>,
}

impl State for Pending {}

impl Pending {
    fn by_plugin(&self) -> MutexGuard<'_, HashMap<String, Passed>> {
        self.0.lock()
    }
}

/// Where the hooks of a Cline plugin run.
#[async_trait]
pub trait HookRunner: Send + Sync + 'static {
    /// What messages call the plugin. No other has the same name.
    fn name(&self) -> String;

    /// Answers `{kind, call, tool, input, result, durationMs}` with `{refusal, input, result, asks, notes}`.
    async fn run(&self, request: Value, cx: &Context) -> Result<Value, ToolError>;
}

#[async_trait]
impl HookRunner for Arc<Module> {
    fn name(&self) -> String {
        self.pool.folder.workspace.shorten(&self.file).display().to_string()
    }

    async fn run(&self, mut request: Value, _cx: &Context) -> Result<Value, ToolError> {
        request["owner"] = self.label().into();
        let _turn = self.pool.hook_turn.lock().await;
        send(self, request).await
    }
}

/// The `beforeTool` and `afterTool` of a Cline plugin, as a [`Hook`].
pub struct PluginHooks {
    /// Where they run.
    pub runner: Box<dyn HookRunner>,
    /// Whether it has a `beforeTool`.
    pub has_before: bool,
    /// Whether it has an `afterTool`.
    pub has_after: bool,
}

impl PluginHooks {
    fn plugin(&self) -> String {
        format!("the plugin {}", self.runner.name())
    }

    async fn request(&self, kind: &str, arguments: &Value, cx: &Context) -> Value {
        let spec = cx.spec();
        let (name, input) = if job::is_called(cx).await {
            (job::SHOWN_NAME, job::shown_arguments(arguments))
        } else {
            (spec.name.as_str(), arguments.clone())
        };
        json!({
            "kind": kind,
            "call": call_fields(cx),
            "tool": {"name": name, "description": spec.description, "inputSchema": spec.input_schema()},
            "input": input,
        })
    }

    /// The error is a clause that says why the call may not go on.
    async fn ask(&self, request: Value, cx: &Context) -> Result<Answer, String> {
        let failed = |error: String| format!("a hook of {} failed: {error}", self.plugin());
        let answer = self.runner.run(request, cx).await.map_err(|error| failed(error.to_string()))?;
        let answer: Answer = serde_json::from_value(answer).map_err(|error| failed(error.to_string()))?;
        match answer.refusal.as_deref() {
            None => Ok(answer),
            Some("") => Err(format!("{} refuses this call.", self.plugin())),
            Some(reason) => Err(format!("{} refuses this call: {reason}", self.plugin())),
        }
    }
}

#[async_trait]
impl Hook for PluginHooks {
    async fn before(&self, arguments: &mut Value, cx: &Context) -> Result<(), ToolError> {
        let denied = |why: &str| ToolError::denied(format_args!("Denied: {why}"));
        let mut answer = Answer::default();
        if self.has_before {
            let request = self.request("beforeTool", arguments, cx).await;
            answer = self.ask(request, cx).await.map_err(|why| denied(&why))?;
        }
        if let Some(input) = answer.input {
            if job::is_called(cx).await {
                let replaced = job::replace_input(arguments, &input);
                replaced.map_err(|why| denied(&format!("{} has changed the input, but {why}", self.plugin())))?;
            } else {
                *arguments = input;
            }
        }
        let pending = cx.state::<Pending>(Scope::Call);
        let mut by_plugin = pending.by_plugin();
        // It runs twice if a later hook rewrites the call.
        let has_asked = by_plugin.get(&self.runner.name()).is_some_and(|passed| passed.asks);
        let passed = Passed { at: Instant::now(), asks: answer.asks || has_asked, notes: answer.notes };
        by_plugin.insert(self.runner.name(), passed);
        Ok(())
    }

    async fn review(&self, _arguments: &Arguments, _effects: &[Effect], cx: &Context) -> Review {
        let pending = cx.state::<Pending>(Scope::Call);
        let asks = pending.by_plugin().get(&self.runner.name()).is_some_and(|passed| passed.asks);
        if asks { Review::Ask(format!("{} wants it approved", self.plugin())) } else { Review::Pass }
    }

    async fn after(&self, arguments: &Arguments, result: &mut ToolResult, cx: &Context) {
        let passed = cx.state::<Pending>(Scope::Call).by_plugin().remove(&self.runner.name());
        let (duration, mut notes) = passed.map(|passed| (passed.at.elapsed(), passed.notes)).unwrap_or_default();
        if self.has_after {
            let mut request = self.request("afterTool", arguments.json(), cx).await;
            request["result"] = json!({"output": as_shown(&result.output), "isError": result.is_error()});
            request["durationMs"] = json!(duration.as_secs_f64() * 1000.0);
            match self.ask(request, cx).await {
                Ok(answer) => {
                    if let Some(new) = answer.result {
                        replace(result, new);
                    }
                    notes.extend(answer.notes);
                }
                Err(why) => {
                    let message = format!("The tool has run, but its result is withheld, because {why}");
                    *result = ToolError::failed(message).into();
                }
            }
        }
        result.output.content.extend(notes.into_iter().map(Content::Text));
    }
}

/// The text that a model would read, so that a hook can hide any of it. If that is just JSON, the value.
fn as_shown(output: &Output) -> Value {
    let text = output.text();
    match &output.structured {
        Some(value) if serde_json::to_string(value).is_ok_and(|json| json == text) => value.clone(),
        _ => text.into(),
    }
}

fn replace(result: &mut ToolResult, new: NewResult) {
    let old = std::mem::replace(&mut result.output, output_of(new.output));
    result.output.keep = old.keep;
    if result.output.structured.is_none() {
        result.output.structured = restructured(&old, &result.output.text());
    }
    // The hook has not seen them, and may have meant to withhold everything.
    if old.content.iter().any(|block| block.as_text().is_none()) {
        result.output.content.push(Content::Text(ATTACHMENTS_DROPPED.into()));
    }
    result.error = match result.error {
        None if new.is_error => Some(ErrorKind::Failed),
        Some(ErrorKind::Failed) if !new.is_error => None,
        // A denial or a timeout stays one, whatever a hook says.
        unchanged => unchanged,
    };
    result.ends_run &= !result.is_error();
}

/// The structured form of `old`, made anew from the text that a hook has made of it. MCP clients refuse a result that
/// lacks one if its tool has an output schema, and the old one still has what the hook hid.
fn restructured(old: &Output, text: &str) -> Option<Value> {
    let fields = old.structured.as_ref()?.as_object()?;
    // SDKs wrap a plain text as `{"result": …}`.
    if let (1, Some((name, value))) = (fields.len(), fields.iter().next())
        && *value == old.text()
    {
        return Some(json!({name: text}));
    }
    // After a summary, the JSON has the last line.
    let candidates = [text, text.lines().last()?];
    candidates.into_iter().find_map(|json| serde_json::from_str(json).ok().filter(Value::is_object))
}

pub(crate) struct Rules(pub(crate) Arc<Module>);

#[derive(Deserialize)]
struct Rule {
    text: String,
    needs_tool: Option<String>,
}

impl Rules {
    /// A rule may be a function, so they are asked for each time.
    async fn current(&self) -> Result<Vec<Rule>, ToolError> {
        let request = json!({"kind": "rules", "owner": self.0.label()});
        let too_slow = |_| ToolError::failed(format_args!("they take more than {TIME_FOR_RULES:?}"));
        let rules = tokio::time::timeout(TIME_FOR_RULES, send(&self.0, request)).await.map_err(too_slow)??;
        Ok(serde_json::from_value(rules)?)
    }
}

#[async_trait]
impl PromptSource for Rules {
    async fn instructions(&self, caller: &Caller) -> Option<String> {
        let rules = self.current().await.unwrap_or_else(|error| {
            let problem = Diagnostic::new(format_args!("its rules are left out: {error}")).at(&self.0.file, None);
            self.0.pool.folder.notifier.report(problem);
            Vec::new()
        });
        let mut texts = Vec::new();
        for Rule { text, needs_tool } in rules {
            let applies = match needs_tool {
                Some(name) => caller.tool(&name).await.is_some(),
                None => true,
            };
            if applies && !text.is_empty() {
                texts.push(text);
            }
        }
        (!texts.is_empty()).then(|| texts.join("\n\n"))
    }
}

async fn send(module: &Module, request: Value) -> Result<Value, ToolError> {
    module.request(request, None).await?.map_err(|failure| module.error(failure))
}
