//! The symbols of a document, and of the workspace.

use std::iter::Peekable;

use lsp_types::{DocumentSymbolParams, SymbolKind, WorkspaceSymbolParams};
use serde_json::{Value, json};

use super::{Session, documents};
use crate::error::Result;
use crate::facts::{last_segment, qualifier};
use crate::query::Symbol;
use crate::query::editor::navigate::Spot;
use crate::query::editor::outline::Outlined;
use crate::query::editor::symbols;

const WORKSPACE_SYMBOLS: usize = 100;

impl Session {
    pub(super) fn document_symbols(&self, params: &DocumentSymbolParams) -> Result<Value> {
        let workspace = self.index.workspace()?;
        let source = self.documents.get(params.text_document.uri.as_str())?.source(&workspace)?;
        let declarations = workspace.declarations(&source)?;
        if self.editor_can("/documentSymbol/hierarchicalDocumentSymbolSupport") {
            return Ok(nested(&mut declarations.iter().peekable(), source.text.len() + 1, &source.text).into());
        }
        let spot = |it: &Outlined| Spot { source: source.clone(), range: it.name.clone() };
        Ok(declarations.iter().map(|it| self.information(&it.symbol, &spot(it))).collect())
    }

    pub(super) fn workspace_symbols(&self, params: &WorkspaceSymbolParams) -> Result<Value> {
        let workspace = self.index.workspace()?;
        let found = symbols::named_like(&workspace.snapshot, &params.query, WORKSPACE_SYMBOLS)?;
        let Some(navigator) = self.navigator_for(&workspace, found.first())? else { return Ok(json!([])) };
        Ok(navigator.spots(&found)?.iter().map(|(symbol, spot)| self.information(symbol, spot)).collect())
    }

    fn information(&self, symbol: &Symbol, spot: &Spot) -> Value {
        let location = self.location(spot);
        json!({ "name": label(symbol), "kind": kind(symbol), "location": location, "containerName": container(symbol) })
    }
}

/// Those that start before `end`, each with those inside it.
fn nested<'o>(rest: &mut Peekable<impl Iterator<Item = &'o Outlined>>, end: usize, text: &str) -> Vec<Value> {
    let mut found = Vec::new();
    while let Some(Outlined { symbol, name, whole, .. }) = rest.next_if(|it| it.name.start < end) {
        let mut described = json!({
            "name": label(symbol),
            "kind": kind(symbol),
            "range": documents::range(text, whole.clone()),
            "selectionRange": documents::range(text, name.clone()),
        });
        // The fields of one declaration share its text.
        if !matches!(symbol, Symbol::Field(_)) {
            described["children"] = nested(rest, whole.end, text).into();
        }
        found.push(described);
    }
    found
}

pub fn label(symbol: &Symbol) -> &str {
    match symbol {
        Symbol::Method(method) => &method.signature,
        // An anonymous class has only a number.
        Symbol::Type(ty) if ty.name.starts_with(|c: char| c.is_ascii_digit()) => last_segment(&ty.type_name),
        Symbol::Type(declared) | Symbol::Field(declared) => &declared.name,
    }
}

/// The package or the type that it is in.
pub fn container(symbol: &Symbol) -> String {
    let dotted = symbol.type_name().replace('$', ".");
    if matches!(symbol, Symbol::Type(_)) { qualifier(&dotted).into() } else { dotted }
}

pub fn kind(symbol: &Symbol) -> SymbolKind {
    match symbol {
        Symbol::Method(method) if method.kind == "constructor" => SymbolKind::CONSTRUCTOR,
        Symbol::Method(_) => SymbolKind::METHOD,
        Symbol::Field(field) if field.kind == "enum_constant" => SymbolKind::ENUM_MEMBER,
        Symbol::Field(_) => SymbolKind::FIELD,
        Symbol::Type(ty) => match ty.kind.as_str() {
            "interface" | "annotation" => SymbolKind::INTERFACE,
            "enum" => SymbolKind::ENUM,
            _ => SymbolKind::CLASS,
        },
    }
}
