//! Definition, implementations, references and hover.

use itertools::Itertools;
use lsp_types::{ReferenceParams, TextDocumentPositionParams};
use serde_json::{Value, json};

use super::markdown::{self, code, javadoc, plain};
use super::{Session, documents};
use crate::error::Result;
use crate::query::editor::hover::Hover;
use crate::query::editor::navigate::Spot;
use crate::query::similar;

impl Session {
    pub(super) fn definition(&self, params: &TextDocumentPositionParams) -> Result<Value> {
        let workspace = self.index.workspace()?;
        let (navigator, offset) = self.at(&workspace, params)?;
        Ok(self.locations(navigator.definition(offset)?.as_slice()))
    }

    pub(super) fn implementations(&self, params: &TextDocumentPositionParams) -> Result<Value> {
        let workspace = self.index.workspace()?;
        let (navigator, offset) = self.at(&workspace, params)?;
        Ok(self.locations(&navigator.implementations(offset)?))
    }

    pub(super) fn references(&self, params: &ReferenceParams) -> Result<Value> {
        let workspace = self.index.workspace()?;
        let (navigator, offset) = self.at(&workspace, &params.text_document_position)?;
        Ok(self.locations(&navigator.references(offset, params.context.include_declaration)?))
    }

    pub(super) fn hover(&self, params: &TextDocumentPositionParams) -> Result<Value> {
        let workspace = self.index.workspace()?;
        let searcher = if similar::is_quick_to_scan(&workspace.snapshot) { None } else { self.index.searcher() };
        let (navigator, offset) = self.at(&workspace, params)?;
        let Some(hover) = navigator.hover(offset, searcher.as_deref())? else { return Ok(Value::Null) };
        let Hover { symbol, declaration, doc, behaviours, tags, similar } = hover;

        let heading = symbol.map(|symbol| format!("// {symbol:#}"));
        let mut parts = vec![code(&heading.into_iter().chain(declaration).join("\n"))];
        parts.extend(doc.as_deref().map(javadoc));
        if !behaviours.is_empty() {
            parts.push(format!("It {}.", plain(&behaviours.join("; "))));
        }
        if !tags.is_empty() {
            parts.push(format!("Tags: {}", plain(&tags.join(", "))));
        }
        if !similar.is_empty() {
            let mut lines =
                similar.iter().map(|it| format!("- {} ({:.2})", plain(&it.method.to_string()), it.similarity));
            parts.push(format!("Similar methods:\n{}", lines.join("\n")));
        }
        Ok(json!({ "contents": markdown::document(parts.join("\n\n")) }))
    }

    fn locations(&self, spots: &[Spot]) -> Value {
        spots.iter().map(|spot| self.location(spot)).collect()
    }

    pub(super) fn location(&self, Spot { source, range }: &Spot) -> Value {
        json!({ "uri": self.documents.uri(&source.path), "range": documents::range(&source.text, range.clone()) })
    }
}
