//! The system calls that a [`child`](super::child) makes. But for `Execution::new`, nothing here allocates.
#![expect(unsafe_code, reason = "these system calls have no safe wrapper")]

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uint, c_ulong};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::{io, mem, ptr};

use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags};
use toolcrib_process::{DEFAULT_SIGNALS, Program};

const OPEN_TREE_CLONE: c_int = 1;
/// `MOVE_MOUNT_F_EMPTY_PATH` and `MOVE_MOUNT_T_EMPTY_PATH`.
const BETWEEN_DESCRIPTORS: c_int = 0x4 | 0x40;
const F_SETSIG: c_int = 10;
const LANDLOCK_VERSION: c_int = 1;
const LAST_SIGNAL: c_int = 64;
const CAP_SYS_PTRACE: c_ulong = 19;
const CAP_SYS_ADMIN: c_ulong = 21;
const CAPABILITY_VERSION: u32 = 0x2008_0522;
pub(super) const READ_ONLY: u64 = 1;
pub(super) const NO_DEVICES: u64 = 4;

pub(super) fn check(result: impl Into<c_long>) -> io::Result<c_int> {
    let result = result.into();
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result as c_int) }
}

pub(super) fn unshare(kinds: c_int) -> io::Result<()> {
    // SAFETY: it takes a number. Only a child unshares its descriptors, and it keeps a copy of each.
    check(unsafe { libc::unshare(kinds) }).map(drop)
}

pub(super) fn join(namespace: &OwnedFd) -> io::Result<()> {
    // SAFETY: it takes numbers.
    check(unsafe { libc::setns(namespace.as_raw_fd(), 0) }).map(drop)
}

/// The kernel grants it only if no program has the file open for writing. It is given back at once.
pub(super) fn lease_for_reading(file: &impl AsRawFd) -> io::Result<()> {
    // A writer that comes meanwhile is announced by a signal, and the usual one would end this process.
    for (request, value) in
        [(F_SETSIG, libc::SIGURG), (libc::F_SETLEASE, libc::F_RDLCK), (libc::F_SETLEASE, libc::F_UNLCK)]
    {
        // SAFETY: these requests take numbers.
        check(unsafe { libc::fcntl(file.as_raw_fd(), request, value) })?;
    }
    Ok(())
}

/// Sets or asks for a record lock on all of an open file, and gives the kind that the kernel answers with.
pub(super) fn record_lock(file: &impl AsRawFd, request: c_int, kind: c_int) -> io::Result<c_int> {
    // SAFETY: zeros are a valid lock, and the requests for locks read and write one.
    unsafe {
        let mut lock = libc::flock { l_type: kind as libc::c_short, ..mem::zeroed() };
        check(libc::fcntl(file.as_raw_fd(), request, &raw mut lock))?;
        Ok(lock.l_type.into())
    }
}

fn socket(family: c_int, kind: c_int) -> io::Result<OwnedFd> {
    // SAFETY: it takes numbers, and nothing else owns the new descriptor.
    unsafe { Ok(OwnedFd::from_raw_fd(check(libc::socket(family, kind | libc::SOCK_CLOEXEC, 0))?)) }
}

/// A TCP socket that does not block.
pub(super) fn loopback_socket(is_ipv6: bool) -> io::Result<OwnedFd> {
    let family = if is_ipv6 { libc::AF_INET6 } else { libc::AF_INET };
    let socket = socket(family, libc::SOCK_STREAM | libc::SOCK_NONBLOCK)?;
    tie_to_loopback(&socket)?;
    Ok(socket)
}

/// Whatever its address, the socket then hears nothing from another machine. It fails if the socket is tied already.
pub(super) fn tie_to_loopback(socket: &OwnedFd) -> io::Result<()> {
    let (socket, name) = (socket.as_raw_fd(), b"lo");
    // SAFETY: the length is that of the name.
    check(unsafe { libc::setsockopt(socket, libc::SOL_SOCKET, libc::SO_BINDTODEVICE, name.as_ptr().cast(), 2) })
        .map(drop)
}

pub(super) fn raise_loopback() -> io::Result<()> {
    let socket = socket(libc::AF_INET, libc::SOCK_DGRAM)?;
    // SAFETY: zeros are a valid `ifreq`, which is what this request reads.
    unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        request.ifr_name[0] = b'l' as c_char;
        request.ifr_name[1] = b'o' as c_char;
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)).map(drop)
    }
}

pub(super) fn mount(kind: &CStr, target: &CStr, flags: c_ulong, options: &CStr) -> io::Result<()> {
    // SAFETY: each pointer is to a string that ends in null.
    check(unsafe { libc::mount(kind.as_ptr(), target.as_ptr(), kind.as_ptr(), flags, options.as_ptr().cast()) })
        .map(drop)
}

/// It is no error if nothing is mounted at `path`, as when the file under the mount has been replaced.
pub(super) fn unmount(path: &CStr) -> io::Result<()> {
    // SAFETY: the path ends in null.
    match check(unsafe { libc::umount2(path.as_ptr(), libc::MNT_DETACH | libc::UMOUNT_NOFOLLOW) }) {
        Err(error) if matches!(error.raw_os_error(), Some(libc::EINVAL | libc::ENOENT)) => Ok(()),
        outcome => outcome.map(drop),
    }
}

/// A handle on what is at `path`, which may be a link. A running command may have put a link on the way: that fails.
pub(super) fn locate(path: impl rustix::path::Arg) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

/// A copy of what is at `path`, with the mounts below it, which is not attached anywhere.
pub(super) fn copy_tree(path: &CStr) -> io::Result<OwnedFd> {
    let place = locate(path)?;
    let flags = OPEN_TREE_CLONE | libc::O_CLOEXEC | libc::AT_RECURSIVE | libc::AT_EMPTY_PATH;
    // SAFETY: the path ends in null, and nothing else owns the new descriptor.
    unsafe {
        Ok(OwnedFd::from_raw_fd(check(libc::syscall(libc::SYS_open_tree, place.as_raw_fd(), c"".as_ptr(), flags))?))
    }
}

pub(super) fn attach_tree(tree: &OwnedFd, path: &CStr) -> io::Result<()> {
    let place = locate(path)?;
    let (tree, target, empty) = (tree.as_raw_fd(), place.as_raw_fd(), c"".as_ptr());
    // SAFETY: both paths end in null.
    check(unsafe { libc::syscall(libc::SYS_move_mount, tree, empty, target, empty, BETWEEN_DESCRIPTORS) }).map(drop)
}

/// Sets attributes on a mount and on all below it.
pub(super) fn restrict_tree(tree: &OwnedFd, attributes: u64) -> io::Result<()> {
    set_attributes(tree, attributes, libc::AT_RECURSIVE)
}

/// Sets attributes on one mount.
pub(super) fn restrict_mount(mount: &OwnedFd, attributes: u64) -> io::Result<()> {
    set_attributes(mount, attributes, 0)
}

fn set_attributes(mount: &OwnedFd, attributes: u64, flags: c_int) -> io::Result<()> {
    // As in `struct mount_attr`: what to set, what to clear, the propagation, and a user namespace.
    let change = [attributes, 0, 0, 0];
    let (mount, flags, size) = (mount.as_raw_fd(), flags | libc::AT_EMPTY_PATH, size_of_val(&change));
    // SAFETY: the path ends in null, and the size is that of the structure.
    check(unsafe { libc::syscall(libc::SYS_mount_setattr, mount, c"".as_ptr(), flags, change.as_ptr(), size) })
        .map(drop)
}

fn control_process(option: c_int, first: c_ulong, second: c_ulong) -> io::Result<()> {
    let unused: c_ulong = 0;
    // SAFETY: each option that is used here takes numbers.
    check(unsafe { libc::prctl(option, first, second, unused, unused) }).map(drop)
}

/// After `execve`, not even root can change a mount, or look into a process that still can.
pub(super) fn forgo_administration() -> io::Result<()> {
    control_process(libc::PR_CAPBSET_DROP, CAP_SYS_ADMIN, 0)?;
    control_process(libc::PR_CAPBSET_DROP, CAP_SYS_PTRACE, 0)
}

/// Keeps a capability past `execve`, so that no process which has forgone it can look into this one.
pub(super) fn keep_administration() -> io::Result<()> {
    let mut header = [CAPABILITY_VERSION, 0];
    // The effective, permitted and inheritable sets: first their low halves, and then their high ones.
    let mut sets = [0_u32; 6];
    // SAFETY: the two arrays have the layout of the structures that these calls take.
    unsafe {
        check(libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()))?;
        sets[2] |= 1 << CAP_SYS_ADMIN;
        check(libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()))?;
    }
    control_process(libc::PR_CAP_AMBIENT, libc::PR_CAP_AMBIENT_RAISE as c_ulong, CAP_SYS_ADMIN)
}

/// Has the kernel reap this process's children, after `execve` too.
pub(super) fn ignore_children() {
    // SAFETY: it installs no handler. A child has its own table of them.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
}

/// 0 if the kernel has none.
pub(super) fn landlock_version() -> c_int {
    // SAFETY: with this flag it reads nothing.
    check(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0_usize, LANDLOCK_VERSION) })
        .unwrap_or(0)
}

pub(super) fn restrict_files(ruleset: &OwnedFd) -> io::Result<()> {
    control_process(libc::PR_SET_NO_NEW_PRIVS, 1, 0)?;
    // SAFETY: it takes numbers.
    check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) }).map(drop)
}

pub(super) fn filter_calls(instructions: &[libc::sock_filter]) -> io::Result<()> {
    install_filter(instructions, 0).map(drop)
}

/// Gives the descriptor from which the filter's questions are read. Once one is read, only SIGKILL interrupts the call.
pub(super) fn filter_calls_and_listen(instructions: &[libc::sock_filter]) -> io::Result<OwnedFd> {
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: with these flags the result is a new descriptor, which nothing else owns.
    install_filter(instructions, flags).map(|listener| unsafe { OwnedFd::from_raw_fd(listener) })
}

fn install_filter(instructions: &[libc::sock_filter], flags: c_ulong) -> io::Result<c_int> {
    control_process(libc::PR_SET_NO_NEW_PRIVS, 1, 0)?;
    let program = libc::sock_fprog { len: instructions.len() as u16, filter: instructions.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads the program, which is no longer than the slice.
    check(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) })
}

/// A program, with its lists in the form that `execve` takes.
pub(super) struct Execution<'a> {
    program: &'a Program,
    words: Vec<*const c_char>,
    variables: Vec<*const c_char>,
}

impl<'a> Execution<'a> {
    pub(super) fn new(program: &'a Program) -> Self {
        let list = |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect();
        Self { program, words: list(&program.words), variables: list(&program.variables) }
    }

    /// Returns only if it fails. With `is_confined`, the program gets no file that was opened outside its sandbox, but
    /// for the streams that were chosen for it.
    pub(super) fn replace_this_process(&self, is_confined: bool) -> io::Result<()> {
        let Program { path, folder, streams, .. } = self.program;
        if !streams.are_inherited {
            rustix::process::setsid()?;
        }
        if streams.terminal.is_some() {
            rustix::process::ioctl_tiocsctty(&streams.ends[0])?;
        }
        for (target, stream) in (0..).zip(&streams.ends) {
            let copy = if is_confined && is_null_device(stream.as_fd())? {
                rustix::fs::open(c"/dev/null", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty())?
            } else {
                rustix::io::fcntl_dupfd_cloexec(stream, 3)?
            };
            // SAFETY: the child has its own table of descriptors, in which nothing will use the one that is replaced.
            check(unsafe { libc::dup2(copy.as_raw_fd(), target) })?;
        }
        if is_confined {
            // SAFETY: it takes numbers, and closes nothing before `execve`.
            check(unsafe { libc::syscall(libc::SYS_close_range, 3, c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC) })?;
        }
        rustix::process::chdir(folder.as_c_str())?;
        reset_signals();
        // SAFETY: the strings and the lists end in null, and `program` keeps the strings alive.
        check(unsafe { libc::execve(path.as_ptr(), self.words.as_ptr(), self.variables.as_ptr()) }).map(drop)
    }
}

fn is_null_device(file: BorrowedFd<'_>) -> io::Result<bool> {
    let status = rustix::fs::fstat(file)?;
    let is_device = FileType::from_raw_mode(status.st_mode) == FileType::CharacterDevice;
    Ok(is_device && status.st_rdev == rustix::fs::makedev(1, 3))
}

/// Unblocks every signal, once no handler is left that would run on the parent's memory.
fn reset_signals() {
    // SAFETY: zeros are a valid action and an empty set. The child has its own table of handlers.
    unsafe {
        for signal in 1..=LAST_SIGNAL {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &raw mut action);
            let stays_ignored = action.sa_sigaction == libc::SIG_IGN && !DEFAULT_SIGNALS.contains(&signal);
            if action.sa_sigaction != libc::SIG_DFL && !stays_ignored {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
        let none: libc::sigset_t = mem::zeroed();
        libc::sigprocmask(libc::SIG_SETMASK, &raw const none, ptr::null_mut());
    }
}
