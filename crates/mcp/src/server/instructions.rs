//! What a server itself has to tell its clients' models.

use std::sync::Arc;

use parking_lot::Mutex;

type Addendum = Box<dyn FnOnce() -> Option<String> + Send>;

/// Clones share the addendum, so it is told once.
#[derive(Clone, Default)]
pub(super) struct Instructions {
    pub(super) text: Option<String>,
    addendum: Arc<Mutex<Option<Addendum>>>,
}

impl Instructions {
    pub(super) fn set_addendum(&self, addendum: Addendum) {
        *self.addendum.lock() = Some(addendum);
    }

    pub(super) async fn take_addendum(&self) -> Option<String> {
        let addendum = self.addendum.lock().take()?;
        tokio::task::spawn_blocking(addendum).await.ok()?
    }
}
