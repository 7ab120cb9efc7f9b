//! Guesses a call's overload and its arguments, from what is in scope.

use rustc_hash::FxHashMap;

use super::buffer::Focus;
use super::context::{RECEIVER_NAME, Words, hash};
use super::features::saturate;
use crate::embed::words::subtokens;
use crate::facts::Text;
use crate::resolve::{InScope, Overload};

/// What speaks for a variable as an argument. These are set by hand.
const EXACT_TYPE: f32 = 1.0;
const LOCAL: f32 = 1.0;
const LATEST: f32 = 1.5;
const UNUSED: f32 = 1.5;
const PASSED_THERE_BEFORE: f32 = 5.0;
const IN_METHOD_NAME: f32 = 2.5;
const RECEIVER: f32 = -4.0;
/// What speaks for an overload, besides its arguments.
const USUAL_ARITY: f32 = 5.0;
const NO_PARAMETERS: f32 = 3.0;
const EACH_PARAMETER: f32 = -0.7;

/// The variables in scope, and what the file does with them.
pub struct Supply<'s> {
    pub variables: Vec<Variable<'s>>,
    /// By the hash of the method's name, the arguments of each of the file's calls.
    calls: FxHashMap<u32, Vec<&'s [u32]>>,
}

pub struct Variable<'s> {
    scope: &'s InScope<'s>,
    hash: u32,
    pub words: Words,
    /// A local variable or a parameter that the method has not used yet.
    pub is_unused: bool,
    merit: f32,
}

#[derive(Default)]
pub struct Guess {
    pub overload: usize,
    /// For each parameter, unless nothing fits it.
    pub arguments: Vec<Option<Text>>,
    /// The mean of its arguments' scores.
    pub merit: f32,
    pub takes_unused: bool,
}

impl<'s> Supply<'s> {
    pub fn new(focus: &'s Focus, in_scope: &'s [InScope<'s>]) -> Self {
        let situation = &focus.situation;
        let mut variables = Vec::new();
        for (later, scope) in in_scope.iter().enumerate() {
            let hash = hash(scope.name);
            let last = situation.member.names.iter().rfind(|name| name.hash == hash && name.receiver == 0);
            let is_unused = scope.is_local && last.is_none_or(|name| name.is_declaration);
            if is_unused && hash == situation.assigned {
                continue;
            }
            let mut merit = UNUSED * f32::from(is_unused);
            if scope.is_local {
                merit += LOCAL + LATEST / (1 + later) as f32;
            }
            if situation.context.slots[RECEIVER_NAME] == hash as u16 {
                merit += RECEIVER;
            }
            variables.push(Variable { scope, hash, words: Words::of(subtokens(scope.name)), is_unused, merit });
        }
        let mut calls = FxHashMap::<_, Vec<_>>::default();
        for call in focus.others.iter().flat_map(|member| &member.calls).chain(&situation.member.calls) {
            calls.entry(call.hash).or_default().push(&call.arguments[..]);
        }
        Self { variables, calls }
    }

    pub fn is_called_in_file(&self, name: &str) -> bool {
        self.calls.contains_key(&hash(name))
    }

    pub fn guess(&self, name: &str, overloads: &[Overload]) -> Guess {
        let earlier = self.calls.get(&hash(name)).map_or(&[][..], Vec::as_slice);
        let words = Words::of(subtokens(name));
        let mut best = (f32::MIN, Guess::default());
        for (position, overload) in overloads.iter().enumerate() {
            let guess = Guess { overload: position, ..self.fill(overload, words, earlier) };
            let arity = overload.takes.len();
            let usual = earlier.iter().filter(|arguments| arguments.len() == arity).count() as f32;
            let merit = if guess.arguments.contains(&None) { 0.0 } else { guess.merit };
            let score = USUAL_ARITY * usual / (earlier.len() as f32 + 0.5)
                + if arity == 0 { NO_PARAMETERS } else { merit + EACH_PARAMETER * arity as f32 };
            if score > best.0 {
                best = (score, guess);
            }
        }
        best.1
    }

    fn fill(&self, overload: &Overload, name: Words, earlier: &[&[u32]]) -> Guess {
        let mut guess = Guess::default();
        for (position, takes) in overload.takes.iter().enumerate() {
            let is_varargs = overload.parameters[position].ends_with("...");
            let element = takes.strip_suffix("[]").filter(|_| is_varargs).unwrap_or(takes);
            let is_taken = |ty: &&str| ty == takes || *ty == element;
            let mut best: Option<(f32, &Variable)> = None;
            for variable in &self.variables {
                let InScope { name: own, types, .. } = variable.scope;
                let is_given = || guess.arguments.iter().flatten().any(|given| given == own);
                if element != "Object" && !types.iter().any(is_taken) || is_given() {
                    continue;
                }
                let passed = earlier.iter().filter(|arguments| arguments.get(position) == Some(&variable.hash)).count();
                let score = variable.merit
                    + EXACT_TYPE * f32::from(is_taken(&types[0]))
                    + PASSED_THERE_BEFORE * saturate(passed as f32, 0.3 + 0.3 * earlier.len() as f32)
                    + IN_METHOD_NAME * variable.words.shared(&name) as f32 / variable.words.size().max(1) as f32;
                if score > best.map_or(0.0, |(best, _)| best) {
                    best = Some((score, variable));
                }
            }
            guess.arguments.push(best.map(|(_, variable)| variable.scope.name.into()));
            guess.merit += best.map_or(0.0, |(score, _)| score) / overload.takes.len() as f32;
            guess.takes_unused |= best.is_some_and(|(_, variable)| variable.is_unused);
        }
        guess
    }
}
