//! What a model did while you were away.
//!
//! The history knows what changed, and the audit log knows what was run, refused and contacted. A [`Review`] joins the two
//! for one [`Subject`], and stores nothing of its own. It displays as one screen of text, serializes as JSON, and
//! [becomes a page](Review::to_html).
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use toolcrib_core::Secrets;
//! use toolcrib_host::{AuditLog, Checkpoints};
//! use toolcrib_review::{Review, Subject};
//!
//! let (checkpoints, log) = (Checkpoints::new("state", "app"), AuditLog::new("state/log"));
//! let review = Review::of(&Subject::Latest, &checkpoints, &log, &Secrets::of_project("app"))?;
//! if review.checks.iter().any(|check| check.command.exit_code != Some(0)) {
//!     std::fs::write("review.html", review.to_html())?;
//! }
//! # Ok(()) }
//! ```
//!
//! | Module | Its job |
//! |---|---|
//! | `review`, `subject` | Choosing the steps and the calls, and gathering the rest |
//! | `commands`, `programs` | Each command with its ending, and which of them test, build or publish |
//! | `findings`, `paths`, `test_cases` | What deserves a look |
//! | `text`, `html` | Showing it |

mod commands;
mod error;
mod findings;
mod html;
mod paths;
mod programs;
mod review;
mod subject;
mod test_cases;
mod text;

pub use crate::commands::{Check, LoggedCommand};
pub use crate::error::ReviewError;
pub use crate::findings::{Finding, FindingKind};
pub use crate::review::Review;
pub use crate::subject::{Subject, short_id};

/// The log's times have a fraction and the history's have none. Without it they compare as text.
fn to_the_second(time: &str) -> &str {
    time.split(['.', 'Z']).next().unwrap_or_default()
}
