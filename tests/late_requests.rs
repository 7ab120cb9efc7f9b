//! A writer whose requests reach the bucket late, after another has taken over and done the worst that it can.
//!
//! Each test repeats one command, and each time holds back one request later than before, with all that follow it.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use crate::bucket::{S3, reach};
use crate::relay::{Verdict, eventually, relay};
use crate::support::Fixture;

/// Two versions of a repository, so that going back to one gives files that the bucket has had before.
fn flip(fixture: &Fixture) {
    let is_first = std::fs::read_to_string(fixture.repo.join("A.java")).unwrap().contains("first");
    fixture.commit(if is_first { "//- A.java\nclass A { int second; }" } else { "//- A.java\nclass A { int first; }" });
}

fn is_request(piece: &str) -> bool {
    ["GET /", "PUT /", "POST /", "DELETE /", "HEAD /"].iter().any(|start| piece.starts_with(start))
}

/// `prepare` returns the command.
fn delay_each_request(prepare: impl Fn(&Fixture) -> String, rival: impl Fn(&Fixture)) {
    let s3 = S3::start();
    let mut fixture = Fixture::with("//- A.java\nclass A { int first; }");
    s3.host(&mut fixture, "late");
    fixture.update(&[]);
    let mut let_through = 0;
    loop {
        let command = prepare(&fixture);
        let requests = Arc::new(AtomicUsize::new(0));
        let is_released = Arc::new(AtomicBool::new(false));
        let slow = relay(&s3.address, {
            let requests = requests.clone();
            let is_released = is_released.clone();
            move |piece| {
                if is_request(piece) && requests.fetch_add(1, Ordering::SeqCst) >= let_through {
                    eventually(|| is_released.load(Ordering::SeqCst));
                }
                Verdict::Pass
            }
        });
        reach(&mut fixture, &slow);
        let mut late = fixture.command(&command.split(' ').collect::<Vec<_>>());
        let mut late = late.env("DENDRA_PATIENCE", "0.4").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let is_held = || requests.load(Ordering::SeqCst) > let_through;
        while !is_held() && late.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(5));
        }
        reach(&mut fixture, &s3.address);
        let was_held = is_held();
        if was_held {
            rival(&fixture);
        }
        is_released.store(true, Ordering::SeqCst);
        let succeeded = late.wait().unwrap().success();
        // Requests that their sender gave up on are still on their way.
        std::thread::sleep(Duration::from_millis(100));

        for head in fixture.json(&["status"])["heads"].as_array().unwrap() {
            let verdict = fixture.command(&["verify", "--head", head.as_str().unwrap_or("default")]).output().unwrap();
            let complaint = String::from_utf8_lossy(&verdict.stderr);
            assert!(verdict.status.success(), "with request {let_through} late: {complaint}");
        }
        assert!(let_through < 100, "the requests have no end");
        if was_held {
            let_through += 1;
        } else if succeeded {
            break;
        }
    }
    assert!(let_through > 10, "only {let_through} requests were seen");
}

fn index_the_other_version(fixture: &Fixture) {
    flip(fixture);
    fixture.ok(&["index"]);
}

#[test]
fn a_late_gc_cannot_delete_what_a_revert_brought_back() {
    let prepare = |fixture: &Fixture| {
        index_the_other_version(fixture);
        "gc --all".into()
    };
    delay_each_request(prepare, index_the_other_version);
}

#[test]
fn a_late_commit_cannot_name_what_gc_has_deleted() {
    let prepare = |fixture: &Fixture| {
        fixture.ok(&["index"]);
        flip(fixture);
        "index".into()
    };
    delay_each_request(prepare, |fixture| drop(fixture.ok(&["gc", "--all"])));
}

#[test]
fn a_late_first_snapshot_of_a_head_cannot_name_what_gc_has_deleted() {
    let prepare = |fixture: &Fixture| {
        for head in fixture.json(&["status"])["heads"].as_array().unwrap().iter().filter_map(|head| head.as_str()) {
            fixture.ok(&["gc", "--drop-head", head]);
        }
        format!("index --head at-{}", fixture.git(&["rev-parse", "--short", "HEAD"]))
    };
    let rival = |fixture: &Fixture| {
        flip(fixture);
        fixture.ok(&["index", "--head", "default"]);
        fixture.ok(&["gc", "--all"]);
    };
    delay_each_request(prepare, rival);
}
