//! Ends the children when this process cannot, because it was killed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, PipeWriter, Write};
use std::path::{Path, PathBuf};

use rustix::process::{Pid, WaitOptions, waitpid};

use crate::session::{self, Session};
use crate::spawn::{Program, Streams};

/// Keeps a list of sessions from its input, each as `ID` or `ID:MARK`. The input ends when this process does, however
/// that happens.
///
/// A session's id is known only after its start, and a kill may come in between. So each start is announced with a word
/// that is in the child's environment. If no id follows, the script looks for that word.
///
/// Where there is no `/proc`, its pattern matches nothing, and each session's first group is ended.
const SCRIPT: &str = r#"
live=' '
while read -r change id; do
  case $change$live in
    \?*) starting=$id ;;
    +*) live="$live$id " starting= ;;
    =*) note=$id ;;
    -*" $id "*) live="${live%% $id *} ${live#* $id }" ;;
  esac
done
if [ "$starting" ]; then
  sleep 0.1
  for file in $(grep -lF "=$starting" /proc/[0-9]*/environ); do
    read -r stat <${file%environ}stat || continue
    set -- ${stat##*) }
    live="$live$4 "
  done
fi
[ "$live" = ' ' ] && exit
[ -s "$note" ] && echo >>"$note"
for signal in TERM KILL; do
  for id in $live; do
    kill -s $signal -- -${id%:*}
    [ $id = ${id#*:} ] && continue
    for file in $(grep -lF " ${id#*:} " /proc/[0-9]*/limits); do
      file=${file#/proc/}
      kill -s $signal ${file%/*}
    done
  done
  for file in /proc/[0-9]*/stat; do
    read -r stat <$file || continue
    set -- ${stat##*) }
    case $live in *" $4"[\ :]*) [ $3 = $4 ] || kill -s $signal ${stat%% *} ;; esac
  done
  [ $signal = KILL ] || sleep 0.5
done
"#;

/// A shell in a session of its own, out of reach of a signal to this process's group.
#[derive(Debug)]
pub(crate) struct Watchdog {
    /// `None` once reaped.
    shell: Option<Pid>,
    input: Option<PipeWriter>,
    note: Option<PathBuf>,
}

impl Watchdog {
    pub(crate) fn start() -> io::Result<Self> {
        // Among the arguments, the script's words would be found by a command's `pgrep -f sleep` or `pkill -f start`.
        let words = ["/bin/sh", "-c", r#"eval "$WATCHDOG""#, "toolcrib-watchdog"].map(Into::into);
        let environment = BTreeMap::from([("WATCHDOG".into(), SCRIPT.into())]);
        let (stdin, input) = io::pipe()?;
        let program = Program::new(&words, &environment, "/".as_ref(), Streams::without_output(stdin)?)?;
        let shell = program.spawn()?;
        Ok(Self { shell: Some(shell), input: Some(input), note: None })
    }

    /// Gives the variable by which the next child is known.
    pub(crate) fn announce(&mut self) -> (OsString, OsString) {
        let word = format!("{:016x}", RandomState::new().hash_one(()));
        self.send(&format!("? {word}"));
        ("TOOLCRIB_START".into(), word.into())
    }

    /// The child that was announced did not start.
    pub(crate) fn withdraw(&mut self) {
        self.send("?");
    }

    pub(crate) fn add(&mut self, session: &Session) {
        self.send(&format!("+ {}", entry_of(session)));
    }

    pub(crate) fn remove(&mut self, session: &Session) {
        self.send(&format!("- {}", entry_of(session)));
    }

    /// Has it add a line break to `file` before it ends any session, which shows when this process died.
    pub(crate) fn leave_time_on(&mut self, file: &Path) {
        if self.note.as_deref() != Some(file)
            && let Some(name) = file.to_str().filter(|name| !name.contains('\n'))
        {
            self.send(&format!("= {name}"));
            self.note = Some(file.to_owned());
        }
    }

    pub(crate) fn is_running(&mut self) -> bool {
        self.shell.take_if(|&mut shell| !matches!(waitpid(Some(shell), WaitOptions::NOHANG), Ok(None)));
        self.shell.is_some()
    }

    fn send(&mut self, line: &str) {
        if let Some(input) = &mut self.input {
            // One write, so that a kill cannot leave half a line. A dead watchdog is replaced at the next start.
            input.write_all(format!("{line}\n").as_bytes()).ok();
        }
    }
}

fn entry_of(session: &Session) -> String {
    let id = session.id.as_raw_pid();
    session.mark.map_or_else(|| id.to_string(), |mark| format!("{id}:{mark}"))
}

impl Drop for Watchdog {
    /// Closes the watchdog's input and waits for it, which takes no time when it has nothing to end.
    fn drop(&mut self) {
        self.input = None;
        self.shell.into_iter().for_each(session::reap);
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn its_script_is_not_among_its_arguments() {
        let watchdog = Watchdog::start().unwrap();
        let path = format!("/proc/{}/cmdline", watchdog.shell.unwrap().as_raw_pid());
        // They are empty until the shell has been loaded.
        let arguments = std::iter::repeat_with(|| std::fs::read_to_string(&path).unwrap()).find(|it| !it.is_empty());
        assert!(!arguments.unwrap().contains("sleep"));
    }
}
