//! Calls that wait for a person on the stateless protocol, where a server cannot send requests.
//!
//! The request is answered with the form and a random `requestState`, while the call itself stays suspended here. The
//! client's retry hands it the answer. A state works once, so no retry can run anything a second time.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{CallToolRequestParams, ElicitResult, InputRequest, InputRequiredResult};
use serde::Deserialize;
use tokio::sync::oneshot;
use uuid::Uuid;

use super::call::Call;
use super::elicitation::Elicitation;

/// How long a call waits for the retry before it is cancelled.
const LIFETIME: Duration = Duration::from_secs(30 * 60);
/// With more calls waiting, the oldest is cancelled: it is the likeliest to have been abandoned.
const MAX_SUSPENDED: usize = 256;
/// The name of the one entry in `inputRequests` and `inputResponses`.
const INPUT_KEY: &str = "user";

/// Tells whether a retry repeats the tool and arguments of the call that it resumes.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Fingerprint(u64);

impl Fingerprint {
    pub(super) fn of(params: &CallToolRequestParams) -> Self {
        let mut hasher = DefaultHasher::new();
        (&params.name, params.arguments.as_ref().filter(|arguments| !arguments.is_empty())).hash(&mut hasher);
        Self(hasher.finish())
    }
}

struct SuspendedCall {
    state: String,
    fingerprint: Fingerprint,
    call: Call,
    elicitation: Elicitation,
    /// Dropping it stops the timer.
    _expiry: oneshot::Sender<()>,
}

/// The waiting calls, oldest first.
#[derive(Clone, Default)]
pub(super) struct SuspendedCalls(Arc<Mutex<VecDeque<SuspendedCall>>>);

impl SuspendedCalls {
    /// Keeps `call`, and gives the result that asks the client to come back with an answer.
    pub(super) fn suspend(
        &self,
        call: Call,
        elicitation: Elicitation,
        fingerprint: Fingerprint,
    ) -> InputRequiredResult {
        let state = Uuid::new_v4().simple().to_string();
        let requests = [(INPUT_KEY.to_owned(), InputRequest::Elicitation(elicitation.request()))];
        let calls = Arc::downgrade(&self.0);
        let expired = state.clone();
        let (expiry, resumed) = oneshot::channel();
        tokio::spawn(async move {
            if tokio::time::timeout(LIFETIME, resumed).await.is_err()
                && let Some(calls) = calls.upgrade()
            {
                calls.lock().retain(|waiting| waiting.state != expired);
            }
        });
        let mut calls = self.0.lock();
        if calls.len() == MAX_SUSPENDED {
            calls.pop_front();
        }
        calls.push_back(SuspendedCall { state: state.clone(), fingerprint, call, elicitation, _expiry: expiry });
        InputRequiredResult::new(Some(requests.into()), Some(state))
    }

    /// Takes the call that `retry` resumes, and gives it the answer. Without an answer, the call asks again.
    pub(super) fn resume(&self, state: &str, retry: &CallToolRequestParams) -> Result<Call, ErrorData> {
        let SuspendedCall { mut call, elicitation, .. } = self.take(state, Fingerprint::of(retry))?;
        let response = retry.input_responses.as_ref().and_then(|responses| responses.get(INPUT_KEY));
        match response.and_then(|response| ElicitResult::deserialize(response).ok()) {
            Some(result) => elicitation.answer(result),
            None => call.ask_again(elicitation),
        }
        Ok(call)
    }

    fn take(&self, state: &str, fingerprint: Fingerprint) -> Result<SuspendedCall, ErrorData> {
        let mut calls = self.0.lock();
        let unknown = || {
            let message = "This requestState is unknown, used or expired. To start again, call the tool without it.";
            ErrorData::invalid_params(message, None)
        };
        let place = calls.iter().position(|waiting| waiting.state == state).ok_or_else(unknown)?;
        if calls[place].fingerprint != fingerprint {
            let message = "This requestState belongs to another call. Retry with the same tool and arguments.";
            return Err(ErrorData::invalid_params(message, None));
        }
        calls.remove(place).ok_or_else(unknown)
    }
}
