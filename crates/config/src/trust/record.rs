//! What the user trusted in one folder.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// By the file's path in its folder.
pub(crate) type ByFile = BTreeMap<String, String>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The SHA-256 of each file that trust gives powers to.
    pub(crate) hashes: ByFile,
    /// The text of each file that can set limits.
    pub(crate) copies: ByFile,
    /// The plugins that guarded calls.
    pub(crate) guards: BTreeSet<String>,
    /// It stands for the config and the MCP settings, until they are next seen as they were trusted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) version_1_hash: Option<String>,
}

impl Record {
    /// Whether the file was trusted with these bytes.
    pub(crate) fn covers(&self, name: &str, bytes: &[u8]) -> bool {
        self.hashes.get(name) == Some(&toolcrib_fs::sha256(bytes))
    }
}
