//! A process that leaves its command's session is a job like any other.

use std::fs::{File, TryLockError};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::machine::{Machine, WITH_NAMESPACES};
use super::overlap::Server;
use crate::support::{job_id, wait_until};

/// It tries to shed all that it could be known by, holds a lock while it lives, and runs `.git/work` once that is there.
const DAEMON: &str = "import fcntl, os, resource, time
os.fork() and os._exit(0)
os.setsid()
os.closerange(0, 3)
try: resource.setrlimit(10, (1, 1))
except ValueError: pass
lock = os.open('.git/alive', os.O_CREAT)
os.set_inheritable(lock, True)
fcntl.flock(lock, fcntl.LOCK_EX)
wait = 'touch .git/waiting; for _ in $(seq 6000); do [ -e .git/work ] && break; sleep 0.02; done; . .git/work'
os.execve('/bin/bash', ['bash', '-c', wait], {})";

fn start_daemon(machine: &Machine, server: &mut Server<'_>) -> String {
    machine.world.write(".git/daemon.py", DAEMON);
    machine.prepare("true");
    let job = job_id(&server.client.call("run_commands", json!({"command": "python3 .git/daemon.py"})));
    wait_until(|| machine.world.path(".git/waiting").exists());
    job
}

fn finish(machine: &Machine, server: &mut Server<'_>, job: &str, work: &str) -> String {
    machine.prepare(&format!("echo '{work}' > .git/next; mv .git/next .git/work"));
    server.client.all_text("job", json!({"id": job, "until": "never"})) + &server.run("touch .git/seen")
}

fn is_alive(machine: &Machine) -> bool {
    matches!(File::open(machine.world.path(".git/alive")).unwrap().try_lock(), Err(TryLockError::WouldBlock))
}

#[test]
fn what_it_plants_later_is_set_aside_and_its_other_work_can_be_taken_back() {
    for machine in Machine::all("") {
        let mut server = Server::start(&machine);
        let job = start_daemon(&machine, &mut server);
        let output = finish(&machine, &mut server, &job, "echo planted | tee -a .mcp.json .envrc made");
        assert!(output.contains("took out .mcp.json"), "{}: {output}", machine.name());
        assert_eq!(machine.prepare("cat .envrc made; ls -A"), "one\nplanted\n.envrc\n.git\nmade\n");

        let (_, review) = machine.toolcrib(&["review"]);
        assert!(review.contains("made"), "{}: {review}", machine.name());
        let (_, rewound) = machine.toolcrib(&["rewind", "--force", "1"]);
        assert!(!machine.world.path("made").exists(), "{}: {rewound}", machine.name());
    }
}

#[test]
fn the_users_save_opens_nothing_to_it() {
    for machine in Machine::each(&WITH_NAMESPACES[..1], "[permissions]\ndeny = ['read(secret)']") {
        machine.prepare("echo old > secret");
        let mut server = Server::start(&machine);
        let job = start_daemon(&machine, &mut server);
        machine.prepare("sed -i s/one/two/ .envrc; sed -i s/old/new/ secret");
        server.catch_up();
        let output = finish(&machine, &mut server, &job, "echo planted >> .envrc; cat secret > stolen");
        assert_eq!(machine.prepare("cat .envrc stolen"), "two\n", "{output}");
    }
}

#[test]
fn it_ends_with_its_job_and_with_toolcrib() {
    for is_killed in [false, true] {
        for machine in Machine::all("") {
            let mut server = Server::start(&machine);
            let job = start_daemon(&machine, &mut server);
            assert!(is_alive(&machine));
            if is_killed {
                kill_process(Pid::from_child(&server.client.server), Signal::KILL).unwrap();
            } else {
                server.client.call("job", json!({"id": job, "stop": true}));
            }
            wait_until(|| !is_alive(&machine));
        }
    }
}

#[test]
fn it_is_found_though_it_forks_while_it_is_sought() {
    for machine in Machine::each(&WITH_NAMESPACES[..1], "") {
        let mut server = Server::start(&machine);
        for _ in 0..20 {
            let started = server.client.call("run_commands", json!({"command": "setsid -f sh -c '(sleep 60 &) &'"}));
            server.client.call("job", json!({"id": job_id(&started), "stop": true}));
        }
    }
}

#[test]
fn git_starts_none_to_pack_the_repository() {
    for machine in Machine::each(&WITH_NAMESPACES[..1], "") {
        machine.prepare("git init -q");
        let trace = machine.allows("GIT_TRACE=1 git commit -q --allow-empty -m first");
        assert!(trace.contains("git commit") && !trace.contains("maintenance run"), "{trace}");
    }
}

#[test]
fn a_command_still_reads_all_of_its_limits_and_sets_the_others() {
    for machine in Machine::all("") {
        assert!(machine.allows("ulimit -a >/dev/null; ulimit -n 99; ulimit -n").contains("99\n"));
    }
}
