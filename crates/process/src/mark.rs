//! Knowing a command's processes after they have left its session.
//!
//! A resource limit passes to every child, outlasts `setsid` and `execve`, and can be read from outside. Linux keeps one
//! for file locks that it does not enforce, so its value can serve as a name. A cgroup would need rights that an ordinary
//! user may lack.

use std::hash::{BuildHasher, RandomState};
use std::{fmt, fs, io};

use rustix::process::Pid;

/// Far above any limit that somebody would set, and below "unlimited".
const LEAST: usize = usize::MAX / 4;

/// What all processes of one command bear. Its [confinement](crate::Confinement) has to keep them from changing it.
#[derive(Clone, Copy, Debug)]
pub struct Mark(usize);

impl Mark {
    pub(crate) fn new() -> Self {
        Self(LEAST + RandomState::new().hash_one(()) as usize % LEAST)
    }

    /// Marks this process. It makes one system call, which fails if the limit is lower already.
    #[cfg(target_os = "linux")]
    pub fn put_on(self) -> io::Result<()> {
        use rustix::process::{Resource, Rlimit, setrlimit};
        let value = Some(self.0 as u64);
        Ok(setrlimit(Resource::Locks, Rlimit { current: value, maximum: value })?)
    }

    pub(crate) fn is_on(self, pid: Pid) -> bool {
        match limit_of(pid) {
            Ok(limit) => limit == self.0,
            // Root's commands can change their user, and in a container root may not ask about another's process.
            Err(_) if rustix::process::geteuid().is_root() => {
                let limits = fs::read_to_string(format!("/proc/{}/limits", pid.as_raw_pid()));
                limits.is_ok_and(|limits| limits.contains(&format!(" {self} ")))
            }
            Err(_) => false,
        }
    }
}

/// As `/proc/PID/limits` shows it.
impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "rustix's prlimit cannot read a limit without setting it")]
fn limit_of(pid: Pid) -> io::Result<usize> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: with null for the new limit, it only writes the old one.
    let result = unsafe { libc::prlimit(pid.as_raw_pid(), libc::RLIMIT_LOCKS, std::ptr::null(), &raw mut limit) };
    if result == 0 { Ok(limit.rlim_max as usize) } else { Err(io::Error::last_os_error()) }
}

#[cfg(not(target_os = "linux"))]
fn limit_of(_: Pid) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}
