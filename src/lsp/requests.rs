//! Turns requests into queries, and their answers into the protocol's terms.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;
use lsp_types::{
    CompletionItem, Documentation, MarkupContent, MarkupKind, ReferenceParams, TextDocumentPositionParams,
};
use serde_json::{Value, json};

use super::Server;
use super::documents::{self, Document};
use crate::complete::buffer::line_start;
use crate::error::{Error, Result};
use crate::facts::FilePath;
use crate::java::lexer::tokens_from;
use crate::query::similar;
use crate::query::{Buffer, Hover, Mention, Ranker, Suggestion, Workspace, word_at};

const SUGGESTIONS: usize = 25;
/// A declaration's name is looked for this many lines past its first annotation.
const MAX_HEADER_LINES: u32 = 200;

/// A request's cursor, in its buffer.
struct At<'d> {
    workspace: Arc<Workspace>,
    file: FilePath,
    document: &'d Document,
    offset: usize,
}

impl At<'_> {
    fn buffer(&self) -> Buffer<'_> {
        Buffer { file: &self.file, text: &self.document.text, offset: self.offset }
    }
}

fn locate<'d>(
    documents: &'d documents::Documents,
    workspace: Arc<Workspace>,
    params: &TextDocumentPositionParams,
) -> Result<At<'d>> {
    let uri = params.text_document.uri.as_str();
    let document = documents.get(uri).ok_or_else(|| Error::usage(format!("{uri} is not open")))?;
    Ok(At {
        file: workspace.file(&document.path)?,
        offset: documents::offset(&document.text, params.position),
        workspace,
        document,
    })
}

impl Server<'_> {
    fn workspace(&mut self) -> Result<Arc<Workspace>> {
        Ok(self.completer()?.workspace.clone())
    }

    pub(super) fn complete(&mut self, params: &TextDocumentPositionParams) -> Result<Value> {
        let workspace = self.workspace()?;
        let (at, Some((_, completer))) = (locate(&self.documents, workspace, params)?, &mut self.index) else {
            return Ok(Value::Null);
        };
        self.suggestions = completer.complete(at.buffer(), Ranker::Learned, SUGGESTIONS)?;

        let (start, word) = word_at(at.buffer());
        let text = &at.document.text;
        let line = params.position.line.min(memchr::memchr_iter(b'\n', &text.as_bytes()[..start]).count() as u32);
        let range = documents::range(text, line, start..at.offset);
        let typed = &text[start..at.offset];
        let takes_arguments = !text[..start].trim_end().ends_with("::") && !text[start + word.len()..].starts_with('(');
        let client = self.client.as_ref().map(|it| &it["capabilities"]["textDocument"]["completion"]["completionItem"]);
        let is_snippet = takes_arguments && client.is_some_and(|it| it["snippetSupport"] == true);
        let item = |(rank, suggestion): (usize, &Suggestion)| {
            let Suggestion { name, overloads, .. } = suggestion;
            let more = if overloads.len() > 1 { format!(" (+{})", overloads.len() - 1) } else { String::new() };
            json!({
                "label": name,
                "kind": 2,
                "detail": overloads.first().map_or("a guess: its type is missing".into(), |it| format!("{}{more}", it.signature)),
                "sortText": format!("{rank:03}"),
                // An editor that filters by prefix would drop a name that was matched by its humps.
                "filterText": if name.starts_with(typed) { name.to_string() } else { format!("{typed}{name}") },
                "insertTextFormat": 1 + u8::from(is_snippet),
                "textEdit": { "range": range, "newText": if is_snippet { snippet(suggestion) } else { name.to_string() } },
            })
        };
        Ok(json!({ "isIncomplete": true, "items": self.suggestions.iter().enumerate().map(item).collect_vec() }))
    }

    pub(super) fn describe(&mut self, mut item: CompletionItem) -> Result<Value> {
        let workspace = self.workspace()?;
        if let Some(suggestion) = self.suggestions.iter().find(|it| it.name == item.label) {
            let details = workspace.details(suggestion)?;
            let signatures =
                Some(suggestion.overloads.iter().map(|it| &it.signature).join("\n")).filter(|it| !it.is_empty());
            let example = details
                .example
                .map(|it| format!("As in {}:\n{}", plain(&format!("{}:{}", it.path, it.line)), code(&it.text)));
            let value = [signatures.as_deref().map(code), details.doc.as_deref().map(plain), example]
                .into_iter()
                .flatten()
                .join("\n\n");
            item.documentation =
                Some(Documentation::MarkupContent(MarkupContent { kind: MarkupKind::Markdown, value }));
        }
        Ok(json!(item))
    }

    pub(super) fn define(&mut self, params: &TextDocumentPositionParams) -> Result<Value> {
        let workspace = self.workspace()?;
        let at = locate(&self.documents, workspace, params)?;
        Ok(self.locations(&at.workspace, &at.workspace.definitions(at.buffer())?, true).into())
    }

    pub(super) fn refer(&mut self, params: &ReferenceParams) -> Result<Value> {
        let workspace = self.workspace()?;
        let at = locate(&self.documents, workspace, &params.text_document_position)?;
        let Some(method) = at.workspace.method_at(at.buffer())? else { return Ok(Value::Null) };
        let declaration = method.declaration().filter(|_| params.context.include_declaration);
        let calls = self.locations(&at.workspace, &at.workspace.references(&method)?, false);
        Ok([self.locations(&at.workspace, declaration.as_slice(), true), calls].concat().into())
    }

    pub(super) fn hover(&mut self, params: &TextDocumentPositionParams) -> Result<Value> {
        let workspace = self.workspace()?;
        let searcher =
            if similar::is_quick_to_scan(&workspace.snapshot) { None } else { self.searcher(&workspace.snapshot) };
        let at = locate(&self.documents, workspace, params)?;
        let Some(method) = at.workspace.method_at(at.buffer())? else { return Ok(Value::Null) };
        let Hover { method, doc, tags, similar } = at.workspace.hover(method, searcher.as_deref())?;
        let tags = (!tags.is_empty()).then(|| format!("Tags: {}", plain(&tags.join(", "))));
        let lines =
            similar.iter().map(|it| format!("- {} ({:.2})", plain(&it.method.to_string()), it.similarity)).join("\n");
        let similar = (!similar.is_empty()).then(|| format!("Similar methods:\n{lines}"));
        let value = [Some(code(&format!("{method:#}"))), doc.as_deref().map(plain), tags, similar]
            .into_iter()
            .flatten()
            .join("\n\n");
        Ok(json!({ "contents": { "kind": "markdown", "value": value } }))
    }

    /// Finds each name in its file as that now stands. A declaration's may be below its line.
    fn locations(&self, workspace: &Workspace, mentions: &[Mention], are_declarations: bool) -> Vec<Value> {
        let mut locations = Vec::new();
        for same in mentions.chunk_by(|a, b| a.file == b.file) {
            let Some(path) = workspace.root(&same[0].file.repo).map(|root| root.join(&same[0].file.path)) else {
                continue;
            };
            let (uri, text) = match self.documents.at_path(&path) {
                Some((uri, document)) => (uri.clone(), Cow::from(&document.text)),
                None => (documents::uri_of(&path), workspace.text(&path.to_string_lossy()).unwrap_or_default().into()),
            };
            for mention in same {
                let found = find(&text, mention, if are_declarations { MAX_HEADER_LINES } else { 0 });
                let ranges = found.into_iter().take(if are_declarations { 1 } else { usize::MAX });
                locations.extend(ranges.map(|range| json!({ "uri": uri, "range": range })));
            }
        }
        locations
    }
}

/// The name on the first of these lines that has it, or else the start of the first line.
fn find(text: &str, mention: &Mention, further_lines: u32) -> Vec<lsp_types::Range> {
    let first = mention.line.saturating_sub(1);
    let mut ranges = Vec::<lsp_types::Range>::new();
    let start = line_start(text, first as usize).unwrap_or(text.len());
    let mut line = first;
    let mut counted = start;
    for token in tokens_from(text, start) {
        line += text[std::mem::replace(&mut counted, token.start)..token.start].matches('\n').count() as u32;
        if line > ranges.first().map_or(first + further_lines, |found| found.start.line) {
            break;
        }
        let is_call =
            || text[token.end()..].trim_start().starts_with(['(', '<']) || text[..token.start].ends_with("::");
        if token.text == mention.name && (further_lines > 0 || is_call()) {
            ranges.push(documents::range(text, line, token.start..token.end()));
        }
    }
    if ranges.is_empty() { vec![documents::range(text, first, start..start)] } else { ranges }
}

/// The call, with a stop for each parameter if there is only one overload.
fn snippet(Suggestion { name, overloads, .. }: &Suggestion) -> String {
    let escape = |text: &str| text.replace('\\', r"\\").replace('$', r"\$").replace('}', r"\}");
    let arguments = match &overloads[..] {
        [only] => {
            (1..).zip(&only.parameters).map(|(stop, ty): (usize, _)| format!("${{{stop}:{}}}", escape(ty))).join(", ")
        }
        _ => "$1".into(),
    };
    format!("{}({arguments})$0", escape(name))
}

/// Keeps Markdown and HTML in users' text from being obeyed.
fn plain(text: &str) -> String {
    text.chars().flat_map(|c| r"\`*_[]<>#!|~&".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

fn code(text: &str) -> String {
    let fence = "`".repeat(3 + text.matches('`').count());
    format!("{fence}java\n{text}\n{fence}")
}
