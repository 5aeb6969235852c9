//! `run_commands`: starting commands, and waiting until each has ended or goes on as a job.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};
use toolcrib_core::text::{clip, share};
use toolcrib_core::{
    Arguments, Context, Effect, ErrorKind, Lifespan, MaskedStream, OUTPUT_LIMIT, Output, Prepared, Tool, ToolError,
    ToolSpec, async_trait,
};
use toolcrib_host::SavedOutput;
use toolcrib_host::{Actions, Command, Exit};

use super::arguments::{self, Entry, Input, MAX_COMMANDS};
use super::job::{Ending, Job, Phase, Plan};
use super::jobs::Jobs;
use super::transcript::Transcript;
use super::{MESSAGE_CHARS, hints, status, time_left};

const DESCRIPTION: &str = "Run bash commands in order, each in a new shell, all even if one fails. Gives output and \
    exit codes. For a server or a program that needs input, give wait_seconds. Long output is cut in the middle.";
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
/// How much of a command is repeated above its output.
const TITLE_CHARS: usize = 80;
const ENDS_WITH_CALL: &str = "[This process makes only one call, so its jobs end now.]";
const GOES_ON_AS_JOB: &str = "[The client would not wait longer. Do not run it again: wait for it with `job`.]";
const NO_TIME_LEFT: &str = "not run: the client would not wait longer; send it again when those before it have ended";

/// One command's part of the result.
struct Outcome {
    title: String,
    job: Option<Arc<Job>>,
    succeeded: bool,
    is_listed: bool,
    /// One or two lines in brackets.
    status: String,
}

impl Outcome {
    fn not_run(command: &Command, why: &str, cx: &Context) -> Self {
        Self { title: title(command, cx), job: None, succeeded: false, is_listed: false, status: format!("[{why}]") }
    }
}

pub(crate) struct RunCommands {
    spec: ToolSpec,
    saved_output: Option<SavedOutput>,
    has_sandbox: bool,
}

impl RunCommands {
    /// `sandbox` is what a model should know of the sandbox, if there is one.
    pub(crate) fn new(saved_output: Option<SavedOutput>, sandbox: Option<String>) -> Self {
        let mut spec = ToolSpec::new("run_commands", DESCRIPTION).input::<Input>().open_world().timeout(None);
        for (alias, name) in [("command", "commands"), ("cmd", "commands"), ("workdir", "cwd")] {
            spec = spec.argument_alias(alias, name);
        }
        if let Some(summary) = &sandbox {
            let mut schema = spec.input_schema().clone();
            schema["properties"]["unsandboxed"] =
                json!({"type": "boolean", "description": "Ask the user to run it outside the sandbox"});
            spec = spec.schema(schema);
            spec.description = format!("{DESCRIPTION} {summary}");
        }
        Self { spec: spec.unlisted_argument("description"), saved_output, has_sandbox: sandbox.is_some() }
    }

    async fn run(&self, input: &Input, entry: &Entry, cx: &Context) -> Outcome {
        let command = input.command(entry);
        let job = match self.start(input, entry, &command, cx).await {
            Ok(job) => job,
            Err(why) => return Outcome::not_run(&command, &why, cx),
        };
        let stop_if_dropped = job.stop.clone().drop_guard();
        wait(&job, input.wait().into_iter().chain(time_left(cx)).min(), cx).await;
        let outcome = settle(job, cx).await;
        stop_if_dropped.disarm();
        outcome
    }

    async fn start(&self, input: &Input, entry: &Entry, command: &Command, cx: &Context) -> Result<Arc<Job>, String> {
        if cx.cancellation().is_cancelled() {
            return Err("not run".into());
        }
        let jobs = Jobs::of(cx);
        if input.wait().is_some() {
            jobs.require_room().map_err(|why| format!("not run: {why}"))?;
        }
        let title = title(command, cx);
        cx.progress(title.as_str());
        let process = Actions::of(cx).spawn(command).await.map_err(|error| {
            let may_mean_a_line = error.kind() == ErrorKind::Failed && entry.is_line_with_args();
            let hint = if may_mean_a_line { "; leave out `args` to use the shell" } else { "" };
            format!("{}{hint}", clip(&error.to_string(), 2 * MESSAGE_CHARS))
        })?;
        let plan = Plan { title, is_unsandboxed: input.unsandboxed, timeout: input.timeout(cx), mask: output_mask(cx) };
        let job = Job::follow(process, Transcript::new(self.saved_output.clone(), input.tty), plan);
        jobs.track(&job);
        Ok(job)
    }
}

/// Commands that are known to read only other files, as in `cat compose.yml`, cannot show a `.env` file.
pub(crate) fn output_mask(cx: &Context) -> MaskedStream {
    let is_other_file = |effect: &Effect| match effect {
        Effect::Read(path) => path.real().is_file() && !cx.secrets().is_env_file(path.real()),
        _ => false,
    };
    let shows_other_files = |effect: &Effect| match effect {
        Effect::Exec(command) => !command.files().is_empty() && command.files().iter().all(is_other_file),
        other => is_other_file(other),
    };
    let stream = cx.secrets().stream();
    if cx.effects().iter().all(shows_other_files) { stream.of_other_files() } else { stream }
}

fn is_out_of_time(cx: &Context) -> bool {
    time_left(cx).is_some_and(|left| left.is_zero())
}

/// It is masked first, since half of a secret would not be known.
fn title(command: &Command, cx: &Context) -> String {
    format!("$ {}", clip(cx.secrets().mask(&command.to_string()).trim(), TITLE_CHARS).replace('\n', " ⏎ "))
}

/// Waits for the command itself to end, or for `limit`, and reports its latest line now and then.
async fn wait(job: &Job, limit: Option<Duration>, cx: &Context) {
    let mut changes = job.changes();
    let mut patience = std::pin::pin!(sleep(limit.unwrap_or_default()));
    let mut reported: Option<Instant> = None;
    while *changes.borrow_and_update() == Phase::Running {
        if reported.is_none_or(|at| at.elapsed() >= PROGRESS_INTERVAL) {
            let last_line = job.transcript().capture.last_line();
            if let Some(line) = last_line {
                cx.progress(&*clip(&line, MESSAGE_CHARS));
                reported = Some(Instant::now());
            }
        }
        tokio::select! {
            biased;
            () = cx.cancellation().cancelled() => return job.end().await,
            () = &mut patience, if limit.is_some() => return,
            _ = changes.changed() => {}
        }
    }
}

/// Makes a job of what is still running, and says how the command stands.
async fn settle(job: Arc<Job>, cx: &Context) -> Outcome {
    let phase = job.phase();
    let mut lines = Vec::new();
    let mut succeeded = true;
    if let Phase::Background(ending) | Phase::Ended(ending) = &phase {
        succeeded = *ending == Ending::Exit(Exit::Code(0));
        lines.push(format!("[{}]", status::of_ending(ending)));
    }
    let mut is_listed = false;
    if !phase.is_over() {
        match Jobs::of(cx).add(&job) {
            Ok(()) => {
                is_listed = true;
                lines.push(status::of_job(&job.id, &phase));
            }
            Err(why) => {
                job.end().await;
                succeeded = false;
                lines.push(format!("[stopped, and not kept as a job: {why}]"));
            }
        }
    }
    let status = job.with_network_notes(lines.join("\n"));
    Outcome { title: job.title.clone(), job: Some(job), succeeded, is_listed, status }
}

#[async_trait]
impl Tool for RunCommands {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn reshape(&self, arguments: &mut Map<String, Value>) {
        arguments::reshape(arguments);
        if !self.has_sandbox {
            arguments.shift_remove("unsandboxed");
        }
    }

    fn effects(&self, arguments: &Arguments, cx: &Context) -> Result<Vec<Effect>, ToolError> {
        let input: Input = arguments.parse()?;
        let actions = Actions::of(cx);
        let folder = Effect::Read(input.cwd(cx)?);
        let mut effects = Vec::new();
        for entry in &input.commands {
            for effect in actions.effects(&input.command(entry))? {
                // All the commands share one folder.
                if effect != folder || !effects.contains(&folder) {
                    effects.push(effect);
                }
            }
        }
        Ok(effects)
    }

    async fn prepare(&self, arguments: &Arguments, cx: &Context) -> Result<Prepared, ToolError> {
        let input: Input = arguments.parse()?;
        let cwd = input.cwd(cx)?;
        let mut lines = Vec::new();
        if let Some(description) = input.description.as_deref().filter(|text| !text.trim().is_empty()) {
            // On one line, so that it cannot pass for a command.
            lines.push(format!("# {}", clip(description, MESSAGE_CHARS).replace(['\n', '\r'], " ")));
        }
        if input.unsandboxed {
            lines.push("Outside the sandbox:".into());
        }
        if cwd.real() != cx.workspace().root() {
            lines.push(format!("In {cwd}:"));
        }
        lines.extend(input.commands.iter().map(|entry| format!("$ {}", input.command(entry))));
        Ok(Prepared::preview(lines.join("\n")))
    }

    async fn call(&self, arguments: &Arguments, cx: &Context) -> Result<Output, ToolError> {
        let input: Input = arguments.parse()?;
        let cwd = input.cwd(cx)?;
        if !cwd.real().is_dir() {
            return Err(ToolError::failed(format_args!("Nothing was run: the cwd {cwd} is not an existing folder.")));
        }
        let mut outcomes = Vec::new();
        for group in input.commands.chunks(if input.parallel { MAX_COMMANDS } else { 1 }) {
            // The command before may still be running, and this one may depend on it.
            if !outcomes.is_empty() && is_out_of_time(cx) {
                outcomes.extend(group.iter().map(|entry| Outcome::not_run(&input.command(entry), NO_TIME_LEFT, cx)));
                continue;
            }
            outcomes.extend(join_all(group.iter().map(|entry| self.run(&input, entry, cx))).await);
        }

        let succeeded = outcomes.iter().all(|outcome| outcome.succeeded);
        let mut parts = vec![render(&outcomes, cx)];
        if !input.unsandboxed {
            parts.extend(status::sandbox_note(&parts[0], cx));
        }
        parts.extend(hints::projects_program(&parts[0], cwd.real(), cx));
        let lines = || input.commands.iter().map(|entry| input.command(entry).to_string());
        parts.extend(hints::projects_python(&parts[0], lines(), cwd.real(), cx).filter(|_| !succeeded));
        parts.extend(hints::lost_settings(lines()));
        let has_job = outcomes.iter().any(|outcome| outcome.is_listed);
        if has_job && cx.lifespan() == Lifespan::OneCall {
            parts.push(ENDS_WITH_CALL.into());
        } else if has_job && is_out_of_time(cx) {
            parts.push(GOES_ON_AS_JOB.into());
        }
        let text = parts.join("\n");
        if succeeded { Ok(text.into()) } else { Err(ToolError::failed(text)) }
    }
}

/// The commands share the room that a result has.
fn render(outcomes: &[Outcome], cx: &Context) -> String {
    let section = |outcome: &Outcome, output: &str| {
        format!("{}\n{}", outcome.title, status::after_output(output, &outcome.status))
    };
    let frames: usize = outcomes.iter().map(|outcome| section(outcome, "\n\n\n").chars().count()).sum();
    // Notes may follow, about the sandbox or an interruption.
    let room = OUTPUT_LIMIT.saturating_sub(frames + 3 * MESSAGE_CHARS);
    let size = |outcome: &Outcome| outcome.job.as_ref().map_or(0, |job| job.transcript().unseen().chars().count());
    let shares = share(room, &outcomes.iter().map(size).collect::<Vec<_>>());
    // A job may have written more since it was measured.
    let spare = (room - shares.iter().sum::<usize>()) / outcomes.len();

    let mut sections = Vec::new();
    for (outcome, share) in outcomes.iter().zip(shares) {
        let output = outcome.job.as_ref().map(|job| job.transcript().take(share + spare, cx));
        sections.push(section(outcome, &output.unwrap_or_default()));
    }
    sections.join("\n\n")
}
