//! `path`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::context::Context;
use crate::api::parameters::SymbolName;
use crate::api::printout::{Printout, located};
use crate::api::question::{Lane, Question};
use crate::error::{Error, Result};
use crate::query::Tests;
use crate::query::graph::path::{self, Step, StepKind};

/// Show the shortest chain of calls from one method or type to a method, a type or a field.
#[derive(clap::Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Path {
    /// Where the chain starts: a method, all overloads of a name, or all methods of a type.
    from: SymbolName,
    /// Where it ends. This may also be a field, or something in a library.
    to: SymbolName,
    /// Whether to pass through test code only as a last resort, or never.
    #[arg(long, value_enum, default_value_t)]
    #[serde(default)]
    tests: Tests,
}

#[derive(Serialize, JsonSchema)]
pub struct Chain {
    is_reachable: bool,
    steps: Vec<Step>,
}

impl Question for Path {
    type Answer = Chain;
    const NAME: &str = "path";
    const LANE: Lane = Lane::Scan;

    fn answer(&self, context: &Context) -> Result<Chain> {
        if self.tests == Tests::Only {
            return Err(Error::usage("a chain cannot be limited to tests").hint("set `tests` to last or exclude"));
        }
        let from = context.symbols(&self.from.0, true)?;
        let to = context.symbols(&self.to.0, true)?;
        let steps = path::shortest(context.snapshot(), &from, &to, self.tests)?;
        Ok(Chain { is_reachable: steps.is_some(), steps: steps.unwrap_or_default() })
    }

    fn print(&self, chain: &Chain, out: &mut Printout) {
        match chain.steps.first() {
            Some(first) => out.line(located(&first.from)),
            None if chain.is_reachable => out.line("The start is already the end."),
            None => {
                out.line("No chain of calls leads there.");
                out.note("Calls through reflection, libraries and other languages are not followed.");
            }
        }
        for Step { line, kind, to, via, .. } in &chain.steps {
            let verb = match kind {
                StepKind::Calls => "calls",
                StepKind::Declares => "declares",
                StepKind::Uses => "uses",
            };
            let via = via.as_ref().map_or(String::new(), |via| format!("  (via {via})"));
            out.line(format!("  line {line} {verb} {to}  {}{via}", to.location().unwrap_or_default()).trim_end());
        }
    }
}
