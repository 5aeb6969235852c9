//! Asking git for the versions that files have had. It runs confined, since a command may have prepared the repository.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use rustix::process::{Pid, Signal, WaitOptions};
use toolcrib_git::Repository;
use toolcrib_process::{Launch, Streams};

use crate::backend::{Enclosure, Plan, Reach};

/// For each run of git.
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// Of a file in a commit.
const MAX_LOOKUPS: usize = 500_000;
/// These keep a command's replacements, grafts and graph from changing what a commit holds, and git from fetching.
const VARIABLES: [(&str, &str); 4] = [
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_GRAFT_FILE", "/dev/null/none"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("GIT_NO_LAZY_FETCH", "1"),
];
const SETTINGS: [&str; 4] = ["-c", "core.commitGraph=false", "-c", "safe.directory=*"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    Tips,
    All,
}

/// The contents that each of these files has in the commits `tips`, or in all that lead to them. What git does not tell
/// is left out.
pub(super) fn versions<'a>(
    files: impl Iterator<Item = &'a Path>,
    tips: &[String],
    depth: Depth,
    enclosure: &dyn Enclosure,
) -> HashMap<PathBuf, Vec<Vec<u8>>> {
    let mut by_work_tree: BTreeMap<PathBuf, Vec<&str>> = BTreeMap::new();
    for file in files.filter(|_| !tips.is_empty()) {
        let Some(repository) = file.parent().and_then(Repository::around) else { continue };
        let name =
            file.strip_prefix(repository.work_tree()).ok().and_then(Path::to_str).filter(|it| !it.contains('\n'));
        by_work_tree.entry(repository.work_tree().to_owned()).or_default().extend(name);
    }
    let mut all = HashMap::new();
    for (work_tree, names) in by_work_tree {
        let found = Git { work_tree: &work_tree, enclosure }.versions(&names, tips, depth).unwrap_or_default();
        all.extend(found.into_iter().map(|(name, versions)| (work_tree.join(name), versions)));
    }
    all
}

struct Git<'a> {
    work_tree: &'a Path,
    enclosure: &'a dyn Enclosure,
}

impl Git<'_> {
    fn versions<'a>(
        &self,
        names: &[&'a str],
        tips: &[String],
        depth: Depth,
    ) -> io::Result<HashMap<&'a str, Vec<Vec<u8>>>> {
        let newest_first: String = tips.iter().rev().map(|tip| format!("{tip}\n")).collect();
        let commits = match depth {
            Depth::Tips => newest_first,
            Depth::All => {
                let words = [&["rev-list", "--full-history", "--ignore-missing", "--stdin", "--"], names].concat();
                String::from_utf8_lossy(&self.run(&words, newest_first)?).into_owned()
            }
        };
        let lookups = lookups(&commits, names);
        let questions = lookups.clone().map(|(commit, name)| format!("{commit}:{name}\n")).collect();
        let answers = self.run(&["cat-file", "--batch-check=%(objecttype) %(objectname)"], questions)?;
        let answers = String::from_utf8_lossy(&answers);
        let blobs: BTreeSet<_> = lookups
            .zip(answers.lines())
            .filter_map(|((_, name), it)| Some((name, it.strip_prefix("blob ")?)))
            .collect();

        // Each answer is its size on a line, the content, and a line break.
        let questions = blobs.iter().map(|(_, blob)| format!("{blob}\n")).collect();
        let answers = self.run(&["cat-file", "--batch=%(objectsize)"], questions)?;
        let (mut versions, mut rest) = (HashMap::<_, Vec<_>>::new(), &answers[..]);
        for (name, _) in blobs {
            let Some((content, after)) = split_answer(rest) else { break };
            versions.entry(name).or_default().push(content.to_vec());
            rest = after;
        }
        Ok(versions)
    }

    fn run(&self, arguments: &[&str], input: String) -> io::Result<Vec<u8>> {
        let mut launch = Launch { folder: self.work_tree.to_owned(), ..Launch::default() };
        launch.words = ["git"].iter().chain(&SETTINGS).chain(arguments).map(OsString::from).collect();
        launch.environment.extend(VARIABLES.map(|(name, value)| (name.into(), value.into())));
        // The system's git comes before any that `PATH` may find in the workspace.
        let mut path = OsString::from("/usr/bin:/usr/local/bin:");
        path.extend(env::var_os("PATH"));
        launch.environment.insert("PATH".into(), path);

        let ((stdin, writer), (reader, stdout)) = (io::pipe()?, io::pipe()?);
        let stderr = std::fs::File::options().write(true).open("/dev/null")?;
        let plan = Plan::read_only(Reach::Loopback { proxy_port: None });
        let pid = self.enclosure.spawn(&plan, &launch.program(Streams::new(stdin, stdout, stderr))?)?;

        exchange(pid, writer, &input, reader, TIME_LIMIT)
    }
}

/// Each name in each commit, in the order of the commits.
fn lookups<'c, 'n>(commits: &'c str, names: &[&'n str]) -> impl Iterator<Item = (&'c str, &'n str)> + Clone {
    commits.lines().flat_map(|commit| names.iter().map(move |&name| (commit, name))).take(MAX_LOOKUPS)
}

/// Gives a process group its input, takes its output, and ends it.
fn exchange(pid: Pid, mut stdin: PipeWriter, input: &str, stdout: PipeReader, limit: Duration) -> io::Result<Vec<u8>> {
    let (done, finished) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        scope.spawn(move || {
            let mut output = Vec::new();
            done.send(stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output).map(|_| output))
        });
        let output = finished.recv_timeout(limit).unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
        rustix::process::kill_process_group(pid, Signal::KILL).ok();
        rustix::process::waitpid(Some(pid), WaitOptions::empty()).ok();
        output
    })
}

fn split_answer(answers: &[u8]) -> Option<(&[u8], &[u8])> {
    let end_of_size = answers.iter().position(|&byte| byte == b'\n')?;
    let size = str::from_utf8(&answers[..end_of_size]).ok()?.parse().ok()?;
    let (content, rest) = answers[end_of_size + 1..].split_at_checked(size)?;
    Some((content, rest.get(1..)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_500_000_lookups_the_oldest_commits_are_left_out() {
        let commits: String = (1..=250_001).map(|number| format!("{number}\n")).collect();
        assert_eq!(lookups(&commits, &["a", "b"]).last(), Some(("250000", "b")));
    }

    #[test]
    fn a_program_that_takes_too_long_is_ended_and_vouches_for_nothing() {
        let run = |line: &str, limit| {
            let words = ["sh", "-c", line].map(OsString::from).into();
            let launch = Launch { words, folder: "/".into(), ..Launch::default() };
            let ((stdin, writer), (reader, stdout)) = (io::pipe().unwrap(), io::pipe().unwrap());
            let pid = launch.spawn(Streams::new(stdin, stdout.try_clone().unwrap(), stdout)).unwrap();
            exchange(pid, writer, "question", reader, limit).map_err(|error| error.kind())
        };
        assert_eq!(run("cat", TIME_LIMIT), Ok(b"question".to_vec()));
        assert_eq!(run("cat; sleep 3600", Duration::from_millis(50)), Err(io::ErrorKind::TimedOut));
    }
}
