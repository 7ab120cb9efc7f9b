//! What speaks for a method as the answer to a query, and how much.
//!
//! There is a weight for queries that describe an action and one for those that name a subject. They were
//! fitted with `bench/peers/fit_search.py`; `docs/search.md` lists the projects. Those from `named_method` on
//! are set by hand, since no training query shows them at work.

use super::segment::{Entry, Field, FileEntry, Traits, TypeEntry};
use super::terms::Intent;
use crate::facts::is_local_class;

macro_rules! signals {
    ($($name:ident: $weights:expr,)*) => {
        /// Most are from 0 to 1.
        #[derive(Debug, Clone, Copy, Default)]
        pub struct Signals { $(pub(super) $name: f32,)* }

        pub const SIGNALS: &[(&str, [f32; 2])] = &[$((stringify!($name), $weights),)*];

        impl Signals {
            pub fn values(&self) -> impl Iterator<Item = f32> {
                [$(self.$name,)*].into_iter()
            }
        }
    };
}

signals! {
    name: [-1.16, -0.54],
    name_rarity: [0.08, 0.31],
    name_share: [-0.19, -1.50],
    name_complete: [0.27, 0.52],
    name_unmatched: [-3.16, -1.95],
    name_pairs: [1.18, 0.68],
    verb: [1.13, 1.08],
    header: [-0.18, -1.29],
    body: [3.52, 1.45],
    doc: [3.21, 0.99],
    type_name: [0.42, 0.33],
    type_rarity: [-0.01, 0.93],
    type_share: [0.43, -0.54],
    type_complete: [0.37, 1.17],
    type_unmatched: [-1.15, -2.13],
    type_pairs: [0.35, 0.40],
    type_doc: [2.17, 4.00],
    members: [1.89, 1.06],
    setting: [0.33, 1.79],
    in_declaration: [3.26, 1.74],
    anywhere: [6.01, 6.18],
    vector: [3.66, 3.24],
    neurons: [0.34, 1.09],
    callers: [-0.09, -0.51],
    matching_callers: [0.63, 1.59],
    matching_callees: [0.05, 0.39],
    length: [-1.41, -1.03],
    type_size: [0.39, -0.24],
    type_use: [0.00, 0.50],
    public: [0.29, 0.18],
    private: [-0.46, -0.36],
    is_static: [-0.13, -0.07],
    overriding: [-1.38, -0.67],
    bodiless: [0.39, 0.01],
    constructor: [-1.23, -1.30],
    initializer: [-1.08, 0.35],
    nested: [-0.56, 0.19],
    anonymous: [-1.59, -1.79],
    answers_whether: [1.33, -0.56],
    makes_new: [2.68, -0.17],
    returns_nothing: [-3.42, 0.00],
    takes_nothing: [-2.59, -1.62],
    parameters: [0.83, -0.17],
    exact_name: [0.50, 0.50],
    exact_type: [0.50, 0.50],
    exact_word: [1.17, 0.32],
    named_method: [8.0, 8.0],
    named_type: [6.0, 6.0],
    summary: [5.0, 3.0],
    encoder: [8.0, 7.0],
    deprecated: [-0.5, -0.5],
    test: [-2.5, -2.5],
    generated: [-1.0, -1.0],
}

/// How well a method or its type matches one word in each field.
pub(super) type Strengths = [f32; Field::COUNT];

/// What a method's own row and its type's say.
pub(super) struct Subject<'s> {
    pub entry: &'s Entry,
    pub ty: &'s TypeEntry,
    pub file: &'s FileEntry,
    pub body_words: u16,
}

impl Signals {
    /// Those of the words and the declaration. The caller adds the vector's and the call graph's.
    pub(super) fn of(subject: &Subject, strengths: &[Strengths], rarities: &[f32], intent: Intent) -> Self {
        use Field::*;
        let total = rarities.iter().sum::<f32>().max(1e-6);
        let weighted = |strength: &dyn Fn(&Strengths) -> f32| -> f32 {
            strengths.iter().zip(rarities).map(|(it, rarity)| rarity * strength(it)).sum()
        };
        let share = |field: Field| weighted(&|it| it[field as usize]) / total;
        let count = |field: Field| strengths.iter().map(|it| it[field as usize]).sum::<f32>();
        let best_of = |fields: &[Field], gain: f32| {
            weighted(&|it| fields.iter().map(|&field| gain * it[field as usize]).fold(0.0, f32::max).min(1.0)) / total
        };
        let Subject { entry, ty, file, body_words } = subject;
        let has = |wanted: Traits| Traits::from_bits_retain(entry.traits).contains(wanted);
        // A constructor's name is its type's, and should not count twice.
        let is_named = f32::from(!has(Traits::CONSTRUCTOR));
        let [name_words, type_words] = [entry.name_words, ty.name_words].map(|words| f32::from(words.max(1)));
        let [name_share, type_share] = [count(Name) / name_words, count(TypeName) / type_words].map(|it| it.min(1.0));
        let is_anonymous = is_local_class(&ty.name);
        let [exact_name, exact_type] = [is_named * count(WholeName), count(WholeType)].map(|it| it.min(1.0));
        let exact_type = exact_type * f32::from(!is_anonymous);
        Self {
            name: is_named * share(Name),
            name_rarity: is_named * share(Name) * total / 10.0,
            name_share: is_named * name_share,
            name_complete: is_named * f32::from(name_share > 0.75),
            name_unmatched: is_named * (name_words * (1.0 - name_share)).min(4.0) / 4.0,
            name_pairs: is_named * count(NamePair).min(2.0) / 2.0,
            verb: is_named * count(Verb),
            header: share(Header),
            body: share(Body),
            doc: share(Doc),
            type_name: share(TypeName),
            type_rarity: share(TypeName) * total / 10.0,
            type_share,
            type_complete: f32::from(type_share > 0.75),
            type_unmatched: (type_words * (1.0 - type_share)).min(4.0) / 4.0,
            type_pairs: count(TypePair).min(2.0) / 2.0,
            type_doc: share(TypeDoc),
            members: share(Members),
            setting: share(Setting),
            in_declaration: best_of(&[Name, Header, TypeName], 1.0),
            anywhere: best_of(&[Name, Header, TypeName, Body, Doc, Setting], 2.0),
            neurons: share(Neuron),
            length: f32::from(*body_words).ln_1p() / 5.0,
            type_size: (ty.methods.len() as f32).ln() / 5.0,
            public: has(Traits::PUBLIC).into(),
            private: has(Traits::PRIVATE).into(),
            is_static: has(Traits::STATIC).into(),
            overriding: has(Traits::OVERRIDE).into(),
            bodiless: has(Traits::BODILESS).into(),
            constructor: has(Traits::CONSTRUCTOR).into(),
            initializer: has(Traits::INITIALIZER).into(),
            nested: ty.name.contains('$').into(),
            anonymous: is_anonymous.into(),
            answers_whether: (intent.asks_whether && has(Traits::BOOLEAN)).into(),
            makes_new: (intent.asks_new && has(Traits::CONSTRUCTOR)).into(),
            returns_nothing: (intent.asks_value && (has(Traits::VOID) || has(Traits::CONSTRUCTOR))).into(),
            takes_nothing: (intent.mentions_input && entry.parameters == 0).into(),
            parameters: f32::from(entry.parameters.min(5)) * (strengths.len() as f32 / 8.0).ln() / 5.0,
            exact_name,
            exact_type,
            exact_word: count(WholeWord).min(1.0),
            named_method: f32::from(intent.is_name) * exact_name,
            named_type: f32::from(intent.is_name) * exact_type,
            summary: share(Summary),
            deprecated: has(Traits::DEPRECATED).into(),
            test: f32::from(file.is_test) * if intent.mentions_tests { 0.4 } else { 1.0 },
            generated: file.is_generated.into(),
            ..Self::default()
        }
    }

    pub(super) fn score(&self, intent: Intent) -> f32 {
        self.values().zip(SIGNALS).map(|(value, (_, weights))| value * weights[usize::from(!intent.is_action)]).sum()
    }
}

/// What a match in a field is worth when the candidates are chosen, before any signal is known.
pub(super) fn rough_weight(field: Field, intent: Intent) -> f32 {
    let [action, subject] = match field {
        Field::Name => [3.0, 2.0],
        Field::Verb | Field::NamePair | Field::TypePair => [0.8, 0.8],
        Field::WholeName | Field::WholeType if intent.is_name => [20.0, 20.0],
        Field::WholeName | Field::WholeType | Field::WholeWord => [1.5, 1.5],
        Field::Header => [0.8, 0.5],
        Field::Body => [2.0, 1.5],
        Field::Summary | Field::Doc => [1.5, 1.0],
        Field::TypeName => [1.2, 3.0],
        Field::TypeDoc => [0.5, 2.5],
        Field::Members | Field::Setting => [0.2, 0.8],
        Field::Run | Field::Quoted | Field::Neuron | Field::Call | Field::Tag => [0.2, 0.2],
        Field::Use | Field::Annotation | Field::Ancestor => [0.0, 0.0],
    };
    if intent.is_action { action } else { subject }
}

/// What a method's rough score is multiplied by.
pub(super) fn rough_prior(entry: &Entry) -> f32 {
    let is_overriding = entry.traits & Traits::OVERRIDE.bits() != 0;
    (1.0 - 0.15 * f32::from(is_overriding)) * (1.0 - 0.03 * f32::from(entry.name_words.min(10)))
}
