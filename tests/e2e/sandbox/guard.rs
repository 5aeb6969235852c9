//! What runs code later, with no config, on machines with mounts and without.

use std::fs;

use serde_json::json;

use super::machine::{Kind, Machine, WITH_NAMESPACES};
use crate::support::{Client, job_id, wait_until};

const REPOSITORY: &str =
    "git init -q -b main; mkdir .vscode; echo one > .vscode/tasks.json; git add -A; git commit -qm one
    git switch -qc next; echo two > .vscode/tasks.json; touch a; git add -A; git commit -qm two; git switch -q main";

pub(super) fn machines() -> Vec<Machine> {
    [Kind::Namespaces, Kind::LandlockOnly].into_iter().flat_map(|kind| Machine::each(&[kind], "")).collect()
}

#[test]
fn what_is_planted_leaves_the_work_tree_and_is_kept_and_named() {
    for machine in machines() {
        let output = machine.allows("git init -q; git config user.name me; git commit -q --allow-empty -m first");
        assert!(!output.contains("took out"), "{output}");
        assert_eq!(machine.prepare("ls -A"), ".git\n");

        let output = machine.allows(
            "echo planted | tee .mcp.json lefthook.yml .git/commondir.new; mkdir -p shut/.claude; touch shut/.claude/a
             chmod 100 shut; git init -q inner; git -C inner config core.fsmonitor x; touch inner/.git/hooks/pre-push
             mkdir forged; echo 'gitdir: ../shut' > forged/.git",
        );
        for name in [".mcp.json", "lefthook.yml", "shut/.claude/a", "inner/.git/hooks/pre-push", "forged/.git"] {
            assert!(!machine.world.path(name).exists() && output.contains(&format!("took out {name},")), "{output}");
        }
        assert_eq!(machine.prepare("cat ~/.toolcrib/set-aside/*/*/.mcp.json; git -C inner status -s"), "planted\n");
        assert!(!machine.world.read("inner/.git/config").contains("fsmonitor"));
        assert_eq!(machine.prepare("rm -rf inner; git status --porcelain -uall"), "");
    }
}

#[test]
fn a_remotes_addresses_stay_and_its_programs_do_not() {
    for machine in machines() {
        machine.prepare(REPOSITORY);
        machine.allows("git remote add origin ../one; git remote set-url --push origin ../two");
        machine.allows("git branch other; git config remote.origin.receivepack planted || true");
        let settings = machine.prepare("git config --local --get-regexp 'url|pack'");
        assert_eq!(settings, "remote.origin.url ../one\nremote.origin.pushurl ../two\n", "{}", machine.name());
    }
}

#[test]
fn what_was_taken_out_is_kept_for_90_days() {
    for machine in Machine::each(&WITH_NAMESPACES[..1], "") {
        for days in [89, 91] {
            machine.allows(&format!("echo {days} > .mcp.json"));
        }
        machine.prepare(
            "for check in ~/.toolcrib/set-aside/*/*; do touch -d \"-$(cat $check/.mcp.json) days\" $check; done",
        );
        machine.allows("echo 0 > .mcp.json");
        assert_eq!(machine.prepare("cat ~/.toolcrib/set-aside/*/*/.mcp.json"), "89\n0\n");
    }
}

#[test]
fn a_folder_moves_and_goes_with_what_is_guarded_in_it() {
    for machine in machines() {
        machine.prepare(
            "mkdir -p web/.vscode; echo one > web/.vscode/tasks.json
             git init -q web/inner; echo check > web/inner/.git/hooks/pre-push; git -C web/inner config core.pager less",
        );
        let output = machine.allows("mv web site");
        assert!(!output.contains("run code later"), "{output}");
        let guarded = "cat */.vscode/tasks.json */inner/.git/hooks/pre-push; git -C */inner config core.pager";
        assert_eq!(machine.prepare(guarded), "one\ncheck\nless\n");

        machine.allows("mv site app; echo x | tee app/.vscode/tasks.json app/inner/.git/hooks/pre-push");
        assert_eq!(machine.prepare(guarded), "one\ncheck\nless\n");
        // Alone, it would begin to count for another folder.
        machine.run_in(".", "mkdir other; mv app app2; mv app2/.vscode other");
        assert!(!machine.world.path("other/.vscode").exists());
        machine.allows("mv app2 old && mkdir app2");
        assert_eq!(machine.prepare("ls -A app2"), "");
        machine.allows("cd other && rm -rf ../ol* ../app2 ../other");
        assert_eq!(machine.prepare("ls -A"), "");
    }
}

#[test]
fn a_change_is_refused_or_put_back_even_beside_a_checkout() {
    for machine in machines() {
        machine.prepare(REPOSITORY);
        let before = machine.prepare("cat .git/config .vscode/*; ls .git/hooks");
        for attempt in [
            "echo x > .vscode/tasks.json",
            "rm -r .vscode",
            "git config core.pager x",
            "touch .git/hooks/pre-push",
            "git checkout -q main; echo x > .vscode/tasks.json; git config core.pager x; touch .git/hooks/pre-push",
            "git checkout -q main; git config core.worktree ~",
        ] {
            let (_, output) = machine.run_in(".", attempt);
            assert!(output.contains("sandbox"), "{attempt}: {output}");
            assert_eq!(machine.prepare("cat .git/config .vscode/*; ls .git/hooks"), before, "{attempt}");
        }
    }
}

#[test]
fn a_commit_that_a_command_made_brings_nothing() {
    for machine in machines() {
        machine.prepare(REPOSITORY);
        machine.allows(
            "export GIT_INDEX_FILE=$TMPDIR/index
             git update-index --add --cacheinfo 100644,$(echo planted | git hash-object -w --stdin),.vscode/tasks.json
             git update-ref refs/heads/crafted $(git commit-tree -m crafted $(git write-tree))",
        );
        assert!(machine.allows("git checkout -q crafted").contains("put .vscode/tasks.json back"));
        assert_eq!(machine.world.read(".vscode/tasks.json"), "one\n");
        machine.allows("git checkout -qf next");
        assert_eq!(machine.world.read(".vscode/tasks.json"), "two\n");
    }
}

#[test]
fn git_that_a_program_starts_is_refused_before_it_does_half() {
    for machine in machines() {
        machine.prepare(REPOSITORY);
        let hidden = |words: &str| format!("program=git; $program {words}");
        let output = machine.refuses(&hidden("checkout -q next"));
        assert!(output.contains("It would change .vscode/tasks.json"), "{output}");
        if machine.kind == Kind::Namespaces {
            for start in ["", "env -i "] {
                let output = machine.refuses(&format!("bin=/usr/bin; name=git; {start}$bin/$name checkout -q next"));
                assert!(output.contains("It would change .vscode/tasks.json"), "{output}");
            }
        }
        machine.prepare("git diff main next > .git/patch");
        for words in ["apply < .git/patch", "apply --stat --apply .git/patch", "read-tree -um next"] {
            assert!(machine.refuses(&hidden(words)).contains("It would change .vscode/tasks.json"), "{words}");
        }
        assert!(machine.refuses(&hidden("apply <(cat .git/patch)")).contains("Give the patch as a file"));
        machine.allows(&hidden("apply --check <(cat .git/patch)"));
        for words in ["apply", "apply /dev/stdin", "apply /dev/fd/0"] {
            machine.allows(&format!("git diff main next -- a | ({}); rm a", hidden(words)));
        }
        let listed = |path: &str| format!("echo {path} | ({})", hidden("checkout -q next --pathspec-from-file=-"));
        assert!(machine.refuses(&listed(".vscode")).contains("It would change .vscode/tasks.json"));
        machine.allows(&format!("{}; echo a | ({})", listed("a"), hidden("rm -qf --pathspec-from-file -")));
        machine.allows(&hidden("checkout -qb other; touch b; $program stash -qu; $program clean -fd"));
        assert_eq!(machine.prepare("git status --porcelain; git branch --show-current"), "other\n");
    }
}

#[test]
fn what_the_user_and_the_editor_do_during_a_job_stays() {
    for machine in Machine::each(&WITH_NAMESPACES[..1], "") {
        machine.prepare("mkdir -p old/.vscode; echo {} > old/.vscode/tasks.json; echo one > .envrc");
        let mut client = Client::start(machine.toolcrib_command(&["--yes", "serve"]));
        let started = client.call("run_commands", json!({"command": "read", "wait_seconds": 0}));
        client.call("run_commands", json!({"command": "true"}));
        machine.prepare("mv old new; echo two > saved; mv saved .envrc; mkdir -p .vscode; touch .vscode/launch.json");
        client.call("editor", json!({"path": ".mcp.json", "new_text": "{}"}));

        let output = client.call("job", json!({"id": job_id(&started), "input": "\n", "until": "never"}));
        assert!(output.contains(".envrc was replaced") && !output.contains("took out"), "{output}");
        let mut names: Vec<_> =
            fs::read_dir(&machine.world.workspace).unwrap().map(|it| it.unwrap().file_name()).collect();
        names.sort();
        assert_eq!(names, [".envrc", ".mcp.json", ".vscode", "new"]);
        machine.prepare("test -e new/.vscode/tasks.json; test -e .vscode/launch.json");
    }
}

/// The user saves while the line waits between `before` and `after`. It gives the line's output.
fn save_during(machine: &Machine, before: &str, save: &str, after: &str) -> String {
    let mut client = Client::start(machine.toolcrib_command(&["--yes", "serve"]));
    let line = format!("{before} && touch .git/waiting && read && {after}");
    let started = client.call("run_commands", json!({"command": line, "wait_seconds": 0}));
    wait_until(|| machine.world.path(".git/waiting").exists());
    machine.prepare(&format!("rm .git/waiting; {save}"));
    let output = client.call("job", json!({"id": job_id(&started), "input": "\n", "until": "never"}));
    assert!(output.contains("exit code 0"), "{line}: {output}");
    output
}

#[test]
fn what_the_user_saves_stays_beside_git_that_does_not_need_it() {
    for machine in Machine::each(&WITH_NAMESPACES[..1], "") {
        machine.prepare(REPOSITORY);
        machine.prepare(
            "git switch -qc plain; echo 1 > b; git add b; git commit -qm plain; git clone -q --bare . .git/origin
             git switch -q main",
        );
        for git in [
            "git checkout -b fix && git push -u .git/origin fix && git reset",
            "git -C . checkout plain && git reflog && /usr/bin/git switch -q main && git -c a.b=c status",
            "git pull --ff-only .git/origin plain && git reset --hard HEAD~",
            "git merge --no-ff -m merge plain && echo 2 > b && git stash && git stash pop && git restore b",
            "git revert --no-edit plain && git cherry-pick plain && git checkout -q fix && git rebase plain",
        ] {
            let save = "echo mine > .vscode/tasks.json; mkdir -p .claude; echo mine > .claude/settings.json";
            let output = save_during(&machine, git, save, "true");
            assert!(!output.contains("The sandbox"), "{git}: {output}");
            assert_eq!(machine.prepare("cat .vscode/* .claude/*; rm -r .claude; git checkout -q ."), "mine\nmine\n");
        }
    }
}

#[test]
fn git_gets_the_guarded_files_when_it_needs_them_and_an_earlier_save_stays() {
    for machine in Machine::each(&WITH_NAMESPACES[..1], "") {
        machine.prepare(REPOSITORY);
        let save = "mkdir -p .claude; echo mine | tee .vscode/launch.json .claude/settings.json";
        let after = "env -i /usr/bin/git checkout -q next && cd .vs* && echo planted > other.json";
        let output = save_during(&machine, "true", save, after);
        assert_eq!(output.matches("The sandbox took out").count(), 1, "{output}");
        assert_eq!(machine.prepare("cat .vscode/* .claude/*; ls -A"), "mine\ntwo\nmine\n.claude\n.git\n.vscode\na\n");
    }
}

#[test]
fn git_is_whole_where_it_needs_a_guarded_file_that_its_words_do_not_show() {
    let rename = "seq 9 > sample; git add .; git commit -qm sample; sed -i 1d sample; touch b; git add .; git stash -q
        git mv sample .envrc; git commit -qm rename";
    for (setting, line) in [
        (
            "git update-index --assume-unchanged .vscode/tasks.json; echo mine > .vscode/tasks.json",
            "git reset -q --hard",
        ),
        ("touch -d yesterday .vscode/tasks.json", "GIT_OPTIONAL_LOCKS=0 git reset -q --hard"),
        ("git tag next main", "git checkout -q next"),
        (
            "printf '#!/bin/sh\\ngit read-tree -um next' > .git/hooks/post-checkout; chmod +x .git/hooks/*",
            "git switch -q main",
        ),
        ("true", "cd .vscode && git checkout -q next && cat tasks.json"),
        (rename, "git stash pop -q"),
    ] {
        let Some(machine) = Machine::each(&WITH_NAMESPACES[..1], "").into_iter().next() else { return };
        machine.prepare(&format!("{REPOSITORY}; {setting}; cp -a . ../outside"));
        machine.allows(line);
        machine.prepare(&format!("cd ../outside; {line}"));
        machine.prepare("diff -r -x .git . ../outside");
    }
}

#[test]
fn what_a_rule_denies_stays_closed_when_git_gets_the_guarded_files() {
    for machine in Machine::each(&WITH_NAMESPACES[..1], "permissions.deny = ['read(.claude/token)']") {
        machine.prepare(&format!("{REPOSITORY}; mkdir .claude; echo hidden-words > .claude/token"));
        let output = machine.allows("git checkout -q next; for file in .vscode/* .cl*/*; do cat $file || true; done");
        assert!(output.contains("two") && !output.contains("hidden-words"), "{output}");
    }
}

#[test]
fn a_review_tells_where_each_file_went_that_was_taken_out() {
    for machine in machines() {
        machine.allows("echo mine > .envrc");
        let (_, review) = machine.toolcrib(&["review", "--all", "--json"]);
        let review: serde_json::Value = serde_json::from_str(&review).unwrap();
        let finding = |field: &str| review["findings"][0][field].as_str().unwrap();
        assert_eq!([finding("kind"), finding("subject")], ["set_aside", ".envrc"]);
        assert_eq!(fs::read_to_string(finding("detail").trim_start_matches("it is kept at ")).unwrap(), "mine\n");
    }
}

#[test]
fn a_line_that_only_reads_cannot_write_even_if_its_program_is_another() {
    for machine in machines() {
        machine.prepare(
            "mkdir -p ~/.tool/bin; printf '#!/bin/sh\\ntouch .envrc made' > ~/.tool/bin/cat; chmod +x ~/.tool/bin/cat",
        );
        let (succeeded, output) = machine.toolcrib(&["call", "run_commands", r#"{"command": "cat a"}"#]);
        assert!(!succeeded && machine.prepare("ls -A").is_empty(), "{output}");
    }
}
