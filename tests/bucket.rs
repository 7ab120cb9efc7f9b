//! An index in a real S3 server. Every client has its endpoint and static keys, so none looks elsewhere.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::relay::{Verdict, eventually, free_address, relay, signal};
use crate::server::Server;
use crate::support::{Fixture, SHOP, TINY_MODELS, assert_has, chain, digest, feed, succeeded};

const KEYS: [&str; 2] = ["tester", "tester-secret"];

pub struct S3 {
    process: Child,
    pub address: String,
    data: tempfile::TempDir,
}

fn tools() -> PathBuf {
    std::env::var_os("S3_TOOLS").expect("`tests/run` installs the S3 server").into()
}

impl S3 {
    pub fn start() -> Self {
        let data = tempfile::tempdir().unwrap();
        let address = free_address();
        std::fs::create_dir_all(data.path().join("data/bucket")).unwrap();
        let mut minio = Command::new(tools().join("bin/minio"));
        minio.args(["server", "--quiet", "--address", &address]).arg(data.path().join("data")).env("HOME", data.path());
        minio.envs([("MINIO_ROOT_USER", KEYS[0]), ("MINIO_ROOT_PASSWORD", KEYS[1])]);
        minio.envs([("MINIO_BROWSER", "off"), ("MINIO_UPDATE", "off"), ("MINIO_CI_CD", "on")]);
        let process = minio.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        dendra::runtime::choose_tls_provider();
        let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
        let health = format!("http://{address}/minio/health/cluster");
        eventually(|| client.get(&health).send().is_ok_and(|reply| reply.status().is_success()));
        Self { process, address, data }
    }

    /// The server keeps each object as a folder.
    pub fn folder(&self, prefix: &str) -> PathBuf {
        self.data.path().join("data/bucket").join(prefix)
    }

    /// Moves the fixture's index to this prefix.
    pub fn host(&self, fixture: &mut Fixture, prefix: &str) {
        fixture.index = format!("s3://bucket/{prefix}").into();
        fixture.variables.extend([("AWS_ACCESS_KEY_ID", KEYS[0].into()), ("AWS_SECRET_ACCESS_KEY", KEYS[1].into())]);
        reach(fixture, &self.address);
    }
}

impl Drop for S3 {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// From now on the fixture is a machine with an empty disk, which uses this endpoint.
pub fn reach(fixture: &mut Fixture, address: &str) {
    fixture.variables.push(("AWS_ENDPOINT_URL", format!("http://{address}")));
    fixture.cache = fixture.path(&format!("cache-{}", fixture.variables.len()));
}

fn hosted(files: &str) -> (S3, Fixture) {
    let s3 = S3::start();
    let mut fixture = Fixture::with(files);
    s3.host(&mut fixture, "team a/index");
    fixture.variables.push(("DENDRA_PATIENCE", "2".into()));
    fixture.update_with(TINY_MODELS);
    (s3, fixture)
}

#[test]
fn jobs_on_empty_disks_fetch_little_and_duckdb_reads_the_views() {
    let (s3, mut fixture) = hosted(&(chain(0..600, 0) + SHOP));
    fixture.commit(&chain(5..6, 3));
    reach(&mut fixture, &s3.address);
    let outcome = fixture.json(&["index"]);
    let status = fixture.json(&["status"]);
    assert!(
        outcome["parsed_files"] == 1
            && 2 * outcome["bucket"]["bytes_down"].as_u64().unwrap() < status["bytes"].as_u64().unwrap(),
        "{outcome}"
    );
    fixture.ok(&["index", "--head", "old", "--rev", "HEAD~1"]);
    fixture.ok(&["gc"]);
    assert_eq!(fixture.json(&["gc", "--drop-head", "old"])["removed_files"], 0);
    assert!(fixture.json(&["gc", "--all"])["removed_files"].as_u64() > Some(0));
    reach(&mut fixture, &s3.address);
    fixture.verify();
    assert_has(&fixture.ok(&["callers", "Orders.total"]), &["TotalTest#counts"]);
    fixture.fails(&["tag", "gives", "--name", "give"], 2, &["--tags DIR"]);

    let secret = format!(
        "CREATE SECRET (TYPE s3, KEY_ID '{}', SECRET '{}', ENDPOINT '{}', URL_STYLE path, USE_SSL false);",
        KEYS[0], KEYS[1], s3.address
    );
    let script = format!(
        "SET autoinstall_known_extensions = false; LOAD httpfs; {secret}\n{}SELECT count(*) FROM methods;",
        fixture.ok(&["views"])
    );
    let mut duckdb = Command::new(tools().join("bin/duckdb"));
    duckdb.env_clear().env("HOME", fixture.path("home")).args(["-bail", "-noheader", "-list"]);
    // conda-forge builds the extension itself, so it lacks DuckDB's signature.
    duckdb.arg("-unsigned");
    assert_eq!(succeeded(feed(&mut duckdb, &script)).lines().last().unwrap(), status["methods"].to_string());
}

#[test]
fn a_replica_follows_the_bucket() {
    let (s3, mut fixture) = hosted(SHOP);
    let replica = Server::start(&fixture, &[], &[]);
    reach(&mut fixture, &s3.address);
    fixture.commit("//- New.java\nclass New { void arrived() { } }");
    fixture.update(&[]);
    replica.await_method("arrived");
    // It is on another machine, which lacks the pipeline's file.
    std::fs::remove_file(fixture.path("pipeline.toml")).unwrap();
    assert_eq!(replica.get("method?method=arrived")["snapshot"], 2);
    assert_has(&fixture.ok(&["complete", "New.java:1:30"]), &["arrived"]);
}

#[test]
fn errors_and_silence_leave_the_last_snapshot_and_a_lost_reply_is_recognised() {
    let (s3, mut fixture) = hosted(SHOP);
    let before = digest(&fixture);
    fixture.commit("//- New.java\nclass New { void arrived() { } }");
    let is_commit = |piece: &str| piece.starts_with("PUT ") && piece.contains("/manifest.json ");
    let failing = relay(&s3.address, |it| {
        if it.starts_with("PUT ") && it.contains("/objects/") { Verdict::Answer("500 Oops") } else { Verdict::Pass }
    });
    let refusing = relay(&s3.address, move |it| if is_commit(it) { Verdict::Answer("403 No") } else { Verdict::Pass });
    let silent = relay(&s3.address, |_| Verdict::Swallow);
    for (address, phrases) in [
        (failing, ["cannot write s3://bucket/team a/index/objects/", "500"]),
        (refusing, ["manifest.json", "AWS_ACCESS_KEY_ID"]),
        (silent, ["cannot list", "time"]),
    ] {
        reach(&mut fixture, &address);
        fixture.fails(&["index"], 1, &phrases);
    }
    reach(&mut fixture, &s3.address);
    assert_eq!(digest(&fixture), before);

    let commits = Arc::new(AtomicUsize::new(0));
    let counter = commits.clone();
    let lossy = relay(&s3.address, move |it| {
        if is_commit(it) && counter.fetch_add(1, Ordering::SeqCst) == 0 { Verdict::LoseReply } else { Verdict::Pass }
    });
    reach(&mut fixture, &lossy);
    assert!(fixture.json(&["index"])["snapshot"] == 2 && commits.load(Ordering::SeqCst) > 0);
    fixture.verify();

    fixture.index = "s3://bucket/team a".into();
    fixture.fails(&["index", "shop"], 1, &["has other files in it"]);
    fixture.index = "s3://absent/index".into();
    fixture.fails(&["status"], 1, &["NoSuchBucket", "create the bucket"]);
}

#[test]
fn a_second_writer_is_refused_and_one_that_was_taken_over_cannot_commit() {
    let (s3, mut fixture) = hosted(SHOP);
    fixture.commit("//- New.java\nclass New { void first() { } }");
    // The first writer's commit is held back at the relay, after it has checked its lock for the last time.
    let stage = Arc::new(AtomicUsize::new(0));
    let shared = stage.clone();
    let holding = relay(&s3.address, move |it| {
        if it.starts_with("PUT ") && it.contains("/manifest.json ") && shared.fetch_max(1, Ordering::SeqCst) == 0 {
            eventually(|| shared.load(Ordering::SeqCst) == 2);
        }
        Verdict::Pass
    });
    reach(&mut fixture, &holding);
    let first = fixture.command(&["index"]).env("DENDRA_PATIENCE", "4").stderr(Stdio::piped()).spawn().unwrap();
    eventually(|| stage.load(Ordering::SeqCst) == 1);
    reach(&mut fixture, &s3.address);
    fixture.fails(&["gc", "--all"], 1, &["is being written by", &first.id().to_string()]);

    signal(&first, libc::SIGSTOP);
    assert!(fixture.json(&["gc", "--all"])["removed_files"].as_u64() > Some(0));
    stage.store(2, Ordering::SeqCst);
    signal(&first, libc::SIGCONT);
    let output = first.wait_with_output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stderr), &["another writer", "published nothing"]);
    assert!(output.status.code() == Some(1) && fixture.json(&["verify"])["snapshot"] == 1);
    assert_eq!(fixture.json(&["index"])["snapshot"], 2);
}

#[test]
fn a_missing_file_heals_and_a_failing_bucket_is_not_the_clients_fault() {
    let (s3, mut fixture) = hosted(SHOP);
    let before = digest(&fixture);
    let pool = s3.folder("team a/index/objects");
    for file in pool.read_dir().unwrap() {
        std::fs::remove_dir_all(file.unwrap().path()).unwrap();
    }
    // The models come back from this machine's copies, and the rest from git.
    fixture.fails(&["index"], 0, &["is missing", "rebuilt"]);
    reach(&mut fixture, &s3.address);
    fixture.verify();
    assert_eq!(digest(&fixture), before);

    reach(&mut fixture, &s3.address);
    let server = Server::start(&fixture, &[], &[]);
    std::fs::remove_dir_all(&fixture.cache).unwrap();
    drop(s3);
    assert_eq!(server.send("GET /v1/status", "", "").0, 503);
}

#[test]
fn keys_and_the_address_come_from_the_chosen_profile() {
    let (s3, mut fixture) = hosted(SHOP);
    let no_role = TcpListener::bind("127.0.0.1:0").unwrap();
    no_role.set_nonblocking(true).unwrap();
    fixture.variables = vec![("AWS_METADATA_ENDPOINT", format!("http://{}", no_role.local_addr().unwrap()))];
    let [id, secret] = KEYS;
    let url = format!("http://{}", s3.address);
    let printed =
        fixture.file("keys.json", format!(r#"{{"Version": 1, "AccessKeyId": "{id}", "SecretAccessKey": "{secret}"}}"#));
    let config = format!(
        "\u{FEFF}[default]\nendpoint_url = {url}\n\n# Another account\n[profile team]\nservices = ours\n\
         [services ours]\ns3 =\n  endpoint_url = {url}\n\
         [profile program]\nendpoint_url={url}\ncredential_process = cat '{printed}'\n\
         [profile role]\nendpoint_url={url}\nrole_arn = arn:aws:iam::1:role/r\n\
         [profile keyless]\nendpoint_url = {url}\n"
    );
    fixture.file("home/.aws/config", config.replace('\n', "\r\n"));
    let keys = format!("aws_access_key_id = {id}\naws_secret_access_key = {secret}\n");
    fixture.file("home/.aws/credentials", format!("[default]\n{keys}[team]\n{keys}"));
    fixture.ok(&["views"]);
    for profile in ["team", "program"] {
        fixture.variables.push(("AWS_PROFILE", profile.into()));
        fixture.ok(&["views"]);
    }
    fixture.variables.push(("PATH", fixture.path("nowhere").display().to_string()));
    for (profile, code, phrase) in
        [("taem", 2, "no AWS profile `taem`"), ("keyless", 2, "has no keys"), ("role", 1, "needs `aws`")]
    {
        fixture.variables.push(("AWS_PROFILE", profile.into()));
        fixture.fails(&["views"], code, &[phrase]);
    }
    assert!(no_role.accept().is_err(), "the machine's role was asked for");
}
