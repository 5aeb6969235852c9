//! Telling from file events, which name no writer, whether a mounted file was replaced by the user alone.

use std::time::{Duration, Instant};

use crate::backend::FileEvent;

/// Between taking a file away and making the new one. After that, the user has removed it, and anyone may make the next.
const MAX_GAP: Duration = Duration::from_millis(250);

/// What has become of a file since it was last known to be mounted. A command cannot take the first step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Replacement {
    /// It still has its mount.
    InPlace,
    Begun {
        when: Instant,
        way: Way,
    },
    /// Each new file has had one writer.
    Done {
        way: Way,
        is_unfinished: bool,
    },
    Unclear,
}

/// How the old file went. Each is less plainly the user's than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Way {
    /// As with an editor, which moves the new one over it or keeps it as a backup.
    OneRename,
    /// As with a script.
    SeveralRenames,
    /// As with git's checkout. But after a plain `rm`, a job may have made the new one.
    Deletion,
}

impl Replacement {
    pub(super) fn after(self, event: FileEvent, now: Instant) -> Self {
        match (self, event) {
            (Self::InPlace, FileEvent::Modified | FileEvent::Written) => self,
            (Self::InPlace, _) => Self::start(Way::OneRename, event, now),
            (Self::Begun { when, way }, FileEvent::Arrived { is_unfinished }) if now - when <= MAX_GAP => {
                Self::Done { way, is_unfinished }
            }
            (Self::Done { is_unfinished: true, .. }, FileEvent::Modified) => self,
            (Self::Done { is_unfinished: true, way }, FileEvent::Written) => Self::Done { way, is_unfinished: false },
            (Self::Done { is_unfinished: false, way }, _) => Self::start(way.max(Way::SeveralRenames), event, now),
            _ => Self::Unclear,
        }
    }

    fn start(way: Way, event: FileEvent, when: Instant) -> Self {
        match event {
            FileEvent::MovedAway => Self::Begun { when, way },
            FileEvent::Deleted => Self::Begun { when, way: Way::Deletion },
            FileEvent::Arrived { is_unfinished } => Self::Done { way, is_unfinished },
            FileEvent::Modified | FileEvent::Written => Self::Unclear,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::FileEvent::{Arrived, Deleted, Modified, MovedAway, Written};
    use super::*;

    const MADE: FileEvent = Arrived { is_unfinished: true };
    const MOVED_HERE: FileEvent = Arrived { is_unfinished: false };

    fn after(events: &[FileEvent], milliseconds_apart: u64) -> Replacement {
        let pause = Duration::from_millis(milliseconds_apart);
        let times = std::iter::successors(Some(Instant::now()), |time| Some(*time + pause));
        events.iter().zip(times).fold(Replacement::InPlace, |so_far, (event, now)| so_far.after(*event, now))
    }

    #[test]
    fn a_save_is_clear_and_a_write_after_it_is_not() {
        for (save, way) in [
            (&[MOVED_HERE][..], Way::OneRename),
            (&[MADE, Written], Way::OneRename),
            (&[MovedAway, MADE, Modified, Modified, Written], Way::OneRename),
            (&[Modified, Written, MovedAway, MOVED_HERE], Way::OneRename),
            (&[MOVED_HERE, MOVED_HERE], Way::SeveralRenames),
            (&[Deleted, MADE, Written, MOVED_HERE], Way::Deletion),
            (&[Deleted, MADE, Modified, Written], Way::Deletion),
        ] {
            assert_eq!(after(save, 0), Replacement::Done { way, is_unfinished: false });
            for more in [Modified, Written] {
                assert_eq!(after(&[save, &[more]].concat(), 0), Replacement::Unclear, "{save:?}, {more:?}");
            }
        }
    }

    #[test]
    fn a_new_file_has_to_follow_the_old_one_within_250_ms() {
        assert_eq!(after(&[MovedAway, MADE], 250), Replacement::Done { way: Way::OneRename, is_unfinished: true });
        assert_eq!(after(&[MovedAway, MADE], 251), Replacement::Unclear);
    }
}
