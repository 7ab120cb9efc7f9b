//! What extends a type, or overrides a method.

use schemars::JsonSchema;
use serde::Serialize;

use super::overrides;
use crate::error::{Error, Result};
use crate::facts::Text;
use crate::tables::TypeRow;
use crate::tables::read::symbols::TYPE_COLUMNS;
use crate::tables::read::{Declaration, Snapshot, Symbol, users};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Implementation {
    #[serde(flatten)]
    pub symbol: Symbol,
    /// For a type that is not a direct subtype, the supertype through which it is one.
    pub via: Option<Text>,
    pub is_test: bool,
}

/// Direct ones first, and tests last.
pub fn of_symbol(snapshot: &Snapshot, symbol: &Symbol) -> Result<Vec<Implementation>> {
    let found = match symbol {
        Symbol::Type(ty) => subtypes(snapshot, ty)?,
        Symbol::Method(method) => {
            overrides::below(snapshot, method)?.into_iter().map(|below| (Symbol::Method(below), None)).collect()
        }
        Symbol::Field(_) => {
            return Err(Error::usage(format!("{symbol} is a field, and nothing implements one"))
                .hint("`dendra uses` lists the uses of a field"));
        }
    };
    let mut implementations = Vec::new();
    for (symbol, via) in found {
        let is_test = symbol.place().map_or(Ok(false), |(file, _)| users::is_test(snapshot, &file))?;
        implementations.push(Implementation { symbol, via, is_test });
    }
    implementations.sort_by_key(|it| (it.is_test, it.via.is_some()));
    Ok(implementations)
}

fn subtypes(snapshot: &Snapshot, ty: &Declaration) -> Result<Vec<(Symbol, Option<Text>)>> {
    let mut rows = Vec::new();
    for users in users::of_keys(snapshot, &[ty.type_key()])? {
        let is_subtype = |row: &&TypeRow| row.ancestors.contains(&ty.type_name) && users.includes(&row.path);
        rows.extend(snapshot.rows::<TypeRow>(Some(users.shard), TYPE_COLUMNS)?.iter().filter(is_subtype).cloned());
    }
    let names: rustc_hash::FxHashSet<&Text> = rows.iter().map(|row| &row.name).collect();
    let via = |row: &TypeRow| {
        if row.supertypes.contains(&ty.type_name) {
            return None;
        }
        // Otherwise it is through a library's type, whose own supertypes have no rows.
        let mut others = row.supertypes.iter().filter(|above| *above != "java.lang.Object");
        row.supertypes.iter().find(|above| names.contains(above)).or(others.next()).cloned()
    };
    Ok(rows.iter().map(|row| (Symbol::Type(row.into()), via(row))).collect())
}
