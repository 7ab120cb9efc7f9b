//! `complete` and `train-ranker`.

use std::io::BufRead;
use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use super::args::{CompleteArgs, TrainRankerArgs, WeightsArgs};
use super::output::{self, Bar, say};
use super::shared::Shared;
use crate::api::Printout;
use crate::api::questions::complete::Suggestions;
use crate::api::words::count;
use crate::complete::model::RankerModel;
use crate::error::{Error, IoContext, Result};
use crate::query::{Choice, Completer, Ranker, SiteIndex, Workspace};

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
    let request = match &args.position {
        Some(typed) => {
            Some(parse_position(typed).ok_or_else(|| Error::usage(format!("`{typed}` is not FILE:LINE:COL")))?)
        }
        None => None,
    };
    let mut snapshot = shared.snapshot()?;
    snapshot.is_short_lived = request.is_some();
    let workspace = Arc::new(Workspace::new(snapshot.into(), None)?);
    let ranker = Ranker::from(args.ranker);
    let sites =
        if ranker == Ranker::Learned { SiteIndex::new(&workspace.snapshot, None)? } else { SiteIndex::default() };
    let mut completer = Completer::new(workspace.clone(), sites.into(), args.weights.load()?);
    completer.language.prepare(ranker)?;
    let choice = Choice { ranker, kinds: args.kinds, limit: args.limit };
    let mut answer = |Request { path, line, col, text }| {
        let text = text.map_or_else(|| workspace.text(&path), Ok)?;
        let suggestions = completer.answer(&workspace.file(&path)?, &text, [line, col], choice)?;
        Ok(Suggestions { suggestions })
    };

    let Some(request) = request else { return answer_batch(answer) };
    let suggestions = answer(request)?;
    if shared.json {
        output::json(&suggestions);
    } else {
        let mut out = Printout::new(&workspace.snapshot);
        suggestions.print(&mut out);
        output::print(&out);
    }
    Ok(())
}

/// One line of JSON for each that stdin has. A request that fails does not end the others.
fn answer_batch(mut answer: impl FnMut(Request) -> Result<Suggestions>) -> Result<()> {
    for line in std::io::stdin().lock().split(b'\n') {
        let line = line.map_err(|cause| Error::wrap(cause).about("cannot read the requests"))?;
        let line = encoding_rs::UTF_8.decode_with_bom_removal(&line).0;
        if line.trim().is_empty() {
            continue;
        }
        match serde_json::from_str(&line).map_err(Error::usage).and_then(&mut answer) {
            Ok(suggestions) => output::json(&suggestions),
            Err(error) => output::json(&json!({ "suggestions": [], "error": error.to_string() })),
        }
    }
    Ok(())
}

fn parse_position(position: &str) -> Option<Request> {
    let (rest, col) = position.rsplit_once(':')?;
    let (path, line) = rest.rsplit_once(':')?;
    Some(Request { path: path.into(), line: line.parse().ok()?, col: col.parse().ok()?, text: None })
}

pub fn train(shared: &Shared, args: &TrainRankerArgs) -> Result<()> {
    let out = &args.out;
    let kept = args.keep_calls.then(|| args.weights.load()).transpose()?;
    // An unwritable path should not be found out only after the training.
    std::fs::File::options().create(true).append(true).open(out).doing("write", out)?;
    let (model, summary) =
        crate::eval::ranker::train(&args.sources, args.sites.get(), kept.as_deref(), &Bar::with_losses())?;
    std::fs::write(out, model.to_bytes()).doing("write", out)?;
    if shared.json {
        output::json(&summary);
    } else {
        let projects = summary.projects.iter().join(", ");
        say!("Trained on {} and {} of {projects}.", count(summary.sites, "call"), count(summary.names, "name"));
        say!("Use it with `--weights {}`.", output::shell_word(&out.to_string_lossy()));
    }
    Ok(())
}
