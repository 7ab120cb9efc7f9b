//! What a file offers to other files, at the grain at which they record their lookups.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Unit;
use super::symbols::platform_key;
use crate::facts::outline::{ImportKind, Members, Named, Nesting, TypeDecl, TypeParam, TypeRef};
use crate::facts::{Key, fingerprint, last_segment};

/// Each key with a hash of everything that a lookup of it can learn from this file. When a pair
/// appears or disappears, the files that looked up its key must be resolved again.
pub fn exports(unit: &Unit) -> Vec<(Key, u64)> {
    let imports = Imports::of(unit);
    let types = &unit.outline.types;
    let mut pairs = Vec::new();
    let mut namesakes = FxHashMap::<&str, u32>::default();
    // A hash of where each type is, or `None` where no other file can name it.
    let mut places = Vec::<Option<u64>>::new();
    for decl in types {
        let around = match decl.nesting {
            Nesting::Member(outer) => places[outer as usize],
            Nesting::Local => None,
            Nesting::TopLevel | Nesting::MemberOf(_) => {
                Some(fingerprint(&(&unit.file.repo, &unit.file.path, &unit.outline.package)))
            }
        };
        let place = around.map(|around| {
            // Broken code may declare a type twice, and then the order matters.
            let ordinal = namesakes.entry(&decl.binary_name).and_modify(|count| *count += 1).or_default();
            fingerprint(&(around, &decl.name, *ordinal))
        });
        if let Some(place) = place {
            let declared = declarations(decl, place, &imports);
            pairs.extend(declared.into_iter().map(|(key, hash)| (key.within(unit.file.key()), hash)));
            if decl.nesting == Nesting::TopLevel {
                let exists = Key::of_type(&decl.binary_name);
                pairs.extend([(exists, place), (exists.within(unit.root.key()), place)]);
                pairs.extend(platform_key(&decl.binary_name).map(|key| (key, place)));
            }
        }
        places.push(place);
    }
    pairs
}

/// What lookups within one type can learn.
fn declarations(decl: &TypeDecl, place: u64, imports: &Imports) -> Vec<(Key, u64)> {
    let mut pairs = Vec::new();
    let owner = &decl.binary_name;
    let header = (decl.kind, decl.flags, &decl.type_params, &decl.superclass, &decl.interfaces, &decl.components);
    let mentioned = bounds(&decl.type_params).chain(&decl.superclass).chain(&decl.interfaces).chain(&decl.components);
    // A delegate may add methods of any name, so it counts as part of the header.
    let delegates = &decl.lombok.delegates;
    let delegated = delegates.iter().flat_map(|delegate| delegate.types.iter().chain(&delegate.excludes));
    let for_types = imports.affecting(mentioned.chain(delegated));
    pairs.push((Key::of_type(owner), fingerprint(&(place, header, delegates, for_types))));

    for (name, fields) in by_name(&decl.fields) {
        // Few of a constant's users need its value, so that has a key of its own.
        let headers = fields.iter().map(|field| (field.flags, &field.ty, field.formula.is_some())).collect_vec();
        let for_types = imports.affecting(fields.iter().map(|field| &field.ty));
        pairs.push((Key::members(owner, name), fingerprint(&(place, headers, for_types))));
        if let Some(formula) = &fields[0].formula {
            let for_names = imports.behind(formula.names().into_iter().map(|parts| parts[0].as_str()));
            pairs.push((Key::constant(owner, name), fingerprint(&(place, formula, for_names))));
        }
    }
    for (name, methods) in by_name(&decl.methods) {
        let mentioned = methods.iter().flat_map(|it| bounds(&it.type_params).chain(&it.params).chain([&it.returns]));
        pairs.push((Key::members(owner, name), fingerprint(&(place, &methods, imports.affecting(mentioned)))));
    }
    if decl.kind.is_interface() {
        let names: Vec<_> = by_name(&decl.methods).map(|(name, _)| name).collect();
        pairs.push((Key::method_names(owner), fingerprint(&(place, names))));
    }
    pairs
}

fn bounds(params: &[TypeParam]) -> impl Iterator<Item = &TypeRef> {
    params.iter().flat_map(|param| &param.bounds)
}

fn by_name<T: Named>(members: &Members<T>) -> impl Iterator<Item = (&str, Vec<&T>)> {
    let groups = members.sorted().chunk_by(|&a, &b| members[a as usize].name() == members[b as usize].name());
    groups.map(|group| (members[group[0] as usize].name(), group.iter().map(|&at| &members[at as usize]).collect()))
}

/// A file's imports, arranged so that adding one for a body's sake changes no declaration's hash.
struct Imports<'u> {
    by_name: FxHashMap<&'u str, u64>,
    on_demand: u64,
}

impl<'u> Imports<'u> {
    fn of(unit: &'u Unit) -> Self {
        let mut imports = Self { by_name: FxHashMap::default(), on_demand: 0 };
        for import in &unit.outline.imports {
            let hash = match import.kind {
                ImportKind::Single | ImportKind::Static => {
                    imports.by_name.entry(last_segment(&import.path)).or_default()
                }
                _ => &mut imports.on_demand,
            };
            *hash = fingerprint(&(*hash, import));
        }
        imports
    }

    fn affecting<'t>(&self, types: impl Iterator<Item = &'t TypeRef>) -> Vec<(u64, Option<u64>)> {
        let mut names = Vec::new();
        for ty in types {
            ty.visit_leading_names(&mut |name| names.push(name));
        }
        self.behind(names.into_iter())
    }

    fn behind<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<(u64, Option<u64>)> {
        names.dedup().map(|name| (self.on_demand, self.by_name.get(name).copied())).collect()
    }
}
