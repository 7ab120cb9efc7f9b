//! The signs that a candidate was forgotten, and not left alone on purpose.

use itertools::Itertools;

use super::body::{Body, Role, Token};
use super::candidates::{Candidate, Gathered, main_word};
use super::edit::{Edit, EditSet, Hunk};
use super::model;
use crate::facts::{FilePath, folder_of, qualifier};
use crate::project::SourceRoot;

/// The model learns from twins that authors did edit, and those are mostly in files that they had open. So a near-copy
/// in main code gets at least this, wherever it is.
const NEAR_COPY_CONFIDENCE: f32 = 0.6;
/// An edit that adds or removes one of these changes the logic, and not only what is called.
const LOGIC: [&str; 24] = [
    "if",
    "else",
    "while",
    "try",
    "finally",
    "throw",
    "synchronized",
    "break",
    "continue",
    "&&",
    "||",
    "!",
    "==",
    "!=",
    "<=",
    ">=",
    "+",
    "-",
    "*",
    "/",
    "%",
    "&",
    "long",
    "true",
];

type Signal = (&'static str, f32);

pub struct Evidence<'c> {
    pub candidate: &'c Candidate,
    pub signals: Vec<Signal>,
    pub is_near_copy: bool,
}

impl Evidence<'_> {
    pub fn confidence(&self) -> f32 {
        model::confidence(&self.signals).max(if self.is_near_copy { NEAR_COPY_CONFIDENCE } else { 0.0 })
    }
}

/// One for each method, with the edit that suits it best.
pub fn weigh<'c>(set: &EditSet, gathered: &'c Gathered) -> Vec<Evidence<'c>> {
    let by_edit = gathered.candidates.iter().into_group_map_by(|it| it.edit.after.method_id);
    let by_method = gathered.candidates.iter().into_group_map_by(|it| it.method.method_id);
    let edits_with_key = set.edits.iter().counts_by(|edit| edit.key);
    let edits_with_hunk = set.edits.iter().flat_map(|edit| edit.hunks.iter().map(|hunk| hunk.key).unique()).counts();
    let mut all = Vec::new();
    for (id, matches) in by_method.into_iter().sorted_by_key(|(id, _)| *id) {
        let Some(&candidate) = matches.iter().min_by(|a, b| a.best_first(b)) else { continue };
        let edit = &*candidate.edit;
        let placed = edit.hunks.iter().zip(&candidate.fit.0).filter(|(_, place)| place.is_some());
        let hunks = placed.map(|(hunk, _)| hunk).collect_vec();
        let case = Case {
            set,
            candidate,
            edit,
            body: Body::of(&candidate.method.source),
            rivals: by_edit[&edit.after.method_id].iter().copied().filter(|it| it.method.method_id != id).collect(),
            matches,
            votes: edits_with_key[&edit.key],
            hunk_votes: hunks.iter().max_by_key(|hunk| hunk.size()).map_or(0, |hunk| edits_with_hunk[&hunk.key]),
            holders: gathered.holders[&edit.after.method_id],
            hunks,
        };
        let signals = [case.likeness(), case.rarity(), case.nearness(), case.the_edit(), case.obstacles()].concat();
        all.push(Evidence { candidate, signals, is_near_copy: case.is_near_copy() });
    }
    all
}

struct Case<'c> {
    set: &'c EditSet,
    candidate: &'c Candidate,
    edit: &'c Edit,
    /// The candidate's.
    body: Body,
    /// Those that apply to it.
    hunks: Vec<&'c Hunk>,
    /// The other methods to which the edit applies.
    rivals: Vec<&'c Candidate>,
    /// This method, with each edit that applies to it.
    matches: Vec<&'c Candidate>,
    /// How many methods got this edit.
    votes: usize,
    /// How many got its largest hunk.
    hunk_votes: usize,
    /// How many untouched methods have its main word.
    holders: usize,
}

impl Case<'_> {
    fn likeness(&self) -> Vec<Signal> {
        let Candidate { method, fit, .. } = self.candidate;
        let size = self.body.tokens.len() as f32;
        let own_size = self.edit.old.tokens.len() as f32;
        vec![
            ("likeness", self.matches.iter().map(|it| it.likeness).fold(0.0, f32::max)),
            ("shape_likeness", self.candidate.shape_likeness),
            ("share_of_edit", self.candidate.share),
            ("weakest_place", fit.places().map(|place| place.strength).fold(f32::MAX, f32::min)),
            ("weaker_side", fit.places().map(|place| place.weaker_side).fold(0.0, f32::max)),
            ("name_likeness", strsim::sorensen_dice(&method.name, &self.edit.before.name) as f32),
            ("type_likeness", strsim::sorensen_dice(&method.type_name, &self.edit.after.type_name) as f32),
            ("size", size),
            ("size_likeness", size.min(own_size) / size.max(own_size)),
            ("is_sibling", self.candidate.is_sibling.into()),
        ]
    }

    /// An edit that many methods got and few lack was meant for all of them.
    fn rarity(&self) -> Vec<Signal> {
        let it = self.candidate;
        let whole = self.matches.iter().filter(|other| other.share == 1.0);
        let agreeing = whole.clone().filter(|other| other.edit.key == self.edit.key).count();
        let whole = whole.count();
        let close = self.rivals_that(|other| other.strength() >= 0.75 * it.strength());
        let has_main_word = main_word(self.edit).is_some_and(|word| it.method.source.contains(word));
        vec![
            ("edits_that_apply", whole as f32),
            ("edited_share", whole as f32 / (whole + 1 + close) as f32),
            ("agreeing_votes", agreeing as f32 / self.votes as f32),
            ("hunk_votes", self.hunk_votes as f32),
            ("lead", it.promise() - self.rivals.iter().map(|other| other.promise()).fold(2.0, f32::max)),
            ("rivals_as_alike", self.rivals_as_alike() as f32),
            ("rivals_in_its_file", self.rivals_that(|other| other.method.path == it.method.path) as f32),
            ("holders", self.holders as f32),
            ("has_main_word", has_main_word.into()),
            ("has_retired_word", (has_main_word && self.edit.retired().is_some()).into()),
        ]
    }

    fn nearness(&self) -> Vec<Signal> {
        let path = &self.candidate.method.path;
        let in_file = self.set.paths.iter().filter(|&other| other == path).count();
        let [is_test, edits_test] = self.are_tests();
        vec![
            ("touched_in_file", in_file as f32),
            ("is_in_other_touched_file", (in_file > 0 && *path != self.edit.after.path).into()),
            ("is_in_touched_folder", self.set.paths.iter().any(|other| folder_of(other) == folder_of(path)).into()),
            ("is_test", is_test.into()),
            ("only_one_is_test", (is_test != edits_test).into()),
        ]
    }

    fn the_edit(&self) -> Vec<Signal> {
        let is_altered = |token: &Token| token.role == Role::Name && self.set.altered.contains(&token.hash);
        vec![
            ("edits", self.set.edits.len() as f32),
            ("added", self.added().count() as f32),
            ("removed", self.removed().count() as f32),
            ("adds_literal", self.added().any(|token| token.role == Role::Literal).into()),
            ("only_literals", self.changes_only_literals().into()),
            ("removes_altered_name", self.removed().any(is_altered).into()),
            ("changes_logic", self.changes_logic().into()),
        ]
    }

    /// Reasons why the edit would not suit it.
    fn obstacles(&self) -> Vec<Signal> {
        let Edit { old, new, before, after, .. } = self.edit;
        let lacks = |token: &Token| {
            token.role == Role::Variable
                && self.candidate.fit.name_for(token.hash).is_none()
                && !self.body.has(token.hash)
        };
        let introduced = || self.added().filter(|token| token.is_word() && !old.has(token.hash));
        vec![
            ("has_introduced_word", introduced().any(|token| self.body.has(token.hash)).into()),
            ("lacks_variable", self.added().any(|token| old.has(token.hash) && lacks(token)).into()),
            ("lacks_parameter", introduced().any(|token| new.header.contains(&token.hash) && lacks(token)).into()),
            ("signature_changed", (before.signature != after.signature).into()),
            (
                "is_called_by_edit",
                introduced().any(|token| after.source[token.range()] == *self.candidate.method.name).into(),
            ),
        ]
    }

    fn is_near_copy(&self) -> bool {
        let is_copy = |likeness, tokens| self.candidate.shape_likeness >= likeness && self.body.tokens.len() >= tokens;
        let is_enough = is_copy(0.8, 15) && self.changes_logic() || is_copy(0.95, 25) && !self.changes_only_literals();
        let applies = self.candidate.share == 1.0 && self.obstacles().iter().all(|&(_, holds)| holds == 0.0);
        is_enough && applies && self.rivals_as_alike() <= 2 && self.are_tests() == [false; 2]
    }

    fn changes_only_literals(&self) -> bool {
        self.added().chain(self.removed()).all(|token| token.role == Role::Literal)
    }

    fn changes_logic(&self) -> bool {
        let logic = |source: &str, token: &Token| LOGIC.iter().position(|word| **word == source[token.range()]);
        let removed = self.removed().filter_map(|token| logic(&self.edit.before.source, token));
        let added = self.added().filter_map(|token| logic(&self.edit.after.source, token));
        !removed.sorted().eq(added.sorted())
    }

    fn added(&self) -> impl Iterator<Item = &Token> {
        self.hunks.iter().flat_map(|hunk| self.edit.added(hunk))
    }

    fn removed(&self) -> impl Iterator<Item = &Token> {
        self.hunks.iter().flat_map(|hunk| self.edit.removed(hunk))
    }

    /// Among those to which as much of the edit applies.
    fn rivals_that(&self, test: impl Fn(&Candidate) -> bool) -> usize {
        self.rivals.iter().filter(|other| other.share >= self.candidate.share && test(other)).count()
    }

    fn rivals_as_alike(&self) -> usize {
        self.rivals_that(|other| other.likeness >= 0.85 * self.candidate.likeness)
    }

    /// The candidate, and the edited method.
    fn are_tests(&self) -> [bool; 2] {
        let method = &self.candidate.method;
        [(&method.path, &method.type_name), (&self.edit.after.path, &self.edit.after.type_name)]
            .map(|(path, name)| SourceRoot::of(&FilePath::new(&method.repo, path), qualifier(name)).is_test())
    }
}
