//! Completion through a language server: an edit, then a request, at calls drawn from a source root.

use std::io::BufReader;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use dendra::complete::buffer::{line_start, offset_of};
use dendra::eval::sampling::{self, Exercise};
use dendra::java::lexer::tokens_from;
use dendra::query::{Snapshot, Workspace};
use dendra::tables::CallRow;
use dendra::tables::read::methods;
use itertools::Itertools;
use lsp_server::{Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::harness::{measure, output, peak_mib, quantile, report};

pub struct Client {
    server: Child,
    messages: BufReader<ChildStdout>,
    sent: i32,
}

impl Client {
    pub fn start(command: &mut Command, root: &Path) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut client = Self { messages: BufReader::new(server.stdout.take().unwrap()), server, sent: 0 };
        let completion = json!({ "completionItem": { "snippetSupport": true } });
        client.ask(
            "initialize",
            json!({ "rootUri": uri(root), "capabilities": { "textDocument": { "completion": completion } } }),
        );
        client.tell("initialized", json!({}));
        client
    }

    fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    pub fn tell(&mut self, method: &str, params: Value) {
        self.send(Notification { method: method.into(), params });
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        self.send(Request { id: self.sent.into(), method: method.into(), params });
        loop {
            match Message::read(&mut self.messages).unwrap().expect("the server is running") {
                Message::Response(response) => return response.response_result.unwrap_or_default(),
                Message::Request(request) => self.send(Response::new_ok(request.id, ())),
                Message::Notification(_) => {}
            }
        }
    }

    /// For each call, the reciprocal rank of its name among the first ten methods, and the milliseconds taken.
    fn complete(&mut self, workspace: &Workspace, exercise: &Exercise) -> Vec<(f64, f64)> {
        let text = workspace.indexed_text(&exercise.file).unwrap().unwrap();
        let uri = uri(&path(workspace, exercise));
        self.tell(
            "textDocument/didOpen",
            json!({ "textDocument": { "uri": uri, "languageId": "java", "version": 0, "text": text } }),
        );
        let mut attempt = |call: &CallRow| {
            let (cut, closers) = rest_of_method(workspace, &text, call)?;
            let cursor = position(&text, cut.start);
            let change = |client: &mut Self, start: &Value, end: Value, text: &str| {
                client.sent += 1;
                let document = json!({ "uri": uri, "version": client.sent });
                let changes = [json!({ "range": { "start": start, "end": end }, "text": text })];
                client.tell("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }));
            };
            let end = position(&text, cut.end);
            // The server finishes with what came before, as it would while the user typed.
            self.ask("dendra/nothing", json!({}));
            let started = Instant::now();
            change(self, &cursor, end, &closers);
            let reply =
                self.ask("textDocument/completion", json!({ "textDocument": { "uri": uri }, "position": cursor }));
            let milliseconds = 1e3 * started.elapsed().as_secs_f64();
            change(
                self,
                &cursor,
                position(&(text[..cut.start].to_owned() + &closers), cut.start + closers.len()),
                &text[cut],
            );

            let methods = reply["items"].as_array().into_iter().flatten().filter(|item| item["kind"] == 2);
            let names = methods
                .sorted_by_key(|item| item["sortText"].as_str())
                .filter_map(|item| item["label"].as_str()?.split(['(', ' ']).next());
            Some((
                names
                    .unique()
                    .take(10)
                    .position(|name| name == call.callee)
                    .map_or(0.0, |rank| 1.0 / (rank + 1) as f64),
                milliseconds,
            ))
        };
        let results = exercise.calls.iter().filter_map(&mut attempt).collect();
        self.tell("textDocument/didClose", json!({ "textDocument": { "uri": uri } }));
        results
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

pub fn uri(path: &Path) -> String {
    format!("file://{}", path.display())
}

fn path(workspace: &Workspace, exercise: &Exercise) -> std::path::PathBuf {
    workspace.root(&exercise.file.repo).unwrap().join(&exercise.file.path)
}

fn position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap();
    json!({ "line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count() })
}

/// From a call's name to the end of its method, and the brackets that an editor would have closed there.
fn rest_of_method(workspace: &Workspace, text: &str, call: &CallRow) -> Option<(std::ops::Range<usize>, String)> {
    let method =
        methods::find_all(&workspace.snapshot, &format!("{}/{}:{}", call.repo, call.path, call.line)).ok()?.pop()?;
    let cursor = offset_of(text, call.line as usize, call.col as usize)?;
    let mut open = Vec::new();
    let mut closers = None;
    for token in tokens_from(text, line_start(text, method.start_line? as usize - 1)?) {
        if token.start == cursor {
            closers = (open.first() == Some(&"\n}")).then(|| open.iter().rev().copied().collect::<String>());
        }
        match token.text {
            "(" | "[" | "{" => open.push([")", "]", "\n}"]["([{".find(token.text)?]),
            ")" | "]" | "}" => _ = open.pop(),
            _ => continue,
        }
        if token.start > cursor && open.is_empty() {
            return Some((cursor..token.end(), closers?));
        }
    }
    None
}

/// The peer gets a copy of the sources as an Eclipse project, and time to build it.
pub fn beside_peer(root: &Path, sites: usize, peer: Option<&str>) {
    let scratch = tempfile::tempdir().unwrap();
    let copy = scratch.path().join("project");
    let index = scratch.path().join("index");
    let root = match peer {
        None => root.canonicalize().unwrap(),
        Some(_) => {
            std::fs::create_dir(&copy).unwrap();
            output(Command::new("cp").arg("-r").arg(root).arg(copy.join("src")));
            let nature = "<buildSpec/><natures><nature>org.eclipse.jdt.core.javanature</nature></natures>";
            std::fs::write(
                copy.join(".project"),
                format!("<projectDescription><name>project</name>{nature}</projectDescription>"),
            )
            .unwrap();
            let entries = [("src", "src"), ("con", "org.eclipse.jdt.launching.JRE_CONTAINER"), ("output", "bin")];
            let entries = entries.map(|(kind, path)| format!("<classpathentry kind='{kind}' path='{path}'/>")).concat();
            std::fs::write(copy.join(".classpath"), format!("<classpath>{entries}</classpath>")).unwrap();
            copy
        }
    };
    let dendra = |command: &str| {
        let mut dendra = Command::new(env!("CARGO_BIN_EXE_dendra"));
        dendra.arg(command).arg("--index").arg(&index);
        dendra
    };
    output(dendra("index").arg(&root));
    let workspace = Workspace::new(Arc::new(Snapshot::open(&index, &Default::default()).unwrap()), None).unwrap();
    let mut exercises = sampling::sample(&workspace, sites, usize::MAX, 0).unwrap();
    fastrand::Rng::with_seed(0).shuffle(&mut exercises);

    let run = |name: &str, command: &mut Command, warm_up: Duration| {
        let started = Instant::now();
        let mut client = Client::start(command, &root);
        exercises.iter().find(|it| {
            !client.complete(&workspace, &Exercise { file: it.file.clone(), calls: it.calls[..1].into() }).is_empty()
        });
        let first = started.elapsed().as_secs_f64();
        std::thread::sleep(warm_up);
        let (ranks, times): (Vec<_>, Vec<_>) = exercises.iter().flat_map(|it| client.complete(&workspace, it)).unzip();
        let [median, worst] = [0.5, 0.99].map(|share| quantile(times.clone(), share));
        let mrr = ranks.iter().sum::<f64>() / ranks.len() as f64;
        print!(
            "{name}: MRR@10 {mrr:.3} on {} sites; median {median:.2} ms, 99th percentile {worst:.2} ms; ",
            ranks.len()
        );
        println!("first answer {first:.2} s after start; peak {:.0} MiB", peak_mib(client.server.id()));
    };
    run("dendra, first start", &mut dendra("lsp"), Duration::ZERO);
    run("dendra, next start", &mut dendra("lsp"), Duration::ZERO);
    if let Some(peer) = peer {
        run(peer, Command::new(peer).arg("-data").arg(scratch.path().join("data")), Duration::from_secs(15));
    }
    let fresh = |it: &Exercise| {
        let cursor = format!("{}:{}:{}", path(&workspace, it).display(), it.calls[0].line, it.calls[0].col);
        1e3 * measure(dendra("complete").arg(cursor).arg("--json")).wall
    };
    report("One `complete` from a fresh process", "ms", exercises.iter().take(40).map(fresh));
}
