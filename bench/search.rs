//! Search: making its index, warm and fresh queries, the recall of `similar`, and a server under load.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use dendra::facts::fingerprint;
use dendra::progress::Silent;
use dendra::query::{Searcher, Snapshot, Window};
use dendra::search::words;
use dendra::tables::MethodRow;
use itertools::Itertools;
use reqwest::StatusCode;
use reqwest::blocking::Client;

use crate::harness::{Scratch, measure, mebibytes_in, quantile, report};

const TEN: Window = Window { offset: 0, limit: 10 };

/// Methods with Javadoc, each with a query: in turn its first sentence, four words of that, and its name.
pub fn questions(snapshot: &Snapshot, count: usize) -> Vec<(i64, String)> {
    let shards = snapshot.manifest.shards().map(|(_, shard)| shard.table::<MethodRow>());
    let rows =
        shards.flat_map(|it| snapshot.store.read_columns::<MethodRow>(it, &["method_id", "name", "doc"]).unwrap());
    let documented =
        rows.filter(|row| row.doc.as_ref().is_some_and(|doc| words::prose(words::split_summary(doc).0).count() > 3));
    let ask = |(at, row): (usize, MethodRow)| {
        let sentence = words::prose(words::split_summary(row.doc.as_ref().unwrap()).0);
        (row.method_id, if at % 3 == 2 { row.name.to_string() } else { sentence.take([30, 4][at % 3]).join(" ") })
    };
    documented.k_smallest_by_key(count, |row| fingerprint(&row.method_id)).enumerate().map(ask).collect()
}

pub fn milliseconds<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    std::hint::black_box(work());
    1e3 * started.elapsed().as_secs_f64()
}

pub fn report_latency(what: &str, times: &[f64]) {
    let [median, high] = [0.5, 0.99].map(|share| quantile(times.iter().copied(), share));
    println!("{what:56} {median:9.2} ms     (99th percentile {high:.2}, n = {})", times.len());
}

/// On an index that exists. Its search index is made anew.
pub fn queries(index: &Path) {
    let search = |query: &str| {
        measure(Command::new(env!("CARGO_BIN_EXE_dendra")).arg("search").arg("--index").arg(index).args(["--", query]))
    };
    let _ = std::fs::remove_dir_all(index.join("derived/search-default"));
    let first = search("read");
    let size = mebibytes_in(&index.join("derived/search-default"));
    println!(
        "The first search: {:.2} s, {:.2} CPU-s, {:.0} MiB of memory, {size:.0} MiB on disk",
        first.wall, first.cpu, first.peak_mib
    );

    let snapshot = Arc::new(Snapshot::open(index, &Default::default()).unwrap());
    let questions = questions(&snapshot, 1500);
    report("search, from a fresh process", "ms", questions[..20].iter().map(|(_, query)| 1e3 * search(query).wall));
    let searcher = Searcher::new(snapshot.clone(), None, &Silent).unwrap();
    let times =
        questions.iter().map(|(_, query)| milliseconds(|| searcher.search(query, TEN, None).unwrap())).collect_vec();
    report_latency("search, warm", &times);

    let methods = questions.iter().map(|(id, _)| searcher.method(&id.to_string()).unwrap()).collect_vec();
    let times = methods[..500].iter().map(|it| milliseconds(|| searcher.similar(it, None, 10).unwrap())).collect_vec();
    report_latency("similar, warm", &times);
    // Copies of one method tie, so a result is right if it is as near as the tenth of an exact scan.
    let recall = |method| {
        let exact = snapshot.similar(method, None, 200).unwrap();
        let near = exact
            .iter()
            .take_while(|it| it.similarity >= exact[9].similarity - 1e-6)
            .map(|it| &it.method)
            .collect_vec();
        let is_right =
            |it: &&dendra::query::Similar| near.contains(&&it.method) || near.len() == 200 && it.similarity > 0.999;
        searcher.similar(method, None, 10).unwrap().iter().filter(is_right).count() as f64 / 10.0
    };
    println!(
        "similar, recall@10 against an exact scan: {:.3} (n = 50)",
        methods[..50].iter().map(recall).sum::<f64>() / 50.0
    );
}

pub struct Server {
    process: Child,
    pub url: String,
}

impl Server {
    pub fn start(serve: &mut Command) -> Self {
        serve.args(["--json", "--listen", "127.0.0.1:0"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = serve.spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
        let url =
            lines.find_map(|line| Some(line.strip_prefix("{\"url\":\"")?.strip_suffix("\"}")?.to_owned())).unwrap();
        std::thread::spawn(|| lines.count());
        Self { process, url }
    }

    pub fn client() -> Client {
        dendra::runtime::choose_tls_provider();
        Client::builder().no_proxy().build().unwrap()
    }

    pub fn get(&self, client: &Client, operation: &str, parameters: &[(&str, &str)]) -> reqwest::Result<String> {
        let url = reqwest::Url::parse_with_params(&format!("{}v1/{operation}", self.url), parameters).unwrap();
        client.get(url).send()?.error_for_status()?.text()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

/// Requests leave on a fixed schedule, and are timed from when they were due. A commit lands every second.
pub fn load(repository: &Path, rate: usize, seconds: usize) {
    const CLIENTS: usize = 16;
    let scratch = Scratch::clone_of(repository);
    let commits = scratch.java_commits(seconds + 1);
    scratch.move_head(&commits[0]);
    let server = Server::start(scratch.dendra("serve", "index").arg("--watch").arg(scratch.repo()));
    let snapshot = || Snapshot::open(&scratch.path("index"), &Default::default()).unwrap();
    let questions = questions(&snapshot(), 3000);
    let started = Instant::now();
    let wait_until =
        |seconds: f64| std::thread::sleep(Duration::from_secs_f64(seconds).saturating_sub(started.elapsed()));
    let client = |first: usize| {
        let client = Server::client();
        let mut outcomes = Vec::new();
        for number in (first..rate * seconds).step_by(CLIENTS) {
            let due = number as f64 / rate as f64;
            let (id, query) = &questions[number % questions.len()];
            wait_until(due);
            let answer = match ["method", "similar", "callers"].get(number % 10) {
                Some(operation) => server.get(&client, operation, &[("method", &id.to_string())]),
                None => server.get(&client, "search", &[("q", query)]),
            };
            // The commits delete some methods, and saying so is the right answer.
            let is_error =
                answer.is_err_and(|error| number % 10 > 2 || error.status() != Some(StatusCode::UNPROCESSABLE_ENTITY));
            outcomes.push((1e3 * (started.elapsed().as_secs_f64() - due), is_error));
        }
        outcomes
    };
    let outcomes = std::thread::scope(|scope| {
        let clients = (0..CLIENTS).map(|first| scope.spawn(move || client(first))).collect_vec();
        for (second, commit) in commits[1..].iter().enumerate() {
            wait_until(second as f64);
            scratch.move_head(commit);
        }
        clients.into_iter().flat_map(|it| it.join().unwrap()).collect_vec()
    });
    let achieved = outcomes.len() as f64 / started.elapsed().as_secs_f64();
    let errors = outcomes.iter().filter(|it| it.1).count();
    println!("{achieved:.0} requests a second, {errors} errors, {} snapshots", snapshot().manifest.snapshot);
    report_latency("70% search, and method, similar and callers", &outcomes.iter().map(|it| it.0).collect_vec());
}
