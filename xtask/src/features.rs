//! Every feature builds alone, and brings in no more than it needs.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use anyhow::{Result, ensure};

use crate::shell::{cargo, project_root, read, run, target_folder};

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

/// Prints what each feature costs: its crates, and the bytes that those have in the full binary.
pub(crate) fn costs() -> Result<()> {
    let map = target_folder().join("release/toolcrib.map");
    let mut link = cargo("rustc --release --package toolcrib --bin toolcrib -- --codegen");
    run(link.arg(format!("link-arg=-Wl,-Map={}", map.display())))?;
    let sizes = bytes_by_crate(&fs::read_to_string(map)?);
    println!("| Feature | Crates | MB |\n|---|---|---|");
    for feature in EXPECTED.iter().map(|(feature, _)| *feature).chain(["default"]) {
        // By itself it turns nothing on.
        let feature = if feature == "images" { "builtin,images" } else { feature };
        let crates = dependencies(feature)?;
        let names: BTreeSet<_> =
            crates.iter().filter_map(|line| Some(line.split(' ').next()?.replace('-', "_"))).collect();
        let bytes: u64 = names.iter().filter_map(|name| sizes.get(name)).sum();
        println!("| `{feature}` | {} | {:.1} |", crates.len(), bytes as f64 / f64::from(1 << 20));
    }
    Ok(())
}

/// A line of lld's map has two addresses, a size, an alignment, and an input such as `libNAME-HASH.rlib(OBJECT):(SECTION)`.
fn bytes_by_crate(map: &str) -> HashMap<String, u64> {
    let input = |line: &str| {
        let size = u64::from_str_radix(line.split_whitespace().nth(2)?, 16).ok()?;
        let name = line.split_once(".rlib(")?.0.rsplit_once("/lib")?.1.rsplit_once('-')?.0;
        (!line.contains(":(.debug")).then(|| (name.to_owned(), size))
    };
    let mut sizes = HashMap::new();
    for (name, size) in map.lines().filter_map(input) {
        *sizes.entry(name).or_default() += size;
    }
    sizes
}

/// The name and version of each crate that a user of the feature builds, apart from build scripts' own.
fn dependencies(feature: &str) -> Result<BTreeSet<String>> {
    let mut tree = cargo("tree --package toolcrib --edges normal --prefix none --no-default-features");
    let tree = read(tree.args(["--features", feature]))?;
    Ok(tree.lines().map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect())
}
