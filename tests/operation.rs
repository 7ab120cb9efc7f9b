//! Running unattended: locks, damage, retention, export, signals and metrics.

use std::fs;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::support::{Fixture, SHOP, TINY_MODELS, assert_has, duckdb, succeeded};

fn pool(fixture: &Fixture) -> Vec<PathBuf> {
    fs::read_dir(fixture.index.join("objects")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn manifest(fixture: &Fixture) -> Value {
    serde_json::from_slice(&fs::read(fixture.index.join("manifest.json")).unwrap()).unwrap()
}

fn numbered(number: usize) -> String {
    format!("//- Changing.java\nclass Changing {{ void m{number}() {{ m{number}(); }} }}")
}

#[test]
fn a_second_writer_is_told_who_holds_the_lock_and_a_dead_one_needs_no_clean_up() {
    let fixture = Fixture::with(SHOP);
    let mut watcher = fixture.watch(&["shop"]);
    watcher.next_snapshot();
    fixture.fails(&["index"], 1, &[&format!("being written by process {}", watcher.process.id())]);
    fixture.ok(&["status"]);
    drop(watcher);
    assert_eq!(fixture.update(&[]), None);
}

#[test]
fn kills_leave_whole_snapshots() {
    let fixture = Fixture::indexed(&format!("{SHOP}{}", numbered(0)));
    let mut rng = fastrand::Rng::with_seed(1);
    let mut commits = vec![fixture.git(&["rev-parse", "HEAD"])];
    for number in 1..=12 {
        commits.push(fixture.commit(&numbered(number)));
        let mut victim = fixture.command(&["index"]).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(rng.u64(..40)));
        victim.kill().and_then(|()| victim.wait()).unwrap();
        let found = fixture.value("SELECT commit_id, name, callee FROM snapshot, methods JOIN calls USING (method_id) WHERE type_name = 'Changing'");
        assert!(
            commits.iter().enumerate().any(|(number, commit)| found == format!("{commit}|m{number}|m{number}")),
            "{found}"
        );
    }
    fixture.ok(&["index"]);
    fixture.verify();
    assert_eq!(fs::read_dir(fixture.index.join("tmp")).unwrap().count(), 0);
}

#[test]
fn damage_is_named_by_verify_and_repaired_from_git() {
    let fixture = Fixture::with(SHOP);
    fixture.update_with(&format!("{TINY_MODELS}[retention]\nminutes = 0"));
    for (number, path) in
        pool(&fixture).into_iter().filter(|path| path.extension().unwrap() != "safetensors").enumerate()
    {
        let Ok(mut bytes) = fs::read(&path) else { continue };
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        if number % 2 == 0 { fs::write(&path, bytes) } else { fs::remove_file(&path) }.unwrap();
        fixture.fails(&["verify"], 1, &[path.file_name().unwrap().to_str().unwrap(), "--rebuild"]);
        fixture.ok(&["index", "--rebuild"]);
        fixture.verify();
    }
    // A run that meets damage repairs it by itself.
    let methods = manifest(&fixture)["sources"][0]["shards"][0]["tables"]["methods"][0].clone();
    fs::remove_file(fixture.index.join("objects").join(methods.as_str().unwrap())).unwrap();
    fixture.fails(&["index"], 0, &["is missing", "rebuilt"]);
    fixture.verify();

    fs::write(fixture.index.join("manifest.json"), "{").unwrap();
    fixture.fails(&["status"], 1, &["manifest.json is damaged", "--rebuild"]);
    fixture.update(&["--rebuild"]);
    fixture.verify();
}

#[test]
fn verify_notices_rows_that_a_rebuild_would_not_have() {
    let fixture = Fixture::indexed(&numbered(1));
    let old = manifest(&fixture);
    fixture.commit(&numbered(2));
    fixture.update(&[]);
    let mut mixed = manifest(&fixture);
    mixed["sources"][0]["shards"][0]["tables"]["calls"] = old["sources"][0]["shards"][0]["tables"]["calls"].clone();
    fs::write(fixture.index.join("manifest.json"), mixed.to_string()).unwrap();
    fixture.fails(&["verify"], 1, &["the table calls differs"]);
    fs::write(fixture.index.join("manifest.json"), r#"{"format": 999}"#).unwrap();
    fixture.fails(&["index", "shop", "--rebuild"], 1, &["format 999", "upgrade"]);
}

#[test]
fn a_moved_index_stays_incremental() {
    let mut fixture = Fixture::indexed(SHOP);
    fs::rename(&fixture.index, fixture.path("moved")).unwrap();
    fixture.index = fixture.path("moved");
    assert_eq!(fixture.update(&[]), None);
    assert_eq!(fixture.value("SELECT count(*) FROM files"), "5");
    fixture.commit(&numbered(1));
    assert_eq!(fixture.update(&[]), Some([1, 1, 1]));
}

#[test]
fn an_index_follows_the_work_tree_that_holds_it() {
    let mut fixture = Fixture::with(SHOP);
    fixture.index = fixture.repo.join(".dendra");
    fixture.update(&[]);
    fs::rename(&fixture.repo, fixture.path("renamed")).unwrap();
    (fixture.repo, fixture.index) = (fixture.path("renamed"), fixture.path("renamed/.dendra"));
    let commit = fixture.commit(&numbered(1));
    let output = fixture
        .command(&["index", "--json"])
        .env_remove("DENDRA_INDEX")
        .current_dir(fixture.repo.join("core"))
        .output()
        .unwrap();
    assert_has(&crate::support::succeeded(output), &[&format!(r#""shop":"{commit}""#), r#""parsed_files":1,"#]);
    fixture.verify();
}

#[test]
fn without_an_index_named_a_subfolder_means_its_whole_repository() {
    let fixture = Fixture::with(SHOP);
    let run = |folder: &str, args: &[&str]| {
        succeeded(fixture.command(args).env_remove("DENDRA_INDEX").current_dir(fixture.path(folder)).output().unwrap())
    };
    fixture.file("other/A.java", "class A {}");
    run("", &["index", "other"]);
    assert_has(&run("shop/core", &["index"]), &["parsed 5 files"]);
    fs::remove_dir_all(fixture.repo.join(".dendra")).unwrap();
    run("", &["index", "shop"]);
    assert_has(&run("shop/core", &["status"]), &["5 files"]);
}

#[test]
fn a_watcher_whose_index_is_deleted_builds_it_again_under_a_new_lock() {
    let fixture = Fixture::with(SHOP);
    let mut watcher = fixture.watch(&["shop"]);
    watcher.next_snapshot();
    fs::rename(&fixture.index, fixture.path("bin")).unwrap();
    let commit = fixture.commit(&numbered(1));
    watcher.until(|snapshot| snapshot["commits"]["shop"] == *commit);
    fixture.fails(&["index"], 1, &["being written"]);
    fixture.verify();
}

#[test]
fn mistakes_are_explained_and_cost_nothing() {
    let mut fixture = Fixture::with(SHOP);
    fixture.fails(&["index", "nowhere"], 1, &["cannot find the source nowhere"]);
    fixture.fails(&["index"], 2, &["name a source"]);
    fixture.fails(
        &["index", "shop", "--pipeline", &fixture.file("bad.toml", "[limits]\n\nfile_byte = 1")],
        1,
        &["bad.toml, line 3", "file_bytes"],
    );
    fixture.fails(&["status"], 1, &["there is no index"]);
    assert!(!fixture.index.exists());

    fixture.update(&[]);
    fixture.fails(&["index", "--rev", "nowhere"], 1, &["cannot find the commit `nowhere`"]);
    assert_eq!(fixture.update(&[]), None);

    fixture.index = fixture.path("documents");
    let letter = fixture.file("documents/tmp/letter.txt", "Dear");
    fixture.fails(&["index", "shop"], 1, &["has other files in it"]);
    fixture.fails(&["gc", "--all"], 1, &["there is no index"]);
    assert_eq!(
        (fs::read_to_string(letter).unwrap().as_str(), fs::read_dir(&fixture.index).unwrap().count()),
        ("Dear", 1)
    );
}

#[test]
fn a_read_only_index_answers_and_refuses_writes() {
    let fixture = Fixture::indexed(SHOP);
    fixture.commit(&numbered(1));
    let chmod = |mode: &str| {
        assert!(Command::new("chmod").args(["-R", mode]).arg(fixture.path("")).status().unwrap().success());
    };
    chmod("a+rX,a-w");
    let run = |args: &[&str]| {
        let mut command = fixture.command(args);
        // Root ignores permissions, so it runs a copy of the binary as nobody.
        if fs::write(fixture.path("probe"), "").is_ok() {
            crate::support::succeeded(
                Command::new("cp").arg(command.get_program()).arg(fixture.path("dendra")).output().unwrap(),
            );
            command = Command::new(fixture.path("dendra"));
            std::os::unix::process::CommandExt::uid(&mut command, 65_534).args(args).arg("--index").arg(&fixture.index);
        }
        command.output().unwrap()
    };
    assert_has(&String::from_utf8_lossy(&run(&["index"]).stderr), &["cannot write", "give this user access"]);
    assert_has(&crate::support::succeeded(run(&["callers", "Orders.save"])), &["OrdersTest#saves()"]);
    chmod("u+w");
}

#[test]
fn old_snapshots_answer_until_they_expire_or_pass_the_cap() {
    let fixture = Fixture::indexed(&numbered(0));
    let first = fs::read_to_string(fixture.index.join("views.sql")).unwrap();
    for number in 1..4 {
        fixture.commit(&numbered(number));
        fixture.update(&[]);
    }
    assert_eq!(fixture.json(&["gc"])["removed_files"], 0);
    assert_eq!(duckdb(&format!("{first} SELECT name FROM methods")), ["m0"]);

    let before = pool(&fixture).len();
    let long_ago = std::time::SystemTime::now() - Duration::from_hours(2);
    for path in &pool(&fixture) {
        fs::File::open(path).unwrap().set_modified(long_ago).unwrap();
    }
    let previous = fs::read_to_string(fixture.index.join("views.sql")).unwrap();
    fixture.commit(&numbered(4));
    fixture.update(&[]);
    assert_eq!(fixture.json(&["gc"])["retained_bytes"].as_u64().map(|bytes| bytes > 0), Some(true));
    assert!(pool(&fixture).len() < before);
    assert_eq!(duckdb(&format!("{previous} SELECT name FROM methods")), ["m3"]);

    let sizes = (5..10).map(|number| {
        fixture.commit(&numbered(number));
        fixture.update_with("[retention]\nmebibytes = 0");
        pool(&fixture).len()
    });
    assert!(sizes.skip(1).all(|size| size < before));
    fixture.verify();
}

#[test]
fn an_export_has_the_same_tables_as_the_views() {
    let fixture = Fixture::with(SHOP);
    fixture.update_with(TINY_MODELS);
    for number in 0..2 {
        fixture.commit(&numbered(number));
        fixture.update(&[]);
        fixture.ok(&["export", "out"]);
    }
    for table in fixture.sql("SELECT view_name FROM duckdb_views() WHERE NOT internal") {
        let files = format!("'{}/{table}/*.parquet'", fixture.path("out").display());
        assert_eq!(
            fixture.sql(&format!("FROM {files} ORDER BY ALL")),
            fixture.sql(&format!("FROM {table} ORDER BY ALL"))
        );
    }
    // Spark and fastparquet lack the encodings that the index itself uses.
    let files = fixture.path("out/*/*.parquet").display().to_string();
    let encodings =
        format!("SELECT DISTINCT unnest(split(encodings, ', ')) FROM parquet_metadata('{files}') ORDER BY 1");
    assert_eq!(duckdb(&encodings), ["PLAIN", "RLE", "RLE_DICTIONARY"]);
    let count = "import sys, pyarrow.parquet, polars\n\
                 print(pyarrow.parquet.read_table(sys.argv[1]).num_rows, len(polars.read_parquet(sys.argv[1])))";
    for table in ["embeddings", "activations", "calls", "tags"] {
        let counts = Command::new("python3").args(["-c", count]).arg(fixture.path("out").join(table)).output().unwrap();
        let rows = fixture.value(&format!("SELECT count(*) FROM {table}"));
        assert_eq!(succeeded(counts), format!("{rows} {rows}\n"));
    }
    fixture.file("out/methods/mine.parquet", "");
    for folder in ["shop", "out"] {
        fixture.fails(&["export", folder], 1, &["has other files in it"]);
    }
}

#[test]
fn a_watcher_logs_serves_metrics_and_stops_on_a_signal() {
    let fixture = Fixture::with(&format!("{SHOP}//- Broken.java\nclass {{"));
    let mut watcher = fixture.watch(&["shop", "--metrics", "127.0.0.1:0", "--log", "json"]);
    let first: Value = serde_json::from_str(&watcher.log.next().unwrap().unwrap()).unwrap();
    let address = first["message"].as_str().unwrap().rsplit(' ').next().unwrap();
    let get = |path: &str| {
        let mut stream = std::net::TcpStream::connect(address).unwrap();
        let mut response = String::new();
        write!(stream, "GET {path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).map(|_| response).unwrap()
    };
    watcher.next_snapshot();
    fixture.commit(&numbered(1));
    watcher.next_snapshot();
    assert_has(&get("/health"), &["200 OK"]);
    assert_has(
        &get("/metrics"),
        &[
            "dendra_lag_seconds ",
            "dendra_snapshot{head=\"\"} 2",
            "dendra_rows{head=\"\",table=\"files\"} 7",
            "dendra_problem_files{head=\"\"} 1",
            "dendra_source_up{head=\"\",source=\"shop\"} 1",
            "dendra_stage_seconds_total{stage=\"resolve\"}",
            "dendra_parsed_files_total 7",
        ],
    );

    assert!(
        Command::new("sh").args(["-c", &format!("kill -TERM {}", watcher.process.id())]).status().unwrap().success()
    );
    let log: Vec<Value> = watcher.log.by_ref().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
    assert!(watcher.process.wait().unwrap().success());
    assert_eq!((&log[0]["parsed_files"], &log[log.len() - 1]["message"]), (&6.into(), &"stopped".into()));
}
