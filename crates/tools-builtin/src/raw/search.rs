//! Searching and listing files, as `search_codebase`.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;
use toolcrib_core::{Arguments, Context, Effect, ResolvedPath, ToolError, ToolSpec, async_trait, blocking};
use toolcrib_search::Query;

use super::{Operation, Raw, RawError, path_at, path_to_text};
use crate::search::with_search;

const MAX_MATCHES: usize = 10_000;

/// The result of [`Raw::search`].
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Matches {
    /// By path and line.
    pub matches: Vec<Match>,
    /// Whether there are more.
    pub truncated: bool,
}

/// A line that holds the text.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Match {
    /// Absolute, and below the path that was given.
    pub path: String,
    /// From 1.
    pub line: usize,
    /// Of a long line, only the part around the match.
    pub text: String,
}

impl Raw {
    /// The lines that hold exactly this text, in the files that `search_codebase` would search. It gives at most 10,000.
    pub async fn search(
        &self,
        text: &str,
        path: &str,
        glob: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Matches, RawError> {
        let query = regex::escape(text);
        let arguments = json!({"queries": [query], "path": path, "glob": glob, "case_sensitive": true});
        Ok(self.perform(Lines { limit: limit.unwrap_or(MAX_MATCHES).min(MAX_MATCHES) }, arguments).await?.0)
    }

    /// The files that `search_codebase` would search, sorted, with paths as in a [`Match`].
    pub async fn files(&self, path: &str) -> Result<Vec<String>, RawError> {
        Ok(self.perform(Files, json!({"path": path})).await?.0)
    }
}

struct Files;

#[async_trait]
impl Operation for Files {
    type Value = Vec<String>;

    fn spec() -> ToolSpec {
        ToolSpec::new("search_codebase", "").read_only().quick_to_judge()
    }

    fn effects(&self, arguments: &Arguments, cx: &Context) -> Result<Vec<Effect>, ToolError> {
        Ok(vec![Effect::Read(path_at("/path", arguments, cx)?)])
    }

    async fn perform(&self, arguments: &Arguments, cx: &Context) -> Result<Vec<String>, RawError> {
        let (root, cx) = (existing_root(arguments, cx)?, cx.clone());
        let list = move || {
            let (files, _) = with_search(&root, None, &cx, |search| search.list())?;
            Ok(files.iter().map(|file| shown(file, &root)).collect())
        };
        Ok(blocking(list).await?)
    }
}

struct Lines {
    limit: usize,
}

#[async_trait]
impl Operation for Lines {
    type Value = Matches;

    fn spec() -> ToolSpec {
        Files::spec()
    }

    fn effects(&self, arguments: &Arguments, cx: &Context) -> Result<Vec<Effect>, ToolError> {
        Files.effects(arguments, cx)
    }

    async fn perform(&self, arguments: &Arguments, cx: &Context) -> Result<Matches, RawError> {
        let (root, limit) = (existing_root(arguments, cx)?, self.limit);
        let (arguments, cx) = (arguments.clone(), cx.clone());
        let find = move || {
            let (text, glob) = (arguments.json()["queries"][0].as_str(), arguments.json()["glob"].as_str());
            cx.record_search(text.unwrap_or_default());
            let query = Query::regex(text.unwrap_or_default(), true).map_err(ToolError::invalid)?;
            // One more tells whether there are more.
            let (found, _) = with_search(&root, glob, &cx, |search| search.page_size(limit + 1).run(&[&query]))?;
            let mut matches = Vec::new();
            for hits in found.into_iter().flat_map(|found| found.page) {
                let path = shown(&hits.path, &root);
                let lines = hits.lines.into_iter();
                matches.extend(lines.map(|line| Match { path: path.clone(), line: line.number, text: line.text }));
            }
            let truncated = matches.len() > limit;
            matches.truncate(limit);
            Ok(Matches { matches, truncated })
        };
        Ok(blocking(find).await?)
    }
}

fn existing_root(arguments: &Arguments, cx: &Context) -> Result<ResolvedPath, RawError> {
    let root = path_at("/path", arguments, cx)?;
    root.real().metadata().map_err(|error| RawError::at(&root, error))?;
    Ok(root)
}

/// An absolute root stays as it was given, since the caller compares paths with it.
fn shown(file: &Path, root: &ResolvedPath) -> String {
    let path = match file.strip_prefix(root.real()) {
        Ok(inside) if root.given().is_absolute() => &root.given().iter().chain(inside).collect::<PathBuf>(),
        _ => file,
    };
    path_to_text(path)
}
