//! The behaviour network, tags that are made of structure, and `similar` by behaviour.

use std::fs;

use serde_json::Value;

use crate::support::{Fixture, assert_has};

/// One method on each line from line 2, but for the last, which has a lazy initialisation on lines 8 to 10.
fn class(number: usize, word: &str) -> String {
    format!(
        "//- p{package}/C{number}.java
package p{package}; class C{number} {{
Object lazy() {{ if ({word} == null) {{ {word} = {word}Maker(); }} return {word}; }}
void quiet(Job job) {{ try {{ job.{word}(); }} catch (Exception ignored) {{ }} }}
void loud(Job job) {{ try {{ job.run({number}); }} catch (Exception e) {{ throw new IllegalStateException(e); }} }}
int plain(int x) {{ return x * {number} + {word}Count; }}
Object mixed(List<String> all) {{
    for (String one : all) {{ System.out.println(one + {number}); }}
    if ({word}Other == null) {{
        {word}Other = {word}Maker();
    }}
    return {word}Other;
}}
}}
",
        package = number % 2
    )
}

fn classes(words: &[&str]) -> String {
    words.iter().enumerate().map(|(number, word)| class(number, word)).collect()
}

const WORDS: [&str; 16] = [
    "alpha", "beta", "gamma", "delta", "apple", "pear", "plum", "fig", "red", "green", "blue", "black", "north",
    "south", "east", "west",
];

/// Far too small to train a network on.
pub fn small() -> Fixture {
    Fixture::indexed(&classes(&WORDS))
}

fn tagged(fixture: &Fixture, tag: &str) -> Vec<String> {
    let query = "SELECT name, count(*), count(*) FILTER (score = 1) FROM tags JOIN methods USING (method_id)";
    fixture.sql(&format!("{query} WHERE tag = '{tag}' GROUP BY ALL ORDER BY ALL"))
}

fn names(results: &Value) -> Vec<&str> {
    results.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

#[test]
fn a_small_repository_has_named_behaviours_with_the_lines_that_fired() {
    let fixture = small();
    assert_eq!(fixture.sql("SELECT DISTINCT network FROM activations ORDER BY 1"), ["behaviour", "sparse"]);
    let found = fixture.json(&["neurons", "lazy", "initialisation"]);
    let best = &found["neurons"][0];
    assert_has(best["name"].as_str().unwrap(), &["lazily"]);
    assert_has(best["skeleton"].as_str().unwrap(), &["== null"]);

    let shown = fixture.json(&["neurons", "show", best["name"].as_str().unwrap(), "--limit", "100"]);
    assert_eq!(shown["neuron"], *best);
    let methods = shown["methods"].as_array().unwrap();
    assert_eq!(methods.len(), 32);
    for method in methods {
        let lines: Vec<_> = method["lines"].as_array().unwrap().iter().map(|line| line.as_u64().unwrap()).collect();
        let expected = if method["name"] == "lazy" { 2..=2 } else { 8..=11 };
        assert!(!lines.is_empty() && lines.iter().all(|line| expected.contains(line)), "{method}");
    }

    let label = format!("behaviour:{}", best["neuron"]);
    assert_has(&fixture.ok(&["neurons"]), &[&label, "× usual"]);
    let filtered = fixture.json(&["search", &format!("neuron:{label}"), "--limit", "100"]);
    assert_eq!(filtered["results"].as_array().unwrap().len(), 32);
    assert_has(&fixture.ok(&["method", "C0.mixed"]), &["lazily: lines 8-9"]);
}

#[test]
fn three_examples_find_a_behaviour_under_other_names_and_in_another_repository() {
    let fixture = small();
    let shown = fixture.ok(&["tag", "quiet", "C0.quiet", "C1.quiet", "C2.quiet"]);
    assert_has(&shown, &["catch (Exception) { }", "3 known and 13 inferred", "an estimate", " 3 | void quiet"]);
    assert_eq!(tagged(&fixture, "quiet"), ["quiet|16|3"]);
    fixture.fails(&["tag", "few", "C0.quiet", "C1.quiet"], 1, &["too few examples", "a range of lines"]);

    let other = Fixture::indexed(&classes(&["one", "two"]).replace("class C", "class D"));
    fs::create_dir_all(other.index.join("tags")).unwrap();
    fs::copy(fixture.index.join("tags/quiet.toml"), other.index.join("tags/quiet.toml")).unwrap();
    other.update(&[]);
    assert_eq!(tagged(&other, "quiet"), ["quiet|2|0"]);
    other.verify();
}

#[test]
fn a_range_of_lines_is_enough_and_stays_with_its_method() {
    let fixture = small();
    let shown = fixture.json(&["tag", "lazy", "C0.java:8-11"]);
    assert_eq!(tagged(&fixture, "lazy"), ["lazy|16|0", "mixed|16|1"]);
    assert_has(&shown["tag"]["definition"].to_string(), &["C0#mixed(List<String>):+2-5"]);
    assert!(!shown["tag"]["fit"]["pattern"]["skeleton"].to_string().contains("for"));

    fixture.commit(&class(0, "alpha").replace("Object mixed", "\n\n\nObject mixed"));
    fixture.update(&[]);
    let refitted = fixture.json(&["tag", "lazy", "--refit"]);
    assert_eq!(refitted["tag"]["fit"], shown["tag"]["fit"]);
    fixture.fails(&["tag", "none", "C1.java:12-12"], 1, &["no statement on those lines"]);
}

#[test]
fn a_counterexample_takes_its_kind_with_it() {
    let fixture = small();
    fixture.ok(&["tag", "lazy", "C0.lazy", "C1.lazy", "C2.mixed"]);
    let mean_score = |name: &str| {
        let query =
            "SELECT coalesce(avg(score), 0) FROM tags JOIN methods USING (method_id) WHERE score < 1 AND name =";
        fixture.value(&format!("{query} '{name}'")).parse::<f64>().unwrap()
    };
    let before = mean_score("mixed");
    assert!(before > 0.5);
    fixture.ok(&["tag", "lazy", "C0.lazy", "C1.lazy", "C2.lazy", "--not", "C2.mixed", "--not", "C3.mixed"]);
    assert!(mean_score("mixed") < before && mean_score("lazy") > 0.7);
    assert_eq!(
        fixture.value("SELECT count(*) FROM tags JOIN methods USING (method_id) WHERE type_name = 'p1.C3'"),
        "1"
    );
}

#[test]
fn what_is_known_of_a_property_follows_the_resolution_of_calls() {
    let job = |supertype: &str| format!("//- p0/Job.java\npackage p0; class Job extends {supertype} {{ }}\n");
    let caller = |number| format!("void wait{number}(Job job) {{ while (job.isBusy({number})) {{ job.nap(); }} }}\n");
    let callers =
        format!("//- p0/Waits.java\npackage p0; class Waits {{ {} }}\n", (0..12).map(caller).collect::<String>());
    let bases = "//- p0/Bases.java\npackage p0; class Sleeper { void nap() {} } class Other { void nap() {} }\n";
    let fixture = Fixture::indexed(&[&classes(&WORDS), &callers, bases, &job("Sleeper")].concat());
    let shown = fixture.json(&["tag", "naps", "--calls", "Sleeper.nap"]);
    assert_eq!((&shown["known"], &shown["tagged"]["methods"][0]["known"]), (&12.into(), &true.into()));

    fixture.commit(&job("Other"));
    fixture.update(&[]);
    assert_eq!(fixture.value("SELECT count(*) FROM tags WHERE score = 1"), "0");
    let inferred = fixture.value("SELECT min(method_id) FROM tags");
    assert_has(&fixture.ok(&["method", &inferred]), &["naps (inferred)"]);
    fixture.verify();
}

#[test]
fn similar_takes_a_method_some_lines_or_a_snippet() {
    let fixture = small();
    let similar = |args: &[&str]| fixture.json(&[&["similar", "--limit", "15"], args].concat())["results"].clone();
    assert_eq!(names(&similar(&["C0.loud", "--by", "behaviour"])), ["loud"; 15]);
    let by_lines = similar(&["C0.java:7-7"]);
    assert_eq!(names(&by_lines), ["mixed"; 15]);
    assert_eq!(by_lines[0]["lines"], serde_json::json!([7]));

    let snippet = "try { close(); } catch (IOException e) {}";
    assert_eq!(names(&similar(&["--snippet", snippet])), ["quiet"; 15]);
    let piped = fixture.with_input(&["similar", "--snippet", "-"], &format!("\u{FEFF}{snippet}\r\n"));
    assert_eq!(piped, fixture.ok(&["similar", "--snippet", snippet]));
    fixture.fails(&["similar", "--snippet", "if (x"], 2, &["neither a Java method nor Java statements"]);
}

#[test]
fn the_experiment_scores_the_behaviours_that_are_common_enough() {
    let found = small().json(&["eval", "neurons", "--network", "behaviour"]);
    let rows = found["behaviours"].as_array().unwrap();
    let counts: Vec<_> = rows.iter().map(|row| format!("{}: {}", row["behaviour"], row["methods"])).collect();
    assert_eq!(
        counts,
        [r#""swallows an exception": 16"#, r#""wraps and rethrows": 16"#, r#""initialises lazily": 32"#]
    );
    assert!(rows.iter().all(|row| row["tag"].as_f64() > Some(0.9) && row["neuron"].as_f64() > Some(0.9)), "{found}");
}

#[test]
fn a_network_of_ones_own_is_the_same_on_any_number_of_threads() {
    let statements =
        ["a = get(b);", "b.add(a);", "return;", "a += 1;", "throw new E(a);", "log(\"at \" + b);", "b = null;"];
    let wrappers = ["if (a == null) { # }", "while (b.more()) { # }", "try { # } finally { b.close(); }"];
    let mut random = fastrand::Rng::with_seed(1);
    let mut method = |number| {
        let mut body = String::new();
        for _ in 0..3 {
            body = random.choice(wrappers).unwrap().replace('#', &(body + random.choice(statements).unwrap()));
        }
        format!("void m{number}(Object a) {{ {body} }}\n")
    };
    let file =
        |file| format!("//- F{file}.java\nclass F{file} {{ {} }}\n", (0..20).map(&mut method).collect::<String>());
    let fixture = Fixture::with(&(0..15).map(file).collect::<String>());
    let train = |workers: &str| {
        let card = fixture.json(&["train", "shop", "--pipeline", "behaviour", "--workers", workers, "--out", workers]);
        card["networks"]["behaviour"].clone()
    };
    let trained = train("1");
    assert_eq!(trained, train("3"));
    let losses = trained["losses"].as_array().unwrap();
    assert!(losses[losses.len() - 1].as_f64() < losses[0].as_f64(), "{trained}");

    fixture.update(&["--pipeline", "behaviour", "--models", "1"]);
    assert_has(&fixture.ok(&["neurons", "close"]), &["finally"]);
    fixture.verify();
}
