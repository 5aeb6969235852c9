//! Which operations still stand. It follows from their headers alone.
//!
//! | Operation | Afterwards |
//! |---|---|
//! | 1: edit, step 1 | 1 stands |
//! | 2: scan, step 2 | 1 and 2 stand |
//! | 3: rewind of 2 | 1 and 3 stand |
//! | 4: undo of 1 | 3 and 4 stand |
//! | 5: redo of 4 | 1 and 3 stand, and the next redo takes back 3 |

use std::path::{Path, PathBuf};

use crate::databases;
use crate::operation::{Action, Header, OperationId};

pub(crate) struct Timeline {
    /// Oldest first.
    pub(crate) operations: Vec<Operation>,
    /// Those that cannot be read, as after a power cut.
    pub(crate) damaged: Vec<OperationId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub(crate) id: OperationId,
    pub(crate) header: Header,
    pub(crate) is_taken_back: bool,
    /// What a rewind has taken back of it, if it still stands.
    paths_taken_back: Vec<PathBuf>,
    /// What the rewind that took it back had to leave.
    paths_left: Vec<PathBuf>,
    pub(crate) is_skipped: bool,
}

impl Operation {
    /// Whether what it did at this path has not been taken back.
    pub(crate) fn stands_at(&self, path: &Path) -> bool {
        (!self.is_taken_back || is_among(&self.paths_left, path)) && !is_among(&self.paths_taken_back, path)
    }

    /// Whether a rewind of these paths, or of all if there are none, may find something in it.
    pub(crate) fn stands_for(&self, paths: &[PathBuf]) -> bool {
        !self.is_taken_back || self.paths_left.iter().any(|left| is_among(paths, left) && self.stands_at(left))
    }
}

/// A folder stands for what is in it, and a database for its side files.
pub(crate) fn is_among(paths: &[PathBuf], path: &Path) -> bool {
    paths.iter().any(|other| path.starts_with(other) || databases::main_file(path) == other)
}

impl Timeline {
    pub(crate) fn new(headers: Vec<(OperationId, Header)>, damaged: Vec<OperationId>) -> Self {
        let standing = |(id, header)| Operation {
            id,
            header,
            is_taken_back: false,
            paths_taken_back: vec![],
            paths_left: vec![],
            is_skipped: false,
        };
        let mut timeline = Self { operations: headers.into_iter().map(standing).collect(), damaged };
        // Only a later operation takes one back, so going backwards each is settled when its turn comes.
        for place in (0..timeline.operations.len()).rev() {
            if !timeline.operations[place].is_taken_back {
                timeline.apply(timeline.operations[place].header.action.clone());
            }
        }
        timeline
    }

    fn apply(&mut self, action: Action) {
        let take_back = |operation: &mut Operation| operation.is_taken_back = true;
        match action {
            Action::Rewind(rewind) => {
                self.mark(&rewind.whole, take_back);
                let left: Vec<PathBuf> = rewind.left.into_iter().map(PathBuf::from).collect();
                self.mark(&rewind.whole, |operation| operation.paths_left.clone_from(&left));
                let paths = rewind.paths.into_iter().map(PathBuf::from).filter(|path| !left.contains(path));
                self.mark(&rewind.partly, |operation| operation.paths_taken_back.extend(paths.clone()));
            }
            Action::Undo(operations) => self.mark(&operations, take_back),
            Action::Redo(reversal) => self.mark(&[reversal], take_back),
            Action::Skip(edit) => self.mark(&[edit], |operation| operation.is_skipped = true),
            Action::Edit | Action::Amendment(_) | Action::Scan | Action::Merge | Action::Prune => {}
        }
    }

    fn mark(&mut self, ids: &[OperationId], mark: impl Fn(&mut Operation)) {
        for id in ids {
            if let Ok(place) = self.operations.binary_search_by_key(id, |operation| operation.id) {
                mark(&mut self.operations[place]);
            }
        }
    }

    pub(crate) fn get(&self, id: OperationId) -> Option<&Operation> {
        let place = self.operations.binary_search_by_key(&id, |operation| operation.id).ok()?;
        Some(&self.operations[place])
    }

    pub(crate) fn last_id(&self) -> OperationId {
        self.operations.last().map_or(0, |operation| operation.id).max(self.damaged.last().copied().unwrap_or(0))
    }

    pub(crate) fn standing(&self) -> impl DoubleEndedIterator<Item = &Operation> {
        self.operations.iter().filter(|operation| !operation.is_taken_back)
    }

    /// The edit that `undo` takes back next.
    pub(crate) fn last_undoable(&self) -> Option<&Operation> {
        self.standing().rfind(|operation| operation.header.action == Action::Edit && !operation.is_skipped)
    }

    /// The operations of each step, oldest first.
    pub(crate) fn steps(&self) -> impl DoubleEndedIterator<Item = &[Operation]> {
        let groups = self.operations.chunk_by(|one, next| one.header.step == next.header.step);
        groups.filter(|operations| operations[0].header.step.is_some())
    }

    /// The numbers of the steps that these operations are part of.
    pub(crate) fn steps_of(&self, ids: &[OperationId]) -> Vec<u64> {
        let mut steps: Vec<u64> = ids.iter().filter_map(|&id| self.get(id)?.header.step).collect();
        steps.sort_unstable();
        steps.dedup();
        steps
    }

    /// Whether old operations have been dropped to make room.
    pub(crate) fn was_cut(&self) -> bool {
        self.operations.first().is_some_and(|first| first.id > 1 && !self.damaged.contains(&1))
    }
}
