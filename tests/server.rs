//! `serve` and `mcp`, through real clients.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::search::LIBRARY;
use crate::support::{Fixture, SHOP, TINY_MODELS, assert_has, feed, succeeded};

const SECRET: &str = "0123456789abcdef";

pub struct Server {
    process: Child,
    address: String,
}

impl Server {
    pub fn start(fixture: &Fixture, args: &[&str], variables: &[(&str, &str)]) -> Self {
        let mut command = fixture.command(&[&["serve", "--json", "--listen", "127.0.0.1:0"], args].concat());
        let mut process = command.envs(variables.iter().copied()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
        let announcement: Value =
            serde_json::from_str(&lines.find(|line| line.starts_with("{\"url")).unwrap()).unwrap();
        std::thread::spawn(|| lines.count());
        Self { process, address: announcement["url"].as_str().unwrap().trim_start_matches("http://").replace('/', "") }
    }

    /// `headers` come first, so they may replace the Host.
    pub fn send(&self, request: &str, headers: &str, body: &str) -> (u16, Value) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let mut response = String::new();
        let usual = format!("Host: {}\r\nConnection: close\r\nContent-Type: application/json", self.address);
        let length = if headers.contains("Content-Length") {
            String::new()
        } else {
            format!("Content-Length: {}\r\n", body.len())
        };
        stream.write_all(format!("{request} HTTP/1.1\r\n{headers}{length}{usual}\r\n\r\n{body}").as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        (
            response[9..12].parse().unwrap(),
            serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap_or_default(),
        )
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let (status, answer) = self.send(&format!("GET /v1/{path}"), "", "");
        assert_eq!(status, 200, "{answer}");
        answer
    }

    pub fn await_method(&self, name: &str) {
        let has_it = || self.get(&format!("search?q={name}"))["results"][0]["name"] == name;
        assert!((0..1000).any(|_| (std::thread::sleep(Duration::from_millis(20)), has_it()).1));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn shop() -> Fixture {
    let fixture = Fixture::with(SHOP);
    fixture.commit(LIBRARY);
    fixture.update_with(TINY_MODELS);
    fixture
}

pub fn client(script: &str, args: &[&str]) -> Command {
    let mut python = Command::new("python3");
    python
        .arg(format!("{}/tests/clients/{script}", env!("CARGO_MANIFEST_DIR")))
        .args(args)
        .env("no_proxy", "127.0.0.1");
    python
}

#[test]
fn every_operation_answers_as_the_command_line_does() {
    let fixture = shop();
    let server = Server::start(&fixture, &[], &[]);
    let found = server.get("search?q=write+text&limit=2&offset=1");
    assert_eq!(found, fixture.json(&["search", "write text", "--limit", "2", "--offset", "1"]));
    assert_eq!((&found["snapshot"], &found["next_offset"]), (&json!(1), &json!(3)));

    let id = server.get("search?q=parseHeaders")["results"][0]["method_id"].as_str().unwrap().to_owned();
    let method = server.get(&format!("method?method={id}"));
    assert!(
        method["complexity"] == 2
            && method["source"].as_str().unwrap().contains("</script>")
            && method["neurons"][0]["value"].is_f64()
    );
    assert_eq!(server.get(&format!("callers?method={id}"))["results"][0]["caller"]["name"], "maxConfigSize");
    assert_eq!(
        server.get("callees?method=Net.maxConfigSize&depth=2&offset=3")["results"][0]["caller"]["name"],
        "parseHeaders"
    );
    let callers = |more: &str| server.get(&format!("callers?method=HeapBuffer.release{more}"))["results"].take();
    assert!(callers("")[0]["via"].is_string() && callers("&no_overrides=true") == json!([]));
    assert_eq!(server.get(&format!("history?method={id}"))["results"][0]["change"], "added");
    assert_eq!(server.get("diff?from=HEAD~1&to=HEAD")["results"].as_array().unwrap().len(), 4);
    assert_eq!(
        server.get("review?from=HEAD~1&to=HEAD")["findings"],
        fixture.json(&["review", "HEAD~1", "HEAD"])["findings"]
    );
    assert_eq!(server.get("status")["status"]["methods"], fixture.json(&["status"])["methods"]);
    let ours = server.get("similar?method=Orders.leak");
    let exact = fixture.json(&["similar", "Orders.leak"]);
    assert_eq!(ours["results"][0]["method_id"], exact["results"][0]["method_id"]);
    let neuron = &method["neurons"][0]["id"].as_str().unwrap();
    assert_has(&server.get(&format!("neuron?neuron={neuron}&limit=99")).to_string(), &[&id]);
    assert_eq!(server.get("neurons?limit=5")["results"].as_array().unwrap().len(), 5);

    let request =
        json!({ "path": "New.java", "line": 1, "col": 43, "text": "class New { void m(lib.Net net) { net.pars } }" });
    assert_eq!(server.send("POST /v1/complete", "", &request.to_string()).1["suggestions"][0]["name"], "parseHeaders");
    assert_eq!(server.get("tags")["results"], json!([]));
}

#[test]
fn what_is_not_allowed_is_refused_with_its_reason() {
    let fixture = Fixture::with(&[SHOP, "//- hidden/Keys.java\nclass Keys { void m() { } }"].concat());
    fixture.update_with("[files]\nexclude = ['hidden']");
    let server = Server::start(&fixture, &[], &[]);
    let private = fixture.file("Private.java", "class Private { void m() { } }");
    let on_disk = json!({ "path": private, "line": 1, "col": 28 }).to_string();
    let cases = [
        ("GET /v1/status", "Host: rebound.example\r\n", "", 403, "Host"),
        ("GET /", "Host: 127.0.0.1.example\r\n", "", 403, "Host"),
        ("POST /v1/complete", "", &on_disk, 422, "not a file of the index"),
        ("POST /v1/complete", "Content-Length: 9000000\r\n", "", 413, "limit"),
        (
            "POST /v1/complete",
            "",
            r#"{"path": "hidden/Keys.java", "line": 1, "col": 25}"#,
            422,
            "not a file of the index",
        ),
        ("POST /v1/complete", "", "{}", 400, "missing field"),
        ("POST /v1/complete", "", "{", 400, "JSON"),
        ("POST /v1/search", "", &json!({ "q": "a".repeat(65_537) }).to_string(), 400, "the limit is 65536"),
        ("GET /v1/file?path=hidden/Keys.java", "", "", 422, "Keys.java"),
        (&format!("GET /v1/file?path={private}"), "", "", 422, "not a file of the index"),
        ("GET /v1/file?path=../shop/.git/config", "", "", 422, "not a file of the index"),
        (&format!("GET /v1/grep?pattern={}", "a".repeat(1001)), "", "", 400, "from 1 to 1000"),
        ("GET /v1/search?q=a&limt=3", "", "", 400, "limt"),
        ("GET /v1/search?q=a&offset=99999", "", "", 400, "first 10000"),
        ("GET /v1/callers?method=leak&depth=5", "", "", 400, "from 1 to 4"),
        ("GET /v1/method?method=write", "", "", 422, "any of 4"),
        ("GET /v1/diff?from=:/a&to=HEAD", "", "", 400, "plain revision"),
        ("GET /../manifest.json", "", "", 404, "no such"),
        ("POST /v1/webhook", "", "", 404, "is off"),
    ];
    for (request, headers, body, expected, reason) in cases {
        let (status, answer) = server.send(request, headers, body);
        assert!(
            status == expected && answer["error"].as_str().unwrap().contains(reason),
            "{request}: {status} {answer}"
        );
    }
    fixture.fails(&["serve", "--listen", "0.0.0.0:0"], 2, &["needs a token", "DENDRA_TOKEN"]);
    fixture.fails(&["serve", "shop"], 2, &["--watch"]);

    let guarded = Server::start(&fixture, &[], &[("DENDRA_TOKEN", &format!("{SECRET}\n"))]);
    let status = |token: &str| {
        guarded.send("GET /v1/status", &format!("Host: proxy.example\r\nAuthorization: Bearer {token}\r\n"), "").0
    };
    assert_eq!([status(SECRET), status(&SECRET[1..]), guarded.send("GET /v1/tags", "", "").0], [200, 401, 401]);
}

#[test]
fn new_snapshots_are_taken_up_with_no_failed_request() {
    let fixture = shop();
    let server = Server::start(&fixture, &["--watch"], &[]);
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for n in 2..7 {
                fixture.commit(&format!("//- Step.java\nclass Step {{ void step{n}() {{ }} }}"));
                server.await_method(&format!("step{n}"));
            }
            is_done.store(true, Ordering::Relaxed);
        });
        for _ in (0..100_000).take_while(|_| !is_done.load(Ordering::Relaxed)) {
            let answer = server.get("search?q=type:Step");
            let expected = answer["snapshot"].as_u64().filter(|&it| it > 1).map(|it| format!("step{it}"));
            assert_eq!(answer["results"][0]["name"], json!(expected));
        }
    });
}

#[test]
fn a_signed_webhook_fetches_at_once() {
    let fixture = Fixture::with(SHOP);
    let (url, pipeline) =
        (format!("file://{}", fixture.repo.display()), fixture.file("slow.toml", "[remotes]\npoll_seconds = 3600"));
    let server =
        Server::start(&fixture, &["--watch", &url, "--pipeline", &pipeline], &[("DENDRA_WEBHOOK_SECRET", SECRET)]);
    let sign = "import hmac, sys; print(hmac.new(sys.argv[1].encode(), b' ' * 25_000_000, 'sha256').hexdigest())";
    let signature = succeeded(feed(Command::new("python3").args(["-c", sign, SECRET]), ""));
    let signed = format!("X-Hub-Signature-256: sha256={}\r\n", signature.trim());
    assert_eq!(
        [server.send("POST /v1/webhook", &signed, "{ }").0, server.send("POST /v1/webhook", "", "{}").0],
        [401; 2]
    );
    for (name, header) in [("hubbed", signed), ("labbed", format!("X-Gitlab-Token: {SECRET}\r\n"))] {
        fixture.commit(&format!("//- New.java\nclass New {{ void {name}() {{ }} }}"));
        assert_eq!(server.send("POST /v1/webhook", &header, &" ".repeat(25_000_000)).0, 202);
        server.await_method(name);
    }
}

#[test]
fn schemathesis_finds_no_server_error_and_no_answer_off_its_schema() {
    let fixture = shop();
    let server = Server::start(&fixture, &[], &[]);
    let mut schemathesis = Command::new("python3");
    schemathesis.args([
        "-c",
        "from schemathesis.cli import schemathesis; schemathesis()",
        "run",
        "--seed",
        "1",
        "--max-examples",
        "15",
    ]);
    schemathesis.args([
        "--checks",
        "not_a_server_error,response_schema_conformance,status_code_conformance,content_type_conformance",
    ]);
    schemathesis.arg(format!("http://{}/v1/openapi.json", server.address)).env("no_proxy", "127.0.0.1");
    let output = feed(schemathesis.current_dir(fixture.path("")), "");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
fn the_page_works_by_keyboard_in_chromium() {
    let fixture = shop();
    let pause = |n| {
        format!("void pause{n}(int left) throws Exception {{ while (left > {n}) {{ Thread.sleep({n}); left--; }} }}\n")
    };
    fixture.commit(&format!("//- Pauses.java\nclass Pauses {{\n{}}}", (0..12).map(pause).collect::<String>()));
    fixture.update_with(&format!("{TINY_MODELS}[networks.behaviour]\nkind = 'behaviour'"));
    fixture.ok(&["tag", "sleeps", "--calls", "Thread.sleep"]);
    let server = Server::start(&fixture, &[], &[("DENDRA_TOKEN", SECRET)]);
    succeeded(feed(&mut client("browser.py", &[&format!("http://{}/", server.address), SECRET]), ""));
}

/// With the id that `Orders.leak` had before it got a second parameter.
fn shop_with_a_changed_signature() -> (Fixture, String) {
    let fixture = shop();
    let old_id = fixture.json(&["method", "Orders.leak"])["method_id"].as_str().unwrap().to_owned();
    let orders = fixture.repo.join("app/src/main/java/shop/app/Orders.java");
    let source = std::fs::read_to_string(&orders).unwrap();
    std::fs::write(&orders, source.replace("leak(Buffer buffer)", "leak(Buffer buffer, int times)")).unwrap();
    fixture.git(&["commit", "-qam", "Count the leaks\n\nSo that <b>none</b> is lost."]);
    (fixture, old_id)
}

fn read_code_in(browser: &str) {
    let (fixture, old_id) = shop_with_a_changed_signature();
    let pauses: String = (0..70).map(|n| format!("void pause{n}() {{}}\n")).collect();
    fixture.commit(&format!(
        "//- Pauses.java\nclass Pauses {{\n{pauses}}}
//- Job.java\ninterface Job {{\n/** Runs a {{@code List<T>}} if a &lt; b. <img src=x>See {{@link Job#stop}}. */\nvoid run(); }}
//- Loud.java\nclass Loud implements Job {{\n/** {{@inheritDoc}} Then <b>shouts</b>. */\npublic void run() {{}} }}"
    ));
    fixture.update(&[]);
    fixture.commit("//- Later.java\nclass Later {}");
    let server = Server::start(&fixture, &[], &[("DENDRA_TOKEN", SECRET)]);
    succeeded(feed(&mut client("reading.py", &[browser, &format!("http://{}/", server.address), SECRET, &old_id]), ""));
}

#[test]
fn code_can_be_read_in_chromium() {
    read_code_in("chromium");
}

#[test]
fn code_can_be_read_in_firefox() {
    read_code_in("firefox");
}

#[test]
fn an_old_id_leads_to_what_has_become_of_its_method() {
    let (fixture, old_id) = shop_with_a_changed_signature();
    fixture.git(&["mv", "app", "store"]);
    fixture.commit("//- Later.java\nclass Later {}");
    fixture.update(&[]);
    let server = Server::start(&fixture, &[], &[]);
    let followed = server.get(&format!("method?method={old_id}&was_in=app/src/main/java/shop/app/Orders.java"));
    assert_eq!(followed["signature"], "leak(Buffer, int)");
    assert_eq!(followed["path"], "store/src/main/java/shop/app/Orders.java");
    assert_eq!(server.send(&format!("GET /v1/method?method={old_id}&was_in=Later.java"), "", "").0, 422);
}

#[test]
fn every_name_in_a_file_has_its_definition() {
    let fixture = Fixture::indexed(
        "//- a/Box.java\npackage a;\npublic record Box(int size) { public Box(String s) { this(1); } static class Lid {} }
//- a/Use.java\npackage a;\nclass Use { String é = \"😀\"; int m() { new Box.Lid(); return new Box(é.trim()).size(); } }",
    );
    let server = Server::start(&fixture, &[], &[]);
    let file = server.get("file?path=Use.java");
    assert!(file["text"].as_str().unwrap().contains("😀"));
    let mut defined = Vec::new();
    for name in file["names"].as_array().unwrap() {
        let symbol =
            server.get(&format!("definition?path=a/Use.java&line={}&col={}", name[0], name[1]))["symbol"].take();
        defined.push(format!("{} {}", symbol["kind"], symbol["name"]).replace('"', ""));
    }
    let expected = "class Use, type String, field é, method m, record Box, class Lid, constructor Box, field é, \
        method trim, record_component size";
    assert_eq!(defined.join(", "), expected);
}

#[test]
fn the_official_mcp_client_gets_compact_answers() {
    let fixture = shop();
    succeeded(feed(&mut client("agent.py", &[env!("CARGO_BIN_EXE_dendra"), fixture.index.to_str().unwrap()]), ""));
}

#[test]
fn cutting_the_derived_files_short_does_not_disturb_a_server() {
    let fixture = shop();
    let server = Server::start(&fixture, &[], &[]);
    let cursor = r#"{"path": "Orders.java", "line": 7, "col": 16}"#;
    let ask = || (server.get("search?q=write+text"), server.send("POST /v1/complete", "", cursor));
    let before = ask();
    let derived = walkdir::WalkDir::new(fixture.index.join("derived")).into_iter().flatten();
    let files: Vec<_> = derived.filter(|entry| entry.path().is_file()).collect();
    for file in &files {
        std::fs::write(file.path(), "").unwrap();
    }
    assert!(files.len() >= 2 && before.1.0 == 200);
    assert_eq!(ask(), before);
}
