//! The call whose arguments are being typed.

use std::ops::Range;

use itertools::Itertools;

use super::complete::{Buffer, Completer};
use super::meanings::Meaning;
use super::navigate::Navigator;
use crate::error::Result;
use crate::java::lexer::{Token, tokens};
use crate::resolve::Overload;
use crate::tables::read::{Method, Symbol};

pub struct Help {
    /// Those with fewest parameters first.
    pub signatures: Vec<Signature>,
    /// The position of the argument at the cursor.
    pub argument: usize,
}

pub struct Signature {
    pub label: String,
    /// Within the label.
    pub parameters: Vec<Range<usize>>,
    pub doc: Option<String>,
}

/// `None` outside the arguments of a call.
pub fn help(completer: &mut Completer, navigator: &Navigator, offset: usize) -> Result<Option<Help>> {
    let source = &navigator.current;
    let before = tokens(&source.text[..offset]).collect_vec();
    let Some((bracket, argument)) = open_call(&before) else { return Ok(None) };
    let at = |offset| Buffer { file: &source.file, text: &source.text, offset };
    let callee = before[bracket - 1];
    let overloads = match created_type(&before[..bracket]) {
        Some((start, name)) => completer.constructors(at(start), &name)?,
        None if matches!(callee.text, "this" | "super") => completer.constructors(at(callee.start), callee.text)?,
        None => completer.overloads(at(callee.start), callee.text)?,
    };
    let signatures: Vec<_> = overloads.iter().map(|overload| describe(navigator, overload)).try_collect()?;
    Ok((!signatures.is_empty()).then_some(Help { signatures, argument }))
}

/// The position of the innermost call's `(` among the tokens, and the number of its commas so far.
fn open_call(before: &[Token]) -> Option<(usize, usize)> {
    let mut depth = 0;
    let mut commas = 0;
    let mut at = before.len();
    while at > 1 {
        at -= 1;
        let previous = before[at - 1];
        match before[at].text {
            ")" | "]" | "}" => depth += 1,
            "(" | "[" | "{" if depth > 0 => depth -= 1,
            "(" if previous.is_name() || matches!(previous.text, ">" | "this" | "super") => return Some((at, commas)),
            "(" | "[" => commas = 0,
            "{" | ";" if depth == 0 => return None,
            "," if depth == 0 => commas += 1,
            ">" => at = type_arguments_start(&before[..=at]).unwrap_or(at),
            _ => {}
        }
    }
    None
}

/// The `<` that goes with the last token, if only types are between them.
fn type_arguments_start(before: &[Token]) -> Option<usize> {
    let mut depth = 0;
    for (at, token) in before.iter().enumerate().rev() {
        match token.text {
            ">" => depth += 1,
            "<" if depth == 1 => return Some(at),
            "<" => depth -= 1,
            "," | "." | "?" | "[" | "]" | "extends" | "super" => {}
            name if token.is_name() && name.starts_with(char::is_uppercase) => {}
            _ => return None,
        }
    }
    None
}

/// If the tokens end with `new` and a type: where the `new` is, and the type's dotted name.
fn created_type(before: &[Token]) -> Option<(usize, String)> {
    let end = if before.last()?.text == ">" { type_arguments_start(before)? } else { before.len() };
    let start = before[..end].iter().rposition(|token| !token.is_name() && token.text != ".")?;
    let name = before[start + 1..end].iter().map(|token| token.text).collect();
    (before[start].text == "new").then_some((before[start].start, name))
}

/// With the names of its parameters, where its source is to be had.
fn describe(navigator: &Navigator, overload: &Overload) -> Result<Signature> {
    let parameters = overload.parameters.iter().map(Into::into).collect_vec();
    let method = Method::outside(overload.type_name.clone(), overload.name.clone(), &parameters, "method".into());
    let symbol = navigator.symbol(&Meaning::Symbol(Symbol::Method(Method { method_id: overload.id, ..method })))?;
    let located = symbol.map(|symbol| navigator.locate(&symbol)).transpose()?.flatten();
    let located = located.filter(|it| matches!(it.declared.symbol, Symbol::Method(_)));
    let label = located.as_ref().map_or(overload.signature.clone(), |it| it.header());
    Ok(Signature { parameters: parameters_in(&label), label, doc: located.and_then(|it| it.declared.doc) })
}

fn parameters_in(header: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = None;
    let mut depth = 0;
    for token in tokens(header).skip_while(|token| token.text != "(").skip(1) {
        depth += i32::from(token.text == "<") - i32::from(token.text == ">");
        if depth == 0 && matches!(token.text, "," | ")") {
            found.extend(start.take().map(|start| start..token.start));
        } else {
            start.get_or_insert(token.start);
        }
        if token.text == ")" {
            break;
        }
    }
    found
}
