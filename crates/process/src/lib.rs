//! Starting processes, following them, and making sure that they end.
//!
//! A [`Launch`] says what to start. An [`Owner`] starts it in one of three ways: to its end with [`Owner::run`], as a
//! [`Child`] with pipes, or as a [`Running`] command that may have a terminal. A launch may name a [`Confinement`],
//! which is how a sandbox takes over the last step, the start of the [`Program`] itself.
//!
//! Every child leads a [`Session`] of its own, so it has no controlling terminal, and everything that it starts can be
//! found and ended with it. A daemon leaves that session, and is found only if its command bears a [`Mark`].
//!
//! A process is on two lists. Its owner can end it, and leave the other owners' processes alone. The [`Supervisor`]
//! that the owners share ends all of them, and keeps a watchdog that does so if this process is killed.
//!
//! The crate is for Unix. What only Linux can do is in the modules `members` and `mark`.

mod channel;
mod child;
mod exit;
mod launch;
mod mark;
mod members;
mod output;
mod owner;
mod running;
mod session;
mod spawn;
mod supervisor;
mod tail;
mod terminal;
#[cfg(test)]
mod tests;
mod watchdog;

pub use rustix::process::Pid;

pub use crate::child::Child;
pub use crate::exit::Exit;
pub use crate::launch::{Confinement, Launch, Stdin, shell};
pub use crate::mark::Mark;
pub use crate::output::Sink;
pub use crate::owner::Owner;
pub use crate::running::Running;
pub use crate::session::Session;
pub use crate::spawn::{DEFAULT_SIGNALS, Program, Streams, find_program};
pub use crate::supervisor::Supervisor;
pub use crate::tail::Tail;
