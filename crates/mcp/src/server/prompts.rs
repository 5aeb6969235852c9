//! The plugins' prompts, such as skills, and those of the bridged servers, as MCP prompts.
//!
//! Clients show prompts as slash commands. A plugin's prompt comes before a bridged one of the same name.

use rmcp::ErrorData;
use rmcp::model::{GetPromptRequestParams, GetPromptResult, Prompt};
use serde_json::json;
use toolcrib_core::{Caller, text};

use super::bridged::{masked, relay_of};
use crate::typed;

/// The one argument of every plugin's prompt: the words after the slash command.
const WORDS: &str = "args";

pub(super) async fn list(caller: &Caller) -> Vec<Prompt> {
    let arguments = json!([{"name": WORDS, "description": "What to apply it to", "required": false}]);
    let mut prompts = Vec::new();
    for prompt in caller.prompts().await {
        prompts.push(json!({"name": prompt.name, "description": prompt.description, "arguments": arguments}));
    }
    if let Some(relay) = relay_of(caller) {
        prompts.extend(relay.prompts().await);
    }
    prompts.into_iter().filter_map(|prompt| masked(Ok(prompt), caller).ok()).collect()
}

pub(super) async fn get(caller: &Caller, params: &GetPromptRequestParams) -> Result<GetPromptResult, ErrorData> {
    let words = params.arguments.as_ref().and_then(|arguments| arguments.get(WORDS)?.as_str());
    match (caller.render_prompt(&params.name, words.unwrap_or_default()).await, relay_of(caller)) {
        (Some(Ok(message)), _) => {
            typed(json!({"messages": [{"role": "user", "content": {"type": "text", "text": message}}]}))
        }
        (Some(Err(error)), _) => Err(ErrorData::internal_error(error.to_string(), None)),
        (None, Some(relay)) => masked(relay.get_prompt(&params.name, json!(params.arguments)).await, caller),
        (None, None) => {
            Err(ErrorData::invalid_params(format!("There is no prompt `{}`.", text::clip(&params.name, 100)), None))
        }
    }
}
