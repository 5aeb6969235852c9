//! Keeping commands from leaving code for git, editors and agents to run later.
//!
//! What runs code is *frozen* for a command where that can be done: it is mounted read-only. The rest is saved before the
//! command and checked after it. That is what does not exist yet, what git has to be free to change, and everything on a
//! machine without mounts. A change that the user does not [already have](known) is taken out, kept and named.

mod aside;
mod baseline;
mod check;
mod files;
mod git_files;
mod hold;
mod known;
mod placeholders;
mod remounter;
mod replacement;
mod running;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use toolcrib_core::{FileRules, SetAside};
use toolcrib_fs::{Kind, Stat};

use self::baseline::Baseline;
use self::files::Files;
pub(crate) use self::git_files::is_harmless_key;
use self::hold::Hold;
use self::known::Known;
use self::placeholders::Placeholder;
use self::remounter::Remounter;
use self::running::Running;
pub(crate) use self::watch::Watch;
use crate::backend::Enclosure;
use crate::git_use::{GitWork, Intent};
use crate::links::{is_in, name_in, status_at};
use crate::survey::{Survey, Surveyor};
use crate::view::{Access, View};

/// What the checks of one sandbox's commands share.
#[derive(Debug)]
pub(crate) struct Guard {
    workspace: PathBuf,
    surveyor: Arc<Surveyor>,
    enclosure: Arc<dyn Enclosure>,
    /// Where what is taken out goes.
    aside: PathBuf,
    known: Known,
    /// The latest contents that were read, so that an unchanged file is not read again.
    last_read: Mutex<Files>,
    /// It is locked for the whole of a check, since two would find the same files.
    running: Mutex<Running>,
    /// It is locked after `running`. Without it, what the user replaces is left to the check.
    remounter: Option<Mutex<Remounter>>,
    /// What was done and not yet told, as after a command's background process. The next command to end tells it.
    notes: Mutex<Vec<String>>,
    /// What is not yet in the audit log. The next command to end puts it there.
    set_aside: Mutex<Vec<SetAside>>,
}

/// Where what runs code may be, for one command.
#[derive(Debug)]
pub(crate) struct Scope {
    /// Or else only what lies in `git_folder` is guarded.
    pub(crate) has_workspace: bool,
    /// That of the repository around the workspace, if commands can write to it.
    pub(crate) git_folder: Option<PathBuf>,
    /// Each runs code, whatever its name.
    pub(crate) paths: Vec<PathBuf>,
    /// Git is going to move the work tree, and will ask for what it needs at the top of the workspace.
    pub(crate) git_asks: bool,
    /// It is a hook, a custom tool or an MCP server.
    pub(crate) is_users_own: bool,
}

impl Guard {
    pub(crate) fn new(
        workspace: &Path,
        surveyor: Arc<Surveyor>,
        enclosure: Arc<dyn Enclosure>,
        state_folder: Option<&Path>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|guard| {
            let remounter = enclosure.means().has_mounts.then(|| Remounter::start(guard.clone())).transpose();
            let warning = remounter.as_ref().err().map(|error| {
                format!("The sandbox gets no file events ({error}), so a file that the user replaces is open to a running command.")
            });
            Self {
                workspace: workspace.to_owned(),
                surveyor,
                enclosure,
                aside: aside::folder(workspace, state_folder),
                known: Known::new(workspace, state_folder),
                last_read: Mutex::default(),
                running: Mutex::default(),
                remounter: remounter.ok().flatten().map(Mutex::new),
                notes: Mutex::new(warning.into_iter().collect()),
                set_aside: Mutex::default(),
            }
        })
    }

    /// Freezes what it can in `view`, and saves the rest. `placeholder` is what an empty folder to mount on is to show.
    pub(crate) fn begin(
        self: &Arc<Self>,
        scope: Scope,
        survey: Survey,
        intent: Intent,
        placeholder: Option<&Path>,
        view: &mut View,
    ) -> io::Result<Watch> {
        let mut running = self.catch_up();
        let survey = scope.complete(survey, &self.workspace);
        self.note_tips(&running, &survey.git_folders);

        let hold = self.hold(&scope, &survey, &intent, placeholder, view);
        let mut baseline = Baseline {
            // Before the files are read, so that no save falls in between.
            restricted: self.watch_restrictions(view),
            git_folders: survey.git_folders,
            named: scope.paths.clone(),
            movable: if intent.moves_work_tree() { vec![self.workspace.clone()] } else { intent.displaced.clone() },
            merges: intent.git == GitWork::Merges,
            is_users_own: scope.is_users_own,
            ..Baseline::default()
        };
        self.record(&hold, &mut baseline)?;
        let doubts = running.doubt(&mut baseline.saved, &scope.paths);
        if intent.moves_work_tree() {
            self.known.remember(&baseline.saved);
        }

        let mounts = baseline.mounts.clone();
        let id = running.add(baseline);
        let (guard, closed) = (self.clone(), survey.closed);
        let Hold { open, until_asked, placeholders, .. } = hold;
        Ok(Watch { guard, id, scope, intent, mounts, open, until_asked, doubts, closed, placeholders })
    }

    /// Puts the files into `baseline` as they are now.
    fn record(&self, Hold { frozen, open, placeholders, .. }: &Hold, baseline: &mut Baseline) -> io::Result<()> {
        let mut to_save: Vec<_> = open.iter().map(PathBuf::as_path).collect();
        for (path, status) in frozen.iter().filter_map(|path| Some((path, status_at(path)?))) {
            baseline.frozen.insert(path.clone(), identity_of(&status));
            // A file loses its mount when the user replaces it.
            if status.kind != Kind::Folder {
                to_save.push(path);
            }
        }
        let identify = |it: &Placeholder| Some((it.path().to_owned(), identity(it.path())?));
        baseline.covered = placeholders.iter().filter_map(identify).collect();
        to_save.iter().for_each(|root| baseline.note_folder_of(root));
        baseline.saved = self.read(to_save.into_iter())?;
        Ok(())
    }

    /// The next command to end tells it.
    fn note_about(&self, path: &Path, predicate: &str) {
        let note = format!("{} {predicate}.", name_in(&self.workspace, path));
        let mut notes = self.notes.lock();
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    fn note_tips(&self, running: &Running, git_folders: &BTreeSet<PathBuf>) {
        match running.has_a_models_command() {
            true => self.known.note_commands_tips(git_folders),
            false => self.known.note_users_tips(git_folders),
        }
    }

    /// Gives those that can be followed.
    fn watch_restrictions(&self, view: &View) -> BTreeMap<PathBuf, Access> {
        let mut watched = BTreeMap::new();
        for (path, access) in view.restrictions() {
            if self.watch(path) {
                watched.insert(path.to_owned(), access.clone());
            }
        }
        watched
    }

    fn watch(&self, path: &Path) -> bool {
        self.remounter.as_ref().is_some_and(|remounter| remounter.lock().watch(path).is_ok())
    }

    /// Deals with what the user has replaced so far, and gives the running commands.
    fn catch_up(&self) -> MutexGuard<'_, Running> {
        let mut running = self.running.lock();
        if let Some(remounter) = &self.remounter {
            remounter.lock().catch_up(&mut running, self);
        }
        running
    }

    /// The files of the work tree that a check has taken out or put back, and that git may still track another way.
    pub(crate) fn reverted(&self) -> Vec<PathBuf> {
        self.known.reverted()
    }

    /// Takes this content, which is about to be written, for the user's. `None` is for no file.
    pub(crate) fn vouch_for(&self, path: &Path, content: Option<&[u8]>) {
        let mut running = self.catch_up();
        running.vouch_for(path, content);
        if FileRules::is_named_as_code(path) && self.watch(path) {
            running.restrict_when_saved(path);
        }
    }

    pub(crate) fn note_edited(&self, path: &Path) {
        let mut running = self.catch_up();
        if let Some(file) = running.root_of(path).and_then(|root| Some(files::read_one(path)?.in_root(&root))) {
            running.adopt_edit(path, &file);
        }
    }

    fn read<'a>(&self, roots: impl Iterator<Item = &'a Path>) -> io::Result<Files> {
        let mut last_read = self.last_read.lock();
        let files = files::read(roots, &last_read)?;
        if !files.is_empty() {
            last_read.clone_from(&files);
        }
        Ok(files)
    }
}

impl Scope {
    /// Makes a survey of the workspace one of this scope.
    fn complete(&self, of_workspace: Survey, workspace: &Path) -> Survey {
        let mut survey = if self.has_workspace { of_workspace } else { Survey::default() };
        if let Some(folder) = self.git_folder.as_ref().filter(|folder| !survey.git_folders.contains(*folder)) {
            survey.add_git_folder(folder);
        }
        // Git has to write to its folder, of which only a part runs code.
        let named = self.paths.iter().filter(|path| !survey.git_folders.contains(*path));
        let named: Vec<_> = named.filter(|path| path.symlink_metadata().is_ok()).cloned().collect();
        survey.code.extend(named);

        let changeable: Vec<_> = self.git_folder.iter().cloned().chain([workspace.to_owned()]).collect();
        let targets = survey.code.iter().filter(|path| path.is_symlink()).filter_map(|link| link.canonicalize().ok());
        let targets: Vec<_> =
            targets.filter(|target| is_in(target, &changeable) && !changeable.contains(target)).collect();
        survey.code.extend(targets);
        survey.code = outermost(&survey.code);
        survey
    }
}

fn outermost(paths: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    paths.iter().filter(|path| !path.ancestors().skip(1).any(|outer| paths.contains(outer))).cloned().collect()
}

fn identity(path: &Path) -> Option<u64> {
    status_at(path).as_ref().map(identity_of)
}

/// Tells a file that was moved from one that was replaced.
fn identity_of(status: &Stat) -> u64 {
    status.identity().unwrap_or(status.inode)
}
