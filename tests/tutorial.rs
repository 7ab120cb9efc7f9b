//! Runs the commands of `docs/tutorial.md`, and compares what they print with the page.

use std::path::Path;
use std::process::Command;

use regex::Regex;

use crate::support::{Fixture, commit, git, succeeded};

/// Each command, with the lines that follow it.
fn steps(page: &str) -> Vec<(&str, Vec<&str>)> {
    let mut steps: Vec<(&str, Vec<&str>)> = Vec::new();
    for block in page.split("```console\n").skip(1) {
        for line in block.split_once("```").unwrap().0.lines() {
            match line.strip_prefix("$ ") {
                Some(command) => steps.push((command, Vec::new())),
                None => steps.last_mut().unwrap().1.push(line),
            }
        }
    }
    steps
}

/// A commit's id, a size and a time may differ.
fn pattern_of(lines: &[&str]) -> Regex {
    let varying = Regex::new(r" at [0-9a-f]{10}|wrote .*").unwrap();
    let line = |line: &&str| match *line {
        "..." => "(?:.*\n)*".to_owned(),
        _ => itertools::join(varying.split(line).map(regex::escape), ".*") + "\n",
    };
    Regex::new(&format!("^{}$", lines.iter().map(line).collect::<String>())).unwrap()
}

#[test]
fn every_command_prints_what_the_tutorial_shows() {
    let fixture = Fixture::empty();
    let archive = std::env::var("TUTORIAL_SOURCES").expect("tests/run downloads them");
    let mut tar = Command::new("tar");
    succeeded(tar.args(["--strip-components=1", "-xf", &archive]).current_dir(&fixture.repo).output().unwrap());
    commit(&fixture.repo, "");
    git(&fixture.repo, &["tag", "jsoup-1.15.3"]);
    // The clone comes from that repository, and not from the network.
    let config =
        "[user]\nname = Test\nemail = test@example.invalid\n[url \"HERE\"]\ninsteadOf = https://github.com/jhy/jsoup\n";
    fixture.file("home/.gitconfig", config.replace("HERE", fixture.repo.to_str().unwrap()));

    let duckdb = std::env::var("DUCKDB").unwrap();
    let programs =
        [env!("CARGO_BIN_EXE_dendra"), &duckdb].map(|program| Path::new(program).parent().unwrap().display());
    let path = format!("{}:{}:{}", programs[0], programs[1], std::env::var("PATH").unwrap());
    let mut folder = fixture.path("home");
    let steps = steps(include_str!("../docs/tutorial.md"));
    assert!(steps.len() > 10);
    for (command, expected) in steps {
        if let Some(inside) = command.strip_prefix("cd ") {
            folder.push(inside);
            continue;
        }
        let mut shell = Command::new("bash");
        shell.args(["-c", &format!("{command} 2>&1")]).current_dir(&folder).env_clear();
        let printed = succeeded(shell.env("PATH", &path).env("HOME", fixture.path("home")).output().unwrap());
        assert!(pattern_of(&expected).is_match(&printed), "`{command}` printed:\n{printed}");
    }
}
