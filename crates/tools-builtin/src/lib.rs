//! toolcrib's built-in tools: reading, searching and editing files, running commands, fetching pages, and dialogue.
//!
//! They keep the Cline SDK's names and argument shapes, so prompts and models made for it work unchanged.

#[cfg(feature = "catalog")]
mod catalog;
mod dialogue;
mod edit;
mod paths;
pub mod raw;
mod read;
mod reading;
mod saved;
mod search;
mod seen;
mod shell;
#[cfg(feature = "web")]
mod web;

use std::sync::atomic::Ordering;

use toolcrib_core::{Capability, Plugin, Registry, SetupError};
use toolcrib_host::Host;
use toolcrib_host::SavedOutput;

/// The plugin with all the built-in tools. They act through the toolset's [`Host`].
///
/// With `Builtins::default()` and no host, nothing is stored: **edits cannot be undone**, and long output is not saved.
#[derive(Clone, Default)]
pub struct Builtins {
    has_no_index: bool,
}

impl Builtins {
    /// Sets whether repeated searches of a large tree build an index in memory. With the feature `index`, they do.
    #[must_use]
    pub fn search_index(mut self, is_enabled: bool) -> Self {
        self.has_no_index = !is_enabled;
        self
    }
}

impl Plugin for Builtins {
    fn name(&self) -> &str {
        "builtin"
    }

    fn manifest(&self) -> &[Capability] {
        &[Capability::Tools, Capability::Hooks, Capability::Folders]
    }

    fn setup(&self, registry: &mut Registry<'_>) -> Result<(), SetupError> {
        let host = Host::of_toolset(registry);
        let saved_output = SavedOutput::of(&host, registry.workspace());
        if let Some(saved) = &saved_output {
            registry.readable_folder(saved.folder())?;
            registry.output_store(saved::Store(saved.clone()))?;
        }
        registry.tool(read::ReadFiles::new())?;
        registry.state::<search::Searches>().wants_index.store(!self.has_no_index, Ordering::Relaxed);
        registry.tool(search::search_codebase())?;
        registry.tool(edit::editor())?;
        registry.tool(edit::apply_patch())?;
        registry.tool(shell::RunCommands::new(saved_output, host.sandbox().map(toolcrib_host::Sandbox::summary)))?;
        registry.fallback_tool(shell::job_tool())?;
        #[cfg(feature = "web")]
        registry.tool(web::FetchWebContent::new())?;
        #[cfg(feature = "catalog")]
        registry.tool(catalog::find_tools()).and(registry.tool(catalog::call_tool()))?;
        registry.tool(dialogue::ask_question())?;
        registry.tool(dialogue::submit_and_exit())
    }
}
