//! The system calls that would lead around the namespaces and Landlock.
//!
//! The filter is assembled here because it has a part for 32-bit programs. `seccompiler` would kill those, and would
//! let the calls of the x32 interface pass.

use std::ffi::{c_int, c_long};
use std::io;
use std::os::fd::OwnedFd;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};
use rustix::process::Resource;
use toolcrib_process::Mark;

use super::system;

/// Offsets in `seccomp_data`. Those of the arguments are of the low half, on a little-endian machine.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;
const ARGUMENT_BYTES: u32 = 8;

const FIRST_X32_CALL: u32 = 0x4000_0000;
/// A ring makes sockets without the call `socket`. Newer calls have one number on every architecture.
const IO_URING_SETUP: u32 = 425;
/// `open_tree`, `fsopen`, `fspick`, `mount_setattr` and `open_tree_attr`. Landlock refuses only the older ways to
/// mount, and with these a process could look under a mount or make it writable.
const MOUNT_CALLS: [u32; 5] = [428, 430, 433, 442, 467];
/// These type into a terminal.
const TYPING_REQUESTS: [u32; 2] = [libc::TIOCSTI as u32, libc::TIOCLINUX as u32];
const LOCAL_FAMILIES: [c_int; 3] = [libc::AF_UNIX, libc::AF_NETLINK, libc::AF_ALG];
const IP_FAMILIES: [c_int; 2] = [libc::AF_INET, libc::AF_INET6];
const SOCKET_KIND_MASK: c_int = 0xF;
const SOCKETCALL_SOCKET: c_int = 1;

/// The calls that open a file, each with the place of its flags among the arguments.
#[cfg(target_arch = "x86_64")]
const OPEN_CALLS: [(c_long, u32); 2] = [(libc::SYS_openat, 2), (libc::SYS_open, 1)];
#[cfg(not(target_arch = "x86_64"))]
const OPEN_CALLS: [(c_long, u32); 1] = [(libc::SYS_openat, 2)];
/// The same for the calls that send.
const SEND_CALLS: [(c_long, u32); 3] = [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)];

/// Which sockets a command gets, besides the local ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sockets {
    All,
    /// Those that a network namespace confines. It does not confine `AF_VSOCK`, which reaches a virtual machine's host.
    Namespaced,
    /// Plain TCP, which Landlock can confine.
    Tcp,
    /// Plain TCP, with each `connect` and `listen` put to the [`notifier`](super::notifier).
    JudgedTcp,
    None,
}

/// What a filter refuses, besides what every filter does.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) sockets: Sockets,
    /// For where nothing else keeps the machine's abstract sockets out of reach. Pairs of sockets still work.
    pub(super) refuses_unix_sockets: bool,
    /// For where nothing else keeps a file that is not open for writing from being truncated.
    pub(super) refuses_truncation: bool,
    /// What the command's processes are known by. They get it with the filter, and cannot change it.
    pub(super) mark: Option<Mark>,
}

/// The numbers of the calls in one architecture.
struct Calls {
    architecture: u32,
    socket: u32,
    /// Its arguments are in memory, where a filter cannot see the family.
    socketcall: Option<u32>,
    ioctl: u32,
    open_by_handle_at: u32,
    setrlimit: u32,
    prlimit: u32,
}

const X86: [Calls; 2] = [
    Calls {
        architecture: 0xC000_003E,
        socket: 41,
        socketcall: None,
        ioctl: 16,
        open_by_handle_at: 304,
        setrlimit: 160,
        prlimit: 302,
    },
    Calls {
        architecture: 0x4000_0003,
        socket: 359,
        socketcall: Some(102),
        ioctl: 54,
        open_by_handle_at: 342,
        setrlimit: 75,
        prlimit: 340,
    },
];
const ARM: [Calls; 2] = [
    Calls::generic(0xC000_00B7),
    Calls {
        architecture: 0x4000_0028,
        socket: 281,
        socketcall: None,
        ioctl: 54,
        open_by_handle_at: 371,
        setrlimit: 75,
        prlimit: 369,
    },
];
const RISC_V: [Calls; 1] = [Calls::generic(0xC000_00F3)];

pub(super) struct Filter {
    program: Vec<sock_filter>,
    mark: Option<Mark>,
}

impl Filter {
    pub(super) fn is_available() -> bool {
        !architectures().is_empty()
    }

    pub(super) fn new(limits: Limits) -> Self {
        Self { mark: limits.mark, ..Self::of(|calls| rules(calls, limits)) }
    }

    /// For a program that has no sandbox, and shares the user's terminal.
    pub(super) fn against_typing() -> Self {
        Self::of(|calls| [native_calls_only(), no_typing(calls), vec![allow()]].concat())
    }

    fn of(rules: impl Fn(&Calls) -> Vec<sock_filter>) -> Self {
        let mut program = vec![load(ARCHITECTURE)];
        for calls in architectures() {
            program.extend(when(calls.architecture, &rules(calls)));
        }
        program.push(if Self::is_available() { refuse(libc::ENOSYS) } else { allow() });
        Self { program, mark: None }
    }

    /// For a [`child`](super::child).
    pub(super) fn apply(&self) -> io::Result<()> {
        self.put_mark_on();
        system::filter_calls(&self.program)
    }

    /// The same for [`Sockets::JudgedTcp`]. It gives the descriptor for the notifier.
    pub(super) fn apply_and_listen(&self) -> io::Result<OwnedFd> {
        self.put_mark_on();
        system::filter_calls_and_listen(&self.program)
    }

    /// It fails inside another toolcrib's command, whose own mark stays.
    fn put_mark_on(&self) {
        self.mark.iter().for_each(|mark| drop(mark.put_on()));
    }
}

fn architectures() -> &'static [Calls] {
    match std::env::consts::ARCH {
        "x86_64" | "x86" => &X86,
        "aarch64" | "arm" if cfg!(target_endian = "little") => &ARM,
        "riscv64" => &RISC_V,
        _ => &[],
    }
}

impl Calls {
    /// The kernel's generic table, which the newer architectures share.
    const fn generic(architecture: u32) -> Self {
        Self {
            architecture,
            socket: 198,
            socketcall: None,
            ioctl: 29,
            open_by_handle_at: 265,
            setrlimit: 164,
            prlimit: 261,
        }
    }

    /// Whether `libc` has its numbers. The rules that need those are written for 64-bit programs only.
    fn is_native(&self) -> bool {
        const IS_64_BIT: u32 = 0x8000_0000;
        cfg!(target_pointer_width = "64") && self.architecture & IS_64_BIT != 0
    }
}

fn rules(calls: &Calls, limits: Limits) -> Vec<sock_filter> {
    let missing = refuse(libc::ENOSYS);
    if limits.refuses_truncation && !calls.is_native() {
        return vec![missing];
    }
    let mut rules = native_calls_only();
    for call in MOUNT_CALLS.into_iter().chain([calls.open_by_handle_at]) {
        rules.extend(when(call, &[missing]));
    }
    rules.extend(no_typing(calls));
    if limits.refuses_truncation {
        rules.extend(no_truncation());
    }
    if limits.mark.is_some() {
        rules.extend(no_other_mark(calls));
    }
    if limits.sockets != Sockets::All || limits.refuses_unix_sockets {
        rules.extend(socket_rules(calls, limits));
        rules.extend(when(IO_URING_SETUP, &[missing]));
    }
    rules.push(allow());
    rules
}

fn socket_rules(calls: &Calls, limits: Limits) -> Vec<sock_filter> {
    let denied = refuse(libc::EACCES);
    let sockets = match limits.sockets {
        Sockets::Tcp | Sockets::JudgedTcp if !calls.is_native() => Sockets::None,
        other => other,
    };
    let mut by_family = vec![load_argument(0)];
    let mut answer = |families: &[c_int], block: &[sock_filter]| {
        by_family.extend(families.iter().flat_map(|family| when(family.cast_unsigned(), block)));
    };
    if limits.refuses_unix_sockets {
        answer(&[libc::AF_UNIX], &[denied]);
    }
    answer(&LOCAL_FAMILIES, &[allow()]);
    match sockets {
        Sockets::Namespaced => answer(&[libc::AF_INET, libc::AF_INET6, libc::AF_PACKET], &[allow()]),
        Sockets::Tcp | Sockets::JudgedTcp => answer(&IP_FAMILIES, &plain_tcp_only()),
        Sockets::All | Sockets::None => {}
    }
    by_family.push(if sockets == Sockets::All { allow() } else { denied });

    let mut rules = when(calls.socket, &by_family);
    if let Some(socketcall) = calls.socketcall {
        rules.extend(when(socketcall, &by_argument(0, &[SOCKETCALL_SOCKET.cast_unsigned()], denied, allow())));
    }
    if matches!(sockets, Sockets::Tcp | Sockets::JudgedTcp) {
        // With this flag, sending connects.
        for (call, flags) in SEND_CALLS {
            rules.extend(when(call as u32, &refuse_flag(flags, libc::MSG_FASTOPEN)));
        }
    }
    if sockets == Sockets::JudgedTcp {
        for call in [libc::SYS_connect, libc::SYS_listen] {
            rules.extend(when(call as u32, &[instruction(BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0)]));
        }
    }
    rules
}

/// Landlock's ports do not cover MPTCP, which is a protocol of its own.
fn plain_tcp_only() -> Vec<sock_filter> {
    let denied = refuse(libc::EACCES);
    let by_protocol = by_argument(2, &[0, libc::IPPROTO_TCP.cast_unsigned()], allow(), denied);
    let stream = when(libc::SOCK_STREAM.cast_unsigned(), &by_protocol);
    [vec![load_argument(1), mask(SOCKET_KIND_MASK)], stream, vec![denied]].concat()
}

fn no_truncation() -> Vec<sock_filter> {
    let mut rules = when(libc::SYS_truncate as u32, &[refuse(libc::EACCES)]);
    // Its flags are in memory. Programs fall back to `openat`.
    rules.extend(when(libc::SYS_openat2 as u32, &[refuse(libc::ENOSYS)]));
    for (call, flags) in OPEN_CALLS {
        let mut block = vec![load_argument(flags), mask(libc::O_TRUNC | libc::O_ACCMODE)];
        // The second mode opens for neither reading nor writing.
        for mode in [libc::O_RDONLY, libc::O_WRONLY | libc::O_RDWR] {
            block.extend(when((libc::O_TRUNC | mode).cast_unsigned(), &[refuse(libc::EACCES)]));
        }
        block.push(allow());
        rules.extend(when(call as u32, &block));
    }
    rules
}

/// A mark is the limit on file locks. `prlimit` only reads it if both halves of its third argument are zero.
fn no_other_mark(calls: &Calls) -> Vec<sock_filter> {
    let (locks, refused) = (Resource::Locks as u32, refuse(libc::EPERM));
    let high_half = [vec![load(FIRST_ARGUMENT + 2 * ARGUMENT_BYTES + 4)], when(0, &[allow()]), vec![refused]].concat();
    let unless_null = [vec![load_argument(2)], when(0, &high_half), vec![refused]].concat();
    let prlimit = [vec![load_argument(1)], when(locks, &unless_null), vec![allow()]].concat();
    [when(calls.setrlimit, &by_argument(0, &[locks], refused, allow())), when(calls.prlimit, &prlimit)].concat()
}

fn refuse_flag(argument: u32, flag: c_int) -> Vec<sock_filter> {
    let refusal = when(flag.cast_unsigned(), &[refuse(libc::EACCES)]);
    [vec![load_argument(argument), mask(flag)], refusal, vec![allow()]].concat()
}

/// Loads the call's number.
fn native_calls_only() -> Vec<sock_filter> {
    vec![load(NUMBER), instruction(BPF_JMP | BPF_JGE, FIRST_X32_CALL, 1), refuse(libc::ENOSYS)]
}

fn no_typing(calls: &Calls) -> Vec<sock_filter> {
    when(calls.ioctl, &by_argument(1, &TYPING_REQUESTS, refuse(libc::EPERM), allow()))
}

fn by_argument(argument: u32, values: &[u32], if_listed: sock_filter, otherwise: sock_filter) -> Vec<sock_filter> {
    let mut block = vec![load_argument(argument)];
    for &value in values {
        block.extend(when(value, &[if_listed]));
    }
    block.push(otherwise);
    block
}

/// Runs `block`, which ends in an answer, if `value` is what was last loaded.
fn when(value: u32, block: &[sock_filter]) -> Vec<sock_filter> {
    debug_assert!(block.len() <= u8::MAX.into());
    [&[instruction(BPF_JMP | BPF_JEQ, value, block.len() as u8)], block].concat()
}

fn load(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0)
}

/// The first has the number 0.
fn load_argument(number: u32) -> sock_filter {
    load(FIRST_ARGUMENT + number * ARGUMENT_BYTES)
}

fn mask(bits: c_int) -> sock_filter {
    instruction(BPF_ALU | BPF_AND, bits.cast_unsigned(), 0)
}

fn allow() -> sock_filter {
    instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0)
}

fn refuse(error: c_int) -> sock_filter {
    instruction(BPF_RET, libc::SECCOMP_RET_ERRNO | error.cast_unsigned(), 0)
}

fn instruction(code: u32, operand: u32, skip_if_false: u8) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: skip_if_false, k: operand }
}
