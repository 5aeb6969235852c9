//! Telling a secret from a setting, by a variable's name and its value.

use std::ops::Range;
use std::path::Path;

pub(crate) const STAND_IN_START: &str = "[secret:";

/// A word of a secret's name ends in one of these, as in `GITHUB_TOKEN` and `PGPASSWORD`.
const SECRET_ENDINGS: [&str; 11] =
    ["TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PHRASE", "CREDENTIAL", "CREDENTIALS", "KEY", "AUTH", "JWT"];
/// Or it is one of these.
const SECRET_WORDS: &str = "AUTHORIZATION BEARER COOKIE CREDS DSN KEYS MNEMONIC PASS PAT PEPPER PIN PSK PW PWD SALT SESSION SIG SIGNATURE WEBHOOK";
/// A name that ends in one of these is about a secret, and is none itself: `TOKEN_TTL`, `AUTH_URL`.
const SETTING_WORDS: &str = "AGE ALGORITHM AUDIENCE BACKEND CLASS DAYS DESKTOP DIR DOMAIN DRIVER EMAIL ENABLED ENDPOINT \
    EXPIRATION EXPIRES EXPIRY FILE HEADER HOST HOURS ID IN ISSUER LENGTH LIFETIME LIMIT METHOD MINUTES MODE NAME PATH PORT \
    PREFIX PROVIDER REGION ROUNDS SECONDS SIZE STORE TIMEOUT TTL TYPE URI URL USER USERNAME VERSION";
const HARMLESS_NAMES: &str = "EMAIL HOME HOSTNAME LOGNAME LS_COLORS OLDPWD PATH PWD SHELL TERM USER";
const SWITCHES: &str = "0 1 true false yes no on off none null";
/// Without any digits at their end.
const COMMON_PASSWORDS: &str =
    "admin changeme example localhost minioadmin mysql password postgres redis root secret test";
const PLACEHOLDER_PARTS: [&str; 7] = ["your", "example", "changeme", "change-me", "change_me", "placeholder", "xxxx"];

/// What a variable may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secrecy {
    /// Its name and its value are plainly those of a setting.
    Harmless,
    /// Its value looks random. That may be a key, or the id of a commit.
    Doubtful,
    /// Its name says that it is a secret, or its value holds a login.
    Secret,
}

impl Secrecy {
    /// That of one variable.
    pub fn of(name: &str, value: &str) -> Self {
        let value = value.trim();
        let is_identity = name.starts_with("GIT_AUTHOR_") || name.starts_with("GIT_COMMITTER_");
        if is_identity || is_listed(name, HARMLESS_NAMES) || holds_nothing(value) || value.split(':').all(is_path) {
            return Self::Harmless;
        }
        if names_secret(name) || login_in_url(value).is_some() || !inner_secrets(value).is_empty() {
            return Self::Secret;
        }
        match (has_random_word(value), mentions_secret(name)) {
            (true, true) => Self::Secret,
            (true, false) => Self::Doubtful,
            (false, _) => Self::Harmless,
        }
    }
}

fn is_listed(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// It is empty, a switch, a stand-in, or a reference such as `${OTHER}`.
fn holds_nothing(value: &str) -> bool {
    let referenced = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    let is_reference = referenced.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
    let is_stand_in =
        value.lines().all(|line| line.starts_with(STAND_IN_START) && line.find(']') == Some(line.len() - 1));
    is_stand_in || is_listed(value, SWITCHES) || is_reference
}

/// A key in base64 may start with a slash too, but not with a folder of this machine.
fn is_path(text: &str) -> bool {
    let top = text.strip_prefix('/').and_then(|rest| rest.split('/').next()).filter(|top| !top.is_empty());
    ["./", "../", "~/"].iter().any(|start| text.starts_with(start))
        || top.is_some_and(|top| Path::new("/").join(top).is_dir())
}

fn words_of(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty())
}

fn mentions_secret(name: &str) -> bool {
    let is_telling = |word: &str| is_listed(word, SECRET_WORDS) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end));
    // These hold the names of git's settings.
    !name.starts_with("GIT_CONFIG_KEY_") && words_of(&name.to_ascii_uppercase()).any(is_telling)
}

fn names_secret(name: &str) -> bool {
    mentions_secret(name) && !words_of(name).next_back().is_some_and(|last| is_listed(last, SETTING_WORDS))
}

/// The password of `postgres://user:password@host`, or the token of `https://token@host`.
fn login_in_url(value: &str) -> Option<Range<usize>> {
    value.rmatch_indices('@').find_map(|(end, _)| {
        let word_start = value[..end].rfind([' ', '\t', '\n']).map_or(0, |space| space + 1);
        let word = &value[word_start..end];
        let (scheme, login) = word.split_once("://").unwrap_or(("", word));
        let secret = match login.split_once(':') {
            Some((user, _)) if user.contains('/') => return None,
            // A port, and then a path that has an `@`.
            Some((_, rest)) if rest.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok()) => {
                return None;
            }
            Some((_, password)) => password,
            None if login.contains('/') || scheme.is_empty() => return None,
            None if scheme.contains("http") || has_random_word(login) => login,
            None => return None,
        };
        (!holds_nothing(secret)).then(|| end - secret.len()..end)
    })
}

/// The values of settings inside a value, as in `?password=x`, `AccountKey=x;` and `{"token": "x"}`.
fn inner_secrets(value: &str) -> Vec<&str> {
    let mut secrets = Vec::new();
    for setting in value.split([';', '&', '?', ',']) {
        let in_words = setting.split_whitespace().filter_map(|word| word.split_once('='));
        let as_header = setting.split_once(": ").or(setting.split_once("\":"));
        for (name, inner) in in_words.chain(as_header) {
            let inner = inner.trim_matches(|c: char| c.is_whitespace() || "\"'{}".contains(c));
            if !name.contains('/') && names_secret(name) && !holds_nothing(inner) && !is_path(inner) {
                secrets.push(inner);
            }
        }
    }
    secrets
}

pub(crate) fn has_random_word(value: &str) -> bool {
    let is_path_or_flag = |part: &str| is_path(part.trim_start_matches("-I").trim_start_matches("-L"));
    let parts = value.split([' ', '=', ',', ';', ':']).filter(|part| !is_path_or_flag(part));
    parts.flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric())).any(is_random)
}

/// Words and versions seldom switch between letters and digits, or to upper case. Random text does at every other place.
fn is_random(word: &str) -> bool {
    let pairs = || word.as_bytes().windows(2);
    let digit_switches = pairs().filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit()).count();
    let case_switches = pairs().filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()).count();
    match word.len() {
        ..8 => false,
        32.. => true,
        16.. if word.contains(|c: char| c.is_ascii_digit()) => true,
        // Such as the last part of a UUID. A shorter number may be a size or a time.
        12.. if word.chars().all(|c| c.is_ascii_hexdigit()) => true,
        length => digit_switches >= 3 || (digit_switches + case_switches) * 4 > length,
    }
}

/// The part of a secret value to hide. Of a URL that is otherwise plain, only the password, so that the rest can be edited.
pub(crate) fn hidden_part(value: &str) -> Range<usize> {
    let is_rest_plain = |login: &Range<usize>| {
        let rest = format!("{} {}", &value[..login.start], &value[login.end + 1..]);
        value.contains("://") && Secrecy::of("", &rest) == Secrecy::Harmless
    };
    login_in_url(value).filter(is_rest_plain).unwrap_or(0..value.len())
}

/// The parts of a secret value that a program may print alone.
pub(crate) fn parts_of(value: &str) -> Vec<&str> {
    let mut parts = vec![&value[hidden_part(value)]];
    parts.extend(login_in_url(value).map(|login| &value[login]));
    parts.extend(inner_secrets(value));
    // Of `"value" and more`, the shell takes what is in the quotes.
    parts.extend(['"', '\''].into_iter().filter_map(|quote| Some(value.strip_prefix(quote)?.split_once(quote)?.0)));
    // A key inside JSON has escapes for its line breaks, and some readers of `.env` end a value at `#`.
    let fields = value.split("\\n").flat_map(|line| line.split(['"', '\'', '\\', '#']));
    parts.extend(fields.filter(|field| has_random_word(field) && !field.contains([' ', '@'])));
    parts.extend(value.split_whitespace().filter(|word| has_random_word(word) && login_in_url(word).is_none()));
    parts
}

/// Whether finding this text somewhere means finding the secret, and not a word that happens to be the same.
pub(crate) fn is_distinctive(text: &str) -> bool {
    let lowercase = text.to_lowercase();
    let stem = lowercase.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_common = is_listed(stem, COMMON_PASSWORDS) || "12345678901234567890".starts_with(text);
    if text.len() < 8 || is_common || text.starts_with("-----") {
        return false;
    }
    let is_placeholder = PLACEHOLDER_PARTS.iter().any(|part| lowercase.contains(part));
    let is_only_words = text.chars().all(|c| c.is_ascii_alphabetic() || "-_. ".contains(c));
    has_random_word(text) || (!is_placeholder && (!is_only_words || text.len() >= 16))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(lines: &str, expected: Secrecy) {
        for line in lines.lines() {
            let (name, value) = line.trim().split_once('=').unwrap();
            assert_eq!(Secrecy::of(name, value), expected, "{line}");
        }
    }

    #[test]
    fn settings_are_harmless() {
        let lines = "RUST_LOG=debug,hyper=off
            TOKENIZERS_PARALLELISM=false
            GIT_AUTHOR_EMAIL=4a1b2c3d4+me@users.example.com
            GIT_CONFIG_KEY_0=safe.directory
            KEYMAP=us
            URL=http://a:80/@b
            NPM_CONFIG_REGISTRY=https://mirror.example.com/@scope/
            REMOTE=ssh://git@example.com/a.git
            ACCESS_TOKEN_TTL=3600
            NEXTAUTH_URL=http://localhost:3000
            DB=postgres://app:${DB_PASSWORD}@db/app
            CFLAGS=-O2 -I/usr/q8x1k2m9z7w3/include
            JAVA_TOOL_OPTIONS=-Xmx512m -XX:+HeapDumpOnOutOfMemoryError
            RUSTUP_TOOLCHAIN=1.95.0-x86_64-unknown-linux-gnu
            GOOGLE_APPLICATION_CREDENTIALS=/etc/app/key.json";
        check(lines, Secrecy::Harmless);
    }

    #[test]
    fn a_name_or_a_login_makes_a_secret() {
        let lines = r#"OPENAI_API_KEY=x
            npm_config__authToken=x
            PGPASSWORD=x
            MYSQL_PWD=x
            BW_SESSION=x
            AWS_SECRET_ACCESS_KEY=/x8Kq2/abc
            SLACK_WEBHOOK_URL=https://hooks.example.com/T0/q8X1k2M9z7
            DB=pg://a:b@c/d
            DB=pg://a:b/c@d/e
            DB=a:b@tcp(c)/d
            DB=jdbc:postgresql://c/d?user=a&password=b
            DB=Server=c;Pwd=b
            REPO=https://token@example.com/a
            OPTIONS=-Da=1 -Dhttp.proxyPassword=b
            HEADER=Authorization: Basic abc
            CONFIG={"user":"a","token":"b"}"#;
        check(lines, Secrecy::Secret);
    }

    #[test]
    fn a_random_value_is_doubtful() {
        check("STRIPE=sk_live_4eC39HqLyj\nID=123e4567-e89b-12d3-a456-426614174000", Secrecy::Doubtful);
    }

    #[test]
    fn what_a_program_may_take_out_of_a_value_is_a_part() {
        let account = r#"{"private_key":"-----BEGIN KEY-----\nMIIEvQ8x1k2M9z7\nq8X1k2M9z7w3==\n-----END KEY-----\n"}"#;
        assert!(["MIIEvQ8x1k2M9z7", "q8X1k2M9z7w3=="].iter().all(|line| parts_of(account).contains(line)));
        assert!(parts_of("ha7Hq2Zx91LmP0#prod").contains(&"ha7Hq2Zx91LmP0"));
    }

    #[test]
    fn words_and_placeholders_are_not_distinctive() {
        for text in ["postgres", "hunter2", "Password123", "development", "your-api-key-goes-here", "12345678"] {
            assert!(!is_distinctive(text), "{text}");
        }
        for text in ["k7Qx91bZp2", "Tr0ub4dor&3", "correct horse battery", "summer-2031"] {
            assert!(is_distinctive(text), "{text}");
        }
    }
}
