//! What the shim is told.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// For each list of paths, which the script goes through for each file.
const MAX_LIST_BYTES: usize = 64 << 10;

/// What git must leave alone.
pub(crate) struct Limits<'a> {
    /// That of the work tree.
    pub(crate) top: &'a Path,
    pub(crate) workspace: &'a Path,
    /// Or else what lies outside `workspace` cannot be changed.
    pub(crate) is_top_writable: bool,
    /// These cannot be changed either.
    pub(crate) fixed: Vec<PathBuf>,
    /// These can, once the shim has asked for them.
    pub(crate) held: Vec<PathBuf>,
    /// The sandbox has taken a change of these back, which is not to be committed by accident.
    pub(crate) reverted: Vec<PathBuf>,
}

impl Limits<'_> {
    /// For a line that goes round the shim, so that git could stop halfway.
    pub(crate) fn refuse_if_any(&self) -> io::Result<()> {
        if self.is_top_writable && self.list(&self.fixed).is_empty() {
            return Ok(());
        }
        Err(io::Error::other(
            "a part of this repository is read-only here, and git could leave its work half done. Nothing was run. Call it \
             as plain `git`, with no path, so that it is checked first",
        ))
    }

    /// As a shell's assignments.
    pub(super) fn to_script(&self) -> io::Result<Vec<u8>> {
        let subfolder = self.workspace.strip_prefix(self.top).ok().filter(|_| !self.is_top_writable);
        let held: Vec<_> = self.held.iter().map(|path| bytes_of(path)).collect();
        let assignments = [
            assignment("top", bytes_of(self.top))?,
            assignment("subfolder", subfolder.map(bytes_of).unwrap_or_default())?,
            assignment("fixed", &self.list(&self.fixed))?,
            assignment("held", &held.join(&b'\n'))?,
            assignment("reverted", &self.list(&self.reverted))?,
        ];
        Ok(assignments.concat())
    }

    /// One on each line, from the top.
    fn list(&self, paths: &[PathBuf]) -> Vec<u8> {
        let mut list = Vec::new();
        let inside = paths.iter().filter(|path| path.starts_with(self.workspace));
        for path in inside.filter_map(|path| path.strip_prefix(self.top).ok()) {
            if list.len() < MAX_LIST_BYTES && !path.iter().any(|name| name == ".git") {
                list.extend(bytes_of(path));
                list.push(b'\n');
            }
        }
        list
    }
}

/// A line of a shell script.
pub(super) fn assignment(name: &str, value: &[u8]) -> io::Result<Vec<u8>> {
    let quoted = shlex::bytes::try_quote(value).map_err(io::Error::other)?;
    Ok([name.as_bytes(), b"=", &quoted, b"\n"].concat())
}

fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_is_told_64_kb_of_fixed_paths() {
        // Each takes 64 bytes, with its line break.
        let names: Vec<String> = (0..1025).map(|number| format!("{number:063}")).collect();
        let top = Path::new("/app");
        let fixed = names.iter().map(|name| top.join(name)).collect();
        let limits = Limits { top, workspace: top, is_top_writable: true, fixed, held: vec![], reverted: vec![] };
        let list = String::from_utf8(limits.list(&limits.fixed)).unwrap();
        assert_eq!(list.lines().collect::<Vec<_>>(), names[..1024]);
    }
}
