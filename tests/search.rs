//! `search`: words, names, filters and phrases, and an index that follows commits.

use dendra::progress::Silent;
use dendra::query::{Searcher, Snapshot, Window};
use dendra::search::Query;
use serde_json::{Value, json};

use crate::neurons::workshop;
use crate::support::{Fixture, SHOP, TINY_MODELS, assert_has, themed};

pub const LIBRARY: &str = r#"
//- lib/src/main/java/lib/Net.java
package lib;
import java.util.*;
/** Talks to servers that are far away. */
public class Net {
    /** Waits longer after each failure. */
    public void retryWithBackoff(Runnable task) throws Exception {
        for (int i = 0; i < 3; i++) { if (i > 0 && task != null) Thread.sleep(i); task.run(); }
    }
    public List<String> parseHeaders(String text) {
        if (text.isEmpty()) throw new IllegalStateException("Header  not found </script><img src=x onerror=document.title='owned'>");
        return new ArrayList<>();
    }
    /** <p>No TimeoutException. @since 1.2 */ public int maxConfigSize() { return parseHeaders("found not").size() + of(maxTries_v2, 10, 0, 0); }
}
"#;

fn found(fixture: &Fixture, query: &str) -> Vec<String> {
    let results = fixture.json(&["search", "--limit", "500", query])["results"].take();
    results.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().into()).collect()
}

#[test]
fn words_and_names_find_their_methods_first() {
    let fixture = Fixture::with(&[SHOP, LIBRARY].concat());
    fixture.update_with(TINY_MODELS);
    let cases = [
        ("parsing a header", "parseHeaders"),
        ("wait after failures", "retryWithBackoff"),
        ("the maximum size of the configuration", "maxConfigSize"),
        ("Orders.leak", "leak"),
        ("RETRY_WITH_BACKOFF", "retryWithBackoff"),
        ("retryWithBa", "retryWithBackoff"),
        ("parseHe", "parseHeaders"),
        ("parseHeaders(", "parseHeaders"),
        ("List<String> parse", "parseHeaders"),
    ];
    assert_eq!(
        cases.map(|(query, _)| (query, found(&fixture, query).remove(0))),
        cases.map(|(query, name)| (query, name.into()))
    );
    let mut far = found(&fixture, "far away");
    assert_eq!(far.remove(0), "Net.java");
    assert_eq!(far.len(), 3);
    assert_eq!(found(&fixture, "zebra"), [""; 0]);
    for odd in ["", "\"", "(((", "a:b:c", "-", "é 日本 \u{202e}", "path:[", "type:{a", "calls:.", "*"] {
        found(&fixture, odd);
    }
    assert_has(
        &fixture.ok(&["search", "parse", "failure"]),
        &["name: parse", "Javadoc: failure", "Net.java:9", "    10 "],
    );
}

#[test]
fn filters_and_phrases_select_exactly() {
    let fixture = Fixture::indexed(&[SHOP, LIBRARY].concat());
    let cases = [
        ("calls:Thread.sleep", "retryWithBackoff"),
        ("calls:shop.Buffer#retain() -calls:release", "leak"),
        ("calls:Orders.new", "counts saves"),
        ("calls:StringBuilder.*", "content write"),
        ("complexity:>2", "retryWithBackoff"),
        ("complexity:2..3 path:lib/", "parseHeaders"),
        ("test:true", "counts saves"),
        ("leak test:true", ""),
        ("type:Orders", "leak lines save total"),
        ("type:*Test type:lib.Net -path:Total*.java complexity:1", "maxConfigSize saves"),
        ("repo:shop \"header NOT found\"", "parseHeaders"),
        ("\"not found\"", "parseHeaders"),
        ("found -\"not found\"", "maxConfigSize"),
        ("\"task.run()\"", "retryWithBackoff"),
        ("\"--\"", "release"),
        ("\"@since 1.2\" \"<p>\" \"timeoutexception\" \"maxTries\" \"0, 0\"", "maxConfigSize"),
        ("type:lib", ""),
        ("type:Net{ path:*[", ""),
        ("\"longer after\"", "retryWithBackoff"),
    ];
    for (query, expected) in cases {
        let mut names = found(&fixture, query);
        names.sort();
        assert_eq!(names.join(" "), expected, "{query}");
    }
}

#[test]
fn an_exact_name_finds_its_declaration_first() {
    let fixture = Fixture::indexed(
        "//- a/src/test/java/t/Limits.java\npackage t;\nclass Limits { static int MAX_LOAD; }
//- b/src/main/java/shop/Limits.java\npackage shop;\n/** What fits. */\npublic interface Limits {\n int MAX_LOAD = 6 * 8;\n enum Unit { TON } }
//- b/src/main/java/shop/Dock.java\npackage shop;\nclass Dock { int maxLoad, load;\n int maxLoad() { return Limits.MAX_LOAD; }\n void loadLimits() {} }",
    );
    let results = |args: &[&str]| {
        let results = fixture.json(&[&["search"], args].concat())["results"].take();
        let describe = |it: &Value| format!("{} {} {}", it["kind"], it["type_name"], it["name"]).replace('"', "");
        results.as_array().unwrap().iter().map(describe).collect::<Vec<_>>()
    };
    let all = results(&["Limits"]);
    assert_eq!(all[..2], ["interface shop.Limits Limits", "class t.Limits Limits"]);
    for (offset, expected) in all.iter().enumerate() {
        assert_eq!(results(&["Limits", "--limit", "1", "--offset", &offset.to_string()]), [expected.as_str()]);
    }
    assert_eq!(results(&["Limits kind:method"]), ["method shop.Dock loadLimits", "method shop.Dock maxLoad"]);
    assert_eq!(results(&["Limits kind:type test:true"]), ["class t.Limits Limits"]);
    assert_eq!(results(&["t.Limits#MAX_LOAD kind:field"])[0], "field t.Limits MAX_LOAD");
    assert_eq!(results(&["Limits.Unit.TON"])[0], "field shop.Limits$Unit TON");
    assert_eq!(results(&["maxLoad"])[..2], ["method shop.Dock maxLoad", "field shop.Dock maxLoad"]);
    assert_eq!(results(&["load kind:field"])[0], "field shop.Dock load");
    assert_has(
        &fixture.ok(&["search", "MAX_LOAD"]),
        &["Limits#MAX_LOAD  b/src/main/java/shop/Limits.java:4", "int MAX_LOAD = 48"],
    );

    fixture.commit("//- b/src/main/java/shop/Limits.java\npackage shop;\ninterface Bounds {}");
    fixture.update(&[]);
    assert_eq!(results(&["Limits kind:type"]), ["class t.Limits Limits", "class shop.Dock Dock"]);
}

#[test]
fn a_subject_finds_files_and_words_find_types_and_constants() {
    let fixture = Fixture::indexed(
        r#"
//- src/Modes.java
/** The ways in which a parcel can travel. */ enum Modes { AIR, SEA }
//- src/Limits.java
class Limits {
    /** How many parcels fit on one pallet. */ static final int LOAD = 48;
    static final String FULL = "The pallet is full and cannot take another parcel: ";
    static final Object PALLET_LOCK = new Object(), shelfLock = new Object();
    static class Weight { int grams() { Thread.yield(); return 1; } }
}"#,
    );
    let first = |args: &[&str]| {
        let result = fixture.json(&[&["search"], args].concat())["results"][0].take();
        format!("{} {} {}", result["kind"], result["name"], result["start_line"]).replace('"', "")
    };
    assert_eq!(first(&["ways of travelling"]), "file Modes.java 1");
    assert_eq!(first(&["ways of travelling kind:type"]), "enum Modes 1");
    assert_eq!(first(&["parcels that fit on a pallet"]), "field LOAD 2");
    assert_eq!(first(&["ERROR The pallet is full and cannot take another parcel: P-17"]), "field FULL 3");
    assert_eq!(first(&["--files", "grams"]), "file Limits.java 1");
    assert_eq!(found(&fixture, "kind:file calls:Thread.yield"), ["Limits.java"]);
    assert_eq!(found(&fixture, "kind:file parcel -grams"), ["Modes.java"]);
    assert_eq!(found(&fixture, "kind:file \"cannot take\""), ["Limits.java"]);
    assert_eq!(first(&["shelfLock"]), "field shelfLock 4");
    let results = found(&fixture, "PALLET_LOCK");
    assert!(results[0] == "PALLET_LOCK" && results[1] != "PALLET_LOCK", "{results:?}");
}

#[test]
fn a_bug_report_finds_its_file_and_has_no_syntax() {
    let fixture = Fixture::indexed(&[SHOP, LIBRARY].concat());
    let report = "Saving an order never trims its \"lines\"\r\n".to_owned()
        + &"With tests:false and -save I still see type: HTML, though nobody asked for that at all.\r\n".repeat(5)
        + "\tat shop.app.Orders.save(Orders.java:8)";
    let first = |args: &[&str]| {
        let answer = fixture.with_input(&[&["search", "--json"], args].concat(), &report);
        serde_json::from_str::<Value>(&answer).unwrap()["results"][0]["name"].take()
    };
    assert_eq!(first(&["--files", "-"]), "Orders.java");
    assert_eq!(first(&["--files", "test:true", "-"]), "OrdersTest.java");
    assert_eq!(found(&fixture, &format!("kind:method {}", report.replace("\r\n", " ")))[0], "save");
}

#[test]
fn a_behaviour_is_found_by_its_name_in_code_that_lacks_the_words() {
    let fixture = Fixture::with(
        "//- A.java\nclass A { void a(Job job) throws Exception { while (!job.isDone()) { Thread.sleep(100); } }
int checks() { return 1; } }",
    );
    fixture.update_with("[networks.behaviour]\nkind = 'behaviour'");
    let first = fixture.json(&["search", "polls between checks"])["results"][0].take();
    assert_eq!(first["name"], "a");
    assert_has(&first["why"].to_string(), &["behaviour", "polls with a sleep between checks"]);
}

#[test]
fn code_that_does_something_takes_turns_with_code_that_is_named_so() {
    let named =
        (0..12).map(|at| format!("//- Poll{at}.java\nclass Poll{at} {{ long pollSleepMillis() {{ return 1; }} }}\n"));
    let doer = "//- A.java\nclass A { void a(Job job) throws Exception { while (!job.isDone()) { pause(); Thread.sleep(9); } } }";
    let fixture = Fixture::with(&(named.collect::<String>() + doer));
    fixture.update_with("[networks.behaviour]\nkind = 'behaviour'");
    let results = fixture.json(&["search", "poll with sleep"])["results"].take();
    assert_eq!([&results[0]["name"], &results[1]["name"]], ["pollSleepMillis", "a"]);
}

#[test]
fn among_many_files_every_match_is_counted_and_the_best_is_not_skipped() {
    let mut files = String::from("//- Zone.java\nclass Zone { void quartz() {} }\n");
    for file in 0..400 {
        let doc = if file % 50 == 1 { "/** Cuts quartz. */" } else { "" };
        let word = if file % 4 == 0 { "quartz" } else { "slate" };
        let methods = format!("void a() {{}} void b() {{}} void c() {{ int {word}; }} void d() {{}} int e;");
        files += &format!("//- Box{file}.java\n{doc} class Box{file} {{ {methods} }}\n");
    }
    let fixture = Fixture::indexed(&files);
    let snapshot = Snapshot::open(&fixture.index, &Default::default()).unwrap();
    let searcher = Searcher::new(snapshot.into(), None, &Silent).unwrap();
    let search = |typed, limit| {
        searcher.results(typed, Query::parse(typed).unwrap(), Window { offset: 0, limit }, None).unwrap()
    };

    // One method of 101 classes, all five members of 8 others, and those classes.
    for (typed, matches) in [("quartz", 101 + 8 * 5 + 109), ("quartz kind:method", 101 + 8 * 4)] {
        let first = search(typed, 1);
        assert_eq!(first.page.results[0].method.name, "quartz");
        assert_eq!(first.total, Some(matches));
        assert_eq!(search(typed, 500).page.results.len(), matches);
    }
}

#[test]
fn a_snippet_shows_the_phrase() {
    let filler = "int found = 1, not = 2;\n".repeat(450);
    let fixture = Fixture::indexed(&format!(
        "//- A.java\nclass A {{\n/** Runs.\n * Fails if it is too late. */\nvoid run() {{\n{filler}fail(\"not found\");\n}} }}"
    ));
    let snippet = |query: &str| fixture.json(&["search", query])["results"][0]["snippet"].take();
    assert_has(snippet("\"not found\"")["text"].as_str().unwrap(), &["fail(\"not found\")"]);
    assert_eq!(snippet("\"too late\"")["doc"], "Fails if it is too late.");
}

#[test]
fn a_pasted_message_or_stack_trace_leads_to_its_methods() {
    let fixture = Fixture::indexed(
        r#"
//- src/main/java/shop/Till.java
package shop;
class Till {
    void a(String card, int tries) { fail("The card \"" + card + "\" was declined: giving up after " + tries + " tries"); }
    void b(int cents) { fail(String.format("Cannot give %d cents in change with option -x", cents)); }
    void b() { Runnable task = () -> b(1); }
    void fail(String message) { throw new IllegalStateException(message); }
    /** Gives up on a card that was declined, after some tries. */
    void declineCardAfterTries() {}
}
//- src/test/java/shop/TillTest.java
package shop;
class TillTest { String expected() { return "12:00 WARN The card \"amex\" was declined: giving up after 12 tries"; } }"#,
    );
    assert_eq!(
        found(&fixture, r#"12:00 WARN The card "amex" was declined: giving up after 12 tries"#)[..2],
        ["a", "expected"]
    );
    assert!(
        fixture
            .with_input(&["search", "-"], "Cannot give 250 cents in change with option -x")
            .starts_with("Till#b(int)")
    );
    assert!(!found(&fixture, "Cannot give 250 cents in change -option").contains(&"b".into()));
    assert_eq!(found(&fixture, "decline a card after some tries")[0], "declineCardAfterTries");

    let trace = "java.lang.IllegalStateException: tests:false \"open\r\n\tat shop.Till.fail(Till.java:6)\r
\tat shop.Till.gone(Till.java:9)\n\tat java.base/java.lang.Thread.run(Thread.java:840)\n\tat shop.Till.lambda$b$0(Till.java:5)";
    let answer: Value = serde_json::from_str(&fixture.with_input(&["search", "-", "--json"], trace)).unwrap();
    assert_eq!([0, 1].map(|rank| answer["results"][rank]["signature"].as_str().unwrap()), ["fail(String)", "b()"]);
    let logged = trace.to_owned() + &" ~[app.jar:1.0]\n\tat web.Chain.next(Chain.kt:3)".repeat(60);
    assert!(fixture.with_input(&["search", "-"], &logged).starts_with("Till#fail(String)"));
    fixture.fails(&["search", &"word ".repeat(14_000)], 2, &["the limit is 65536"]);
}

#[test]
fn the_code_graph_gives_filters() {
    let fixture = Fixture::indexed(
        "//- libs/core/src/main/java/core/Base.java\npackage core;
public abstract class Base implements Runnable { public static int LIMIT; public enum Mode { ON } @Deprecated void old() {} }
//- app/src/main/java/app/Job.java\npackage app;
@Service class Job extends core.Base { public void run() { LIMIT++; } Object mode() { return Mode.ON; } }
class Other { static int LIMIT; int limit(java.util.List<String> all) { return LIMIT; } }",
    );
    let cases = [
        ("module:core", "old"),
        ("module:core module:app -type:Job", "limit old"),
        ("implements:java.lang.Runnable", "mode old run"),
        ("implements:Base", "mode run"),
        ("annotation:@Deprecated", "old"),
        ("annotation:Service", "mode run"),
        ("uses:LIMIT", "limit run"),
        ("uses:core.Base#LIMIT", "run"),
        ("uses:Base.Mode", "mode"),
        ("uses:java.util.List", "limit"),
        ("kind:type module:app implements:Base", "Job"),
    ];
    for (query, expected) in cases {
        let mut names = found(&fixture, query);
        names.sort();
        assert_eq!(names.join(" "), expected, "{query}");
    }
    assert_has(&fixture.json(&["search", "implements:Runable"])["notes"].to_string(), &["`implements:Runnable`?"]);
}

#[test]
fn a_minus_excludes_a_word_in_any_form() {
    let fixture = Fixture::indexed(LIBRARY);
    let mut others = found(&fixture, "headers kind:method");
    others.remove(others.iter().position(|name| name == "maxConfigSize").unwrap());
    for query in ["headers -config", "headers -maxConfigSize", "headers -Tries", "headers -size()"] {
        assert_eq!(found(&fixture, query), others, "{query}");
    }
    assert_eq!(found(&fixture, "headers -net"), [""; 0]);
}

#[test]
fn mistakes_are_explained_with_the_likely_fix() {
    let fixture = Fixture::indexed(LIBRARY);
    for (query, fix) in [
        ("retry tests:false", "write test:false"),
        ("retry test: false", "write test:false"),
        ("complexty:>15", "write complexity:>15"),
        ("Path:lib", "write path:lib"),
        ("paht:lib", "write path:lib"),
    ] {
        fixture.fails(&["search", query], 2, &["is not a filter", fix]);
    }
    let notes = |query| fixture.json(&["search", query])["notes"].to_string();
    assert_eq!(notes("bakoff"), r#"["nothing has `bakoff`; did you mean `backoff`?"]"#);
    assert_has(&notes("calls:Thread.slep"), &["did you mean `calls:Thread.sleep`?"]);
    assert_has(&notes("type:Nett retry"), &["nothing matches `type:Nett`; did you mean `type:Net`?"]);
    assert_has(&notes("module:nope retry"), &["nothing matches `module:nope`"]);
    assert_has(&notes("file:Net.java retry"), &["did you mean `path:Net.java`?"]);
    assert_has(&notes("calls: Thread.sleep"), &["did you mean `calls:Thread.sleep`?"]);
    assert_eq!(notes("calls:Runtime.halt"), r#"["nothing matches `calls:Runtime.halt`"]"#);
    for sound in ["retry backof", "unknown type: header", "text:plain user:root", "calls:Thread.sleep retries"] {
        assert_eq!(notes(sound), "[]", "{sound}");
    }
}

#[test]
fn words_are_found_in_scripts_without_spaces() {
    let fixture = Fixture::indexed(
        "//- Depot.java\nclass Depot {\n/** 计算包裹的运费金额并且在收件人所在的地区需要额外的费用时把这些费用也一起加到结果里面 */ int charge() { return 1; }\n/** ラベルをPDFに印刷する */ void print() {}\n/** 주문을 취소한다 */ void cancel() {} }",
    );
    for (query, name) in
        [("运费", "charge"), ("\"运费金额\"", "charge"), ("印刷", "print"), ("pdf", "print"), ("주문", "cancel")]
    {
        assert_eq!(fixture.json(&["search", query])["results"][0]["name"], name, "{query}");
    }
}

#[test]
fn tags_and_neurons_are_filters() {
    let fixture = workshop();
    fixture.ok(&["tag", "ordering", "--calls", "Collections.sort"]);
    let tagged = found(&fixture, "tag:ordering");
    assert!(tagged.len() == 60 && tagged.iter().all(|name| name.starts_with("sort")));
    let busiest =
        fixture.value("SELECT layer || ':' || neuron, count(*) FROM activations GROUP BY ALL ORDER BY 2 DESC LIMIT 1");
    let (neuron, methods) = busiest.split_once('|').unwrap();
    assert_eq!(found(&fixture, &format!("neuron:{neuron}")).len().to_string(), methods);
    fixture.fails(&["search", "tag:nothing"], 2, &["no tag `nothing`", "ordering"]);
}

#[test]
fn an_index_that_followed_commits_answers_as_a_new_one_does() {
    let file = |n: usize, edit: usize| {
        let call = format!("new F{}().readItem{}();", (n + edit) % 150, (n + edit) % 150);
        format!(
            "//- F{n}.java\nclass F{n} {{ void readItem{n}() {{ {call} }} void write{edit}Order(int item) {{ }} }}\n"
        )
    };
    let fixture = Fixture::with(&((0..150).map(|n| file(n, 1)).collect::<String>() + &themed()));
    fixture.update_with(TINY_MODELS);
    let answers = || {
        ["read item", "Writes an order", "F7", "calls:readItem9", "writ"]
            .map(|it| fixture.json(&["search", it, "--limit", "200"]))
    };
    let segments = || {
        fixture
            .index
            .join("derived/search-default")
            .read_dir()
            .unwrap()
            .map(|it| it.unwrap().path())
            .collect::<Vec<_>>()
    };
    answers();
    let first = segments();
    for edit in 2..5 {
        fixture.git(&["rm", "-q", &format!("F10{edit}.java")]);
        fixture.commit(&file(10, edit));
        fixture.update(&[]);
        let followed = answers();
        if edit == 4 {
            assert!(segments().len() == 2 && segments().contains(&first[0]));
            for path in &segments() {
                std::fs::write(path, &std::fs::read(path).unwrap()[1..]).unwrap();
            }
            assert_eq!(answers(), followed);
            assert_eq!(segments().len(), 1);
        }
    }
    let page = |offset: usize, limit: usize| {
        fixture.json(&["search", "read item", "--offset", &offset.to_string(), "--limit", &limit.to_string()])
    };
    let pages: Vec<Value> = (0..8)
        .flat_map(|at| page(70 * at, 70)["results"].as_array().unwrap().clone())
        .map(|it| json!([it["path"], it["name"]]))
        .collect();
    let whole: Vec<Value> =
        page(0, 560)["results"].as_array().unwrap().iter().map(|it| json!([it["path"], it["name"]])).collect();
    assert!(whole.len() > 280 && pages == whole && page(0, 560)["next_offset"].is_null());
}

#[test]
fn the_experiment_hides_the_sentences_that_it_asks_with() {
    let fixture = Fixture::indexed(
        "//- A.java\nclass A { /** Opens the file for reading. */ void openFile() {} /** Quacks like some duck. */ void b() {} }",
    );
    let scores = fixture.json(&["eval", "search"])["scores"].take();
    for (score, task) in scores.as_array().unwrap().iter().zip(["bare-methods", "methods"]) {
        assert!(score["task"] == task && score["queries"] == 2 && score["mrr"] == 0.5, "{scores}");
        assert_eq!(score["bm25_mrr"], 0.5);
    }
    let judgements = r#"[{"query": "duck", "relevant": ["A.java"], "secondary": [{"path": "A.java", "start_line": 5, "end_line": 9}]}]"#;
    let judged = fixture.json(&["eval", "search", "--judgements", &fixture.file("judgements.json", judgements)]);
    assert!((judged["ndcg"].as_f64().unwrap() - 1.0 / (1.0 + 1.0 / 3f64.log2())).abs() < 1e-9, "{judged}");
}
