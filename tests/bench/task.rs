//! One whole scripted task on a real project, from the start of the server to its last answer.

use std::process::Command;

use serde_json::json;

use crate::peers::peer;
use crate::support::{Client, World};
use crate::{Row, median_ms, median_of, work};

const RUNS: usize = 3;
/// Modules of Python's library. Each gets ten calls.
const MODULES: [&str; 20] = [
    "bisect",
    "calendar",
    "cmd",
    "colorsys",
    "copy",
    "csv",
    "filecmp",
    "fnmatch",
    "fractions",
    "getopt",
    "glob",
    "graphlib",
    "netrc",
    "pprint",
    "queue",
    "sched",
    "shlex",
    "string",
    "textwrap",
    "timeit",
];

pub(crate) fn rows() -> Vec<Row> {
    let ours = task_seconds(|world| world.toolcrib(&["serve"]));
    let bare = task_seconds(|world| peer(world, "server.js"));
    let assembled = task_seconds(|world| peer(world, "assembled.js"));
    vec![
        Row::beside(
            "A whole task of 200 calls",
            "Cline, sandbox-runtime and a shadow repository",
            [ours, assembled],
            "s",
            0.2,
        ),
        Row::beside("… the same", "Cline alone", [ours, bare], "s", 1.0),
    ]
}

/// Each run has a new project, so it pays for the first checkpoint.
fn task_seconds(server: impl Fn(&World) -> Command) -> f64 {
    median_of(RUNS, || {
        let world = World::outside_temp();
        work::copy_tree(&world.workspace);
        world.name_git_user();
        world.sh("git init -q; git add -A; git commit -qm first; sync");
        let mut client = None;
        let milliseconds = median_ms(1, || {
            let client = client.insert(Client::start(server(&world)));
            client.request("tools/list", json!({}));
            MODULES.iter().for_each(|module| work_on(&world, client, module));
        });
        milliseconds / 1000.0
    })
}

/// Looks around, adds a function with a test, and runs that.
fn work_on(world: &World, client: &mut Client, module: &str) {
    let mut expect = |tool, arguments, expected: &str| {
        let text = client.call(tool, arguments);
        assert!(text.contains(expected), "{tool} in {module}: {text}");
    };
    let (source, test) = (format!("{module}.py"), format!("check_{module}.sh"));
    let read = |file: &str| json!({"files": [{"path": world.path(file)}]});
    let run = |line: &str| json!({"commands": [line]});
    let function = format!("def version_of_{module}():");

    expect("run_commands", run(&format!("ls {module}* test/test_{module}*")), &source);
    expect("search_codebase", json!({"queries": [format!("import {module}$")]}), ".py");
    expect("read_files", read(&source), "def ");
    let last_line = world.read(&source).lines().count();
    let addition = format!("{function}\n    return 1\n");
    expect("editor", json!({"path": world.path(&source), "new_text": addition, "insert_line": last_line + 1}), "");
    expect("search_codebase", json!({"queries": [format!("version_of_{module}")]}), &source);
    let patch = format!(
        "*** Begin Patch\n*** Update File: {source}\n@@\n {function}\n-    return 1\n+    return 42\n\
         *** Add File: {test}\n+tail -n 3 {source} | grep return\n*** End Patch"
    );
    expect("apply_patch", json!({"input": patch}), "");
    expect("read_files", read(&test), "grep return");
    expect("run_commands", run(&format!("sh {test}")), "return 42");
    expect("read_files", read(&source), "return 42");
    expect("run_commands", run(&format!("git diff --stat {source}")), "1 file changed");
}
