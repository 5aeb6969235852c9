//! Reading and writing files, as `read_files` and `editor`.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};
use toolcrib_core::{Arguments, Context, Effect, Prepared, ResolvedPath, ToolError, ToolSpec, async_trait, blocking};
use toolcrib_host::{Actions, Draft};

use super::{Operation, Raw, RawError, path_at, path_to_text};

const MAX_FILE_BYTES: u64 = 64 << 20;
const READ_PATH: &str = "/files/0/path";

/// A file or a folder.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// The last part of its path.
    pub name: String,
    /// What it is, or what its symlink leads to.
    pub kind: EntryKind,
    /// In bytes, of the same.
    pub size: u64,
    /// Whether it is a symlink.
    pub is_symlink: bool,
}

/// What an [`Entry`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Directory,
    /// A pipe, a socket, a device, or a symlink that leads nowhere.
    Other,
}

impl Raw {
    /// The bytes of a regular file of up to 64 MB, with stand-ins for secrets.
    pub async fn read(&self, path: &str) -> Result<Vec<u8>, RawError> {
        Ok(self.perform(Read, reading(path)).await?.0)
    }

    /// What is at a path.
    pub async fn stat(&self, path: &str) -> Result<Entry, RawError> {
        Ok(self.perform(Look(stat), reading(path)).await?.0)
    }

    /// The entries of a folder that may be read, by name.
    pub async fn list(&self, path: &str) -> Result<Vec<Entry>, RawError> {
        Ok(self.perform(Look(list), reading(path)).await?.0)
    }

    /// Replaces a file, or creates it with its folders. A stand-in that was read from it becomes its secret again.
    pub async fn write(&self, path: &str, bytes: Vec<u8>) -> Result<(), RawError> {
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(RawError::Io(too_large()));
        }
        let arguments = json!({"path": path, "new_text": String::from_utf8_lossy(&bytes), "overwrite": true});
        self.perform(Write(bytes), arguments).await.map(drop)
    }
}

fn reading(path: &str) -> Value {
    json!({"files": [{"path": path}]})
}

fn read_spec() -> ToolSpec {
    ToolSpec::new("read_files", "").read_only().quick_to_judge()
}

struct Read;

#[async_trait]
impl Operation for Read {
    type Value = Vec<u8>;

    fn spec() -> ToolSpec {
        read_spec()
    }

    fn effects(&self, arguments: &Arguments, cx: &Context) -> Result<Vec<Effect>, ToolError> {
        Ok(vec![Effect::Read(path_at(READ_PATH, arguments, cx)?)])
    }

    async fn perform(&self, arguments: &Arguments, cx: &Context) -> Result<Vec<u8>, RawError> {
        let file = path_at(READ_PATH, arguments, cx)?;
        if let Some(cause) = obstacle(&file) {
            return Err(RawError::at(&file, cause));
        }
        let (bytes, cx) = (Actions::of(cx).read(&file).await?, cx.clone());
        Ok(blocking(move || Ok(cx.secrets().show(file.real(), &bytes).into_owned())).await?)
    }
}

/// Looks at a path without opening it.
struct Look<T>(fn(&ResolvedPath, &Context) -> io::Result<T>);

#[async_trait]
impl<T: Send + 'static> Operation for Look<T> {
    type Value = T;

    fn spec() -> ToolSpec {
        read_spec()
    }

    fn effects(&self, arguments: &Arguments, cx: &Context) -> Result<Vec<Effect>, ToolError> {
        Read.effects(arguments, cx)
    }

    async fn perform(&self, arguments: &Arguments, cx: &Context) -> Result<T, RawError> {
        let (look, path, cx) = (self.0, path_at(READ_PATH, arguments, cx)?, cx.clone());
        blocking(move || Ok(look(&path, &cx).map_err(|error| RawError::at(&path, error)))).await?
    }
}

fn stat(path: &ResolvedPath, _: &Context) -> io::Result<Entry> {
    let named = path.unfollowed();
    Ok(Entry::new(named.real(), Some(fs::metadata(path.real())?), named.real().is_symlink()))
}

fn list(folder: &ResolvedPath, cx: &Context) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder.real())? {
        let entry = entry?;
        let (path, is_symlink) = (entry.path(), entry.file_type()?.is_symlink());
        if !cx.may_read(folder.descend(entry.file_name().as_ref())) {
            continue;
        }
        // Policy has not yet seen where a link leads.
        let may_follow = !is_symlink || cx.resolve(&path).is_ok_and(|target| cx.may_read(target));
        entries.push(Entry::new(&path, may_follow.then(|| fs::metadata(&path).ok()).flatten(), is_symlink));
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

impl Entry {
    fn new(path: &Path, target: Option<Metadata>, is_symlink: bool) -> Self {
        let kind = match &target {
            Some(target) if target.is_file() => EntryKind::File,
            Some(target) if target.is_dir() => EntryKind::Directory,
            _ => EntryKind::Other,
        };
        let name = path_to_text(Path::new(path.file_name().unwrap_or_default()));
        Self { name, kind, size: target.map_or(0, |target| target.len()), is_symlink }
    }
}

struct Write(Vec<u8>);

impl Write {
    fn stage(
        &self,
        arguments: &Arguments,
        file: &ResolvedPath,
    ) -> impl FnOnce(&mut Draft) -> Result<(), ToolError> + Send + use<> {
        // Hooks see the bytes as text. Unless one has changed that text, the bytes stay exact.
        let bytes = match arguments.json()["new_text"].as_str() {
            Some(changed) if changed != String::from_utf8_lossy(&self.0) => changed.into(),
            _ => self.0.clone(),
        };
        let file = file.clone();
        move |draft| draft.write(&file, bytes)
    }
}

#[async_trait]
impl Operation for Write {
    type Value = ();

    fn spec() -> ToolSpec {
        ToolSpec::new("editor", "").edits_files()
    }

    fn effects(&self, arguments: &Arguments, cx: &Context) -> Result<Vec<Effect>, ToolError> {
        let file = path_at("/path", arguments, cx)?;
        Ok(vec![Effect::Read(file.clone()), Effect::Write(file)])
    }

    async fn prepare(&self, arguments: &Arguments, cx: &Context) -> Result<Prepared, ToolError> {
        let file = path_at("/path", arguments, cx)?;
        Actions::of(cx).preview([file.clone()], self.stage(arguments, &file)).await
    }

    async fn perform(&self, arguments: &Arguments, cx: &Context) -> Result<(), RawError> {
        let file = path_at("/path", arguments, cx)?;
        let Err(error) = Actions::of(cx).edit([file.clone()], self.stage(arguments, &file)).await else {
            return Ok(());
        };
        let is_read_only = fs::metadata(file.real()).is_ok_and(|found| found.permissions().readonly());
        let cause = obstacle(&file).filter(|cause| cause.kind() != ErrorKind::NotFound);
        let cause = cause.or(is_read_only.then(|| ErrorKind::PermissionDenied.into()));
        Err(cause.map_or(error.into(), |cause| RawError::at(&file, cause)))
    }
}

/// Why a file cannot be read, as the system would say it. `Actions` gives only a sentence.
fn obstacle(file: &ResolvedPath) -> Option<io::Error> {
    match fs::metadata(file.real()) {
        Err(error) => Some(error),
        Ok(found) if found.is_dir() => Some(ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => Some(io::Error::new(ErrorKind::Unsupported, "not a regular file")),
        Ok(found) if found.len() > MAX_FILE_BYTES => Some(too_large()),
        Ok(_) => fs::File::open(file.real()).err(),
    }
}

fn too_large() -> io::Error {
    io::Error::new(ErrorKind::FileTooLarge, format!("a file holds at most {} MB", MAX_FILE_BYTES >> 20))
}
