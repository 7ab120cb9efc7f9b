//! Secrets that clients and peers must prove.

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

/// HMAC-SHA256.
pub fn sign(secret: &str, message: &[u8]) -> [u8; 32] {
    hmac::sign(&key(secret), message).as_ref().try_into().expect("SHA-256 has 32 bytes")
}

/// Takes the same time wherever the signature is wrong.
pub fn is_signed(secret: &str, message: &[u8], signature: &[u8]) -> bool {
    hmac::verify(&key(secret), message, signature).is_ok()
}

/// Takes the same time wherever they differ.
pub fn matches(secret: &str, given: &str) -> bool {
    is_signed(secret, given.as_bytes(), &sign(secret, secret.as_bytes()))
}

fn key(secret: &str) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())
}
