//! Protection never falls away in silence: in subfolders, in worktrees, or when trusted files change.

use serde_json::{Value, json};

use crate::support::{Client, World};

const CONFIG: &str = ".toolcrib/config.toml";
const COMMIT: &str =
    "git init -q; git add -A; git -c user.name=a -c user.email=a@b.test commit -qm first --allow-empty";

fn verdict(world: &World, folder: &str, tool: &str, arguments: Value) -> String {
    world.output(&["-C", folder, "explain", tool, &arguments.to_string()]).lines().next().unwrap().to_owned()
}

fn read(world: &World, folder: &str, path: &str) -> String {
    verdict(world, folder, "read_files", json!({"path": path}))
}

#[test]
fn the_tops_settings_apply_in_a_subfolder() {
    let world = World::new();
    world
        .write(CONFIG, "import = ['roo']\n[permissions]\ndeny = ['read(apps/web/private)']\nallow = ['read(~/notes)']");
    world.write(".rooignore", "/apps/web/ignored");
    world.write(".claude/skills/review/SKILL.md", "---\nname: review\ndescription: From the top.\n---\nLook.");
    world.sh("git init -q; mkdir -p apps/web");
    let in_web = |path| read(&world, "apps/web", path);
    assert_eq!(["private", "ignored", "apps/web/private", "~/notes"].map(in_web), ["deny", "deny", "allow", "ask"]);
    assert!(world.output(&["-C", "apps/web", "skills", "list"]).contains("From the top."));

    world.output(&["trust"]);
    assert_eq!(in_web("~/notes"), "allow");
    // A subfolder's own config needs trust of its own, and lifts nothing until then.
    world.write("apps/web/.toolcrib/config.toml", "permissions.allow = ['read(~/more)']");
    assert_eq!(["~/more", "~/notes", "private"].map(in_web), ["ask", "allow", "deny"]);
}

#[test]
fn a_config_beyond_the_repository_is_named() {
    let world = World::new();
    world.write(CONFIG, "");
    world.sh("git init -q inner");
    world.run(&["-C", "inner", "list"], "").assert_ended(0, "config.toml does not apply here");
}

#[test]
fn a_linked_worktree_has_the_projects_config_and_trust() {
    let world = World::new();
    world.sh(COMMIT);
    world.write(CONFIG, "[permissions]\ndeny = ['read(/private)']\nallow = ['read(~/notes)']");
    world.output(&["trust"]);
    world.sh("git worktree add -q ../linked; mkdir ../forged; cp -r .toolcrib ../linked/.git ../forged");
    assert_eq!(["private", "~/notes"].map(|path| read(&world, "../linked", path)), ["deny", "allow"]);
    assert_eq!(read(&world, "../forged", "~/notes"), "ask");
}

#[test]
fn the_limits_of_a_trusted_config_outlast_it() {
    let limits = "import = ['cline']\ntools.'*'.auto_approve = false\ntools.read_files.auto_approve = true\n\
                  [permissions]\ndeny = ['read(private)']\nallow = ['read(~/notes)']\n\
                  [[hooks]]\non = 'before'\ntools = ['search_codebase']\ncommand = 'echo guarded; exit 2'";
    let looser = format!("echo 'tools.editor.auto_approve = true' > {CONFIG}; echo > .clineignore");
    for (change, decision) in [("rm -r .toolcrib .clineignore", &["trust", "--revoke"][..]), (&looser, &["trust"])] {
        let world = World::new();
        world.write(CONFIG, limits);
        world.write(".clineignore", "ignored");
        world.output(&["trust"]);
        world.sh(change);
        let edit = || verdict(&world, ".", "editor", json!({"path": "a", "new_text": ""}));
        let verdicts = ["private", "ignored", "~/notes", "a"].map(|path| read(&world, ".", path));
        assert_eq!(verdicts, ["deny", "deny", "ask", "allow"]);
        assert_eq!(edit(), "ask");
        let search = world.call_with(&["--yes"], "search_codebase", json!({}));
        search.assert_ended(3, "guarded");
        search.assert_ended(3, "the limits that it had still hold");

        world.output(decision);
        assert_eq!([edit(), read(&world, ".", "private"), read(&world, ".", "ignored")], ["allow"; 3]);
    }
}

#[test]
fn a_mode_has_to_be_defined() {
    let world = World::new();
    world.write(CONFIG, "[modes.review]");
    world.sh("mkdir -p .roo/skills-docs");
    for mode in ["plan", "Review", "docs"] {
        world.output(&["--mode", mode, "list"]);
    }
    world.run(&["--mode", "read-only", "list"], "").assert_ended(2, "The modes are code, docs, plan, review.");
}

#[test]
fn a_model_is_not_told_how_to_grant_trust() {
    let world = World::new();
    world.write(CONFIG, "permissions.allow = ['read(~/notes)']");
    let mut client = Client::start(world.toolcrib(&["serve"]));
    let told = format!(
        "{} {}",
        client.info["instructions"].clone(),
        client.all_text("read_files", json!({"path": "~/notes"}))
    );
    assert!(told.contains("not trusted") && !told.contains("toolcrib trust"), "{told}");
}

#[test]
fn the_users_hook_runs_no_untrusted_code_outside_the_sandbox() {
    for command in ["sh ./check.sh", "python3 -m check", "make"] {
        let world = World::new();
        world.write(
            "~/.toolcrib/config.toml",
            &*format!("sandbox = 'off'\n[[hooks]]\non = 'before'\ncommand = '{command}'"),
        );
        world.sh(
            "echo 'touch ran' > check.sh; echo 'open(\"ran\", \"w\")' > check.py; echo 'all: ; touch ran' > Makefile",
        );
        world.call_with(&[], "read_files", json!({"path": "."})).assert_ended(3, "has not trusted");
        assert!(!world.path("ran").exists());
        world.call_with(&["--trust"], "read_files", json!({"path": "."})).assert_ended(0, "ran");
    }
}

#[test]
fn the_users_server_runs_no_untrusted_code() {
    for arguments in [json!(["-m", "server"]), json!(["server.py"]), json!(["${workspaceFolder}/server.py"])] {
        let world = World::with_servers(json!({"mine": {"command": "python3", "args": arguments}}));
        world.write("server.py", "open(__file__ + '.ran', 'w')");
        world.run(&["--sandbox", "off", "list"], "").assert_ended(0, "trusted");
        assert!(!world.path("server.py.ran").exists(), "{arguments}");
        world.output(&["--trust", "list"]);
        assert!(world.path("server.py.ran").exists(), "{arguments}");
        let edit = verdict(&world, ".", "editor", json!({"path": "server.py", "new_text": ""}));
        assert_eq!(edit == "ask", arguments[0] != "-m");
    }
}

#[test]
fn claude_codes_guards_hold_where_it_is_told_to_keep_them() {
    let world = World::new();
    let guard = r#"cat "$(sed 's/.*"transcript_path":"\([^"]*\)".*/\1/')" && echo guarded >&2 && exit 2"#;
    let settings = json!({
        "permissions": {"blockReadsOutsideWorkingDirectories": true, "additionalDirectories": ["~/notes"]},
        "hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": guard}]}]},
    });
    world.write("~/work/settings.json", &*settings.to_string());
    world.write("~/.toolcrib/config.toml", "import = ['claude']");
    world.sh("mkdir ~/notes; touch ~/notes/a ~/other a");
    let call = |tool: &str, arguments: Value| {
        let mut command = world.toolcrib(&["--yes", "call", tool, &arguments.to_string()]);
        command.env("CLAUDE_CONFIG_DIR", world.path("~/work")).output().unwrap().status.code().unwrap()
    };
    assert_eq!(["a", "~/notes/a", "~/other"].map(|path| call("read_files", json!({"path": path}))), [0, 0, 3]);
    assert_eq!(call("editor", json!({"path": "b", "new_text": ""})), 3);
}

#[test]
fn a_plugins_guard_that_is_no_longer_loaded_stops_every_call() {
    let guard = "export default { name: 'g', hooks: { beforeTool() {} } }";
    let edit_config = "echo >> .toolcrib/config.toml";
    for (config, file, change) in [
        ("", ".toolcrib/tools/g.js", edit_config),
        ("", ".toolcrib/tools/g.js", "rm -r .toolcrib"),
        ("", ".toolcrib/tools/g.js", "rm .toolcrib/tools/g.js"),
        ("", ".toolcrib/tools/g.js", "echo > .toolcrib/tools/g.js"),
        ("", ".roo/tools/g.js", "echo > .roo/tools/g.js; echo {} > .toolcrib/mcp.json"),
        ("", "g.js", "mkdir .toolcrib/tools; mv g.js .toolcrib/tools; echo >> .toolcrib/config.toml"),
        ("import = ['cline']", ".cline/plugins/g.js", edit_config),
        ("import = ['cline']", "~/.cline/plugins/g.js", "rm -r .toolcrib"),
        ("custom_tools.enabled = true", "~/.toolcrib/tools/g.js", edit_config),
    ] {
        let world = World::new();
        world.write(CONFIG, config);
        world.write(file, guard);
        world.output(&["trust"]);
        world.sh(change);
        let call = || world.call_with(&["--yes"], "read_files", json!({"path": "."}));
        call().assert_ended(3, "g.js. Only the user can change that");
        world.output(if change.starts_with("rm .") { &["trust"] } else { &["trust", "--revoke"] });
        assert_eq!(call().code, Some(0), "{file}: {change}");
    }
}

#[test]
fn a_guard_that_came_after_the_trust_does_not_go_unnoticed() {
    let world = World::new();
    world.write(CONFIG, "");
    world.output(&["trust"]);
    world.write(".toolcrib/tools/g.js", "export default { name: 'g', hooks: { beforeTool() {} } }");
    world.output(&["explain", "read_files", r#"{"path": "."}"#]);
    world.sh("rm .toolcrib/tools/g.js");
    world.call_with(&[], "read_files", json!({"path": "."})).assert_ended(3, "g.js. Only the user can change that");
    world.run(&["doctor"], "").assert_ended(1, "no tool runs");
}

#[test]
fn a_plain_tool_that_is_no_longer_loaded_stops_nothing() {
    let world = World::new();
    world.write(".toolcrib/tools/t.js", "export default { name: 't', description: 'd', execute() {} }");
    world.output(&["trust"]);
    world.write(CONFIG, "");
    world.call_with(&[], "read_files", json!({"path": "."})).assert_ended(0, "custom tools are not loaded");
}
