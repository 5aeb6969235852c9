//! Showing and keeping part of the work.

use serde_json::json;

use super::Project;

const NINE_LINES: &str = "seq 9 > a; seq 9 > b";

#[test]
fn the_net_diff_of_some_steps_applies_with_git() {
    let mut project = Project::new(
        r#"mkdir api; echo 1 > api/main; echo 2 > api/same; echo 3 > api/gone; printf 'a\r\nb\rc' > 'odd "name"'; echo 4 > 'two words'
        printf '\0\1' > binary; printf '\xff\n' > latin; echo 5 > tool; ln -s tool link; echo 6 > moved; : > empty; cp -a . ../start"#,
    );
    for line in [
        r#"echo 2 >> api/main; printf 'a\r\nB\rc\r' > 'odd "name"'; echo x > scratch; echo 7 >> 'two words'"#,
        r"mv api backend; rm backend/gone empty; printf '\0\2' > binary; printf '\xfe' >> latin; echo 8 > $'new\nline'",
        r"rm scratch link; echo file > link; chmod +x tool; mv moved é; : > blank; printf '\0' > backend/new",
    ] {
        project.run(line);
    }
    let world = &project.world;
    let patch = world.output(&["diff", "1..3"]);
    assert!(!patch.contains("scratch") && patch.contains("rename from api/same\n"), "{patch}");
    world.write("../patch", &*patch);
    world.sh("cd ../start; git apply ../patch; diff -r . ../ws; [ -x tool ]");
    assert_eq!(
        world.output(&["diff", "1..2", "--stat", "--", "two words"]),
        "    +1     -0  two words\n1 file, +1 -0\n"
    );
    world.run(&["diff", "2..4"], "").assert_ended(1, "there is no step 4");
    world.run(&["diff", "3..2"], "").assert_ended(2, "rising order");
}

#[test]
fn early_steps_go_and_later_work_in_the_same_files_stays() {
    let mut project = Project::new(NINE_LINES);
    for line in ["sed -i 1d a", "sed -i s/5/five/ a; touch c", "echo kept >> a; echo kept >> b"] {
        project.run(line);
    }
    let world = &project.world;
    world.sh("sed -i s/3/mine/ a");
    let before = world.tree();
    world.output(&["rewind", "--only", "1..2"]);
    assert_eq!(world.read("a").replace('\n', " "), "1 2 mine 4 5 6 7 8 9 kept ");
    assert!(!world.path("c").exists());
    world.output(&["redo"]);
    assert_eq!(world.tree(), before);

    world.output(&["rewind", "--only", "1", "2"]);
    world.output(&["rewind"]);
    assert_eq!(world.read("a").replace('\n', " "), "1 2 mine 4 5 6 7 8 9 ");
}

#[test]
fn a_real_conflict_changes_nothing_and_is_shown() {
    let mut project = Project::new(NINE_LINES);
    project.run("sed -i s/5/five/ a b");
    project.run("sed -i s/five/cinq/ a");
    let before = project.world.tree();
    let refused = project.world.run(&["rewind", "--only", "1"], "");
    refused.assert_ended(1, "\n  a\n    <<<<<<< now, at line 5\n    cinq\n    =======\n    5\n    >>>>>>> wanted\n");
    assert_eq!(project.world.tree(), before);
}

#[test]
fn some_paths_go_and_the_rest_of_their_steps_can_go_later() {
    let mut project = Project::in_git("mkdir src; echo 1 > src/b");
    let before = project.world.tree_and_git();
    project.run("echo 2 | tee a src/b; git commit -qam two");
    project.run("echo 3 | tee a src/b");
    let world = &project.world;
    let files = || world.read("a") + &world.read("src/b");
    for expected in ["3\n2\n", "3\n1\n"] {
        world.output(&["rewind", "--", "./src"]);
        assert_eq!(files(), expected);
    }
    world.run(&["history"], "").assert_ended(0, "took back src of step");
    world.run(&["rewind", "--", "src"], "").assert_ended(1, "there is no step to take back for those paths");
    world.output(&["rewind"]);
    assert_eq!(files(), "2\n1\n");
    world.output(&["rewind"]);
    assert_eq!(world.tree_and_git(), before);
}

#[test]
fn one_agents_work_is_shown_and_taken_back_without_the_others() {
    let mut project = Project::new(NINE_LINES);
    let mut other = Project::serve(&project.world);
    project.run("sed -i s/1/one/ a");
    other.call("editor", json!({"path": "a", "old_text": "5", "new_text": "five"}));
    project.run("sed -i s/9/nine/ a b");
    let id = project.history()[0]["conversation"].as_str().unwrap()[..8].to_owned();
    let world = &project.world;
    assert!(world.output(&["diff", "--conversation", &id, "--stat"]).ends_with("2 files, +3 -3\n"));
    world.output(&["rewind", "--conversation", &id]);
    assert_eq!((world.read("a") + &world.read("b")).replace('\n', ""), "1234five6789123456789");
    world.run(&["rewind", "--conversation", "nobody"], "").assert_ended(1, "no step is of a conversation `nobody`");
}

#[test]
fn a_step_is_taken_back_where_later_renames_have_put_its_files() {
    let mut project = Project::new("mkdir api; seq 9 > api/f");
    project.run("sed -i s/1/one/ api/f; echo new > n");
    project.run("mv api backend; mv n m");
    project.run("mv backend/f backend/g");
    project.run("sed -i s/9/nine/ backend/g");
    project.world.output(&["rewind", "--only", "1"]);
    assert_eq!(project.world.read("backend/g").replace('\n', ""), "12345678nine");
    project.world.sh("[ \"$(find . -type f)\" = ./backend/g ]");
}

#[test]
fn the_new_name_of_a_file_stands_for_its_whole_move() {
    let mut project = Project::new("echo kept > a");
    project.run("mv a z; touch other");
    project.world.output(&["rewind", "--", "z"]);
    project.world.sh("[ \"$(echo *)\" = 'a other' ]; [ $(cat a) = kept ]");
}

#[test]
fn a_patch_applies_where_the_workspace_is_a_folder_in_a_repository() {
    let project = Project::in_git("mkdir pkg; echo 1 > pkg/f; git add .; git commit -qm pkg");
    let world = &project.world;
    world.output(&["-C", "pkg", "call", "editor", r#"{"path": "f", "old_text": "1", "new_text": "2"}"#]);
    world.write("../patch", &*world.output(&["-C", "pkg", "diff"]));
    world.output(&["-C", "pkg", "rewind"]);
    world.sh("cd pkg; git apply ../../patch");
    assert_eq!(world.read("pkg/f"), "2\n");
}

#[test]
fn a_conflict_that_has_no_lines_says_why() {
    let mut project = Project::new(r"seq 9 > a; printf '\0' > b");
    project.run(r"echo 10 >> a; printf '\0\1' > b");
    project.run(r"rm a; printf '\0\2' > b");
    let run = project.world.run(&["rewind", "--only", "1"], "");
    run.assert_ended(1, "a\n    one side has made, deleted or moved it");
    run.assert_ended(1, "b\n    only text files of up to 4 MB are merged");
}
