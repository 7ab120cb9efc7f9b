//! `complete`.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::Verb;
use crate::api::context::Context;
use crate::api::parameters::MAX_LIMIT;
use crate::api::parameters::default_limit;
use crate::api::printout::Printout;
use crate::api::question::Question;
use crate::api::words::count;
use crate::error::Result;
use crate::query::{Answer, Choice, Kinds, Suggestion};
use crate::resolve::NameKind;

/// How many overloads of each name an agent gets.
const BRIEF_OVERLOADS: usize = 4;

/// Rank the calls and other names that can be written at a cursor, in a file that need not compile or be saved.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Complete {
    /// From the repository's root.
    path: String,
    /// From 1.
    line: u32,
    /// From 1, in Unicode code points. Put it right after the dot, or after the first letters of the name.
    col: u32,
    /// The whole file. By default, the indexed version.
    text: Option<String>,
    /// By default, calls come first until a letter is typed.
    #[serde(default)]
    kinds: Kinds,
    /// The most suggestions to return.
    #[serde(default = "default_limit")]
    #[schemars(range(min = 1, max = MAX_LIMIT))]
    limit: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Suggestions {
    /// Best first, one for each name.
    pub suggestions: Vec<Answer>,
}

impl Question for Complete {
    type Answer = Suggestions;
    const NAME: &str = "complete";
    const VERBS: &[Verb] = &[Verb::Post];

    fn answer(&self, context: &Context) -> Result<Suggestions> {
        let choice = Choice::learned(self.kinds, context.limited("limit", self.limit, MAX_LIMIT)?);
        let cursor = [self.line as usize, self.col as usize];
        Ok(Suggestions { suggestions: context.service()?.complete(&self.path, self.text.clone(), cursor, choice)? })
    }

    fn print(&self, answer: &Suggestions, out: &mut Printout) {
        answer.print(out);
    }

    fn print_briefly(&self, answer: &Suggestions, out: &mut Printout) {
        for Answer { suggestion, .. } in &answer.suggestions {
            match &suggestion.overloads[..] {
                [] if suggestion.kind != NameKind::Method => out.line(describe_name(suggestion)),
                [] => out.line(format!("{} (a guess)", suggestion.name)),
                overloads => out.line(overloads.iter().take(BRIEF_OVERLOADS).map(|it| &it.signature).join(" | ")),
            }
        }
        if answer.suggestions.is_empty() {
            out.note("Nothing was found.");
        }
    }
}

impl Suggestions {
    pub fn print(&self, out: &mut Printout) {
        for Answer { suggestion, details } in &self.suggestions {
            let call = match &suggestion.overloads[..] {
                [] if suggestion.kind != NameKind::Method => describe_name(suggestion),
                [] => format!("{} (a guess: its type is missing)", suggestion.name),
                [only] => only.signature.to_string(),
                [first, others @ ..] => format!("{} and {}", first.signature, count(others.len(), "overload")),
            };
            out.line(format!("{:.3}  {call}", suggestion.score));
            if let Some(line) = details.doc.as_ref().and_then(|doc| doc.lines().next()) {
                out.line(format!("         {line}"));
            }
            if let Some(example) = &details.example {
                let file_name = example.path.rsplit('/').next().unwrap_or_default();
                out.line(format!("         {file_name}:{}  {}", example.line, example.text));
            }
        }
        if self.suggestions.is_empty() {
            out.note("No suggestions: the position must be inside the file, where a name can be used in code.");
        }
    }
}

fn describe_name(Suggestion { name, kind, detail, import, .. }: &Suggestion) -> String {
    match (kind, detail, import) {
        (_, _, Some(import)) => format!("{name} (import {import})"),
        (NameKind::Type, ..) | (_, None, _) => name.to_string(),
        (_, Some(ty), _) => format!("{ty} {name}"),
    }
}
