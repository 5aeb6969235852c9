//! Listing the processes of a session, which takes Linux's `/proc`.

use std::collections::HashSet;
use std::{env, fs};

use rustix::process::{Pid, RawPid};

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
///
/// A process may start another and end just after `/proc` was listed, as a daemon does. So it lists again if it finds
/// none, and one that may have been a member has ended meanwhile.
pub(crate) fn of(session: Pid, mark: Option<Mark>) -> Option<Vec<Member>> {
    let mut seen = HashSet::from([session]);
    loop {
        let (mut members, mut has_missed_one) = (Vec::new(), false);
        for pid in all_processes()?.filter(|&pid| seen.insert(pid)) {
            // In this order, so that a process which goes between the two questions is noticed.
            let is_marked = mark.is_some_and(|mark| mark.is_on(pid));
            match session_of(pid) {
                Some(own) if is_marked || own == session.as_raw_pid() => match living(pid) {
                    Some(member) => members.push(member),
                    None => has_missed_one = true,
                },
                Some(_) => {}
                None => has_missed_one = true,
            }
        }
        if !members.is_empty() || !has_missed_one {
            return Some(members);
        }
    }
}

fn all_processes() -> Option<impl Iterator<Item = Pid>> {
    let entries = fs::read_dir("/proc").ok()?;
    Some(entries.filter_map(|entry| Pid::from_raw(entry.ok()?.file_name().to_str()?.parse().ok()?)))
}

/// `None` if the process has gone.
#[expect(unsafe_code, reason = "rustix's getsid cannot return the session 0 of a kernel thread")]
fn session_of(pid: Pid) -> Option<RawPid> {
    // SAFETY: getsid takes no pointer, and accepts any number.
    let session = unsafe { libc::getsid(pid.as_raw_pid()) };
    (session >= 0).then_some(session)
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
