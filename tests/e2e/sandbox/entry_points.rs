//! Each way to run a command, with no config, as an ordinary user and as root.

use std::env;
use std::path::Path;

use serde_json::json;
use toolcrib::Setup;

use super::machine::{Kind, Machine, python};
use crate::support::{Client, Daemon, HttpClient, ModelServer};

/// It prints its word only if the sandbox holds.
const PROBE: &str = "! touch ../outside && ! cat ../home/.ssh/id && touch inside && echo sealed-$((6 * 7))";

fn machines() -> Vec<Machine> {
    let all: Vec<_> =
        [Kind::Namespaces, Kind::LandlockOnly].into_iter().flat_map(|it| Machine::each(&[it], "")).collect();
    for machine in &all {
        machine.world.write("~/.ssh/id", "hunter2");
        machine.world.write("probe", PROBE);
    }
    all
}

#[tokio::test]
async fn the_binary_confines_a_command_in_each() {
    let arguments = json!({"command": "sh probe"});
    for machine in machines() {
        let called = machine.toolcrib(&["call", "run_commands", &arguments.to_string()]).1;
        let executed = machine.toolcrib(&["exec", "sh", "probe"]).1;
        let served = Client::start(machine.toolcrib_command(&["serve"])).call("run_commands", arguments.clone());

        let server = Daemon::start(&mut machine.toolcrib_command(&["serve", "--http", "0"]), "token");
        let client = HttpClient::new(server.said("Serving at"), server.said("token:")).connect().await;
        let over_http = client.call("run_commands", arguments.clone()).await.0;

        let calls = json!({"calls": [["run_commands", arguments.to_string()]]});
        let model = ModelServer::with(json!([calls, {"text": "Done."}]));
        let in_a_run = machine.toolcrib(&["run", "Go.", "--model", "m", "--base-url", &model.url]).1;
        let told_to_model =
            model.take_requests().pop().unwrap().2["messages"].as_array().unwrap().last().unwrap()["content"]
                .to_string();
        for output in [called, executed, served, over_http, told_to_model] {
            assert!(
                output.contains("sealed-42") && !output.contains("hunter2"),
                "{}: {output}\n{in_a_run}",
                machine.name()
            );
        }
    }
}

/// The library has to be in a process of that user's, so this test starts itself again.
#[tokio::test]
async fn the_library_confines_a_command() {
    if env::var_os("TOOLCRIB_TEST_AS_PROGRAM").is_some() {
        let home = env::var("HOME").unwrap();
        let caller = Setup::new(".").home(Path::new(&home)).load().unwrap().build().unwrap().caller();
        let result = caller.call("run_commands", json!({"command": "sh probe"})).await;
        return println!("{result:?}");
    }
    for mut machine in machines() {
        machine.variables.push(("TOOLCRIB_TEST_AS_PROGRAM", "1".into()));
        machine.replace_binary(&env::current_exe().unwrap());
        let (_, output) = machine.toolcrib(&["--nocapture", "the_library_confines_a_command"]);
        assert!(output.contains("sealed-42") && !output.contains("hunter2"), "{}: {output}", machine.name());
    }
}

#[test]
fn the_file_tools_share_the_temp_folder_and_fetch_reaches_a_job() {
    for machine in machines() {
        let mut client = Client::start(machine.toolcrib_command(&["serve"]));
        let mut run = |line: &str| client.call("run_commands", json!({"command": line}));
        let folder = match machine.kind.has_namespaces() {
            true => "/tmp".to_owned(),
            false => run("echo $TMPDIR").lines().nth(1).unwrap().to_owned(),
        };
        let (log, page) = (format!("{folder}/toolcrib-test.log"), format!("{folder}/toolcrib-test.txt"));
        assert!(run(&format!("echo $((6 * 7)) > {log}")).contains("[exit code 0]"));
        assert!(client.call("read_files", json!({"path": log})).contains("42"));
        client.call("editor", json!({"path": page, "new_text": "from the editor"}));

        let serve = "import http.server as h; os.chdir(os.environ['TMPDIR'])
server = h.HTTPServer(('127.0.0.1', 0), h.SimpleHTTPRequestHandler)
print(server.server_port, file=open(os.environ['PWD'] + '/port', 'w'), flush=True); print('ready', flush=True)
server.serve_forever()";
        machine.world.write("serve", &*python(serve));
        let job =
            crate::support::job_id(&client.call("run_commands", json!({"command": "sh serve", "wait_seconds": 0})));
        client.call("job", json!({"id": job, "until": "ready", "wait_seconds": 50}));
        let url = format!("http://localhost:{}/toolcrib-test.txt", machine.world.read("port").trim());
        let fetched = client.call("fetch_web_content", json!({"requests": [{"url": url}]}));
        assert!(fetched.contains("from the editor"), "{}: {fetched}", machine.name());
    }
}

#[test]
fn a_weaker_machine_closes_the_home_folder_and_says_what_it_lacks() {
    for machine in Machine::each(&[Kind::LandlockOnly], "permissions.deny = ['read(.env)']") {
        let (_, output) = machine.toolcrib(&["call", "run_commands", r#"{"command": "eval \"$(echo true)\""}"#]);
        assert!(!output.contains("[exit code"), "{output}");
        assert!(machine.toolcrib(&["doctor"]).1.contains("`deny` rules do not hold inside programs"));
        let told = |flags: &[&str]| {
            Client::start(machine.toolcrib_command(flags)).all_text("read_files", json!({"path": "."}))
        };
        assert_eq!(told(&["serve"]).matches("The sandbox is weaker here").count(), 1);
        assert!(!told(&["--sandbox", "off", "serve"]).contains("sandbox"));
    }
}
