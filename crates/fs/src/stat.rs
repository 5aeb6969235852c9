//! What the system says of a file, as far as it tells one version from the next.

use std::fs::{FileType, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000_000;
/// The clock that stamps files moves in ticks of up to 10 ms.
const FINE_TICK: i64 = SECOND / 50;
/// Some file systems keep whole seconds, or only even ones.
const COARSE_TICK: i64 = 2 * SECOND + FINE_TICK;

/// What is at a path. Links are never followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Link,
    /// A FIFO, a socket or a device.
    Special,
}

impl From<FileType> for Kind {
    fn from(kind: FileType) -> Self {
        match kind {
            _ if kind.is_file() => Self::File,
            _ if kind.is_dir() => Self::Folder,
            _ if kind.is_symlink() => Self::Link,
            _ => Self::Special,
        }
    }
}

/// The status of a file. Times are in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    /// What it is.
    pub kind: Kind,
    /// Whether it has hard links elsewhere. A symbolic link can have them too.
    pub has_other_names: bool,
    /// Its permission bits.
    pub mode: u32,
    /// Its user and its group.
    pub owner: (u32, u32),
    /// Its number on its device.
    pub inode: u64,
    /// In bytes.
    pub size: u64,
    /// When it was written. Any program can set this.
    pub modified: i64,
    /// When anything about it changed. No program can set this.
    pub changed: i64,
    /// When it was made, or 0 where the file system does not say.
    born: i64,
}

/// Tells one version of a file from the next, unless both were written within one tick of the clock.
///
/// It holds the inode, the size, and the times of modification and of change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp(u64, u64, i64, i64);

impl Stamp {
    /// The stamp of the file that `metadata` describes.
    pub fn of(metadata: &Metadata) -> Self {
        Stat::of(metadata).stamp()
    }

    /// The file's number on its device.
    pub fn inode(&self) -> u64 {
        self.0
    }
}

impl Stat {
    /// The status that `metadata` describes.
    pub fn of(metadata: &Metadata) -> Self {
        let kind = Kind::from(metadata.file_type());
        let time = |seconds: i64, nanoseconds: i64| seconds.saturating_mul(SECOND).saturating_add(nanoseconds);
        Self {
            kind,
            has_other_names: kind != Kind::Folder && metadata.nlink() > 1,
            mode: metadata.mode() & 0o7777,
            owner: (metadata.uid(), metadata.gid()),
            inode: metadata.ino(),
            size: metadata.size(),
            modified: time(metadata.mtime(), metadata.mtime_nsec()),
            changed: time(metadata.ctime(), metadata.ctime_nsec()),
            born: metadata.created().map_or(0, nanoseconds),
        }
    }

    /// The status of what is at `path`, which may be a link. `None` if nothing is there.
    pub fn at(path: &Path) -> io::Result<Option<Self>> {
        match path.symlink_metadata() {
            Ok(metadata) => Ok(Some(Self::of(&metadata))),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The same for `path` in the folder `root`, [without a folder's entries](Self::without_entries). Behind a link,
    /// nothing is.
    pub fn inside(root: &Path, path: &Path) -> io::Result<Option<Self>> {
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
        let mut place = root.to_owned();
        let mut found: Option<Self> = None;
        for name in path {
            if found.is_some_and(|folder| folder.kind != Kind::Folder) {
                return Ok(None);
            }
            place.push(name);
            found = Self::at(&place).map_err(named)?;
            if found.is_none() {
                break;
            }
        }
        Ok(found.map(Self::without_entries))
    }

    /// For a folder, leaves out all that changes with its entries.
    pub fn without_entries(self) -> Self {
        if self.kind == Kind::Folder { Self { size: 0, modified: 0, changed: self.born, ..self } } else { self }
    }

    /// The part that tells this version from the next.
    pub fn stamp(&self) -> Stamp {
        Stamp(self.inode, self.size, self.modified, self.changed)
    }

    /// Whether it is the same file, and has not been written since. Unlike its stamp, this outlasts a rename or a link.
    pub fn is_unwritten_since(&self, earlier: &Self) -> bool {
        (self.inode, self.size, self.modified) == (earlier.inode, earlier.size, earlier.modified)
    }

    /// Stands for the file under any name, and for no later file that gets its inode.
    ///
    /// `None` where the file system does not say when a file was made.
    pub fn identity(&self) -> Option<u64> {
        (self.born != 0).then_some(self.inode.rotate_left(32) ^ self.born.cast_unsigned())
    }

    /// Whether it is certain to be older than `time`.
    pub fn was_born_before(&self, time: i64) -> bool {
        self.born != 0 && self.born.saturating_add(tick_of(self.born)) < time
    }

    /// Whether every change after `time` gives another status. A second write within one tick of the clock may not.
    pub fn is_settled_at(&self, time: i64) -> bool {
        self.changed.saturating_add(tick_of(self.changed)) < time
    }
}

fn tick_of(stamp: i64) -> i64 {
    if stamp % SECOND == 0 { COARSE_TICK } else { FINE_TICK }
}

/// The time, in the unit of a [`Stat`].
pub fn now() -> i64 {
    nanoseconds(SystemTime::now())
}

fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos().try_into().unwrap_or(i64::MAX))
}
