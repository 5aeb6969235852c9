//! Every feature builds alone, and brings in no more than it needs.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};

use crate::shell::{cargo, project_root, read, run};

/// The dependencies that are costly to build.
const HEAVY: &[&str] =
    &["reqwest", "hyper", "rmcp", "axum", "mlua", "rig-core", "bm25", "tree-sitter", "landlock", "clap", "image"];

/// Each of the facade's features, with the heavy dependencies that it brings in.
const EXPECTED: &[(&str, &[&str])] = &[
    ("", &[]),
    ("builtin", &[]),
    ("web", &["reqwest", "hyper"]),
    ("catalog", &["bm25"]),
    ("images", &[]),
    ("index", &[]),
    ("syntax", &["tree-sitter"]),
    ("skills", &[]),
    ("lua", &["mlua"]),
    ("js", &[]),
    ("mcp", &["rmcp"]),
    ("mcp-http", &["reqwest", "hyper", "rmcp", "axum"]),
    ("agent", &["reqwest", "hyper"]),
    ("rig", &["rig-core"]),
    ("sandbox", &["hyper", "landlock"]),
    ("config", &[]),
    ("cli", &["clap"]),
];

pub(crate) fn check() -> Result<()> {
    let manifest: toml::Table = fs::read_to_string(project_root().join("crates/cli/Cargo.toml"))?.parse()?;
    for feature in manifest["features"].as_table().into_iter().flat_map(toml::Table::keys) {
        ensure!(
            feature == "default" || EXPECTED.iter().any(|(known, _)| known == feature),
            "`{feature}` is not in EXPECTED"
        );
    }
    for (feature, expected) in EXPECTED {
        let tree = dependencies(feature)?;
        let is_present = |name: &&str| tree.iter().any(|line| line.split(' ').next() == Some(name));
        let found: Vec<&str> = HEAVY.iter().copied().filter(is_present).collect();
        ensure!(found == *expected, "the feature `{feature}` brings in {found:?}, and should bring in {expected:?}");
    }
    // Alone, and then in the binary. The crates behind a feature are linted with it.
    let mut builds: Vec<String> = EXPECTED.iter().map(|(feature, _)| feature.to_string()).collect();
    for (feature, _) in EXPECTED {
        if !matches!(*feature, "" | "rig" | "config" | "cli") {
            builds.push(format!("cli,{feature}"));
        }
    }
    for features in builds {
        run(cargo("clippy --package toolcrib --no-default-features --features")
            .arg(features)
            .args(["--", "--deny", "warnings"]))?;
    }
    check_halves_of_mcp()
}

/// The facade always takes both, so they are built by themselves too.
fn check_halves_of_mcp() -> Result<()> {
    for feature in ["bridge", "bridge-http", "server", "server-http"] {
        let alone = format!("--package toolcrib-mcp --no-default-features --features {feature}");
        let tree = read(&mut cargo(&format!("tree --edges normal --prefix none {alone}")))?;
        let starts_programs = tree.lines().any(|line| line.starts_with("toolcrib-host "));
        ensure!(starts_programs == feature.starts_with("bridge"), "only the bridge needs the host, see `{feature}`");
        run(&mut cargo(&format!("clippy {alone} -- --deny warnings")))?;
    }
    Ok(())
}

/// Prints how many crates each feature brings in.
pub(crate) fn costs() -> Result<()> {
    println!("| Feature | Crates |\n|---|---|");
    for feature in EXPECTED.iter().map(|(feature, _)| *feature).chain(["default"]) {
        // By itself it turns nothing on.
        let feature = if feature == "images" { "builtin,images" } else { feature };
        println!("| `{feature}` | {} |", dependencies(feature)?.len());
    }
    Ok(())
}

/// The name and version of each crate that a user of the feature builds, apart from build scripts' own.
fn dependencies(feature: &str) -> Result<BTreeSet<String>> {
    let mut tree = cargo("tree --package toolcrib --edges normal --prefix none --no-default-features");
    let tree = read(tree.args(["--features", feature]))?;
    Ok(tree.lines().map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect())
}
