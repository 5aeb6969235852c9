//! Removing folders that commands have filled, and may have closed.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fs, io};

const OWNERS_RIGHTS: u32 = 0o700;

/// Removes a folder, even if folders in it are closed to their owner, as in Go's module cache.
pub fn remove_tree(root: &Path) -> io::Result<()> {
    if fs::remove_dir_all(root).is_ok() || root.symlink_metadata().is_err() {
        return Ok(());
    }
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        open_to_owner(&folder).ok();
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        folders.extend(entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()));
    }
    fs::remove_dir_all(root)
}

/// Lets its owner list, enter and change a folder. It follows no link.
pub fn open_to_owner(folder: &Path) -> io::Result<()> {
    let status = folder.symlink_metadata()?;
    if !status.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    fs::set_permissions(folder, fs::Permissions::from_mode(status.permissions().mode() | OWNERS_RIGHTS))
}
