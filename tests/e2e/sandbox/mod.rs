//! Commands in the sandbox.
#![cfg(target_os = "linux")]

mod copies;
mod daemons;
mod differential;
mod entry_points;
mod git;
mod guard;
mod hard_links;
mod levels;
mod machine;
mod overlap;
mod proxy;
mod saves;
mod strict;
mod toolchains;
mod way_out;

use std::collections::BTreeMap;
use std::env;

use serde_json::json;

use crate::support::{self, World};

/// Whether the line succeeded, and the result.
fn run(world: &World, level: &str, line: &str) -> (bool, String) {
    let run = world.run(&["--sandbox", level, "call", "run_commands", "-"], &json!({"command": line}).to_string());
    (run.code == Some(0), run.stdout + &run.stderr)
}

#[test]
fn ordinary_work_runs_inside_it() {
    let world = World::new();
    world.write("Cargo.toml", "[package]\nname = 'demo'\nedition = '2024'\n[lib]\ndoctest = false");
    world.write("src/lib.rs", "#[test] fn adds() { assert_eq!(1 + 1, 2); }");
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    let path = format!("PATH='{}:{}'", toolchain.display(), env::var("PATH").unwrap());
    for (line, expected) in [
        ("git init -q && git status --short", "?? Cargo.toml"),
        (&format!("{path} cargo test --offline"), "1 passed"),
        ("python3 -c 'import tempfile, multiprocessing as m; m.Lock(); tempfile.mkstemp(); print(6 * 7)'", "42"),
        ("echo a > /dev/null && mkdir d && echo b > f && mv f d/ && cat d/f", "b"),
    ] {
        let (succeeded, output) = run(&world, "workspace", line);
        assert!(succeeded && output.contains(expected), "{line}: {output}");
    }
}

#[test]
fn writes_stay_inside_and_a_refusal_names_the_sandbox() {
    let world = World::new();
    world.write("~/open/keep", "");
    world.write("~/.toolcrib/config.toml", "sandbox_writable = ['~/open']");
    for (level, file, is_writable) in [
        ("workspace", "a", true),
        ("workspace", "~/a", false),
        ("workspace", "~/open/a", true),
        ("read-only", "b", false),
    ] {
        let (succeeded, output) = run(&world, level, &format!("touch {file}"));
        assert_eq!(
            [succeeded, world.path(file).exists(), !output.contains("The sandbox may")],
            [is_writable; 3],
            "{output}"
        );
    }
    assert!(run(&world, "read-only", "touch $TMPDIR/b").0);
    let edit = world.run(&["--sandbox", "read-only", "call", "editor", r#"{"path": "c", "new_text": "c"}"#], "");
    assert_eq!((edit.code, world.path("c").exists()), (Some(3), false));
}

#[test]
fn tcp_is_cut_unless_it_is_allowed() {
    let world = World::new();
    let connect = format!("bash -c ': < /dev/tcp/127.0.0.1/{}'", support::serve(BTreeMap::new()));
    let (succeeded, output) = run(&world, "workspace", &connect);
    assert!(!succeeded && output.contains("`sandbox_network`"), "{output}");
    world.write("~/.toolcrib/config.toml", "sandbox_network = true");
    assert!(run(&world, "workspace", &connect).0);
}

#[test]
fn where_it_cannot_be_enforced_no_command_runs() {
    let world = World::new();
    // Linux stacks at most 16 Landlock domains, so the last of these toolcribs is refused one. An older kernel refuses sooner.
    let again = format!("{} --sandbox workspace call run_commands", World::binary().display());
    world
        .write("nest", format!("touch level$1; {again} \"{{\\\"command\\\": \\\"sh nest $(($1 + 1))\\\"}}\"").as_str());
    let (succeeded, output) = run(&world, "workspace", "sh nest 1");
    let is_refused = output.contains("the sandbox cannot be enforced") || output.contains("[cannot start");
    assert!(!succeeded && is_refused, "{output}");
    // Without namespaces, the first nested one may be refused already.
    let reached = if support::has_namespaces() { "level2" } else { "level1" };
    assert!(world.path(reached).exists() && !world.path("level17").exists());
}

#[test]
fn the_portable_way_runs_commands_and_has_no_sandbox() {
    let world = World::new();
    for (level, runs) in [("workspace", false), ("off", true)] {
        let mut toolcrib =
            world.toolcrib(&["--sandbox", level, "call", "run_commands", r#"{"command": "touch made"}"#]);
        let output = toolcrib.env("TOOLCRIB_PLATFORM", "portable").output().unwrap();
        assert_eq!([output.status.success(), world.path("made").exists()], [runs; 2], "{output:?}");
    }
}
