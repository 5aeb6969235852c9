//! The little of a file that tells which definitions hold some of its lines.
//!
//! A search wants that for each file that it shows, and parsing them whole would take far longer than the search. So
//! indentation picks the paragraphs, and blanks what in them holds no wanted line. Only a parser can tell whether the
//! result stands alone.
//!
//! ```text
//! class Cart {              class Cart {
//!   void add() {              void add() {
//!     count++;
//!   }                         }
//!   int total() {             int total() {
//!     int sum = 0;
//!     return sum;   wanted      return sum;
//! ```

use std::ops::Range;

/// One unindented paragraph.
pub(crate) struct Excerpt {
    pub(crate) lines_before: usize,
    pub(crate) text: String,
}

/// `wanted` has numbers of lines, from 1 and in order.
pub(crate) fn around(text: &str, wanted: &[usize]) -> Vec<Excerpt> {
    let file = File { lines: lines_of(text), wanted };
    let mut excerpts = Vec::new();
    let mut end = 0;
    for place in wanted.iter().filter_map(|number| number.checked_sub(1)) {
        if (end..file.lines.len()).contains(&place) {
            let start = (0..=place).rfind(|&at| file.starts_paragraph(at)).unwrap_or(0);
            end = (place + 1..file.lines.len()).find(|&at| file.starts_paragraph(at)).unwrap_or(file.lines.len());
            excerpts.push(Excerpt { lines_before: start, text: file.thinned(start..end) });
        }
    }
    excerpts
}

/// With their endings. This is several times as quick as `split_inclusive`.
fn lines_of(text: &str) -> Vec<&str> {
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).chain([text.len()]);
    let lines = ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end]));
    lines.filter(|line| !line.is_empty()).collect()
}

struct File<'a> {
    lines: Vec<&'a str>,
    wanted: &'a [usize],
}

impl File<'_> {
    fn starts_paragraph(&self, at: usize) -> bool {
        let line = self.lines[at];
        // A label, as in `out:`, is unindented inside its function.
        let is_label = || line.trim_end().ends_with(':') && !line.contains(' ');
        let follows_blank = || at > 0 && self.lines[at - 1].trim().is_empty();
        line.starts_with(|c: char| c.is_alphabetic() || "/@".contains(c)) && follows_blank() && !is_label()
    }

    fn thinned(&self, paragraph: Range<usize>) -> String {
        let mut text = String::new();
        let mut previous = None;
        let mut at = paragraph.start;
        while at < paragraph.end {
            let spare = previous.map_or(0, |previous| self.spare_lines(previous, at..paragraph.end));
            if spare > 0 {
                text.extend(std::iter::repeat_n('\n', spare));
            } else {
                text.push_str(self.lines[at]);
                previous = indentation(self.lines[at]).map(|_| at).or(previous);
            }
            at += spare.max(1);
        }
        text
    }

    /// How many lines at the start of `rest` can go: the whole body that `previous` opens, or else one statement.
    fn spare_lines(&self, previous: usize, rest: Range<usize>) -> usize {
        let (before, line) = (self.lines[previous].trim(), self.lines[rest.start]);
        if (before.ends_with(['{', ':']) || before.starts_with("def ")) && rest.start == previous + 1 {
            let level = indentation(self.lines[previous]);
            let is_inside = |line: &&&str| indentation(line).is_none() || indentation(line) > level;
            let length = self.lines[rest.clone()].iter().take_while(is_inside).count();
            if !self.has_wanted(previous..rest.start + length) && pairs_up(&self.lines[rest.start..][..length]) {
                return length;
            }
        }
        let is_statement = before.ends_with([';', '{', '}']) && line.trim_end().ends_with(';');
        usize::from(is_statement && !self.has_wanted(rest.start..rest.start + 1) && pairs_up(&[line]))
    }

    fn has_wanted(&self, places: Range<usize>) -> bool {
        let next = self.wanted.partition_point(|number| *number <= places.start);
        self.wanted.get(next).is_some_and(|number| *number <= places.end)
    }
}

/// `None` for a blank line.
pub(crate) fn indentation(line: &str) -> Option<usize> {
    line.bytes().position(|byte| !byte.is_ascii_whitespace())
}

/// Whether the lines close the brackets, strings and comments that they open, and no others.
fn pairs_up(lines: &[&str]) -> bool {
    let (mut depth, mut is_quoted, mut last) = (0_usize, false, 0);
    for byte in lines.iter().flat_map(|line| line.bytes()) {
        match (last, byte) {
            (_, b'(' | b'[' | b'{') | (b'/', b'*') => depth += 1,
            (_, b')' | b']' | b'}') | (b'*', b'/') if depth == 0 => return false,
            (_, b')' | b']' | b'}') | (b'*', b'/') => depth -= 1,
            // A heredoc may go on, unindented.
            (b'<', b'<') => return false,
            (_, b'"' | b'`') => is_quoted = !is_quoted,
            _ => {}
        }
        last = byte;
    }
    depth == 0 && !is_quoted
}
