//! The warm index, which spares a search the scan and most of the files.

mod builder;
mod filter;
mod grams;
mod requirement;
mod selection;
mod shelf;
#[cfg(test)]
mod tests;
mod view;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use toolcrib_tree::{FileTree, Place};

use self::builder::{Builder, Shared};
use self::selection::Selection;
use self::view::View;
use crate::query::Query;
use crate::scope::Scope;

/// A scan of fewer files and folders is quick enough.
const MIN_ENTRIES: usize = 1000;
/// One search may be all that a process makes.
const SEARCHES_BEFORE_BUILDING: usize = 2;

/// An index in memory, for repeated searches of a large tree.
///
/// It only chooses candidates, and each candidate is searched as ever. What it knows of a file is kept under that file's
/// revision, and any change gives the file a new revision. So the index is never stale, only incomplete: a file that it
/// does not know is a candidate. A thread of its own fills the gaps, and no search waits for that.
pub struct Index {
    min_entries: usize,
    large_searches: AtomicUsize,
    shared: Arc<Shared>,
}

impl Index {
    /// An empty index. It starts to build once searches have shown `tree` to be large, and only while that is watched.
    pub fn new(tree: Arc<FileTree>) -> Self {
        Self { min_entries: MIN_ENTRIES, large_searches: AtomicUsize::new(0), shared: Arc::new(Shared::new(tree)) }
    }

    /// Hears of a search that had to scan so many entries.
    pub(crate) fn note_scan(&self, entries: usize) {
        let is_large = entries >= self.min_entries;
        if is_large && self.large_searches.fetch_add(1, Ordering::Relaxed) + 1 == SEARCHES_BEFORE_BUILDING {
            Builder::catch_up(&self.shared, None);
        }
    }

    /// The files that `queries` may match. `None` if the search has to scan.
    pub(crate) fn select(&self, scope: &Scope<'_>, queries: &[&Query]) -> Option<Selection> {
        if scope.scan.has_lifted_rules() {
            return None;
        }
        Selection::new(&self.view(scope.root, queries)?, scope)
    }

    fn view(&self, root: &Path, queries: &[&Query]) -> Option<View<'_>> {
        let shared = Some(&self.shared).filter(|shared| shared.is_ready.load(Ordering::Acquire))?;
        let inside = root.strip_prefix(shared.tree.root()).ok()?;
        let snapshot = shared.snapshot()?;
        Builder::catch_up(shared, Some(&snapshot));
        let folder = match snapshot.find(inside) {
            _ if inside.as_os_str().is_empty() => snapshot.clone(),
            Place::Entry(entry) if shared.tree.has_same_rules(root) => entry.folder()?.clone(),
            _ => return None,
        };
        Some(View::new(folder, shared.shelf.read(), queries))
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        self.shared.is_dropped.store(true, Ordering::Relaxed);
    }
}
