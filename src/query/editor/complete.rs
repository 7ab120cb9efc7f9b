//! Call completion: the resolver says what can be called at a cursor, and a ranker puts that in order.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::language::{LanguageModels, Ranker};
use super::workspace::{Details, Suggestion, Workspace};
use crate::complete::buffer::{Buffers, Focus, offset_of};
use crate::complete::context::{RECEIVER_NAME, hash};
use crate::complete::features;
use crate::complete::matches_prefix;
use crate::complete::model::RankerModel;
use crate::complete::sites::{Key, Neighbourhood};
use crate::derived::completion::SiteIndex;
use crate::embed::matrix::Matrix;
use crate::error::{Error, Result, contain_panic};
use crate::facts::{FilePath, Text};
use crate::java::unify_line_endings;
use crate::resolve::{self, Offer, Offers, Receiver};

/// Names are guessed from this many sites on each side of the file.
const GUESS_REACH: usize = 400;

/// An unsaved buffer, whose lines end with `\n`, and a cursor in it.
#[derive(Clone, Copy)]
pub struct Buffer<'b> {
    pub file: &'b FilePath,
    pub text: &'b str,
    pub offset: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Answer {
    #[serde(flatten)]
    pub suggestion: Suggestion,
    #[serde(flatten)]
    pub details: Details,
}

/// Answers one request at a time, and keeps what the next one will need again.
pub struct Completer {
    pub workspace: Arc<Workspace>,
    /// The calls that the learned ranker counts. By default, the snapshot's own.
    pub sites: Arc<SiteIndex>,
    pub model: Arc<RankerModel>,
    /// For the paper's rankers. By default, they count the snapshot's calls too.
    pub language: Arc<LanguageModels>,
    buffers: Buffers,
}

impl Completer {
    pub fn new(workspace: Arc<Workspace>, sites: Arc<SiteIndex>, model: Arc<RankerModel>) -> Self {
        let language = LanguageModels::new(Some(workspace.snapshot.clone()), true).into();
        Self {
            buffers: Buffers::new(workspace.extractor(), workspace.dialects().clone()),
            workspace,
            sites,
            model,
            language,
        }
    }

    /// Does ahead of time what the first request in a buffer would have to.
    pub fn prepare(&mut self, file: &FilePath, text: &str) {
        let unit = self.buffers.prepare(file, text);
        self.workspace.load_imports(&unit);
    }

    /// As [`Self::complete`], for text as it was saved, and a line and a column that start at 1.
    pub fn answer(
        &mut self,
        file: &FilePath,
        text: &str,
        [line, col]: [usize; 2],
        ranker: Ranker,
        limit: usize,
    ) -> Result<Vec<Answer>> {
        let text = unify_line_endings(text.trim_start_matches('\u{FEFF}'));
        let Some(offset) = offset_of(&text, line, col) else { return Ok(Vec::new()) };
        let suggestions = self.complete(Buffer { file, text: &text, offset }, ranker, limit)?.into_iter();
        suggestions.map(|suggestion| Ok(Answer { details: self.workspace.details(&suggestion)?, suggestion })).collect()
    }

    /// One suggestion for each name, best first. The buffer replaces its file's indexed version. Deep
    /// syntax needs a stack of [`crate::runtime::STACK_BYTES`].
    pub fn complete(&mut self, buffer: Buffer, ranker: Ranker, limit: usize) -> Result<Vec<Suggestion>> {
        let model = self.model.clone();
        let language = self.language.clone();
        let sites = self.sites.clone();
        let suggestions = self.with_offers(buffer, |focus, offers, project| {
            let names = offers.methods.iter().map(|offer| offer.name).collect_vec();
            let (scores, examples) = match ranker {
                Ranker::Learned => {
                    let (features, examples) = features::describe(focus, offers, project, &model.prior);
                    (model.score(&features), examples)
                }
                _ => (language.score(ranker, focus, &names)?, vec![None; names.len()]),
            };
            let order = |&a: &usize, &b: &usize| scores[b].total_cmp(&scores[a]).then(names[a].cmp(names[b]));
            let suggest = |at: usize| Suggestion {
                name: names[at].into(),
                score: scores[at],
                is_guess: offers.methods[at].is_guess(),
                overloads: (offers.overloads)(names[at]),
                example: examples[at].map(|place| sites.locate(place)),
            };
            Ok((0..names.len()).k_smallest_by(limit, order).map(suggest).collect())
        })?;
        suggestions.unwrap_or(Ok(Vec::new()))
    }

    /// The candidates' names, and all that the learned ranker is told of them.
    pub fn describe(
        &mut self,
        buffer: Buffer,
        prior: &crate::complete::prior::Prior,
    ) -> Result<Option<(Vec<Text>, Matrix)>> {
        self.with_offers(buffer, |focus, offers, project| {
            (
                offers.methods.iter().map(|offer| offer.name.into()).collect(),
                features::describe(focus, offers, project, prior).0,
            )
        })
    }

    /// What the paper's rankers are told: the method's name and its calls so far, and the candidates.
    pub fn sequence_and_candidates(&mut self, buffer: Buffer) -> Result<Option<[Vec<Text>; 2]>> {
        self.with_offers(buffer, |focus, offers, _| {
            [focus.situation.member.sequence(), offers.methods.iter().map(|offer| offer.name.into()).collect()]
        })
    }

    /// `None` where no call can be written.
    fn with_offers<T>(
        &mut self,
        buffer: Buffer,
        consume: impl FnOnce(&Focus, &Offers, &Neighbourhood) -> T,
    ) -> Result<Option<T>> {
        self.workspace.check_size(buffer.file, buffer.text)?;
        let attempt = contain_panic(|| {
            let Some(focus) = self.buffers.focus(buffer.file, buffer.text, buffer.offset) else { return Ok(None) };
            let project = self.sites.around(buffer.file);
            let is_wanted = |name: &str| matches_prefix(name, &focus.prefix);
            self.workspace.with_world(&focus.unit, |world| {
                resolve::offer(world, &focus.unit, &focus.code, focus.cursor, &is_wanted, |offers| {
                    let owner = offers.receiver_type.clone();
                    let mut offers = offers;
                    let guesses = guesses(&focus, &offers, &project, &self.sites).filter(|name| is_wanted(name));
                    let methods = offers
                        .methods
                        .iter()
                        .cloned()
                        .chain(guesses.map(|name| Offer::guessed(name, &owner)))
                        .collect();
                    let offers = Offers {
                        methods,
                        receiver_type: std::mem::take(&mut offers.receiver_type),
                        imported_unseen: Vec::new(),
                        ..offers
                    };
                    consume(&focus, &offers, &project)
                })
            })
        });
        if attempt.is_err() {
            self.buffers = Buffers::new(self.workspace.extractor(), self.workspace.dialects().clone());
        }
        attempt.map_err(Error::new)?
    }
}

/// Where a type is missing: the names that the file and the project call on such a receiver.
fn guesses<'g>(
    focus: &'g Focus,
    offers: &Offers<'g>,
    project: &Neighbourhood,
    sites: &'g SiteIndex,
) -> impl Iterator<Item = &'g str> + use<'g> {
    let situation = &focus.situation;
    let mut names = offers.imported_unseen.clone();
    if offers.is_incomplete {
        let receiver = situation.context.slots[RECEIVER_NAME];
        let in_file = focus.others.iter().flat_map(|member| &member.calls).chain(&situation.member.calls);
        names.extend(
            in_file.filter(|call| call.context.slots[RECEIVER_NAME] == receiver).map(|call| call.name.as_str()),
        );
        let is_typeless = offers.receiver != Receiver::None && offers.receiver_type.is_empty();
        let keys =
            [Some(Key::Unresolved(hash(&offers.receiver_type))), is_typeless.then_some(Key::OnReceiver(receiver))];
        let mut hashes = FxHashSet::default();
        for key in keys.into_iter().flatten() {
            project.visit(key, GUESS_REACH, |site, _| {
                if (site.context.slots[RECEIVER_NAME] == 0) == (receiver == 0) {
                    hashes.insert(site.name);
                }
            });
        }
        names.extend(hashes.into_iter().filter_map(|name| sites.name(name)));
    }
    let mut declared = FxHashSet::default();
    if !names.is_empty() {
        declared.extend(offers.methods.iter().map(|offer| offer.name));
    }
    names.into_iter().sorted_unstable().dedup().filter(move |name| !declared.contains(name))
}
