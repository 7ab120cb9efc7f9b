//! `file` and `definition`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::graph::heading;
use crate::api::context::Context;
use crate::api::printout::Printout;
use crate::api::question::Question;
use crate::error::Result;
use crate::facts::FilePath;
use crate::query::Symbol;
use crate::query::graph::file::{self, SourceFile};
use crate::search::MAX_QUERY_BYTES;

/// Show a file as it is indexed, with what it declares and where its names are.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct File {
    /// Its path in its repository, or the end of that.
    #[schemars(length(min = 1, max = MAX_QUERY_BYTES))]
    path: String,
    /// Its source, if several have that path.
    #[serde(default)]
    repo: Option<String>,
}

/// Find the type, field or method that the name at a position stands for.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    /// The file's path in its repository, or the end of that.
    #[schemars(length(min = 1, max = MAX_QUERY_BYTES))]
    path: String,
    /// Its source, if several have that path.
    #[serde(default)]
    repo: Option<String>,
    /// From 1.
    line: u32,
    /// From 1, in Unicode code points.
    col: u32,
}

#[derive(Serialize, JsonSchema)]
pub struct Defined {
    symbol: Symbol,
}

fn find(context: &Context, repo: Option<&str>, path: &str) -> Result<FilePath> {
    context.limited("the length of path", path.len(), MAX_QUERY_BYTES)?;
    file::find(context.snapshot(), repo, path)
}

impl Question for File {
    type Answer = SourceFile;
    const NAME: &str = "file";

    fn answer(&self, context: &Context) -> Result<SourceFile> {
        file::read(context.snapshot(), find(context, self.repo.as_deref(), &self.path)?)
    }

    /// An agent can read the text itself, so it gets the outline.
    fn print(&self, file: &SourceFile, out: &mut Printout) {
        out.line(out.path(&file.repo, &file.path));
        for declared in &file.declarations {
            let start = declared.symbol.start_line().unwrap_or_default();
            out.line(format!("{start:>7}-{}  {}", declared.end_line, declared.symbol));
        }
    }
}

impl Question for Definition {
    type Answer = Defined;
    const NAME: &str = "definition";

    fn answer(&self, context: &Context) -> Result<Defined> {
        let file = find(context, self.repo.as_deref(), &self.path)?;
        let position = [self.line, self.col].map(|number| number.try_into().unwrap_or(i32::MAX));
        Ok(Defined { symbol: file::symbol_at(context.snapshot(), &file, position)? })
    }

    fn print(&self, defined: &Defined, out: &mut Printout) {
        out.line(heading(&defined.symbol));
    }
}
