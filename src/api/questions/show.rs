//! `show`.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::graph::{Counted, heading};
use crate::api::context::Context;
use crate::api::parameters::{SymbolName, paged};
use crate::api::printout::{Printout, located};
use crate::api::question::Question;
use crate::error::Result;
use crate::query::Tests;
use crate::query::graph::show::{self, Member, Shown};

/// Of a constant in an outline.
const MAX_CONSTANT_BYTES: usize = 60;

paged! {
    /// Show a type's outline with its inherited members, a field with its value, or a method with its source.
    pub struct Show {
        /// A type, Type.FIELD, Type.method, 'Type#method(int, String)', File.java:LINE or a line of a stack trace.
        symbol: SymbolName,
    }
    command prints 500
}

#[derive(Serialize, JsonSchema)]
pub struct Outline {
    #[serde(flatten)]
    shown: Shown,
    /// A type's members: its own in the order of their lines, and then those of each supertype.
    #[serde(flatten)]
    members: Counted<Member>,
}

impl Question for Show {
    type Answer = Outline;
    const NAME: &str = "show";

    fn answer(&self, context: &Context) -> Result<Outline> {
        let window = context.window(self.offset, self.limit)?;
        let symbol = context.symbols(&self.symbol.0, false)?.remove(0);
        let mut shown = show::symbol(context.snapshot(), symbol)?;
        let members = Counted::new(std::mem::take(&mut shown.members), window, Tests::Last, |_| false);
        Ok(Outline { shown, members })
    }

    fn print(&self, outline: &Outline, out: &mut Printout) {
        outline.print(true, out);
    }

    fn print_briefly(&self, outline: &Outline, out: &mut Printout) {
        outline.print(false, out);
    }
}

impl Outline {
    /// Private members are either declared like the others, or only named.
    fn print(&self, declares_private: bool, out: &mut Printout) {
        let Self { shown, members } = self;
        out.line(heading(&shown.symbol) + &shown.end_line.map_or(String::new(), |line| format!("-{line}")));
        for above in &shown.overrides {
            out.line(format!("overrides {}", located(above)).trim_end());
        }
        if let Some(doc) = &shown.doc {
            // A type's Javadoc can run to pages, and its outline is what was asked for.
            let summary = if members.total > 0 { doc.split("\n\n").next().unwrap_or(doc) } else { doc };
            out.line(format!("/** {summary} */"));
        }
        match (&shown.source, &shown.declaration) {
            (Some(source), _) => out.line(with_first_margin(source)),
            (None, Some(declaration)) => {
                for annotation in &shown.annotations {
                    out.line(annotation);
                }
                out.line(with_value(declaration, shown.constant.as_deref(), usize::MAX));
            }
            (None, None) => {}
        }
        for group in members.page.results.chunk_by(|a, b| a.inherited_from == b.inherited_from) {
            match &group[0].inherited_from {
                Some(owner) => out.line(format!("From {owner}: {}", names(group.iter()))),
                None if declares_private => print_own(group.iter(), out),
                None => {
                    let is_private = |member: &&Member| member.declaration.starts_with("private ");
                    print_own(group.iter().filter(|member| !is_private(member)), out);
                    if group.iter().any(|member| is_private(&member)) {
                        out.line(format!("Private: {}", names(group.iter().filter(is_private))));
                    }
                }
            }
        }
        if let Some(reason) = &shown.incomplete {
            out.note(format!("(it may have more members: {reason})"));
        }
        members.print_omissions(out);
    }
}

/// A method's source starts at its first word, so that line gets the indentation of the closing brace.
fn with_first_margin(source: &str) -> String {
    let last_line = source.rsplit_once('\n').map_or("", |(_, last)| last);
    let margin = last_line.strip_suffix('}').filter(|before| before.trim().is_empty());
    format!("{}{source}", margin.unwrap_or_default())
}

fn print_own<'m>(members: impl Iterator<Item = &'m Member>, out: &mut Printout) {
    for member in members {
        let line = member.start_line.map_or(String::new(), |line| line.to_string());
        let declaration = with_value(&member.declaration, member.constant.as_deref(), MAX_CONSTANT_BYTES);
        let deprecated = if member.is_deprecated { "  (deprecated)" } else { "" };
        let generated = if member.is_generated { "  (generated)" } else { "" };
        out.line(format!("{line:>7}  {declaration}{deprecated}{generated}"));
    }
}

/// Each name once, since overloads would make the list too long to read.
fn names<'m>(members: impl Iterator<Item = &'m Member>) -> String {
    let spell = |member: &Member| format!("{}{}", member.name, if member.kind == "method" { "()" } else { "" });
    members.map(spell).unique().join(", ")
}

fn with_value(declaration: &str, constant: Option<&str>, most_bytes: usize) -> String {
    let Some(constant) = constant else { return declaration.into() };
    let (shown, cut) = constant.split_at(constant.floor_char_boundary(most_bytes));
    let is_text = declaration.contains("String ") || declaration.contains("char ");
    let value = if is_text { format!("{shown:?}") } else { shown.into() };
    format!("{declaration} = {value}{}", if cut.is_empty() { "" } else { "…" })
}
