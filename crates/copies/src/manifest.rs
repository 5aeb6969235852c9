//! What is noted of a copy, in its `copy.json`.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use toolcrib_fs::raw_path::RawName;

/// Beside the copies: the folders that they share, and what is being made or removed.
pub(crate) const SNAPSHOTS: &str = ".snapshots";
pub(crate) const SCRATCH: &str = ".scratch";
const FILE: &str = "copy.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    version: u32,
    /// Names its history, which a later copy of the same name does not inherit.
    pub(crate) id: String,
    /// In nanoseconds since 1970. No file of the copy was written later, except by its user.
    pub(crate) made: i64,
    /// The snapshot of the source as it was then.
    pub(crate) base: String,
    /// The ignored files that were too large for that. While the project's is unchanged, it is the base.
    pub(crate) large_files: Vec<RawName>,
    /// The snapshots that lie under its own files. With none, it is whole without a mount.
    pub(crate) layers: Vec<String>,
    /// Whether it was last seen at the project's path.
    pub(crate) is_mounted: bool,
    /// The commits that its branches and `HEAD` began at.
    pub(crate) first_tips: Vec<String>,
    /// What the project had and it has not, as sentences.
    pub(crate) left_out: Vec<String>,
    /// Oldest first.
    pub(crate) applications: Vec<Application>,
}

/// One `apply`. While its step stands, what it brought is the base for the next.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Application {
    pub(crate) call: String,
    pub(crate) paths: Vec<RawName>,
}

impl Manifest {
    pub(crate) fn new(
        base: String,
        large_files: Vec<RawName>,
        layers: Vec<String>,
        first_tips: Vec<String>,
        left_out: Vec<String>,
    ) -> Self {
        let (id, made) = (toolcrib_fs::random_id(), toolcrib_fs::now());
        Self {
            version: VERSION,
            id,
            made,
            base,
            large_files,
            layers,
            is_mounted: false,
            first_tips,
            left_out,
            applications: Vec::new(),
        }
    }

    pub(crate) fn read(copy: &Path) -> io::Result<Self> {
        Self::parse(&std::fs::read(copy.join(FILE))?, copy)
    }

    fn parse(bytes: &[u8], copy: &Path) -> io::Result<Self> {
        let unusable = |why: String| io::Error::other(format!("cannot use {}: {why}", copy.join(FILE).display()));
        let manifest: Self = serde_json::from_slice(bytes).map_err(|error| unusable(error.to_string()))?;
        if manifest.version > VERSION {
            return Err(unusable("it is from a later toolcrib".into()));
        }
        Ok(manifest)
    }

    pub(crate) fn write(&self, copy: &Path) -> io::Result<()> {
        toolcrib_fs::update_private(&copy.join(FILE), |_| Ok(serde_json::to_vec(self)?))
    }

    /// Other processes wait meanwhile.
    pub(crate) fn update(copy: &Path, change: impl FnOnce(&mut Self)) -> io::Result<()> {
        toolcrib_fs::update_private(&copy.join(FILE), |bytes| {
            let mut manifest = Self::parse(&bytes.unwrap_or_default(), copy)?;
            change(&mut manifest);
            Ok(serde_json::to_vec(&manifest)?)
        })
    }
}
