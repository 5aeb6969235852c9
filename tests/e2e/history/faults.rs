//! Renames, maps, holes, other processes, and a workspace that moves.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::Project;
use crate::support::wait_until;

#[test]
fn a_renamed_folder_is_renamed_back_with_all_that_is_in_it() {
    let mut project = Project::new(
        "mkdir -p api/node_modules/x other; cd api; git init -q; echo node_modules > .gitignore; echo 1 > main.py; touch node_modules/x/a",
    );
    let inode = project.world.path("api").metadata().unwrap().ino();
    assert!(project.rewinds("mv api backend").ends_with("[changed: api/ → backend/]"));
    for line in [
        "mkdir -p apps/new; mv api apps/new/; echo 2 > apps/new/api/main.py; rm apps/new/api/.gitignore",
        "mv api new; ln -s new api",
        "mv api new; mkdir api; echo 3 > api/main.py",
        "mv api other/; chmod 700 other/api",
    ] {
        project.rewinds(line);
        assert_eq!(project.world.path("api").metadata().unwrap().ino(), inode, "{line}");
    }
    let before = project.world.tree_and_git();
    let first = (project.history().len() + 1).to_string();
    for line in ["echo 2 > api/main.py", "mv api b", "cd b; git add .; git commit -qm one", "mv b c; rm c/main.py"] {
        project.run(line);
    }
    project.world.output(&["rewind", &first]);
    assert_eq!(project.world.tree_and_git(), before);
}

#[test]
fn holes_stay_holes() {
    let mut project = Project::new("truncate -s 20M sparse; echo data >> sparse");
    project.run("rm sparse");
    project.world.output(&["rewind"]);
    let metadata = project.world.path("sparse").metadata().unwrap();
    assert!(metadata.len() == (20 << 20) + 5 && metadata.blocks() < 1000, "{metadata:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn the_last_bytes_that_were_written_through_a_map_come_back() {
    for is_served in [true, false] {
        let mut project = Project::new("echo 1111 > a");
        let script =
            "import mmap, sys; f = open('a', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[0] = 50; print(flush=True)
input(); m[1] = 51; m.close(); f.close()";
        let mut mapper = project.world.command("python3");
        let mut mapper = mapper
            .args(["-c", script])
            .stdin(std::process::Stdio::piped())
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        wait_until(|| project.world.read("a") == "2111\n");
        project.world.sh("sleep 0.05");
        let mut run = |line: &str| match is_served {
            true => drop(project.run(line)),
            false => drop(project.world.call_with(&["--sandbox", "off"], "run_commands", json!({"commands": [line]}))),
        };
        run("true");
        std::io::Write::write_all(mapper.stdin.as_mut().unwrap(), b"\n").unwrap();
        mapper.wait().unwrap();
        run("rm a");
        project.world.output(&["rewind"]);
        assert_eq!(project.world.read("a"), "2311\n");
    }
}

#[test]
fn a_step_is_not_lost_to_a_process_that_is_just_starting() {
    let mut project = Project::new("mkdir src; cd src; touch {1..2000}");
    for attempt in 0..6 {
        project.world.write("precious", &*attempt.to_string());
        project.run("true");
        let mut second = Project::serve(&project.world);
        let call = second.send("tools/call", json!({"name": "run_commands", "arguments": {"commands": ["true"]}}));
        std::thread::sleep(std::time::Duration::from_millis(5 * attempt));
        project.run("rm precious; sleep 0.1");
        second.response(call);
        project.world.output(&["rewind"]);
        assert_eq!(project.world.read("precious"), attempt.to_string());
    }
}

#[test]
fn a_first_checkpoint_completes_beside_another_servers_edits() {
    let mut project = Project::new("mkdir src; for n in {1..3000}; do echo $n > src/$n; done; echo 0 > a");
    let mut other = Project::serve(&project.world);
    let first =
        project.client.send("tools/call", json!({"name": "run_commands", "arguments": {"commands": ["rm src/7"]}}));
    for number in 0..120 {
        other
            .call("editor", json!({"path": "a", "old_text": number.to_string(), "new_text": (number + 1).to_string()}));
    }
    let result = project.client.response(first).to_string();
    assert!(result.contains("[changed: src/7 (deleted)]"), "{result}");
}

#[test]
fn the_history_follows_a_project_and_never_enters_another() {
    let mut project = Project::new("echo 1 > a");
    project.run("rm a");
    project.world.sh("cd ..; mv ws archive; mkdir ws; echo new > ws/b");
    project.world.run(&["rewind"], "").assert_ended(1, "there are no steps");
    project.rewinds("echo more >> b");
    project.world.output(&["-C", "../archive", "rewind"]);
    assert!(project.world.read("../archive/a") == "1\n" && !project.world.path("a").exists());
}

#[test]
fn a_workspace_that_a_command_deleted_comes_back_into_an_empty_folder() {
    for line in ["cd ..; rm -rf ws", "cd ..; rm -rf ws; mkdir ws; touch ws/new"] {
        let mut project = Project::in_git("true");
        let before = project.world.tree_and_git();
        project.run(line);
        std::fs::create_dir_all(&project.world.workspace).unwrap();
        project.world.output(&["rewind"]);
        assert_eq!(project.world.tree_and_git(), before, "{line}");
    }
}

#[test]
fn undo_keeps_a_hard_link_that_was_made_since() {
    let world = crate::support::World::new();
    world.write("a", "one\n");
    world.output(&["call", "editor", r#"{"path": "a", "old_text": "one", "new_text": "two"}"#]);
    world.sh("ln a b");
    world.output(&["undo"]);
    assert_eq!(world.read("b"), "one\n");
}
