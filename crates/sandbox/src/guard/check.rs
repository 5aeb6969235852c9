//! The check that follows a command.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_core::{SetAside, text};
use toolcrib_fs::{Kind, open_to_owner};

use super::aside::{self, Aside};
use super::baseline::{Baseline, Judgement};
use super::files::{Files, Saved};
use super::running::Running;
use super::{Guard, Watch, git_files, identity};
use crate::hard_links::give_own_copy;
use crate::links::name_in;
use crate::survey::Survey;

pub(super) struct Check<'a> {
    pub(super) watch: &'a Watch,
    pub(super) baseline: Baseline,
    pub(super) notes: &'a mut Vec<String>,
}

/// A file that differs from the baseline.
type Change<'a> = (&'a PathBuf, &'a Arc<Saved>);

impl Check<'_> {
    pub(super) fn run(mut self, running: &mut Running) -> io::Result<()> {
        let guard = &self.watch.guard;
        let survey = self.survey()?;
        guard.known.note_commands_tips(&survey.git_folders);
        let mut roots: BTreeSet<_> = survey.code.iter().filter(|root| self.baseline.is_open(root)).cloned().collect();
        let mut now = guard.read(roots.iter().map(PathBuf::as_path))?;
        if self.cut_new_links(&now) {
            now = guard.read(roots.iter().map(PathBuf::as_path))?;
        }

        let (mut judged, mut changes) = self.split_off_changes(&now);
        changes.retain(|(path, file)| !running.will_judge(&self.watch.doubts, path, file));
        judged.extend(self.take_out_planted(changes, &survey, running.has_a_merge()));
        for (path, file) in self.missing(&now) {
            roots.insert(file.root.clone());
            if self.has_to_be_there(&path, &file) {
                self.notes.push(self.bring_back(&path, &file));
                judged.insert(path, file);
            }
        }

        let intact = self.intact(&roots, &now);
        roots.extend(running.frozen_but_open_to(&self.baseline).into_iter().filter(|it| !survey.code.contains(it)));
        running.adopt(&Judgement { roots, intact, files: judged });
        Ok(())
    }

    /// Gives the files as they would be without the changes, and the changes.
    fn split_off_changes<'a>(&self, now: &'a Files) -> (Files, Vec<Change<'a>>) {
        let changes: Vec<_> = now.iter().filter(|(path, file)| !self.baseline.allows(path, file)).collect();
        let mut unchanged = now.clone();
        for &(path, file) in &changes {
            match self.baseline.before(path, file) {
                Some(before) => unchanged.insert(path.clone(), before.in_root(&file.root)),
                None => unchanged.remove(path),
            };
        }
        (unchanged, changes)
    }

    /// Gives the changes that stay.
    fn take_out_planted(
        &mut self,
        changes: Vec<Change<'_>>,
        Survey { git_folders, .. }: &Survey,
        merges: bool,
    ) -> Files {
        let Watch { guard, intent, .. } = self.watch;
        let aside = Aside::new(&guard.aside, &guard.workspace);
        let mut staying = Files::new();

        // Git's own files come first, since git is asked about the others.
        let (of_git, others): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|it| git_files::is_gits(it.0, git_folders));
        for (path, file) in of_git {
            let before = self.baseline.before(path, file).map(Arc::as_ref);
            if git_files::is_harmless(path, file, before, git_folders, &guard.workspace) {
                staying.insert(path.clone(), file.clone());
            } else {
                self.notes.push(self.take_out(path, file, &aside));
            }
        }
        let known = guard.known.among(&others, &self.baseline.saved, merges, &*guard.enclosure);
        let mut reverted = Vec::new();
        for (path, file) in others {
            if known.contains(path) {
                staying.insert(path.clone(), file.clone());
            } else {
                self.notes.push(self.take_out(path, file, &aside));
                reverted.extend(file.root.parent().map(|folder| (path.as_path(), folder)));
            }
        }
        if intent.moves_work_tree() {
            guard.known.note_reverted(&reverted);
        }
        staying
    }

    /// What the command may have deleted.
    fn missing(&self, now: &Files) -> Files {
        let mut missing = self.baseline.saved.clone();
        missing.retain(|path, file| !now.contains_key(path) && self.baseline.is_open(&file.root));
        missing
    }

    /// A file that was deleted and linked back has its identity, and has lost its mounts. And another command may have a
    /// descriptor for any file that was put into a folder.
    fn intact(&self, roots: &BTreeSet<PathBuf>, now: &Files) -> BTreeMap<u64, PathBuf> {
        let touched = now.iter().filter(|(path, file)| !self.is_untouched(path, file));
        let touched: BTreeSet<_> = touched.map(|(_, file)| &file.root).collect();
        let is_intact = |root: &&PathBuf| !touched.contains(root) && (now.contains_key(*root) || root.is_dir());
        roots.iter().filter(is_intact).filter_map(|root| Some((identity(root)?, root.clone()))).collect()
    }

    fn is_untouched(&self, path: &Path, file: &Saved) -> bool {
        self.baseline.before(path, file).is_some_and(|before| before.status == file.status)
    }

    /// A folder that the command has closed is opened again, or it could hide anything there.
    fn survey(&mut self) -> io::Result<Survey> {
        let Watch { guard, scope, closed, .. } = self.watch;
        let Guard { surveyor, workspace, .. } = &**guard;
        let mut opened = closed.clone();
        let survey = loop {
            let of_workspace =
                if scope.has_workspace { surveyor.survey(&surveyor.snapshot())? } else { Survey::default() };
            let survey = scope.complete(of_workspace, workspace);
            let newly_closed: Vec<_> = survey.closed.difference(&opened).cloned().collect();
            if newly_closed.is_empty() {
                break survey;
            }
            for folder in newly_closed {
                open_to_owner(&folder).ok();
                opened.insert(folder);
            }
        };
        for folder in survey.closed.difference(closed) {
            self.notes.push(format!("The sandbox could not check {} for what runs code.", self.name(folder)));
        }
        Ok(survey)
    }

    /// By another name, the next command could write to a file that is frozen. It tells whether there was one.
    fn cut_new_links(&mut self, now: &Files) -> bool {
        let linked = now.iter().filter(|(_, file)| file.status.kind == Kind::File && file.status.has_other_names);
        let linked: Vec<_> = linked.filter(|(path, file)| !self.is_untouched(path, file)).collect();
        for (path, _) in &linked {
            let name = self.name(path);
            self.notes.push(match give_own_copy(path, None) {
                Ok(()) => format!("The sandbox cut a hard link to {name}, because that file can run code later."),
                Err(error) => format!("{name} can run code later, and a hard link to it could not be cut: {error}."),
            });
        }
        !linked.is_empty()
    }

    fn take_out(&self, path: &Path, file: &Saved, aside: &Aside) -> String {
        let name = self.name(path);
        let before = self.baseline.before(path, file).map(Arc::as_ref);
        if before.is_some_and(|before| before.content.is_none()) {
            return format!("{name} can run code later, and was changed. It is too large to be put back.");
        }
        let kept = match aside.take(path, &file.root) {
            Ok(kept) => kept,
            Err(error) => return format!("{name} can run code later, and could not be taken out: {error}."),
        };
        self.watch.guard.set_aside.lock().push(SetAside { path: path.to_owned(), kept: kept.clone() });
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
    fn has_to_be_there(&self, path: &Path, file: &Saved) -> bool {
        let is_as_it_was =
            |folder: &Path| folder == self.watch.guard.workspace || self.baseline.has_same_folder(folder);
        path.symlink_metadata().is_err()
            && !self.baseline.approved.contains(&(path.to_owned(), None))
            && !self.watch.intent.moves_work_tree()
            && self.watch.open.contains(&file.root)
            && file.root.parent().is_some_and(is_as_it_was)
    }

    fn bring_back(&self, path: &Path, file: &Saved) -> String {
        let name = self.name(path);
        match aside::put(path, file) {
            Ok(()) => format!("The sandbox put {name} back, because commands may not delete what runs code."),
            Err(error) => format!("{name} was deleted, and could not be put back: {error}."),
        }
    }

    fn name(&self, path: &Path) -> String {
        name_in(&self.watch.guard.workspace, path)
    }
}
