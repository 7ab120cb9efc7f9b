//! `explore`.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::context::Context;
use crate::api::printout::Printout;
use crate::api::question::{Lane, Question, Verb};
use crate::api::words::count;
use crate::error::{Error, Result};
use crate::facts::last_segment;
use crate::query::Method;
use crate::query::explore::{Excerpt, Exploration, OutlinedMember, TypeOutline, explore};
use crate::search::MAX_PASTED_BYTES;

const DEFAULT_TOKENS: usize = 2000;
const TOKENS: std::ops::RangeInclusive<usize> = 200..=50_000;
/// Code has more tokens for its length than prose does, so this errs on the short side.
const BYTES_PER_TOKEN: f32 = 3.5;
/// The most of the budget that these may take. The methods' source gets the rest.
const OUTLINES: f32 = 0.25;
const ROUTES: f32 = 0.1;
const OTHERS: f32 = 0.1;
/// A long method that needs more than this share of what is left is cut down to its best lines.
const ONE_METHOD: f32 = 0.6;
/// For the headings, and the line that a server adds.
const FRAME_BYTES: usize = 120;

/// Find the code that bears on a task: the source of its methods, the outlines of its types and the calls between them.
#[derive(clap::Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explore {
    /// In words: a question, a change to make, or a bug report. Name any classes that you know of.
    #[schemars(length(min = 1, max = MAX_PASTED_BYTES))]
    task: String,
    /// How long the answer may be, at 3.5 bytes of text a token.
    #[arg(long, default_value_t = DEFAULT_TOKENS, value_name = "N")]
    #[serde(default = "default_tokens")]
    #[schemars(range(min = *TOKENS.start(), max = *TOKENS.end()))]
    tokens: usize,
}

fn default_tokens() -> usize {
    DEFAULT_TOKENS
}

impl Question for Explore {
    type Answer = Exploration;
    const NAME: &str = "explore";
    const LANE: Lane = Lane::Scan;
    const VERBS: &[Verb] = &[Verb::Get, Verb::Post];

    fn answer(&self, context: &Context) -> Result<Exploration> {
        if !TOKENS.contains(&self.tokens) {
            let cause = format!("`tokens` is {}, and must be from {} to {}", self.tokens, TOKENS.start(), TOKENS.end());
            return Err(Error::usage(cause));
        }
        let whole = explore(&context.service()?.searcher, &self.task)?;
        let bytes = (self.tokens as f32 * BYTES_PER_TOKEN) as usize - FRAME_BYTES;
        Ok(within(whole, bytes, &Printout::new(context.snapshot())))
    }

    fn print(&self, Exploration { outlines, methods, routes, others, notes }: &Exploration, out: &mut Printout) {
        for outline in outlines {
            out.line(outline_text(outline, out));
        }
        for excerpt in methods {
            out.line(excerpt_text(excerpt, out));
        }
        if !routes.is_empty() {
            out.line(format!("Calls between them:\n{}", routes.iter().map(|route| route_text(route)).join("\n")));
        }
        if !others.is_empty() {
            out.line(format!("Also relevant:\n{}", others.iter().map(other_text).join("\n")));
        }
        if methods.is_empty() && outlines.is_empty() && others.is_empty() {
            out.note("Nothing was found.");
        }
        for note in notes {
            out.note(format!("note: {note}"));
        }
    }
}

/// Bytes of text.
struct Budget(usize);

impl Budget {
    fn share(&self, share: f32) -> Self {
        Self((self.0 as f32 * share) as usize)
    }

    /// Returns whether there was room for it, and its line's end.
    fn spend(&mut self, text: &str) -> bool {
        let has_room = text.len() < self.0;
        if has_room {
            self.0 -= text.len() + 1;
        }
        has_room
    }
}

fn within(whole: Exploration, bytes: usize, out: &Printout) -> Exploration {
    let mut left = Budget(bytes);
    let [mut for_outlines, mut for_routes, for_others] = [OUTLINES, ROUTES, OTHERS].map(|share| left.share(share));
    let mut kept = Exploration::default();
    kept.notes.extend(whole.notes.into_iter().filter(|note| left.spend(&format!("note: {note}"))));
    let mut fits = |text: &str, own: &mut Budget| own.spend(text) && left.spend(text);
    kept.routes.extend(whole.routes.into_iter().filter(|route| fits(&route_text(route), &mut for_routes)));

    for mut outline in whole.outlines {
        let members = std::mem::take(&mut outline.members);
        if fits(&outline_text(&outline, out), &mut for_outlines) {
            let mut for_members = for_outlines.share(0.5);
            let has_room = |member: &OutlinedMember| {
                let text = member_text(member);
                for_members.spend(&text) && fits(&text, &mut for_outlines)
            };
            outline.members = members.into_iter().take_while(has_room).collect();
            kept.outlines.push(outline);
        }
    }

    let mut for_methods = Budget(left.0.saturating_sub(for_others.0));
    let mut others = Vec::new();
    for mut excerpt in whole.methods {
        let is_long = excerpt.source.lines().count() > 2 * excerpt.best_lines.1.lines().count();
        if is_long && !for_methods.share(ONE_METHOD).spend(&excerpt_text(&excerpt, out)) {
            (excerpt.source_line, excerpt.source) = std::mem::take(&mut excerpt.best_lines);
        }
        let text = excerpt_text(&excerpt, out);
        if for_methods.spend(&text) && left.spend(&text) {
            kept.methods.push(excerpt);
        } else {
            others.push(excerpt.method);
        }
    }
    kept.others.extend(others.into_iter().filter(|method| left.spend(&other_text(method))));
    kept
}

fn outline_text(outline: &TypeOutline, out: &Printout) -> String {
    let TypeOutline { symbol, declaration, summary, members, member_count } = outline;
    let place = symbol.place().map(|(file, line)| format!("{}:{line}", out.path(&file.repo, &file.path)));
    let mut lines =
        vec![format!("## {declaration}  {} ({})", place.unwrap_or_default(), count(*member_count, "member"))];
    lines.extend(summary.as_ref().map(|summary| format!("/** {summary} */")));
    lines.extend(members.iter().sorted_by_key(|member| member.start_line).map(member_text));
    lines.join("\n")
}

fn member_text(member: &OutlinedMember) -> String {
    format!("{:>5} {}", member.start_line, member.declaration)
}

fn excerpt_text(excerpt: &Excerpt, out: &Printout) -> String {
    let Excerpt { method, end_line, summary, source, source_line, callers, caller_count, .. } = excerpt;
    let last_line = source_line + source.lines().count() as i32 - 1;
    let is_whole = Some(*source_line) == method.start_line && last_line >= *end_line;
    let part = if is_whole { String::new() } else { format!(" (only lines {source_line}-{last_line} follow)") };
    let mut lines = vec![format!("## {}-{end_line}{part}", out.place(method))];
    lines.extend(summary.as_ref().map(|summary| format!("/** {summary} */")));
    lines.push(source.clone());
    if !callers.is_empty() {
        let names = callers.iter().map(short_name).unique().join(", ");
        lines.push(format!("// {}, such as {names}", count(*caller_count, "caller")));
    }
    lines.join("\n")
}

fn route_text(route: &[Method]) -> String {
    format!("  {}", route.iter().map(short_name).join(" > "))
}

fn other_text(method: &Method) -> String {
    format!("  {method} line {}", method.start_line.unwrap_or_default())
}

fn short_name(method: &Method) -> String {
    format!("{}.{}", last_segment(&method.type_name), method.name)
}
