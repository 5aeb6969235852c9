//! What an earlier release stored still opens whole. Tokens are tested with the login.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Instant;

use serde_json::Value;

use crate::support::{World, hash, project_root};

#[test]
fn config() {
    let world = World::new();
    world.write("~/.toolcrib/config.toml", &*world.sample("v1/config.toml"));
    assert!(world.output(&["explain", "read_files", r#"{"path": ".env"}"#]).starts_with("deny"));
    assert!(!world.output(&["--mode", "review", "list"]).contains("editor"));
}

#[test]
fn trust_list() {
    for sample in ["v1/trust.json", "v2/trust.json"] {
        let world = World::new();
        world.write("~/.toolcrib/trust.json", &*world.sample(sample));
        world.write(".toolcrib/tools/guard.js", "export default { name: 'g', hooks: { beforeTool() {} } }");
        // The list is written anew while this project differs from what was trusted.
        world.write(".toolcrib/config.toml", "tools.editor.auto_approve = false\n");
        world.sh("mkdir ../other");
        world.output(&["-C", "../other", "trust"]);
        assert!(!world.run(&["doctor"], "").stdout.contains("the project is trusted"));

        world.write(".toolcrib/config.toml", "tools.editor.auto_approve = true\n");
        for _ in 0..2 {
            assert!(world.run(&["doctor"], "").stdout.contains("the project is trusted"), "{sample}");
        }
        let list: Value = world.read("~/.toolcrib/trust.json").parse().unwrap();
        let record = &list["projects"][world.workspace.to_str().unwrap()];
        assert_eq!(record["hashes"][".toolcrib/config.toml"], hash(&world.read(".toolcrib/config.toml"), 64));
        assert_eq!(record["version_1_hash"], Value::Null);
    }
}

#[test]
fn remembered_secrets() {
    let world = World::new();
    let key = hash(world.workspace.to_str().unwrap(), 20);
    world.write(&format!("~/.toolcrib/secrets/{key}.json"), &*world.sample("v1/secrets.json"));
    world.write("old", "test-9fK2x7Qm4Lp8");
    assert!(world.output(&["call", "read_files", r#"{"path": "old"}"#]).contains("[secret:API_KEY]"));
}

#[test]
fn trust_list_with_imports() {
    let world = World::new();
    world.write("~/.toolcrib/trust.json", &*world.sample("v1/trust-with-imports.json"));
    world.write("~/.toolcrib/config.toml", "import = ['claude']");
    world.write(".claude/settings.json", "{\"permissions\": {\"allow\": [\"Read(~/notes/**)\"]}}\n");
    // The first run writes the list anew.
    for _ in 0..2 {
        assert!(world.output(&["explain", "read_files", r#"{"path": "~/notes/a"}"#]).starts_with("allow"));
    }
}

#[test]
fn audit_log() {
    for sample in ["v1/audit.jsonl", "v1/audit-with-commands.jsonl"] {
        let world = World::new();
        world.write("~/.toolcrib/log/audit.jsonl", &*world.sample(sample));
        let [stored, shown] =
            [world.sample(sample), world.output(&["log", "--json"])].map(|line| line.parse::<Value>().unwrap());
        assert!(stored.as_object().unwrap().iter().all(|(key, value)| shown[key] == *value), "{shown}");
        assert!(world.output(&["review"]).contains("1 call, 0 steps"));
    }
}

#[test]
fn undo_journal() {
    let world = World::new();
    let name = format!("~/.toolcrib/undo/{}-1-1000.undo", hash(world.workspace.to_str().unwrap(), 20));
    world.write(&name, &*world.sample("v1/entry.undo"));
    ["a.txt", "made/b.txt"].iter().for_each(|name| world.write(name, "new\n"));
    world.output(&["undo"]);
    assert_eq!((world.read("link").as_str(), world.path("made").exists()), ("old\n", false));
    assert_eq!(world.path("a.txt").metadata().unwrap().permissions().mode() & 0o777, 0o755);
}

#[test]
fn undo_journal_after_a_hook() {
    let world = World::new();
    let name = format!("~/.toolcrib/undo/{}-1-1000.undo", hash(world.workspace.to_str().unwrap(), 20));
    world.write(&name, &*world.sample("v1/entry-amended.undo"));
    world.write("a.txt", "formatted\n");
    world.run(&["undo"], "").assert_ended(0, "a.txt changed while a hook ran");
    assert_eq!(world.read("a.txt"), "old\n");
}

#[test]
fn checkpoints() {
    let world = World::new();
    let store = format!("~/.toolcrib/checkpoints/{}", hash(world.workspace.to_str().unwrap(), 20));
    world.write(&format!("{store}/v1/log"), &*world.sample("v1/checkpoints/log"));
    world.write(&format!("{store}/running/killed"), &*world.sample("v1/checkpoints/running"));
    for name in ["chunks", "index", "tidied"] {
        let sample = project_root().join("tests/fixtures/v1/checkpoints").join(name);
        fs::copy(sample, world.path(&format!("{store}/v1/{name}"))).unwrap();
    }
    world.write(".gitignore", ".env\n");
    world.write(".env", "KEY=1\n");
    world.write("src/cart.py", "def total(items):\n    return round(sum(items), 2)\n");

    assert!(world.output(&["history"]).contains("$ rm notes.md → notes.md (deleted)"));
    world.output(&["rewind", "1"]);
    assert_eq!(
        world.read("notes.md") + &world.read("src/cart.py"),
        "An idea.\ndef total(items):\n    return sum(items)\n"
    );
}

/// Copies a sample, or each in a folder of them. Only text has names to fill in.
fn lay_out(world: &World, sample: &str, target: &str) {
    let source = project_root().join("tests/fixtures").join(sample);
    if let Ok(entries) = fs::read_dir(&source) {
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        return names.for_each(|name| lay_out(world, &format!("{sample}/{name}"), &format!("{target}/{name}")));
    }
    let is_binary = sample.ends_with("/chunks") || sample.ends_with("/index");
    fs::create_dir_all(world.path(target).parent().unwrap()).unwrap();
    fs::write(world.path(target), if is_binary { fs::read(source).unwrap() } else { world.sample(sample).into() })
        .unwrap();
}

fn only_entry(world: &World, folder: &str) -> String {
    let entry = fs::read_dir(world.path(folder)).unwrap().next().unwrap().unwrap();
    entry.path().into_os_string().into_string().unwrap()
}

/// Three edits, which are in both stores, and two commands. The last step is taken back.
fn world_with_journal_and_checkpoints() -> World {
    let world = World::new();
    let key = hash(world.workspace.to_str().unwrap(), 20);
    lay_out(&world, "v1/both/checkpoints", &format!("~/.toolcrib/checkpoints/{key}/v1"));
    for entry in fs::read_dir(project_root().join("tests/fixtures/v1/both/undo")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        lay_out(&world, &format!("v1/both/undo/{name}"), &format!("~/.toolcrib/undo/{key}-{name}"));
    }
    [("a.txt", "three\n"), ("new/b.txt", "b\n"), ("moved/x", "x\n")]
        .iter()
        .for_each(|(name, text)| world.write(name, *text));
    world
}

#[test]
fn a_journal_and_checkpoints_become_one_history_whenever_the_import_is_killed() {
    const KILLS: u32 = 12;
    let unharmed = world_with_journal_and_checkpoints();
    let start = Instant::now();
    let steps = unharmed.output(&["history"]);
    let time = start.elapsed();
    assert_eq!((steps.matches("editor").count(), steps.matches("(taken back)").count()), (3, 1), "{steps}");

    for round in 0..KILLS {
        let world = world_with_journal_and_checkpoints();
        let mut import = world.toolcrib(&["history"]).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(time * round / KILLS);
        import.kill().and_then(|()| import.wait()).unwrap();
        assert_eq!(world.output(&["history", "--json"]), unharmed.output(&["history", "--json"]));
        world.output(&["undo"]);
        assert_eq!(world.read("a.txt"), "two\n");
        world.output(&["rewind", "1"]);
        assert_eq!(["a.txt", "notes.md", "data/x"].map(|name| world.read(name)).concat(), "one\nAn idea.\nx\n");
    }
}

/// Its last step deleted everything, with the repository.
#[test]
fn history() {
    let world = World::new();
    world.output(&["checkpoint"]);
    let root = only_entry(&world, "~/.toolcrib/history/v2/roots");
    for (name, folder) in [("log", "."), ("files", "."), ("chunks", "content"), ("index", "content")] {
        lay_out(&world, &format!("v2/history/{name}"), &format!("{root}/{folder}/{name}"));
    }
    assert!(world.output(&["history"]).contains("a.txt → b.txt"));
    world.output(&["rewind", "1"]);
    assert_eq!(world.read("a.txt"), "one\n");
    world.sh("git fsck; test \"$(git log --format=%s mine)\" = first; test -z \"$(git status -s)\"");
}

#[test]
fn copy() {
    let world = World::new();
    world.write("a.txt", "one\n");
    world.output(&["--copy", "new", "call", "read_files", r#"{"path": "a.txt"}"#]);
    let copies = only_entry(&world, "~/.toolcrib/copies/v1");
    lay_out(&world, "v1/copy.json", &format!("{copies}/old/copy.json"));
    let base = world.sample("v1/copy.json").parse::<Value>().unwrap()["base"].as_str().unwrap().to_owned();
    world.write(&format!("{copies}/.snapshots/{base}/a.txt"), "one\n");
    world.write(&format!("{copies}/old/files/a.txt"), "two\n");
    world.output(&["copy", "apply", "old"]);
    assert_eq!(world.read("a.txt"), "two\n");
}
