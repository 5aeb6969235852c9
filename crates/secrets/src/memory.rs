//! The secrets that a project's `.env` files have held, kept for later processes.
//!
//! A value may outlive its file, in a copy or in git's history. So each line that had one is stored, in a file of the
//! state folder that only the user can read and no sandbox shows. The lines are in base64. That is no encryption: it keeps
//! them out of a search of the home folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use toolcrib_fs::{Quota, Stamp, Stored};

const FORMAT_VERSION: u32 = 1;
/// Of one project's lines. Past it, the oldest are forgotten.
const MAX_LINES_BYTES: usize = 256 << 10;
const MAX_FILE_MEGABYTES: u64 = 4;
const ALL_PROJECTS: Quota = Quota::new(10_000, 64 << 20);

#[derive(Serialize, Deserialize)]
struct Format {
    version: u32,
    /// Oldest first.
    #[serde(default)]
    lines: Vec<String>,
}

pub(crate) struct Memory {
    file: PathBuf,
    /// With which it was last read.
    stamp: Option<Stamp>,
    /// The lines that this process has recalled or stored.
    seen: HashSet<String>,
}

impl Memory {
    pub(crate) fn new(state_folder: &Path, project: &Path) -> Self {
        let file = state_folder.join("secrets").join(toolcrib_fs::workspace_key(project)).with_extension("json");
        Self { file, stamp: None, seen: HashSet::new() }
    }

    pub(crate) fn file(&self) -> &Path {
        &self.file
    }

    /// The lines that other processes have stored since the last look, oldest first.
    pub(crate) fn recall(&mut self) -> io::Result<Vec<String>> {
        let stamp = self.file.metadata().ok().as_ref().map(Stamp::of);
        if stamp.is_none() || stamp == self.stamp {
            return Ok(Vec::new());
        }
        self.stamp = stamp;
        let lines = decode(&toolcrib_fs::read(&self.file, MAX_FILE_MEGABYTES)?)?;
        Ok(lines.into_iter().filter(|line| self.seen.insert(line.clone())).collect())
    }

    /// Stores those that are new. A file that cannot be read is left as it is.
    pub(crate) fn store(&mut self, mut lines: Vec<String>) -> io::Result<()> {
        lines.retain(|line| line.len() <= MAX_LINES_BYTES && self.seen.insert(line.clone()));
        if lines.is_empty() {
            return Ok(());
        }
        // The file is read again under its lock, so that what another process has just stored stays.
        toolcrib_fs::update_private(&self.file, |old| {
            let mut all = old.as_deref().map(decode).transpose()?.unwrap_or_default();
            let new: HashSet<&String> = lines.iter().collect();
            all.retain(|line| !new.contains(line));
            all.extend_from_slice(&lines);
            encode(&all)
        })?;
        let projects = Stored::files_in(toolcrib_fs::nearest_folder(&self.file));
        ALL_PROJECTS.evict(projects, |project| fs::remove_file(&project.path).is_ok());
        Ok(())
    }
}

fn decode(bytes: &[u8]) -> io::Result<Vec<String>> {
    let Format { version, lines } = serde_json::from_slice(bytes)?;
    if version != FORMAT_VERSION {
        return Err(io::Error::other(format!("it has format {version}, from a later toolcrib")));
    }
    let decode_line =
        |line| Ok(String::from_utf8_lossy(&STANDARD.decode(line).map_err(io::Error::other)?).into_owned());
    lines.iter().map(decode_line).collect()
}

/// As many of the newest as fit.
fn encode(lines: &[String]) -> io::Result<Vec<u8>> {
    let mut excess = lines.iter().map(String::len).sum::<usize>().saturating_sub(MAX_LINES_BYTES);
    let is_forgotten = |line: &&String| {
        let is_over = excess > 0;
        excess = excess.saturating_sub(line.len());
        is_over
    };
    let lines = lines.iter().skip_while(is_forgotten).map(|line| STANDARD.encode(line)).collect();
    Ok(serde_json::to_vec_pretty(&Format { version: FORMAT_VERSION, lines })?)
}
