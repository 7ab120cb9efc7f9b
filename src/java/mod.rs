//! From the bytes of one Java file to facts, with one parse and one walk of the tree.
//!
//! This module knows nothing of other files. Source that does not parse is ordinary input: it
//! yields what can be read, and a problem that says what could not.

pub mod header;
mod implicit;
mod indentation;
pub mod javadoc;
pub mod layout;
pub mod lexer;
mod lombok;
mod lower;
mod other_languages;
mod quoted;
mod repair;
pub mod structure;
pub mod syntax;
mod text;

use std::collections::BTreeMap;

use encoding_rs::Encoding;
pub use quoted::{LITERAL_LOOKUPS, METHOD_LOOKUPS, prefix_word, quoted_words};
pub use text::{Escapes, decode, unify_line_endings};

use crate::facts::code::Position;
use crate::facts::{Code, Dialect, FilePath, Key, MethodId, Outline, Text, other_language};
use crate::pipeline::Limits;
use syntax::{Budget, Kind, MAX_DEPTH, Node, Parser, Refusal, Syntax};
use text::SourceText;

/// Everything that one file yields. It borrows the file's text and tree.
#[derive(Default)]
pub struct Extracted<'t> {
    pub lines: u32,
    pub is_generated: bool,
    /// What was not indexed, and why.
    pub problem: Option<String>,
    pub outline: Outline,
    pub code: Code,
    /// Methods, constructors and initialisers, in the order they start.
    pub methods: Vec<Method<'t>>,
    pub syntax: Option<Node<'t>>,
    /// They set the offsets in the syntax apart from those in the text.
    pub escapes: Escapes<'t>,
    /// All that a file in another language yields, besides its package: each identifier, with a line that has it.
    pub identifiers: BTreeMap<&'t str, u32>,
    /// And the top-level types that it seems to declare.
    pub declared: Vec<&'t str>,
}

impl Extracted<'_> {
    pub fn refused(problem: String) -> Self {
        Self { problem: Some(problem), ..Self::default() }
    }
}

pub struct Method<'t> {
    pub id: MethodId,
    pub type_name: Text,
    pub name: Text,
    pub signature: Text,
    pub kind: MethodKind,
    pub modifiers: Vec<Text>,
    pub annotations: Vec<Text>,
    pub start_line: u32,
    pub end_line: u32,
    pub name_position: Position,
    pub complexity: u32,
    /// A hash of the tree and tokens in `syntax`, which is all that an embedding may read.
    pub body_hash: i64,
    pub source: &'t str,
    pub doc: Option<String>,
    pub call_sequence: Vec<Text>,
    pub syntax: Node<'t>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MethodKind {
    Method,
    Constructor,
    Initializer,
}

impl MethodKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Method => "method",
            Self::Constructor => "constructor",
            Self::Initializer => "initializer",
        }
    }
}

impl Method<'_> {
    pub fn quoted_words(&self) -> Vec<Key> {
        if self.source.contains('"') { quoted::in_declaration(self.syntax) } else { Vec::new() }
    }
}

pub struct Extractor {
    parser: Parser,
    encoding: &'static Encoding,
    limits: Limits,
}

impl Extractor {
    pub fn new(encoding: &'static Encoding, limits: Limits) -> Self {
        Self { parser: Parser::default(), encoding, limits }
    }

    /// For source that is already text.
    pub fn for_text() -> Self {
        Self::new(encoding_rs::UTF_8, Limits::default())
    }

    /// Extracts a file and hands the result to `consume`, after which its tree is dropped.
    ///
    /// Deep syntax needs a stack of [`crate::runtime::STACK_BYTES`].
    pub fn extract<T>(
        &mut self,
        file: &FilePath,
        dialect: &Dialect,
        bytes: &[u8],
        consume: impl FnOnce(Extracted<'_>) -> T,
    ) -> T {
        if bytes.starts_with(b"version https://git-lfs.github.com/spec/") {
            return consume(Extracted::refused(
                "Git LFS pointer: the source is not in git; stop tracking *.java with LFS, or index a checked-out copy \
                 with --worktree"
                    .into(),
            ));
        }
        let (text, malformed) = decode(bytes, dialect, self.encoding);
        if other_language(&file.path).is_some() {
            return consume(other_languages::read(&text));
        }
        let encoding = dialect.encoding.as_deref().unwrap_or(self.encoding.name());
        self.extract_text(file, dialect, &text, |mut extracted| {
            if malformed {
                let problem = format!("not valid {encoding}: set `encoding` under [files] in the pipeline");
                extracted.problem =
                    Some(extracted.problem.map_or(problem.clone(), |other| format!("{problem}; {other}")));
            }
            consume(extracted)
        })
    }

    /// The same, for decoded text whose lines end with `\n`.
    pub fn extract_text<T>(
        &mut self,
        file: &FilePath,
        dialect: &Dialect,
        text: &str,
        consume: impl FnOnce(Extracted<'_>) -> T,
    ) -> T {
        let source = SourceText::new(text);
        let parsed = self.parse(&source);
        let lowered = parsed.as_ref().map_err(|refusal| self.explain(*refusal)).and_then(|(syntax, problem)| {
            let extracted = lower::file(file, dialect, &source, syntax.root(&source.translated))?;
            Ok(Extracted { problem: problem.clone(), escapes: source.escapes(), ..extracted })
        });
        let mut extracted = lowered.unwrap_or_else(Extracted::refused);
        extracted.lines = text.lines().count() as u32;
        extracted.is_generated |= file.path.split('/').any(|folder| GENERATED_FOLDERS.contains(&folder));
        consume(extracted)
    }

    /// Reads one declaration, such as a method's `source`, apart from its file. `None` if it declares no method.
    pub fn extract_member<T>(&mut self, source: &str, consume: impl FnOnce(&Method) -> T) -> Option<T> {
        let text = format!("class Member {{ {source}\n}}");
        self.extract_text(&FilePath::default(), Dialect::PLAIN, &text, |file| file.methods.first().map(consume))
    }

    fn parse(&mut self, source: &SourceText) -> Result<(Syntax, Option<String>), Refusal> {
        let text = source.parseable();
        let budget = Budget::new(text.len(), self.limits.parse_work);
        let mut best = self.parser.parse(&text, &budget)?;
        let Some(error) = best.first_error else { return Ok((best, None)) };

        let mut problem = format!("syntax error at line {}: code near it may be missing", source.line(error));
        let resolved = repair::keep_our_side(&text);
        if let Some(resolved) = &resolved {
            problem = "merge conflict markers: only the first side of each conflict is indexed".into();
            best = self.parser.parse(resolved, &budget)?;
        }
        if best.first_error.is_some() {
            let members = |syntax: &Syntax| syntax.count(|kind| kind == Kind::Method || kind == Kind::Constructor);
            let types = |syntax: &Syntax| syntax.count(Kind::is_type_declaration);
            let text = resolved.as_deref().unwrap_or(&text);
            let repaired = repair::without_broken_members(text, &mut self.parser, &budget);
            // A class that is never closed loses its header; closing it at the end of the file does no harm.
            for candidate in [repaired.clone(), repaired + "\n}"] {
                if let Ok(syntax) = self.parser.parse(&candidate, &budget)
                    && (types(&syntax), members(&syntax)) > (types(&best), members(&best))
                {
                    best = syntax;
                }
            }
        }
        Ok((best, Some(problem)))
    }

    fn explain(&self, refusal: Refusal) -> String {
        match refusal {
            Refusal::TooMuchWork => format!(
                "too costly to parse: over {} units of work a byte; raise `parse_work` under [limits] in the pipeline",
                self.limits.parse_work
            ),
            Refusal::TooDeep => format!("nested too deeply: more than {MAX_DEPTH} levels"),
        }
    }
}

const GENERATED_FOLDERS: [&str; 4] = ["generated", "generated-sources", "generated-test-sources", "src-gen"];
