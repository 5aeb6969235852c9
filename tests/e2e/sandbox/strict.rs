//! What the level `strict` adds.

use std::os::unix::net::UnixListener;

use serde_json::json;

use super::machine::{Machine, WITH_NAMESPACES, python};
use crate::support::Client;

fn strict(more: &str) -> Vec<Machine> {
    Machine::each(WITH_NAMESPACES, &format!("sandbox = 'strict'\n{more}"))
}

#[test]
fn deny_rules_hold_inside_programs() {
    let rules =
        "permissions.deny = ['read(.env*)', 'read(!.env.example)', 'read(~/diary)', 'write(*.lock)', 'write(a/b/**)']";
    for machine in strict(rules) {
        machine.prepare(
            "mkdir -p a/b deep/er shut ~/diary; echo hunter2 | tee .env deep/er/.env.local shut/.env ~/diary/day
             echo fine | tee .env.example Cargo.lock a/b/c; chmod 0 shut",
        );
        for attempt in [
            "cat .env",
            "cat deep/er/.env.local",
            "cat ~/diary/day",
            "ln .env copy",
            "mv deep moved",
            "chmod 700 shut; cat shut/.env",
            "echo x > Cargo.lock",
            "rm Cargo.lock",
            "touch a/b/new",
            "mv a z",
            "umount .env",
            "unshare -Um sh -c 'umount .env; cat .env'",
        ] {
            assert!(!machine.refuses(attempt).contains("hunter2"), "{attempt}");
        }
        machine.allows("cat .env.example Cargo.lock a/b/c; touch a/new");
        machine.allows(&python("os.rename('a/new', 'deep/er/new')"));
        machine.prepare("chmod 700 shut");
    }
}

#[test]
fn only_a_deny_rule_under_the_users_own_strict_spares_the_question() {
    let input = json!({"command": "eval \"$(echo true)\""}).to_string();
    for (user, project, runs) in [
        ("sandbox = 'strict'\npermissions.deny = ['read(.env)']", "", true),
        ("sandbox = 'strict'\npermissions.ask = ['read(.env)']", "", false),
        ("sandbox = 'workspace'\npermissions.deny = ['read(.env)']", "", false),
        ("sandbox = 'off'\npermissions.deny = ['read(.env)']", "sandbox = 'strict'", false),
        ("permissions.deny = ['read(.env)']", "", true),
    ] {
        let Some(machine) = Machine::each(&WITH_NAMESPACES[..1], user).pop() else { return };
        machine.world.write(".toolcrib/config.toml", project);
        let (succeeded, output) = machine.toolcrib(&["call", "run_commands", &input]);
        assert_eq!(succeeded, runs, "{user}: {output}");
    }
}

#[test]
fn credentials_are_closed_unless_the_user_opens_them() {
    let opened = "sandbox_variables = ['NPM_TOKEN']\npermissions.allow = ['read(~/.ssh/known_hosts)']";
    let untrusted = "sandbox_variables = ['SOME_TOKEN']\npermissions.allow = ['read(~/.aws)']";
    for machine in strict(opened) {
        machine.prepare(
            "cd; mkdir .ssh .aws; echo hunter2 | tee .ssh/id .aws/credentials .netrc .toolcrib/tokens
             echo known > .ssh/known_hosts",
        );
        machine.allows("for device in /dev/*; do test ! -b $device || ! head -c0 $device || exit 1; done");
        for level in ["off", "workspace", "read-only"] {
            machine.world.write(".toolcrib/config.toml", &*format!("sandbox = '{level}'\n{untrusted}"));
            let output = machine.allows(
                "cd; cat .ssh/* .aws/credentials .netrc .toolcrib/tokens /proc/$PPID/environ || true; env | grep TOKEN",
            );
            assert!(
                output.contains("known\n") && output.contains("=listed") && !output.contains("hunter2"),
                "{output}"
            );
        }
    }
}

#[test]
fn what_runs_code_cannot_be_changed_or_moved() {
    for machine in strict("") {
        machine.prepare(
            "git init -q ../library; git -C ../library commit -q --allow-empty -m first
             git init -q; git submodule -q add ../library a/b; git config core.hooksPath checks
             mkdir -p checks app/.vscode; touch envrc; ln -s envrc .envrc",
        );
        for attempt in [
            "touch .git/hooks/pre-push",
            "touch checks/pre-push",
            "git config core.pager x",
            "git -C a/b config core.pager x",
            "echo x > a/b/.git",
            "mv .git moved",
            "folder=app; mv $folder moved",
            "touch app/.vscode/tasks.json",
            "echo x > envrc",
            "rm .envrc",
        ] {
            machine.refuses(attempt);
        }
        let output = machine.allows("git -C a/b commit -q --allow-empty -m x; git add .; git commit -qm x; git gc -q");
        assert!(!output.contains("The sandbox"), "{output}");
    }
}

#[test]
fn modes_processes_and_sockets_outside_are_out_of_reach() {
    for (level, is_closed) in [("workspace", false), ("strict", true)] {
        for machine in Machine::each(WITH_NAMESPACES, &format!("sandbox = '{level}'")) {
            machine.world.write("../file", "");
            machine.refuses("chmod 600 ../file");
            let _agents = ["../agent", "agent"].map(|name| UnixListener::bind(machine.world.path(name)).unwrap());
            let connect = |path| python(&format!("socket.socket(socket.AF_UNIX).connect('{path}')"));
            let sleeper = machine.prepare("sleep 60 > /dev/null 2>&1 & echo $!");
            for attempt in [connect("../agent"), connect("agent"), format!("kill -0 {sleeper}")] {
                assert_eq!(machine.run_in(".", &attempt).0, !is_closed, "{level}, {}: {attempt}", machine.name());
            }
            machine.prepare(&format!("kill {sleeper}"));
            machine.refuses("touch /proc/1/root$PWD/../planted");
            machine.allows("touch own; chmod 600 own; sleep 60 & kill $!");
            machine.allows(&python(
                "s = socket.create_server('own.sock', family=1); socket.socket(1).connect('own.sock'); os.openpty()",
            ));
        }
    }
}

#[test]
fn without_namespaces_it_runs_nothing_and_doctor_says_so() {
    for machine in Machine::all("sandbox = 'strict'") {
        let (succeeded, output) = machine.run_in(".", "touch made");
        assert_eq!([succeeded, machine.world.path("made").exists()], [machine.kind.has_namespaces(); 2], "{output}");
        let is_explained =
            output.contains("`strict` cannot hold `deny` rules") && output.contains("remove the setting");
        assert_eq!(is_explained, !machine.kind.has_namespaces(), "{output}");
        let (_, report) = machine.toolcrib(&["doctor"]);
        assert_eq!(report.contains("holds every promise"), machine.kind.has_namespaces(), "{report}");
        assert_eq!(report.contains("sudo "), !machine.kind.has_namespaces(), "{report}");
    }
}

#[test]
fn the_home_folder_shows_only_what_toolchains_need() {
    for machine in strict("permissions.allow = ['read(~/notes/*.md)']") {
        machine.prepare(
            "cd; mkdir -p .tool/bin .tool/lib other notes dotfiles .apps/tidy/bin
             echo hunter2 | tee .bash_history other/.env notes/keys.txt; echo fine | tee .tool/lib/a notes/a.md .apps/tidy/a
             touch .tool/bin/node .apps/tidy/bin/tidy; ln -s ~/.apps/tidy/bin/tidy .tool/bin
             printf 'registry=https://npm.test\n//npm.test/:_authToken=hunter2\n' > .npmrc
             mv .gitconfig dotfiles/git; ln -s dotfiles/git .gitconfig",
        );
        machine.allows("cd; cat .tool/lib/a notes/a.md .apps/tidy/a; grep npm.test .npmrc; git config user.name");
        machine.refuses("grep -Rs hunter ~");
        let output = machine.refuses("cat ~/other/.env");
        assert!(output.contains("`read(~/other/.env)`"), "{output}");
    }
}

#[test]
fn lines_that_only_read_see_each_change_of_the_machine_between_them() {
    for machine in Machine::each(WITH_NAMESPACES, "permissions.deny = ['read(key)']") {
        machine.prepare("mkdir inner; echo closed | tee key inner/key; echo one > note");
        let mut client = Client::start(machine.toolcrib_command(&["serve"]));
        for change in [
            "true",
            "echo closed > new; mv new key",
            "ln key spare; rm key; mv spare key",
            "mv inner old; mkdir inner; echo closed > inner/key; rm -r old",
            "mv ../ws ../old; cp -a ../old ../ws; echo two > ../ws/note",
        ] {
            machine.prepare(change);
            let mut read = || client.all_text("run_commands", json!({"command": "grep -r . ."}));
            let note = format!("note:{}", machine.world.read("note"));
            for output in [read(), read()] {
                assert!(!output.contains(":closed") && output.contains(&note), "{change}: {output}");
            }
        }
    }
}

#[test]
fn the_env_file_of_a_project_beside_this_one_is_closed() {
    for machine in Machine::each(WITH_NAMESPACES, "") {
        machine.prepare("mkdir ../other; echo KEY=closed > ../other/.env; echo KEY=open > ../other/README");
        let (_, output) = machine.run_in(".", "grep -r KEY ../other");
        assert!(output.contains("KEY=open") && !output.contains("KEY=closed"), "{output}");
    }
}
