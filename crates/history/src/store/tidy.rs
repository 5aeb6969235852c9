//! Keeping the store within its limits: old steps go, then the content that only they needed, then idle workspaces.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use toolcrib_fs::{Stored, paths_in};

use super::{KnownFiles, Locked, Log, Store, open_private, write_private};
use crate::activity;
use crate::operation::{Effects, OperationId};
use crate::version::ChunkId;

/// In the content's folder: its size when it was last tidied.
const MARK: &str = "tidied";

impl Locked<'_> {
    /// Tidies if the store has grown enough for that to be worth it. `added` are the operations that were just added.
    pub(crate) fn tidy_if_due(&mut self, added: &[OperationId]) -> io::Result<()> {
        let limits = self.store.limits;
        let is_content_due = self.content().size() >= limits.content_between_tidying && {
            let mark = fs::read_to_string(self.store.content_folder().join(MARK)).unwrap_or_default();
            self.content().size().saturating_sub(mark.parse().unwrap_or(0)) >= limits.content_between_tidying
        };
        if !is_content_due && !added.iter().any(|id| id.is_multiple_of(limits.operations_between_tidying)) {
            return Ok(());
        }
        if is_content_due {
            self.drop_old_content()?;
        } else {
            self.drop_old_steps(|_, _| 0)?;
        }
        self.store.links.expire(limits.link_time, 0);
        self.store.keep_reserve();
        self.store.expire_others();
        Ok(())
    }

    pub(crate) fn mark_tidied(&mut self) -> io::Result<()> {
        let size = self.content().size().to_string();
        write_private(&self.store.content_folder().join(MARK), size.as_bytes()).map(drop)
    }

    /// `content_of` tells how much more content an operation needs than the later ones. The newest step always stays.
    fn drop_old_steps(&mut self, mut content_of: impl FnMut(&mut Self, OperationId) -> u64) -> io::Result<()> {
        let limits = self.store.limits;
        let mut ids = self.log().ids()?;
        let (mut steps, mut bytes, mut later_step) = (0, 0, None);
        while let Some(&id) = ids.last() {
            let step = self.log().header(id).ok().and_then(|header| header.step);
            let is_next_step = step.is_some() && step != later_step;
            bytes += self.log().path_of(id).metadata()?.len() + content_of(self, id);
            if is_next_step && steps > 0 && (steps >= limits.steps || bytes > limits.history_bytes) {
                break;
            }
            steps += usize::from(is_next_step);
            later_step = step.or(later_step);
            ids.pop();
        }
        ids.into_iter().try_for_each(|id| self.log().remove(id))
    }

    fn drop_old_content(&mut self) -> io::Result<()> {
        let in_use = open_private(&self.store.content_folder().join("in-use"))?;
        if in_use.try_lock().is_err() {
            return Ok(());
        }
        // First, so that a full disk does not make every call try again.
        self.mark_tidied()?;
        let mut counted = chunks_of_files(&self.store.folder)?;
        self.drop_old_steps(|locked, id| {
            let effects = locked.log().effects(id).unwrap_or_default();
            let new = chunks_of(&effects).filter(|&chunk| counted.insert(chunk));
            new.filter_map(|chunk| locked.content().stored_bytes(chunk)).sum()
        })?;
        drop(counted);

        let mut kept = HashSet::new();
        let content = fs::read_link(self.store.content_folder())?;
        for root in self.store.roots().filter(|root| fs::read_link(root.join("content")).is_ok_and(|it| it == content))
        {
            kept.extend(chunks_of_files(&root)?);
            let log = Log::new(&root);
            kept.extend(log.interrupted()?.iter().flat_map(|(_, effects)| chunks_of(effects)));
            for id in log.ids()? {
                match log.effects(id) {
                    Err(error) if error.kind() == io::ErrorKind::InvalidData => {}
                    effects => kept.extend(chunks_of(&effects?)),
                }
            }
        }
        let needed: u64 = kept.iter().filter_map(|&chunk| self.content().stored_bytes(chunk)).sum();
        // Dropping any means copying all the rest.
        if needed < self.content().size() / 8 * 7 {
            self.content().keep_only(&kept)?;
        }
        self.mark_tidied()
    }
}

fn chunks_of(effects: &Effects) -> impl Iterator<Item = ChunkId> {
    effects.changes().flat_map(|change| change.before.chunks().iter().chain(change.after.chunks())).copied()
}

fn chunks_of_files(store: &Path) -> io::Result<HashSet<ChunkId>> {
    let mut known = KnownFiles::default();
    if store.join("files").exists() {
        known.read(store)?;
    }
    Ok(known.files.values().flat_map(|known| known.version.chunks()).copied().collect())
}

impl Store {
    fn roots(&self) -> impl Iterator<Item = PathBuf> + use<> {
        paths_in(&self.top.join("roots"))
    }

    /// Removes the histories that have been idle for too long, and then the idlest until all fit.
    pub(super) fn expire_others(&self) {
        let content_of = |root: &Path| fs::read_link(root.join("content")).ok()?.file_name().map(ToOwned::to_owned);
        let contents: Vec<_> = self.roots().filter_map(|root| content_of(&root)).collect();
        let usage = |root: PathBuf| {
            let sharers = contents.iter().filter(|&content| Some(content) == content_of(&root).as_ref()).count();
            let size_of = |name: &str| root.join(name).metadata().map_or(0, |metadata| metadata.len());
            let bytes =
                size_of("files") + (size_of("content/chunks") + size_of("content/index")) / sharers.max(1) as u64;
            let times = [".", "log", "files", "running"].map(|name| root.join(name).metadata().ok()?.modified().ok());
            Some(Stored { last_use: times.into_iter().max()??, bytes, path: root })
        };
        self.limits.workspaces.evict(self.roots().filter_map(usage).collect(), |root| {
            root.path != self.folder && self.remove_unless_in_use(&root.path)
        });
    }

    fn remove_unless_in_use(&self, root: &Path) -> bool {
        let Ok(content) = root.join("content").canonicalize() else { return fs::remove_dir_all(root).is_ok() };
        let shares_it = |other: &Path| other.join("content").canonicalize().is_ok_and(|it| it == content);
        let Ok(lock) = File::open(&content) else { return false };
        // This process may hold that very lock, and a history that shares its content has none of its own to expire.
        let is_free = shares_it(&self.folder) || lock.try_lock().is_ok();
        if !is_free || activity::has_living_process(root) || fs::remove_dir_all(root).is_err() {
            return false;
        }
        if !self.roots().any(|other| shares_it(&other)) {
            let _ = fs::remove_dir_all(&content);
        }
        true
    }
}
