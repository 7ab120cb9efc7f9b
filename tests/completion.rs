//! `complete` and its experiments, with `$0` marking the cursor.

use serde_json::{Value, json};

use crate::support::{Fixture, SHOP, assert_has, rendered};

const RANKERS: [&str; 6] = ["learned", "static", "paragraph", "ngram", "ngram-kn", "ngram-cache"];
const CALL_VECTORS: &str = "[training]\nmin_methods = 4\n[embeddings.calls]\nkind = 'paragraph'\nsequence = 'calls'\n\
                            objective = 'hierarchical'\ndimensions = 16\nmin_count = 1\nepochs = 200";

const HABITS: &str = "//- Tool.java\nclass Tool { void close() {} void lock() {} void log() {} void open() {} void peek() {}\n\
                      /** Reads it. */ void read() {} void read(int times, String... why) {} void unlock() {} }\n\
                      //- Habits.java\nclass Habits extends Tool {\n  void a() { lock(); read(); unlock(); }\n\
                      void b() { lock(); read(); unlock(); }\n  void c() { open(); read(); close(); }\n\
                      void d() { log(); log(); log(); log(); }\n}\n";

const ACCESS: &str = "//- a/Base.java\npackage a; public class Base implements Face { public void xPublic() {} protected void xProtected() {}\n\
                      void xPackage() {} private void xPrivate() {} public static int xStatic() { return 0; } }\n\
                      //- a/Face.java\npackage a; public interface Face { default void xDefault() {} static void xOfFace() {} }\n\
                      //- a/Util.java\npackage a; public class Util { public static void xOne() {} public static void xTwo() {} }";

fn request(path: &str, marked: &str) -> String {
    let (before, _) = marked.split_once("$0").unwrap();
    let line = before.matches('\n').count() + 1;
    let col = before.rsplit('\n').next().unwrap().chars().count() + 1;
    json!({ "path": path, "line": line, "col": col, "text": marked.replace("$0", "") }).to_string() + "\n"
}

fn names(reply: &str) -> Vec<String> {
    let reply: Value = serde_json::from_str(reply).unwrap();
    reply["suggestions"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().into()).collect()
}

fn suggest(fixture: &Fixture, ranker: &str, path: &str, marked: &str) -> Vec<String> {
    names(&fixture.with_input(&["complete", "--batch", "--ranker", ranker], &request(path, marked)))
}

/// The sorted candidates for each of these members of a subclass of `Base`.
fn candidates(fixture: &Fixture, members: &[&str]) -> Vec<String> {
    let buffer = |member: &&str| {
        let header =
            "package b; import a.*; import java.util.*; import static a.Util.xOne;\nclass Heir extends Base {\n";
        request("b/Heir.java", &format!("{header}  {member}\n  private void xOwn() {{ }}\n}}"))
    };
    let replies = fixture.with_input(
        &["complete", "--batch", "--ranker", "static", "--limit", "99"],
        &members.iter().map(buffer).collect::<String>(),
    );
    replies.lines().map(|reply| names(reply).join(" ")).collect()
}

#[test]
fn only_what_can_be_called_is_offered() {
    let (members, expected): (Vec<_>, Vec<_>) = [
        ("void m(Base b) { b.x$0 }", "xDefault xPublic xStatic"),
        ("void m(Heir h) { h.x$0 }", "xDefault xOwn xProtected xPublic xStatic"),
        ("void m() { super.x$0 }", "xDefault xProtected xPublic xStatic"),
        ("void m() { Base.x$0 }", "xStatic"),
        ("void m() { Face.$0 }", "xOfFace"),
        ("void m() { run(Base::x$0) }", "xDefault xPublic xStatic"),
        ("void m() { x$0 }", "xDefault xOne xOwn xProtected xPublic xStatic"),
        ("static void m() { x$0 }", "xOne xStatic"),
        ("static int f = 1 + x$0;", "xOne xStatic"),
        ("static class In { void xIn() { x$0 } }", "xIn xOne xStatic"),
        ("static void m() { new Object() { void xIn() { x$0 } }; }", "xIn xOne xStatic"),
        (
            "static void m() { run(new Object() { void a() { if (b) { x$0 } } void xLater() { } }); }",
            "xLater xOne xStatic",
        ),
        ("static void m() { class In { void a() { x$0 } void xLater() { } } }", "xLater xOne xStatic"),
        ("static Object f = new Object() { void xA() { x$0 } void xB() {} };", "xA xB xOne xStatic"),
        ("Object f = new Thread(xO$0) { void xA() {} };", "xOne xOwn"),
        ("enum E { A {}, B(1) { void xA() { x$0 } void xB() {} }; void xE() {} }", "xA xB xE xOne xStatic"),
        ("void m(String s) { s.tLC$0 }", "toLowerCase"),
        ("void m(int[] a) { a.cl$0 }", "clone"),
        ("void m() { // x$0\n  }", ""),
        ("void m() { log(\"x$0\"); }", ""),
        ("void x$0() { }", ""),
    ]
    .into_iter()
    .unzip();
    assert_eq!(candidates(&Fixture::indexed(ACCESS), &members), expected);
}

#[test]
fn other_names_are_offered_unless_the_question_is_which_call_comes_next() {
    let fixture = Fixture::indexed(
        "//- a/Box.java\npackage a; public class Box { public static final int ZERO = 0; public int zip; int zone; \
         protected int zed; private static int zoo; public enum Zip { } }\n//- a/Zinc.java\npackage a; class Zinc { }",
    );
    let offered = |kinds: &str, member: &str| {
        let buffer =
            request("b/B.java", &format!("package b; import a.Box; class B extends Box {{ int zeta; {member} }}"));
        let mut all = names(&fixture.with_input(&["complete", "--batch", "--limit", "999", "--kinds", kinds], &buffer));
        all.retain(|name| {
            ["ZERO", "zip", "zone", "zed", "zoo", "Zip", "Zinc", "zeta", "zulu"].contains(&name.as_str())
        });
        all.sort();
        all.join(" ")
    };
    assert_eq!(offered("auto", "void m(int zulu) { z$0 }"), "ZERO Zip zed zeta zip zulu");
    assert_eq!(offered("auto", "static void m() { { int zulu; } Z$0 }"), "ZERO Zip");
    assert_eq!(offered("auto", "void m(Box box) { box.$0 }"), "ZERO zip");
    assert_eq!(offered("auto", "void m() { Box.$0 }"), "ZERO Zip");
    assert_eq!(offered("auto", "void m() { new Z$0 }"), "Zip");
    assert_eq!(offered("auto", "void m() { int z$0 }"), "");
    assert_eq!(offered("auto", "void m(int zulu) { $0 }"), "");
    assert_eq!(offered("all", "void m(int zulu) { $0 }"), "ZERO Zip zed zeta zip zulu");
    assert_eq!(offered("calls", "void m(int zulu) { z$0 }"), "");

    let after_dot = request("b/B.java", "class B { int m() { return Integer.$0 } }");
    let reply: Value =
        serde_json::from_str(&fixture.with_input(&["complete", "--batch", "--limit", "999"], &after_dot)).unwrap();
    let mut kinds: Vec<_> = reply["suggestions"].as_array().unwrap().iter().map(|it| &it["kind"]).collect();
    kinds.dedup();
    assert_eq!(kinds, ["method", "constant"]);
}

#[test]
fn receivers_are_typed_in_code_that_does_not_parse() {
    let members = [
        "void m(List<Base> all) {\n    for (var b : all) { if (ok && b.xP$0\n  }",
        "void m(List<Base> all) {\n    all.stream().collect(java.util.stream.Collectors.toMap(b -> b.xP$0\n  }",
        "void m(Map<String, Base> all) {\n    try { int n = ok ? all.get(\"}\").xP$0\n",
        "void broken() {\n    if (a {\n  }\n  void m(Object o) {\n    int n = ;\n    if (o instanceof Base b) b.xP$0\n    other();\n  }",
    ];
    assert_eq!(candidates(&Fixture::indexed(ACCESS), &members), ["xPublic"; 4]);
}

#[test]
fn the_learned_ranker_helps_even_a_tiny_repository() {
    let fixture = Fixture::indexed(ACCESS);
    let first = |body: &str| {
        suggest(
            &fixture,
            "learned",
            "New.java",
            &format!("import java.util.*; class New {{ void m(List<String> names) {{ {body} }} }}"),
        )[0]
        .clone()
    };
    let bodies = [
        "for (int i = 0; i < names.$0",
        "Iterator<String> it = names.$0",
        "var it = names.iterator(); while (it.$0",
        "System.out.$0",
    ];
    assert_eq!(bodies.map(first), ["size", "iterator", "hasNext", "println"]);
}

#[test]
fn a_suggestion_has_its_signatures_its_javadoc_and_an_example() {
    let reply = Fixture::indexed(HABITS).with_input(
        &["complete", "--batch"],
        &request("New.java", "class New extends Tool { void m() { open(); $0 } }"),
    );
    let first = &serde_json::from_str::<Value>(&reply).unwrap()["suggestions"][0];
    let signatures: Vec<_> = first["overloads"].as_array().unwrap().iter().map(|it| &it["signature"]).collect();
    assert_eq!(signatures, ["void read()", "void read(int, String...)"]);
    assert_eq!((&first["doc"], &first["is_guess"]), (&json!("Reads it."), &json!(false)));
    assert_eq!(
        first["example"],
        json!({ "repo": "shop", "path": "Habits.java", "line": 4, "text": "void c() { open(); read(); close(); }" })
    );
}

#[test]
fn a_missing_type_gets_learned_names_that_are_marked_as_guesses() {
    let fixture = Fixture::indexed(
        "//- A.java\nimport org.slf4j.Logger; class A { void m(Logger log) { log.warn(\"\"); other.stop(); } }",
    );
    for buffer in
        ["import org.slf4j.Logger; class B { void m(Logger out) { out.$0 } }", "class B { void m() { log.$0 } }"]
    {
        let reply = fixture.with_input(&["complete", "--batch"], &request("B.java", buffer));
        assert!(names(&reply)[0] == "warn" && reply.contains("\"is_guess\":true"), "{reply}");
    }
}

#[test]
fn the_papers_rankers_learn_from_the_index_and_follow_commits() {
    let fixture = Fixture::with(HABITS);
    fixture.update(&[]);
    fixture.fails(&["complete", "Habits.java:2:14", "--ranker", "paragraph"], 1, &["sequence = \"calls\""]);
    fixture.update_with(CALL_VECTORS);
    let first = |ranker: &str, body: &str| {
        suggest(&fixture, ranker, "New.java", &format!("class New extends Tool {{ /* é */ void m() {{ {body}\n}} }}"))
            [0]
        .clone()
    };
    for ranker in ["ngram", "ngram-kn"] {
        assert_eq!(
            ["lock(); read(); $0", "open(); read(); this.$0"].map(|body| first(ranker, body)),
            ["unlock", "close"]
        );
    }
    assert_eq!(
        [first("static", "$0"), first("paragraph", "open(); close(); $0"), first("paragraph", "log(); $0")],
        ["clone", "open", "log"]
    );
    let buffer = "class New extends Tool { void k() { lock(); peek(); } void m() { lock(); $0\n} }";
    assert_eq!(
        ["ngram", "ngram-cache"].map(|ranker| suggest(&fixture, ranker, "New.java", buffer)[0].clone()),
        ["read", "peek"]
    );

    assert_eq!(first("learned", "lock(); read(); $0"), "unlock");
    fixture.commit(&HABITS.replace("unlock", "release"));
    fixture.update(&[]);
    assert_eq!(["ngram", "learned"].map(|ranker| first(ranker, "lock(); read(); $0")), ["release"; 2]);
}

#[test]
fn nothing_after_the_cursor_reaches_any_ranker_from_the_buffer_or_from_the_index() {
    let file = |rest: &str| {
        format!("class Mine extends Tool {{\n  void m() {{\n    lock(); $0{rest}\n  }}\n  void z() {{ log(); }}\n}}")
    };
    let rests =
        ["", "; peek(); peek(); int open = 1; new Tool() { void close() { close(); } };", " close(); if (x) { open( "];
    let fixture = Fixture::with(HABITS);
    fixture.update_with(CALL_VECTORS);
    for ranker in RANKERS {
        let replies = rests.map(|rest| {
            fixture.commit(&format!("//- Mine.java\n{}", file(rest).replace("$0", "")));
            fixture.update(&[]);
            fixture.with_input(
                &["complete", "--batch", "--limit", "99", "--ranker", ranker],
                &request("Mine.java", &file(rest)),
            )
        });
        assert!(
            names(&replies[0]).len() > 10 && replies.iter().all(|reply| *reply == replies[0]),
            "{ranker}: {replies:#?}"
        );
    }
}

#[test]
fn answers_do_not_depend_on_how_the_completion_index_came_about() {
    let class = |n: usize| {
        format!(
            "//- p/C{n:03}.java\nclass C{n} extends Tool {{ void m() {{ lock(); {}(); }} }}\n",
            ["read", "peek", "log"][n % 3]
        )
    };
    let fixture = Fixture::indexed(&((0..130).map(class).collect::<String>() + HABITS));
    let ask = || {
        fixture.with_input(
            &["complete", "--batch"],
            &request("p/C070.java", "class C70 extends Tool { void m() { lock(); $0 } }"),
        )
    };
    let first = ask();
    fixture.git(&["rm", "-q", "p/C003.java"]);
    fixture.commit(&[69, 71].map(|n| class(n).replace("lock();", "lock(); open();")).concat());
    fixture.update(&[]);
    let followed = ask();
    for entry in fixture.index.join("derived/completion-default").read_dir().unwrap() {
        let stored = entry.unwrap().path();
        std::fs::write(&stored, &std::fs::read(&stored).unwrap()[8..]).unwrap();
    }
    assert!(followed == ask() && followed != first);
}

#[test]
fn the_experiments_score_every_site_and_draw_their_plots() {
    let fixture = Fixture::with(HABITS);
    fixture.commit(SHOP);
    fixture.commit("//- Late.java\nclass Late extends Tool { void m() { lock(); read(); unlock(); nowhere(); } }");
    fixture.update_with(CALL_VECTORS);
    let found = fixture.json(&["eval", "completion", "--plots", "completion.html"]);
    let scores = found["scores"].as_array().unwrap();
    let score =
        |mode: &str, ranker: &str| scores.iter().find(|it| it["mode"] == mode && it["ranker"] == ranker).unwrap();
    // Paragraph vectors have seen the commits that are replayed, so they sit those out.
    assert_eq!(scores.len(), 3 + 6 + 5);
    assert_eq!(
        score("indexed", "static")["sites"].to_string(),
        fixture.value("SELECT count(*) FROM calls WHERE kind = 'call'")
    );
    assert!(score("indexed", "learned")["mrr"].as_f64() > score("indexed", "static")["mrr"].as_f64());
    let late = fixture.json(&["eval", "completion", "--mode", "replay", "--ranker", "learned", "--sites", "100"]);
    // Four calls from each of the two commits, and `nowhere` is a miss.
    assert!(late["scores"][0]["sites"] == 8 && late["scores"][0]["recall"][9].as_f64() <= Some(7.0 / 8.0), "{late}");
    assert_has(
        &rendered(&format!("file://{}", fixture.path("completion.html").display())),
        &["Recall@k: replay</figcaption>", "<polyline"],
    );

    let corpus = Fixture::indexed(HABITS);
    let found = fixture.json(&["eval", "naturalness", "--corpus", corpus.index.to_str().unwrap()]);
    let curve = &found["curves"][0];
    assert!(
        (0.3..0.7).contains(&curve["coverage"].as_f64().unwrap())
            && curve["with_unknown"].as_array().unwrap().len() == 9
    );
    assert!(
        curve["without_unknown"][3].as_f64() < curve["without_unknown"][0].as_f64()
            && curve["without_unknown"][0].as_f64() < curve["with_unknown"][0].as_f64()
    );
}

#[test]
fn the_ranker_can_be_trained_again() {
    let fixture = Fixture::indexed(HABITS);
    let summary = fixture.json(&["train-ranker", "shop", "--out", "weights"]);
    assert!(summary["sites"] == 13 && summary["losses"][4].as_f64() < summary["losses"][0].as_f64(), "{summary}");
    let ask = |flags: &[&str]| fixture.ok(&[&["complete", "Habits.java:2:30", "--json"], flags].concat());
    assert_ne!(ask(&["--weights", "weights"]), ask(&[]));
    assert_has(
        &fixture.json(&["eval", "completion", "--weights", "weights"])["notes"].to_string(),
        &["trained on shop"],
    );
    fixture.fails(&["complete", "Habits.java:2:30", "--weights", "shop/Tool.java"], 1, &["cannot use shop/Tool.java"]);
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
