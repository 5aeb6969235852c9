//! What the user already has, and what is therefore not planting when it appears.
//!
//! That is a file which was in the work tree before, or is in one of the user's commits. A command can make any commit,
//! so the tips of the branches are noted before and after each: a tip that appears while none runs is the user's.

mod history;
mod tips;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use toolcrib_fs::{Kind, Stamp, sha256};

use self::tips::Tips;
use super::files::{Files, Saved};
use crate::backend::Enclosure;
use crate::links::status_at;
use crate::memory::Memory;

/// For each list of the ledger. The oldest go first.
const MAX_ENTRIES: usize = 20_000;
const CONFLICT_MARKS: [&[u8]; 4] = [b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>"];

#[derive(Debug)]
pub(super) struct Known {
    ledger: Memory<Ledger>,
    tips: Mutex<Tips>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Ledger {
    users_tips: Vec<String>,
    commands_tips: Vec<String>,
    /// The [`fingerprint`] of each file that git was about to move.
    seen_files: Vec<String>,
    /// By path: what git has brought, and a check has taken back.
    reverted: BTreeMap<String, Reverted>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Reverted {
    /// The one that holds the guarded file or folder.
    folder: String,
    /// What the check left.
    stamp: Option<Stamp>,
}

impl Reverted {
    fn is_untouched(&self, path: &str) -> bool {
        stamp_of(path.as_ref()) == self.stamp && Path::new(&self.folder).is_dir()
    }
}

fn stamp_of(path: &Path) -> Option<Stamp> {
    status_at(path).map(|status| status.stamp())
}

impl Known {
    pub(super) fn new(workspace: &Path, state_folder: Option<&Path>) -> Self {
        Self { ledger: Memory::new(state_folder, workspace, "known-1"), tips: Mutex::default() }
    }

    pub(super) fn note_users_tips(&self, git_folders: &BTreeSet<PathBuf>) {
        self.note_new_tips(git_folders, |ledger| &mut ledger.users_tips);
    }

    pub(super) fn note_commands_tips(&self, git_folders: &BTreeSet<PathBuf>) {
        self.note_new_tips(git_folders, |ledger| &mut ledger.commands_tips);
    }

    fn note_new_tips(&self, git_folders: &BTreeSet<PathBuf>, list: fn(&mut Ledger) -> &mut Vec<String>) {
        let mut tips = self.tips.lock();
        let Some(mut new) = tips.read_if_changed(git_folders) else { return };
        self.ledger.read(|ledger| {
            for noted in ledger.users_tips.iter().chain(&ledger.commands_tips) {
                new.remove(noted);
            }
        });
        if !new.is_empty() {
            self.ledger.update(|ledger| append(list(ledger), new));
        }
    }

    /// Git may take these away, and bring them back in a later command.
    pub(super) fn remember(&self, files: &Files) {
        let outside_git = files.iter().filter(|(path, _)| !path.iter().any(|name| name == ".git"));
        let mut new: HashSet<_> = outside_git.filter_map(|(path, file)| fingerprint(path, file)).collect();
        self.ledger.read(|ledger| ledger.seen_files.iter().for_each(|seen| _ = new.remove(seen)));
        if !new.is_empty() {
            self.ledger.update(|ledger| append(&mut ledger.seen_files, new));
        }
    }

    /// Each file comes with the folder around what guards it.
    pub(super) fn note_reverted(&self, files: &[(&Path, &Path)]) {
        if files.is_empty() {
            return;
        }
        let text = |path: &Path| path.to_string_lossy().into_owned();
        self.ledger.update(|ledger| {
            ledger.reverted.retain(|path, reverted| reverted.is_untouched(path));
            for &(path, folder) in files.iter().take(MAX_ENTRIES.saturating_sub(ledger.reverted.len())) {
                ledger.reverted.insert(text(path), Reverted { folder: text(folder), stamp: stamp_of(path) });
            }
        });
    }

    /// Those that are still as a check left them.
    pub(super) fn reverted(&self) -> Vec<PathBuf> {
        self.ledger.read(|ledger| {
            let untouched = ledger.reverted.iter().filter(|(path, reverted)| reverted.is_untouched(path));
            untouched.map(|(path, _)| path.into()).collect()
        })
    }

    /// Those of the `changed` files that the user already has. With `merges`, so is a file that is made of their lines.
    pub(super) fn among<'a>(
        &self,
        changed: &[(&'a PathBuf, &Arc<Saved>)],
        before: &Files,
        merges: bool,
        enclosure: &dyn Enclosure,
    ) -> HashSet<&'a PathBuf> {
        if changed.is_empty() {
            return HashSet::new();
        }
        let (seen, tips) =
            self.ledger.read(|it| (HashSet::<String>::from_iter(it.seen_files.clone()), it.users_tips.clone()));
        let was_seen = |path, file| fingerprint(path, file).is_some_and(|it| seen.contains(&it));
        let mut known: HashSet<_> = changed.iter().filter(|(path, file)| was_seen(path, file)).map(|it| it.0).collect();

        let open: Vec<_> = changed.iter().filter(|(path, _)| !known.contains(path)).copied().collect();
        known.extend(committed(&open, &tips, merges.then_some(before), enclosure));
        known
    }

    /// Whether this version of a root is in a commit, or merged from such versions and the one `before`. A command's
    /// commit counts too, since one that the user pulls during a job passes for that.
    pub(super) fn is_from_any_commit(&self, file: &Arc<Saved>, before: &Files, enclosure: &dyn Enclosure) -> bool {
        let tips = self.ledger.read(|ledger| [&ledger.users_tips[..], &ledger.commands_tips].concat());
        !committed(&[(&file.root, file)], &tips, Some(before), enclosure).is_empty()
    }
}

/// Those of the `files` that the commits up to `tips` have. With `merged_with`, a file may also be made of the lines of
/// their versions and that one.
fn committed<'a>(
    files: &[(&'a PathBuf, &Arc<Saved>)],
    tips: &[String],
    merged_with: Option<&Files>,
    enclosure: &dyn Enclosure,
) -> HashSet<&'a PathBuf> {
    let mut found = HashSet::new();
    // The tips are quick to ask, and nearly always enough.
    for depth in [history::Depth::Tips, history::Depth::All] {
        let open: Vec<_> = files.iter().filter(|(path, _)| !found.contains(path)).collect();
        let versions = history::versions(open.iter().map(|it| it.0.as_path()), tips, depth, enclosure);
        for (path, file) in open {
            let Some(content) = &file.content else { continue };
            let mut versions: Vec<&[u8]> =
                versions.get(path.as_path()).into_iter().flatten().map(|it| &it[..]).collect();
            let is_version = versions.iter().any(|version| lines(version).eq(lines(content)));
            versions.extend(merged_with.and_then(|before| before.get(*path)?.content.as_deref()));
            let may_be_merged = merged_with.is_some() && file.status.kind == Kind::File;
            if is_version || (may_be_merged && is_merged_from(content, &versions)) {
                found.insert(*path);
            }
        }
    }
    found
}

/// It stays the same when the folder around the guarded one is moved.
fn fingerprint(path: &Path, file: &Saved) -> Option<String> {
    let name = path.strip_prefix(file.root.parent()?).ok()?.as_os_str().as_bytes();
    let kind: &[u8] = if file.status.kind == Kind::Link { b"\0link\0" } else { b"\0file\0" };
    Some(sha256(&[name, kind, file.content.as_ref()?].concat()))
}

fn append(list: &mut Vec<String>, new: HashSet<String>) {
    list.extend(new);
    list.drain(..list.len().saturating_sub(MAX_ENTRIES));
}

/// Git may change the line endings on the way out.
fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// The label on a conflict's mark is the command's to choose, so it may hold nothing that a shell would run.
fn is_merged_from(content: &[u8], versions: &[&[u8]]) -> bool {
    let known: HashSet<_> = versions.iter().flat_map(|version| lines(version)).collect();
    let is_label = |label: &[u8]| !label.iter().any(|byte| b"$`;&|<>".contains(byte));
    let is_mark = |line: &[u8]| CONFLICT_MARKS.iter().any(|mark| line.strip_prefix(*mark).is_some_and(is_label));
    versions.len() > 1 && lines(content).all(|line| known.contains(line) || is_mark(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_of_the_ledger_opens_whole() {
        let sample = include_str!("../../../samples/known-1.json");
        let ledger: Ledger = serde_json::from_str(sample).unwrap();
        assert_eq!(serde_json::to_string(&ledger).unwrap(), sample.trim_end());
    }

    #[test]
    fn past_20_000_entries_the_oldest_is_forgotten() {
        let mut list: Vec<String> = (1..20_000).map(|number| number.to_string()).collect();
        for (new, oldest) in [("last that fits", "1"), ("one more", "2")] {
            append(&mut list, HashSet::from([new.to_owned()]));
            assert_eq!((list.len(), &*list[0], &*list[19_999]), (20_000, oldest, new));
        }
        append(&mut list, (0..20_001).map(|number| format!("new {number}")).collect());
        assert_eq!(list.len(), 20_000);
    }
}
