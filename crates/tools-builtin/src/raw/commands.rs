//! Running commands, as `run_commands`. Making a folder and removing are commands too, so a whole folder is judged,
//! confined and saved as it is for `rm -r`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use toolcrib_core::{Arguments, Context, Effect, Prepared, ResolvedPath, ToolError, ToolSpec, async_trait};
use toolcrib_host::{Actions, Command, Exit, RunError, Stream};

use super::{Operation, Raw, RawError, text_to_path};
use crate::shell::{Input, output_mask};

/// As in a shell.
const EXIT_CANNOT_RUN: i32 = 126;
const EXIT_NOT_FOUND: i32 = 127;
const EXIT_SIGNAL_BASE: i32 = 128;

/// What [`Raw::run`] runs.
#[derive(Debug)]
pub struct RawCommand {
    /// The command itself.
    pub words: Words,
    /// Its folder, if that is not the workspace.
    pub cwd: Option<String>,
    /// More variables. Rules do not judge them, so never let a model choose their names.
    pub env: BTreeMap<String, String>,
    /// What it reads on stdin.
    pub input: Option<Vec<u8>>,
    /// How long it may run. Without it, only the policy of `run_commands` sets a limit.
    pub timeout: Option<Duration>,
}

/// A command's words.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a line, or a list of strings")]
pub enum Words {
    /// A line for bash.
    Line(String),
    /// A program with its arguments, which no shell sees.
    Program(Vec<String>),
}

/// How a command ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct Exited {
    /// As a shell gives it: 127 for a missing program, and 128 plus the number of a signal.
    pub code: i32,
    /// What a model should be told beside the output: the files that changed, and what hooks said.
    pub notes: String,
}

impl Raw {
    /// Runs a command to its end. `watch` gets the output as it comes, with stand-ins for secrets, up to 32 MB a stream.
    pub async fn run(
        &self,
        command: RawCommand,
        watch: impl Fn(Stream, &[u8]) + Send + Sync + 'static,
    ) -> Result<Exited, RawError> {
        let entry = match &command.words {
            Words::Line(line) => json!(line),
            Words::Program(words) => match words.split_first() {
                Some((program, arguments)) => json!({"command": program, "args": arguments}),
                None => return Err(ToolError::invalid("The command has no words.").into()),
            },
        };
        let mut arguments = json!({"commands": [entry]});
        if let Some(cwd) = &command.cwd {
            arguments["cwd"] = json!(cwd);
        }
        let (code, notes) = self.perform(Run { given: command, watch: Box::new(watch) }, arguments).await?;
        Ok(Exited { code, notes })
    }

    /// Creates a folder with its parents, unless it is there.
    pub async fn make_dir(&self, path: &str) -> Result<(), RawError> {
        self.change("mkdir", "-p", path, |folder| match fs::metadata(folder.real()) {
            Ok(found) if !found.is_dir() => Err(ErrorKind::AlreadyExists.into()),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        })
        .await
    }

    /// Removes a file or a symlink, or if `is_recursive` a folder too. It refuses the workspace and what holds that.
    pub async fn remove(&self, path: &str, is_recursive: bool) -> Result<(), RawError> {
        let workspace = self.0.toolset().workspace();
        if workspace
            .resolve(text_to_path(path))
            .is_ok_and(|path| workspace.root().starts_with(path.unfollowed().real()))
        {
            return Err(ToolError::invalid(format_args!("{path} is the workspace, or holds it.")).into());
        }
        if is_recursive {
            return self.change("rm", "-rf", path, |path| fs::symlink_metadata(path.real()).map(drop)).await;
        }
        self.change("rm", "-f", path, |path| {
            let is_folder = fs::symlink_metadata(path.real())?.is_dir();
            if is_folder { Err(ErrorKind::IsADirectory.into()) } else { Ok(()) }
        })
        .await
    }

    async fn change(&self, program: &str, option: &str, path: &str, check: Check) -> Result<(), RawError> {
        let workspace = self.0.toolset().workspace();
        let path = workspace
            .resolve(text_to_path(path))
            .map_err(|error| ToolError::invalid(format_args!("{path:?}: {error}")))?;
        let path = if program == "rm" { path.unfollowed() } else { path };
        // No shell expands `~` here.
        let word = if path.given().starts_with("~") { path.real() } else { path.given() };
        let entry = match word.to_str() {
            Some(word) => json!({"command": program, "args": [option, "--", word]}),
            // JSON has no place for these bytes, and bash has escapes for them.
            None => json!(format!("{program} {option} -- $'{}'", word.as_os_str().as_encoded_bytes().escape_ascii())),
        };
        let arguments = json!({"commands": [entry]});
        self.perform(Change { path, check }, arguments).await.map(drop)
    }
}

fn spec() -> ToolSpec {
    ToolSpec::new("run_commands", "").open_world().timeout(None)
}

fn command_of(arguments: &Arguments) -> Result<Command, ToolError> {
    let input: Input = arguments.parse()?;
    match input.commands.as_slice() {
        [entry] => Ok(input.command(entry)),
        _ => Err(ToolError::invalid("A hook has made this more or less than one command.")),
    }
}

type Watch = dyn Fn(Stream, &[u8]) + Send + Sync;

struct Run {
    given: RawCommand,
    watch: Box<Watch>,
}

impl Run {
    fn command(&self, arguments: &Arguments) -> Result<Command, ToolError> {
        let command = command_of(arguments)?.envs(&self.given.env);
        Ok(self.given.input.iter().fold(command, Command::input))
    }
}

#[async_trait]
impl Operation for Run {
    type Value = i32;

    fn spec() -> ToolSpec {
        spec()
    }

    fn effects(&self, arguments: &Arguments, cx: &Context) -> Result<Vec<Effect>, ToolError> {
        Actions::of(cx).effects(&self.command(arguments)?)
    }

    async fn prepare(&self, arguments: &Arguments, _: &Context) -> Result<Prepared, ToolError> {
        Ok(Prepared::preview(self.command(arguments)?.preview()))
    }

    async fn perform(&self, arguments: &Arguments, cx: &Context) -> Result<i32, RawError> {
        let folder = arguments.parse::<Input>()?.cwd(cx)?;
        fs::metadata(folder.real().join(".")).map_err(|error| RawError::at(&folder, error))?;
        let masks = [Stream::Stdout, Stream::Stderr].map(|stream| (stream, Mutex::new(output_mask(cx))));
        let watch = |stream, piece: &[u8]| {
            for (_, mask) in masks.iter().filter(|(own, _)| *own == stream) {
                (self.watch)(stream, &mask.lock().push(piece));
            }
        };
        let ended = Actions::of(cx).run_watched(&self.command(arguments)?, self.given.timeout, &watch).await;
        if let Err(RunError::NotRun(error)) = &ended {
            watch(Stream::Stderr, format!("{error}\n").as_bytes());
        }
        for (stream, mask) in &masks {
            (self.watch)(*stream, &mask.lock().flush());
        }
        match ended.map(|output| output.exit) {
            Ok(Exit::Code(code)) => Ok(code),
            Ok(Exit::Signal(number)) => Ok(EXIT_SIGNAL_BASE + number),
            Ok(_) => Err(ToolError::cancelled().into()),
            Err(RunError::NotRun(error)) => match error.kind() {
                ErrorKind::NotFound => Ok(EXIT_NOT_FOUND),
                ErrorKind::PermissionDenied => Ok(EXIT_CANNOT_RUN),
                _ => Err(RawError::Io(error)),
            },
            Err(RunError::TooMuchOutput(why)) => Err(RawError::Io(io::Error::new(ErrorKind::FileTooLarge, why))),
            Err(RunError::Call(error)) => Err(error.into()),
        }
    }
}

/// Finds the usual faults before the command does, which could only print them.
type Check = fn(&ResolvedPath) -> io::Result<()>;

struct Change {
    path: ResolvedPath,
    check: Check,
}

#[async_trait]
impl Operation for Change {
    type Value = ();

    fn spec() -> ToolSpec {
        spec()
    }

    fn effects(&self, arguments: &Arguments, cx: &Context) -> Result<Vec<Effect>, ToolError> {
        let mut effects = Actions::of(cx).effects(&command_of(arguments)?)?;
        effects.push(Effect::Write(self.path.clone()));
        Ok(effects)
    }

    async fn prepare(&self, arguments: &Arguments, _: &Context) -> Result<Prepared, ToolError> {
        Ok(Prepared::preview(command_of(arguments)?.preview()))
    }

    async fn perform(&self, arguments: &Arguments, cx: &Context) -> Result<(), RawError> {
        (self.check)(&self.path).map_err(|error| RawError::at(&self.path, error))?;
        Actions::of(cx).run(&command_of(arguments)?).await?.success()?;
        Ok(())
    }
}
