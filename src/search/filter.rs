//! Which methods a query's conditions allow.

use super::query::{Condition, Kind, alternatives};
use super::segment::{Field, FileEntry, Record, TypeEntry};
use super::{Part, words};
use crate::resolve::simple_name;

type Conditions<'c> = &'c [(Condition, bool)];

impl Part {
    /// By method. A phrase only narrows them to those that have its words: [`has_phrases`] decides.
    pub(super) fn allowed(&self, conditions: Conditions) -> Vec<bool> {
        let methods = self.segment.entries().len();
        let mut allowed = self.live.as_ref().map_or_else(|| vec![true; methods], |live| live[..methods].to_vec());
        for (alternatives, is_wanted) in alternatives(conditions) {
            let mut holds = vec![false; methods];
            if is_wanted || !matches!(alternatives[0], Condition::Phrase(_)) {
                for condition in alternatives {
                    self.mark(condition, &mut holds);
                }
                for (allowed, holds) in allowed.iter_mut().zip(holds) {
                    *allowed &= holds == is_wanted;
                }
            }
        }
        allowed
    }

    fn mark(&self, condition: &Condition, holds: &mut [bool]) {
        let segment = &self.segment;
        let mark_term =
            |holds: &mut [bool], field, term: &str| segment.visit(field, term, |at, _| holds[at as usize] = true);
        let mut mark_types = |test: &dyn Fn(&TypeEntry, &FileEntry) -> bool| {
            let types =
                segment.catalogue.types.iter().filter(|ty| test(ty, &segment.catalogue.files[ty.file as usize]));
            for ty in types {
                holds[ty.methods.start as usize..ty.methods.end as usize].fill(true);
            }
        };
        match condition {
            Condition::Repo(name) => mark_types(&|_, file| file.repo == name),
            Condition::Test(is_test) => mark_types(&|_, file| file.is_test == *is_test),
            Condition::Path(pattern) => mark_types(&|_, file| path_fits(pattern, &file.path)),
            Condition::Type(pattern) => {
                let fits = type_fits(pattern);
                mark_types(&|ty, _| fits(&ty.name));
            }
            Condition::Kind(Kind::Method) => holds.fill(true),
            Condition::Kind(_) => {}
            Condition::Word(word) if words::parts(word).count() > 1 => {
                let whole = words::whole(word);
                mark_types(&|ty, _| words::whole(simple_name(&ty.name)) == whole);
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
                    words::parts(simple_name(&ty.name)).filter(may_fit).any(|it| words::stem(it) == stem)
                });
                for field in [Field::Name, Field::Header, Field::Body, Field::Summary, Field::Doc] {
                    mark_term(holds, field, &stem);
                }
            }
            Condition::Module(name) => mark_types(&|_, file| module_fits(name, &file.module)),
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
                for (holds, it) in holds.iter_mut().zip(segment.entries()) {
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
pub fn type_fits(pattern: &str) -> impl Fn(&str) -> bool {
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
pub fn module_fits(pattern: &str, module: &str) -> bool {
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

/// A phrase is looked for in the source and the Javadoc, from the start of a word to the end of one.
pub(super) fn has_phrases(record: &Record, conditions: Conditions) -> bool {
    let texts = [record.source.as_str(), record.doc.as_deref().unwrap_or_default()].map(words::flatten);
    let is_in = |phrase: &str, text: &str| {
        let joins = |left: &str, right: &str| left.ends_with(words::joins_word) && right.starts_with(words::joins_word);
        // Matches may overlap, and the first may be the one that is inside a word.
        let next = |from: usize| Some(from + text.get(from..)?.find(phrase)?);
        let mut starts = std::iter::successors(next(0), |&at| next(text.ceil_char_boundary(at + 1)));
        starts.any(|at| !joins(&text[..at], phrase) && !joins(phrase, &text[at + phrase.len()..]))
    };
    conditions.iter().all(|(condition, is_wanted)| match condition {
        Condition::Phrase(phrase) => texts.iter().any(|text| is_in(phrase, text)) == *is_wanted,
        _ => true,
    })
}
