//! The operations, each in a file that is named for its number. So reading one costs nothing for the others.
//!
//! A file has three lines: how many stages have been written to the workspace, the header, and the effects.
//!
//! An operation is first written as `pending`, before it changes any file, and gets its number when it is over. All of
//! that happens under the lock. So whoever takes the lock and finds `pending` knows that its writer was killed.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toolcrib_fs::{QUICK_ITEMS_IN_A_TURN, map_in_parallel, now, random_id};

use super::write_private;
use crate::operation::{Action, Call, Effects, Header, OperationId};
use crate::timeline::Timeline;

pub(crate) struct Log {
    folder: PathBuf,
    /// The last operation that this process has seen.
    last: OperationId,
}

/// An operation that is under way.
pub(crate) struct Pending {
    file: File,
    pub(crate) header: Header,
    pub(crate) stages_done: usize,
}

impl Log {
    pub(super) fn new(store: &Path) -> Self {
        Self { folder: store.join("log"), last: 0 }
    }

    pub(crate) fn path_of(&self, id: OperationId) -> PathBuf {
        self.folder.join(id.to_string())
    }

    pub(super) fn pending_path(&self) -> PathBuf {
        self.folder.join("pending")
    }

    /// Oldest first.
    pub(crate) fn ids(&self) -> io::Result<Vec<OperationId>> {
        let names = fs::read_dir(&self.folder)?.flatten().map(|entry| entry.file_name());
        let mut ids: Vec<OperationId> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
        ids.sort_unstable();
        Ok(ids)
    }

    /// 0 if there is none.
    pub(crate) fn last_id(&mut self) -> io::Result<OperationId> {
        if !self.path_of(self.last).exists() || self.path_of(self.last + 1).exists() {
            self.last = self.ids()?.pop().unwrap_or(0);
        }
        Ok(self.last)
    }

    pub(crate) fn header(&self, id: OperationId) -> io::Result<Header> {
        read_line(&self.path_of(id), 1)
    }

    pub(crate) fn effects(&self, id: OperationId) -> io::Result<Effects> {
        read_line(&self.path_of(id), 2)
    }

    pub(crate) fn timeline(&self) -> io::Result<Timeline> {
        let (mut headers, mut damaged) = (Vec::new(), Vec::new());
        for (id, header) in map_in_parallel(&self.ids()?, QUICK_ITEMS_IN_A_TURN, |&id| Ok((id, self.header(id))))? {
            match header {
                Ok(header) => headers.push((id, header)),
                Err(error) if error.kind() == io::ErrorKind::InvalidData => damaged.push(id),
                Err(error) => return Err(error),
            }
        }
        Ok(Timeline::new(headers, damaged))
    }

    /// The header for the next operation. It continues the last step if that is the same call's.
    pub(crate) fn next_header(&mut self, action: Action, call: Option<&Call>, effects: &Effects) -> io::Result<Header> {
        let last_id = self.last_id()?;
        let mut earlier = (1..=last_id).rev().take_while(|&id| self.path_of(id).exists());
        let last = earlier.find_map(|id| Some((last_id - id, self.header(id).ok()?)));
        // Each damaged operation may have been a step.
        let mut last_step = last.as_ref().map_or(last_id, |(damaged, last)| last.last_step + damaged);
        let is_same_call = |last: &Header| last.call.as_ref().zip(call).is_some_and(|(last, call)| last.id == call.id);
        let is_continued =
            last.is_some_and(|(damaged, last)| damaged == 0 && last.step.is_some() && is_same_call(&last));
        if action.makes_step() && !is_continued {
            last_step += 1;
        }
        Ok(Header {
            step: action.makes_step().then_some(last_step),
            action,
            time: (now() / 1_000_000_000).try_into().unwrap_or(u32::MAX),
            last_step,
            call: call.cloned(),
            touches_git: effects.touches_git(),
            temp_id: random_id(),
        })
    }

    /// Writes down what is about to happen.
    pub(crate) fn begin(&self, header: Header, effects: &Effects) -> io::Result<Pending> {
        let mut bytes = progress_line(0).into_bytes();
        serde_json::to_writer(&mut bytes, &header)?;
        bytes.push(b'\n');
        serde_json::to_writer(&mut bytes, effects)?;
        bytes.push(b'\n');
        Ok(Pending { file: write_private(&self.pending_path(), &bytes)?, header, stages_done: 0 })
    }

    /// Makes it the last operation. That needs no room on the disk.
    pub(crate) fn finish(&mut self, _pending: Pending) -> io::Result<OperationId> {
        let id = self.last_id()? + 1;
        fs::rename(self.pending_path(), self.path_of(id))?;
        self.last = id;
        Ok(id)
    }

    pub(crate) fn abandon(&self, _pending: Pending) -> io::Result<()> {
        fs::remove_file(self.pending_path())
    }

    /// Adds an operation that has happened already.
    pub(crate) fn append(&mut self, action: Action, call: Option<&Call>, effects: &Effects) -> io::Result<OperationId> {
        let header = self.next_header(action, call, effects)?;
        let pending = self.begin(header, effects)?;
        pending.sync()?;
        self.finish(pending)
    }

    /// The operation that a kill has cut short, if there is one.
    pub(crate) fn interrupted(&self) -> io::Result<Option<(Pending, Effects)>> {
        let path = self.pending_path();
        let read = || {
            let file = File::options().write(true).open(&path)?;
            let pending = Pending { file, stages_done: read_line(&path, 0)?, header: read_line(&path, 1)? };
            io::Result::Ok((pending, read_line(&path, 2)?))
        };
        match read() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            // It was killed while it wrote this file, so before it had changed any other.
            Err(error) if error.kind() == io::ErrorKind::InvalidData => fs::remove_file(&path).map(|()| None),
            outcome => outcome.map(Some),
        }
    }

    pub(crate) fn remove(&self, id: OperationId) -> io::Result<()> {
        fs::remove_file(self.path_of(id))
    }
}

impl Pending {
    /// Makes it survive a power cut.
    pub(crate) fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    pub(crate) fn set_stages_done(&mut self, count: usize) -> io::Result<()> {
        self.stages_done = count;
        self.file.write_all_at(progress_line(count).as_bytes(), 0)
    }
}

/// It has one width, so that it can be written over.
fn progress_line(stages_done: usize) -> String {
    format!("{stages_done:<8}\n")
}

fn read_line<T: DeserializeOwned>(path: &Path, number: usize) -> io::Result<T> {
    let line = BufReader::new(File::open(path)?).split(b'\n').nth(number).transpose()?.unwrap_or_default();
    let damaged = |_| io::Error::new(io::ErrorKind::InvalidData, format!("the record {} is damaged", path.display()));
    serde_json::from_slice(&line).map_err(damaged)
}
