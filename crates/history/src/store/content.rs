//! The bytes of files: each distinct chunk once, compressed with LZ4, one after the other in the file `chunks`.
//!
//! A file for each chunk would cost a large tree more time than all the rest, and a block for every small file.
//!
//! The index notes the size and the time of `chunks` after each write. If they differ, a kill or another program has
//! been at work, and every chunk is checked. So is every chunk once one has proved bad.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use toolcrib_fs::{Stat, now};

use super::index::{Extent, Index, IndexHeader};
use super::{Store, append, is_at, open_private};
use crate::version::{CHUNK_BYTES, ChunkId};

/// So much is gathered before the store is locked, which keeps other writers' waits short.
const BATCH_BYTES: usize = 1 << 20;
const RECENT_CHUNKS: usize = 6;

pub(crate) struct Content {
    folder: PathBuf,
    chunks: File,
    index: Index,
    is_synced: bool,
    /// An edit shares its first chunks with the version before, which the last edit has often just saved. Comparing is
    /// much quicker than hashing.
    recent: VecDeque<(Vec<u8>, ChunkId)>,
}

impl Content {
    /// Brings `earlier` up to date, unless its files have been replaced.
    pub(super) fn open(folder: &Path, earlier: Option<Self>) -> io::Result<Self> {
        let (chunks, index) = (folder.join("chunks"), folder.join("index"));
        finish_replacement(folder)?;
        let mut content = match earlier.filter(|it| is_at(&it.chunks, &chunks) && it.index.is_at(&index)) {
            Some(content) => content,
            None => {
                let (chunks, index) = (open_private(&chunks)?, Index::open(&index)?);
                Self { folder: folder.to_owned(), chunks, index, is_synced: true, recent: VecDeque::new() }
            }
        };
        content.index.read_header()?;
        if !content.index.is_whole() || !content.is_untouched() {
            content.forget_bad_chunks()?;
        }
        Ok(content)
    }

    pub(super) fn is_untouched(&self) -> bool {
        let is_as_left = size_and_time(&self.chunks).is_ok_and(|now| now == self.index.header.chunks);
        is_as_left && is_at(&self.chunks, &self.folder.join("chunks"))
    }

    /// While this stays the same, no chunk has been lost.
    pub(crate) fn epoch(&self) -> u64 {
        self.index.header.epoch
    }

    pub(super) fn size(&self) -> u64 {
        self.index.header.chunks.0
    }

    /// Makes what this process has added survive a power cut.
    pub(crate) fn sync(&mut self) -> io::Result<()> {
        if !self.is_synced {
            self.chunks.sync_data()?;
            self.index.sync()?;
        }
        self.is_synced = true;
        Ok(())
    }

    /// The room that a chunk takes, if it is there.
    pub(crate) fn stored_bytes(&self, id: ChunkId) -> Option<u64> {
        Some(self.index.find(id).ok()??.length)
    }

    pub(crate) fn save(&mut self, bytes: &[u8]) -> io::Result<ChunkId> {
        let place = self.recent.iter().position(|(recent, _)| recent == bytes);
        let recent = place.and_then(|place| self.recent.remove(place));
        let (copy, id) = recent.unwrap_or_else(|| (bytes.to_vec(), ChunkId::of(bytes)));
        self.recent.truncate(RECENT_CHUNKS - 1);
        self.recent.push_front((copy, id));
        if self.index.find(id)?.is_none() {
            self.add(&[(id, lz4_flex::block::compress(bytes))])?;
        }
        Ok(id)
    }

    pub(crate) fn save_all(&mut self, bytes: &[u8]) -> io::Result<Vec<ChunkId>> {
        bytes.chunks(CHUNK_BYTES).map(|chunk| self.save(chunk)).collect()
    }

    /// Adds those of the compressed chunks that it lacks.
    pub(crate) fn add(&mut self, chunks: &[(ChunkId, Vec<u8>)]) -> io::Result<()> {
        if !self.index.has_room_for(chunks.len() as u64) {
            self.rebuild_index(self.index.header, chunks.len() as u64, |_, _, _| true)?;
        }
        let (mut bytes, mut extents, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for (id, compressed) in chunks {
            if seen.insert(id) && self.index.find(*id)?.is_none() {
                extents
                    .push((*id, Extent { offset: self.size() + bytes.len() as u64, length: compressed.len() as u64 }));
                bytes.extend_from_slice(compressed);
            }
        }
        if extents.is_empty() {
            return Ok(());
        }
        self.is_synced = false;
        let appended = append(&self.chunks, self.size(), &bytes);
        let added =
            appended.and_then(|()| extents.into_iter().try_for_each(|(id, extent)| self.index.insert(id, extent)));
        self.index.header.chunks = size_and_time(&self.chunks)?;
        self.index.write_header().and(added)
    }

    /// A chunk's bytes, which are checked against its id.
    pub(crate) fn read(&mut self, id: ChunkId) -> io::Result<Vec<u8>> {
        let damaged = || io::Error::new(io::ErrorKind::InvalidData, "its saved content is damaged");
        let extent = self.index.find(id)?.ok_or_else(damaged)?;
        let Some(bytes) = read_checked(&self.chunks, id, extent) else {
            self.forget_bad_chunks()?;
            return Err(damaged());
        };
        Ok(bytes)
    }

    fn forget_bad_chunks(&mut self) -> io::Result<()> {
        let mut header = self.index.header;
        (header.epoch, header.chunks) = (now().cast_unsigned(), size_and_time(&self.chunks)?);
        // The count in a damaged header may be too low.
        let mut entries = 0;
        self.index.for_each(|_, _| {
            entries += 1;
            Ok(())
        })?;
        self.rebuild_index(header, entries, |chunks, id, extent| read_checked(chunks, id, extent).is_some())
    }

    fn rebuild_index(
        &mut self,
        header: IndexHeader,
        more: u64,
        stays: impl Fn(&File, ChunkId, Extent) -> bool,
    ) -> io::Result<()> {
        let path = self.folder.join("index.new");
        let mut index = Index::create(&path, self.index.entries() + more, header)?;
        self.index
            .for_each(|id, extent| if stays(&self.chunks, id, extent) { index.insert(id, extent) } else { Ok(()) })?;
        index.write_header()?;
        if index.entries() > 0 {
            index.sync()?;
        }
        fs::rename(path, self.folder.join("index"))?;
        self.index = index;
        Ok(())
    }

    /// Drops all other chunks. What stays is copied, and both files are then replaced.
    pub(super) fn keep_only(&mut self, kept: &HashSet<ChunkId>) -> io::Result<()> {
        let [chunks_path, index_path] = ["chunks.new", "index.new"].map(|name| self.folder.join(name));
        let copy = || {
            let mut index = Index::create(&index_path, kept.len() as u64, self.index.header)?;
            let chunks = open_private(&chunks_path)?;
            chunks.set_len(0)?;
            let mut offset = 0;
            self.index.for_each(|id, extent| {
                if kept.contains(&id) {
                    append(&chunks, offset, &read_compressed(&self.chunks, extent)?)?;
                    index.insert(id, Extent { offset, ..extent })?;
                    offset += extent.length;
                }
                Ok(())
            })?;
            index.header.chunks = size_and_time(&chunks)?;
            index.write_header().and_then(|()| index.sync()).and_then(|()| chunks.sync_data())
        };
        copy().inspect_err(|_| drop(fs::remove_file(&chunks_path)))?;
        fs::rename(index_path, self.folder.join("index.next"))?;
        *self = Self::open(&self.folder, None)?;
        Ok(())
    }
}

/// Once there is an `index.next`, both new files are whole. Whoever finds it puts them in place.
fn finish_replacement(folder: &Path) -> io::Result<()> {
    if !folder.join("index.next").exists() {
        return Ok(());
    }
    if folder.join("chunks.new").exists() {
        fs::rename(folder.join("chunks.new"), folder.join("chunks"))?;
    }
    fs::rename(folder.join("index.next"), folder.join("index"))
}

fn size_and_time(file: &File) -> io::Result<(u64, i64)> {
    let stat = Stat::of(&file.metadata()?);
    Ok((stat.size, stat.modified))
}

fn read_compressed(chunks: &File, extent: Extent) -> io::Result<Vec<u8>> {
    let mut compressed = vec![0; extent.length.min(2 * CHUNK_BYTES as u64) as usize];
    chunks.read_exact_at(&mut compressed, extent.offset)?;
    Ok(compressed)
}

fn read_checked(chunks: &File, id: ChunkId, extent: Extent) -> Option<Vec<u8>> {
    let bytes = lz4_flex::block::decompress(&read_compressed(chunks, extent).ok()?, CHUNK_BYTES).ok()?;
    (ChunkId::of(&bytes) == id).then_some(bytes)
}

/// Saves chunks from one of several threads, which hash and compress without the lock.
pub(crate) struct Batch<'a> {
    store: &'a Store,
    compressed: Vec<(ChunkId, Vec<u8>)>,
    bytes: usize,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(store: &'a Store) -> Self {
        Self { store, compressed: Vec::new(), bytes: 0 }
    }

    /// `saved` are chunks that are in the store already, such as those of the file's last version.
    pub(crate) fn save(&mut self, bytes: &[u8], saved: &[ChunkId]) -> io::Result<ChunkId> {
        let id = ChunkId::of(bytes);
        if !saved.contains(&id) {
            let compressed = lz4_flex::block::compress(bytes);
            self.bytes += compressed.capacity();
            self.compressed.push((id, compressed));
        }
        if self.bytes >= BATCH_BYTES {
            self.flush()?;
        }
        Ok(id)
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        if !self.compressed.is_empty() {
            self.store.lock()?.content().add(&self.compressed)?;
        }
        self.compressed.clear();
        self.bytes = 0;
        Ok(())
    }
}
