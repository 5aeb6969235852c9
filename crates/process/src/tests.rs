use std::future::pending;
use std::io;
use std::sync::Arc;

use rustix::process::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{OpenOptions, Receiver};
use tokio::sync::Notify;

use crate::watchdog::Watchdog;
use crate::{Child, Exit, Launch, Owner, Sink, Stdin, Supervisor};

#[derive(Default)]
struct Launcher {
    supervisor: Arc<Supervisor>,
    owner: Owner,
}

impl Launcher {
    fn under(supervisor: &Arc<Supervisor>) -> Self {
        Self { supervisor: supervisor.clone(), owner: Owner::default() }
    }

    fn spawn(&self, launch: &Launch) -> io::Result<Child> {
        self.owner.spawn(&self.supervisor, launch)
    }

    async fn run(
        &self,
        launch: &Launch,
        stop: impl Future<Output = ()>,
        out: Sink<'_>,
        err: Option<Sink<'_>>,
    ) -> io::Result<Exit> {
        self.owner.run(&self.supervisor, launch, stop, out, err).await
    }
}

fn shell(line: &str) -> Launch {
    Launch { words: vec![crate::shell().into(), "-c".into(), line.into()], ..program("") }
}

fn program(name: &str) -> Launch {
    Launch {
        words: vec![name.into()],
        folder: "/".into(),
        environment: std::env::vars_os().collect(),
        ..Launch::default()
    }
}

async fn run(launcher: &Launcher, command: Launch) -> (Exit, String) {
    let mut output = Vec::new();
    let exit = launcher.run(&command, pending(), &mut |bytes| output.extend(bytes), None).await.unwrap();
    (exit, String::from_utf8(output).unwrap())
}

/// A FIFO that the script and all its children hold as descriptor 3: its end shows that they are all gone.
struct Lifeline {
    folder: tempfile::TempDir,
    fifo: Receiver,
}

impl Lifeline {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        assert!(
            std::process::Command::new("mkfifo").args(["life", "go"]).current_dir(&folder).status().unwrap().success()
        );
        let fifo = OpenOptions::new().open_receiver(folder.path().join("life")).unwrap();
        Self { folder, fifo }
    }

    fn command(&self, script: &str) -> Launch {
        Launch { folder: self.folder.path().into(), ..shell(&format!("exec 3>life; {script}")) }
    }

    async fn until_all_are_gone(mut self) -> String {
        let mut text = String::new();
        let read = tokio::time::timeout(std::time::Duration::from_secs(30), self.fifo.read_to_string(&mut text));
        read.await.expect("a process is still alive").unwrap();
        text
    }
}

/// A plain job, one in a group of its own, and one that ignores SIGTERM.
const FAMILY: &str = "sleep 100 & set -m; sleep 100 & (trap '' TERM; echo ready; sleep 100) & wait";

#[tokio::test]
async fn reports_output_and_how_the_process_ended() {
    let launcher = Launcher::default();
    assert_eq!(
        run(&launcher, shell("echo a; echo b >&2; cat; echo c; exit 3")).await,
        (Exit::Code(3), "a\nb\nc\n".into())
    );
    assert_eq!(run(&launcher, shell("kill -TERM $$")).await.0.to_string(), "killed by signal 15 (SIGTERM)");
    assert_ne!(run(&launcher, shell(": </dev/tty")).await.0, Exit::Code(0));
}

#[tokio::test]
async fn keeps_the_streams_apart_when_asked() {
    let (mut out, mut err) = (Vec::<u8>::new(), Vec::<u8>::new());
    let command = shell("head -c 300000 /dev/zero >&2; echo out");
    Launcher::default().run(&command, pending(), &mut |b| out.extend(b), Some(&mut |b| err.extend(b))).await.unwrap();
    assert_eq!((out.as_slice(), err.len()), (&b"out\n"[..], 300_000));
}

#[tokio::test]
async fn names_a_missing_program_or_folder() {
    let launcher = Launcher::default();
    let error = launcher.spawn(&program("no-such-program")).unwrap_err();
    assert_eq!(error.to_string(), "cannot start `no-such-program`: program not found");
    let command = Launch { folder: "/no/such/folder".into(), ..shell("true") };
    assert_eq!(launcher.spawn(&command).unwrap_err().to_string(), "cannot run in /no/such/folder: no such folder");
}

#[tokio::test]
async fn stopping_ends_the_whole_session() {
    let (launcher, lifeline, ready) = (Launcher::default(), Lifeline::new(), Notify::new());
    let exit = launcher.run(&lifeline.command(FAMILY), ready.notified(), &mut |_| ready.notify_one(), None).await;
    assert_eq!(exit.unwrap(), Exit::Stopped);
    lifeline.until_all_are_gone().await;
}

#[tokio::test]
async fn dropping_the_future_ends_the_whole_session() {
    let (launcher, lifeline, ready) = (Launcher::default(), Lifeline::new(), Notify::new());
    let mut sink = |_: &[u8]| ready.notify_one();
    let family = lifeline.command(FAMILY);
    tokio::select! {
        exit = launcher.run(&family, pending(), &mut sink, None) => panic!("{exit:?}"),
        () = ready.notified() => {}
    }
    lifeline.until_all_are_gone().await;
}

#[tokio::test]
async fn a_background_job_may_print_and_lives_until_shutdown() {
    let (launcher, mut lifeline) = (Launcher::default(), Lifeline::new());
    let job = "(read <go; head -c 1000000 /dev/zero && echo -n y >&3 || echo -n n >&3; sleep 100) & echo started";
    assert_eq!(run(&launcher, lifeline.command(job)).await, (Exit::Code(0), "started\n".into()));
    std::fs::write(lifeline.folder.path().join("go"), "\n").unwrap();
    assert_eq!(lifeline.fifo.read_u8().await.unwrap(), b'y');

    launcher.owner.shutdown().await;
    assert!(launcher.supervisor.sessions().is_empty());
    lifeline.until_all_are_gone().await;
    assert!(launcher.spawn(&shell("true")).is_err());
}

#[tokio::test]
async fn dropping_the_launcher_ends_background_jobs() {
    let lifeline = Lifeline::new();
    run(&Launcher::default(), lifeline.command("sleep 100 &")).await;
    lifeline.until_all_are_gone().await;
}

#[tokio::test]
async fn finished_sessions_are_forgotten() {
    let launcher = Launcher::default();
    for _ in 0..20 {
        run(&launcher, program("true")).await;
    }
    let forgotten = async {
        while !launcher.supervisor.sessions().is_empty() {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(30), forgotten).await.unwrap();
}

#[tokio::test]
async fn talks_to_a_long_lived_child() {
    let launcher = Launcher::default();
    let mut child = launcher.spawn(&program("cat")).unwrap();
    child.stdin.as_mut().unwrap().write_all(b"x").await.unwrap();
    assert_eq!(child.stdout.as_mut().unwrap().read_u8().await.unwrap(), b'x');
    child.end().await;
    assert_eq!(child.wait().await.unwrap(), Exit::Signal(Signal::TERM.as_raw()));
}

#[tokio::test]
async fn the_watchdog_ends_listed_sessions_when_its_input_ends() {
    let (launcher, lifeline) = (Launcher::default(), Lifeline::new());
    let [mut listed, mut unlisted] =
        [lifeline.command(FAMILY), program("cat")].map(|command| launcher.spawn(&command).unwrap());
    listed.stdout.as_mut().unwrap().read_u8().await.unwrap();

    let mut watchdog = Watchdog::start().unwrap();
    watchdog.add(&unlisted.session);
    watchdog.add(&listed.session);
    watchdog.remove(&unlisted.session);
    drop(watchdog);

    lifeline.until_all_are_gone().await;
    unlisted.stdin = None;
    assert_ne!(listed.wait().await.unwrap(), Exit::Code(0));
    assert_eq!(unlisted.wait().await.unwrap(), Exit::Code(0));
}

#[tokio::test]
async fn a_cleared_environment_stays_clear_and_its_path_finds_the_program() {
    let variables = async |path: &str| {
        let (command, mut output) =
            (Launch { environment: [("PATH".into(), path.into())].into(), ..program("env") }, Vec::new());
        let exit =
            Launcher::default().run(&command, std::future::pending(), &mut |bytes| output.extend(bytes), None).await;
        exit.map(|_| String::from_utf8(output).unwrap()).map_err(|error| error.kind())
    };
    let printed = variables("/usr/bin").await.unwrap();
    assert_eq!(Vec::from_iter(printed.lines().filter(|line| !line.starts_with("TOOLCRIB_START="))), ["PATH=/usr/bin"]);
    assert_eq!(variables("/nowhere").await, Err(io::ErrorKind::NotFound));
}

#[tokio::test]
async fn input_of_any_size_reaches_the_command() {
    let input = "x".repeat(1 << 20);
    let with_input = |name| Launch { stdin: Stdin::Bytes(input.as_bytes().into()), ..program(name) };
    let launcher = Launcher::default();
    assert_eq!(run(&launcher, with_input("cat")).await, (Exit::Code(0), input.clone()));
    assert_eq!(run(&launcher, with_input("true")).await.0, Exit::Code(0));
}

#[tokio::test]
async fn an_owner_ends_only_its_own_processes_and_the_supervisor_ends_all() {
    let supervisor = Arc::default();
    let launchers = [(); 2].map(|()| Launcher::under(&supervisor));
    let [first, second] = launchers.each_ref().map(|launcher| launcher.spawn(&program("cat")).unwrap());
    launchers[0].owner.shutdown().await;
    assert_eq!([first.has_exited(), second.has_exited()], [true, false]);
    assert_eq!(run(&launchers[1], program("true")).await.0, Exit::Code(0));
    supervisor.shutdown().await;
    assert!(second.has_exited() && launchers[1].spawn(&program("true")).is_err());
}

#[tokio::test]
async fn the_portable_way_ends_a_process_group_and_forgets_it() {
    let mut supervisor = Supervisor::default();
    supervisor.can_list_members = false;
    let (launcher, lifeline) = (Launcher::under(&Arc::new(supervisor)), Lifeline::new());
    assert_eq!(run(&launcher, lifeline.command("sleep 100 & exit 3")).await.0, Exit::Code(3));
    launcher.owner.shutdown().await;
    lifeline.until_all_are_gone().await;

    let launcher = Launcher::under(&launcher.supervisor);
    let child = launcher.spawn(&program("true")).unwrap();
    child.wait().await.unwrap();
    child.end().await;
    assert!(child.session.is_over());
}
