//! From a file's bytes to the text that the grammar reads, and from offsets in it back to positions.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use encoding_rs::Encoding;

use crate::facts::Dialect;

/// Decodes a file, with every line ending as `\n`. The flag says whether some bytes were invalid.
///
/// The pipeline's encoding serves where the build declares none, or one that the file is not written in.
pub fn decode(bytes: &[u8], dialect: &Dialect, of_pipeline: &'static Encoding) -> (String, bool) {
    let declared = dialect.encoding.as_ref().and_then(|name| Encoding::for_label(name.as_bytes()));
    let (mut text, _, mut malformed) = declared.unwrap_or(of_pipeline).decode(bytes);
    if malformed && let (valid, _, false) = of_pipeline.decode(bytes) {
        text = valid;
        malformed = false;
    }
    (unify_line_endings(&text).into_owned(), malformed)
}

pub fn unify_line_endings(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

/// A file as written, and as the compiler reads it once Unicode escapes are translated (JLS 3.3).
///
/// Offsets are into the translated text; positions and quotations are of the written one.
pub struct SourceText<'a> {
    written: &'a str,
    pub translated: Cow<'a, str>,
    /// The translated and the written offset just after each escape.
    shifts: Vec<(usize, usize)>,
    line_starts: Vec<usize>,
    /// The last written offset measured, and its column, so that a very long line is scanned once.
    last_column: Cell<(usize, usize)>,
}

impl<'a> SourceText<'a> {
    pub fn new(written: &'a str) -> Self {
        // A final Ctrl-Z is legal, and means nothing.
        let written = written.strip_suffix('\x1a').unwrap_or(written);
        let (translated, shifts) = translate_escapes(written);
        let line_starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', written.as_bytes()).map(|at| at + 1));
        Self { written, translated, shifts, line_starts: line_starts.collect(), last_column: Cell::new((0, 0)) }
    }

    /// The text for the grammar, which stops at a NUL and lets no identifier hold U+FFFD. Both are
    /// replaced by characters of the same length.
    pub fn parseable(&self) -> Cow<'_, str> {
        let text = &*self.translated;
        if text.contains('\0') || text.contains('\u{FFFD}') {
            text.replace('\0', " ").replace('\u{FFFD}', "\u{FFE5}").into()
        } else {
            text.into()
        }
    }

    pub fn quote(&self, range: Range<usize>) -> &'a str {
        &self.written[self.written_offset(range.start)..self.written_offset(range.end)]
    }

    pub fn line(&self, offset: usize) -> u32 {
        let offset = self.written_offset(offset);
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    /// The line and the column, counted from 1 in code points.
    pub fn position(&self, offset: usize) -> (u32, u32) {
        let line = self.line(offset);
        let offset = self.written_offset(offset);
        let line_start = self.line_starts[line as usize - 1];
        let width = |range: Range<usize>| self.written[range].chars().count();
        let column = match self.last_column.get() {
            (last, column) if (line_start..=offset).contains(&last) => column + width(last..offset),
            (last, column) if last > offset && !self.written[offset..last].contains('\n') => {
                column - width(offset..last)
            }
            _ => width(line_start..offset),
        };
        self.last_column.set((offset, column));
        (line, column as u32 + 1)
    }

    fn written_offset(&self, offset: usize) -> usize {
        // A repair may have closed the file with a brace that it does not have.
        self.escapes().written_offset(offset.min(self.translated.len()))
    }

    pub fn escapes(&self) -> Escapes<'_> {
        Escapes(&self.shifts)
    }
}

/// The end of each Unicode escape: in the translated text, and as it is written.
#[derive(Clone, Copy, Default)]
pub struct Escapes<'t>(&'t [(usize, usize)]);

impl Escapes<'_> {
    pub fn written_offset(self, offset: usize) -> usize {
        match self.0[..self.0.partition_point(|&(translated, _)| translated <= offset)].last() {
            Some(&(translated, written)) => written + (offset - translated),
            None => offset,
        }
    }
}

fn translate_escapes(written: &str) -> (Cow<'_, str>, Vec<(usize, usize)>) {
    let mut translated = String::new();
    let mut shifts = Vec::new();
    let mut copied = 0;
    for at in memchr::memmem::find_iter(written.as_bytes(), b"\\u") {
        let is_escaped = || written[copied..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
        if at < copied || is_escaped() {
            continue;
        }
        let Some((unit, mut end)) = escape_at(written, at) else { continue };
        let second = escape_at(written, end).filter(|&(next, _)| unit & 0xFC00 == 0xD800 && next & 0xFC00 == 0xDC00);
        end = second.map_or(end, |(_, end)| end);
        let units = [unit].into_iter().chain(second.map(|(next, _)| next));
        translated.push_str(&written[copied..at]);
        translated.extend(char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)));
        shifts.push((translated.len(), end));
        copied = end;
    }
    if shifts.is_empty() { (written.into(), shifts) } else { ((translated + &written[copied..]).into(), shifts) }
}

/// The UTF-16 unit of the escape that starts here, and the offset of its end.
fn escape_at(text: &str, at: usize) -> Option<(u16, usize)> {
    let rest = text[at..].strip_prefix("\\u")?.trim_start_matches('u');
    let digits = rest.get(..4).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
    Some((u16::from_str_radix(digits, 16).ok()?, text.len() - rest.len() + 4))
}
