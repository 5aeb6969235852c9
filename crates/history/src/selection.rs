//! Choosing steps, to show them or to take them back.

use std::ops::RangeInclusive;
use std::path::{Component, Path, PathBuf};

use crate::error::CheckpointError;
use crate::step::Step;
use crate::store::Locked;
use crate::timeline::{Operation, Timeline, is_among};

/// Some steps, and perhaps only some paths of them. The default is the last step.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Selection {
    pub(crate) steps: Steps,
    pub(crate) paths: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Steps {
    #[default]
    Last,
    From(u64),
    Only(Vec<RangeInclusive<u64>>),
    Conversation(String),
    All,
}

impl Selection {
    /// The last step. For a rewind, that is the last one that still stands.
    pub fn last() -> Self {
        Self::default()
    }

    /// This step, and all after it.
    pub fn from_step(number: u64) -> Self {
        Self { steps: Steps::From(number), ..Self::default() }
    }

    /// These steps and no others. A rewind merges what has changed in their files since.
    pub fn only(ranges: impl IntoIterator<Item = RangeInclusive<u64>>) -> Self {
        Self { steps: Steps::Only(ranges.into_iter().collect()), ..Self::default() }
    }

    /// The steps of one conversation, by its id or the start of that. A rewind merges, as for [`only`](Self::only).
    pub fn conversation(id: impl Into<String>) -> Self {
        Self { steps: Steps::Conversation(id.into()), ..Self::default() }
    }

    /// Every step.
    pub fn all() -> Self {
        Self { steps: Steps::All, ..Self::default() }
    }

    /// Only these files and folders, which are relative to the workspace. A rewind then leaves git as it is.
    ///
    /// With [`last`](Self::last), the step is the last one that changed any of them.
    pub fn paths(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let plain = |path: &Path| path.components().filter(|part| *part != Component::CurDir).collect();
        Self { paths: paths.into_iter().map(|path| plain(path.as_ref())).collect(), ..self }
    }

    /// The operations of each step, oldest first. With `must_stand`, the last step is the last that stands.
    pub(crate) fn resolve<'t>(
        &self,
        locked: &mut Locked<'_>,
        timeline: &'t Timeline,
        must_stand: bool,
    ) -> Result<Vec<&'t [Operation]>, CheckpointError> {
        let number = |step: &&[Operation]| step[0].header.last_step;
        Ok(match &self.steps {
            Steps::All => timeline.steps().collect(),
            Steps::Last => self.last_step(locked, timeline, must_stand)?.into_iter().collect(),
            &Steps::From(first) => {
                require_step(timeline, first)?;
                timeline.steps().filter(|step| number(step) >= first).collect()
            }
            Steps::Only(ranges) => {
                for range in ranges {
                    if range.is_empty() {
                        let (first, last) = (range.start(), range.end());
                        return Err(CheckpointError::not_found(format_args!(
                            "there is no step from {first} to {last}"
                        )));
                    }
                    require_step(timeline, *range.start())?;
                    require_step(timeline, *range.end())?;
                }
                timeline.steps().filter(|step| ranges.iter().any(|range| range.contains(&number(step)))).collect()
            }
            Steps::Conversation(start) => {
                let id = conversation_named(timeline, start)?;
                timeline.steps().filter(|step| conversation_of(step) == Some(id)).collect()
            }
        })
    }

    fn last_step<'t>(
        &self,
        locked: &mut Locked<'_>,
        timeline: &'t Timeline,
        must_stand: bool,
    ) -> Result<Option<&'t [Operation]>, CheckpointError> {
        for step in timeline.steps().rev() {
            let counted: Vec<Operation> =
                step.iter().filter(|it| !must_stand || it.stands_for(&self.paths)).cloned().collect();
            let Some(shown) = Step::of(locked.log(), &counted)? else { continue };
            let stands = |path: &Path| !must_stand || counted.iter().any(|operation| operation.stands_at(path));
            let is_wanted = |path: &PathBuf| is_among(&self.paths, path) && stands(path);
            if self.paths.is_empty()
                || shown.files.iter().flat_map(|file| file.from.iter().chain([&file.path])).any(is_wanted)
            {
                return Ok(Some(step));
            }
        }
        Ok(None)
    }
}

fn conversation_of(step: &[Operation]) -> Option<&str> {
    step[0].header.call.as_ref()?.conversation.as_deref()
}

fn conversation_named<'t>(timeline: &'t Timeline, start: &str) -> Result<&'t str, CheckpointError> {
    let mut ids: Vec<&str> = timeline.steps().filter_map(conversation_of).filter(|id| id.starts_with(start)).collect();
    ids.sort_unstable();
    ids.dedup();
    let name = toolcrib_text::printable(start);
    match ids[..] {
        [id, ..] if id == start || (ids.len() == 1 && !start.is_empty()) => Ok(id),
        [] => Err(CheckpointError::not_found(format_args!("no step is of a conversation `{name}`"))),
        _ => Err(CheckpointError::not_found(format_args!("`{name}` starts the ids of {} conversations", ids.len()))),
    }
}

fn require_step(timeline: &Timeline, number: u64) -> Result<(), CheckpointError> {
    let mut numbers = timeline.steps().map(|step| step[0].header.last_step).peekable();
    let is_dropped = number > 0 && timeline.was_cut() && numbers.peek().is_some_and(|&oldest| number < oldest);
    if numbers.any(|it| it == number) {
        return Ok(());
    }
    let why = if is_dropped { ": it was dropped to keep the store in its limits" } else { "" };
    Err(CheckpointError::not_found(format_args!("there is no step {number}{why}")))
}
