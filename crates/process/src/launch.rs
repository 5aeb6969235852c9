//! What to start, and the seam at which a sandbox comes in.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::{env, io};

use rustix::process::Pid;

use crate::mark::Mark;
use crate::spawn::{Program, Streams, find_program};

/// A command that is ready to start. A supervisor adds only `TOOLCRIB_START`, by which its watchdog knows it.
#[derive(Clone, Default)]
pub struct Launch {
    /// The program, and then its arguments. A name without a slash is looked up in the `PATH` of `environment`.
    pub words: Vec<OsString>,
    /// The absolute path of the folder that it runs in.
    pub folder: PathBuf,
    /// All of its variables.
    pub environment: BTreeMap<OsString, OsString>,
    /// What it reads.
    pub stdin: Stdin,
    /// What starts it, in place of the system's plain way.
    pub confinement: Option<Arc<dyn Confinement>>,
    /// If this process is killed while the command runs, the watchdog adds a line break to this file.
    pub activity_file: Option<PathBuf>,
}

/// What a command reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Stdin {
    /// Nothing.
    #[default]
    Empty,
    /// These bytes.
    Bytes(Arc<[u8]>),
    /// A pipe, for what is sent later.
    Open,
    /// A pseudo-terminal, which takes its output too.
    Terminal {
        /// Its width.
        columns: u16,
        /// Its height.
        rows: u16,
    },
}

impl Stdin {
    /// The bytes, if they are known beforehand.
    pub fn bytes(&self) -> Option<Arc<[u8]>> {
        match self {
            Self::Bytes(bytes) => Some(bytes.clone()),
            _ => None,
        }
    }
}

/// Starts one command under some restraint, and cleans up after it.
///
/// The calls come in this order: `terminals`, `holds_daemons`, `spawn`, `leader_exited`, `session_ended`. The last two
/// come from a thread that may block, and each returns before anybody else learns of the event.
pub trait Confinement: Send + Sync {
    /// The folder to open its terminal in, if that is not the machine's `/dev/pts`.
    fn terminals(&self) -> Option<BorrowedFd<'_>>;

    /// Whether a daemon that the command starts is still a part of it. A supervisor then gives the program a [`Mark`].
    fn holds_daemons(&self) -> bool;

    /// Starts the program as a child of this process, as [`Program::spawn`] would, and with its mark.
    fn spawn(&self, program: &Program) -> io::Result<Pid>;

    /// The program has exited. With `is_alone`, it is known to have left nothing in the background.
    fn leader_exited(&self, is_alone: bool);

    /// All that it started has ended too.
    fn session_ended(&self);
}

impl Launch {
    /// The same command, in the form that the system takes.
    pub fn program(&self, streams: Streams) -> io::Result<Program> {
        Program::new(&self.words, &self.environment, &self.folder, streams)
    }

    /// Starts it with no supervisor: the caller reaps the process, and tells the confinement of its end.
    pub fn spawn(&self, streams: Streams) -> io::Result<Pid> {
        self.spawn_with(streams, None)
    }

    pub(crate) fn spawn_with(&self, streams: Streams, mark: Option<Mark>) -> io::Result<Pid> {
        let spawned = self.program(streams).and_then(|program| match &self.confinement {
            Some(confinement) => confinement.spawn(&Program { mark, ..program }),
            None => program.spawn(),
        });
        spawned.map_err(|error| self.explain(&error))
    }

    /// Puts a refusal to start it into words that name the cause.
    pub fn explain(&self, error: &io::Error) -> io::Error {
        let program = self.words.first().map(|word| word.to_string_lossy()).unwrap_or_default();
        let message = match error.kind() {
            _ if !self.folder.is_dir() => format!("cannot run in {}: no such folder", self.folder.display()),
            io::ErrorKind::NotFound => format!("cannot start `{program}`: program not found"),
            io::ErrorKind::ArgumentListTooLong => {
                format!("cannot start `{program}`: the command is too long for this system; put it in a file")
            }
            _ => format!("cannot start `{program}`: {error}"),
        };
        io::Error::new(error.kind(), message)
    }
}

/// Bash, or `sh` where there is no bash.
pub fn shell() -> &'static Path {
    static SHELL: LazyLock<PathBuf> = LazyLock::new(|| {
        // A relative entry of PATH would let the workspace supply the shell.
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&path).filter(|folder| folder.is_absolute()).chain(["/bin".into()]);
        find_program("bash".as_ref(), folders).unwrap_or_else(|| "/bin/sh".into())
    });
    &SHELL
}
