//! One pass over the files of a scope.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::error::Stopped;
use crate::file::{FileSearcher, Options, Show};
use crate::found::Found;
#[cfg(feature = "index")]
use crate::index::Index;
use crate::passed_over::PassedOver;
use crate::query::Query;
use crate::scope::Scope;
use crate::tally::Tally;

/// How many results of a query one search gives, unless it is told otherwise.
pub const PAGE_SIZE: usize = 200;

/// A search of a [`Scope`], with its settings. The [crate's example](crate) shows its use.
pub struct Search<'a> {
    scope: &'a Scope<'a>,
    options: Options,
    show: Show<'a>,
    page_size: usize,
    #[cfg(feature = "index")]
    index: Option<&'a Index>,
}

impl<'a> Search<'a> {
    /// A search for the first page of matching lines, without context.
    pub fn new(scope: &'a Scope<'a>) -> Self {
        Self {
            scope,
            options: Options::default(),
            show: &|_, line| line.to_vec(),
            page_size: PAGE_SIZE,
            #[cfg(feature = "index")]
            index: None,
        }
    }

    /// Gives so many lines around each match.
    #[must_use]
    pub fn context(mut self, lines: usize) -> Self {
        self.options.context = lines;
        self
    }

    /// Takes only the first match of each file.
    #[must_use]
    pub fn files_only(mut self, is_set: bool) -> Self {
        self.options.files_only = is_set;
        self
    }

    /// Skips so many results of each query. They are held in memory too.
    #[must_use]
    pub fn offset(mut self, results: usize) -> Self {
        self.options.offset = results;
        self
    }

    /// Has each line that is kept pass through `show` with its file, before a long one is cut. That can mask secrets.
    #[must_use]
    pub fn showing(mut self, show: &'a (dyn Fn(&Path, &[u8]) -> Vec<u8> + Sync)) -> Self {
        self.show = show;
        self
    }

    /// Gives so many results of each query, in place of [`PAGE_SIZE`].
    #[must_use]
    pub fn page_size(mut self, results: usize) -> Self {
        self.page_size = results;
        self
    }

    /// Lets an index choose the files to open, whenever it can. The result is the same.
    #[cfg(feature = "index")]
    #[must_use]
    pub fn index(mut self, index: &'a Index) -> Self {
        self.index = Some(index);
        self
    }

    /// Gives a [`Found`] for each query, in their order. It blocks.
    pub fn run(&self, queries: &[&Query]) -> Result<(Vec<Found>, PassedOver), Stopped> {
        let Options { offset, context, .. } = self.options;
        let tallies: Vec<Tally> = queries.iter().map(|query| Tally::new(query, offset + self.page_size)).collect();
        let passed_over = PassedOver::default();
        let new_searcher = || {
            let mut searcher = FileSearcher::new(self.options, self.show, self.scope.should_stop);
            let (tallies, passed_over) = (&tallies, &passed_over);
            move |file: &Path| {
                if let Err(reason) = searcher.search(file, tallies) {
                    passed_over.add(reason, file);
                }
            }
        };
        if !queries.is_empty() {
            let is_needed = |path: &Path| tallies.iter().any(|tally| tally.needs(path));
            self.visit(queries, &passed_over, &is_needed, new_searcher)?;
        }
        Ok((tallies.into_iter().map(|tally| tally.finish(offset, context)).collect(), passed_over))
    }

    /// All files of the scope, sorted. It opens none of them.
    pub fn list(&self) -> Result<(Vec<PathBuf>, PassedOver), Stopped> {
        let (files, passed_over) = (Mutex::new(Vec::new()), PassedOver::default());
        let keep = |file: &Path| files.lock().push(file.to_owned());
        self.visit(&[], &passed_over, &|_| true, || keep)?;
        let mut files = files.into_inner();
        files.sort_unstable();
        Ok((files, passed_over))
    }

    /// Gives each file that `queries` may match to a visitor, of which each thread has its own. With none, it gives all.
    #[cfg_attr(not(feature = "index"), expect(unused_variables, reason = "a scan gives every file"))]
    fn visit<V: FnMut(&Path) + Send>(
        &self,
        queries: &[&Query],
        passed_over: &PassedOver,
        is_needed: &(dyn Fn(&Path) -> bool + Sync),
        new_visitor: impl Fn() -> V,
    ) -> Result<(), Stopped> {
        #[cfg(feature = "index")]
        if let Some(selection) = self.index.and_then(|index| index.select(self.scope, queries)) {
            return selection.run(self.scope, passed_over, is_needed, new_visitor);
        }
        let entries = self.scope.scan(passed_over, is_needed, new_visitor)?;
        #[cfg(feature = "index")]
        if let Some(index) = self.index {
            index.note_scan(entries);
        }
        Ok(())
    }
}
