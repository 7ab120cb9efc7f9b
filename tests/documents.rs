//! The manual and the schemas say what the code does. `UPDATE_GENERATED=1` rewrites the generated parts.

use std::fs;
use std::path::{Path, PathBuf};

use dendra::store::TableInfo;
use serde_json::json;

use crate::support::{Fixture, SHOP, TINY_MODELS};

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn assert_generated(name: &str, expected: &str) {
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        crate::support::write(&path(name), expected);
    }
    assert!(
        fs::read_to_string(path(name)).is_ok_and(|found| found == expected),
        "{name} is out of date: run UPDATE_GENERATED=1 tests/run"
    );
}

fn public_tables() -> impl Iterator<Item = &'static TableInfo> {
    dendra::tables::catalog().views().into_iter().map(|view| view.info())
}

fn pretty(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap() + "\n"
}

#[test]
fn the_schemas_match_their_definitions() {
    assert_generated("schemas/pipeline.json", &pretty(&schemars::schema_for!(dendra::pipeline::Pipeline)));
    for table in public_tables() {
        let columns = table.public_columns().map(|it| json!({ "name": it.name, "type": it.sql_type(), "nullable": it.nullable, "description": it.doc.trim() }));
        let schema =
            json!({ "name": table.name, "description": table.doc.trim(), "columns": columns.collect::<Vec<_>>() });
        assert_generated(&format!("schemas/tables/{}.json", table.name), &pretty(&schema));
    }
}

#[test]
fn the_table_reference_matches_the_definitions() {
    const MARKER: &str = "<!-- The rest is generated from src/tables. -->\n";
    let section = |table: &TableInfo| {
        let rows = table
            .public_columns()
            .map(|it| format!("| `{}` | {} | {} |\n", it.name, it.sql_type(), it.doc.trim().replace('|', "\\|")));
        format!(
            "\n### `{}`\n\n{}\n\n| Column | Type | Meaning |\n| --- | --- | --- |\n{}",
            table.name,
            table.doc.trim(),
            rows.collect::<String>()
        )
    };
    let page = fs::read_to_string(path("docs/tables.md")).unwrap();
    assert_generated(
        "docs/tables.md",
        &[page.split_once(MARKER).unwrap().0, MARKER, &public_tables().map(section).collect::<String>()].concat(),
    );
}

#[test]
fn every_command_is_in_the_manual_the_man_pages_and_the_completions() {
    let fixture = Fixture::empty();
    let help = fixture.ok(&["--help"]);
    let manual = fs::read_to_string(path("docs/commands.md")).unwrap();
    let (script, _) = (fixture.ok(&["completions", "zsh"]), fixture.ok(&["man", "pages"]));
    let lines = help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    for command in lines.filter_map(|line| line.split_whitespace().next()).filter(|it| *it != "help") {
        assert!(manual.contains(&format!("`{command}")) || manual.contains(&format!("`dendra {command}")), "{command}");
        assert!(
            script.contains(&format!("'{command}:")) && fixture.path(&format!("pages/dendra-{command}.1")).exists()
        );
    }
}

#[test]
fn duckdb_sees_the_documented_columns() {
    let fixture = Fixture::with(SHOP);
    fixture.update_with(TINY_MODELS);
    for table in public_tables() {
        let expected: Vec<_> =
            table.public_columns().map(|column| format!("{}|{}", column.name, column.sql_type())).collect();
        assert_eq!(fixture.sql(&format!("SELECT column_name, column_type FROM (DESCRIBE {})", table.name)), expected);
    }
}

/// The shop, with a history in which one of two copies of a complex method keeps changing.
fn eventful_shop() -> Fixture {
    let copy = |class: &str, limit: usize| {
        let branches = (0..10).map(|n| format!("if (price > {n}) price -= {n};")).collect::<String>();
        format!(
            "//- app/src/main/java/shop/app/{class}.java\npackage shop.app;\nclass {class} {{ int discount(int price) {{\n{branches}\n\n\n\nreturn Math.min(price, {limit}); }} }}\n"
        )
    };
    let fixture = Fixture::with(&[SHOP, &copy("Retail", 0), &copy("Trade", 0), "//- Broken.java\nclass {"].concat());
    for limit in 1..4 {
        fixture.commit(&copy("Retail", limit));
    }
    let pipeline = fixture.file("pipeline.toml", format!("{TINY_MODELS}[networks.behaviour]\nkind = 'behaviour'"));
    fixture.git(&["tag", "v1"]);
    fixture.update(&["--pipeline", &pipeline, "--head", "old", "--rev", "v1"]);
    let quiet =
        "package shop.app;\nclass Quiet { void stop(Quiet other) { try { other.wait(); } catch (Exception e) { } } }";
    fixture.commit(&format!("//- app/src/main/java/shop/app/Quiet.java\n{quiet}"));
    fixture.update(&["--pipeline", &pipeline]);
    fixture.ok(&["history", "--fill"]);
    fixture
}

pub fn queries(page: &str) -> Vec<String> {
    let text = fs::read_to_string(path(page)).unwrap();
    text.split("```sql\n").skip(1).map(|block| block.split_once("```").unwrap().0.into()).collect()
}

#[test]
fn every_query_in_the_manual_finds_something() {
    let fixture = eventful_shop();
    let all = [queries("README.md"), queries("docs/tables.md")].concat();
    assert!(all.len() > 4);
    for query in &all {
        assert!(!fixture.sql(query).is_empty(), "no rows from:\n{query}");
    }
}

#[test]
fn each_recipe_finds_exactly_what_it_is_for() {
    let fixture = eventful_shop();
    let old = fixture.ok(&["views", "--head", "old", "--schema", "old"]);
    let ask = |query: &String| fixture.sql(&format!("{old}{query}"));
    let mut answers: Vec<Vec<String>> = queries("docs/recipes.md").iter().map(ask).collect();
    let changes = answers.remove(5);
    assert!(changes.iter().any(|row| row.starts_with("swallows an exception|0|1|█")), "{changes:?}");
    let by_module = answers.remove(4);
    assert!(by_module.len() == 1 && by_module[0].starts_with("app|1|"), "{by_module:?}");
    let expected: [&[&str]; 6] = [
        &["shop|app|iterator|1|1", "shop|app|size|1|1"],
        &["shop.app.Retail|discount(int)|11|3"],
        &["shop.app.Retail#discount(int)|shop.app.Trade#discount(int)|Change"],
        &["shop.app.Orders|leak(Buffer)|app/src/main/java/shop/app/Orders.java|12"],
        &["shop|Broken.java|syntax error at line 1: code near it may be missing"],
        &["missing type org.junit.Assert|1|1"],
    ];
    assert_eq!(answers, expected);
}
