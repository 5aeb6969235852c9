//! The check that follows a command.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec};
use toolcrib_core::{SetAside, text};
use toolcrib_fs::{Kind, open_to_owner};

use super::aside::{self, Aside};
use super::files::{Files, Saved};
use super::placeholders::Placeholder;
use super::{Guard, Scope, git_files, identity};
use crate::git_use::{GitWork, Intent};
use crate::hard_links::give_own_copy;
use crate::survey::Survey;

/// So that a note fits in one write to a pipe that has room at all.
const MAX_NOTE_BYTES: usize = 4000;
const PIPE_PATIENCE: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

/// What runs code, as it was before one command.
#[derive(Debug)]
pub(crate) struct Watch {
    pub(super) guard: Arc<Guard>,
    pub(super) scope: Scope,
    pub(super) intent: Intent,
    pub(super) began: Instant,
    /// What is mounted read-only, each with its identity.
    pub(super) frozen: BTreeMap<PathBuf, u64>,
    /// The same for the placeholders.
    pub(super) covered: BTreeMap<PathBuf, u64>,
    /// Those of both that git may [ask for](Self::thaw).
    pub(super) until_asked: BTreeSet<PathBuf>,
    /// What is left writable, and the files in that.
    pub(super) open: Vec<PathBuf>,
    pub(super) saved: Files,
    /// The folders that hold what is left writable, by their identity.
    pub(super) folders: BTreeMap<u64, PathBuf>,
    pub(super) closed: BTreeSet<PathBuf>,
    pub(super) placeholders: Vec<Placeholder>,
}

impl Watch {
    /// What git could change during this command, only to have the change taken back.
    pub(crate) fn unfrozen_but_fixed(&self) -> impl Iterator<Item = &Path> {
        self.open.iter().filter(|_| !self.intent.moves_work_tree()).map(PathBuf::as_path)
    }

    pub(crate) fn frozen_until_asked(&self) -> Vec<PathBuf> {
        self.until_asked.iter().cloned().collect()
    }

    /// Saves what was frozen until git asks, as it is now, and has `unmount` make it writable.
    pub(crate) fn thaw(&mut self, unmount: impl Fn(&Path) -> io::Result<()>) -> io::Result<()> {
        let roots = std::mem::take(&mut self.until_asked);
        let mut notes = self.guard.notes.lock();
        // What the command could change before now must not pass for the user's.
        let of_user: Vec<_> = roots.iter().filter(|root| !self.was_open(root, &mut notes)).collect();
        let saved = self.guard.read(of_user.into_iter().map(PathBuf::as_path))?;
        self.guard.known.remember(&saved);
        self.saved.extend(saved);
        self.frozen.retain(|root, _| !roots.contains(root));
        self.covered.clear();
        roots.iter().try_for_each(|root| unmount(root))?;
        self.placeholders.clear();
        Ok(())
    }

    pub(crate) fn intent(&self) -> &Intent {
        &self.intent
    }

    /// Takes back what was planted, and tells `stderr` of it.
    pub(crate) fn check(&self, stderr: Option<File>) {
        // One check at a time, since two would find the same files.
        let mut notes = self.guard.notes.lock();
        if let Err(error) = self.take_back(&mut notes) {
            notes.push(format!("The sandbox could not check for what runs code: {error}."));
        }
        if let Some(stderr) = stderr
            && !notes.is_empty()
            && tell(stderr, &notes).is_ok()
        {
            notes.clear();
        }
    }

    pub(crate) fn take_set_aside(&self) -> Vec<SetAside> {
        std::mem::take(&mut self.guard.set_aside.lock())
    }

    /// The command and all that it started have ended.
    pub(crate) fn release(&mut self) {
        self.placeholders.clear();
    }

    fn take_back(&self, notes: &mut Vec<String>) -> io::Result<()> {
        let survey = self.survey()?;
        self.guard.known.after_command(&survey.git_folders);
        for folder in survey.closed.difference(&self.closed) {
            notes.push(format!("The sandbox could not check {} for what runs code.", self.name(folder)));
        }
        let roots: Vec<_> = survey.code.iter().filter(|root| self.was_open(root, notes)).collect();
        let mut now = self.guard.read(roots.iter().map(|root| root.as_path()))?;
        if self.cut_new_links(&now, notes) {
            now = self.guard.read(roots.iter().map(|root| root.as_path()))?;
        }

        // Git's own files come first, since git is asked about the others.
        let changed = now.iter().filter(|(path, file)| !self.is_as_before(path, file) && !self.is_excused(path));
        let (of_git, others): (Vec<_>, Vec<_>) = changed.partition(|(path, _)| git_files::is_gits(path, &survey));
        let aside = Aside::new(&self.guard.aside, &self.guard.workspace);
        for (path, file) in of_git {
            let before = self.before(path, file);
            if git_files::is_harmless(path, file, before, &survey, &self.guard.workspace) {
                self.guard.excuse(path);
            } else {
                notes.push(self.take_out(path, file, &aside));
            }
        }
        let known =
            self.guard.known.among(&others, &self.saved, self.intent.git == GitWork::Merges, &*self.guard.enclosure);
        let mut reverted = Vec::new();
        for (path, file) in others {
            if known.contains(path) {
                self.guard.excuse(path);
            } else {
                notes.push(self.take_out(path, file, &aside));
                reverted.extend(file.root.parent().map(|folder| (path.as_path(), folder)));
            }
        }
        if self.intent.moves_work_tree() {
            self.guard.known.note_reverted(&reverted);
        }
        for (path, file) in self.saved.iter().filter(|(path, _)| !now.contains_key(*path)) {
            notes.extend(self.bring_back(path, file));
        }
        Ok(())
    }

    /// By another name, the next command could write to a file that is frozen. It tells whether there was one.
    fn cut_new_links(&self, now: &Files, notes: &mut Vec<String>) -> bool {
        let is_untouched = |path, file: &Saved| self.before(path, file).is_some_and(|it| it.status == file.status);
        let linked = now.iter().filter(|(path, file)| file.status.has_other_names && !is_untouched(path, file));
        let mut has_any = false;
        for (path, _) in linked.filter(|(_, file)| file.status.kind == Kind::File) {
            let name = self.name(path);
            notes.push(match give_own_copy(path, None) {
                Ok(()) => format!("The sandbox cut a hard link to {name}, because that file can run code later."),
                Err(error) => format!("{name} can run code later, and a hard link to it could not be cut: {error}."),
            });
            has_any = true;
        }
        has_any
    }

    /// A folder that the command has closed is opened again, or it could hide anything there.
    fn survey(&self) -> io::Result<Survey> {
        let Guard { surveyor, workspace, .. } = &*self.guard;
        let mut opened = self.closed.clone();
        loop {
            let of_workspace =
                if self.scope.has_workspace { surveyor.survey(&surveyor.snapshot())? } else { Survey::default() };
            let survey = self.scope.complete(of_workspace, workspace);
            let newly_closed: Vec<_> = survey.closed.difference(&opened).cloned().collect();
            if newly_closed.is_empty() {
                return Ok(survey);
            }
            for folder in newly_closed {
                open_to_owner(&folder).ok();
                opened.insert(folder);
            }
        }
    }

    /// Whether the command may have changed it. What was frozen it can neither move nor replace, so that was the user.
    fn was_open(&self, root: &Path, notes: &mut Vec<String>) -> bool {
        let identity = identity(root);
        if self.frozen.values().chain(self.covered.values()).any(|&frozen| Some(frozen) == identity) {
            return false;
        }
        let was_frozen = self.frozen.contains_key(root);
        if was_frozen && !self.is_excused(root) {
            let name = self.name(root);
            notes.push(format!(
                "{name} was replaced from outside the sandbox, and was open to this command from then on."
            ));
        }
        !was_frozen
    }

    /// What the file was, here or where its folder has been moved from. A `.git` file means another thing elsewhere.
    fn before(&self, path: &Path, file: &Saved) -> Option<&Saved> {
        let moved = || {
            let folder = file.root.parent().filter(|_| !path.ends_with(".git"))?;
            let origin = self.folders.get(&identity(folder)?)?;
            self.saved.get(&origin.join(path.strip_prefix(folder).ok()?))
        };
        self.saved.get(path).or_else(moved).map(Arc::as_ref)
    }

    fn is_as_before(&self, path: &Path, file: &Saved) -> bool {
        self.before(path, file).is_some_and(|before| before.is_same_as(file))
    }

    fn is_excused(&self, path: &Path) -> bool {
        self.guard.excused.lock().get(path).is_some_and(|&time| time > self.began)
    }

    fn take_out(&self, path: &Path, file: &Saved, aside: &Aside) -> String {
        let name = self.name(path);
        let before = self.before(path, file);
        if before.is_some_and(|before| before.content.is_none()) {
            return format!("{name} can run code later, and was changed. It is too large to be put back.");
        }
        let kept = match aside.take(path, &file.root) {
            Ok(kept) => kept,
            Err(error) => return format!("{name} can run code later, and could not be taken out: {error}."),
        };
        self.guard.set_aside.lock().push(SetAside { path: path.to_owned(), kept: kept.clone() });
        let kept = text::printable(&kept.to_string_lossy()).to_string();
        let replacement = before.cloned().or_else(|| git_files::harmless_part(path, file));
        let outcome = match replacement.map(|replacement| aside::put(path, &replacement)) {
            Some(Ok(())) if before.is_some() => format!("put {name} back as it was"),
            Some(Err(error)) => format!("took out {name}, and could not put back the earlier one ({error})"),
            Some(Ok(())) | None => format!("took out {name}"),
        };
        format!(
            "The sandbox {outcome}, because it can run code later. The user finds the new one at {kept}. If git tracks \
             it, do not commit this difference."
        )
    }

    /// A deleted file may have held a rule. Git may delete it, and so may a command that deletes or moves its folder.
    fn bring_back(&self, path: &Path, file: &Saved) -> Option<String> {
        let folder = file.root.parent()?;
        let is_same_folder =
            folder == self.guard.workspace || self.folders.get(&identity(folder)?).is_some_and(|it| it == folder);
        if path.symlink_metadata().is_ok() || self.is_excused(path) || !is_same_folder {
            return None;
        }
        if self.intent.moves_work_tree() {
            self.guard.excuse(path);
            return None;
        }
        let name = self.name(path);
        Some(match aside::put(path, file) {
            Ok(()) => format!("The sandbox put {name} back, because commands may not delete what runs code."),
            Err(error) => format!("{name} was deleted, and could not be put back: {error}."),
        })
    }

    fn name(&self, path: &Path) -> String {
        let path = path.strip_prefix(&self.guard.workspace).unwrap_or(path);
        text::printable(&path.to_string_lossy()).to_string()
    }
}

fn tell(mut stderr: File, notes: &[String]) -> io::Result<()> {
    let mut message = String::from("\n");
    for (told, note) in notes.iter().enumerate() {
        if message.len() + note.len() > MAX_NOTE_BYTES {
            message += &format!("There are {} more like this.\n", notes.len() - told);
            break;
        }
        message += &format!("{note}\n");
    }
    let mut ready = [PollFd::new(&stderr, PollFlags::OUT)];
    rustix::event::poll(&mut ready, Some(&PIPE_PATIENCE))?;
    if ready[0].revents() != PollFlags::OUT {
        return Err(io::ErrorKind::BrokenPipe.into());
    }
    stderr.write_all(message.as_bytes())
}
