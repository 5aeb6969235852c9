//! A copy of the project for each agent.

use serde_json::{Value, json};

use super::machine::{Kind, Machine};
use crate::support::{Client, job_id};

const PROJECT: &str = "git init -qb main; printf '.env\\nnode_modules\\n.venv\\n' > .gitignore
    seq 9 > a; echo b > b; git add .; git commit -qm first; echo stashed > b; git stash -q
    echo unsaved >> b; echo staged > c; git add c; echo PORT=3000 > .env
    mkdir -p node_modules/left-pad; (cd node_modules/left-pad; seq 600 | xargs touch)";

fn machines(kinds: &[Kind]) -> Vec<Machine> {
    let machines = Machine::each(kinds, "");
    machines.iter().for_each(|machine| drop(machine.prepare(PROJECT)));
    machines
}

fn with_mounts() -> Vec<Machine> {
    machines(&[Kind::Namespaces])
}

fn of_both_kinds() -> Vec<Machine> {
    machines(&[Kind::Namespaces, Kind::LandlockOnly])
}

impl Machine {
    fn serve_copy(&self, name: &str) -> Client {
        Client::start(self.toolcrib_command(&["--copy", name, "serve"]))
    }

    #[track_caller]
    fn says(&self, args: &[&str]) -> String {
        let (succeeded, output) = self.toolcrib(args);
        assert!(succeeded, "{}: {args:?}: {output}", self.name());
        output
    }

    #[track_caller]
    fn fails(&self, args: &[&str]) -> String {
        let (succeeded, output) = self.toolcrib(args);
        assert!(!succeeded, "{}: {args:?}: {output}", self.name());
        output
    }

    #[track_caller]
    fn in_copy(&self, name: &str, line: &str) -> String {
        let result = self.says(&["--copy", name, "call", "run_commands", &json!({"commands": [line]}).to_string()]);
        without_echo(&result)
    }

    /// The project's files, and what git says.
    fn project(&self) -> String {
        self.prepare(
            "find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 cksum
            git status -sb; git for-each-ref; git stash list; git fsck --no-dangling",
        )
    }
}

fn run(client: &mut Client, line: &str) -> String {
    without_echo(&client.all_text("run_commands", json!({"commands": [line]})))
}

/// A result begins with its command.
fn without_echo(result: &str) -> String {
    result.split_once('\n').map_or(result, |(_, output)| output).to_owned()
}

#[test]
fn a_copy_has_all_of_the_project_and_the_two_then_go_their_own_ways() {
    for machine in of_both_kinds() {
        let before = machine.project();
        let status = machine.prepare("git status -s");
        let mut agent = machine.serve_copy("one");
        let seen =
            run(&mut agent, "git status -s; git stash list | wc -l; ls node_modules/left-pad | wc -l; wc -c < .env");
        assert!(seen.contains(&format!("{status}1\n600\n10")), "{}: {seen}", machine.name());

        let work =
            "echo mine > a; git commit -qam mine; git stash clear; git gc -q --prune=now; rm node_modules/left-pad/1";
        assert!(run(&mut agent, work).contains("branch main"), "{}", machine.name());
        agent.call("editor", json!({"path": "made", "new_text": "by a tool\n"}));
        assert!(run(&mut agent, "cat made").contains("by a tool"));
        // The project's own path leads into the copy, or is closed.
        let project = machine.world.path("b");
        run(&mut agent, &format!("echo leak >> {}", project.display()));
        agent.all_text("editor", json!({"path": project, "old_text": "unsaved", "new_text": "leak"}));
        assert_eq!(machine.project(), before, "{}", machine.name());

        machine.prepare("echo later > a; echo later > node_modules/left-pad/2");
        assert!(!run(&mut agent, "cat a node_modules/left-pad/2").contains("later"));
        assert!(machine.in_copy("two", "cat a node_modules/left-pad/2").contains("later\nlater"));
    }
}

#[test]
fn commands_see_a_copy_at_the_projects_path_and_can_reinstall_there() {
    for machine in with_mounts() {
        let path = machine.world.path("a").display().to_string();
        assert!(machine.in_copy("one", &format!("echo mine > a; cat {path}")).contains("mine"));
        let reinstall = "mv node_modules/left-pad node_modules/.old && rm -rf node_modules && mkdir -p node_modules/left-pad \
            && touch node_modules/left-pad/new && ls node_modules/left-pad";
        assert!(machine.in_copy("one", reinstall).starts_with("new\n"));
        assert!(machine.in_copy("two", "ls node_modules/left-pad | wc -l").starts_with("600"));
    }
}

#[test]
fn without_mounts_the_user_is_told_what_is_shared() {
    for machine in machines(&[Kind::LandlockOnly]).into_iter().filter(|machine| !machine.is_root()) {
        let said = machine.in_copy("one", "true");
        assert!(said.contains("Ports may be shared") && said.contains("editable install"), "{said}");
    }
}

#[test]
fn two_copies_listen_on_one_port() {
    for machine in with_mounts() {
        let mut agents = ["one", "two"].map(|name| (name, machine.serve_copy(name)));
        for (name, agent) in &mut agents {
            let serve = format!("echo {name} > who; python3 -m http.server 3000 --bind 127.0.0.1");
            job_id(&agent.call("run_commands", json!({"commands": [serve], "wait_seconds": 0})));
        }
        for (name, agent) in &mut agents {
            let answer = run(agent, "curl -s --retry 20 --retry-connrefused --retry-delay 1 http://127.0.0.1:3000/who");
            assert!(answer.starts_with(*name), "{}: {answer}", machine.name());
        }
    }
}

#[test]
fn work_is_merged_into_the_project_as_it_is_now_and_one_rewind_takes_it_back() {
    for machine in of_both_kinds() {
        machine.in_copy(
            "one",
            "sed -i 's/^1$/one/' a; git commit -qm 'Spell one' a; mkdir new; echo n > new/n; rm c; echo X=1 >> .env",
        );
        machine.in_copy("two", "sed -i 's/^9$/nine/' a");
        machine.prepare("sed -i 's/^5$/five/' a");
        let before = machine.project();
        let listed: Value = serde_json::from_str(&machine.says(&["copy", "list", "--json"])).unwrap();
        let paths = listed[0]["changes"].as_array().unwrap().iter().map(|change| change["path"].as_str().unwrap());
        assert_eq!(paths.collect::<Vec<_>>(), [".env", "a", "c", "new/n"]);
        assert!(machine.says(&["--copy", "two", "diff"]).contains("-9\n+nine\n"));

        let applied = machine.says(&["copy", "apply", "one"]);
        assert!(applied.contains("as step 1") && applied.contains("applied only by name: .env"), "{applied}");
        let found =
            machine.prepare("cat a new/n .env | xargs; ls; git log -1 --format=%s copy-one; git fsck --no-dangling");
        assert_eq!(found, "one 2 3 4 five 6 7 8 9 n PORT=3000\na\nb\nnew\nnode_modules\nSpell one\n");
        machine.says(&["rewind"]);
        assert_eq!(machine.project(), before, "{}", machine.name());

        machine.says(&["copy", "apply", "two"]);
        machine.says(&["copy", "apply", "one", "--", "a", ".env"]);
        assert_eq!(machine.prepare("cat a .env c | xargs"), "one 2 3 4 five 6 7 8 nine PORT=3000 X=1 staged\n");
        assert!(machine.says(&["copy", "apply", "two"]).contains("has nothing that the project lacks"));
        // What was applied is the base of later work.
        machine.in_copy("two", "sed -i 's/^nine$/IX/' a");
        machine.says(&["copy", "apply", "two"]);
        assert!(machine.world.read("a").ends_with("8\nIX\n"));
    }
}

#[test]
fn a_conflict_changes_nothing_and_code_needs_a_yes() {
    for machine in with_mounts() {
        machine.in_copy("one", "sed -i 's/^1$/one/' a; echo new > new; git commit -qam one");
        machine.says(&["--sandbox", "off", "--yes", "--copy", "two", "exec", "--", "sh", "-c", "echo make > .envrc"]);
        machine.prepare("sed -i 's/^1$/I/' a");
        let before = machine.project();
        let conflict = machine.fails(&["copy", "apply", "one"]);
        assert!(conflict.contains("one") && conflict.contains("<<<<<<<"), "{conflict}");
        assert!(machine.fails(&["copy", "apply", "two"]).contains("run code:\n  .envrc"));
        assert_eq!(machine.project(), before);
        machine.says(&["copy", "apply", "two", "--yes"]);
        assert_eq!(machine.world.read(".envrc"), "make\n");
    }
}

#[test]
fn a_copy_in_use_is_refused_and_a_discarded_one_comes_back() {
    for machine in with_mounts() {
        let mut agent = machine.serve_copy("one");
        run(&mut agent, "echo kept > new");
        assert!(machine.fails(&["--copy", "one", "exec", "true"]).contains("in use"));
        assert!(machine.fails(&["copy", "discard", "one"]).contains("in use"));
        assert!(machine.says(&["copy", "list"]).contains("in use"));
        drop(agent);
        machine.says(&["copy", "discard", "one"]);
        assert!(machine.fails(&["copy", "apply", "one"]).contains("no copy `one`"));
        machine.says(&["copy", "restore", "one"]);
        assert!(machine.in_copy("one", "cat new; ls node_modules/left-pad | wc -l").starts_with("kept\n600"));
        machine.says(&["--copy", "one", "rewind"]);
        assert!(machine.says(&["copy", "list"]).ends_with("none\n"));
    }
}

#[test]
fn it_needs_no_git_and_a_failure_leaves_no_half_copy() {
    for machine in Machine::each(&[Kind::Namespaces], "") {
        machine.prepare("echo 1 > a; head -c 3000000 /dev/zero > large");
        for name in ["", "..", "../x", "a b", "a/b", ".hidden", &"x".repeat(65)] {
            assert!(machine.fails(&["--copy", name, "exec", "true"]).contains("a copy's name"), "{name}");
        }
        let binary = machine.world.top.join("toolcrib");
        let (succeeded, said) = machine.outside(&format!("ulimit -f 1000; {} --copy one exec true", binary.display()));
        assert!(!succeeded && said.contains("cannot make the copy `one`: large"), "{said}");
        assert_eq!(machine.says(&["copy", "list", "--json"]).trim(), "[]");
        machine.says(&["--yes", "--copy", "one", "exec", "--", "sh", "-c", "echo 2 > a"]);
        machine.says(&["copy", "apply", "one"]);
        assert_eq!(machine.world.read("a"), "2\n");
    }
}

#[test]
fn uncommitted_work_that_the_agent_has_stashed_stays_and_what_it_has_reset_is_named() {
    for machine in with_mounts() {
        machine.in_copy("one", "git stash -uq; echo fix >> a");
        machine.in_copy("two", "git checkout -q b");
        assert!(machine.says(&["copy", "apply", "one"]).contains("which stays as it is: b, c"));
        assert_eq!(machine.prepare("cat b c; tail -1 a"), "b\nunsaved\nstaged\nfix\n");
        assert!(machine.says(&["copy", "apply", "two"]).contains("which `rewind` brings back: b"));
    }
}

#[test]
fn work_that_has_gone_from_the_project_again_can_be_applied_again() {
    for machine in with_mounts() {
        machine.in_copy("one", "echo new > n; echo more >> b");
        machine.says(&["copy", "apply", "one"]);
        let applied = machine.project();
        machine.says(&["rewind", "--", "b"]);
        machine.prepare("rm n");
        machine.says(&["copy", "apply", "one"]);
        assert_eq!(machine.project(), applied);
    }
}

#[test]
fn large_ignored_files_are_applied_by_name() {
    for machine in with_mounts() {
        machine.prepare("echo data >> .gitignore; mkdir data; cd data; truncate -s 2M grown moved both idle");
        machine.in_copy("one", "cd data; echo x | tee -a grown both; mv moved there");
        machine.prepare("echo mine >> data/both");
        machine.fails(&["copy", "apply", "one", "--", "data"]);
        machine.says(&["copy", "apply", "one", "--", "data/grown", "data/moved", "data/there"]);
        assert_eq!(
            machine.prepare("echo data/*; tail -c 2 data/grown"),
            "data/both data/grown data/idle data/there\nx\n"
        );
    }
}

#[test]
fn a_moved_folder_brings_what_git_tracks_in_spite_of_a_rule_and_its_data_is_named() {
    for machine in with_mounts() {
        machine.prepare(
            "echo '*.db' >> .gitignore; mkdir api; echo 1 > api/fixture.db; git add -f api; echo 22 > api/dev.db",
        );
        machine.in_copy("one", "mv api backend");
        assert!(machine.says(&["copy", "apply", "one"]).contains("backend/dev.db"));
        assert_eq!(machine.prepare("cat backend/* api/*"), "1\n22\n");
    }
}
