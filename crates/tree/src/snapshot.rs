//! The files at one moment, and what differs between two moments.
//!
//! Snapshots share their unchanged folders, and a large folder its unchanged pages. So making a snapshot and comparing two
//! cost as much as has changed.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_fs::{Kind, Stat};

const PAGE_ENTRIES: usize = 256;

/// A folder with all that is in it.
#[derive(Debug, Default)]
pub struct Folder {
    /// The entries in the order of their names. No page is empty.
    pages: Vec<Arc<[Entry]>>,
    /// The entries at every depth.
    total: usize,
    revisions: Range<u64>,
}

/// One name in a folder.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its name.
    pub name: Arc<OsStr>,
    /// Its status.
    pub stat: Stat,
    /// Whether an ignore file names it or a folder above it, and git does not track it. `.git` itself is ignored.
    pub is_ignored: bool,
    /// Whether it is ignored as a folder of dependencies, build products or caches, or lies in one.
    pub is_rebuildable: bool,
    /// Whether it is such a folder that is listed for what git tracks in it, and has rebuildable entries too.
    pub is_partly_rebuildable: bool,
    /// It gets a new one whenever it may have changed. No two versions of any entries in a process have the same.
    pub revision: u64,
    /// What is in it.
    pub contents: Contents,
    /// Whether the next change is sure to show in `stat`.
    pub(crate) is_settled: bool,
}

/// What is known to be in an entry.
#[derive(Clone, Debug)]
pub enum Contents {
    /// It is no folder, or a rebuildable one.
    NotEntered,
    /// It is a folder that cannot be listed, or lies too deep.
    Unreadable,
    /// It is a folder with too many entries.
    TooLarge,
    /// It is a folder, with these entries.
    Listed(Arc<Folder>),
}

/// What a snapshot knows of a path.
#[derive(Clone, Copy, Debug)]
pub enum Place<'a> {
    /// This is there.
    Entry(&'a Entry),
    /// Nothing is there.
    Absent,
    /// It lies in a folder that is rebuildable, or too large.
    Unlisted,
    /// It lies in a folder that cannot be listed.
    Unreadable,
}

impl Entry {
    /// Its entries, if it is a folder that was listed.
    pub fn listed(&self) -> Option<&Arc<Folder>> {
        match &self.contents {
            Contents::Listed(folder) => Some(folder),
            Contents::NotEntered | Contents::Unreadable | Contents::TooLarge => None,
        }
    }

    /// The same, unless it is ignored.
    pub fn folder(&self) -> Option<&Arc<Folder>> {
        self.listed().filter(|_| !self.is_ignored)
    }

    /// Counts itself and all that is in it.
    pub(crate) fn total(&self) -> usize {
        1 + self.listed().map_or(0, |folder| folder.total)
    }

    /// The same for revisions.
    fn revisions(&self) -> Range<u64> {
        span(self.revision..self.revision + 1, self.listed().map_or(0..0, |folder| folder.revisions()))
    }

    fn is_same(&self, other: &Self) -> bool {
        self.revision == other.revision && self.listed().map(Arc::as_ptr) == other.listed().map(Arc::as_ptr)
    }
}

impl Folder {
    /// A folder of these entries. It gives `old` itself if nothing differs.
    pub(crate) fn replacing(old: &Arc<Self>, mut entries: Vec<Entry>) -> Arc<Self> {
        entries.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        let has_same_count = entries.len() == old.count();
        if has_same_count && entries.iter().zip(old.entries()).all(|(new, old)| new.is_same(old)) {
            return old.clone();
        }
        let total = entries.iter().map(Entry::total).sum();
        let revisions = entries.iter().map(Entry::revisions).fold(0..0, span);
        Arc::new(Self { pages: entries.chunks(PAGE_ENTRIES).map(Arc::from).collect(), total, revisions })
    }

    /// `old` with these entries in place of its own. `None` removes one.
    pub(crate) fn updating(old: &Arc<Self>, updates: Vec<(&OsString, Option<Entry>)>) -> Arc<Self> {
        let (mut total, mut revisions) = (old.total, old.revisions());
        let mut changed_pages: BTreeMap<usize, BTreeMap<Arc<OsStr>, Entry>> = BTreeMap::new();
        for (name, update) in updates {
            let before = old.get(name);
            if before.zip(update.as_ref()).map_or(before.is_none() && update.is_none(), |(old, new)| old.is_same(new)) {
                continue;
            }
            total = total + update.as_ref().map_or(0, Entry::total) - before.map_or(0, Entry::total);
            revisions = update.iter().map(Entry::revisions).fold(revisions, span);
            let page = changed_pages.entry(old.page_for(name)).or_insert_with_key(|&number| {
                let entries = old.pages.get(number).into_iter().flat_map(|page| page.iter());
                entries.map(|entry| (entry.name.clone(), entry.clone())).collect()
            });
            match update {
                Some(entry) => page.insert(entry.name.clone(), entry),
                None => page.remove(name.as_os_str()),
            };
        }
        if changed_pages.is_empty() {
            return old.clone();
        }
        let mut pages = old.pages.clone();
        for (number, page) in changed_pages.into_iter().rev() {
            let entries: Vec<Entry> = page.into_values().collect();
            // A page is split only at twice its size, so that one more entry does not leave a page of one.
            let size = if entries.len() > 2 * PAGE_ENTRIES { PAGE_ENTRIES } else { 2 * PAGE_ENTRIES };
            pages.splice(number..pages.len().min(number + 1), entries.chunks(size).map(Arc::from));
        }
        Arc::new(Self { pages, total, revisions })
    }

    /// Its own entries, by name.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.pages.iter().flat_map(|page| page.iter())
    }

    /// How many entries of its own it has.
    pub fn count(&self) -> usize {
        self.pages.iter().map(|page| page.len()).sum()
    }

    /// How many entries there are at every depth.
    pub fn total(&self) -> usize {
        self.total
    }

    /// A range with the revision of each entry at every depth. In a folder that has not changed, it has few others.
    pub fn revisions(&self) -> Range<u64> {
        self.revisions.clone()
    }

    /// Its own entry of this name.
    pub fn get(&self, name: &OsStr) -> Option<&Entry> {
        let page = self.pages.get(self.page_for(name))?;
        let place = page.binary_search_by(|entry| (*entry.name).cmp(name)).ok()?;
        Some(&page[place])
    }

    fn page_for(&self, name: &OsStr) -> usize {
        self.pages.partition_point(|page| *page[0].name <= *name).saturating_sub(1)
    }

    /// Looks up a path that is relative to this folder.
    pub fn find(&self, path: &Path) -> Place<'_> {
        let mut names = path.iter();
        let Some(entry) = names.next().and_then(|name| self.get(name)) else { return Place::Absent };
        let rest = names.as_path();
        match &entry.contents {
            _ if rest.as_os_str().is_empty() => Place::Entry(entry),
            _ if entry.stat.kind != Kind::Folder => Place::Absent,
            Contents::Listed(folder) => folder.find(rest),
            Contents::Unreadable => Place::Unreadable,
            Contents::NotEntered | Contents::TooLarge => Place::Unlisted,
        }
    }

    /// Calls `visit` for each path that may differ from `old`, with its old entry and its new one. Folders come before
    /// their entries.
    pub fn changes_since(&self, old: &Self, visit: &mut impl FnMut(&Path, Option<&Entry>, Option<&Entry>)) {
        self.compare(old, &mut PathBuf::new(), visit);
    }

    fn compare(&self, old: &Self, path: &mut PathBuf, visit: &mut impl FnMut(&Path, Option<&Entry>, Option<&Entry>)) {
        if std::ptr::eq(self, old) {
            return;
        }
        let empty = Self::default();
        for (name, before, after) in self.own_changes_since(old) {
            path.push(name);
            if before.map(|entry| entry.revision) != after.map(|entry| entry.revision) {
                visit(path, before, after);
            }
            let [before, after] = [before, after].map(|entry| entry.and_then(Entry::listed).map_or(&empty, |it| it));
            after.compare(before, path, visit);
            path.pop();
        }
    }

    /// The names of its own entries that differ from those of `old`, or hold anything that does. Each comes with its
    /// old entry and its new one.
    pub fn own_changes_since<'a>(
        &'a self,
        old: &'a Self,
    ) -> impl Iterator<Item = (&'a OsStr, Option<&'a Entry>, Option<&'a Entry>)> {
        let present = self.not_shared_with(old).map(|entry| (&*entry.name, old.get(&entry.name), Some(entry)));
        let changed =
            present.filter(|&(_, before, after)| !before.zip(after).is_some_and(|(old, new)| old.is_same(new)));
        let gone = old.not_shared_with(self).filter(|entry| self.get(&entry.name).is_none());
        changed.chain(gone.map(|entry| (&*entry.name, Some(entry), None)))
    }

    /// Its entries, but for those on pages that `other` has too.
    fn not_shared_with(&self, other: &Self) -> impl Iterator<Item = &Entry> + use<'_> {
        let shared: HashSet<*const Entry> = other.pages.iter().map(|page| page.as_ptr()).collect();
        self.pages.iter().filter(move |page| !shared.contains(&page.as_ptr())).flat_map(|page| page.iter())
    }
}

/// The least range that holds both.
fn span(one: Range<u64>, other: Range<u64>) -> Range<u64> {
    match (one.is_empty(), other.is_empty()) {
        (true, _) => other,
        (_, true) => one,
        _ => one.start.min(other.start)..one.end.max(other.end),
    }
}
