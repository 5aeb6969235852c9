//! Careful work with files, for toolcrib's other crates. Nothing here passes policy.
//!
//! | To | Use |
//! |---|---|
//! | Read a file within a limit, and never wait on a FIFO | [`open`], [`read`] |
//! | Tell whether a file has changed | [`Stat`] and its [`Stamp`] |
//! | Take turns with other processes | [`Wait`], [`EditLocks`] |
//! | Replace a file and lose nothing | [`Attributes`], [`exchange`] |
//! | Keep private state within limits | [`update_private`], [`Quota`] |

mod attributes;
mod eviction;
mod lock;
mod names;
mod parallel;
pub mod raw_path;
mod removal;
mod stat;
mod system;
mod unix;
#[cfg(feature = "watch")]
pub mod watch;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

pub use crate::attributes::Attributes;
pub use crate::eviction::{Quota, Stored};
pub use crate::lock::{EditLocks, Wait};
pub use crate::names::{random_id, sha256, workspace_key};
pub use crate::parallel::{QUICK_ITEMS_IN_A_TURN, in_parallel, map_in_parallel};
pub use crate::removal::{open_to_owner, remove_tree};
pub use crate::stat::{Kind, Stamp, Stat, now};
pub use crate::system::{exchange, is_open_for_writing, is_portable};
pub use crate::unix::{append_private, create_private_folder, open_exactly, require_size_allowed, require_writable};

/// Opens a regular file or a folder for reading, at the very path that was judged. It never waits on a FIFO.
pub fn open(path: &Path) -> io::Result<File> {
    open_exactly(path, File::options().read(true))
}

/// The whole of a regular file, unless it has more than `max_megabytes`.
pub fn read(path: &Path, max_megabytes: u64) -> io::Result<Vec<u8>> {
    let limit = max_megabytes << 20;
    let too_large = || io::Error::other(format!("the file is over the limit of {max_megabytes} MB"));
    let file = open(&path.canonicalize()?)?;
    if file.metadata()?.len() > limit {
        return Err(too_large());
    }
    // The file may grow meanwhile, or be a device that states no size.
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(too_large());
    }
    Ok(bytes)
}

/// Replaces a file of toolcrib's own state atomically, with what `change` makes of its bytes. It blocks.
///
/// Other processes wait meanwhile, for up to 30 seconds. The file and any new folders are private to the user.
pub fn update_private(path: &Path, change: impl FnOnce(Option<Vec<u8>>) -> io::Result<Vec<u8>>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_private_folder(folder)?;
    let _lock = EditLocks::acquire(&[path.to_owned()], None, &Wait::default())?;
    let old = match std::fs::read(path) {
        Ok(bytes) => Some(bytes),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let new = change(old)?;
    require_size_allowed(new.len() as u64)?;
    let mut temp = tempfile::NamedTempFile::new_in(folder)?;
    temp.write_all(&new)?;
    temp.as_file().sync_data()?;
    temp.persist(path)?;
    Ok(())
}

/// The innermost folder above `file` that exists.
pub fn nearest_folder(file: &Path) -> &Path {
    file.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(file)
}

/// The paths of a folder's entries, in no order. One that cannot be listed has none.
pub fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
