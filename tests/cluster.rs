//! `index` and `watch` across processes.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use itertools::Itertools;
use serde_json::Value;

use crate::bucket::S3;
use crate::relay::{Verdict, eventually, free_address, relay, signal};
use crate::support::{Fixture, SHOP, TINY_MODELS, assert_has, chain, digest, succeeded};

/// Of the project below.
const SHARDS: usize = 6;

fn project() -> Fixture {
    let mut fixture = Fixture::with(&(chain(0..200, 0) + SHOP));
    fixture.file("pipeline.toml", TINY_MODELS);
    fixture.variables.extend([("DENDRA_CLUSTER_SECRET", "ours".into()), ("DENDRA_PATIENCE", "4".into())]);
    fixture
}

fn addresses(count: usize) -> Vec<String> {
    std::iter::repeat_with(free_address).unique().take(count).collect()
}

fn member(fixture: &Fixture, verb: &str, hosts: &[String], process: usize) -> Command {
    let file =
        fixture.file(&format!("hosts-{process}"), format!("\u{FEFF}# The cluster\r\n{} \r\n\r\n", hosts.join("\r\n")));
    let mut command = fixture.command(&[verb, "shop", "--json", "--pipeline", "pipeline.toml", "--hosts", &file]);
    command.args(["--process", &process.to_string()]).env("XDG_CACHE_HOME", fixture.cache.join(process.to_string()));
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Returns what process 0 printed.
fn index(fixture: &Fixture, processes: usize, workers: usize) -> Value {
    let hosts = addresses(processes);
    let start = |process| {
        member(fixture, "index", &hosts, process).args(["--workers", &(workers + process).to_string()]).spawn().unwrap()
    };
    let outputs = (0..processes)
        .map(start)
        .collect_vec()
        .into_iter()
        .map(|it| succeeded(it.wait_with_output().unwrap()))
        .collect_vec();
    serde_json::from_str(&outputs[0]).unwrap_or_default()
}

#[track_caller]
fn assert_fails(process: Child, phrases: &[&str]) {
    let output = process.wait_with_output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && !message.contains("panicked"), "{message}");
    assert_has(&message, phrases);
}

#[test]
fn any_number_of_processes_gives_the_same_tables_on_disk_and_in_a_bucket() {
    let s3 = S3::start();
    let mut fixture = project();
    s3.host(&mut fixture, "");
    let places = [fixture.path("alone"), fixture.path("shared"), "s3://bucket/shared".into()];
    for step in 0..4 {
        let mut digests = Vec::new();
        for (at, place) in places.iter().enumerate() {
            fixture.index = place.clone();
            let processes = if at == 0 { 1 } else { [2, 4, 3, 2][(step + at - 1) % 4] };
            let outcome = index(&fixture, processes, 1 + step % 2);
            assert!(
                outcome["snapshot"] == step + 1 && (at == 0 || outcome["bytes_exchanged"].as_u64() > Some(0)),
                "{outcome}"
            );
            digests.push((digest(&fixture), outcome["resolved_files"].clone()));
        }
        assert!(digests.iter().all_equal(), "{digests:#?}");
        fixture.git(&["mv", &format!("F19{step}.java"), &format!("A{step}.java")]);
        fixture.commit(&chain((step..190).step_by(1 + 30 * step), step + 1));
    }
    // A named head keeps its own revision when the cluster brings it up to date.
    fixture.git(&["branch", "stable", "HEAD~2"]);
    fixture.ok(&["index", "--head", "stable", "--rev", "stable"]);
    fixture.git(&["branch", "-f", "stable", "HEAD~1"]);
    index(&fixture, 2, 1);
    assert_eq!(fixture.json(&["verify", "--head", "stable"])["snapshot"], 2);
    assert_eq!(index(&fixture, 2, 1), Value::Null);
    fixture.verify();
}

#[test]
fn a_watching_cluster_follows_commits_and_ends_when_a_peer_dies_or_freezes() {
    for (fault, phrase) in [(libc::SIGKILL, "has died"), (libc::SIGSTOP, "frozen or cut off")] {
        let fixture = project();
        let hosts = addresses(3);
        let [first, second, mut third] =
            [0, 1, 2].map(|process| member(&fixture, "watch", &hosts, process).spawn().unwrap());
        let snapshot = || fixture.command(&["views"]).output().unwrap().stdout.get(12).copied();
        eventually(|| snapshot() == Some(b'1'));
        fixture.commit(&chain(0..100, 1));
        eventually(|| snapshot() == Some(b'2'));
        signal(&third, fault);
        fixture.commit(&chain(0..100, 2));
        for it in [first, second] {
            assert_fails(it, &[&format!("process 2 ({})", hosts[2]), phrase]);
        }
        third.kill().and_then(|()| third.wait()).unwrap();
        assert_eq!(fixture.json(&["verify"])["snapshot"], 2);
    }
}

#[test]
fn a_run_that_is_cut_off_publishes_nothing_and_the_next_reuses_its_shards() {
    let s3 = S3::start();
    for is_in_bucket in [false, true] {
        let mut fixture = project();
        let hosts = addresses(2);
        is_in_bucket.then(|| s3.host(&mut fixture, "cut"));
        // Once every shard is extracted, nothing that process 1 sends arrives.
        let receipts = if is_in_bucket { s3.folder("cut") } else { fixture.index.clone() }.join("receipts");
        let judge = move |_: &str| match receipts.read_dir().map_or(0, Iterator::count) {
            SHARDS.. => Verdict::Swallow,
            _ => Verdict::Pass,
        };
        let detour = [relay(&hosts[0], judge), hosts[1].clone()];
        let [first, second] = [(&hosts[..], 0), (&detour, 1)]
            .map(|(hosts, process)| member(&fixture, "index", hosts, process).spawn().unwrap());
        assert_fails(first, &["process 1", "silent for 4 s", "start them all again"]);
        assert_fails(second, &["process 0"]);
        fixture.fails(&["status"], 1, &["no index"]);
        let rerun = index(&fixture, 3, 1);
        assert!(rerun["snapshot"] == 1 && rerun["embedded_methods"] == 0, "{rerun}");
        fixture.verify();
    }
}

#[test]
fn a_new_embedding_is_computed_without_resolving_anything_again() {
    let fixture = project();
    index(&fixture, 2, 1);
    fixture.file("pipeline.toml", format!("{TINY_MODELS}[embeddings.ast]\nkind = 'ast2vec'\ndimensions = 8"));
    let outcome = index(&fixture, 2, 1);
    assert_eq!(outcome["resolved_files"], 0);
    assert_eq!(outcome["embedded_methods"].to_string(), fixture.value("SELECT count(*) FROM methods"));
    fixture.verify();
}

#[test]
fn a_corrupt_file_that_any_process_meets_is_repaired() {
    let fixture = project();
    // With models, the first process would read these files while it plans.
    fixture.file("pipeline.toml", "[training]\nmin_methods = 10000");
    index(&fixture, 2, 1);
    // Shards are dealt in turn, so each process meets one of these.
    for shard in [0, 1] {
        let manifest: Value =
            serde_json::from_slice(&std::fs::read(fixture.index.join("manifest.json")).unwrap()).unwrap();
        let name = manifest["sources"][0]["shards"][shard]["tables"]["methods"][0].as_str().unwrap();
        let path = fixture.index.join("objects").join(name);
        std::fs::write(&path, vec![0; path.metadata().unwrap().len() as usize]).unwrap();
        fixture.commit(&chain(0..200, shard + 1));
        let outcome = index(&fixture, 2, 1);
        assert_has(&outcome["notes"].to_string(), &[name, "rebuilt from its sources"]);
        fixture.verify();
    }
}

#[test]
fn a_source_that_is_down_does_not_hold_up_the_others() {
    let fixture = project();
    fixture.file("other/pom.xml", "<project><artifactId>other</artifactId></project>");
    fixture.file("other/Other.java", "class Other { void other() {} }");
    fixture.ok(&["index", "shop", "other", "--pipeline", "pipeline.toml"]);
    std::fs::remove_dir_all(fixture.path("other")).unwrap();
    fixture.commit(&chain(0..200, 1));
    let hosts = addresses(2);
    let start = |process: usize| {
        let file = fixture.file("hosts", hosts.join("\n"));
        let mut command = fixture.command(&["index", "--hosts", &file, "--process", &process.to_string()]);
        command.stderr(Stdio::piped()).stdout(Stdio::null());
        command
    };
    let [first, second] = [0, 1].map(start).map(|mut command| command.spawn().unwrap());
    assert_fails(first, &["other keeps its last rows"]);
    second.wait_with_output().unwrap();
    assert_eq!(fixture.json(&["status"])["snapshot"], 2);
}

#[test]
fn processes_that_disagree_say_about_what() {
    let fixture = project();
    fixture.file("other.toml", format!("{TINY_MODELS}[files]\nexclude = ['app/**']"));
    fixture.file("classes/Empty.class", "");
    crate::support::git(&fixture.path(""), &["init", "-q", "elsewhere/shop"]);
    let cases: [(&[&str], &str); 5] = [
        (&["--pipeline", "other.toml"], "same pipeline"),
        (&["--rev", "main"], "same revision"),
        (&["--classpath", "classes"], "same JDK and jars"),
        (&["--index", "another"], "not the index that process 0"),
        (&["elsewhere/shop"], "lacks the commit"),
    ];
    for (args, phrase) in cases {
        let hosts = addresses(2);
        let first = member(&fixture, "index", &hosts, 0).spawn().unwrap();
        let mut second = fixture.command(&[&["index", "--hosts", "hosts-0", "--process", "1"], args].concat());
        assert_fails(second.stderr(Stdio::piped()).spawn().unwrap(), &[phrase]);
        assert_fails(first, &["process 1", phrase]);
    }
    fixture.fails(&["status"], 1, &["no index"]);
    fixture.fails(
        &["index", "--hosts", &fixture.file("bad", "a:1\nb"), "--process", "0"],
        2,
        &["`b` is not", "host:port"],
    );
}

#[test]
fn a_stranger_is_turned_away_and_waiting_has_an_end() {
    let fixture = project();
    let hosts = addresses(2);
    let first = member(&fixture, "index", &hosts, 0).spawn().unwrap();
    let impostor = member(&fixture, "index", &hosts, 1).env("DENDRA_CLUSTER_SECRET", "theirs").spawn().unwrap();
    assert_fails(impostor, &["process 0", "same secret"]);
    let mut idler = std::net::TcpStream::connect(&hosts[0]).unwrap();
    idler.write_all(b"GET /").unwrap();
    succeeded(member(&fixture, "index", &hosts, 1).output().unwrap());
    assert_has(&succeeded(first.wait_with_output().unwrap()), &["\"snapshot\":1"]);

    let alone = member(&fixture, "index", &hosts, 1).env("DENDRA_PATIENCE", "0.1").spawn().unwrap();
    assert_fails(alone, &[&format!("process 0 ({})", hosts[0]), "did not join within 0.6 s"]);
}

#[test]
fn traffic_can_be_neither_read_nor_altered() {
    let fixture = project();
    let through = |judge: Box<dyn Fn(&str) -> Verdict + Send + Sync>| {
        let hosts = addresses(2);
        let detour = [relay(&hosts[0], judge), hosts[1].clone()];
        [(&hosts[..], 0), (&detour, 1)]
            .map(|(hosts, process)| member(&fixture, "index", hosts, process).spawn().unwrap())
    };
    let pieces = AtomicUsize::new(0);
    // The first two pieces are the handshake and the greeting.
    let tamper = move |_: &str| if pieces.fetch_add(1, Ordering::SeqCst) == 3 { Verdict::Alter } else { Verdict::Pass };
    let [first, second] = through(Box::new(tamper));
    assert_fails(first, &["process 1", "altered on the way"]);
    assert_fails(second, &["process 0"]);
    fixture.fails(&["status"], 1, &["no index"]);

    let heard = Arc::new(Mutex::new(String::new()));
    let recording = heard.clone();
    let listen = move |piece: &str| {
        recording.lock().unwrap().push_str(piece);
        Verdict::Pass
    };
    for process in through(Box::new(listen)) {
        succeeded(process.wait_with_output().unwrap());
    }
    let heard = heard.lock().unwrap();
    assert!(heard.len() > 10_000 && !heard.contains(".java") && !heard.contains(".parquet"));
}
