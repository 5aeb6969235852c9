//! A workspace and its undo history as plain data.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;

use crate::support::World;

pub(super) type Name = &'static str;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    File(String),
    Symlink(String),
}

/// What one call did to one name.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Change {
    name: Name,
    before: Option<Node>,
    after: Option<Node>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Model {
    nodes: BTreeMap<Name, Node>,
    /// Names with the same number are hard links to one file.
    inodes: BTreeMap<Name, u64>,
    history: Vec<Rc<Vec<Change>>>,
}

/// Each name with what is there, and the first name of the same file.
pub(super) type Listing = BTreeMap<String, (Node, String)>;

impl Model {
    pub(super) fn node(&self, name: Name) -> Option<&Node> {
        self.nodes.get(name)
    }

    pub(super) fn text(&self, name: Name) -> Option<&str> {
        match self.nodes.get(name)? {
            Node::File(text) => Some(text),
            Node::Symlink(_) => None,
        }
    }

    /// The name of the file that `name` is or leads to.
    pub(super) fn follow(&self, name: Name) -> Option<Name> {
        match self.nodes.get(name)? {
            Node::File(_) => Some(name),
            Node::Symlink(target) => self.nodes.get_key_value(target.as_str()).map(|(name, _)| *name),
        }
    }

    /// Changes a file under all its names, or creates it.
    pub(super) fn write(&mut self, name: Name, text: String) {
        for twin in self.names_of(name) {
            self.nodes.insert(twin, Node::File(text.clone()));
        }
    }

    /// Puts something new, or nothing, under this one name.
    pub(super) fn replace(&mut self, name: Name, node: Option<Node>) {
        self.inodes.remove(name);
        self.nodes.remove(name);
        self.nodes.extend(node.map(|node| (name, node)));
    }

    pub(super) fn hard_link(&mut self, from: Name, to: Name) {
        let unused = self.inodes.values().max().map_or(0, |highest| highest + 1);
        let inode = *self.inodes.entry(from).or_insert(unused);
        self.inodes.insert(to, inode);
        self.nodes.insert(to, self.nodes[from].clone());
    }

    /// Itself, and itself with any names no longer hard links. Undo brings a deleted name back as a file of its own.
    pub(super) fn with_any_links_cut(self) -> Vec<Self> {
        let linked: Vec<Name> = self.inodes.keys().copied().collect();
        let mut variants = vec![self];
        for name in linked {
            for mut variant in variants.clone() {
                variant.inodes.remove(name);
                variants.push(variant);
            }
        }
        variants
    }

    /// Numbers the hard links afresh, so that models which nothing can tell apart are equal.
    pub(super) fn normalized(mut self) -> Self {
        let place = |name: Name| self.nodes.keys().take_while(|other| **other != name).count() as u64;
        let linked = self.inodes.keys().filter(|name| self.names_of(name).len() > 1);
        self.inodes = linked.map(|&name| (name, place(self.names_of(name)[0]))).collect();
        self
    }

    /// Runs `work` as one call that changes `names`, and can be undone. `None` is a refusal.
    pub(super) fn journal(&mut self, names: &[Name], work: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.require_distinct(names)?;
        let before = self.nodes.clone();
        work(self)?;
        let change = |&name: &Name| Change { name, before: before.get(name).cloned(), after: self.node(name).cloned() };
        self.history.push(Rc::new(names.iter().map(change).collect()));
        Some(())
    }

    pub(super) fn undo(&mut self) -> Option<()> {
        let call = self.history.pop()?;
        // Two of its names may have become one file since, so each is judged before any is written.
        let found = self.nodes.clone();
        for Change { name, before, after } in call.iter() {
            match (found.get(name), before) {
                (now, _) if now == before.as_ref() => {}
                (now, _) if now != after.as_ref() => return None,
                (Some(Node::File(_)), Some(Node::File(text))) => self.write(name, text.clone()),
                _ => self.replace(name, before.clone()),
            }
        }
        Some(())
    }

    pub(super) fn skip(&mut self) -> Option<()> {
        self.history.pop().map(drop)
    }

    pub(super) fn has_history(&self) -> bool {
        !self.history.is_empty()
    }

    pub(super) fn listing(&self) -> Listing {
        let describe = |(&name, node): (&Name, &Node)| (name.into(), (node.clone(), self.names_of(name)[0].into()));
        self.nodes.iter().map(describe).collect()
    }

    fn names_of(&self, name: Name) -> Vec<Name> {
        let Some(inode) = self.inodes.get(name) else { return vec![name] };
        self.inodes.iter().filter(|(_, other)| *other == inode).map(|(name, _)| *name).collect()
    }

    /// One call does not touch a file under two of its names.
    fn require_distinct(&self, names: &[Name]) -> Option<()> {
        let is_alone = |name: &Name| self.names_of(name).iter().all(|twin| twin == name || !names.contains(twin));
        names.iter().all(is_alone).then_some(())
    }
}

/// What is really in the workspace, stray files included.
pub(super) fn listing_of(world: &World) -> Listing {
    let (mut paths, mut folders) = (Vec::new(), vec![world.workspace.clone()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() { folders.push(path) } else { paths.push(path) }
        }
    }
    paths.sort();
    let (mut listing, mut first_names) = (Listing::new(), BTreeMap::new());
    for path in paths {
        let name = path.strip_prefix(&world.workspace).unwrap().display().to_string();
        let node = match fs::read_link(&path) {
            Ok(target) => Node::Symlink(target.display().to_string()),
            Err(_) => Node::File(String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned()),
        };
        let first_name = first_names.entry(path.symlink_metadata().unwrap().ino()).or_insert(name.clone());
        listing.insert(name, (node, first_name.clone()));
    }
    listing
}
