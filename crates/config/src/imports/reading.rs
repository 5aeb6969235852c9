//! What the readers of all imported files share, such as the wording of what is not honoured.

use std::path::Path;

use serde_json::Value;
use toolcrib_core::{Diagnostic, DiagnosticKind, SetupError};

/// Something that is not honoured and guards nothing, so that only `doctor` names it.
pub(crate) fn remark(message: impl std::fmt::Display, file: &Path) -> Diagnostic {
    Diagnostic::new(message).at(file, None).of_kind(DiagnosticKind::News)
}

pub(crate) fn unsupported(what: &str, place: &Path) -> Diagnostic {
    remark(format_args!("{what} cannot be imported, and are not in force"), place)
}

pub(crate) fn broken(message: impl std::fmt::Display, file: &Path, line: Option<usize>) -> SetupError {
    SetupError::invalid(Diagnostic::new(message).at(file, line))
}

pub(crate) fn strings<'a>(table: &'a Value, key: &str, path: &Path) -> Result<Vec<&'a str>, SetupError> {
    let strings = match &table[key] {
        Value::Null => Some(Vec::new()),
        list => list.as_array().and_then(|list| list.iter().map(Value::as_str).collect()),
    };
    strings.ok_or_else(|| broken(format_args!("`{key}` must be a list of strings"), path, None))
}
