//! `complete`, with `$0` marking the cursor.

use serde_json::{Value, json};

use crate::support::Fixture;

const HABITS: &str = "//- Habits.java\nclass Habits {\n  void a() { lock(); read(); unlock(); }\n  void b() { lock(); read(); unlock(); }\n\
                      void c() { open(); read(); close(); }\n  void d() { log(); log(); log(); log(); }\n}\n";

fn request(path: &str, marked: &str) -> String {
    let (before, _) = marked.split_once("$0").unwrap();
    let (line, col) = (before.matches('\n').count() + 1, before.rsplit('\n').next().unwrap().chars().count() + 1);
    json!({ "path": path, "line": line, "col": col, "text": marked.replace("$0", "") }).to_string() + "\n"
}

fn names(reply: &str) -> Vec<String> {
    let reply: Value = serde_json::from_str(reply).unwrap();
    reply["suggestions"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().into()).collect()
}

fn suggest(fixture: &Fixture, ranker: &str, path: &str, marked: &str) -> Vec<String> {
    names(&fixture.with_input(&["complete", "--batch", "--ranker", ranker], &request(path, marked)))
}

#[test]
fn longer_contexts_win_and_follow_commits() {
    let fixture = Fixture::indexed(HABITS);
    let first = |body: &str| {
        suggest(&fixture, "ngram", "New.java", &format!("class New {{ /* é */ void m() {{ {body}\n}} }}"))[0].clone()
    };
    assert_eq!(
        [first("lock(); read(); $0"), first("open(); read(); x.$0"), first("$0"), first("if (x.RE$0)")],
        ["unlock", "close", "log", "read"]
    );
    fixture.commit(&HABITS.replace("unlock", "release"));
    fixture.update(&[]);
    assert_eq!(first("lock(); read(); $0"), "release");
}

#[test]
fn the_cache_favours_the_habits_of_the_current_file() {
    let fixture = Fixture::indexed(HABITS);
    let buffer = "class New { void k() { lock(); peek(); } void m() { lock(); $0\n} }";
    assert_eq!(
        ["ngram", "ngram-cache"].map(|ranker| suggest(&fixture, ranker, "New.java", buffer)[0].clone()),
        ["read", "peek"]
    );
}

#[test]
fn the_buffer_replaces_its_file_and_nothing_after_the_cursor_counts() {
    let fixture = Fixture::indexed(HABITS);
    let buffer = "class Habits { void a() { lock(); $0; later(); new Object() { void m() { inner(); } }; } void z() { other(); } }";
    assert_eq!(suggest(&fixture, "ngram-cache", "Habits.java", buffer), ["other", "lock"]);
}

#[test]
fn every_request_gets_one_answer() {
    let fixture = Fixture::indexed(HABITS);
    let text = "class A { String s = \"é\"; // note\r\n void f() { g(1, x -> { h( }";
    let cursors = (0..4).flat_map(|line| {
        (0..40).map(move |col| json!({ "path": "A.java", "line": line, "col": col, "text": text }).to_string() + "\n")
    });
    let input = cursors
        .chain(["not json\n".into(), request("A.java", "class A { void f() { /* $0 */ } }")])
        .collect::<String>();
    let output = fixture.with_input(&["complete", "--batch"], &input);
    let replies: Vec<&str> = output.lines().collect();
    assert_eq!(replies.len(), 162);
    assert!(replies[160].contains("error") && names(replies[161]).is_empty());
}

#[test]
fn a_position_names_a_file_on_disk_or_in_the_index() {
    let fixture = Fixture::indexed(HABITS);
    for path in ["Habits.java", "shop/Habits.java"] {
        assert_eq!(names(&fixture.ok(&["complete", &format!("{path}:2:30"), "--json"]))[0], "unlock");
    }
    fixture.fails(&["complete", "Habits.java:2"], 2, &["FILE:LINE:COL"]);
    fixture.fails(&["complete", "Nowhere.java:1:1"], 1, &["Nowhere.java"]);
}
