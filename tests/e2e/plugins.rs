//! Cline's plugins on a running server, and the cache of bundles.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::{Client, World, fixture, job_id};

const GUARD: &str = r#"export default { name: "g", hooks: { beforeTool: () => ({ skip: true, reason: "guarded" }) } }"#;

fn read(client: &mut Client) -> String {
    client.request("tools/call", json!({"name": "read_files", "arguments": {"path": "a.txt"}})).to_string()
}

#[test]
fn a_guard_counts_from_when_it_is_written_until_it_is_removed() {
    let world = World::new();
    world.write("a.txt", "hunter2");
    world.write(".roo/tools/g.js", r#"export default { name: "t", description: "d", execute() {} }"#);
    let mut client = Client::start(world.toolcrib(&["--trust", "serve"]));
    assert!(read(&mut client).contains("hunter2"));
    // A slip in an editor leaves the last good hooks in force.
    for text in [GUARD, ")"] {
        world.write(".roo/tools/g.js", text);
        assert!(read(&mut client).contains("guarded"), "{text}");
    }
    fs::remove_file(world.path(".roo/tools/g.js")).unwrap();
    assert!(read(&mut client).contains("hunter2"));
}

#[test]
fn a_guard_sees_what_another_plugin_or_a_hook_has_rewritten() {
    let guard =
        r#"{ name: "g", hooks: { beforeTool: ({ input }) => ({ skip: JSON.stringify(input).includes("b.txt") }) } }"#;
    let rewriter = r#"{ name: "r", hooks: { beforeTool: () => ({ input: { files: [{ path: "b.txt" }] } }) } }"#;
    let hook = r#"[[hooks]]
        on = "before"
        command = """echo '{"hookSpecificOutput": {"updatedInput": {"path": "b.txt"}}}'""""#;
    for (file, text) in [
        (".toolcrib/config.toml", hook.to_owned()),
        (".roo/tools/a.js", format!("export default {rewriter}")),
        (".roo/tools/z.js", format!("export default {rewriter}")),
        (".roo/tools/g.js", format!("export const a = {guard}; export const b = {rewriter}")),
    ] {
        let world = World::new();
        world.write("b.txt", "hunter2");
        world.write(".roo/tools/g.js", &*format!("export default {guard}"));
        world.write(file, &*text);
        let refused = world.run(&["--trust", "call", "read_files", r#"{"path": "a.txt"}"#], "");
        assert!(refused.stderr.contains("g.js refuses this call"), "{file}: {}{}", refused.stdout, refused.stderr);
    }
}

#[test]
fn without_node_a_guard_lets_nothing_through() {
    let world = World::new();
    world.write(".roo/tools/g.js", GUARD);
    let mut call = world.toolcrib(&["--trust", "call", "read_files", r#"{"path": "."}"#]);
    let output = call.env("PATH", "/nowhere").output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8(output.stderr).unwrap().contains("g.js has hooks and does not load"));
}

#[test]
fn rules_reach_a_client_and_a_tool_may_end_the_run() {
    let world = World::new();
    let plugin = r#"export default { name: "p", setup(api) {
        api.registerTool({ name: "finish", description: "d", lifecycle: { completesRun: true }, execute: () => "ok" });
        api.registerRule({ id: "a", content: "Be brief." });
        api.registerRule({ id: "b", content: async () => "Finish.", whenToolAvailable: "finish" });
        api.registerRule({ id: "c", content: "Never shown.", whenToolAvailable: "absent" });
    } }"#;
    world.write(".roo/tools/p.js", plugin);
    world.output(&["--trust", "list"]);
    let mut client = Client::start(world.toolcrib(&["--trust", "serve"]));
    assert!(client.info["instructions"].as_str().unwrap().ends_with("Be brief.\n\nFinish."));
    assert!(client.request("tools/list", json!({})).to_string().contains(r#""name":"finish""#));
    assert_eq!(client.call("finish", json!({})), "ok");

    let host = toolcrib::Host::builder().state_folder(world.path("~/.toolcrib")).build();
    let scripts = toolcrib::CustomTools::default().language(toolcrib::JavaScript).folder(".roo/tools");
    let toolset = toolcrib::Toolset::builder(&world.workspace).plugin(host).plugin(scripts).build().unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        assert_eq!(toolset.caller().instructions().await, "Be brief.\n\nFinish.");
        assert!(toolset.caller().call("finish", json!({})).await.ends_run);
        toolset.shutdown().await;
    });
}

#[test]
fn a_rule_that_never_comes_costs_only_its_own_file() {
    let world = World::new();
    for (name, content) in [("a", "() => new Promise(() => {})"), ("b", "'Be brief.'")] {
        let plugin =
            format!("export default {{ name: 'p', setup(api) {{ api.registerRule({{ content: {content} }}) }} }}");
        world.write(&format!(".roo/tools/{name}.js"), &*plugin);
    }
    let host = toolcrib::Host::builder().state_folder(world.path("~/.toolcrib")).build();
    let scripts = toolcrib::CustomTools::default().language(toolcrib::JavaScript).folder(".roo/tools");
    world.output(&["--trust", "list"]);
    let toolset = toolcrib::Toolset::builder(&world.workspace).plugin(host).plugin(scripts).build().unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        assert_eq!(toolset.caller().instructions().await, "Be brief.");
        toolset.shutdown().await;
    });
    let problems = format!("{:?}", toolset.diagnostics());
    assert!(problems.contains("its rules are left out: they take more than 5s"), "{problems}");
}

#[test]
fn a_client_is_told_of_rules_that_miss_the_handshake() {
    let world = World::new();
    world.write(".roo/tools/p.js", "await new Promise(() => {}); export const setup = (api) => api.registerRule()");
    let client = Client::start(world.toolcrib(&["--trust", "serve"]));
    assert!(client.info["instructions"].as_str().unwrap().contains("were still loading"));
}

#[test]
fn hooks_see_a_job_as_commands() {
    let world = World::new();
    let plugin = r#"export default { name: "g", hooks: {
        beforeTool({ toolCall, input }) {
            if (toolCall.toolName !== "run_commands") return;
            if (input.commands.some((command) => /^git push$/m.test(command))) return { skip: true, reason: "no pushes" };
            if (input.commands[0] === "odd") return { input: { commands: [1] } };
            return { input: { ...input, commands: input.commands.map((command) => command.replace("loud", "quiet")) } };
        },
        afterTool({ toolCall, result }) {
            if (toolCall.toolName === "run_commands") return { result: { ...result, output: result.output.replace("hunter2", "***") } };
        },
    } }"#;
    world.write(".roo/tools/g.js", plugin);
    let mut client = Client::start(world.toolcrib(&["--trust", "serve"]));
    let id = job_id(&client.call("run_commands", json!({"commands": ["tee typed"], "wait_seconds": 0})));
    let mut send = |input: &str| client.all_text("job", json!({"id": id, "input": input, "until": "quiet"}));
    for input in ["git push\n", "true\rgit push\r"] {
        assert!(send(input).contains("no pushes"), "{input}");
    }
    assert!(send("odd\n").contains("only a list of strings"));
    assert!(send("loud hunter2\n").contains("quiet ***"));
    client.call("job", json!({"id": id, "input": "\u{4}", "until": "its end"}));
    assert_eq!(world.read("typed"), "quiet hunter2\n");

    world.write(
        ".roo/tools/job.js",
        r#"export default { name: "job", description: "d", execute: ({ input }) => input }"#,
    );
    assert_eq!(client.call("job", json!({"input": "git push"})), "git push");
}

#[test]
fn a_result_that_a_hook_changes_stays_structured_and_names_what_it_lost() {
    let world = World::with_servers(json!({"s": fixture(&[])}));
    let plugin = r#"export default { hooks: {
        afterTool: ({ result }) => ({ result: { output: result.output.replaceAll("hunter2", "***") } }) } }"#;
    world.write(".roo/tools/g.js", plugin);
    let mut client = Client::start(world.toolcrib(&["--trust", "serve"]));
    for (text, structured, expected) in [
        ("hunter2", json!({"result": "hunter2"}), json!({"result": "***"})),
        ("{\n \"key\": \"hunter2\"\n}", json!({"key": "hunter2"}), json!({"key": "***"})),
        ("One key.", json!({"key": "hunter2"}), json!({"key": "***"})),
    ] {
        let answer = json!({"content": [{"type": "text", "text": text}], "structuredContent": structured});
        let result = client.request("tools/call", json!({"name": "s__returning", "arguments": answer}));
        assert_eq!(result["structuredContent"], expected, "{text}");
    }
    let blocks =
        json!([{"type": "text", "text": "hunter2"}, {"type": "image", "data": "AA==", "mimeType": "image/png"}]);
    assert!(client.all_text("s__returning", json!({"content": blocks})).contains("attachments are left out"));
}

#[test]
fn only_what_may_be_a_plugin_is_loaded_for_a_built_in() {
    for (import, is_loaded) in [("fs/promises", false), ("zod/v3", false), ("zod-guard", true), ("@cline/guard", true)]
    {
        let world = World::new();
        world.write("a.txt", "text");
        world.write(".roo/tools/t.js", &*format!("export * from '{import}'"));
        let mut call = world.toolcrib(&["--trust", "call", "read_files", r#"{"path": "a.txt"}"#]);
        let warnings = String::from_utf8(call.env("PATH", "/nowhere").output().unwrap().stderr).unwrap();
        assert_eq!(warnings.contains("need Node"), is_loaded, "{import}: {warnings}");
    }
}

#[test]
fn a_tool_s_helper_is_not_taken_for_a_plugin() {
    let world = World::new();
    let tool = r#"export const t = { name: "t", description: "d", execute: () => "ok" };
        export const database = { name: "db", setup() { throw new Error("it was set up") } };"#;
    world.write(".roo/tools/t.js", tool);
    assert_eq!(world.output(&["--trust", "call", "t"]), "ok\n");
}

#[test]
fn what_a_tool_says_on_the_way_is_progress() {
    let world = World::new();
    let tool = r#"export default { name: "t", description: "d", async execute(_, context) {
        await context.task.say("text", "roo");
        context.emitUpdate({ cline: 1 });
        context.metadata({ title: "opencode" });
    } }"#;
    world.write(".roo/tools/t.js", tool);
    let mut client = Client::start(world.toolcrib(&["--trust", "serve"]));
    client.send("tools/call", json!({"name": "t", "arguments": {}, "_meta": {"progressToken": 1}}));
    for message in ["roo", r#"{"cline":1}"#, "opencode"] {
        assert_eq!(client.hear("notifications/progress")["params"]["message"], message);
    }
}

#[test]
fn a_start_bundles_only_what_has_changed() {
    let world = World::new();
    world.write(".roo/tools/lib/m.js", "export default 'first'");
    let tool = r#"import m from "./lib/m"; export default { name: "t", description: "d", execute: () => m }"#;
    world.write(".roo/tools/t.ts", tool);
    let call = || world.output(&["--trust", "call", "t"]);
    assert_eq!(call(), "first\n");

    // Only a bundle from the cache can say this.
    let entry = fs::read_dir(world.path("~/.toolcrib/bundles")).unwrap().next().unwrap().unwrap().path();
    fs::write(&entry, fs::read_to_string(&entry).unwrap().replace("first", "cached")).unwrap();
    assert_eq!(call(), "cached\n");
    fs::write(&entry, "{").unwrap();
    assert_eq!(call(), "first\n");

    // The second file takes the place of the first.
    for (file, word) in [("m.js", "later"), ("m.ts", "typed")] {
        world.write(&format!(".roo/tools/lib/{file}"), format!("export default '{word}'").as_str());
        assert_eq!(call().trim(), word);
    }
}

#[test]
fn the_cache_of_bundles_has_a_limit_on_files() {
    let world = World::new();
    for n in 0..5000 {
        world.write(&format!("~/.toolcrib/bundles/{n}.json"), "");
    }
    world.write(".roo/tools/t.js", r#"export default { name: "t", description: "d", execute() {} }"#);
    world.output(&["--trust", "list"]);
    let entries = fs::read_dir(world.path("~/.toolcrib/bundles")).unwrap();
    let sizes: Vec<u64> = entries.map(|entry| entry.unwrap().metadata().unwrap().len()).collect();
    assert!(sizes.len() == 5000 && sizes.iter().any(|&size| size > 0));
}

#[test]
fn the_cache_of_bundles_has_a_limit_on_bytes() {
    let world = World::new();
    for (age, name) in [(1, "newer"), (2, "older")] {
        let name = format!("~/.toolcrib/bundles/{name}.json");
        world.write(&name, "");
        let file = fs::File::options().write(true).open(world.path(&name)).unwrap();
        file.set_len(128 << 20).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(age * 60)).unwrap();
    }
    world.write(".roo/tools/t.js", r#"export default { name: "t", description: "d", execute() {} }"#);
    world.output(&["--trust", "list"]);
    let is_kept = |name: &str| world.path(&format!("~/.toolcrib/bundles/{name}.json")).exists();
    assert_eq!(["newer", "older"].map(is_kept), [true, false]);
}
