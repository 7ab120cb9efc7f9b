//! `callers` and `callees`.

use crate::support::{Fixture, SHOP, assert_has};

#[test]
fn methods_are_named_the_way_people_type_them() {
    let extra = "//- x/Deep.java\npackage x; class Deep extends shop.HeapBuffer { Deep() { new Deep(); } class In { void m(java.util.Map<String, int[]> map, int... rest) {} } }";
    let fixture = Fixture::indexed(&format!("{SHOP}{extra}"));
    let id = fixture.value("SELECT method_id FROM methods WHERE name = 'save'");
    for (name, signature) in [
        ("Orders.save", "save(Buffer)"),
        ("shop.app.Orders::save", "save(Buffer)"),
        ("save", "save(Buffer)"),
        (&id, "save(Buffer)"),
        ("Orders.java:8", "save(Buffer)"),
        ("shop/app/src/main/java/shop/app/Orders.java:8:3", "save(Buffer)"),
        ("Buffer#write(byte[])", "write(byte[])"),
        ("Buffer.write(final java.lang.String text)", "write(String)"),
        ("Deep.release", "release()"),
        ("new Deep", "Deep()"),
        ("Deep.In#m(Map<K, V>, int[])", "m(java.util.Map<String, int[]>, int...)"),
        ("Deep$In.m", "m(java.util.Map<String, int[]>, int...)"),
        ("String.trim", "trim()"),
    ] {
        assert_eq!(fixture.json(&["callers", name])["methods"][0]["signature"], signature, "{name}");
    }
}

#[test]
fn calls_into_a_missing_jar_are_found_by_their_type_however_it_is_imported() {
    let fixture = Fixture::indexed(
        "//- A.java\nimport static lib.Checks.notNull; class A { void imported() { notNull(this).toString(); } }\n\
         //- B.java\nimport lib.Checks; class B { void qualified() { Checks.notNull(this); } }",
    );
    let found = |query: &str| fixture.json(&["search", query])["results"].as_array().unwrap().len();
    assert_eq!([found("calls:Checks.notNull"), found("calls:Checks.toString")], [2, 0]);
    assert_has(
        &fixture.ok(&["callers", "Checks.notNull"]),
        &["A#imported()", "B#qualified()", "(missing type lib.Checks)"],
    );
    fixture.fails(&["method", "Checks.notNull"], 1, &["its 2 calls", "missing type lib.Checks", "--classpath"]);
}

#[test]
fn recursion_ends_and_escape_sequences_stay_text() {
    let fixture = Fixture::indexed("//- \x1b[2J/A.java\nclass A { void f() { g(); } void g() { f(); g(); } }");
    let tree = fixture.ok(&["callers", "A.f", "--depth", "1000000"]);
    assert!(tree.lines().count() == 4 && !tree.contains('\x1b'), "{tree}");
}
