//! `toolcrib review`, and what `history` and `log` tell of the same work.

use std::fs;

use serde_json::{Value, json};
use toolcrib::review::{FindingKind, Review, Subject};
use toolcrib::{Setup, tool};

use crate::support::{Client, ModelServer, World, job_id};

const KEY: &str = "k7Qx91bZp2Lm5Rt8";

fn serve(world: &World) -> Client {
    Client::start(world.toolcrib(&["--sandbox", "off", "--yes", "serve"]))
}

fn run(client: &mut Client, line: &str) -> String {
    client.all_text("run_commands", json!({"commands": [line]}))
}

fn review(world: &World, flags: &[&str]) -> Value {
    world.output(&[&["review", "--json"], flags].concat()).parse().unwrap()
}

/// Those fields of each item of a list.
fn columns(list: &Value, fields: &[&str]) -> Value {
    let row = |item: &Value| fields.iter().map(|field| item[field].clone()).collect::<Value>();
    list.as_array().unwrap().iter().map(row).collect()
}

fn page(world: &World) -> String {
    world.output(&["review", "--html", "../page.html"]);
    world.read("../page.html")
}

#[test]
fn the_latest_conversation_that_changed_anything_is_told_by_its_net_change() {
    let world = World::new();
    world.name_git_user();
    world.sh("git init -q; echo 1 > a; echo 1 > b; git add .; git commit -qm first");
    run(&mut serve(&world), "echo 2 > a");
    let mut second = serve(&world);
    for line in ["echo 2 > b; touch scratch", "rm scratch; seq 3 4 > b", "git checkout -qb fix; git commit -qm mend b"]
    {
        run(&mut second, line);
    }
    run(&mut serve(&world), "cat a");

    let latest = review(&world, &[]);
    assert_eq!(columns(&latest["files"], &["path", "added", "removed"]), json!([["b", 2, 1]]));
    assert_eq!(columns(&latest["commits"], &["subject"]), json!([["mend"]]));
    assert_eq!(json!([latest["authors"], latest["calls"]]), json!([["test"], 3]));
    assert!(world.output(&["review"]).contains("Git: 1 commit, HEAD (now on fix), branch fix (new)"));

    let all = review(&world, &["--all"]);
    assert_eq!(columns(&all["files"], &["path"]), json!([["a"], ["b"]]));
    let first = &all["steps"][0]["conversation"].as_str().unwrap()[..8];
    assert_eq!(columns(&review(&world, &["--conversation", first])["files"], &["path"]), json!([["a"]]));
    world.run(&["review", "--conversation", "nobody"], "").assert_ended(1, "there is no conversation `nobody`");

    world.output(&["rewind", "2"]);
    let taken_back = world.output(&["review"]);
    assert!(taken_back.contains("3 steps (3 taken back)") && !taken_back.contains("changed,"), "{taken_back}");
}

#[test]
fn a_commit_that_is_made_twice_is_told_once() {
    let world = World::new();
    world.name_git_user();
    world.sh("git init -q; git commit -qm first --allow-empty");
    let commit = "GIT_AUTHOR_DATE='@1 +0000' GIT_COMMITTER_DATE='@1 +0000' git commit -qm second --allow-empty";
    run(&mut serve(&world), &format!("{commit}; git reset -q HEAD~1; {commit}"));

    let review = review(&world, &[]);
    assert_eq!(columns(&review["steps"][0]["commits"], &["subject"]), json!([["second"], ["second"]]));
    assert_eq!(columns(&review["commits"], &["subject"]), json!([["second"]]));
}

#[test]
fn with_nothing_done_there_is_still_data_and_a_page() {
    let world = World::new();
    world.run(&["review"], "").assert_ended(0, "Nothing has been done");
    assert_eq!(review(&world, &[])["files"], json!([]));
    assert!(page(&world).contains("0 calls"));
    world.run(&["review", "--html", "no/such/page.html"], "").assert_ended(2, "cannot write no/such/page.html");
}

#[test]
fn a_check_is_told_by_its_last_run_and_with_what_makes_that_doubtful() {
    let world = World::new();
    world.sh("echo 'echo testing; test -f fixed' > test.sh; echo 'exit 4' > build.sh");
    let mut client = serve(&world);
    for line in ["sh build.sh | cat", "sh test.sh", "touch fixed", "sh test.sh", "exit 73"] {
        run(&mut client, line);
    }
    let fields = ["line", "exit_code", "runs", "stale", "exit_code_hidden"];
    let expected = json!([["sh test.sh", 0, 2, false, false], ["sh build.sh | cat", 0, 1, true, true]]);
    assert_eq!(columns(&review(&world, &[])["checks"], &fields), expected);
    let text = world.output(&["review"]);
    let places = ["exit code 0    sh test.sh\n      testing\n", "2 other commands, 1 failed", "exit code 73   exit 73"];
    assert!(places.map(|part| text.find(part).expect(&text)).is_sorted(), "{text}");

    world.output(&["rewind"]);
    assert_eq!(review(&world, &[])["checks"][0]["stale"], true);
}

#[test]
fn every_way_to_end_is_on_record_and_a_job_is_one_command() {
    let world = World::new();
    world.sh("mkfifo ../gate");
    let mut client = serve(&world);
    let waiting = json!({"command": "read < ../gate; echo late; exit 9", "wait_seconds": 0});
    let id = job_id(&client.all_text("run_commands", waiting));
    assert_eq!(columns(&review(&world, &[])["commands"], &["exit_code"]), json!([[null]]));
    world.sh("echo > ../gate");
    client.all_text("job", json!({"id": id, "wait_seconds": 60}));
    client.all_text("run_commands", json!({"command": "sleep 60", "timeout_seconds": 1}));
    client.all_text("run_commands", json!({"commands": ["kill -KILL $$", {"command": "no-such-program", "args": []}]}));
    client.all_text("run_commands", json!({"command": "sleep 61", "wait_seconds": 0}));
    drop(client);

    let commands = &review(&world, &[])["commands"];
    let expected = json!([
        [9, null],
        [null, "timed out"],
        [null, "killed by signal 9 (SIGKILL)"],
        [null, "did not start"],
        [null, "stopped"]
    ]);
    assert_eq!(columns(commands, &["exit_code", "ending"]), expected);
    assert_eq!(commands[0]["last_lines"], "late");
}

#[test]
fn what_deserves_a_look_is_named() {
    let world = World::new();
    world.name_git_user();
    world.write("~/.toolcrib/config.toml", "permissions.deny = ['exec(sudo *)', 'net(denied.test)']");
    world.write("cart.rs", "#[test]\nfn a() {}\n#[test]\nfn b() {}\n");
    world.sh("git init -q; git init -q --bare ../remote; echo x > test_old.py; git add .; git commit -qm first");
    let port = crate::support::serve(Default::default());
    let mut client = serve(&world);
    run(&mut client, "sudo true");
    run(&mut client, "sudo true");
    for url in [format!("http://127.0.0.1:{port}/"), "https://denied.test/".to_owned()] {
        client.all_text("fetch_web_content", json!({"url": url}));
    }
    run(&mut client, "mkdir -p .github/workflows; touch .github/workflows/ci.yml package.json .envrc; rm test_old.py");
    run(&mut client, "sed -i 1,2d cart.rs; git push -q ../remote main");

    let expected = json!([
        ["irreversible", "git push -q ../remote main", 1],
        ["refused", "exec(sudo true)", 2],
        ["refused", "net(denied.test)", 1],
        ["unsandboxed", "all 2 commands", 1],
        ["host", "127.0.0.1", 1],
        ["tests_removed", "cart.rs (1 fewer)", 1],
        ["tests_removed", "test_old.py (deleted)", 1],
        ["runs_code", ".envrc (new)", 1],
        ["ci", ".github/workflows/ci.yml (new)", 1],
        ["dependencies", "package.json (new)", 1],
    ]);
    assert_eq!(columns(&review(&world, &[])["findings"], &["kind", "subject", "count"]), expected);
}

#[test]
fn a_long_conversation_fits_one_screen_and_its_failure_is_on_it() {
    let world = World::new();
    let mut client = serve(&world);
    run(&mut client, "exit 73");
    for number in 0..12 {
        run(&mut client, &format!("touch file-{number}-{{1..20}}"));
    }
    let text = world.output(&["review"]);
    assert!(text.lines().count() <= 30 && text.contains("exit code 73") && text.contains("and 230 more"), "{text}");
    assert_eq!(page(&world).matches("<details><summary><code>file-").count(), 240);
}

#[test]
fn no_form_of_the_review_has_a_secret_and_neither_has_the_log() {
    let world = World::new();
    world.sh("git init -q; echo private.json > .gitignore");
    world.write(".env", &*format!("API_KEY={KEY}\n"));
    let mut client = serve(&world);
    run(&mut client, &format!("echo {KEY} > copy; cat .env; echo un''known > private.json"));
    client.call("search_codebase", json!({"queries": [KEY]}));
    // From here on, only the history knows that it was a secret.
    run(&mut client, "rm .env");

    let page = page(&world);
    assert!(page.contains("+[secret:API_KEY]") && !page.contains("unknown"), "{page}");
    let log = world.read("~/.toolcrib/log/audit.jsonl");
    for shown in [page, world.output(&["review"]), world.output(&["review", "--json"]), log] {
        assert!(!shown.contains(KEY) && shown.contains("[secret:API_KEY]"), "{shown}");
    }
}

#[test]
fn text_stays_text_on_the_page_and_on_the_terminal() {
    let world = World::new();
    let hostile = "</pre><script>alert(1)</script><img src=x>\u{1b}[2J\u{202e}";
    let mut client = serve(&world);
    client.call("editor", json!({"path": "<img src=y>\n.txt", "new_text": hostile}));
    run(&mut client, &format!("echo '{hostile}'"));
    let page = page(&world);
    assert!(
        !page.contains("<script") && !page.contains("<img") && page.contains("+&lt;/pre&gt;&lt;script&gt;"),
        "{page}"
    );
    assert!(![page, world.output(&["review"])].concat().contains(['\u{1b}', '\u{202e}']));
}

#[test]
fn a_copy_and_its_project_each_have_their_own_review() {
    let world = World::new();
    world.call_with(&[], "run_commands", json!({"command": "touch a"}));
    world.call_with(&["--copy", "try"], "run_commands", json!({"command": "touch b; exit 7"}));
    let told = |flags: &[&str]| {
        let review = review(&world, flags);
        json!([columns(&review["files"], &["path"]), columns(&review["commands"], &["exit_code"])])
    };
    assert_eq!(told(&["--all"]), json!([[["a"]], [[0]]]));
    assert_eq!(told(&["--all", "--copy", "try"]), json!([[["b"]], [[7]]]));
}

#[test]
fn a_broken_config_stops_only_the_page() {
    let world = World::new();
    run(&mut serve(&world), "touch a");
    world.write("~/.toolcrib/config.toml", "broken =");
    assert!(world.output(&["review"]).contains("a (new)"));
    world.run(&["review", "--html", "page.html"], "").assert_ended(2, "to know what to mask");
}

#[test]
fn a_log_that_is_gone_is_not_taken_for_a_quiet_conversation() {
    let world = World::new();
    run(&mut serve(&world), "touch a");
    fs::remove_dir_all(world.path("~/.toolcrib/log")).unwrap();
    assert!(world.output(&["review"]).contains("Not in this review: the commands of 1 step"));
}

#[test]
fn a_run_ends_with_the_short_review_and_is_known_by_its_model_and_task() {
    let world = World::new();
    let edit = json!({"path": "a", "new_text": "one\n"}).to_string();
    let model = ModelServer::with(json!([{"calls": [["editor", edit]]}, {"text": "Done."}]));
    let run = world.run(&["run", "Write a.", "--model", "small-model", "--base-url", &model.url], "");
    assert!(run.stdout == "Done.\n" && run.stderr.ends_with("\n1 file changed, +1 -0\n  +1 -0  a (new)\n"), "{run:?}");
    let text = world.output(&["review"]);
    assert!(text.contains(", by small-model\n") && text.contains("\nTask: Write a.\n"), "{text}");
}

#[test]
fn the_log_and_the_history_have_authors_searches_exit_codes_rewinds_and_exec() {
    let world = World::new();
    let mut client = serve(&world);
    client.call("search_codebase", json!({"queries": ["needle"]}));
    run(&mut client, "touch a; exit 3");
    world.output(&["rewind"]);
    assert_eq!(world.run(&["exec", "--", "sh", "-c", "touch b; exit 5"], "").code, Some(5));

    let log = world.output(&["log"]);
    let expected = [
        ["test", "search(needle)"],
        ["test", "[exit code 3] exec(touch a)"],
        ["you", "took back step 1"],
        ["exec", "[exit code 5] exec(sh -c 'touch b; exit 5')"],
    ];
    let rows: Vec<&str> = log.lines().skip(1).collect();
    let has_all = |(row, parts): (&&str, [&str; 2])| parts.iter().all(|part| row.contains(part));
    assert!(rows.len() == expected.len() && rows.iter().zip(expected).all(has_all), "{log}");
    let history = world.output(&["history"]);
    assert!(history.contains("exit 3 [exit code 3] → a") && history.contains("[exit code 5] → b"), "{history}");
}

#[tokio::test]
async fn a_program_gets_the_review_and_a_tool_that_acts_elsewhere_is_in_it() {
    let world = World::new();
    let setup = Setup::new(&world.workspace).home(&world.home);
    let send = tool("send_mail", "").open_world().run(|_: Value, _| async { Ok("Sent.") });
    let tools = setup.load().unwrap().tool(send).build().unwrap();
    let caller = tools.caller().named("mailer").working_on("Tell them.");
    caller.call("send_mail", json!({})).await.into_result().unwrap();
    tools.shutdown().await;

    let checkpoints = setup.checkpoints().unwrap().unwrap();
    let subject = Subject::Conversation(caller.task_id().to_owned());
    let review = Review::of(&subject, &checkpoints, &setup.audit_log().unwrap(), tools.secrets()).unwrap();
    assert_eq!([&review.authors, &review.tasks], [&["mailer"], &["Tell them."]]);
    let findings: Vec<_> = review.findings.iter().map(|finding| (finding.kind, finding.subject.as_str())).collect();
    assert_eq!(findings, [(FindingKind::Irreversible, "send_mail")]);
}

#[test]
fn a_secret_in_the_name_of_a_file_or_a_branch_is_masked() {
    let world = World::new();
    world.name_git_user();
    world.write(".env", &*format!("KEY={KEY}"));
    world.sh(&format!("git init -q; echo text > old-{KEY}; git add old-*; git commit -qm first"));
    let mut client = serve(&world);
    run(&mut client, ". ./.env; mkdir $KEY; echo new > $KEY/$KEY.txt; mv old-$KEY moved; git switch -qc $KEY; rm .env");
    let json = review(&world, &["--html", "../page.html"]).to_string();
    for shown in [json, world.read("../page.html"), world.output(&["review"])] {
        assert!(shown.contains("[secret:KEY].txt") && !shown.contains(KEY), "{shown}");
    }
}
