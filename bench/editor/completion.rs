//! Completion: an edit, then a request, with the rest of the method not written yet.

use std::time::Instant;

use dendra::eval::name_sites::{self, Site};
use dendra::facts::FilePath;
use dendra::java::layout::Layout;
use dendra::java::lexer::{tokens, tokens_from};
use dendra::query::Workspace;
use itertools::Itertools;
use serde_json::{Value, json};

use super::client::{Client, position, uri};
use crate::harness::quantile;

const SITES_PER_FILE: usize = 5;

pub struct Exercise {
    pub file: FilePath,
    pub sites: Vec<Site>,
}

pub struct Attempt {
    is_call: bool,
    /// Among the first ten of all kinds, and for a call, among the first ten calls.
    reciprocal_rank: f64,
    reciprocal_rank_of_call: f64,
    /// For a call that was offered and has arguments: whether the first is a bare name, and was filled in.
    first_argument: Option<(bool, bool)>,
    milliseconds: f64,
}

pub fn exercises(workspace: &Workspace, sites: usize) -> Vec<Exercise> {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut files = name_sites::files(workspace, sites.div_ceil(SITES_PER_FILE)).unwrap();
    rng.shuffle(&mut files);
    let per_file = sites.div_ceil(files.len());
    let draw = |file| Exercise { sites: name_sites::draw(workspace, &file, per_file, &mut rng).unwrap(), file };
    files.into_iter().map(draw).filter(|it| !it.sites.is_empty()).collect()
}

/// `letters` of each name are typed.
pub fn attempt(client: &mut Client, workspace: &Workspace, exercise: &Exercise, letters: usize) -> Vec<Attempt> {
    let uri = uri(&workspace.root(&exercise.file.repo).unwrap().join(&exercise.file.path));
    let mut current = exercise.sites[0].text.to_string();
    client.open(&uri, &current);
    let mut attempts = Vec::new();
    for site in &exercise.sites {
        let Some((text, cursor)) = unfinished(site, letters) else { continue };
        // The server has caught up with all but the last key, as it would while the user typed.
        let earlier = [&text[..text.floor_char_boundary(cursor - 1)], &text[cursor..]].concat();
        let change = client.change(&uri, &current, &earlier);
        client.tell("textDocument/didChange", change);
        client.ask("dendra/nothing", json!({}));
        let change = client.change(&uri, &earlier, &text);
        let request = json!({ "textDocument": { "uri": uri }, "position": position(&text, cursor) });
        let started = Instant::now();
        client.tell("textDocument/didChange", change);
        let reply = client.ask("textDocument/completion", request);
        attempts.push(judge(site, &reply, 1e3 * started.elapsed().as_secs_f64()));
        current = text;
    }
    client.close(&uri);
    attempts
}

/// Without the rest of the method, but with the brackets that an editor would have closed. `None` outside a body.
fn unfinished(site: &Site, letters: usize) -> Option<(String, usize)> {
    let (text, cursor) = site.buffer(letters);
    let members = Layout::of(&text).members;
    let body = members.into_iter().filter_map(|it| it.body).find(|body| body.start <= cursor && cursor <= body.end)?;
    let mut open = Vec::new();
    for token in tokens(&text[body.start..cursor]) {
        match token.text {
            "(" => open.push(")"),
            "[" => open.push("]"),
            "{" => open.push("\n}"),
            ")" | "]" | "}" => _ = open.pop(),
            _ => {}
        }
    }
    Some((format!("{}{}\n{}", &text[..cursor], open.iter().rev().join(""), &text[body.end..]), cursor))
}

fn judge(site: &Site, reply: &Value, milliseconds: f64) -> Attempt {
    let items = reply["items"].as_array().into_iter().flatten().sorted_by_key(|item| item["sortText"].as_str());
    // Keywords and snippets are left out, since only Eclipse's server offers them and they are never the answer.
    let items = items.filter(|item| item["kind"] != 14 && item["kind"] != 15).collect_vec();
    let name_of = |item: &&Value| {
        let label = item["label"].as_str().unwrap_or_default();
        (label.split(['(', ' ', '<']).next().unwrap_or_default().to_owned(), item["kind"] == 2)
    };
    let answer = (site.name().to_owned(), site.is_call);
    let reciprocal_rank = |only_calls: bool| {
        let names = items.iter().map(name_of).filter(|(_, is_call)| *is_call || !only_calls);
        names.unique().take(10).position(|name| name == answer).map_or(0.0, |rank| 1.0 / (rank + 1) as f64)
    };
    let offered = items.iter().find(|item| site.is_call && name_of(item) == answer);
    Attempt {
        is_call: site.is_call,
        reciprocal_rank: reciprocal_rank(false),
        reciprocal_rank_of_call: reciprocal_rank(true),
        first_argument: offered.and_then(|item| first_argument(site, item)),
        milliseconds,
    }
}

fn first_argument(site: &Site, item: &Value) -> Option<(bool, bool)> {
    let [open, first, after] = tokens_from(&site.text, site.range.end).next_array()?;
    if open.text != "(" || first.text == ")" {
        return None;
    }
    let is_name = (first.is_name() || first.text == "this") && matches!(after.text, "," | ")");
    let inserted = item["textEdit"]["newText"].as_str().or(item["insertText"].as_str()).unwrap_or_default();
    Some((is_name, is_name && inserted.contains(&format!("${{1:{}}}", first.text))))
}

pub fn summary(attempts: &[Attempt]) -> String {
    let mean =
        |values: Vec<f64>| format!("{:.3} of {}", values.iter().sum::<f64>() / values.len() as f64, values.len());
    let all = mean(attempts.iter().map(|it| it.reciprocal_rank).collect());
    let calls = mean(attempts.iter().filter(|it| it.is_call).map(|it| it.reciprocal_rank_of_call).collect());
    let arguments = attempts.iter().filter_map(|it| it.first_argument).collect_vec();
    let any = mean(arguments.iter().map(|&(_, is_right)| is_right.into()).collect());
    let bare = mean(arguments.iter().filter(|(is_name, _)| *is_name).map(|&(_, is_right)| is_right.into()).collect());
    let [median, worst] =
        [0.5, 0.99].map(|share| quantile(attempts.iter().map(|it| it.milliseconds).collect_vec(), share));
    format!(
        "MRR@10 {all} names, {calls} calls alone; first argument right for {any} calls, {bare} where it is a name; \
         median {median:.2} ms, 99th percentile {worst:.2} ms"
    )
}
