//! Format, lints, licences and docs, the quick ones first.

use anyhow::Result;

use crate::setup::{self, python_tool, tool};
use crate::shell::{cargo, project_root, run, target_folder};

const LUA_SOURCES: &str = "crates/lua-tools/lua crates/cli/src/bin/toolcrib/templates examples/tools";
const SHELL_SCRIPTS: &str =
    ".ci/run crates/sandbox/src/git_use/scripts/git.sh tests/support/bin/npm xtask/src/kernels/init.sh";

pub(crate) fn run_all() -> Result<()> {
    setup::for_linters()?;

    run(&mut cargo("fmt --all --check"))?;
    run(tool("npm", "run --silent lint").current_dir(project_root().join("tests/node")))?;
    run(tool("npm", "run --silent types").current_dir(project_root().join("sdk/typescript")))?;
    run(&mut python_tool("ruff", "check"))?;
    run(&mut python_tool("ruff", "format --check"))?;
    run(&mut python_tool("mypy", ""))?;
    run(&mut tool("selene", LUA_SOURCES))?;
    run(&mut tool("lua-language-server", "--check . --checklevel Warning --logpath target/lua-check"))?;
    run(tool("shellcheck", "--external-sources --check-sourced").args(SHELL_SCRIPTS.split(' ')))?;
    run(&mut cargo("fmt --manifest-path fuzz/Cargo.toml --check"))?;
    run(&mut tool("cargo-deny", "--offline check licenses sources"))?;
    run(&mut cargo("clippy --workspace --all-targets -- --deny warnings"))?;
    run(cargo("clippy --manifest-path fuzz/Cargo.toml --target-dir")
        .arg(target_folder())
        .args(["--", "--deny", "warnings"]))?;
    run(cargo("doc --workspace --no-deps").env("RUSTDOCFLAGS", "--deny warnings"))
}
