//! The hierarchies of calls and of types.

use itertools::Itertools;
use lsp_types::TextDocumentPositionParams;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Session, documents, symbols};
use crate::error::Result;
use crate::query::editor::hierarchy::Calls;
use crate::query::editor::navigate::{Navigator, Spot};
use crate::query::{Declaration, Method, Symbol, Workspace};

/// A request to expand an item.
#[derive(Deserialize)]
pub struct Expand {
    item: Item,
}

#[derive(Deserialize)]
struct Item {
    data: String,
}

impl Session {
    pub(super) fn prepare_calls(&mut self, params: &TextDocumentPositionParams) -> Result<Value> {
        self.prepare(params, |symbol| matches!(symbol, Symbol::Method(_)))
    }

    pub(super) fn prepare_types(&mut self, params: &TextDocumentPositionParams) -> Result<Value> {
        self.prepare(params, |symbol| matches!(symbol, Symbol::Type(_)))
    }

    pub(super) fn incoming_calls(&mut self, request: &Expand) -> Result<Value> {
        self.calls(request, "from", |navigator, method| navigator.incoming_calls(method))
    }

    pub(super) fn outgoing_calls(&mut self, request: &Expand) -> Result<Value> {
        self.calls(request, "to", |navigator, method| navigator.outgoing_calls(method))
    }

    pub(super) fn supertypes(&mut self, request: &Expand) -> Result<Value> {
        self.types(request, |navigator, ty| navigator.supertypes(ty))
    }

    pub(super) fn subtypes(&mut self, request: &Expand) -> Result<Value> {
        self.types(request, |navigator, ty| navigator.subtypes(ty))
    }

    fn prepare(&mut self, params: &TextDocumentPositionParams, is_of_kind: fn(&Symbol) -> bool) -> Result<Value> {
        let workspace = self.index.workspace()?;
        let (navigator, offset) = self.at(&workspace, params)?;
        let Some(symbol) = navigator.symbols_at(offset)?.into_iter().find(is_of_kind) else { return Ok(Value::Null) };
        Ok(navigator.spots(&[symbol])?.into_iter().map(|(symbol, spot)| self.item(symbol, &spot)).collect())
    }

    fn calls(
        &mut self,
        request: &Expand,
        end: &str,
        find: fn(&Navigator, &Method) -> Result<Vec<Calls>>,
    ) -> Result<Value> {
        let workspace = self.index.workspace()?;
        let symbol = self.items.get(&request.item.data);
        let (Some(Symbol::Method(method)), Some(navigator)) = (symbol, self.navigator_for(&workspace, symbol)?) else {
            return Ok(Value::Null);
        };
        let mut found = Vec::new();
        for Calls { symbol, declaration, sites } in find(&navigator, method)? {
            let ranges = sites.into_iter().map(|site| documents::range(&site.source.text, site.range)).collect_vec();
            found.push(json!({ end: self.item(symbol, &declaration), "fromRanges": ranges }));
        }
        Ok(found.into())
    }

    fn types(
        &mut self,
        request: &Expand,
        find: impl Fn(&Navigator, &Declaration) -> Result<Vec<(Symbol, Spot)>>,
    ) -> Result<Value> {
        let workspace = self.index.workspace()?;
        let symbol = self.items.get(&request.item.data);
        let (Some(Symbol::Type(ty)), Some(navigator)) = (symbol, self.navigator_for(&workspace, symbol)?) else {
            return Ok(Value::Null);
        };
        Ok(find(&navigator, ty)?.into_iter().map(|(symbol, spot)| self.item(symbol, &spot)).collect())
    }

    fn item(&mut self, symbol: Symbol, spot: &Spot) -> Value {
        let data = format!("{symbol:#} {}", spot.source.path.display());
        let mut item = self.location(spot);
        item["selectionRange"] = item["range"].clone();
        item["name"] = symbols::label(&symbol).into();
        item["kind"] = json!(symbols::kind(&symbol));
        item["detail"] = symbols::container(&symbol).into();
        item["data"] = data.clone().into();
        self.items.insert(data, symbol);
        item
    }

    /// For a request that names no document: that of the symbol, or for a library's, any that is open.
    pub(super) fn navigator_for<'w>(
        &self,
        workspace: &'w Workspace,
        symbol: Option<&Symbol>,
    ) -> Result<Option<Navigator<'w>>> {
        let file = symbol.and_then(Symbol::place).map(|(file, _)| file);
        let saved = file.map(|file| workspace.saved_source(&file)).transpose()?.flatten();
        let open = match &saved {
            Some(saved) => self.documents.at_path(&saved.path).map(|(_, open)| open),
            None => self.documents.any(),
        };
        let current = open.map(|open| open.source(workspace)).transpose()?.or(saved);
        current.map(|current| self.documents.navigator(workspace, current)).transpose()
    }
}
