//! What the benchmarks share: a scratch clone, measured processes, and a watcher.

use std::io::{BufRead, BufReader, Lines};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use tempfile::TempDir;

/// A bare clone whose HEAD can be moved freely.
pub struct Scratch {
    dir: TempDir,
}

impl Scratch {
    pub fn clone_of(repository: &Path) -> Self {
        let scratch = Self { dir: tempfile::tempdir().unwrap() };
        output(Command::new("git").args(["clone", "-q", "--bare", "--shared"]).arg(repository).arg(scratch.repo()));
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn repo(&self) -> PathBuf {
        self.path("repo.git")
    }

    pub fn git(&self, args: &[&str]) -> String {
        output(Command::new("git").arg("-C").arg(self.repo()).args(args))
    }

    /// Oldest first.
    pub fn java_commits(&self, count: usize) -> Vec<String> {
        self.git(&["rev-list", "--first-parent", "--reverse", &format!("-{count}"), "HEAD", "--", "*.java"])
            .lines()
            .map(String::from)
            .collect()
    }

    pub fn move_head(&self, commit: &str) {
        git2::Repository::open(self.repo()).unwrap().set_head_detached(commit.parse().unwrap()).unwrap();
    }

    /// `dendra COMMAND`, on the index of that name.
    pub fn dendra(&self, command: &str, index: &str) -> Command {
        let mut dendra = Command::new(env!("CARGO_BIN_EXE_dendra"));
        dendra.arg(command).arg("--index").arg(self.path(index));
        if ["index", "watch"].contains(&command) {
            dendra.arg(self.repo()).arg("--json");
        }
        dendra
    }

    /// DuckDB's command line, with the views of that index.
    pub fn duckdb(&self, index: &str) -> Command {
        let mut duckdb = Command::new(std::env::var_os("DUCKDB").unwrap_or("duckdb".into()));
        duckdb.args(["-bail", "-noheader", "-csv", "-f"]).arg(self.path(index).join("views.sql")).arg("-c");
        duckdb
    }
}

pub fn output(command: &mut Command) -> String {
    let output =
        command.stderr(Stdio::inherit()).output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8_lossy(&output.stdout).into()
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
    pub peak_mib: f64,
}

pub fn measure(command: &mut Command) -> Cost {
    // On Linux a child inherits this process's peak memory, so lower that to what is in use now.
    let _ = std::fs::write("/proc/self/clear_refs", "5");
    let started = Instant::now();
    #[expect(clippy::zombie_processes, reason = "wait4 reaps it")]
    let child = command.stdout(Stdio::null()).spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    // SAFETY: `rusage` is plain integers, and both pointers are to locals that outlive the call.
    let (status, usage) = unsafe {
        let mut status = 0;
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::wait4(child.id() as i32, &raw mut status, 0, &raw mut usage);
        (status, usage)
    };
    assert_eq!(status, 0, "{command:?} failed");
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let peak_mib = usage.ru_maxrss as f64 / if cfg!(target_os = "macos") { 1_048_576.0 } else { 1024.0 };
    Cost { wall: started.elapsed().as_secs_f64(), cpu: seconds(usage.ru_utime) + seconds(usage.ru_stime), peak_mib }
}

/// Of a running process, on Linux.
pub fn peak_mib(process: u32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    kibibytes.unwrap_or(f64::NAN) / 1024.0
}

pub struct Watcher {
    pub process: Child,
    snapshots: Lines<BufReader<ChildStdout>>,
}

impl Watcher {
    /// Returns once it has published its first snapshot, which the index must therefore lack.
    pub fn start(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut snapshots = BufReader::new(process.stdout.take().unwrap()).lines();
        snapshots.next().expect("the watcher starts").unwrap();
        Self { process, snapshots }
    }

    /// The seconds from moving HEAD to a durable snapshot of that commit.
    pub fn time_commit(&mut self, scratch: &Scratch, commit: &str) -> f64 {
        scratch.move_head(commit);
        let started = Instant::now();
        self.snapshots
            .find(|line| line.as_ref().unwrap().contains(commit))
            .expect("the watcher keeps running")
            .unwrap();
        started.elapsed().as_secs_f64()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

/// Prints the median and the range.
pub fn report(what: &str, unit: &str, values: impl IntoIterator<Item = f64>) {
    let values: Vec<f64> = values.into_iter().collect();
    let [low, median, high] = [0.0, 0.5, 1.0].map(|share| quantile(values.iter().copied(), share));
    println!("{what:56} {median:9.2} {unit:6} ({low:.2} to {high:.2}, n = {})", values.len());
}

pub fn mebibytes_in(folder: &Path) -> f64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.path().metadata().ok());
    files.map(|file| file.len() as f64).sum::<f64>() / 1_048_576.0
}
