//! Which request goes where, and those that are about tools.

use serde::Deserialize;
use serde_json::{Value, json};
use toolcrib::mcp::{Extension, Failure, Link};
use toolcrib::{Caller, Format, Setup, async_trait};
use toolcrib_builtin::raw::{path_to_text, text_to_path};

use super::program::{Program, User};
use super::{VERSION, agent, copies, failure_of, history, invalid, name_of, parse, raw, review};

pub(super) struct Methods {
    facts: Value,
    can_ask: bool,
    setup: Setup,
}

impl Methods {
    pub(super) fn new(caller: &Caller, program: &Program, setup: Setup) -> Self {
        let facts = json!({
            "version": VERSION,
            "workspace": path_to_text(caller.toolset().workspace().root()),
            "conversation": caller.task_id(),
        });
        Self { facts, can_ask: program.can_ask, setup }
    }

    /// Lets the calls of one request reach the program.
    fn connect(&self, mut caller: Caller, link: &Link, can_approve: bool) -> Caller {
        let user = User { link: link.clone(), workspace: caller.toolset().workspace().clone() };
        if self.can_ask {
            caller = caller.asker(user.clone());
        }
        if can_approve {
            caller = caller.approver(user);
        }
        caller.carrying(link.clone())
    }
}

#[async_trait]
impl Extension for Methods {
    fn capabilities(&self) -> Value {
        json!({"toolcrib": self.facts})
    }

    async fn answer(
        &self,
        method: &str,
        mut params: Value,
        caller: Caller,
        link: Link,
    ) -> Option<Result<Value, Failure>> {
        let can_approve = params.as_object_mut().and_then(|params| params.remove("can_approve"));
        let caller = self.connect(caller, &link, can_approve == Some(Value::Bool(true)));
        let value = match method.strip_prefix("toolcrib/")? {
            "definitions" => definitions(params, &caller).await,
            "instructions" => Ok(caller.instructions().await.into()),
            "call" => call(params, &caller).await,
            "explain" => explain(params, &caller).await,
            "resolve" => resolve(&params, &caller),
            "review" => review::answer(params, self.setup.clone(), caller, &link).await,
            "agent" => agent::answer(params, caller, &link).await,
            "run" => raw::run(params, caller, &link).await,
            name if raw::FILE_METHODS.contains(&name) => raw::file(name, params, caller).await,
            name if history::METHODS.contains(&name) => {
                history::answer(name, params, &self.setup, caller.toolset(), &link).await
            }
            name if copies::METHODS.contains(&name) => {
                copies::answer(name, params, &self.setup, caller.toolset()).await
            }
            _ => return None,
        };
        Some(value.map(|value| Value::from_iter([("value", value)])))
    }
}

async fn definitions(params: Value, caller: &Caller) -> Result<Value, Failure> {
    let format = params["format"].as_str().unwrap_or_default().parse().map_err(invalid)?;
    Ok(caller.definitions(format).await)
}

#[derive(Deserialize)]
struct Call {
    name: String,
    arguments: Value,
}

async fn call(params: Value, caller: &Caller) -> Result<Value, Failure> {
    let Call { name, arguments } = parse(params)?;
    let result = caller.call(&name, arguments).await;
    Ok(Value::from_iter([
        ("content", result.to(Format::Mcp, "")["content"].take()),
        ("tool", result.tool.into()),
        ("structured", result.output.structured.into()),
        ("error", result.error.map(name_of).into()),
    ]))
}

async fn explain(params: Value, caller: &Caller) -> Result<Value, Failure> {
    let Call { name, arguments } = parse(params)?;
    let explanation = caller.explain(&name, arguments).await.map_err(|error| failure_of(&error))?;
    let effects: Vec<_> = explanation.effects.iter().map(|each| each.describe(caller.toolset().workspace())).collect();
    let decision = explanation.decision;
    Ok(json!({"verdict": decision.verdict.to_string(), "reason": decision.reason, "effects": effects}))
}

/// In a copy, the program sees other files at the same path, so it cannot follow links itself.
fn resolve(params: &Value, caller: &Caller) -> Result<Value, Failure> {
    let path = params["path"].as_str().unwrap_or_default();
    let resolved = caller.toolset().workspace().resolve(text_to_path(path));
    let resolved = resolved.map_err(|error| Failure::new("not_found", format_args!("{path}: {error}")))?;
    Ok(path_to_text(resolved.real()).into())
}
