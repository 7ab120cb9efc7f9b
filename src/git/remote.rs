//! Mirrors of remote repositories, kept with the user's own `git`, so that its credential helpers,
//! SSH settings and proxies apply.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::credentials::Credentials;
use crate::error::{Error, IoContext, Result};
use crate::facts::fingerprint;

/// Follows the remote's default branch, even when that is renamed.
const REMOTE_HEAD: &str = "refs/dendra/HEAD";

#[derive(Clone, PartialEq)]
pub struct Remote {
    /// Without credentials.
    pub url: String,
    credentials: Option<Credentials>,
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
        let (url, credentials) = Credentials::split(as_given);
        Self { mirror: mirrors.join(format!("{:016x}.git", fingerprint(&url))), url, credentials }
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
        let failed = |cause: &str| Error::unavailable(format!("cannot fetch {}: {cause}", self.url));
        let mut log = tempfile::tempfile_in(folder.parent().unwrap_or(folder)).doing("write in", folder)?;
        let mut command = super::command();
        for setting in ["gc.autoDetach=false", "maintenance.autoDetach=false", "safe.bareRepository=all"] {
            command.args(["-c", setting]);
        }
        if let Some(credentials) = &self.credentials {
            credentials.hand_to(&mut command);
        }
        if args[0] != "clone" {
            // Never search upwards: a damaged mirror may lie inside the user's work tree.
            command.env("GIT_DIR", folder);
        }
        command.args(args).current_dir(folder);
        command.stdout(Stdio::null()).stderr(log.try_clone().doing("write in", folder)?);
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
        if status.success() {
            return Ok(());
        }
        let mut output = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut output)).doing("read git's output in", folder)?;
        let mut output = String::from_utf8_lossy(&output).into_owned();
        if let Some(credentials) = &self.credentials {
            output = credentials.hide_in(&output);
        }
        let fatal = output.lines().find_map(|line| line.strip_prefix("fatal: "));
        let cause = fatal.or(output.lines().last()).unwrap_or("git failed");
        Err(failed(cause).hint(format!("check that `git ls-remote {}` works for this user", self.url)))
    }
}
