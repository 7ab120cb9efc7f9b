//! Credentials that are written in a remote's URL.
//!
//! git is given the URL without them. It gets them from a credential helper of ours, which reads its environment and
//! answers only for the remote's own host. For that host the user's helpers are switched off, since git would ask
//! them to store whatever worked.

use std::io::Write;
use std::process::{Command, Stdio};

use percent_encoding::percent_decode_str;

use crate::error::{Error, Result};
use crate::secret::redact;

const HELPER: &str =
    r#"!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$DENDRA_GIT_USER" "$DENDRA_GIT_PASSWORD"; }; f"#;

#[derive(Clone, PartialEq)]
pub struct Credentials {
    /// `scheme://host:port`.
    origin: String,
    /// Over HTTP, this alone may be a token.
    user: String,
    password: Option<String>,
}

impl Credentials {
    /// The URL without its credentials, and those.
    pub fn split(url: &str) -> (String, Option<Self>) {
        let Some((scheme, user_info, rest)) = parts(url) else { return (url.into(), None) };
        let (user, password) = match user_info.split_once(':') {
            Some((user, password)) => (user, Some(password)),
            None => (user_info, None),
        };
        // Over SSH the user is only an account, and git has no use for a password.
        if scheme.contains("ssh") {
            return (format!("{scheme}://{user}@{rest}"), None);
        }
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let host = rest.split('/').next().unwrap_or(rest);
        let origin = format!("{scheme}://{host}");
        (format!("{scheme}://{rest}"), Some(Self { origin, user: decode(user), password: password.map(decode) }))
    }

    /// Makes `git` use these. Call it before adding git's subcommand.
    pub fn hand_to(&self, git: &mut Command) {
        let password = self.password.clone().or_else(|| self.saved_password());
        git.env("DENDRA_GIT_USER", &self.user).env("DENDRA_GIT_PASSWORD", password.unwrap_or_default());
        // An empty value clears the list of helpers.
        for helper in ["", HELPER] {
            git.arg("-c").arg(format!("credential.{}.helper={helper}", self.origin));
        }
    }

    /// What the user's own helpers have for this user. Asking stores nothing, and no prompt is allowed.
    fn saved_password(&self) -> Option<String> {
        let mut git = super::command();
        git.args(["-c", "credential.interactive=false", "credential", "fill"]).current_dir("/");
        git.env("GIT_ASKPASS", "");
        let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        // If git has gone, it has no answer either.
        let _ = write!(git.stdin.take()?, "url={}\nusername={}\n\n", self.origin, self.user);
        let answer = String::from_utf8(git.wait_with_output().ok()?.stdout).ok()?;
        answer.lines().find_map(|line| line.strip_prefix("password=")).map(String::from)
    }

    /// For what git prints, which may quote a server that repeats what it was sent.
    pub fn hide_in(&self, text: &str) -> String {
        match self.password.as_ref().filter(|password| !password.is_empty()).unwrap_or(&self.user) {
            secret if secret.is_empty() => text.into(),
            secret => text.replace(secret, "***"),
        }
    }
}

pub fn without_credentials(url: &str) -> String {
    Credentials::split(url).0
}

/// Refuses an address whose credentials cannot be taken out, since they would reach git's arguments and the manifest.
pub fn check(url: &str) -> Result<()> {
    let bare = without_credentials(url);
    let has_line_break = percent_decode_str(url).any(|byte| b"\0\r\n".contains(&byte));
    if has_line_break || redact(&bare) != bare {
        return Err(Error::usage(format!("cannot tell the credentials in `{url}` from the address"))
            .hint("start it with `https://`, and percent-encode the user and the password"));
    }
    Ok(())
}

/// The scheme, what stands before the `@`, and the rest.
fn parts(url: &str) -> Option<(&str, &str, &str)> {
    let (scheme, rest) = url.split_once("://")?;
    let authority = rest.split('/').next()?;
    // A password with an unescaped slash makes what follows look like a path.
    let searched = if is_user_and_password(authority) { rest } else { authority };
    let at = searched.rfind('@')?;
    Some((scheme, &rest[..at], &rest[at + 1..]))
}

/// As opposed to `host:port`.
fn is_user_and_password(text: &str) -> bool {
    !text.contains(['@', '[']) && text.split_once(':').is_some_and(|(_, after)| after.parse::<u16>().is_err())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_removed_and_accounts_are_kept() {
        for (given, expected) in [
            ("https://ann:s3cr@t@example.org/a/b.git", "https://example.org/a/b.git"),
            ("https://ann:s3/cret@example.org/a.git", "https://example.org/a.git"),
            ("https://token@example.org:8443/a@b.git", "https://example.org:8443/a@b.git"),
            ("https://example.org:8443/a@b.git", "https://example.org:8443/a@b.git"),
            ("ssh://git@example.org/a.git", "ssh://git@example.org/a.git"),
            ("ssh://git:secret@example.org/a.git", "ssh://git@example.org/a.git"),
            ("git@example.org:a/b.git", "git@example.org:a/b.git"),
        ] {
            assert_eq!(without_credentials(given), expected);
            check(given).unwrap();
        }
    }

    #[test]
    fn credentials_that_cannot_be_taken_out_are_refused() {
        for url in
            ["ann:hunter2@example.org/a.git", "https:/ann:hunter2@example.org", "https://a:hunter2%0Ab@example.org"]
        {
            assert!(!check(url).unwrap_err().to_string().contains("hunter2"));
        }
    }
}
