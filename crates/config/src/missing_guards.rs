//! The plugins that guarded calls while the project was trusted, and are not loaded now.
//!
//! A guard is code, so no copy of it can go on in its place as a config's limits do. And nobody can tell which calls it
//! would refuse. So all are refused, until the user decides anew.

use std::collections::BTreeSet;

use serde_json::Value;
use toolcrib_core::{Context, Diagnostic, Hook, ToolError, ToolsetBuilder, async_trait};

use crate::Settings;
use crate::project::LAPSE_STEP;
use crate::trust::Trust;

impl Settings {
    pub(crate) fn with_missing_guards(&self, builder: ToolsetBuilder) -> ToolsetBuilder {
        let names = Vec::from_iter(self.missing_guards());
        if names.is_empty() {
            return builder;
        }
        let reason = format!(
            "the project has changed since it was trusted, so these plugins cannot guard calls, and no tool runs: {}",
            names.join(", ")
        );
        let notice = Diagnostic::new(&reason).with_users_step(LAPSE_STEP);
        builder.diagnostic(notice).hook(RefuseAll { reason })
    }

    fn missing_guards(&self) -> BTreeSet<String> {
        if self.layers.switch(|config| config.custom_tools.enabled) == Some(false) {
            return BTreeSet::new();
        }
        let mut folders = self.project.lapsed_tool_folders();
        // The lapsed config may be what switched the user's own tools on.
        if self.layers.with(Trust::Lapsed).any(|file| file.config.custom_tools.enabled == Some(true)) {
            folders.extend(
                self.tool_folders().into_iter().filter(|folder| folder.remedy.is_some()).map(|folder| folder.path),
            );
        }
        let unloaded = folders.iter().flat_map(|folder| self.project.guards_in(folder));
        let guards = unloaded.chain(self.project.lost_guards());
        guards.map(|guard| self.project.workspace().shorten(&guard).display().to_string()).collect()
    }
}

struct RefuseAll {
    reason: String,
}

#[async_trait]
impl Hook for RefuseAll {
    async fn before(&self, _arguments: &mut Value, _cx: &Context) -> Result<(), ToolError> {
        Err(ToolError::denied(format_args!(
            "Denied: {}. Only the user can change that; `toolcrib doctor` shows them how.",
            self.reason
        )))
    }
}
