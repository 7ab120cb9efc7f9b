//! What comes before a call, boiled down to a few hashes that can be compared with another call's.

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use crate::embed::words::subtokens;
use crate::facts::Text;
use crate::java::lexer::{Class, Token, is_primitive, tokens};

pub const SLOTS: usize = 32;
/// The one slot that the lexer cannot fill: the receiver's type.
pub const RECEIVER_TYPE: usize = 0;
pub const RECEIVER_NAME: usize = 1;
/// The slots that mean the same in any project.
pub const PORTABLE: [usize; 14] = [0, 1, 2, 4, 5, 6, 7, 8, 10, 11, 13, 14, 15, 16];

/// How many tokens back the two sets of words reach.
const NEAR: usize = 10;
const FAR: usize = 40;
const MAX_CACHED_NAMES: usize = 100_000;

/// A set of lower-case words, as a Bloom filter.
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Words([u32; 8]);

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Context {
    /// Each is the hash of one aspect: see [`Reader::context`].
    pub slots: [u16; SLOTS],
    pub near: Words,
    pub far: Words,
}

/// A call, or where names are read, any other name.
pub struct Call {
    pub name: Text,
    pub hash: u32,
    /// Of the name, within the member's text.
    pub offset: usize,
    /// A hash of the receiver as it is written. Zero if there is none.
    pub receiver: u32,
    pub context: Context,
    /// Where names are read: the hash of each argument that is one token, and zero for any other.
    pub arguments: Vec<u32>,
    pub is_declaration: bool,
}

pub struct MemberCalls {
    pub name: Text,
    pub calls: Vec<Call>,
    /// Of variables, fields and types.
    pub names: Vec<Call>,
}

impl MemberCalls {
    /// Its name, then those of its calls.
    pub fn sequence(&self) -> Vec<Text> {
        [&self.name].into_iter().chain(self.calls.iter().map(|call| &call.name)).cloned().collect()
    }
}

/// The context of a cursor, and what else its ranking may use.
pub struct Situation {
    pub context: Context,
    pub member: MemberCalls,
    pub receiver: u32,
    pub is_reference: bool,
    /// The hash of the variable that the statement gives a value to.
    pub assigned: u32,
    /// How many of the member's names are in its header.
    pub header_names: usize,
    /// The words of things nearby, with which a name may have some in common.
    pub neighbours: [Words; 12],
    /// What kind of place it is.
    pub traits: [bool; 10],
}

pub fn hash(text: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u32
}

pub fn mix(left: u32, right: u32) -> u32 {
    ((u64::from(left) << 32 | u64::from(right))
        .wrapping_add(1)
        .wrapping_mul(0x9E37_79B9_7F4A_7C15)
        .rotate_left(29)
        .wrapping_mul(0xBF58_476D_1CE4_E5B9)
        >> 32) as u32
}

/// The same in any case, and in the plural.
pub fn word_hash(word: &str) -> u32 {
    let singular = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
    singular.bytes().fold(0, |hash, byte| mix(hash, byte.to_ascii_lowercase().into()))
}

impl Words {
    pub fn of<'w>(words: impl Iterator<Item = &'w str>) -> Self {
        words.fold(Self::default(), |mut set, word| {
            let bit = word_hash(word) as u8;
            set.0[usize::from(bit / 32)] |= 1 << (bit % 32);
            set
        })
    }

    #[inline(always)]
    pub fn shared(&self, other: &Self) -> u32 {
        let [ours, theirs]: [[u64; 4]; 2] = [bytemuck::cast(*self), bytemuck::cast(*other)];
        (0..4).map(|at| (ours[at] & theirs[at]).count_ones()).sum()
    }

    #[inline(always)]
    pub fn size(&self) -> u32 {
        self.shared(self)
    }

    #[must_use]
    pub fn with(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] | other.0[at]))
    }
}

/// A token that has been read.
#[derive(Clone, Copy, Default)]
struct Seen {
    hash: u32,
    /// The same for all names of a kind, and for all literals.
    shape: u32,
    words: Words,
    is_name: bool,
}

/// An open bracket, or the member itself. Positions are among the tokens.
#[derive(Clone, Default)]
struct Frame {
    is_block: bool,
    /// The call or keyword that the bracket belongs to.
    owner: Seen,
    argument: u32,
    /// Where the statement or the argument starts, and where the one before it did.
    start: usize,
    previous_start: usize,
    /// Where the chain of selections and calls at hand starts.
    chain: usize,
    /// The variable that is being given a value, and the type that it is declared with.
    assigned: Seen,
    declared: Seen,
    /// The last call of the statement or argument before.
    previous_call: u32,
    /// Between `new` and its arguments.
    is_in_new: bool,
    /// The position of the call whose arguments these are.
    call: Option<usize>,
}

/// Reads one member at a time.
#[derive(Default)]
pub struct Reader {
    words: FxHashMap<u32, Words>,
    seen: Vec<Seen>,
    frames: Vec<Frame>,
    /// The frame that was closed last.
    closed: Frame,
    name: Option<(Text, Seen)>,
    returns: Seen,
    parameters: Words,
    /// The latest first.
    last_calls: [Seen; 3],
    /// The last two calls on each receiver.
    by_receiver: FxHashMap<u32, [Seen; 2]>,
    /// The type that each variable was declared with.
    types: FxHashMap<u32, Seen>,
    last_literal: Words,
    calls: Vec<Call>,
    reads_names: bool,
    names: Vec<Call>,
    header_names: usize,
}

impl Reader {
    pub fn with_names() -> Self {
        Self { reads_names: true, ..Self::default() }
    }

    pub fn calls(&mut self, member: &str) -> MemberCalls {
        self.read(member);
        self.finish()
    }

    /// At the end of the start of a member.
    pub fn situation(&mut self, start: &str) -> Situation {
        let [second_last, last] = self.read(start);
        let is_qualified = matches!(last, "." | "::");
        let (context, receiver) = self.context(is_qualified);
        let frame = self.frame();
        let here = self.chain_start(is_qualified);
        let statement = self.statement();
        let block = self.frames.iter().rev().find(|frame| frame.is_block).unwrap_or(frame);
        let name = self.name.as_ref().map(|(_, seen)| *seen).unwrap_or_default();
        let neighbours = [
            name.words,
            statement.assigned.words,
            statement.declared.words,
            if frame.is_block { Words::default() } else { frame.owner.words },
            self.words_in(statement.start, here),
            self.words_in(frame.previous_start, frame.start),
            self.words_in(here, self.seen.len()),
            self.last_calls[0].words,
            self.by_receiver.get(&receiver).map(|calls| calls[0].words).unwrap_or_default(),
            self.last_literal,
            self.parameters,
            self.words_in(block.start.saturating_sub(FAR), block.start),
        ];
        let is = |seen: Seen, texts: &[&str]| texts.iter().any(|text| seen.hash == hash(text));
        let before = here.checked_sub(1).map(|at| self.seen[at]).unwrap_or_default();
        let traits = [
            here == frame.start && frame.is_block,
            is(before, &["return"]),
            is(before, &["="]),
            is(before, &["!", "&&", "||"])
                || here == frame.start && is(frame.owner, &["if", "while"]) && !frame.is_block,
            !frame.is_block && frame.owner.is_name,
            is(before, &["+", "+="]),
            is(before, &["==", "!=", "<", ">", "<=", ">=", "-", "*"]),
            is(before, &["->"]),
            is_qualified && second_last == ")",
            self.calls.is_empty(),
        ];
        Situation {
            context,
            receiver,
            is_reference: last == "::",
            assigned: statement.assigned.hash,
            header_names: self.header_names,
            neighbours,
            traits,
            member: self.finish(),
        }
    }

    fn finish(&mut self) -> MemberCalls {
        let name = self.name.take().unwrap_or_default().0;
        MemberCalls { name, calls: std::mem::take(&mut self.calls), names: std::mem::take(&mut self.names) }
    }

    /// Returns the last two tokens.
    fn read<'t>(&mut self, member: &'t str) -> [&'t str; 2] {
        let mut words = std::mem::take(&mut self.words);
        if words.len() > MAX_CACHED_NAMES {
            words.clear();
        }
        let frames = vec![Frame { is_block: true, ..Frame::default() }];
        *self = Self { words, frames, reads_names: self.reads_names, ..Self::default() };
        let mut tokens = tokens(member).peekable();
        let mut last = ["", ""];
        while let Some(token) = tokens.next() {
            let seen = self.describe(token);
            let next = tokens.peek().map_or("", |next| next.text);
            let precedes_arguments = (next == "(" || last[1] == "::") && last[1] != "@";
            if self.reads_names && seen.is_name && (!precedes_arguments || self.frame().is_in_new) {
                let is_declaration = self.declares(last[1], next);
                self.names.push(Call { is_declaration, ..self.call(token, seen, last[1] == ".") });
            }
            if seen.is_name && precedes_arguments {
                self.name_before_arguments(token, seen, last[1]);
            }
            self.advance(token, seen, last[1], next);
            last = [last[1], token.text];
        }
        last
    }

    fn describe(&mut self, token: Token) -> Seen {
        let own = hash(token.text);
        let is_name = token.is_name();
        let words = match token.class {
            Class::Word if is_name => *self.words.entry(own).or_insert_with(|| Words::of(subtokens(token.text))),
            Class::Quoted => Words::of(subtokens(token.text).take(8)),
            _ => Words::default(),
        };
        let shape = match token.class {
            _ if is_name => 1 + u32::from(token.text.starts_with(char::is_uppercase)),
            Class::Number => 3,
            Class::Quoted => 4,
            _ => own,
        };
        Seen { hash: own, shape, words, is_name }
    }

    /// The name is that of a call, of a class being made, or of a method being declared.
    fn name_before_arguments(&mut self, token: Token, seen: Seen, before: &str) {
        let frame = self.frame();
        let is_qualified = matches!(before, "." | "::");
        if self.frames.len() == 1 && self.name.is_none() && !is_qualified && frame.assigned.hash == 0 {
            (self.name, self.returns) = (Some((token.text.into(), seen)), self.type_before(self.seen.len()));
        } else if frame.is_in_new {
            self.last_calls = [seen, self.last_calls[0], self.last_calls[1]];
        } else if !self.back(1).is_name && !is_primitive(before) && before != "]" {
            let call = self.call(token, seen, is_qualified);
            let receiver = call.receiver;
            self.calls.push(call);
            self.last_calls = [seen, self.last_calls[0], self.last_calls[1]];
            let on_receiver = self.by_receiver.entry(receiver).or_default();
            *on_receiver = [seen, on_receiver[0]];
        }
    }

    fn call(&self, token: Token, seen: Seen, is_qualified: bool) -> Call {
        let (context, receiver) = self.context(is_qualified);
        let name = token.text.into();
        Call {
            name,
            hash: seen.hash,
            offset: token.start,
            receiver,
            context,
            arguments: Vec::new(),
            is_declaration: false,
        }
    }

    /// Whether a name between these tokens is that of a new variable.
    fn declares(&self, before: &str, next: &str) -> bool {
        matches!(next, "=" | "," | ")" | ";" | ":")
            && (self.back(1).is_name || matches!(before, ">" | "]") || is_primitive(before))
    }

    fn end_argument(&mut self) {
        let frame = self.frame();
        if let (Some(call), length @ 1..) = (frame.call, self.seen.len() - frame.start) {
            let hash = if length == 1 { self.back(1).hash } else { 0 };
            self.calls[call].arguments.push(hash);
        }
    }

    fn advance(&mut self, token: Token, seen: Seen, before: &str, next: &str) {
        let at = self.seen.len();
        let previous = self.back(1);
        let depth = self.frames.len();
        if seen.is_name && self.declares(before, next) {
            self.types.insert(seen.hash, self.type_before(at));
        }
        if self.reads_names && matches!(token.text, "," | ")") {
            self.end_argument();
        }
        if depth == 1 && token.text == "{" {
            self.header_names = self.names.len();
        }
        let declared = self.types.get(&previous.hash).copied().unwrap_or_default();
        let last_call = self.last_calls[0].hash;
        let frame = &mut self.frames[depth - 1];
        match token.text {
            "(" | "[" | "{" => {
                let is_block = token.text == "{";
                let is_continued = previous.is_name || frame.is_in_new || token.text == "[" || is_block;
                frame.chain = if is_continued { frame.chain } else { at };
                frame.is_in_new = false;
                let owner = if is_block && before == ")" { self.closed.owner } else { previous };
                let follows_call = token.text == "(" && self.calls.last().is_some_and(|it| it.hash == previous.hash);
                let call = follows_call.then(|| self.calls.len() - 1);
                let start = at + 1;
                self.frames.push(Frame { is_block, owner, call, start, previous_start: start, ..Frame::default() });
            }
            ")" | "]" | "}" if depth > 1 => {
                self.closed = self.frames.pop().unwrap_or_default();
                if depth == 2 && token.text == ")" && self.calls.is_empty() {
                    self.parameters = self.words_in(self.closed.start.min(at.saturating_sub(FAR)), at);
                }
                if self.frames[depth - 2].is_block
                    && (token.text == "}" || !self.closed.owner.is_name && next != "." && self.is_control())
                {
                    self.frames[depth - 2].restart(at + 1, last_call);
                }
            }
            ";" | "else" => frame.restart(at + 1, last_call),
            "," if !frame.is_block => frame.restart(at + 1, last_call),
            ":" if frame.is_block
                && self.seen.get(frame.start).is_some_and(|it| [hash("case"), hash("default")].contains(&it.hash)) =>
            {
                frame.restart(at + 1, last_call);
            }
            "=" | "+=" | ":" if previous.is_name => (frame.assigned, frame.declared) = (previous, declared),
            "return" => frame.declared = self.returns,
            "new" => (frame.chain, frame.is_in_new) = (at, true),
            _ if token.class != Class::Symbol && !matches!(before, "." | "::") && !frame.is_in_new => frame.chain = at,
            _ => {}
        }
        if token.class == Class::Quoted {
            self.last_literal = seen.words;
        }
        self.seen.push(seen);
    }

    /// Whether the parentheses that were closed last head a statement.
    fn is_control(&self) -> bool {
        ["if", "for", "while"].iter().any(|keyword| self.closed.owner.hash == hash(keyword))
    }

    /// The base name of the type that ends just before a position.
    fn type_before(&self, position: usize) -> Seen {
        let [open, close] = ["<", ">"].map(hash);
        let mut depth = 0;
        let is_base = |seen: &&Seen| {
            depth += i32::from(seen.hash == close) - i32::from(seen.hash == open);
            depth <= 0 && ![open, hash("["), hash("]")].contains(&seen.hash)
        };
        self.seen[..position].iter().rev().take(FAR).find(is_base).copied().unwrap_or_default()
    }

    fn back(&self, tokens: usize) -> Seen {
        self.seen.len().checked_sub(tokens).map(|at| self.seen[at]).unwrap_or_default()
    }

    fn frame(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    /// The nearest frame that gives a value to something, or else the nearest block.
    fn statement(&self) -> &Frame {
        self.frames.iter().rev().take(8).find(|it| it.is_block || it.assigned.hash != 0).unwrap_or(self.frame())
    }

    /// Where the receiver starts, or else the call itself.
    fn chain_start(&self, is_qualified: bool) -> usize {
        if is_qualified { self.frame().chain.max(self.frame().start).min(self.seen.len()) } else { self.seen.len() }
    }

    /// Of at most the last [`FAR`] of these tokens.
    fn words_in(&self, start: usize, end: usize) -> Words {
        let tokens = self.seen.get(start.max(end.saturating_sub(FAR))..end).unwrap_or_default();
        tokens.iter().fold(Words::default(), |words, seen| words.with(seen.words))
    }

    /// The context of a call whose name would come next, and its receiver.
    fn context(&self, is_qualified: bool) -> (Context, u32) {
        let frame = self.frame();
        let statement = self.statement();
        let start = self.chain_start(is_qualified);
        let end = self.seen.len();
        let run = |end: usize, tokens: usize, of: fn(&Seen) -> u32| {
            self.seen[end.saturating_sub(tokens)..end].iter().fold(tokens as u32, |all, seen| mix(all, of(seen)))
        };
        let [text, shape]: [fn(&Seen) -> u32; 2] = [|seen| seen.hash, |seen| seen.shape];
        let receiver =
            if is_qualified { run(end.saturating_sub(1), (end - start).saturating_sub(1).min(12), text) } else { 0 };
        let is_chained = is_qualified && self.back(2).hash == hash(")");
        let receiver_name = if is_chained {
            self.closed.owner
        } else if is_qualified {
            self.back(2)
        } else {
            Seen::default()
        };
        let [on_receiver, before_that] = self.by_receiver.get(&receiver).copied().unwrap_or_default().map(|it| it.hash);
        let [last, second, third] = self.last_calls.map(|it| it.hash);
        let name = self.name.as_ref().map_or(0, |(_, seen)| seen.hash);
        let verb = self.name.as_ref().and_then(|(name, _)| subtokens(name).next()).map_or(0, hash);
        let parent = if frame.is_block { 0 } else { mix(frame.owner.hash, frame.argument) };
        let block = self.frames.iter().rev().take(8).find(|it| it.is_block).map_or(0, |it| it.owner.shape);
        let place = run(start, 1, shape);
        let slots: [u32; SLOTS] = [
            0,
            receiver_name.hash,
            place,
            receiver,
            mix(place, parent),
            mix(place, statement.declared.hash),
            mix(place, statement.assigned.hash),
            last,
            on_receiver,
            mix(on_receiver, before_that),
            mix(on_receiver, place),
            name,
            mix(name, on_receiver),
            mix(verb, place),
            mix(block, place),
            run(start, 3, shape),
            run(start, 3, text),
            run(start, 2, text),
            run(start, 6, text),
            run(start, 8, shape),
            run(end, 3, text),
            run(end, 5, text),
            run(end, 8, text),
            run(end, 12, text),
            run(end, 20, text),
            run(end, 16, shape),
            mix(last, second),
            mix(mix(last, second), third),
            mix(frame.previous_call, parent),
            mix(parent, receiver_name.hash),
            self.types.get(&receiver_name.hash).map_or(0, |ty| ty.hash),
            mix(name, last),
        ];
        let near = self.words_in(end.saturating_sub(NEAR), end);
        let far = self.words_in(0, end);
        (Context { slots: slots.map(|slot| slot as u16), near, far }, receiver)
    }
}

impl Frame {
    /// The next statement or argument starts here.
    fn restart(&mut self, start: usize, previous_call: u32) {
        let is_block = self.is_block;
        let owner = self.owner;
        let argument = self.argument + 1;
        let previous_start = self.start;
        *self = Self {
            is_block,
            owner,
            argument,
            start,
            previous_start,
            previous_call,
            call: self.call,
            ..Self::default()
        };
    }
}
