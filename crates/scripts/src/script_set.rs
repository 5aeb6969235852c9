//! The tools of one language in one folder, kept up to date with their files.
//!
//! Every use looks at the files' stamps, and only the scripts whose files changed are loaded again. One that no longer
//! loads keeps its last good tools, so that a slip in an editor does not take a tool from a running agent.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Mutex;
use toolcrib_core::{Diagnostic, Tool};
use toolcrib_fs::watch::Inputs;

use crate::listing::scripts_in;
use crate::plugins::BrokenGuard;
use crate::stale::Stale;
use crate::{Exports, Folder, Interpreter, Loaded, Loader, dotenv};

const MAX_FILES: usize = 1000;

pub(crate) struct ScriptSet {
    pub(crate) folder: Folder,
    interpreter: Arc<dyn Interpreter>,
    state: Mutex<LoadedFolder>,
    /// These two are apart from `state`, so that a folder without plugins holds up no call while it loads.
    has_loaded_plugins: AtomicBool,
    survey: parking_lot::Mutex<Option<Survey>>,
}

/// What the files showed without being run.
struct Survey {
    inputs: Inputs,
    may_have_plugins: bool,
}

#[derive(Default)]
pub(crate) struct Contents {
    /// The one that counts comes first.
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    /// The paths that they depend on.
    pub(crate) paths: Vec<PathBuf>,
}

#[derive(Default)]
struct LoadedFolder {
    /// The folder's entries and its `.env`. `None` before the first look.
    listing: Option<Inputs>,
    env: BTreeMap<String, String>,
    loader: Option<Box<dyn Loader>>,
    scripts: BTreeMap<PathBuf, Script>,
}

struct Script {
    inputs: Inputs,
    last_good: Exports,
    problem: Option<Diagnostic>,
}

impl Script {
    fn offered(&self, tool: &Arc<dyn Tool>) -> Arc<dyn Tool> {
        match &self.problem {
            Some(problem) => Arc::new(Stale { tool: tool.clone(), problem: problem.clone() }),
            None => tool.clone(),
        }
    }
}

impl LoadedFolder {
    fn find(&self, name: &str) -> Option<(&Script, Arc<dyn Tool>)> {
        for script in self.scripts.values().rev() {
            if let Some(tool) = script.last_good.tools.iter().rfind(|tool| tool.spec().answers_to(name)) {
                return Some((script, script.offered(tool)));
            }
        }
        None
    }

    fn definitions(&self) -> Vec<serde_json::Value> {
        let tools = self.scripts.values().flat_map(|script| &script.last_good.tools);
        tools.map(|tool| tool.spec().definition(toolcrib_core::Format::Mcp)).collect()
    }

    fn is_listing_current(&self) -> bool {
        self.listing.as_ref().is_some_and(Inputs::are_current)
    }
}

impl ScriptSet {
    pub(crate) fn new(folder: Folder, interpreter: Arc<dyn Interpreter>) -> Self {
        Self {
            folder,
            interpreter,
            state: Mutex::default(),
            has_loaded_plugins: AtomicBool::new(false),
            survey: parking_lot::Mutex::default(),
        }
    }

    pub(crate) fn allows_plugins(&self) -> bool {
        self.interpreter.plugin_finder().is_some()
    }

    /// The files that have hooks or rules. Nothing is loaded if there can be none.
    pub(crate) async fn plugins(&self, on_reload: impl FnOnce()) -> Vec<Exports> {
        if !self.has_loaded_plugins.load(Ordering::Acquire) && !self.may_have_plugins() {
            return Vec::new();
        }
        let mut state = self.state.lock().await;
        if self.refresh(&mut state).await {
            on_reload();
        }
        let exports = state.scripts.values().map(|script| &script.last_good);
        exports.filter(|exports| exports.is_plugin()).cloned().collect()
    }

    fn may_have_plugins(&self) -> bool {
        let Some(finder) = self.interpreter.plugin_finder() else { return false };
        let mut last = self.survey.lock();
        if let Some(survey) = &*last
            && survey.inputs.are_current()
        {
            return survey.may_have_plugins;
        }
        let mut inputs = Inputs::start();
        let files = self.files(&mut inputs);
        let may_have_plugins = files.iter().any(|file| finder.may_be_plugin(file, &mut inputs));
        *last = Some(Survey { inputs, may_have_plugins });
        may_have_plugins
    }

    /// A tool whose own files are as they were needs no look at the others.
    pub(crate) async fn find(&self, name: &str, on_reload: impl FnOnce()) -> Option<Arc<dyn Tool>> {
        let mut state = self.state.lock().await;
        if let Some((script, tool)) = state.find(name)
            && state.is_listing_current()
            && script.inputs.are_current()
        {
            return Some(tool);
        }
        if self.refresh(&mut state).await {
            on_reload();
        }
        state.find(name).map(|(_, tool)| tool)
    }

    pub(crate) async fn contents(&self) -> Contents {
        let mut state = self.state.lock().await;
        self.refresh(&mut state).await;
        let mut contents = Contents::default();
        for script in state.scripts.values().rev() {
            contents.tools.extend(script.last_good.tools.iter().rev().map(|tool| script.offered(tool)));
            contents.paths.extend(script.inputs.paths().cloned());
        }
        if let Some(listing) = &state.listing {
            contents.paths.extend(listing.paths().cloned());
        }
        contents
    }

    /// Why files did not load, unless a load is under way.
    pub(crate) fn problems(&self) -> Vec<Diagnostic> {
        let Ok(state) = self.state.try_lock() else { return Vec::new() };
        state.scripts.values().filter_map(|script| script.problem.clone()).collect()
    }

    /// The scripts that are within the limit.
    pub(crate) fn files(&self, listing: &mut Inputs) -> Vec<PathBuf> {
        let mut files = scripts_in(&self.folder.path, &*self.interpreter, listing);
        if files.len() > MAX_FILES {
            let message = format!("only the first {MAX_FILES} files of a folder are loaded");
            self.folder.notifier.report(Diagnostic::new(message).at(&self.folder.path, None));
            files.truncate(MAX_FILES);
        }
        files
    }

    /// Tells whether there was anything to do. Nothing changes before the load is over, so a cancelled one is harmless.
    async fn refresh(&self, state: &mut LoadedFolder) -> bool {
        if state.is_listing_current() && state.scripts.values().all(|script| script.inputs.are_current()) {
            return false;
        }
        let Folder { path, notifier, .. } = &self.folder;
        let mut listing = Inputs::start();
        let files = self.files(&mut listing);
        let mut env = BTreeMap::new();
        if !files.is_empty() {
            listing.add(path.join(".env"));
            env = dotenv::read(&path.join(".env"), notifier);
        }
        // A loader lasts for as long as the `.env` stays the same.
        let mut new_loader = None;
        if state.loader.is_none() || env != state.env {
            new_loader = Some(self.interpreter.loader(Folder { env: env.clone(), ..self.folder.clone() }));
        }
        let is_stale = |file: &&PathBuf| {
            new_loader.is_some() || state.scripts.get(*file).is_none_or(|script| !script.inputs.are_current())
        };
        let stale: Vec<_> = files.iter().filter(is_stale).cloned().collect();
        let loaded = match new_loader.as_ref().or(state.loader.as_ref()) {
            Some(loader) if !stale.is_empty() => loader.load(&stale).await,
            _ => Vec::new(),
        };

        let is_first_load = state.listing.is_none();
        let before = state.definitions();
        state.listing = Some(listing);
        state.env = env;
        if new_loader.is_some() {
            state.loader = new_loader;
        }
        state.scripts.retain(|file, _| files.binary_search(file).is_ok());
        for (file, Loaded { inputs, exports }) in stale.into_iter().zip(loaded) {
            let script = match checked(exports, &file) {
                Ok(exports) => Script { inputs, last_good: exports, problem: None },
                Err(problem) => {
                    notifier.report(problem.clone());
                    let earlier = state.scripts.remove(&file).map(|old| old.last_good).unwrap_or_default();
                    Script { inputs, last_good: self.failing_closed(earlier, &file, &problem), problem: Some(problem) }
                }
            };
            state.scripts.insert(file, script);
        }
        let has_plugins = state.scripts.values().any(|script| script.last_good.is_plugin());
        self.has_loaded_plugins.store(has_plugins, Ordering::Release);
        self.report_duplicate_names(state);
        self.report_idle_files(state);
        if !is_first_load && before != state.definitions() {
            notifier.changed();
        }
        true
    }

    /// What stays in force of a file that does not load. A guard is never simply dropped.
    fn failing_closed(&self, mut last_good: Exports, file: &Path, problem: &Diagnostic) -> Exports {
        if last_good.hook.is_none() && self.interpreter.plugin_finder().is_some_and(|finder| finder.may_be_guard(file))
        {
            last_good.hook = Some(Arc::new(BrokenGuard::new(file, problem)));
        }
        last_good
    }

    /// Names the files that give nothing, unless they are modules of another.
    fn report_idle_files(&self, state: &LoadedFolder) {
        let is_idle = |script: &Script| {
            script.problem.is_none() && script.last_good.tools.is_empty() && !script.last_good.is_plugin()
        };
        if !state.scripts.values().any(is_idle) {
            return;
        }
        let mut imported = HashSet::new();
        for script in state.scripts.values().filter(|script| !is_idle(script)) {
            imported.extend(script.inputs.paths().filter_map(|path| path.canonicalize().ok()));
        }
        for (file, script) in &state.scripts {
            if is_idle(script) && !file.canonicalize().is_ok_and(|file| imported.contains(&file)) {
                let message = "it gives no tool, and no tool imports it";
                self.folder.notifier.report(Diagnostic::new(message).at(file, None));
            }
        }
    }

    fn report_duplicate_names(&self, state: &LoadedFolder) {
        let mut owners = HashMap::new();
        for (file, script) in &state.scripts {
            for name in script.last_good.tools.iter().map(|tool| &tool.spec().name) {
                if let Some(earlier) = owners.insert(name, file) {
                    let message = format!("its tool `{name}` replaces that in {}", earlier.display());
                    self.folder.notifier.report(Diagnostic::new(message).at(file, None));
                }
            }
        }
    }
}

/// What a file gives, unless it did not load or one of its tools has a spec that cannot be offered.
fn checked(exports: Result<Exports, Diagnostic>, file: &Path) -> Result<Exports, Diagnostic> {
    let exports = exports?;
    for tool in &exports.tools {
        tool.spec().check().map_err(|error| Diagnostic::new(error).at(file, None))?;
    }
    Ok(exports)
}
