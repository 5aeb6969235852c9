//! The encodings in which programs print a secret.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode_byte, utf8_percent_encode};

/// Base64 is often wrapped into lines. Pieces of this length are found on both sides of the break.
const PIECE_CHARS: usize = 12;
/// The encoders of Python, JavaScript, forms and URL paths differ in the marks that they leave alone.
const UNESCAPED_MARKS: [&str; 4] = ["-_.~", "-_.~/", "-_.~!*'()", "-_.*"];
/// What Python's `repr` puts a backslash before, in a text that has both kinds of quote.
const PYTHON_MARKS: &str = r"\'";
/// Those, and the same for its other texts, for `addslashes`, for `export -p` and for `printf %q`.
const BACKSLASHED_MARKS: [&str; 5] = [PYTHON_MARKS, r"\", r#"\'""#, r#"\"$`"#, r#"\'"$` !&()*,;<>?[]^{|}"#];
/// As `set -x` and Python's `shlex.quote` write one.
const SHELL_APOSTROPHES: [&str; 2] = [r"'\''", r#"'"'"'"#];

/// Each with the name of its encoding.
pub(crate) fn of(secret: &str) -> Vec<(&'static str, String)> {
    let mut forms = vec![("base64", STANDARD.encode(secret)), ("base64", STANDARD.encode(format!("{secret}\n")))];
    for offset in 0..3 {
        let inner = base64_inside(secret, offset);
        forms.push(("base64", inner.replace('+', "-").replace('/', "_")));
        let starts =
            (0..inner.len()).step_by(PIECE_CHARS).map(|start| start.min(inner.len().saturating_sub(PIECE_CHARS)));
        forms.extend(
            starts.filter_map(|start| inner.get(start..start + PIECE_CHARS)).map(|piece| ("base64", piece.into())),
        );
        forms.push(("base64", inner));
    }
    for marks in UNESCAPED_MARKS {
        let encoded = url_encoded(secret, marks);
        forms.push(("url", encoded.replace("%20", "+")));
        forms.push(("url", encoded));
    }
    forms.push(("decoded", percent_decode_str(secret).decode_utf8_lossy().into_owned()));
    for escaped in escaped_forms(secret) {
        // A line that quotes the secret is often quoted in turn, by a logger or a test runner.
        forms.extend([as_json(&escaped), backslashed(&escaped, PYTHON_MARKS)].map(|twice| ("escaped", twice)));
        forms.push(("escaped", escaped));
    }
    forms
}

/// As it stands inside the string literals of languages, of JSON and of the shell.
fn escaped_forms(secret: &str) -> BTreeSet<String> {
    let json = as_json(secret);
    let mut forms = BTreeSet::from(BACKSLASHED_MARKS.map(|marks| backslashed(secret, marks)));
    forms.extend(SHELL_APOSTROPHES.map(|apostrophe| secret.replace('\'', apostrophe)));
    // The encoders of JSON in Python, Go and PHP each escape more than they have to.
    let ascii = unicode_escaped(&json, |c| !c.is_ascii());
    forms.extend([unicode_escaped(&json, |c| "<>&".contains(c)), ascii.replace('/', r"\/"), ascii, json]);
    forms
}

fn as_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn backslashed(text: &str, marks: &str) -> String {
    text.chars().flat_map(|c| marks.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

fn unicode_escaped(text: &str, is_escaped: impl Fn(char) -> bool) -> String {
    let escape = |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\u{unit:04x}")).collect();
    text.chars().map(|c| if is_escaped(c) { escape(c) } else { c.to_string() }).collect()
}

/// The characters that the secret alone decides, when it starts `offset` bytes into a group of three.
///
/// That is how it shows inside a longer text, such as the `user:password` of basic authentication.
fn base64_inside(secret: &str, offset: usize) -> String {
    let shifted = [&[0; 2][..offset], secret.as_bytes()].concat();
    let (first, end) = ((offset * 8).div_ceil(6), shifted.len() * 8 / 6);
    STANDARD_NO_PAD.encode(shifted)[first..end].to_owned()
}

fn url_encoded(secret: &str, unescaped_marks: &str) -> String {
    let mut encoded = utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string();
    for mark in unescaped_marks.chars() {
        encoded = encoded.replace(percent_encode_byte(mark as u8), &mark.to_string());
    }
    encoded
}
