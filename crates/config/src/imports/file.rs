//! One file or folder of another agent's, as it was read.

use std::path::PathBuf;
use std::sync::Arc;

use toolcrib_core::{Diagnostic, PolicyLayer, ProjectFolder, SetupError, Workspace};

use super::claude::Settings;
use super::ignore_file::IgnoreFile;
use super::modes::{self, Mode};
use super::places::{Agent, Kind, Place};
use super::reading::unsupported;
use crate::file::read_bytes;
use crate::trust::Trust;

pub(crate) struct ImportedFile {
    pub(crate) agent: Agent,
    pub(crate) path: PathBuf,
    /// As the agent's list has it.
    name: &'static str,
    /// It is `None` outside the project.
    pub(crate) folder: Option<ProjectFolder>,
    /// What trust is given for. A folder has none, so that its tools can be worked on.
    pub(crate) bytes: Vec<u8>,
    pub(super) content: Content,
    /// What it does only when it is trusted, as lines that complete "it may …".
    pub(crate) powers: Vec<String>,
    /// What in it is not honoured.
    pub(super) notes: Vec<Diagnostic>,
    /// It comes with the project, or only the project asks for it.
    pub(crate) needs_trust: bool,
    pub(crate) trust: Trust,
}

pub(super) enum Content {
    Settings(Settings),
    Ignore(Arc<IgnoreFile>),
    Modes(Vec<Mode>),
    McpSettings,
    ToolFolder,
    /// These are read when a prompt is made.
    Rules,
    Unsupported,
}

impl ImportedFile {
    pub(super) fn read(place: Place, workspace: &Workspace) -> Result<Self, SetupError> {
        let bytes = match place.kind {
            Kind::Settings | Kind::Ignore | Kind::Modes | Kind::McpSettings => read_bytes(&place.path)?,
            Kind::ToolFolder | Kind::Rules | Kind::Unsupported(_) => Vec::new(),
        };
        Self::parse(place, bytes, workspace)
    }

    pub(super) fn parse(place: Place, bytes: Vec<u8>, workspace: &Workspace) -> Result<Self, SetupError> {
        let Place { agent, kind, name, path, folder } = place;
        let project_folder = folder.as_ref().map(|folder| folder.path.as_path());
        // The paths in a project's file start at its own folder.
        let workspace = &Workspace::new(project_folder.unwrap_or(workspace.root()), workspace.home())?;
        let text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
        let mut notes = Vec::new();
        let content = match kind {
            Kind::Settings => Content::Settings(Settings::parse(&text, &path, project_folder, &mut notes)?),
            Kind::Ignore => Content::Ignore(Arc::new(IgnoreFile::parse(&text, &path, workspace, &mut notes)?)),
            Kind::Modes => Content::Modes(modes::parse(&text, &path, workspace, &mut notes)?),
            Kind::McpSettings => Content::McpSettings,
            Kind::ToolFolder => Content::ToolFolder,
            Kind::Rules => Content::Rules,
            Kind::Unsupported(what) => {
                notes.push(unsupported(what, &path));
                Content::Unsupported
            }
        };
        let powers = match &content {
            Content::Settings(settings) => settings.powers(),
            Content::McpSettings => vec!["start MCP servers".into()],
            Content::ToolFolder => vec!["run custom tools and plugins".into()],
            Content::Rules if folder.is_none() => vec!["give the model your own rules".into()],
            _ => Vec::new(),
        };
        Ok(Self {
            agent,
            path,
            name,
            folder,
            bytes,
            content,
            powers,
            notes,
            needs_trust: true,
            trust: Trust::Untrusted,
        })
    }

    /// Its name, if it is a file of this folder.
    pub(crate) fn name_in(&self, folder: &ProjectFolder) -> Option<&'static str> {
        (self.folder.as_ref() == Some(folder)).then_some(self.name)
    }

    pub(crate) fn is_tool_folder(&self) -> bool {
        matches!(self.content, Content::ToolFolder)
    }

    pub(crate) fn can_set_limits(&self) -> bool {
        matches!(self.content, Content::Settings(_) | Content::Ignore(_) | Content::Modes(_))
    }

    /// An empty layer for its rules.
    pub(super) fn layer(&self) -> PolicyLayer {
        self.trust.layer(&self.path, self.folder.as_ref().map(|folder| folder.path.as_path()))
    }

    /// A new mode only takes tools away. One that replaces another may give them back.
    pub(super) fn note_redefined_modes<'a>(&mut self, lower_modes: impl Iterator<Item = &'a Mode>) {
        for lower in lower_modes {
            if self.modes().iter().any(|mode| mode.slug == lower.slug) {
                self.powers.push(format!("redefine the mode {}", lower.slug));
            }
        }
    }

    pub(super) fn modes(&self) -> &[Mode] {
        match &self.content {
            Content::Modes(modes) => modes,
            _ => &[],
        }
    }

    pub(super) fn settings(&self) -> Option<&Settings> {
        match &self.content {
            Content::Settings(settings) => Some(settings),
            _ => None,
        }
    }
}
