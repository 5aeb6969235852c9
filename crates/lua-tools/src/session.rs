//! One run of a Lua program, as the host's functions see it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;
use toolcrib_core::{Context, ErrorKind, ToolError};
use toolcrib_host::Actions;
use toolcrib_scripts::Folder;

use crate::program::Program;

/// One run of a program: a call, or else the loading of a file.
pub(crate) struct Session {
    pub(crate) program: Arc<Program>,
    /// Where a tool's file is. A model's script has none.
    pub(crate) folder: Option<Arc<Folder>>,
    pub(crate) cx: Option<Context>,
    /// The file's top level is through, and the call itself has begun.
    pub(crate) has_begun: AtomicBool,
    pub(crate) printed_lines: AtomicUsize,
    last_denial: Mutex<Option<String>>,
}

impl Session {
    pub(crate) fn new(program: Arc<Program>, folder: Option<Arc<Folder>>, cx: Option<Context>) -> Arc<Self> {
        Arc::new(Self {
            program,
            folder,
            cx,
            has_begun: false.into(),
            printed_lines: 0.into(),
            last_denial: Mutex::default(),
        })
    }

    /// The call, for a function that has effects.
    pub(crate) fn call(&self) -> Result<&Context, ToolError> {
        let cx = self.cx.as_ref().filter(|_| self.has_begun.load(Ordering::Relaxed));
        cx.ok_or_else(|| ToolError::failed("this works only inside `execute`, not while the file loads"))
    }

    pub(crate) fn folder(&self) -> Result<&Folder, ToolError> {
        self.folder.as_deref().ok_or_else(|| ToolError::failed("this works only in a tool's file"))
    }

    pub(crate) fn actions(&self) -> Result<Actions, ToolError> {
        let cx = self.call()?;
        // A model's script acts only by calling tools.
        self.folder()?;
        Ok(Actions::of(cx))
    }

    /// Blocks the script until `work` is done, or the call is cancelled.
    pub(crate) fn wait<T>(&self, work: impl Future<Output = Result<T, ToolError>>) -> Result<T, ToolError> {
        let work = self.call()?.cancellation().run_until_cancelled(work);
        tokio::runtime::Handle::current().block_on(work).unwrap_or_else(|| Err(ToolError::cancelled()))
    }

    pub(crate) fn note_denial(&self, error: &ToolError) {
        *self.last_denial.lock() = Some(error.to_string());
    }

    /// A denial that the script did not handle is still a denial.
    pub(crate) fn kind_of(&self, message: &str) -> ErrorKind {
        let denial = self.last_denial.lock();
        if denial.as_ref().is_some_and(|denial| message.contains(denial)) {
            ErrorKind::Denied
        } else {
            ErrorKind::Failed
        }
    }
}
