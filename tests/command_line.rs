//! The command line's whole output: each command's exit code, stdout and stderr, in `tests/snapshots`.
//!
//! After a change, run `INSTA_UPDATE=always tests/run command_line`, and read the differences in git.

use std::fmt::Write;

use regex_lite::Regex;

use crate::support::{Fixture, SHOP, TINY_MODELS, themed};

/// What differs from run to run or from machine to machine.
const VARYING: [(&str, &str); 6] = [
    (r"\b\d{4}-\d\d-\d\d(T[\d:]+Z)?", "[TIME]"),
    (r"\b([0-9a-f]{40}|[0-9a-f]{16}|[0-9a-f]{10})\b", "[HASH]"),
    (r"\(\d+\.\d\d s\)", "([SECONDS] s)"),
    (r"\b[\d.]+ (B|KiB|MiB)\b", "[SIZE]"),
    (r"JDK \S+ in [^,]+", "JDK [VERSION]"),
    (r"its [\d,]+ rows", "its [COUNT] rows"),
];

struct Transcript<'f> {
    fixture: &'f Fixture,
    text: String,
}

impl<'f> Transcript<'f> {
    fn new(fixture: &'f Fixture) -> Self {
        Self { fixture, text: String::new() }
    }

    /// The arguments are separated by spaces.
    fn run(&mut self, arguments: &str) {
        let output = self.fixture.command(&arguments.split(' ').collect::<Vec<_>>()).output().unwrap();
        writeln!(self.text, "$ dendra {arguments}").unwrap();
        self.text += &String::from_utf8_lossy(&output.stdout);
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            writeln!(self.text, "stderr: {line}").unwrap();
        }
        writeln!(self.text, "exit code {}\n", output.status.code().unwrap()).unwrap();
    }

    fn finish(self) -> String {
        let mut text = self.text.replace(self.fixture.path("").to_str().unwrap(), "[TMP]/");
        for (pattern, replacement) in VARYING {
            text = Regex::new(pattern).unwrap().replace_all(&text, replacement).into();
        }
        text.lines().map(|line| line.trim_end().to_owned() + "\n").collect()
    }
}

fn transcript(fixture: &Fixture, commands: &[&str]) -> String {
    let mut transcript = Transcript::new(fixture);
    for arguments in commands {
        transcript.run(arguments);
    }
    transcript.finish()
}

#[test]
fn help() {
    let commands = ["--help", "index -h", "search -h", "callers -h", "history -h", "impact -h", "tag -h"];
    insta::assert_snapshot!(transcript(&Fixture::empty(), &commands));
}

#[test]
fn indexing_and_upkeep() {
    let fixture = Fixture::with(SHOP);
    let mut transcript = Transcript::new(&fixture);
    transcript.run("index shop");
    transcript.run("index");
    fixture.commit("//- Broken.java\nclass {");
    for arguments in ["index", "status", "verify", "export exported", "history --fill", "gc"] {
        transcript.run(arguments);
    }
    insta::assert_snapshot!(transcript.finish());
}

#[test]
fn mistakes_before_there_is_an_index() {
    let commands = ["index", "index nowhere", "index shop --rev nowhere", "status", "gc --all", "callers", "serch x"];
    insta::assert_snapshot!(transcript(&Fixture::with(SHOP), &commands));
}

#[test]
fn callers_and_callees() {
    let commands = [
        "callers HeapBuffer#write(String) --depth 3",
        "callers HeapBuffer#write(String) --no-overrides --json",
        "callers Buffer.write --all",
        "callers String.trim",
        "callees Orders.leak",
        "callees TotalTest.counts --depth 2",
        "callees Orders.total --dot",
        "callers Buffer.write",
        "callers Buffer.nothing",
        "callers Buffer.relaese",
        "callers Orders.save --depth 0",
    ];
    insta::assert_snapshot!(transcript(&Fixture::indexed(SHOP), &commands));
}

#[test]
fn search_method_and_complete() {
    let commands = [
        "search append the text --limit 1",
        "search calls:Buffer.retain --limit 1 --offset 1",
        "search zebra",
        "search complexity:high",
        "search repo:other",
        "search tag:nothing",
        "method HeapBuffer#write(String)",
        "method Orders.total --json",
        "method String.trim",
        "complete Orders.java:7:18 --ranker static",
        "complete Orders.java:700:1",
        "complete Orders.java",
        "similar Orders.save",
    ];
    insta::assert_snapshot!(transcript(&Fixture::indexed(SHOP), &commands));
}

#[test]
fn diff_history_and_impact() {
    let fixture = Fixture::with(SHOP);
    fixture.commit(&SHOP.replace("references++;", "references += 2;").replace("void leak(", "void spill("));
    fixture.update(&[]);
    let commands = [
        "diff HEAD~ HEAD",
        "diff HEAD~ HEAD --json",
        "diff HEAD HEAD",
        "diff HEAD nowhere",
        "history Orders.spill",
        "history Orders.spill --limit 1 --json",
        "impact HEAD~ HEAD",
        "impact HEAD~ HEAD --format maven",
        "impact HEAD~ HEAD --format gradle",
        "impact HEAD HEAD~",
    ];
    insta::assert_snapshot!(transcript(&fixture, &commands));
}

/// What trained models answer differs between processors, so other tests check that.
#[test]
fn mistakes_about_neurons_and_tags() {
    let fixture = Fixture::with(&themed());
    fixture.update_with(TINY_MODELS);
    let commands = [
        "neurons show nothing",
        "neurons --network other",
        "neurons rank --by correlation",
        "neurons probe",
        "neurons probe --name nothing",
        "neurons probe --complexity 1",
        "neurons probe --name payinvoice39",
        "similar Invoices.payInvoice1 --embedding other",
        "tag",
        "tag retry",
        "tag retry Invoices.payInvoice1",
        "tag ../retry --name pay",
    ];
    insta::assert_snapshot!(transcript(&fixture, &commands));
}

#[test]
fn a_closed_output_ends_the_command_quietly() {
    let fixture = Fixture::with(SHOP);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = fixture.command(&["index", "shop"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
    fixture.verify();
}
