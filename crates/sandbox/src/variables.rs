//! The environment variables that commands inherit.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use toolcrib_secrets::Secrecy;

use crate::Sandbox;

impl Sandbox {
    /// Leaves only the variables that are plainly harmless, and those that were [passed](Self::pass_variable) by name.
    pub fn withhold_secrets(&self, environment: &mut BTreeMap<OsString, OsString>) {
        let harmless = self.live.harmless_variables.get_or_init(|| {
            let mut harmless = environment.clone();
            harmless.retain(|name, value| is_harmless(name, value));
            harmless
        });
        environment.retain(|name, value| {
            if harmless.get(name) == Some(value) || self.settings.variables.contains(name) || is_harmless(name, value) {
                return true;
            }
            let name = name.to_string_lossy();
            // Git fails if one of its numbered settings is missing, so such a one is only emptied.
            *value = if name.starts_with("GIT_CONFIG_KEY_") { "toolcrib.withheld".into() } else { OsString::new() };
            name.starts_with("GIT_CONFIG_KEY_") || name.starts_with("GIT_CONFIG_VALUE_")
        });
    }
}

fn is_harmless(name: &OsStr, value: &OsStr) -> bool {
    Secrecy::of(&name.to_string_lossy(), &value.to_string_lossy()) == Secrecy::Harmless
}
