//! What the index says of each file, for the queries of one search.

use std::sync::Arc;

use parking_lot::RwLockReadGuard;
use toolcrib_tree::{Entry, Folder};

use super::requirement::Requirement;
use super::shelf::{Revisions, Shelf};
use crate::file::MAX_WHOLE_BYTES;
use crate::query::Query;

/// The index at one moment, for the folder and the queries of one search.
pub(super) struct View<'a> {
    pub(super) folder: Arc<Folder>,
    shelf: RwLockReadGuard<'a, Shelf>,
    /// `None` for a listing, which wants every file.
    ruled_out: Option<Revisions>,
    needs_whole_files: bool,
}

/// What the index says of a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Choice {
    Candidate,
    Binary,
    NoMatch,
}

impl<'a> View<'a> {
    pub(super) fn new(folder: Arc<Folder>, shelf: RwLockReadGuard<'a, Shelf>, queries: &[&Query]) -> Self {
        let requirements: Vec<_> = queries.iter().map(|query| Requirement::of(&query.pattern.syntax)).collect();
        let ruled_out =
            (!queries.is_empty()).then(|| shelf.ruled_out(|block| Requirement::any_met_in(&requirements, block)));
        Self { folder, shelf, ruled_out, needs_whole_files: queries.iter().any(|query| query.pattern.spans_lines) }
    }

    /// Whether there is nothing at any depth of the folder but files that cannot match.
    pub(super) fn rules_out(&self, folder: &Folder) -> bool {
        !self.needs_whole_files && self.ruled_out.as_ref().is_some_and(|it| it.contains_all(folder.revisions()))
    }

    pub(super) fn choose(&self, file: &Entry) -> Choice {
        let Some(ruled_out) = &self.ruled_out else { return Choice::Candidate };
        // The search has to say that it passed over such a file.
        let is_too_large = self.needs_whole_files && file.stat.size > MAX_WHOLE_BYTES;
        if ruled_out.contains(file.revision) && !is_too_large {
            Choice::NoMatch
        } else if self.shelf.is_binary(file.revision) {
            Choice::Binary
        } else {
            Choice::Candidate
        }
    }
}
