//! `uses`.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::graph::{Counted, heading, print_mentions, remarks};
use crate::api::context::Context;
use crate::api::parameters::{SymbolName, paged};
use crate::api::printout::Printout;
use crate::api::question::Question;
use crate::api::words::count;
use crate::error::{Error, Result};
use crate::facts::{Text, last_segment};
use crate::query::graph::other_languages::{self, Mention};
use crate::query::graph::uses::{self, Use};
use crate::query::{Symbol, Tests};

/// Of a line of code.
const MAX_TEXT_BYTES: usize = 120;

paged! {
    /// List every use of a type, a field or a method, resolved as the compiler would.
    pub struct Uses {
        /// A type, Type.FIELD, Type.method, 'Type#method(int, String)', File.java:LINE or a line of a stack trace.
        symbol: SymbolName,
        /// Take every symbol that the name matches, such as all its overloads.
        #[arg(long)]
        #[serde(default)]
        all: bool,
        /// Only uses of this kind, such as write, new, extends or annotation.
        #[arg(long)]
        #[serde(default)]
        kind: Option<String>,
        /// Whether to list test code last, leave it out, or list only it.
        #[arg(long, value_enum, default_value_t)]
        #[serde(default)]
        tests: Tests,
    }
    command prints 100
}

#[derive(Serialize, JsonSchema)]
pub struct Used {
    symbols: Vec<Symbol>,
    #[serde(flatten)]
    uses: Counted<Use>,
    /// How many uses there are of each kind, before any filter.
    kinds: BTreeMap<Text, usize>,
    /// The Kotlin, Groovy and Scala files that have its name.
    mentions: Vec<Mention>,
}

impl Question for Uses {
    type Answer = Used;
    const NAME: &str = "uses";

    fn answer(&self, context: &Context) -> Result<Used> {
        let snapshot = context.snapshot();
        let window = context.window(self.offset, self.limit)?;
        let symbols = context.symbols(&self.symbol.0, self.all)?;
        let mut all: Vec<Use> = symbols.iter().map(|it| uses::of_symbol(snapshot, it)).flatten_ok().try_collect()?;
        all.sort_by_key(|used| used.is_test);
        let kinds: BTreeMap<_, _> = all.iter().map(|used| used.kind.clone()).counts().into_iter().collect();
        if let Some(kind) = &self.kind {
            if !kinds.is_empty() && !kinds.contains_key(kind.as_str()) {
                let cause = format!("{} has no use of the kind `{kind}`", symbols[0]);
                return Err(Error::not_found(cause).hint(format!("its kinds are: {}", kinds.keys().join(", "))));
            }
            all.retain(|used| used.kind == kind);
        }
        let mut uses = Counted::new(all, window, self.tests, |used| used.is_test);
        uses.page.results.par_iter_mut().try_for_each(|used| uses::describe(snapshot, used))?;
        Ok(Used { mentions: other_languages::mentions(snapshot, &symbols[0], self.tests)?, symbols, uses, kinds })
    }

    fn print(&self, used: &Used, out: &mut Printout) {
        for symbol in &used.symbols {
            out.line(heading(symbol));
        }
        let kinds = used.kinds.iter().sorted_by_key(|(_, number)| std::cmp::Reverse(**number));
        let kinds = kinds.map(|(kind, number)| format!("{number} {kind}")).join(", ");
        let only = self.kind.as_ref().map(|kind| format!("; only the kind `{kind}` follows")).unwrap_or_default();
        match used.kinds.values().sum::<usize>() {
            0 => out.line("No Java code in the index uses it."),
            total => out.line(format!("{}: {kinds}{only}", count(total, "use"))),
        }
        for file in used.uses.page.results.chunk_by(|a, b| (&a.repo, &a.path) == (&b.repo, &b.path)) {
            out.line(out.path(&file[0].repo, &file[0].path));
            for one in file {
                out.line(describe(one));
            }
        }
        print_mentions(&used.mentions, out);
        used.uses.print_omissions(out);
    }
}

fn describe(used: &Use) -> String {
    let mut parts = vec![format!("{:>7}", used.line), used.kind.to_string()];
    match (&used.method, &used.type_name) {
        (Some(method), _) => parts.push(format!("in {}", method.name)),
        (None, Some(type_name)) => parts.push(format!("in {}", last_segment(type_name))),
        (None, None) => {}
    }
    parts.extend(remarks(&used.manner));
    parts.extend(used.text.as_ref().map(|text| format!("| {}", &text[..text.floor_char_boundary(MAX_TEXT_BYTES)])));
    parts.join("  ")
}
