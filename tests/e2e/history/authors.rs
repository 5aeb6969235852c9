//! Whose work a change counts as.

use serde_json::json;

use super::Project;
use crate::support::{job_id, wait_until};

#[test]
fn the_users_work_stays_unless_a_rewind_is_forced_and_even_then_is_not_lost() {
    let mut project = Project::new("echo 1 > a; echo 1 > b");
    project.run("echo 2 >> a");
    project.world.sh("echo mine >> a; echo mine >> b; echo mine > c");
    project.run("echo 3 >> a");
    let world = &project.world;
    let before = world.tree();

    let refused = world.run(&["rewind", "1"], "");
    assert!(refused.code == Some(1) && refused.stderr.contains("\n  a\n`rewind 1 --force`"), "{refused:?}");
    assert_eq!(
        world.output(&["rewind", "1", "--force", "--dry-run"]),
        "Would take back 2 steps, from 1 to 2.\n  restore a\n"
    );
    assert_eq!(world.tree(), before);
    world.output(&["rewind", "1", "--force"]);
    assert_eq!(["a", "b", "c"].map(|name| world.read(name)), ["1\n", "1\nmine\n", "mine\n"]);

    world.sh("echo later > a");
    assert_eq!(world.run(&["redo"], "").code, Some(1));
    world.output(&["redo", "--force"]);
    assert_eq!(world.tree(), before);
    world.output(&["rewind"]);
    assert_eq!(world.read("a"), "later\n");
}

#[test]
fn what_changes_while_only_jobs_run_is_nobodys() {
    let mut project = Project::new("true");
    project.run("echo 1 > first");
    let line = "until [ -e ../go ]; do sleep 0.01; done; echo 2 > late; read -r text; echo $text > typed; read -r";
    let id = job_id(&project.client.call("run_commands", json!({"commands": [line], "wait_seconds": 0})));
    project.world.sh("touch ../go; until [ -s late ]; do sleep 0.01; done");
    let typed = project.client.all_text("job", json!({"id": id, "input": "a\nb\n", "until": "never"}));
    assert!(typed.ends_with("[changed: typed (new)]"), "{typed}");
    assert_eq!(project.steps(), ["run_commands: first", "nobody: late", "job: typed"]);

    let rewind = project.world.run(&["rewind", "1"], "");
    assert!(rewind.stderr.contains("(step 2); only --force"), "{rewind:?}");
    assert_eq!(project.world.tree().len(), 1);
    project.world.output(&["rewind", "--force"]);
    assert_eq!(project.world.tree().len(), 0);
}

#[test]
fn what_changes_while_the_model_waits_on_a_job_is_that_jobs_step() {
    let mut project = Project::new("echo 1 > a; echo 1 > b");
    project.client.call("editor", json!({"path": "a", "old_text": "1", "new_text": "good"}));
    // It goes on once the wait is on record.
    let line =
        r#"until grep -qs '"j[o]b"' ~/.toolcrib/history/v2/roots/*/running/*; do sleep 0.01; done; echo junk >> b"#;
    let id = job_id(&project.client.call("run_commands", json!({"commands": [line], "wait_seconds": 0})));
    let result = project.client.all_text("job", json!({"id": id, "wait_seconds": 60}));
    assert!(result.ends_with("[changed: b]"), "{result}");
    project.world.output(&["rewind"]);
    assert_eq!(project.world.read("a") + &project.world.read("b"), "good\n1\n");
}

#[test]
fn a_bare_rewind_passes_over_no_step_and_its_advice_names_all_that_force_would_take() {
    let mut project = Project::new("echo 1 > a.py; echo 1 > thesis.md");
    project.run("echo 2 > a.py");
    project.client.call("run_commands", json!({"commands": ["sleep 100"], "wait_seconds": 0}));
    project.world.sh("echo mine >> a.py; echo mine >> thesis.md");
    let before = project.world.tree();
    project.world.run(&["rewind"], "").assert_ended(1, "step 2 is what changed while only background jobs ran");
    project.world.run(&["rewind", "1"], "").assert_ended(1, "which may be your own work:\n  thesis.md");
    assert_eq!(project.world.tree(), before);
}

#[test]
fn a_step_names_its_client_and_its_conversation() {
    let mut project = Project::new("true");
    project.run("touch a");
    project.world.output(&["call", "run_commands", r#"{"commands": ["touch b"]}"#]);
    project.world.output(&["rewind"]);
    let steps = project.history();
    assert!(steps[0]["author"].is_string() && steps[0]["conversation"] != steps[1]["conversation"], "{steps:?}");
    let table = project.world.output(&["history"]);
    assert!(table.contains(steps[0]["author"].as_str().unwrap()) && table.ends_with("took back step 2\n"), "{table}");
}

#[test]
fn a_command_that_timed_out_counts() {
    let mut project = Project::new("echo 1 > a");
    let result =
        project.client.all_text("run_commands", json!({"commands": ["rm a; sleep 100"], "timeout_seconds": 2}));
    assert!(result.contains("timed out") && result.ends_with("[changed: a (deleted)]"), "{result}");
}

#[test]
fn a_command_whose_server_was_killed_counts_and_later_work_does_not() {
    let mut project = Project::new("echo 1 > a");
    let line = "trap 'touch ../ended; exit' TERM; rm a; sleep 100 & wait";
    project.client.send("tools/call", json!({"name": "run_commands", "arguments": {"commands": [line]}}));
    wait_until(|| !project.world.path("a").exists());
    project.client.server.kill().unwrap();
    wait_until(|| project.world.path("../ended").exists());
    // Past the tick of the clock in which it died.
    project.world.sh("sleep 0.05; echo mine > b");
    assert_eq!(project.steps(), ["run_commands: a", "nobody: b"]);
    project.world.output(&["rewind", "1"]);
    assert_eq!(project.world.read("a") + &project.world.read("b"), "1\nmine\n");
}

#[test]
fn an_edit_during_a_command_keeps_both_in_order() {
    let mut project = Project::new("echo 1 > a");
    let line = "echo 2 > a; until [ -e ../go ]; do sleep 0.01; done";
    let command = project.client.send("tools/call", json!({"name": "run_commands", "arguments": {"commands": [line]}}));
    wait_until(|| project.world.read("a") == "2\n");
    project.world.output(&["checkpoint", "--no-step"]);
    project.client.call("editor", json!({"path": "a", "old_text": "2", "new_text": "3"}));
    project.world.sh("touch ../go");
    project.client.response(command);
    assert_eq!(project.steps(), ["run_commands: a", "editor: a"]);
    project.world.output(&["rewind", "1"]);
    assert_eq!(project.world.read("a"), "1\n");
}

#[test]
fn exec_and_another_agents_hooks_make_steps() {
    let project = Project::new("echo 1 > a");
    let world = &project.world;
    world.output(&["checkpoint"]);
    world.sh("echo 2 > a");
    assert_eq!(world.output(&["checkpoint"]), "Step 1: a\n");
    world.sh("echo mine > b");
    world.output(&["checkpoint", "--no-step"]);
    assert_eq!(world.output(&["checkpoint"]), "");
    world.output(&["exec", "--", "rm", "a"]);
    assert_eq!(project.steps(), ["checkpoint: a", "exec: a"]);
}
