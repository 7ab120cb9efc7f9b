//! A language server on stdin and stdout.
//!
//! One thread reads messages and another answers them in order. A request that is cancelled while it
//! waits is answered with an error, and no work is done for it.

mod completion;
mod documents;
pub mod framing;
mod hierarchy;
mod index;
mod markdown;
mod navigation;
mod symbols;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use lsp_types::{TextDocumentIdentifier, TextDocumentPositionParams};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::complete::model::RankerModel;
use crate::error::{Error, Result, contain_panic};
use crate::index::Subject;
use crate::query::editor::navigate::Navigator;
use crate::query::{Suggestion, Symbol, Workspace};
use documents::Documents;
use index::Index;

/// Says what to answer from, given the editor's root folder if it has one.
pub type Chooser<'c> = &'c dyn Fn(Option<PathBuf>) -> Subject;

/// One editor, from its `initialize` on.
struct Session {
    /// What the editor said that it can do.
    capabilities: Value,
    index: Index,
    documents: Documents,
    /// The last list, whose items the editor may ask more about.
    suggestions: Vec<Suggestion>,
    /// The items of hierarchies that the editor may expand, by their `data`.
    items: FxHashMap<String, Symbol>,
    is_shut_down: bool,
}

type Reply = Result<Value, (ErrorCode, String)>;

/// Returns when the editor says `exit`, or goes away.
pub fn serve(choose: Chooser, model: Arc<RankerModel>) -> Result<()> {
    let (sender, inbox) = crossbeam::channel::unbounded();
    std::thread::spawn(move || {
        let mut input = std::io::stdin().lock();
        while let Some(message) = framing::receive(&mut input, framing::refuse) {
            if sender.send(message).is_err() {
                break;
            }
        }
    });
    let mut session = None::<Session>;
    let mut queue = VecDeque::new();
    while let Some(message) = queue.pop_front().or_else(|| inbox.recv().ok()) {
        queue.extend(inbox.try_iter());
        match message {
            Message::Notification(it) if it.method == "exit" => {
                return if session.is_some_and(|it| it.is_shut_down) {
                    Ok(())
                } else {
                    Err(Error::new("the editor said `exit` before `shutdown`"))
                };
            }
            Message::Notification(it) => {
                let _ = contain_panic(|| session.as_mut()?.notice(it));
            }
            Message::Request(Request { id, method, params }) => {
                let reply = if queue.iter().any(|later| cancels(later, &id)) {
                    Err((ErrorCode::RequestCanceled, "cancelled".into()))
                } else if let Some(session) = &mut session {
                    contain_panic(|| session.answer(&method, params))
                        .unwrap_or_else(|it| Err((ErrorCode::InternalError, it)))
                } else if method == "initialize" {
                    session = Some(Session::new(params, choose, model.clone()));
                    Ok(introduction())
                } else {
                    Err((ErrorCode::ServerNotInitialized, "send `initialize` first".into()))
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

fn parse<T: DeserializeOwned>(mut params: Value) -> Result<T, (ErrorCode, String)> {
    if let Some(Value::String(uri)) = params.pointer_mut("/textDocument/uri") {
        *uri = documents::strict(uri);
    }
    serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

fn introduction() -> Value {
    let capabilities = json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": { "openClose": true, "change": 2, "save": true },
        "completionProvider": { "triggerCharacters": [".", ":", "@"], "resolveProvider": true },
        "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
        "definitionProvider": true,
        "implementationProvider": true,
        "referencesProvider": true,
        "hoverProvider": true,
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "callHierarchyProvider": true,
        "typeHierarchyProvider": true,
    });
    json!({ "capabilities": capabilities, "serverInfo": { "name": "dendra", "version": env!("CARGO_PKG_VERSION") } })
}

impl Session {
    fn new(mut params: Value, choose: Chooser, model: Arc<RankerModel>) -> Self {
        let root = params["rootUri"].as_str().or(params["workspaceFolders"][0]["uri"].as_str());
        Self {
            index: Index::follow(choose(root.map(|uri| documents::path_of(uri).into())), model),
            capabilities: params.get_mut("capabilities").map(Value::take).unwrap_or_default(),
            documents: Documents::default(),
            suggestions: Vec::new(),
            items: FxHashMap::default(),
            is_shut_down: false,
        }
    }

    fn answer(&mut self, method: &str, params: Value) -> Reply {
        let outcome = match method {
            _ if self.is_shut_down => return Err((ErrorCode::InvalidRequest, "the server is shut down".into())),
            "shutdown" => {
                self.is_shut_down = true;
                Ok(Value::Null)
            }
            "textDocument/completion" => self.complete(&parse(params)?),
            "completionItem/resolve" => self.describe(parse(params)?),
            "textDocument/signatureHelp" => self.signature_help(&parse(params)?),
            "textDocument/definition" => self.definition(&parse(params)?),
            "textDocument/implementation" => self.implementations(&parse(params)?),
            "textDocument/references" => self.references(&parse(params)?),
            "textDocument/hover" => self.hover(&parse(params)?),
            "textDocument/documentSymbol" => self.document_symbols(&parse(params)?),
            "workspace/symbol" => self.workspace_symbols(&parse(params)?),
            "textDocument/prepareCallHierarchy" => self.prepare_calls(&parse(params)?),
            "textDocument/prepareTypeHierarchy" => self.prepare_types(&parse(params)?),
            "callHierarchy/incomingCalls" => self.incoming_calls(&parse(params)?),
            "callHierarchy/outgoingCalls" => self.outgoing_calls(&parse(params)?),
            "typeHierarchy/supertypes" => self.supertypes(&parse(params)?),
            "typeHierarchy/subtypes" => self.subtypes(&parse(params)?),
            _ => return Err((ErrorCode::MethodNotFound, format!("dendra does not answer `{method}`"))),
        };
        outcome.map_err(|error| (ErrorCode::RequestFailed, error.to_string()))
    }

    /// A notification has no answer, so a malformed one can only be dropped.
    fn notice(&mut self, Notification { method, params }: Notification) -> Option<()> {
        match method.as_str() {
            "textDocument/didOpen" => {
                let uri = self.documents.open(parse(params).ok()?);
                let document = self.documents.get(&uri).ok()?;
                let completer = self.index.ready_completer()?;
                completer.prepare(&completer.workspace.file(&document.path).ok()?, &document.text);
            }
            "textDocument/didChange" => self.documents.change(parse(params).ok()?),
            "textDocument/didClose" => self.documents.close(&parse(params).ok()?),
            "textDocument/didSave" => {
                self.index.note_change();
                self.documents.save(&parse(params).ok()?);
            }
            "workspace/didChangeWatchedFiles" => self.index.note_change(),
            _ => {}
        }
        Some(())
    }

    /// `pointer` leads from the editor's capabilities for text documents to a flag.
    fn editor_can(&self, pointer: &str) -> bool {
        self.capabilities["textDocument"].pointer(pointer) == Some(&Value::Bool(true))
    }

    fn navigator<'w>(&self, workspace: &'w Workspace, document: &TextDocumentIdentifier) -> Result<Navigator<'w>> {
        self.documents.navigator(workspace, self.documents.get(document.uri.as_str())?.source(workspace)?)
    }

    /// With the cursor's offset.
    fn at<'w>(&self, workspace: &'w Workspace, params: &TextDocumentPositionParams) -> Result<(Navigator<'w>, usize)> {
        let navigator = self.navigator(workspace, &params.text_document)?;
        let offset = documents::offset(&navigator.current.text, params.position);
        Ok((navigator, offset))
    }
}
