//! A stand-in for the user, for testing tools and policies.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use crate::{Approval, ApprovalRequest, Approver, Asker, Question, ToolError};

/// An [`Approver`] and [`Asker`] that follows a script, and refuses once that runs out. Clones share the script.
#[derive(Clone, Debug, Default)]
pub struct ScriptedUser(Arc<Mutex<Script>>);

#[derive(Debug, Default)]
struct Script {
    approvals: VecDeque<Approval>,
    answers: VecDeque<String>,
    requests: Vec<ApprovalRequest>,
}

impl ScriptedUser {
    /// Adds the reply to the next request for approval.
    #[must_use]
    pub fn approval(self, approval: Approval) -> Self {
        self.0.lock().approvals.push_back(approval);
        self
    }

    /// Adds the answer to the next question.
    #[must_use]
    pub fn answer(self, answer: impl Into<String>) -> Self {
        self.0.lock().answers.push_back(answer.into());
        self
    }

    /// The requests for approval so far.
    pub fn requests(&self) -> Vec<ApprovalRequest> {
        self.0.lock().requests.clone()
    }
}

#[async_trait]
impl Approver for ScriptedUser {
    async fn approve(&self, request: &ApprovalRequest) -> Approval {
        let mut script = self.0.lock();
        script.requests.push(request.clone());
        script.approvals.pop_front().unwrap_or(Approval::Deny(None))
    }
}

#[async_trait]
impl Asker for ScriptedUser {
    async fn ask(&self, _question: &Question) -> Result<String, ToolError> {
        self.0.lock().answers.pop_front().ok_or_else(|| ToolError::failed("The user gave no answer."))
    }
}
