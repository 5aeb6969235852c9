//! The file that a model means by a path.
//!
//! Models send paths with a line break after them, as `file://` URIs, or with a plain space where a screenshot's name has
//! a narrow one. A path that exists as it is written always means itself. Any other is mended here, before policy sees
//! it. This is not part of [`Context::resolve`], because the paths of a command have to be taken as the shell takes them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use toolcrib_core::{Context, ResolvedPath, Scope, State, ToolError, text};
use unicode_normalization::UnicodeNormalization;

/// A folder with more entries than this is searched only so far for a name.
pub(crate) const MAX_NAMES_COMPARED: usize = 20_000;

/// What each path of a call was taken to mean.
#[derive(Default)]
struct Answers(Mutex<HashMap<String, Result<ResolvedPath, ToolError>>>);

impl State for Answers {}

/// Resolves a path that a model wrote. Within a call it always gives one answer, so the tool acts on what policy judged.
pub(crate) fn resolve(given: &str, cx: &Context) -> Result<ResolvedPath, ToolError> {
    let answers = cx.state::<Answers>(Scope::Call);
    answers.0.lock().entry(given.to_owned()).or_insert_with(|| interpret(given, cx)).clone()
}

fn interpret(given: &str, cx: &Context) -> Result<ResolvedPath, ToolError> {
    let literal = cx.resolve(given)?;
    if exists(literal.unfollowed().real()) {
        return Ok(literal);
    }
    let trimmed = given.trim_matches(|character: char| character.is_whitespace() || has_no_width(character));
    let path = match uri_parts(trimmed) {
        Some((scheme, rest)) => local_path(scheme, rest).ok_or_else(|| not_a_path(trimmed))?,
        None => trimmed.to_owned(),
    };
    let on_disk = cx.resolve(spelled_as_on_disk(path.as_ref(), cx))?;
    // A denial would tell that the file exists, and how its name is spelled.
    if cx.denies_read(on_disk.clone()) { cx.resolve(path) } else { Ok(on_disk) }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The scheme, and what follows its `:/`.
fn uri_parts(text: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = text.split_once(":/")?;
    let starts_with_letter = scheme.starts_with(|first: char| first.is_ascii_alphabetic());
    let is_scheme = scheme.chars().all(|character| character.is_ascii_alphanumeric() || "+-.".contains(character));
    (starts_with_letter && is_scheme).then_some((scheme, rest))
}

/// The path of a `file:` URI that names a whole file on this machine.
fn local_path(scheme: &str, rest: &str) -> Option<String> {
    let (host, path) = match rest.strip_prefix('/') {
        Some(with_host) => with_host.split_once('/')?,
        None => ("", rest),
    };
    if !scheme.eq_ignore_ascii_case("file") || !matches!(host, "" | "localhost") || path.contains(['?', '#']) {
        return None;
    }
    Some(format!("/{}", percent_decode_str(path).decode_utf8().ok()?))
}

fn not_a_path(uri: &str) -> ToolError {
    let uri = text::clip(uri, 200);
    ToolError::invalid(format_args!(
        "{uri:?} is a URI, not a path. Give a path from the workspace, or an absolute one."
    ))
}

/// The path, with each name that does not exist replaced by the one that looks the same.
fn spelled_as_on_disk(path: &Path, cx: &Context) -> PathBuf {
    let mut spelled = PathBuf::new();
    let mut names = path.iter();
    for name in names.by_ref() {
        let is_there = cx.resolve(spelled.join(name)).is_ok_and(|found| exists(found.unfollowed().real()));
        if is_there {
            spelled.push(name);
            continue;
        }
        let folder = cx.resolve(spelled.join("."));
        match folder.ok().and_then(|folder| lookalike(folder.real(), name.to_str()?)) {
            Some(twin) => spelled.push(twin),
            None => {
                spelled.push(name);
                break;
            }
        }
    }
    spelled.extend(names);
    // Paths that are equal may still differ in a final `/`, which says that a folder is meant.
    if spelled == path { path.to_owned() } else { spelled }
}

/// The entry of `folder` that reads the same as `name`, if there is just one.
fn lookalike(folder: &Path, name: &str) -> Option<String> {
    let entries = fs::read_dir(folder).ok()?.take(MAX_NAMES_COMPARED);
    let mut twins = entries
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .filter(|other| !(other.is_ascii() && name.is_ascii()))
        .filter(|other| as_seen(other).eq(as_seen(name)));
    let twin = twins.next()?;
    twins.next().is_none().then_some(twin)
}

fn as_seen(name: &str) -> impl Iterator<Item = char> {
    let visible = name.chars().filter(|&character| !has_no_width(character));
    visible.map(|character| if character.is_whitespace() { ' ' } else { character }).nfd()
}

/// Spaces and joiners of no width, the marks of direction, and the BOM.
fn has_no_width(character: char) -> bool {
    matches!(character, '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}')
}
