//! `history`.

use super::diff::describe;
use crate::api::context::Context;
use crate::api::parameters::{MethodName, paged};
use crate::api::printout::Printout;
use crate::api::question::{Lane, Question, Reply};
use crate::api::words::short_commit;
use crate::error::Result;
use crate::query::history::revisions;
use crate::query::{Page, Revision};

paged! {
    /// List the commits that changed a method, newest first, following moves and renames.
    pub struct History {
        /// A method_id, Type.method, 'Type#method(int, String)' or File.java:LINE.
        method: MethodName,
        /// Show each change as a diff of the method.
        #[arg(long)]
        #[serde(default)]
        patch: bool,
    }
    command prints 50
}

impl Question for History {
    type Answer = Page<Revision>;
    const NAME: &str = "history";
    const LANE: Lane = Lane::Git;

    fn answer(&self, context: &Context) -> Result<Self::Answer> {
        let window = context.window(self.offset, self.limit)?;
        let method = context.method(&self.method.0)?;
        let mut page =
            window.of(revisions::of_method(context.snapshot(), &method, window.reach(), context.deadline())?);
        if self.patch {
            for revision in &mut page.results {
                revision.patch = Some(revision.change.patch());
            }
        }
        Ok(page)
    }

    fn print(&self, page: &Self::Answer, out: &mut Printout) {
        self.note_if_cut_short(page, out);
        for Revision { commit_id, committed_at, author, subject, change, patch, .. } in &page.results {
            let date = committed_at.split('T').next().unwrap_or_default();
            out.line(format!("{}  {date}  {author}: {subject}\n    {}", short_commit(commit_id), describe(change)));
            if let Some(patch) = patch {
                out.indented(patch);
            }
        }
    }

    fn print_briefly(&self, page: &Self::Answer, out: &mut Printout) {
        self.note_if_cut_short(page, out);
        out.page(page, |_, Revision { commit_id, committed_at, author, subject, change, patch, .. }| {
            let hunks = patch.as_ref().map(|patch| format!("\n{}", patch.trim_end())).unwrap_or_default();
            format!("{commit_id:.10} {committed_at:.10} {} by {author}: {subject}{hunks}", change.change.name())
        });
    }

    fn print_json(&self, reply: &Reply<Self::Answer>, out: &mut Printout) {
        self.note_if_cut_short(&reply.answer, out);
        for revision in &reply.answer.results {
            out.json(revision);
        }
    }
}

impl History {
    fn note_if_cut_short(&self, page: &Page<Revision>, out: &mut Printout) {
        let lacks_start = self.offset == 0 && page.results.iter().all(|revision| revision.change.old.is_some());
        if page.next_offset.is_none() && lacks_start {
            out.note(
                "note: the commit that added it is not here: the clone is shallow or partial, or the method is not committed",
            );
        }
    }
}
