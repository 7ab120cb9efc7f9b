//! `diff`, `history` and `impact`.

use serde_json::Value;

use crate::support::{Fixture, SHOP, assert_has};

const SUM: &str = "int sum(int[] values) { int total = 0; for (int value : values) total += value; return total; }";

fn lines(output: &str, describe: impl Fn(&Value) -> String) -> Vec<String> {
    output.lines().map(|line| describe(&serde_json::from_str(line).unwrap()).replace('"', "")).collect()
}

/// `sum` is added, edited, renamed, and moved to another class.
fn wandering() -> Fixture {
    let fixture = Fixture::with(&format!(
        "//- A.java\nclass A {{ {SUM} void stay() {{}} void gone() {{ a(); }} void grow(int x) {{ b(); }} }}"
    ));
    let edited = SUM.replace("= 0", "= 1");
    fixture.commit(&format!("//- A.java\nclass A {{\n/** New. */ void stay() {{ }}\n{edited} void grow(long x) {{ b(); }} void fresh() {{ c(); }} }}"));
    let renamed = edited.replace("sum", "add");
    fixture.commit(&format!("//- A.java\nclass A {{ void stay() {{}} {renamed} }}"));
    fixture.commit("//- Other.java\nclass Other {}");
    fixture.commit(&format!("//- A.java\nclass A {{ void stay() {{}} }}\n//- maths/B.java\nclass B {{ {renamed} }}"));
    fixture.update(&[]);
    fixture
}

#[test]
fn diff_tells_the_five_kinds_of_change_apart() {
    let fixture = wandering();
    let diff = |old, new| {
        lines(&fixture.ok(&["diff", old, new, "--json"]), |it| {
            format!("{} {} {}", it["change"], it["old"]["signature"], it["new"]["signature"])
        })
    };
    let mut first = diff("HEAD~4", "HEAD~3");
    first.sort();
    assert_eq!(
        first,
        ["added null fresh()", "changed grow(int) grow(long)", "changed sum(int[]) sum(int[])", "removed gone() null"]
    );
    assert!(diff("HEAD~3", "HEAD~2").contains(&"renamed sum(int[]) add(int[])".into()));
    assert_eq!(
        fixture.ok(&["diff", "HEAD~1", "HEAD"]),
        "moved    B#add(int[])  maths/B.java:1  (was A#add(int[]) in A.java)\n"
    );
    assert_eq!(diff("HEAD~2", "HEAD~1"), [""; 0]);
}

#[test]
fn history_and_its_view_follow_a_method_back_through_moves() {
    let fixture = wandering();
    let expected = [
        "moved maths/B.java add(int[])",
        "renamed A.java add(int[])",
        "changed A.java sum(int[])",
        "added A.java sum(int[])",
    ];
    assert_eq!(
        lines(&fixture.ok(&["history", "B.add", "--json"]), |it| format!(
            "{} {} {}",
            it["change"], it["new"]["path"], it["new"]["signature"]
        )),
        expected
    );
    let view = "SELECT concat_ws(' ', change, path, signature) FROM method_history WHERE method_id = (SELECT method_id FROM methods WHERE name = 'add')";
    assert_eq!(fixture.sql(view), [""; 0]);
    fixture.ok(&["history", "--fill"]);
    fixture.commit("//- Later.java\nclass Later {}");
    fixture.update(&[]);
    assert_eq!(fixture.sql(view), expected);
    fixture.verify();
}

#[test]
fn a_shallow_clone_does_not_credit_its_oldest_commit_with_everything() {
    let fixture = wandering();
    crate::support::git(
        &fixture.path(""),
        &["clone", "-q", "--depth", "2", &format!("file://{}", fixture.repo.display()), "shallow"],
    );
    fixture.ok(&["index", "shallow"]);
    fixture.fails(&["history", "B.add"], 0, &["shallow"]);
    fixture.ok(&["history", "--fill"]);
    assert_eq!(fixture.sql("SELECT change FROM method_history"), ["moved"]);
}

#[test]
fn impact_follows_enum_constants_and_imports_and_needs_a_clean_snapshot() {
    let main = |import: &str, size: usize| {
        format!(
            "//- src/main/java/E.java\nenum E {{ X({size}); int v; E(int a) {{ v = a; }} int v() {{ return v; }} }}\n\
             //- src/main/java/D.java\nimport {import}.Date; class D {{ static Object d() {{ return new Date(0); }} }}\n"
        )
    };
    let test = |name: &str, call: &str| {
        format!("//- src/test/java/{name}.java\nclass {name} {{ @Test void t() {{ {call}; }} }}\n")
    };
    let fixture = Fixture::with(&[main("java.util", 1), test("ETest", "E.X.v()"), test("DTest", "D.d()")].concat());
    for (files, expected) in
        [(main("java.util", 2), ":test --tests ETest\n"), (main("java.sql", 2), ":test --tests DTest\n")]
    {
        fixture.commit(&files);
        fixture.update(&[]);
        assert_eq!(fixture.ok(&["impact", "HEAD~", "HEAD", "--format", "gradle"]), expected);
    }
    fixture.update(&["--worktree"]);
    fixture.fails(&["impact", "HEAD~", "HEAD"], 1, &["is not indexed"]);
}

#[test]
fn impact_reaches_tests_through_overrides_initialisers_and_inheritance() {
    let heir = "//- app/src/test/java/shop/app/HeirTest.java\npackage shop.app;\npublic class HeirTest extends OrdersTest {}\n";
    let fixture = Fixture::indexed(&format!("{SHOP}{heir}"));
    let reached = |path: &str, from: &str, to: &str| {
        fixture.write(path, std::fs::read_to_string(fixture.repo.join(path)).unwrap().replace(from, to));
        fixture.commit("");
        fixture.fails(&["impact", "HEAD~1", "HEAD"], 1, &["is not indexed", "dendra index --head"]);
        fixture.update(&[]);
        let tests = fixture.json(&["impact", "HEAD~1", "HEAD"])["tests"].clone();
        tests
            .as_array()
            .unwrap()
            .iter()
            .map(|test| test["name"].as_str().unwrap().replace("shop.app.", ""))
            .collect::<Vec<_>>()
    };
    let orders = "app/src/main/java/shop/app/Orders.java";
    let buffer = "core/src/main/java/shop/HeapBuffer.java";
    assert_eq!(reached(orders, "\"leak\"", "\"drip\""), [""; 0]);
    assert_eq!(reached(orders, "lines.size()", "lines.size() + 0"), ["TotalTest"]);
    assert_eq!(reached(orders, "new ArrayList", "new LinkedList"), ["HeirTest", "OrdersTest", "TotalTest"]);
    assert_eq!(reached(buffer, "int references;", "int references = 1;"), ["HeirTest", "OrdersTest"]);
    assert_eq!(reached(buffer, "references++", "++references"), ["HeirTest", "OrdersTest"]);

    let format = |tool| fixture.ok(&["impact", "HEAD~1", "HEAD", "--format", tool]);
    assert_eq!(
        format("maven"),
        "-Dtest=shop.app.HeirTest,shop.app.OrdersTest -Dsurefire.failIfNoSpecifiedTests=false\n"
    );
    assert_eq!(format("gradle"), ":app:test --tests shop.app.HeirTest --tests shop.app.OrdersTest\n");
    fixture.fails(&["impact", "HEAD~1", "HEAD"], 0, &["reflection"]);
    assert_has(
        &fixture.ok(&["impact", "HEAD~1", "HEAD"]),
        &["1 method changed", "Orders#save(Buffer)", "2 test classes"],
    );
}
