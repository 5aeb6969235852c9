//! Letting git do all of its work, or none.
//!
//! Git takes a file that it cannot write for a small mishap, and goes on. So a line that moves git's work tree gets the
//! guarded files writable, and they are checked afterwards. Commands find a [`Shim`] in place of git, which refuses what
//! would change a file that has to stay fixed.
//!
//! Nothing tells the user's save of a writable file from a command's doing. So the files that editors save stay frozen
//! even in such a line, until the shim sees that git may need them and rings a [`Bell`].

mod bell;
mod limits;
mod shim;
mod work;

use std::path::{Path, PathBuf};

pub(crate) use self::bell::Bell;
pub(crate) use self::limits::Limits;
pub(crate) use self::shim::Shim;
pub(crate) use self::work::GitWork;

/// A line with a word that starts like this may want an empty folder.
const SCAFFOLDING: [&str; 4] = ["create", "init", "new", "degit"];
const COMMAND_ENDS: [char; 4] = [';', '&', '|', '\n'];
const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "source", "."];
/// A script that is given to one of these is not run.
const FILE_HANDLERS: [&str; 12] =
    ["cat", "chmod", "cp", "git", "grep", "head", "ls", "mv", "rm", "sed", "shellcheck", "wc"];
const MAX_SCRIPTS: usize = 8;
const MAX_SCRIPT_MEGABYTES: u64 = 1;

/// What a line seems to do.
///
/// It goes by the words alone, and not by the shell's syntax, since git counts wherever it stands: in a script, a loop or a
/// string for another shell. A wrong guess either way is caught later, by the shim or by the check.
#[derive(Debug, Default)]
pub(crate) struct Intent {
    /// The most that any of its git commands does.
    pub(crate) git: GitWork,
    /// The full paths by which it has git move the work tree.
    git_paths: Vec<PathBuf>,
    pub(crate) scaffolds: bool,
    /// Where it starts, and its text with that of its scripts.
    folder: PathBuf,
    text: String,
    /// What it gives to `rm` and `mv`, as real paths.
    pub(crate) displaced: Vec<PathBuf>,
}

impl Intent {
    /// The shell scripts that the line names count too. `expand` gives what an alias of git stands for.
    pub(crate) fn of(line: &str, folder: &Path, expand: &dyn Fn(&str) -> Option<String>) -> Self {
        let line = line.replace("\\\n", " ");
        let scaffolds = words_of(&line).iter().any(|word| SCAFFOLDING.iter().any(|start| word.starts_with(start)));
        let mut intent = Self { scaffolds, folder: folder.to_owned(), ..Self::default() };
        let read = |script| toolcrib_fs::read(&folder.join(script), MAX_SCRIPT_MEGABYTES).unwrap_or_default();
        let scripts = line.split(COMMAND_ENDS).flat_map(scripts_run_by).take(MAX_SCRIPTS);
        let scripts = scripts.map(|script| String::from_utf8_lossy(&read(script)).replace("\\\n", " "));
        for text in [line.clone()].into_iter().chain(scripts) {
            let work = git_work_in(&text, expand);
            intent.git = intent.git.max(work);
            if work >= GitWork::MovesWorkTree {
                intent.git_paths.extend(words_of(&text).into_iter().filter_map(gits_full_path).map(Path::to_owned));
            }
            intent.displaced.extend(displaced_by(&text, folder));
            intent.text += &text;
        }
        intent
    }

    /// Whether it starts in this file or folder, or has its name.
    pub(crate) fn is_about(&self, path: &Path) -> bool {
        self.folder.starts_with(path) || self.text.contains(&*path.file_name().unwrap_or_default().to_string_lossy())
    }

    pub(crate) fn moves_work_tree(&self) -> bool {
        self.git >= GitWork::MovesWorkTree
    }
}

fn git_work_in(text: &str, expand: &dyn Fn(&str) -> Option<String>) -> GitWork {
    let of_alias = |verb: &str, rest: &[&str]| match expand(verb) {
        Some(alias) => git_work_in(&format!("git {alias} {}", rest.join(" ")), &|_| None),
        None => GitWork::Nothing,
    };
    let may_be_in_variable = words_of(text).into_iter().any(|word| gits_full_path(word).is_some());
    let mut most = GitWork::Nothing;
    for words in text.split(COMMAND_ENDS).map(words_of) {
        for (place, word) in words.iter().enumerate() {
            let rest = &words[place + 1..];
            let program = word.rsplit('/').next().unwrap_or_default();
            if program == "git" || (may_be_in_variable && program.starts_with('$')) {
                most = most.max(GitWork::of(rest, &of_alias));
            } else if program == "gh" && rest.starts_with(&["pr", "checkout"]) {
                most = most.max(GitWork::MovesWorkTree);
            }
        }
    }
    most
}

/// As a word of its own, or as the value of a variable.
fn gits_full_path(word: &str) -> Option<&Path> {
    let path = Path::new(word.rsplit('=').next().unwrap_or_default());
    (path.is_absolute() && path.ends_with("git") && path.is_file()).then_some(path)
}

fn displaced_by(text: &str, start: &Path) -> Vec<PathBuf> {
    let mut folder = start.to_owned();
    let mut displaced = Vec::new();
    for words in text.split(COMMAND_ENDS).map(words_of) {
        let operands = match &words[..] {
            ["cd", other] => {
                folder.push(other);
                continue;
            }
            ["rm", operands @ ..] | ["mv", "-t", _, operands @ ..] | ["mv", operands @ .., _] => operands,
            _ => continue,
        };
        let paths = operands.iter().flat_map(|word| may_stand_for(word, &folder));
        displaced.extend(paths.filter_map(|path| path.canonicalize().ok()));
    }
    displaced
}

/// A pattern may stand for whatever starts as it does, but for hidden names.
fn may_stand_for(word: &str, folder: &Path) -> Vec<PathBuf> {
    let Some((start, _)) = word.split_once(['*', '?', '[']) else { return vec![folder.join(word)] };
    let (parent, prefix) = start.split_at(start.rfind('/').map_or(0, |slash| slash + 1));
    let fits = |name: &str| name.starts_with(prefix) && (!prefix.is_empty() || !name.starts_with('.'));
    let paths = toolcrib_fs::paths_in(&folder.join(parent));
    paths.filter(|path| fits(&path.file_name().unwrap_or_default().to_string_lossy())).collect()
}

fn words_of(text: &str) -> Vec<&str> {
    text.split(|c: char| c.is_whitespace() || ";&|(){}`'\"!<>".contains(c)).filter(|word| !word.is_empty()).collect()
}

fn scripts_run_by(command: &str) -> Vec<&str> {
    let words = words_of(command);
    let only_handles_files = words.first().is_some_and(|program| FILE_HANDLERS.contains(program));
    let mut scripts = Vec::new();
    for (place, word) in words.iter().enumerate().filter(|_| !only_handles_files) {
        if SHELLS.contains(word) {
            scripts.extend(words[place + 1..].iter().find(|next| !next.starts_with('-')));
        } else if word.ends_with(".sh") {
            scripts.push(*word);
        }
    }
    scripts.dedup();
    scripts
}

#[cfg(test)]
mod tests {
    use super::GitWork::{Configures, Merges, MovesWorkTree, Nothing};
    use super::*;

    #[test]
    fn a_line_moves_the_work_tree_by_a_verb_an_alias_or_a_script() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["update", "update.sh"] {
            std::fs::write(folder.path().join(name), "git fetch\ngit rebase origin/main\n").unwrap();
        }
        let aliases = [("co", "checkout -q"), ("nb", r#"!f() { git checkout -b "$@"; }; f"#)];
        let expand = |verb: &str| aliases.iter().find(|(name, _)| *name == verb).map(|(_, alias)| alias.to_string());
        for (line, expected) in [
            ("make && (git -C web -c a=b switch next)", MovesWorkTree),
            ("git co main", MovesWorkTree),
            ("git nb new other", MovesWorkTree),
            ("git reset \\\n --har; git restore --staged a", MovesWorkTree),
            ("git checkout -b new origin/main", MovesWorkTree),
            ("git restore --staged --worktree a", MovesWorkTree),
            ("bash -e update", Merges),
            ("timeout 9 ./update.sh", Merges),
            ("git config --local branch.main.remote origin", Configures),
            ("git branch -u origin/main", Configures),
            ("git co -b new && make && git push -u origin new", Configures),
            ("git branch && git remote -v; git stash list | wc", Nothing),
            ("git reset HEAD~; git restore --staged a; git stash drop", Nothing),
            ("git config core.pager less", Nothing),
            ("git status; git commit -m merge; cat update; chmod +x update.sh", Nothing),
        ] {
            assert_eq!(Intent::of(line, folder.path(), &expand).git, expected, "{line}");
        }
    }

    #[test]
    fn a_full_path_to_git_counts_where_it_moves_the_work_tree() {
        let folder = tempfile::tempdir().unwrap();
        let git = folder.path().join("git");
        std::fs::write(&git, "").unwrap();
        let names_it = |line: &str| {
            Intent::of(&line.replace("GIT", git.to_str().unwrap()), folder.path(), &|_| None).git_paths == [git.clone()]
        };
        assert_eq!(["GIT stash pop", "G=GIT; $G checkout next"].map(names_it), [true; 2]);
        assert_eq!(["GIT push", "git pull", "git commit -m 'Make crates/git merge faster'"].map(names_it), [false; 3]);
    }

    #[test]
    fn eight_scripts_are_read() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("last.sh"), "git pull").unwrap();
        let after =
            |others| Intent::of(&format!("{}./last.sh", "./other.sh; ".repeat(others)), folder.path(), &|_| None).git;
        assert_eq!([after(7), after(8)], [Merges, Nothing]);
    }

    #[test]
    fn a_script_over_1_mb_is_not_read() {
        let folder = tempfile::tempdir().unwrap();
        let with_size = |bytes: usize| {
            let command = "\ngit pull";
            std::fs::write(folder.path().join("pull.sh"), "#".repeat(bytes - command.len()) + command).unwrap();
            Intent::of("./pull.sh", folder.path(), &|_| None).git
        };
        assert_eq!([with_size(1 << 20), with_size((1 << 20) + 1)], [Merges, Nothing]);
    }
}
