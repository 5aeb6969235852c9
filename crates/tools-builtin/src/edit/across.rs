//! `editor` with a `glob`: one replacement in many files.
//!
//! The files that hold the text are found before policy decides, so that it judges just those, and an approver is asked
//! once. So the search opens only what the call may read unasked, and says nothing of the rest. It takes exact matches
//! only: nobody has looked at these files, and a loose match would be a guess.

use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use toolcrib_core::{Context, ResolvedPath, Scope, State, ToolError};
use toolcrib_edit::{Editor, Refusal};
use toolcrib_host::Draft;

use super::report::FileReport;
use super::tool::stage_edit;
use crate::search::visit_files;
use crate::{paths, reading};

const MAX_FILES: usize = 10_000;
/// No larger file can be edited.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// The model sees the diffs of so many files, and the names of the others.
const SHOWN_DIFFS: usize = 10;
const SHOWN_PASSED_OVER: usize = 10;

pub(super) struct Replacement<'a> {
    pub(super) folder: &'a str,
    pub(super) glob: &'a str,
    pub(super) old_text: &'a str,
    pub(super) new_text: &'a str,
}

#[derive(Default)]
struct Found {
    files: Vec<ResolvedPath>,
    /// The files that may hold the text and cannot be edited, each with the reason.
    passed_over: Vec<String>,
    /// About the folders that could not be read.
    notes: Vec<String>,
}

/// The search is made once for a call, so the files that policy judged are the ones that change.
#[derive(Default)]
struct Searched(OnceLock<Result<Arc<Found>, ToolError>>);

impl State for Searched {}

impl Replacement<'_> {
    pub(super) fn paths(&self, cx: &Context) -> Result<Vec<ResolvedPath>, ToolError> {
        Ok(self.found(cx)?.files.clone())
    }

    pub(super) fn stage(&self, cx: &Context, draft: &mut Draft) -> Result<Vec<FileReport>, ToolError> {
        let found = self.found(cx)?;
        let mut passed_over = list_passed_over(&found.passed_over);
        passed_over.extend(found.notes.iter().map(|note| format!("\n{note}")));
        if found.files.is_empty() {
            return Err(ToolError::failed(format_args!(
                "Nothing was changed: no file of that glob has exactly this text. Files that are ignored, linked or \
                 guarded by policy are not searched.{passed_over}"
            )));
        }
        let count = found.files.len();
        let files = if count == 1 { "file has" } else { "files have" };
        let mut reports = vec![FileReport::remark(format!("{count} {files} the text.{passed_over}"))];
        for path in &found.files {
            let before = draft.read(path)?.ok_or_else(|| reading::missing(path, cx))?;
            let mut report = stage_edit(draft, path, &before, cx, |editor| {
                if !editor.contains(self.old_text) {
                    return Err(Refusal::NotFound { closest: None });
                }
                editor.replace_all(self.old_text, self.new_text)
            })?;
            if reports.len() > SHOWN_DIFFS {
                report.hide_diff();
            }
            reports.push(report);
        }
        Ok(reports)
    }

    fn found(&self, cx: &Context) -> Result<Arc<Found>, ToolError> {
        cx.state::<Searched>(Scope::Call).0.get_or_init(|| self.search(cx).map(Arc::new)).clone()
    }

    fn search(&self, cx: &Context) -> Result<Found, ToolError> {
        let folder = paths::resolve(self.folder, cx)?;
        if !cx.may_read(folder.clone()) {
            return Err(ToolError::denied(format_args!(
                "Denied: a glob reaches only what may be read without approval, and {folder} may not. Edit each file by its path."
            )));
        }
        reading::inspect(&folder, cx)?;
        let found = Mutex::new(Found::default());
        let visit = |file: &Path| {
            let path = folder.descend(file.strip_prefix(folder.real()).unwrap_or(file));
            match self.is_in_file(&path) {
                Ok(true) => found.lock().files.push(path),
                Ok(false) => {}
                Err(why) => {
                    found.lock().passed_over.push(format!("{} ({why})", cx.workspace().shorten(file).display()))
                }
            }
        };
        let notes = visit_files(&folder, self.glob, || found.lock().files.len() <= MAX_FILES, visit, cx)?;

        let mut found = std::mem::take(&mut *found.lock());
        if found.files.len() > MAX_FILES {
            return Err(ToolError::failed(format_args!(
                "Nothing was changed: more than {MAX_FILES} files have the text. Narrow the glob."
            )));
        }
        found.files.sort_by(|a, b| a.real().cmp(b.real()));
        found.passed_over.sort();
        found.notes = notes;
        if self.folder == "." {
            // So that they are named without a `./`.
            let renamed = found.files.iter().map(|file| cx.resolve(cx.workspace().shorten(file.real())));
            found.files = renamed.collect::<Result<_, _>>()?;
        }
        Ok(found)
    }

    fn is_in_file(&self, path: &ResolvedPath) -> io::Result<bool> {
        let file = toolcrib_fs::open(path.real())?;
        let size = file.metadata()?.len();
        if size > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("over the limit of {} MB", MAX_FILE_BYTES >> 20)));
        }
        let mut bytes = Vec::with_capacity(size as usize + 1);
        file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        match Editor::new(&bytes).map(|editor| editor.named(path.real())) {
            Ok(editor) if !editor.contains(self.old_text) => Ok(false),
            Ok(editor) if !editor.has_nul() => Ok(true),
            Err(_) if memchr::memmem::find(&bytes, self.old_text.as_bytes()).is_none() => Ok(false),
            _ => Err(io::Error::other("it has a NUL byte, so it may be binary")),
        }
    }
}

fn list_passed_over(files: &[String]) -> String {
    let mut list: String = files.iter().take(SHOWN_PASSED_OVER).map(|file| format!("\nPassed over: {file}")).collect();
    if files.len() > SHOWN_PASSED_OVER {
        list += &format!("\n… and {} more.", files.len() - SHOWN_PASSED_OVER);
    }
    list
}
