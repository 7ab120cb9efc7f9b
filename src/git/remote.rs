//! Mirrors of remote repositories, kept with the user's own `git`, so that its credential helpers,
//! SSH settings and proxies apply.
//!
//! Credentials written in a URL go to git through its environment. They never reach a command line,
//! the mirror's configuration, a manifest or a message.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::error::{Error, IoContext, Result};
use crate::facts::fingerprint;

/// Follows the remote's default branch, even when that is renamed.
const REMOTE_HEAD: &str = "refs/dendra/HEAD";

#[derive(Clone, PartialEq)]
pub struct Remote {
    /// Without credentials.
    pub url: String,
    as_given: String,
    pub mirror: PathBuf,
}

/// When to give up on git.
#[derive(Clone, Copy)]
pub struct Patience<'a> {
    pub timeout: Duration,
    pub stop: &'a AtomicBool,
}

impl Remote {
    pub fn new(as_given: &str, mirrors: &Path) -> Self {
        let url = without_credentials(as_given);
        Self { mirror: mirrors.join(format!("{:016x}.git", fingerprint(&url))), url, as_given: as_given.into() }
    }

    pub fn default_name(&self) -> &str {
        let path = self.url.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
        path.rsplit(['/', ':']).next().unwrap_or(path)
    }

    /// The caller holds the index's lock.
    pub fn fetch(&self, patience: Patience) -> Result<()> {
        if self.mirror.exists() {
            return self.fetch_into(&self.mirror, patience);
        }
        let partial = self.mirror.with_extension("partial");
        if partial.exists() {
            std::fs::remove_dir_all(&partial).doing("remove", &partial)?;
        }
        std::fs::create_dir_all(&partial).doing("create", &partial)?;
        self.git(&partial, &["clone", "--quiet", "--bare", "--", &self.url, "."], patience)?;
        self.git(&partial, &["symbolic-ref", "HEAD", REMOTE_HEAD], patience)?;
        self.fetch_into(&partial, patience)?;
        std::fs::rename(&partial, &self.mirror).doing("create", &self.mirror)
    }

    fn fetch_into(&self, mirror: &Path, patience: Patience) -> Result<()> {
        // A git that was killed leaves locks which would fail every later fetch.
        let files =
            walkdir::WalkDir::new(mirror).into_iter().filter_entry(|entry| entry.file_name() != "objects").flatten();
        for lock in files.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "lock")) {
            std::fs::remove_file(lock.path()).doing("remove", lock.path())?;
        }
        // As a pattern, HEAD may be absent, as it is in a repository without commits.
        let head = format!("+HEAD*:{REMOTE_HEAD}*");
        let refs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", &head];
        self.git(
            mirror,
            &[&["fetch", "--quiet", "--prune", "--no-write-fetch-head", "--", &self.url], &refs[..]].concat(),
            patience,
        )
    }

    fn git(&self, folder: &Path, args: &[&str], patience: Patience) -> Result<()> {
        let failed = |cause: &str| Error::new(format!("cannot fetch {}: {cause}", self.url));
        let mut log = tempfile::tempfile_in(folder.parent().unwrap_or(folder)).doing("write in", folder)?;
        let mut command = Command::new("git");
        command
            .current_dir(folder)
            .args(["-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false", "-c", "safe.bareRepository=all"])
            .args(args);
        command
            .env("GIT_TERMINAL_PROMPT", "0")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log.try_clone().doing("write in", folder)?);
        // In a git hook, these name the user's own repository.
        for variable in [
            "GIT_DIR",
            "GIT_WORK_TREE",
            "GIT_INDEX_FILE",
            "GIT_OBJECT_DIRECTORY",
            "GIT_COMMON_DIR",
            "GIT_QUARANTINE_PATH",
        ] {
            command.env_remove(variable);
        }
        if args[0] != "clone" {
            // Never search upwards: a damaged mirror may lie inside the user's work tree.
            command.env("GIT_DIR", folder);
        }
        if self.as_given != self.url {
            let slot: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
            command.env("GIT_CONFIG_COUNT", (slot + 1).to_string());
            command.env(format!("GIT_CONFIG_KEY_{slot}"), format!("url.{}.insteadOf", self.as_given));
            command.env(format!("GIT_CONFIG_VALUE_{slot}"), &self.url);
        }
        let mut git = command
            .spawn()
            .map_err(|cause| failed(&format!("cannot run git: {cause}")).hint("install git 2.31 or later"))?;

        let started = Instant::now();
        let status = loop {
            if let Some(status) = git.try_wait().doing("wait for git in", folder)? {
                break status;
            }
            if started.elapsed() > patience.timeout || patience.stop.load(Ordering::Relaxed) {
                git.kill().and_then(|()| git.wait()).doing("stop git in", folder)?;
                let cause = format!("git did not finish within {} s", patience.timeout.as_secs());
                return Err(failed(&cause)
                    .hint("check the network, or raise `timeout_seconds` under [remotes] in the pipeline"));
            }
            std::thread::sleep((started.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(50)));
        };
        let mut output = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut output)).doing("read git's output in", folder)?;
        let output = self.scrub(&String::from_utf8_lossy(&output));
        let cause = output
            .lines()
            .find_map(|line| line.strip_prefix("fatal: "))
            .or(output.lines().last())
            .unwrap_or("git failed");
        if status.success() {
            Ok(())
        } else {
            Err(failed(cause).hint(format!("check that `git ls-remote {}` works for this user", self.url)))
        }
    }

    fn scrub(&self, output: &str) -> String {
        let secrets =
            credentials(&self.as_given).into_iter().flat_map(|both| [both, both.rsplit(':').next().unwrap_or(both)]);
        secrets.filter(|secret| !secret.is_empty()).fold(output.into(), |output, secret| output.replace(secret, "***"))
    }
}

/// Over HTTP even a user name may be a token. Over SSH it is only an account.
fn credentials(url: &str) -> Option<&str> {
    let (scheme, rest) = url.split_once("://")?;
    let authority = rest.split('/').next()?;
    let (user_info, _) = if is_user_and_secret(authority) { rest } else { authority }.rsplit_once('@')?;
    (!scheme.contains("ssh") || user_info.contains(':')).then_some(user_info)
}

/// `user:secret`, as opposed to `host:port`. A secret with an unescaped slash looks like a path.
fn is_user_and_secret(text: &str) -> bool {
    !text.contains(['@', '[']) && text.split_once(':').is_some_and(|(_, after)| after.parse::<u16>().is_err())
}

pub fn without_credentials(url: &str) -> String {
    credentials(url).map_or_else(|| url.into(), |secret| url.replacen(&format!("{secret}@"), "", 1))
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
            ("git@example.org:a/b.git", "git@example.org:a/b.git"),
        ] {
            assert_eq!(without_credentials(given), expected);
        }
    }
}
