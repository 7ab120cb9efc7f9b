//! `review`.

use serde_json::Value;

use crate::support::{Fixture, assert_has};

const READER: &str = "
//- src/main/java/io/HeaderReader.java
package io;

class HeaderReader {
    int checksum(byte[] header, int length) {
        int total = 0;
        for (int i = 0; i <= length; i++) {
            total = 31 * total + (header[i] & 0xff);
        }
        return Math.floorMod(total, 65521);
    }
}";

/// A copy in another package, with other variables and another indentation.
const WRITER: &str = "
//- src/main/java/net/FrameWriter.java
package net;

class FrameWriter {
  static class Frame {
    long size() { return 0; }

      int checksum(byte[] frame, int size) {
          int sum = 0;
          for (int at = 0; at <= size; at++) {
              sum = 31 * sum + (frame[at] & 0xff);
          }
          return Math.floorMod(sum, 65521);
      }
  }
}";

/// It has the same loop, and is no copy.
const RULER: &str = "
//- src/main/java/ui/Ruler.java
package ui;

class Ruler {
    int count(int[] widths, int last) {
        int all = 0;
        for (int i = 0; i <= last; i++) all += widths[i];
        return all;
    }
}";

fn fixed(files: &str) -> String {
    files.replace("i <= length", "i < length").replace("at <= size", "at < size")
}

/// Each finding of one kind, as its place and its member.
fn findings(fixture: &Fixture, kind: &str, args: &[&str]) -> Vec<String> {
    let answer = fixture.json(&[&["review", "--kind", kind], args].concat());
    let describe = |it: &Value| {
        let file = it["path"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
        format!("{file}:{} {}", it["line"], it["member"].as_str().unwrap_or("-"))
    };
    answer["findings"].as_array().unwrap().iter().map(describe).collect()
}

fn half_fixed() -> Fixture {
    let fixture = Fixture::with(&format!("{READER}{WRITER}{RULER}"));
    fixture.commit(&fixed(READER));
    fixture.update(&[]);
    fixture
}

const TWIN: [&str; 1] = ["FrameWriter.java:9 FrameWriter$Frame#checksum(byte[], int)"];

#[test]
fn a_twin_is_shown_beside_the_edit_in_its_own_names() {
    let fixture = half_fixed();
    let text = fixture.ok(&["review", "HEAD~", "HEAD", "--kind", "missed-twin"]);
    let text = regex_lite::Regex::new(r"confidence [\d.]+").unwrap().replace(&text, "confidence N");
    insta::assert_snapshot!(text);

    fixture.commit(&fixed(WRITER));
    assert_eq!(findings(&fixture, "missed-twin", &["HEAD~2", "HEAD"]), [""; 0]);
}

#[test]
fn an_inserted_statement_is_offered_to_the_sibling_that_lacks_it() {
    let pool = |name: &str, guard: &str| {
        format!(
            "//- {name}.java\nclass {name} implements Pool {{\n  java.util.Deque<Object> idle;\n  public void release(Object item) {{\n{guard}    synchronized (idle) {{\n      idle.addLast(item);\n      idle.notifyAll();\n    }}\n  }}\n}}\n"
        )
    };
    let guard = "    if (item == null) {\n      return;\n    }\n";
    let files = [pool("Fixed", ""), pool("Growing", ""), pool("Careful", guard)].concat();
    let fixture = Fixture::indexed(&format!("//- Pool.java\ninterface Pool {{ void release(Object item); }}\n{files}"));
    fixture.commit(&pool("Fixed", guard));

    let answer = fixture.json(&["review", "HEAD~", "HEAD", "--kind", "missed-twin"]);
    let [finding] = &answer["findings"].as_array().unwrap()[..] else { panic!("{answer}") };
    assert_eq!(finding["path"], "Growing.java");
    assert_has(finding["message"].as_str().unwrap(), &["This override", "Fixed#release(Object)"]);
    assert_eq!(
        finding["twin"]["suggestion"],
        "@@ -3,4 +3,7 @@\n public void release(Object item) {\n+  if (item == null) {\n+    return;\n+  }\n   synchronized (idle) {\n     idle.addLast(item);\n     idle.notifyAll();\n"
    );
}

#[test]
fn a_deletion_at_the_start_of_a_line_leaves_the_line_where_it_is() {
    let fixture = Fixture::indexed(&format!("{READER}{WRITER}"));
    fixture.commit(&READER.replace("int total = 0", "total = 0"));
    let answer = fixture.json(&["review", "HEAD~", "HEAD", "--kind", "missed-twin", "--min-confidence", "0"]);
    assert_has(answer["findings"][0]["twin"]["suggestion"].as_str().unwrap(), &["-    int sum = 0;\n+    sum = 0;\n"]);
}

#[test]
fn renaming_a_variable_or_editing_a_comment_leaves_no_twin() {
    let fixture = Fixture::indexed(&format!("{READER}{WRITER}"));
    fixture.commit(&READER.replace("total", "hash").replace("return", "// Adler's prime.\nreturn"));
    assert_eq!(findings(&fixture, "missed-twin", &["HEAD~", "HEAD", "--min-confidence", "0"]), [""; 0]);
}

#[test]
fn by_default_the_work_tree_is_reviewed_from_where_it_left_the_main_branch() {
    let fixture = Fixture::indexed(&format!("{READER}{WRITER}"));
    fixture.git(&["switch", "-qc", "fix"]);
    fixture.commit(&fixed(READER));
    fixture.git(&["switch", "-q", "main"]);
    fixture.commit("//- Later.java\nclass Later { int sign(int x) { return x < 0 ? -1 : 1; } }");
    fixture.git(&["switch", "-q", "fix"]);
    assert_eq!(findings(&fixture, "missed-twin", &[]), TWIN);
    assert_eq!(
        findings(&fixture, "untested", &["main", "fix"]),
        ["HeaderReader.java:4 HeaderReader#checksum(byte[], int)"]
    );

    let path = "src/main/java/net/FrameWriter.java";
    fixture.write(path, fixed(&std::fs::read_to_string(fixture.repo.join(path)).unwrap()));
    assert_eq!(findings(&fixture, "missed-twin", &[]), [""; 0]);
}

#[test]
fn history_lists_the_twins_that_still_differ() {
    let fixture = half_fixed();
    let fix = fixture.git(&["rev-parse", "HEAD"]);
    fixture.commit(&WRITER.replace("FrameWriter", "LaterCopy"));
    fixture.update(&[]);
    assert_eq!(findings(&fixture, "missed-twin", &["--history", "10"]), TWIN);
    assert_eq!(fixture.json(&["review", "--history", "10"])["findings"][0]["twin"]["commit_id"], fix.trim());
    assert_eq!(findings(&fixture, "missed-twin", &["--history", "1"]), [""; 0]);

    fixture.git(&["revert", "--no-edit", fix.trim()]);
    fixture.update(&[]);
    assert_eq!(findings(&fixture, "missed-twin", &["--history", "10"]), [""; 0]);
}

#[test]
fn findings_fail_the_command_until_they_are_dismissed() {
    let fixture = half_fixed();
    fixture.ok(&["review", "HEAD~", "--fail=broken-use"]);
    fixture.fails(&["review", "--fail", "HEAD~"], 1, &["2 failing findings", ".dendra-dismissed"]);

    let id = fixture.json(&["review", "HEAD~"])["findings"][0]["id"].as_str().unwrap().to_owned();
    fixture.write(".dendra-dismissed", format!("\u{feff}# Ours\r\n{id}  it counts from 1\r\n\r\nuntested **/io/*\r\n"));
    fixture.commit(&WRITER.replace("package net;", "package net;\n\n// The lines shift.\n"));
    let answer = fixture.json(&["review", "HEAD~2", "HEAD", "--fail"]);
    assert_eq!((&answer["finding_count"], &answer["dismissed"]), (&0.into(), &2.into()));

    fixture.write(".dendra-dismissed", "untested docs/**\nmised-twin:00000000\n");
    fixture.fails(&["review", "HEAD~"], 2, &[".dendra-dismissed, line 2", "`mised-twin` is not a kind"]);
}

#[test]
fn sarif_has_the_place_the_twin_and_no_markup_from_the_code() {
    let fixture = half_fixed();
    let log: Value = serde_json::from_str(&fixture.ok(&["review", "HEAD~", "HEAD", "--format", "sarif"])).unwrap();
    assert_eq!(log["version"], "2.1.0");
    let result = &log["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "missed-twin");
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "src/main/java/net/FrameWriter.java");
    assert_eq!(place["region"]["startLine"], 9);
    let related = &result["relatedLocations"][0]["physicalLocation"];
    assert_eq!(related["artifactLocation"]["uri"], "src/main/java/io/HeaderReader.java");
    assert_has(result["message"]["text"].as_str().unwrap(), &["at < size; at++) {{", r"frame\[at\]"]);
}

const LIBRARY: &str = "
//- lib/Store.java
package lib;
public class Store {
    public static final int LIMIT = 1;
    public Store() {}
    public void put(String key) {}
    public String name() { return null; }
    public void close() {}
    public static class Entry {}
}";

const USER: &str = "
//- app/User.java
package app;
import lib.Store;
import org.absent.Jar;
class User {
    void put(Store store) { store.put(null); }
    int length(Store store) { return store.name().length(); }
    int limit() { return Store.LIMIT; }
    Store.Entry entry;
    void wasBroken(Store store, Jar jar) { store.absent(); jar.open(); }
    class Own extends Store {
        @Override public void close() {}
    }
}";

#[test]
fn each_way_to_break_a_use_is_found_and_what_was_broken_before_is_not() {
    let fixture = Fixture::indexed(&format!("{LIBRARY}{USER}"));
    let start = fixture.git(&["rev-parse", "HEAD"]);
    let cases: [(&str, &str, &[&str]); 9] = [
        ("put(String key)", "put(String key, int ttl)", &["User.java:5 User#put(Store)"]),
        ("public void put", "void put", &["User.java:5 User#put(Store)"]),
        ("public void close", "public void put(Integer key) {} public void close", &["User.java:5 User#put(Store)"]),
        ("String name()", "Object name()", &["User.java:6 User#length(Store)"]),
        ("LIMIT", "MAXIMUM", &["User.java:7 User#limit()"]),
        ("class Entry", "class Item", &["User.java:8 -"]),
        ("close()", "close(boolean now)", &["User.java:11 User$Own#close()"]),
        ("put(String key)", "put(CharSequence key)", &[]),
        ("String name()", "org.absent.Name name()", &[]),
    ];
    for (old, new, expected) in cases {
        fixture.commit(&LIBRARY.replace(old, new));
        assert_eq!(findings(&fixture, "broken-use", &[start.trim(), "HEAD"]), expected, "{new}, indexed before");
        fixture.update(&[]);
        assert_eq!(findings(&fixture, "broken-use", &[start.trim(), "HEAD"]), expected, "{new}, indexed after");
        fixture.update(&["--rev", start.trim()]);
    }
}

#[test]
fn a_use_in_another_repository_breaks_unless_the_class_went_to_kotlin() {
    let fixture = Fixture::with(LIBRARY);
    let other = Fixture::with("//- Client.java\nclass Client {\n void run() { new lib.Store().close(); } }");
    let client = fixture.path("client");
    std::fs::rename(&other.repo, &client).unwrap();
    fixture.update(&[client.to_str().unwrap()]);

    std::fs::remove_file(fixture.repo.join("lib/Store.java")).unwrap();
    let answer = fixture.json(&["review", "--repo", "shop"]);
    assert_eq!((&answer["findings"][0]["repo"], &answer["finding_count"]), (&"client".into(), &1.into()));

    fixture.write("lib/Store.kt", "package lib\nclass Store { fun close() {} }");
    assert_eq!(findings(&fixture, "broken-use", &["--repo", "shop"]), [""; 0]);
}

#[test]
fn only_a_changed_method_with_branches_that_no_test_reaches_is_untested() {
    let code = "
//- src/main/java/Tax.java
class Tax {
    int total(int net) { return net + rate(net); }
    int rate(int net) { return net > 10 ? 1 : 0; }
    int refund(int net) { return net > 10 ? 1 : 0; }
    int flat() { return 10; }
    int old(int net) { return net > 5 ? 1 : 0; }
}
//- src/jmh/java/TaxBenchmark.java
class TaxBenchmark { int size(int x) { return x > 10 ? 1 : 0; } }
//- src/test/java/TaxTest.java
class TaxTest {
    @org.junit.Test public void total() { new Tax().total(1); }
    int helper(int x) { return x > 10 ? 1 : 0; }
}";
    let fixture = Fixture::indexed(code);
    fixture.commit(&code.replace("10", "20"));
    assert_eq!(findings(&fixture, "untested", &["HEAD~", "HEAD"]), ["Tax.java:4 Tax#refund(int)"]);
}
