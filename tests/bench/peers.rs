//! toolcrib beside the Cline SDK and ripgrep. Both servers are driven over MCP on stdio.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Client, World, project_root};
use crate::work::{self, SEARCHES};
use crate::{Row, fetched_programs, median_ms, median_of, program};

const SIX_TOOLS: [&str; 6] =
    ["read_files", "search_codebase", "editor", "apply_patch", "run_commands", "fetch_web_content"];
const HUNKS: usize = 1;

pub(crate) fn rows() -> Vec<Row> {
    let world = World::new();
    work::copy_tree(&world.path("tree"));
    let cline = || peer(&world, "server.js");
    let toolcrib = || world.toolcrib(&["serve"]);
    let (mut ours, mut theirs) = (Client::start(toolcrib()), Client::start(cline()));

    let start = [start_ms(toolcrib, 51), start_ms(cline, 5)];
    let mut rows = vec![Row::beside("Start to first tool list", "Cline", start, "ms", 1.0 / 200.0)];
    let mut compare = |name: &str, unit, factor, job: &dyn Fn(&mut Client) -> f64| {
        rows.push(Row::beside(name, "Cline", [job(&mut ours), job(&mut theirs)], unit, factor));
    };
    compare("Read a 500-line file", "ms", 1.0 / 4.0, &|client| work::read_ms(&world, client, 500));
    compare("Edit a 10,000-line file", "ms", 1.0 / 1.5, &|client| work::edit_ms(&world, client, 10_000));
    compare("Patch a 10,000-line file whose trailing spaces differ", "ms", 1.0 / 200.0, &|client| {
        work::patch_ms(&world, client, "patch.py", 10_000, HUNKS, 3)
    });
    compare("Run `true`", "ms", 1.0 / 1.5, &work::run_true_ms);
    compare("Definitions of the six file, shell and web tools", "bytes", 2.0 / 3.0, &definition_bytes);
    for (name, pattern) in SEARCHES {
        rows.push(Row::beside(
            &format!("Search: {name}"),
            "`rg -in`",
            work::search_ms(&world, &mut ours, pattern).into(),
            "ms",
            1.1,
        ));
        theirs.request("tools/call", json!({"name": "search_codebase", "arguments": {"queries": [pattern]}}));
    }
    rows.push(Row::beside(
        "Peak memory over all of the above",
        "Cline",
        [ours.peak_mb(), theirs.peak_mb()],
        "MB",
        1.0 / 15.0,
    ));
    rows
}

/// A script in `peer`. It finds the fetched programs, such as ripgrep, which Cline's search prefers.
pub(crate) fn peer(world: &World, script: &str) -> Command {
    let mut node = world.command(program("node"));
    node.env("PATH", format!("{}:{}", fetched_programs().display(), std::env::var("PATH").unwrap()));
    node.arg(project_root().join("tests/bench/peer").join(script));
    node
}

fn start_ms(server: impl Fn() -> Command, runs: usize) -> f64 {
    median_of(runs, || {
        let mut client = None;
        median_ms(1, || {
            assert!(client.insert(Client::start(server())).request("tools/list", json!({}))["tools"][5].is_object())
        })
    })
}

/// Name, description and schema, as compact JSON.
fn definition_bytes(client: &mut Client) -> f64 {
    let listed = client.request("tools/list", json!({}));
    let size = |name: &str| {
        let tool: &Value = listed["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
        json!({"name": name, "description": tool["description"], "input_schema": tool["inputSchema"]}).to_string().len()
            as f64
    };
    SIX_TOOLS.map(size).iter().sum()
}
