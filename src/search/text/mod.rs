//! The whole text of some files, with a filter that says which of them may hold a piece of text.
//!
//! A file is cut into pieces of whole lines. Each three bytes in a row hash to a bucket, and each bucket has a bit for
//! every piece. A pattern reads only the rows of its own buckets, and only the pieces that have them all are decompressed.

mod pattern;

use std::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use self::pattern::Need;
pub use self::pattern::{Line, Options, Pattern};
use crate::facts::{FilePath, Text, to_bytes};

/// A usual piece fills a fifth of them, so few pieces get past the buckets of a word by chance.
const BUCKETS: usize = 1 << 13;
/// A piece ends with the line that reaches this size. A larger one would fill most buckets.
const PIECE_BYTES: usize = 12 << 10;
const VERSION: u32 = 2;
const WHOLE: &str = "a segment is checked when it is opened";

#[derive(Serialize, Deserialize)]
pub struct Piece<'s> {
    pub repo: &'s str,
    pub path: &'s str,
    pub is_test: bool,
    pub lines_before: u32,
    compressed: &'s [u8],
}

/// The pieces of one shard.
#[derive(Clone, Serialize, Deserialize)]
pub struct Group {
    pub key: u64,
    /// What the merge policy takes as its size.
    pub size: usize,
    pub pieces: Range<usize>,
    /// The files that could not be read, each with its problem.
    pub unread: Vec<(FilePath, Text)>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Catalogue {
    version: u32,
    pub groups: Vec<Group>,
    pieces: usize,
}

/// Its bytes have the buckets' rows, where each piece's record starts and the last one ends, and the records.
pub struct Segment {
    pub catalogue: Catalogue,
    pub bytes: Bytes,
}

/// A bit for each piece of a segment.
pub struct PieceSet(Vec<u64>);

impl PieceSet {
    pub fn includes(&self, piece: usize) -> bool {
        self.0[piece / 64] & (1 << (piece % 64)) != 0
    }
}

impl Segment {
    /// `None` if another version of dendra made it. The bytes must be aligned for integers.
    pub fn open(catalogue: Catalogue, bytes: Bytes) -> Option<Self> {
        (catalogue.version == VERSION).then_some(Self { catalogue, bytes })
    }

    /// Every piece that the pattern matches, and some others.
    pub fn candidates(&self, pattern: &Pattern) -> PieceSet {
        PieceSet(self.pieces_with(&pattern.need))
    }

    pub fn piece(&self, piece: usize) -> Piece<'_> {
        let starts = &self.numbers()[BUCKETS * self.row_words()..];
        let records = &self.bytes[size_of_val(self.numbers())..];
        postcard::from_bytes(&records[starts[piece] as usize..starts[piece + 1] as usize]).expect(WHOLE)
    }

    fn pieces_with(&self, need: &Need) -> Vec<u64> {
        let width = self.row_words();
        let mut pieces = vec![if matches!(need, Need::Any(_)) { 0 } else { u64::MAX }; width];
        let mut combine = |row: &[u64], operator: fn(u64, u64) -> u64| {
            for (own, &other) in pieces.iter_mut().zip(row) {
                *own = operator(*own, other);
            }
        };
        match need {
            Need::Text(text) => {
                for bucket in buckets(text) {
                    combine(&self.numbers()[bucket * width..][..width], |a, b| a & b);
                }
            }
            Need::All(needs) => {
                for need in needs {
                    combine(&self.pieces_with(need), |a, b| a & b);
                }
            }
            Need::Any(needs) => {
                for need in needs {
                    combine(&self.pieces_with(need), |a, b| a | b);
                }
            }
        }
        pieces
    }

    fn row_words(&self) -> usize {
        self.catalogue.pieces.div_ceil(64)
    }

    fn numbers(&self) -> &[u64] {
        let count = BUCKETS * self.row_words() + self.catalogue.pieces + 1;
        bytemuck::cast_slice(&self.bytes[..count * size_of::<u64>()])
    }
}

impl Piece<'_> {
    pub fn text(&self, decompressor: &mut zstd::bulk::Decompressor) -> String {
        let size = zstd::zstd_safe::get_frame_content_size(self.compressed).ok().flatten().unwrap_or_default();
        String::from_utf8(decompressor.decompress(self.compressed, size as usize).expect(WHOLE)).expect(WHOLE)
    }
}

/// ASCII letters count in any case.
fn buckets(text: &[u8]) -> impl Iterator<Item = usize> {
    text.array_windows().map(|three: &[u8; 3]| {
        let [a, b, c] = three.map(|byte| byte.to_ascii_lowercase());
        (u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b1) >> (u32::BITS - BUCKETS.ilog2())) as usize
    })
}

#[derive(Default)]
pub struct Builder {
    catalogue: Catalogue,
    /// For each 64 pieces, a word for each bucket.
    columns: Vec<Vec<u64>>,
    starts: Vec<u64>,
    records: Vec<u8>,
    compressor: zstd::bulk::Compressor<'static>,
}

impl Builder {
    pub fn add_file(&mut self, file: &FilePath, is_test: bool, mut text: &str) {
        let mut lines_before = 0;
        while !text.is_empty() {
            let line_end = text.as_bytes().get(PIECE_BYTES..).and_then(|rest| memchr::memchr(b'\n', rest));
            let (piece, rest) = text.split_at(line_end.map_or(text.len(), |end| PIECE_BYTES + end + 1));
            self.add_piece(file, is_test, lines_before, piece);
            lines_before += piece.lines().count() as u32;
            text = rest;
        }
    }

    fn add_piece(&mut self, file: &FilePath, is_test: bool, lines_before: u32, text: &str) {
        let position = self.starts.len();
        self.columns.resize_with(position / 64 + 1, || vec![0; BUCKETS]);
        let column = &mut self.columns[position / 64];
        for bucket in buckets(text.as_bytes()) {
            column[bucket] |= 1 << (position % 64);
        }
        let compressed = &self.compressor.compress(text.as_bytes()).expect("it only writes to memory");
        self.starts.push(self.records.len() as u64);
        self.records.extend(to_bytes(&Piece { repo: &file.repo, path: &file.path, is_test, lines_before, compressed }));
    }

    /// It has the pieces that were added since the last one.
    pub fn end_group(&mut self, key: u64, size: usize, unread: Vec<(FilePath, Text)>) {
        self.catalogue.groups.push(Group { key, size, pieces: self.catalogue.pieces..self.starts.len(), unread });
        self.catalogue.pieces = self.starts.len();
    }

    pub fn finish(self) -> Segment {
        let mut words: Vec<u64> = Vec::new();
        for bucket in 0..BUCKETS {
            words.extend(self.columns.iter().map(|column| column[bucket]));
        }
        words.extend(self.starts);
        words.push(self.records.len() as u64);
        let records = words.len();
        words.resize(records + self.records.len().div_ceil(size_of::<u64>()), 0);
        bytemuck::cast_slice_mut(&mut words[records..])[..self.records.len()].copy_from_slice(&self.records);
        let bytes = crate::packed::aligned(words);
        Segment { catalogue: Catalogue { version: VERSION, ..self.catalogue }, bytes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_filter_keeps_every_file_that_matches_and_drops_most_others() {
        let pieces = ["get", "Size", "SET", "K", "\u{212a}", "é", "É", "(", " ", "\n", "7", "_max"];
        let operators = ["", "", "", "|", "?", "+", "*", "{2}", ".", r"\b", "^", "$", "[s-t]", "(?i)", "(a|get)"];
        let mut random = fastrand::Rng::with_seed(1);
        let texts: Vec<String> = (0..150).map(|_| (0..6).map(|_| random.choice(pieces).unwrap()).collect()).collect();
        let mut builder = Builder::default();
        for text in &texts {
            builder.add_file(&FilePath::default(), false, text);
        }
        builder.end_group(0, 1, Vec::new());
        let segment = builder.finish();

        let (mut matching, mut dropped) = (0, 0);
        for _ in 0..1500 {
            let mut piece = || regex::escape(random.choice(pieces).unwrap()) + random.choice(operators).unwrap();
            let typed = [piece(), piece(), piece()].concat().replace('\n', "");
            let Ok(pattern) = Pattern::new(&typed, Options { is_fixed: false, ignores_case: random.bool() }) else {
                continue;
            };
            let candidates = segment.candidates(&pattern);
            for (file, text) in texts.iter().enumerate() {
                let matches = !pattern.lines(text).is_empty();
                assert!(candidates.includes(file) || !matches, "{typed:?} in {text:?}");
                matching += usize::from(matches);
                dropped += usize::from(!candidates.includes(file));
            }
        }
        assert!(matching > 5000 && dropped > 50_000, "{matching} matched, and {dropped} were dropped");
    }
}
