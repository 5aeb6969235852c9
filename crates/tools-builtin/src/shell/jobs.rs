//! The jobs of one conversation. No other conversation can reach them, and they end with it.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use futures_util::future::join_all;
use parking_lot::{Mutex, MutexGuard};
use toolcrib_core::{Context, Lifespan, Scope, State, ToolError, async_trait, text};

use super::job::{Job, Phase};
use super::status;

const MAX_RUNNING: usize = 64;
/// The oldest of those that are over make room.
const MAX_KEPT: usize = 2 * MAX_RUNNING;
/// The others are told of with later results.
const MAX_NOTICES: usize = 8;

#[derive(Default)]
pub(super) struct Jobs(Mutex<Lists>);

#[derive(Default)]
struct Lists {
    /// Those that a model has an id for, oldest first.
    listed: Vec<Arc<Job>>,
    /// Every command that may still have a process.
    started: Vec<Weak<Job>>,
    has_ended: bool,
}

impl Jobs {
    /// Where there is no conversation, jobs belong to the toolset.
    pub(super) fn of(cx: &Context) -> Arc<Self> {
        cx.state(if cx.lifespan() == Lifespan::Stateless { Scope::Toolset } else { Scope::Conversation })
    }

    fn lists(&self) -> MutexGuard<'_, Lists> {
        self.0.lock()
    }

    /// Has a command end with the conversation, whether or not it becomes a job.
    pub(super) fn track(&self, job: &Arc<Job>) {
        let mut lists = self.lists();
        lists.started.retain(|job| job.strong_count() > 0);
        lists.started.push(Arc::downgrade(job));
        if lists.has_ended {
            job.stop.cancel();
        }
    }

    pub(super) fn require_room(&self) -> Result<(), String> {
        self.lists().require_room()
    }

    pub(super) fn add(&self, job: &Arc<Job>) -> Result<(), String> {
        let mut lists = self.lists();
        lists.require_room()?;
        if lists.listed.len() == MAX_KEPT
            && let Some(oldest) = lists.listed.iter().position(|job| job.phase().is_over())
        {
            lists.listed.remove(oldest);
        }
        job.transcript().capture.save_whole();
        lists.listed.push(job.clone());
        Ok(())
    }

    pub(super) fn all(&self) -> Vec<Arc<Job>> {
        self.lists().listed.clone()
    }

    pub(super) fn get(&self, id: &str) -> Result<Arc<Job>, ToolError> {
        let found = self.lists().listed.iter().find(|job| job.id == id.trim()).cloned();
        found.ok_or_else(|| ToolError::failed(format_args!("There is no job {:?} here.", text::clip(id, 40))))
    }
}

impl Lists {
    fn require_room(&self) -> Result<(), String> {
        if self.listed.iter().filter(|job| !job.phase().is_over()).count() < MAX_RUNNING {
            return Ok(());
        }
        Err(format!("{MAX_RUNNING} jobs are running, which is the limit; stop one first"))
    }
}

#[async_trait]
impl State for Jobs {
    async fn end(&self) {
        let started: Vec<_> = {
            let mut lists = self.lists();
            lists.has_ended = true;
            lists.started.iter().filter_map(Weak::upgrade).collect()
        };
        join_all(started.iter().map(|job| job.end())).await;
    }

    fn take_notices(&self) -> Vec<String> {
        let mut notices = Vec::new();
        for job in &self.lists().listed {
            let phase = job.phase();
            if notices.len() < MAX_NOTICES && phase.is_over() && !job.is_end_told.swap(true, Ordering::Relaxed) {
                let last_lines = job.transcript().last_lines();
                let notice = format!("{}\n{}\n{last_lines}", status::of_job(&job.id, &phase), job.title);
                notices.push(notice.trim_end().to_owned());
            }
        }
        notices
    }
}

/// A program may use a new caller for each call. What `&` left running then lives on until the toolset is shut down.
impl Drop for Jobs {
    fn drop(&mut self) {
        for job in &self.lists().listed {
            if job.phase() == Phase::Running {
                job.stop.cancel();
            }
        }
    }
}
