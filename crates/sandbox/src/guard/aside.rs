//! Taking a file out of the workspace, and putting one back. What is taken out is kept, since the user may have made it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use toolcrib_fs::{Kind, Quota, Stored, create_private_folder, open_to_owner, random_id, remove_tree, workspace_key};

use super::files::Saved;
use crate::links::real;

/// Of the checks of one workspace.
const QUOTA: Quota = Quota { idle_time: Duration::from_hours(90 * 24), ..Quota::new(usize::MAX, u64::MAX) };

/// Where all that is taken out of this workspace goes.
pub(super) fn folder(workspace: &Path, state_folder: Option<&Path>) -> PathBuf {
    match state_folder {
        Some(state) => state.join("set-aside").join(workspace_key(workspace)),
        None => std::env::temp_dir().join(format!("toolcrib-set-aside-{}", random_id())),
    }
}

/// The folder for one check. It is made when first needed.
pub(super) struct Aside<'a> {
    folder: PathBuf,
    workspace: &'a Path,
}

impl<'a> Aside<'a> {
    pub(super) fn new(all: &Path, workspace: &'a Path) -> Self {
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { folder: all.join(time.as_millis().to_string()), workspace }
    }

    /// Gives its new place. The folders that this leaves empty go too, up to `root`.
    pub(super) fn take(&self, path: &Path, root: &Path) -> io::Result<PathBuf> {
        let folder = real_folder_of(path)?;
        let relative = path.strip_prefix(self.workspace).or_else(|_| path.strip_prefix("/")).unwrap_or(path);
        let kept = self.folder.join(relative);
        if !self.folder.exists() {
            self.folder.parent().into_iter().for_each(remove_expired);
        }
        create_private_folder(kept.parent().unwrap_or(&kept))?;
        if move_file(path, &kept).is_err() {
            open_to_owner(folder)?;
            move_file(path, &kept)?;
        }
        let mut emptied = folder.ancestors().take_while(|folder| folder.starts_with(root));
        emptied.try_for_each(fs::remove_dir).ok();
        Ok(kept)
    }
}

fn remove_expired(all: &Path) {
    let describe = |entry: fs::DirEntry| {
        Some(Stored { last_use: entry.metadata().ok()?.modified().ok()?, bytes: 0, path: entry.path() })
    };
    let checks = fs::read_dir(all).into_iter().flatten().flatten().filter_map(describe);
    QUOTA.evict(checks.collect(), |check| remove_tree(&check.path).is_ok());
}

/// The state folder may be on another disk.
fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
        renamed => return renamed,
    }
    match Kind::from(from.symlink_metadata()?.file_type()) {
        Kind::Link => symlink(fs::read_link(from)?, to)?,
        Kind::File => {
            fs::set_permissions(from, fs::Permissions::from_mode(0o600)).ok();
            io::copy(&mut toolcrib_fs::open(from)?, &mut File::create(to)?)?;
        }
        Kind::Folder | Kind::Special => {}
    }
    fs::remove_file(from)
}

/// Makes the file, where there is none.
pub(super) fn put(path: &Path, file: &Saved) -> io::Result<()> {
    let content = file.content.as_ref().ok_or_else(|| io::Error::other("it was too large to save"))?;
    let existing = path.ancestors().skip(1).find(|folder| folder.symlink_metadata().is_ok()).unwrap_or(path);
    real_folder_of(&existing.join("name"))?;
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    if file.status.kind == Kind::Link {
        return symlink(OsStr::from_bytes(content), path);
    }
    let mut new = File::create_new(path)?;
    new.write_all(content)?;
    new.set_permissions(fs::Permissions::from_mode(file.status.mode))
}

/// This process is not confined, so it must not follow a link that the command has made.
fn real_folder_of(path: &Path) -> io::Result<&Path> {
    path.parent().filter(|folder| real(folder) == *folder).ok_or_else(|| io::Error::other("a link leads to its folder"))
}
