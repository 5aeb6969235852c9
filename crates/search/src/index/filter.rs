//! What the index keeps of one file: a Bloom filter of its grams.
//!
//! A filter for each file is a third of the size of lists of files for each gram, and a changed file replaces only its own.

use std::io::{self, Read};

use memchr::memmem;

use super::grams::{Gram, Grams, LOOK_ALIKES};
use crate::file::HEAD_BYTES;

/// A fuller filter is smaller, and lets more files through that have no match.
const MAX_PERCENT_SET: usize = 35;
const MAX_WORDS: usize = 1 << 16;
/// A huge file may have few distinct words, and reading it in vain costs as much as a thousand others do.
const FILE_BYTES_FOR_A_WORD: u64 = 2048;

pub(super) enum Summary {
    Binary,
    Text(Filter),
    /// It is entered, and matches nothing itself.
    Folder,
    /// Nothing is known that would rule it out.
    Unfiltered,
}

/// One bit for each gram. Its length is a power of two.
pub(super) struct Filter(Box<[u64]>);

impl Filter {
    pub(super) fn bits(&self) -> usize {
        64 * self.0.len()
    }

    pub(super) fn for_each_set_bit(&self, mut visit: impl FnMut(usize)) {
        for (place, mut word) in self.0.iter().copied().enumerate() {
            while word != 0 {
                visit(64 * place + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }

    /// Lays the upper half over the lower for as long as the result is sparse enough.
    fn shrunk(mut words: &mut [u64], file_bytes: u64) -> Self {
        while words.len() as u64 > (file_bytes / FILE_BYTES_FOR_A_WORD).max(1) {
            let half = words.len() / 2;
            let set: u32 = (0..half).map(|low| (words[low] | words[half + low]).count_ones()).sum();
            if set as usize * 100 > half * 64 * MAX_PERCENT_SET {
                break;
            }
            (0..half).for_each(|low| words[low] |= words[half + low]);
            words = &mut words[..half];
        }
        Self(Box::from(&*words))
    }
}

fn place(gram: Gram, words: usize) -> (usize, u64) {
    ((gram as usize >> 6) & (words - 1), 1 << (gram & 63))
}

impl Summary {
    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Text(Filter(words)) => size_of_val::<[u64]>(words),
            Self::Binary | Self::Folder | Self::Unfiltered => 0,
        }
    }
}

/// Reads files as a search does, with one set of buffers.
#[derive(Default)]
pub(super) struct Summarizer {
    head: Vec<u8>,
    piece: Vec<u8>,
    words: Vec<u64>,
}

impl Summarizer {
    pub(super) fn summarize(&mut self, mut file: impl Read, size: u64) -> io::Result<Summary> {
        self.head.clear();
        (&mut file).take(HEAD_BYTES as u64).read_to_end(&mut self.head)?;
        if toolcrib_content::is_binary(&self.head) {
            return Ok(Summary::Binary);
        }
        let length = (size.min(8 * MAX_WORDS as u64) as usize / 8).next_power_of_two();
        self.words.clear();
        self.words.resize(length, 0);

        let mut text = toolcrib_content::decoded(Read::chain(&self.head[..], file));
        let mut grams = Grams::default();
        self.piece.clear();
        loop {
            // The end of the last piece stays, for a letter that lies across two.
            let kept = self.piece.len().min(2);
            self.piece.drain(..self.piece.len() - kept);
            if (&mut text).take(HEAD_BYTES as u64).read_to_end(&mut self.piece)? == 0 {
                return Ok(Summary::Text(Filter::shrunk(&mut self.words, size)));
            }
            if has_look_alike(&self.piece) {
                return Ok(Summary::Unfiltered);
            }
            let words = &mut self.words[..];
            grams.push(&self.piece[kept..], |gram| {
                let (word, bit) = place(gram, words.len());
                words[word] |= bit;
            });
        }
    }
}

fn has_look_alike(text: &[u8]) -> bool {
    let has = |letter: char| memmem::find(text, letter.encode_utf8(&mut [0; 4]).as_bytes()).is_some();
    !text.is_ascii() && LOOK_ALIKES.iter().any(|&(letter, _)| has(letter))
}
