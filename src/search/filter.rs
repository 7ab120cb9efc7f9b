//! Which documents a query's conditions allow.

use super::entries::{FileEntry, TypeEntry};
use super::query::{Condition, Kind, Query, alternatives};
use super::segment::Field;
use super::{Index, Part, Place, words};
use crate::resolve::simple_name;

type Conditions<'c> = &'c [(Condition, bool)];

/// Whether a type or a file has what any of its members has. It always lacks only what they all lack.
fn counts_members(conditions: Conditions, is_wanted: bool) -> bool {
    !is_wanted || conditions.iter().any(|it| matches!(it, (Condition::Kind(Kind::Type | Kind::File), true)))
}

impl Condition {
    /// As opposed to where a declaration is, or what kind it is of.
    fn is_about_code(&self) -> bool {
        use Condition::*;
        !matches!(self, Repo(_) | Path(_) | Module(_) | Type(_) | Test(_) | Kind(_) | Implements(_))
    }
}

impl Index {
    /// Whether it has the phrases that are wanted, and none that is not.
    pub(super) fn has_phrases(&self, Place(part, document): Place, Query { conditions, .. }: &Query) -> bool {
        let segment = &self.parts[part].segment;
        let has = |document: u32, phrase: &str| {
            let record = segment.record(document);
            words::has_phrase(&record.source, phrase) || record.doc.is_some_and(|doc| words::has_phrase(&doc, phrase))
        };
        conditions.iter().all(|(condition, is_wanted)| {
            let Condition::Phrase(phrase) = condition else { return true };
            if document >= segment.first_type() && counts_members(conditions, *is_wanted) {
                segment.within(document).into_iter().flatten().any(|it| has(it, phrase)) == *is_wanted
            } else {
                has(document, phrase) == *is_wanted
            }
        })
    }
}

impl Part {
    /// By document. A phrase only narrows them to those that have its words: [`Index::has_phrases`] decides.
    pub(super) fn allowed(&self, conditions: Conditions) -> Vec<bool> {
        let documents = self.segment.documents();
        let mut allowed = self.live.clone().unwrap_or_else(|| vec![true; documents]);
        for (alternatives, is_wanted) in alternatives(conditions) {
            if !is_wanted && matches!(alternatives[0], Condition::Phrase(_)) {
                continue;
            }
            let mut holds = vec![false; documents];
            for condition in &alternatives {
                self.mark(condition, &mut holds);
            }
            if alternatives[0].is_about_code() && counts_members(conditions, is_wanted) {
                for ty in self.segment.first_type()..documents as u32 {
                    holds[ty as usize] = self.segment.within(ty).into_iter().flatten().any(|it| holds[it as usize]);
                }
            }
            for (allowed, holds) in allowed.iter_mut().zip(holds) {
                *allowed &= holds == is_wanted;
            }
        }
        allowed
    }

    fn mark(&self, condition: &Condition, holds: &mut [bool]) {
        let segment = &self.segment;
        let methods = segment.catalogue.methods;
        let first_type = segment.first_type() as usize;
        let mark_term = |holds: &mut [bool], field, term: &str| {
            for document in segment.holders(field, term) {
                holds[document as usize] = true;
            }
        };
        let mut mark_types = |test: &dyn Fn(&TypeEntry, &FileEntry) -> bool| {
            for (ty, document) in segment.types().iter().zip(first_type..) {
                if test(ty, &segment.files()[ty.file as usize]) {
                    holds[document] = true;
                    for member in ty.members() {
                        holds[member as usize] = true;
                    }
                }
            }
        };
        match condition {
            Condition::Repo(name) => mark_types(&|_, file| segment.text(file.repo) == name),
            Condition::Test(is_test) => mark_types(&|_, file| file.test.is_set() == *is_test),
            Condition::Path(pattern) => mark_types(&|_, file| path_fits(pattern, segment.text(file.path))),
            Condition::Type(pattern) => {
                let fits = type_fits(pattern);
                mark_types(&|ty, _| fits(segment.text(ty.name)));
            }
            Condition::Kind(Kind::Method) => holds[..methods].fill(true),
            Condition::Kind(Kind::Field) => holds[methods..first_type].fill(true),
            Condition::Kind(Kind::Type) => holds[first_type..].fill(true),
            Condition::Kind(Kind::File) => {
                for file in segment.files() {
                    holds[first_type + file.types.start as usize] = true;
                }
            }
            Condition::Word(word) if words::parts(word).count() > 1 => {
                let whole = words::whole(word);
                mark_types(&|ty, _| words::whole(simple_name(segment.text(ty.name))) == whole);
                for field in [Field::WholeName, Field::WholeWord] {
                    mark_term(holds, field, &whole);
                }
            }
            Condition::Word(word) => {
                let stem = words::stem(word);
                let start = stem.get(..3).unwrap_or(&stem).as_bytes();
                // Stemming every name would take longer than the search.
                let may_fit =
                    |part: &&str| part.as_bytes().get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start));
                mark_types(&|ty, _| {
                    words::parts(simple_name(segment.text(ty.name))).filter(may_fit).any(|it| words::stem(it) == stem)
                });
                for field in [Field::Name, Field::Header, Field::Body, Field::Summary, Field::Doc] {
                    mark_term(holds, field, &stem);
                }
            }
            Condition::Module(name) => mark_types(&|_, file| module_fits(name, segment.text(file.module))),
            Condition::Calls(_) | Condition::Uses(_) | Condition::Implements(_) | Condition::Annotation(_) => {
                if let Some((_, field, term)) = term_of(condition) {
                    mark_term(holds, field, &term);
                }
            }
            Condition::Tag(tag) => mark_term(holds, Field::Tag, tag),
            Condition::Neuron(ids) => {
                for id in ids {
                    mark_term(holds, Field::Neuron, id);
                }
            }
            Condition::Complexity(range) => {
                for (holds, it) in holds[..methods].iter_mut().zip(segment.entries()) {
                    *holds = range.contains(&it.complexity);
                }
            }
            Condition::Phrase(phrase) => {
                // In lower case its identifiers no longer show their humps, so each may be a stem or a whole.
                holds.fill(true);
                for run in words::plain_runs(phrase) {
                    let mut has_it = vec![false; holds.len()];
                    mark_term(&mut has_it, Field::Body, &words::stem(run));
                    for field in [Field::WholeWord, Field::Run] {
                        mark_term(&mut has_it, field, run);
                    }
                    for (holds, has_it) in holds.iter_mut().zip(has_it) {
                        *holds &= has_it;
                    }
                }
            }
        }
    }
}

/// A test of binary names: whether the type, or one around it, has the pattern's name.
fn type_fits(pattern: &str) -> impl Fn(&str) -> bool {
    let own = pattern.replace('$', ".").to_lowercase();
    let qualified = format!("*.{own}");
    move |type_name| {
        let mut outwards = type_name.match_indices('$').map(|(at, _)| &type_name[..at]).chain([type_name]);
        outwards.any(|name| {
            let name = name.replace('$', ".").to_lowercase();
            // `Buf*` should not match the package in `buffer.Pool`.
            let simple = name.rsplit('.').next().unwrap_or_default();
            if own.contains('.') { fits(&own, &name) || fits(&qualified, &name) } else { fits(&own, simple) }
        })
    }
}

/// Whether the path contains the pattern.
pub fn path_fits(pattern: &str, path: &str) -> bool {
    pattern.split('*').try_fold(path, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

/// `*` stands for anything, and every other character for itself.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.is_some_and(|text| path_fits(middle, text))
}

/// The module's folder, or the end of it.
fn module_fits(pattern: &str, module: &str) -> bool {
    fits(pattern, module) || fits(&format!("*/{pattern}"), module)
}

/// For a filter that names some code: its key, and how the index has that name.
pub(super) fn term_of(condition: &Condition) -> Option<(&'static str, Field, String)> {
    Some(match condition {
        Condition::Calls(callee) => ("calls", Field::Call, call_term(callee)),
        Condition::Implements(name) => ("implements", Field::Ancestor, simple_name(name).into()),
        Condition::Annotation(name) => ("annotation", Field::Annotation, simple_name(name).into()),
        Condition::Uses(name) => {
            let term = call_term(name);
            let (before, last) = term.split_once('.').unwrap_or_default();
            let is_type_name = last.starts_with(char::is_uppercase) && last.contains(char::is_lowercase);
            let is_field = before.starts_with(char::is_uppercase) && !is_type_name;
            ("uses", Field::Use, if is_field { term } else { simple_name(&term).into() })
        }
        _ => return None,
    })
}

/// `java.util.Map#put(K, V)` is indexed as `Map.put`.
fn call_term(typed: &str) -> String {
    let name = typed.split('(').next().unwrap_or_default().replace("::", ".").replace('#', ".");
    name.rsplit_once('.').map_or(name.clone(), |(owner, member)| format!("{}.{member}", simple_name(owner)))
}
