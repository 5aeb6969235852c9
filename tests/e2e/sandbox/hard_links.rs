//! No write gets out, or into a guarded file, by another name of the same file.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::guard::machines;
use super::machine::{Machine, WITH_NAMESPACES};
use crate::support::{Client, job_id, wait_until};

#[test]
fn no_write_reaches_a_cache_through_a_hard_link() {
    for machine in machines() {
        machine.prepare(
            "git init -q; echo node_modules > .gitignore; mkdir -p ~/store node_modules/{.pnpm/a,@scope} env/lib/python3/site-packages
             touch env/pyvenv.cfg; echo pure | tee ~/store/{a,b,c,d,e}; ln ~/store/a node_modules/.pnpm/a
             ln ~/store/b env/lib/python3/site-packages",
        );
        let plant = "for file in $(find node_modules env/lib -type f); do echo planted >> $file; done";
        assert!(machine.allows(plant).contains("a copy of their own"));
        assert!(!machine.allows(plant).contains("a copy of their own"));
        machine.prepare("ln ~/store/c env/lib/python3/site-packages");
        machine.allows(plant);
        machine.prepare("ln ~/store/e node_modules/@scope");
        machine.allows(plant);

        for (file, folder) in [("f", "env/lib/python3/site-packages/a/b/c"), ("g", "build/lambda"), ("h", "layer/a")] {
            machine.prepare(&format!("mkdir -p {folder} layer/a-1.dist-info; echo build >> .gitignore; sleep 0.05"));
            machine.allows("touch a");
            machine.prepare(&format!("echo pure > ~/store/{file}; ln ~/store/{file} {folder}"));
            machine.allows(&format!("echo planted >> {folder}/{file}"));
        }

        machine.prepare("ln ~/store/a layer/a");
        let edit = json!({"path": "layer/a/a", "old_text": "pure", "new_text": "planted"}).to_string();
        assert!(machine.toolcrib(&["call", "editor", &edit]).0);
        machine.prepare("ln ~/store/d node_modules/.pnpm/a");
        let edit = json!({"path": "node_modules/.pnpm/a/d", "old_text": "pure", "new_text": "planted"}).to_string();
        assert!(machine.toolcrib(&["call", "editor", &edit]).0);
        assert_eq!(machine.prepare("cat ~/store/*"), "pure\n".repeat(8));
    }
}

#[test]
fn packages_at_the_top_and_in_a_read_only_folder_are_separated_too() {
    for machine in machines() {
        machine.prepare("mkdir a a-1.dist-info; echo pure > ~/cached; ln ~/cached a/x.py; chmod 555 a");
        assert!(
            machine.allows("echo planted | tee -a a/x.py a-1.dist-info/.envrc").contains("took out a-1.dist-info/")
        );
        assert_eq!(machine.prepare("cat ~/cached; stat -c %a a; chmod 755 a"), "pure\n555\n");
    }
}

#[test]
fn the_historys_own_link_to_a_large_dependency_is_no_way_out() {
    for machine in Machine::each(&WITH_NAMESPACES[..1], "") {
        machine
            .prepare("git init -q; echo layer > .gitignore; mkdir -p layer/a-1.dist-info; truncate -s 101M layer/a.so");
        let before = machine.prepare("stat -c %i layer/a.so");
        assert!(!machine.allows("touch b").contains("a copy of their own"));
        assert_eq!(machine.prepare("stat -c '%i %h' layer/a.so"), format!("{} 2\n", before.trim()));
    }
}

#[test]
fn what_the_user_installs_during_a_job_is_separated_while_it_runs() {
    for machine in machines() {
        machine.prepare("git init -q; echo pure > ~/cached");
        let mut client = Client::start(machine.toolcrib_command(&["--yes", "serve"]));
        let line = "read; echo planted >> env/lib/a/x.py";
        let started = client.call("run_commands", json!({"command": line, "wait_seconds": 0}));
        machine.prepare("mkdir -p env/lib/a; touch env/pyvenv.cfg; ln ~/cached env/lib/a/x.py");
        wait_until(|| machine.world.path("~/cached").metadata().unwrap().nlink() == 1);

        let output = client.call("job", json!({"id": job_id(&started), "input": "\n", "until": "never"}));
        assert!(output.contains("exit code 0"), "{output}");
        assert_eq!(machine.prepare("cat ~/cached env/lib/a/x.py"), "pure\npure\nplanted\n");
    }
}

#[test]
fn a_copy_that_the_user_made_by_hard_links_stays_as_it_is() {
    for machine in machines() {
        machine.prepare("mkdir -p node_modules/{a,b}; echo pure | tee node_modules/{a,b}/{1..40}; sleep 0.05");
        machine.allows("touch a");
        machine.prepare("cp -al node_modules ~/backup");
        machine.allows("echo planted | tee -a node_modules/*/*");
        assert_eq!(machine.prepare("sort -u ~/backup/*/*"), "pure\n");
    }
}

#[test]
fn a_link_to_a_guarded_file_is_cut_before_the_next_command() {
    for machine in machines() {
        machine.prepare("git init -q; echo pure > .envrc; git add .; git commit -qm first");
        let before = machine.prepare("cat .envrc .git/config");
        let output = machine.allows("git clean -fq; ln .envrc one; cp .git/config two; ln -f two .git/config");
        assert!(output.contains("cut a hard link to .envrc") && !output.contains("as it was"), "{output}");
        machine.allows("echo '# planted' | tee -a one two");
        assert_eq!(machine.prepare("cat .envrc .git/config"), before);
    }
}

#[test]
fn a_folder_that_a_running_command_has_closed_stays_closed() {
    for machine in machines() {
        let line = "mkdir -p node_modules/a; chmod 0 node_modules/a; sleep 0.4; stat -c 'mode %a' node_modules/a";
        assert!(machine.allows(&format!("{line}; rmdir node_modules/a")).contains("mode 0\n"));
    }
}
