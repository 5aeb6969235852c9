//! What policy has seen of one call, and said to it.

use std::collections::HashSet;
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::effect::ExactEffect;
use crate::{Arguments, Decision, Effect};

#[derive(Default)]
pub(crate) struct Ledger {
    pub(super) arguments: OnceLock<Arguments>,
    /// The tool's own effects, unless they were denied.
    pub(crate) declared: OnceLock<Vec<Effect>>,
    pub(super) history: Mutex<History>,
}

#[derive(Default)]
pub(super) struct History {
    /// In the order in which they came up, the refused ones too.
    pub(super) effects: Vec<Effect>,
    /// The strictest so far.
    pub(super) decision: Option<Decision>,
    pub(super) admitted: HashSet<ExactEffect>,
    /// Declared effects that may be something else each time. Each was admitted for one use.
    pub(super) admitted_once: Vec<ExactEffect>,
    /// The call declared no effects and was let through, so it was let through as a whole.
    pub(super) is_admitted_whole: bool,
}

impl History {
    pub(super) fn note(&mut self, decision: &Decision) {
        if self.decision.as_ref().is_none_or(|earlier| earlier.verdict < decision.verdict) {
            self.decision = Some(decision.clone());
        }
    }

    /// Whether the effect has been let through already. One that was let through for one use is used up.
    pub(super) fn claim(&mut self, effect: &Effect) -> bool {
        let exact = ExactEffect(effect.clone());
        if let Some(place) = self.admitted_once.iter().position(|admitted| *admitted == exact) {
            self.admitted_once.swap_remove(place);
            return true;
        }
        self.admitted.contains(&exact)
    }
}
