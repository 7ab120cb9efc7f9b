//! The language server: in Neovim, and message by message.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Fixture, SHOP, TINY_MODELS, assert_has, feed, succeeded};

const ORDERS: &str = "app/src/main/java/shop/app/Orders.java";

pub struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
    pub uri: String,
}

impl Editor {
    pub fn start(fixture: &Fixture, path: &str, text: &str) -> Self {
        let mut server = fixture.command(&["lsp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let uri = format!("file://{}/{path}", fixture.repo.display());
        let mut editor = Self { replies: BufReader::new(server.stdout.take().unwrap()), server, uri };
        assert_eq!(editor.ask("shutdown", Value::Null)["error"]["code"], -32002);
        let can = json!({
            "completion": { "completionItem": { "snippetSupport": true } },
            "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
        });
        let root = format!("file://{}", fixture.repo.display());
        editor.ask("initialize", json!({ "rootUri": root, "capabilities": { "textDocument": can } }));
        let document = json!({ "uri": editor.uri, "languageId": "java", "version": 1, "text": text });
        editor.tell("textDocument/didOpen", json!({ "textDocument": document }));
        editor
    }

    pub fn tell(&mut self, method: &str, params: Value) {
        self.send(&[json!({ "method": method, "params": params }).to_string()]);
    }

    /// In one write.
    fn send(&mut self, messages: &[String]) {
        let framed = messages.iter().map(|text| format!("Content-Length: {}\r\n\r\n{text}", text.len()));
        self.server.stdin.as_mut().unwrap().write_all(framed.collect::<String>().as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut header = String::new();
        (0..2).for_each(|_| {
            self.replies.read_line(&mut header).unwrap();
        });
        let mut body = vec![0; header.trim().rsplit(' ').next().unwrap().parse().unwrap()];
        self.replies.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(&[json!({ "id": 1, "method": method, "params": params }).to_string()]);
        self.receive()
    }

    pub fn at(&self, line: i64, character: i64) -> Value {
        json!({ "textDocument": { "uri": self.uri }, "position": { "line": line, "character": character }, "context": { "includeDeclaration": true } })
    }

    fn labels(&mut self, line: i64, character: i64) -> Vec<Value> {
        let reply = self.ask("textDocument/completion", self.at(line, character));
        reply["result"]["items"]
            .as_array()
            .unwrap_or_else(|| panic!("{reply}"))
            .iter()
            .map(|it| it["label"].clone())
            .collect()
    }
}

#[test]
fn neovim_completes_and_navigates_past_wide_characters() {
    let fixture = Fixture::with(SHOP);
    fixture.update_with(TINY_MODELS);
    let mut neovim = Command::new("nvim");
    neovim.args([
        "--headless",
        "--clean",
        "-n",
        ORDERS,
        "-c",
        concat!("luafile ", env!("CARGO_MANIFEST_DIR"), "/tests/neovim.lua"),
        "-c",
        "cquit",
    ]);
    neovim
        .current_dir(&fixture.repo)
        .env("DENDRA", env!("CARGO_BIN_EXE_dendra"))
        .env("DENDRA_INDEX", &fixture.index)
        .env("HOME", fixture.path("home"));
    let seen: Value = serde_json::from_str(&succeeded(feed(&mut neovim, ""))).unwrap();
    assert_eq!(seen["line"], "/* 🙂é */ buffer.release()$0");
    assert_has(seen["documentation"].as_str().unwrap(), &["boolean release()"]);
    assert_eq!(seen["definition"], json!(["Buffer.java:4:13"]));
    assert_eq!(seen["type"], json!(["Buffer.java:2:18"]));
    assert_eq!(seen["references"], json!(["Buffer.java:3:12", "Orders.java:7:16", "Orders.java:12:16"]));
    assert_has(seen["hover"].as_str().unwrap(), &["shop.Buffer#retain()", "Similar methods"]);
}

#[test]
fn bad_and_cancelled_requests_get_errors_and_the_server_goes_on() {
    let fixture = Fixture::indexed(SHOP);
    let big =
        format!("class A {{\r\n  void m(shop.Buffer b) {{ b.re }}\r\n{}}}", "  void n() { m(null); }\r\n".repeat(3000));
    let mut editor = Editor::start(&fixture, "app/src/main/java/A.java", &big);
    let request = |id: i32, method: &str| json!({ "id": id, "method": method, "params": editor.at(2, 13) }).to_string();
    let cancel = json!({ "method": "$/cancelRequest", "params": { "id": 3 } }).to_string();
    editor.send(&[request(2, "textDocument/definition"), request(3, "textDocument/references"), cancel]);
    assert_eq!(
        (editor.receive()["result"][0]["range"]["start"]["line"].clone(), editor.receive()["error"]["code"].clone()),
        (json!(1), json!(-32800))
    );

    editor.send(&["{ not json".into()]);
    assert_eq!(editor.receive()["error"]["code"], -32700);
    assert_eq!(editor.ask("textDocument/completion", editor.at(-1, 0))["error"]["code"], -32602);
    assert_eq!(editor.ask("textDocument/rename", editor.at(0, 0))["error"]["code"], -32601);
    assert!(editor.labels(99_999, 99_999).is_empty() && editor.labels(1, 30).len() == 2);
    drop(editor.server.stdin.take());
    assert!(editor.server.wait().unwrap().success());
}

#[test]
fn new_snapshots_and_tags_arrive_without_a_restart() {
    let fixture = crate::neurons::workshop();
    let mut editor =
        Editor::start(&fixture, "p0/A.java", "package p0; class A { void m(C0 c) { c.sendorder0(); c.fresh } }");
    assert!(editor.labels(0, 60).is_empty());
    fixture.write(
        "p0/C0.java",
        std::fs::read_to_string(fixture.repo.join("p0/C0.java")).unwrap().replace("C0 {", "C0 { void freshen() {}"),
    );
    fixture.commit("");
    fixture.ok(&["tag", "retry", "--calls", "pause"]);
    let mut polls =
        (0..1000).map(|_| (std::thread::sleep(std::time::Duration::from_millis(10)), editor.labels(0, 60)).1);
    assert_eq!(polls.find(|labels| !labels.is_empty()).unwrap(), ["freshen"]);
    assert_has(
        editor.ask("textDocument/hover", editor.at(0, 42))["result"]["contents"]["value"].as_str().unwrap(),
        &["Tags: retry"],
    );
    editor.ask("shutdown", Value::Null);
    editor.send(&[json!({ "method": "exit" }).to_string()]);
    assert!(editor.server.wait().unwrap().success());
}

#[test]
fn a_header_with_an_absurd_length_gets_an_error() {
    let input = "Content-Length: x\r\n\r\nContent-Length: 99999999999999\r\n\r\n{}";
    let replies = Fixture::empty().with_input(&["lsp"], input);
    assert_has(&replies, &["no valid Content-Length", "over the limit", "-32700"]);
}
