//! Fits a tag to a snapshot.

use super::{to_neurons, to_structure};
use crate::error::{IoContext, Result};
use crate::facts::fingerprint;
use crate::models::labels::Absentees;
use crate::neurons::property::Property;
use crate::neurons::tags::{Fit, Tag};
use crate::tables::read::Snapshot;

pub(super) const MIN_EXAMPLES: usize = 3;

/// The network that a tag was last fitted to, if there still is one of that name.
pub fn network_of<'t>(snapshot: &Snapshot, tag: &'t Tag) -> Option<&'t str> {
    let models = &snapshot.manifest.models;
    let fit = tag.fits().find(|fit| models.suit(fit));
    let fit = fit.or_else(|| tag.fits().find(|fit| models.networks.contains_key(&fit.network)));
    fit.map(|fit| fit.network.as_str())
}

/// Fits a saved tag to this snapshot's network. It keeps its fits for other models.
pub fn refit_tag(snapshot: &Snapshot, tag: &Tag, network: Option<&str>, absentees: &mut Absentees) -> Result<Tag> {
    let network = network.or(network_of(snapshot, tag));
    let mut refitted = fit_tag(snapshot, tag.definition.clone(), tag.balanced, network, absentees)?;
    refitted.add_fits_of(tag.clone());
    Ok(refitted)
}

/// Examples are fitted by their structure where the index has a behaviour network, and anything else by neurons.
pub fn fit_tag(
    snapshot: &Snapshot,
    mut definition: Property,
    balanced: bool,
    network: Option<&str>,
    absentees: &mut Absentees,
) -> Result<Tag> {
    let models = &snapshot.manifest.models;
    let for_examples = models.behaviour_network().filter(|_| matches!(definition, Property::Examples { .. }));
    let network = snapshot.network_name(network.or(for_examples))?;
    let (fit, quality) = match &mut definition {
        Property::Examples { like, unlike } if models.networks[network].reads_structure() => {
            to_structure::fit(snapshot, like, unlike, absentees)?
        }
        other => to_neurons::fit(snapshot, other, balanced, network, absentees)?,
    };
    Ok(Tag {
        balanced,
        fitted_to: Some(definition_hash(&definition, balanced)?),
        definition,
        held_out: Some(quality),
        fit: Some(Fit { network: network.into(), ..fit }),
        other_fits: Vec::new(),
    })
}

/// To four digits, which keeps a tag's file readable.
pub(super) fn rounded(value: f32) -> f32 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

/// The same in every clone, wherever a file of labels lies.
fn definition_hash(definition: &Property, balanced: bool) -> Result<String> {
    let hash = match definition {
        Property::Labels(file) => fingerprint(&(balanced, std::fs::read(file).doing("read", file)?)),
        other => fingerprint(&(balanced, other)),
    };
    Ok(format!("{hash:016x}"))
}
