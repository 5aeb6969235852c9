//! The hooks of the program's plugins, which run in the program. `sdk/typescript/src/plugin.ts` is the other end.

use serde::Deserialize;
use serde_json::Value;
use toolcrib::mcp::Link;
use toolcrib::{Context, Hook, ToolError, async_trait};
use toolcrib_js::{HookRunner, PluginHooks};

/// A plugin, and which hooks it has.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Guard {
    name: String,
    before: bool,
    after: bool,
}

impl Guard {
    pub(super) fn hook(&self) -> impl Hook + use<> {
        PluginHooks { runner: Box::new(self.clone()), has_before: self.before, has_after: self.after }
    }
}

#[async_trait]
impl HookRunner for Guard {
    fn name(&self) -> String {
        format!("`{}`", self.name)
    }

    async fn run(&self, mut request: Value, cx: &Context) -> Result<Value, ToolError> {
        let link = cx.carried::<Link>().ok_or_else(|| ToolError::failed("it sees only calls by `toolcrib/call`"))?;
        request["plugin"] = self.name.as_str().into();
        let answer = link.request("toolcrib/hook", request).await;
        let mut answer = answer.map_err(|failure| ToolError::failed(failure.message))?;
        Ok(answer["value"].take())
    }
}
