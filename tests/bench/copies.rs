//! A further copy of a project, beside a git worktree with its dependencies copied in.

use crate::support::World;
use crate::{Row, median_ms};

const RUNS: usize = 3;
const WORKTREE: &str = "`git worktree add` and `cp -a`";

pub(crate) fn rows() -> Vec<Row> {
    let world = World::outside_temp();
    for (folder, count) in [("src", 2_000), ("node_modules", 40_000)] {
        for number in 0..count {
            world.write(
                &format!("{folder}/{}/{number}.js", number / 20),
                &*format!("export const a = {number};\n").repeat(100),
            );
        }
    }
    world.write(".gitignore", "node_modules\n");
    world.name_git_user();
    world.sh("git init -q; git add .; git commit -qm first; sync");
    let in_copy = |name: &str, words: &[&str]| world.output(&[&["--copy", name], words].concat());
    let read = |name: &str| {
        let text = in_copy(name, &["call", "read_files", r#"{"path": "node_modules/0/0.js"}"#]);
        assert!(text.contains("export const a = 0"));
    };
    read("first");

    let mut names = (0..).map(|number| format!("n{number}"));
    let copy_ms = median_ms(RUNS, || read(&names.next().unwrap()));
    let before = world.megabytes_on_disk("~/.toolcrib");
    let command_ms =
        median_ms(RUNS, || drop(in_copy(&names.next().unwrap(), &["exec", "--", "test", "-f", "node_modules/0/0.js"])));
    let copy_mb = (world.megabytes_on_disk("~/.toolcrib") - before) / RUNS as f64;
    let worktree_ms = median_ms(RUNS, || {
        let folder = format!("../worktrees/{}", names.next().unwrap());
        world.sh(&format!("git worktree add -q {folder}; cp -a node_modules {folder}"));
    });
    let worktree_mb = world.megabytes_on_disk("../worktrees") / RUNS as f64;
    vec![
        Row::beside(
            "A further copy: 2,000 files and 40,000 in `node_modules`",
            WORKTREE,
            [copy_ms, worktree_ms],
            "ms",
            0.2,
        ),
        Row::beside(
            "… with its first checkpoint and command",
            "the same",
            [command_ms, worktree_ms],
            "ms",
            f64::INFINITY,
        ),
        Row::beside("… its size on the disk", "the same", [copy_mb, worktree_mb], "MB", 0.2),
    ]
}
