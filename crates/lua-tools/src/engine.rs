//! Lua states, and running a program in one under limits.
//!
//! A state is costly to make, so a few are kept for reuse. Their globals are read-only and each run gets its own
//! environment, so nothing passes from one run to the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mlua::{Function, IntoLuaMulti, Lua, Value, VmState};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Semaphore;
use toolcrib_core::{Context, ToolError, blocking, blocking_in_place};

use crate::session::Session;
use crate::{api, json};

const MAX_MEMORY_BYTES: usize = 256 << 20;
const TIME_TO_LOAD: Duration = Duration::from_secs(5);
/// Each call holds a thread, as does each that it makes, and all must fit in Tokio's 512.
const MAX_CONCURRENT_CALLS: usize = 48;
const MAX_IDLE_STATES: usize = 4;
const MAX_IDLE_BYTES: usize = 4 << 20;
/// With these a script could reach the globals that all scripts share.
const REMOVED_GLOBALS: [&str; 4] = ["getfenv", "setfenv", "loadstring", "require"];

struct Vm {
    lua: Lua,
    enter: Function,
}

impl Vm {
    fn new() -> mlua::Result<Self> {
        let lua = Lua::new();
        for name in REMOVED_GLOBALS {
            lua.globals().raw_remove(name)?;
        }
        lua.sandbox(true)?;
        let marks = json::Marks::install(&lua)?;
        let prelude = lua.load(include_str!("../lua/prelude.lua")).set_name("=toolcrib");
        let enter = prelude.call((api::host_functions(&lua)?, marks.array, marks.object, Value::NULL))?;
        lua.set_memory_limit(MAX_MEMORY_BYTES)?;
        Ok(Self { lua, enter })
    }
}

/// Makes states when they are needed, and keeps a few. Cloning is cheap.
#[derive(Clone)]
pub(crate) struct Engine {
    idle: Arc<Mutex<Vec<Vm>>>,
    permits: Arc<Semaphore>,
}

impl Default for Engine {
    fn default() -> Self {
        Self { idle: Arc::default(), permits: Arc::new(Semaphore::new(MAX_CONCURRENT_CALLS)) }
    }
}

impl Engine {
    /// Calls the prelude with what `arguments` makes, and gives the result as JSON.
    pub(crate) async fn run<A: IntoLuaMulti>(
        &self,
        session: Arc<Session>,
        arguments: impl FnOnce(&Lua) -> Result<A, ToolError> + Send + 'static,
    ) -> Result<serde_json::Value, ToolError> {
        let needs_permit = session.cx.as_ref().is_some_and(|cx| !cx.is_nested());
        let permit = if needs_permit { Some(self.permits.clone().acquire_owned().await?) } else { None };
        let engine = self.clone();
        // A call has a task of its own, whereas files are loaded side by side in one.
        let is_call = session.cx.is_some();
        let work = move || {
            let _permit = permit;
            let idle = engine.idle().pop();
            let state = match idle {
                Some(state) => state,
                None => Vm::new()?,
            };
            let result = state.run(session, arguments);
            if state.lua.used_memory() < MAX_IDLE_BYTES && engine.idle().len() < MAX_IDLE_STATES {
                engine.idle().push(state);
            }
            result
        };
        if is_call { blocking_in_place(work).await } else { blocking(work).await }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Vm>> {
        self.idle.lock()
    }
}

impl Vm {
    fn run<A: IntoLuaMulti>(
        &self,
        session: Arc<Session>,
        arguments: impl FnOnce(&Lua) -> Result<A, ToolError>,
    ) -> Result<serde_json::Value, ToolError> {
        let arguments = arguments(&self.lua)?;
        let token = session.cx.as_ref().map(Context::cancellation).cloned();
        let deadline = Instant::now() + TIME_TO_LOAD;
        let interruption = move || match &token {
            Some(token) => token.is_cancelled().then(ToolError::cancelled),
            None => (Instant::now() > deadline)
                .then(|| ToolError::failed(format_args!("it takes more than {TIME_TO_LOAD:?} to load"))),
        };
        let is_over = interruption.clone();
        // It fails at every step from then on, so no `pcall` can hold out.
        self.lua.set_interrupt(move |_| match is_over() {
            Some(why) => Err(mlua::Error::runtime(why)),
            None => Ok(VmState::Continue),
        });
        self.lua.set_app_data(session.clone());
        let outcome = self.enter.call::<(bool, Value, Value)>(arguments);
        self.lua.remove_app_data::<Arc<Session>>();
        self.lua.remove_interrupt();

        let message = match outcome {
            // Lua's own way to fail without raising.
            Ok((true, Value::Nil, Value::String(why))) => why.to_string_lossy(),
            Ok((true, Value::Nil, why @ Value::Table(_)) | (false, why @ Value::Table(_), _)) => {
                json::from_lua(&self.lua, &why)?.to_string()
            }
            Ok((true, value, _)) => return json::from_lua(&self.lua, &value),
            Ok((false, error, _)) => error.to_string().unwrap_or_else(|_| "an error that is not text".into()),
            Err(error) => error.to_string(),
        };
        if let Some(why) = interruption() {
            return Err(why);
        }
        if message.contains("not enough memory") {
            let limit = MAX_MEMORY_BYTES >> 20;
            return Err(ToolError::failed(format_args!("the script is over the memory limit of {limit} MB")));
        }
        Err(ToolError::new(session.kind_of(&message), with_hint(message)))
    }
}

/// Luau's own message does not name the global that is missing.
fn with_hint(message: String) -> String {
    let field = message.split_once("attempt to index nil with ").map(|(_, field)| field.trim_matches('\''));
    match field {
        Some("open" | "popen" | "lines" | "stdin" | "stdout" | "stderr") => {
            message + " (there is no `io`: use tc.fs, tc.process.run or print)"
        }
        _ => message,
    }
}
