//! Saving the candidates, on several threads. They are copied as far as there is room, and the rest are linked.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use toolcrib_fs::{Kind, QUICK_ITEMS_IN_A_TURN, Stamp, Stat, in_parallel};

use super::candidates::Candidate;
use super::view::{Sight, View};
use crate::disk::{Reader, is_held_open};
use crate::store::{Batch, Known, KnownFiles, Store, is_full};
use crate::version::{Role, Version};
use crate::{databases, git};

/// A file that has not changed for so many nanoseconds is taken not to be in any program's memory map.
const RECENT: i64 = 600 * 1_000_000_000;

/// A candidate that has been read.
pub(super) struct Finding {
    pub(super) candidate: Candidate,
    pub(super) now: Known,
}

pub(super) struct Saver<'a> {
    pub(super) store: &'a Store,
    pub(super) known: &'a KnownFiles,
    pub(super) view: &'a View,
    /// When the view was taken.
    pub(super) started: i64,
}

impl Saver<'_> {
    pub(super) fn save(&self, candidates: Vec<Candidate>) -> io::Result<Vec<Finding>> {
        let mut work = self.allot(candidates)?;
        // The order of the disk, more or less, which is the quickest to read.
        work.sort_unstable_by_key(|(candidate, _)| candidate.stat.map(|stat| stat.inode));
        let versions = match self.read_all(&work) {
            Err(error) if is_full(&error) || error.kind() == io::ErrorKind::FileTooLarge => {
                work.iter_mut().for_each(|(_, max_bytes)| *max_bytes = 0);
                self.read_all(&work)?
            }
            versions => versions?,
        };
        let finding = |((candidate, _), (version, stamp)): ((Candidate, u64), (Version, Option<Stamp>))| Finding {
            now: Known { version, stamp, role: candidate.role, is_damaged: false },
            candidate,
        };
        let mut findings: Vec<Finding> = work.into_iter().zip(versions).map(finding).collect();
        self.disown_torn_databases(&mut findings);
        Ok(findings)
    }

    /// How large each file may be to be copied. Source comes first, and then the smallest.
    fn allot(&self, mut candidates: Vec<Candidate>) -> io::Result<Vec<(Candidate, u64)>> {
        let limits = &self.store.limits;
        // Half stays free, since the user's own work needs the disk more.
        let mut room = limits.scan_bytes.min(self.store.room()? / 2);
        let replaced: u64 =
            candidates.iter().filter_map(|it| self.known.files.get(&it.path)).map(Known::data_bytes).sum();
        let mut room_for_data = limits.data_bytes.saturating_sub(self.known.data_bytes.saturating_sub(replaced));

        let size_of = |it: &Candidate| it.stat.filter(|stat| stat.kind == Kind::File).map_or(0, |stat| stat.size);
        candidates.sort_by_key(|it| (self.is_pack(it), it.role == Role::Data, size_of(it)));
        let allot = |candidate: Candidate| {
            let size = size_of(&candidate);
            let is_data = candidate.role == Role::Data;
            let max_bytes = if candidate.role == Role::Store { limits.scan_bytes } else { limits.file_bytes };
            // Most likely it is what was saved before, and needs no room.
            if self.known.version(&candidate.path).file().is_some_and(|file| file.size == size) {
                room_for_data = room_for_data.saturating_sub(if is_data { size } else { 0 });
                return (candidate, max_bytes);
            }
            if size > max_bytes.min(room) || (is_data && size > room_for_data) {
                return (candidate, 0);
            }
            room -= size;
            room_for_data -= if is_data { size } else { 0 };
            (candidate, max_bytes)
        };
        Ok(candidates.into_iter().map(allot).collect())
    }

    fn is_pack(&self, candidate: &Candidate) -> bool {
        let is_large = candidate.stat.is_some_and(|stat| stat.size > self.store.limits.git_file_bytes);
        candidate.role == Role::Store && is_large && git::is_object(&candidate.path)
    }

    fn read_all(&self, work: &[(Candidate, u64)]) -> io::Result<Vec<(Version, Option<Stamp>)>> {
        let parts = in_parallel(work, QUICK_ITEMS_IN_A_TURN, |share| {
            let (mut batch, mut reader, mut read) = (Batch::new(self.store), Reader::default(), Vec::new());
            for (place, (candidate, max_bytes)) in share {
                read.push((place, self.read(candidate, *max_bytes, &mut reader, &mut batch)?));
            }
            batch.flush().map(|()| read)
        })?;
        let mut versions = vec![(Version::Absent, None); work.len()];
        for (place, version) in parts.into_iter().flatten() {
            versions[place] = version;
        }
        Ok(versions)
    }

    /// The version, and the stamp if every later change is sure to give another.
    fn read(
        &self,
        candidate: &Candidate,
        max_bytes: u64,
        reader: &mut Reader,
        batch: &mut Batch<'_>,
    ) -> io::Result<(Version, Option<Stamp>)> {
        let Some(stat) = &candidate.stat else { return Ok((Version::Absent, None)) };
        let path = self.store.root.join(&candidate.path);
        let known = self.known.files.get(&candidate.path);
        let is_linked =
            known.is_some_and(|it| matches!(it.version, Version::Linked { .. }) && it.version.is_unread(stat));
        if is_linked || self.is_pack(candidate) {
            let version = self.store.links.keep(&path, stat);
            if !version.is_unsaved() {
                return Ok((version, Some(stat.stamp())));
            }
        }
        // A write through a map that is still open leaves the status as it is.
        let is_mapped = stat.kind == Kind::File && self.started - stat.changed < RECENT && is_held_open(&path);
        let saved = known.filter(|known| !known.is_damaged).map_or(&[][..], |known| known.version.chunks());
        let version = match reader.read(&path, stat, max_bytes, &mut |bytes| batch.save(bytes, saved))? {
            Version::Unsaved { .. } => self.store.links.keep(&path, stat),
            version => version,
        };
        let is_settled =
            stat.kind == Kind::Folder || version.is_unread(stat) || (stat.is_settled_at(self.started) && !is_mapped);
        let stamp = (is_settled && !version.is_absent()).then(|| stat.stamp());
        Ok((version, stamp))
    }

    /// The copies of a database that was written meanwhile do not fit together, and must never come back.
    fn disown_torn_databases(&self, findings: &mut [Finding]) {
        let status_then = |path: &Path| match self.view.at(path) {
            Sight::Present(stat, _) => Some(stat),
            _ => None,
        };
        let is_written = |path: &Path| match (Stat::at(&self.store.root.join(path)).ok().flatten(), status_then(path)) {
            _ if databases::is_scratch(path) => false,
            (Some(now), Some(then)) => !now.is_unwritten_since(&then),
            (now, then) => now.is_some() != then.is_some(),
        };
        let is_torn = |main: &Path| {
            let sides = databases::side_files(main);
            sides.iter().any(|side| status_then(side).is_some())
                && (is_written(main) || sides.iter().any(|it| is_written(it)))
        };
        let files = findings.iter().filter(|it| it.now.version.file().is_some() && it.now.role != Role::Store);
        let mains: HashSet<&Path> = files.map(|finding| databases::main_file(&finding.candidate.path)).collect();
        let torn: HashSet<_> = mains.into_iter().filter(|main| is_torn(main)).map(Path::to_owned).collect();
        for Finding { candidate, now } in
            findings.iter_mut().filter(|it| torn.contains(databases::main_file(&it.candidate.path)))
        {
            if let Some(stat) = &candidate.stat {
                (now.version, now.stamp) = (Version::unsaved(stat), None);
            }
        }
    }
}
