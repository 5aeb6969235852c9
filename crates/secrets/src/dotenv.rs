//! The names and the syntax of `.env` files.
//!
//! They are read as Node's dotenv reads them, and not as a shell would: `$`, spaces and most backslashes are plain text,
//! so a password does not change on the way. A bad line costs only itself.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

/// A file with one of these in its name holds placeholders, and is meant to be shared.
const TEMPLATE_WORDS: [&str; 7] = ["example", "sample", "template", "dist", "tpl", "tmpl", "schema"];
/// As in `.env.d.ts`.
const CODE_EXTENSIONS: [&str; 7] = ["ts", "js", "mjs", "cjs", "py", "md", "json"];

/// A quote that is not closed within this is plain text, so that a file of such lines takes no time.
const MAX_QUOTED_BYTES: usize = 64 << 10;

/// One `NAME=value`. Its places are offsets in the text.
pub(crate) struct Assignment<'a> {
    pub(crate) name: &'a str,
    /// With its escapes resolved.
    pub(crate) value: String,
    pub(crate) name_start: usize,
    /// The value as it is written, without its quotes.
    pub(crate) written: Range<usize>,
    /// The end of its last line.
    pub(crate) end: usize,
}

/// Whether a file of this name holds real variables: `.env`, `.env.local` or `prod.env`, but not `.env.example`.
pub fn is_env_file(path: &Path) -> bool {
    let name = lowercase_name(path);
    has_env_name(&name) && !has_template_word(&name)
}

pub(crate) fn is_template(path: &Path) -> bool {
    let name = lowercase_name(path);
    has_env_name(&name) && has_template_word(&name)
}

fn lowercase_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

fn has_env_name(name: &str) -> bool {
    let is_code = name.rsplit('.').next().is_some_and(|extension| CODE_EXTENSIONS.contains(&extension));
    let has_env_start = name.strip_prefix(".env").is_some_and(|rest| rest.starts_with(['.', '-', '_', '~']));
    !is_code && (has_env_start || name.ends_with(".env") || matches!(name, ".envrc" | ".dev.vars" | ".flaskenv"))
}

fn has_template_word(name: &str) -> bool {
    name.split(['.', '-', '_']).any(|word| TEMPLATE_WORDS.contains(&word))
}

/// The variables, and the numbers of the bad lines.
pub fn parse(text: &str) -> (BTreeMap<String, String>, Vec<usize>) {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut variables = BTreeMap::new();
    let mut bad_lines = Vec::new();
    let (mut start, mut number) = (0, 1);
    while start < text.len() {
        let mut end = line_end(&text, start);
        let line = text[start..end].trim();
        match assignment_at(&text, start) {
            Some(assignment) if !assignment.value.contains('\0') => {
                end = assignment.end;
                variables.insert(assignment.name.to_owned(), assignment.value);
            }
            _ if line.is_empty() || line.starts_with('#') => {}
            _ => bad_lines.push(number),
        }
        number += 1 + text[start..end].matches('\n').count();
        start = end + 1;
    }
    (variables, bad_lines)
}

pub(crate) fn line_end(text: &str, from: usize) -> usize {
    text[from..].find(['\n', '\r']).map_or(text.len(), |length| from + length)
}

/// Of a line that starts an assignment: the name, its place, and all that follows the `=`.
fn split_assignment(line: &str) -> Option<(&str, usize, &str)> {
    let (left, right) = line.split_once('=')?;
    let left = left.trim_end();
    let name = left.trim_start();
    let name = name.strip_prefix("export ").unwrap_or(name).trim_start();
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    is_name.then_some((name, left.len() - name.len(), right))
}

/// The assignment that the line from `start` on begins, if it does.
pub(crate) fn assignment_at(text: &str, start: usize) -> Option<Assignment<'_>> {
    let end = line_end(text, start);
    let (name, indent, right) = split_assignment(&text[start..end])?;
    let name_start = start + indent;
    let value_start = end - right.trim_start().len();
    let Some(close) = closing_quote(text, value_start) else {
        let comment = [" #", "\t#"].iter().filter_map(|mark| right.find(mark)).min().unwrap_or(right.len());
        let value = right[..comment].trim();
        let written = value_start..value_start + value.len();
        return Some(Assignment { name, value: value.to_owned(), name_start, written, end });
    };
    let written = value_start + 1..close;
    let mut value = text[written.clone()].to_owned();
    if text[value_start..].starts_with('"') {
        value = value.replace("\\n", "\n").replace("\\\"", "\"");
    }
    Some(Assignment { name, value, name_start, written, end: line_end(text, close) })
}

/// A value as the shell and Python's dotenv read it, which take away more backslashes than Node's does.
pub(crate) fn unescaped(written: &str) -> String {
    let mut value = String::new();
    let mut chars = written.chars().peekable();
    while let Some(next) = chars.next() {
        let escaped = chars.next_if(|after| next == '\\' && r#"\"'$`"#.contains(*after));
        value.push(escaped.unwrap_or(next));
    }
    value
}

/// If a quote opens at `open`: the first one like it that only a `;` or a comment follows on its line.
///
/// A value may have bare quotes inside, as JSON does. But after one of those it takes in no further assignment.
fn closing_quote(text: &str, open: usize) -> Option<usize> {
    let quote = text[open..].chars().next().filter(|first| "\"'`".contains(*first))?;
    let ends_line = |&place: &usize| {
        let rest = &text[place + 1..];
        let rest = rest.strip_prefix(';').unwrap_or(rest).trim_start_matches([' ', '\t']);
        rest.is_empty() || rest.starts_with(['#', '\r', '\n'])
    };
    let end = text.floor_char_boundary(open + 1 + MAX_QUOTED_BYTES);
    let quotes = || text[open + 1..end].match_indices(quote).map(|(offset, _)| open + 1 + offset);
    let close = quotes().find(ends_line)?;
    let Some(bare) = quotes().take_while(|&place| place < close).find(|&place| !text[..place].ends_with('\\')) else {
        return Some(close);
    };
    let break_before = text[open..bare].rfind(['\r', '\n']).map_or(bare, |offset| open + offset);
    let mut later_lines = text[break_before..close].split(['\r', '\n']).skip(1);
    later_lines.all(|line| split_assignment(line).is_none()).then_some(close)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_arrive_as_they_were_written() {
        for (entry, value) in [
            ("export K = two words # note", "two words"),
            ("K=pa$$w0rd#1${HOME}", "pa$$w0rd#1${HOME}"),
            (r#"K="C:\Users\me $x" # it's"#, r"C:\Users\me $x"),
            (r#"K="a\nb \"c\"""#, "a\nb \"c\""),
            (r"K='a\nb\'", r"a\nb\"),
            (r#"K={"it's": '\'}"#, r#"{"it's": '\'}"#),
            ("K=\"-----BEGIN\r\nYQ==\r\n-----END\"", "-----BEGIN\nYQ==\n-----END"),
            ("K=", ""),
            ("# old Mac\rK=1", "1"),
            ("K=old\nK=日本語", "日本語"),
        ] {
            let (variables, bad_lines) = parse(&format!("# a=b\r\n\r\n{entry}\r\nLAST=1"));
            assert_eq!((variables["K"].as_str(), variables.len(), bad_lines), (value, 2, vec![]), "{entry}");
        }
    }

    #[test]
    fn a_stray_quote_takes_in_no_later_assignment() {
        for (entry, value) in [
            (r#"K="abc";"#, "abc"),
            (r#"K="abc"; # note"#, "abc"),
            ("K=\"a\nYQ==\";", "a\nYQ=="),
            (r#"K="abc","#, r#""abc","#),
            (r#"K="abc" and more"#, r#""abc" and more"#),
            (r#"K="abc"#, r#""abc"#),
            ("K=\"{\n\"a\": \"b=\",\n}\"", "{\n\"a\": \"b=\",\n}"),
        ] {
            for quote in ["\"", "'"] {
                let (variables, _) = parse(&format!("{entry}\nPORT=1\nLAST=\"x\"").replace('"', quote));
                let expected = [("K", &*value.replace('"', quote)), ("LAST", "x"), ("PORT", "1")]
                    .map(|(a, b)| (a.into(), b.into()));
                assert_eq!(variables, expected.into(), "{entry}");
            }
        }
    }

    #[test]
    fn a_quote_that_closes_too_late_is_plain_text() {
        let (variables, _) = parse(&format!("A='1\n#{}\nB=2'", "x".repeat(MAX_QUOTED_BYTES)));
        assert_eq!([&variables["A"], &variables["B"]], ["'1", "2'"]);
    }

    #[test]
    fn a_bad_line_costs_only_itself() {
        let (variables, bad_lines) = parse("A='1\n2'\njust words\n=3\nB=4");
        assert_eq!((variables.len(), bad_lines), (2, vec![3, 4]));
    }
}
