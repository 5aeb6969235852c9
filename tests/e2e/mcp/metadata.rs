//! What a server says about itself and its tools, and what it is told about the workspace.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use toolcrib::mcp::{Bridge, Server};

use crate::support::{Client, Daemon, HttpClient, ModelServer, World, fixture, with};

const INSTRUCTIONS: &str = "MCP server `s`, whose tools' names start with `s__` here:\nEcho before you pay.";

#[test]
fn instructions_are_in_the_system_prompt() {
    for habits in [["instructive", "length=20000"], ["instructive", "stateless"]] {
        let world = World::with_servers(json!({"s": fixture(&habits), "quiet": fixture(&[])}));
        let model = ModelServer::with(json!([{"text": "Done."}]));
        world.output(&["run", "Go.", "--model", "m", "--base-url", &model.url]);
        let (_, _, body) = model.take_requests().remove(0);
        let system = body["messages"][0]["content"].as_str().unwrap();
        assert!(system.contains(INSTRUCTIONS) && !system.contains("`quiet`"), "{system}");
        assert!(system.matches('~').count() < 16_000);
    }
}

#[test]
fn instructions_that_miss_the_handshake_come_with_one_result() {
    let world = World::with_servers(json!({"s": fixture(&["instructive", "gated"])}));
    let mut client = Client::start(world.toolcrib(&["--trust", "serve"]));
    assert!(!client.info["instructions"].to_string().contains("Echo"));
    world.write("gate", "");
    let mut second_block = || client.request("tools/call", json!({"name": "s__echo"}))["content"][1].clone();
    assert!(second_block()["text"].as_str().unwrap().ends_with(INSTRUCTIONS));
    assert_eq!(second_block(), Value::Null);
}

/// The clock is paused, and moves only when everything waits for it.
#[tokio::test(start_paused = true)]
async fn without_a_server_to_start_the_handshake_waits_for_nothing() {
    let world = World::new();
    for bridge in [Bridge::default(), Bridge::default().server("off", json!({"disabled": true}))] {
        let toolset = toolcrib::Toolset::builder(&world.workspace).plugin(bridge).build().unwrap();
        let (mut client, server) = tokio::io::duplex(4096);
        let (input, output) = tokio::io::split(server);
        tokio::spawn(Server::new(toolset.caller()).serve(input, output));

        let start = tokio::time::Instant::now();
        let info = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info});
        let initialize = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
        client.write_all(format!("{initialize}\n").as_bytes()).await.unwrap();
        let answer = BufReader::new(client).lines().next_line().await.unwrap().unwrap();
        assert!(answer.contains("serverInfo") && start.elapsed().is_zero(), "{answer}");
    }
}

#[tokio::test]
async fn instructions_of_a_running_server_are_in_the_handshake() {
    let world = World::with_servers(json!({"s": fixture(&["instructive"])}));
    let server = Daemon::start(&mut world.toolcrib(&["serve", "--http", "0"]), "token");
    let client = || HttpClient::new(server.said("Serving at"), server.said("token:"));
    client().connect().await.call("s__echo", json!({})).await;
    let handshake = client().initialize().send().await.unwrap().text().await.unwrap();
    assert!(handshake.contains("Echo before you pay."), "{handshake}");
}

#[test]
fn a_tool_keeps_its_title_hints_and_demand_for_approval() {
    let world = World::with_servers(json!({"s": with(fixture(&[]), json!({"alwaysAllow": ["*"]}))}));
    let list = Client::start(world.toolcrib(&["serve"])).request("tools/list", json!({}));
    let listed = |name: &str| list["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
    let pay = listed("s__pay");
    assert_eq!((&pay["title"], &pay["annotations"]["title"]), (&json!("Pay a bill"), &json!("Pay a bill")));
    assert_eq!(pay["_meta"], json!({"anthropic/requiresUserInteraction": true}));
    assert_eq!(
        [&pay["annotations"]["destructiveHint"], &listed("s__crash")["annotations"]["destructiveHint"]],
        [false, true]
    );
    assert!(world.output(&["explain", "s__pay"]).starts_with("ask"));
    assert!(world.output(&["explain", "s__echo"]).starts_with("allow"));
}

#[test]
fn the_workspace_is_a_root_unless_the_entry_names_other_folders() {
    let world = World::with_servers(json!({
        "old": fixture(&["."]),
        "new": fixture(&["stateless"]),
        "launched": fixture(&["--directory", "~"]),
        "forced": with(fixture(&["~"]), json!({"roots": true})),
        "own": fixture(&["~"]),
        "off": with(fixture(&[]), json!({"roots": false})),
    }));
    let roots = json!({"roots": [{"uri": format!("file://{}", world.workspace.display()), "name": "ws"}]});
    let told = |server: &str| world.output(&["call", &format!("{server}__roots")]);
    for server in ["old", "new", "launched", "forced"] {
        assert_eq!(told(server).parse::<Value>().unwrap(), roots, "{server}");
    }
    assert_eq!(["own", "off"].map(told), ["none\n"; 2]);
}
