//! Bundles of tools, sources, hooks and prompts.

use std::any::Any;

use async_trait::async_trait;

use crate::{Capability, Registry, SetupError};

/// Adds tools and more to a toolset. The built-in tools are a plugin like any other.
///
/// ```
/// use toolcrib_core::{SetupError, Capability, Plugin, Registry, tool};
///
/// struct Dice;
///
/// impl Plugin for Dice {
///     fn name(&self) -> &str {
///         "dice"
///     }
///
///     fn manifest(&self) -> &[Capability] {
///         &[Capability::Tools]
///     }
///
///     fn setup(&self, registry: &mut Registry<'_>) -> Result<(), SetupError> {
///         registry.tool(tool("roll", "Roll a die.").run(|_: serde_json::Value, _cx| async { Ok(4) }))
///     }
/// }
/// ```
#[async_trait]
pub trait Plugin: Any + Send + Sync {
    /// The name that lists show as the source of its tools.
    fn name(&self) -> &str;

    /// What it registers. Using a capability that is not in here is an error.
    fn manifest(&self) -> &[Capability];

    /// Registers what it has. It starts nothing: that waits until something is needed.
    fn setup(&self, registry: &mut Registry<'_>) -> Result<(), SetupError>;

    /// Ends whatever its tools started.
    async fn shutdown(&self) {}
}
