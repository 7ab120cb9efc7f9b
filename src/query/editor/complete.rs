//! Completion: the resolver says what can be written at a cursor, and a ranker puts that in order.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::language::{LanguageModels, Ranker};
use super::ranking::Scene;
use super::suggestion::{Details, Suggestion};
use super::workspace::Workspace;
use crate::complete::buffer::{Buffers, Focus, offset_of};
use crate::complete::context::{RECEIVER_NAME, hash};
use crate::complete::matches_prefix;
use crate::complete::merge::type_key;
use crate::complete::model::RankerModel;
use crate::complete::sites::{Key, Neighbourhood};
use crate::derived::completion::SiteIndex;
use crate::error::{Error, Result, contain_panic};
use crate::facts::{FilePath, Text};
use crate::java::unify_line_endings;
use crate::resolve::{self, Expects, Offer, Offers, Overload, Receiver, Wanted, looks_like_type, simple_name};

/// So many of the types that the file does not use yet are looked up.
const OTHER_TYPES: usize = 24;
/// With fewer letters in lower case, a variable or a call is what is meant.
const MIN_LOWER_CASE_TYPE: usize = 4;
/// Names are guessed from this many sites on each side of the file.
const GUESS_REACH: usize = 400;

/// An unsaved buffer, whose lines end with `\n`, and a cursor in it.
#[derive(Clone, Copy)]
pub struct Buffer<'b> {
    pub file: &'b FilePath,
    pub text: &'b str,
    pub offset: usize,
}

/// What is suggested.
#[derive(Debug, Clone, Copy, Default, PartialEq, serde::Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Kinds {
    /// All once a letter is typed. Before that, calls come first, and without a dot they come alone.
    #[default]
    Auto,
    /// Calls, variables, fields, constants and types.
    All,
    /// Calls alone.
    Calls,
}

/// How suggestions are chosen.
#[derive(Clone, Copy)]
pub struct Choice {
    /// Only the learned one suggests more than calls.
    pub ranker: Ranker,
    pub kinds: Kinds,
    pub limit: usize,
}

impl Choice {
    pub fn learned(kinds: Kinds, limit: usize) -> Self {
        Self { ranker: Ranker::Learned, kinds, limit }
    }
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
        choice: Choice,
    ) -> Result<Vec<Answer>> {
        let text = unify_line_endings(text.trim_start_matches('\u{FEFF}'));
        let Some(offset) = offset_of(&text, line, col) else { return Ok(Vec::new()) };
        let suggestions = self.complete(Buffer { file, text: &text, offset }, choice)?.into_iter();
        suggestions.map(|suggestion| Ok(Answer { details: self.workspace.details(&suggestion)?, suggestion })).collect()
    }

    /// One suggestion for each name, best first. The buffer replaces its file's indexed version. Deep
    /// syntax needs a stack of [`crate::runtime::STACK_BYTES`].
    pub fn complete(&mut self, buffer: Buffer, Choice { ranker, kinds, limit }: Choice) -> Result<Vec<Suggestion>> {
        let model = self.model.clone();
        let language = self.language.clone();
        let kinds = if ranker == Ranker::Learned { kinds } else { Kinds::Calls };
        let suggestions = self.with_scene(buffer, kinds, |scene| {
            if ranker == Ranker::Learned {
                return Ok(scene.learned(&model, kinds == Kinds::Auto && scene.focus.prefix.is_empty(), limit));
            }
            let names = scene.offers.methods.iter().map(|offer| offer.name).collect_vec();
            Ok(scene.by_scores(&language.score(ranker, scene.focus, &names)?, limit))
        })?;
        suggestions.unwrap_or(Ok(Vec::new()))
    }

    /// Those of the method whose name starts at the cursor.
    pub fn overloads(&mut self, buffer: Buffer, name: &str) -> Result<Vec<Overload>> {
        Ok(self.with_scene(buffer, Kinds::Calls, |scene| (scene.offers.overloads)(name))?.unwrap_or_default())
    }

    /// Those of a class, `this` or `super`, for the creation or the call that starts at the cursor.
    pub fn constructors(&mut self, buffer: Buffer, name: &str) -> Result<Vec<Overload>> {
        Ok(self.with_scene(buffer, Kinds::Calls, |scene| (scene.offers.constructors)(name))?.unwrap_or_default())
    }

    /// What the paper's rankers are told: the method's name and its calls so far, and the candidates.
    pub fn sequence_and_candidates(&mut self, buffer: Buffer) -> Result<Option<[Vec<Text>; 2]>> {
        self.with_scene(buffer, Kinds::Calls, |Scene { focus, offers, .. }| {
            [focus.situation.member.sequence(), offers.methods.iter().map(|offer| offer.name.into()).collect()]
        })
    }

    /// `None` where no name can be written.
    pub fn with_scene<T>(
        &mut self,
        buffer: Buffer,
        kinds: Kinds,
        consume: impl FnOnce(&Scene) -> T,
    ) -> Result<Option<T>> {
        self.workspace.check_size(buffer.file, buffer.text)?;
        let attempt = contain_panic(|| match self.buffers.focus(buffer.file, buffer.text, buffer.offset) {
            Some(focus) => self.at_focus(&focus, kinds, consume),
            None => Ok(None),
        });
        if attempt.is_err() {
            self.buffers = Buffers::new(self.workspace.extractor(), self.workspace.dialects().clone());
        }
        attempt.map_err(Error::new)?
    }

    fn at_focus<T>(&self, focus: &Focus, kinds: Kinds, consume: impl FnOnce(&Scene) -> T) -> Result<Option<T>> {
        let is_qualified = focus.situation.receiver != 0;
        let is_blank = focus.prefix.is_empty() && !is_qualified && focus.cursor.expects == Expects::Anything;
        let only_calls = kinds == Kinds::Calls || kinds == Kinds::Auto && is_blank;
        let has_name = |name: &str| matches_prefix(name, &focus.prefix);
        let (used_types, other_types) =
            if only_calls || is_qualified { Default::default() } else { (used_types(focus), self.other_types(focus)) };
        let wanted = Wanted { has_name: &has_name, only_calls, used_types: &used_types, other_types: &other_types };

        let sites = &*self.sites;
        let project = &sites.around(&focus.unit.file);
        self.workspace.with_world(&focus.unit, |world| {
            resolve::offer(world, &focus.unit, &focus.code, focus.cursor, &wanted, |offers| {
                let owner = offers.receiver_type.clone();
                let mut offers: Offers = offers;
                let guesses = guesses(focus, &offers, project, sites).filter(|name| has_name(name));
                offers.methods.extend(guesses.map(|name| Offer::guessed(name, &owner)));
                consume(&Scene { focus, offers: &offers, project, sites })
            })
        })
    }

    /// The likeliest of those in the index and in the libraries that match what is typed.
    fn other_types(&self, focus: &Focus) -> Vec<&str> {
        let prefix = focus.prefix.as_str();
        if prefix.is_empty() && focus.cursor.expects == Expects::Creation {
            return self.sites.names.often_created().iter().map(Text::as_str).collect();
        }
        let may_be_value = focus.cursor.expects == Expects::Anything && !prefix.starts_with(char::is_uppercase);
        if prefix.is_empty() || may_be_value && prefix.len() < MIN_LOWER_CASE_TYPE {
            return Vec::new();
        }
        let usage = self.sites.names.usage_around(&focus.unit.file);
        let merit = |name: &&str| {
            let [everywhere, nearby] = usage(type_key(&name.replace('$', ".")));
            let simple = simple_name(name);
            let is_beside = crate::facts::qualifier(name) == focus.unit.outline.package;
            let merit = (1.0 + everywhere as f32).ln()
                + 2.0 * (1.0 + nearby as f32).ln()
                + 2.0 * f32::from(is_beside)
                + f32::from(simple.starts_with(prefix))
                + 4.0 * prefix.len() as f32 / simple.len() as f32;
            (1000.0 * merit) as u32
        };
        let matching = self.sites.names.types().matching(prefix).chain(self.workspace.library_types().matching(prefix));
        let scored = matching.map(|name| (Reverse(merit(&name)), name));
        scored.k_smallest(OTHER_TYPES).map(|(_, name)| name).collect()
    }
}

fn used_types(focus: &Focus) -> Vec<&str> {
    let names = focus.others.iter().flat_map(|member| &member.names).chain(&focus.situation.member.names);
    let mut seen = FxHashSet::default();
    let unqualified = names.filter(|name| name.receiver == 0 && !name.is_declaration && seen.insert(name.hash));
    unqualified.map(|name| name.name.as_str()).filter(|name| looks_like_type(name)).collect()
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
