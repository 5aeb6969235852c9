//! Values that tools keep for a call, a conversation or a toolset.
//!
//! They are found by type, so this crate need not know what they are. It is how a tool reaches the host, and how a
//! conversation comes to own its jobs.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::join_all;
use parking_lot::Mutex;

/// A value that tools share, through [`Context::state`](crate::Context::state). A scope has one value of each type.
///
/// It must not hold a `Context` or a `Caller`, which would keep its own scope alive.
///
/// ```
/// use std::sync::atomic::{AtomicU32, Ordering};
/// use toolcrib_core::{Scope, State, tool};
///
/// #[derive(Default)]
/// struct Counter(AtomicU32);
///
/// impl State for Counter {}
///
/// let count = tool("count", "Count this conversation's calls.").run(|_: serde_json::Value, cx| async move {
///     let counter = cx.state::<Counter>(Scope::Conversation);
///     Ok(counter.0.fetch_add(1, Ordering::Relaxed) + 1)
/// });
/// ```
#[async_trait]
pub trait State: Any + Send + Sync {
    /// Ends what the value holds. A call awaits it for its own state, after its hooks. [`Caller::end`](crate::Caller::end)
    /// does for a conversation's, and [`Toolset::shutdown`](crate::Toolset::shutdown) for a toolset's. A scope that ends
    /// otherwise only drops it.
    async fn end(&self) {}

    /// For a call's or a conversation's state: news for the model, such as the end of a job. It must be quick.
    ///
    /// A call's ends its own result. A conversation's becomes a block of the next result, whichever tool that is from.
    /// Hooks see neither.
    fn take_notices(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Who shares a [`State`], and so how long it lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// The stages of one call.
    Call,
    /// The calls of one [`Caller`](crate::Caller) and its clones.
    Conversation,
    /// All calls of a toolset.
    Toolset,
}

/// The values of one scope. There are only a few, so a list will do.
#[derive(Default)]
pub(crate) struct States(Mutex<Vec<Arc<dyn State>>>);

impl States {
    pub(crate) fn get<T: State + Default>(&self) -> Arc<T> {
        let mut values = self.0.lock();
        for value in values.iter() {
            let value: Arc<dyn Any + Send + Sync> = value.clone();
            if let Ok(found) = value.downcast() {
                return found;
            }
        }
        let new = Arc::new(T::default());
        values.push(new.clone());
        new
    }

    pub(crate) fn take_notices(&self) -> Vec<String> {
        let values = self.0.lock().clone();
        values.iter().flat_map(|value| value.take_notices()).collect()
    }

    /// The values stay, so a call that is still ending finds what has ended and does not start afresh.
    pub(crate) async fn end(&self) {
        let values = self.0.lock().clone();
        join_all(values.iter().map(|value| value.end())).await;
    }
}
