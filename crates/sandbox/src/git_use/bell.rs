//! How the shim asks the sandbox for the guarded files, with no more than a shell has.
//!
//! It reads the named pipe `bell` to its end. The sandbox waits to open the other end, does its work, makes the file
//! `answered`, and closes the pipe. That happens once.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{io, thread};

use crate::backend::make_pipe;

/// A folder that is one command's own. It goes when this is dropped.
pub(crate) struct Bell(PathBuf);

impl Bell {
    pub(super) fn new(folder: PathBuf) -> io::Result<Self> {
        let bell = Self(folder);
        make_pipe(&pipe_in(&bell.0))?;
        Ok(bell)
    }

    pub(crate) fn answer_with(&self, work: impl FnOnce() -> io::Result<()> + Send + 'static) -> io::Result<()> {
        let folder = self.0.clone();
        let wait = move || -> io::Result<()> {
            let pipe = pipe_in(&folder);
            let _until_answered = File::options().write(true).open(&pipe)?;
            // It is gone if the wait was ended by a drop.
            if pipe.exists() && work().is_ok() {
                fs::write(folder.join("answered"), "").ok();
            }
            fs::remove_file(pipe)
        };
        thread::Builder::new().name("toolcrib-bell".into()).spawn(wait).map(drop)
    }
}

impl Drop for Bell {
    fn drop(&mut self) {
        // Under another name, a thread that is yet to wait finds no pipe. One that waits is woken by a reader.
        let retired = self.0.join("retired");
        if fs::rename(pipe_in(&self.0), &retired).is_ok() {
            toolcrib_fs::open(&retired).ok();
        }
        fs::remove_dir_all(&self.0).ok();
    }
}

fn pipe_in(folder: &Path) -> PathBuf {
    folder.join("bell")
}
