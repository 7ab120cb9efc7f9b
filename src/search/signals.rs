//! What speaks for a declaration as the answer to a query.
//!
//! A candidate is judged at three levels: a member, its type and its file. For a type or a file, the member is the one
//! inside it that matches best.

use super::entries::{Entry, FileEntry, Traits, TypeEntry};
use super::matching::Matches;
use super::segment::Field;
use super::terms::{Intent, Word};

/// These are set by hand, since the queries that the ranker learns from hide them or seldom show them.
const SUMMARY: f32 = 3.0;
const TYPE_SUMMARY: f32 = 2.0;
const DEPRECATED: f32 = -0.5;
const GENERATED: f32 = -1.0;

macro_rules! signals {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// The ranker's inputs. Most are from 0 to 1, and a field's is the share of the query that is found there.
        #[derive(Debug, Clone, Copy, Default)]
        pub struct Signals {
            $($(#[$doc])* pub(super) $name: f32,)*
            /// What is added to the ranker's score.
            pub bonus: f32,
        }

        pub const SIGNALS: &[&str] = &[$(stringify!($name),)*];

        impl Signals {
            pub fn values(&self) -> [f32; SIGNALS.len()] {
                [$(self.$name,)*]
            }
        }
    };
}

signals! {
    // The query, which tells the ranker how much the others count.
    query_words,
    query_weight,
    is_action,
    is_name,
    is_report,
    starts_with_verb,
    has_frames,
    asks_whether,
    asks_value,
    asks_new,
    // The member.
    name,
    lead_name,
    name_rarity,
    /// The share of its name that the query has.
    name_share,
    name_complete,
    name_unmatched,
    name_pairs,
    exact_name,
    verb,
    header,
    body,
    lead_body,
    exact_word,
    doc,
    summary,
    in_declaration,
    /// The share of the query's words in its name, its type's and their summaries, however common they are.
    named_words,
    anywhere,
    /// Beside the best of the candidates, as are the others of such a name.
    relative_anywhere,
    vector,
    behaviour,
    quoted,
    length,
    parameters,
    constructor,
    initializer,
    overriding,
    returns_boolean,
    returns_nothing,
    /// Whether it returns what the query asks for, and whether it cannot.
    fitting_result,
    unfitting_result,
    // The type.
    type_name,
    lead_type_name,
    type_rarity,
    /// The share of the query's words in its name, and in its summary too, however common they are.
    type_words,
    described_words,
    /// Whether its name has the first word.
    type_opens,
    type_share,
    type_complete,
    type_unmatched,
    type_pairs,
    exact_type,
    lead_exact_type,
    exact_type_rarity,
    exact_outer,
    type_summary,
    type_doc,
    members,
    lead_members,
    setting,
    in_type,
    type_size,
    type_use,
    nested,
    anonymous,
    // The file.
    content,
    relative_content,
    lead_content,
    relative_lead_content,
    /// The share of the query that it has at all, and the share that it has often.
    content_present,
    content_frequent,
    lead_present,
    /// How rare the identifiers of the query are that it has.
    identifiers,
    relative_identifiers,
    /// How well the other candidates in its folder match.
    folder,
    file_length,
    file_complexity,
    /// How near the top of a stack trace it is.
    frame,
    test,
    // The candidate itself.
    relative_rough,
    is_type,
    is_field,
    public,
    private,
    is_static,
    bodiless,
}

/// How well a candidate matches one word in each field.
pub(super) type Strengths = [f32; Field::COUNT];

/// What a candidate's rows say.
pub(super) struct Subject<'s> {
    pub entry: &'s Entry,
    /// The candidate itself, or the best inside it, with the number of its words.
    pub member: Option<(&'s Entry, u16)>,
    pub ty: &'s TypeEntry,
    pub file: &'s FileEntry,
    pub file_complexity: u32,
}

/// A query, as the signals weigh it.
pub(super) struct Asked<'a> {
    pub words: &'a [Word],
    pub matches: &'a Matches,
    pub intent: Intent,
}

/// A candidate's strengths, summed over the words.
#[derive(Default)]
struct Sums {
    /// Each word counts once.
    counts: Strengths,
    lead_counts: Strengths,
    /// Each word counts by its weight, and `total` is their sum.
    weighted: Strengths,
    lead_weighted: Strengths,
    total: f32,
    lead_total: f32,
}

impl Sums {
    fn of(strengths: &[Strengths], asked: &Asked) -> Self {
        let mut sums = Self { total: 1e-6, lead_total: 1e-6, ..Self::default() };
        for ((strengths, word), &weight) in strengths.iter().zip(asked.words).zip(&asked.matches.weights) {
            let lead = f32::from(word.is_in_lead);
            if !word.is_identifier {
                sums.total += weight;
                sums.lead_total += lead * weight;
            }
            for (field, strength) in strengths.iter().enumerate() {
                sums.counts[field] += strength;
                sums.lead_counts[field] += lead * strength;
                sums.weighted[field] += weight * strength;
                sums.lead_weighted[field] += lead * weight * strength;
            }
        }
        sums
    }

    fn count(&self, field: Field) -> f32 {
        self.counts[field as usize]
    }

    fn share(&self, field: Field) -> f32 {
        self.weighted[field as usize] / self.total
    }

    fn lead_share(&self, field: Field) -> f32 {
        self.lead_weighted[field as usize] / self.lead_total
    }

    /// It grows ever more slowly, since a report may have any number of rare words.
    fn rarity(&self, field: Field) -> f32 {
        (self.weighted[field as usize] / 10.0).ln_1p()
    }
}

impl Signals {
    /// Those of the words and the declaration. The caller adds those that need the index or the other candidates.
    pub(super) fn of(subject: &Subject, strengths: &[Strengths], asked: &Asked) -> Self {
        let Subject { entry, file, .. } = subject;
        let intent = asked.intent;
        let sums = Sums::of(strengths, asked);
        let mut signals = Self {
            query_words: (asked.words.iter().filter(|word| !word.is_identifier).count() as f32).ln_1p() / 3.0,
            query_weight: sums.total.ln_1p() / 5.0,
            is_action: intent.is_action.into(),
            is_name: intent.is_name.into(),
            is_report: intent.is_report.into(),
            asks_whether: intent.asks_whether.into(),
            asks_value: intent.asks_value.into(),
            asks_new: intent.asks_new.into(),
            starts_with_verb: asked.matches.verb_share,
            file_length: (file.words as f32).ln_1p() / 8.0,
            file_complexity: (subject.file_complexity as f32).ln_1p() / 6.0,
            test: f32::from(file.test.is_set()) * if intent.mentions_tests { 0.4 } else { 1.0 },
            is_type: entry.has(Traits::TYPE).into(),
            is_field: entry.has(Traits::FIELD).into(),
            public: entry.has(Traits::PUBLIC).into(),
            private: entry.has(Traits::PRIVATE).into(),
            is_static: entry.has(Traits::STATIC).into(),
            bodiless: entry.has(Traits::BODILESS).into(),
            ..Self::default()
        };
        if let Some((member, body_words)) = subject.member {
            signals.add_member(member, body_words, &sums);
        }
        signals.add_type(subject.ty, &sums);
        signals.add_coverage(strengths, asked, sums.total);
        signals.bonus =
            DEPRECATED * f32::from(entry.has(Traits::DEPRECATED)) + GENERATED * f32::from(file.generated.is_set());
        signals.bonus +=
            if entry.has(Traits::TYPE) { TYPE_SUMMARY * signals.type_summary } else { SUMMARY * signals.summary };
        signals
    }

    fn add_member(&mut self, member: &Entry, body_words: u16, sums: &Sums) {
        // A constructor's name is its type's, and should not count twice.
        let is_constructor = member.has(Traits::CONSTRUCTOR);
        if !is_constructor {
            let name_words = f32::from(member.name_words.max(1));
            self.name = sums.share(Field::Name);
            self.lead_name = sums.lead_share(Field::Name);
            self.name_rarity = sums.rarity(Field::Name);
            self.name_share = (sums.count(Field::Name) / name_words).min(1.0);
            self.name_complete = (self.name_share > 0.75).into();
            self.name_unmatched = (name_words * (1.0 - self.name_share)).min(4.0) / 4.0;
            self.name_pairs = sums.count(Field::NamePair).min(2.0) / 2.0;
            self.exact_name = sums.count(Field::WholeName).min(1.0);
            self.verb = sums.count(Field::Verb);
        }
        self.header = sums.share(Field::Header);
        self.body = sums.share(Field::Body);
        self.lead_body = sums.lead_share(Field::Body);
        self.exact_word = sums.count(Field::WholeWord).ln_1p();
        self.doc = sums.share(Field::Doc);
        self.summary = sums.share(Field::Summary);
        self.length = f32::from(body_words).ln_1p() / 5.0;
        self.parameters = f32::from(member.parameters.min(5)) / 5.0;
        self.constructor = is_constructor.into();
        self.initializer = member.has(Traits::INITIALIZER).into();
        self.overriding = member.has(Traits::OVERRIDE).into();
        self.returns_boolean = member.has(Traits::BOOLEAN).into();
        self.returns_nothing = member.has(Traits::VOID).into();
        self.fitting_result = self.asks_whether * self.returns_boolean + self.asks_new * self.constructor;
        self.unfitting_result = self.asks_value * (self.returns_nothing + self.constructor);
    }

    fn add_type(&mut self, ty: &TypeEntry, sums: &Sums) {
        let name_words = f32::from(ty.name_words.max(1));
        self.type_name = sums.share(Field::TypeName);
        self.lead_type_name = sums.lead_share(Field::TypeName);
        self.type_rarity = sums.rarity(Field::TypeName);
        self.type_share = (sums.count(Field::TypeName) / name_words).min(1.0);
        self.type_complete = (self.type_share > 0.75).into();
        self.type_unmatched = (name_words * (1.0 - self.type_share)).min(4.0) / 4.0;
        self.type_pairs = sums.count(Field::TypePair).min(2.0) / 2.0;
        self.type_summary = sums.share(Field::TypeSummary);
        self.type_doc = sums.share(Field::TypeDoc);
        self.members = sums.share(Field::Members);
        self.lead_members = sums.lead_share(Field::Members);
        self.setting = sums.share(Field::Setting);
        self.type_size = (ty.methods.range().len() as f32).ln_1p() / 5.0;
        self.exact_outer = sums.count(Field::WholeOuter).min(1.0);
        self.nested = ty.nested.is_set().into();
        if ty.local.is_set() {
            self.anonymous = 1.0;
        } else {
            self.exact_type = sums.count(Field::WholeType).min(1.0);
            self.exact_type_rarity = sums.rarity(Field::WholeType);
            self.lead_exact_type = sums.lead_counts[Field::WholeType as usize].min(1.0);
        }
    }

    /// Those in which a word counts once, at its best place among several, and those of the whole file.
    fn add_coverage(&mut self, strengths: &[Strengths], asked: &Asked, total: f32) {
        use Field::*;
        let mut file_total = 1e-6;
        let mut lead_total = 1e-6;
        let mut lead_words = 1e-6;
        for (at, strengths) in strengths.iter().enumerate() {
            let word = &asked.words[at];
            if word.is_identifier {
                self.identifiers += asked.matches.file_weights[at] * strengths[Content as usize].sqrt();
                continue;
            }
            let best = |fields: &[Field]| fields.iter().map(|&field| strengths[field as usize]).fold(0.0, f32::max);
            let share = asked.matches.weights[at] / total;
            self.in_declaration += share * best(&[Name, Header, TypeName]);
            self.anywhere += share * (2.0 * best(&[Name, Header, TypeName, Body, Doc, Setting])).min(1.0);
            self.in_type += share * (2.0 * best(&[TypeName, TypeDoc, Members, Setting])).min(1.0);
            if word.is_weighty() && word.is_in_lead {
                lead_words += 1.0;
                self.named_words += best(&[Name, TypeName, Summary, TypeSummary]);
                self.type_words += best(&[TypeName]);
                self.described_words += best(&[TypeName, TypeSummary]);
            }

            let weight = asked.matches.file_weights[at];
            let strength = strengths[Content as usize];
            let present = f32::from(strength > 0.0);
            file_total += weight;
            self.content += weight * strength;
            self.content_present += weight * present;
            self.content_frequent += weight * strength.powi(6);
            if word.is_in_lead {
                lead_total += weight;
                self.lead_content += weight * strength;
                self.lead_present += weight * present;
            }
        }
        self.named_words /= lead_words;
        self.type_words /= lead_words;
        self.described_words /= lead_words;
        self.type_opens = strengths.first().map_or(0.0, |first| first[TypeName as usize]);
        self.identifiers = (self.identifiers / 10.0).ln_1p();
        self.content /= file_total;
        self.content_present /= file_total;
        self.content_frequent /= file_total;
        self.lead_content /= lead_total;
        self.lead_present /= lead_total;
    }

    /// Sets those that compare each candidate with the best.
    pub(super) fn relate(all: &mut [Self]) {
        let best = |value: fn(&Self) -> f32| all.iter().map(value).fold(1e-6, f32::max);
        let anywhere = best(|it| it.anywhere);
        let content = best(|it| it.content);
        let lead_content = best(|it| it.lead_content);
        let identifiers = best(|it| it.identifiers);
        for signals in all {
            signals.relative_identifiers = signals.identifiers / identifiers;
            signals.relative_anywhere = signals.anywhere / anywhere;
            signals.relative_content = signals.content / content;
            signals.relative_lead_content = signals.lead_content / lead_content;
        }
    }
}
