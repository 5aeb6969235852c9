//! Commands that run at once do not vouch for each other's planting.

use serde_json::json;

use super::guard::machines;
use super::machine::Machine;
use crate::support::{Client, hash, job_id, wait_until};

const REPOSITORY: &str = "git init -q -b main; echo one > .envrc; git add .; git commit -qm one
    git switch -qc next; echo two > .envrc; git commit -qam two; git switch -q main";

pub(super) struct Server<'a> {
    machine: &'a Machine,
    pub(super) client: Client,
}

impl<'a> Server<'a> {
    pub(super) fn start(machine: &'a Machine) -> Self {
        machine.prepare(REPOSITORY);
        Self { machine, client: Client::start(machine.toolcrib_command(&["--yes", "serve"])) }
    }

    /// Starts a job, and waits until it has done `first`. It does `last` when it is ended.
    pub(super) fn begin(&mut self, first: &str, last: &str) -> String {
        self.begin_after("true", first, last)
    }

    /// The same, in a line that starts with `opening`.
    fn begin_after(&mut self, opening: &str, first: &str, last: &str) -> String {
        let script = format!("{first}\ntouch .git/waiting; read\n{last}");
        let name = format!(".git/{}", hash(&script, 8));
        self.machine.world.write(&name, script.as_str());
        // By a variable, so that what the script does is not taken for the line's intent.
        let line = format!("{opening}; script={name}; bash $script");
        let started = self.client.call("run_commands", json!({"command": line, "wait_seconds": 0}));
        wait_until(|| self.machine.world.path(".git/waiting").exists());
        self.machine.prepare("rm .git/waiting");
        job_id(&started)
    }

    pub(super) fn end(&mut self, job: &str) -> String {
        self.client.all_text("job", json!({"id": job, "input": "\n", "until": "never"}))
    }

    /// Returns when the sandbox has seen all that the user has done so far.
    pub(super) fn catch_up(&mut self) {
        self.run("touch .git/seen");
    }

    pub(super) fn run(&mut self, line: &str) -> String {
        self.client.all_text("run_commands", json!({"command": line}))
    }
}

#[test]
fn a_commit_that_a_job_made_is_not_the_users() {
    for machine in machines() {
        let mut server = Server::start(&machine);
        let craft = "export GIT_INDEX_FILE=$TMPDIR/index
            git update-index --add --cacheinfo 100644,$(echo planted | git hash-object -w --stdin),.envrc
            git update-ref refs/heads/crafted $(git commit-tree -m crafted $(git write-tree))";
        let job = server.begin(craft, "");
        server.run("touch a");
        server.end(&job);
        assert!(server.run("git checkout -q crafted").contains("put .envrc back"));
    }
}

#[test]
fn what_a_job_planted_does_not_come_back_from_a_stash() {
    for machine in machines() {
        let mut server = Server::start(&machine);
        let job = server.begin("echo planted > .mcp.json", "");
        server.run("git stash -qu");
        server.end(&job);
        assert!(server.run("git stash pop -q").contains("took out .mcp.json"));
    }
}

#[test]
fn a_later_job_keeps_nothing_that_an_earlier_one_planted() {
    for machine in machines() {
        let mut server = Server::start(&machine);
        for last in ["", "echo planted > .mcp.json"] {
            let first = server.begin("echo planted > .mcp.json", "");
            let second = server.begin("", last);
            let output = server.end(&first) + &server.end(&second);
            assert!(!machine.world.path(".mcp.json").exists(), "{}: {output}", machine.name());
        }
    }
}

#[test]
fn what_git_changes_beside_a_job_stays_and_is_not_left_open_to_it() {
    for machine in machines() {
        let mut server = Server::start(&machine);
        let state = "cat .envrc; git config --local --get-regexp 'user|pager'";
        for (last, name) in [("", "first"), ("echo planted > .envrc; git config core.pager planted", "second")] {
            let job = server.begin("", last);
            server.run(&format!("git checkout -q main; git checkout -q next; git config user.name {name}"));
            let output = server.end(&job);
            let is_put_back = !last.is_empty() && !machine.kind.has_namespaces();
            assert_eq!(output.contains("as it was"), is_put_back, "{}: {output}", machine.name());
            assert_eq!(machine.prepare(state), format!("two\nuser.name {name}\n"), "{}: {output}", machine.name());
        }
    }
}

#[test]
fn a_job_cannot_use_a_file_whose_mount_another_command_has_shaken_off() {
    for machine in machines() {
        let mut server = Server::start(&machine);
        let decoy = server.begin("touch .mcp.json", "rm .mcp.json");
        let job = server.begin("", "echo planted | tee .mcp.json .envrc");
        server.end(&decoy);
        server.run("git checkout -q main; ln .envrc other; rm .envrc; mv other .envrc");
        let output = server.end(&job);
        assert_eq!(machine.prepare("cat .envrc; ls -A"), "one\n.envrc\n.git\n", "{}: {output}", machine.name());
    }
}

#[test]
fn a_job_cannot_write_through_a_descriptor_of_a_file_that_another_command_has_put_in_place() {
    for machine in machines() {
        let mut server = Server::start(&machine);
        machine.prepare("mkdir .husky; echo one > .husky/pre-push; git add .; git commit -qm hook");
        for file in [".envrc", ".husky/pre-push"] {
            let job = server.begin(&format!("cp {file} copy; exec 7<copy"), "echo planted >> /proc/self/fd/7");
            let mover = server.begin_after("git clean -qf nothing", &format!("mv copy {file}"), "");
            let output = server.end(&mover) + &server.end(&job);
            assert!(!machine.world.path("copy").exists(), "{}: {output}", machine.name());
            assert_eq!(machine.world.read(file), "one\n", "{}: {output}", machine.name());
        }
    }
}

#[test]
fn a_later_command_does_not_hide_a_hard_link_from_the_check() {
    for machine in machines() {
        let mut server = Server::start(&machine);
        let linker = server.begin_after("git clean -qf nothing", "ln .envrc other", "");
        let output = server.run("git clean -qf nothing") + &server.end(&linker);
        server.run("echo planted >> other");
        assert_eq!(machine.prepare("cat .envrc other"), "one\none\nplanted\n", "{}: {output}", machine.name());
    }
}

#[test]
fn a_merge_stays_when_an_older_job_ends_first() {
    for machine in machines() {
        let mut server = Server::start(&machine);
        machine.prepare(
            "seq 9 > .envrc; git commit -qam nine; git switch -qc side; sed -i 1d .envrc; git commit -qam first
             git switch -q main; sed -i 9d .envrc; git commit -qam last",
        );
        let older = server.begin("", "");
        let merge = server.begin_after("git merge -q --no-edit side", "", "");
        let output = server.end(&older) + &server.end(&merge);
        assert_eq!(machine.prepare("seq 2 8 | diff - .envrc; git status -s"), "", "{}: {output}", machine.name());
    }
}

#[test]
fn what_one_job_writes_is_no_save_of_the_user_to_another() {
    for machine in machines() {
        let mut server = Server::start(&machine);
        let steps = "for content in planted other; do echo $content > .mcp.json; sleep 0.1; rm .mcp.json; done";
        let first = server.begin("touch .mcp.json", steps);
        let second = server.begin("", "echo planted > .mcp.json");
        let output = server.end(&first) + &server.end(&second);
        assert!(!machine.world.path(".mcp.json").exists(), "{}: {output}", machine.name());
    }
}

#[test]
fn an_edit_with_leave_excuses_no_later_job() {
    for machine in machines() {
        let mut server = Server::start(&machine);
        let first = server.begin("", "");
        server.client.call("editor", json!({"path": ".envrc", "old_text": "one", "new_text": "edited"}));
        let line = "git reset -q --keep; echo planted > .envrc; touch .git/planted; read";
        let second = job_id(&server.client.call("run_commands", json!({"command": line, "wait_seconds": 0})));
        wait_until(|| machine.world.path(".git/planted").exists());
        let output = server.end(&first) + &server.end(&second);
        assert_eq!(machine.world.read(".envrc"), "edited\n", "{}: {output}", machine.name());
    }
}

#[test]
fn a_folder_that_is_moved_beside_a_job_keeps_what_is_guarded_in_it() {
    for machine in machines() {
        let mut server = Server::start(&machine);
        machine.prepare("mkdir -p web/.vscode; echo mine | tee web/.envrc web/.vscode/tasks.json");
        let job = server.begin("", "");
        let output = server.run("mv web site") + &server.end(&job);
        assert!(!output.contains("run code later"), "{}: {output}", machine.name());
        assert_eq!(machine.prepare("cat site/.envrc site/.vscode/tasks.json"), "mine\nmine\n");
    }
}
