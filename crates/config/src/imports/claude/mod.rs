//! Claude Code's settings files, of which we take `permissions`, `env` and the hooks for tools.

mod hooks;
mod permissions;

use std::path::Path;

use jsonc_parser::ParseOptions;
use serde::Deserialize;
use serde_json::Value;
use toolcrib_core::{Diagnostic, SetupError};

use self::permissions::Permissions;
use super::reading::{broken, remark, strings};
use crate::hooks::CommandHook;
use crate::variables::{VariableName, VariableValue};

/// Keys that bear on what tools can do, and are not imported.
const OTHER_KEYS: [&str; 2] = ["sandbox", "enabledMcpjsonServers"];
/// These are not imported either, and they forbid the very things that an import starts.
const RESTRICTIONS: [&str; 4] =
    ["allowedMcpServers", "deniedMcpServers", "allowManagedHooksOnly", "allowManagedPermissionRulesOnly"];
const OWN_VARIABLES: [&str; 3] = ["ANTHROPIC_", "CLAUDE_CODE_", "AWS_BEARER_TOKEN_BEDROCK"];

pub(super) struct Settings {
    pub(super) permissions: Permissions,
    /// Each with a key that equal hooks share.
    pub(super) hooks: Vec<(String, CommandHook)>,
    pub(super) disables_hooks: Option<bool>,
    /// It is the administrator's, whose hooks stay on.
    pub(super) is_managed: bool,
    pub(super) rejected_servers: Vec<String>,
    pub(super) variables: Vec<(String, String)>,
}

impl Settings {
    pub(super) fn parse(
        text: &str,
        path: &Path,
        project_folder: Option<&Path>,
        notes: &mut Vec<Diagnostic>,
    ) -> Result<Self, SetupError> {
        // The message quotes nothing from the file, which may hold keys.
        let root = jsonc_parser::parse_to_serde_value::<Value>(text, &ParseOptions::default()).map_err(|error| {
            broken(format_args!("not valid JSON: {}", error.kind()), path, Some(error.line_display()))
        })?;
        for (name, table) in [("the file", &root), ("`permissions`", &root["permissions"]), ("`hooks`", &root["hooks"])]
        {
            if !table.is_null() && !table.is_object() {
                return Err(broken(format_args!("{name} must be a JSON object"), path, None));
            }
        }
        for key in OTHER_KEYS.iter().filter(|key| root.get(key).is_some()) {
            notes.push(remark(format_args!("`{key}` is not imported"), path));
        }
        for key in RESTRICTIONS.into_iter().filter(|&key| root.get(key).is_some_and(|value| *value != false)) {
            notes.push(Diagnostic::new(format_args!("`{key}` is not in force")).at(path, None));
        }
        let rejected_servers = strings(&root, "disabledMcpjsonServers", path)?;
        Ok(Self {
            permissions: Permissions::parse(&root["permissions"], path, project_folder, notes)?,
            hooks: hooks::parse(&root["hooks"], path, notes),
            disables_hooks: root["disableAllHooks"].as_bool(),
            is_managed: path.ends_with("managed-settings.json")
                || path.parent().is_some_and(|folder| folder.ends_with("managed-settings.d")),
            rejected_servers: rejected_servers.into_iter().map(str::to_owned).collect(),
            variables: variables(&root["env"], path, notes),
        })
    }

    /// What it does only when it is trusted.
    pub(super) fn powers(&self) -> Vec<String> {
        let mut powers = self.permissions.powers();
        powers.extend(self.hooks.iter().map(|(_, hook)| hook.power()));
        powers.extend(self.variables.iter().map(|(name, value)| format!("set {name}={value} for commands")));
        if let Some(are_disabled) = self.disables_hooks {
            powers.push(format!("turn Claude Code's hooks {}", if are_disabled { "off" } else { "on" }));
        }
        powers
    }
}

fn variables(table: &Value, path: &Path, notes: &mut Vec<Diagnostic>) -> Vec<(String, String)> {
    if !table.is_null() && !table.is_object() {
        notes.push(remark("`env` is not imported: it must be a JSON object", path));
    }
    let mut variables = Vec::new();
    for (name, value) in table.as_object().into_iter().flatten() {
        let value = VariableValue::deserialize(value).map(|value| value.written());
        match (VariableName::try_from(name.clone()), value) {
            // Its provider's key is among these.
            _ if OWN_VARIABLES.iter().any(|start| name.starts_with(start)) => {
                notes.push(remark(format_args!("`env.{name}` is for Claude Code itself, and is not imported"), path));
            }
            (Ok(name), Ok(value)) if !value.contains('\0') => variables.push((name.0, value)),
            _ => notes.push(remark(format_args!("`env.{name}` is not imported: it is no valid variable"), path)),
        }
    }
    variables
}
