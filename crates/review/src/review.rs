//! Gathering a review from the history and the audit log.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use toolcrib_core::Secrets;
use toolcrib_host::{
    AuditEntry, AuditLog, Checkpoints, Commit, DiffOptions, FileChange, FileDiff, GitChange, Selection, Step,
};

use crate::findings::Findings;
use crate::programs::Programs;
use crate::{Check, Finding, LoggedCommand, ReviewError, Subject, to_the_second};

/// What one conversation did, or all of them. Secrets are masked throughout.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Review {
    /// The workspace's folder.
    pub workspace: String,
    /// The conversation's id. `None` in a review of everything.
    pub conversation: Option<String>,
    /// The clients or models that acted, as far as they are known.
    pub authors: Vec<String>,
    /// What they were asked to do, as far as that is known.
    pub tasks: Vec<String>,
    /// The time of the first call or step, in UTC, as in `2026-01-31T12:00:00Z`.
    pub started: Option<String>,
    /// The time of the last.
    pub ended: Option<String>,
    /// How many calls the audit log has.
    pub calls: usize,
    /// The net change of each file, by path. What has been taken back is left out.
    pub files: Vec<FileDiff>,
    /// The net change of branches, tags and the rest of git's state.
    pub git: Vec<GitChange>,
    /// The commits of the steps that stand, oldest first.
    pub commits: Vec<Commit>,
    /// The last run of each test or build command, the latest first.
    pub checks: Vec<Check>,
    /// Every command, oldest first.
    pub commands: Vec<LoggedCommand>,
    /// What deserves a look, the gravest kind first.
    pub findings: Vec<Finding>,
    /// The steps, oldest first, with those that were taken back.
    pub steps: Vec<Step>,
}

impl Review {
    /// Reads the review of `subject`. It blocks.
    pub fn of(
        subject: &Subject,
        checkpoints: &Checkpoints,
        log: &AuditLog,
        secrets: &Secrets,
    ) -> Result<Self, ReviewError> {
        let mut steps = checkpoints.history().map_err(ReviewError::History)?;
        let mut entries = log.read(Some(checkpoints.root()), usize::MAX).map_err(ReviewError::Log)?;
        let conversation = subject.conversation(&steps, &entries)?;
        let mut findings = Findings::default();
        if let Some(id) = &conversation {
            entries.retain(|entry| entry.task == *id);
            findings.add_steps_of_nobody(&steps, &entries);
            steps.retain(|step| step.conversation.as_ref() == Some(id));
        }

        secrets.refresh();
        let selection = conversation.as_ref().map_or_else(Selection::all, Selection::conversation);
        let files = if steps.is_empty() { Vec::new() } else { masked_changes(checkpoints, &selection, secrets)? };
        let mut commands = LoggedCommand::all_in(&entries);
        mask(&mut steps, &mut commands, secrets);

        let mut programs = Programs::default();
        for logged in &mut commands {
            logged.is_check = !programs.of(&logged.command.line).checks.is_empty();
        }
        let standing = || steps.iter().filter(|step| !step.is_taken_back);
        let git = GitChange::net(standing().flat_map(|step| step.git.clone()));
        findings.add_calls(&entries);
        findings.add_commands(&commands, &mut programs);
        findings.add_steps(&steps, &entries);
        findings.add_files(&files);
        findings.add_git(&git);

        let times = || entries.iter().map(|entry| &entry.time).chain(steps.iter().map(|step| &step.time));
        let authors = entries.iter().map(|entry| &entry.author).chain(steps.iter().map(|step| &step.author));
        Ok(Self {
            workspace: checkpoints.root().display().to_string(),
            conversation,
            authors: distinct(authors.flatten(), secrets),
            tasks: distinct(entries.iter().flat_map(|entry| &entry.task_text), secrets),
            started: times().map(|time| to_the_second(time)).min().map(|time| format!("{time}Z")),
            ended: times().map(|time| to_the_second(time)).max().map(|time| format!("{time}Z")),
            calls: count_calls(&entries),
            files,
            git,
            commits: distinct_commits(standing()),
            checks: Check::last_runs(&commands, &steps, &entries, &mut programs),
            commands,
            findings: findings.into_list(secrets),
            steps,
        })
    }

    /// Whether there is no call and no step to tell of.
    pub fn is_empty(&self) -> bool {
        self.started.is_none()
    }
}

fn masked_changes(
    checkpoints: &Checkpoints,
    selection: &Selection,
    secrets: &Secrets,
) -> Result<Vec<FileDiff>, ReviewError> {
    let show = |path: &Path, bytes: Vec<u8>| secrets.show(path, &bytes).into_owned();
    let mut files = checkpoints.changes(selection, DiffOptions::default().mask(&show)).map_err(ReviewError::History)?;
    // An old version of a `.env` file tells of more secrets, which the files before it may hold.
    for file in &mut files {
        secrets.mask_in_place(&mut file.patch);
        mask_names(&mut file.file, secrets);
    }
    Ok(files)
}

/// The log was masked with what was known then, and the history not at all.
fn mask(steps: &mut [Step], commands: &mut [LoggedCommand], secrets: &Secrets) {
    for LoggedCommand { command, .. } in &mut *commands {
        secrets.mask_in_place(&mut command.line);
        secrets.mask_in_place(&mut command.last_lines);
        command.folder.iter_mut().for_each(|folder| secrets.mask_in_place(folder));
    }
    let mut lines_of_call: HashMap<&str, Vec<&str>> = HashMap::new();
    for logged in &*commands {
        lines_of_call.entry(&logged.call).or_default().push(&logged.command.line);
    }
    for step in steps {
        if let Some(command) = &mut step.command {
            // The log's words are free of secrets that have been forgotten since, too.
            match step.call.as_deref().and_then(|call| lines_of_call.get(call)) {
                Some(lines) => *command = lines.join("; "),
                None => secrets.mask_in_place(command),
            }
        }
        step.author.iter_mut().for_each(|author| secrets.mask_in_place(author));
        step.files.iter_mut().for_each(|file| mask_names(file, secrets));
        for change in &mut step.git {
            mask_path(&mut change.repository, secrets);
            for text in [&mut change.name].into_iter().chain(&mut change.before).chain(&mut change.after) {
                secrets.mask_in_place(text);
            }
        }
        for commit in &mut step.commits {
            secrets.mask_in_place(&mut commit.subject);
        }
    }
}

fn mask_names(file: &mut FileChange, secrets: &Secrets) {
    for path in [&mut file.path].into_iter().chain(&mut file.from) {
        mask_path(path, secrets);
    }
}

fn mask_path(path: &mut PathBuf, secrets: &Secrets) {
    if let Cow::Owned(masked) = secrets.mask(&path.to_string_lossy()) {
        *path = masked.into();
    }
}

fn distinct<'a>(texts: impl Iterator<Item = &'a String>, secrets: &Secrets) -> Vec<String> {
    let mut seen = HashSet::new();
    texts.filter(|text| !text.is_empty() && seen.insert(*text)).map(|text| secrets.mask(text).into_owned()).collect()
}

/// A host or a job has an entry of its own, and a call that was killed may have several.
fn count_calls(entries: &[AuditEntry]) -> usize {
    let unnamed = entries.iter().filter(|entry| entry.call.is_empty()).count();
    let ids = entries.iter().map(AuditEntry::call_id).filter(|id| !id.is_empty());
    unnamed + ids.collect::<HashSet<_>>().len()
}

/// A commit that is taken back and made again within a second has the same id.
fn distinct_commits<'a>(steps: impl Iterator<Item = &'a Step>) -> Vec<Commit> {
    let mut seen = HashSet::new();
    steps.flat_map(|step| &step.commits).filter(|commit| seen.insert(&commit.id)).cloned().collect()
}
