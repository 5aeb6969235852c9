//! Working out what has to change for some operations to be taken back.
//!
//! They are taken back one by one, the newest first, on an [`Overlay`]. So each meets the files as the later ones have
//! left them, and finds them as it left them itself, unless somebody else has been at work.

mod files;
mod git;
mod overlay;
mod stages;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use toolcrib_text::one_line;

use self::overlay::Overlay;
use crate::git::GitChange;
use crate::net::Net;
use crate::operation::{Action, Effects, OperationId, Rename, Stage};
use crate::store::Locked;
use crate::timeline::{Operation, Timeline, is_among};
use crate::version::Version;

/// What to take back, and how.
#[derive(Default)]
pub(crate) struct Request {
    /// Oldest first.
    pub(crate) operations: Vec<OperationId>,
    /// If there are any, only what lies at these.
    pub(crate) paths: Vec<PathBuf>,
    /// Later changes of the same file are merged, and are no conflict.
    pub(crate) is_selective: bool,
    /// It is as if the opposite edit were made now: whatever is checked out, and under all names of each file.
    pub(crate) is_undo: bool,
    pub(crate) is_forced: bool,
}

#[derive(Default)]
pub(crate) struct Plan {
    /// From what is there now. Conflicts are planned as if they were forced.
    pub(crate) effects: Effects,
    pub(crate) whole: Vec<OperationId>,
    pub(crate) partly: Vec<OperationId>,
    /// The files that somebody else has changed since, each with why it could not be merged, if that was tried.
    pub(crate) changed_files: BTreeMap<PathBuf, Option<String>>,
    /// What else stands in the way, as sentences.
    pub(crate) objections: Vec<String>,
    /// What cannot come back.
    pub(crate) lost: BTreeSet<PathBuf>,
    /// The ignored files that stay for now.
    pub(crate) left: Vec<PathBuf>,
    pub(crate) notes: Vec<String>,
}

struct Planner<'a, 'b> {
    overlay: Overlay<'a, 'b>,
    request: &'a Request,
    plan: Plan,
    /// The conflicts of the open stage. One counts only if its file has to change in the end.
    doubts: BTreeMap<PathBuf, Option<String>>,
    /// The ignored files that stay, and why.
    left: BTreeMap<PathBuf, &'static str>,
    moved_in: HashSet<PathBuf>,
    /// The renames of the later steps that stay, the newest first.
    kept_renames: Vec<Rename>,
    /// What selective rewinds have left. Nobody else has changed such a file, so it may be merged again.
    merge_results: HashMap<PathBuf, Vec<Version>>,
    /// For each inode that is written in place: what it holds in the end, and what it held on the way.
    rewritten: HashMap<u64, (Version, Vec<Version>)>,
    /// The work trees whose `HEAD` has been checked.
    git_dirs: BTreeSet<PathBuf>,
    told: Vec<GitChange>,
}

impl Plan {
    pub(crate) fn new(locked: &mut Locked<'_>, timeline: &Timeline, request: &Request) -> io::Result<Self> {
        let mut planner = Planner::new(locked, request);
        let is_wanted = |operation: &Operation| request.operations.binary_search(&operation.id).is_ok();
        let first = request.operations.first().copied().unwrap_or(OperationId::MAX);
        let newest_first = || timeline.operations.iter().rev().take_while(|operation| operation.id >= first);
        let needs_objects = request.paths.is_empty() && newest_first().any(|it| is_wanted(it) && it.header.touches_git);
        for operation in newest_first() {
            if is_wanted(operation) {
                planner.take_back_operation(operation)?;
            } else {
                planner.pass_over(operation, needs_objects)?;
            }
        }
        planner.finish()
    }

    /// For changes that are in no operation.
    pub(crate) fn merging(locked: &mut Locked<'_>, opposite: &Effects) -> io::Result<Self> {
        let request = Request { is_selective: true, ..Request::default() };
        let mut planner = Planner::new(locked, &request);
        planner.take_back(opposite)?;
        planner.finish()
    }

    pub(crate) fn has_conflicts(&self) -> bool {
        !self.changed_files.is_empty() || !self.objections.is_empty()
    }
}

impl<'a, 'b> Planner<'a, 'b> {
    fn new(locked: &'a mut Locked<'b>, request: &'a Request) -> Self {
        let (plan, doubts, left, moved_in, kept_renames, merge_results, rewritten, git_dirs, told) = Default::default();
        let overlay = Overlay::new(locked);
        Self { overlay, request, plan, doubts, left, moved_in, kept_renames, merge_results, rewritten, git_dirs, told }
    }

    fn keeps_later_steps(&self) -> bool {
        self.request.is_selective || !self.request.paths.is_empty()
    }

    fn take_back_operation(&mut self, operation: &Operation) -> io::Result<()> {
        let mut effects = self.overlay.locked.log().effects(operation.id)?;
        effects.retain(|path| operation.stands_at(path));
        let mut is_whole = true;
        if !self.request.paths.is_empty() {
            effects = effects.only_files();
            is_whole = effects.retain(|path| is_among(&self.request.paths, path));
            is_whole &= !operation.header.touches_git && !operation.is_taken_back;
            if effects.stages.is_empty() {
                return self.check_heads(&effects, false);
            }
        }
        if is_whole {
            self.plan.whole.push(operation.id)
        } else {
            self.plan.partly.push(operation.id)
        }
        self.kept_renames.iter().rev().for_each(|rename| effects.follow(rename));
        self.take_back(&effects)
    }

    fn take_back(&mut self, effects: &Effects) -> io::Result<()> {
        self.check_heads(effects, !self.keeps_later_steps())?;
        for stage in effects.stages.iter().rev() {
            match stage {
                Stage::Changes(changes) => self.take_back_changes(changes)?,
                Stage::Rename(rename) => self.rename_back(rename)?,
            }
        }
        self.take_back_git(effects)
    }

    /// An operation that stays may still bear on those before it.
    fn pass_over(&mut self, operation: &Operation, needs_objects: bool) -> io::Result<()> {
        let is_standing = !operation.is_taken_back;
        let has_merged = is_standing && matches!(&operation.header.action, Action::Rewind(it) if it.is_selective);
        let tells_heads = is_standing && self.keeps_later_steps();
        if !needs_objects && !has_merged && !tells_heads {
            return Ok(());
        }
        let mut effects = self.overlay.locked.log().effects(operation.id).unwrap_or_default();
        if tells_heads {
            self.check_heads(&effects, false)?;
        }
        for change in effects.changes().filter(|_| has_merged) {
            self.merge_results.entry(change.path.clone()).or_default().push(change.after.clone());
        }
        if needs_objects {
            self.bring_back_objects(&effects)?;
        }
        if tells_heads && operation.header.action.makes_step() {
            effects.retain(|path| operation.stands_at(path));
            let net = Net::of(effects);
            self.kept_renames.extend(net.moved_files().into_iter().chain(net.renames));
        }
        Ok(())
    }

    fn rename_back(&mut self, rename: &Rename) -> io::Result<()> {
        let is_in_the_way = self.overlay.is_there(&rename.from);
        if !self.overlay.is_there(&rename.to) {
            if !is_in_the_way {
                self.plan.changed_files.insert(rename.to.clone(), None);
                self.lose(&rename.from, &format!("it became {}, which is gone", one_line(&rename.to)));
            }
            return Ok(());
        }
        self.close_stage(Some(&rename.from))?;
        if is_in_the_way {
            self.plan.changed_files.insert(rename.from.clone(), None);
            self.set_aside(&rename.from, "was in the way");
        }
        self.overlay.closed.push(Stage::Rename(rename.reversed()));
        Ok(())
    }

    fn lose(&mut self, path: &Path, why: &str) {
        if self.plan.lost.insert(path.to_owned()) {
            self.note(format!("{} does not come back: {why}", one_line(path)));
        }
    }

    fn note(&mut self, note: String) {
        self.plan.notes.push(note);
    }

    fn finish(mut self) -> io::Result<Plan> {
        self.close_stage(None)?;
        let heads = self.final_heads()?;
        for (path, why) in std::mem::take(&mut self.left) {
            self.note(format!("{} stays as it is: {why}", one_line(&path)));
            self.plan.left.push(path);
        }
        let git = GitChange::net(self.told);
        let effects = Effects { stages: self.overlay.closed, heads, git, ..Effects::default() };
        let mut seen = HashSet::new();
        self.plan.notes.retain(|note| seen.insert(note.clone()));
        self.plan.objections.retain(|objection| seen.insert(objection.clone()));
        Ok(Plan { effects, ..self.plan })
    }
}
