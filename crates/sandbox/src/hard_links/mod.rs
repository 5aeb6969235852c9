//! Giving installed files a copy of their own.
//!
//! uv and pnpm install a file as a hard link to the user's cache. A write to it would then plant code in the cache, and
//! in every other project. No mount stops that, since the name in the workspace is writable. So such files are copied
//! before each command, and by a [`Patrol`] while it runs. A file whose names are all in the workspace, as cargo's are,
//! stays as it is.

mod copy;
mod finder;

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use parking_lot::Mutex;
use toolcrib_fs::create_private_folder;

pub(crate) use self::copy::give_own_copy;
use self::finder::{Closed, Look, Tree};
use crate::links::name_in;
use crate::memory::Memory;
use crate::network::Notes;
use crate::survey::Surveyor;

/// Between two rounds of a patrol.
const SHORTEST_REST: Duration = Duration::from_millis(100);
/// A round that finds nothing is followed by this many times its length of rest.
const REST_FOR_WORK: u32 = 20;

/// Separates one workspace's dependencies from the files outside.
#[derive(Debug)]
pub(crate) struct Separator {
    workspace: PathBuf,
    surveyor: Arc<Surveyor>,
    trees: Memory<Vec<Tree>>,
    /// The folder in which copies are made.
    staging: Option<File>,
    /// The patrols of commands that run at once take turns.
    next_round: Mutex<Instant>,
}

/// What came of separating some folders.
#[derive(Default)]
struct Separation {
    /// The folders that still have links to outside, each with the reason.
    failures: Vec<(PathBuf, String)>,
    has_copied: bool,
    renewed: Vec<Tree>,
}

/// Separates what the user installs while a command runs. It ends when it is dropped.
pub(crate) struct Patrol {
    _until_dropped: mpsc::Sender<()>,
}

impl Separator {
    pub(crate) fn new(workspace: &Path, surveyor: Arc<Surveyor>, state_folder: Option<&Path>) -> Self {
        let trees = Memory::new(state_folder, workspace, "separated-3");
        let staging = state_folder.map(|state| state.join("sandbox")).filter(|it| create_private_folder(it).is_ok());
        let staging = staging.and_then(|folder| File::open(folder).ok());
        Self { workspace: workspace.to_owned(), surveyor, trees, staging, next_round: Instant::now().into() }
    }

    /// Gives the `roots` that could not be separated, each with the reason. The names in `own_links` are no way out.
    pub(crate) fn separate(
        &self,
        roots: &[PathBuf],
        own_links: Option<&Path>,
        notes: &Notes,
    ) -> Vec<(PathBuf, String)> {
        let Separation { failures, renewed, .. } = self.copy_shared_files(roots, own_links, Closed::Open, notes);
        if !renewed.is_empty() {
            self.trees.update(|trees| renew(trees, roots, renewed));
        }
        failures
    }

    pub(crate) fn patrol(self: Arc<Self>, own_links: Option<PathBuf>, notes: Notes) -> io::Result<Patrol> {
        let (sender, dropped) = mpsc::channel();
        thread::Builder::new().name("toolcrib-links".into()).spawn(move || {
            while dropped.recv_timeout(SHORTEST_REST) == Err(mpsc::RecvTimeoutError::Timeout) {
                if let Some(mut next_round) = self.next_round.try_lock().filter(|due| **due <= Instant::now()) {
                    let rest = self.make_round(own_links.as_deref(), &notes);
                    *next_round = Instant::now() + rest;
                }
            }
        })?;
        Ok(Patrol { _until_dropped: sender })
    }

    /// Gives the time to rest.
    fn make_round(&self, own_links: Option<&Path>, notes: &Notes) -> Duration {
        let began = Instant::now();
        let roots = self.surveyor.survey(&self.surveyor.snapshot()).map(|survey| survey.dependencies);
        let Ok(roots) = roots else { return began.elapsed() * REST_FOR_WORK };
        let Separation { failures, has_copied, renewed } =
            self.copy_shared_files(&roots, own_links, Closed::Leave, notes);
        for (_, reason) in failures {
            notes.add(&format!("Do not write there, since {reason}."));
        }
        // A build changes its folders all the time, which is not worth a write to the disk.
        self.trees.update_unsaved(|trees| renew(trees, &roots, renewed));
        if has_copied { Duration::ZERO } else { began.elapsed() * REST_FOR_WORK }
    }

    fn copy_shared_files(
        &self,
        roots: &[PathBuf],
        own_links: Option<&Path>,
        closed: Closed,
        notes: &Notes,
    ) -> Separation {
        let looks: Vec<_> = self.trees.read(|trees| {
            let known: HashMap<_, _> = trees.iter().map(|tree| (&tree.root, tree)).collect();
            roots.iter().filter_map(|root| Look::if_changed(root, known.get(root).copied())).collect()
        });
        let inside: Vec<_> = [&*self.workspace].into_iter().chain(own_links).collect();
        let mut separation = Separation::default();
        for look in looks {
            let (shared, tree) = look.run(&inside, closed);
            let name = name_in(&self.workspace, &tree.root);
            if let Err(error) = shared.iter().try_for_each(|file| give_own_copy(file, self.staging.as_ref())) {
                let reason = format!("the hard links in {name} lead outside, and cannot be copied: {error}");
                separation.failures.push((tree.root, reason));
                continue;
            }
            if !shared.is_empty() {
                notes.add(&format!(
                    "The sandbox gave the files in {name} that were hard links to outside a copy of their own."
                ));
                separation.has_copied = true;
            }
            separation.renewed.push(tree);
        }
        separation
    }
}

/// It also forgets the trees that are no longer among the `roots`, which are sorted.
fn renew(trees: &mut Vec<Tree>, roots: &[PathBuf], mut renewed: Vec<Tree>) {
    let is_renewed = |root: &PathBuf| renewed.binary_search_by(|tree| tree.root.cmp(root)).is_ok();
    trees.retain(|old| roots.binary_search(&old.root).is_ok() && !is_renewed(&old.root));
    trees.append(&mut renewed);
}
