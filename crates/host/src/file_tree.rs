//! The one view of the workspace's files that a toolset has.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use toolcrib_core::{Context, Lifespan, Scope, State};
use toolcrib_tree::{FileTree, Folder};

#[derive(Default)]
struct SharedTree(OnceLock<Arc<FileTree>>);

impl State for SharedTree {}

/// The workspace's files, as all calls of the toolset see them. Looking at them passes no policy.
pub fn file_tree(cx: &Context) -> Arc<FileTree> {
    let root = cx.workspace().root();
    let create = || match cx.lifespan() {
        Lifespan::OneCall => Arc::new(FileTree::walked(root)),
        _ => {
            let tree = Arc::new(FileTree::watched(root));
            cx.secrets().follow(root, new_paths_in(tree.clone()));
            tree
        }
    };
    cx.state::<SharedTree>(Scope::Toolset).0.get_or_init(create).clone()
}

/// It knows only while the tree is under watch, since a walk for each call would take too long.
fn new_paths_in(tree: Arc<FileTree>) -> impl FnMut(&mut dyn FnMut(&Path)) -> bool {
    let mut last = Arc::<Folder>::default();
    move |visit| {
        if tree.has_same_names(&last) {
            return true;
        }
        let Some(now) = tree.is_watched().then(|| tree.snapshot().ok()).flatten() else { return false };
        now.changes_since(&last, &mut |path, before, _| {
            if before.is_none() {
                visit(path);
            }
        });
        last = now;
        true
    }
}
