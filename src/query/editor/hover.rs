//! What is worth knowing about the name under the pointer.

use super::meanings::Meaning;
use super::navigate::{Located, Navigator};
use crate::error::Result;
use crate::facts::Text;
use crate::java::header;
use crate::query::search::Searcher;
use crate::query::service::behaviours_of;
use crate::query::similar::{self, Similar};
use crate::tables::TagRow;
use crate::tables::read::{Method, Symbol, methods};

const SIMILAR_METHODS: usize = 3;
const BEHAVIOURS: usize = 6;
/// A field's initialiser may be long.
const MAX_DECLARATION_BYTES: usize = 400;

#[derive(Default)]
pub struct Hover {
    /// `None` for a variable or a type parameter.
    pub symbol: Option<Symbol>,
    /// On one line.
    pub declaration: Option<String>,
    pub doc: Option<String>,
    /// The names of those that fire, the strongest first.
    pub behaviours: Vec<Text>,
    pub tags: Vec<Text>,
    pub similar: Vec<Similar>,
}

impl Located {
    pub fn code(&self) -> &str {
        &self.source.text[self.declared.whole.clone()]
    }

    pub fn header(&self) -> String {
        let mut header = header::of_method(self.code());
        header.truncate(header.floor_char_boundary(MAX_DECLARATION_BYTES));
        header
    }
}

impl Navigator<'_> {
    /// A large index has similar methods only with a `searcher`.
    pub fn hover(&self, offset: usize, searcher: Option<&Searcher>) -> Result<Option<Hover>> {
        let meanings = self.meanings()?;
        let Some(occurrence) = meanings.at(offset) else { return Ok(None) };
        if let Meaning::Local(start) = occurrence.meaning {
            let name = &self.current.text[occurrence.range.clone()];
            let declaration =
                meanings.variable_types.get(&start).map_or(format!("<{name}>"), |ty| format!("{ty} {name}"));
            return Ok(Some(Hover { declaration: Some(declaration), ..Hover::default() }));
        }
        let Some(symbol) = self.symbol(&occurrence.meaning)? else { return Ok(None) };
        let mut hover = Hover::default();
        if let Some(located) = self.locate(&symbol)? {
            hover.declaration = Some(located.header());
            hover.doc.clone_from(&located.declared.doc);
            if let Symbol::Method(_) = located.declared.symbol {
                let fired = behaviours_of(&self.workspace.snapshot, located.code(), 0)?;
                hover.behaviours = fired.into_iter().filter_map(|neuron| neuron.name).take(BEHAVIOURS).collect();
            }
        }
        if let Symbol::Method(method) = &symbol {
            self.add_from_index(method, searcher, &mut hover)?;
        }
        Ok(Some(Hover { symbol: Some(symbol), ..hover }))
    }

    fn add_from_index(&self, method: &Method, searcher: Option<&Searcher>, hover: &mut Hover) -> Result<()> {
        let snapshot = &self.workspace.snapshot;
        let Some((file, id)) = method.file().zip(method.method_id) else { return Ok(()) };
        let shard = snapshot.manifest.shard_of(&file);
        let tags = snapshot.rows::<TagRow>(shard, TagRow::COLUMNS)?;
        hover.tags = tags.iter().filter(|row| row.method_id == id).map(|row| row.tag.clone()).collect();
        hover.similar = match (methods::method_in(snapshot, shard, id)?.and(snapshot.search_embedding()), searcher) {
            (Some(_), Some(searcher)) if searcher.record(method).is_some() => {
                searcher.similar(method, None, SIMILAR_METHODS)?
            }
            (Some(name), _) if similar::is_quick_to_scan(snapshot) => {
                similar::nearest(snapshot, method, Some(name), SIMILAR_METHODS)?
            }
            _ => Vec::new(),
        };
        Ok(())
    }
}
