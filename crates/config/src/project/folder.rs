//! One folder's own config, MCP settings and custom tools, and how far the user trusts them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use toolcrib_core::{ProjectFolder, SetupError, Workspace};

use crate::file::{ConfigFile, read_bytes};
use crate::imports::ImportedFile;
use crate::trust::{Record, Trust, version_1};

pub(crate) const CONFIG: &str = ".toolcrib/config.toml";
pub(crate) const MCP_SETTINGS: &str = ".toolcrib/mcp.json";
/// Lowest first.
pub(crate) const TOOL_FOLDERS: [&str; 2] = [".roo/tools", ".toolcrib/tools"];
const SCRIPT_EXTENSIONS: [&str; 8] = ["lua", "luau", "ts", "mts", "cts", "js", "mjs", "cjs"];

pub(crate) struct FolderSettings {
    pub(crate) folder: ProjectFolder,
    pub(crate) config: Option<ConfigFile>,
    /// The config as it was trusted, if that trust is gone.
    pub(crate) lapsed_config: Option<ConfigFile>,
    /// The files that trust is given for, by their names in the folder. What is used is what was hashed.
    pub(crate) files: BTreeMap<PathBuf, Vec<u8>>,
    /// What the user trusted here, or else in the main worktree.
    pub(crate) record: Option<Record>,
    /// By the user's list, for this once, or through the folder above.
    pub(crate) is_trusted: bool,
}

impl FolderSettings {
    /// `mcp_settings` are the files that the user's own config names.
    pub(super) fn read(
        folder: ProjectFolder,
        mut mcp_settings: Vec<PathBuf>,
        records: &BTreeMap<String, Record>,
        workspace: &Workspace,
    ) -> Result<Self, SetupError> {
        let record =
            [&folder.path, folder.main_path()].iter().find_map(|path| records.get(&*path.to_string_lossy())).cloned();
        let mut settings =
            Self { folder, config: None, lapsed_config: None, files: BTreeMap::new(), record, is_trusted: false };
        settings.read_file(CONFIG.into())?;
        if let Some(bytes) = settings.files.get(Path::new(CONFIG)) {
            let file = settings.parse(&settings.folder.join(CONFIG), bytes, Trust::Untrusted)?;
            mcp_settings.extend_from_slice(&file.config.mcp.settings);
            settings.config = Some(file);
        }
        mcp_settings.push(MCP_SETTINGS.into());
        for path in mcp_settings {
            if let Some(name) = settings.name_of(&path, workspace) {
                settings.read_file(name)?;
            }
        }
        Ok(settings)
    }

    fn parse(&self, path: &Path, bytes: &[u8], trust: Trust) -> Result<ConfigFile, SetupError> {
        Ok(ConfigFile { folder: Some(self.folder.path.clone()), trust, ..ConfigFile::parse(path, bytes)? })
    }

    fn read_file(&mut self, name: PathBuf) -> Result<(), SetupError> {
        let path = self.folder.join(&name);
        if !self.files.contains_key(&name) && path.symlink_metadata().is_ok() {
            self.files.insert(name, read_bytes(&path)?);
        }
        Ok(())
    }

    /// The name in this folder of a path that is in it, or leads into it.
    pub(crate) fn name_of(&self, path: &Path, workspace: &Workspace) -> Option<PathBuf> {
        let root = &self.folder.path;
        let absolute = match path.strip_prefix("~") {
            Ok(in_home) => workspace.home()?.join(in_home),
            Err(_) => root.join(path),
        };
        let real = || Some(workspace.resolve(&absolute).ok()?.real().strip_prefix(root).ok()?.to_owned());
        let as_named = absolute.strip_prefix(root).ok().filter(|_| !path.starts_with("~"));
        as_named.map(Path::to_owned).or_else(real)
    }

    /// Puts its config in full force, or else brings back the limits that it had.
    pub(super) fn set_trusted(&mut self, is_trusted: bool) -> Result<(), SetupError> {
        self.is_trusted = is_trusted;
        let copy = self.record.as_ref().and_then(|record| record.copies.get(CONFIG));
        if is_trusted {
            self.config.iter_mut().for_each(|file| file.trust = Trust::Trusted);
        } else if let Some(copy) = copy {
            self.lapsed_config = Some(self.parse(&self.folder.join(CONFIG), copy.as_bytes(), Trust::Lapsed)?);
        }
        Ok(())
    }

    /// Whether the user trusted its config and MCP settings as they are.
    pub(super) fn matches_record(&self) -> bool {
        let Some(record) = &self.record else { return false };
        if let Some(hash) = &record.version_1_hash {
            return *hash == version_1::hash(&self.files);
        }
        let has_lost_config = record.hashes.contains_key(CONFIG) && self.config.is_none();
        !has_lost_config && self.files.iter().all(|(name, bytes)| record.covers(&name.to_string_lossy(), bytes))
    }

    /// Whether an imported file is this folder's, and was trusted as it is.
    pub(super) fn has_on_record(&self, file: &ImportedFile) -> bool {
        let record = self.record.as_ref().zip(file.name_in(&self.folder));
        record.is_some_and(|(record, name)| record.covers(name, &file.bytes))
    }

    /// The plugins that guarded calls when it was trusted, where they would be loaded from.
    pub(super) fn recorded_guards_but(&self, loaded: Vec<String>) -> impl Iterator<Item = PathBuf> {
        let names = self.record.iter().flat_map(|record| &record.guards);
        let names = names.filter(move |name| !loaded.contains(name)).map(Path::new);
        // A linked worktree takes a whole folder from the main one, and never a single script.
        names.filter_map(|name| Some(self.folder.join(name.parent()?).join(name.file_name()?)))
    }

    /// The lapsed one first.
    pub(crate) fn configs(&self) -> impl Iterator<Item = &ConfigFile> {
        self.lapsed_config.iter().chain(&self.config)
    }

    pub(super) fn mcp_files(&self) -> impl Iterator<Item = PathBuf> {
        self.files.keys().filter(|name| *name != Path::new(CONFIG)).map(|name| self.folder.join(name))
    }

    pub(super) fn tool_files(&self) -> Vec<PathBuf> {
        let entries = TOOL_FOLDERS.iter().flat_map(|name| fs::read_dir(self.folder.join(name))).flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        files.retain(|path| is_script(path) || may_hold_plugins(path));
        files.sort();
        files
    }
}

fn is_script(path: &Path) -> bool {
    let Some(extension) = path.extension() else { return false };
    SCRIPT_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Cline's plugins may have folders of their own, inside a tool folder.
fn may_hold_plugins(folder: &Path) -> bool {
    folder.ends_with("_installed")
        || ["package.json", "index.ts", "index.js"].iter().any(|name| folder.join(name).exists())
}
