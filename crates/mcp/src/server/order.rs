//! The order of the calls on one connection.
//!
//! A client may send several calls without waiting, and means each to see the edits before it. So a call waits for the
//! edits that arrived earlier, and for nothing else. rmcp gives each request a task of its own, where the order is
//! lost. The place is therefore taken as the message arrives, and travels with it. However the request ends, dropping
//! it frees the place.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, GetExtensions, JsonRpcMessage};
use toolcrib_core::{CancellationToken, Toolset};

pub(super) struct Queue {
    toolset: Toolset,
    line: Arc<Mutex<Line>>,
}

#[derive(Default)]
struct Line {
    arrivals: u64,
    /// By arrival: the edit whose turn it is, then all that wait.
    calls: BTreeMap<u64, Waiter>,
}

struct Waiter {
    is_edit: bool,
    turn: CancellationToken,
}

/// A call's place in the queue. A call that neither waits nor is waited for has none.
pub(super) struct Place {
    line: Arc<Mutex<Line>>,
    arrival: u64,
    pub(super) is_edit: bool,
    /// Fires when the earlier edits have ended.
    pub(super) turn: CancellationToken,
}

impl Queue {
    pub(super) fn new(toolset: Toolset) -> Self {
        Self { toolset, line: Arc::default() }
    }

    /// If `message` is a call that needs one, puts an `Arc<Place>` in its extensions.
    pub(super) fn admit(&self, message: &mut ClientJsonRpcMessage) {
        let JsonRpcMessage::Request(message) = message else { return };
        let ClientRequest::CallToolRequest(call) = &message.request else { return };
        // No source is asked, because the edits that follow would have to wait for its answer.
        let is_edit = self.toolset.registered(&call.params.name).is_some_and(|spec| spec.edits_files);
        // A suspended call has had its turn, and may hold a file that an edit waits for.
        let is_resumed = call.params.request_state.is_some();
        if is_resumed && !is_edit {
            return;
        }
        if let Some(place) = self.join(is_edit) {
            message.request.extensions_mut().insert(Arc::new(place));
        }
    }

    fn join(&self, is_edit: bool) -> Option<Place> {
        let mut line = self.line.lock();
        if line.calls.is_empty() && !is_edit {
            return None;
        }
        line.arrivals += 1;
        let arrival = line.arrivals;
        let turn = CancellationToken::new();
        line.calls.insert(arrival, Waiter { is_edit, turn: turn.clone() });
        line.advance();
        Some(Place { line: self.line.clone(), arrival, is_edit, turn })
    }
}

impl Line {
    /// Lets the calls go, up to and including the first edit. Only that one stays in the line.
    fn advance(&mut self) {
        while let Some(first) = self.calls.first_entry() {
            first.get().turn.cancel();
            if first.get().is_edit {
                return;
            }
            first.remove();
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut line = self.line.lock();
        line.calls.remove(&self.arrival);
        line.advance();
    }
}
