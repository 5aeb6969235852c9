//! The count of one query's matches, and the first of them in path order.
//!
//! All threads of a search add to it. Once it has enough matches to show, files that sort later are only counted. Once
//! it has counted enough, they are not searched at all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;

use crate::found::{Found, Hits, Line, Total};
use crate::query::Query;

const MAX_COUNTED: usize = 10_000;

pub(crate) struct Tally<'a> {
    pub(crate) query: &'a Query,
    /// How many of the first matches are needed: those that are skipped, and those that are shown.
    kept: usize,
    counts: RwLock<Counts>,
    has_stopped_counting: AtomicBool,
}

/// Files arrive in any order. Keeping those that sort first makes the result the same on every run.
#[derive(Default)]
struct Counts {
    first_files: BTreeMap<PathBuf, InFile>,
    matches_in_first_files: usize,
    matches: Total,
    mentions: Total,
}

/// What searching one file gives.
#[derive(Default)]
pub(crate) struct InFile {
    /// Those of the first matches, or none if the file comes too late to be shown.
    pub(crate) lines: Vec<Line>,
    pub(crate) matches: usize,
    pub(crate) mentions: usize,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(query: &'a Query, kept: usize) -> Self {
        Self { query, kept, counts: RwLock::default(), has_stopped_counting: AtomicBool::new(false) }
    }

    /// Whether what is at this path, or below it, could still change the result.
    pub(crate) fn needs(&self, path: &Path) -> bool {
        // Any file may be too large for these, which a note has to say on every run.
        let reads_whole_files = self.query.pattern.spans_lines || self.query.is_symbol();
        reads_whole_files || !self.has_stopped_counting.load(Ordering::Relaxed) || self.lines_wanted(path) > 0
    }

    /// How many matches of this file could still be among those that are kept.
    pub(crate) fn lines_wanted(&self, file: &Path) -> usize {
        let counts = self.counts.read();
        let sorts_earlier = counts.first_files.last_key_value().is_some_and(|(last, _)| file < last.as_path());
        if counts.matches_in_first_files < self.kept || sorts_earlier { self.kept } else { 0 }
    }

    /// A file's matches past these change nothing.
    pub(crate) fn max_counted(&self) -> usize {
        MAX_COUNTED.max(self.kept) + 1
    }

    pub(crate) fn add(&self, file: &Path, in_file: InFile) {
        if in_file.matches == 0 && in_file.mentions == 0 {
            return;
        }
        let counts = &mut *self.counts.write();
        for (total, lines) in [(&mut counts.matches, in_file.matches), (&mut counts.mentions, in_file.mentions)] {
            total.lines += lines;
            total.files += usize::from(lines > 0);
        }
        if counts.matches.lines >= self.max_counted() {
            self.has_stopped_counting.store(true, Ordering::Relaxed);
        }
        if in_file.lines.is_empty() {
            return;
        }
        counts.matches_in_first_files += in_file.matches;
        counts.first_files.insert(file.to_owned(), in_file);
        while let Some(last) = counts.first_files.last_entry()
            && counts.matches_in_first_files - last.get().matches >= self.kept
        {
            counts.matches_in_first_files -= last.remove().matches;
        }
    }

    /// The totals, and the matches that are kept after the first `offset`.
    pub(crate) fn finish(self, offset: usize, context: usize) -> Found {
        let more_than = self.has_stopped_counting.load(Ordering::Relaxed).then(|| self.max_counted() - 1);
        let Counts { first_files, matches, mentions, .. } = self.counts.into_inner();
        let mut page = Vec::new();
        let (mut to_skip, mut to_show) = (offset, self.kept - offset);
        for (path, InFile { mut lines, matches, .. }) in first_files {
            let skipped = to_skip.min(matches);
            to_skip -= skipped;
            let places = (0..lines.len()).filter(|&place| lines[place].is_match);
            let shown: Vec<usize> = places.skip(skipped).take(to_show).collect();
            let (Some(&first), Some(&last)) = (shown.first(), shown.last()) else { continue };
            to_show -= shown.len();

            let is_context =
                |line: &Line, of: usize| !line.is_match && line.number.abs_diff(lines[of].number) <= context;
            let before = lines[..first].iter().rev().take_while(|line| is_context(line, first)).count();
            let after = lines[last + 1..].iter().take_while(|line| is_context(line, last)).count();
            lines.truncate(last + 1 + after);
            lines.drain(..first - before);
            page.push(Hits { path, lines });
        }
        Found { page, matches, mentions, more_than }
    }
}
