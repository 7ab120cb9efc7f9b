//! The types and fields that differ between two versions, followed through the same moves as their methods.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::changes::{ChangeKind, Diff};
use super::declarations::{Declaration, DeclarationChange, DeclarationKind, Difference};
use crate::facts::Text;
use crate::resolve::simple_name;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TypeOrFieldChange {
    pub change: ChangeKind,
    pub repo: Text,
    /// Whether its tokens differ, apart from its name. For a type, only those before its body count.
    pub edited: bool,
    pub old: Option<Declared>,
    pub new: Option<Declared>,
    #[serde(skip)]
    pub is_type: bool,
}

/// A type or a field as one commit has it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Declared {
    pub path: Text,
    /// The binary name of the type, or of the type that has the field.
    pub type_name: Text,
    pub name: Text,
    pub start_line: u32,
}

impl TypeOrFieldChange {
    pub fn latest(&self) -> &Declared {
        self.new.as_ref().or(self.old.as_ref()).expect("a change has at least one side")
    }
}

/// A field whose initialiser calls something is among the methods, and is not listed again.
pub fn of_diff(repo: &Text, diff: &Diff) -> Vec<TypeOrFieldChange> {
    use DeclarationKind::{EnumConstant, Field, Type};
    let versions = diff.changes.iter().flat_map(|change| change.old.iter().chain(&change.new));
    let listed: HashSet<_> = versions.map(|version| version.method_id).collect();
    let is_wanted = |it: &&DeclarationChange| {
        let declaration = &it.declaration;
        matches!(declaration.kind, Type | Field | EnumConstant)
            && declaration.method_id.is_none_or(|id| !listed.contains(&id))
    };
    let successors = successors(diff);
    let mut removed = HashMap::new();
    let mut changes = Vec::new();
    for it in diff.declarations.iter().filter(is_wanted).filter(|it| it.difference == Difference::Removed) {
        let owner = successors.get(&it.declaration.type_name).copied().unwrap_or(&it.declaration.type_name);
        if let Some(namesake) = removed.insert(identity(owner, &it.declaration), (&it.path, &it.declaration)) {
            changes.extend(describe(repo, Some(namesake), None));
        }
    }
    for it in diff.declarations.iter().filter(is_wanted).filter(|it| it.difference != Difference::Removed) {
        let before = it.before.as_ref().map(|before| (&it.path, before));
        let before = before.or_else(|| removed.remove(&identity(&it.declaration.type_name, &it.declaration)));
        changes.extend(describe(repo, before, Some((&it.path, &it.declaration))));
    }
    changes.extend(removed.into_values().filter_map(|before| describe(repo, Some(before), None)));
    changes.sort_by_cached_key(|it| (it.latest().path.clone(), it.latest().start_line, it.latest().name.clone()));
    changes
}

fn identity<'d>(owner: &'d Text, declaration: &'d Declaration) -> (&'d Text, Option<&'d Text>) {
    (owner, (declaration.kind != DeclarationKind::Type).then_some(&declaration.name))
}

/// For each type that has gone, the new one that got most of its methods, or else the only new one of its simple name.
fn successors(diff: &Diff) -> HashMap<&Text, &Text> {
    let types = |difference| {
        let all = diff.declarations.iter().filter(move |it| it.difference == difference).map(|it| &it.declaration);
        all.filter(|it| it.kind == DeclarationKind::Type).map(|it| &it.type_name)
    };
    let added: HashSet<&Text> = types(Difference::Added).collect();
    let by_name = added.iter().copied().into_group_map_by(|&name| simple_name(name));
    let moves = diff.changes.iter().filter_map(|it| Some((&it.old.as_ref()?.type_name, &it.new.as_ref()?.type_name)));
    let moves = moves.filter(|(_, to)| added.contains(to)).into_group_map();

    let mut successors = HashMap::new();
    for gone in types(Difference::Removed) {
        let heirs = moves.get(gone).into_iter().flatten().copied().counts();
        let namesake = by_name.get(simple_name(gone)).and_then(|all| all.iter().copied().exactly_one().ok());
        let heir = heirs.into_iter().max_by_key(|&(name, count)| (count, name)).map(|(name, _)| name);
        successors.extend(heir.or(namesake).map(|heir| (gone, heir)));
    }
    successors
}

type Side<'d> = Option<(&'d Text, &'d Declaration)>;

/// `None` for one that is written as it was, though its type may have moved.
fn describe(repo: &Text, old: Side, new: Side) -> Option<TypeOrFieldChange> {
    let is_type = new.or(old)?.1.kind == DeclarationKind::Type;
    let edited = old.map(|(_, it)| it.nameless_hash) != new.map(|(_, it)| it.nameless_hash);
    let change = match (old, new) {
        (None, _) => ChangeKind::Added,
        (_, None) => ChangeKind::Removed,
        (Some((_, old)), Some((_, new))) if old.name != new.name => ChangeKind::Renamed,
        (Some(old), Some(new)) if is_type && (old.0, &old.1.type_name) != (new.0, &new.1.type_name) => {
            ChangeKind::Moved
        }
        _ if edited => ChangeKind::Changed,
        _ => return None,
    };
    let declared = |(path, it): (&Text, &Declaration)| Declared {
        path: path.clone(),
        type_name: it.type_name.clone(),
        name: it.name.clone(),
        start_line: it.start_line,
    };
    Some(TypeOrFieldChange {
        change,
        repo: repo.clone(),
        edited,
        old: old.map(declared),
        new: new.map(declared),
        is_type,
    })
}
