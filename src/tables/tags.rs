//! The `tags` table.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::kinds::{FromModels, FromTables, OtherTables, Parts};
use super::read::methods::CallPatterns;
use super::{ActivationRow, CallRow, MethodRow, StructureRow};
use crate::error::Result;
use crate::facts::{MethodId, Text, fingerprint};
use crate::java::structure::FeatureFinder;
use crate::neurons::property::{Property, Traits};
use crate::neurons::tags::{Fit, KNOWN, listing_key};
use crate::store::{Manifest, Table, part_of};
use crate::table;

const METHOD_COLUMNS: &[&str] =
    &["method_id", "type_name", "name", "signature", "annotations", "complexity", "body_hash"];

table! {
    /// One row for each method and each tag that it has.
    pub struct TagRow in "tags" {
        /// The tag's name.
        tag: Text,
        /// The method.
        method_id: MethodId as Plain,
        /// 1 if the method is known to have the tag. If that is inferred, from 0.5 to under 1: the higher, the likelier.
        score: f32 as Planes,
    }
}

impl TagRow {
    pub const COLUMNS: &[&str] = &["tag", "method_id", "score"];
}

impl FromTables for TagRow {
    fn parts(manifest: &Manifest) -> Result<Parts> {
        if manifest.tags.is_empty() {
            return Ok(Parts::new());
        }
        let inputs = (ActivationRow::parts(manifest)?, StructureRow::parts(manifest)?);
        Ok(Parts::from([(Self::INFO.name.into(), fingerprint(&(&manifest.tags, inputs)))]))
    }

    fn rows(tables: &impl OtherTables, manifest: &Manifest) -> Result<Vec<Self>> {
        let methods = tables.read::<MethodRow>(MethodRow::INFO.name, METHOD_COLUMNS)?;
        let fits = manifest.tags.values().collect_vec();
        let mut scores = vec![Scores::default(); fits.len()];
        score_patterns(tables, &fits, &mut scores)?;
        score_neurons(tables, &fits, &methods, &mut scores)?;
        let has_calls = fits.iter().any(|fit| matches!(fit.exact, Some(Property::Calls(_))));
        let calls = if has_calls { tables.read(CallRow::INFO.name, CallPatterns::COLUMNS)? } else { Vec::new() };

        let mut rows = Vec::new();
        for ((tag, fit), inferred) in manifest.tags.iter().zip(scores) {
            let callers = callers(fit, &calls);
            for method in &methods {
                let method_id = method.method_id;
                let score = match verdict(fit, method, &callers) {
                    Some(has_tag) => has_tag.then_some(KNOWN),
                    None => inferred.get(&method_id).copied(),
                };
                rows.extend(score.map(|score| Self { tag: tag.into(), method_id, score }));
            }
        }
        Ok(rows)
    }
}

/// The methods for which one tag is inferred.
type Scores = FxHashMap<MethodId, f32>;

fn score_patterns(tables: &impl OtherTables, fits: &[&Fit], scores: &mut [Scores]) -> Result<()> {
    let weights = fits.iter().map(|fit| fit.pattern.as_ref().map(|pattern| pattern.weights())).collect_vec();
    if weights.iter().all(Option::is_none) {
        return Ok(());
    }
    let mut finder = FeatureFinder::default();
    for row in tables.read::<StructureRow>(StructureRow::INFO.name, &["method_id", "structure"])? {
        let structure = StructureRow::unpack(&row.structure)?;
        let occurrences = finder.find(&structure);
        for (fit, weights, scores) in itertools::izip!(fits, &weights, &mut *scores) {
            let Some(weights) = weights else { continue };
            let score = fit.score(weights.evidence(occurrences, structure.len()));
            scores.extend(score.map(|score| (row.method_id, score)));
        }
    }
    Ok(())
}

fn score_neurons(tables: &impl OtherTables, fits: &[&Fit], methods: &[MethodRow], scores: &mut [Scores]) -> Result<()> {
    let tags = fits.iter().zip(scores).filter(|(fit, _)| fit.pattern.is_none());
    for (network, tags) in tags.into_group_map_by(|(fit, _)| &fit.network) {
        let rows = tables.read::<ActivationRow>(&part_of::<ActivationRow>(network), ActivationRow::VALUES)?;
        let fired: FxHashMap<MethodId, &[ActivationRow]> =
            rows.chunk_by(|a, b| a.method_id == b.method_id).map(|rows| (rows[0].method_id, rows)).collect();
        for (fit, scores) in tags {
            for method in methods {
                let own = fired.get(&method.method_id).copied().unwrap_or_default();
                let value_of = |layer, neuron| {
                    let found = own.binary_search_by_key(&(layer, neuron), |it| (it.layer, it.neuron));
                    found.map_or(0.0, |at| own[at].value)
                };
                scores.extend(fit.score(fit.evidence(value_of)).map(|score| (method.method_id, score)));
            }
        }
    }
    Ok(())
}

/// Empty unless the tag is defined by calls.
fn callers(fit: &Fit, calls: &[CallRow]) -> FxHashSet<MethodId> {
    let Some(Property::Calls(targets)) = &fit.exact else { return FxHashSet::default() };
    let patterns = CallPatterns::new(targets);
    calls.iter().filter(|call| patterns.matches(call)).filter_map(|call| call.method_id).collect()
}

/// Whether a method has the tag, if the definition settles that.
fn verdict(fit: &Fit, method: &MethodRow, callers: &FxHashSet<MethodId>) -> Option<bool> {
    let MethodRow { name, annotations, complexity, body_hash, .. } = method;
    if let Some(property) = &fit.exact {
        let traits = Traits { name, annotations, complexity: *complexity, body_hash: *body_hash };
        return (callers.contains(&method.method_id) || property.holds(&traits)).then_some(true);
    }
    let key = listing_key(&method.type_name, &method.signature);
    if fit.excluded.contains(&key) { Some(false) } else { fit.listed.contains(&key).then_some(true) }
}
