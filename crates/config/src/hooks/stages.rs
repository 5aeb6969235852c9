//! What a hook's answer does to a call, before the tool runs and after.

use std::collections::BTreeSet;
use std::path::PathBuf;

use parking_lot::{Mutex, MutexGuard};
use toolcrib_core::{
    Arguments, Content, Context, Diagnostic, DiagnosticKind, Effect, Hook, Review, Revision, Scope, State, ToolResult,
    async_trait, text,
};
use toolcrib_host::Actions;
use toolcrib_host::Launcher;

use super::item::{Item, written_files};
use super::protocol::{self, Answer};
use super::{CommandHook, Event};

/// Of one thing that a hook says.
const MAX_MESSAGE_CHARS: usize = 10_000;
const MAX_NAME_CHARS: usize = 80;
/// For the calls that one script makes.
const MAX_WAITING_NOTES: usize = 10;

pub(super) struct Runner {
    pub(super) hook: CommandHook,
    pub(super) launcher: Launcher,
    /// It would run an untrusted project's code, with no sandbox around it.
    pub(super) is_held_back: bool,
}

/// What hooks have for the model, until there is a result to put it in. A call keeps those of the hooks before it, and a
/// conversation those about calls whose result goes to another tool.
#[derive(Default)]
struct Notes(Mutex<Vec<String>>);

impl Notes {
    /// A hook runs twice if a later one rewrites the call, and need not be heard twice.
    fn add(&self, note: String) {
        let mut notes = self.lock();
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock()
    }
}

impl State for Notes {
    fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.lock())
    }
}

#[async_trait]
impl Hook for Runner {
    async fn revise(&self, arguments: &Arguments, effects: &[Effect], cx: &Context) -> Revision {
        let mut revision = Revision::default();
        if self.hook.event != Event::Before {
            return revision;
        }
        let refusal = |reason| Revision { arguments: None, review: Some(Review::Deny(reason)) };
        let items = self.hook.items(arguments, effects, cx);
        if items.is_empty() {
            return revision;
        }
        // While a person thinks over a question, what they change must not pass for the call's work.
        if cx.tool(&cx.spec().name).await.is_some_and(|tool| tool.is_auto_approved()) {
            self.join_step(cx).await;
        }
        let files = written_files(effects).into_iter().collect();
        let mut questions = Vec::new();
        for item in items {
            let answer = match self.consult(&item, &files, None, cx).await {
                Ok(answer) => answer,
                Err(failure) => return refusal(self.clause("failed, which refuses the call", &failure, cx)),
            };
            if let Some(objection) = &answer.objection {
                return refusal(self.clause("refused it", objection, cx));
            }
            if let Some(updated) = &answer.updated_input {
                let revised = revision.arguments.get_or_insert_with(|| arguments.json().clone());
                if let Err(field) = item.update(updated, revised) {
                    let why = format!("it changed `{field}`, which has no place in a call of this kind");
                    return refusal(self.clause("cannot be obeyed", &why, cx));
                }
            }
            questions.extend(answer.question.map(|question| self.clause("asks", &question, cx)));
            if let Some(note) = answer.for_model {
                cx.state::<Notes>(Scope::Call).add(self.note("says", &note));
            }
        }
        if !questions.is_empty() {
            revision.review = Some(Review::Ask(questions.join(", and ")));
        }
        revision
    }

    async fn after(&self, arguments: &Arguments, result: &mut ToolResult, cx: &Context) {
        let notes = if self.hook.event == Event::Before {
            cx.state::<Notes>(Scope::Call).take_notices()
        } else {
            self.answer_result(arguments, result, cx).await
        };
        if cx.is_nested() {
            let conversation = cx.state::<Notes>(Scope::Conversation);
            let mut waiting = conversation.lock();
            waiting.extend(notes);
            let surplus = waiting.len().saturating_sub(MAX_WAITING_NOTES);
            waiting.drain(..surplus);
        } else {
            result.output.content.extend(notes.into_iter().map(Content::Text));
        }
    }
}

/// Names a hook in an explanation. Its runner cannot, since those for after a call are registered backwards.
pub(super) struct Mention {
    pub(super) hook: CommandHook,
}

impl Hook for Mention {
    fn explain(&self, arguments: &Arguments, effects: &[Effect], cx: &Context) -> Option<String> {
        let CommandHook { event, program, origin, .. } = &self.hook;
        let origin = cx.workspace().shorten(origin);
        let would_run = !self.hook.items(arguments, effects, cx).is_empty();
        would_run.then(|| format!("{event}: `{program}` in {}", origin.display()))
    }
}

impl Runner {
    /// Runs a hook after a call, and gives what the model should hear.
    async fn answer_result(&self, arguments: &Arguments, result: &mut ToolResult, cx: &Context) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.follows(result, arguments, cx) {
            return notes;
        }
        let items = self.hook.items(arguments, cx.effects(), cx);
        if items.is_empty() {
            return notes;
        }
        self.join_step(cx).await;
        let files = written_files(cx.effects()).into_iter().chain(Actions::of(cx).edited_files()).collect();
        for item in items {
            let answer = match self.consult(&item, &files, Some(result), cx).await {
                Ok(answer) => answer,
                Err(failure) => {
                    notes.push(self.note("failed", &failure));
                    continue;
                }
            };
            if let Some(text) = answer.updated_output {
                result.output = text.into();
            }
            // Claude Code shows no model what a hook merely prints, and its hooks count on that.
            let printed = Some(answer.plain_output).filter(|_| !self.hook.is_imported());
            let said = [printed, answer.objection, answer.for_model].into_iter().flatten();
            notes.extend(said.filter(|text| !text.is_empty()).map(|text| self.note("says", &text)));
        }
        notes.dedup();
        notes.extend(self.adopt_changes(cx));
        notes
    }

    /// Has the history take what the hook changes for the call's work. An edit opens no step by itself.
    async fn join_step(&self, cx: &Context) {
        if !cx.spec().read_only {
            // If the call is cancelled here, no hook starts either.
            Actions::of(cx).open_step(None).await.ok();
        }
    }

    /// Whether a call that ended like this is one for the hook.
    fn follows(&self, result: &ToolResult, arguments: &Arguments, cx: &Context) -> bool {
        if self.hook.event == Event::AfterFailure {
            return result.is_error();
        }
        if !result.is_error() {
            return true;
        }
        // An edit that fails has changed nothing. Of any other batch, a part may have succeeded.
        let is_batch = || super::item::as_in_claude_code(arguments.json(), cx.effects(), cx).len() > 1;
        !cx.spec().edits_files && (!self.hook.is_imported() || is_batch())
    }

    /// Makes what the hook did to the call's files part of the call. The model has to know, or its next edit misses.
    fn adopt_changes(&self, cx: &Context) -> Option<String> {
        let changed = match Actions::of(cx).amend_edits() {
            Ok(changed) => changed,
            Err(error) => {
                self.report(format!("what the hook {} changed cannot be undone: {error}", self.name()), cx);
                return None;
            }
        };
        let names: Vec<_> = changed.iter().map(|file| cx.workspace().shorten(file).display().to_string()).collect();
        (!names.is_empty()).then(|| self.note("changed these files after the edit", &names.join(", ")))
    }

    /// An error is a failure of the hook that counts against the call.
    async fn consult(
        &self,
        item: &Item,
        files: &BTreeSet<PathBuf>,
        result: Option<&ToolResult>,
        cx: &Context,
    ) -> Result<Answer, String> {
        if self.is_held_back {
            let message = format!(
                "the hook {} does not run, because it may run the project's code outside a sandbox",
                self.name()
            );
            cx.report(
                Diagnostic::new(message)
                    .of_kind(DiagnosticKind::HeldBack)
                    .with_users_step("`toolcrib trust` changes that"),
            );
            // A guard that has not seen the call must not pass for one that let it through.
            return if self.hook.is_guard() {
                Err("the user has not trusted this project".into())
            } else {
                Ok(Answer::default())
            };
        }
        let request = protocol::request(self.hook.event, item, files, result, cx);
        if self.hook.is_detached {
            let (hook, workspace, launcher) = (self.hook.clone(), cx.workspace().clone(), self.launcher.clone());
            let (notes, start) = (cx.state::<Notes>(Scope::Conversation), self.note("objects to an earlier call", ""));
            tokio::spawn(async move {
                let answer =
                    hook.run(&request, &workspace, &launcher).await.and_then(|finished| protocol::answer(&finished));
                if let Some(objection) = answer.ok().and_then(|answer| answer.objection).filter(|_| hook.objects_later)
                {
                    notes.add(start + &text::clip(&objection, MAX_MESSAGE_CHARS));
                }
            });
            return Ok(Answer::default());
        }
        let ran = cx.untimed(self.hook.run(&request, cx.workspace(), &self.launcher)).await;
        let ran = ran.map_err(|_| "the call was stopped".to_owned())?;
        match ran.and_then(|finished| protocol::answer(&finished)) {
            Ok(answer) => {
                if let Some(message) = &answer.for_user {
                    let message = Diagnostic::new(text::clip(message, MAX_MESSAGE_CHARS));
                    cx.report(message.of_kind(DiagnosticKind::News));
                }
                Ok(answer)
            }
            Err(failure) if self.hook.fails_closed => Err(failure),
            Err(failure) => {
                let failure = text::clip(&failure, MAX_MESSAGE_CHARS);
                self.report(format!("the hook {} failed, and the call went ahead: {failure}", self.name()), cx);
                Ok(Answer::default())
            }
        }
    }

    fn report(&self, message: String, cx: &Context) {
        cx.report(Diagnostic::new(message).at(&self.hook.origin, None));
    }

    /// Only the start of its command, since the rest may hold a key that no model should see.
    fn name(&self) -> String {
        let line = self.hook.program.to_string();
        let words: Vec<&str> =
            line.split_whitespace().map(|word| word.split_inclusive('=').next().unwrap_or(word)).collect();
        let name = match words[..] {
            [first, second, _, ..] => format!("{first} {second} …"),
            _ => words.join(" "),
        };
        format!("`{}`", text::clip(&name, MAX_NAME_CHARS))
    }

    /// The reason for a denial or a question, to which the pipeline adds the full stop.
    fn clause(&self, verb: &str, message: &str, cx: &Context) -> String {
        let origin = cx.workspace().shorten(&self.hook.origin);
        let start = format!("the hook {} in {} {verb}", self.name(), origin.display());
        match message.trim().trim_end_matches('.') {
            "" => start,
            message => format!("{start}: {}", text::clip(message, MAX_MESSAGE_CHARS)),
        }
    }

    fn note(&self, verb: &str, message: &str) -> String {
        format!("The hook {} {verb}: {}", self.name(), text::clip(message, MAX_MESSAGE_CHARS))
    }
}
