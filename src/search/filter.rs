//! Which methods a query's conditions allow.

use globset::GlobBuilder;
use itertools::Itertools;

use super::query::Condition;
use super::segment::{Field, FileEntry, Record, TypeEntry};
use super::{Part, words};
use crate::resolve::simple_name;

type Conditions<'c> = &'c [(Condition, bool)];

impl Part {
    /// By method. A phrase only narrows them to those that have its words: [`has_phrases`] decides.
    pub(super) fn allowed(&self, conditions: Conditions) -> Vec<bool> {
        let methods = self.segment.entries().len();
        let mut allowed = self.live.as_ref().map_or_else(|| vec![true; methods], |live| live[..methods].to_vec());
        // A method has one repository, path and type, so several of a kind are alternatives.
        let kind = |(at, (condition, is_wanted)): &(usize, &(Condition, bool))| match condition {
            Condition::Repo(_) | Condition::Path(_) | Condition::Type(_) if *is_wanted => {
                (std::mem::discriminant(condition), 0)
            }
            _ => (std::mem::discriminant(condition), at + 1),
        };
        for alternatives in conditions.iter().enumerate().into_group_map_by(kind).into_values() {
            let (mut holds, (first, is_wanted)) = (vec![false; methods], alternatives[0].1);
            if *is_wanted || !matches!(first, Condition::Phrase(_)) {
                alternatives.iter().for_each(|(_, (condition, _))| self.mark(condition, &mut holds));
                allowed.iter_mut().zip(holds).for_each(|(allowed, holds)| *allowed &= holds == *is_wanted);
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
            types.for_each(|ty| holds[ty.methods.start as usize..ty.methods.end as usize].fill(true));
        };
        match condition {
            Condition::Repo(name) => mark_types(&|_, file| file.repo == name),
            Condition::Test(is_test) => mark_types(&|_, file| file.is_test == *is_test),
            Condition::Path(pattern) => match glob(&format!("*{pattern}*")).filter(|_| pattern.contains('*')) {
                Some(glob) => mark_types(&|_, file| glob.is_match(&*file.path)),
                None => mark_types(&|_, file| file.path.contains(pattern.as_str())),
            },
            Condition::Type(pattern) => {
                let pattern = pattern.replace('$', ".");
                let glob = glob(&format!("{{*.,}}{pattern}{{.*,}}"));
                mark_types(&|ty, _| glob.as_ref().is_some_and(|glob| glob.is_match(ty.name.replace('$', "."))));
            }
            Condition::Calls(callee) => mark_term(holds, Field::Call, &call_term(callee)),
            Condition::Tag(tag) => mark_term(holds, Field::Tag, tag),
            Condition::Neuron(ids) => ids.iter().for_each(|id| mark_term(holds, Field::Neuron, id)),
            Condition::Complexity(range) => {
                holds.iter_mut().zip(segment.entries()).for_each(|(holds, it)| *holds = range.contains(&it.complexity));
            }
            Condition::Phrase(phrase) => {
                // In lower case its identifiers no longer show their humps, so each may be a stem or a whole.
                holds.fill(true);
                for identifier in
                    words::identifiers(phrase).filter(|it| it.bytes().all(|byte| byte.is_ascii_alphabetic()))
                {
                    let mut has_it = vec![false; holds.len()];
                    [Field::Body, Field::Doc]
                        .into_iter()
                        .for_each(|it| mark_term(&mut has_it, it, &words::stem(identifier)));
                    mark_term(&mut has_it, Field::WholeWord, &words::whole(identifier));
                    holds.iter_mut().zip(has_it).for_each(|(holds, has_it)| *holds &= has_it);
                }
            }
        }
    }
}

fn glob(pattern: &str) -> Option<globset::GlobMatcher> {
    let glob = GlobBuilder::new(&pattern.replace("**", "*").replace("**", "*"))
        .empty_alternates(true)
        .case_insensitive(true)
        .build();
    glob.ok().map(|glob| glob.compile_matcher())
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
        let joins =
            |left: &str, right: &str| left.ends_with(char::is_alphanumeric) && right.starts_with(char::is_alphanumeric);
        text.match_indices(phrase)
            .any(|(at, _)| !joins(&text[..at], phrase) && !joins(phrase, &text[at + phrase.len()..]))
    };
    conditions.iter().all(|(condition, is_wanted)| match condition {
        Condition::Phrase(phrase) => texts.iter().any(|text| is_in(phrase, text)) == *is_wanted,
        _ => true,
    })
}
