//! Listing the processes of a session, which takes Linux's `/proc`.

use std::{env, fs};

use rustix::process::Pid;

use crate::mark::Mark;

/// A process in a session.
pub(crate) struct Member {
    pub(crate) pid: Pid,
    pub(crate) group: Pid,
}

/// `TOOLCRIB_PLATFORM=portable` makes Linux do as other systems do, so that their way can be tested.
pub(crate) fn can_be_listed() -> bool {
    cfg!(target_os = "linux") && env::var_os("TOOLCRIB_PLATFORM").is_none_or(|name| name != "portable")
}

/// The living processes that are in a session or bear its mark, but for its leader.
pub(crate) fn of(session: Pid, mark: Option<Mark>) -> Option<Vec<Member>> {
    let entries = fs::read_dir("/proc").ok()?;
    let pids = entries.filter_map(|entry| Pid::from_raw(entry.ok()?.file_name().to_str()?.parse().ok()?));
    let belongs = |pid| is_in_session(pid, session) || mark.is_some_and(|mark| mark.is_on(pid));
    let members = pids.filter(|&pid| pid != session && belongs(pid));
    Some(members.filter_map(living).collect())
}

#[expect(unsafe_code, reason = "rustix's getsid cannot return the session 0 of a kernel thread")]
fn is_in_session(pid: Pid, session: Pid) -> bool {
    // SAFETY: getsid takes no pointer, and accepts any number.
    unsafe { libc::getsid(pid.as_raw_pid()) == session.as_raw_pid() }
}

/// Leaves out zombies, which stay for ever in a container whose first process does not reap them.
fn living(pid: Pid) -> Option<Member> {
    let stat = fs::read(format!("/proc/{}/stat", pid.as_raw_pid())).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let (state, group, threads) = (*fields.first()?, *fields.get(2)?, *fields.get(17)?);
    let is_zombie = state == "Z" && threads == "1";
    (!is_zombie).then_some(Member { pid, group: Pid::from_raw(group.parse().ok()?)? })
}
