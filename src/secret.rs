//! Secrets: proving them, and keeping them out of messages.

use std::sync::LazyLock;

use regex_lite::Regex;
use ring::hmac;

use crate::error::{Error, Result};

/// From the environment, since arguments can be seen by every user. A file's last line break is no part of it.
pub fn from_env(variable: &str) -> Result<Option<String>> {
    let secret = std::env::var_os(variable).map(|it| it.to_string_lossy().trim().to_owned());
    if secret.as_ref().is_some_and(String::is_empty) {
        return Err(Error::usage(format!("{variable} is empty")).hint("make one with `openssl rand -hex 24`"));
    }
    Ok(secret)
}

/// Replaces whatever looks like the credentials of an address, however badly that is spelled.
pub fn redact(text: &str) -> String {
    static PATTERNS: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
        let patterns = [
            // `scheme://user:secret@`. The secret may hold anything, but digits that end the word are a port.
            (r#"(://[^\s/:@\[]*):\d*[^\d\s/:,)"'`][^\n]*@"#, "$1:***@"),
            // Over HTTP, a user's name alone may be a token.
            (r"(?i)((?:http|ftp)s?:/+)[^\s/]+@", "$1***@"),
            // `user:secret@host`, with another scheme or none.
            (r"([\w.%+-]):[^\s/]+@([\w\[])", "$1:***@$2"),
        ];
        patterns.map(|(pattern, replacement)| (Regex::new(pattern).expect("a valid pattern"), replacement))
    });
    let mut text = text.to_owned();
    if text.contains('@') {
        for (pattern, replacement) in &*PATTERNS {
            text = pattern.replace_all(&text, *replacement).into_owned();
        }
    }
    text
}

/// HMAC-SHA256.
pub fn sign(secret: &str, message: &[u8]) -> [u8; 32] {
    hmac::sign(&key(secret), message).as_ref().try_into().expect("SHA-256 has 32 bytes")
}

/// The same, for a message that comes in pieces.
pub fn signer(secret: &str) -> hmac::Context {
    hmac::Context::with_key(&key(secret))
}

/// Takes the same time wherever they differ.
pub fn matches(secret: &str, given: &str) -> bool {
    hmac::verify(&key(secret), given.as_bytes(), &sign(secret, secret.as_bytes())).is_ok()
}

fn key(secret: &str) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::redact;

    #[test]
    fn credentials_are_redacted_however_they_are_spelled() {
        for (text, expected) in [
            (r#"string "https://ann:hunter2@example.org/a""#, r#"string "https://***@example.org/a""#),
            ("`https://ann:hu/n ter\"@2@example.org`", "`https://***@example.org`"),
            ("https://ann:1234@example.org", "https://***@example.org"),
            ("HTTPS://token@example.org:8443/a", "HTTPS://***@example.org:8443/a"),
            ("s3://key:se/cret@bucket/index", "s3://key:***@bucket/index"),
            ("/work/https:/ann:hunter2@example.org", "/work/https:/***@example.org"),
            ("cannot find ann:hunter2@example.org/a.git", "cannot find ann:***@example.org/a.git"),
        ] {
            assert_eq!(redact(text), expected);
        }
    }

    #[test]
    fn accounts_ports_and_annotations_are_kept() {
        for text in [
            "ssh://git@example.org/a.git",
            "git@example.org:a/b.git",
            "https://example.org:8443/a@b.git",
            "http://example.org:80: no method is annotated @Test",
            "cannot find the commit `main@{1}`",
        ] {
            assert_eq!(redact(text), text);
        }
    }
}
