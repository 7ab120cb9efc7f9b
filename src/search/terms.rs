//! The terms that stand for a query's words: their stems, and what programmers write instead.

use itertools::Itertools;

use super::segment::Field::{self, *};
use super::words;
use crate::facts::Text;

/// The rest of a longer query is not read.
const MAX_WORDS: usize = 32;
const PLAIN_FIELDS: [Field; 10] = [Name, Verb, Header, Body, Summary, Doc, TypeName, TypeDoc, Members, Setting];
const NAME_FIELDS: [Field; 4] = [Name, Verb, Header, TypeName];
/// What a match is worth, where one of the word itself is worth 1.
const SYNONYM: f32 = 0.6;
const ABBREVIATION: f32 = 0.7;
const RELATIVE: f32 = 0.7;

/// Words that say nothing.
const EMPTY: &str = "a an the this that these those its it be been being are was were will would should shall can may must \
    which specified given provided supplied how what where why does we you they their there such than then also";
/// Words that only say something in a name.
const SLIGHT: &str = "to of in on for from with by as is if or and at into has have no not do when up out";
/// The word before the colon may be written as any of those after it.
const SYNONYMS: &str = "return:get retrieve:get,find,fetch obtain:get fetch:get,load gets:find lookup:find,get \
    whether:is,has,can true:is,has,can check:is,has,validate,verify,ensure test:is,matches determine:is,get,resolve \
    indicate:is tell:is create:new,of,make,build construct:new,create instance:new,of,get make:create,new build:create \
    specify:set,with configure:set,with assign:set change:set,update enable:set define:set provide:get \
    convert:to,as,parse representation:to,string text:string remove:delete,clear delete:remove add:append,put,register \
    append:add insert:add,put store:put,save search:find,index find:index,get,lookup number:count,size,num,length \
    size:length length:len,size calculate:compute,get compute:calculate,get compare:equals equal:same validate:check,verify \
    verify:check,assert ensure:check execute:run,invoke perform:do,run run:execute call:invoke,on invoke:call,on \
    notify:on,fire send:write write:print close:shutdown stop:shutdown,close copy:clone release:free,close \
    error:exception,fail exception:error,throwable integer:int message:msg context:ctx source:src destination:dst,dest \
    index:idx manager:mgr package:pkg count:size,num temporary:tmp,temp identifier:id database:db begin:start empty:blank";
const VERBS: &str = "get set add remove create return check test find parse read write convert build make compute calculate \
    close open send is has determine construct append update delete run execute start stop copy compare validate load \
    save put register clear reset initialize obtain retrieve perform ensure apply generate specify whether called";

/// One word of the query, with the terms that match it.
pub(super) struct Word {
    pub typed: Text,
    pub stem: Text,
    pub is_slight: bool,
    pub probes: Vec<Probe>,
}

pub(super) struct Probe {
    pub field: Field,
    pub term: Text,
    pub worth: f32,
    /// Whether any longer term that starts with it matches too.
    pub is_prefix: bool,
}

/// What a query's wording says of the method that it is after.
#[derive(Clone, Copy, Default)]
pub(super) struct Intent {
    /// It says what one method does, rather than naming a subject.
    pub is_action: bool,
    /// It is one name, such as `Buffer.write`.
    pub is_name: bool,
    pub asks_whether: bool,
    pub asks_new: bool,
    pub asks_value: bool,
    pub mentions_input: bool,
    pub mentions_tests: bool,
}

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

/// `neurons` gives the ids of those whose names have a stem.
pub(super) fn analyse<'n>(text: &str, neurons: &dyn Fn(&str) -> &'n [Text]) -> (Vec<Word>, Intent) {
    let identifiers = words::identifiers(text).collect_vec();
    let typed = identifiers.iter().flat_map(|it| words::parts(it).enumerate().map(move |(at, part)| (*it, at, part)));
    let typed = typed.map(|(identifier, at, part)| (identifier, at, Text::from_str_to_lowercase(part))).collect_vec();
    let is_name = !text.trim().contains(char::is_whitespace);
    let is_empty =
        |(identifier, _, part): &&(&str, usize, Text)| !is_name && identifier.len() == part.len() && has(EMPTY, part);
    let mut kept = typed.iter().filter(|it| !is_empty(it)).take(MAX_WORDS).collect_vec();
    if kept.is_empty() {
        kept.extend(typed.iter().take(MAX_WORDS));
    }

    let mut found: Vec<Word> = Vec::new();
    for (position, (identifier, at, part)) in kept.iter().enumerate() {
        let is_slight = has(SLIGHT, part) && kept.iter().any(|other| !has(SLIGHT, &other.2));
        let mut word = Word { typed: part.clone(), stem: words::stem(part), is_slight, probes: Vec::new() };
        word.add_own_terms(position == 0);
        if !is_slight {
            for id in neurons(&word.stem) {
                word.add(&[Neuron], id, 1.0);
            }
        }
        if *at == 0 && (is_name || identifier.len() > part.len()) {
            word.add(&[WholeName, WholeType, WholeWord], &words::whole(identifier), 1.0);
        }
        if let Some((_, _, next)) = kept.get(position + 1) {
            word.add(&[NamePair, TypePair], &format!("{}_{}", word.stem, words::stem(next)), 1.0);
        }
        // `time zone` may be written `timezone`.
        for pair in kept[position.saturating_sub(1)..kept.len().min(position + 2)].windows(2) {
            word.add(&[Name, TypeName], &words::stem(&format!("{}{}", pair[0].2, pair[1].2)), 1.0);
        }
        match found.iter_mut().find(|earlier| earlier.stem == word.stem) {
            Some(earlier) => earlier.probes.append(&mut word.probes),
            None => found.push(word),
        }
    }
    for word in &mut found {
        word.probes = word.probes.drain(..).unique_by(|it| (it.field, it.term.clone(), it.is_prefix)).collect();
    }
    (found, Intent::of(&typed.iter().map(|it| it.2.as_str()).collect_vec(), is_name))
}

impl Word {
    fn add(&mut self, fields: &[Field], term: &str, worth: f32) {
        self.probes.extend(fields.iter().map(|&field| Probe { field, term: term.into(), worth, is_prefix: false }));
    }

    pub fn add_prefix(&mut self, fields: &[Field], prefix: &str, worth: f32) {
        self.probes.extend(fields.iter().map(|&field| Probe { field, term: prefix.into(), worth, is_prefix: true }));
    }

    fn add_own_terms(&mut self, is_first: bool) {
        let stem = self.stem.clone();
        let typed = self.typed.clone();
        self.add(if self.is_slight { &[Name, TypeName] } else { &PLAIN_FIELDS }, &stem, 1.0);
        let entries = SYNONYMS.split(' ').filter_map(|entry| entry.split_once(':'));
        for (_, others) in
            entries.filter(|(word, _)| word.as_bytes()[0] == stem.as_bytes()[0] && words::stem(word) == stem)
        {
            for other in others.split(',') {
                self.add(&NAME_FIELDS, &words::stem(other), SYNONYM);
            }
        }
        // `configuration` may be written `conf` or `config`.
        for short in (3..=6).filter(|&end| end + 2 <= typed.len()).filter_map(|end| typed.get(..end)) {
            self.add(&NAME_FIELDS, short, if short.len() == 3 { 0.6 * ABBREVIATION } else { ABBREVIATION });
        }
        // The stemmer keeps `resolution` from `resolver`.
        if let Some(root) = stem.get(..stem.len().saturating_sub(2).max(5)) {
            self.add_prefix(&[Name, TypeName], root, RELATIVE);
        }
        self.probes.retain(|probe| probe.field != Verb || is_first);
    }
}

impl Intent {
    fn of(words: &[&str], is_name: bool) -> Self {
        let opens_with = |list: &str, reach| {
            words.iter().take(reach).any(|word| has(list, word) || has(list, word.trim_end_matches('s')))
        };
        let first = words.first().copied().unwrap_or_default();
        let is_verb = opens_with(VERBS, 1)
            || first.ends_with('s') && !first.ends_with("ss") && words.len() > 2 && !has("and for of that", words[1]);
        Self {
            is_action: is_verb || opens_with("method constructor", 3),
            is_name,
            asks_whether: opens_with("whether true", 4) || opens_with("if", 3) || opens_with("is has", 1),
            asks_new: opens_with("create construct new instantiate initialize", 1) || opens_with("constructor", 4),
            asks_value: opens_with("return get retrieve obtain", 1),
            mentions_input: opens_with("given specified provided supplied", usize::MAX),
            mentions_tests: opens_with("test", usize::MAX) && !opens_with("if whether", 2),
        }
    }
}
