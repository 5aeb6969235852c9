//! Code that wraps every call.

use async_trait::async_trait;
use serde_json::Value;

use crate::{Arguments, CallRecord, Context, Effect, Review, ToolError, ToolResult};

/// Sees every call of every tool. [`Context::spec`] tells which tool it is.
///
/// Hooks run in the order of registration, and `after` in reverse. They are under the call's timeout and
/// cancellation, and may block. [`Caller::explain`](crate::Caller::explain) runs none of them.
///
/// If a later hook changes the arguments, `before` and `revise` run once more, with the final ones. They may then refuse
/// or ask, and any further change is ignored.
///
/// ```
/// use toolcrib_core::{Arguments, Context, Effect, Hook, Review, async_trait};
///
/// struct AskBeforeManyWrites;
///
/// #[async_trait]
/// impl Hook for AskBeforeManyWrites {
///     async fn review(&self, _: &Arguments, effects: &[Effect], _: &Context) -> Review {
///         match effects.iter().filter(|effect| matches!(effect, Effect::Write(_))).count() {
///             ..10 => Review::Pass,
///             count => Review::Ask(format!("it writes {count} files")),
///         }
///     }
/// }
/// ```
#[async_trait]
pub trait Hook: Send + Sync + 'static {
    /// Runs after repair. It may change the arguments, which are then validated and judged, or refuse the call.
    async fn before(&self, _arguments: &mut Value, _cx: &Context) -> Result<(), ToolError> {
        Ok(())
    }

    /// Sees valid arguments whose effects policy has not denied, before any review. It may give other arguments.
    async fn revise(&self, _arguments: &Arguments, _effects: &[Effect], _cx: &Context) -> Revision {
        Revision::default()
    }

    /// Its line in an [`Explanation`](crate::Explanation), if it has to do with this call. It must have no effect.
    fn explain(&self, _arguments: &Arguments, _effects: &[Effect], _cx: &Context) -> Option<String> {
        None
    }

    /// Sees the effects that policy has not denied, and may make its answer stricter.
    ///
    /// It runs once with the effects that the tool declares, and again for each that turns up later. What the hook
    /// itself does in here passes policy, but no review.
    async fn review(&self, _arguments: &Arguments, _effects: &[Effect], _cx: &Context) -> Review {
        Review::Pass
    }

    /// Runs once the tool has run, well or not, and before the output is capped. It may change the result.
    ///
    /// The after-hooks together get the call's timeout anew. If they do not finish, the result is withheld.
    async fn after(&self, _arguments: &Arguments, _result: &mut ToolResult, _cx: &Context) {}

    /// Whether it has nothing but [`record_start`](Self::record_start) and [`record`](Self::record).
    ///
    /// Saying so spares each call the change of thread that code which may block needs.
    fn only_records(&self) -> bool {
        false
    }

    /// Is told just before a call that may change something starts, and before each command that turns up later.
    ///
    /// `call` has only the effects that are about to happen. If the process is killed, nothing more is heard of it. It
    /// must be quick.
    fn record_start(&self, _call: &CallRecord<'_>) {}

    /// Is told of every call when it is over, also of one that was denied, malformed or abandoned. It must be quick.
    ///
    /// It is also told of each host that a command asks for, and of the end of a command that outlasted its call.
    fn record(&self, _call: &CallRecord<'_>) {}
}

/// What a hook makes of a call that policy has seen.
#[derive(Debug, Default)]
pub struct Revision {
    /// Other arguments, which are repaired, validated and judged as if the model had sent them.
    pub arguments: Option<Value>,
    /// Its answer to the call as it stands.
    pub review: Option<Review>,
}
