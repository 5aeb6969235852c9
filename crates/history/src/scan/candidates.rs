//! Choosing the paths that may have changed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use toolcrib_fs::{Kind, Stat};

use super::view::{Sight, View};
use crate::store::{Known, KnownFiles};
use crate::version::{Role, Version};

pub(super) struct Candidate {
    pub(super) path: PathBuf,
    /// `None` if nothing is there.
    pub(super) stat: Option<Stat>,
    pub(super) role: Role,
    /// It has just ceased to be covered. A step is judged by what was covered when it began, so it is read once more.
    pub(super) is_last_look: bool,
}

/// `since` is the last view, with the paths that other writers have named since.
pub(super) fn find(root: &Path, known: &KnownFiles, view: &View, since: Option<(&View, &[PathBuf])>) -> Vec<Candidate> {
    let mut paths = HashSet::new();
    let mut add = |path: &Path, is_written: bool| {
        if !paths.contains(path) && !is_unchanged(known.files.get(path), view.at(path), is_written) {
            paths.insert(path.to_owned());
        }
    };
    view.changes_since(since.map(|(last, _)| last), &mut add);
    match since {
        Some((_, touched)) => touched.iter().for_each(|path| add(path, false)),
        None => known.files.keys().for_each(|path| add(path, false)),
    }
    // What was in a folder when it became unreadable is in no view.
    let was_unreadable = |path: &PathBuf| known.files.get(path).is_some_and(|it| it.role == Role::Unreadable);
    if since.is_some() && paths.iter().any(was_unreadable) {
        return find(root, known, view, None);
    }
    paths.into_iter().map(|path| candidate(root, known, view, path)).collect()
}

fn is_unchanged(known: Option<&Known>, sight: Sight, is_written: bool) -> bool {
    match (known, sight) {
        (_, Sight::Unknown) | (None, Sight::Absent | Sight::Uncovered) => true,
        (None, Sight::Present(..)) | (Some(_), Sight::Absent | Sight::Uncovered) => false,
        (Some(known), Sight::Present(stat, role)) => {
            let has_same_mode = stat.kind != Kind::Folder || known.version == Version::folder(&stat);
            known.stamp == Some(stat.stamp()) && known.role == role && has_same_mode && !is_written && !known.is_damaged
        }
    }
}

fn candidate(root: &Path, known: &KnownFiles, view: &View, path: PathBuf) -> Candidate {
    let known_role = known.files.get(&path).map_or(Role::Source, |known| known.role);
    match view.at(&path) {
        Sight::Present(stat, role) => Candidate { path, stat: Some(stat), role, is_last_look: false },
        Sight::Uncovered => {
            let stat = Stat::inside(root, &path).ok().flatten().filter(|stat| stat.kind != Kind::Special);
            Candidate { path, stat, role: known_role, is_last_look: true }
        }
        Sight::Absent | Sight::Unknown => Candidate { path, stat: None, role: known_role, is_last_look: false },
    }
}
