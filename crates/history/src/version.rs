//! What is at a path, and how that changes.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use toolcrib_fs::raw_path::{self, RawName};
use toolcrib_fs::{Attributes, Stat};

/// A file is saved in pieces of this size. So memory does not grow with it, and a file that grows shares its start.
pub(crate) const CHUNK_BYTES: usize = 128 << 10;
/// The workspace's own folder, whose mode may change too. It sorts before every other relative path.
pub(crate) const ROOT: &str = ".";
const OWNER_MAY_RUN: u32 = 0o100;

/// Names a chunk: the first half of its SHA-256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct ChunkId(pub(crate) [u8; 16]);

impl ChunkId {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let hash = Sha256::digest(bytes);
        Self(std::array::from_fn(|place| hash[place]))
    }
}

impl From<ChunkId> for String {
    fn from(id: ChunkId) -> Self {
        format!("{:032x}", u128::from_be_bytes(id.0))
    }
}

impl TryFrom<String> for ChunkId {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(u128::from_str_radix(&text, 16)?.to_be_bytes()))
    }
}

/// What is at a path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Version {
    #[default]
    Absent,
    File(SavedFile),
    /// A file that the store keeps by a hard link. It outlasts its name, but not a write in place.
    Linked {
        inode: u64,
        size: u64,
        modified: i64,
    },
    /// A file that could be neither copied nor linked. A rewind never destroys one.
    Unsaved {
        size: u64,
        modified: i64,
    },
    Link(#[serde(with = "raw_path")] PathBuf),
    Folder {
        mode: u32,
        /// As for a [`SavedFile`].
        owner: Option<(u32, u32)>,
    },
}

/// A file whose bytes are in the store.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedFile {
    pub(crate) mode: u32,
    /// `None` for a file that is yet to be made. It gets what any new file does, and the umask applies to its mode.
    pub(crate) owner: Option<(u32, u32)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) extended: Vec<(RawName, Vec<u8>)>,
    pub(crate) size: u64,
    pub(crate) chunks: Vec<ChunkId>,
    /// The inode of a file with several names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) shared: Option<u64>,
}

/// What a path is to the history, which decides how it is saved and how it comes back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// It comes back, or the rewind refuses.
    #[default]
    Source,
    /// It is ignored. If something else has changed it or has it open, it is left and named.
    Data,
    /// It belongs to a version control system. It comes back as source does, and is not listed.
    Store,
    /// It comes back, and is never removed.
    GitObject,
    /// Only its entries count, since `git status` rewrites the rest.
    GitIndex,
    /// A reflog or the like. It comes back unless something else has changed it.
    GitTrace,
    /// A folder whose contents are not saved, since they can be made again.
    Rebuildable,
    /// Such a folder in which git tracks something. Only that is saved.
    PartlyRebuildable,
    /// A folder with too many entries to list.
    TooLarge,
    /// A folder that cannot be listed.
    Unreadable,
}

/// One path before and after.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Change {
    /// Relative to the workspace, or absolute if it lies outside.
    #[serde(with = "raw_path")]
    pub(crate) path: PathBuf,
    pub(crate) before: Version,
    pub(crate) after: Version,
    #[serde(default, skip_serializing_if = "Role::is_source")]
    pub(crate) role: Role,
    /// It was moved here from where nothing is saved, so it may be the only copy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_moved_in: bool,
    /// It was not covered afterwards, so no later step has what happened to it. Such a change may be idle.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) leaves_coverage: bool,
}

impl Version {
    pub(crate) fn folder(stat: &Stat) -> Self {
        Self::Folder { mode: stat.mode, owner: Some(stat.owner) }
    }

    pub(crate) fn new_folder() -> Self {
        Self::Folder { mode: 0o777, owner: None }
    }

    pub(crate) fn unsaved(stat: &Stat) -> Self {
        Self::Unsaved { size: stat.size, modified: stat.modified }
    }

    /// An owner, extended attributes and other names come back with a file, but alone they make no change.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(one), Self::File(other)) => {
                let is_exact = one.owner.is_some() && other.owner.is_some();
                let known_bits = if is_exact { u32::MAX } else { OWNER_MAY_RUN };
                one.chunks == other.chunks && (one.mode ^ other.mode) & known_bits == 0
            }
            (Self::Folder { mode, owner }, Self::Folder { mode: other_mode, owner: other_owner }) => {
                mode == other_mode || owner.is_none() || other_owner.is_none()
            }
            _ => self == other,
        }
    }

    /// Whether it was never read, and stands for the file that has this status.
    pub(crate) fn is_unread(&self, stat: &Stat) -> bool {
        let linked = Self::Linked { inode: stat.inode, size: stat.size, modified: stat.modified };
        *self == linked || *self == Self::unsaved(stat)
    }

    pub(crate) fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub(crate) fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub(crate) fn is_unsaved(&self) -> bool {
        matches!(self, Self::Unsaved { .. })
    }

    pub(crate) fn file(&self) -> Option<&SavedFile> {
        match self {
            Self::File(file) => Some(file),
            _ => None,
        }
    }

    pub(crate) fn chunks(&self) -> &[ChunkId] {
        self.file().map_or(&[], |file| &file.chunks)
    }

    /// Its inode, if it is a saved file with several names.
    pub(crate) fn shared_inode(&self) -> Option<u64> {
        self.file()?.shared
    }
}

impl SavedFile {
    /// It has no content yet.
    pub(crate) fn with(Attributes { mode, owner, extended }: Attributes) -> Self {
        Self { mode, owner: Some(owner), extended, ..Self::default() }
    }

    /// The same for a file that is yet to be made.
    pub(crate) fn new(is_executable: bool) -> Self {
        Self { mode: if is_executable { 0o777 } else { 0o666 }, ..Self::default() }
    }

    pub(crate) fn attributes(&self) -> Option<Attributes> {
        Some(Attributes { mode: self.mode, owner: self.owner?, extended: self.extended.clone() })
    }

    pub(crate) fn is_executable(&self) -> bool {
        self.mode & OWNER_MAY_RUN != 0
    }
}

impl Role {
    pub(crate) fn is_source(&self) -> bool {
        *self == Self::Source
    }

    pub(crate) fn is_version_control(self) -> bool {
        matches!(self, Self::Store | Self::GitObject | Self::GitIndex | Self::GitTrace)
    }

    pub(crate) fn is_rebuildable(self) -> bool {
        matches!(self, Self::Rebuildable | Self::PartlyRebuildable)
    }

    /// Whether it is that of a folder whose entries are not known.
    pub(crate) fn is_unlisted(self) -> bool {
        matches!(self, Self::Rebuildable | Self::TooLarge | Self::Unreadable)
    }
}

impl Change {
    pub(crate) fn new(path: &Path, before: Version, after: Version, role: Role) -> Self {
        Self { path: path.to_owned(), before, after, role, is_moved_in: false, leaves_coverage: false }
    }

    pub(crate) fn reversed(&self) -> Self {
        Self::new(&self.path, self.after.clone(), self.before.clone(), self.role)
    }

    /// Such a change is on record as a witness: for another name of its file, or for another file of its database.
    pub(crate) fn is_idle(&self) -> bool {
        self.before.is_same(&self.after)
    }

    /// The inode, if the file has several names and stays the same file.
    pub(crate) fn rewritten_inode(&self) -> Option<u64> {
        self.before.shared_inode().filter(|&inode| self.after.shared_inode() == Some(inode))
    }

    /// Whether a folder has gone whose entries were never saved.
    pub(crate) fn removes_unlisted_folder(&self) -> bool {
        self.role.is_unlisted() && self.before.is_folder() && !self.after.is_folder()
    }

    /// The same for a folder of which only what git tracks was saved.
    pub(crate) fn removes_partly_saved_folder(&self) -> bool {
        self.role == Role::PartlyRebuildable && self.before.is_folder() && !self.after.is_folder()
    }

    /// Whether what was there before is known to be gone for good.
    pub(crate) fn is_final(&self) -> bool {
        match (&self.before, &self.after) {
            (Version::Linked { inode, .. }, Version::Linked { inode: later, .. }) => inode == later,
            (Version::Linked { inode, .. }, later) => later.shared_inode() == Some(*inode),
            (before, _) => before.is_unsaved() || self.removes_unlisted_folder() || self.removes_partly_saved_folder(),
        }
    }
}

/// What happened to a path, or to a part of a repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ChangeKind {
    /// Nothing was there before.
    Created,
    /// Its content, mode, target or kind is another.
    Modified,
    /// Nothing is there after.
    Deleted,
    /// It has come from another path.
    Renamed,
}

impl ChangeKind {
    pub(crate) fn of(was_there: bool, is_there: bool) -> Self {
        match (was_there, is_there) {
            (false, _) => Self::Created,
            (true, false) => Self::Deleted,
            (true, true) => Self::Modified,
        }
    }

    /// What is said after the name.
    pub(crate) fn remark(self) -> Option<&'static str> {
        match self {
            Self::Created => Some("new"),
            Self::Deleted => Some("deleted"),
            Self::Modified | Self::Renamed => None,
        }
    }
}
