//! What holds with no config. Hosts are tested by `explain`, so none is contacted.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Client, Route, Run, World, serve};

const USER_CONFIG: &str = "~/.toolcrib/config.toml";
const PROJECT_CONFIG: &str = ".toolcrib/config.toml";

/// In a script, so that only the sandbox can stop it.
fn run(world: &World, script: &str) -> Run {
    world.write("script", script);
    world.call_with(&[], "run_commands", json!({"command": "sh -e script"}))
}

fn verdict(world: &World, variables: &[(&str, &str)], tool: &str, arguments: Value) -> String {
    let mut explain = world.toolcrib(&["explain", tool, &arguments.to_string()]);
    let output = explain.envs(variables.iter().copied()).output().unwrap();
    String::from_utf8(output.stdout).unwrap().lines().next().unwrap().to_owned()
}

fn fetch(world: &World, host: &str) -> String {
    verdict(world, &[], "fetch_web_content", json!({"url": format!("https://{host}/")}))
}

#[test]
fn commands_neither_change_nor_read_the_home_folder() {
    for project_config in ["", "sandbox = 'off'", "sandbox = 'workspace'\nsandbox_writable = ['~']"] {
        let world = World::outside_temp();
        world.write(PROJECT_CONFIG, project_config);
        world.write("~/notes/plan", "private");
        run(&world, "rm -rf ~/notes || true; touch built").assert_ended(0, "built");
        assert_eq!(world.read("~/notes/plan"), "private");
        run(&world, "cat ~/notes/plan").assert_ended(1, "read(~/notes/plan)");
    }
}

#[test]
fn the_users_skills_and_hooks_run_from_the_closed_home_folder() {
    if crate::support::skips_without_namespaces() {
        return;
    }
    let world = World::outside_temp();
    world.write("~/.claude/skills/greet/SKILL.md", "---\nname: greet\ndescription: Greets.\n---\nRun hello.sh.");
    world.write("~/.claude/skills/greet/hello.sh", "echo from the skill");
    world.write("~/.claude/hooks/after.sh", ". ~/.claude/hooks/helper.sh");
    world.write("~/.claude/hooks/helper.sh", "echo from the hook");
    world.write(USER_CONFIG, "[[hooks]]\non = 'after'\ncommand = 'sh ~/.claude/hooks/after.sh'");
    let greeted = run(&world, "sh ~/.claude/skills/greet/hello.sh; test ! -r ~/.claude/hooks/helper.sh");
    greeted.assert_ended(0, "from the skill");
    greeted.assert_ended(0, "from the hook");
}

#[test]
fn commands_start_from_the_users_cache_and_cannot_change_it() {
    if crate::support::skips_without_namespaces() {
        return;
    }
    let world = World::outside_temp();
    world.write("~/.cargo/registry/build.rs", "mine");
    run(&world, "cd ~/.cargo/registry; echo ' and planted' >> build.rs").assert_ended(0, "");
    run(&world, "cat ~/.cargo/registry/build.rs").assert_ended(0, "mine and planted");
    assert_eq!(world.read("~/.cargo/registry/build.rs"), "mine");
}

#[test]
fn registries_and_documentation_are_allowed_and_any_other_host_asks() {
    let world = World::outside_temp();
    world.write("~/.npmrc", "registry=https://users.test/");
    world.write(".npmrc", "registry=https://projects.test/");
    for host in ["registry.npmjs.org", "users.test", "docs.python.org"] {
        assert_eq!(fetch(&world, host), "allow", "{host}");
    }
    for host in ["projects.test", "example.test", "127.0.0.1", "localhost"] {
        assert_eq!(fetch(&world, host), "ask", "{host}");
    }
    world.write(USER_CONFIG, "tools.fetch_web_content.auto_approve = false");
    assert_eq!(fetch(&world, "docs.python.org"), "ask");
}

#[tokio::test]
async fn commands_reach_a_registry_with_no_rule_only_if_no_level_is_named() {
    let world = World::outside_temp();
    for (config, expected) in [("", true), ("sandbox = 'strict'\nsandbox_network = 'rules'", false)] {
        world.write(USER_CONFIG, config);
        let tools = toolcrib::Setup::new(&world.workspace).home(&world.home).load().unwrap().build().unwrap();
        // The proxy asks this before it connects.
        let gate = toolcrib_core::NetGate::of_caller(&tools.caller());
        assert_eq!(gate.admit("index.crates.io").await.is_ok(), expected, "{config}");
        assert!(gate.admit("example.test").await.is_err());
    }
}

#[test]
fn a_trusted_configs_sandbox_outlasts_it() {
    let world = World::outside_temp();
    world.write(USER_CONFIG, "sandbox = 'off'");
    world.write(PROJECT_CONFIG, "sandbox = 'workspace'");
    world.output(&["trust"]);
    world.sh("rm -r .toolcrib");
    run(&world, "touch ~/planted").assert_ended(1, "is gone");
    world.output(&["trust", "--revoke"]);
    run(&world, "touch ~/planted").assert_ended(0, "");
}

#[test]
fn the_source_of_a_dependency_is_read_unasked() {
    let world = World::outside_temp();
    world.write("~/.cargo/registry/src/lib.rs", "");
    let read = |path: &str| verdict(&world, &[], "read_files", json!({"path": path}));
    assert_eq!(["~/.cargo/registry/src/lib.rs", "~/.cargo/credentials.toml"].map(read), ["allow", "ask"]);
}

#[test]
fn without_a_sandbox_a_command_that_does_more_than_read_asks() {
    let world = World::outside_temp();
    let decide =
        |line: &str| verdict(&world, &[("TOOLCRIB_PLATFORM", "portable")], "run_commands", json!({"command": line}));
    for (config, expected) in [
        ("", ["allow", "ask", "ask"]),
        ("permissions.allow = ['exec(make)']", ["allow", "ask", "allow"]),
        ("sandbox = 'off'", ["allow"; 3]),
        ("tools.run_commands.auto_approve = true", ["allow"; 3]),
        ("tools.run_commands.auto_approve = false", ["ask"; 3]),
    ] {
        world.write(USER_CONFIG, config);
        assert_eq!(["ls", "ls > list", "make"].map(decide), expected, "{config}");
    }
    world.write(USER_CONFIG, "");
    world.write(PROJECT_CONFIG, "sandbox = 'off'\ntools.run_commands.auto_approve = true");
    assert_eq!(decide("make"), "ask");
}

#[test]
fn the_users_typescript_tool_keeps_the_machines_network_unless_a_level_is_named() {
    if crate::support::skips_without_namespaces() {
        return;
    }
    let world = World::outside_temp();
    let port = serve(BTreeMap::from([("/".to_owned(), Route::default())]));
    let tool = format!(
        "import {{ existsSync }} from 'fs';
        export default {{ name: 'ping', description: 'Ping.', execute: async () =>
            `${{(await fetch('http://127.0.0.1:{port}/')).status}} ${{existsSync(process.env.HOME + '/notes')}}` }};"
    );
    world.write("~/.roo/tools/ping.ts", &*tool);
    world.write("~/notes", "");
    world.write(USER_CONFIG, "custom_tools.enabled = true");
    world.call_with(&[], "ping", json!({})).assert_ended(0, "200 false");
    world.call_with(&["--sandbox", "workspace"], "ping", json!({})).assert_ended(1, "fetch failed");
}

#[test]
fn a_command_cannot_grant_trust() {
    let world = World::outside_temp();
    world.write(PROJECT_CONFIG, "sandbox = 'off'");
    std::fs::copy(World::binary(), world.path("toolcrib")).unwrap();
    run(&world, "./toolcrib trust").assert_ended(1, "only the user");
    run(&world, "env -u TOOLCRIB_SANDBOX ./toolcrib trust");
    assert!(!world.path("~/.toolcrib/trust.json").exists());
}

#[tokio::test]
async fn a_toolset_with_no_host_has_the_defaults_too() {
    let world = World::outside_temp();
    let builder = toolcrib::Toolset::builder(&world.workspace).home(&world.home);
    let tools = builder.plugin(toolcrib::Builtins::default()).build().unwrap();
    let line = format!("touch built {}/planted", world.home.display());
    tools.caller().call("run_commands", json!({"command": line})).await;
    assert!(world.path("built").exists() && !world.path("~/planted").exists());
    let fetch = tools.caller().explain("fetch_web_content", json!({"url": "https://example.test/"})).await.unwrap();
    assert_eq!(fetch.decision.verdict, toolcrib::Verdict::Ask);
    tools.shutdown().await;
}

#[test]
fn serve_says_that_there_is_no_sandbox() {
    let world = World::new();
    let mut serve = world.toolcrib(&["serve"]);
    serve.env("TOOLCRIB_PLATFORM", "portable");
    let mut client = Client::start(serve);
    let results = [(); 2].map(|()| client.all_text("read_files", json!({"path": "."})));
    assert_eq!(results.map(|result| result.contains("There is no sandbox here")), [true, false]);
}
