//! Making each call that changes files a step of the workspace's history.
//!
//! A step opens just before the call first runs something, so after any question to the user. It closes when the call is
//! over, so after its hooks. A call that only reads or edits never opens one, and so never waits for the first checkpoint.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, spawn_blocking};
use toolcrib_core::{Context, Diagnostic, FileAccess, FileRules, Scope, State, ToolError, Workspace, async_trait};
use toolcrib_history::{Call, History, RunningCall, Step};
use toolcrib_process::Session;
use toolcrib_tree::FileTree;

use crate::{Actions, Host, file_tree};

const MAX_FILES_NAMED: usize = 10;
/// At shutdown, for the last changes of the jobs. Otherwise the next process records them.
const TIME_TO_RECORD: Duration = Duration::from_secs(10);

/// What the calls of a toolset share.
#[derive(Default)]
struct Steps {
    history: OnceLock<Arc<History>>,
    /// Each waits for a background job to end.
    followers: Mutex<Vec<JoinHandle<()>>>,
}

impl Steps {
    fn add_follower(&self, follower: JoinHandle<()>) {
        let mut followers = self.followers.lock();
        followers.retain(|follower| !follower.is_finished());
        followers.push(follower);
    }
}

#[async_trait]
impl State for Steps {
    async fn end(&self) {
        let followers = std::mem::take(&mut *self.followers.lock());
        if followers.is_empty() {
            return;
        }
        let all = async {
            for follower in followers {
                follower.await.ok();
            }
        };
        tokio::time::timeout(TIME_TO_RECORD, all).await.ok();
    }
}

impl Host {
    /// Whether it records what commands change.
    pub fn has_checkpoints(&self) -> bool {
        self.state_folder().is_some() && !self.0.has_no_checkpoints
    }

    /// A workspace's history, for work that is no tool's call. `None` if the host has no state folder.
    pub fn history(&self, workspace: &Workspace) -> Option<History> {
        Some(self.new_history(self.state_folder()?, Arc::new(FileTree::walked(workspace.root()))))
    }

    /// The one that all calls of the toolset share.
    pub(crate) fn history_of(&self, cx: &Context) -> Option<Arc<History>> {
        let folder = self.state_folder()?;
        let create = || Arc::new(self.new_history(folder, file_tree(cx)));
        Some(cx.state::<Steps>(Scope::Toolset).history.get_or_init(create).clone())
    }

    fn new_history(&self, state_folder: &Path, tree: Arc<FileTree>) -> History {
        let history = History::new(state_folder, tree).excluding(self.0.checkpoint_exclusions.clone());
        match &self.0.history_name {
            Some(name) => history.named(name.clone()),
            None => history,
        }
    }
}

impl Actions {
    /// For a tool that changes files by other means: saves the workspace, and makes what changes from now on this call's
    /// step. It passes no policy, and changes nothing.
    ///
    /// With a `command`, the history shows that, and the model is told which files have changed.
    pub async fn open_step(&self, command: Option<&str>) -> Result<(), ToolError> {
        let cx = &self.cx;
        let Some(history) = self.host().history_of(cx).filter(|_| self.host().has_checkpoints()) else { return Ok(()) };
        let state = cx.state::<CallStep>(Scope::Call);
        let mut step = state.step.lock().await;
        if step.is_none() {
            let opening = OpenStep::new(history.clone(), cx);
            *step = cx.cancellation().run_until_cancelled(opening).await.ok_or_else(ToolError::cancelled)?;
            for notice in history.take_notices() {
                cx.report(Diagnostic::new(&notice));
                state.notices.lock().extend(command.map(|_| format!("[{notice}]")));
            }
        }
        if let (Some(step), Some(command)) = (&mut *step, command) {
            step.add_command(command, cx);
        }
        Ok(())
    }

    /// The file to which a line break has to be added if this process is killed while the call's commands run.
    pub(crate) async fn activity_file(&self) -> Option<PathBuf> {
        Some(self.cx.state::<CallStep>(Scope::Call).step.lock().await.as_ref()?.running.as_ref()?.activity_file())
    }
}

pub(crate) fn call_of(cx: &Context) -> Call {
    Call::new(cx.call_id(), &cx.spec().name).by(cx.author(), cx.task_id())
}

/// Notes a process that may outlive its call.
pub(crate) fn follow(cx: &Context, session: Arc<Session>) {
    cx.state::<CallStep>(Scope::Call).sessions.lock().push(session);
}

#[derive(Default)]
struct CallStep {
    step: tokio::sync::Mutex<Option<OpenStep>>,
    sessions: Mutex<Vec<Arc<Session>>>,
    notices: Mutex<Vec<String>>,
}

#[async_trait]
impl State for CallStep {
    async fn end(&self) {
        let Some(step) = self.step.lock().await.take() else { return };
        let mut jobs = std::mem::take(&mut *self.sessions.lock());
        jobs.retain(|session| session.is_known_to_run());
        let notices = step.close(jobs).await;
        self.notices.lock().extend(notices);
    }

    fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock())
    }
}

/// Dropping it closes the step too, for a call that nobody waits for any more.
struct OpenStep {
    history: Arc<History>,
    steps: Arc<Steps>,
    running: Option<RunningCall>,
    /// Set once it has run a command. Only then is the model told of its files, and only of those that it may read.
    rules: Option<FileRules>,
}

impl OpenStep {
    async fn new(history: Arc<History>, cx: &Context) -> Option<Self> {
        let call = call_of(cx);
        let running = history.try_begin(&call);
        let mut step = Self { history, steps: cx.state(Scope::Toolset), running, rules: None };
        if step.running.is_some() {
            return Some(step);
        }
        let begin = move || {
            step.running = step.history.begin(&call);
            step.running.is_some().then_some(step)
        };
        spawn_blocking(begin).await.ok().flatten()
    }

    fn add_command(&mut self, command: &str, cx: &Context) {
        if let Some(running) = &mut self.running {
            running.add_command(command);
        }
        self.rules.get_or_insert_with(|| FileRules::of_call(cx));
    }

    /// Gives what the model is to be told.
    async fn close(mut self, jobs: Vec<Arc<Session>>) -> Vec<String> {
        let Some(running) = self.running.take() else { return Vec::new() };
        let (history, count) = (self.history.clone(), jobs.len());
        let has_changed_nothing = running.try_end(count);
        if has_changed_nothing && jobs.is_empty() {
            return Vec::new();
        }
        // In a task of its own, so that the jobs are followed even if this future is dropped.
        let (sender, step) = oneshot::channel();
        self.steps.add_follower(tokio::spawn(async move {
            let mut step = None;
            if !has_changed_nothing {
                let history = history.clone();
                step = spawn_blocking(move || history.end(&running, count)).await.unwrap_or_default();
            }
            sender.send(step).ok();
            follow_jobs(history, jobs).await;
        }));
        self.notices(step.await.unwrap_or_default())
    }

    fn notices(&self, step: Option<Step>) -> Vec<String> {
        let Some(rules) = &self.rules else { return Vec::new() };
        let mut notices: Vec<_> = self.history.take_notices().iter().map(|notice| format!("[{notice}]")).collect();
        if let Some(step) = step {
            let may_name = |path: &Path| !rules.denies(FileAccess::Read, &self.history.root().join(path));
            notices.push(format!("[changed: {}]", step.summary(MAX_FILES_NAMED, may_name)));
        }
        notices
    }
}

async fn follow_jobs(history: Arc<History>, jobs: Vec<Arc<Session>>) {
    for job in jobs {
        job.over().await;
        let history = history.clone();
        spawn_blocking(move || history.end_job()).await.ok();
    }
}

impl Drop for OpenStep {
    fn drop(&mut self) {
        if let Some(running) = self.running.take() {
            let history = self.history.clone();
            std::thread::Builder::new().spawn(move || history.end(&running, 0)).ok();
        }
    }
}
