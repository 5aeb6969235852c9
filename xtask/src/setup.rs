//! Fetching what the checks and tests need. All of it stays inside the checkout.
//!
//! The tests need only what the README lists, and packages from npm. The linters and the benchmark's peers are programs
//! that few machines have, so those come from conda-forge when they are missing.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::shell::{cargo, command, project_root, read, run};

const NPM_CI: &str = "ci --ignore-scripts --no-audit --no-fund";
/// Major and minor version. The tests use `module.register`.
const NODE_FOR_TESTS: [u32; 2] = [20, 6];
const NODE_FOR_PEERS: [u32; 2] = [22, 0];
const CONDA_PACKAGES: &str =
    "nodejs=22 selene=0.29 lua-language-server shellcheck=0.11 ripgrep tmux bubblewrap socat cargo-deny";
const TOOLCHAINS: &str = "nodejs=22 pnpm yarn=4 python pip uv go-nocgo openjdk=21 maven";

pub(crate) fn for_tests() -> Result<()> {
    let mut missing = missing_programs(&["npm", "python3", "git", "bash"], command);
    if !has_node(NODE_FOR_TESTS, command) {
        missing.push("Node 20.6 or later");
    }
    ensure!(missing.is_empty(), "the tests need these on PATH: {}", missing.join(", "));
    for folder in ["tests/node", "crates/js-tools/runtime", "sdk/typescript"] {
        run(command("npm", NPM_CI).current_dir(project_root().join(folder)))?;
    }
    Ok(())
}

pub(crate) fn for_linters() -> Result<()> {
    // ESLint and TypeScript are among the tests' packages.
    for_tests()?;
    for_python()?;
    // cargo-deny reads the crates of every platform.
    run(&mut cargo("fetch --locked"))?;
    install_from_conda(&missing_programs(&["selene", "lua-language-server", "shellcheck", "cargo-deny"], tool))
}

pub(crate) fn for_benchmark() -> Result<()> {
    for_tests()?;
    let mut missing = missing_programs(&["rg", "bwrap"], tool);
    missing.extend(["tmux", "socat"].into_iter().filter(|program| read(&mut tool(program, "-V")).is_err()));
    if !has_node(NODE_FOR_PEERS, tool) {
        missing.push("Node 22 or later");
    }
    install_from_conda(&missing)?;
    for_frameworks()?;
    run(tool("npm", NPM_CI).current_dir(project_root().join("tests/bench/peer")))
}

pub(crate) fn for_frameworks() -> Result<()> {
    if !has_node(NODE_FOR_PEERS, tool) {
        install_from_conda(&["Node 22 or later"])?;
    }
    for_python()?;
    build_typescript()?;
    run(tool("npm", NPM_CI).current_dir(project_root().join("sdk/typescript/frameworks")))
}

pub(crate) fn build_typescript() -> Result<()> {
    let folder = project_root().join("sdk/typescript");
    run(tool("npm", NPM_CI).current_dir(&folder))?;
    run(tool("npm", "run --silent build").current_dir(folder))
}

/// The frameworks are there for the linters too, since mypy checks the adapters against their types.
fn for_python() -> Result<()> {
    run(command("python3", "-m venv").arg(python_prefix()))?;
    run(&mut python_tool("pip", "install --quiet --requirement sdk/python/frameworks/requirements.txt"))
}

fn python_prefix() -> PathBuf {
    project_root().join("target/tools/python")
}

/// A program in the environment that has the Python frameworks and linters.
pub(crate) fn python_tool(program: &str, words: &str) -> Command {
    command(&python_prefix().join("bin").join(program).to_string_lossy(), words)
}

/// The folder of their programs.
pub(crate) fn for_toolchains() -> Result<PathBuf> {
    conda_environment("toolchains", TOOLCHAINS)
}

/// The folder of the programs in an environment of its own, which is made if it is missing.
pub(crate) fn conda_environment(name: &str, packages: &str) -> Result<PathBuf> {
    let prefix = prefix().with_file_name(name);
    if !prefix.join("bin").exists() {
        create_environment(&prefix, packages, packages)?;
    }
    Ok(prefix.join("bin"))
}

fn prefix() -> PathBuf {
    project_root().join("target/tools/conda")
}

/// A command that finds the fetched programs first.
pub(crate) fn tool(program: &str, words: &str) -> Command {
    let mut command = command(program, words);
    command.env("PATH", path_with_tools());
    command
}

fn path_with_tools() -> String {
    format!("{}:{}", prefix().join("bin").display(), std::env::var("PATH").unwrap_or_default())
}

/// How a program is looked for: by [`command`] or by [`tool`].
type Lookup = fn(&str, &str) -> Command;

fn missing_programs(programs: &[&'static str], lookup: Lookup) -> Vec<&'static str> {
    programs.iter().copied().filter(|program| !has_program(program, lookup)).collect()
}

fn has_program(program: &str, lookup: Lookup) -> bool {
    read(&mut lookup(program, "--version")).is_ok()
}

fn has_node(oldest: [u32; 2], lookup: Lookup) -> bool {
    let Ok(version) = read(&mut lookup("node", "--print process.versions.node")) else { return false };
    let numbers: Vec<u32> = version.trim().split('.').map_while(|number| number.parse().ok()).collect();
    numbers.as_slice() >= oldest.as_slice()
}

/// If anything is missing, it installs all the packages: they share one environment.
fn install_from_conda(missing: &[&str]) -> Result<()> {
    if missing.is_empty() {
        return Ok(());
    }
    create_environment(&prefix(), CONDA_PACKAGES, &missing.join(", "))
}

fn create_environment(prefix: &Path, packages: &str, missing: &str) -> Result<()> {
    let Some(installer) = ["micromamba", "mamba", "conda"].into_iter().find(|name| has_program(name, command)) else {
        bail!("these are missing: {missing}. Install them, or micromamba to fetch them");
    };
    let mut create = command(installer, "create --yes --quiet --override-channels --channel conda-forge --prefix");
    run(create.arg(prefix).args(packages.split(' ')))
}

/// A command for the user's own copy of a Cargo plugin, or else for one that is installed under `target`.
pub(crate) fn cargo_plugin(name: &str, version: &str, words: &str) -> Result<Command> {
    let folder = project_root().join("target/tools");
    let local = folder.join("bin").join(name);
    if tool(name, "--help").output().is_ok() {
        return Ok(tool(name, words));
    }
    if !local.exists() {
        run(cargo("install --debug --locked --root").arg(folder).arg(format!("{name}@^{version}")))?;
    }
    Ok(tool(&local.to_string_lossy(), words))
}
