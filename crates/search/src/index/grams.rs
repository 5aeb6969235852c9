//! Grams: the short pieces of words by which the index knows a file.
//!
//! A gram is three or six bytes of one word, in lower case. Three let a short word be looked up, and six are rare enough
//! to tell files apart. Punctuation and white space are left out: they would double the index, and every file has them.

/// Finds the grams of a text that comes in pieces.
#[derive(Clone, Default)]
pub(super) struct Grams {
    /// The last bytes, the latest lowest.
    recent: u64,
    word_length: usize,
}

/// The hash of a gram. Any number of its low bits is a hash too.
pub(super) type Gram = u32;

/// Each byte in lower case, or 0 if it is in no word.
static FOLDED: [u8; 256] = {
    let mut table = [0; 256];
    let mut place = 0;
    while place < table.len() {
        let byte = place as u8;
        if byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii() {
            table[place] = byte.to_ascii_lowercase();
        }
        place += 1;
    }
    table
};

/// The only letters outside ASCII that match one inside it when case is ignored: the Kelvin sign and the long s.
pub(super) const LOOK_ALIKES: [(char, u8); 2] = [('\u{212a}', b'k'), ('\u{17f}', b's')];

impl Grams {
    pub(super) fn push(&mut self, text: &[u8], mut found: impl FnMut(Gram)) {
        let (mut recent, mut word_length) = (self.recent, self.word_length);
        for &byte in text {
            let folded = FOLDED[usize::from(byte)];
            if folded == 0 {
                word_length = 0;
                continue;
            }
            recent = recent << 8 | u64::from(folded);
            word_length += 1;
            if word_length >= 3 {
                found(hash(recent & 0xff_ffff));
            }
            if word_length >= 6 {
                found(hash(recent & 0xffff_ffff_ffff));
            }
        }
        *self = Self { recent, word_length };
    }
}

fn hash(bytes: u64) -> Gram {
    let product = u128::from(bytes) * 0x9e37_79b9_7f4a_7c15;
    (((product >> 64) as u64 ^ product as u64) >> 32) as Gram
}

#[cfg(test)]
mod tests {
    use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

    use super::LOOK_ALIKES;

    #[test]
    fn the_list_of_look_alikes_is_whole() {
        let mut class = ClassUnicode::new([ClassUnicodeRange::new('\0', '\x7f')]);
        class.case_fold_simple();
        let others: Vec<char> = class.iter().skip(1).flat_map(|range| range.start()..=range.end()).collect();
        assert_eq!(others, [LOOK_ALIKES[1].0, LOOK_ALIKES[0].0]);
    }
}
