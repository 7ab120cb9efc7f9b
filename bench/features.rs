//! Every query, through each interface that offers it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use dendra::complete::model::RankerModel;
use dendra::progress::Silent;
use dendra::query::neurons::ranking;
use dendra::query::neurons::tagged;
use dendra::query::{Choice, Direction, Kinds, Method, Ranking, Reach, Service, Snapshot, Window, Workspace};
use dendra::tables::CallRow;
use dendra::tables::MethodRow;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::editor::client::{self, Client};
use crate::harness::{Scratch, measure, quantile};
use crate::search::{Server, milliseconds, questions};

const CASES: usize = 15;
const INTERFACES: [&str; 6] = ["library", "HTTP", "MCP", "LSP", "command", "DuckDB"];

/// A method that calls something, a query for it, and its first call.
struct Case {
    method: Method,
    query: String,
    call: CallRow,
}

/// One way to ask each interface, for one case.
#[derive(Default)]
struct Feature<'f> {
    library: Option<Box<dyn Fn() + 'f>>,
    /// The operation and its parameters. Those that MCP lacks answer it with an error, and are left out.
    api: Option<(&'static str, Value)>,
    lsp: Option<&'static str>,
    command: Vec<String>,
    sql: Option<String>,
}

const NAMES: [&str; 20] = [
    "search",
    "method",
    "show",
    "uses",
    "implementations",
    "path",
    "similar",
    "callers",
    "callees",
    "complete",
    "history",
    "diff",
    "impact",
    "review",
    "neurons",
    "neuron",
    "probe",
    "tag",
    "status",
    "export",
];

fn plain<'f>(command: &[&str]) -> Feature<'f> {
    Feature { command: command.iter().map(|word| word.to_string()).collect(), ..Feature::default() }
}

fn feature<'f>(name: &'static str, Case { method, query, call }: &'f Case, service: &'f Service) -> Feature<'f> {
    let id = method.method_id.unwrap().to_string();
    let snapshot = service.snapshot();
    let about_method =
        Feature { api: Some((name, json!({ "method": id }))), ..plain(&[name, &method.location().unwrap()]) };
    let graph = |direction| {
        move || {
            _ = snapshot
                .call_graph(vec![method.clone()], Reach { direction, depth: 1, through_overrides: true })
                .unwrap();
        }
    };
    match name {
        "search" => Feature {
            library: Some(Box::new(|| {
                _ = service.searcher.search(query, Window { offset: 0, limit: 10 }, None).unwrap();
            })),
            api: Some((name, json!({ "q": query }))),
            ..plain(&[name, query])
        },
        "method" => Feature {
            library: Some(Box::new(|| _ = service.describe(method.clone()).unwrap())),
            lsp: Some("definition"),
            command: Vec::new(),
            sql: Some(format!("FROM methods WHERE method_id = {id}")),
            ..about_method
        },
        "show" | "uses" | "implementations" => {
            let file = method.path.as_deref().unwrap();
            Feature { api: Some((name, json!({ "symbol": file }))), ..plain(&[name, file]) }
        }
        "path" => {
            let from = method.location().unwrap();
            let to = "java.lang.StringBuilder";
            Feature { api: Some((name, json!({ "from": from, "to": to }))), ..plain(&[name, &from, to]) }
        }
        "similar" => Feature {
            library: Some(Box::new(|| _ = service.searcher.similar(method, None, 10).unwrap())),
            lsp: Some("hover"),
            sql: Some(format!(
                "SELECT method_id FROM embeddings ORDER BY list_cosine_distance(vector, (SELECT vector FROM embeddings WHERE method_id = {id})) LIMIT 10"
            )),
            ..about_method
        },
        "callers" => Feature {
            library: Some(Box::new(graph(Direction::Callers))),
            lsp: Some("references"),
            sql: Some(format!("FROM calls WHERE target_id = {id}")),
            ..about_method
        },
        "callees" => Feature {
            library: Some(Box::new(graph(Direction::Callees))),
            sql: Some(format!("FROM calls WHERE method_id = {id}")),
            ..about_method
        },
        "complete" => Feature {
            library: Some(Box::new(|| {
                _ = service
                    .complete(
                        &call.path,
                        None,
                        [call.line as usize, call.col as usize],
                        Choice::learned(Kinds::Auto, 10),
                    )
                    .unwrap();
            })),
            api: Some((name, json!({ "path": call.path, "line": call.line, "col": call.col }))),
            lsp: Some("completion"),
            ..plain(&[name, &format!("{}:{}:{}", call.path, call.line, call.col)])
        },
        "history" => Feature { library: Some(Box::new(|| _ = snapshot.history(method, 10).unwrap())), ..about_method },
        "diff" => Feature {
            library: Some(Box::new(|| _ = snapshot.diff(None, "HEAD~10", "HEAD").unwrap())),
            api: Some((name, json!({ "from": "HEAD~10", "to": "HEAD" }))),
            ..plain(&[name, "HEAD~10", "HEAD"])
        },
        "impact" => Feature {
            library: Some(Box::new(|| _ = snapshot.impact(None, "HEAD~10", "HEAD").unwrap())),
            api: Some((name, json!({ "from": "HEAD~10", "to": "HEAD" }))),
            ..plain(&[name, "HEAD~10", "HEAD", "--format", "maven"])
        },
        "review" => Feature {
            api: Some((name, json!({ "from": "HEAD~10", "to": "HEAD" }))),
            ..plain(&[name, "HEAD~10", "HEAD"])
        },
        _ => about_whole_index(name, service.snapshot()),
    }
}

fn about_whole_index<'f>(name: &'static str, snapshot: &'f dendra::query::Snapshot) -> Feature<'f> {
    match name {
        "neurons" => Feature {
            library: Some(Box::new(|| _ = snapshot.ranked_neurons(None, Ranking::Entropy).unwrap())),
            api: Some((name, json!({}))),
            sql: Some("FROM neurons ORDER BY entropy LIMIT 10".into()),
            ..plain(&[name])
        },
        "neuron" => Feature {
            library: Some(Box::new(|| {
                let neuron = ranking::find(snapshot, None, "0:7").unwrap();
                _ = ranking::top_methods(snapshot, &neuron, dendra::query::Window { offset: 0, limit: 10 }, &Silent)
                    .unwrap();
            })),
            api: Some((name, json!({ "neuron": "0:7" }))),
            sql: Some(
                "FROM activations WHERE network = 'sparse' AND layer = 0 AND neuron = 7 ORDER BY value DESC LIMIT 10"
                    .into(),
            ),
            ..plain(&["neurons", "show", "0:7"])
        },
        "probe" => plain(&["neurons", "probe", "--complexity", "10"]),
        "tag" => Feature {
            library: Some(Box::new(|| _ = tagged::methods_with(snapshot, "complex").unwrap())),
            api: Some((name, json!({ "tag": "complex" }))),
            sql: Some("FROM tags ORDER BY score DESC LIMIT 10".into()),
            ..plain(&[name, "complex"])
        },
        "status" => Feature {
            library: Some(Box::new(|| _ = snapshot.status().unwrap())),
            api: Some((name, json!({}))),
            ..plain(&[name])
        },
        _ => plain(&[name, "exported"]),
    }
}

fn cases(service: &Service) -> Vec<Case> {
    let snapshot = service.snapshot();
    let case = |(id, query): (i64, String)| {
        let method = service.searcher.method(&id.to_string()).unwrap();
        let calls =
            snapshot.store.read::<CallRow>(snapshot.manifest.shard_of(&method.file()?)?.table::<CallRow>()).unwrap();
        let call =
            calls.into_iter().find(|it| it.method_id == Some(id) && it.kind == "call" && it.target_id.is_some())?;
        snapshot.method(&method.location()?).is_ok().then_some(Case { method, query, call })
    };
    questions(snapshot, 30 * CASES).into_iter().filter_map(case).take(CASES).collect()
}

/// Prints the median milliseconds of each. Servers are warm, and the command line and DuckDB start afresh.
pub fn time_all(scratch: &Scratch, index: &str) {
    let dendra = |args: &[String]| {
        let mut command = scratch.dendra(&args[0], index);
        command.args(&args[1..]).current_dir(scratch.path("")).stderr(Stdio::null());
        command
    };
    let tagging = measure(&mut dendra(&["tag", "complex", "--complexity", "10"].map(String::from)));
    println!("Fitting a tag to a property and listing it: {:.2} s", tagging.wall);
    let snapshot = Arc::new(Snapshot::open(&scratch.path(index), &Default::default()).unwrap());
    let service = Service::new(snapshot.clone(), None, RankerModel::built_in(), &Silent).unwrap();
    let workspace = Workspace::new(snapshot, None).unwrap();
    let cases = cases(&service);
    let swallows = |row: MethodRow| row.source.contains("ignored) {").then(|| row.method_id.to_string());
    let found = service.snapshot().scan(&["method_id", "source"], swallows).unwrap();
    let mut args = vec!["tag".to_owned(), "swallows".to_owned()];
    args.extend(found.iter().step_by((found.len() / 5).max(1)).take(5).cloned());
    if found.len() >= 5 {
        println!("Fitting a tag to five examples and listing it: {:.2} s", measure(&mut dendra(&args)).wall);
    }
    let server = Server::start(&mut scratch.dendra("serve", index));
    let http = Server::client();
    let mut agent = Agent::start(scratch.dendra("mcp", index));
    let mut editor = Client::start(&mut scratch.dendra("lsp", index), &scratch.repo());

    let mut time = |feature: &Feature, case: &Case, interface: &str| {
        match (interface, &feature.api) {
        ("library", _) => feature.library.as_ref().map(milliseconds),
        ("HTTP", Some(("complete", body))) => {
            let request = http.post(format!("{}v1/complete", server.url)).header("Content-Type", "application/json");
            Some(milliseconds(|| request.body(body.to_string()).send().unwrap().error_for_status().unwrap().text().unwrap()))
        }
        ("HTTP", Some((operation, parameters))) => {
            let pairs = parameters.as_object().unwrap().iter().map(|(name, value)| (name.as_str(), value.as_str().unwrap()));
            Some(milliseconds(|| server.get(&http, operation, &pairs.collect_vec()).unwrap()))
        }
        ("MCP", Some((operation, parameters))) => agent.time("tools/call", json!({ "name": operation, "arguments": parameters })),
        ("LSP", _) => feature.lsp.map(|request| {
            let file = case.method.file().unwrap();
let call = &case.call;
            let uri = client::uri(&workspace.root(&file.repo).unwrap().join(&file.path));
let text = workspace.indexed_text(&file).unwrap();
            editor.open(&uri, text.as_deref().unwrap());
            editor.ask("dendra/nothing", json!({}));
            let position = json!({ "line": call.line - 1, "character": call.col - 1 });
            let parameters = json!({ "textDocument": { "uri": uri }, "position": position, "context": { "includeDeclaration": false, "triggerKind": 1 } });
            milliseconds(|| editor.ask(&format!("textDocument/{request}"), parameters))
        }),
        ("command", _) => (!feature.command.is_empty()).then(|| 1e3 * measure(&mut dendra(&feature.command)).wall),
        ("DuckDB", _) => feature.sql.as_ref().map(|sql| 1e3 * measure(scratch.duckdb(index).arg(sql)).wall),
        _ => None,
    }
    };
    println!("{:16}{}", "ms", INTERFACES.map(|it| format!("{it:>10}")).concat());
    for name in NAMES {
        let cell = |interface| {
            // A slow one is timed three times, and a quick one for every case.
            let started = Instant::now();
            let patient = cases.iter().enumerate().take_while(|(done, _)| *done < 3 || started.elapsed().as_secs() < 1);
            let times =
                patient.filter_map(|(_, case)| time(&feature(name, case, &service), case, interface)).collect_vec();
            if times.is_empty() { format!("{:10}", "") } else { format!("{:10.1}", quantile(times, 0.5)) }
        };
        println!("{name:16}{}", INTERFACES.map(cell).concat());
    }
}

/// An MCP client. The server ends when its input closes.
struct Agent(std::process::ChildStdin, BufReader<std::process::ChildStdout>);

impl Agent {
    fn start(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut agent = Self(process.stdin.take().unwrap(), BufReader::new(process.stdout.take().unwrap()));
        std::thread::spawn(move || process.wait());
        let client = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "bench", "version": "1" } });
        agent.time("initialize", client).unwrap();
        writeln!(agent.0, "{}", json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).unwrap();
        agent
    }

    /// `None` if there is no such tool.
    fn time(&mut self, method: &str, params: Value) -> Option<f64> {
        let request = json!({ "jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params });
        let mut reply = String::new();
        let time = milliseconds(|| {
            self.0.write_all(format!("{request}\n").as_bytes()).and_then(|()| self.1.read_line(&mut reply)).unwrap()
        });
        let result = serde_json::from_str::<Value>(&reply).unwrap()["result"].take();
        assert_ne!(result["isError"], true, "{reply}");
        result.is_object().then_some(time)
    }
}
