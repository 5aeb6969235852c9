//! The Python and TypeScript packages. A script in each language measures, and prints pairs of milliseconds as JSON.

use std::collections::HashMap;
use std::path::Path;

use crate::support::{World, project_root};
use crate::{Row, program, work};

/// What a package may add to a call.
const MAX_ADDED_MS: f64 = 0.3;

pub(crate) fn rows() -> Vec<Row> {
    let world = World::new();
    work::copy_tree(&world.path("tree"));
    world.write("a.txt", "one\n");
    let node = measure(&world, &program("node"), "sdk/typescript/frameworks/bench.js");
    let python = project_root().join("target/tools/python/bin/python3");
    let python = measure(&world, &python, "sdk/python/frameworks/bench.py");

    let call = |work, figures: [f64; 2]| Row {
        target: figures[1] + MAX_ADDED_MS,
        ..Row::beside(work, "Bare stdio", figures, "ms", 1.0)
    };
    vec![
        Row::beside("From Node, import to first result", "The Cline SDK", node["start"], "ms", 1.0 / 10.0),
        call("A call from Node", node["call"]),
        call("A call from Python", python["call"]),
        call("A call from Python, awaited", python["async_call"]),
        Row::beside("`run(\"true\")` from Python", "`subprocess.run`", python["run"], "ms", f64::INFINITY),
        Row::beside("deepagents' `grep`", "`BaseSandbox`", python["grep"], "ms", 1.0 / 5.0),
        Row::beside("deepagents' `edit`", "`BaseSandbox`", python["edit"], "ms", 1.0 / 5.0),
    ]
}

fn measure(world: &World, program: &Path, script: &str) -> HashMap<String, [f64; 2]> {
    let mut command = world.command(program);
    command.arg(project_root().join(script));
    command.env("TOOLCRIB_BIN", World::binary()).env("PYTHONPATH", project_root().join("sdk/python"));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}
