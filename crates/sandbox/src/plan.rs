//! What one command gets of the files. Each step here may override those before it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use toolcrib_core::{FileAccess, FileRules, Verdict};
use toolcrib_fs::{create_private_folder, paths_in};
use toolcrib_git::Repository;
use toolcrib_process::Launch;

use crate::environment::{self, Environment};
use crate::git_use::{Bell, Intent, Limits, Shim};
use crate::guard::{Guard, Scope, Watch};
use crate::hard_links::{Patrol, Separator};
use crate::links::{is_in, real};
use crate::network::Notes;
use crate::search::Snapshot;
use crate::settings::Settings;
use crate::surroundings::{Surroundings, worktree_links};
use crate::survey::Survey;
use crate::view::{Access, View};
use crate::{Request, Sandbox, rules};

/// What one command gets of the files, and what looks after them while it runs.
pub(crate) struct FilePlan {
    pub(crate) view: View,
    pub(crate) watch: Option<Watch>,
    pub(crate) bell: Option<Bell>,
    pub(crate) patrol: Option<Patrol>,
}

/// Works out one command's view.
struct Planner<'a> {
    sandbox: &'a Sandbox,
    request: &'a Request,
    state_folder: Option<PathBuf>,
    surroundings: Arc<Surroundings>,
    repository: Option<Repository>,
    view: View,
}

impl Sandbox {
    /// Looks at the disk for what the next command may touch, and sets the variables that go with that.
    pub(crate) fn plan_files(&self, launch: &mut Launch, request: &Request, notes: &Notes) -> io::Result<FilePlan> {
        let rules = request.rules.as_ref();
        if self.settings.promises.guards_code && rules.is_none() {
            return Err(io::Error::other("`strict` needs the rules of a toolset"));
        }
        // If toolcrib made it during a command, the command could write there.
        let state_folder = request.state_folder.as_deref().filter(|it| create_private_folder(it).is_ok()).map(real);
        let surroundings = self.surroundings(rules, state_folder.as_deref())?;
        // A line that only reads gets nothing to write to, and so needs no guard. Git's reading commands do write.
        let writes_workspace = !self.settings.is_read_only && (!request.only_reads || request.line.contains("git"));
        let mut planner = Planner {
            sandbox: self,
            request,
            state_folder,
            repository: surroundings.repository.clone().or_else(|| self.own_repository()),
            view: surroundings.view.clone(),
            surroundings,
        };
        request.tree.iter().for_each(|tree| self.live.surveyor.share(tree));
        let has_denials = rules.is_some_and(|rules| !rules.starts(Verdict::Deny, FileAccess::Read).is_empty());
        let snapshot = match writes_workspace || has_denials {
            true => self.live.surveyor.snapshot(),
            false => Snapshot { root: &self.settings.workspace, folder: None },
        };

        planner.open_workspace(writes_workspace);
        let shown = rules.iter().flat_map(|rules| rules.shown_folders()).chain(request.readable.clone());
        planner.view.show_with_links(shown, &self.settings.changeable());
        if let Some(rules) = rules.filter(|_| self.settings.promises.closes_home) {
            rules::show_allowed(rules, &snapshot, &mut planner.view)?;
            rules::close_credentials(&planner.surroundings.credentials, rules, &snapshot, &mut planner.view)?;
        }
        planner.close_state();
        if let Some(rules) = rules.filter(|_| self.held().enforces_rules) {
            self.live.denials.lock().enforce(rules, &snapshot, &mut planner.view)?;
        }
        let (mut survey, mut patrol) = (Survey::default(), None);
        if planner.view.is_writable(&self.settings.workspace) {
            survey = self.live.surveyor.survey(&snapshot)?;
            patrol = planner.separate_dependencies(&survey.dependencies, notes)?;
        }
        planner.set_variables(&mut launch.environment);
        let shim = planner.find_shim(&launch.environment)?;
        let watch = planner.guard(survey, &launch.folder, shim.as_ref())?;
        let bell = planner.install_shim(shim, watch.as_ref(), &mut launch.environment)?;
        environment::use_temp_folder(&mut launch.environment, &self.live.temp.variable(&mut planner.view)?);
        Ok(FilePlan { view: planner.view, watch, bell, patrol })
    }

    /// One that was made since the first command counts only if all of it lies in the workspace.
    fn own_repository(&self) -> Option<Repository> {
        let dot_git = self.settings.workspace.join(".git");
        Repository::at(&self.settings.workspace).filter(|it| it.common_dir() == dot_git && !dot_git.is_symlink())
    }

    fn surroundings(&self, rules: Option<&FileRules>, state_folder: Option<&Path>) -> io::Result<Arc<Surroundings>> {
        let mut known = self.live.surroundings.lock();
        if let Some(known) = &*known {
            return Ok(known.clone());
        }
        let home = rules.map_or_else(|| env::home_dir().map(real), |rules| rules.home().map(Path::to_owned));
        let means = self.enforcing()?.means();
        let found = Surroundings::find(&self.settings, &self.live.temp, means, home.as_deref(), state_folder)?;
        Ok(known.insert(Arc::new(found)).clone())
    }
}

impl Planner<'_> {
    fn open_workspace(&mut self, is_writable: bool) {
        let workspace = &self.sandbox.settings.workspace;
        self.view.set(workspace, Access::ReadOnly);
        for link in self.repository.iter().flat_map(worktree_links).filter(|link| !link.starts_with(workspace)) {
            self.view.show(&link);
        }
        let (mut writable, _) = self.sandbox.settings.resolve_writable();
        writable.retain(|path| path == workspace || !is_in(path, self.state_folder.as_slice()));
        if self.request.only_reads && !is_writable {
            return writable.iter().for_each(|path| self.view.show(path));
        }
        // That of a linked worktree, a submodule or a subfolder lies outside the workspace.
        let git_folder = self.repository.as_ref().filter(|_| is_writable).map(Repository::common_dir);
        writable.extend(git_folder.filter(|folder| !is_in(folder, &writable)).map(Path::to_owned));
        for path in writable {
            self.view.open(&path);
        }
    }

    /// It is never writable. In a closed home folder, commands see only what they run: custom tools, their runtime, and
    /// the scripts of skills.
    fn close_state(&mut self) {
        let Some(folder) = self.state_folder.as_ref().filter(|folder| **folder != self.sandbox.settings.workspace)
        else {
            return;
        };
        if !self.sandbox.settings.promises.closes_home {
            return self.view.set(folder, Access::ReadOnly);
        }
        self.view.set(folder, Access::Empty);
        for path in paths_in(folder) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if matches!(&*name, "tools" | "cache" | "skills") || name.starts_with("skills-") {
                match fs::read_link(&path) {
                    Ok(target) => self.view.set(path, Access::Link(target)),
                    Err(_) => self.view.show(&path),
                }
            }
        }
        let holds_variables =
            |path: &PathBuf| path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".env"));
        for path in paths_in(&folder.join("tools")).filter(holds_variables) {
            self.view.close(&real(path));
        }
    }

    fn separate_dependencies(&mut self, folders: &[PathBuf], notes: &Notes) -> io::Result<Option<Patrol>> {
        let Sandbox { settings: Settings { workspace, .. }, live } = self.sandbox;
        let new = || Arc::new(Separator::new(workspace, live.surveyor.clone(), self.state_folder.as_deref()));
        let separator = live.separator.get_or_init(new);
        for (folder, reason) in separator.separate(folders, self.request.own_links.as_deref(), notes) {
            if !self.sandbox.enforcing()?.means().has_mounts {
                return Err(io::Error::other(reason));
            }
            self.view.protect(&folder);
            notes.add(&format!("A folder is read-only, since {reason}."));
        }
        // The user's own code would keep a patrol going for as long as toolcrib runs.
        let patrol = || separator.clone().patrol(self.request.own_links.clone(), notes.clone());
        (!self.request.is_users_own).then(patrol).transpose()
    }

    /// At every level, a git folder that was opened outside the workspace is guarded.
    fn guard(&mut self, survey: Survey, folder: &Path, shim: Option<&Shim>) -> io::Result<Option<Watch>> {
        let Sandbox { settings: Settings { workspace, promises, .. }, live } = self.sandbox;
        let view = &mut self.view;
        let (named, _) = self.sandbox.settings.resolve_writable();
        let repository = self.repository.as_ref();
        let git_folder = repository.map(Repository::common_dir).filter(|it| view.is_writable(it)).map(Path::to_owned);
        let git_folder = git_folder.filter(|it| promises.guards_code || !is_in(it, &named));
        let has_workspace = promises.guards_code && view.is_writable(workspace);
        let writes_elsewhere = promises.guards_code && named.iter().any(|path| view.is_writable(path));
        if !has_workspace && !writes_elsewhere && git_folder.is_none() {
            return Ok(None);
        }
        let mut paths = self.request.rules.as_ref().map(FileRules::code_paths).unwrap_or_default();
        // What the user has opened by its own name stays open.
        paths.retain(|path| view.is_writable(path) && !named.contains(path));
        paths.retain(|path| promises.guards_code || is_in(path, git_folder.as_slice()));

        let home = self.request.rules.as_ref().and_then(FileRules::home);
        let aliases = std::cell::LazyCell::new(|| repository.map(|it| it.config(home)).unwrap_or_default());
        let expand = |verb: &str| Some(aliases.value(&format!("alias.{verb}"))?.to_string_lossy().into_owned());
        let intent = Intent::of(&self.request.line, folder, &expand);
        let git_asks = intent.moves_work_tree() && shim.is_some_and(|shim| shim.gets_every_call(&intent));
        let scope = Scope { has_workspace, git_folder, paths, git_asks, is_users_own: self.request.is_users_own };

        let enclosure = self.sandbox.enforcing()?;
        let new = || Guard::new(workspace, live.surveyor.clone(), enclosure.clone(), self.state_folder.as_deref());
        // The user's own code runs for hours, in which any change would be laid at its door.
        let is_checked = !self.sandbox.leaves_network_to(self.request);
        let placeholder = is_checked.then(|| live.temp.placeholder()).transpose()?;
        let watch = live.guard.get_or_init(new).begin(scope, survey, intent, placeholder.as_deref(), view)?;
        Ok(is_checked.then_some(watch))
    }

    fn set_variables(&self, variables: &mut Environment) {
        for (name, value) in &self.surroundings.variables {
            environment::set(variables, name, value);
        }
        if let Some(mirror) = &self.surroundings.mirror {
            mirror.redirect(variables);
            environment::tell_java_of_home(variables);
        }
    }

    fn find_shim(&self, variables: &Environment) -> io::Result<Option<Shim>> {
        if self.repository.is_none() || !self.view.is_writable(&self.sandbox.settings.workspace) {
            return Ok(None);
        }
        let mounted_view = self.sandbox.enforcing()?.means().has_mounts.then_some(&self.view);
        Shim::provide(self.state_folder.as_deref(), &self.sandbox.live.temp, mounted_view, variables)
    }

    fn install_shim(
        &mut self,
        shim: Option<Shim>,
        watch: Option<&Watch>,
        variables: &mut Environment,
    ) -> io::Result<Option<Bell>> {
        let Sandbox { settings: Settings { workspace, .. }, live } = self.sandbox;
        let (Some(shim), Some(repository)) = (shim, &self.repository) else { return Ok(None) };
        let held = watch.map(Watch::frozen_until_asked).unwrap_or_default();
        let unwritable = self.view.entries().filter(|(_, access)| **access != Access::Writable).map(|(path, _)| path);
        let fixed = unwritable.chain(watch.into_iter().flat_map(Watch::unfrozen_but_fixed));
        let top = repository.work_tree();
        let limits = Limits {
            top,
            workspace,
            is_top_writable: self.view.is_writable(top),
            fixed: fixed.map(Path::to_owned).filter(|path| !held.contains(path)).collect(),
            held,
            reverted: live.guard.get().map(|guard| guard.reverted()).unwrap_or_default(),
        };
        if watch.is_some_and(|watch| shim.is_avoided_by(watch.intent())) {
            limits.refuse_if_any()?;
        }
        shim.install(&limits, &live.temp, &mut self.view, variables)
    }
}
