//! The mounts that make a [`View`] come true.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, Stat, StatVfsMountFlags};

use super::system::{self, NO_DEVICES, READ_ONLY};
use crate::view::{Access, View};

pub(super) struct Mounts {
    is_root_writable: bool,
    /// The writable folders that lead to a mount. Moving one would take that mount along.
    pinned: Vec<CString>,
    /// Each folder comes before what is in it.
    mounts: Vec<Mount>,
}

/// A file's device and inode. A mount holds on to both of its files, so no other can get their numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Identity(i128, i128);

impl Identity {
    pub(super) fn of(status: &Stat) -> Self {
        Self(status.st_dev.into(), status.st_ino.into())
    }
}

pub(super) struct Mount {
    path: CString,
    source: Identity,
    /// What has to be made first for there to be something to mount on, from the outermost folder down.
    missing: Vec<(CString, FileType)>,
    content: Content,
}

enum Content {
    /// What is at `source` on the machine.
    Original {
        source: CString,
        attributes: u64,
        copy: Option<OwnedFd>,
    },
    /// What the earlier mounts have put there, read-only.
    Frozen,
    EmptyFolder,
    ClosedFolder,
    Link(CString),
}

impl Mounts {
    /// A view's layers have to be replaced by substitutes first. An entry for something that does not exist is left out.
    pub(super) fn new(view: &View) -> io::Result<Self> {
        let mut pinned = BTreeSet::new();
        let mut mounts = Vec::new();
        for (path, access) in view.entries().filter(|(path, _)| path.parent().is_some()) {
            let Some(mount) = Mount::new(path, access, view)? else { continue };
            mounts.push(mount);
            let is_movable = |folder: &&Path| folder.parent().is_some() && *view.around(folder) == Access::Writable;
            pinned.extend(path.ancestors().skip(1).take_while(is_movable));
        }
        // The innermost first, so that no pin is made on a copy of another.
        let pinned = pinned.into_iter().rev().map(c_string).collect::<io::Result<_>>()?;
        Ok(Self { is_root_writable: view.is_writable("/".as_ref()), pinned, mounts })
    }

    pub(super) fn sources(&self) -> Vec<Identity> {
        self.mounts.iter().map(|mount| mount.source).collect()
    }

    pub(super) fn paths_from_root(&self) -> impl Iterator<Item = &CStr> {
        self.mounts.iter().map(|mount| &mount.path.as_c_str()[1..])
    }

    pub(super) fn has_pins(&self) -> bool {
        !self.pinned.is_empty()
    }

    /// For a [`child`](super::child) that shares its descriptors. It tells whether nothing had gone meanwhile.
    pub(super) fn apply(&mut self) -> io::Result<bool> {
        system::unshare(libc::CLONE_NEWNS)?;
        // The originals are copied while they are still in sight, and writable.
        self.mounts.iter_mut().try_for_each(Mount::copy_original)?;
        // A mount point cannot be moved, even when it is covered. The copies cover these, since a file could not be
        // renamed from one mount to another.
        for folder in &self.pinned {
            unless_gone(system::copy_tree(folder).and_then(|copy| system::attach_tree(&copy, folder)))?;
        }
        if !self.is_root_writable {
            system::restrict_tree(&system::locate(c"/")?, READ_ONLY | NO_DEVICES)?;
        }
        let mut is_whole = true;
        for mount in &mut self.mounts {
            is_whole &= unless_gone(mount.attach())?.is_some();
        }
        // They stayed writable until now, for the mount points in them.
        for mount in self.mounts.iter().filter(|mount| matches!(mount.content, Content::EmptyFolder)) {
            unless_gone(system::locate(&*mount.path).and_then(|it| system::restrict_mount(&it, READ_ONLY)))?;
        }
        Ok(is_whole)
    }
}

impl Mount {
    fn new(path: &Path, access: &Access, view: &View) -> io::Result<Option<Self>> {
        let source = match access {
            Access::Substitute { source, .. } => source,
            _ => path,
        };
        let Ok(status) = rustix::fs::lstat(source) else { return Ok(None) };
        let is_folder = FileType::from_raw_mode(status.st_mode).is_dir();
        let original = |source: &Path, attributes| -> io::Result<Content> {
            Ok(Content::Original { source: c_string(source)?, attributes, copy: None })
        };
        let around = view.around(path);
        let content = match access {
            Access::ReadOnly if *around == Access::Writable => Content::Frozen,
            // Another mount would only keep files from being renamed across it.
            Access::Writable if *around == Access::Writable => return Ok(None),
            Access::ReadOnly | Access::Substitute { is_writable: false, .. } => original(source, READ_ONLY)?,
            Access::Writable | Access::Substitute { is_writable: true, .. } => original(source, 0)?,
            Access::Closed if is_folder => Content::ClosedFolder,
            // Not even root can open a device on a mount that allows none.
            Access::Closed => original("/dev/null".as_ref(), READ_ONLY | NO_DEVICES)?,
            Access::Empty => Content::EmptyFolder,
            Access::Link(target) => Content::Link(c_string(target)?),
            Access::Layered { .. } => return Err(io::Error::other("a layer is not mounted")),
        };

        let mut missing = Vec::new();
        let is_made_up = |path: &Path| matches!(view.around(path), Access::Empty | Access::Substitute { .. });
        if *access != Access::Closed && is_made_up(path) {
            let folders = path.ancestors().skip(1).take_while(|folder| std::ptr::eq(view.around(folder), around));
            for folder in folders {
                missing.insert(0, (c_string(folder)?, FileType::Directory));
            }
            if !matches!(content, Content::Link(_)) {
                let kind = if is_folder { FileType::Directory } else { FileType::RegularFile };
                missing.push((c_string(path)?, kind));
            }
        }
        Ok(Some(Self { path: c_string(path)?, source: Identity::of(&status), missing, content }))
    }

    pub(super) fn in_writable_folder(path: &Path, access: &Access) -> io::Result<Option<Self>> {
        let mut view = View::default();
        view.set("/", Access::Writable);
        Self::new(path, access, &view)
    }

    /// For a [`child`](super::child), among mounts that are in use.
    pub(super) fn attach_if_writable(&mut self) -> io::Result<()> {
        let mut attach = || {
            if rustix::fs::fstatvfs(system::locate(&*self.path)?)?.f_flag.contains(StatVfsMountFlags::RDONLY) {
                return Ok(());
            }
            self.copy_original()?;
            self.attach()
        };
        unless_gone(attach()).map(drop)
    }

    fn copy_original(&mut self) -> io::Result<()> {
        if let Content::Original { source, copy, .. } = &mut self.content {
            *copy = unless_gone(system::copy_tree(source))?;
        }
        Ok(())
    }

    fn attach(&mut self) -> io::Result<()> {
        let path = self.path.as_c_str();
        // Most exist already. If one cannot be made, there is nothing to mount on, and the command does not see it.
        for (place, kind) in &self.missing {
            match kind {
                FileType::Directory => rustix::fs::mkdir(&**place, Mode::RWXU).ok(),
                _ => rustix::fs::mknodat(CWD, &**place, *kind, Mode::RUSR, 0).ok(),
            };
        }
        match &mut self.content {
            Content::Original { attributes, copy, .. } => match copy.take() {
                Some(copy) => attach_restricted(&copy, *attributes, path),
                None => Err(io::ErrorKind::NotFound.into()),
            },
            Content::Frozen => attach_restricted(&system::copy_tree(path)?, READ_ONLY, path),
            Content::EmptyFolder => system::mount(c"tmpfs", path, 0, c"mode=755"),
            Content::ClosedFolder => system::mount(c"tmpfs", path, libc::MS_RDONLY, c"mode=000"),
            Content::Link(target) => {
                rustix::fs::symlink(&**target, path).ok();
                Ok(())
            }
        }
    }
}

fn attach_restricted(tree: &OwnedFd, attributes: u64, path: &CStr) -> io::Result<()> {
    if attributes != 0 {
        system::restrict_tree(tree, attributes)?;
    }
    system::attach_tree(tree, path)
}

fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub(super) fn c_string(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
