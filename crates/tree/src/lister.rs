//! Listing the folders that may have changed.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ignore::IncrementalIgnore;
use toolcrib_fs::{Kind, Stat, now};

use crate::events::{Changed, Watcher};
use crate::ignore_files::{self, ANY_NAME};
use crate::polled::Polled;
use crate::rebuildable;
use crate::snapshot::{Contents, Entry, Folder};
use crate::tracked::TrackedFiles;

const MAX_DEPTH: usize = 200;
/// With a name after it, a longer path may be more than the system takes.
const MAX_FOLDER_BYTES: usize = 3800;

static NEXT_REVISION: AtomicU64 = AtomicU64::new(0);

/// How many entries a folder may have, at every depth. A larger one is not listed, and the rest of the tree still is.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) root: usize,
    pub(crate) folder: usize,
    pub(crate) ignored_folder: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { root: 2_000_000, folder: 500_000, ignored_folder: 100_000 }
    }
}

/// What a folder passes on to its entries.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Zone {
    Plain,
    /// An ignore rule names the folder, or one above it. So each entry is ignored, unless git tracks it.
    Ignored,
    /// The same, and it was entered only for what git tracks in it.
    Rebuildable,
    /// Git's own folder, in which no rule applies.
    Git,
}

/// Lists the whole tree once, and then the parts that have changed. It lasts for as long as the ignore rules do.
pub(crate) struct Lister {
    root: PathBuf,
    zone: Zone,
    limits: Limits,
    rules: IncrementalIgnore,
    /// Relative to the root.
    folders_with_rules: Vec<PathBuf>,
    pub(crate) tracked: TrackedFiles,
    pub(crate) polled: Polled,
    /// A partial listing has met something whose effect is not local, so its result must not be used.
    pub(crate) is_outdated: bool,
    is_partial: bool,
    started: i64,
}

impl Lister {
    pub(crate) fn new(root: &Path, zone: Zone, limits: Limits) -> io::Result<Self> {
        let mut polled = Polled::default();
        polled.add(root.to_owned());
        if zone != Zone::Git {
            for source in ignore_files::sources_above(root) {
                ignore_files::require_readable_in_time(&source)?;
                polled.add(source);
            }
        }
        let rules = ignore_files::walker(root, root).build_matchers().pop();
        Ok(Self {
            root: root.to_owned(),
            zone,
            limits,
            rules: rules.ok_or_else(|| io::Error::other("the workspace has no path"))?,
            folders_with_rules: Vec::new(),
            tracked: TrackedFiles::default(),
            polled,
            is_outdated: false,
            is_partial: false,
            started: 0,
        })
    }

    /// Whether something outside the folders has changed how they are to be listed.
    pub(crate) fn has_lost_its_basis(&mut self) -> bool {
        let is_named_by_a_rule = |path: &PathBuf| {
            path.strip_prefix(&self.root).is_ok_and(|inside| self.rules.matched(inside, false).is_ignore())
        };
        self.polled.have_changed() || self.tracked.refresh().iter().any(is_named_by_a_rule)
    }

    /// The tree as it is, given how it was and what has changed since.
    pub(crate) fn list(
        &mut self,
        old: &Arc<Folder>,
        changed: &Changed,
        watcher: &mut Option<Watcher>,
    ) -> io::Result<Arc<Folder>> {
        self.is_partial = !matches!(changed, Changed::Anything);
        self.started = now();
        let top = Path::new("");
        let contents = match changed {
            Changed::Below(names) => self.update(top, self.zone, old, names, watcher)?,
            Changed::Anything => match self.read(top, self.zone, watcher)? {
                Some(found) => self.relist(top, self.zone, old, &found, watcher)?,
                None => Contents::Unreadable,
            },
        };
        match contents {
            Contents::Listed(folder) => Ok(folder),
            Contents::TooLarge => {
                let message = format!("the workspace has over {} files", self.limits.root);
                Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
            }
            // A command may have removed the workspace itself.
            _ if !self.root.exists() => Ok(Arc::default()),
            _ => Err(io::Error::other(format!("cannot list {}", self.root.display()))),
        }
    }

    fn limit(&self, folder: &Path, zone: Zone) -> usize {
        match zone {
            _ if folder.as_os_str().is_empty() => self.limits.root,
            Zone::Ignored => self.limits.ignored_folder,
            Zone::Plain | Zone::Rebuildable | Zone::Git => self.limits.folder,
        }
    }

    /// Looks at the entries that events have named, and at no others.
    fn update(
        &mut self,
        folder: &Path,
        zone: Zone,
        old: &Arc<Folder>,
        names: &HashMap<OsString, Changed>,
        watcher: &mut Option<Watcher>,
    ) -> io::Result<Contents> {
        // The rules read a folder's ignore files once, so any change to those ends this lister's life.
        let is_rule_changed = |(name, changed): (&OsString, &Changed)| {
            matches!(changed, Changed::Anything) && (ignore_files::is_source(name) || rebuildable::is_marker(name))
        };
        self.is_outdated |= zone != Zone::Git && names.iter().any(is_rule_changed);
        let mut updates = Vec::new();
        for (name, changed) in names {
            if self.is_outdated {
                return Ok(Contents::Listed(old.clone()));
            }
            let path = folder.join(name);
            let entry = match (old.get(name), changed) {
                (Some(old), Changed::Below(names)) => Some(self.update_below(&path, zone, old, names, watcher)?),
                (old, _) => match Stat::at(&self.root.join(&path)) {
                    Ok(Some(stat)) => Some(self.entry(&path, zone, stat, old, true, watcher)?),
                    Ok(None) => None,
                    Err(error) if is_about_the_path(&error) => return Ok(Contents::Unreadable),
                    Err(error) => return Err(error),
                },
            };
            updates.push((name, entry));
        }
        let updated = Folder::updating(old, updates);
        if updated.total() > self.limit(folder, zone) {
            self.is_outdated = true;
        }
        Ok(Contents::Listed(updated))
    }

    fn update_below(
        &mut self,
        path: &Path,
        outer: Zone,
        old: &Entry,
        names: &HashMap<OsString, Changed>,
        watcher: &mut Option<Watcher>,
    ) -> io::Result<Entry> {
        let is_gone = |name: &OsString| self.root.join(path).join(name).symlink_metadata().is_err();
        match &old.contents {
            Contents::Listed(folder) => {
                let zone = self.zone_in(path, outer, |name| folder.get(name).is_some());
                let contents = self.update(path, zone, folder, names, watcher)?;
                self.is_outdated |= !matches!(contents, Contents::Listed(_));
                let is_partly_rebuildable = zone == Zone::Rebuildable && holds_rebuildable(&contents);
                let is_judged_alike = is_partly_rebuildable == old.is_partly_rebuildable;
                let revision = if is_judged_alike { old.revision } else { new_revision() };
                Ok(Entry { contents, is_partly_rebuildable, revision, ..old.clone() })
            }
            Contents::TooLarge if !names.keys().any(is_gone) => Ok(old.clone()),
            // It may have shrunk, or lost its marker.
            _ => self.entry(path, outer, old.stat, Some(old), false, watcher),
        }
    }

    /// Puts a folder under watch, and reads its names. `None` if it cannot be listed.
    fn read(&mut self, folder: &Path, zone: Zone, watcher: &mut Option<Watcher>) -> io::Result<Option<Vec<DirEntry>>> {
        let path = self.root.join(folder);
        if folder.iter().count() > MAX_DEPTH || path.as_os_str().len() > MAX_FOLDER_BYTES {
            return Ok(None);
        }
        // The watch comes first, so that nothing falls between it and the listing.
        watcher.take_if(|watcher| !watcher.watch(&self.root, folder));
        let too_many = self.limit(folder, zone) + 1;
        let found: Vec<DirEntry> = match fs::read_dir(&path).and_then(|listing| listing.take(too_many).collect()) {
            Ok(found) => found,
            Err(error) if is_about_the_path(&error) => return Ok(None),
            Err(error) => return Err(error),
        };
        if zone != Zone::Git {
            self.note_ignore_files(folder, &found)?;
        }
        Ok(Some(found))
    }

    /// Looks at everything in a folder.
    fn relist(
        &mut self,
        folder: &Path,
        zone: Zone,
        old: &Arc<Folder>,
        found: &[DirEntry],
        watcher: &mut Option<Watcher>,
    ) -> io::Result<Contents> {
        let limit = self.limit(folder, zone);
        let mut total = found.len();
        let mut entries = Vec::with_capacity(found.len());
        for found in found {
            if total > limit || self.is_outdated {
                break;
            }
            let stat = match found.metadata() {
                Ok(metadata) => Stat::of(&metadata),
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(error) if is_about_the_path(&error) => return Ok(Contents::Unreadable),
                Err(error) => return Err(error),
            };
            let name = found.file_name();
            let entry = self.entry(&folder.join(&name), zone, stat, old.get(&name), false, watcher)?;
            // Ignored data is given up as a whole, so that a million files in many folders are never all looked at.
            let is_too_large = matches!(entry.contents, Contents::TooLarge);
            total += if is_too_large && zone == Zone::Ignored { limit } else { entry.total() - 1 };
            entries.push(entry);
        }
        if total > limit {
            watcher.iter_mut().for_each(|watcher| watcher.unwatch_below(folder));
            return Ok(Contents::TooLarge);
        }
        Ok(Contents::Listed(Folder::replacing(old, entries)))
    }

    /// `is_named` says that an event has named it, which counts for more than its status.
    fn entry(
        &mut self,
        path: &Path,
        outer: Zone,
        stat: Stat,
        old: Option<&Entry>,
        is_named: bool,
        watcher: &mut Option<Watcher>,
    ) -> io::Result<Entry> {
        let stat = stat.without_entries();
        let name = path.file_name().unwrap_or_default();
        let is_folder = stat.kind == Kind::Folder;
        let is_ignored = match outer {
            _ if name == ".git" => true,
            Zone::Git => true,
            Zone::Plain if !self.rules.matched(path, is_folder).is_ignore() => false,
            _ => !self.tracked.has(&self.root.join(path)),
        };
        let contents = if is_folder { self.enter(path, outer, old, watcher)? } else { Contents::NotEntered };
        let is_rebuildable = match contents {
            Contents::NotEntered if is_folder => true,
            _ => is_ignored && outer == Zone::Rebuildable && name != ".git",
        };
        let is_ignored = is_ignored || is_rebuildable;
        let is_partly_rebuildable = match &contents {
            Contents::Listed(folder) if holds_rebuildable(&contents) => {
                self.zone_in(path, outer, |name| folder.get(name).is_some()) == Zone::Rebuildable
            }
            _ => false,
        };
        if stat.kind == Kind::File && stat.has_other_names && outer != Zone::Git {
            self.note_other_names(path, stat, old, is_ignored);
        }

        let is_unchanged = |old: &&Entry| {
            let is_entered_alike = std::mem::discriminant(&old.contents) == std::mem::discriminant(&contents);
            let is_judged_alike = (old.is_ignored, old.is_rebuildable, old.is_partly_rebuildable)
                == (is_ignored, is_rebuildable, is_partly_rebuildable);
            !is_named && old.is_settled && old.stat == stat && is_judged_alike && is_entered_alike
        };
        let revision = old.filter(is_unchanged).map_or_else(new_revision, |old| old.revision);
        let name = old.map_or_else(|| name.into(), |old| old.name.clone());
        let is_settled = is_folder || stat.is_settled_at(self.started);
        Ok(Entry { name, stat, is_ignored, is_rebuildable, is_partly_rebuildable, revision, contents, is_settled })
    }

    /// The other names of a file get no event when it changes.
    fn note_other_names(&mut self, path: &Path, stat: Stat, old: Option<&Entry>, is_ignored: bool) {
        let is_known_link = old.is_some_and(|old| old.stat.inode == stat.inode);
        self.is_outdated |= self.is_partial && !(is_ignored && is_known_link);
        if !is_ignored {
            self.polled.add_seen(self.root.join(path), stat);
        }
    }

    fn enter(
        &mut self,
        folder: &Path,
        outer: Zone,
        old: Option<&Entry>,
        watcher: &mut Option<Watcher>,
    ) -> io::Result<Contents> {
        let is_git = outer == Zone::Git || folder.ends_with(".git");
        // A folder in the place of another may lack the ignore files that the rules have for that path.
        self.is_outdated |= self.is_partial && self.folders_with_rules.iter().any(|it| it.starts_with(folder));
        if self.is_outdated {
            return Ok(Contents::NotEntered);
        }
        let Some(found) = self.read(folder, if is_git { Zone::Git } else { Zone::Plain }, watcher)? else {
            return Ok(Contents::Unreadable);
        };
        let zone = self.zone_in(folder, outer, |name| found.iter().any(|entry| entry.file_name() == name));
        if zone == Zone::Rebuildable && !self.tracked.has(&self.root.join(folder)) {
            return Ok(Contents::NotEntered);
        }
        let old = old.and_then(Entry::listed).cloned().unwrap_or_default();
        self.relist(folder, zone, &old, &found, watcher)
    }

    /// `has` tells whether the folder has an entry of some name.
    fn zone_in(&mut self, folder: &Path, outer: Zone, has: impl Fn(&OsStr) -> bool) -> Zone {
        let name = folder.file_name().unwrap_or_default();
        if outer == Zone::Git || name == ".git" {
            return Zone::Git;
        }
        let is_named_by_a_rule = outer != Zone::Plain || self.rules.matched(folder, true).is_ignore();
        // Environments and caches often bring an ignore file of their own, which names all that is in them.
        if !is_named_by_a_rule && !self.rules.matched(folder.join(ANY_NAME), false).is_ignore() {
            return Zone::Plain;
        }
        let has_usual_name = outer == Zone::Plain && is_named_by_a_rule && rebuildable::is_usual_name(name);
        let looks_rebuildable = outer == Zone::Rebuildable
            || has_usual_name
            || rebuildable::is_unmistakable_name(name)
            || rebuildable::MARKERS.iter().any(|marker| has(marker.as_ref()));
        match looks_rebuildable && !has(".git".as_ref()) {
            true => Zone::Rebuildable,
            false if is_named_by_a_rule => Zone::Ignored,
            false => Zone::Plain,
        }
    }

    fn note_ignore_files(&mut self, folder: &Path, found: &[DirEntry]) -> io::Result<()> {
        for source in found.iter().filter(|entry| ignore_files::is_source(&entry.file_name())) {
            ignore_files::require_readable_in_time(&source.path())?;
            let mut unwatched = Vec::from_iter(source.file_type()?.is_symlink().then(|| source.path()));
            if source.file_name() == ".git" {
                unwatched.extend(ignore_files::exclude_file(&self.root.join(folder)));
            }
            for path in unwatched {
                ignore_files::require_readable_in_time(&path)?;
                self.polled.add(path);
            }
            self.is_outdated |= self.is_partial;
            self.folders_with_rules.push(folder.to_owned());
        }
        Ok(())
    }
}

fn new_revision() -> u64 {
    NEXT_REVISION.fetch_add(1, Ordering::Relaxed)
}

fn holds_rebuildable(contents: &Contents) -> bool {
    matches!(contents, Contents::Listed(folder) if folder.entries().any(|entry| entry.is_rebuildable))
}

/// Any other error, such as a lack of descriptors, says nothing of what is there.
fn is_about_the_path(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
    matches!(error.kind(), NotFound | NotADirectory | PermissionDenied | InvalidFilename)
}
