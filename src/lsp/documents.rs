//! The open buffers, and the protocol's positions: lines from 0, and columns in UTF-16 units.

use std::collections::HashMap;
use std::path::Path;

use lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, DidSaveTextDocumentParams,
    Position, Range,
};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::complete::buffer::line_start;
use crate::error::{Error, Result};
use crate::java::unify_line_endings;
use crate::query::Workspace;
use crate::query::editor::navigate::Navigator;
use crate::query::editor::sources::Source;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// By URI.
#[derive(Default)]
pub struct Documents(HashMap<String, Document>);

pub struct Document {
    pub path: String,
    /// Its lines end with `\n`, which moves no position.
    pub text: String,
    is_unsaved: bool,
}

impl Document {
    pub fn source(&self, workspace: &Workspace) -> Result<Source> {
        Ok(Source { path: (&self.path).into(), file: workspace.file(&self.path)?, text: self.text.as_str().into() })
    }
}

impl Documents {
    /// Returns its URI.
    pub fn open(&mut self, params: DidOpenTextDocumentParams) -> String {
        let uri = params.text_document.uri.as_str();
        let text = unify_line_endings(&params.text_document.text);
        self.0.insert(uri.into(), Document { path: path_of(uri), text: text.into(), is_unsaved: false });
        uri.into()
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) {
        let Some(Document { text, is_unsaved, .. }) = self.0.get_mut(params.text_document.uri.as_str()) else { return };
        *is_unsaved = true;
        for change in params.content_changes {
            let (start, end) =
                change.range.map_or((0, text.len()), |it| (offset(text, it.start), offset(text, it.end)));
            text.replace_range(start..end.max(start), &unify_line_endings(&change.text));
        }
    }

    pub fn close(&mut self, params: &DidCloseTextDocumentParams) {
        self.0.remove(params.text_document.uri.as_str());
    }

    pub fn save(&mut self, params: &DidSaveTextDocumentParams) {
        if let Some(document) = self.0.get_mut(params.text_document.uri.as_str()) {
            document.is_unsaved = false;
        }
    }

    pub fn get(&self, uri: &str) -> Result<&Document> {
        self.0.get(uri).ok_or_else(|| Error::usage(format!("{uri} is not open")))
    }

    pub fn any(&self) -> Option<&Document> {
        self.0.values().min_by_key(|document| &document.path)
    }

    pub fn navigator<'w>(&self, workspace: &'w Workspace, current: Source) -> Result<Navigator<'w>> {
        let others = self.0.values().filter(|it| it.is_unsaved && Path::new(&it.path) != current.path);
        let unsaved = others.map(|document| document.source(workspace)).collect::<Result<_>>()?;
        Ok(Navigator { workspace, current, unsaved })
    }

    /// As the editor spells it, if the file is open.
    pub fn uri(&self, path: &Path) -> String {
        self.at_path(path).map_or_else(|| uri_of(path), |(uri, _)| uri.clone())
    }

    /// With its URI as the editor spells it.
    pub fn at_path(&self, path: &Path) -> Option<(&String, &Document)> {
        self.0.iter().find(|(_, document)| Path::new(&document.path) == path)
    }
}

pub fn path_of(uri: &str) -> String {
    let path = percent_decode_str(
        uri.trim_start_matches("file://localhost").trim_start_matches("file://").trim_start_matches("file:"),
    );
    let path = path.decode_utf8_lossy();
    // The index knows its sources by their real paths.
    Path::new(&*path).canonicalize().map_or(path.to_string(), |real| real.to_string_lossy().into())
}

/// Some editors leave characters unescaped that a URI may not have.
pub fn strict(uri: &str) -> String {
    const FORBIDDEN: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'<')
        .add(b'>')
        .add(b'[')
        .add(b']')
        .add(b'^')
        .add(b'`')
        .add(b'{')
        .add(b'|')
        .add(b'}');
    percent_encode(uri.as_bytes(), FORBIDDEN).to_string()
}

fn uri_of(path: &Path) -> String {
    format!("file://{}", percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED))
}

/// A position past the end of its line, or of the text, means that end.
pub fn offset(text: &str, position: Position) -> usize {
    let Some(start) = line_start(text, position.line as usize) else { return text.len() };
    let mut units = 0;
    let is_before = |c: &char| {
        units += c.len_utf16();
        *c != '\n' && units <= position.character as usize
    };
    start + text[start..].chars().take_while(is_before).map(char::len_utf8).sum::<usize>()
}

pub fn range(text: &str, bytes: std::ops::Range<usize>) -> Range {
    let line_breaks = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32;
    let column =
        |offset| text[..offset].chars().rev().take_while(|&c| c != '\n').map(char::len_utf16).sum::<usize>() as u32;
    let first_line = line_breaks(&text[..bytes.start]);
    let last_line = first_line + line_breaks(&text[bytes.clone()]);
    Range::new(Position::new(first_line, column(bytes.start)), Position::new(last_line, column(bytes.end)))
}
