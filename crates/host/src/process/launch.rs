//! What the host adds to a command: the shell, the folder, the whole environment and the sandbox.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::{env, io};

use toolcrib_history::History;
use toolcrib_process::{Launch, Stdin, shell};
use toolcrib_sandbox::{Notes, Request, Sandbox};

use crate::Host;
use crate::command::{Command, Words};

const UTF8_LOCALE: (&str, &str) =
    if cfg!(target_vendor = "apple") { ("LC_CTYPE", "UTF-8") } else { ("LANG", "C.UTF-8") };
/// Programs that search the command lines of all processes.
const PROCESS_FINDERS: [&str; 4] = ["pgrep", "pkill", "pidwait", "ps"];

impl Host {
    /// The sandbox that `command` runs in.
    pub(crate) fn sandbox_of(&self, command: &Command) -> Option<&Sandbox> {
        self.sandbox().filter(|_| command.is_sandboxed)
    }

    pub(crate) fn is_left_by(&self, command: &Command) -> bool {
        self.sandbox().is_some() && !command.is_sandboxed
    }

    /// The command with its whole environment, as policy's analysis sees it. It is not confined yet.
    pub(crate) fn launch(&self, command: &Command, folder: &Path) -> io::Result<Launch> {
        let sandbox = self.sandbox_of(command);
        let mut environment = BTreeMap::new();
        if command.inherits_variables {
            environment.extend(env::vars_os().filter(|(name, _)| !self.0.hidden_variables.contains(name)));
            if let Some(sandbox) = sandbox {
                sandbox.withhold_secrets(&mut environment);
            }
            environment.extend(self.0.variables.clone());
            environment.insert("PWD".into(), folder.into());
        }
        environment.extend(command.variables.clone());
        // A desktop client sets no locale, and `sed` would then split characters.
        let is_set = |name: &&str| environment.get(OsStr::new(name)).is_some_and(|value| !value.is_empty());
        if command.inherits_variables && !["LC_ALL", "LC_CTYPE", "LANG"].iter().any(is_set) {
            environment.insert(UTF8_LOCALE.0.into(), UTF8_LOCALE.1.into());
        }
        let words = match &command.words {
            Words::Line(line) => shell_words(line, &command.stdin, &mut environment),
            Words::Program(program, arguments) => std::iter::once(program).chain(arguments).cloned().collect(),
        };
        Ok(Launch { words, folder: folder.to_owned(), environment, stdin: command.stdin.clone(), ..Launch::default() })
    }

    /// Puts the launch of `command` into its sandbox, if it has one. It blocks.
    pub(crate) fn confine(
        &self,
        command: &Command,
        launch: &mut Launch,
        request: impl FnOnce(&Sandbox) -> Request,
    ) -> io::Result<Notes> {
        let Some(sandbox) = self.sandbox_of(command) else { return Ok(Notes::default()) };
        let mut request = request(sandbox);
        request.state_folder = self.state_folder().map(Path::to_owned);
        request.own_links = self.state_folder().map(History::folder_with_links);
        request.readable.clone_from(&command.readable);
        request.is_users_own = command.wants_machine_network;
        request.line = command.to_string();
        sandbox.confine(launch, request).map_err(|error| launch.explain(&error))
    }
}

fn shell_words(line: &str, stdin: &Stdin, environment: &mut BTreeMap<OsString, OsString>) -> Vec<OsString> {
    let mut script = line.to_owned();
    // `pgrep -f NAME` would find the shell, whose arguments hold the name. Other lines stay there, since the shell
    // can then become their last command.
    if line.split(|c: char| !c.is_alphanumeric()).any(|word| PROCESS_FINDERS.contains(&word)) {
        environment.insert("TOOLCRIB_LINE".into(), line.into());
        script = r#"eval "unset TOOLCRIB_LINE; $TOOLCRIB_LINE""#.to_owned();
    }
    // When the shell ends, a terminal hangs up on what it left in the background.
    if matches!(stdin, Stdin::Terminal { .. }) && toolcrib_shell::starts_background(line) {
        script.insert_str(0, "trap '' HUP; ");
    }
    vec![shell().into(), "-c".into(), "--".into(), script.into()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hidden_variable_is_not_inherited_and_can_be_set() {
        let home = |host: &Host, command: &Command| {
            host.launch(command, "/".as_ref()).unwrap().environment.remove(&OsString::from("HOME"))
        };
        let (host, command) = (Host::builder().hide_variable("HOME").build(), Command::shell("true"));
        assert_eq!(home(&Host::default(), &command), env::var_os("HOME"));
        assert_eq!(home(&host, &command), None);
        assert_eq!(home(&host, &command.env("HOME", "/own")), Some("/own".into()));
    }
}
