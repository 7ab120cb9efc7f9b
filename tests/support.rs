//! A scratch repository and index, driven through the real binary, git and DuckDB.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, ChildStdout, Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Models small enough to train on a few methods, at once.
pub const TINY_MODELS: &str = "[training]\nmin_methods = 4\n[embeddings.blend]\ntopic_dimensions = 12\nname_dimensions = 16\n\
                               syntax_dimensions = 4\n[networks.sparse]\nneurons = 24\nactive = 3\n";

pub struct Fixture {
    dir: TempDir,
    pub repo: PathBuf,
    pub index: PathBuf,
    /// The user's cache folder.
    pub cache: PathBuf,
    pub variables: Vec<(&'static str, String)>,
}

impl Fixture {
    /// A repository without commits.
    pub fn empty() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let fixture = Self {
            repo: root.join("shop"),
            index: root.join("index"),
            cache: root.join("cache"),
            variables: Vec::new(),
            dir,
        };
        git(&root, &["init", "-q", "-b", "main", "shop"]);
        fixture
    }

    /// A repository with one commit. In `files`, each file starts with a line `//- PATH`.
    pub fn with(files: &str) -> Self {
        let fixture = Self::empty();
        fixture.commit(files);
        fixture
    }

    pub fn indexed(files: &str) -> Self {
        let fixture = Self::with(files);
        fixture.update(&[]);
        fixture
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().canonicalize().unwrap().join(name)
    }

    /// Writes a file beside the repository, and returns its path.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        write(&self.path(name), content);
        self.path(name).display().to_string()
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        write(&self.repo.join(path), content);
    }

    /// Commits these files, and whatever else changed. Returns the commit's id.
    pub fn commit(&self, files: &str) -> String {
        commit(&self.repo, files)
    }

    pub fn git(&self, args: &[&str]) -> String {
        git(&self.repo, args)
    }

    /// dendra, on this index, with a home folder of its own.
    pub fn command(&self, args: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dendra"));
        command.args(args).current_dir(self.path("")).env("DENDRA_INDEX", &self.index).env("HOME", self.path("home"));
        let is_setting =
            |name: &String| name.starts_with("AWS_") || name.starts_with("DENDRA_") && name != "DENDRA_INDEX";
        let settings = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(is_setting);
        for variable in settings.chain(["GRADLE_USER_HOME".into(), "ORT_DYLIB_PATH".into()]) {
            command.env_remove(variable);
        }
        command.env("no_proxy", "127.0.0.1").env("XDG_CACHE_HOME", &self.cache);
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn ok(&self, args: &[&str]) -> String {
        succeeded(self.command(args).output().unwrap())
    }

    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[args, &["--json"]].concat())).unwrap()
    }

    pub fn with_input(&self, args: &[&str], input: &str) -> String {
        succeeded(feed(&mut self.command(args), input))
    }

    /// Checks the exit code, and that the message has each of the phrases.
    #[track_caller]
    pub fn fails(&self, args: &[&str], code: i32, phrases: &[&str]) {
        let output = self.command(args).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(code), "{message}");
        assert_has(&message, phrases);
    }

    /// Indexes the repository. Returns the files parsed and resolved and the methods embedded, or
    /// `None` if nothing was published.
    pub fn update(&self, args: &[&str]) -> Option<[u64; 3]> {
        let line = self.ok(&[&["index", self.repo.to_str().unwrap(), "--json"], args].concat());
        let outcome: Value = serde_json::from_str(line.lines().next()?).unwrap();
        Some(["parsed_files", "resolved_files", "embedded_methods"].map(|field| outcome[field].as_u64().unwrap()))
    }

    pub fn update_with(&self, pipeline: &str) -> Option<[u64; 3]> {
        self.update(&["--pipeline", &self.file("pipeline.toml", pipeline)])
    }

    #[track_caller]
    pub fn verify(&self) {
        assert_has(&self.ok(&["verify"]), &["equal a rebuild"]);
    }

    /// One string for each row, with `|` between the columns.
    pub fn sql(&self, query: &str) -> Vec<String> {
        duckdb(&(fs::read_to_string(self.index.join("views.sql")).unwrap() + query))
    }

    pub fn value(&self, query: &str) -> String {
        self.sql(query).join("\n")
    }

    /// Where the calls of one name go, as `Type(parameters)`, or why they go nowhere.
    pub fn targets(&self, callee: &str) -> Vec<String> {
        let target = "coalesce(target_type || '(' || array_to_string(target_parameters, ',') || ')', unresolved)";
        self.sql(&format!("SELECT {target} FROM calls WHERE callee = '{callee}' ORDER BY repo, path, line, col"))
    }

    pub fn watch(&self, args: &[&str]) -> Watcher {
        let mut process = self
            .command(&[&["watch", "--json"], args].concat())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let snapshots = BufReader::new(process.stdout.take().unwrap()).lines();
        let log = BufReader::new(process.stderr.take().unwrap()).lines();
        Watcher { process, snapshots, log }
    }
}

pub struct Watcher {
    pub process: Child,
    snapshots: Lines<BufReader<ChildStdout>>,
    pub log: Lines<BufReader<ChildStderr>>,
}

impl Watcher {
    pub fn next_snapshot(&mut self) -> Value {
        serde_json::from_str(&self.snapshots.next().expect("the watcher is running").unwrap()).unwrap()
    }

    /// The snapshots up to and including the first that satisfies the test.
    pub fn until(&mut self, test: impl Fn(&Value) -> bool) -> Vec<Value> {
        let mut seen = vec![self.next_snapshot()];
        while !test(seen.last().unwrap()) {
            seen.push(self.next_snapshot());
        }
        seen
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub fn split_files(files: &str) -> impl Iterator<Item = (&str, &str)> {
    files.split("//- ").skip(1).map(|file| file.split_once('\n').unwrap_or((file, "")))
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn commit(repo: &Path, files: &str) -> String {
    for (path, text) in split_files(files) {
        write(&repo.join(path), text);
    }
    git(repo, &["add", "-A"]);
    git(repo, &["commit", "-q", "--allow-empty", "-m", "Change"]);
    git(repo, &["rev-parse", "HEAD"])
}

pub fn git(folder: &Path, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always"]);
    succeeded(git.args(args).output().unwrap()).trim().into()
}

#[track_caller]
pub fn duckdb(script: &str) -> Vec<String> {
    let mut duckdb = Command::new(std::env::var_os("DUCKDB").unwrap_or("duckdb".into()));
    succeeded(feed(duckdb.args(["-init", "/dev/null", "-bail", "-noheader", "-list", "-nullvalue", "NULL"]), script))
        .lines()
        .map(String::from)
        .collect()
}

/// The page's document, once its scripts have run in Chromium.
pub fn rendered(url: &str) -> String {
    let profile = tempfile::tempdir().unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    chromium
        .args(["--no-first-run", "--virtual-time-budget=5000", "--dump-dom", url])
        .arg(format!("--user-data-dir={}", profile.path().display()));
    succeeded(feed(&mut chromium, ""))
}

pub fn feed(command: &mut Command, input: &str) -> Output {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child
        .unwrap_or_else(|error| panic!("cannot run {command:?} ({error}); `tests/run` installs what the tests need"));
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    })
}

#[track_caller]
pub fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

#[track_caller]
pub fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is not in:\n{text}");
    }
}

/// Changes if any vector or activation does.
pub const VECTORS: &str =
    "SELECT sum(hash(e)::HUGEINT), (SELECT sum(hash(a)::HUGEINT) FROM activations a) FROM embeddings e";

/// Each table's number of rows and a sum of their hashes, from an export, so that the index may be anywhere.
pub fn digest(fixture: &Fixture) -> Vec<String> {
    fixture.ok(&["export", "exported"]);
    let tables =
        dendra::tables::catalog().views().into_iter().map(|view| view.info()).filter(|table| table.name != "snapshot");
    let folder = fixture.path("exported").display().to_string();
    let query = |name| format!("SELECT '{name}', count(*), sum(hash(t)::HUGEINT) FROM '{folder}/{name}/*.parquet' t;");
    duckdb(&tables.map(|table| query(table.name)).collect::<String>())
}

/// Files that call each other. `edit` changes a body, and with it the overloads that other files meet.
pub fn chain(files: impl Iterator<Item = usize>, edit: usize) -> String {
    let file = |n: usize| {
        let next = (7 * n + 1) % 200;
        let parameter = ["long", "int", "Object"][edit % 3];
        format!(
            "//- F{n:03}.java\nclass F{n:03} {{ void take({parameter} a) {{ }} int give{n}() {{ new F{next:03}().take({edit}); return {n}; }} }}\n"
        )
    };
    files.map(file).collect()
}

/// Methods on three themes, each in forty variations.
pub fn themed() -> String {
    let themes = [("Socket", "connect", "port"), ("Invoice", "pay", "amount"), ("Image", "draw", "pixel")];
    let file = |(ty, verb, noun): (&str, &str, &str)| {
        let method = |n: usize| {
            format!(
                "void {verb}{ty}{n}({ty} x, int {noun}) {{ {} x.{verb}({noun} + {n}); }}\n",
                "if (x == null) return;".repeat(n % 4)
            )
        };
        format!("//- {ty}s.java\nclass {ty}s {{\n{}}}\n", (0..40).map(method).collect::<String>())
    };
    themes.map(file).concat()
}

/// A small project with enough in it for every table to have rows.
pub const SHOP: &str = r#"
//- core/src/main/java/shop/Buffer.java
package shop;
public interface Buffer {
    Buffer retain();
    boolean release();
    Buffer write(byte[] bytes);
    Buffer write(String text);
}
//- core/src/main/java/shop/HeapBuffer.java
package shop;
public class HeapBuffer implements Buffer {
    private final StringBuilder content = new StringBuilder();
    private int references;
    @Override public Buffer retain() { references++; return this; }
    @Override public boolean release() { return --references == 0; }
    @Override public Buffer write(byte[] bytes) { return write(new String(bytes)); }
    /** Appends the text. */
    @Override public Buffer write(String text) { content.append(text); return this; }
}
//- app/src/main/java/shop/app/Orders.java
package shop.app;
import java.util.*;
import shop.*;
public class Orders {
    private final List<String> lines = new ArrayList<>();
    public void save(Buffer buffer) {
        buffer.retain();
        for (String line : lines) { buffer.write(line.trim()); }
        buffer.release();
    }
    public void leak(Buffer buffer) {
        buffer.retain();
        buffer.write("leak");
    }
    public int total() { return lines.size(); }
}
//- app/src/test/java/shop/app/OrdersTest.java
package shop.app;
import org.junit.Test;
import static org.junit.Assert.assertEquals;
public class OrdersTest {
    @Test public void saves() { new Orders().save(new shop.HeapBuffer()); }
}
//- app/src/test/java/shop/app/TotalTest.java
package shop.app;
import org.junit.Test;
import static org.junit.Assert.assertEquals;
public class TotalTest {
    @Test public void counts() { assertEquals(0, new Orders().total()); }
}
"#;

/// A child that another test is starting holds a copy of each open lock until it calls `exec`.
pub fn open_indexer(
    dir: &Path,
    request: &dendra::index::Request,
    resources: &dendra::index::Resources,
) -> dendra::index::Indexer {
    for _ in 0..200 {
        match dendra::index::Indexer::open(dir, request, resources.clone()) {
            Err(error) if error.cause.contains("is being written") => {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            other => return other.unwrap(),
        }
    }
    panic!("the index stayed locked")
}
