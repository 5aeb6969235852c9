//! `toolcrib doctor`

#[cfg(feature = "mcp")]
mod servers;

use std::collections::BTreeSet;
use std::fmt::{Display, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;
use toolcrib::{Caller, Checkpoints, Configuration, Diagnostic, DiagnosticKind, ErrorKind, Sandbox, Setup, ToolError};

use crate::args::Options;
use crate::print;
use crate::session::{setup, with_caller_of};
use crate::status::Status;

#[derive(Default)]
struct Report {
    text: String,
    problems: usize,
}

impl Report {
    fn section(&mut self, title: &str) {
        let _ = writeln!(self.text, "{}{title}", if self.text.is_empty() { "" } else { "\n" });
    }

    fn line(&mut self, mark: char, text: impl Display) {
        let _ = writeln!(self.text, "  {mark} {}", text.to_string().replace('\n', "\n      "));
    }

    fn ok(&mut self, text: impl Display) {
        self.line('✓', text);
    }

    fn note(&mut self, text: impl Display) {
        self.line('-', text);
    }

    fn problem(&mut self, text: impl Display, remedy: impl Display) {
        self.problems += 1;
        self.line('✗', format_args!("{text}\n→ {remedy}"));
    }
}

pub(super) async fn run(options: &Options) -> Result<Status> {
    let setup = setup(options);
    let mut report = Report::default();
    report.section("System");
    system(&setup, &mut report).await?;
    report.section("Configuration");
    let mut status = Status::Success;
    match setup.read() {
        Err(error) => report.problem(error, "mend that file: until then, no other command works"),
        Ok(configuration) => {
            files_and_trust(&configuration, options, &mut report);
            for left_out in configuration.settings().not_imported() {
                report.note(left_out);
            }
            let named = configuration.settings().named_tools();
            let hooked = configuration.settings().hooked_tools();
            #[cfg(feature = "mcp")]
            let imported: Vec<_> = configuration.settings().named_imports().map(ToOwned::to_owned).collect();
            let work = async |caller| {
                rules(&caller, &mut report);
                hooks(&caller, &hooked, &mut report).await;
                tools(&caller, &named, &mut report).await?;
                #[cfg(feature = "mcp")]
                servers::check(&caller, &imported, &mut report).await?;
                Ok(Status::Success)
            };
            status = with_caller_of(configuration, print_news, options, work).await?;
        }
    }
    if status != Status::Success {
        report.section("Interrupted.");
    } else {
        report.section(&format!("Problems: {}", report.problems));
        if report.problems > 0 {
            status = Status::Failed;
        }
    }
    print::result(&report.text)?;
    Ok(status)
}

/// The other kinds of diagnostic go into the report.
fn print_news(diagnostic: &Diagnostic) {
    if diagnostic.kind == DiagnosticKind::News {
        print::info(diagnostic);
    }
}

/// Tries the strongest, whichever is set.
fn sandbox(root: &Path, report: &mut Report) {
    let Some(sandbox) = Sandbox::strongest(root) else {
        report.note(Sandbox::why_none());
        return Sandbox::workspace(root).remedy().into_iter().for_each(|remedy| report.note(remedy));
    };
    match (sandbox.check(), sandbox.shortfall()) {
        (Err(error), _) => report.problem(error, "until that is mended, commands run only with `sandbox = \"off\"`"),
        (Ok(()), None) => report.ok("the sandbox holds every promise of `strict`, and the network by rules"),
        (Ok(()), Some(shortfall)) => {
            report.ok("the sandbox confines writes, and closes the home folder");
            report.note(shortfall);
            sandbox.remedy().into_iter().for_each(|remedy| report.note(remedy));
        }
    }
}

async fn system(setup: &Setup, report: &mut Report) -> Result<()> {
    let workspace = setup.workspace()?;
    report.ok(format_args!("toolcrib {}, working in {}", env!("CARGO_PKG_VERSION"), workspace.root().display()));
    match setup.state_folder().map(|folder| (folder, check_writable(folder))) {
        Some((_, Ok(()))) => {}
        Some((folder, Err(error))) => report.problem(
            format_args!("{} cannot be written, so there is no undo, log or saved output: {error}", folder.display()),
            "make it writable, or set TOOLCRIB_HOME to a folder that is",
        ),
        None => report.problem("there is no home folder, so there is no undo or log", "set TOOLCRIB_HOME"),
    }
    if let Some(state_folder) = setup.state_folder() {
        Checkpoints::new(state_folder, &workspace).take_warnings().into_iter().for_each(|warning| report.note(warning));
    }
    sandbox(workspace.root(), report);
    #[cfg(feature = "js")]
    match toolcrib::JavaScript::node_version().await {
        Ok(version) => report.ok(format_args!("Node {version}")),
        Err(error) => report.note(error),
    }
    #[cfg(not(feature = "js"))]
    report.note("TypeScript tools need the `js` feature, which this build lacks");
    Ok(())
}

/// Tries it, in the folder and in each of its own folders, or else where the folder would be made.
fn check_writable(state: &Path) -> io::Result<()> {
    let nearest = state.ancestors().find(|folder| folder.symlink_metadata().is_ok()).unwrap_or(state);
    let own = ["history", "log", "output"].map(|name| state.join(name));
    for folder in own.iter().map(PathBuf::as_path).filter(|folder| folder.exists()).chain([nearest]) {
        let probe = folder.join(format!(".toolcrib-doctor-{}", std::process::id()));
        fs::write(&probe, "x")?;
        fs::remove_file(probe)?;
    }
    Ok(())
}

fn rules(caller: &Caller, report: &mut Report) {
    for idle in caller.toolset().idle_rules() {
        if idle.kind == DiagnosticKind::Problem {
            report.problem(idle, "mend or remove it; `toolcrib explain` shows what a call would do");
        } else {
            report.note(idle);
        }
    }
}

fn files_and_trust(configuration: &Configuration, options: &Options, report: &mut Report) {
    let project = configuration.project();
    for file in configuration.settings().files() {
        report.ok(project.workspace().shorten(file).display());
    }
    for file in configuration.settings().imported_files() {
        report.ok(format_args!("{}, imported", project.workspace().shorten(file).display()));
    }
    if configuration.settings().files().next().is_none() {
        report.note("no config file, so the defaults hold; `toolcrib init --global` writes one");
    }
    let powers = project.powers().join("\n");
    if options.trust || project.is_trusted() {
        report.ok("the project is trusted");
    } else if powers.is_empty() {
        report.ok("the project is not trusted, and has nothing that needs it");
    } else {
        report.note(format_args!("the project is not trusted; `toolcrib trust` lets it:\n{powers}"));
    }
}

/// A guard for a mistyped tool would silently never run.
async fn hooks(caller: &Caller, hooked: &BTreeSet<String>, report: &mut Report) {
    for name in hooked {
        if let Some(error) = unknown_tool(caller, name).await {
            report.note(format_args!("a hook names a tool that is not here. {error}"));
        }
    }
}

async fn unknown_tool(caller: &Caller, name: &str) -> Option<ToolError> {
    let error = caller.explain(name, serde_json::json!({})).await.err()?;
    (error.kind() == ErrorKind::UnknownTool).then_some(error)
}

async fn tools(caller: &Caller, named: &BTreeSet<String>, report: &mut Report) -> Result<()> {
    print::hint("Loading the tools and starting the servers…");
    let tools = caller.tools().await;
    report.section("Tools and skills");
    for group in tools.chunk_by(|a, b| a.source() == b.source()) {
        report.ok(format_args!("{}: {} enabled", group[0].source(), group.len()));
    }
    for name in named {
        if let Some(error) = unknown_tool(caller, name).await {
            report.note(format_args!("a key under [tools] does nothing here. {error}"));
        }
    }
    let mut problems = caller.toolset().diagnostics();
    // The servers have a section of their own.
    for diagnostic in &problems {
        let is_held_back = diagnostic.kind == DiagnosticKind::HeldBack;
        if is_held_back {
            report.note(diagnostic);
        }
    }
    problems.retain(|problem| problem.kind == DiagnosticKind::Problem);
    #[cfg(feature = "skills")]
    if let Some(skills) = caller.toolset().plugin::<toolcrib::skills::Skills>().map(|skills| skills.all()) {
        let is_broken = |skill: &&toolcrib::skills::Skill| skill.state == toolcrib::skills::SkillState::Broken;
        report.ok(format_args!("skills found: {}; `toolcrib skills check` validates them", skills.len()));
        let faults: Vec<_> = skills.iter().filter(is_broken).flat_map(|skill| skill.problems.clone()).collect();
        problems.retain(|problem| faults.iter().all(|fault| fault.file != problem.file));
        for fault in faults {
            report.problem(fault, "a SKILL.md starts with `---`, `name:`, `description:` and `---`");
        }
    }
    for problem in problems {
        let remedy = if problem.file.is_some() { "mend or remove it; the others work" } else { "the other tools work" };
        report.problem(problem, remedy);
    }
    Ok(())
}
