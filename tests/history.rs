//! `diff` and `history`.

use serde_json::Value;

use crate::support::Fixture;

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
