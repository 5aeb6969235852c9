//! `toolcrib serve --sdk`: the server, with the methods that the packages in `sdk/` use. `docs/protocol.md` lists them.
//!
//! A toolset's tools and policy are fixed when it is built, and the program's come in its `initialize` request. So that
//! line is read here first, and then handed on to the server with the rest of the input.

mod agent;
mod copies;
mod history;
#[cfg(feature = "js")]
mod hooks;
mod methods;
mod program;
mod raw;
mod review;

use std::io::Cursor;
use std::path::PathBuf;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use toolcrib::mcp::{Failure, Server};
use toolcrib::{ErrorKind, ToolError, ToolPolicy, Toolset, ToolsetBuilder};
use toolcrib_builtin::raw::text_to_path;

use self::methods::Methods;
use self::program::Program;
use crate::args::Options;
use crate::status::Status;
use crate::{print, session};

const VERSION: u32 = 1;
/// Room for a file of 64 MB in Base64.
const MAX_LINE_BYTES: usize = 96 << 20;

pub(super) async fn serve(options: &Options) -> Result<Status> {
    let (input, output) = toolcrib::mcp::stdio();
    let (mut input, mut first_line) = (BufReader::new(input), Vec::new());
    (&mut input).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut first_line).await?;
    let program = Program::of_handshake(&first_line)?;

    let toolset = build_toolset(&program, options)?;
    session::with_toolset(toolset, options, async |caller| {
        let methods = Methods::new(&caller, &program, session::setup(options));
        let server = Server::new(caller).extend(methods, MAX_LINE_BYTES);
        server.serve(Cursor::new(first_line).chain(input), output).await?;
        Ok(Status::Success)
    })
    .await
}

fn build_toolset(program: &Program, options: &Options) -> Result<Toolset> {
    let setup = session::setup(options);
    if !program.builtins {
        let bare = Toolset::builder(setup.workspace()?.root());
        let logged = setup.audit_log().into_iter().fold(bare, ToolsetBuilder::plugin);
        return Ok(program.add_to(logged).on_diagnostic(print::diagnostic).build()?);
    }
    session::build_toolset_with(setup.read()?, options, |mut builder| {
        // A program's own loop does not know that this one ends a run, unless its policies ask for it.
        builder = builder.policy("submit_and_exit", ToolPolicy::disabled());
        if !program.can_ask {
            builder = builder.policy("ask_question", ToolPolicy::disabled());
        }
        program.add_to(builder).on_diagnostic(print::diagnostic)
    })
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T, Failure> {
    serde_json::from_value(params).map_err(invalid)
}

/// No paths stand for all. So an empty list is refused: it would change what nobody asked for.
fn in_workspace(paths: Option<Vec<PathBuf>>, toolset: &Toolset) -> Result<Vec<PathBuf>, Failure> {
    if paths.as_ref().is_some_and(Vec::is_empty) {
        return Err(invalid("The list of paths is empty."));
    }
    let root = toolset.workspace().root();
    let paths = paths.iter().flatten().map(|path| text_to_path(&path.to_string_lossy()));
    Ok(paths.map(|path| path.strip_prefix(root).unwrap_or(&path).to_owned()).collect())
}

async fn off_the_runtime<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Failure::new("failed", error))
}

fn invalid(why: impl std::fmt::Display) -> Failure {
    Failure::new("invalid_arguments", why)
}

fn failure_of(error: &ToolError) -> Failure {
    Failure::new(&name_of(error.kind()), error)
}

fn name_of(kind: ErrorKind) -> String {
    kind.to_string().replace(' ', "_")
}
