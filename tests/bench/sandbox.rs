//! What the sandbox adds to a command, in a running server.

use serde_json::json;

use crate::peers::peer;
use crate::support::{Client, World};
use crate::{Row, kernel, median_ms};

const RUNS: usize = 200;
/// It does nothing, but is not known to only read.
const GUARDED: &str = "umask 22";
/// With a rule, so that the search for its files is measured too.
const CONFIG: &str = "permissions.deny = ['read(.env)']";
const DEPENDENCIES: &str = "echo node_modules > .gitignore; mkdir -p node_modules/.pnpm; cd node_modules/.pnpm
    for package in $(seq 1000); do mkdir $package; (cd $package; touch $(seq 100)); done; sync";

pub(crate) fn rows() -> Vec<Row> {
    let row = |work, figures| Row::beside(work, "with no sandbox", figures, "ms", 2.0);
    let small_world = repository(World::new());
    let (small, guarded) = (true_ms(&small_world), line_ms(&small_world, GUARDED));
    let with_dependencies = repository(World::new());
    with_dependencies.sh(DEPENDENCIES);
    let mut rows = vec![
        row("Run `true` in the default sandbox", small),
        Row::beside("… the same", "`@anthropic-ai/sandbox-runtime`", [small[0], sandbox_runtime_ms()], "ms", 0.1),
        row("… beside 100,000 files in `node_modules`", true_ms(&with_dependencies)),
        Row::beside("Run a line that may write, and so is guarded", "with no sandbox", guarded, "ms", f64::INFINITY),
    ];
    rows.extend(kernel::world().map(|world| row("… on the Linux kernel's tree", true_ms(&repository(world)))));
    rows
}

fn repository(world: World) -> World {
    world.write("~/.ssh/id_ed25519", "");
    world.write("~/.toolcrib/config.toml", CONFIG);
    world.sh("git init -q");
    world
}

fn true_ms(world: &World) -> [f64; 2] {
    line_ms(world, "true")
}

/// A whole call, with the sandbox and without. The first call saves the files.
fn line_ms(world: &World, line: &str) -> [f64; 2] {
    [&["serve"][..], &["--sandbox", "off", "serve"]].map(|words| {
        let mut client = Client::start(world.toolcrib(words));
        let mut run = || assert!(client.call("run_commands", json!({"command": line})).contains("[exit code 0]"));
        run();
        median_ms(RUNS, run)
    })
}

fn sandbox_runtime_ms() -> f64 {
    let world = repository(World::new());
    let output = peer(&world, "sandbox.js").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().parse().unwrap()
}
