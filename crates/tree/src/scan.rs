//! One pass over a folder on all cores, which keeps nothing and asks for no file's status.
//!
//! A search that has no snapshot to go by uses it. The ignore rules are applied here and not by the `ignore` crate's
//! walker, which would drop an entry unseen.

use std::path::{Path, PathBuf};

use ignore::{IncrementalIgnore, WalkBuilder, WalkState};
use parking_lot::Mutex;
use toolcrib_fs::Kind;

use crate::ignore_files::{ANY_NAME, walker};
use crate::tracked::TrackedFiles;

/// A thread keeps the rules of the folders that it has been in. After so many, it starts afresh.
const MAX_REMEMBERED_FOLDERS: usize = 1000;

/// A pass over a folder of any size, inside a workspace or outside it.
pub struct Scan {
    root: PathBuf,
    rules: Option<IncrementalIgnore>,
    has_lifted_rules: bool,
}

/// How a [`Scan`] goes on after an entry.
#[derive(Clone, Copy, Debug)]
pub enum Next {
    /// Into it, if it is a folder.
    Enter,
    /// Past it.
    Skip,
    /// Not at all.
    Quit,
}

impl Scan {
    /// A folder that is asked for by name is wanted. So rules that ignore `root`, or all that is in it, give way: first
    /// those from above it, and then its own.
    pub fn new(root: &Path, workspace: &Path) -> Self {
        let rules = |walker: &WalkBuilder| walker.build_matchers().pop();
        let usable = |walker: &WalkBuilder| {
            let mut rules = rules(walker)?;
            // This also loads them, once for all threads.
            let ignores_all = rules.matched(ANY_NAME, false).is_ignore();
            (!ignores_all || root == workspace).then_some(rules)
        };
        let inside = root.strip_prefix(workspace).ok().filter(|_| root != workspace);
        let is_ignored = inside.is_some_and(|inside| {
            rules(&walker(workspace, workspace)).is_some_and(|mut rules| rules.matched(inside, true).is_ignore())
        });
        let mut walker = walker(root, workspace);
        let with_outer_rules = if is_ignored { None } else { usable(&walker) };
        let has_lifted_rules = with_outer_rules.is_none();
        let rules = with_outer_rules.or_else(|| usable(walker.parents(false).require_git(false)));
        Self { root: root.to_owned(), rules, has_lifted_rules }
    }

    /// Whether any rules have given way, so that it finds more than a snapshot has.
    pub fn has_lifted_rules(&self) -> bool {
        self.has_lifted_rules
    }

    /// Gives the root and each entry but `.git` to a visitor, of which each thread has its own.
    ///
    /// The visitor's last argument tells whether the entry is ignored, which is worked out only if it asks.
    pub fn run<V>(&self, new_visitor: impl Fn() -> V, on_unreadable: &(dyn Fn(&Path) + Sync))
    where
        V: FnMut(&Path, Kind, &mut dyn FnMut() -> bool) -> Next + Send,
    {
        let mut walker = WalkBuilder::new(&self.root);
        walker.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
        let tracked = Mutex::new(TrackedFiles::default());
        let is_tracked = &|path: &Path| tracked.lock().has(path);
        walker.build_parallel().run(|| {
            let mut visit = new_visitor();
            let (mut rules, mut folders) = (self.rules.clone(), 0_usize);
            Box::new(move |entry| {
                let entry = match entry {
                    Ok(entry) => entry,
                    Err(ignore::Error::WithPath { path, err }) if err.is_io() => {
                        on_unreadable(&path);
                        return WalkState::Continue;
                    }
                    Err(_) => return WalkState::Continue,
                };
                let kind = entry.file_type().map_or(Kind::Special, Kind::from);
                let mut is_ignored = || match (&mut rules, entry.path().strip_prefix(&self.root)) {
                    (Some(rules), Ok(inside)) if entry.depth() > 0 => {
                        rules.matched(inside, kind == Kind::Folder).is_ignore() && !is_tracked(entry.path())
                    }
                    _ => false,
                };
                match visit(entry.path(), kind, &mut is_ignored) {
                    Next::Enter => {
                        folders += 1;
                        if folders.is_multiple_of(MAX_REMEMBERED_FOLDERS) {
                            rules.clone_from(&self.rules);
                        }
                        WalkState::Continue
                    }
                    Next::Skip => WalkState::Skip,
                    Next::Quit => WalkState::Quit,
                }
            })
        });
    }
}
