//! Reading what is at a path into a [`Version`].

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use toolcrib_fs::{Attributes, Kind, Stat};

use crate::version::{CHUNK_BYTES, ChunkId, SavedFile, Version};

/// Saves a chunk, or only names it.
pub(crate) type Save<'a> = &'a mut dyn FnMut(&[u8]) -> io::Result<ChunkId>;

/// The path as a [`Change`](crate::version::Change) has it.
pub(crate) fn shorten<'a>(path: &'a Path, root: &Path) -> &'a Path {
    path.strip_prefix(root).unwrap_or(path)
}

/// Whether any process has the file open for writing.
pub(crate) fn is_held_open(path: &Path) -> bool {
    toolcrib_fs::open(path).is_ok_and(|file| toolcrib_fs::is_open_for_writing(&file))
}

/// Reads files, with one buffer.
#[derive(Default)]
pub(crate) struct Reader {
    buffer: Vec<u8>,
}

impl Reader {
    /// The version of what had this status a moment ago. A file that is over `max_bytes`, or unreadable, is not saved.
    pub(crate) fn read(&mut self, path: &Path, stat: &Stat, max_bytes: u64, save: Save<'_>) -> io::Result<Version> {
        let opened = match stat.kind {
            Kind::Folder => return Ok(Version::folder(stat)),
            Kind::Link => match fs::read_link(path) {
                Ok(target) => return Ok(Version::Link(target)),
                Err(error) => Err(error),
            },
            Kind::File if stat.size <= max_bytes => toolcrib_fs::open(path),
            Kind::File | Kind::Special => return Ok(Version::unsaved(stat)),
        };
        let mut file = match opened {
            Ok(file) => file,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Version::Absent);
            }
            Err(error) if error.raw_os_error() == Some(rustix::io::Errno::MFILE.raw_os_error()) => return Err(error),
            Err(_) => return Ok(Version::unsaved(stat)),
        };
        // If it has been replaced meanwhile, one of its folders may have become a link to anywhere.
        let metadata = file.metadata()?;
        let opened = Stat::of(&metadata);
        let is_real_path = || path.canonicalize().is_ok_and(|real| real == path);
        if opened.kind != Kind::File || (opened.inode != stat.inode && !is_real_path()) {
            return Ok(Version::unsaved(stat));
        }

        let mut saved = SavedFile::with(Attributes::of(&file, &metadata));
        saved.shared = opened.has_other_names.then_some(opened.inode);
        self.buffer.reserve(CHUNK_BYTES);
        loop {
            self.buffer.clear();
            let Ok(length) = (&mut file).take(CHUNK_BYTES as u64).read_to_end(&mut self.buffer) else {
                return Ok(Version::unsaved(stat));
            };
            saved.size += length as u64;
            if saved.size > max_bytes {
                return Ok(Version::unsaved(stat));
            }
            if length > 0 {
                saved.chunks.push(save(&self.buffer)?);
            }
            if length < CHUNK_BYTES {
                saved.chunks.shrink_to_fit();
                return Ok(Version::File(saved));
            }
        }
    }
}
