//! The terms that stand for a query's words: their stems, and what programmers write instead.

use std::sync::{LazyLock, OnceLock};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::segment::Field::{self, *};
use super::words;
use crate::facts::Text;

/// A query of more words is a report, such as that of a bug.
pub(super) const SHORT_WORDS: usize = 32;
/// A query's *lead* is its first line, or as many words as this. In a report, that is the title.
const LEAD_WORDS: usize = 12;
/// The rest of a report is not read once it has had this many different words.
const MAX_WORDS: usize = 160;
const PLAIN_FIELDS: [Field; 12] =
    [Name, Verb, Header, Body, Summary, Doc, TypeName, TypeSummary, TypeDoc, Members, Setting, Content];
/// Those in which the words of a report are looked for, after its lead.
const MAIN_FIELDS: [Field; 8] = [Name, Body, Doc, TypeName, TypeDoc, Members, Setting, Content];
const NAME_FIELDS: [Field; 4] = [Name, Verb, Header, TypeName];
/// What a match is worth, where one of the word itself is worth 1.
const SYNONYM: f32 = 0.6;
const ABBREVIATION: f32 = 0.7;
const RELATIVE: f32 = 0.7;
/// A word with a capital inside a sentence may be the name of a type.
const CAPITALISED: f32 = 0.5;
const SPELLED_OUT: f32 = 0.7;

/// Words that say nothing.
static EMPTY: WordList = WordList::new(
    "a an the this that these those its it be been being are was were will would should shall can may must \
    which specified given provided supplied how what where why does we you they their there such than then also",
);
/// Words that only say something in a name.
static SLIGHT: WordList =
    WordList::new("to of in on for from with by as is if or and at into has have no not do when up out");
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
    index:idx manager:mgr package:pkg count:size,num temporary:tmp,temp identifier:id database:db begin:start empty:blank \
    backoff:sleep,delay retry:again,attempt";
static VERBS: WordList = WordList::new(
    "get set add remove create return check test find parse read write convert build make compute calculate \
    close open send is has determine construct append update delete run execute start stop copy compare validate load \
    save put register clear reset initialize obtain retrieve perform ensure apply generate specify whether called",
);

/// One word of the query, with the terms that match it.
pub(super) struct Word {
    pub typed: Text,
    pub stem: Text,
    pub is_slight: bool,
    /// It stands for a whole identifier, each of whose parts is also a word of the query.
    pub is_identifier: bool,
    pub is_in_lead: bool,
    /// How often the query has it.
    pub count: u32,
    pub probes: Vec<Probe>,
}

pub(super) struct Probe {
    pub field: Field,
    pub term: Text,
    pub worth: f32,
    /// Whether any longer term that starts with it matches too.
    pub is_prefix: bool,
}

/// What a query's wording says of what it is after.
#[derive(Clone, Copy, Default)]
pub(super) struct Intent {
    /// It says what one method does, rather than naming a subject.
    pub is_action: bool,
    /// It is one name, such as `Buffer.write`.
    pub is_name: bool,
    pub is_report: bool,
    pub mentions_tests: bool,
    /// What the method should return, as in `check if a file exists`, `get the size` and `create a parser`.
    pub asks_whether: bool,
    pub asks_value: bool,
    pub asks_new: bool,
}

/// Words between spaces.
struct WordList(&'static str, OnceLock<FxHashSet<&'static str>>);

impl WordList {
    const fn new(words: &'static str) -> Self {
        Self(words, OnceLock::new())
    }

    fn has(&self, word: &str) -> bool {
        self.1.get_or_init(|| self.0.split_whitespace().collect()).contains(word)
    }
}

/// By stem, the stems that may be written for it.
static SYNONYM_STEMS: LazyLock<FxHashMap<Text, Vec<Text>>> = LazyLock::new(|| {
    let mut all = FxHashMap::<_, Vec<_>>::default();
    for (word, others) in SYNONYMS.split_whitespace().filter_map(|entry| entry.split_once(':')) {
        all.entry(words::stem(word)).or_default().extend(others.split(',').map(words::stem));
    }
    all
});

/// One word as it was typed.
struct Typed<'t> {
    /// That which it is a part of.
    identifier: &'t str,
    starts_identifier: bool,
    lower: Text,
    is_in_first_line: bool,
}

fn split(text: &str) -> Vec<Typed<'_>> {
    let mut typed = Vec::new();
    for (number, line) in text.trim_start().lines().enumerate() {
        for identifier in words::identifiers(line) {
            for (at, part) in words::parts(identifier).enumerate() {
                let lower = Text::from_str_to_lowercase(part);
                typed.push(Typed { identifier, starts_identifier: at == 0, lower, is_in_first_line: number == 0 });
            }
        }
    }
    typed
}

/// The identifiers come after the words.
pub(super) fn analyse(text: &str) -> (Vec<Word>, Intent) {
    let typed = split(text);
    let is_name = !text.trim().contains(char::is_whitespace);
    let is_empty = |it: &Typed| !is_name && it.identifier.len() == it.lower.len() && EMPTY.has(&it.lower);
    let mut kept = typed.iter().filter(|it| !is_empty(it)).collect_vec();
    if kept.is_empty() {
        kept.extend(&typed);
    }
    let is_report = kept.len() > SHORT_WORDS;
    let has_title = kept.iter().any(|it| !it.is_in_first_line) && kept.get(1).is_some_and(|it| it.is_in_first_line);
    let has_weighty_word = kept.iter().any(|it| !SLIGHT.has(&it.lower));
    let stems = kept.iter().map(|it| words::stem(&it.lower)).collect_vec();

    let mut found: Vec<Word> = Vec::new();
    let mut identifiers = Vec::new();
    for (position, typed) in kept.iter().enumerate() {
        let is_in_lead =
            if has_title { typed.is_in_first_line && position < SHORT_WORDS } else { position < LEAD_WORDS };
        let is_expanded = is_in_lead || !is_report;
        let stem = &stems[position];
        if found.iter().all(|earlier| earlier.stem != stem) {
            if found.len() == MAX_WORDS {
                break;
            }
            let is_slight = has_weighty_word && SLIGHT.has(&typed.lower);
            found.push(Word::new(&typed.lower, stem, is_slight, is_in_lead, is_expanded));
        }
        let word = found.iter_mut().find(|word| word.stem == stem).expect("it was just added");
        word.count += 1;
        if position > 0 && word.count == 1 {
            word.probes.retain(|probe| probe.field != Verb);
        }
        if typed.identifier.len() > typed.lower.len() {
            if typed.starts_identifier {
                add_identifier(&mut identifiers, typed.identifier, is_in_lead);
            }
        } else if is_name {
            word.add(&[WholeName, WholeType], &typed.lower, 1.0);
        } else if position > 0 && typed.identifier.starts_with(char::is_uppercase) {
            word.add(&[WholeType, WholeOuter], &typed.lower, CAPITALISED);
        }
        if let Some(next) = stems.get(position + 1) {
            word.add(&[NamePair, TypePair], &format!("{stem}_{next}"), 1.0);
        }
        if is_expanded {
            // `time zone` may be written `timezone`.
            for pair in kept[position.saturating_sub(1)..kept.len().min(position + 2)].windows(2) {
                word.add(&[Name, TypeName], &words::stem(&format!("{}{}", pair[0].lower, pair[1].lower)), 1.0);
            }
            // `offset index` may be the whole name of a type.
            for run in (2..=3).filter_map(|length| kept.get(position..position + length)) {
                word.add(&[WholeType], &run.iter().map(|it| it.lower.as_str()).collect::<Text>(), SPELLED_OUT);
            }
        }
    }
    found.append(&mut identifiers);
    (found, Intent::of(&typed.iter().map(|it| it.lower.as_str()).collect_vec(), is_name, is_report))
}

fn add_identifier(all: &mut Vec<Word>, identifier: &str, is_in_lead: bool) {
    let stem = words::whole(identifier);
    if let Some(earlier) = all.iter_mut().find(|earlier| earlier.stem == stem) {
        earlier.count += 1;
    } else if all.len() < MAX_WORDS {
        let typed = identifier.into();
        let mut word = Word {
            typed,
            stem: stem.clone(),
            is_slight: false,
            is_identifier: true,
            is_in_lead,
            count: 1,
            probes: Vec::new(),
        };
        word.add(&[WholeName, WholeType, WholeOuter, WholeWord, Content], &stem, 1.0);
        all.push(word);
    }
}

impl Word {
    /// The stems that may be written for it.
    pub fn synonyms(&self) -> &'static [Text] {
        SYNONYM_STEMS.get(&self.stem).map_or(&[], Vec::as_slice)
    }

    /// Whether it says something by itself.
    pub fn is_weighty(&self) -> bool {
        !self.is_slight && !self.is_identifier
    }

    /// `is_expanded` says whether its synonyms and abbreviations match too.
    fn new(typed: &Text, stem: &Text, is_slight: bool, is_in_lead: bool, is_expanded: bool) -> Self {
        let mut word = Self {
            typed: typed.clone(),
            stem: stem.clone(),
            is_slight,
            is_identifier: false,
            is_in_lead,
            count: 0,
            probes: Vec::new(),
        };
        if is_slight {
            word.add(&[Name, TypeName], stem, 1.0);
        } else if is_expanded {
            word.add(&PLAIN_FIELDS, stem, 1.0);
            word.add_other_forms();
        } else {
            word.add(&MAIN_FIELDS, stem, 1.0);
        }
        word
    }

    fn add(&mut self, fields: &[Field], term: &str, worth: f32) {
        for &field in fields {
            if !self.probes.iter().any(|it| it.field == field && it.term == term && !it.is_prefix) {
                self.probes.push(Probe { field, term: term.into(), worth, is_prefix: false });
            }
        }
    }

    pub fn add_prefix(&mut self, fields: &[Field], prefix: &str, worth: f32) {
        self.probes.extend(fields.iter().map(|&field| Probe { field, term: prefix.into(), worth, is_prefix: true }));
    }

    fn add_other_forms(&mut self) {
        let stem = self.stem.clone();
        let typed = self.typed.clone();
        for other in self.synonyms() {
            self.add(&NAME_FIELDS, other, SYNONYM);
        }
        // `configuration` may be written `conf` or `config`.
        for short in (3..=6).filter(|&end| end + 2 <= typed.len()).filter_map(|end| typed.get(..end)) {
            self.add(&NAME_FIELDS, short, if short.len() == 3 { 0.6 * ABBREVIATION } else { ABBREVIATION });
        }
        // The stemmer keeps `resolution` from `resolver`.
        if let Some(root) = stem.get(..stem.len().saturating_sub(2).max(5)) {
            self.add_prefix(&[Name, TypeName], root, RELATIVE);
        }
    }
}

impl Intent {
    fn of(words: &[&str], is_name: bool, is_report: bool) -> Self {
        let first = words.first().copied().unwrap_or_default();
        let is_third_person = first.ends_with('s')
            && !first.ends_with("ss")
            && words.len() > 2
            && !matches!(words[1], "and" | "for" | "of" | "that");
        let opens_with = |choices: &[&str], reach| {
            let is_choice = |word: &&str| choices.contains(word) || choices.contains(&word.trim_end_matches('s'));
            !is_report && words.iter().take(reach).any(is_choice)
        };
        Self {
            asks_whether: opens_with(&["whether", "true", "if"], 4) || opens_with(&["is", "has", "can"], 1),
            asks_value: opens_with(&["return", "get", "retrieve", "obtain"], 1),
            asks_new: opens_with(&["create", "construct", "new", "instantiate"], 1) || opens_with(&["constructor"], 4),
            is_action: !is_report && (VERBS.has(first) || VERBS.has(first.trim_end_matches('s')) || is_third_person),
            is_name,
            is_report,
            mentions_tests: words.iter().take(SHORT_WORDS).any(|word| matches!(*word, "test" | "tests"))
                && !words.iter().take(2).any(|word| matches!(*word, "if" | "whether")),
        }
    }
}
