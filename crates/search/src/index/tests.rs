//! The index against a cold scan, under random changes and random queries.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use toolcrib_tree::FileTree;

use super::Index;
use super::view::Choice;
use crate::{Query, Scope, Search};

const NAMES: [&str; 9] = ["src", "lib", "secret", "a.py", "b.rs", "c.log", ".gitignore", ".ignore", ".git"];
const WORDS: [&str; 14] = [
    "def total_price():",
    "fn TotalPrice() {}",
    "kelvin_scale",
    "\u{212a}ELVIN_\u{17f}CALE",
    "straße",
    "ÉCOLE",
    "école",
    "数据库连接",
    "alpha-beta",
    "\0\u{1}",
    "*.log",
    "lib",
    "/src/",
    "*",
];
const QUERIES: [&str; 18] = [
    "total_price",
    "Total_?Price",
    "kelvin_scale",
    "\u{212a}elvin",
    "STRAßE",
    "école",
    "数据库",
    "alpha.beta",
    r"(def|fn) total\w+",
    "kel(vin|p)_|nothing",
    "(?:total_)+price",
    "(?:zzz)*total",
    "(?-i)TotalP",
    r"[kK]elvin\b|^lib$",
    r"scale\n\w+",
    "total_price(",
    r"\w{5}",
    "absent_word",
];

fn random_path(root: &Path, random: &mut Rng) -> PathBuf {
    let folders = (0..random.usize(..3)).map(|_| random.choice(&NAMES[..3]).unwrap());
    let folder: PathBuf = folders.collect();
    root.join(folder).join(random.choice(NAMES).unwrap())
}

fn random_content(random: &mut Rng) -> Vec<u8> {
    let ending = random.choice(["\n", "\r\n"]).unwrap();
    let mut text: String = (0..random.usize(..4)).map(|_| random.choice(WORDS).unwrap().to_owned() + ending).collect();
    if random.u8(..20) == 0 {
        // So that a word lies across the pieces in which a file is read.
        text.insert_str(0, &" ".repeat((64 << 10) - random.usize(..12)));
    }
    match random.u8(..8) {
        0 => [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
        1 => [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_be_bytes).collect(),
        _ => text.into_bytes(),
    }
}

/// Many of these fail, since the paths are random.
fn change_something(root: &Path, random: &mut Rng) {
    let (one, other) = (random_path(root, random), random_path(root, random));
    let _ = match random.u8(..16) {
        0..10 => fs::create_dir_all(one.parent().unwrap()).and_then(|()| fs::write(one, random_content(random))),
        10 => fs::remove_dir_all(&one).or_else(|_| fs::remove_file(one)),
        11..14 => fs::rename(one, other),
        14 => fs::hard_link(one, other),
        _ => std::os::unix::fs::symlink(other, one),
    };
}

/// One search, as data.
#[derive(Debug, Default)]
struct Call {
    queries: Vec<&'static str>,
    is_symbol: bool,
    case_sensitive: bool,
    path: &'static str,
    glob: &'static str,
}

impl Call {
    fn random(random: &mut Rng) -> Self {
        let count = random.choice([0, 1, 1, 1, 1, 2, 2, 2]).unwrap();
        Self {
            queries: random.choose_multiple(QUERIES, count),
            is_symbol: random.u8(..10) == 0,
            case_sensitive: random.bool(),
            path: random.choice(["", "", "", "src", "src/lib", "a.py"]).unwrap(),
            glob: random.choice(["", "", "", "*.py", "!*.rs", "lib/**", "*.none"]).unwrap(),
        }
    }

    /// All that the search gives, as text.
    fn answer(&self, workspace: &Path, index: Option<&Index>) -> String {
        let Ok(root) = workspace.join(self.path).canonicalize() else { return String::new() };
        let may_read = |inside: &Path| !inside.starts_with("secret") && !inside.ends_with("src/b.rs");
        let mut scope = Scope::new(&root, workspace).only(&may_read);
        if !self.glob.is_empty() {
            scope = scope.glob(self.glob).unwrap();
        }
        let search = index.into_iter().fold(Search::new(&scope), Search::index);
        let compile = |text: &&str| match self.is_symbol {
            #[cfg(feature = "syntax")]
            true => Query::symbol("total_price").unwrap(),
            _ => Query::regex(text, self.case_sensitive).unwrap(),
        };
        let queries: Vec<Query> = self.queries.iter().map(compile).collect();
        match queries.is_empty() {
            true => format!("{:?}", search.list()),
            false => format!("{:?}", search.run(&Vec::from_iter(&queries))),
        }
    }
}

impl Index {
    fn from_size(root: &Path, min_entries: usize) -> Self {
        let mut index = Self::new(Arc::new(FileTree::watched(root)));
        index.min_entries = min_entries;
        index
    }

    fn wait_for_builder(&self) {
        while self.shared.idle_builder.lock().is_none() {
            std::thread::yield_now();
        }
    }
}

#[test]
fn every_answer_is_that_of_a_cold_scan() {
    for seed in 0..4 {
        let mut random = Rng::with_seed(seed);
        let scratch = tempfile::tempdir().unwrap();
        let root = &scratch.path().canonicalize().unwrap().join("workspace");
        fs::create_dir(root).unwrap();
        if seed % 4 == 0 {
            fs::write(root.with_file_name(".gitignore"), "*.py").unwrap();
        }
        let index = Index::from_size(root, 0);
        for round in 0..40 {
            (0..random.usize(..6)).for_each(|_| change_something(root, &mut random));
            for _ in 0..2 {
                let call = Call::random(&mut random);
                let (warm, cold) = (call.answer(root, Some(&index)), call.answer(root, None));
                assert_eq!(warm, cold, "seed {seed}, round {round}: {call:?}");
                if random.bool() {
                    index.wait_for_builder();
                }
            }
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_third_search_passes_over_files_that_cannot_match() {
    let scratch = tempfile::tempdir().unwrap();
    let root = &scratch.path().canonicalize().unwrap();
    for (name, text) in [("a", "let total_price = 1;"), ("b", "something_else altogether"), ("c", "\0\u{1}")] {
        fs::write(root.join(name), text).unwrap();
    }
    fs::write(root.join("d.ipynb"), r#"{"cells": [{"source": "t\u006ftal_price = 1"}]}"#).unwrap();
    let index = Index::from_size(root, 0);
    for _ in 0..2 {
        assert!(index.view(root, &[]).is_none());
        Call { queries: vec!["x"], ..Call::default() }.answer(root, Some(&index));
        index.wait_for_builder();
    }
    let query = Query::regex(r"TOTAL_price\s*=", false).unwrap();
    let view = index.view(root, &[&query]).unwrap();
    let choices: Vec<_> = view.folder.entries().map(|file| view.choose(file)).collect();
    assert!(choices == [Choice::Candidate, Choice::NoMatch, Choice::Binary, Choice::Candidate]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_tree_is_large_however_few_files_fit_the_glob() {
    let scratch = tempfile::tempdir().unwrap();
    let root = &scratch.path().canonicalize().unwrap();
    for name in ["a.c", "b.c", "c.c", "d.rs"] {
        fs::write(root.join(name), "").unwrap();
    }
    let index = Index::from_size(root, 4);
    for _ in 0..2 {
        Call { glob: "*.rs", ..Call::default() }.answer(root, Some(&index));
    }
    index.wait_for_builder();
    assert!(index.view(root, &[]).is_some());
}
