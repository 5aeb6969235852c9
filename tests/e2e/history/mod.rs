//! The history, through the real binary.

mod authors;
mod commands;
mod coverage;
mod faults;
mod git;
mod ignored;
mod selective;
mod tools;

use serde_json::{Value, json};

use crate::support::{Client, World};

/// A workspace, and a server in it.
struct Project {
    client: Client,
    world: World,
}

impl Project {
    /// `setup` is a line of bash that makes the files.
    fn new(setup: &str) -> Self {
        let world = World::new();
        world.name_git_user();
        world.sh(setup);
        Self { client: Self::serve(&world), world }
    }

    /// Nothing keeps its commands from doing harm.
    fn serve(world: &World) -> Client {
        Client::start(world.toolcrib(&["--sandbox", "off", "--yes", "serve"]))
    }

    /// A repository with one commit, of the file `a`. `setup` comes after that.
    fn in_git(setup: &str) -> Self {
        Self::new(&format!("git init -q; echo 1 > a; git add .; git commit -qm first; {setup}"))
    }

    fn run(&mut self, line: &str) -> String {
        self.client.all_text("run_commands", json!({"commands": [line]}))
    }

    fn history(&self) -> Vec<Value> {
        serde_json::from_str(&self.world.output(&["history", "--json"])).unwrap()
    }

    /// The tool of each step, with its files.
    fn steps(&self) -> Vec<String> {
        let describe = |step: &Value| {
            let files = step["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap());
            format!("{}: {}", step["tool"].as_str().unwrap_or("nobody"), files.collect::<Vec<_>>().join(" "))
        };
        self.history().iter().map(describe).collect()
    }

    /// Runs the line, and checks that a rewind leaves no trace of it and that a redo brings all of it back.
    /// It gives the result that the model got.
    fn rewinds(&mut self, line: &str) -> String {
        let before = self.world.tree_and_git();
        let result = self.run(line);
        let after = self.world.tree_and_git();
        assert_ne!(before, after, "{result}");
        for (command, tree) in [("rewind", &before), ("redo", &after), ("rewind", &before)] {
            self.world.output(&[command]);
            assert_eq!(self.world.tree_and_git(), *tree, "{command} after {result}");
        }
        result
    }
}
