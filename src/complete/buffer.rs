//! An unsaved buffer at a cursor: its declarations, and the member being written, cut off there.
//!
//! Invariant: nothing after the cursor in the current member leaves this module, except the kind of
//! token that the cursor is in, and the later declarations of a class inside the member. Only that member is parsed anew; the rest is kept from the last request.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::closing::closers;
use super::context::{MemberCalls, Reader, Situation};
use crate::facts::code::{Code, SiteIndex, SiteKind, TypeCode};
use crate::facts::outline::Nesting;
use crate::facts::{Dialects, FilePath, Outline, Text};
use crate::java::Extractor;
use crate::java::layout::{Layout, Member};
use crate::java::lexer::{self, Class, Token};
use crate::resolve::{Cursor, Expects, Unit};

/// Stands in for the name being typed.
const PLACEHOLDER: &str = "dendra$cursor";
/// The caches are emptied when they have this many entries.
const MAX_FILES: usize = 64;
const MAX_MEMBERS: usize = 20_000;
/// Only the start of a comment is read.
const MAX_COMMENT_BYTES: usize = 1200;

pub struct Focus {
    /// The part of the name that is already typed.
    pub prefix: Text,
    pub situation: Situation,
    /// The last comment before the current member, and the last one in it.
    pub comments: [String; 2],
    /// The file's other members.
    pub others: Vec<Arc<MemberCalls>>,
    /// How many of those come before the cursor.
    pub position: usize,
    pub unit: Arc<Unit>,
    /// Only the current member has any.
    pub code: Code,
    pub cursor: Cursor,
}

pub struct Buffers {
    extractor: Extractor,
    dialects: Arc<Dialects>,
    reader: Reader,
    /// By a hash of the file's path and skeleton.
    units: FxHashMap<(FilePath, u64), Arc<Unit>>,
    /// By a hash of the text.
    members: FxHashMap<u64, Arc<MemberCalls>>,
}

impl Buffers {
    pub fn new(extractor: Extractor, dialects: Arc<Dialects>) -> Self {
        Self {
            extractor,
            dialects,
            reader: Reader::with_names(),
            units: FxHashMap::default(),
            members: FxHashMap::default(),
        }
    }

    /// Does the work that does not depend on the cursor, ahead of the first request.
    pub fn prepare(&mut self, file: &FilePath, text: &str) -> Arc<Unit> {
        let layout = Layout::of(text);
        for member in &layout.members {
            self.calls_in(text, member);
        }
        self.declarations(file, &layout)
    }

    /// `None` where no name can be used: in a comment or a literal, or where one is being declared.
    /// Lines end with `\n`. Deep syntax needs a stack of [`crate::runtime::STACK_BYTES`].
    pub fn focus(&mut self, file: &FilePath, text: &str, offset: usize) -> Option<Focus> {
        let start =
            offset - text.as_bytes()[..offset].iter().rev().take_while(|&&byte| lexer::is_word_byte(byte)).count();
        let prefix = &text[start..offset];
        let layout = Layout::of(text);
        let earlier = layout.members.partition_point(|member| member.text.start < start);
        let last = earlier.checked_sub(1).map(|position| &layout.members[position]);
        let member = last.filter(|member| start <= code_end(text, member));
        let head_start = member.map_or(last.map_or(0, |last| last.text.end.min(start)), |member| member.text.start);
        let head = &text[head_start..start];

        // A token that would swallow one more letter is a comment, a literal or a number that is still open.
        let mut probe = format!("{head}{PLACEHOLDER}");
        if lexer::tokens_from(&probe, 0).last()?.class != Class::Word
            || prefix.starts_with(|c: char| c.is_ascii_digit())
        {
            return None;
        }
        let before = lexer::tokens(head).collect_vec();
        let (mut expects, keyword) = expectation(&before)?;
        let situation = self.reader.situation(head);

        let mut in_code = None;
        if let (Some(member), Expects::Anything | Expects::Creation) = (member, expects) {
            // Without its `new`, the name is read as a call, and the resolver tells what it should return.
            if let Some(keyword) = keyword {
                probe.replace_range(keyword.start..keyword.end(), "");
            }
            // A bare call would be read as a record's pattern.
            if is_case_label(&before) {
                probe.insert(head.len(), '(');
            }
            let call = probe + if situation.is_reference { "" } else { "()" };
            let finished = closers(&call, &text[offset.min(member.text.end)..member.text.end]);
            let (unit, code) = self.graft(file, text, &layout, member, &(call + &finished))?;
            let site = code.sites.iter().position(|site| site.callee == PLACEHOLDER && site.kind != SiteKind::New);
            in_code = site.map(|site| (unit, code, Some(site as SiteIndex)));
        }
        if in_code.is_none() && expects == Expects::Anything {
            expects = prefix.starts_with(char::is_uppercase).then_some(Expects::Type)?;
        }
        if in_code.is_none() && before.last().is_some_and(|token| token.text == ".") {
            return None;
        }
        let (unit, code, site) = in_code.unwrap_or_else(|| {
            let unit = self.declarations(file, &layout);
            let types = unit.outline.types.iter().map(|_| TypeCode::default()).collect();
            (unit, Code { types, ..Code::default() }, None)
        });

        let position = earlier - usize::from(member.is_some());
        let after_previous = layout.members[..position].last().map_or(0, |previous| previous.text.end);
        let others = layout.members[..position].iter().chain(&layout.members[earlier..]);
        Some(Focus {
            prefix: prefix.into(),
            situation,
            comments: [&text[after_previous.min(head_start)..head_start], head].map(|text| last_comment(text).into()),
            others: others.map(|member| self.calls_in(text, member)).collect(),
            position,
            unit,
            code,
            cursor: Cursor { site, expects, is_static: member.is_some_and(|member| member.is_static) },
        })
    }

    fn calls_in(&mut self, text: &str, member: &Member) -> Arc<MemberCalls> {
        if self.members.len() >= MAX_MEMBERS {
            self.members.clear();
        }
        let text = &text[member.text.clone()];
        self.members.entry(xxh3_64(text.as_bytes())).or_insert_with(|| self.reader.calls(text).into()).clone()
    }

    fn declarations(&mut self, file: &FilePath, layout: &Layout) -> Arc<Unit> {
        if self.units.len() >= MAX_FILES {
            self.units.clear();
        }
        let dialect = self.dialects.of(file);
        let parse = || {
            Unit::new(file.clone(), self.extractor.extract_text(file, dialect, &layout.skeleton, |it| it.outline))
                .into()
        };
        self.units.entry((file.clone(), xxh3_64(layout.skeleton.as_bytes()))).or_insert_with(parse).clone()
    }

    /// The file's declarations, with the code of one member.
    fn graft(
        &mut self,
        file: &FilePath,
        text: &str,
        layout: &Layout,
        member: &Member,
        source: &str,
    ) -> Option<(Arc<Unit>, Code)> {
        if member.body.is_some() && !layout.is_in_anonymous_class(member) {
            let unit = self.declarations(file, layout);
            let headers: Vec<&str> = layout.around(member.class).map(|header| &text[header]).collect();
            let package = Some(&unit.outline.package).filter(|it| !it.is_empty()).map(|it| format!("package {it};"));
            let opening: String = package.as_deref().into_iter().chain(headers.iter().rev().copied()).collect();
            let alone = format!("{opening}{source}{}", "}".repeat(headers.len()));
            let dialect = self.dialects.of(file);
            let code = self
                .extractor
                .extract_text(file, dialect, &alone, |it| transplant(&it.outline, it.code, &unit.outline));
            if let Some(code) = code {
                return Some((unit, code));
            }
        }
        let before = &layout.skeleton[..member.stub.start];
        let after = &layout.skeleton[member.stub.end..];
        let dialect = self.dialects.of(file);
        let (outline, code) =
            self.extractor.extract_text(file, dialect, &format!("{before}{source}{after}"), |it| (it.outline, it.code));
        Some((Unit::new(file.clone(), outline).into(), code))
    }
}

fn last_comment(text: &str) -> &str {
    let last = lexer::tokens_from(text, 0).filter(|token| token.class == Class::Comment).last();
    last.map_or("", |comment| &comment.text[..comment.text.floor_char_boundary(MAX_COMMENT_BYTES)])
}

/// Before its last brace or semicolon.
fn code_end(text: &str, member: &Member) -> usize {
    let without_body = member.text.end - usize::from(text[..member.text.end].ends_with(';'));
    member.body.as_ref().map_or(without_body, |body| body.end)
}

/// What may follow some tokens, with the `new` if it is a creation. `None` if it is the name of something new.
fn expectation<'t>(before: &[Token<'t>]) -> Option<(Expects, Option<Token<'t>>)> {
    let mut unqualified = before;
    while let [rest @ .., name, dot] = unqualified
        && name.is_name()
        && dot.text == "."
    {
        unqualified = rest;
    }
    let expects = match unqualified {
        [.., new] if new.text == "new" => return Some((Expects::Creation, Some(*new))),
        [.., at] if at.text == "@" => Expects::Annotation,
        [.., keyword] if matches!(keyword.text, "instanceof" | "extends" | "implements" | "throws") => Expects::Type,
        [.., catch, open] if (catch.text, open.text) == ("catch", "(") => Expects::Type,
        [.., at, _] if at.text == "@" => Expects::Anything,
        [.., word] if matches!(word.text, "yield" | "when") => Expects::Anything,
        [.., word] if matches!(word.text, "class" | "interface" | "enum") => return None,
        [.., ty] if ty.is_name() || lexer::is_primitive(ty.text) => return None,
        _ => Expects::Anything,
    };
    Some((expects, None))
}

fn is_case_label(mut before: &[Token]) -> bool {
    while let [rest @ .., constant, comma] = before
        && constant.is_name()
        && comma.text == ","
    {
        before = rest;
    }
    before.last().is_some_and(|token| token.text == "case")
}

/// Moves the one method of a small parse to its place in the whole file. A class inside it would have none.
fn transplant(small: &Outline, code: Code, whole: &Outline) -> Option<Code> {
    if small.types.iter().any(|decl| decl.nesting == Nesting::Local) {
        return None;
    }
    let (decl, mut body) =
        small.types.iter().zip(code.types).find_map(|(decl, mut code)| Some((decl, code.bodies.pop()?)))?;
    let id = decl.methods[body.method? as usize].id;
    let class = whole.types.iter().position(|it| it.binary_name == decl.binary_name)?;
    body.method = Some(whole.types[class].methods.iter().position(|method| method.id == id)? as u32);
    let mut types: Vec<TypeCode> = whole.types.iter().map(|_| TypeCode::default()).collect();
    types[class].bodies.push(body);
    Some(Code { types, ..code })
}

/// The offset of a line and a column, both from 1, and the column in code points.
pub fn offset_of(text: &str, line: usize, col: usize) -> Option<usize> {
    let start = line_start(text, line.checked_sub(1)?)?;
    let content = text[start..].split('\n').next()?;
    Some(start + content.char_indices().map(|(at, _)| at).chain([content.len()]).nth(col.checked_sub(1)?)?)
}

/// Of a line counted from 0.
pub fn line_start(text: &str, line: usize) -> Option<usize> {
    line.checked_sub(1)
        .map_or(Some(0), |breaks| memchr::memchr_iter(b'\n', text.as_bytes()).nth(breaks).map(|at| at + 1))
}
