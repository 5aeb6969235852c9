//! What a person has approved for the rest of one conversation.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use parking_lot::Mutex;

use super::wider::WiderRule;
use crate::effect::ExactEffect;
use crate::{Decision, Effect};

/// What an "always" is remembered by. A path counts as where it leads, however it was written.
#[derive(PartialEq, Eq, Hash)]
enum Subject {
    /// A call that has no effects.
    Call,
    Read(PathBuf),
    Write(PathBuf),
    /// Any input to one running command.
    Input(String),
    Other(ExactEffect),
    /// A hook's question, with the arguments that it was about.
    Review(String),
}

impl Subject {
    fn of(effect: &Effect) -> Self {
        match effect {
            Effect::Read(path) => Self::Read(path.real().to_owned()),
            Effect::Write(path) => Self::Write(path.real().to_owned()),
            Effect::Exec(command) if command.facts.is_input => Self::Input(command.facts.input_hash.clone()),
            other => Self::Other(ExactEffect(other.clone())),
        }
    }

    /// What a question is about besides its effects.
    fn besides_effects(decision: &Decision) -> Vec<Self> {
        if decision.in_question.is_empty() && decision.hook_questions.is_empty() {
            return vec![Self::Call];
        }
        decision.hook_questions.iter().cloned().map(Self::Review).collect()
    }
}

#[derive(Default)]
pub(crate) struct Approvals(Mutex<Approved>);

#[derive(Default)]
struct Approved {
    /// Each is for one tool.
    always: HashSet<(String, Subject)>,
    /// Each is for all tools, and answers only the `ask` rules that it was given for.
    rules: Vec<(WiderRule, BTreeSet<usize>)>,
}

impl Approvals {
    pub(super) fn cover(&self, tool: &str, decision: &Decision) -> bool {
        let approved = self.0.lock();
        let is_always = |subject| approved.always.contains(&(tool.to_owned(), subject));
        let is_covered = |effect| is_always(Subject::of(effect)) || approved.has_rule_for(effect, decision);
        decision.in_question.iter().all(is_covered) && Subject::besides_effects(decision).into_iter().all(is_always)
    }

    /// What is computed when it runs may be something else next time, so that is never remembered.
    pub(super) fn remember(&self, tool: &str, decision: &Decision) {
        let repeatable = decision.in_question.iter().filter(|effect| effect.is_repeatable());
        let subjects = repeatable.map(Subject::of).chain(Subject::besides_effects(decision));
        self.0.lock().always.extend(subjects.map(|subject| (tool.to_owned(), subject)));
    }

    pub(super) fn remember_rule(&self, rule: WiderRule, decision: &Decision) {
        self.0.lock().rules.push((rule, decision.ask_rules.clone().unwrap_or_default()));
    }
}

impl Approved {
    fn has_rule_for(&self, effect: &Effect, decision: &Decision) -> bool {
        let Some(asking) = &decision.ask_rules else { return false };
        self.rules
            .iter()
            .any(|(rule, answered)| asking.is_subset(answered) && rule.covers(effect, &decision.in_question))
    }
}
