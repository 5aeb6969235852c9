//! Settings that git takes from its environment.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

/// Adds one after those that the user may have there already. It outranks every config file.
pub fn add_setting(environment: &mut BTreeMap<OsString, OsString>, key: &str, value: &str) {
    let count = environment.get(OsStr::new("GIT_CONFIG_COUNT")).and_then(|count| count.to_str()?.parse().ok());
    let number: usize = count.unwrap_or(0);
    environment.insert(format!("GIT_CONFIG_KEY_{number}").into(), key.into());
    environment.insert(format!("GIT_CONFIG_VALUE_{number}").into(), value.into());
    environment.insert("GIT_CONFIG_COUNT".into(), (number + 1).to_string().into());
}
