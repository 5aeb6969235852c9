//! A scan's work, done from a snapshot: the same verdict on each entry, but only the candidates are opened.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use toolcrib_tree::{Entry, Folder, Kind};

use super::view::{Choice, View};
use crate::error::Stopped;
use crate::passed_over::{PassedOver, Reason};
use crate::scope::{Scope, Verdict};

/// As in a scan.
const MAX_THREADS: usize = 12;

#[derive(Default)]
pub(crate) struct Selection {
    /// In the order of their paths.
    candidates: Vec<PathBuf>,
    passed_over: Vec<(Reason, Kind, PathBuf)>,
    has_seen_file: bool,
}

struct Selector<'a> {
    view: &'a View<'a>,
    scope: &'a Scope<'a>,
    /// The path of the current entry.
    path: Vec<u8>,
}

impl Selection {
    /// `None` if there is a folder that the snapshot knows nothing of.
    pub(super) fn new(view: &View<'_>, scope: &Scope<'_>) -> Option<Self> {
        let root = scope.root.as_os_str().as_bytes();
        let path = root.strip_suffix(b"/").unwrap_or(root).to_vec();
        Selector { view, scope, path }.folder(&view.folder, false)
    }

    fn adds_nothing_to(&self, other: &Self) -> bool {
        self.candidates.is_empty() && self.passed_over.is_empty() && self.has_seen_file == other.has_seen_file
    }

    fn append(&mut self, other: Self) {
        self.candidates.extend(other.candidates);
        self.passed_over.extend(other.passed_over);
        self.has_seen_file |= other.has_seen_file;
    }

    /// Does what [`Scope::scan`] does.
    pub(crate) fn run<V: FnMut(&Path) + Send>(
        self,
        scope: &Scope<'_>,
        passed_over: &PassedOver,
        is_needed: &(dyn Fn(&Path) -> bool + Sync),
        new_visitor: impl Fn() -> V,
    ) -> Result<(), Stopped> {
        for (reason, kind, path) in &self.passed_over {
            scope.pass_over(path, *kind, *reason, passed_over);
        }
        if self.has_seen_file {
            passed_over.saw_file();
        }
        let next = AtomicUsize::new(0);
        let work = |mut visit: V| {
            while let Some(file) = self.candidates.get(next.fetch_add(1, Ordering::Relaxed))
                && !(scope.should_stop)()
            {
                if is_needed(file) {
                    visit(file);
                }
            }
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        thread::scope(|threads| {
            for _ in 1..cores.min(MAX_THREADS).min(self.candidates.len()) {
                let visit = new_visitor();
                thread::Builder::new().spawn_scoped(threads, || work(visit)).ok();
            }
            work(new_visitor());
        });
        if (scope.should_stop)() { Err(Stopped) } else { Ok(()) }
    }
}

impl Selector<'_> {
    /// What `folder` gives, if the verdict on the folder itself lets it count.
    fn folder(&mut self, folder: &Folder, has_seen_file: bool) -> Option<Selection> {
        let mut selection = Selection { has_seen_file, ..Selection::default() };
        if has_seen_file && self.view.rules_out(folder) {
            return Some(selection);
        }
        let length = self.path.len();
        for entry in folder.entries().filter(|entry| *entry.name != *".git") {
            let is_searched = entry.stat.kind == Kind::File && !entry.is_ignored;
            let choice = if is_searched { self.view.choose(entry) } else { Choice::Candidate };
            // Most files end here, without so much as a path.
            if choice == Choice::NoMatch && selection.has_seen_file {
                continue;
            }
            self.path.push(b'/');
            self.path.extend_from_slice(entry.name.as_bytes());
            let outcome = self.entry(entry, choice, &mut selection);
            self.path.truncate(length);
            outcome?;
        }
        Some(selection)
    }

    fn entry(&mut self, entry: &Entry, choice: Choice, selection: &mut Selection) -> Option<()> {
        // Asking policy is slow, and most folders give nothing, whatever it would say of them.
        let inside = entry.folder().and_then(|folder| self.folder(folder, selection.has_seen_file));
        if inside.as_ref().is_some_and(|inside| inside.adds_nothing_to(selection)) {
            return Some(());
        }
        let path = Path::new(OsStr::from_bytes(&self.path));
        match self.scope.judge(path, entry.stat.kind, || entry.is_ignored) {
            Verdict::Folder => selection.append(inside?),
            Verdict::File => {
                selection.has_seen_file = true;
                match choice {
                    Choice::Candidate => selection.candidates.push(path.to_owned()),
                    Choice::Binary => selection.passed_over.push((Reason::Binary, Kind::File, path.to_owned())),
                    Choice::NoMatch => {}
                }
            }
            Verdict::PassOver(reason) => selection.passed_over.push((reason, entry.stat.kind, path.to_owned())),
            Verdict::Omit => {}
        }
        Some(())
    }
}
