//! Fits tags, and says where their methods are.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::probe::{MIN_CLASS, deal_files};
use super::{Absentees, Method, Snapshot};
use crate::error::{Error, IoContext, Result};
use crate::facts::{Text, fingerprint};
use crate::neurons::property::Property;
use crate::neurons::tags::{Detector, Fit, Goal, Quality, Regression, Tag};
use crate::store::TagFolder;
use crate::store::tables::{FileRow, TagRow};

const MIN_EXAMPLES: usize = 3;
/// A tag is fitted to at most this many methods without the property, and with it.
const MAX_CLASSES: [usize; 2] = [20_000, 5000];
const FOLDS: usize = 5;
/// A counterexample counts as this share of all the unlabelled methods, divided by the number of examples.
const COUNTEREXAMPLE_SHARE: usize = 4;

#[derive(Debug, Serialize)]
pub struct Tagged {
    /// Highest score first.
    pub methods: Vec<TaggedMethod>,
    /// Those with most tagged methods first.
    pub repos: Vec<Rollup>,
    pub packages: Vec<Rollup>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TaggedMethod {
    pub score: f32,
    #[serde(flatten)]
    pub method: Method,
}

#[derive(Debug, Serialize)]
pub struct Rollup {
    pub repo: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<Text>,
    pub tagged: usize,
    pub methods: usize,
}

impl Snapshot {
    pub fn tag_folder(&self) -> Result<TagFolder> {
        self.store.tag_folder(&self.manifest.settings, &self.pipeline()?).ok_or_else(|| {
            Error::usage("an index in a bucket has no folder for tag files")
                .hint("name one with `dendra index --tags DIR`")
        })
    }

    /// The network that a tag was last fitted to, if there still is one of that name.
    pub fn network_of<'t>(&self, tag: &'t Tag) -> Option<&'t str> {
        let models = &self.manifest.models;
        let fit = tag.fits().find(|fit| models.suit(fit));
        let fit = fit.or_else(|| tag.fits().find(|fit| models.networks.contains_key(&fit.network)));
        fit.map(|fit| fit.network.as_str())
    }

    /// Fits a saved tag to this snapshot's network. It keeps its fits for other models.
    pub fn refit_tag(&self, tag: &Tag, network: Option<&str>, absentees: &mut Absentees) -> Result<Tag> {
        let network = network.or(self.network_of(tag));
        let mut refitted = self.fit_tag(tag.definition.clone(), tag.balanced, network, absentees)?;
        refitted.add_fits_of(tag.clone());
        Ok(refitted)
    }

    /// Fits to all the methods, and measures by cross-validation how a fit does on those that it has not seen.
    pub fn fit_tag(
        &self,
        mut definition: Property,
        balanced: bool,
        network: Option<&str>,
        absentees: &mut Absentees,
    ) -> Result<Tag> {
        let network = self.network_name(network)?;
        let all = self.subjects()?;
        let mut least = MIN_CLASS;
        let mut counterexamples = Vec::new();
        if let Property::Examples { like, unlike } = &mut definition {
            // A name outlasts a line number.
            for name in like.iter_mut().chain(unlike.iter_mut()) {
                let Ok(method) = self.method(name) else { continue };
                let full = format!("{method:#}");
                if self.method(&full).is_ok() {
                    *name = full;
                }
            }
            let ids: Vec<_> = unlike.iter().filter_map(|name| self.indexed_id(name).ok()).collect();
            least = MIN_EXAMPLES;
            counterexamples = all.iter().filter(|subject| ids.contains(&subject.id)).collect();
        }
        let classes = self.classes(&all, &definition, false, least, absentees)?;
        let [negatives, positives] =
            [0, 1].map(|class| &classes[class][..classes[class].len().min(MAX_CLASSES[class])]);
        let repeats = (negatives.len() / (COUNTEREXAMPLE_SHARE * positives.len())).max(1);
        let methods = [positives, negatives, &counterexamples.repeat(repeats)].concat();
        let labels = (0..methods.len()).map(|at| at < positives.len()).collect_vec();
        let sampled = |class: usize, drawn: usize| drawn as f32 / classes[class].len() as f32;
        let negative_weight = sampled(1, positives.len()) / sampled(0, negatives.len());
        let (goal, folds) = match (&definition, balanced) {
            (Property::Examples { .. }, _) => {
                (Goal::Likeness, (0..methods.len()).map(|at| at % FOLDS.min(positives.len())).collect())
            }
            (_, true) => (Goal::Balance, deal_files(&methods, &labels, FOLDS)),
            (_, false) => (Goal::F1 { negative_weight }, deal_files(&methods, &labels, FOLDS)),
        };

        let (neurons, observed) = self.observe(network, &methods, labels)?;
        let validate = |fold: usize| {
            let seen = folds.iter().map(|&own| own != fold).collect_vec();
            let unseen = (0..methods.len()).map(|at| !seen[at] && at < positives.len() + negatives.len()).collect_vec();
            Regression::fit(&observed, &seen, goal).tagged(&observed, &unseen)
        };
        let [wrong, right] =
            (0..FOLDS).into_par_iter().map(validate).reduce(|| [0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
        let Regression { bias, terms } = Regression::fit(&observed, &vec![true; methods.len()], goal);
        if terms.is_empty() {
            return Err(Error::not_found(format!("{definition}: no neuron of `{network}` speaks for it"))
                .hint("give other methods"));
        }
        let rounded = |value: f32| format!("{value:.3e}").parse().unwrap_or(value);
        let detector = |(neuron, weight, full_at): (usize, f32, f32)| {
            let super::Neuron { layer, neuron, name, .. } = &neurons[neuron];
            let name = name.as_ref().map(Text::to_string);
            Detector {
                layer: *layer as u16,
                neuron: *neuron as u32,
                name,
                weight: rounded(weight),
                full_at: rounded(full_at),
            }
        };
        let held_out = Quality {
            precision: rounded(right as f32 / (right as f32 + wrong as f32 * negative_weight).max(1.0)),
            recall: rounded(right as f32 / positives.len() as f32),
            positives: classes[1].len(),
        };
        let model = self.manifest.models.networks[network].fingerprint().into();
        let fit = Fit {
            network: network.into(),
            model,
            bias: rounded(bias),
            neurons: terms.into_iter().map(detector).collect(),
        };
        let fitted_to = Some(definition_hash(&definition, balanced)?);
        Ok(Tag { balanced, definition, fitted_to, held_out: Some(held_out), fit: Some(fit), other_fits: Vec::new() })
    }

    /// How many methods have each tag of the snapshot.
    pub fn tag_counts(&self) -> Result<BTreeMap<String, usize>> {
        let counts = self.scan(&["tag"], |row: TagRow| Some(row.tag))?.into_iter().counts();
        Ok(self.manifest.tags.keys().map(|tag| (tag.clone(), counts.get(tag.as_str()).copied().unwrap_or(0))).collect())
    }

    pub fn tagged(&self, tag: &str) -> Result<Tagged> {
        let (mut methods, mut packages) = (Vec::new(), BTreeMap::<(Text, Text), [usize; 2]>::new());
        for shard in self.shards().into_iter().map(Some) {
            let (files, tags) =
                (self.rows::<FileRow>(shard, &["path", "package"])?, self.rows::<TagRow>(shard, TagRow::COLUMNS)?);
            let scores: FxHashMap<_, _> =
                tags.iter().filter(|it| it.tag == tag).map(|it| (it.method_id, it.score)).collect();
            for row in self.method_rows(shard)?.iter() {
                let (file, score) =
                    (&files[files.partition_point(|file| file.path < row.path)], scores.get(&row.method_id));
                let [tagged, all] = packages.entry((row.repo.clone(), file.package.clone())).or_default();
                (*tagged, *all) = (*tagged + usize::from(score.is_some()), *all + 1);
                methods.extend(score.map(|&score| TaggedMethod { score, method: row.into() }));
            }
        }
        methods.sort_by(|a, b| b.score.total_cmp(&a.score));
        let rollup = |((repo, package), [tagged, methods]): (_, [usize; 2])| Rollup {
            repo,
            package: Some(package),
            tagged,
            methods,
        };
        let mut packages = packages.into_iter().map(rollup).collect_vec();
        let total = |same: &[Rollup]| Rollup {
            repo: same[0].repo.clone(),
            package: None,
            tagged: same.iter().map(|it| it.tagged).sum(),
            methods: same.iter().map(|it| it.methods).sum(),
        };
        let mut repos = packages.chunk_by(|a, b| a.repo == b.repo).map(total).collect_vec();
        packages.retain(|it| it.tagged > 0);
        [&mut repos, &mut packages]
            .into_iter()
            .for_each(|rollups| rollups.sort_by_key(|it| std::cmp::Reverse(it.tagged)));
        Ok(Tagged { methods, repos, packages })
    }
}

/// The same in every clone, wherever a file of labels lies.
fn definition_hash(definition: &Property, balanced: bool) -> Result<String> {
    let hash = match definition {
        Property::Labels(file) => fingerprint(&(balanced, std::fs::read(file).doing("read", file)?)),
        other => fingerprint(&(balanced, other)),
    };
    Ok(format!("{hash:016x}"))
}
