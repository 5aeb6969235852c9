//! Commands and files for a program: bytes in place of text for a model.
//!
//! Each operation is one call of an [unlisted](Caller::call_unlisted) tool that has the name and the arguments of the
//! built-in tool that is like it. So the policy, the hooks and the remembered approvals of that tool hold, and the log
//! and the history name it. The value goes to the program by a side channel, past the cap.

mod commands;
mod files;
mod names;
mod search;

use std::sync::Arc;
use std::{fmt, io};

use parking_lot::Mutex;
use serde_json::Value;
use toolcrib_core::{
    Arguments, Caller, Context, Effect, ErrorKind, Output, Prepared, ResolvedPath, Tool, ToolError, ToolSpec,
    async_trait,
};

pub use self::commands::{Exited, RawCommand, Words};
pub use self::files::{Entry, EntryKind};
pub use self::names::{path_to_text, text_to_path};
pub use self::search::{Match, Matches};
use crate::Builtins;

/// A caller's commands and files as bytes, for a framework that brings tools of its own. No model can call these.
///
/// They pass the same policy, masking and history as the tools.
#[derive(Clone, Debug)]
pub struct Raw(Caller);

/// Why an operation of [`Raw`] failed.
#[derive(Debug)]
pub enum RawError {
    /// Something is wrong with a path, or over a limit. Its [kind](io::Error::kind) says what.
    Io(io::Error),
    /// The call was denied, was cancelled, timed out, or failed in another way.
    Call(ToolError),
}

impl Raw {
    /// Acts as this caller, whose toolset has to have the [`Builtins`].
    pub fn new(caller: Caller) -> Self {
        Self(caller)
    }

    /// Gives the value, and the notes that a model would have been shown with it.
    async fn perform<O: Operation>(&self, operation: O, arguments: Value) -> Result<(O::Value, String), RawError> {
        if self.0.toolset().plugin::<Builtins>().is_none() {
            return Err(ToolError::denied("Denied: this toolset has no built-in tools.").into());
        }
        let outcome = Arc::new(Mutex::new(None));
        let tool = AsTool { spec: O::spec(), operation, outcome: outcome.clone() };
        let result = self.0.call_unlisted(tool, arguments).await;
        let (notes, outcome) = (result.text().trim().to_owned(), outcome.lock().take());
        match (result.error, outcome) {
            (None, Some(Ok(value))) => Ok((value, notes)),
            (Some(ErrorKind::Failed), Some(Err(kind))) => Err(RawError::Io(io::Error::new(kind, notes))),
            (error, _) => Err(ToolError::new(error.unwrap_or(ErrorKind::Failed), notes).into()),
        }
    }
}

/// A [`Tool`] whose result is a value. It works from the arguments, since a hook may have changed them.
#[async_trait]
trait Operation: Send + Sync + 'static {
    type Value: Send + 'static;

    fn spec() -> ToolSpec;

    fn effects(&self, arguments: &Arguments, cx: &Context) -> Result<Vec<Effect>, ToolError>;

    async fn prepare(&self, _arguments: &Arguments, _cx: &Context) -> Result<Prepared, ToolError> {
        Ok(Prepared::default())
    }

    async fn perform(&self, arguments: &Arguments, cx: &Context) -> Result<Self::Value, RawError>;
}

struct AsTool<O: Operation> {
    spec: ToolSpec,
    operation: O,
    outcome: Arc<Mutex<Option<Outcome<O>>>>,
}

/// An error's message goes through the pipeline, to be masked.
type Outcome<O> = Result<<O as Operation>::Value, io::ErrorKind>;

#[async_trait]
impl<O: Operation> Tool for AsTool<O> {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn effects(&self, arguments: &Arguments, cx: &Context) -> Result<Vec<Effect>, ToolError> {
        self.operation.effects(arguments, cx)
    }

    async fn prepare(&self, arguments: &Arguments, cx: &Context) -> Result<Prepared, ToolError> {
        self.operation.prepare(arguments, cx).await
    }

    async fn call(&self, arguments: &Arguments, cx: &Context) -> Result<Output, ToolError> {
        let (outcome, result) = match self.operation.perform(arguments, cx).await {
            Ok(value) => (Ok(value), Ok(Output::default())),
            Err(RawError::Io(error)) => (Err(error.kind()), Err(ToolError::failed(error))),
            Err(RawError::Call(error)) => return Err(error),
        };
        *self.outcome.lock() = Some(outcome);
        result
    }
}

/// The path at this JSON pointer.
fn path_at(pointer: &str, arguments: &Arguments, cx: &Context) -> Result<ResolvedPath, ToolError> {
    let path = arguments.json().pointer(pointer).and_then(Value::as_str);
    cx.resolve(text_to_path(path.ok_or_else(|| ToolError::invalid("There is no path."))?))
        .map_err(|error| ToolError::invalid(error.to_string()))
}

impl RawError {
    fn at(path: &ResolvedPath, error: impl Into<io::Error>) -> Self {
        let error = error.into();
        Self::Io(io::Error::new(error.kind(), format!("{path}: {error}")))
    }
}

impl From<ToolError> for RawError {
    fn from(error: ToolError) -> Self {
        Self::Call(error)
    }
}

impl fmt::Display for RawError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::Call(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for RawError {}
