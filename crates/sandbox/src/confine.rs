//! Putting one command into the sandbox.

use std::fs::File;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use toolcrib_core::{Caller, Context, FileRules, NetGate, Registry, ToolError};
use toolcrib_process::{Confinement, Launch, Pid, Program};
use toolcrib_tree::FileTree;

use crate::backend::{Enclosure, Loopback, Plan, Reach, unenforceable};
use crate::git_use::Bell;
use crate::guard::Watch;
use crate::hard_links::Patrol;
use crate::links::is_in;
use crate::network::{Judge, Notes, Pass};
use crate::plan::FilePlan;
use crate::settings::Hosts;
use crate::{Sandbox, environment};

/// On whose behalf a command runs.
pub struct Request {
    pub(crate) rules: Option<FileRules>,
    judge: Judge,
    /// Where the sandbox may store things, such as its caches. Commands cannot write there.
    pub state_folder: Option<PathBuf>,
    /// A folder in which toolcrib itself keeps hard links to the workspace's files. They are no way out.
    pub own_links: Option<PathBuf>,
    /// It is the user's own code, which keeps the machine's network unless they have set the sandbox's.
    pub is_users_own: bool,
    /// More that this command alone may read, such as its own script.
    pub readable: Vec<PathBuf>,
    /// The command as it was written, which tells whether it has git move the work tree.
    pub line: String,
    /// It is known to do nothing but read.
    pub only_reads: bool,
    /// The workspace's files, if something else follows them already.
    pub tree: Option<Arc<FileTree>>,
}

impl Request {
    /// For a command of this call. While the call lasts, its person may be asked about a host.
    pub fn of_call(cx: &Context) -> Self {
        Self::new(Some(FileRules::of_call(cx)), Judge::of_call(cx))
    }

    /// For a program that goes by the rules of this caller's mode. The log calls it `name`.
    pub fn of_caller(caller: &Caller, name: &str) -> Self {
        Self::new(Some(FileRules::of_caller(caller)), Judge::new(vec![NetGate::of_caller(caller).named(name)]))
    }

    fn new(rules: Option<FileRules>, judge: Judge) -> Self {
        Self {
            rules,
            judge,
            state_folder: None,
            own_links: None,
            is_users_own: false,
            readable: Vec::new(),
            line: String::new(),
            only_reads: false,
            tree: None,
        }
    }
}

/// One command's confinement.
struct Confined {
    enclosure: Arc<dyn Enclosure>,
    plan: Plan,
    watch: Option<Mutex<Watch>>,
    /// These two last until the session ends.
    bell: Mutex<Option<Bell>>,
    patrol: Mutex<Option<Patrol>>,
    /// The command's error output, until the first check.
    stderr: Mutex<Option<File>>,
    pass: Arc<Pass>,
    notes: Notes,
    /// Or else a daemon could plant a file after the last check. The user's own code may leave one.
    holds_daemons: bool,
    was_alone: AtomicBool,
}

impl Confined {
    /// Gives git the guarded files when it rings for them.
    fn answer_bell(self: &Arc<Self>) -> io::Result<()> {
        let confined = Arc::downgrade(self);
        let thaw = move || confined.upgrade().ok_or(io::ErrorKind::BrokenPipe)?.thaw();
        self.bell.lock().as_ref().map_or(Ok(()), |bell| bell.answer_with(thaw))
    }

    fn thaw(&self) -> io::Result<()> {
        let outcome = self.watch.iter().try_for_each(|watch| watch.lock().thaw());
        outcome.inspect_err(|error| self.notes.add(&format!("The sandbox could not open files to git: {error}.")))
    }
}

impl Confinement for Confined {
    fn terminals(&self) -> Option<BorrowedFd<'_>> {
        self.enclosure.terminals()
    }

    fn holds_daemons(&self) -> bool {
        self.holds_daemons
    }

    fn spawn(&self, program: &Program) -> io::Result<Pid> {
        if self.watch.is_some() {
            *self.stderr.lock() = Some(program.streams.ends[2].try_clone()?.into());
        }
        self.enclosure.spawn(&self.plan, program)
    }

    fn leader_exited(&self, is_alone: bool) {
        self.was_alone.store(is_alone, Ordering::Relaxed);
        let Some(mut watch) = self.watch.as_ref().map(Mutex::lock) else { return };
        watch.check(self.stderr.lock().take());
        self.notes.add_set_aside(watch.take_set_aside());
        if is_alone {
            watch.release();
        }
    }

    fn session_ended(&self) {
        self.pass.revoke();
        self.bell.lock().take();
        self.patrol.lock().take();
        if let Some(watch) = self.watch.as_ref().filter(|_| !self.was_alone.load(Ordering::Relaxed)) {
            let mut watch = watch.lock();
            watch.check(None);
            watch.release();
        }
    }
}

impl Sandbox {
    /// Learns a toolset's rules, for the programs that no call starts. The first toolset's rules for files stay.
    pub fn join_toolset(&self, registry: &Registry<'_>) {
        self.live.toolset_rules.get_or_init(|| FileRules::of_toolset(registry));
        self.live.network.add_toolset(NetGate::of_toolset(registry));
    }

    /// For a program that no call starts, such as Node, and that may serve any toolset. The log calls it `name`.
    pub fn request_of_toolsets(&self, name: &str) -> Request {
        Request::new(self.live.toolset_rules.get().cloned(), self.live.network.judge_by_rules(name))
    }

    /// Has `launch` start inside the sandbox, once. It looks at the disk, and needs a tokio runtime.
    pub fn confine(&self, launch: &mut Launch, request: Request) -> io::Result<Notes> {
        let enclosure = self.enforcing()?.clone();
        let notes = Notes::default();
        let FilePlan { view, watch, bell, patrol } =
            self.plan_files(launch, &request, &notes).map_err(unenforceable)?;
        self.live.last_view.lock().clone_from(&view);

        let keeps_network = self.leaves_network_to(&request);
        let pass = Arc::new(Pass::new(request.judge, notes.clone()));
        let reach = match self.hosts() {
            _ if keeps_network => Reach::Machine,
            Hosts::All => Reach::Machine,
            Hosts::None => Reach::Loopback { proxy_port: None },
            Hosts::ByRules => {
                let entrance = self.live.network.admit(&pass, &*enclosure)?;
                environment::use_proxy(&mut launch.environment, &entrance);
                Reach::Loopback { proxy_port: Some(entrance.port) }
            }
        };
        if self.hosts() != Hosts::All && enclosure.means().loopback == Loopback::Private {
            self.live.network.open_ports(&self.settings.ports, &enclosure, &notes);
        }
        environment::set(&mut launch.environment, "TOOLCRIB_SANDBOX", "1");
        if !request.is_users_own {
            // Git would pack the repository in a daemon, which may be ended halfway and leave its files behind.
            toolcrib_git::add_setting(&mut launch.environment, "maintenance.auto", "false");
        }

        let own_folders = vec![self.settings.workspace.clone(), self.live.temp.private()?];
        let mounts = watch.as_ref().map(|watch| watch.mounts.clone()).unwrap_or_default();
        let confined = Arc::new(Confined {
            enclosure,
            plan: Plan { view, reach, own_folders, mounts, may_unmount: bell.is_some() },
            watch: watch.map(Mutex::new),
            bell: bell.into(),
            patrol: patrol.into(),
            stderr: Mutex::default(),
            pass,
            notes: notes.clone(),
            holds_daemons: !request.is_users_own,
            was_alone: false.into(),
        });
        confined.answer_bell()?;
        launch.confinement = Some(confined);
        Ok(notes)
    }

    pub(crate) fn leaves_network_to(&self, request: &Request) -> bool {
        request.is_users_own && self.settings.hosts.is_none()
    }

    /// An edit happens in this process, and so outside the sandbox. A read-only one refuses it here.
    pub fn admit_edit(&self, path: &Path, name: &str) -> Result<(), ToolError> {
        if self.settings.is_read_only
            && !is_in(path, &self.settings.resolve_writable().0)
            && !self.is_in_temp_folder(path)
        {
            return Err(ToolError::denied(format_args!(
                "Denied: {name} cannot be changed, because the sandbox is read-only."
            )));
        }
        Ok(())
    }

    /// Keeps an edit that is about to be made from being taken for the work of a running command. `None` is for a file that goes.
    pub fn vouch_for(&self, path: &Path, content: Option<&[u8]>) {
        if let Some(guard) = self.live.guard.get() {
            guard.vouch_for(path, content);
        }
    }

    /// After that edit, its result is what a command's change is put back to.
    pub fn note_edited(&self, path: &Path) {
        if let Some(guard) = self.live.guard.get() {
            guard.note_edited(path);
        }
    }
}
