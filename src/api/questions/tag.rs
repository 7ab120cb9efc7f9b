//! `tag`: the methods that have one.

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::{Printout, line_list, located};
use crate::api::question::{Lane, Question};
use crate::api::words::{count, percent};
use crate::error::{Error, Result};
use crate::models::tags::TagFolder;
use crate::neurons::property::Property;
use crate::neurons::tags::Tag;
use crate::query::neurons::tagged::{self, Match, Scored};
use crate::query::{Page, Rollup, Snapshot, TaggedMethod};

/// With fewer examples, the estimate of a pattern's precision has not been tested.
const TESTED_EXAMPLES: usize = 3;
const SCORE_BINS: usize = 10;

paged! {
    /// List the methods that have a tag: those known to have it, then the inferred, highest score first.
    pub struct Tagged {
        /// The tag's name.
        pub tag: String,
        /// List only the methods for which the tag is inferred.
        #[serde(default)]
        pub inferred: bool,
    }
    command prints 10
}

#[derive(Serialize, JsonSchema)]
pub struct TaggedMethods {
    /// How many methods have it.
    pub count: usize,
    /// How many of those are known to. The others are inferred.
    pub known: usize,
    #[serde(flatten)]
    pub page: Page<Match>,
    /// Null if the tag's file cannot be read here.
    pub definition: Option<String>,
    /// How far the inferred methods can be trusted, in words.
    pub quality: Option<String>,
    /// The code that its examples share, with `…` for what varies.
    pub skeleton: Option<String>,
    /// Those with most tagged methods first.
    pub repos: Vec<Rollup>,
    pub packages: Vec<Rollup>,
    /// How many inferred methods there are in each tenth of the scores from 0.5 to 1.
    pub scores: [usize; SCORE_BINS],
}

impl Question for Tagged {
    type Answer = TaggedMethods;
    const NAME: &str = "tag";
    const LANE: Lane = Lane::Scan;

    fn answer(&self, context: &Context) -> Result<TaggedMethods> {
        let snapshot = context.snapshot();
        let fit = snapshot.manifest.tags.get(&self.tag);
        // A command has the tag's file, and says why it has no rows.
        if context.is_server() && fit.is_none() {
            return Err(Error::not_found(format!("there is no tag `{}`", self.tag)));
        }
        let window = context.window(self.offset, self.limit)?;
        let tagged::Tagged { methods, repos, packages } = tagged::methods_with(snapshot, &self.tag)?;
        let count = methods.len();
        let known = methods.iter().filter(|method| method.known).count();
        let scores = histogram(&methods);
        let Page { results, next_offset } = window.of(methods.into_iter().filter(|it| !self.inferred || !it.known));
        let file = indexed_file(snapshot, &self.tag);
        Ok(TaggedMethods {
            count,
            known,
            page: Page { results: tagged::explain(snapshot, &self.tag, &results)?, next_offset },
            definition: file.as_ref().map(|tag| tag.definition.to_string()),
            quality: file.as_ref().and_then(quality),
            skeleton: fit.and_then(|fit| Some(fit.pattern.as_ref()?.skeleton.clone())),
            repos,
            packages,
            scores,
        })
    }

    fn print(&self, answer: &TaggedMethods, out: &mut Printout) {
        let TaggedMethods { count: all, known, .. } = *answer;
        out.line(format!("{} have it, {known} known and {} inferred:", count(all, "method"), all - known));
        for Rollup { repo, package, tagged, methods } in
            answer.repos.iter().chain(answer.packages.iter().take(self.limit))
        {
            let share = percent(*tagged as f64 / *methods as f64);
            let package = package.as_ref().map_or(String::new(), |package| format!("  {package}"));
            out.line(format!("{tagged:>7} of {methods:<7} {share:>6}  {repo}{package}"));
        }
        out.line("");
        for Match { tagged, source, lines } in &answer.page.results {
            out.line(format!("{:>7}  {}", standing(tagged), located(&tagged.method)));
            if !tagged.known {
                out.excerpt(&tagged.method, source, lines);
            }
        }
    }

    fn print_briefly(&self, answer: &TaggedMethods, out: &mut Printout) {
        if let Some(quality) = &answer.quality {
            out.line(quality);
        }
        out.page(&answer.page, |out, Match { tagged, lines, .. }| {
            format!("{} {}{}", standing(tagged), out.place(&tagged.method), line_list(lines))
        });
    }
}

fn standing(tagged: &TaggedMethod) -> String {
    // Rounding must not make an inferred method look certain.
    if tagged.known { "known".into() } else { format!("{:.3}", tagged.score.min(0.999)) }
}

fn histogram(methods: &[Scored]) -> [usize; SCORE_BINS] {
    let mut counts = [0; SCORE_BINS];
    for method in methods.iter().filter(|method| !method.known) {
        let bin = ((method.score - 0.5) * 2.0 * SCORE_BINS as f32) as usize;
        counts[bin.min(SCORE_BINS - 1)] += 1;
    }
    counts
}

/// A tag's file with the snapshot's fit as its main one, unless the file has changed since or is on another machine.
pub fn indexed_file(snapshot: &Snapshot, name: &str) -> Option<Tag> {
    let mut tag = TagFolder::of_snapshot(snapshot).ok()?.read(name).ok()?;
    let indexed = snapshot.manifest.tags.get(name)?;
    tag.prefer(|fit| snapshot.manifest.models.suit(fit));
    let is_same = |fit: &crate::neurons::tags::Fit| fit == indexed;
    (tag.fit.as_ref().is_some_and(is_same) || tag.fit_for_index(|_| true).as_ref().is_some_and(is_same)).then_some(tag)
}

/// What can be said of the main fit's precision and recall.
pub fn quality(tag: &Tag) -> Option<String> {
    let held_out = tag.held_out?;
    let examples = held_out.positives;
    let found = (held_out.recall * 100.0).round();
    let has_pattern = tag.fit.as_ref()?.pattern.is_some();
    Some(match tag.definition {
        Property::Examples { .. } if has_pattern && examples < TESTED_EXAMPLES => {
            "So few examples say nothing of the precision. Read the matches, and add the right ones as examples.".into()
        }
        Property::Examples { .. } if has_pattern => {
            let estimate = (held_out.precision * 10.0).round() * 10.0;
            format!(
                "Roughly {estimate}% of the inferred methods should be right, and more of the best. That is an estimate \
                 from their scores, and can be 20 points off. Fits that leave an example out find {found}% of them."
            )
        }
        Property::Examples { .. } => {
            format!(
                "Examples alone do not tell this fit's precision. Fits that leave examples out find {found}% of them."
            )
        }
        _ => format!(
            "The inferred methods only resemble the known ones. Held out, the neurons alone have precision {} and recall \
             {} for the property, of {}.",
            percent(held_out.precision.into()),
            percent(held_out.recall.into()),
            count(examples, "distinct method")
        ),
    })
}
