//! The namespaces that the commands of one sandbox share.
//!
//! Descriptors keep them alive, so none is left if this process is killed.

use std::ffi::{CStr, CString};
use std::io::Write;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::{fs, io};

use rustix::fs::{Mode, OFlags};
use rustix::process::{getegid, geteuid};

use super::holder::Holder;
use super::listeners::Tables;
use super::mounts::{Mount, c_string};
use super::{child, system};
use crate::backend::live_mounts::MountTable;
use crate::view::{Access, Layer};

/// In an ordinary user's namespace, root's files seem to be nobody's, and `ssh` then refuses the settings that it
/// includes from these folders. So they are covered with copies that the user owns.
const SSH_SETTINGS: [&CStr; 2] = [c"/etc/ssh/ssh_config.d", c"/etc/crypto-policies/back-ends"];
/// A volatile overlay leaves these with no rights, so their owner's `rm -rf` would stop at them.
const KERNELS_WORK_FOLDERS: [&str; 3] = ["work", "work/incompat", "work/incompat/volatile"];

#[derive(Debug)]
pub(super) struct Namespaces {
    user: Option<OwnedFd>,
    network: Option<OwnedFd>,
    mounts: OwnedFd,
    terminals: OwnedFd,
    /// A pid namespace, and its first process. When that ends, the kernel kills all the others.
    processes: Option<(OwnedFd, Holder)>,
}

impl Namespaces {
    /// With `has_landlock`, the machine's later mounts show up inside. They are writable, which only Landlock can stop.
    pub(super) fn new(has_user: bool, has_network: bool, has_landlock: bool) -> io::Result<Self> {
        let user = has_user.then(new_user_namespace).transpose()?;
        let copies: Vec<_> =
            SSH_SETTINGS.into_iter().filter(|_| !geteuid().is_root()).filter_map(FolderCopy::read).collect();
        let propagation = if has_landlock { libc::MS_SLAVE } else { libc::MS_PRIVATE };
        let (network, mounts, terminals) = child::run(|| {
            user.iter().try_for_each(system::join)?;
            let mut network = None;
            if has_network {
                system::unshare(libc::CLONE_NEWNET)?;
                system::raise_loopback()?;
                network = Some(open(c"/proc/self/ns/net")?);
            }
            system::unshare(libc::CLONE_NEWNS)?;
            system::mount(c"", c"/", propagation | libc::MS_REC, c"")?;
            // Some imitations of Linux have namespaces, and not the newer calls for mounts.
            system::restrict_tree(&system::copy_tree(c"/dev/null")?, system::READ_ONLY)?;
            system::mount(c"devpts", c"/dev/pts", libc::MS_NOSUID | libc::MS_NOEXEC, c"newinstance,ptmxmode=666")?;
            copies.iter().try_for_each(FolderCopy::mount)?;
            Ok((network, open(c"/proc/self/ns/mnt")?, open(c"/dev/pts")?))
        })?;
        Ok(Self { user, network, mounts, terminals, processes: None })
    }

    /// Adds a pid namespace, with a `/proc` of its own. A container that masks parts of `/proc` refuses that.
    pub(super) fn hide_other_processes(&mut self) -> io::Result<()> {
        let first =
            Holder::start_after(&mut || self.join().and_then(|()| system::unshare(libc::CLONE_NEWPID)), || {
                system::mount(c"proc", c"/proc", libc::MS_NOSUID | libc::MS_NODEV | libc::MS_NOEXEC, c"")?;
                // It is not confined, so commands must not be able to act through it.
                system::keep_administration()?;
                system::ignore_children();
                Ok(())
            })?;
        self.processes = Some((fs::File::open(first.proc_file("ns/pid"))?.into(), first));
        Ok(())
    }

    pub(super) fn processes(&self) -> Option<&OwnedFd> {
        self.processes.as_ref().map(|(namespace, _)| namespace)
    }

    /// For a [`child`]: joins the namespaces for the user and the mounts.
    pub(super) fn join(&self) -> io::Result<()> {
        self.join_with(&self.mounts)
    }

    /// The same with other mounts, which were made from these.
    pub(super) fn join_with(&self, mounts: &OwnedFd) -> io::Result<()> {
        self.user.iter().chain([mounts]).try_for_each(system::join)
    }

    /// A hold on such mounts, by which they can be changed.
    pub(super) fn table_of(&self, mounts: &OwnedFd) -> io::Result<NamespaceTable> {
        self.user.iter().chain([mounts]).map(OwnedFd::try_clone).collect::<io::Result<_>>().map(NamespaceTable)
    }

    /// For a [`child`] that has joined the others.
    pub(super) fn join_network(&self) -> io::Result<()> {
        self.network.iter().try_for_each(system::join)
    }

    /// A socket stays in the network where it was made, whoever uses it.
    pub(super) fn socket(&self, is_ipv6: bool) -> io::Result<OwnedFd> {
        child::run(|| {
            self.join()?;
            self.join_network()?;
            system::loopback_socket(is_ipv6)
        })
    }

    /// Those of its own network, if it has one.
    pub(super) fn tables(&self) -> Option<Tables> {
        let network = self.network.as_ref()?;
        child::run(|| self.user.iter().chain([network]).try_for_each(system::join).map(|()| Tables::open())).ok()
    }

    /// Shows `lower` and its changes together at [`Layer::merged`], and gives that folder. A layer is mounted only once.
    pub(super) fn overlay(&self, lower: &Path, layer: &Layer) -> io::Result<OwnedFd> {
        // Without `volatile`, the last unmount waits until the whole disk is synced.
        let mut options = b"userxattr,volatile".to_vec();
        for (name, folder) in [("lowerdir", lower), ("upperdir", &layer.changes()), ("workdir", &layer.work())] {
            options.extend(format!(",{name}=").bytes());
            for &byte in folder.as_os_str().as_bytes() {
                options.extend(br",:\".contains(&byte).then_some(b'\\'));
                options.push(byte);
            }
        }
        let (options, merged) = (CString::new(options)?, c_string(&layer.merged())?);
        let mounted = child::run(|| {
            self.join()?;
            system::mount(c"overlay", &merged, 0, &options)?;
            open(&merged)
        });
        for folder in KERNELS_WORK_FOLDERS {
            // The mount works without it.
            let _ = toolcrib_fs::open_to_owner(&layer.work().join(folder));
        }
        mounted
    }

    pub(super) fn terminals(&self) -> BorrowedFd<'_> {
        self.terminals.as_fd()
    }
}

/// The namespaces to join, in their order.
#[derive(Debug)]
pub(super) struct NamespaceTable(Vec<OwnedFd>);

impl NamespaceTable {
    fn change(&self, mut work: impl FnMut() -> io::Result<()>) -> io::Result<()> {
        child::run(|| self.0.iter().try_for_each(system::join).and_then(|()| work()))
    }
}

impl MountTable for NamespaceTable {
    fn unmount(&self, path: &Path) -> io::Result<()> {
        let path = c_string(path)?;
        self.change(|| system::unmount(&path))
    }

    fn restrict(&self, path: &Path, access: &Access) -> io::Result<()> {
        let Some(mut mount) = Mount::in_writable_folder(path, access)? else { return Ok(()) };
        self.change(|| mount.attach_if_writable())
    }
}

struct FolderCopy {
    folder: &'static CStr,
    /// The path and the content of each.
    files: Vec<(CString, Vec<u8>)>,
}

impl FolderCopy {
    /// `None` unless it holds files that can be read, and nothing else.
    fn read(folder: &'static CStr) -> Option<Self> {
        let mut files = Vec::new();
        for entry in fs::read_dir(folder.to_str().ok()?).ok()? {
            let path = entry.ok()?.path();
            let content = fs::read(&path).ok()?;
            files.push((CString::new(path.into_os_string().into_vec()).ok()?, content));
        }
        (!files.is_empty()).then_some(Self { folder, files })
    }

    /// For a [`child`].
    fn mount(&self) -> io::Result<()> {
        system::mount(c"tmpfs", self.folder, 0, c"mode=755")?;
        for (path, content) in &self.files {
            let file =
                rustix::fs::open(path.as_c_str(), OFlags::WRONLY | OFlags::CREATE | OFlags::CLOEXEC, Mode::RUSR)?;
            fs::File::from(file).write_all(content)?;
        }
        Ok(())
    }
}

/// Every id stays what it is. An ordinary user may map only their own, and root maps all that it has.
///
/// The maps are written for a [`Holder`], and not for a plain [`child`]. If this process has made itself non-dumpable,
/// the files in `/proc` of all that share its memory belong to root.
fn new_user_namespace() -> io::Result<OwnedFd> {
    // The second step needs a capability in the new namespace, which is what Ubuntu's AppArmor withholds.
    let holder =
        Holder::start(|| system::unshare(libc::CLONE_NEWUSER).and_then(|()| system::unshare(libc::CLONE_NEWNS)))?;
    if geteuid().is_root() {
        fs::write(holder.proc_file("uid_map"), identity(&fs::read_to_string("/proc/self/uid_map")?))?;
        fs::write(holder.proc_file("gid_map"), identity(&fs::read_to_string("/proc/self/gid_map")?))?;
    } else {
        fs::write(holder.proc_file("setgroups"), "deny")?;
        fs::write(holder.proc_file("uid_map"), format!("{0} {0} 1", geteuid().as_raw()))?;
        fs::write(holder.proc_file("gid_map"), format!("{0} {0} 1", getegid().as_raw()))?;
    }
    Ok(fs::File::open(holder.proc_file("ns/user"))?.into())
}

/// Maps each range of ids in this process's own map to itself.
fn identity(own_map: &str) -> String {
    let mut map = String::new();
    for line in own_map.lines() {
        if let [first, _, count] = line.split_whitespace().collect::<Vec<_>>()[..] {
            map += &format!("{first} {first} {count}\n");
        }
    }
    map
}

fn open(path: &CStr) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?)
}
