//! Giving installed files a copy of their own.
//!
//! uv and pnpm install a file as a hard link to the user's cache. A write to it would then plant code in the cache, and
//! in every other project. No mount stops that, since the name in the workspace is writable.
//!
//! A folder is walked once, and again when one of its landmarks has changed: the folders to which installers add.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toolcrib_fs::{Stamp, Stat};

use crate::memory::Memory;

/// Landmarks lie no deeper than `.tox/py/lib/python3/site-packages`.
const LANDMARK_DEPTH: usize = 4;
/// These, the scopes of npm and the folders above them are the landmarks.
const INSTALL_TARGETS: [&str; 3] = [".pnpm", "site-packages", "lib"];

/// The landmarks of each folder that has no link to the outside, as they were then.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Separated(BTreeMap<String, Vec<(String, Stamp)>>);

/// Separates each of these folders from all that is outside. It gives how many files it copied, or why it could not.
pub(crate) fn separate<'a>(folders: &'a [PathBuf], memory: &Memory<Separated>) -> Vec<(&'a Path, io::Result<usize>)> {
    let key = |folder: &Path| folder.to_string_lossy().into_owned();
    let is_as_before = |(path, stamp): &(String, Stamp)| stamp_of(path.as_ref()) == Some(*stamp);
    let is_separate =
        |known: &Separated, folder| known.0.get(&key(folder)).is_some_and(|it| it.iter().all(is_as_before));
    let changed: Vec<_> = memory.read(|known| folders.iter().filter(|folder| !is_separate(known, folder)).collect());

    let (mut outcomes, mut done) = (Vec::new(), BTreeMap::new());
    for folder in changed {
        let contents = Contents::of(folder);
        let copied = contents.shared.iter().try_for_each(|file| give_own_copy(file)).map(|()| contents.shared.len());
        done.extend(copied.is_ok().then(|| (key(folder), contents.landmarks)));
        outcomes.push((folder.as_path(), copied));
    }
    if !done.is_empty() {
        memory.update(|known| {
            known.0.retain(|known, _| folders.iter().any(|folder| key(folder) == *known));
            known.0.append(&mut done);
        });
    }
    outcomes
}

struct Contents {
    /// The files that have a name outside, and that the user could write to.
    shared: Vec<PathBuf>,
    landmarks: Vec<(String, Stamp)>,
}

impl Contents {
    fn of(root: &Path) -> Self {
        let user = rustix::process::geteuid();
        let mut stamps = HashMap::new();
        let mut linked: HashMap<(u64, u64), (u64, Vec<PathBuf>)> = HashMap::new();
        let mut folders = vec![(root.to_owned(), 0)];
        while let Some((folder, depth)) = folders.pop() {
            // Before it is listed, so that what is added meanwhile is found the next time.
            stamps
                .extend((depth <= LANDMARK_DEPTH).then(|| stamp_of(&folder)).flatten().map(|it| (folder.clone(), it)));
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let Ok(status) = entry.metadata() else { continue };
                let may_write = user.is_root() || status.uid() == user.as_raw() || status.mode() & 0o022 != 0;
                if status.is_dir() {
                    folders.push((entry.path(), depth + 1));
                } else if status.is_file() && status.nlink() > 1 && may_write {
                    let names = linked.entry((status.dev(), status.ino())).or_insert((status.nlink(), Vec::new()));
                    names.1.push(entry.path());
                }
            }
        }
        let shared = linked.into_values().filter(|(links, names)| *links > names.len() as u64);

        // In `node_modules`, each package may have a `lib`.
        let is_target = |folder: &&PathBuf| {
            let is_at_top = folder.parent() == Some(root);
            let is_scope =
                is_at_top && folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
            is_scope || INSTALL_TARGETS.iter().any(|name| folder.ends_with(name) && (*name != "lib" || is_at_top))
        };
        let ways = stamps.keys().filter(is_target).flat_map(|target| target.ancestors()).chain([root]);
        let landmarks: BTreeMap<_, _> =
            ways.filter_map(|it| Some((it.to_string_lossy().into_owned(), *stamps.get(it)?))).collect();
        Self { shared: shared.flat_map(|(_, names)| names).collect(), landmarks: landmarks.into_iter().collect() }
    }
}

fn stamp_of(path: &Path) -> Option<Stamp> {
    Stat::at(path).ok()?.map(|status| status.stamp())
}

/// The copy keeps the file's time, by which Python tells that its compiled form is still good.
fn give_own_copy(file: &Path) -> io::Result<()> {
    let mut original = match toolcrib_fs::open(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        opened => opened?,
    };
    let status = original.metadata()?;
    let mut copy = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    io::copy(&mut original, copy.as_file_mut())?;
    let written: &File = copy.as_file();
    written.set_permissions(status.permissions())?;
    written.set_modified(status.modified()?)?;
    copy.persist(file)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_of_the_landmarks_opens_whole() {
        let sample = include_str!("../samples/separated-1.json");
        let separated: Separated = serde_json::from_str(sample).unwrap();
        assert_eq!(serde_json::to_string(&separated).unwrap(), sample.trim_end());
    }
}
