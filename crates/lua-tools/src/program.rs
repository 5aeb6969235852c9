//! A script and the modules that it requires, compiled.
//!
//! Each call runs the script afresh, so it is compiled once and kept as bytecode. `require` reaches only files in the
//! tool's folder, or beside a script that is a link.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use mlua::chunk::{ChunkMode, Compiler};
use mlua::{Function, Lua, Table};
use parking_lot::{Mutex, MutexGuard};
use toolcrib_core::ToolError;
use toolcrib_fs::watch::Inputs;
use toolcrib_scripts::read_text;

pub(crate) const EXTENSIONS: [&str; 2] = ["lua", "luau"];

/// What was read while the script loaded is kept, so that this version outlives a change to its files. A module that
/// only a call requires is read by that call.
///
/// Files are named from the folder, as error messages show them.
pub(crate) struct Program {
    folder: PathBuf,
    parts: Mutex<Parts>,
}

#[derive(Default)]
struct Parts {
    /// `Some` while the script loads.
    inputs: Option<Inputs>,
    located: HashMap<(String, String), String>,
    bytecode: HashMap<String, Vec<u8>>,
}

impl Program {
    pub(crate) fn loading(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            parts: Mutex::new(Parts { inputs: Some(Inputs::start()), ..Parts::default() }),
        }
    }

    pub(crate) fn of_text(name: &str, text: &str) -> Result<Self, ToolError> {
        let parts = Parts { bytecode: [(name.to_owned(), compile(name, text)?)].into(), ..Parts::default() };
        Ok(Self { folder: PathBuf::new(), parts: Mutex::new(parts) })
    }

    /// Ends the loading, and gives the files that it looked at.
    pub(crate) fn finish(&self) -> Inputs {
        self.parts().inputs.take().unwrap_or_else(Inputs::start)
    }

    fn parts(&self) -> MutexGuard<'_, Parts> {
        self.parts.lock()
    }

    /// The file that `require(name)` means in the file `from`.
    pub(crate) fn locate(&self, from: &str, name: &str) -> Result<String, ToolError> {
        let mut parts = self.parts();
        let key = (from.to_owned(), name.to_owned());
        if let Some(file) = parts.located.get(&key) {
            return Ok(file.clone());
        }
        let refuse = |why: &str| ToolError::failed(format_args!("cannot require `{name}`: {why}"));
        if !name.starts_with("./") && !name.starts_with("../") {
            return Err(refuse("a module is `toolcrib`, or a path that starts with ./ or ../"));
        }
        let outside = || refuse("it is outside the tool's folder");
        let stem = within(&Path::new(from).with_file_name(name)).ok_or_else(outside)?;
        let exists = |file: &String| {
            if let Some(inputs) = &mut parts.inputs {
                inputs.add(self.folder.join(file));
            }
            self.folder.join(file).is_file()
        };
        let file = candidates(&stem).into_iter().find(exists).ok_or_else(|| refuse("there is no such file"))?;
        // The script itself may be a link, and then its modules may be links to the files beside it.
        let module = self.folder.join(&file).canonicalize()?;
        let beside = self.folder.join(from).canonicalize()?.with_file_name("");
        if !module.starts_with(self.folder.canonicalize()?) && !module.starts_with(beside) {
            return Err(outside());
        }
        if parts.inputs.is_some() {
            parts.located.insert(key, file.clone());
        }
        Ok(file)
    }

    pub(crate) fn chunk(&self, lua: &Lua, file: &str, globals: Table) -> Result<Function, ToolError> {
        let load = |bytecode: &[u8]| {
            Ok(lua
                .load(bytecode)
                .set_name(format!("={file}"))
                .set_mode(ChunkMode::Binary)
                .set_environment(globals)
                .into_function()?)
        };
        let mut parts = self.parts();
        if let Some(bytecode) = parts.bytecode.get(file) {
            return load(bytecode);
        }
        if let Some(inputs) = &mut parts.inputs {
            inputs.add(self.folder.join(file));
        }
        let text =
            read_text(&self.folder.join(file)).map_err(|error| ToolError::failed(format_args!("{file}: {error}")))?;
        let bytecode = compile(file, &text)?;
        if parts.inputs.is_some() {
            parts.bytecode.insert(file.to_owned(), bytecode.clone());
        }
        load(&bytecode)
    }
}

/// The files that a module's path may mean, in the order to try them.
fn candidates(stem: &str) -> Vec<String> {
    if EXTENSIONS.iter().any(|extension| Path::new(stem).extension() == Some(extension.as_ref())) {
        return vec![stem.to_owned()];
    }
    let mut files = Vec::new();
    for extension in EXTENSIONS {
        files.push(format!("{stem}.{extension}"));
        files.push(format!("{stem}/init.{extension}"));
    }
    files
}

fn compile(file: &str, text: &str) -> Result<Vec<u8>, ToolError> {
    let text = text.strip_prefix("#!").map_or(text.into(), |rest| std::borrow::Cow::from(format!("--{rest}")));
    Compiler::new().compile(text.as_bytes()).map_err(|error| match error {
        mlua::Error::SyntaxError { message, .. } => ToolError::failed(format_args!("{file}:{message}")),
        other => other.into(),
    })
}

/// The path without `.` and `..`, unless it leaves the folder.
fn within(path: &Path) -> Option<String> {
    let mut names = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => names.push(name.to_str()?),
            Component::ParentDir => drop(names.pop()?),
            _ => {}
        }
    }
    Some(names.join("/")).filter(|path| !path.is_empty())
}
