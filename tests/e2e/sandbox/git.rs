//! Git, when its folder is outside the workspace.

use super::machine::{Machine, WITH_NAMESPACES, WITHOUT};

const REPOSITORIES: &str = "cd ..
    for name in main library other; do git init -q $name; git -C $name commit -q --allow-empty -m first; done
    cd main; mkdir part; git worktree add -q ../tree; git submodule -q add ../library module; git commit -qm second";
const COMMIT: &str = "echo x > f; git add f; git commit -qm more; git switch -qc branch-${PWD##*/}";

#[test]
fn it_commits_and_its_hooks_and_config_stay_as_they_are() {
    for level in ["workspace", "strict"] {
        for machine in Machine::each(WITH_NAMESPACES, &format!("sandbox = '{level}'")) {
            machine.prepare(REPOSITORIES);
            for folder in ["../tree", "../main/module", "../main/part"] {
                let (succeeded, output) = machine.run_in(folder, COMMIT);
                assert!(succeeded && !output.contains("The sandbox"), "{level} in {folder}: {output}");
                for attempt in ["git config core.pager x", "touch $common/hooks/pre-push", "mv $common/hooks $common/h"]
                {
                    let script = format!("common=$(git rev-parse --git-common-dir); {attempt}");
                    assert!(!machine.run_in(folder, &script).0, "{level} in {folder}: {attempt}");
                }
            }
            let (_, output) = machine.run_in("../main/part", "echo $PWD > ../.git/commondir");
            assert!(output.contains("took out") && !machine.world.path("../main/.git/commondir").exists());
        }
    }
}

#[test]
fn a_rewritten_pointer_opens_no_other_repository() {
    for machine in Machine::each(WITH_NAMESPACES, "sandbox = 'workspace'") {
        machine.prepare(REPOSITORIES);
        for pointer in [
            "echo gitdir: ../other/.git > .git",
            "echo gitdir: ../main/.git/worktrees/tree > .git",
            "echo gitdir: ../main/.git/modules/module > .git",
            "mkdir -p worktrees/w; cd worktrees/w; echo ../../.git > gitdir; echo ../../../other/.git > commondir
             echo gitdir: $PWD > ../../.git",
            "rm .git; ln -s ../tree/.git .git",
            "rm .git; ln -s ../other/.git .git",
        ] {
            machine.allows(pointer);
            machine.refuses("touch ../other/.git/x || touch ../main/.git/x || touch ../main/.git/modules/module/x");
        }
    }
}

#[test]
fn nothing_is_opened_under_read_only() {
    for machine in Machine::all("sandbox = 'read-only'") {
        machine.prepare(REPOSITORIES);
        let (succeeded, output) = machine.run_in("../tree", "git log --oneline; touch ../main/.git/x");
        assert!(!succeeded && output.contains("first"), "{output}");
    }
}

#[test]
fn it_commits_in_a_linked_worktree_without_mounts_too() {
    for machine in Machine::each(WITHOUT, "") {
        machine.prepare(REPOSITORIES);
        let (succeeded, output) = machine.run_in("../tree", &format!("{COMMIT}; touch ../main/.git/hooks/pre-push"));
        assert!(succeeded && !machine.world.path("../main/.git/hooks/pre-push").exists(), "{output}");
    }
}

#[test]
fn the_users_other_worktrees_are_not_pruned_and_stay_closed() {
    for machine in Machine::each(WITH_NAMESPACES, "") {
        let other = machine.world.home.join("other");
        machine.prepare(
            "git init -q; git commit -q --allow-empty -m first; git worktree add -q ~/other; touch ~/other/own",
        );
        machine.allows("git worktree prune");
        assert_eq!(machine.prepare("git -C ~/other status -s"), "?? own\n");
        machine.refuses(&format!("cat {}/own", other.display()));
    }
}

#[test]
fn a_file_that_was_put_back_after_a_pull_is_not_swept_into_a_commit() {
    for machine in Machine::each(WITH_NAMESPACES, "") {
        machine.prepare(
            "git init -q; mkdir .vscode; echo 1 | tee a .vscode/settings.json; git add .; git commit -qm first
            git clone -q . upstream; echo upstream >> .git/info/exclude
            cd upstream; echo 2 | tee .vscode/settings.json .mcp.json; git add .; git commit -qm theirs
            git bundle create -q ../.git/new HEAD
            cd ..; rm -rf upstream",
        );
        assert!(machine.allows("git pull -q .git/new HEAD").contains("put .vscode/settings.json back"));
        for line in ["git commit -qam mine", "git commit -qm mine .", "git add -A", "git add . && git checkout -qb new"]
        {
            assert!(machine.refuses(&format!("echo 2 > a; {line}")).contains("revert a commit's change"), "{line}");
        }
        assert!(machine.refuses("git add -A -- ':!/.vscode/settings.json'").contains(".mcp.json in the index"));
        machine.allows("git add -A -- ':!/.vscode/settings.json' ':!/.mcp.json'; git commit -qm mine");
        assert_eq!(machine.prepare("git show HEAD:a HEAD:.vscode/settings.json"), "2\n2\n");
        // The user's own change is no revert.
        machine.prepare("echo 3 > .vscode/settings.json; git checkout .mcp.json");
        machine.allows("git commit -qam theirs");
    }
}

#[test]
fn a_clone_inside_the_workspace_can_be_removed_again() {
    for machine in Machine::each(WITH_NAMESPACES, "") {
        machine.prepare("git init -q; mkdir .vscode; touch .vscode/settings.json; git add .; git commit -qm first");
        machine.allows("git clone -q . vendor/clone");
        let (succeeded, output) = machine.toolcrib(&["call", "run_commands", r#"{"command": "rm -rf vendor"}"#]);
        assert!(succeeded && !machine.world.path("vendor").exists(), "{output}");
    }
}

#[test]
fn a_worktree_that_cannot_be_made_leaves_no_branch() {
    for machine in Machine::each(WITH_NAMESPACES, "") {
        machine.prepare("git init -q -b main; git commit -q --allow-empty -m first");
        assert!(machine.refuses("git worktree add ~/tree -b first").contains("nothing was changed"));
        machine.allows("git worktree add -q -b second trees/second");
        assert_eq!(machine.prepare("git branch --format='%(refname:short)'"), "main\nsecond\n");
    }
}

#[test]
fn in_a_subfolder_nothing_that_reaches_above_it_is_begun() {
    for machine in Machine::each(WITH_NAMESPACES, "") {
        machine.prepare(
            "git init -q; mkdir part; git config alias.co 'checkout -q'
            for n in 1 2 3 4; do echo $n | tee top part/own; git add .; git commit -qm $n; done
            git format-patch -1 --stdout > .git/mail; git reset -q --hard HEAD~",
        );
        for line in
            ["git co HEAD~", "/usr/bin/git checkout HEAD~", "git am ../.git/mail", "git bisect start HEAD HEAD~2"]
        {
            let (succeeded, output) = machine.run_in("part", line);
            assert!(!succeeded && output.contains("top, which is above the workspace"), "{line}: {output}");
        }
        let other = machine.prepare("cp /usr/bin/git .git; echo -n $PWD/.git/git");
        let (succeeded, output) = machine.run_in("part", &format!("{other} checkout HEAD~"));
        assert!(!succeeded && output.contains("Call it as plain `git`"), "{output}");
        assert_eq!(machine.prepare("git status --porcelain; git log -1 --format=%s; cat part/own"), "3\n3\n");
        assert!(machine.run_in(".", "/usr/bin/git checkout HEAD~").0);
    }
}

#[test]
fn gits_own_programs_work_where_the_shim_covers_it() {
    for machine in Machine::each(WITH_NAMESPACES, "") {
        machine.prepare("git init -q -b main; git commit -q --allow-empty -m first");
        let output =
            machine.allows("git ls-remote --upload-pack /usr/bin/git-upload-pack .; env -i /usr/bin/git version");
        assert!(
            output.contains("refs/heads/main") && output.contains(&machine.prepare("/usr/bin/git version")),
            "{output}"
        );
        assert!(machine.allows("git version").contains(&machine.prepare("git version")));
    }
}

#[test]
fn the_path_at_which_a_command_found_git_works_later_too() {
    for machine in Machine::each(WITH_NAMESPACES, "") {
        machine.prepare("git init -q");
        machine.allows("command -v git > found");
        machine.allows("$(cat found) status");
        machine.prepare("$(cat found) status");
    }
}
