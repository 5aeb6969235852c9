//! Where each chunk is: a hash table in a file. No process holds it in memory, or reads more of it than it needs.
//!
//! After a header come the slots, of which there are a power of two. Each has an id, an offset and a length, or is all
//! zeros. A chunk is in the first slot, from the one that its id names, that was free at the time. Numbers have 64 bits,
//! and are little-endian.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use toolcrib_fs::require_size_allowed;

use super::{is_at, open_private};
use crate::version::ChunkId;

const SLOT_BYTES: usize = 32;
const HEADER_BYTES: u64 = 32;
const MIN_SLOTS: u64 = 256;
const SLOTS_IN_A_PROBE: u64 = 8;
const SLOTS_IN_A_BLOCK: u64 = 2048;

#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) offset: u64,
    pub(super) length: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct IndexHeader {
    /// It is another whenever chunks have been lost.
    pub(super) epoch: u64,
    entries: u64,
    /// The size of the file of chunks and its time of modification, as toolcrib left them.
    pub(super) chunks: (u64, i64),
}

pub(super) struct Index {
    file: File,
    slots: u64,
    pub(super) header: IndexHeader,
}

impl Index {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let mut index = Self { file: open_private(path)?, slots: 0, header: IndexHeader::default() };
        index.read_header()?;
        Ok(index)
    }

    /// An empty one, with room for so many entries and as many again.
    pub(super) fn create(path: &Path, entries: u64, header: IndexHeader) -> io::Result<Self> {
        let _ = fs::remove_file(path);
        let slots = (4 * entries).next_power_of_two().max(MIN_SLOTS);
        let size = HEADER_BYTES + slots * SLOT_BYTES as u64;
        require_size_allowed(size)?;
        let file = open_private(path)?;
        file.set_len(size)?;
        Ok(Self { file, slots, header: IndexHeader { entries: 0, ..header } })
    }

    pub(super) fn is_at(&self, path: &Path) -> bool {
        is_at(&self.file, path)
    }

    /// Another process may have written it since.
    pub(super) fn read_header(&mut self) -> io::Result<()> {
        let Some(table_bytes) = self.file.metadata()?.len().checked_sub(HEADER_BYTES) else {
            (self.slots, self.header) = Default::default();
            return Ok(());
        };
        let mut bytes = [0; HEADER_BYTES as usize];
        self.file.read_exact_at(&mut bytes, 0)?;
        let [epoch, entries, size, modified] = [0, 8, 16, 24].map(|start| number_at(&bytes, start));
        self.slots = table_bytes / SLOT_BYTES as u64;
        self.header = IndexHeader { epoch, entries, chunks: (size, modified.cast_signed()) };
        Ok(())
    }

    pub(super) fn write_header(&self) -> io::Result<()> {
        let IndexHeader { epoch, entries, chunks: (size, modified) } = self.header;
        self.file.write_all_at(&[epoch, entries, size, modified.cast_unsigned()].map(u64::to_le_bytes).concat(), 0)
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    pub(super) fn is_whole(&self) -> bool {
        self.slots >= MIN_SLOTS && self.slots.is_power_of_two()
    }

    pub(super) fn entries(&self) -> u64 {
        self.header.entries.min(self.slots)
    }

    pub(super) fn has_room_for(&self, more: u64) -> bool {
        2 * (self.entries() + more) <= self.slots
    }

    pub(super) fn find(&self, id: ChunkId) -> io::Result<Option<Extent>> {
        Ok(self.probe(id)?.1)
    }

    pub(super) fn insert(&mut self, id: ChunkId, extent: Extent) -> io::Result<()> {
        let (slot, _) = self.probe(id)?;
        let bytes = [&id.0[..], &extent.offset.to_le_bytes(), &extent.length.to_le_bytes()].concat();
        self.header.entries += 1;
        self.file.write_all_at(&bytes, HEADER_BYTES + slot * SLOT_BYTES as u64)
    }

    pub(super) fn for_each(&self, mut visit: impl FnMut(ChunkId, Extent) -> io::Result<()>) -> io::Result<()> {
        for first in (0..self.slots).step_by(SLOTS_IN_A_BLOCK as usize) {
            for (id, extent) in self.read_slots(first, SLOTS_IN_A_BLOCK)?.into_iter().flatten() {
                visit(id, extent)?;
            }
        }
        Ok(())
    }

    /// The slot that has the chunk, or else the one that it would get.
    fn probe(&self, id: ChunkId) -> io::Result<(u64, Option<Extent>)> {
        let mut slot = number_at(&id.0, 0) % self.slots;
        for _ in 0..self.slots {
            for found in self.read_slots(slot, SLOTS_IN_A_PROBE)? {
                match found {
                    None => return Ok((slot, None)),
                    Some((other, extent)) if other == id => return Ok((slot, Some(extent))),
                    Some(_) => slot = (slot + 1) % self.slots,
                }
            }
        }
        Err(io::Error::new(io::ErrorKind::InvalidData, "the index of saved content is damaged"))
    }

    /// Up to `count` of them.
    fn read_slots(&self, first: u64, count: u64) -> io::Result<Vec<Option<(ChunkId, Extent)>>> {
        let mut bytes = vec![0; count.min(self.slots - first) as usize * SLOT_BYTES];
        self.file.read_exact_at(&mut bytes, HEADER_BYTES + first * SLOT_BYTES as u64)?;
        let parse = |slot: &[u8; SLOT_BYTES]| {
            let extent = Extent { offset: number_at(slot, 16), length: number_at(slot, 24) };
            (extent.length > 0).then(|| (ChunkId(std::array::from_fn(|place| slot[place])), extent))
        };
        Ok(bytes.as_chunks().0.iter().map(parse).collect())
    }
}

fn number_at(bytes: &[u8], start: usize) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|place| bytes[start + place]))
}
