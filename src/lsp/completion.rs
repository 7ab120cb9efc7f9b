//! Completion and signature help.

use itertools::Itertools;
use lsp_types::{CompletionItem, CompletionItemKind, TextDocumentPositionParams};
use serde_json::{Value, json};

use super::markdown::{self, code, javadoc, plain};
use super::{Session, documents};
use crate::error::Result;
use crate::java::lexer::is_word_byte;
use crate::query::editor::{imports, signature};
use crate::query::{Buffer, Choice, Kinds, Suggestion};
use crate::resolve::NameKind;

const SUGGESTIONS: usize = 25;

impl Session {
    pub(super) fn complete(&mut self, params: &TextDocumentPositionParams) -> Result<Value> {
        let takes_snippets = self.editor_can("/completion/completionItem/snippetSupport");
        let document = self.documents.get(params.text_document.uri.as_str())?;
        let text = &*document.text;
        let offset = documents::offset(text, params.position);
        let completer = self.index.completer()?;
        let file = &completer.workspace.file(&document.path)?;
        self.suggestions =
            completer.complete(Buffer { file, text, offset }, Choice::learned(Kinds::All, SUGGESTIONS))?;

        let start = offset - text[..offset].bytes().rev().take_while(|&byte| is_word_byte(byte)).count();
        let typed = &text[start..offset];
        let range = json!(documents::range(text, start..offset));
        let after = text[offset..].bytes().find(|&byte| !is_word_byte(byte));
        let takes_arguments = takes_snippets && !text[..start].trim_end().ends_with("::") && after != Some(b'(');
        let mut items = Vec::new();
        for (rank, suggestion) in self.suggestions.iter().enumerate() {
            let name = &suggestion.name;
            let is_snippet = takes_arguments && suggestion.kind == NameKind::Method;
            let mut item = json!({
                "label": name,
                "kind": item_kind(suggestion.kind),
                "detail": detail(suggestion),
                "sortText": format!("{rank:03}"),
                // An editor that filters by prefix would drop a name that was matched by its humps.
                "filterText": if name.starts_with(typed) { name.to_string() } else { format!("{typed}{name}") },
                "insertTextFormat": 1 + u8::from(is_snippet),
                "textEdit": { "range": range, "newText": if is_snippet { snippet(suggestion) } else { name.to_string() } },
            });
            if let Some(import) = &suggestion.import {
                let (at, line) = imports::insertion(text, import);
                item["additionalTextEdits"] = json!([{ "range": documents::range(text, at..at), "newText": line }]);
            }
            items.push(item);
        }
        let mut list = json!({ "isIncomplete": true });
        list["items"] = items.into();
        Ok(list)
    }

    pub(super) fn describe(&mut self, item: CompletionItem) -> Result<Value> {
        let is_it = |it: &&Suggestion| it.name == item.label && it.kind == NameKind::Method;
        let mut described = json!(item);
        if let Some(suggestion) = self.suggestions.iter().find(is_it).filter(|it| item.kind == Some(item_kind(it.kind)))
        {
            let details = self.index.completer()?.workspace.details(suggestion)?;
            let mut parts = Vec::new();
            if !suggestion.overloads.is_empty() {
                parts.push(code(&suggestion.overloads.iter().map(|it| &it.signature).join("\n")));
            }
            parts.extend(details.doc.as_deref().map(javadoc));
            if let Some(example) = details.example {
                let place = plain(&format!("{}:{}", example.path, example.line));
                parts.push(format!("As in {place}:\n{}", code(&example.text)));
            }
            described["documentation"] = markdown::document(parts.join("\n\n"));
        }
        Ok(described)
    }

    pub(super) fn signature_help(&mut self, params: &TextDocumentPositionParams) -> Result<Value> {
        let workspace = self.index.completer()?.workspace.clone();
        let (navigator, offset) = self.at(&workspace, params)?;
        let Some(help) = signature::help(self.index.completer()?, &navigator, offset)? else { return Ok(Value::Null) };
        let mut signatures = Vec::new();
        for signature in &help.signatures {
            let units = |offset: usize| signature.label[..offset].encode_utf16().count();
            let parameters = signature.parameters.iter().map(|it| json!({ "label": [units(it.start), units(it.end)] }));
            let mut described = json!({ "label": signature.label, "parameters": parameters.collect_vec() });
            if let Some(doc) = &signature.doc {
                described["documentation"] = markdown::document(javadoc(doc));
            }
            if signature.label.contains("...") {
                described["activeParameter"] = help.argument.min(signature.parameters.len().saturating_sub(1)).into();
            }
            signatures.push(described);
        }
        let has_room = |it: &signature::Signature| it.parameters.len() > help.argument || it.label.contains("...");
        let active = help.signatures.iter().position(has_room).unwrap_or_default();
        Ok(json!({ "signatures": signatures, "activeSignature": active, "activeParameter": help.argument }))
    }
}

fn item_kind(kind: NameKind) -> CompletionItemKind {
    match kind {
        NameKind::Method => CompletionItemKind::METHOD,
        NameKind::Variable => CompletionItemKind::VARIABLE,
        NameKind::Field => CompletionItemKind::FIELD,
        NameKind::Constant => CompletionItemKind::CONSTANT,
        NameKind::Type => CompletionItemKind::CLASS,
    }
}

fn detail(suggestion: &Suggestion) -> Option<String> {
    match &suggestion.overloads[..] {
        [] if suggestion.is_guess => Some("a guess: its type is missing".into()),
        [] => suggestion.detail.clone(),
        [only] => Some(only.signature.clone()),
        [first, others @ ..] => Some(format!("{} (+{})", first.signature, others.len())),
    }
}

/// The call, with a stop for each argument.
fn snippet(Suggestion { name, arguments, is_guess, .. }: &Suggestion) -> String {
    let escape = |text: &str| text.replace('\\', r"\\").replace('$', r"\$").replace('}', r"\}");
    let mut stops = (1..).zip(arguments).map(|(stop, text): (usize, _)| format!("${{{stop}:{}}}", escape(text)));
    format!("{}({})$0", escape(name), if *is_guess { "$1".into() } else { stops.join(", ") })
}
