//! Secrets stay out of all that a model is shown, and in the files that programs read.

use serde_json::{Value, json};
use toolcrib::{Format, Toolset, tool};

use crate::support::{Client, ModelServer, World, fixture, has_namespaces};

const KEY: &str = "test-9fK2x7Qm4Lp8";
const ENV: &str = "PORT=3000\r\nAPI_KEY=test-9fK2x7Qm4Lp8\r\nDB_PASSWORD='postgres'\r\n";

fn served() -> (World, Client) {
    let world = World::new();
    world.write(".env", ENV);
    let client = Client::start(world.toolcrib(&["serve"]));
    (world, client)
}

fn run(client: &mut Client, line: &str) -> String {
    client.all_text("run_commands", json!({"command": line}))
}

#[test]
fn no_tool_shows_a_secret() {
    let (world, mut client) = served();
    world.write("long.js", &*format!("needle{}{KEY}\n", " ".repeat(385)));
    for (tool, arguments) in [
        ("read_files", json!({"path": ".env"})),
        ("search_codebase", json!({"query": "KEY|PASSWORD|needle"})),
        ("run_commands", json!({"command": "cat .env"})),
        ("run_commands", json!({"command": "grep -r KEY . | cat; base64 .env; set -x; . ./.env"})),
        ("run_commands", json!({"command": "printf '%75s' ''; sed -n s/API_KEY=//p .env", "tty": true})),
        ("editor", json!({"path": ".env", "old_text": "API_KEY=test\nDB_PASSWORD=x", "new_text": ""})),
        ("editor", json!({"path": ".env", "old_text": "3000", "new_text": "4000"})),
    ] {
        let result = client.all_text(tool, arguments.clone());
        for part in ["test-9", "Qm4Lp8", "postgres", "LTlmSzJ4N1FtNExw"] {
            assert!(!result.contains(part), "{arguments}: {result}");
        }
    }
    assert_eq!(world.read(".env"), ENV.replace("3000", "4000"));
}

#[test]
fn source_code_keeps_a_common_value() {
    let (world, mut client) = served();
    world.write("start.sh", "DB_PASSWORD='postgres' postgres\n");
    assert!(client.call("read_files", json!({"path": "start.sh"})).contains("'postgres' postgres"));
    assert!(run(&mut client, "cat start.sh").contains("'postgres' postgres"));
}

#[test]
fn a_stand_in_written_back_is_the_value_again() {
    let (world, mut client) = served();
    world.write("settings.py", &*format!("KEY = '{KEY}'\n"));
    client.call("read_files", json!({"path": ".env"}));
    let rewritten = "DB_PASSWORD='[secret:DB_PASSWORD]'\nKEY=[secret:API_KEY]\nNEW_TOKEN=fresh\n";
    for _ in 0..2 {
        let result = client.all_text("editor", json!({"path": ".env", "new_text": rewritten, "overwrite": true}));
        assert!(!result.contains("Cannot"), "{result}");
    }
    assert_eq!(world.read(".env"), format!("DB_PASSWORD='postgres'\r\nKEY={KEY}\r\nNEW_TOKEN=fresh\r\n"));

    let patch = "*** Begin Patch\n*** Update File: settings.py\n*** Move to: keys.py\n-KEY = '[secret:API_KEY]'\n\
                 +API = '[secret:API_KEY]'\n*** End Patch";
    client.call("apply_patch", json!({"input": patch}));
    assert_eq!(world.read("keys.py"), format!("API = '{KEY}'\n"));
}

#[test]
fn a_stand_in_is_written_nowhere_else() {
    let (world, mut client) = served();
    for line in ["echo 'API_KEY=[secret:API_KEY]' > .env", "sed -i 's/PORT.*/A=[secret:API_KEY]/' .env"] {
        assert!(run(&mut client, line).contains("only stands for a secret"), "{line}");
    }
    let result = client.all_text("editor", json!({"path": "next", "new_text": "API_KEY=[secret:API_KEY]"}));
    assert!(result.contains("does not hold") && !world.path("next").exists(), "{result}");
    assert_eq!(world.read(".env"), ENV);
}

#[test]
fn a_secret_stays_known_once_its_file_has_moved_and_a_new_one_is_learnt() {
    let (_world, mut client) = served();
    assert!(run(&mut client, "mv .env old; cat old").contains("API_KEY=[secret:API_KEY]"));
    let result = run(&mut client, "echo TOKEN=$(echo 1a2b3c4d5e | rev) > .env; cat .env");
    assert!(result.contains("TOKEN=[secret:TOKEN]"), "{result}");
}

#[test]
fn a_new_env_file_is_known_at_once_however_deep_in_a_large_project() {
    let (world, mut client) = served();
    world.sh("mkdir -p many apps/web/config; cd many; seq 21000 | xargs touch");
    run(&mut client, "true");
    world.write("apps/web/config/.env", "WEB_KEY=web-4Tz8c1Vb6Nq3\n");
    assert!(run(&mut client, "cut -d = -f 2 apps/*/*/.e*").contains("[secret:WEB_KEY]"));
}

#[test]
fn an_env_file_that_a_command_names_is_masked_wherever_it_is_and_so_is_a_line_that_is_cut() {
    let (world, mut client) = served();
    world.write("vendor/app/.env", "APP_TOKEN=app-4Tz8c1Vb6Nq3\n");
    assert!(run(&mut client, "cat vendor/app/.env").contains("[secret:APP_TOKEN]"));
    for length in (40..120).step_by(4) {
        let result = run(&mut client, &format!(": {} {KEY} and so on", "a".repeat(length)));
        assert!(!result.contains("test-9"), "{result}");
    }
}

#[test]
fn neither_saved_output_nor_the_log_holds_a_secret() {
    let (world, mut client) = served();
    run(&mut client, "cat .env; head -c 99999 /dev/urandom | base64");
    run(&mut client, &format!("echo {KEY}"));
    world.sh(&format!("cd ~/.toolcrib; grep -rq 'secret:API_KEY' output; grep -rq secret:API_KEY log; test -z \"$(grep -rl {KEY} output log)\""));
}

#[test]
fn a_bridged_servers_resource_holds_no_secret() {
    let world = World::with_servers(json!({"s": fixture(&[])}));
    world.write(".env", ENV);
    let mut client = Client::start(world.toolcrib(&["serve"]));
    let read = client.request("resources/read", json!({"uri": format!("test://template/{KEY}/data")})).to_string();
    assert!(read.contains("[secret:API_KEY]") && !read.contains(KEY), "{read}");
}

#[test]
fn a_prompt_holds_no_secret() {
    let world = World::new();
    world.write(".env", ENV);
    world.write("CLAUDE.md", &*format!("Call the API with {KEY}."));
    world.sh("ln -s .env AGENTS.md");
    let model = ModelServer::with(json!([{"text": "Done."}]));
    world.output(&["run", "Go.", "--model", "m", "--base-url", &model.url]);
    let sent = model.take_requests()[0].2.to_string();
    assert!(sent.contains("with [secret:API_KEY].") && !sent.contains("postgres"), "{sent}");
}

#[test]
fn only_harmless_and_listed_variables_pass_and_a_secret_one_is_masked() {
    let world = World::new();
    let variables =
        [("RUST_LOG", "debug"), ("BW_SESSION", KEY), ("LISTED_TOKEN", "a1b2c3d4e5"), ("DB", "x?password=pw")];
    let config = "sandbox_variables = ['LISTED_TOKEN']\n[env]\nPORT = 8080\nLOG = '${RUST_LOG}!'";
    world.write("~/.toolcrib/config.toml", config);
    let print = json!({"command": "echo $RUST_LOG,$BW_SESSION,$LISTED_TOKEN,$DB,$PORT,$LOG"}).to_string();
    for (level, expected) in [
        ("workspace", "debug,,[secret:LISTED_TOKEN],,8080,debug!"),
        ("off", "debug,[secret:BW_SESSION],[secret:LISTED_TOKEN],"),
    ] {
        let output =
            world.toolcrib(&["--sandbox", level, "call", "run_commands", &print]).envs(variables).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(text.contains(expected) || text.contains("cannot be enforced"), "{text}");
    }
}

#[test]
fn a_secret_stays_known_to_later_processes_of_its_project() {
    let world = World::outside_temp();
    world.write(".env", ENV);
    world.sh("git init -q; mkdir web");
    let call = |folder, line: &str| {
        let run = world.call_with(&["--yes", "-C", folder], "run_commands", json!({"command": line}));
        run.stdout + &run.stderr
    };
    call(".", "cp .env web/x; rm .env");
    assert!(call(".", "cat web/x").contains("API_KEY=[secret:API_KEY]"));
    assert!(call("web", "cat x").contains("API_KEY=[secret:API_KEY]"));
    world.sh(&format!("cd ~/.toolcrib/secrets; test $(stat -c %a *.json) = 600; test -z \"$(grep -rl {KEY} .)\""));
    if has_namespaces() {
        assert!(!call(".", "eval 'cat ~/.tool''crib/secrets/*'").contains("lines"));
    }
}

#[test]
fn what_python_prints_of_a_value_with_escapes_is_masked() {
    let world = World::new();
    world.write(".env", r#"PASSWORD="moon\"it's\\lake9""#);
    let print = "import json, os; v = os.environ['PASSWORD']; print(repr(v), json.dumps(v), [open('.env').read()])";
    world.write("print.py", print);
    let run = world.call_with(&["--yes"], "run_commands", json!({"command": "set -a; . ./.env; python3 print.py"}));
    assert!(run.stdout.matches("[secret:PASSWORD").count() == 3 && !run.stdout.contains("lake"), "{}", run.stdout);
}

#[test]
fn what_a_bridged_server_says_of_itself_holds_no_secret() {
    let world = World::with_servers(json!({"s": fixture(&["instructive", "gated"])}));
    // These words of the server's stand for secrets.
    let secrets =
        ["Echo before you pay", "The tool getenv.", "About static-text.", "About test_simple_prompt.", "k7Qx91bZp2"];
    world.write(".env", &*secrets.map(|text| format!("KEY={text}\n")).concat());
    let mut client = Client::start(world.toolcrib(&["--trust", "serve"]));
    world.write("gate", "");
    let prompt = json!({"type": "ref/prompt", "name": "s__test_prompt_with_arguments"});
    for (method, params) in [
        ("tools/list", json!({})),
        ("tools/call", json!({"name": "s__echo"})),
        ("resources/list", json!({})),
        ("prompts/list", json!({})),
        ("completion/complete", json!({"ref": prompt, "argument": {"name": "arg1", "value": "k7Qx91bZp2"}})),
    ] {
        let answer = client.request(method, params).to_string();
        assert!(answer.contains("[secret:KEY") && secrets.iter().all(|text| !answer.contains(text)), "{answer}");
    }
}

#[test]
fn a_tools_definition_holds_no_secret_and_its_calls_go_by_the_real_schema() {
    let world = World::new();
    world.write(".env", ENV);
    let schema = json!({"type": "object", "properties": {"key": {"enum": [KEY]}}});
    let spec = tool("pay", format!("Pay with {KEY}.")).schema(schema);
    let tools = Toolset::builder(&world.workspace).tool(spec.run(|_: Value, _| async { Ok("paid") })).build().unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let sent = tools.caller().definitions(Format::Anthropic).await.to_string();
        assert!(sent.matches("[secret:API_KEY]").count() == 2 && !sent.contains(KEY), "{sent}");
        assert_eq!(tools.caller().call("pay", json!({"key": KEY})).await.text(), "paid");
    });
}
