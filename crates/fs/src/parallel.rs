//! Working through many files on all cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, thread};

const MAX_THREADS: usize = 8;
/// For work that takes only a few system calls an item.
pub const QUICK_ITEMS_IN_A_TURN: usize = 32;

/// Shares the items out, so many in a `turn`. Each thread calls `work` once, with the items that fall to it and their places.
///
/// It gives what each thread gave. After an error, the others get no more turns. All have ended when it returns.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    turn: usize,
    work: impl Fn(&mut dyn Iterator<Item = (usize, &T)>) -> io::Result<R> + Sync,
) -> io::Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let take_turn = || {
        let start = next.fetch_add(turn, Ordering::Relaxed);
        (start < items.len()).then(|| (start..).zip(&items[start..]).take(turn))
    };
    let run = || {
        let outcome = work(&mut std::iter::from_fn(take_turn).flatten());
        outcome.inspect_err(|_| next.store(items.len(), Ordering::Relaxed))
    };
    let threads = match items.len() / turn {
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

/// The same for work that needs nothing of its own in each thread. The outcomes are in the order of the items.
pub fn map_in_parallel<T: Sync, R: Send>(
    items: &[T],
    turn: usize,
    work: impl Fn(&T) -> io::Result<R> + Sync,
) -> io::Result<Vec<R>> {
    let parts = in_parallel(items, turn, |share| {
        share.map(|(place, item)| Ok((place, work(item)?))).collect::<io::Result<Vec<_>>>()
    })?;
    let mut outcomes: Vec<_> = parts.into_iter().flatten().collect();
    outcomes.sort_by_key(|(place, _)| *place);
    Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
}
