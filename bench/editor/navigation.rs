//! Definitions and references at names that the lexer alone picks, so that two servers can be compared.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use dendra::java::lexer::{Class, tokens, tokens_from};
use itertools::Itertools;
use serde_json::{Value, json};

use super::client::{Client, position, uri};
use crate::harness::quantile;

const REQUESTS: [&str; 2] = ["definition", "references"];

pub struct Place {
    path: PathBuf,
    offset: usize,
}

/// Each as the name of a file without its extension, and a line.
type Lines = BTreeSet<(String, u64)>;

/// For each request, its answer and its milliseconds.
pub type Answers = [(Lines, f64); 2];

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap()).replace("\r\n", "\n")
}

/// Drawn evenly from all the names after each file's imports.
pub fn places(root: &Path, count: usize) -> Vec<Place> {
    let mut all = Vec::new();
    for entry in walkdir::WalkDir::new(root).sort_by_file_name().into_iter().flatten() {
        if entry.path().extension().is_some_and(|it| it == "java") {
            let text = read(entry.path());
            let code = tokens(&text).skip_while(|it| !matches!(it.text, "class" | "interface" | "enum" | "record"));
            all.extend(code.filter(|it| it.is_name()).map(|it| Place { path: entry.path().into(), offset: it.start }));
        }
    }
    let mut places = fastrand::Rng::with_seed(0).choose_multiple(all, count);
    places.sort_by(|a, b| a.path.cmp(&b.path));
    places
}

pub fn ask(client: &mut Client, root: &Path, places: &[Place]) -> Vec<Answers> {
    let mut answers = Vec::new();
    for same in places.chunk_by(|a, b| a.path == b.path) {
        let text = read(&same[0].path);
        let document = uri(&same[0].path);
        client.open(&document, &text);
        for place in same {
            let cursor = position(&text, place.offset);
            let request = json!({ "textDocument": { "uri": document }, "position": cursor, "context": { "includeDeclaration": false } });
            let mut timed = |method: &str| {
                let started = Instant::now();
                let reply = client.ask(&format!("textDocument/{method}"), request.clone());
                (reply.as_array().cloned().unwrap_or_default(), 1e3 * started.elapsed().as_secs_f64())
            };
            let (definitions, defining) = timed(REQUESTS[0]);
            // For a library's symbol, Eclipse's server would search the whole JDK.
            let is_own = definitions.iter().any(|it| it["uri"].as_str().unwrap().starts_with(&uri(root)));
            let (mut references, referring) = if is_own { timed(REQUESTS[1]) } else { Default::default() };
            references.retain(is_in_code);
            answers.push([(lines(&definitions), defining), (lines(&references), referring)]);
        }
        client.close(&document);
    }
    answers
}

/// Only Eclipse's server reads the links in Javadoc.
fn is_in_code(location: &Value) -> bool {
    let Some(path) = location["uri"].as_str().unwrap().strip_prefix("file://") else { return false };
    let text = read(path.as_ref());
    let [line, col] = ["line", "character"].map(|key| location["range"]["start"][key].as_u64().unwrap() as usize + 1);
    let offset = dendra::complete::buffer::offset_of(&text, line, col).unwrap_or_default();
    tokens_from(&text, 0).find(|token| token.end() > offset).is_some_and(|token| token.class != Class::Comment)
}

fn lines(locations: &[Value]) -> Lines {
    let line = |location: &Value| {
        let path = location["uri"].as_str().unwrap().split('?').next().unwrap();
        let name = path.rsplit('/').next().unwrap().split(['.', '$', '%']).next().unwrap();
        (name.to_owned(), location["range"]["start"]["line"].as_u64().unwrap() + 1)
    };
    locations.iter().map(line).collect()
}

pub fn print_times(name: &str, answers: &[Answers]) {
    for (at, request) in REQUESTS.iter().enumerate() {
        let times = answers.iter().map(|it| it[at].1).filter(|&it| it > 0.0).collect_vec();
        let [median, worst] = [0.5, 0.99].map(|share| quantile(times.clone(), share));
        println!("{name}: {request} in a median of {median:.2} ms, 99th percentile {worst:.2} ms");
    }
}

/// References are compared where both find the definition in the project.
pub fn print_agreement(places: &[Place], ours: &[Answers], theirs: &[Answers]) {
    for (at, request) in REQUESTS.iter().enumerate() {
        let mut asked = 0;
        let mut agreed = 0;
        for (place, ours, theirs) in itertools::izip!(places, ours, theirs) {
            let [(ours, our_time), (theirs, their_time)] = [&ours[at], &theirs[at]];
            if *our_time == 0.0 || *their_time == 0.0 {
                continue;
            }
            asked += 1;
            if ours == theirs {
                agreed += 1;
                continue;
            }
            let text = read(&place.path);
            let name = tokens_from(&text, place.offset).next().unwrap().text;
            let line = text[..place.offset].matches('\n').count() + 1;
            let [only_ours, only_theirs] =
                [(ours, theirs), (theirs, ours)].map(|(a, b)| a.difference(b).take(3).collect_vec());
            println!(
                "  {request} of {name} at {}:{line}: ours {only_ours:?}, theirs {only_theirs:?}",
                place.path.display()
            );
        }
        println!("The same {request} at {agreed} of {asked} places");
    }
}
