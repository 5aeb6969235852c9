//! Paths as text, with nothing lost.
//!
//! No path holds a NUL. So a byte that is not UTF-8 is written as a NUL, and then the character with that byte's number.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// A path as [`Raw`](super::Raw) gives and takes it.
pub fn path_to_text(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().flat_map(|&byte| ['\0', char::from(byte)]));
    }
    text
}

/// The reverse of [`path_to_text`]. Text that it cannot have written keeps its NULs, and so names no file.
pub fn text_to_path(text: &str) -> PathBuf {
    let mut bytes = Vec::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\0' => bytes.extend(characters.next().and_then(|escaped| u8::try_from(escaped).ok())),
            plain => bytes.extend_from_slice(plain.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    let path = PathBuf::from(OsString::from_vec(bytes));
    // With a second spelling, a name could slip past a hook.
    if path_to_text(&path) == text { path } else { text.into() }
}
