//! `diff` and `history`.

use serde_json::Value;

use crate::support::{Fixture, assert_has};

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
        "added    B  maths/B.java:1\nmoved    B#add(int[])  maths/B.java:1  (was A#add(int[]) in A.java)\n"
    );
    assert_eq!(diff("HEAD~2", "HEAD~1"), ["added null null"]);
}

#[test]
fn diff_lists_types_and_fields() {
    let fixture = Fixture::with(&format!(
        "//- A.java\nimport java.util.*;\nclass A {{\nstatic final int RATE = 1, CAP = 2;\nint gone;\n}}\n//- Old.java\nclass Old {{ int kept; int edited = 1; {SUM} }}\n//- Mode.java\nenum Mode {{ ON }}"
    ));
    fixture.git(&["rm", "-q", "Old.java"]);
    fixture.commit(&format!(
        "//- A.java\nclass A {{\nstatic final int RATE = 3, CAP = 2;\nObject made = new Object();\n}}\n//- New.java\nclass New {{ int kept; int edited = 2; {SUM} }}\n//- Mode.java\npublic enum Mode {{ ON, OFF }}"
    ));
    fixture.update(&[]);
    let expected = [
        "changed  A#RATE  A.java:2",
        "added    A#made  A.java:3",
        "removed  A#gone  A.java:4",
        "changed  Mode  Mode.java:1",
        "added    Mode#OFF  Mode.java:1",
        "renamed  New  New.java:1  (was Old in Old.java)",
        "changed  New#edited  New.java:1  (was Old#edited in Old.java, and edited)",
        "moved    New#sum(int[])  New.java:1  (was Old#sum(int[]) in Old.java)",
    ];
    assert_eq!(fixture.ok(&["diff", "HEAD~", "HEAD"]).lines().collect::<Vec<_>>(), expected);
    let kinds = lines(&fixture.ok(&["diff", "HEAD~", "HEAD", "--json"]), |it| it["kind"].to_string());
    assert_eq!(kinds[..4], ["field", "method", "field", "type"]);
}

#[test]
fn a_class_and_its_only_method_may_be_renamed_and_edited_at_once() {
    let fixture = Fixture::with(&format!("//- Adder.java\nclass Adder {{ {SUM} }}"));
    fixture.git(&["rm", "-q", "Adder.java"]);
    let edited = SUM
        .replace("sum(int[] values)", "add(int[] values, int most)")
        .replace("return total", "return Math.min(most, check(total))");
    fixture.commit(&format!("//- Totals.java\nclass Totals {{ {edited} }}"));
    fixture.update(&[]);
    let changes = lines(&fixture.ok(&["history", "Totals.add", "--json"]), |it| it["change"].to_string());
    assert_eq!(changes, ["renamed", "added"]);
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

fn subjects(fixture: &Fixture, method: &str) -> Vec<String> {
    lines(&fixture.ok(&["history", method, "--json"]), |it| format!("{} {}", it["subject"], it["change"]))
}

fn commit_as(fixture: &Fixture, subject: &str, files: &str) {
    fixture.commit(files);
    fixture.git(&["commit", "-q", "--amend", "--allow-empty", "-m", subject]);
}

#[test]
fn a_change_belongs_to_the_commit_that_made_it_and_not_to_its_merge() {
    let class = |first: &str, last: &str| {
        format!("//- A.java\nclass A {{\nvoid run() {{\n{first}();\nb();\nc();\nd();\n{last}();\n}}\n}}\n")
    };
    let fixture = Fixture::empty();
    commit_as(&fixture, "start", &class("a", "z"));
    fixture.git(&["checkout", "-qb", "side"]);
    commit_as(&fixture, "side", &class("first", "z"));
    fixture.git(&["checkout", "-q", "main"]);
    commit_as(&fixture, "main", &class("a", "last"));
    fixture.git(&["merge", "-q", "side", "-m", "clean"]);
    fixture.git(&["checkout", "-q", "side"]);
    commit_as(&fixture, "elsewhere", "//- B.java\nclass B { }");
    fixture.git(&["checkout", "-q", "main"]);
    fixture.git(&["merge", "-q", "--no-commit", "--no-ff", "side"]);
    commit_as(&fixture, "edited merge", &class("first", "own"));
    fixture.update(&[]);

    let expected = ["edited merge changed", "main changed", "side changed", "start added"];
    let mut listed = subjects(&fixture, "A.run");
    listed.sort();
    assert_eq!(listed, expected);
    fixture.ok(&["history", "--fill"]);
    assert_eq!(fixture.sql("SELECT subject || ' ' || change FROM method_history ORDER BY 1"), expected);
    assert_has(&fixture.ok(&["history", "A.run", "--patch", "--limit", "1"]), &["    -last();\n    +own();"]);
}

#[test]
fn a_method_is_followed_when_it_is_edited_as_its_class_name_or_parameters_change() {
    let class = |name: &str, header: &str, check: &str| {
        format!(
            "//- {name}.java\nclass {name} {{ int cents; int cents() {{ return cents; }} boolean isEmpty() {{ return cents == 0; }}
             {name} {header} {{ {check} {name} sum = new {name}(); sum.cents = Math.addExact(cents, other.cents); return sum; }}
             {name} plus(int more) {{ cents += more; return this; }} }}"
        )
    };
    let fixture = Fixture::empty();
    commit_as(&fixture, "start", &class("Wallet", "plus(Wallet other)", ""));
    fixture.git(&["rm", "-q", "Wallet.java"]);
    commit_as(&fixture, "class", &class("Purse", "plus(Purse other)", ""));
    commit_as(
        &fixture,
        "overload",
        &class("Purse", "plus(Purse other, int fee)", "cents -= fee;").replace("int more", "long more"),
    );
    commit_as(&fixture, "name", &class("Purse", "add(Purse other, int fee)", "cents -= 2 * fee;"));
    fixture.update(&[]);
    assert_eq!(subjects(&fixture, "Purse.add"), ["name renamed", "overload changed", "class moved", "start added"]);
}

#[test]
fn a_partial_clone_says_where_its_trail_ends() {
    let fixture = wandering();
    fixture.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", fixture.repo.display());
    crate::support::git(&fixture.path(""), &["clone", "-q", "--filter=blob:none", &url, "partial"]);
    fixture.ok(&["index", "partial"]);
    assert_eq!(subjects(&fixture, "B.add"), [""; 0]);
    fixture.fails(&["history", "B.add"], 0, &["partial"]);
}
