//! The editor's side of the language server protocol.

use std::io::BufReader;
use std::ops::Range;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request, Response};
use serde_json::{Value, json};

pub struct Client {
    pub server: Child,
    messages: BufReader<ChildStdout>,
    sent: i32,
}

impl Client {
    pub fn start(command: &mut Command, root: &Path) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut client = Self { messages: BufReader::new(server.stdout.take().unwrap()), server, sent: 0 };
        let completion = json!({ "completionItem": { "snippetSupport": true } });
        let capabilities = json!({ "textDocument": { "completion": completion } });
        // These make Eclipse's server name library classes and guess arguments, as it does for VS Code.
        // It would also count the calls of a getter among the references of its field.
        let options = json!({
            "extendedClientCapabilities": { "classFileContentsSupport": true },
            "settings": { "java": {
                "completion": { "guessMethodArguments": "insertBestGuessedArguments" },
                "references": { "includeAccessors": false },
            } },
        });
        client.ask(
            "initialize",
            json!({ "rootUri": uri(root), "capabilities": capabilities, "initializationOptions": options }),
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

    pub fn open(&mut self, uri: &str, text: &str) {
        let document = json!({ "uri": uri, "languageId": "java", "version": 0, "text": text });
        self.tell("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn close(&mut self, uri: &str) {
        self.tell("textDocument/didClose", json!({ "textDocument": { "uri": uri } }));
    }

    /// The parameters of the smallest change that makes the one text of the other.
    pub fn change(&mut self, uri: &str, old: &str, new: &str) -> Value {
        let start = old.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count());
        let kept = old[start..].chars().rev().zip(new[start..].chars().rev()).take_while(|(a, b)| a == b);
        let kept: usize = kept.map(|(c, _)| c.len_utf8()).sum();
        self.sent += 1;
        let change = json!({ "range": range(old, start..old.len() - kept), "text": new[start..new.len() - kept] });
        json!({ "textDocument": { "uri": uri, "version": self.sent }, "contentChanges": [change] })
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

pub fn position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap();
    json!({ "line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count() })
}

fn range(text: &str, bytes: Range<usize>) -> Value {
    json!({ "start": position(text, bytes.start), "end": position(text, bytes.end) })
}
