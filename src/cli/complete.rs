//! `complete`, for one cursor or for a stream of requests.

use std::io::BufRead;

use serde::Deserialize;
use serde_json::json;

use super::Shared;
use super::args::{CompleteArgs, RankerName};
use super::output::{self, note, say};
use crate::complete::Buffer;
use crate::error::{Error, Result};
use crate::java::Extractor;
use crate::query::Ranker;

#[derive(Deserialize)]
struct Request {
    path: String,
    line: usize,
    col: usize,
    /// By default, the file's content.
    text: Option<String>,
}

pub fn run(shared: &Shared, args: &CompleteArgs) -> Result<()> {
    let snapshot = shared.snapshot()?;
    let pipeline = snapshot.pipeline()?;
    let (encoding, limits) = (pipeline.files.encoding.0, pipeline.limits);
    let mut extractor = Extractor::new(encoding, limits);
    let ranker = match args.ranker {
        RankerName::Ngram => Ranker::Ngram,
        RankerName::NgramCache => Ranker::NgramWithCache,
    };
    let mut answer = |Request { path, line, col, text }| {
        let text =
            text.map_or_else(|| snapshot.content(&path).map(|bytes| encoding.decode(&bytes).0.into_owned()), Ok)?;
        if text.len() > limits.file_bytes.0 {
            return Err(Error::new(format!("{path} is over the limit of {} bytes", limits.file_bytes.0)));
        }
        snapshot.complete(
            &Buffer { file: &snapshot.file(&path)?, text: &text, line, col },
            &mut extractor,
            ranker,
            args.limit,
        )
    };

    let Some(position) = &args.position else {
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
    let suggestions =
        answer(parse_position(position).ok_or_else(|| Error::usage(format!("`{position}` is not FILE:LINE:COL")))?)?;
    if shared.json {
        output::json(&json!({ "suggestions": suggestions }));
    } else if suggestions.is_empty() {
        note!(
            "No suggestions: the position must be inside the file, in a method's code, where a known name can follow."
        );
    } else {
        suggestions.iter().for_each(|it| say!("{:.3}  {}", it.score, it.name));
    }
    Ok(())
}

fn parse_position(position: &str) -> Option<Request> {
    let (rest, col) = position.rsplit_once(':')?;
    let (path, line) = rest.rsplit_once(':')?;
    Some(Request { path: path.into(), line: line.parse().ok()?, col: col.parse().ok()?, text: None })
}
