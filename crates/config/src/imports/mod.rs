//! Other agents' files, read where they are: `import = ["claude", "roo", "cline", "opencode"]`.
//!
//! A team keeps one set of guards, and a copy of it would drift. So nothing is converted on disk: each start reads the
//! files that `places` lists, and turns them into policy layers, hooks, servers, tool folders and prompt text.
//! Whatever is found and not honoured is named: at each start if it is a guard, and otherwise by `doctor`.

mod claude;
mod file;
mod ignore_file;
mod instructions;
mod modes;
mod places;
mod reading;

use std::path::{Path, PathBuf};

use toolcrib_core::{Diagnostic, DiagnosticKind, PolicyLayer, ProjectFolder, SetupError};

use self::file::Content;
pub(crate) use self::file::ImportedFile;
use self::instructions::Instructions;
use self::modes::Mode;
use self::places::Kind;
pub use self::places::agents_with_files;
pub(crate) use self::places::{Agent, Places};
use self::reading::unsupported;
use crate::hooks::CommandHook;
use crate::trust::Trust;

/// All that `import` names.
pub(crate) struct Imports {
    places: Places,
    /// Each with whether it is the user who asks for it, and not only the project.
    agents: Vec<(Agent, bool)>,
    /// Lowest first.
    pub(crate) files: Vec<ImportedFile>,
    built_in_modes: Vec<Mode>,
    /// Those that a config named while it was trusted.
    pub(crate) lapsed_agents: Vec<Agent>,
}

impl Imports {
    /// A broken file of guards is an error, so that a policy is never half applied.
    pub(crate) fn read(by_user: &[Agent], by_project: &[Agent], places: Places) -> Result<Self, SetupError> {
        let workspace = &places.workspace.clone();
        let mut imports = Self {
            places,
            agents: Vec::new(),
            files: Vec::new(),
            built_in_modes: Vec::new(),
            lapsed_agents: Vec::new(),
        };
        for agent in Agent::ALL {
            let is_users_choice = by_user.contains(&agent);
            if !is_users_choice && !by_project.contains(&agent) {
                continue;
            }
            imports.agents.push((agent, is_users_choice));
            if agent == Agent::Roo {
                imports.built_in_modes = modes::built_in(workspace);
            }
            for place in imports.places.find(agent) {
                let mut file = ImportedFile::read(place, workspace)?;
                file.note_redefined_modes(imports.modes());
                file.needs_trust = file.folder.is_some() || !is_users_choice;
                file.trust = if file.needs_trust { Trust::Untrusted } else { Trust::Trusted };
                imports.files.push(file);
            }
        }
        Ok(imports)
    }

    /// Adds the copy of a file as it was trusted, unless the file is still in full force as that.
    pub(crate) fn add_lapsed(&mut self, folder: &ProjectFolder, name: &str, copy: &str) -> Result<(), SetupError> {
        let is_unchanged = |file: &ImportedFile| {
            let is_in_force = file.trust == Trust::Trusted || file.powers.is_empty();
            file.name_in(folder) == Some(name) && is_in_force && encoding_rs::UTF_8.decode(&file.bytes).0 == copy
        };
        let mut places = self.agents.iter().flat_map(|&(agent, _)| self.places.all(agent, ""));
        let place = places.find(|place| place.name == name && place.folder.as_ref() == Some(folder));
        if let Some(place) = place.filter(|_| !self.files.iter().any(is_unchanged)) {
            let mut file = ImportedFile::parse(place, copy.into(), &self.places.workspace)?;
            file.trust = Trust::Lapsed;
            file.notes.clear();
            self.files.push(file);
        }
        Ok(())
    }

    /// The files that are there now.
    pub(crate) fn current(&self) -> impl Iterator<Item = &ImportedFile> {
        self.files.iter().filter(|file| file.trust != Trust::Lapsed)
    }

    fn trusted(&self) -> impl DoubleEndedIterator<Item = &ImportedFile> {
        self.files.iter().filter(|file| file.trust == Trust::Trusted)
    }

    pub(crate) fn mode_names(&self) -> Vec<String> {
        self.modes().map(|mode| mode.slug.clone()).collect()
    }

    /// Every definition of a mode, lowest first.
    fn modes(&self) -> impl Iterator<Item = &Mode> {
        self.built_in_modes.iter().chain(self.files.iter().flat_map(ImportedFile::modes))
    }

    pub(crate) fn policy(&self) -> Vec<PolicyLayer> {
        let permissions: Vec<_> =
            self.files.iter().filter_map(ImportedFile::settings).map(|settings| &settings.permissions).collect();
        let working_folders = self.working_folders();
        let mut layers = Vec::new();
        // A definition replaces those below it only if it is trusted. Otherwise all of them hold.
        let mut modes: Vec<&Mode> = self.built_in_modes.iter().collect();
        for file in &self.files {
            match &file.content {
                Content::Settings(settings) => {
                    layers.push(settings.permissions.layer(file.layer(), &permissions));
                    layers.push(settings.permissions.fence(file.layer(), &working_folders));
                }
                Content::Ignore(ignored) => layers.push(ignored.layer(file.layer())),
                Content::Modes(own) => {
                    modes
                        .retain(|lower| file.trust != Trust::Trusted || own.iter().all(|mode| mode.slug != lower.slug));
                    modes.extend(own);
                }
                Content::McpSettings | Content::ToolFolder | Content::Rules | Content::Unsupported => {}
            }
        }
        layers.extend(modes.into_iter().map(Mode::layer));
        layers
    }

    /// The workspace, and the folders that Claude Code's trusted settings add to it.
    pub(crate) fn working_folders(&self) -> Vec<PathBuf> {
        let workspace = &self.places.workspace;
        let named =
            self.trusted().filter_map(ImportedFile::settings).flat_map(|settings| &settings.permissions.more_folders);
        let real = named.filter_map(|folder| Some(workspace.resolve(folder).ok()?.real().to_owned()));
        real.chain([workspace.root().to_owned()]).collect()
    }

    /// Those of Claude Code's `env`, lowest first.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.trusted().filter_map(ImportedFile::settings).flat_map(|settings| settings.variables.iter().cloned())
    }

    /// All files that are imported, though they may be waiting for trust.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.current().map(|file| file.path.as_path())
    }

    pub(crate) fn hooks(&self) -> Vec<CommandHook> {
        let mut highest_first = self.trusted().rev().filter_map(ImportedFile::settings);
        let are_disabled = highest_first.find_map(|settings| settings.disables_hooks) == Some(true);
        let mut keys = Vec::new();
        let mut hooks = Vec::new();
        for file in &self.files {
            let Some(settings) = file.settings().filter(|settings| !are_disabled || settings.is_managed) else {
                continue;
            };
            for (key, hook) in &settings.hooks {
                let counts = match file.trust {
                    Trust::Trusted => true,
                    Trust::Lapsed => hook.is_guard() && settings.disables_hooks != Some(true),
                    // The user's own guards stay while the config that imported them has lapsed.
                    Trust::Untrusted => {
                        file.folder.is_none() && hook.is_guard() && self.lapsed_agents.contains(&file.agent)
                    }
                };
                // One that two files name runs once.
                if counts && !keys.contains(&key) {
                    keys.push(key);
                    hooks.push(CommandHook {
                        folder: file.folder.as_ref().map(|folder| folder.path.clone()),
                        ..hook.clone()
                    });
                }
            }
        }
        hooks
    }

    /// Each with its bytes as they were hashed.
    pub(crate) fn mcp_settings(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        let files = self.trusted().filter(|file| matches!(file.content, Content::McpSettings));
        files.map(|file| (file.path.as_path(), file.bytes.as_slice()))
    }

    /// The servers of `.mcp.json` that the user has told Claude Code not to start.
    pub(crate) fn rejected_servers(&self) -> impl Iterator<Item = &String> {
        self.files.iter().filter_map(ImportedFile::settings).flat_map(|settings| &settings.rejected_servers)
    }

    pub(crate) fn tool_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.trusted().filter(|file| file.is_tool_folder()).map(|file| &file.path)
    }

    /// What a model could write to lift a guard, or to run code.
    pub(crate) fn guarded_paths(&self) -> Vec<PathBuf> {
        let places = self.agents.iter().flat_map(|&(agent, _)| self.places.all(agent, ""));
        let guarded = places.filter(|place| !matches!(place.kind, Kind::Rules | Kind::Unsupported(_)));
        let mut paths: Vec<PathBuf> = guarded.map(|place| place.path).collect();
        for file in &self.files {
            if let Content::Ignore(ignored) = &file.content {
                paths.extend_from_slice(&ignored.included);
            }
        }
        paths
    }

    pub(crate) fn instructions(&self) -> Instructions {
        // An untrusted project may not have the user's own rules sent to a model.
        let is_withheld = |file: &ImportedFile| file.folder.is_none() && file.trust != Trust::Trusted;
        let has_withheld = |agent| self.files.iter().any(|file| file.agent == agent && is_withheld(file));
        let agents = self.agents.iter().map(|&(agent, _)| (agent, !has_withheld(agent))).collect();
        let files = self.current().filter(|file| !is_withheld(file));
        let modes = self.built_in_modes.iter().chain(files.flat_map(ImportedFile::modes)).cloned().collect();
        Instructions { places: self.places.clone(), agents, modes }
    }

    /// The files that are in force, in full or as far as they tighten.
    pub(crate) fn in_force(&self) -> impl Iterator<Item = &Path> {
        let counts = |file: &&ImportedFile| match file.content {
            Content::Unsupported => false,
            Content::McpSettings | Content::ToolFolder => file.trust == Trust::Trusted,
            _ => true,
        };
        self.current().filter(counts).map(|file| file.path.as_path())
    }

    /// For each start: the guards that cannot be honoured.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.files.iter().flat_map(|file| &file.notes).filter(|note| note.kind == DiagnosticKind::Problem).cloned()
    }

    /// Names the files that wait for trust.
    pub(crate) fn held_back(&self) -> Option<Diagnostic> {
        let waiting = self.files.iter().filter(|file| file.trust == Trust::Untrusted && !file.powers.is_empty());
        let names: Vec<_> =
            waiting.map(|file| self.places.workspace.shorten(&file.path).display().to_string()).collect();
        let start = "these imports are not trusted as they are, so they start nothing and can only tighten policy";
        (!names.is_empty()).then(|| Diagnostic::new(format_args!("{start}: {}", names.join(", "))))
    }

    /// The rest of what is not in force. None of it is a fault, since nothing has to be imported.
    pub(crate) fn left_out(&self) -> Vec<Diagnostic> {
        let notes = self.files.iter().flat_map(|file| &file.notes);
        let mut left_out: Vec<_> = notes.filter(|note| note.kind != DiagnosticKind::Problem).cloned().collect();
        for agent in Agent::ALL.into_iter().filter(|agent| self.agents.iter().all(|(own, _)| own != agent)) {
            for found in self.places.find(agent) {
                if let Kind::Unsupported(what) = found.kind {
                    left_out.push(unsupported(what, &found.path));
                    continue;
                }
                let name = self.places.workspace.shorten(&found.path);
                let line = format!("{} is not in force; add {:?} to `import` to use it", name.display(), agent.name());
                left_out.push(Diagnostic::new(line).of_kind(DiagnosticKind::HeldBack));
            }
        }
        left_out
    }
}
