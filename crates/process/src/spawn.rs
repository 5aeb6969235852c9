//! Starting a process as the leader of a new session.
//!
//! The standard library can do that only by `fork`, whose cost grows with this process's memory. `posix_spawn` copies
//! nothing.
#![expect(unsafe_code, reason = "no safe wrapper of posix_spawn has both `setsid` and `chdir`")]

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString, c_char, c_int};
use std::fs::File;
use std::io::{self, PipeWriter};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, process, ptr};

use rustix::fs::Access;
use rustix::process::Pid;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe::Sender;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

use crate::mark::Mark;
use crate::terminal::Terminal;

#[cfg(target_vendor = "apple")]
const SETSID: c_int = 0x400;
#[cfg(not(target_vendor = "apple"))]
const SETSID: c_int = libc::POSIX_SPAWN_SETSID as c_int;

/// The signals that a child gets back if this process ignores them.
///
/// Rust programs ignore SIGPIPE, which `yes | head` relies on. A shell has its background processes ignore SIGINT, which
/// Ctrl-C relies on. An embedding program may ignore SIGXFSZ.
pub const DEFAULT_SIGNALS: [c_int; 3] = [libc::SIGPIPE, libc::SIGINT, libc::SIGXFSZ];

/// A child's stdin, stdout and stderr.
#[derive(Debug)]
pub struct Streams {
    /// The three descriptors, in that order.
    pub ends: [OwnedFd; 3],
    /// The path of the terminal that they are on.
    pub terminal: Option<CString>,
    /// They are this process's own, and the child stays in its session to share its terminal.
    pub are_inherited: bool,
}

impl Streams {
    /// Streams that are on no terminal.
    pub fn new(stdin: impl Into<OwnedFd>, stdout: impl Into<OwnedFd>, stderr: impl Into<OwnedFd>) -> Self {
        Self { ends: [stdin.into(), stdout.into(), stderr.into()], terminal: None, are_inherited: false }
    }

    /// The streams of this process.
    pub fn inherited() -> io::Result<Self> {
        let copy = |stream: &dyn AsFd| stream.as_fd().try_clone_to_owned();
        let streams = Self::new(copy(&io::stdin())?, copy(&io::stdout())?, copy(&io::stderr())?);
        Ok(Self { are_inherited: true, ..streams })
    }

    /// Also gives our end of the terminal.
    pub(crate) fn on_terminal(Terminal { ours, childs, path }: Terminal) -> io::Result<(Self, OwnedFd)> {
        let streams = Self::new(childs.try_clone()?, childs.try_clone()?, childs);
        Ok((Self { terminal: Some(path), ..streams }, ours))
    }

    /// `input` is fed to the child by a task, which ends when the child has read it all or closed its stdin.
    pub(crate) fn with_input(input: Option<Arc<[u8]>>, stdout: PipeWriter, stderr: PipeWriter) -> io::Result<Self> {
        let Some(input) = input else {
            return Ok(Self::new(File::open("/dev/null")?, stdout, stderr));
        };
        let (stdin, writer) = io::pipe()?;
        let mut writer = Sender::from_owned_fd(writer.into())?;
        tokio::spawn(async move { writer.write_all(&input).await });
        Ok(Self::new(stdin, stdout, stderr))
    }

    pub(crate) fn without_output(stdin: io::PipeReader) -> io::Result<Self> {
        let null = File::options().write(true).open("/dev/null")?;
        Ok(Self::new(stdin, null.try_clone()?, null))
    }
}

/// Three pipes: the child's ends, and ours.
pub(crate) fn pipes() -> io::Result<(Streams, ChildStdin, ChildStdout, ChildStderr)> {
    let ((stdin, input), (output, stdout), (errors, stderr)) = (io::pipe()?, io::pipe()?, io::pipe()?);
    Ok((
        Streams::new(stdin, stdout, stderr),
        ChildStdin::from_std(process::ChildStdin::from(OwnedFd::from(input)))?,
        ChildStdout::from_std(process::ChildStdout::from(OwnedFd::from(output)))?,
        ChildStderr::from_std(process::ChildStderr::from(OwnedFd::from(errors)))?,
    ))
}

/// The first of `folders` that has a program of this name.
pub fn find_program(name: &OsStr, folders: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    folders
        .map(|folder| folder.join(name))
        .find(|path| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok())
}

/// All that the system needs to start a process.
#[derive(Debug)]
pub struct Program {
    /// The file to execute.
    pub path: CString,
    /// Its name, and then its arguments.
    pub words: Vec<CString>,
    /// Each is `NAME=value`.
    pub variables: Vec<CString>,
    /// The folder that it starts in.
    pub folder: CString,
    /// Its input and output.
    pub streams: Streams,
    /// What its confinement is to put on it.
    pub mark: Option<Mark>,
}

impl Program {
    /// The program is the first of `words`. A name without a slash is looked up in the child's own `PATH`.
    pub(crate) fn new(
        words: &[OsString],
        environment: &BTreeMap<OsString, OsString>,
        folder: &Path,
        streams: Streams,
    ) -> io::Result<Self> {
        let name = words.first().ok_or(io::ErrorKind::NotFound)?;
        let program = if name.as_bytes().contains(&b'/') {
            name.into()
        } else {
            let path = environment.get(OsStr::new("PATH")).map_or(OsStr::new("/usr/bin:/bin"), OsString::as_os_str);
            find_program(name, env::split_paths(path).map(|entry| folder.join(entry))).ok_or(io::ErrorKind::NotFound)?
        };
        let c_string = |text: &OsStr| CString::new(text.as_bytes());
        let words = words.iter().map(|word| c_string(word)).collect::<Result<Vec<_>, _>>()?;
        let mut variables = Vec::new();
        for (name, value) in environment {
            variables.push(CString::new([name.as_bytes(), b"=", value.as_bytes()].concat())?);
        }
        Ok(Self {
            path: c_string(program.as_os_str())?,
            words,
            variables,
            folder: c_string(folder.as_os_str())?,
            streams,
            mark: None,
        })
    }

    /// Starts it as the leader of a new session, unless its streams are inherited. The caller reaps the process.
    pub fn spawn(&self) -> io::Result<Pid> {
        spawn_leader(self)
    }
}

fn spawn_leader(program: &Program) -> io::Result<Pid> {
    let Program { path, words, variables, folder, streams, .. } = program;
    let list = |texts: &[CString]| -> Vec<*mut c_char> {
        texts.iter().map(|text| text.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
    };
    let (words, variables, mut pid) = (list(words), list(variables), 0);
    let check = |code: c_int| if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) };
    let (mut actions, mut attributes, mut signals) =
        (MaybeUninit::uninit(), MaybeUninit::uninit(), MaybeUninit::uninit());
    let (actions, attributes, signals) = (actions.as_mut_ptr(), attributes.as_mut_ptr(), signals.as_mut_ptr());

    // SAFETY: each structure is initialised before its use, does not move, and is destroyed once. The strings, the
    // lists, which end in null, and the descriptors outlive the call, and posix_spawn writes to none of them.
    unsafe {
        check(libc::posix_spawn_file_actions_init(actions))?;
        let spawned = check(libc::posix_spawnattr_init(attributes)).and_then(|()| {
            let mut start = || {
                // A new session's first terminal becomes its controlling one.
                if let Some(path) = &streams.terminal {
                    check(libc::posix_spawn_file_actions_addopen(actions, 0, path.as_ptr(), libc::O_RDONLY, 0))?;
                }
                for (target, stream) in (0..).zip(&streams.ends) {
                    check(libc::posix_spawn_file_actions_adddup2(actions, stream.as_raw_fd(), target))?;
                }
                check(libc::posix_spawn_file_actions_addchdir_np(actions, folder.as_ptr()))?;
                libc::sigemptyset(signals);
                check(libc::posix_spawnattr_setsigmask(attributes, signals))?;
                for signal in DEFAULT_SIGNALS {
                    libc::sigaddset(signals, signal);
                }
                check(libc::posix_spawnattr_setsigdefault(attributes, signals))?;
                let session = if streams.are_inherited { 0 } else { SETSID };
                let flags = session | libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF;
                check(libc::posix_spawnattr_setflags(attributes, flags as _))?;
                check(libc::posix_spawn(
                    &raw mut pid,
                    path.as_ptr(),
                    actions,
                    attributes,
                    words.as_ptr(),
                    variables.as_ptr(),
                ))
            };
            let spawned = start();
            libc::posix_spawnattr_destroy(attributes);
            spawned
        });
        libc::posix_spawn_file_actions_destroy(actions);
        spawned?;
    }
    Pid::from_raw(pid).ok_or_else(|| io::Error::other("the system gave no process id"))
}
