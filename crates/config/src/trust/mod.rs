//! The list of projects that the user trusts.
//!
//! It is kept in the state folder, where no repository can bring a copy of its own.

mod record;
pub(crate) mod version_1;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toolcrib_core::{PolicyLayer, SetupError};

pub(crate) use self::record::Record;

const FORMAT_VERSION: u32 = 2;

/// How far a file counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trust {
    Trusted,
    /// It can only tighten.
    Untrusted,
    /// It is a file as it was trusted, which has since changed or gone. Its limits and its guards hold, and no more.
    Lapsed,
}

impl Trust {
    /// An empty layer for a file that counts this far, and whose paths start at `folder`.
    pub(crate) fn layer(self, file: &Path, folder: Option<&Path>) -> PolicyLayer {
        let file = file.display();
        let layer = match self {
            Self::Trusted => PolicyLayer::new(&file.to_string()),
            Self::Untrusted => PolicyLayer::new(&file.to_string()).untrusted(),
            Self::Lapsed => PolicyLayer::new(&format!("{file} as it was trusted")).lapsed(),
        };
        folder.into_iter().fold(layer, PolicyLayer::in_folder)
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// By their folders.
    projects: BTreeMap<String, Record>,
}

pub(crate) struct TrustList {
    path: PathBuf,
}

impl TrustList {
    pub(crate) fn in_folder(state: &Path) -> Self {
        Self { path: state.join("trust.json") }
    }

    pub(crate) fn read(&self) -> Result<BTreeMap<String, Record>, SetupError> {
        let records = match std::fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeMap::new()),
            read => read.and_then(|bytes| parse(&bytes)),
        };
        records.map_err(|error| SetupError::io(&self.path, &error))
    }

    /// `None` takes a folder off the list.
    pub(crate) fn set(&self, changes: Vec<(&Path, Option<Record>)>) -> Result<(), SetupError> {
        let updated = toolcrib_fs::update_private(&self.path, |old_bytes| {
            let mut projects = old_bytes.as_deref().map(parse).transpose()?.unwrap_or_default();
            for (folder, record) in changes {
                let folder = folder.to_string_lossy().into_owned();
                match record {
                    Some(record) => projects.insert(folder, record),
                    None => projects.remove(&folder),
                };
            }
            Ok(serde_json::to_vec_pretty(&Stored { version: FORMAT_VERSION, projects })?)
        });
        updated.map_err(|error| SetupError::io(&self.path, &error))
    }
}

fn parse(bytes: &[u8]) -> io::Result<BTreeMap<String, Record>> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }

    let text = encoding_rs::UTF_8.decode(bytes).0;
    match serde_json::from_str::<Header>(&text)?.version {
        1 => version_1::parse(&text),
        FORMAT_VERSION => Ok(serde_json::from_str::<Stored>(&text)?.projects),
        later => Err(io::Error::other(format!("it has format {later}, from a later toolcrib"))),
    }
}
