//! Substitutes for a machine that has no mounts.
//!
//! Programs find their caches and settings by way of `$HOME` and a few other variables. So those are led to a mirror: a
//! tree of links to the user's files, in which the substituted ones lead elsewhere. Landlock judges where a link leads.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::environment::Environment;
use crate::view::{Access, View};
use toolcrib_fs::remove_tree;

#[derive(Debug)]
pub(crate) struct Mirror {
    root: PathBuf,
    /// The substituted paths, and the folders that lead to them.
    mirrored: BTreeSet<PathBuf>,
}

impl Mirror {
    /// Turns the view's substitutes into entries for their sources. `None` if it has none.
    pub(super) fn make(view: &mut View, home: Option<&Path>, root: &Path) -> io::Result<Option<Self>> {
        let mut substitutes: Vec<(PathBuf, PathBuf)> = Vec::new();
        for (path, access) in view.clone().entries() {
            let (source, of_source, of_original) = match access {
                Access::Layered { layer, .. } => (layer.changes(), Access::Writable, Access::ReadOnly),
                Access::Substitute { source, is_writable: true } => (source.clone(), Access::Writable, Access::Empty),
                Access::Substitute { source, is_writable: false } => (source.clone(), Access::ReadOnly, Access::Closed),
                _ => continue,
            };
            view.set(path, of_original);
            if !substitutes.iter().any(|(outer, _)| path.starts_with(outer)) {
                view.set(&source, of_source);
                substitutes.push((path.to_owned(), source));
            }
        }
        if substitutes.is_empty() {
            return Ok(None);
        }

        let mut folders = BTreeSet::new();
        for (path, _) in &substitutes {
            let outermost = home.filter(|home| path.starts_with(home)).or(path.parent()).unwrap_or(path);
            folders.extend(path.ancestors().skip(1).take_while(|it| it.starts_with(outermost)).map(Path::to_owned));
        }
        let mirrored = folders.iter().chain(substitutes.iter().map(|(path, _)| path)).cloned().collect();
        let mirror = Self { root: root.to_owned(), mirrored };
        remove_tree(root)?;
        for folder in &folders {
            fs::create_dir_all(mirror.place_of(folder))?;
            let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
            for entry in entries.filter(|entry| !mirror.mirrored.contains(entry)) {
                symlink(&entry, mirror.place_of(&entry))?;
            }
        }
        for (path, source) in substitutes {
            symlink(source, mirror.place_of(&path))?;
        }
        Ok(Some(mirror))
    }

    /// Changes each variable that names a mirrored path, such as `HOME` or `CARGO_HOME`.
    pub(crate) fn redirect(&self, environment: &mut Environment) {
        for (_, value) in environment.iter_mut().filter(|(name, _)| *name != "PWD") {
            let path = Path::new(value);
            if path.is_absolute() && self.mirrored.contains(&crate::links::real(path)) {
                *value = OsString::from(self.place_of(&crate::links::real(path)));
            }
        }
    }

    fn place_of(&self, path: &Path) -> PathBuf {
        self.root.join(path.strip_prefix("/").unwrap_or(path))
    }
}
