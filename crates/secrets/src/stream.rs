//! Masking output that comes in pieces.

use crate::Secrets;
use crate::finder::splice;

/// Masks a stream, wherever its pieces are cut. [`Secrets::stream`] makes one.
///
/// It holds back an end that may be the start of a secret. That may as well be a prompt, so [`flush`](Self::flush) it
/// when the program falls silent.
#[derive(Debug)]
pub struct MaskedStream {
    secrets: Secrets,
    hides_assignments: bool,
    held: Vec<u8>,
}

impl Secrets {
    /// Masks a command's output. A short value is masked too where it follows its name as it does in its file.
    pub fn stream(&self) -> MaskedStream {
        MaskedStream { secrets: self.clone(), hides_assignments: true, held: Vec::new() }
    }
}

impl MaskedStream {
    /// For output that is known to show no `.env` file: a line such as `PASSWORD=postgres` is then another file's, and stays.
    #[must_use]
    pub fn of_other_files(self) -> Self {
        Self { hides_assignments: false, ..self }
    }

    /// Takes the next piece, and gives all that is safe to show so far.
    pub fn push(&mut self, piece: &[u8]) -> Vec<u8> {
        // The program may have just written a `.env` file.
        self.secrets.refresh();
        self.held.extend_from_slice(piece);
        let finder = self.secrets.finder(self.hides_assignments);
        let unfinished = finder.unfinished_start(&self.held);
        let mut places = finder.find(&self.held);
        places.retain(|(place, _)| place.start < unfinished);
        let end = places.last().map_or(0, |(place, _)| place.end).max(unfinished);
        let masked = splice(&self.held[..end], &places);
        self.held.drain(..end);
        masked
    }

    /// Whether [`flush`](Self::flush) would give anything.
    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Gives what was held back.
    pub fn flush(&mut self) -> Vec<u8> {
        let held = std::mem::take(&mut self.held);
        splice(&held, &self.secrets.finder(self.hides_assignments).find(&held))
    }
}
