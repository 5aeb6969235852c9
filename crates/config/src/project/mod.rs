//! What a project brings with it, and whether the user trusts that.
//!
//! Each folder from the repository's top down to the workspace may have settings, and is trusted by itself. Trust is
//! given to the hash of each file, so a pull that changes its config or MCP settings takes it away. A copy of each file
//! with limits is stored too, and those limits hold until the user decides anew.

mod folder;

use std::path::{Path, PathBuf};

use toolcrib_core::{Diagnostic, DiagnosticKind, SetupError, Workspace};

pub(crate) use self::folder::{CONFIG, FolderSettings, MCP_SETTINGS, TOOL_FOLDERS};
use crate::file::ConfigFile;
use crate::imports::{ImportedFile, Imports, Places};
use crate::layers::Layers;
use crate::trust::{Record, Trust, TrustList};
use crate::{Sources, loosenings};

const TRUST_STEP: &str = "`toolcrib trust` changes that";
pub(crate) const LAPSE_STEP: &str = "`toolcrib trust` or `toolcrib trust --revoke` ends that";

/// A project's own config, MCP settings and custom tools. Cloning a repository must not run its code, so until the
/// user trusts them, the config can only tighten policy and the rest is not loaded.
pub struct Project {
    workspace: Workspace,
    sources: Sources,
    /// From the top down. There is none in the home folder, whose files are the user's own.
    pub(crate) folders: Vec<FolderSettings>,
    /// The user's files too, since the project's config may be what asks for them.
    pub(crate) imports: Imports,
}

impl Project {
    /// `user_layers` may name settings files inside the project.
    pub(crate) fn read(workspace: Workspace, sources: &Sources, user_layers: &Layers) -> Result<Self, SetupError> {
        let state = sources.state_folder.as_deref();
        let records = state.map(|state| TrustList::in_folder(state).read()).transpose()?.unwrap_or_default();
        let mut places = Places::new(&workspace, sources.claude_folder.clone());
        // A copy has its project's trust, as a linked worktree has.
        if let Some([copy, project]) = &sources.copy {
            for folder in &mut places.folders {
                folder.in_main_worktree =
                    folder.path.strip_prefix(copy).ok().map(|it| project.iter().chain(it).collect());
            }
        }
        let mut folders: Vec<FolderSettings> = Vec::new();
        for folder in places.folders.iter().filter(|_| !is_home(&workspace, state)) {
            let mcp_settings = user_layers.mcp_settings().cloned().collect();
            let mut settings = FolderSettings::read(folder.clone(), mcp_settings, &records, &workspace)?;
            let inherits = settings.files.is_empty() && settings.record.is_none();
            let is_inherited = inherits && folders.last().is_some_and(|above| above.is_trusted);
            settings.set_trusted(sources.trusts_project || is_inherited || settings.matches_record())?;
            folders.push(settings);
        }

        let configs = folders.iter().flat_map(FolderSettings::configs);
        let by_project: Vec<_> = configs.filter_map(|file| file.config.import.clone()).flatten().collect();
        let imports = Imports::read(&user_layers.imported_agents(), &by_project, places)?;
        let mut project = Self { workspace, sources: sources.clone(), folders, imports };
        project.apply_trust_to_imports(sources.trusts_project)?;
        project.upgrade_records();
        project.record_new_guards();
        Ok(project)
    }

    /// Puts in full force the imported files that the user has trusted, and brings back the limits of those that changed.
    fn apply_trust_to_imports(&mut self, trusts_all: bool) -> Result<(), SetupError> {
        for index in 0..self.imports.files.len() {
            if trusts_all || self.trusts_import(&self.imports.files[index]) {
                self.imports.files[index].trust = Trust::Trusted;
            }
        }
        for settings in self.folders.iter().filter(|_| !trusts_all) {
            self.imports
                .lapsed_agents
                .extend(settings.lapsed_config.iter().filter_map(|file| file.config.import.as_ref()).flatten());
            for (name, copy) in settings.record.iter().flat_map(|record| &record.copies) {
                self.imports.add_lapsed(&settings.folder, name, copy)?;
            }
        }
        Ok(())
    }

    fn trusts_import(&self, file: &ImportedFile) -> bool {
        let Some(settings) = self.folders.iter().find(|settings| file.name_in(&settings.folder).is_some()) else {
            // It is the user's file, so what matters is the config that asks for it.
            let asks = |config: &ConfigFile| config.config.import.iter().flatten().any(|agent| *agent == file.agent);
            return self.configs().any(|config| config.trust == Trust::Trusted && asks(config));
        };
        settings.is_trusted && (file.powers.is_empty() || settings.has_on_record(file))
    }

    /// Records of version 1 are made anew, if all files are still what was trusted.
    fn upgrade_records(&self) {
        for settings in self.folders.iter().filter(|settings| settings.folder.in_main_worktree.is_none()) {
            let Some(old) = settings.record.as_ref().filter(|record| record.version_1_hash.is_some()) else { continue };
            let imports = self.record_of_imports(settings);
            let keeps_limits =
                old.copies.iter().all(|(name, text)| name == CONFIG || imports.copies.get(name) == Some(text));
            if settings.matches_record() && imports.hashes == old.hashes && keeps_limits {
                // With a state folder that cannot be written, the trust itself still holds.
                self.store(vec![(&settings.folder.path, Some(self.record_of(settings)))]).ok();
            }
        }
    }

    fn record_of(&self, settings: &FolderSettings) -> Record {
        let mut record = self.record_of_imports(settings);
        for (name, bytes) in &settings.files {
            record.hashes.insert(name.to_string_lossy().into_owned(), toolcrib_fs::sha256(bytes));
        }
        record.copies.extend(settings.files.get(Path::new(CONFIG)).map(|bytes| (CONFIG.to_owned(), text_of(bytes))));
        record.guards.extend(self.guards_of(settings));
        record
    }

    /// Its plugins with hooks, by the names that a record has for them.
    fn guards_of(&self, settings: &FolderSettings) -> Vec<String> {
        let imported = self.imports.current().filter(|file| file.is_tool_folder());
        let mut guards = Vec::new();
        for name in imported.filter_map(|file| file.name_in(&settings.folder)).chain(TOOL_FOLDERS) {
            let folder = settings.folder.join(name);
            for guard in self.guards_in(&folder) {
                guards.extend(guard.strip_prefix(&folder).map(|inside| format!("{name}/{}", inside.display())));
            }
        }
        guards
    }

    /// A trusted project's later guards run too, so they must not go unnoticed either.
    fn record_new_guards(&mut self) {
        for index in 0..self.folders.len() {
            let settings = &self.folders[index];
            let is_own = settings.matches_record() && settings.folder.in_main_worktree.is_none();
            let Some(old) = settings.record.as_ref().filter(|it| is_own && it.version_1_hash.is_none()) else {
                continue;
            };
            let mut record = old.clone();
            record.guards.extend(self.guards_of(settings).into_iter().filter(|guard| !old.guards.contains(guard)));
            if record.guards.len() > old.guards.len() {
                self.store(vec![(&settings.folder.path, Some(record.clone()))]).ok();
                self.folders[index].record = Some(record);
            }
        }
    }

    fn record_of_imports(&self, settings: &FolderSettings) -> Record {
        let mut record = Record::default();
        for file in self.imports.current() {
            let Some(name) = file.name_in(&settings.folder) else { continue };
            if !file.powers.is_empty() {
                record.hashes.insert(name.to_owned(), toolcrib_fs::sha256(&file.bytes));
            }
            if file.can_set_limits() {
                record.copies.insert(name.to_owned(), text_of(&file.bytes));
            }
        }
        record
    }

    fn store(&self, changes: Vec<(&Path, Option<Record>)>) -> Result<(), SetupError> {
        let state = self.sources.state_folder.as_ref();
        TrustList::in_folder(state.ok_or_else(|| SetupError::invalid("there is no home folder; set TOOLCRIB_HOME"))?)
            .set(changes)
    }

    /// The plugins with hooks in a folder of custom tools.
    pub(crate) fn guards_in(&self, folder: &Path) -> Vec<PathBuf> {
        self.sources.guard_finder.map_or_else(Vec::new, |find| find(folder, self.sources.state_folder.as_deref()))
    }

    /// The plugins that guarded calls when it was trusted, and have gone, have no hooks any more, or have lost that trust.
    pub(crate) fn lost_guards(&self) -> impl Iterator<Item = PathBuf> {
        let folders = self.folders.iter().filter(|_| !self.sources.trusts_project);
        folders.flat_map(|settings| {
            let loaded = if settings.is_trusted { self.guards_of(settings) } else { Vec::new() };
            settings.recorded_guards_but(loaded)
        })
    }

    /// The folders of custom tools that it has had loaded, and no longer has for lack of trust.
    pub(crate) fn lapsed_tool_folders(&self) -> Vec<PathBuf> {
        // A folder without settings has the trust of the one above.
        let once_trusted = self.folders.iter().skip_while(|settings| settings.record.is_none());
        let lapsed = once_trusted.filter(|settings| !settings.is_trusted);
        let own = lapsed.flat_map(|settings| TOOL_FOLDERS.map(|name| settings.folder.join(name)));
        let was_trusted = |file: &&ImportedFile| match &file.folder {
            Some(_) => self.folders.iter().any(|settings| settings.has_on_record(file)),
            None => self.imports.lapsed_agents.contains(&file.agent),
        };
        let imported = self.imports.current().filter(|file| file.is_tool_folder() && file.trust != Trust::Trusted);
        own.chain(imported.filter(was_trusted).map(|file| file.path.clone())).collect()
    }

    /// Lowest first.
    pub(crate) fn configs(&self) -> impl Iterator<Item = &ConfigFile> {
        self.folders.iter().flat_map(FolderSettings::configs)
    }

    /// The workspace that it is in.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// Whether the workspace's own code may run outside the sandbox, where the user's settings name it.
    pub fn is_code_trusted(&self) -> bool {
        self.folders.last().is_none_or(|settings| settings.is_trusted)
    }

    /// Whether, when it was read, it was trusted with these very config, MCP settings and imported files.
    pub fn is_trusted(&self) -> bool {
        let needs_no_more = |file: &ImportedFile| {
            file.trust == Trust::Trusted || (file.trust == Trust::Untrusted && file.powers.is_empty())
        };
        let is_settled =
            |settings: &FolderSettings| settings.is_trusted || (settings.files.is_empty() && settings.record.is_none());
        self.is_code_trusted()
            && self.lost_guards().next().is_none()
            && self.folders.iter().all(is_settled)
            && self.imports.files.iter().all(needs_no_more)
    }

    /// Records that the user trusts it as it was read: the workspace, and each folder above that has settings.
    pub fn trust(&self) -> Result<(), SetupError> {
        let mut changes = Vec::new();
        for settings in &self.folders {
            let record = self.record_of(settings);
            let has_files = !settings.files.is_empty() || !settings.tool_files().is_empty();
            let has_imports = !record.hashes.is_empty() || !record.copies.is_empty();
            if has_files || has_imports || settings.record.is_some() {
                changes.push((settings.folder.path.as_path(), Some(record)));
            }
        }
        // A record of its own would outlast a revocation above.
        if let (Some(workspace), true) = (self.folders.last(), changes.is_empty()) {
            changes.push((&workspace.folder.path, Some(self.record_of(workspace))));
        }
        self.store(changes)
    }

    /// Takes the trust back, from the folders above and the main worktree too, since theirs would apply here.
    pub fn revoke(&self) -> Result<(), SetupError> {
        let folders = self.folders.iter().map(|settings| &settings.folder);
        let paths = folders.flat_map(|folder| folder.in_main_worktree.iter().chain([&folder.path]));
        self.store(paths.map(|path| (path.as_path(), None)).collect())
    }

    /// What trust lets it do, one line for each thing. It is empty if trust changes nothing.
    pub fn powers(&self) -> Vec<String> {
        let name = |path: PathBuf| self.workspace.shorten(&path).display().to_string();
        let mut powers = Vec::new();
        for settings in &self.folders {
            powers.extend(settings.config.iter().flat_map(loosenings::describe));
            powers.extend(settings.config.iter().flat_map(ConfigFile::hooks).map(|hook| hook.power()));
            powers.extend(settings.mcp_files().map(|path| format!("start the MCP servers in {}", name(path))));
            powers.extend(
                settings.tool_files().into_iter().map(|path| format!("run the custom tools in {}", name(path))),
            );
        }
        for file in self.imports.current().filter(|file| file.needs_trust) {
            powers.extend(file.powers.iter().map(|power| format!("{power} ({})", name(file.path.clone()))));
        }
        powers
    }

    /// What is not in force for lack of trust, and what is in force although it is gone.
    pub(crate) fn notices(&self) -> Vec<Diagnostic> {
        let untrusted = self.folders.iter().filter(|settings| !settings.is_trusted);
        let mut notices: Vec<_> = untrusted.filter_map(held_back).chain(self.imports.held_back()).collect();
        let configs = self.configs().map(|file| (&file.path, file.trust));
        let all = configs.chain(self.imports.files.iter().map(|file| (&file.path, file.trust)));
        for (path, _) in all.filter(|(_, trust)| *trust == Trust::Lapsed) {
            let name = self.workspace.shorten(path);
            let state = if path.exists() { "is no longer as it was trusted" } else { "is gone" };
            let notice =
                Diagnostic::new(format_args!("{} {state}, and the limits that it had still hold", name.display()));
            notices.push(notice.with_users_step(LAPSE_STEP));
        }
        notices.extend(self.settings_out_of_reach());
        for notice in &mut notices {
            notice.kind = DiagnosticKind::HeldBack;
            notice.users_step.get_or_insert_with(|| TRUST_STEP.into());
        }
        notices
    }

    /// Without a repository, nothing says how far up the project goes.
    fn settings_out_of_reach(&self) -> Option<Diagnostic> {
        let top = &self.folders.first()?.folder;
        let mut above = top.path.ancestors().take_while(|folder| Some(*folder) != self.workspace.home()).skip(1);
        let outer = above.find(|folder| folder.join(CONFIG).is_file() && !top.holds(folder))?;
        let message = format!(
            "{} does not apply here, because it is outside the workspace's repository",
            outer.join(CONFIG).display()
        );
        Some(Diagnostic::new(message).with_users_step(format!("give -C {} to work under it", outer.display())))
    }
}

fn text_of(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

fn held_back(settings: &FolderSettings) -> Option<Diagnostic> {
    let config = settings.config.as_ref();
    let parts = [
        (config.is_some_and(|file| !loosenings::describe(file).is_empty()), "config can only tighten policy"),
        (config.is_some_and(|file| !file.config.hooks.is_empty()), "hooks do not run"),
        (settings.mcp_files().next().is_some(), "MCP servers are not started"),
        (!settings.tool_files().is_empty(), "custom tools are not loaded"),
    ];
    let parts: Vec<_> = parts.into_iter().filter_map(|(applies, part)| applies.then_some(part)).collect();
    let state = if settings.record.is_some() { "has changed since it was trusted" } else { "is not trusted" };
    (!parts.is_empty())
        .then(|| Diagnostic::new(format_args!("this project {state}, so its {}", parts.join(", and its "))))
}

/// Whether the workspace's `.toolcrib` is the user's own state folder.
fn is_home(workspace: &Workspace, state: Option<&Path>) -> bool {
    if workspace.home() != Some(workspace.root()) {
        return false;
    }
    let real_state = state.and_then(|folder| folder.canonicalize().ok());
    let real_project_folder = workspace.root().join(".toolcrib").canonicalize().ok();
    real_state == real_project_folder
}
