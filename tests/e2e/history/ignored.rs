//! Ignored does not mean worthless.

use std::fs::File;
use std::io::Write;

use serde_json::json;

use super::Project;

#[test]
fn data_comes_back_and_what_can_be_rebuilt_is_only_named() {
    let mut project = Project::in_git(
        r"printf 'data\n*.sqlite3\nnode_modules\n.env\n' > .gitignore; git add .; git commit -qm ignore
        mkdir -p data/raw node_modules/x; echo labels > data/raw/l.csv; seq 400000 > db.sqlite3; echo KEY=1 > .env",
    );
    let mut before = project.world.tree_and_git();
    assert!(!project.run("touch node_modules/x/new; mkdir -p data/__pycache__").contains("[changed"));
    assert!(project.run("git clean -qfdx").contains("node_modules/ (deleted, has to be rebuilt)"));
    project.world.run(&["rewind"], "").assert_ended(0, "node_modules/ was not saved, and has to be rebuilt");
    before.retain(|path, _| !path.starts_with("node_modules"));
    assert_eq!(project.world.tree_and_git(), before);
}

#[test]
fn a_rebuildable_folder_is_named_even_if_git_tracks_a_file_in_it() {
    let mut project = Project::in_git(
        "printf 'build\\ndist\\n' > .gitignore; mkdir build dist; touch {build,dist}/.gitkeep
        git add -f .; git commit -qm ignore",
    );
    assert!(!project.run("echo made > build/app").contains("[changed"));
    let output = project.run("rm -rf build dist");
    assert!(output.contains("build/ (deleted, has to be rebuilt)") && !output.contains("dist/ ("), "{output}");
    project.world.run(&["rewind"], "").assert_ended(0, "build/ was saved only as far as git tracks it");
    assert!(project.world.path("build/.gitkeep").exists() && project.world.path("dist/.gitkeep").exists());
}

#[test]
fn a_tracked_file_is_covered_and_searched_whatever_names_its_folder() {
    for rules in [".gitignore", ".ignore"] {
        let mut project = Project::in_git(&format!(
            "echo build > {rules}; mkdir build; echo needle > build/release.sh; echo needle > build/out; git add -f build/release.sh"
        ));
        project.rewinds("echo 2 >> build/release.sh");
        let found = project.client.call("search_codebase", json!({"queries": ["needle"]}));
        assert!(found.contains("build/release.sh") && !found.contains("build/out\n"), "{found}");
    }
}

#[test]
fn an_environment_that_ignores_itself_is_all_or_nothing() {
    let mut project = Project::in_git("true");
    project.run("mkdir -p env/lib; echo '*' > env/.gitignore; touch env/pyvenv.cfg env/lib/six.py; echo 2 > a");
    project.world.output(&["rewind"]);
    project.world.sh("[ $(find env -type f | wc -l) = 3 ]; [ $(cat a) = 1 ]");
}

#[test]
fn the_user_can_exclude_more_but_nothing_that_is_tracked() {
    let mut project = Project::in_git(
        "mkdir -p ~/.toolcrib cache; echo 'checkpoints.exclude = [\"cache/\", \"*.bin\"]' > ~/.toolcrib/config.toml
        echo 1 | tee cache/kept cache/x y.bin; git add cache/kept",
    );
    assert!(project.run("echo 2 | tee cache/kept cache/x y.bin").ends_with("[changed: cache/kept]"));
    project.world.output(&["rewind"]);
    assert_eq!(["cache/kept", "cache/x", "y.bin"].map(|name| project.world.read(name)), ["1\n", "2\n", "2\n"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_servers_log_and_database_block_nothing_and_are_named() {
    let mut project =
        Project::in_git(r"printf '*.log\ndev.db*\n' > .gitignore; echo 1 | tee app.log old.log dev.db dev.db-wal");
    let [mut log, _database] =
        ["app.log", "dev.db"].map(|it| File::options().append(true).open(project.world.path(it)).unwrap());
    assert!(!project.run("echo request >> app.log").contains("[changed"), "a growing log makes no step");
    project.run("echo 2 | tee -a a app.log old.log dev.db-wal");
    log.write_all(b"later\n").unwrap();
    project.world.sh("echo later >> old.log");

    let rewind = project.world.run(&["rewind"], "");
    for name in ["app.log", "old.log", "dev.db"] {
        rewind.assert_ended(0, &format!("{name} stays as it is"));
    }
    assert_eq!(project.world.read("a") + &project.world.read("dev.db-wal"), "1\n1\n2\n");
}

#[test]
fn a_database_and_its_side_files_come_back_together_or_not_at_all() {
    let mut project = Project::in_git("echo 'dev.db*' > .gitignore; echo 1 | tee dev.db dev.db-wal");
    project.rewinds("echo 2 > dev.db; rm dev.db-wal");
    for (step, users_work) in [("rm dev.db-wal", "echo 3 > dev.db"), ("echo 4 > dev.db", "echo 5 > dev.db-wal")] {
        project.run(step);
        project.world.sh(users_work);
        let before = project.world.tree_and_git();
        project.world.run(&["rewind"], "").assert_ended(0, "dev.db stays as it is");
        assert_eq!(project.world.tree_and_git(), before);
    }
}

#[test]
fn what_cannot_come_back_is_named_twice_and_the_rewind_fails() {
    let mut project = Project::in_git("echo '*.bin' > .gitignore; truncate -s 200M gone.bin written.bin");
    let result = project.run("rm gone.bin; echo x >> written.bin; echo 2 > a");
    assert!(
        result.ends_with("[changed: written.bin (not saved: what it held is lost), a, gone.bin (deleted)]"),
        "{result}"
    );
    project.world.run(&["rewind"], "").assert_ended(1, "written.bin does not come back");
    project.world.sh("[ $(cat a) = 1 ]; [ $(wc -c < gone.bin) = 209715200 ]");
}

#[test]
fn what_was_covered_at_a_step_comes_back_after_it_has_ceased_to_be() {
    let setup = "mkdir src dist target; echo 1 | tee src/f dist/f target/f; printf 'build\\ndist\\n' > .gitignore
        git add -f dist/f; git commit -qm dist; echo unsaved >> dist/f";
    for (hide, folder) in
        [("mv src build", "build"), ("git rm -rqf --cached dist", "dist"), ("echo target >> .gitignore", "target")]
    {
        for (harm, needs_force) in [("rm -r FOLDER", false), ("rm FOLDER/f", false), ("echo junk > FOLDER/f", true)] {
            let mut project = Project::in_git(setup);
            let before = project.world.tree_and_git();
            project.run(hide);
            project.run(&harm.replace("FOLDER", folder));
            let refused = project.world.run(&["rewind", "1"], "").code == Some(1);
            assert_eq!(refused, needs_force, "{hide}; {harm}");
            if refused {
                project.world.output(&["rewind", "1", "--force"]);
            }
            assert_eq!(project.world.tree_and_git(), before, "{hide}; {harm}");
        }
    }
}

#[test]
fn a_file_that_a_rewind_has_left_can_be_taken_back_later() {
    let mut project = Project::in_git("echo 'dev.db*' > .gitignore; echo 1 | tee dev.db dev.db-wal");
    let before = project.world.tree_and_git();
    project.run("echo 2 | tee a dev.db; rm dev.db-wal");
    let world = &project.world;
    world.sh("echo 3 > dev.db");
    for args in [&["rewind"][..], &["rewind", "--", "dev.db"]] {
        world.run(args, "").assert_ended(0, "`rewind 1 -- PATH` tries again");
    }
    world.output(&["rewind", "1", "--force", "--", "dev.db"]);
    assert_eq!(world.tree_and_git(), before);
    world.run(&["rewind", "--", "dev.db"], "").assert_ended(1, "there is no step to take back");
}
