//! Version 1 of the list, which had one hash for a folder's config and MCP settings together.
//!
//! That hash cannot be split without the files. So a record keeps it until its project is next opened unchanged.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use serde::Deserialize;

use super::record::{ByFile, Record};

/// Each map is by the project's folder.
#[derive(Deserialize)]
struct Stored {
    projects: BTreeMap<String, String>,
    #[serde(default)]
    imports: BTreeMap<String, ByFile>,
    #[serde(default)]
    copies: BTreeMap<String, ByFile>,
}

pub(super) fn parse(text: &str) -> io::Result<BTreeMap<String, Record>> {
    let mut stored: Stored = serde_json::from_str(text)?;
    let mut records = BTreeMap::new();
    for (folder, hash) in stored.projects {
        let hashes = stored.imports.remove(&folder).unwrap_or_default();
        let copies = stored.copies.remove(&folder).unwrap_or_default();
        records.insert(folder, Record { hashes, copies, version_1_hash: Some(hash), ..Record::default() });
    }
    Ok(records)
}

pub(crate) fn hash(files: &BTreeMap<PathBuf, Vec<u8>>) -> String {
    let mut all = Vec::new();
    for (name, bytes) in files {
        for part in [name.as_os_str().as_encoded_bytes(), bytes] {
            all.extend((part.len() as u64).to_le_bytes());
            all.extend(part);
        }
    }
    toolcrib_fs::sha256(&all)
}
