//! What deserves a look.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::Serialize;
use toolcrib_core::Secrets;
use toolcrib_host::{AuditEntry, ChangeKind, FileDiff, GitChange, Step};
use toolcrib_text::{counted, one_line};

use crate::programs::Programs;
use crate::to_the_second;
use crate::{LoggedCommand, paths, test_cases};

/// One thing that deserves a look.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Why it does.
    pub kind: FindingKind,
    /// The file, host, command or effect.
    pub subject: String,
    /// More about it, such as the reason for a refusal.
    pub detail: Option<String>,
    /// How often it happened.
    pub count: usize,
}

/// The kinds of [`Finding`], the gravest first. Each displays as a heading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// A file that was not saved, a command that publishes, or a call of a tool that acts elsewhere.
    Irreversible,
    /// A call or a host that policy, a hook or a person refused.
    Refused,
    /// A file that runs code, which the sandbox took out of the workspace. It may have been the user's own.
    SetAside,
    /// A command that ran with no sandbox around it.
    Unsandboxed,
    /// A host that a tool or a sandboxed command was let through to.
    Host,
    /// Tests that were deleted or turned off.
    TestsRemoved,
    /// A change to what an editor, an agent, git or a build runs.
    RunsCode,
    /// A change to the CI's files.
    Ci,
    /// A change to a list of dependencies.
    Dependencies,
    /// An edit outside the workspace.
    OutsideWorkspace,
    /// Something that the rest of the review leaves out.
    NotShown,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Irreversible => "Cannot be taken back",
            Self::Refused => "Refused",
            Self::SetAside => "Moved to ~/.toolcrib/set-aside",
            Self::Unsandboxed => "Outside the sandbox",
            Self::Host => "Hosts contacted",
            Self::TestsRemoved => "Tests removed",
            Self::RunsCode => "Files that run code",
            Self::Ci => "CI files",
            Self::Dependencies => "Dependencies",
            Self::OutsideWorkspace => "Outside the workspace",
            Self::NotShown => "Not in this review",
        })
    }
}

/// Collects findings, and counts those that repeat.
#[derive(Default)]
pub(crate) struct Findings {
    list: Vec<Finding>,
    places: HashMap<(FindingKind, String), usize>,
}

impl Findings {
    fn add(&mut self, kind: FindingKind, subject: impl Into<String>, detail: Option<String>) {
        let subject = subject.into();
        let place = *self.places.entry((kind, subject.clone())).or_insert(self.list.len());
        match self.list.get_mut(place) {
            Some(earlier) => earlier.count += 1,
            None => self.list.push(Finding { kind, subject, detail, count: 1 }),
        }
    }

    pub(crate) fn into_list(mut self, secrets: &Secrets) -> Vec<Finding> {
        self.list.sort_by_key(|finding| finding.kind);
        for finding in &mut self.list {
            secrets.mask_in_place(&mut finding.subject);
            finding.detail.iter_mut().for_each(|detail| secrets.mask_in_place(detail));
        }
        self.list
    }

    pub(crate) fn add_calls(&mut self, entries: &[AuditEntry]) {
        for entry in entries {
            let is_denied = entry.outcome == "denied";
            // A tool may carry on after one of its actions was denied.
            let is_refused = is_denied || entry.decision.as_deref() == Some("deny");
            let reason = entry.reason.as_ref().filter(|_| is_refused && entry.decision.as_deref() != Some("allow"));
            let refused_effect = entry.effects.iter().find(|effect| reason.is_some_and(|it| it.contains(*effect)));
            if is_refused {
                let whole_call = || format!("{} {}", entry.tool, entry.effects.join(" ")).trim_end().to_owned();
                let subject = refused_effect.cloned().unwrap_or_else(whole_call);
                let detail = reason.map(|reason| reason.strip_prefix(&subject).unwrap_or(reason).trim().to_owned());
                self.add(FindingKind::Refused, subject, detail);
            }
            for effect in entry.effects.iter().filter(|&effect| !is_denied && Some(effect) != refused_effect) {
                if let Some(host) = effect.strip_prefix("net(").and_then(|rest| rest.strip_suffix(')')) {
                    self.add(FindingKind::Host, host, None);
                }
            }
            if entry.acts_elsewhere {
                let detail = "this tool may change things that are not in the workspace".to_owned();
                self.add(FindingKind::Irreversible, &entry.tool, Some(detail));
            }
        }
    }

    pub(crate) fn add_commands(&mut self, commands: &[LoggedCommand], programs: &mut Programs) {
        let has_no_sandbox = commands.len() > 1 && commands.iter().all(|logged| logged.command.is_unsandboxed);
        if has_no_sandbox {
            let detail = "the hosts that they contacted are not known".to_owned();
            self.add(FindingKind::Unsandboxed, format!("all {} commands", commands.len()), Some(detail));
        }
        for LoggedCommand { command, .. } in commands {
            if command.is_unsandboxed && !has_no_sandbox {
                self.add(FindingKind::Unsandboxed, &command.line, None);
            }
            for (file, kept) in &command.set_aside {
                self.add(FindingKind::SetAside, file, Some(format!("it is kept at {kept}")));
            }
            // One that failed may have got part of the way, so it is named too.
            for publisher in &programs.of(&command.line).publishers {
                let subject = match command.exit_code {
                    Some(0) => publisher.clone(),
                    _ => format!("{publisher} ({})", command.status()),
                };
                self.add(FindingKind::Irreversible, subject, None);
            }
        }
    }

    pub(crate) fn add_steps(&mut self, steps: &[Step], entries: &[AuditEntry]) {
        for step in steps {
            for file in step.files.iter().filter(|file| file.is_lost) {
                let detail = format!("step {} deleted or overwrote it, and it was not saved", step.number);
                self.add(FindingKind::Irreversible, one_line(&file.path), Some(detail));
            }
        }
        let logged: HashSet<&str> = entries.iter().map(AuditEntry::call_id).collect();
        let ran_commands = steps.iter().filter(|step| step.command.is_some());
        let missing =
            ran_commands.filter(|step| step.call.as_deref().is_none_or(|call| !logged.contains(call))).count();
        if missing > 0 {
            let subject = format!("the commands of {}", counted(missing, "step"));
            self.add(FindingKind::NotShown, subject, Some("the audit log does not have their calls".to_owned()));
        }
    }

    /// What changed while only jobs ran is no conversation's. It may be this one's, since any command can leave a job.
    pub(crate) fn add_steps_of_nobody(&mut self, all_steps: &[Step], entries: &[AuditEntry]) {
        let ran_a_command = |entry: &&AuditEntry| entry.is_unfinished() || !entry.commands.is_empty();
        let (Some(first), Some(last)) = (entries.iter().find(ran_a_command), entries.last()) else { return };
        let is_of_a_later_conversation = |step: &Step| {
            to_the_second(&step.time) > to_the_second(&last.time)
                && step.conversation.as_ref().is_some_and(|id| *id != last.task)
        };
        let since = all_steps.iter().filter(|step| to_the_second(&step.time) >= to_the_second(&first.time));
        for step in since.take_while(|step| !is_of_a_later_conversation(step)) {
            if step.tool.is_none() && !step.is_taken_back {
                let subject = format!("step {}: {}", step.number, step.summary(3, |_| true));
                self.add(FindingKind::NotShown, subject, Some("it was made while only jobs ran".to_owned()));
            }
        }
    }

    pub(crate) fn add_files(&mut self, files: &[FileDiff]) {
        for FileDiff { file, patch, .. } in files.iter().filter(|diff| !diff.file.is_folder) {
            let names = || file.from.iter().chain([&file.path]);
            let kinds = [
                (FindingKind::RunsCode, names().any(|path| paths::runs_code(path)) || becomes_executable(patch)),
                (FindingKind::Ci, names().any(|path| paths::is_for_ci(path))),
                (FindingKind::Dependencies, names().any(|path| paths::lists_dependencies(path))),
                (FindingKind::OutsideWorkspace, file.path.is_absolute()),
            ];
            for (kind, _) in kinds.into_iter().filter(|(_, applies)| *applies) {
                self.add(kind, file.to_string(), None);
            }
            if file.is_ignored {
                continue;
            }
            let was_test = paths::is_test(file.from.as_ref().unwrap_or(&file.path));
            if was_test && (file.kind == ChangeKind::Deleted || !paths::is_test(&file.path)) {
                self.add(FindingKind::TestsRemoved, file.to_string(), None);
                continue;
            }
            for (count, how) in [(test_cases::removed(patch), "fewer"), (test_cases::turned_off(patch), "turned off")] {
                if count > 0 {
                    self.add(FindingKind::TestsRemoved, format!("{} ({count} {how})", one_line(&file.path)), None);
                }
            }
        }
    }

    pub(crate) fn add_git(&mut self, changes: &[GitChange]) {
        for change in changes.iter().filter(|change| matches!(&*change.name, "git's config" | "git's hooks")) {
            self.add(FindingKind::RunsCode, change.subject(), None);
        }
    }
}

fn becomes_executable(patch: &str) -> bool {
    patch.lines().take(3).any(|line| matches!(line, "new mode 100755" | "new file mode 100755"))
}
