//! Where another method still has the code that an edit replaced, and what it would become.

use std::ops::Range;

use itertools::Itertools;

use super::body::{Body, Role, Token};
use super::edit::{Edit, Hunk};

/// How many tokens on each side of a hunk are compared.
const CONTEXT: usize = 14;
const MIN_STRENGTH: f32 = 3.5;
/// What a variable counts for when the two methods call it differently.
const RENAMED_WEIGHT: f32 = 0.3;

/// For each hunk, where it applies.
#[derive(Clone)]
pub struct Fit(pub Vec<Option<Place>>);

#[derive(Clone)]
pub struct Place {
    /// Among the other method's tokens.
    pub tokens: Range<usize>,
    /// The weight of what agrees, in the hunk and around it.
    pub strength: f32,
    /// That of the side that agrees less.
    pub weaker_side: f32,
    pub names: Names,
}

/// Each variable of the edited method, with the token that the other has for it.
#[derive(Clone, Default)]
pub struct Names(Vec<(u32, Token)>);

impl Names {
    pub fn of(&self, hash: u32) -> Option<Token> {
        self.0.iter().find(|(own, _)| *own == hash).map(|&(_, other)| other)
    }

    /// What their agreement weighs. `None` if they differ, or if the variables are already paired otherwise.
    fn pair(&mut self, own: &Token, other: &Token) -> Option<f32> {
        if own.shape() != other.shape() {
            return None;
        }
        if own.role == Role::Variable {
            match self.0.iter().find(|(mine, theirs)| *mine == own.hash || theirs.hash == other.hash) {
                Some((mine, theirs)) if (*mine, theirs.hash) != (own.hash, other.hash) => return None,
                Some(_) => {}
                None => self.0.push((own.hash, *other)),
            }
        }
        Some(if own.hash == other.hash { own.weight() } else { RENAMED_WEIGHT })
    }
}

impl Fit {
    /// `None` if no hunk applies.
    pub fn of(edit: &Edit, other: &Body) -> Option<Self> {
        let mut places: Vec<Option<Place>> = Vec::new();
        for hunk in &edit.hunks {
            let is_free = |start: usize| {
                let is_apart = |taken: &Place| taken.tokens.end < start || start + hunk.old.len() < taken.tokens.start;
                places.iter().flatten().all(is_apart)
            };
            let found = (1..other.tokens.len()).filter_map(|start| place_at(edit, hunk, &other.tokens, start));
            let best =
                found.filter(|place| is_free(place.tokens.start)).max_by(|a, b| a.strength.total_cmp(&b.strength));
            places.push(best);
        }
        places.iter().any(Option::is_some).then_some(Self(places))
    }

    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.0.iter().flatten()
    }

    /// What the other method calls a variable of the edited one, if any place shows that.
    pub fn name_for(&self, hash: u32) -> Option<Token> {
        self.places().find_map(|place| place.names.of(hash))
    }

    /// The other method's source with the edit made, in its own variables and at its own indentation.
    pub fn apply(&self, edit: &Edit, source: &str) -> String {
        let other = Body::of(source);
        let placed = edit.hunks.iter().zip(&self.0).filter_map(|(hunk, place)| Some((hunk, place.as_ref()?)));
        let mut result = String::new();
        let mut copied = 0;
        for (hunk, place) in placed.sorted_by_key(|(_, place)| place.tokens.start) {
            let start = other.tokens[place.tokens.start - 1].end;
            result += &source[copied..start];
            let own_start = edit.new.tokens[hunk.new.start - 1].end;
            let mut text = String::new();
            let mut written = own_start;
            for token in edit.added(hunk) {
                text += &edit.after.source[written..token.start];
                let renamed = place.names.of(token.hash).or(self.name_for(token.hash));
                if token.role == Role::Variable
                    && let Some(theirs) = renamed
                {
                    text += &source[theirs.range()];
                } else {
                    text += &edit.after.source[token.range()];
                }
                written = token.end;
            }
            let own_margin = margin_at(&edit.before.source, edit.old.tokens.get(hunk.old.start));
            let margin = margin_at(source, other.tokens.get(place.tokens.start));
            result += &text.replace(&format!("\n{own_margin}"), &format!("\n{margin}"));
            copied = other.tokens[place.tokens.end - 1].end;
            // The space after the hunk changes too where the edit joins or parts two tokens.
            let own_space = space_after(&edit.new, hunk.new.end - 1, &edit.after.source);
            let space = space_after(&other, place.tokens.end - 1, source);
            let space_before = space_after(&other, place.tokens.start - 1, source);
            if hunk.new.is_empty() && space_before.contains('\n') && space.len() <= 1 {
                result += space_before;
                copied += space.len();
            } else if own_space.len() <= 1 && space.len() <= 1 {
                result += own_space;
                copied += space.len();
            }
        }
        result + &source[copied..]
    }
}

fn place_at(edit: &Edit, hunk: &Hunk, other: &[Token], start: usize) -> Option<Place> {
    let own = &edit.old.tokens;
    let before = own.get(hunk.old.start.checked_sub(1)?)?;
    let both_start_statements = before.role == Role::StatementEnd && other[start - 1].role == Role::StatementEnd;
    let end = start + hunk.old.len();
    if end > other.len() || !both_start_statements && hunk.old.len() < 3 && before.shape() != other[start - 1].shape() {
        return None;
    }
    let mut names = Names::default();
    let mut inside = 0.0;
    for (mine, theirs) in edit.removed(hunk).iter().zip(&other[start..end]) {
        inside += names.pair(mine, theirs)?;
    }
    let left = agreement(&mut names, own[..hunk.old.start].iter().rev(), other[..start].iter().rev());
    let right = agreement(&mut names, own[hunk.old.end..].iter(), other[end..].iter());
    let strength = inside + left + right;
    let ends_inside_statement = hunk.old.is_empty() && right == 0.0 && !both_start_statements;
    if strength < MIN_STRENGTH || ends_inside_statement || has_new_code(edit, hunk, other, start, inside + right) {
        return None;
    }
    Some(Place { tokens: start..end, strength, weaker_side: left.min(right), names })
}

/// The weight of the tokens that agree, up to the first that do not. Two bodies that end together agree in full.
fn agreement<'t>(
    names: &mut Names,
    own: impl Iterator<Item = &'t Token>,
    other: impl Iterator<Item = &'t Token>,
) -> f32 {
    let mut weight = 0.0;
    let mut pairs = own.zip_longest(other);
    for _ in 0..CONTEXT {
        let Some(pair) = pairs.next() else { return weight + 2.0 };
        match pair.both().and_then(|(mine, theirs)| names.pair(mine, theirs)) {
            Some(more) => weight += more,
            None => break,
        }
    }
    weight
}

/// Whether the code from `start` on is more like the new body than the old, or an insertion stands just before it.
fn has_new_code(edit: &Edit, hunk: &Hunk, other: &[Token], start: usize, old_weight: f32) -> bool {
    let added = edit.added(hunk);
    let is_at = |at: usize| added.iter().map(Token::shape).eq(other[at..].iter().take(added.len()).map(Token::shape));
    if hunk.old.is_empty() && start.checked_sub(added.len()).is_some_and(is_at) {
        return true;
    }
    if !is_at(start) {
        return false;
    }
    let mut names = Names::default();
    let inside: Option<f32> = added.iter().zip(&other[start..]).map(|(mine, theirs)| names.pair(mine, theirs)).sum();
    let right = agreement(&mut names, edit.new.tokens[hunk.new.end..].iter(), other[start + added.len()..].iter());
    inside.is_some_and(|inside| inside + right > old_weight)
}

/// The indentation of a token's line.
fn margin_at<'s>(source: &'s str, token: Option<&Token>) -> &'s str {
    let before = &source[..token.map_or(source.len(), |token| token.start)];
    let line = before.rsplit('\n').next().unwrap_or_default();
    &line[..line.len() - line.trim_start().len()]
}

fn space_after<'s>(body: &Body, token: usize, source: &'s str) -> &'s str {
    let end = body.tokens.get(token + 1).map_or(source.len(), |next| next.start);
    &source[body.tokens[token].end..end]
}
