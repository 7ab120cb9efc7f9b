//! Fits a tag to what the structures of its examples share.

use itertools::Itertools;

use super::examples::{Passage, census};
use super::fit::{MIN_EXAMPLES, rounded};
use crate::error::{Error, Result};
use crate::models::labels::Absentees;
use crate::neurons::pattern::{self, Example, Examples, FeatureName, Fitted, Pattern};
use crate::neurons::tags::{Fit, Quality, listing_key};
use crate::tables::read::Snapshot;

/// Also gives the examples names that last.
pub fn fit(
    snapshot: &Snapshot,
    like: &mut [String],
    unlike: &mut [String],
    absentees: &mut Absentees,
) -> Result<(Fit, Quality)> {
    let (unlike, unlike_examples): (Vec<_>, Vec<_>) = find_all(snapshot, unlike, absentees)?.into_iter().unzip();
    let mut found = find_all(snapshot, like, absentees)?;
    found.retain(|(passage, _)| unlike.iter().all(|other: &Passage| other.method != passage.method));
    let key = |passage: &Passage| listing_key(&passage.method.type_name, &passage.method.signature);
    let listed = found.iter().map(|(passage, _)| key(passage)).collect();
    let skipped = found.iter().map(|it| &it.0).chain(&unlike).filter_map(|it| it.method.method_id).collect_vec();

    // A range of lines says what matters, so one is enough. Whole methods say that by what they share.
    let distinct = found.into_iter().unique_by(|(passage, _)| (passage.source.clone(), passage.lines.clone()));
    let (like, like_examples): (Vec<Passage>, Vec<Example>) = distinct.unzip();
    if like.len() < MIN_EXAMPLES && like.iter().all(|passage| passage.lines.is_none()) {
        return Err(Error::not_found(format!("too few examples: there are only {} distinct ones", like.len()))
            .hint(format!("give {MIN_EXAMPLES} methods, or a range of lines such as File.java:12-18")));
    }

    let examples = Examples { like: like_examples, unlike: unlike_examples };
    let (census, share) = census(snapshot, &examples, &skipped)?;
    let Fitted { weights, bias, precision, recall } = examples.fit(&census, share);
    let weight_in = |example: &Example| -> f32 {
        weights.list.iter().filter(|(feature, _)| example.features.contains(feature)).map(|it| it.1).sum()
    };
    let merit = |example: &Example| weight_in(example) / (example.items as f32).powf(0.05);
    let clearest = like.iter().zip(&examples.like).max_by(|a, b| merit(a.1).total_cmp(&merit(b.1)));
    let Some((clearest, _)) = clearest.filter(|(_, example)| weight_in(example) > 0.0) else {
        return Err(Error::not_found("the examples share nothing with each other and with the rest of the code")
            .hint("give other examples"));
    };
    let pattern = Pattern {
        skeleton: clearest.skeleton(&weights),
        weights: weights.list.iter().map(|&(feature, weight)| (FeatureName(feature), rounded(weight))).collect(),
    };
    let fit = Fit {
        model: pattern::MODEL.into(),
        bias: rounded(bias),
        listed,
        excluded: unlike.iter().map(key).collect(),
        pattern: Some(pattern),
        ..Fit::default()
    };
    Ok((fit, Quality { precision: rounded(precision), recall: rounded(recall), positives: like.len() }))
}

fn find_all(snapshot: &Snapshot, names: &mut [String], absentees: &mut Absentees) -> Result<Vec<(Passage, Example)>> {
    let mut found = Vec::new();
    for name in names {
        let read = Passage::find(snapshot, name).and_then(|passage| Ok((passage.example()?, passage)));
        let Some((example, passage)) = absentees.admit(read)? else { continue };
        if let Some(lasting) = passage.lasting_name(snapshot) {
            *name = lasting;
        }
        found.push((passage, example));
    }
    Ok(found)
}
