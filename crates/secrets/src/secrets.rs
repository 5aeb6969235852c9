//! The secrets of one project.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt};

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

use crate::env_files::EnvFiles;
use crate::finder::{Finder, splice};
use crate::memory::Memory;
use crate::table::Table;
use crate::text::Text;
use crate::{Secrecy, dotenv};

/// The secrets that are known. Clones share them.
///
/// A value that is short or common, such as `postgres`, is masked only where its own file is shown. Any other is masked
/// everywhere, with its base64 and URL-encoded forms.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Shared>);

/// Locks are taken in the order of the fields.
#[derive(Default)]
struct Shared {
    files: Mutex<EnvFiles>,
    memory: Mutex<Option<Memory>>,
    warning: Mutex<Option<String>>,
    table: Mutex<Table>,
    /// The values that it was told of. They wait for the first need, and until the files have had the plain stand-ins.
    told: Mutex<Vec<(String, String)>>,
}

impl Secrets {
    /// Those in this process's environment, and in the `.env` files under a folder, which [`refresh`](Self::refresh) reads.
    pub fn of_project(root: impl Into<PathBuf>) -> Self {
        let secrets = Self(Arc::new(Shared { files: Mutex::new(EnvFiles::under(root.into())), ..Shared::default() }));
        for (name, value) in env::vars_os() {
            secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        secrets
    }

    /// Adds the value of a variable, if that is surely a secret.
    pub fn add_variable(&self, name: &str, value: &str) {
        if Secrecy::of(name, value) == Secrecy::Secret {
            self.add(name, value);
        }
    }

    /// Adds this file, if it is a `.env` file. That is for one which a search would pass over.
    pub fn add_file(&self, file: &Path) {
        if dotenv::is_env_file(file) {
            self.0.files.lock().add_file(file);
            self.refresh();
        }
    }

    /// Adds the `.env` files directly inside another folder.
    pub fn add_folder(&self, folder: impl Into<PathBuf>) {
        self.0.files.lock().add_folder(folder.into());
    }

    /// Lets it hear of new `.env` files at once, if `root` is its project's.
    ///
    /// `follower` shows its visitor each relative path that is new since it last gave `true`, or else gives `false`.
    pub fn follow(&self, root: &Path, follower: impl FnMut(&mut dyn FnMut(&Path)) -> bool + Send + 'static) {
        self.0.files.lock().follow(root, Box::new(follower));
    }

    /// Adds a secret, whose stand-in is to have this name.
    pub fn add(&self, name: &str, value: &str) {
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        self.0.told.lock().push((name, value.to_owned()));
    }

    /// Stores what the project's `.env` files hold, and knows what they have held before. The first call counts.
    pub fn remember_in(&self, state_folder: &Path, project: &Path) {
        self.0.memory.lock().get_or_insert_with(|| Memory::new(state_folder, project));
    }

    /// Why secrets could not be [remembered](Self::remember_in), if that has failed since the last call.
    pub fn take_warning(&self) -> Option<String> {
        self.0.warning.lock().take()
    }

    /// Reads the `.env` files that are new or have changed. It is quick when none has.
    pub fn refresh(&self) {
        // It is held throughout, so that no other thread goes on before the new values are known.
        let mut files = self.0.files.lock();
        let (templates, env_files): (Vec<_>, Vec<_>) =
            files.changed().into_iter().partition(|(file, _)| dotenv::is_template(file));
        for (_, bytes) in templates {
            self.0.table.lock().add_template(&bytes);
        }
        self.learn(|table| {
            for (_, bytes) in env_files {
                table.add_env_file(&Text::of(&bytes).utf8);
            }
        });
    }

    /// What is remembered comes first, in its order. So a value has the same stand-in in every process, and a text that a
    /// model wrote before a restart still means what it did.
    fn learn<T>(&self, add: impl FnOnce(&mut Table) -> T) -> T {
        let mut memory = self.0.memory.lock();
        let Some(memory) = &mut *memory else {
            let mut table = self.0.table.lock();
            let added = add(&mut table);
            table.take_secret_lines();
            return added;
        };
        let recalled = memory.recall();
        let mut table = self.0.table.lock();
        for line in recalled.iter().flatten() {
            table.add_env_file(line.as_bytes());
        }
        let added = add(&mut table);
        let learnt = table.take_secret_lines();
        drop(table);
        if let Err(error) = recalled.and(memory.store(learnt)) {
            let file = memory.file().display();
            let warning =
                format!("a secret that has left its `.env` file may not be masked: cannot use {file}: {error}");
            *self.0.warning.lock() = Some(warning);
        }
        added
    }

    /// The text with a stand-in for each secret.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let places = self.finder(false).find(text.as_bytes());
        if places.is_empty() {
            return text.into();
        }
        String::from_utf8_lossy(&splice(text.as_bytes(), &places)).into_owned().into()
    }

    /// Puts a stand-in for each secret into the text.
    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    /// Does the same to each string and each key.
    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask_in_place(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => {
                for (mut name, mut field) in std::mem::take(fields) {
                    self.mask_in_place(&mut name);
                    self.mask_json(&mut field);
                    fields.insert(name, field);
                }
            }
            _ => {}
        }
    }

    /// Whether [`mask_json`](Self::mask_json) would change anything.
    pub fn is_in_json(&self, value: &Value) -> bool {
        holds(value, &self.finder(false))
    }

    /// Whether the file at this real path is a `.env` file, or one is a link to it.
    pub fn is_env_file(&self, path: &Path) -> bool {
        self.0.files.lock().is_env_file(path)
    }

    /// Gives the places of the file's secrets, in order, each with its stand-in.
    pub(crate) fn learn_env_file(&self, text: &[u8]) -> Vec<(Range<usize>, String)> {
        self.learn(|table| table.add_env_file(text))
    }

    pub(crate) fn finder(&self, with_assignments: bool) -> Arc<Finder> {
        self.table().finder(with_assignments)
    }

    pub(crate) fn table(&self) -> MutexGuard<'_, Table> {
        let mut table = self.0.table.lock();
        for (name, value) in self.0.told.lock().drain(..) {
            table.add_value(&name, &value);
        }
        table
    }
}

fn holds(value: &Value, finder: &Finder) -> bool {
    let is_in = |text: &String| !finder.find(text.as_bytes()).is_empty();
    match value {
        Value::String(text) => is_in(text),
        Value::Array(items) => items.iter().any(|item| holds(item, finder)),
        Value::Object(fields) => fields.iter().any(|(name, field)| is_in(name) || holds(field, finder)),
        _ => false,
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}
