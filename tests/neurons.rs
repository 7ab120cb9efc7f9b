//! Probes, rankings, the report and the paper's table.

use serde_json::Value;

use crate::embeddings::EVERY_KIND;
use crate::server::client;
use crate::support::{Fixture, SHOP, assert_has, feed, rendered, succeeded, themed};

/// Twelve files, each with methods that hash, that sort, that retry and that do little.
pub fn workshop() -> Fixture {
    let file = |file: usize| {
        let methods = |n: usize| {
            let noun = ["order", "user", "item", "page", "task"][(file + n) % 5];
            let id = 10 * file + n;
            format!(
                "@Override int hash{noun}{id}() {{ return 31 * {noun}.hashCode() ^ {id}; }}\n\
                 void sort{noun}{id}(List<String> {noun}s) {{ Collections.sort({noun}s); {noun}s.add(\"{id}\"); }}\n\
                 void send{noun}{id}() {{ while (true) {{ try {{ {noun}.go({id}); return; }} catch (Exception e) {{ pause(); }} }} }}\n\
                 int {noun}{id}() {{ return {id}; }}\n"
            )
        };
        format!(
            "//- p{}/C{file}.java\npackage p{}; import java.util.*; class C{file} {{\n{}}}\n",
            file % 2,
            file % 2,
            (0..5).map(methods).collect::<String>()
        )
    };
    let fixture = Fixture::with(&(0..12).map(file).collect::<String>());
    fixture.update_with(MODELS);
    fixture
}

pub const MODELS: &str = "[embeddings.blend]\ntopic_dimensions = 24\nname_dimensions = 64\n[networks.sparse]\nneurons = 32\nactive = 2\nepochs = 40\n";

fn accuracy(probe: &Value) -> f64 {
    probe["neurons"][0]["accuracy"]["value"].as_f64().unwrap()
}

#[test]
fn probes_find_each_kind_of_property_beside_their_controls() {
    let fixture = workshop();
    for property in [
        ["--name", "HASH"],
        ["--annotation", "@Override"],
        ["--calls", "Collections.*"],
        ["--calls", "pause"],
        ["--complexity", "2"],
    ] {
        let probe = fixture.json(&[&["neurons", "probe"], &property[..]].concat());
        assert!(probe["positives"] == 60 && accuracy(&probe) > 0.9, "{probe}");
        assert!(
            probe["method_length"]["value"] == 0.5 && probe["random_labels"]["low"].as_f64() < Some(0.6),
            "{probe}"
        );
    }
    let [held_out, flattered] =
        [&[][..], &["--pick-on-test"]].map(|flag| fixture.json(&[&["neurons", "probe", "--random"], flag].concat()));
    assert!(
        held_out["neurons"][0]["accuracy"]["low"].as_f64() < Some(0.55)
            && flattered["neurons"][0]["fit"] == accuracy(&flattered)
    );
    assert_has(
        &fixture.ok(&["neurons", "probe", "--name", "sort"]),
        &["95% interval", "method length", "random labels"],
    );
}

#[test]
fn label_files_give_the_same_result_however_they_were_saved() {
    let fixture = workshop();
    let export = |columns: &str, name: &str| {
        let path = fixture.path(name).display().to_string();
        fixture
            .sql(&format!("COPY (SELECT {columns}, name LIKE 'sort%' AS label FROM methods ORDER BY ALL) TO '{path}'"));
        String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned()
    };
    let probe = |name: &str| fixture.json(&["neurons", "probe", "--labels", name])["neurons"].clone();
    let by_id = export("method_id", "ids.csv");
    let by_place = export("path, start_line", "places.csv");
    export("method_id", "ids.parquet");
    export("type_name || '#' || signature AS method", "names.csv");
    let clean = fixture.json(&["neurons", "probe", "--name", "sort"])["neurons"].clone();
    for name in &["ids.csv", "ids.parquet", "places.csv", "names.csv"] {
        assert_eq!(probe(name), clean, "{name}");
    }

    let utf16 =
        [0xFEFF].into_iter().chain(by_place.replace(',', "\t").encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let spreadsheets = [
        format!("\u{FEFF}{}", by_id.replace('\n', "\r\n").replace("true", "TRUE")).into_bytes(),
        format!(
            "sep=;\n{};;\n\n",
            by_place.replace(',', " ; ").replace("start_line", "Start Line").replace("false", "0")
        )
        .into_bytes(),
        by_id.replace('\n', ",,\r").replace("false", "\"no\"").into_bytes(),
        by_id
            .lines()
            .filter(|line| !line.contains("false"))
            .map(|line| format!("{}\n", line.split(',').next().unwrap()))
            .collect::<String>()
            .into_bytes(),
        utf16,
        format!("Methods, by team;;\n\n{}", by_place.replace(',', ";").replace(";true", ",00;1,0")).into_bytes(),
        format!("# exported today\n{}", by_id.replace(",true", ".0,1.00")).into_bytes(),
    ];
    for bytes in &spreadsheets {
        assert_eq!(probe(&fixture.file("saved.csv", bytes)), clean, "{}", String::from_utf8_lossy(bytes));
    }

    for (content, phrases) in [
        (format!("{by_id}1.23457E+18,true\n"), &["row 242", "a spreadsheet has rounded"][..]),
        (format!("{by_id}17,true\n"), &["no method has the id `17`"]),
        (format!("{by_place}p0/C0.java,3,false\n"), &["the other label"]),
        (by_id.replacen("true", "maybe", 1), &["`maybe` is neither true nor false"]),
        (by_id.replace("false", "true"), &["only one class"]),
        ("name,label\n".into(), &["names no method", "method_id"]),
        ("method\nNowhere.at\n".into(), &["no method `Nowhere.at`"]),
    ] {
        fixture.fails(&["neurons", "probe", "--labels", &fixture.file("bad.csv", content)], 1, phrases);
    }
}

#[test]
fn neurons_are_named_after_words_and_after_behaviour() {
    let fixture = workshop();
    // A name must be rare, so most of the code has to be about something else.
    fixture.commit(
        &(0..4)
            .map(|n| themed().replace("//- ", &format!("//- o{n}/")).replace("+ ", &format!("- {n} - ")))
            .collect::<String>(),
    );
    fixture.update(&["--retrain"]);
    let top =
        |name: &str| fixture.json(&["neurons", "show", name, "--limit", "20"])["methods"].as_array().unwrap().clone();
    let names = fixture.sql("SELECT DISTINCT name FROM neurons WHERE name IS NOT NULL");
    let of = |prefix: &str| {
        names.iter().filter(|name| top(name).iter().all(|it| it["name"].as_str().unwrap().starts_with(prefix))).count()
    };
    assert!(of("hash") > 0 && of("send") > 0, "{names:?}");
    assert!(names.iter().any(|name| name.contains(" in ") || name.starts_with("operator")), "{names:?}");
}

#[test]
fn the_correlation_ranking_follows_commits_to_the_same_result_as_a_fresh_count() {
    let fixture = Fixture::with(&themed());
    fixture.update_with(EVERY_KIND);
    let ranking = |by: &str| {
        fixture.json(&["neurons", "rank", "--by", by, "--limit", "100"])["neurons"].as_array().unwrap().clone()
    };
    let first = ranking("correlation");
    assert!(
        first.is_sorted_by(|a, b| a["score"].as_f64() >= b["score"].as_f64()) && first[0]["score"].as_f64() > Some(0.5)
    );
    assert!(first.iter().all(|it| it["class"] != "dead" || it["score"].is_null()));
    fixture.commit(&(themed().replace("+ 1", "* 1") + SHOP));
    fixture.update(&[]);
    let followed = ranking("correlation");
    fixture.ok(&["gc", "--all"]);
    assert!(followed == ranking("correlation") && followed != first);
    assert!(ranking("softmax-entropy").iter().any(|it| it["score"].as_f64() < it["entropy"].as_f64()));
}

#[test]
fn the_papers_table_has_a_row_for_each_property_with_enough_methods() {
    let found = workshop().json(&["eval", "neurons"]);
    let rows = found["tables"][0]["rows"].as_array().unwrap();
    let hash = rows.iter().find(|row| row["property"] == "name has hash").unwrap();
    assert!(
        hash["neuron"][0].as_f64() > Some(0.9) && hash["tag"][1].as_f64() > Some(0.9) && hash["paper"] == 0.91,
        "{hash}"
    );
    assert_eq!(rows.len() + found["skipped"].as_array().unwrap().len(), 13);
    assert_has(&found["skipped"].to_string(), &["name has locate: no method"]);
}

#[test]
fn the_report_draws_its_figures_and_keeps_source_as_text() {
    let fixture = workshop();
    let method =
        |n| format!("void hashAttack{n}() {{ s = \"</script><img src=x onerror=document.title=1><!-- {n}\"; }}\n");
    fixture.commit(&format!("//- <b>A.java\nclass A {{\n{}}}", (0..30).map(method).collect::<String>()));
    fixture.update(&["--retrain"]);
    fixture.ok(&["neurons", "report", "--limit", "300"]);
    let neuron = fixture.value("SELECT layer || ':' || neuron FROM activations JOIN methods USING (method_id) WHERE name = 'hashAttack0' LIMIT 1");
    let page = rendered(&format!("file://{}#{neuron}", fixture.path("neurons.html").display()));
    let shown = page.split_once("<main>").unwrap().1;
    assert_has(
        shown,
        &[
            "name has hash",
            "Entropy of each neuron",
            "<rect",
            &format!("Neuron {neuron}"),
            "&lt;/script&gt;&lt;img",
            "&lt;b&gt;A.java",
        ],
    );
    assert!(!shown.contains("<img") && !shown.contains("<b>") && page.contains("<title>Neurons"));
}

#[test]
fn the_report_of_behaviours_works_in_chromium() {
    let fixture = workshop();
    fixture.update_with(&format!("{MODELS}[networks.behaviour]\nkind = 'behaviour'"));
    fixture.ok(&["neurons", "report"]);
    succeeded(feed(&mut client("report.py", &[fixture.path("neurons.html").to_str().unwrap()]), ""));
}
