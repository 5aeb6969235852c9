//! Which files a search covers.
//!
//! What the caller may not read is skipped without a word. All else that is skipped goes on record.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use toolcrib_tree::{Kind, Next, Scan};

use crate::error::{Invalid, Stopped};
use crate::glob::Glob;
use crate::passed_over::{PassedOver, Reason};
use crate::repositories;

/// The files below a folder, apart from ignored ones, symlinks and `.git`.
pub struct Scope<'a> {
    pub(crate) root: &'a Path,
    workspace: &'a Path,
    pub(crate) scan: Scan,
    glob: Option<Glob>,
    may_read: &'a (dyn Fn(&Path) -> bool + Sync),
    pub(crate) should_stop: &'a (dyn Fn() -> bool + Sync),
}

/// What becomes of an entry.
pub(crate) enum Verdict {
    File,
    Folder,
    PassOver(Reason),
    Omit,
}

impl<'a> Scope<'a> {
    /// The folder or file `root`, under the ignore rules of `workspace`. Both are absolute, and lead through no symlink.
    ///
    /// `root` is searched even if it is ignored itself.
    pub fn new(root: &'a Path, workspace: &'a Path) -> Self {
        let scan = Scan::new(root, workspace);
        Self { root, workspace, scan, glob: None, may_read: &|_| true, should_stop: &|| false }
    }

    /// Takes only the files that fit a line as in `.gitignore`, from the root or the workspace. A leading `!` excludes.
    pub fn glob(self, glob: &str) -> Result<Self, Invalid> {
        Ok(Self { glob: Some(Glob::new(glob, self.workspace)?), ..self })
    }

    /// Asks about each entry, by its path from the root. One that is refused is neither opened nor named.
    #[must_use]
    pub fn only(self, may_read: &'a (dyn Fn(&Path) -> bool + Sync)) -> Self {
        Self { may_read, ..self }
    }

    /// Ends a search with [`Stopped`] soon after `should_stop` says so.
    #[must_use]
    pub fn until(self, should_stop: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { should_stop, ..self }
    }

    /// Gives `visit` each file, on several threads, for as long as `wants_more` says so.
    pub fn visit(
        &self,
        wants_more: impl Fn() -> bool + Sync,
        visit: impl Fn(&Path) + Sync,
    ) -> Result<PassedOver, Stopped> {
        let passed_over = PassedOver::default();
        self.scan(&passed_over, &|_| wants_more(), || &visit)?;
        Ok(passed_over)
    }

    /// Gives each file to a visitor, of which each thread has its own. It skips the paths that are not needed, and
    /// counts the entries that it meets, whether or not they fit the glob.
    pub(crate) fn scan<V: FnMut(&Path) + Send>(
        &self,
        passed_over: &PassedOver,
        is_needed: &(dyn Fn(&Path) -> bool + Sync),
        new_visitor: impl Fn() -> V,
    ) -> Result<usize, Stopped> {
        let entries = &AtomicUsize::new(0);
        let new_judge = || {
            let mut visit = new_visitor();
            move |path: &Path, kind: Kind, is_ignored: &mut dyn FnMut() -> bool| {
                if (self.should_stop)() {
                    return Next::Quit;
                }
                if !is_needed(path) {
                    return Next::Skip;
                }
                entries.fetch_add(1, Ordering::Relaxed);
                match self.judge(path, kind, is_ignored) {
                    Verdict::Folder => return Next::Enter,
                    Verdict::File => {
                        passed_over.saw_file();
                        visit(path);
                    }
                    Verdict::PassOver(reason) => self.pass_over(path, kind, reason, passed_over),
                    Verdict::Omit => {}
                }
                Next::Skip
            }
        };
        self.scan.run(new_judge, &|unreadable| {
            if self.is_readable(unreadable) {
                passed_over.add(Reason::Unreadable, unreadable);
            }
        });
        if (self.should_stop)() { Err(Stopped) } else { Ok(entries.load(Ordering::Relaxed)) }
    }

    pub(crate) fn judge(&self, path: &Path, kind: Kind, is_ignored: impl FnOnce() -> bool) -> Verdict {
        let fits_glob = || self.glob.as_ref().is_none_or(|glob| glob.admits(path, [self.root, self.workspace]));
        // A folder may hold files that fit.
        let is_wanted = kind == Kind::Folder || fits_glob() || (kind == Kind::Link && path.is_dir());
        if !is_wanted || !self.is_readable(path) {
            return Verdict::Omit;
        }
        match kind {
            _ if is_ignored() => Verdict::PassOver(Reason::Ignored),
            Kind::File => Verdict::File,
            Kind::Folder => Verdict::Folder,
            Kind::Link => Verdict::PassOver(Reason::Link),
            Kind::Special => Verdict::Omit,
        }
    }

    /// Records the path, and the repositories that ignoring it hides.
    pub(crate) fn pass_over(&self, path: &Path, kind: Kind, reason: Reason, passed_over: &PassedOver) {
        let hidden = match reason {
            Reason::Ignored if kind == Kind::Folder => repositories::inside(path, |folder| self.is_readable(folder)),
            _ => Vec::new(),
        };
        if hidden != [path] {
            passed_over.add(reason, path);
        }
        for repository in hidden {
            passed_over.add(Reason::Repository, &repository);
        }
    }

    fn is_readable(&self, path: &Path) -> bool {
        path.strip_prefix(self.root).is_ok_and(self.may_read)
    }
}
