//! Where a path leads, going only by the links that no command could have made.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Where a path leads, and how.
#[derive(Debug, Default)]
pub(crate) struct Way {
    pub(crate) end: PathBuf,
    /// Each link on it, with its target.
    pub(crate) links: Vec<(PathBuf, PathBuf)>,
}

/// Follows an absolute path, which need not exist. `None` if it leads through a link in `changeable`.
pub(crate) fn follow(path: &Path, changeable: &[PathBuf]) -> Option<Way> {
    let mut way = Way::default();
    way.extend(path, changeable)?;
    Some(way)
}

impl Way {
    fn extend(&mut self, rest: &Path, changeable: &[PathBuf]) -> Option<()> {
        for part in rest.components() {
            match part {
                Component::CurDir => continue,
                Component::ParentDir => {
                    self.end.pop();
                    continue;
                }
                _ => self.end.push(part),
            }
            if let Ok(target) = fs::read_link(&self.end) {
                self.links.push((self.end.clone(), target.clone()));
                self.end.pop();
                if is_in(&self.end, changeable) || self.links.len() > MAX_LINKS {
                    return None;
                }
                self.extend(&target, changeable)?;
            }
        }
        Some(())
    }
}

pub(crate) fn is_in(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

pub(crate) fn real(path: impl AsRef<Path>) -> PathBuf {
    path.as_ref().canonicalize().unwrap_or_else(|_| path.as_ref().to_owned())
}

/// `None` if nothing can be seen there.
pub(crate) fn status_at(path: &Path) -> Option<toolcrib_fs::Stat> {
    toolcrib_fs::Stat::at(path).ok().flatten()
}

/// What a note calls this path.
pub(crate) fn name_in(workspace: &Path, path: &Path) -> String {
    let name = path.strip_prefix(workspace).unwrap_or(path).to_string_lossy();
    toolcrib_core::text::printable(if name.is_empty() { "the workspace" } else { &name }).to_string()
}
