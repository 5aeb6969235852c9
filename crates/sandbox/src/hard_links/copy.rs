//! Replacing one name of a file with a copy, while other programs may be at work in its folder.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags};
use toolcrib_fs::{Kind, Stat, random_id};

use crate::links::real;

/// For a file that changes while it is copied.
const ATTEMPTS: usize = 3;

/// A file that has gone, or has only one name, is left alone.
pub(crate) fn give_own_copy(file: &Path) -> io::Result<()> {
    // This process is not confined, so it must not follow a link that a command has made.
    let Some((folder, name)) = file.parent().filter(|it| real(it) == *it).zip(file.file_name()) else { return Ok(()) };
    match toolcrib_fs::open(folder).and_then(|folder| replace_in(&folder, name)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// A folder that is read-only, as those of Go's modules are, is opened for that long.
fn replace_in(folder: &File, name: &OsStr) -> io::Result<()> {
    match replace(folder, name) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
        outcome => return outcome,
    }
    let permissions = folder.metadata()?.permissions();
    folder.set_permissions(Permissions::from_mode(permissions.mode() | 0o700))?;
    let outcome = replace(folder, name);
    folder.set_permissions(permissions).and(outcome)
}

/// It goes by the folder's descriptor, since an installer renames a folder when it has filled it.
fn replace(folder: &File, name: &OsStr) -> io::Result<()> {
    let temp = format!(".toolcrib-{}", random_id());
    for _ in 0..ATTEMPTS {
        let outcome = try_to_replace(folder, name, temp.as_ref());
        rustix::fs::unlinkat(folder, &temp, AtFlags::empty()).ok();
        if outcome? {
            return Ok(());
        }
    }
    Err(io::Error::other(format!("{} keeps changing", name.display())))
}

/// `false` if the file changed meanwhile.
fn try_to_replace(folder: &File, name: &OsStr, temp: &OsStr) -> io::Result<bool> {
    let mut original = open_in(folder, name, OFlags::RDONLY)?;
    let metadata = original.metadata()?;
    let status = Stat::of(&metadata);
    if status.kind != Kind::File || !status.has_other_names {
        return Ok(true);
    }
    let mut copy = open_in(folder, temp, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
    io::copy(&mut original, &mut copy)?;
    copy.set_permissions(metadata.permissions())?;
    // By this, Python tells that a module's compiled form is still good.
    copy.set_modified(metadata.modified()?)?;

    let now = Stat::of(&open_in(folder, name, OFlags::RDONLY)?.metadata()?);
    let is_unchanged = now.is_unwritten_since(&status) && now.mode == status.mode;
    if is_unchanged {
        rustix::fs::renameat(folder, temp, folder, name)?;
    }
    Ok(is_unchanged)
}

fn open_in(folder: &File, name: &OsStr, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(folder, name, flags, Mode::RUSR | Mode::WUSR)?.into())
}
