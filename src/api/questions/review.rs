//! `review`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::columns::side_by_side;
use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::Printout;
use crate::api::question::{Lane, Question};
use crate::api::words::{count, short_commit};
use crate::error::{Error, Result};
use crate::facts::{Text, last_segment};
use crate::query::review::{self, Finding, Kind, Request, sarif};

const MAX_SERVED_COMMITS: usize = 1000;

paged! {
    /// Find what a change forgot or broke: a twin that still has the old code, a use that no longer resolves, or a method
    /// that no test reaches.
    pub struct Review {
        /// The review starts where this and B parted. By default the main branch.
        #[arg(value_name = "A")]
        from: Option<String>,
        /// The new commit. By default the work tree.
        #[arg(value_name = "B")]
        to: Option<String>,
        /// The source, if the index has several.
        #[arg(long, value_name = "NAME")]
        repo: Option<String>,
        /// In place of a change: the twins that the last N commits left behind, and that still have the old code.
        #[arg(long, value_name = "N", conflicts_with_all = ["from", "to"])]
        #[schemars(range(min = 1, max = MAX_SERVED_COMMITS))]
        history: Option<usize>,
        /// Look only for this kind of finding.
        #[arg(long, value_enum)]
        kind: Option<Kind>,
        /// How sure a `missed-twin` must be, from 0 to 1. By default 0.5.
        #[arg(long, value_name = "SHARE")]
        #[schemars(range(min = 0, max = 1))]
        min_confidence: Option<f32>,
        /// Print SARIF, which code hosts show on a pull request.
        #[arg(long, value_enum, conflicts_with = "json")]
        #[serde(skip)]
        format: Option<Format>,
        /// Exit with 1 if there is a finding of one of these kinds, or of any if none is named.
        #[arg(long, value_enum, value_name = "KINDS", num_args = 0.., require_equals = true, value_delimiter = ',')]
        #[serde(skip)]
        fail: Option<Vec<Kind>>,
    }
    command prints all
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Sarif,
}

#[derive(Serialize, JsonSchema)]
pub struct Findings {
    /// The commit that the review starts from. Null with `history`.
    base: Option<Text>,
    /// The surest first.
    findings: Vec<Finding>,
    /// On all pages together.
    finding_count: usize,
    /// How many more there are that `.dendra-dismissed` dismisses.
    dismissed: usize,
    /// What could not be reviewed.
    notes: Vec<String>,
    /// The `offset` of the next page, if there is one.
    next_offset: Option<usize>,
    #[serde(skip)]
    repo: Text,
}

impl Question for Review {
    type Answer = Findings;
    const NAME: &str = "review";
    const LANE: Lane = Lane::Git;
    const NEEDS_INDEX: bool = false;

    fn answer(&self, context: &Context) -> Result<Findings> {
        context.check_revisions([self.from.as_deref(), self.to.as_deref()])?;
        let min_confidence = self.min_confidence.unwrap_or(review::MIN_CONFIDENCE);
        if !(0.0..=1.0).contains(&min_confidence) {
            return Err(Error::usage(format!("a confidence of {min_confidence} is not possible")).hint("give 0 to 1"));
        }
        let window = context.window(self.offset, self.limit)?;
        let request = Request {
            repo: self.repo.as_deref(),
            old: self.from.as_deref(),
            new: self.to.as_deref(),
            kinds: self.kind.as_ref().map_or(&Kind::ALL, std::slice::from_ref),
            min_confidence,
            deadline: context.deadline(),
        };
        let review = match self.history {
            None => review::of_change(context.snapshot(), &request, context.progress())?,
            Some(_) if request.old.or(request.new).is_some() || !request.kinds.contains(&Kind::MissedTwin) => {
                return Err(Error::usage("`history` finds only twins, in the version that is indexed")
                    .hint("leave out the commits and the kind"));
            }
            Some(commits) => {
                let commits = context.limited("history", commits, MAX_SERVED_COMMITS)?;
                review::of_history(context.snapshot(), &request, commits, context.progress())?
            }
        };
        let review::Review { repo, base, findings, dismissed, notes } = review;
        let finding_count = findings.len();
        let page = window.of(findings);
        Ok(Findings {
            base,
            findings: page.results,
            finding_count,
            dismissed,
            notes,
            next_offset: page.next_offset,
            repo,
        })
    }

    fn print(&self, answer: &Findings, out: &mut Printout) {
        if self.format.is_some() {
            out.json(&sarif::log(&answer.findings, &answer.repo));
        } else {
            for finding in &answer.findings {
                print_heading(finding, out);
                print_twins(finding, out);
                out.line("");
            }
        }
        print_summary(answer, out);
    }

    fn print_briefly(&self, answer: &Findings, out: &mut Printout) {
        for finding in &answer.findings {
            print_heading(finding, out);
            out.indented(finding.twin.as_ref().map_or("", |twin| &twin.suggestion));
        }
        print_summary(answer, out);
    }

    fn failure(&self, answer: &Findings) -> Option<Error> {
        let kinds = self.fail.as_ref()?;
        let failing = answer.findings.iter().filter(|it| kinds.is_empty() || kinds.contains(&it.kind)).count();
        let hint = format!("fix the code, or add a finding's id to {}", review::DISMISSED_FILE);
        (failing > 0).then(|| Error::new(format!("the review has {}", count(failing, "failing finding"))).hint(hint))
    }
}

fn print_heading(finding: &Finding, out: &mut Printout) {
    let place = format!("{}:{}", out.path(&finding.repo, &finding.path), finding.line);
    let member = finding.member.as_ref().map(|member| format!("  {member}")).unwrap_or_default();
    out.verbatim(out.styled("1", &format!("{}  {place}{member}", finding.id)));
    let confidence = finding.confidence.map(|it| format!(" (confidence {it:.2})")).unwrap_or_default();
    out.line(format!("    {}{confidence}", finding.message));
    if let Some(subject) = finding.twin.as_ref().and_then(|twin| twin.subject.as_ref()) {
        out.line(format!("    The commit: {subject}"));
    }
}

fn print_twins(finding: &Finding, out: &mut Printout) {
    let Some(twin) = &finding.twin else { return };
    let edited = format!("The edit, in {}#{}\n{}", last_segment(&twin.edited.type_name), twin.edited.name, twin.edit);
    let suggested = format!("The same edit here\n{}", twin.suggestion);
    out.line("");
    for row in side_by_side(&edited, &suggested) {
        let [left, right] = row.map(|cell| match cell.mark {
            Some('-') => out.styled("31", &cell.text),
            Some('+') => out.styled("32", &cell.text),
            _ => out.styled("0", &cell.text),
        });
        out.verbatim(format!("    {left} │ {right}").trim_end().into());
    }
}

fn print_summary(answer: &Findings, out: &mut Printout) {
    for note in &answer.notes {
        out.note(format!("note: {note}"));
    }
    let since = answer.base.as_ref().map(|base| format!(" since {}", short_commit(base))).unwrap_or_default();
    let dismissed = if answer.dismissed > 0 { format!(", and {} dismissed", answer.dismissed) } else { String::new() };
    out.note(format!("{}{since}{dismissed}.", count(answer.finding_count, "finding")));
    if let Some(offset) = answer.next_offset {
        out.note(format!("(more from offset {offset})"));
    }
}
