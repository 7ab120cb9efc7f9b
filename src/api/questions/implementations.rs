//! `implementations`.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::graph::{Counted, heading};
use crate::api::context::Context;
use crate::api::parameters::{SymbolName, paged};
use crate::api::printout::Printout;
use crate::api::question::Question;
use crate::error::Result;
use crate::facts::last_segment;
use crate::query::graph::implementations::{self, Implementation};
use crate::query::{Symbol, Tests};

paged! {
    /// List the types that extend or implement a type, directly or not, or the methods that override a method.
    pub struct Implementations {
        /// A type, Type.method, 'Type#method(int, String)', File.java:LINE or a line of a stack trace.
        symbol: SymbolName,
        /// Take every symbol that the name matches, such as all its overloads.
        #[arg(long)]
        #[serde(default)]
        all: bool,
        /// Whether to list test code last, leave it out, or list only it.
        #[arg(long, value_enum, default_value_t)]
        #[serde(default)]
        tests: Tests,
    }
    command prints 100
}

#[derive(Serialize, JsonSchema)]
pub struct Implemented {
    symbols: Vec<Symbol>,
    #[serde(flatten)]
    implementations: Counted<Implementation>,
}

impl Question for Implementations {
    type Answer = Implemented;
    const NAME: &str = "implementations";

    fn answer(&self, context: &Context) -> Result<Implemented> {
        let window = context.window(self.offset, self.limit)?;
        let mut symbols = context.symbols(&self.symbol.0, self.all)?;
        // Nothing implements a field, so a method of the same name is what is meant.
        if matches!(symbols[0], Symbol::Field(_))
            && let Ok(method) = context.method(&self.symbol.0)
        {
            symbols = vec![Symbol::Method(method)];
        }
        let found = symbols.iter().map(|symbol| implementations::of_symbol(context.snapshot(), symbol));
        let mut all: Vec<Implementation> = found.flatten_ok().try_collect()?;
        all.sort_by_key(|it| it.is_test);
        Ok(Implemented { implementations: Counted::new(all, window, self.tests, |it| it.is_test), symbols })
    }

    fn print(&self, implemented: &Implemented, out: &mut Printout) {
        for symbol in &implemented.symbols {
            out.line(heading(symbol));
        }
        for Implementation { symbol, via, .. } in &implemented.implementations.page.results {
            let via = via.as_ref().map_or(String::new(), |via| format!("  (via {})", last_segment(via)));
            out.line(format!("  {symbol}  {}{via}", symbol.location().unwrap_or_default()));
        }
        if implemented.implementations.total == 0 {
            out.line("  none in the index; lambdas are not listed");
        }
        implemented.implementations.print_omissions(out);
    }
}
