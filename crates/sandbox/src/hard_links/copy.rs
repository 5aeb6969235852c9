//! Replacing one name of a file with a copy, while other programs may be at work in its folder.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, RenameFlags};
use rustix::io::Errno;
use toolcrib_fs::{Kind, Stat, random_id};

use crate::links::real;

/// For a file that changes while it is copied.
const ATTEMPTS: usize = 3;

/// The copy is made in the folder `staging` if it can be, since a stray name would make the user's `rm -r` fail. A file that
/// has gone, or has only one name, is left alone.
pub(crate) fn give_own_copy(file: &Path, staging: Option<&File>) -> io::Result<()> {
    // This process is not confined, so it must not follow a link that a command has made.
    let Some((folder, name)) = file.parent().filter(|it| real(it) == *it).zip(file.file_name()) else { return Ok(()) };
    let outcome = toolcrib_fs::open(folder).and_then(|folder| {
        let file = Name { folder: &folder, name };
        match staging.map(|staging| replace(file, staging)) {
            Some(Ok(())) => Ok(()),
            Some(Err(_)) | None => replace_in_its_folder(file),
        }
    });
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// It goes by the folder's descriptor, since an installer renames a folder when it has filled it.
#[derive(Clone, Copy)]
struct Name<'a> {
    folder: &'a File,
    name: &'a OsStr,
}

impl Name<'_> {
    fn open(self, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(self.folder, self.name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    fn is_still(self, earlier: &Stat) -> bool {
        let now = self.open(OFlags::RDONLY).and_then(|file| file.metadata()).map(|it| Stat::of(&it));
        now.is_ok_and(|now| now.is_unwritten_since(earlier) && now.mode == earlier.mode)
    }

    fn rename(self, to: Self, flags: RenameFlags) -> rustix::io::Result<()> {
        rustix::fs::renameat_with(self.folder, self.name, to.folder, to.name, flags)
    }
}

/// A folder that is read-only, as those of Go's modules are, is opened for that long.
fn replace_in_its_folder(file: Name<'_>) -> io::Result<()> {
    match replace(file, file.folder) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
        outcome => return outcome,
    }
    let permissions = file.folder.metadata()?.permissions();
    file.folder.set_permissions(Permissions::from_mode(permissions.mode() | 0o700))?;
    let outcome = replace(file, file.folder);
    file.folder.set_permissions(permissions).and(outcome)
}

fn replace(file: Name<'_>, staging: &File) -> io::Result<()> {
    let name = format!(".toolcrib-{}", random_id());
    let temp = Name { folder: staging, name: name.as_ref() };
    for _ in 0..ATTEMPTS {
        let outcome = try_to_replace(file, temp);
        rustix::fs::unlinkat(temp.folder, temp.name, AtFlags::empty()).ok();
        if outcome? {
            return Ok(());
        }
    }
    Err(io::Error::other(format!("{} keeps changing", file.name.display())))
}

/// `false` if the file changed meanwhile.
fn try_to_replace(file: Name<'_>, temp: Name<'_>) -> io::Result<bool> {
    let mut original = file.open(OFlags::RDONLY)?;
    let metadata = original.metadata()?;
    let status = Stat::of(&metadata);
    if status.kind != Kind::File || !status.has_other_names {
        return Ok(true);
    }
    let mut copy = temp.open(OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
    io::copy(&mut original, &mut copy)?;
    copy.set_permissions(metadata.permissions())?;
    // By this, Python tells that a module's compiled form is still good.
    copy.set_modified(metadata.modified()?)?;
    if !file.is_still(&status) {
        return Ok(false);
    }

    // A plain rename would bring back a file that was deleted just now, or replace a newer one.
    match temp.rename(file, RenameFlags::EXCHANGE) {
        Ok(()) if temp.is_still(&status) => Ok(true),
        Ok(()) => Ok(temp.rename(file, RenameFlags::EXCHANGE).map(|()| false)?),
        // Some file systems, such as NFS, have nothing else.
        Err(Errno::INVAL) => Ok(temp.rename(file, RenameFlags::empty()).map(|()| true)?),
        Err(error) => Err(error.into()),
    }
}
