//! Queries from the first sentences of Javadoc, most of which are taken out of the documents.

use itertools::Itertools;

use super::judgement::{Judgements, Target};
use super::{Task, Tasks};
use crate::facts::fingerprint;
use crate::java::lexer::{Class, tokens};
use crate::search::{FileDocument, Record, words};

const QUERY_WORDS: std::ops::RangeInclusive<usize> = 4..=30;
/// A shorter word is seldom one that would be typed.
const MIN_KEYWORD_BYTES: usize = 4;
const FILLERS: [&str; 12] =
    ["this", "that", "with", "from", "given", "specified", "which", "will", "used", "returns", "class", "method"];

#[derive(Clone, Copy, PartialEq)]
pub enum Hidden {
    /// All of them, and all Javadoc.
    Comments,
    Summaries,
}

pub fn hide(files: &mut [FileDocument], hidden: Hidden) -> Tasks {
    let [mut methods, mut types, mut fields, mut keywords] = [(); 4].map(|()| Judgements::default());
    for file in files {
        let ask = |record: &mut Record| {
            let sentence = take_summary(record, hidden);
            if file.is_test { None } else { sentence }
        };
        for (position, ty) in file.types.iter_mut().enumerate() {
            if let (Some(sentence), 0) = (ask(&mut ty.own.record), position) {
                let target = Target::File(ty.own.record.path.to_string());
                if let Some(query) = keywords_of(&sentence) {
                    keywords.add(query, target.clone());
                }
                types.add(sentence, target);
            }
            for method in &mut ty.methods {
                remove_comments(&mut method.record, hidden);
                let Some(sentence) = ask(&mut method.record) else { continue };
                if let Some(query) = keywords_of(&sentence) {
                    keywords.add(query, Target::Id(method.record.id));
                }
                methods.add(sentence, Target::Id(method.record.id));
            }
            for field in &mut ty.fields {
                if let Some(sentence) = ask(&mut field.record) {
                    fields.add(sentence, Target::Id(field.record.id));
                }
            }
        }
    }
    if hidden == Hidden::Comments {
        return vec![(Task::BareMethods, methods.finish(None))];
    }
    let tasks = [(Task::Methods, methods), (Task::Types, types), (Task::Fields, fields), (Task::Keywords, keywords)];
    tasks.map(|(task, judgements)| (task, judgements.finish(None))).into()
}

pub fn excerpts(files: &[FileDocument]) -> Tasks {
    let mut judgements = Judgements::default();
    for file in files.iter().filter(|file| !file.is_test) {
        let head = &file.types[0].own.record;
        if let Some(query) = excerpt_of(head) {
            judgements.add(query, Target::File(head.path.to_string()));
        }
        for member in file.types.iter().flat_map(|ty| ty.methods.iter().chain(&ty.fields)) {
            if let Some(query) = excerpt_of(&member.record) {
                judgements.add(query, Target::Id(member.record.id));
            }
        }
    }
    vec![(Task::Summaries, judgements.finish(None))]
}

/// Four to ten words from near the start of its Javadoc.
fn excerpt_of(record: &Record) -> Option<String> {
    let (summary, _) = words::split_summary(record.doc.as_ref()?);
    let choice = fingerprint(summary) as usize;
    let excerpt = words::prose(summary).skip(choice % 3).take(4 + choice % 7).collect_vec();
    (excerpt.len() >= 4).then(|| excerpt.join(" ").to_lowercase())
}

/// Returns it, if it makes a query.
fn take_summary(record: &mut Record, hidden: Hidden) -> Option<String> {
    let whole = record.doc.take()?;
    let (summary, rest) = words::split_summary(&whole);
    if hidden == Hidden::Summaries {
        record.doc = Some(rest.into());
    }
    QUERY_WORDS.contains(&words::prose(summary).count()).then(|| words::prose(summary).join(" "))
}

/// The Javadoc of a class inside a method is in that method's source too.
fn remove_comments(record: &mut Record, hidden: Hidden) {
    let is_hidden = |text: &str| hidden == Hidden::Comments || text.starts_with("/**");
    let comments = tokens(&record.source).filter(|it| it.class == Class::Comment && is_hidden(it.text));
    for range in comments.map(|it| it.start..it.end()).collect_vec().into_iter().rev() {
        record.source.replace_range(range, " ");
    }
}

fn keywords_of(sentence: &str) -> Option<String> {
    let count = 2 + fingerprint(sentence) as usize % 3;
    let words = sentence.split(' ').flat_map(words::parts).map(str::to_lowercase);
    let kept = words.filter(|word| word.len() >= MIN_KEYWORD_BYTES && !FILLERS.contains(&word.as_str()));
    let kept = kept.unique().take(count).collect_vec();
    (kept.len() == count).then(|| kept.join(" "))
}
