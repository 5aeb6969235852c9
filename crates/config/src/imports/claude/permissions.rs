//! Claude Code's `permissions`. A rule about files, commands or hosts becomes a rule; one about a tool, its policy.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::Glob;
use serde_json::Value;
use toolcrib_core::{Diagnostic, FileAccess, PathSet, PolicyLayer, Rule, SetupError, ToolPolicy, Verdict, text};

use crate::imports::reading::{remark, strings};

const LISTS: [(&str, Verdict); 3] = [("allow", Verdict::Allow), ("ask", Verdict::Ask), ("deny", Verdict::Deny)];
const MORE_FOLDERS: &str = "additionalDirectories";
const FENCES: [(&str, FileAccess); 2] = [
    ("blockReadsOutsideWorkingDirectories", FileAccess::Read),
    ("blockWritesOutsideWorkingDirectories", FileAccess::Write),
];
const MAX_RULE_CHARS: usize = 80;

#[derive(Default)]
pub(in crate::imports) struct Permissions {
    rules: Vec<(Verdict, Rule)>,
    /// By name or glob.
    tools: Vec<(Verdict, String)>,
    pub(in crate::imports) more_folders: Vec<PathBuf>,
    /// Those of `FENCES` that are on.
    fences: Vec<(&'static str, FileAccess)>,
}

/// All that is not in the working folders.
#[derive(Debug)]
struct Outside {
    folders: Vec<PathBuf>,
    key: &'static str,
}

impl PathSet for Outside {
    fn entry_for(&self, path: &Path) -> Option<&str> {
        self.folders.iter().all(|folder| !path.starts_with(folder)).then_some(self.key)
    }

    /// A program has to read its own installation.
    fn binds_programs(&self) -> bool {
        false
    }

    fn spares_opened_folders(&self) -> bool {
        true
    }
}

enum Meaning {
    Rules(Vec<Rule>),
    Tools(String),
    /// It is about a tool that has no counterpart here, so it leaves nothing unguarded.
    OtherTool,
}

impl Permissions {
    pub(super) fn parse(
        table: &Value,
        path: &Path,
        project_folder: Option<&Path>,
        notes: &mut Vec<Diagnostic>,
    ) -> Result<Self, SetupError> {
        let mut entries = Vec::new();
        for (key, list) in LISTS {
            entries.extend(strings(table, key, path)?.into_iter().map(|entry| (list, entry.trim().to_owned())));
        }
        for folder in strings(table, MORE_FOLDERS, path)? {
            let start = match folder.chars().next() {
                Some('/') => "/",
                Some('~') => "",
                _ => "./",
            };
            entries.push((Verdict::Allow, format!("Read({start}{folder}/**)")));
        }

        let mut permissions = Self::default();
        permissions.fences.extend(FENCES.into_iter().filter(|(key, _)| table[key] == true));
        for folder in strings(table, MORE_FOLDERS, path)? {
            let start = project_folder.filter(|_| !folder.starts_with('~'));
            permissions.more_folders.push(start.unwrap_or(Path::new("")).join(folder));
        }
        let base = path.parent().filter(|_| project_folder.is_none());
        for (list, entry) in entries {
            let name = format!("the {list} rule `{}`", text::clip(&entry, MAX_RULE_CHARS));
            match meaning(&entry, list, base) {
                Ok(Meaning::Rules(rules)) => permissions.rules.extend(rules.into_iter().map(|rule| (list, rule))),
                Ok(Meaning::Tools(pattern)) => permissions.tools.push((list, pattern)),
                Ok(Meaning::OtherTool) => {
                    notes.push(remark(format_args!("{name} is for a tool that is not here"), path))
                }
                Err(why) if list == Verdict::Allow => {
                    notes.push(remark(format_args!("{name} is not in force: {why}"), path))
                }
                Err(why) => notes.push(Diagnostic::new(format_args!("{name} is not in force: {why}")).at(path, None)),
            }
        }
        for key in table.as_object().into_iter().flat_map(|table| table.keys()) {
            if key != MORE_FOLDERS
                && LISTS.iter().all(|(list, _)| list != key)
                && FENCES.iter().all(|(fence, _)| fence != key)
            {
                notes.push(remark(format_args!("`permissions.{key}` is not imported"), path));
            }
        }
        Ok(permissions)
    }

    pub(in crate::imports) fn layer(&self, empty: PolicyLayer, of_all_files: &[&Self]) -> PolicyLayer {
        let mut layer = empty.keeping_guards();
        for (list, rule) in self.rules.iter().cloned() {
            layer = match list {
                Verdict::Allow => layer.allow(rule),
                Verdict::Ask => layer.ask(rule),
                Verdict::Deny => layer.deny(rule),
            };
        }
        for (list, pattern) in &self.tools {
            layer = match list {
                // With us the more specific entry would win. With Claude Code, `ask` does.
                Verdict::Allow if of_all_files.iter().any(|each| each.asks_for(pattern)) => continue,
                Verdict::Allow => layer.tool(as_glob(pattern).as_str(), ToolPolicy::auto_approve()),
                Verdict::Ask => layer.tool(pattern, ToolPolicy::ask()),
                Verdict::Deny => layer.tool(pattern, ToolPolicy::disabled()),
            };
        }
        layer
    }

    /// Denies what lies outside `working_folders`, if it says so.
    pub(in crate::imports) fn fence(&self, mut layer: PolicyLayer, working_folders: &[PathBuf]) -> PolicyLayer {
        for &(key, access) in &self.fences {
            layer = layer.deny(Rule::of_set(key, access, Arc::new(Outside { folders: working_folders.to_vec(), key })));
        }
        layer
    }

    fn asks_for(&self, tools: &str) -> bool {
        let covers = |pattern: &str| Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(tools));
        self.tools.iter().any(|(list, pattern)| *list == Verdict::Ask && covers(pattern))
    }

    pub(super) fn powers(&self) -> Vec<String> {
        let rules = self.rules.iter().filter(|(list, _)| *list == Verdict::Allow);
        let tools = self.tools.iter().filter(|(list, _)| *list == Verdict::Allow);
        let rules = rules.map(|(_, rule)| format!("allow {rule}"));
        let folders = self.more_folders.iter().map(|folder| format!("change files in {}", folder.display()));
        rules.chain(tools.map(|(_, name)| format!("run {name} unasked"))).chain(folders).collect()
    }
}

/// `Bash` and `git push:*` for `Bash(git push:*)`.
pub(super) fn split(entry: &str) -> (&str, Option<&str>) {
    match entry.strip_suffix(')').and_then(|entry| entry.split_once('(')) {
        Some((tool, inside)) => (tool.trim(), Some(inside.trim()).filter(|inside| !matches!(*inside, "" | "*"))),
        None => (entry, None),
    }
}

/// `base` is the folder that a path with one leading slash starts from, if that is not the workspace.
fn meaning(entry: &str, list: Verdict, base: Option<&Path>) -> Result<Meaning, String> {
    let rules = |texts: &[String]| {
        let rules: Result<Vec<Rule>, SetupError> = texts.iter().map(|text| text.parse()).collect();
        rules.map(Meaning::Rules).map_err(|error| error.to_string())
    };
    let tool = |name: &str| Ok(Meaning::Tools(name.to_owned()));
    match split(entry) {
        ("Bash", None) => rules(&["Bash".into()]),
        ("Bash" | "WebFetch", Some(_)) => rules(&[entry.to_owned()]),
        (name @ ("Read" | "Edit" | "Write"), None) => rules(&[name.to_owned()]),
        ("MultiEdit", None) => rules(&["Edit".into()]),
        ("NotebookEdit", None) if list != Verdict::Allow => rules(&["Edit(*.ipynb)".into()]),
        ("Read" | "Grep" | "Glob", Some(glob)) => rules(&path_rules("Read", glob, list, base)),
        ("LS", Some(glob)) if list != Verdict::Allow => rules(&path_rules("Read", glob, list, base)),
        ("Write", Some(glob)) => rules(&path_rules("Write", glob, list, base)),
        ("Edit" | "MultiEdit" | "NotebookEdit", Some(glob)) => rules(&path_rules("Edit", glob, list, base)),
        ("Grep" | "Glob", None) => tool("search_codebase"),
        ("WebFetch", None) => tool("fetch_web_content"),
        ("Skill", None) => tool("skills"),
        ("AskUserQuestion", None) => tool("ask_question"),
        ("*", None) if list != Verdict::Allow => tool("*"),
        (name, None) if let Some(name) = name.strip_prefix("mcp__") => Ok(Meaning::Tools(bridged_tools(name))),
        (name, Some(_)) if name == "Skill" || name.starts_with("mcp__") => {
            Err("no rule here can match that tool's arguments".into())
        }
        (name, _) if is_other_tool(name) => Ok(Meaning::OtherTool),
        _ => Err("it is not of the form `Tool` or `Tool(pattern)`".into()),
    }
}

fn is_other_tool(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase()) && name.chars().all(|c| c.is_ascii_alphanumeric())
}

fn path_rules(kind: &str, glob: &str, list: Verdict, base: Option<&Path>) -> Vec<String> {
    let as_written = format!("{kind}({glob})");
    let Some(base) = base.filter(|_| glob.starts_with('/') && !glob.starts_with("//")) else { return vec![as_written] };
    let from_base = format!("{kind}(/{}{glob})", globset::escape(&base.to_string_lossy()));
    // Who denies `/secrets` in their own settings most often means the project's, or the full path.
    if list == Verdict::Allow { vec![from_base] } else { vec![from_base, as_written] }
}

/// `s__pa[y]` for `s__pay`. An exact name would outrank a tool's own demand for approval, and no glob does.
fn as_glob(tools: &str) -> String {
    let mut start = tools.to_owned();
    match start.pop() {
        Some(last) if !tools.contains('*') => format!("{start}[{last}]"),
        _ => tools.to_owned(),
    }
}

/// Our pattern for `server`, `server__*` or `server__tool`.
fn bridged_tools(name: &str) -> String {
    let clean = |c: char| if c.is_ascii_alphanumeric() || c == '-' || c == '*' { c } else { '_' };
    let name: String = name.to_lowercase().chars().map(clean).collect();
    if name.contains("__") { name } else { format!("{name}__*") }
}
