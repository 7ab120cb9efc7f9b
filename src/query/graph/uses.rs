//! Every use of a type, a field or a method.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::call_sites::{self, Breadth, CallSite};
use super::calls::Manner;
use crate::error::Result;
use crate::facts::{FilePath, Key, MethodId, Text};
use crate::store::Where;
use crate::tables::read::users::{self, Users};
use crate::tables::read::{Declaration, Method, Snapshot, Symbol, methods};
use crate::tables::{CallRow, UseRow};

const COLUMNS: &[&str] = &["path", "line", "col", "kind", "type_name", "method_id", "target_type", "target_field"];
const ACCESSOR_COLUMNS: &[&str] =
    &["method_id", "path", "line", "col", "kind", "callee", "target_type", "target_parameters", "target_field"];

#[derive(Debug, Serialize, JsonSchema)]
pub struct Use {
    pub repo: Text,
    pub path: Text,
    pub line: i32,
    pub col: i32,
    /// As in the `uses` and `calls` tables.
    pub kind: Text,
    /// The innermost type around it. An import has none.
    pub type_name: Option<Text>,
    /// The innermost method around it.
    pub method: Option<Method>,
    /// The line of code, if it is in a method.
    pub text: Option<Text>,
    pub is_test: bool,
    #[serde(flatten)]
    pub manner: Manner,
    #[serde(skip)]
    pub method_id: Option<MethodId>,
}

/// In the order of their files, but with tests last, and imports after the other uses.
pub fn of_symbol(snapshot: &Snapshot, symbol: &Symbol) -> Result<Vec<Use>> {
    let mut uses = match symbol {
        Symbol::Type(ty) => {
            in_each(users::of_keys(snapshot, &[ty.type_key()])?, |users| named(snapshot, users, ty, None))?
        }
        Symbol::Field(field) => {
            let users = users::of_member(snapshot, Key::members(&field.type_name, &field.name), field.file().as_ref())?;
            in_each(users, |users| {
                let mut uses = named(snapshot, users, field, Some(&field.name))?;
                uses.append(&mut through_accessors(snapshot, users, field)?);
                Ok(uses)
            })?
        }
        Symbol::Method(method) => {
            let breadth = Breadth { above: true, below: true, unresolved: true };
            call_sites::of_method(snapshot, method, breadth)?.into_iter().map(Use::from).collect()
        }
    };
    for used in &mut uses {
        used.is_test = users::is_test(snapshot, &used.file())?;
    }
    uses.sort_by_cached_key(|used| (used.is_test, used.kind == "import", used.file(), used.line, used.col));
    Ok(uses)
}

/// Adds the method and the text, which are too slow to read for every use.
pub fn describe(snapshot: &Snapshot, used: &mut Use) -> Result<()> {
    let Some(id) = used.method_id else { return Ok(()) };
    used.method = methods::method_in(snapshot, snapshot.manifest.shard_of(&used.file()), id)?;
    if let Some(method) = &used.method {
        let source = methods::source_of(snapshot, method)?;
        let offset = used.line - method.start_line.unwrap_or_default();
        used.text = source.lines().nth(offset as usize).map(|line| line.trim().into());
    }
    Ok(())
}

fn in_each(users: Vec<Users>, find: impl Fn(&Users) -> Result<Vec<Use>> + Sync + Send) -> Result<Vec<Use>> {
    let parts: Vec<Vec<Use>> = users.par_iter().map(find).collect::<Result<_>>()?;
    Ok(parts.into_iter().flatten().collect())
}

fn named(snapshot: &Snapshot, users: &Users, declared: &Declaration, field: Option<&Text>) -> Result<Vec<Use>> {
    let is_use = |row: &&UseRow| row.target_field.as_ref() == field && users.includes(&row.path);
    let to_use = |row: &UseRow| Use {
        repo: users.first().repo.clone(),
        path: row.path.clone(),
        line: row.line,
        col: row.col,
        kind: row.kind.clone(),
        type_name: row.type_name.clone(),
        method: None,
        text: None,
        is_test: false,
        manner: Manner::default(),
        method_id: row.method_id,
    };
    let rows = snapshot.rows_where(Some(users.shard), COLUMNS, Where::TextIs("target_type", &declared.type_name))?;
    Ok(rows.iter().filter(is_use).map(to_use).collect())
}

/// The calls of a record's or Lombok's accessors for the field, those of a builder inside its class included.
fn through_accessors(snapshot: &Snapshot, users: &Users, field: &Declaration) -> Result<Vec<Use>> {
    let shard = Some(users.shard);
    let is_for_it = Where::TextIs("target_field", &field.name);
    if snapshot.rows_where::<CallRow>(shard, &["target_field"], is_for_it)?.is_empty() {
        return Ok(Vec::new());
    }
    let mut uses = Vec::new();
    for call in snapshot.rows_where(shard, ACCESSOR_COLUMNS, is_for_it)? {
        let Some(accessor) = Method::called_by(&call) else { continue };
        let inside = accessor.type_name.strip_prefix(field.type_name.as_str());
        if inside.is_some_and(|rest| rest.is_empty() || rest.starts_with('$')) && users.includes(&call.path) {
            let site = call_sites::site(snapshot, users.first().repo.clone(), call, Some(accessor.to_string()))?;
            uses.push(site.into());
        }
    }
    Ok(uses)
}

impl Use {
    pub fn file(&self) -> FilePath {
        FilePath::new(&self.repo, &self.path)
    }
}

impl From<CallSite> for Use {
    fn from(CallSite { caller, row, via }: CallSite) -> Self {
        Self {
            repo: caller.repo.unwrap_or_default(),
            manner: Manner::of(&row, via),
            path: row.path,
            line: row.line,
            col: row.col,
            kind: row.kind,
            type_name: Some(caller.type_name),
            method: None,
            text: None,
            is_test: false,
            method_id: row.method_id,
        }
    }
}
