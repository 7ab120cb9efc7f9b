//! What each kind of commit costs, and that its result is a rebuild's.

use std::fs;

use crate::support::{Fixture, SHOP, TINY_MODELS};

const ORDERS: &str = "app/src/main/java/shop/app/Orders.java";
const BUFFER: &str = "core/src/main/java/shop/Buffer.java";

fn shop() -> Fixture {
    let fixture = Fixture::with(SHOP);
    fixture.update_with(TINY_MODELS);
    fixture
}

/// Commits one replacement, and returns the files parsed and resolved and the methods embedded.
fn edit(fixture: &Fixture, path: &str, from: &str, to: &str) -> [u64; 3] {
    let text = fs::read_to_string(fixture.repo.join(path)).unwrap();
    assert!(text.contains(from));
    fixture.write(path, text.replacen(from, to, 1));
    apply(fixture, "")
}

fn apply(fixture: &Fixture, files: &str) -> [u64; 3] {
    fixture.commit(files);
    let work = fixture.update(&[]).unwrap();
    fixture.verify();
    work
}

#[test]
fn no_change_publishes_nothing_and_other_files_cost_nothing() {
    let fixture = shop();
    assert_eq!(fixture.update(&[]), None);
    assert_eq!(apply(&fixture, "//- README.md\nHello"), [0, 0, 0]);
    assert_eq!(fixture.value("SELECT commit_id FROM snapshot"), fixture.git(&["rev-parse", "HEAD"]));
}

#[test]
fn a_body_edit_resolves_no_other_file_and_keeps_its_callers() {
    let fixture = shop();
    let callers = "SELECT count(*) FROM calls c JOIN methods m ON c.target_id = m.method_id WHERE m.name = 'total'";
    assert_eq!(edit(&fixture, ORDERS, "lines.size()", "lines.hashCode()"), [1, 1, 1]);
    assert_eq!(fixture.value(callers), "1");
    assert_eq!(
        edit(&fixture, ORDERS, "import shop.*;", "import shop.*;\nimport java.io.File;\n// A comment"),
        [1, 1, 0]
    );
}

#[test]
fn a_new_member_resolves_only_the_users_of_its_name() {
    let fixture = shop();
    assert_eq!(edit(&fixture, BUFFER, "boolean release();", "boolean release(); void clear();"), [1, 1, 1]);
    assert_eq!(
        edit(&fixture, ORDERS, "public int total()", "int total(int from) { return 0; } public int total()"),
        [2, 2, 1]
    );
}

#[test]
fn a_renamed_file_or_folder_is_not_embedded_again() {
    let fixture = shop();
    let filler: String = (0..100).map(|n| format!("//- middle/M{n}.java\nclass M{n} {{}}\n")).collect();
    apply(&fixture, &filler);
    fixture.git(&["mv", "core", "zore"]);
    assert_eq!(apply(&fixture, "")[2], 0);
    assert_eq!(fixture.value("SELECT count(*) FROM (SELECT path FROM files UNION SELECT path FROM methods UNION SELECT path FROM calls) WHERE path LIKE 'core%'"), "0");
    assert_eq!(fixture.value("SELECT count(*) FROM calls WHERE target_id NOT IN (SELECT method_id FROM methods)"), "0");
}

#[test]
fn untouched_callers_follow_the_declarations_they_use() {
    let fixture =
        Fixture::indexed("//- p/User.java\npackage p;\nimport q.*;\nclass User { void f(Tool tool) { tool.use(1); } }");
    for (commit, target) in [
        ("//- q/Other.java\npackage q; class Other {}", "missing type Tool"),
        ("//- q/Tool.java\npackage q; public class Tool {}", "no accessible method use in q.Tool"),
        ("//- q/Tool.java\npackage q; public class Tool extends Base {}", "missing type Base"),
        ("//- q/Base.java\npackage q; public class Base { public void use(Object o) {} }", "q.Base(java.lang.Object)"),
        (
            "//- q/Base.java\npackage q; public class Base { public void use(Object o) {} public void use(long l) {} }",
            "q.Base(long)",
        ),
        ("//- p/Tool.java\npackage p; class Tool { void use(Integer i) {} }", "p.Tool(java.lang.Integer)"),
        ("//- p/Integer.java\npackage p; class Integer {}", "no applicable use in p.Tool"),
    ] {
        apply(&fixture, commit);
        assert_eq!(fixture.targets("use"), [target]);
    }
}

#[test]
fn a_build_file_alone_changes_the_calls_that_depended_on_it() {
    let tool = |module: &str, param: &str| {
        format!("//- {module}/src/main/java/Tool.java\nclass Tool {{ void use({param} x) {{}} }}\n")
    };
    let user = "//- app/src/main/java/User.java\nclass User { void f(Tool tool) { tool.use(1); } }\n";
    let fixture = Fixture::indexed(&[&tool("one", "int"), &tool("two", "long"), user].concat());
    assert!(fixture.targets("use")[0].starts_with("ambiguous type Tool"));
    for (module, target) in [("one", "Tool(int)"), ("two", "Tool(long)")] {
        assert_eq!(
            apply(&fixture, &format!("//- app/build.gradle\ndependencies {{ api(project(\":{module}\")) }}")),
            [1, 1, 0]
        );
        assert_eq!(fixture.targets("use"), [target]);
    }
}

#[test]
fn a_class_with_thousands_of_users_changes_in_one_snapshot() {
    let users: String =
        (0..2000).map(|n| format!("//- U{n}.java\nclass U{n} {{ void f() {{ Hub.call(1); }} }}\n")).collect();
    let fixture = Fixture::with(&format!("{users}//- Hub.java\nclass Hub {{ static void call(long l) {{}} }}"));
    fixture.update_with("[embeddings]");
    assert_eq!(edit(&fixture, "Hub.java", "long", "int"), [2001, 2001, 0]);
    assert_eq!(fixture.value("SELECT DISTINCT target_parameters FROM calls"), "[int]");
}

#[test]
fn a_pruned_commit_is_replaced_from_the_stored_file_list() {
    let fixture = shop();
    let indexed = fixture.git(&["rev-parse", "HEAD"]);
    fixture.write("New.java", "class New { void f() {} }");
    for command in [
        &["add", "-A"][..],
        &["commit", "-q", "--amend", "-m", "Again"],
        &["reflog", "expire", "--expire=now", "--all"],
        &["gc", "-q", "--prune=now"],
    ] {
        fixture.git(command);
    }
    assert!(!fixture.git(&["cat-file", "--batch-all-objects", "--batch-check"]).contains(&indexed));
    assert_eq!(fixture.update(&[]), Some([1, 1, 1]));
    fixture.verify();
}

#[test]
fn the_counts_equal_those_that_sql_makes_from_the_methods() {
    let fixture = shop();
    edit(&fixture, ORDERS, "buffer.release();", "buffer.retain().retain().retain().release();");
    edit(&fixture, ORDERS, "buffer.retain();", "");
    let expected = "SELECT array_to_string(names[greatest(1, i - 3):i], ' '), names[i + 1], count(*) FROM \
                    (SELECT [name] || call_sequence AS names, unnest(range(1, len(call_sequence) + 1)) AS i FROM methods) GROUP BY ALL ORDER BY ALL";
    assert_eq!(fixture.sql("FROM call_ngrams ORDER BY ALL"), fixture.sql(expected));
    let rates = "SELECT count(*) FROM neurons n WHERE fire_rate <> (SELECT count(*) FROM activations a WHERE (a.layer, a.neuron) = (n.layer, n.neuron)) / (SELECT count(*) FROM methods)";
    assert_eq!(fixture.value(rates), "0");
}

#[test]
fn an_edit_on_disk_that_keeps_size_and_time_is_picked_up() {
    let fixture =
        Fixture::with("//- .gitignore\nignored/\n//- A.java\nclass A { void aaa() {} }\n//- Gone.java\nclass Gone {}");
    let mut watcher = fixture.watch(&["shop", "--worktree"]);
    watcher.next_snapshot();
    let modified = fixture.repo.join("A.java").metadata().unwrap().modified().unwrap();
    let mut file = fs::File::options().write(true).open(fixture.repo.join("A.java")).unwrap();
    std::io::Write::write_all(&mut file, b"class A { void bbb").and_then(|()| file.set_modified(modified)).unwrap();
    watcher.next_snapshot();
    assert_eq!(fixture.value("SELECT name FROM methods"), "bbb");
    drop(watcher);

    fixture.write("New.java", "class New {}");
    fixture.write("ignored/Ignored.java", "class Ignored {}");
    fs::remove_file(fixture.repo.join("Gone.java")).unwrap();
    fixture.ok(&["index"]);
    assert_eq!(fixture.sql("SELECT path FROM files"), ["A.java", "New.java"]);
    fixture.verify();
    fixture.update(&[]);
    assert_eq!(
        fixture.sql("SELECT name FROM methods UNION ALL SELECT path FROM files"),
        ["aaa", "A.java", "Gone.java"]
    );
}

#[test]
fn a_watcher_publishes_only_real_commits_through_checkouts_and_rebases() {
    let fixture = Fixture::with(SHOP);
    let mut watcher = fixture.watch(&["shop"]);
    watcher.next_snapshot();
    fixture.git(&["checkout", "-qb", "topic"]);
    fixture.commit("//- Topic.java\nclass Topic {}");
    fixture.git(&["checkout", "-q", "main"]);
    fixture.commit("//- Main.java\nclass Main {}");
    for command in [
        &["checkout", "-q", "--detach"][..],
        &["checkout", "-q", "topic"],
        &["rebase", "-q", "main"],
        &["checkout", "-q", "--orphan", "new"],
    ] {
        fixture.git(command);
    }
    let last = fixture.commit("//- Last.java\nclass Last {}");
    let commits = fixture.git(&["cat-file", "--batch-all-objects", "--batch-check"]);
    for snapshot in watcher.until(|snapshot| snapshot["commits"]["shop"] == *last) {
        assert!(commits.contains(&format!("{} commit", snapshot["commits"]["shop"].as_str().unwrap())));
    }
    assert_eq!(fixture.value("SELECT count(*) FROM files"), "8");
    fixture.verify();
}
