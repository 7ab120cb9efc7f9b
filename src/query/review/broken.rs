//! `broken-use`: a call, a name or an override that resolved before a change, and does not after it.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::finding::{Finding, Kind};
use super::sites::{Site, SiteKind, all_sites, failures};
use crate::error::Result;
use crate::facts::outline::CONSTRUCTOR;
use crate::facts::{FilePath, Key, MethodId, Text, last_segment, qualifier};
use crate::git::is_build_file;
use crate::progress::Progress;
use crate::query::comparison::Comparison;
use crate::query::history::changes::Version;
use crate::query::history::declarations::{DeclarationChange, DeclarationKind, Difference};
use crate::resolve::MISSING_TYPE;
use crate::store::Shard;
use crate::tables::read::{Snapshot, methods, users};
use crate::tables::{CallRow, OtherFileRow, OverrideRow, UseRow};

pub fn of_change(comparison: &Comparison, progress: &dyn Progress) -> Result<Vec<Finding>> {
    let new = comparison.snapshot();
    if !comparison.files.keys().any(|path| is_build_file(path)) && !has_suspects(comparison)? {
        return Ok(Vec::new());
    }
    let old = comparison.old_snapshot(progress)?;
    let old = old.snapshot();
    let kept: FxHashSet<&str> = old.manifest.table_files().map(|object| object.content_hash()).collect();
    let differs = |shard: &Shard| {
        let tables = [shard.table::<CallRow>(), shard.table::<UseRow>(), shard.table::<OverrideRow>()];
        tables.into_iter().any(|object| object.is_none_or(|object| !kept.contains(object.content_hash())))
    };
    let shards = new.manifest.shards().filter(|(_, shard)| differs(shard)).collect_vec();
    let mut moves = FxHashMap::default();
    for change in &comparison.diff.changes {
        if let (Some(before), Some(after)) = (&change.old, &change.new) {
            moves.insert(after.method_id, before);
        }
    }
    let found = shards.into_par_iter().map(|(source, shard)| in_shard(new, old, &moves, &source.name, shard));
    let found = found.collect::<Result<Vec<_>>>()?.into_iter().flatten();
    Ok(found.sorted_by(|a, b| (&a.repo, &a.path, a.line).cmp(&(&b.repo, &b.path, b.line))).collect())
}

/// Whether anything that depends on the change fails to resolve. For most changes nothing does, and then the old
/// version need not be indexed.
fn has_suspects(comparison: &Comparison) -> Result<bool> {
    let snapshot = comparison.snapshot();
    let declarations = &comparison.diff.declarations;
    let mut keys = Vec::new();
    for change in declarations.iter().filter(|it| it.difference != Difference::Body) {
        let key = key_of(change);
        keys.extend([key, key.within(Key::file(&comparison.repo, &change.path))]);
    }
    let users = users::of_keys(snapshot, &keys.into_iter().unique().collect_vec())?;
    let changed = comparison.diff.whole_files.iter().map(|path| FilePath::new(&comparison.repo, path));
    let shards = users.iter().map(|users| users.shard).chain(changed.filter_map(|it| snapshot.manifest.shard_of(&it)));
    let shards = shards.unique_by(|&shard| std::ptr::from_ref(shard)).collect_vec();

    let altered = declarations.iter().filter(|it| matches!(it.difference, Difference::Removed | Difference::Header));
    let altered: FxHashSet<&str> = altered.map(|it| it.declaration.name.as_str()).collect();
    let has_altered_type = declarations
        .iter()
        .any(|it| it.declaration.kind == DeclarationKind::Type && it.difference == Difference::Header);
    let is_suspect = |site: &Site| {
        let Err(reason) = &site.target else { return false };
        let is_changed = comparison.files.contains_key(&site.path);
        let is_likely = match reason.strip_prefix(MISSING_TYPE) {
            Some(name) => altered.contains(site.name.as_str()) || is_changed && !name.contains('.'),
            None if site.kind == SiteKind::Override => has_altered_type || altered.contains(site.name.as_str()),
            None => true,
        };
        is_likely && (is_changed || users.iter().any(|users| users.includes(&site.path)))
    };
    let found = shards.into_par_iter().map(|shard| Ok(failures(snapshot, shard)?.iter().any(is_suspect)));
    Ok(found.collect::<Result<Vec<bool>>>()?.contains(&true))
}

fn key_of(change: &DeclarationChange) -> Key {
    let declaration = &change.declaration;
    match declaration.kind {
        DeclarationKind::Type => Key::of_type(&declaration.type_name),
        DeclarationKind::Constructor => Key::members(&declaration.type_name, CONSTRUCTOR),
        _ => Key::members(&declaration.type_name, &declaration.name),
    }
}

/// `moves` has the old version of each changed method, by its new id.
fn in_shard(
    new: &Snapshot,
    old: &Snapshot,
    moves: &FxHashMap<MethodId, &Version>,
    repo: &Text,
    shard: &Shard,
) -> Result<Vec<Finding>> {
    let mut old_sites = FxHashMap::default();
    let mut broken = BTreeMap::<_, Vec<Site>>::new();
    for site in failures(new, shard)? {
        let moved = site.method_id.and_then(|id| moves.get(&id));
        let old_file = FilePath::new(repo, moved.map_or(&site.path, |old| &old.path));
        let old_id = moved.map(|old| old.method_id).or(site.method_id);
        let Some(old_shard) = old.manifest.shard_of(&old_file) else { continue };
        let address = std::ptr::from_ref(old_shard);
        if let Entry::Vacant(entry) = old_sites.entry(address) {
            let sites = all_sites(old, old_shard)?.into_iter();
            entry.insert(sites.into_group_map_by(|it| (it.path.clone(), it.method_id, it.kind, it.name.clone())));
        }
        let Some(before) = old_sites[&address].get(&(old_file.path, old_id, site.kind, site.name.clone())) else {
            continue;
        };
        if has_broken(new, &site, before)? {
            broken.entry((site.path.clone(), site.method_id)).or_default().push(site);
        }
    }
    broken.into_values().map(|sites| describe(new, repo, shard, sites)).collect()
}

/// `before` has the sites of that name in the same member.
fn has_broken(new: &Snapshot, site: &Site, before: &[Site]) -> Result<bool> {
    let Err(reason) = &site.target else { return Ok(false) };
    let resolved = before.iter().filter_map(|old| Some((old.target.as_ref().ok()?, old.is_target_indexed)));
    let Some((old_type, was_indexed)) = resolved.max_by_key(|&(_, is_indexed)| is_indexed) else { return Ok(false) };
    if before.iter().any(|old| old.target == site.target) {
        return Ok(false);
    }
    if let Some(missing) = reason.strip_prefix(MISSING_TYPE) {
        // A jar that this machine lacks has broken nothing.
        let is_gone = was_indexed && missing.replace('$', ".") == old_type.replace('$', ".");
        let lacks_import = !missing.contains('.') && missing == site.name;
        if !is_gone && !lacks_import {
            return Ok(false);
        }
    }
    Ok(!is_in_other_language(new, old_type)?)
}

/// A class that was rewritten in Kotlin is still there.
fn is_in_other_language(snapshot: &Snapshot, type_name: &str) -> Result<bool> {
    let top_level = type_name.split('$').next().unwrap_or_default();
    let package = qualifier(top_level);
    for shard in snapshot.shards() {
        let rows = snapshot.rows::<OtherFileRow>(Some(shard), &["package", "declared"])?;
        if rows.iter().any(|row| row.package == package && row.declared.iter().any(|it| it == last_segment(top_level)))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn describe(snapshot: &Snapshot, repo: &Text, shard: &Shard, mut sites: Vec<Site>) -> Result<Finding> {
    sites.sort_by_key(|site| site.line);
    let first = &sites[0];
    let reason = first.target.clone().err().unwrap_or_default();
    let mut message = match first.kind {
        SiteKind::Call => format!("The call of {} resolved before this change, and does not now: {reason}", first.name),
        SiteKind::Use => format!("The name {} resolved before this change, and does not now: {reason}", first.name),
        SiteKind::Override => "This method has @Override, but what it overrode has changed or gone".into(),
    };
    if sites.len() > 1 {
        message += &format!(" (and {} more here)", sites.len() - 1);
    }
    let rows = methods::rows_in(snapshot, Some(shard))?;
    Ok(match rows.iter().find(|row| Some(row.method_id) == first.method_id) {
        Some(method) => Finding::on_method(Kind::BrokenUse, method, first.line, message, &first.name),
        None => Finding::on_line(Kind::BrokenUse, &FilePath::new(repo, &first.path), first.line, message, &first.name),
    })
}
