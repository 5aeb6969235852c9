//! A file with stand-ins in place of its secrets, and the way back.
//!
//! A model that rewrites a file writes the stand-ins that it saw. Each of the file's own becomes its value again. Any
//! other is refused, because a file that holds one could later be moved over the real value.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::ops::Range;
use std::path::Path;

use crate::Secrets;
use crate::finder::splice;
use crate::secrecy::STAND_IN_START;
use crate::text::Text;

const MAX_STAND_IN_BYTES: usize = 300;

/// One file as a model sees it. [`Secrets::open`] makes it.
#[derive(Clone)]
pub struct MaskedFile {
    secrets: Secrets,
    is_env_file: bool,
    shown: Option<Vec<u8>>,
    /// What each stand-in stands for.
    values: HashMap<String, Vec<u8>>,
    /// The stand-ins that the file holds as plain text.
    literals: HashSet<String>,
}

/// A stand-in was to be written where its value is not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StrayStandIn(pub String);

impl fmt::Display for StrayStandIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} stands for a secret that this file does not hold. Refer to the variable by its name, or copy its line \
             with a command. If the file has changed, read it again",
            self.0
        )
    }
}

impl std::error::Error for StrayStandIn {}

impl Secrets {
    /// Masks what the file at this real path holds or once held, in a way that an edit can be taken back through.
    pub fn open(&self, path: &Path, bytes: &[u8]) -> MaskedFile {
        let is_env_file = self.is_env_file(path);
        let text = Text::of(bytes);
        let mut places = if is_env_file { self.learn_env_file(&text.utf8) } else { Vec::new() };
        places.extend(self.finder(false).find(&text.utf8));
        places.sort_by_key(|(place, _)| (place.start, usize::MAX - place.end));
        places.dedup_by(|(later, _), (earlier, _)| later.start < earlier.end);

        let literals: HashSet<String> = stand_ins_in(&text.utf8).map(|(_, stand_in)| stand_in.to_owned()).collect();
        let mut values = HashMap::new();
        for (place, stand_in) in &mut places {
            // Otherwise the plain text would turn into the value on the way back.
            while literals.contains(stand_in) {
                stand_in.insert(stand_in.len() - 1, '\'');
            }
            values.insert(stand_in.clone(), text.utf8[place.clone()].to_vec());
        }
        let shown = (!places.is_empty()).then(|| text.encode(splice(&text.utf8, &places)));
        MaskedFile { secrets: self.clone(), is_env_file, shown, values, literals }
    }

    /// The bytes of the file at this real path, or some of its lines, as a model may see them. Line numbers stay.
    pub fn show<'a>(&self, path: &Path, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.open(path, bytes).shown().map_or(bytes.into(), |shown| shown.to_vec().into())
    }

    /// The first stand-in of a known secret in a text.
    pub fn stand_in_in<'a>(&self, text: &'a str) -> Option<&'a str> {
        stand_ins_in(text.as_bytes()).map(|(_, stand_in)| stand_in).find(|stand_in| self.table().has_name_of(stand_in))
    }
}

impl MaskedFile {
    /// The bytes with stand-ins. `None` if the file has no secret.
    pub fn shown(&self) -> Option<&[u8]> {
        self.shown.as_deref()
    }

    /// Takes on the secrets of a file that is moved to this one's place.
    pub fn inherit(&mut self, moved: Self) {
        self.values.extend(moved.values);
        self.literals.extend(moved.literals);
    }

    /// The file's new content, with each of its stand-ins turned into its value.
    pub fn restore<'a>(&self, edited: &'a [u8]) -> Result<Cow<'a, [u8]>, StrayStandIn> {
        let text = Text::of(edited);
        let mut places = Vec::new();
        for (place, stand_in) in stand_ins_in(&text.utf8) {
            match self.values.get(stand_in) {
                Some(value) => places.push((place, value)),
                None if self.literals.contains(stand_in) => {}
                None if self.is_env_file || self.secrets.stand_in_in(stand_in).is_some() => {
                    return Err(StrayStandIn(stand_in.to_owned()));
                }
                None => {}
            }
        }
        Ok(if places.is_empty() { edited.into() } else { text.encode(splice(&text.utf8, &places)).into() })
    }
}

/// All that has the form of a stand-in, with its place.
fn stand_ins_in(bytes: &[u8]) -> impl Iterator<Item = (Range<usize>, &str)> {
    memchr::memmem::find_iter(bytes, STAND_IN_START).filter_map(|start| {
        let rest = &bytes[start + 1..bytes.len().min(start + MAX_STAND_IN_BYTES)];
        let end = start + 2 + memchr::memchr3(b']', b'[', b'\n', rest).filter(|&place| rest[place] == b']')?;
        Some((start..end, str::from_utf8(&bytes[start..end]).ok()?))
    })
}
