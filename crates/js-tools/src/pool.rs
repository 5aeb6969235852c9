//! The Node processes of one folder.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Semaphore, SemaphorePermit};
use toolcrib_core::{Diagnostic, ToolError};
use toolcrib_scripts::Folder;

use crate::install::Runtime;
use crate::node::Node;

const MAX_BUSY: usize = 16;
const MAX_IDLE: usize = 2;

pub(crate) struct Pool {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) folder: Folder,
    /// Hooks take turns, so that a batch of calls starts no more processes, and a hook keeps its variables.
    pub(crate) hook_turn: tokio::sync::Mutex<()>,
    turns: Semaphore,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    nodes: Vec<Node>,
    generation: u64,
}

/// A process that is at work. Unless it is [released](Self::release), it is ended.
pub(crate) struct Lease<'a> {
    pub(crate) node: Node,
    pool: &'a Pool,
    generation: u64,
    _turn: SemaphorePermit<'a>,
}

impl Pool {
    pub(crate) fn new(runtime: Arc<Runtime>, folder: Folder) -> Self {
        Self {
            runtime,
            folder,
            hook_turn: tokio::sync::Mutex::default(),
            turns: Semaphore::new(MAX_BUSY),
            idle: Mutex::default(),
        }
    }

    pub(crate) async fn lease(&self) -> Result<Lease<'_>, ToolError> {
        let _turn = self.turns.acquire().await?;
        let generation = self.idle().generation;
        let node = match self.warm_node().await {
            Some(node) => node,
            None => {
                let installed = self.runtime.installed(&self.folder.notifier).await?;
                Node::start(&self.runtime.launcher, &installed.host_script, &self.folder)?
            }
        };
        Ok(Lease { node, pool: self, generation, _turn })
    }

    async fn warm_node(&self) -> Option<Node> {
        loop {
            let mut node = self.idle().nodes.pop()?;
            match node.check().await {
                Ok(()) => return Some(node),
                Err(problem) => self.folder.notifier.report(Diagnostic::new(problem).at(&self.folder.path, None)),
            }
        }
    }

    /// Ends every process as soon as it is idle. Node never forgets a module, nor the timers that it set.
    pub(crate) fn renew(&self) {
        let mut idle = self.idle();
        *idle = Idle { nodes: Vec::new(), generation: idle.generation + 1 };
    }

    fn idle(&self) -> MutexGuard<'_, Idle> {
        self.idle.lock()
    }
}

impl Lease<'_> {
    pub(crate) fn release(self) {
        let mut idle = self.pool.idle();
        if idle.generation == self.generation && idle.nodes.len() < MAX_IDLE {
            idle.nodes.push(self.node);
        }
    }
}
