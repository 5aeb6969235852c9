//! Working through many files on all cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, thread};

const MAX_THREADS: usize = 8;
const ITEMS_IN_A_TURN: usize = 32;

/// Shares the items out in turns. Each thread calls `work` once, with the items that fall to it and their places.
///
/// It gives what each thread gave. After an error, the others get no more turns. All have ended when it returns.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&mut dyn Iterator<Item = (usize, &T)>) -> io::Result<R> + Sync,
) -> io::Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let take_turn = || {
        let start = next.fetch_add(ITEMS_IN_A_TURN, Ordering::Relaxed);
        (start < items.len()).then(|| (start..).zip(&items[start..]).take(ITEMS_IN_A_TURN))
    };
    let run = || {
        let outcome = work(&mut std::iter::from_fn(take_turn).flatten());
        outcome.inspect_err(|_| next.store(items.len(), Ordering::Relaxed))
    };
    let threads = match items.len() / ITEMS_IN_A_TURN {
        // Asking for the number of cores reads several files.
        0 | 1 => 1,
        turns => thread::available_parallelism().map_or(1, usize::from).min(turns).min(MAX_THREADS),
    };
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, run).ok();
        let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
        let own = run();
        let others = helpers.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        [own].into_iter().chain(others).collect()
    })
}
