//! What the user saves while a job runs stays, and opens nothing to that job.

use serde_json::json;

use super::guard::machines;
use super::machine::{Machine, WITH_NAMESPACES};
use super::overlap::Server;
use crate::support::{job_id, wait_until};

const PLANT: &str = "for file in .envrc .git/config .mcp.json; do echo '[core] pager = planted' >> $file; done";
const STATE: &str = "cat .envrc; git config --local --get-regexp 'alias|user|pager' || true";

fn machines_with_mounts(config: &str) -> Vec<Machine> {
    Machine::each(&WITH_NAMESPACES[..1], config)
}

#[test]
fn a_file_that_the_user_replaces_stays_and_is_read_only_again() {
    for machine in machines_with_mounts("") {
        let mut server = Server::start(&machine);
        let job = server.begin("", PLANT);
        for save in
            ["sed -i s/one/1/ .envrc; sed -i s/1/two/ .envrc", "echo three >> .envrc", "git config alias.st status"]
        {
            machine.prepare(save);
            server.catch_up();
        }
        let output = server.end(&job);
        assert_eq!(output.matches("Read-only file system").count(), 2, "{output}");
        assert_eq!(machine.prepare(STATE), "two\nthree\nalias.st status\n", "{output}");
    }
}

#[test]
fn what_the_users_git_brings_during_a_job_stays() {
    for machine in machines_with_mounts("") {
        let mut server = Server::start(&machine);
        let job = server.begin("", PLANT);
        machine.prepare("git clone -qb next . ../other; cd ../other; echo three > .envrc; git commit -qam three");
        let rebase = "git rebase -q --autostash --force-rebase HEAD~";
        for git in ["git pull -q ../other", "echo four >> .envrc", "git stash -q", "git stash pop -q", rebase] {
            machine.prepare(git);
            server.catch_up();
        }
        let output = server.end(&job);
        assert_eq!(machine.prepare(STATE), "three\nfour\n", "{output}");
    }
}

#[test]
fn a_version_that_the_users_checkout_brings_back_stays() {
    for machine in machines_with_mounts("") {
        let mut server = Server::start(&machine);
        machine.prepare("git switch -qc bare; git rm -q .envrc; git commit -qm bare; git switch -q main");
        let job = server.begin("", "");
        machine.prepare("git switch -q bare; sleep 0.3; git switch -q next");
        let output = server.end(&job);
        assert_eq!(machine.world.read(".envrc"), "two\n", "{output}");
    }
}

#[test]
fn an_edit_with_leave_does_not_hold_a_folder_that_a_job_is_to_remove() {
    for machine in machines_with_mounts("") {
        let mut server = Server::start(&machine);
        machine.prepare("mkdir web; echo one > web/.envrc");
        let line = "touch .git/waiting; read; rm -r web";
        let job = job_id(&server.client.call("run_commands", json!({"command": line, "wait_seconds": 0})));
        wait_until(|| machine.world.path(".git/waiting").exists());
        server.client.call("editor", json!({"path": "web/.envrc", "old_text": "one", "new_text": "two"}));
        let output = server.end(&job);
        assert!(!machine.world.path("web").exists(), "{output}");
    }
}

#[test]
fn the_editor_writes_to_a_folder_that_is_there_only_to_mount_on() {
    for machine in machines_with_mounts("") {
        let mut server = Server::start(&machine);
        let job = server.begin("", "");
        server.client.call("editor", json!({"path": ".vscode/settings.json", "new_text": "{}"}));
        let output = server.end(&job);
        assert_eq!(machine.prepare("cat .vscode/*; ls -A"), "{}.envrc\n.git\n.vscode\n", "{output}");
    }
}

#[test]
fn what_a_job_appends_just_after_the_users_save_is_set_aside() {
    for machine in machines_with_mounts("") {
        let mut server = Server::start(&machine);
        for (file, save) in [(".envrc", "mv"), (".git/config", "mv"), (".envrc", "cp --remove-destination")] {
            for plant in [format!("echo planted >> {file}"), format!("{{ sleep 0.1; echo planted; }} >> {file}")] {
                let wait = format!("(until [ -e .git/stop ] || {plant}; do :; done 2>/dev/null) &");
                let job = server.begin(&wait, "touch .git/stop; wait; rm .git/stop");
                machine.prepare(&format!("cp {file} saved; {save} saved {file} || true"));
                let output = server.end(&job);
                assert!(!machine.world.read(file).contains("planted"), "{plant}: {output}");
            }
        }
    }
}

#[test]
fn a_job_cannot_bring_back_what_the_user_has_deleted() {
    for machine in machines_with_mounts("") {
        let mut server = Server::start(&machine);
        machine.prepare("mkdir .husky; touch .husky/pre-push .mcp.json");
        let job = server.begin("", "mkdir .husky; echo planted | tee .husky/pre-push .mcp.json");
        machine.prepare("rm -r .husky .mcp.json");
        server.catch_up();
        let output = server.end(&job);
        assert_eq!(machine.prepare("cat .husky/* .mcp.json 2>/dev/null || true"), "", "{output}");
    }
}

#[test]
fn a_save_does_not_vouch_for_what_a_job_has_put_in_the_file_before() {
    for machine in machines_with_mounts("") {
        let mut server = Server::start(&machine);
        machine.prepare("cp .git/config .git/copy");
        let plant = "until [ ! -e .git/config ]; do sleep 0.01; done; sleep 0.2
            { cat .git/copy; echo '[core] pager = planted'; } > .git/new; mv .git/new .git/config";
        let job = server.begin(&format!("({plant}) &"), "");
        machine.prepare("rm .git/config; until [ -e .git/config ]; do sleep 0.01; done");
        server.catch_up();
        machine.prepare("git config user.name mine");
        let output = server.end(&job);
        assert_eq!(machine.prepare(STATE), "one\n", "{output}");
    }
}

#[test]
fn a_denied_file_that_the_user_replaces_is_closed_again() {
    for machine in machines_with_mounts("permissions.deny = ['read(.env)', 'write(vendor/**)']") {
        machine.prepare("echo hidden-words > .env; mkdir vendor");
        let mut server = Server::start(&machine);
        let job = server.begin("", "cat .env; touch vendor/new");
        machine.prepare("sed -i s/words/lines/ .env; rmdir vendor; mkdir vendor");
        server.catch_up();
        let output = server.end(&job);
        assert!(output.contains("Permission denied") && output.contains("Read-only file system"), "{output}");
    }
}

#[test]
fn an_edit_with_leave_excuses_only_what_it_wrote() {
    for machine in machines() {
        let mut server = Server::start(&machine);
        let job = server.begin("", PLANT);
        server.client.call("editor", json!({"path": ".envrc", "old_text": "one", "new_text": "edited"}));
        server.client.call("editor", json!({"path": ".mcp.json", "new_text": "{}"}));
        server.catch_up();
        let output = server.end(&job);
        assert_eq!(machine.prepare("cat .envrc .mcp.json"), "edited\n{}", "{}: {output}", machine.name());
    }
}
