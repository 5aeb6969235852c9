//! The bridge in the toolset that is served, if it has one.

use std::collections::BTreeSet;

use rmcp::ErrorData;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolcrib_core::Caller;

use crate::relay::Relay;
use crate::typed;

#[cfg(feature = "bridge")]
pub(super) fn relay_of(caller: &Caller) -> Option<&dyn Relay> {
    caller.toolset().plugin::<crate::bridge::Bridge>()?.relay()
}

#[cfg(not(feature = "bridge"))]
pub(super) fn relay_of(_caller: &Caller) -> Option<&dyn Relay> {
    None
}

/// The bridged servers whose instructions a client is still due, by their places.
///
/// A server gives them in its handshake. A client asks only once, so what it has missed is handed over later.
#[derive(Default)]
pub(super) struct DueInstructions(BTreeSet<usize>);

impl DueInstructions {
    pub(super) fn all(relay: &dyn Relay) -> Self {
        Self((0..relay.instructions().len()).collect())
    }

    /// Those of the servers that have started by now.
    pub(super) fn take(&mut self, caller: &Caller) -> Vec<String> {
        let Some(relay) = relay_of(caller).filter(|_| !self.0.is_empty()) else { return Vec::new() };
        let known = relay.instructions().into_iter().enumerate().filter_map(|(place, text)| Some((place, text?)));
        known
            .filter(|(place, text)| self.0.remove(place) && !text.is_empty())
            .map(|(_, text)| caller.masked(&text))
            .collect()
    }
}

/// What a bridged server gives outside of a call passes no pipeline, so it is masked here.
pub(super) fn masked<T: DeserializeOwned>(answer: Result<Value, ErrorData>, caller: &Caller) -> Result<T, ErrorData> {
    let secrets = caller.toolset().secrets();
    secrets.refresh();
    let mut answer = answer.map_err(|error| ErrorData::new(error.code, caller.masked(&error.message), None))?;
    secrets.mask_json(&mut answer);
    typed(answer)
}
