//! The places that call one method.

use rayon::prelude::*;

use super::overrides;
use crate::error::Result;
use crate::facts::{FilePath, Key, Text};
use crate::resolve::{MISSING_TYPE, simple_name};
use crate::store::Where;
use crate::tables::read::symbols::{FIELD_COLUMNS, TYPE_COLUMNS};
use crate::tables::read::users::{self, Users};
use crate::tables::read::{Method, Snapshot, methods};
use crate::tables::{CallRow, FieldRow, TypeRow};

/// Enough to describe a call of a method that is known, and to see which calls without a target have its name.
const COLUMNS: &[&str] =
    &["method_id", "path", "line", "col", "kind", "callee", "unresolved", "target_id", "assumed", "is_direct"];
const NAMED_COLUMNS: &[&str] = &[
    "method_id",
    "path",
    "line",
    "col",
    "kind",
    "callee",
    "receiver_type",
    "target_type",
    "target_parameters",
    "target_id",
    "unresolved",
    "assumed",
    "is_direct",
];

pub struct CallSite {
    pub caller: Method,
    pub row: CallRow,
    /// The method that the call names, if that is above or below the one asked about.
    pub via: Option<String>,
}

/// How far beyond the calls that name a method to look.
#[derive(Clone, Copy)]
pub struct Breadth {
    /// Calls of what it overrides, which may run it.
    pub above: bool,
    /// Calls of what overrides it. They do not run it, but must change when it does.
    pub below: bool,
    /// Calls of its name that have no target.
    pub unresolved: bool,
}

pub fn of_method(snapshot: &Snapshot, method: &Method, breadth: Breadth) -> Result<Vec<CallSite>> {
    if method.kind == UNRESOLVED {
        let calls = methods::unresolved_calls(snapshot, &method.signature)?;
        return calls.into_iter().map(|row| site(snapshot, row.repo.clone(), row, None)).collect();
    }
    let mut sites = naming(snapshot, method, None, &|_| true)?;
    if breadth.above {
        for above in overrides::above(snapshot, method)? {
            // Every class overrides `Object`'s methods, so a call on some other type says nothing about this one.
            let is_objects = above.type_name == "java.lang.Object";
            let may_run_it =
                |call: &CallRow| !call.is_direct && (!is_objects || call.receiver_type == call.target_type);
            sites.append(&mut naming(snapshot, &above, Some(above.to_string()), &may_run_it)?);
        }
    }
    if breadth.below {
        for below in overrides::below(snapshot, method)? {
            sites.append(&mut naming(snapshot, &below, Some(below.to_string()), &|_| true)?);
        }
    }
    if breadth.unresolved {
        sites.append(&mut without_target(snapshot, method)?);
    }
    Ok(sites)
}

const UNRESOLVED: &str = "unresolved";

/// Stands for a name that is called, but of which no declaration is in sight.
pub fn undeclared(name: &str) -> Method {
    Method { signature: name.into(), ..Method::outside("?".into(), name.into(), &[], UNRESOLVED.into()) }
}

fn users_of<'s>(snapshot: &'s Snapshot, method: &Method) -> Result<Vec<Users<'s>>> {
    if method.path.is_some() {
        return users::of_member(snapshot, method.lookup_key(), method.file().as_ref());
    }
    // A member that is not written has no row, though its type may.
    let files = methods::files_declaring(snapshot, &method.type_name)?;
    let mut keys: Vec<Key> = files.iter().map(|file| method.lookup_key().within(file.key())).collect();
    keys.push(method.lookup_key());
    users::of_keys(snapshot, &keys)
}

fn naming(
    snapshot: &Snapshot,
    target: &Method,
    via: Option<String>,
    is_wanted: &(dyn Fn(&CallRow) -> bool + Sync),
) -> Result<Vec<CallSite>> {
    in_each(snapshot, target, via, |users| {
        let mut calls = match target.method_id {
            Some(id) => snapshot.rows_where::<CallRow>(Some(users.shard), COLUMNS, Where::IdIs("target_id", id))?,
            None => matching(snapshot, users, Where::TextIs("target_type", &target.type_name), |call| {
                Method::called_by(call).is_some_and(|called| called.signature == target.signature)
            })?,
        };
        calls.retain(is_wanted);
        Ok(calls)
    })
}

/// A call that does not fit has still looked the method up.
fn without_target(snapshot: &Snapshot, method: &Method) -> Result<Vec<CallSite>> {
    let is_constructor = method.kind == "constructor";
    let may_mean_it = |call: &CallRow| {
        let Some(reason) = &call.unresolved else { return false };
        if is_constructor {
            return call.is_to_constructor() && (call.callee == method.name || simple_name(reason) == method.name);
        }
        let is_on_missing_type =
            call.receiver_type.is_some() && reason.strip_prefix(MISSING_TYPE) == call.receiver_type.as_deref();
        call.callee == method.name && !is_on_missing_type
    };
    let condition = if is_constructor { Where::NotNull("unresolved") } else { Where::TextIs("callee", &method.name) };
    in_each(snapshot, method, None, |users| {
        let calls = snapshot.rows_where::<CallRow>(Some(users.shard), COLUMNS, condition)?;
        if !calls.iter().any(|call| may_mean_it(call) && users.includes(&call.path)) {
            return Ok(Vec::new());
        }
        matching(snapshot, users, condition, may_mean_it)
    })
}

fn matching(
    snapshot: &Snapshot,
    users: &Users,
    condition: Where,
    test: impl Fn(&CallRow) -> bool,
) -> Result<Vec<CallRow>> {
    let mut calls = snapshot.rows_where::<CallRow>(Some(users.shard), NAMED_COLUMNS, condition)?;
    calls.retain(|call| test(call) && users.includes(&call.path));
    Ok(calls)
}

fn in_each(
    snapshot: &Snapshot,
    method: &Method,
    via: Option<String>,
    find: impl Fn(&Users) -> Result<Vec<CallRow>> + Sync,
) -> Result<Vec<CallSite>> {
    let in_shard = |users: Users| {
        let sites = find(&users)?.into_iter().map(|row| site(snapshot, users.first().repo.clone(), row, via.clone()));
        sites.collect::<Result<Vec<_>>>()
    };
    let parts: Vec<Vec<CallSite>> = users_of(snapshot, method)?.into_par_iter().map(in_shard).collect::<Result<_>>()?;
    Ok(parts.into_iter().flatten().collect())
}

pub fn site(snapshot: &Snapshot, repo: Text, row: CallRow, via: Option<String>) -> Result<CallSite> {
    let file = FilePath { repo, path: row.path.clone() };
    let shard = snapshot.manifest.shard_of(&file);
    let caller = match row.method_id.map(|id| methods::method_in(snapshot, shard, id)).transpose()?.flatten() {
        Some(caller) => caller,
        None => unwritten_caller(snapshot, file, &row)?,
    };
    Ok(CallSite { caller, row, via })
}

/// A default constructor, whose call stands at its class's name, or else a field's initialiser.
fn unwritten_caller(snapshot: &Snapshot, file: FilePath, call: &CallRow) -> Result<Method> {
    let shard = snapshot.manifest.shard_of(&file);
    let types = snapshot.rows::<TypeRow>(shard, TYPE_COLUMNS)?;
    let fields = snapshot.rows::<FieldRow>(shard, FIELD_COLUMNS)?;
    let place = (call.line, call.col);
    let class = types.iter().find(|row| row.path == file.path && (row.name_line, row.name_col) == place);
    let field = fields.iter().filter(|row| row.path == file.path && (row.name_line, row.name_col) <= place);
    let caller = match (class, field.max_by_key(|row| (row.name_line, row.name_col))) {
        (Some(class), _) => {
            Method::outside(class.name.clone(), simple_name(&class.name).into(), &[], "constructor".into())
        }
        (None, Some(field)) => Method {
            signature: field.name.clone(),
            ..Method::outside(field.type_name.clone(), field.name.clone(), &[], "initializer".into())
        },
        (None, None) => undeclared("?"),
    };
    Ok(Method { repo: Some(file.repo), path: Some(file.path), start_line: Some(call.line), ..caller })
}
