//! `complete`, `lsp` and `train-ranker`.

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use super::Shared;
use super::args::{CompleteArgs, WeightsArgs};
use super::output::{self, Bar, count, note, say};
use crate::complete::model::RankerModel;
use crate::error::{Error, IoContext, Result};
use crate::query::{Answer, Completer, Ranker, SiteIndex, Suggestion, Workspace};

#[derive(Deserialize)]
struct Request {
    path: String,
    line: usize,
    col: usize,
    /// By default, the file's content.
    text: Option<String>,
}

impl WeightsArgs {
    pub fn load(&self) -> Result<Arc<RankerModel>> {
        let Some(path) = &self.weights else { return Ok(RankerModel::built_in()) };
        let model = RankerModel::from_bytes(&std::fs::read(path).doing("read", path)?).map(Arc::new);
        model.map_err(|cause| {
            Error::new(format!("cannot use {}: {cause}", path.display()))
                .hint("make it again with `dendra train-ranker`")
        })
    }
}

pub fn run(shared: &Shared, args: &CompleteArgs) -> Result<()> {
    let position = args
        .position
        .as_ref()
        .map(|it| parse_position(it).ok_or_else(|| Error::usage(format!("`{it}` is not FILE:LINE:COL"))));
    let (position, ranker) = (position.transpose()?, Ranker::from(args.ranker));
    let workspace = Arc::new(Workspace::new(shared.snapshot()?.into(), None)?);
    if position.is_some() {
        workspace.snapshot.store.map_derived_files();
    }
    let sites = if ranker == Ranker::Learned { workspace.snapshot.site_index(None)? } else { SiteIndex::default() };
    let mut completer = Completer::new(workspace.clone(), sites.into(), args.weights.load()?);
    completer.language.prepare(ranker)?;
    let mut answer = |Request { path, line, col, text }| -> Result<Vec<Answer>> {
        let text = text.map_or_else(|| workspace.text(&path), Ok)?;
        completer.answer(&workspace.file(&path)?, &text, [line, col], ranker, args.limit)
    };

    let Some(position) = position else {
        for line in std::io::stdin().lock().split(b'\n') {
            let line = line.map_err(|cause| Error::new(format!("cannot read the requests: {cause}")))?;
            let line = encoding_rs::UTF_8.decode_with_bom_removal(&line).0;
            if !line.trim().is_empty() {
                output::json(&match serde_json::from_str(&line).map_err(Error::usage).and_then(&mut answer) {
                    Ok(suggestions) => json!({ "suggestions": suggestions }),
                    Err(error) => json!({ "suggestions": [], "error": error.to_string() }),
                });
            }
        }
        return Ok(());
    };
    let answers = answer(position)?;
    if shared.json {
        output::json(&json!({ "suggestions": answers }));
    } else if answers.is_empty() {
        note!("No suggestions: the position must be inside the file, where a method's name can be written in code.");
    } else {
        answers.iter().for_each(print);
    }
    Ok(())
}

fn print(Answer { suggestion, details }: &Answer) {
    let Suggestion { name, score, overloads, .. } = suggestion;
    let more =
        if overloads.len() > 1 { format!(" and {}", count(overloads.len() - 1, "overload")) } else { String::new() };
    say!(
        "{score:.3}  {}{more}",
        overloads.first().map_or(format!("{name} (a guess: its type is missing)"), |it| it.signature.clone())
    );
    details.doc.iter().filter_map(|doc| doc.lines().next()).for_each(|line| say!("         {line}"));
    details
        .example
        .iter()
        .for_each(|it| say!("         {}:{}  {}", it.path.rsplit('/').next().unwrap_or_default(), it.line, it.text));
}

fn parse_position(position: &str) -> Option<Request> {
    let (rest, col) = position.rsplit_once(':')?;
    let (path, line) = rest.rsplit_once(':')?;
    Some(Request { path: path.into(), line: line.parse().ok()?, col: col.parse().ok()?, text: None })
}

pub fn train(shared: &Shared, sources: &[PathBuf], out: &Path, sites: usize) -> Result<()> {
    // An unwritable path should not be found out only after the training.
    std::fs::File::options().create(true).append(true).open(out).doing("write", out)?;
    let (model, summary) = crate::eval::ranker::train(sources, sites, &Bar::with_losses())?;
    std::fs::write(out, model.to_bytes()).doing("write", out)?;
    if shared.json {
        output::json(&summary);
    } else {
        say!("Trained on {} of {}.", count(summary.sites, "call"), summary.projects.iter().join(", "));
        say!("Use it with `--weights {}`.", output::shell_word(&out.to_string_lossy()));
    }
    Ok(())
}
