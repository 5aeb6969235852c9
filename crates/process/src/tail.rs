//! The last words of a long-lived process.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::sync::SetOnce;

const MAX_LINES: usize = 12;
/// A longer line is taken in pieces.
const MAX_LINE_BYTES: u64 = 2000;
/// A process that has ended may have left a child that holds the stream open.
const PATIENCE: Duration = Duration::from_millis(300);

/// Reads a stream to its end, so that the writer never blocks, and keeps the last lines. Cloning is cheap.
#[derive(Clone, Debug, Default)]
pub struct Tail(Arc<(Mutex<VecDeque<String>>, SetOnce<()>)>);

impl Tail {
    /// Starts reading. Each line is also given to `listener`.
    pub fn of(stream: impl AsyncRead + Send + Unpin + 'static, listener: impl Fn(&str) + Send + 'static) -> Self {
        let tail = Self::default();
        let shared = tail.0.clone();
        tokio::spawn(async move {
            let (mut stream, mut line) = (BufReader::new(stream), Vec::new());
            while (&mut stream).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await.is_ok_and(|length| length > 0) {
                // The pieces of a long line stay joined, so that a secret in it can still be found and hidden.
                let is_whole = line.ends_with(b"\n");
                let text = String::from_utf8_lossy(if is_whole { line.trim_ascii_end() } else { &line }).into_owned();
                line.clear();
                listener(&text);
                let mut lines = shared.0.lock();
                lines.extend((!text.is_empty()).then(|| text + if is_whole { "\n" } else { "" }));
                if lines.len() > MAX_LINES {
                    lines.pop_front();
                }
            }
            shared.1.set(()).ok();
        });
        tail
    }

    /// The last lines, after a short wait for the end of the stream.
    pub async fn last_words(&self) -> String {
        tokio::time::timeout(PATIENCE, self.0.1.wait()).await.ok();
        Vec::from(self.0.0.lock().clone()).concat().trim_end().to_owned()
    }
}
