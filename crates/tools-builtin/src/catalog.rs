//! `find_tools` and `call_tool`, which stand in for tools that are too many to send to a model.
//!
//! With these two, the list of tools in the prompt stays the same whatever a search finds. Ranking is BM25 over names,
//! descriptions and parameters, so it needs no model.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use bm25::{Language, SearchEngine, SearchEngineBuilder};
use heck::ToTitleCase;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use toolcrib_core::{Format, Listing, SOURCE_PATIENCE, Tool, ToolInfo, ToolSpec, tool};

const RESULTS: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Find {
    /// What you want to do, or a tool's name
    #[schemars(length(min = 1, max = 10_000))]
    query: String,
}

pub(crate) fn find_tools() -> impl Tool {
    let cache = Arc::new(Index::default());
    tool("find_tools", "Search the many tools that are not listed here. Gives the best matches with their schemas.")
        .read_only()
        .listing(Listing::WhenDeferring)
        .run(move |Find { query }, cx| {
            let cache = cache.clone();
            async move {
                let tools = cx.tools_within(SOURCE_PATIENCE).await;
                let specs = tools.iter().map(ToolInfo::spec).filter(|spec| spec.listing == Listing::Deferrable);
                let specs: Vec<_> = specs.collect();
                let found = cache.search(&specs, query.trim());
                if found.is_empty() {
                    return Ok(format!("None of the {} tools matches. Try other words.", specs.len()));
                }
                let definitions = found.into_iter().map(|place| specs[place].definition(Format::Anthropic).to_string());
                Ok(definitions.collect::<Vec<_>>().join("\n"))
            }
        })
}

/// The engine for the last list of tools, with a fingerprint of that list.
#[derive(Default)]
struct Index(Mutex<Option<(u64, SearchEngine<u32>)>>);

impl Index {
    /// The places of the best tools, the best first.
    fn search(&self, specs: &[&ToolSpec], query: &str) -> Vec<usize> {
        let mut hasher = DefaultHasher::new();
        for spec in specs {
            (&spec.name, &spec.description, spec.input_schema()).hash(&mut hasher);
        }
        let fingerprint = hasher.finish();
        let mut cached = self.0.lock();
        if cached.as_ref().is_some_and(|(indexed, _)| *indexed != fingerprint) {
            *cached = None;
        }
        let (_, engine) = cached.get_or_insert_with(|| {
            let documents = specs.iter().map(|spec| document(spec));
            (fingerprint, SearchEngineBuilder::<u32>::with_corpus(Language::English, documents).build())
        });
        let mut hits = engine.search(&words(query), None);
        // The engine orders ties by a random hash.
        hits.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.document.id.cmp(&b.document.id)));
        let mut places: Vec<usize> = hits.iter().map(|hit| hit.document.id as usize).collect();
        if let Some(named) = specs.iter().position(|spec| spec.name == query) {
            places.retain(|&place| place != named);
            places.insert(0, named);
        }
        places.truncate(RESULTS);
        places
    }
}

fn document(spec: &ToolSpec) -> String {
    let mut parts = vec![words(&spec.name), words(&spec.description)];
    if let Some(parameters) = spec.input_schema()["properties"].as_object() {
        for (name, schema) in parameters {
            parts.push(words(name));
            parts.push(words(schema["description"].as_str().unwrap_or_default()));
        }
    }
    parts.join(" ")
}

/// Adds the parts of each identifier, so that `issue` finds `createIssue` and `github` still finds `GitHub`.
fn words(text: &str) -> String {
    let is_camel_case =
        |word: &&str| word.chars().zip(word.chars().skip(1)).any(|(a, b)| a.is_lowercase() && b.is_uppercase());
    let text = text.replace('_', " ");
    let parts: Vec<_> = text.split_whitespace().filter(is_camel_case).map(ToTitleCase::to_title_case).collect();
    format!("{text} {}", parts.join(" "))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Call {
    name: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

pub(crate) fn call_tool() -> impl Tool {
    // The inner call has its own timeout.
    tool("call_tool", "Call a tool that find_tools gave.")
        .open_world()
        .timeout(None)
        .listing(Listing::WhenDeferring)
        .run(|Call { name, arguments }, cx| async move { cx.call(&name, arguments).await.into_result() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn words_match_by_stem_in_names_descriptions_and_parameters() {
        let specs = [
            ToolSpec::new("hub__createIssue", "On GitHub."),
            ToolSpec::new("rotate", "Replace an expired certificate."),
            ToolSpec::new("mail", "").schema(json!({"properties": {"cc_list": {"description": "Recipients"}}})),
        ];
        let (specs, index) = (specs.each_ref(), Index::default());
        let found = ["creating issues", "github", "my certificates expire", "recipient", "cc", "the"]
            .map(|query| index.search(&specs, query));
        assert_eq!(found, [&[0][..], &[0], &[1], &[2], &[2], &[]]);
        assert_eq!(index.search(&specs[1..], "recipient"), [1]);
    }

    #[test]
    fn an_exact_name_comes_first_and_ties_keep_their_order() {
        let specs: Vec<_> = (10..30).map(|n| ToolSpec::new(format!("report_{n}"), "Sales.")).collect();
        let specs: Vec<_> = specs.iter().collect();
        assert_eq!(Index::default().search(&specs, "report_25"), [15, 0, 1, 2, 3]);
    }
}
