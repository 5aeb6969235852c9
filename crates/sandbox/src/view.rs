//! The files as one command gets them, as plain data.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What a command finds at a path, and below it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// What is there. It can be neither changed nor moved.
    ReadOnly,
    /// What is there.
    Writable,
    /// Something that cannot be opened or moved.
    Closed,
    /// A folder that holds only what the view names below it.
    Empty,
    /// A symbolic link to this target, in a folder that is otherwise not shown.
    Link(PathBuf),
    /// Another file or folder.
    Substitute { source: PathBuf, is_writable: bool },
    /// What is in the folder `lower`. Changes go to the [`Layer`], and `lower` stays as it is.
    Layered { lower: PathBuf, layer: Layer },
}

/// A folder that keeps the changes to another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layer(pub(crate) PathBuf);

impl Layer {
    /// The changed files. Where a system cannot lay one folder over another, commands get this one alone.
    pub(crate) fn changes(&self) -> PathBuf {
        self.0.join("changes")
    }

    /// An empty folder for the system's own use.
    pub(crate) fn work(&self) -> PathBuf {
        self.0.join("work")
    }

    /// An empty folder on which the system may show the two together.
    pub(crate) fn merged(&self) -> PathBuf {
        self.0.join("merged")
    }
}

/// The deepest entry that holds a path decides. With none, the path is read-only. No entry leads through a link.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct View(BTreeMap<PathBuf, Access>);

impl View {
    pub(crate) fn set(&mut self, path: impl Into<PathBuf>, access: Access) {
        self.0.insert(path.into(), access);
    }

    /// Each folder comes before what is in it.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&Path, &Access)> {
        self.0.iter().map(|(path, access)| (path.as_path(), access))
    }

    pub(crate) fn at(&self, path: &Path) -> &Access {
        path.ancestors().find_map(|folder| self.0.get(folder)).unwrap_or(&Access::ReadOnly)
    }

    /// What holds for the folder that `path` is in.
    pub(crate) fn around(&self, path: &Path) -> &Access {
        path.parent().map_or(&Access::ReadOnly, |folder| self.at(folder))
    }

    /// What is read-only or closed in a folder that is writable, and so would be open if it were replaced.
    pub(crate) fn restrictions(&self) -> impl Iterator<Item = (&Path, &Access)> {
        self.entries().filter(|(path, access)| {
            matches!(access, Access::ReadOnly | Access::Closed) && *self.around(path) == Access::Writable
        })
    }

    /// Whether a command can read what the user has at this path.
    pub(crate) fn shows(&self, path: &Path) -> bool {
        matches!(self.at(path), Access::ReadOnly | Access::Writable | Access::Layered { .. })
    }

    /// Whether it can read that, or anything in it.
    pub(crate) fn shows_any_of(&self, folder: &Path) -> bool {
        self.shows(folder) || self.0.keys().any(|inner| inner.starts_with(folder))
    }

    /// Whether a command can change what the user has at this path.
    pub(crate) fn is_writable(&self, path: &Path) -> bool {
        *self.at(path) == Access::Writable
    }

    /// Whether it can change that, and all that is in it.
    pub(crate) fn is_all_writable(&self, path: &Path) -> bool {
        self.is_writable(path) && !self.0.keys().any(|inner| inner.starts_with(path))
    }

    /// Lets commands read a path that they would not see.
    pub(crate) fn show(&mut self, path: &Path) {
        if !self.shows(path) {
            self.set(path, Access::ReadOnly);
        }
    }

    /// The same for paths that may lead through links, but for a link that a command could have made in `changeable`.
    pub(crate) fn show_with_links(&mut self, paths: impl Iterator<Item = PathBuf>, changeable: &[PathBuf]) {
        for way in paths.filter_map(|path| crate::links::follow(&path, changeable)).filter(|way| way.end.exists()) {
            for (link, target) in way.links {
                if !self.shows(&link) {
                    self.set(link, Access::Link(target));
                }
            }
            self.show(&way.end);
        }
    }

    /// Lets commands change `path` and all that is in it.
    pub(crate) fn open(&mut self, path: &Path) {
        self.0
            .retain(|inner, access| !inner.starts_with(path) || !matches!(access, Access::ReadOnly | Access::Link(_)));
        self.set(path, Access::Writable);
    }

    /// Keeps commands from changing `path` and all that is in it.
    pub(crate) fn protect(&mut self, path: &Path) {
        for (_, access) in self.0.iter_mut().filter(|(inner, _)| inner.starts_with(path)) {
            if *access == Access::Writable {
                *access = Access::ReadOnly;
            }
        }
        if self.is_writable(path) {
            self.set(path, Access::ReadOnly);
        }
    }

    /// Keeps commands from reading `path` and all that is in it.
    pub(crate) fn close(&mut self, path: &Path) {
        self.0.retain(|inner, _| !inner.starts_with(path));
        if self.shows(path) {
            self.set(path, Access::Closed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_entry_decides_and_a_restriction_covers_what_is_below() {
        let mut view = View::default();
        view.set("/home", Access::Empty);
        view.set("/home/app", Access::Writable);
        view.set("/home/data/out", Access::Writable);
        view.show("/home/app/src".as_ref());
        view.show("/home/tools/bin".as_ref());
        assert!(view.shows("/usr".as_ref()) && view.shows("/home/tools/bin/x".as_ref()));
        assert!(!view.shows("/home/tools".as_ref()) && view.is_writable("/home/app/src".as_ref()));

        view.protect("/home/data".as_ref());
        view.close("/home/tools".as_ref());
        assert_eq!(*view.at("/home/data/out/a".as_ref()), Access::ReadOnly);
        assert!(!view.shows("/home/data".as_ref()) && !view.shows("/home/tools/bin".as_ref()));
    }
}
