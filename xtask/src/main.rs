//! The project's own tasks: `cargo xtask --help`.
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "this is a program for people to watch")]

mod features;
mod frameworks;
mod fuzz;
mod install;
mod kernels;
mod lint;
mod macos;
mod released;
mod setup;
mod shell;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

use crate::shell::{cargo, run, target_folder};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Fetch the tests' npm packages, then run every test, conformance included
    Test,
    /// Fetch the linters, then check format, lints, licences and docs
    Lint,
    /// Run `test`, `lint` and `features`
    Ci,
    /// Check the last release's README, manual and examples against today's code. It needs the git history
    Released,
    /// Only fetch the tests' npm packages
    Setup,
    /// Compare the cases under tests/cases with their snapshots
    Conformance {
        /// Only this suite
        suite: Option<String>,
        /// Record what happens as the new snapshots
        #[arg(long)]
        bless: bool,
    },
    /// Fetch other people's agent frameworks, then run their own suites and loops on the packages' adapters
    Frameworks,
    /// Write the references and the picture under docs anew
    Docs,
    /// Lint with no features, with each alone and with all, and check what each pulls in
    Features {
        /// Print each one's number of crates instead
        #[arg(long)]
        costs: bool,
    },
    /// Package the last commit, then install and use it outside the checkout
    Install,
    /// Measure speed and memory on the release build, and print a table
    Bench {
        /// Only these groups
        groups: Vec<String>,
    },
    /// Measure outlines and the syntax check on real source. It needs Universal Ctags
    Syntax {
        /// The folders that hold the source
        #[arg(required = true)]
        folders: Vec<PathBuf>,
    },
    /// Kill, crowd and exhaust the release build, at the full counts. It needs `unshare`
    Endurance,
    /// Run the sandbox's tests on Linux 6.1 and 6.12 in QEMU, with user namespaces and without. It needs Debian 12
    Kernels {
        /// Only a few tests, on 6.1
        #[arg(long)]
        short: bool,
        /// Only the tests whose names have these words
        filters: Vec<String>,
    },
    /// Fetch real package managers, then have each install in the default sandbox, from a registry that the test serves
    Toolchains,
    /// Check that all which needs no Apple SDK compiles for macOS
    Macos,
    /// Fuzz the parsers
    Fuzz {
        /// The time for each target
        #[arg(long, default_value_t = 300)]
        seconds: u32,
        /// Only these targets
        targets: Vec<String>,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test => test(),
        Task::Lint => lint::run_all(),
        Task::Ci => {
            test()?;
            lint::run_all()?;
            features::check()
        }
        Task::Released => released::check(),
        Task::Setup => setup::for_tests(),
        Task::Conformance { suite, bless } => conformance(suite, bless),
        Task::Features { costs: false } => features::check(),
        Task::Features { costs: true } => features::costs(),
        Task::Docs => {
            run(cargo("test --workspace --test suite --test facade manual::generated").env("TOOLCRIB_WRITE_DOCS", "1"))
        }
        Task::Frameworks => frameworks::check(),
        Task::Install => install::check(),
        Task::Bench { groups } => {
            setup::for_benchmark()?;
            run(cargo("bench --package toolcrib-tests --bench bench --")
                .args(groups)
                .env("TOOLCRIB_BINARY", release_binary()?))
        }
        Task::Syntax { folders } => {
            let folders = folders.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
            run(cargo("run --release --package toolcrib-syntax --example measure --").args(folders))
        }
        Task::Endurance => {
            setup::for_tests()?;
            let mut test =
                cargo("test --workspace --test suite endurance:: -- --include-ignored --nocapture --test-threads 1");
            run(test.env("TOOLCRIB_BINARY", release_binary()?).env("TOOLCRIB_ENDURANCE", "1"))
        }
        Task::Kernels { short, filters } => kernels::check(short, &filters),
        Task::Toolchains => {
            let mut test = cargo("test --workspace --test suite --test facade sandbox::toolchains -- --ignored");
            run(test.env("TOOLCRIB_TOOLCHAINS", setup::for_toolchains()?))
        }
        Task::Macos => macos::check(),
        Task::Fuzz { seconds, targets } => fuzz::run_targets(seconds, targets),
    }
}

fn test() -> Result<()> {
    setup::for_tests()?;
    run(cargo("test --workspace --no-fail-fast").env("INSTA_UPDATE", "no"))
}

fn release_binary() -> Result<PathBuf> {
    run(&mut cargo("build --release --package toolcrib"))?;
    Ok(target_folder().join("release/toolcrib"))
}

fn conformance(suite: Option<String>, bless: bool) -> Result<()> {
    // The whole workspace, so that the binary which some cases run is built afresh.
    let mut test = cargo("test --workspace --test suite --test facade conformance::");
    test.env("INSTA_UPDATE", if bless { "always" } else { "no" });
    if let Some(suite) = suite {
        test.env("TOOLCRIB_SUITE", suite);
    }
    run(&mut test)
}
