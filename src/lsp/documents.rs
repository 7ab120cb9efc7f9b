//! The open buffers, and the protocol's positions: lines from 0, and columns in UTF-16 units.

use std::collections::HashMap;
use std::path::Path;

use lsp_types::{DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, Position, Range};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::complete::buffer::line_start;
use crate::java::unify_line_endings;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// By URI.
#[derive(Default)]
pub struct Documents(HashMap<String, Document>);

pub struct Document {
    pub path: String,
    /// Its lines end with `\n`, which moves no position.
    pub text: String,
}

impl Documents {
    /// Returns its URI.
    pub fn open(&mut self, params: DidOpenTextDocumentParams) -> String {
        let uri = params.text_document.uri.as_str();
        let text = unify_line_endings(&params.text_document.text);
        self.0.insert(uri.into(), Document { path: path_of(uri), text: text.into() });
        uri.into()
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) {
        let Some(Document { text, .. }) = self.0.get_mut(params.text_document.uri.as_str()) else { return };
        for change in params.content_changes {
            let (start, end) =
                change.range.map_or((0, text.len()), |it| (offset(text, it.start), offset(text, it.end)));
            text.replace_range(start..end.max(start), &unify_line_endings(&change.text));
        }
    }

    pub fn close(&mut self, params: &DidCloseTextDocumentParams) {
        self.0.remove(params.text_document.uri.as_str());
    }

    pub fn get(&self, uri: &str) -> Option<&Document> {
        self.0.get(uri)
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

pub fn uri_of(path: &Path) -> String {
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

/// Of some bytes within one line, whose number is known.
pub fn range(text: &str, line: u32, bytes: std::ops::Range<usize>) -> Range {
    let start = text[..bytes.start].chars().rev().take_while(|&c| c != '\n').map(char::len_utf16).sum::<usize>() as u32;
    Range::new(Position::new(line, start), Position::new(line, start + text[bytes].encode_utf16().count() as u32))
}
