//! Every line of the indexed files that matches a pattern.

use std::time::Instant;

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::graph::Tests;
use crate::derived::text::TextIndex;
use crate::error::{Error, Result};
use crate::facts::{FilePath, Text};
use crate::search::path_fits;
use crate::search::text::{Line, Pattern, Piece};

/// Pieces of files are searched this many at a time, until there are enough matches.
const BATCH: usize = 1024;
/// An answer is held in memory.
const MAX_MATCHES: usize = 1_000_000;

pub struct Request<'r> {
    pub pattern: &'r Pattern,
    pub repo: Option<&'r str>,
    /// As the filter `path:` of a search takes it.
    pub path: Option<&'r str>,
    pub tests: Option<Tests>,
    /// The search may stop once it has this many.
    pub enough: usize,
    pub deadline: Option<Instant>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Match {
    pub repo: Text,
    pub path: Text,
    pub line: u32,
    /// Of the line's first match.
    pub col: u32,
    /// The whole line.
    pub text: String,
}

/// In the order of sources, paths and lines.
pub fn matches(index: &TextIndex, request: &Request) -> Result<Vec<Match>> {
    let segments = index.segments().map(|segment| (segment, segment.candidates(request.pattern))).collect_vec();
    let mut pieces = Vec::new();
    for (position, group) in index.groups() {
        let (segment, candidates) = &segments[position];
        let own = group.pieces.clone().filter(|&piece| candidates.includes(piece)).map(|piece| segment.piece(piece));
        pieces.extend(own.filter(|piece| request.admits(piece.repo, piece.path) && request.admits_test(piece.is_test)));
    }
    if request.tests == Some(Tests::Last) {
        pieces.sort_by_key(|piece| piece.is_test);
    }

    let mut found = Vec::new();
    for batch in pieces.chunks(BATCH) {
        if request.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Err(
                Error::unavailable("the pattern took too long to look for").hint("add some plain text, or a path")
            );
        }
        let parts = batch.par_chunks(16).map(|pieces| search(pieces, request.pattern.clone(), request.enough));
        found.extend(parts.collect::<Vec<_>>().into_iter().flatten());
        if found.len().min(request.enough) > MAX_MATCHES {
            return Err(
                Error::usage(format!("more than {MAX_MATCHES} lines match")).hint("narrow the pattern or the path")
            );
        }
        if found.len() >= request.enough {
            break;
        }
    }
    Ok(found)
}

/// The files that the request covers and that could not be read, each with its problem.
pub fn unread<'i>(index: &'i TextIndex, request: &Request) -> Vec<&'i (FilePath, Text)> {
    let all = index.groups().flat_map(|(_, group)| &group.unread);
    all.filter(|(file, _)| request.admits(&file.repo, &file.path)).collect()
}

/// Threads that share a regular expression wait for its scratch space, so each has a copy.
fn search(pieces: &[Piece], pattern: Pattern, enough: usize) -> Vec<Match> {
    let mut decompressor = zstd::bulk::Decompressor::default();
    let mut found = Vec::new();
    for piece in pieces {
        for Line { number, col, text } in pattern.lines(&piece.text(&mut decompressor)).into_iter().take(enough) {
            found.push(Match {
                repo: piece.repo.into(),
                path: piece.path.into(),
                line: piece.lines_before + number,
                col,
                text: text.into(),
            });
        }
    }
    found
}

impl Request<'_> {
    fn admits(&self, repo: &str, path: &str) -> bool {
        self.repo.is_none_or(|wanted| wanted == repo) && self.path.is_none_or(|pattern| path_fits(pattern, path))
    }

    fn admits_test(&self, is_test: bool) -> bool {
        self.tests.is_none_or(|tests| tests.admits(is_test))
    }
}
