//! A mount namespace in which a [`View`] has come true.
//!
//! Making one and taking it down cost more than a short command does. No command can change its mounts, so the next one
//! with the same view can use it too, unless the machine has changed under it. There are three ways for that:
//!
//! | Change | Shows as |
//! |---|---|
//! | A path leads to another file | Another identity of a mount's source |
//! | A mount comes or goes, as when the file under it is deleted | An event on the namespace's table of mounts |
//! | A folder is moved with a mount in it | Another identity at that mount's path |

use std::io;
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{AtFlags, Mode, OFlags};

use super::child;
use super::mounts::{Identity, Mounts};
use super::namespaces::Namespaces;
use crate::view::View;

#[derive(Debug)]
pub(super) struct MountedView {
    pub(super) namespace: OwnedFd,
    /// Landlock's rules for the same view.
    pub(super) ruleset: Option<OwnedFd>,
    pub(super) view: View,
    table: OwnedFd,
    root: OwnedFd,
    sources: Vec<Identity>,
    /// What each mount's path led to at first. `None` if it is good for only one command.
    targets: Option<Vec<Option<Identity>>>,
}

impl MountedView {
    pub(super) fn new(
        namespaces: &Namespaces,
        view: View,
        mut mounts: Mounts,
        ruleset: Option<OwnedFd>,
    ) -> io::Result<Self> {
        let (is_whole, namespace, table, root) = child::run(|| {
            // The namespace may have a `/proc` in which this process is not.
            let own = rustix::fs::open(c"/proc/self", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            let open = |name| rustix::fs::openat(&own, name, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty());
            namespaces.join()?;
            let is_whole = mounts.apply()?;
            Ok((is_whole, open(c"ns/mnt")?, open(c"mountinfo")?, super::system::locate(c"/")?))
        })?;
        let mut mounted = Self { namespace, ruleset, view, table, root, sources: mounts.sources(), targets: None };
        // A pin is no mount of the view, so nothing would tell that its folder has been replaced.
        mounted.targets = (is_whole && !mounts.has_pins()).then(|| mounted.find_targets(&mounts));
        Ok(mounted)
    }

    pub(super) fn is_reusable(&self) -> bool {
        self.targets.is_some()
    }

    /// Whether it is still what the `mounts` of its view would make. After a `false`, it is of no more use.
    pub(super) fn is_current(&self, mounts: &Mounts) -> bool {
        self.sources == mounts.sources() && !self.has_table_changed() && self.targets == Some(self.find_targets(mounts))
    }

    /// It tells of each change only once.
    fn has_table_changed(&self) -> bool {
        let mut table = [PollFd::new(&self.table, PollFlags::PRI)];
        rustix::event::poll(&mut table, Some(&Timespec::default())) != Ok(0)
    }

    fn find_targets(&self, mounts: &Mounts) -> Vec<Option<Identity>> {
        let find = |path| rustix::fs::statat(&self.root, path, AtFlags::SYMLINK_NOFOLLOW).ok();
        mounts.paths_from_root().map(|path| find(path).as_ref().map(Identity::of)).collect()
    }
}
