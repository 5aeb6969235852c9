//! Making policy's rules for files hold in a view.
//!
//! A mount covers a file and not a pattern, so the matches are looked for before each command.

use std::io;
use std::path::{Path, PathBuf};

use toolcrib_core::{FileAccess, FileRules, Verdict};

use crate::search::{Candidate, Choice, Found, Search, Snapshot};
use crate::view::{Access, View};

/// What the searches for one set of `deny` rules remember.
#[derive(Debug, Default)]
pub(crate) struct Denials {
    rules: Option<FileRules>,
    reads: Search,
    writes: Search,
}

impl Denials {
    pub(crate) fn enforce(&mut self, rules: &FileRules, snapshot: &Snapshot<'_>, view: &mut View) -> io::Result<()> {
        if !self.rules.as_ref().is_some_and(|known| known.is_same_as(rules)) {
            *self = Self { rules: Some(rules.clone()), ..Self::default() };
        }
        let has_exceptions = rules.has_exceptions(Verdict::Deny);

        let writable = view.entries().filter(|(_, access)| **access == Access::Writable).map(|(path, _)| path);
        let starts = overlaps(&rules.starts(Verdict::Deny, FileAccess::Write), &writable.collect::<Vec<_>>());
        let judge = |it: Candidate<'_>| choose(rules.denies(FileAccess::Write, it.path), has_exceptions);
        for path in covered(self.writes.run(starts, snapshot, &judge)?) {
            view.protect(&path);
        }

        let judge = |it: Candidate<'_>| match it.path.starts_with(snapshot.root) || view.shows_any_of(it.path) {
            true => choose(rules.denies(FileAccess::Read, it.path), has_exceptions),
            false => Choice::Skip,
        };
        for path in covered(self.reads.run(rules.starts(Verdict::Deny, FileAccess::Read), snapshot, &judge)?) {
            if path.parent().is_none() {
                return Err(io::Error::other("a rule denies reading every file, and so every program; narrow it"));
            }
            view.close(&path);
        }
        Ok(())
    }
}

/// Shows what `allow` rules open, of all that the view hides. The temp folder stays private, whatever they say.
pub(crate) fn show_allowed(rules: &FileRules, snapshot: &Snapshot<'_>, view: &mut View) -> io::Result<()> {
    let emptied = view.entries().filter(|(_, access)| **access == Access::Empty).map(|(path, _)| path);
    let mut starts = overlaps(&rules.starts(Verdict::Allow, FileAccess::Read), &emptied.collect::<Vec<_>>());
    starts.retain(|start| !view.shows(start));
    let has_exceptions = rules.has_exceptions(Verdict::Allow);
    let judge = |it: Candidate<'_>| choose(rules.allows_reading(it.path), has_exceptions);
    for path in Search::default().run(starts, snapshot, &judge)?.taken {
        view.show(&path);
    }
    Ok(())
}

/// Closes all of the user's logins that the view shows, and that no `allow` rule opens.
pub(crate) fn close_credentials(
    credentials: &[PathBuf],
    rules: &FileRules,
    snapshot: &Snapshot<'_>,
    view: &mut View,
) -> io::Result<()> {
    let shown: Vec<_> = credentials.iter().filter(|path| view.shows(path)).cloned().collect();
    let allowed = rules.starts(Verdict::Allow, FileAccess::Read);
    let judge = |it: Candidate<'_>| choose(!rules.allows_reading(it.path), !overlaps(&allowed, &[it.path]).is_empty());
    for path in covered(Search::default().run(shown, snapshot, &judge)?) {
        view.close(&path);
    }
    Ok(())
}

/// With exceptions, something in a folder that matches may not match.
fn choose(matches: bool, has_exceptions: bool) -> Choice {
    match (matches, has_exceptions) {
        (true, false) => Choice::Take,
        (true, true) => Choice::TakeIfWhole,
        (false, _) => Choice::Enter,
    }
}

/// What matches, what may hold a match, and where the links that match lead.
fn covered(found: Found) -> impl Iterator<Item = PathBuf> {
    let targets = found.links.into_iter().filter_map(|link| link.canonicalize().ok());
    found.taken.into_iter().chain(found.closed).chain(targets)
}

/// The places that lie in one of `these` and in one of `those`.
fn overlaps(these: &[PathBuf], those: &[&Path]) -> Vec<PathBuf> {
    let mut inner = Vec::new();
    for this in these {
        for &that in those {
            if this.starts_with(that) {
                inner.push(this.clone());
            } else if that.starts_with(this) {
                inner.push(that.to_owned());
            }
        }
    }
    inner
}
