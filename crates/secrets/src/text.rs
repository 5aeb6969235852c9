//! A file's bytes, in which secrets can be looked for. PowerShell writes `.env` files in UTF-16.

use std::borrow::Cow;

pub(crate) struct Text<'a> {
    pub(crate) utf8: Cow<'a, [u8]>,
    /// How to write a unit, if it was UTF-16.
    utf16: Option<fn(u16) -> [u8; 2]>,
}

impl<'a> Text<'a> {
    pub(crate) fn of(bytes: &'a [u8]) -> Self {
        let decode = |read: fn([u8; 2]) -> u16, write: fn(u16) -> [u8; 2]| {
            let (units, []) = bytes.as_chunks() else { return None };
            let text = String::from_utf16(&units.iter().copied().map(read).collect::<Vec<_>>()).ok()?;
            Some(Self { utf8: text.into_bytes().into(), utf16: Some(write) })
        };
        let decoded = match bytes {
            [0xff, 0xfe, ..] => decode(u16::from_le_bytes, u16::to_le_bytes),
            [0xfe, 0xff, ..] => decode(u16::from_be_bytes, u16::to_be_bytes),
            _ => None,
        };
        decoded.unwrap_or(Self { utf8: bytes.into(), utf16: None })
    }

    pub(crate) fn encode(&self, utf8: Vec<u8>) -> Vec<u8> {
        match self.utf16 {
            Some(write) => String::from_utf8_lossy(&utf8).encode_utf16().flat_map(write).collect(),
            None => utf8,
        }
    }
}
