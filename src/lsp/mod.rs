//! A language server on stdin and stdout: completion, definition, references and hover.
//!
//! One thread reads messages and another answers them in order. A request that is cancelled while it
//! waits is answered with an error, and no work is done for it.

mod documents;
mod framing;
mod requests;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::complete::model::RankerModel;
use crate::error::{Error, Result, contain_panic};
use crate::progress::Silent;
use crate::query::{Completer, Live, Searcher, SiteIndex, Snapshot, Suggestion, Workspace};
use documents::Documents;

/// Opens the index, given the editor's root folder if it has one.
pub type Opener<'o> = &'o dyn Fn(Option<PathBuf>) -> Result<Snapshot>;

struct Server<'o> {
    open: Opener<'o>,
    model: Arc<RankerModel>,
    /// What the editor said of itself. `None` until it has.
    client: Option<Value>,
    index: Option<(Live<Indexed>, Completer)>,
    /// For similar methods in a large index. The first hover starts making it, on a thread of its own.
    searcher: Option<Arc<OnceLock<Live<Searcher>>>>,
    documents: Documents,
    /// The last list, whose items the editor may ask more about.
    suggestions: Vec<Suggestion>,
    is_shut_down: bool,
}

type Indexed = (Arc<Workspace>, Arc<SiteIndex>);
type Reply = Result<Value, (ErrorCode, String)>;

/// Returns when the editor says `exit`, or goes away.
pub fn serve(open: Opener, model: Arc<RankerModel>) -> Result<()> {
    let (sender, inbox) = crossbeam::channel::unbounded();
    std::thread::spawn(move || {
        let mut input = std::io::stdin().lock();
        while let Some(message) = framing::receive(&mut input) {
            if sender.send(message).is_err() {
                break;
            }
        }
    });
    let (documents, suggestions) = Default::default();
    let mut server =
        Server { open, model, client: None, index: None, searcher: None, documents, suggestions, is_shut_down: false };
    let mut queue = VecDeque::new();
    while let Some(message) = queue.pop_front().or_else(|| inbox.recv().ok()) {
        queue.extend(inbox.try_iter());
        match message {
            Message::Notification(it) if it.method == "exit" => {
                return if server.is_shut_down {
                    Ok(())
                } else {
                    Err(Error::new("the editor said `exit` before `shutdown`"))
                };
            }
            Message::Notification(it) => {
                let _ = contain_panic(|| server.notice(it));
            }
            Message::Request(Request { id, method, params }) => {
                let reply = if queue.iter().any(|later| cancels(later, &id)) {
                    Err((ErrorCode::RequestCanceled, "cancelled".into()))
                } else {
                    contain_panic(|| server.answer(&method, params))
                        .unwrap_or_else(|it| Err((ErrorCode::InternalError, it)))
                };
                let response = match reply {
                    Ok(result) => Response { id, response_result: Ok(result) },
                    Err((code, message)) => Response::new_err(id, code as i32, message),
                };
                // The editor has gone if this fails, and its input ends next.
                let _ = Message::from(response).write(&mut std::io::stdout().lock());
            }
            Message::Response(_) => {}
        }
    }
    Ok(())
}

fn cancels(message: &Message, id: &RequestId) -> bool {
    matches!(message, Message::Notification(it) if it.method == "$/cancelRequest" && it.params["id"] == json!(id))
}

fn warn(error: &Error) {
    framing::send(
        &json!({ "jsonrpc": "2.0", "method": "window/showMessage", "params": { "type": 2, "message": format!("dendra: {error}") } }),
    );
}

fn parse<T: DeserializeOwned>(mut params: Value) -> Result<T, (ErrorCode, String)> {
    if let Some(Value::String(uri)) = params.pointer_mut("/textDocument/uri") {
        *uri = documents::strict(uri);
    }
    serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

fn failed(error: Error) -> (ErrorCode, String) {
    (ErrorCode::RequestFailed, error.to_string())
}

impl Server<'_> {
    fn answer(&mut self, method: &str, params: Value) -> Reply {
        match method {
            "initialize" => {
                self.client = Some(params);
                let capabilities = json!({
                    "positionEncoding": "utf-16",
                    "textDocumentSync": { "openClose": true, "change": 2 },
                    "completionProvider": { "triggerCharacters": [".", ":"], "resolveProvider": true },
                    "definitionProvider": true,
                    "referencesProvider": true,
                    "hoverProvider": true,
                });
                Ok(
                    json!({ "capabilities": capabilities, "serverInfo": { "name": "dendra", "version": env!("CARGO_PKG_VERSION") } }),
                )
            }
            _ if self.client.is_none() => Err((ErrorCode::ServerNotInitialized, "send `initialize` first".into())),
            _ if self.is_shut_down => Err((ErrorCode::InvalidRequest, "the server is shut down".into())),
            "shutdown" => {
                self.is_shut_down = true;
                Ok(Value::Null)
            }
            "textDocument/completion" => self.complete(&parse(params)?).map_err(failed),
            "completionItem/resolve" => self.describe(parse(params)?).map_err(failed),
            "textDocument/definition" => self.define(&parse(params)?).map_err(failed),
            "textDocument/references" => self.refer(&parse(params)?).map_err(failed),
            "textDocument/hover" => self.hover(&parse(params)?).map_err(failed),
            _ => Err((ErrorCode::MethodNotFound, format!("dendra does not answer `{method}`"))),
        }
    }

    /// A notification has no answer, so a malformed one can only be dropped.
    fn notice(&mut self, Notification { method, params }: Notification) -> Option<()> {
        match method.as_str() {
            "initialized" => {
                let _ = self.completer().inspect_err(warn);
            }
            "textDocument/didOpen" => {
                let uri = self.documents.open(parse(params).ok()?);
                self.completer().ok()?;
                let completer = &mut self.index.as_mut()?.1;
                let document = self.documents.get(&uri)?;
                completer.prepare(&completer.workspace.file(&document.path).ok()?, &document.text);
            }
            "textDocument/didChange" => self.documents.change(parse(params).ok()?),
            "textDocument/didClose" => self.documents.close(&parse(params).ok()?),
            _ => {}
        }
        Some(())
    }

    /// `None` until it is ready.
    fn searcher(&mut self, snapshot: &Arc<Snapshot>) -> Option<Arc<Searcher>> {
        let start = || {
            let cell = Arc::new(OnceLock::new());
            let first = snapshot.clone();
            let shared = cell.clone();
            let make = |next, last: &Searcher| Searcher::new(next, Some(last), &Silent);
            std::thread::spawn(move || match Searcher::new(first.clone(), None, &Silent) {
                Ok(searcher) => {
                    let _ = shared.set(Live::follow(first, searcher, make, warn));
                }
                Err(error) => warn(&error),
            });
            cell
        };
        self.searcher.get_or_insert_with(start).get().map(Live::get)
    }

    /// On the newest snapshot. An index that is not there yet is looked for again each time.
    fn completer(&mut self) -> Result<&mut Completer> {
        let (live, completer) = match &mut self.index {
            Some(index) => index,
            absent => {
                let client = self.client.as_ref().unwrap_or(&Value::Null);
                let root = client["rootUri"]
                    .as_str()
                    .or(client["workspaceFolders"][0]["uri"].as_str())
                    .map(documents::path_of);
                let make = |snapshot: Arc<Snapshot>, last: Option<&Indexed>| -> Result<Indexed> {
                    let sites = SiteIndex::new(&snapshot, last.map(|it| &*it.1))?;
                    Ok((Workspace::new(snapshot, last.map(|it| &*it.0))?.into(), sites.into()))
                };
                let first = Arc::new((self.open)(root.map(PathBuf::from))?);
                let live =
                    Live::follow(first.clone(), make(first, None)?, move |next, last| make(next, Some(last)), warn);
                let (workspace, sites) = (*live.get()).clone();
                absent.insert((live, Completer::new(workspace, sites, self.model.clone())))
            }
        };
        (completer.workspace, completer.sites) = (*live.get()).clone();
        Ok(completer)
    }
}
