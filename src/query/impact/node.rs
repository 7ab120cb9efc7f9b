//! What a test can bring about, and the rules by which one such thing leads to another.

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::facts::{Key, MethodId};

/// A hash, so that each shard can name the nodes of others. Types are named without their files. Two nodes that share
/// a number only make more tests reach each other's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Node(#[serde(with = "postcard::fixint::le")] u64);

/// What can happen to a type.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Event {
    /// Code that names it runs.
    Named,
    /// Its static initialisers run.
    Loaded,
    /// It or a subtype has an instance.
    Created,
    /// Its `Class` is at hand, from a literal or a name in a string.
    Exposed,
    /// Reflection creates it, and the types of its fields.
    Inspected,
    /// Any of its methods may run.
    Exercised,
    /// Reflection may call its accessors and whatever is annotated.
    Introspected,
    /// A test runner runs it or a subclass.
    Tested,
}

/// The top three bits of a node say what it is.
const KIND_BITS: u64 = 7 << 61;
const METHOD: u64 = 0;
const VIRTUAL_CALL: u64 = 1 << 61;
const FIELD: u64 = 2 << 61;
const TYPE: u64 = 3 << 61;
const OTHER: u64 = 4 << 61;
/// In a type's nodes, these hold the event.
const EVENT_BITS: u64 = 7;

impl Node {
    /// Reflection finds a class or a field by its name.
    pub const LOOKS_UP: Self = Self(OTHER);
    /// Reflection lists a class's members and uses some, as a serialiser or an injector does.
    pub const LISTS_MEMBERS: Self = Self(OTHER + 1);
    /// A test goes over all the members of a class.
    pub const TRIES_MEMBERS: Self = Self(OTHER + 2);
    /// The class path is searched for annotated classes.
    pub const SCANS: Self = Self(OTHER + 3);
    /// Some Kotlin, Groovy or Scala runs.
    pub const OTHER_LANGUAGE: Self = Self(OTHER + 4);
    /// Code that the build generates runs.
    pub const GENERATED: Self = Self(OTHER + 5);
    /// A native method runs.
    pub const NATIVE: Self = Self(OTHER + 6);
    /// Reflection finds a method by a name that may be any string.
    pub const CALLS_BY_NAME: Self = Self(OTHER + 7);
    /// Reflection lists a class's fields, and reads or fills them.
    pub const LISTS_FIELDS: Self = Self(OTHER + 8);

    /// The method runs.
    pub fn method(id: MethodId) -> Self {
        Self(id as u64).with_kind(METHOD)
    }

    /// A call names the method, and may run an override.
    pub fn virtual_call(id: MethodId) -> Self {
        Self(id as u64).with_kind(VIRTUAL_CALL)
    }

    pub fn of_type(event: Event, binary_name: &str) -> Self {
        Self(xxh3_64_with_seed(binary_name.as_bytes(), 0) & !EVENT_BITS | event as u64).with_kind(TYPE)
    }

    /// The field is used, or initialised.
    pub fn field(type_name: &str, name: &str) -> Self {
        Self(xxh3_64_with_seed(name.as_bytes(), Self::of_type(Event::Named, type_name).0)).with_kind(FIELD)
    }

    /// Some constructor of a class with this simple name runs.
    pub fn construction(name: Key) -> Self {
        Self::of_key(1, name)
    }

    /// A member of this name is used, and its class is not known.
    pub fn blind_call(name: Key) -> Self {
        Self::of_key(2, name)
    }

    /// A string has this word.
    pub fn quoted(word: Key) -> Self {
        Self::of_key(3, word)
    }

    /// Reflection is given this word.
    pub fn looked_up(word: Key) -> Self {
        Self::of_key(4, word)
    }

    pub fn on_classpath(root: Key) -> Self {
        Self::of_key(5, root)
    }

    /// A file in another language runs, or a resource is read.
    pub fn foreign_file(file: Key) -> Self {
        Self::of_key(6, file)
    }

    /// Code names a type that is not among the Java sources.
    pub fn foreign_type(name: Key) -> Self {
        Self::of_key(7, name)
    }

    /// A scan looks for this annotation.
    pub fn sought(annotation: Key) -> Self {
        Self::of_key(8, annotation)
    }

    fn of_key(kind: u64, key: Key) -> Self {
        Self(OTHER | kind << 32 | u64::from(key.0 as u32))
    }

    fn with_kind(self, kind: u64) -> Self {
        Self(self.0 & !KIND_BITS | kind)
    }

    fn kind(self) -> u64 {
        self.0 & KIND_BITS
    }

    pub fn is_method(self) -> bool {
        self.kind() == METHOD
    }

    pub fn is_member(self) -> bool {
        self.kind() < TYPE
    }

    pub fn is_reflective(self) -> bool {
        self.kind() == TYPE && (Event::Exposed as u64..Event::Tested as u64).contains(&(self.0 & EVENT_BITS))
    }

    /// The node that has the label of the declaration or the file that this one concerns.
    pub fn subject(self) -> Self {
        match self.kind() {
            VIRTUAL_CALL => self.with_kind(METHOD),
            TYPE => Self(self.0 & !EVENT_BITS),
            _ => self,
        }
    }

    /// How much it lengthens a chain. A plain call is one step, and what is less sure counts more.
    pub fn steps(self) -> u32 {
        match self.kind() {
            METHOD | FIELD => 1,
            OTHER => 8,
            _ if self.is_reflective() => 5,
            _ => 2,
        }
    }

    /// What a chain that starts with it has to begin with. A changed file's name in a string is a weak lead.
    pub fn doubt(self) -> u32 {
        if self.kind() == OTHER { 16 } else { 0 }
    }

    /// For a node that has no label, if it tells a reader something.
    pub fn description(self) -> Option<&'static str> {
        let is = |kind: fn(Key) -> Self| kind(Key(self.0 as i32)) == self;
        if self == Self::SCANS {
            Some("a scan of the class path")
        } else if self == Self::GENERATED {
            Some("generated code")
        } else if self == Self::NATIVE {
            Some("native code")
        } else if is(Self::blind_call) {
            Some("any member of that name")
        } else if is(Self::quoted) {
            Some("its name in a string")
        } else {
            None
        }
    }
}

/// Stands for no condition, and for no distance.
pub const NONE: u32 = u32::MAX;

/// A test that brings about the cause, and also the condition if there is one, brings about the effect.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Rule {
    pub cause: u32,
    pub condition: u32,
    pub effect: u32,
}

/// Its rules refer to its nodes by position.
#[derive(Default)]
pub struct Rules {
    pub nodes: Vec<Node>,
    pub list: Vec<Rule>,
    numbers: FxHashMap<Node, u32>,
}

impl Rules {
    pub fn add(&mut self, cause: Node, effect: Node) {
        let rule = Rule { cause: self.number(cause), condition: NONE, effect: self.number(effect) };
        self.list.push(rule);
    }

    /// The cause is the one that explains the effect best to a reader.
    pub fn add_if(&mut self, cause: Node, condition: Node, effect: Node) {
        let rule = Rule { cause: self.number(cause), condition: self.number(condition), effect: self.number(effect) };
        self.list.push(rule);
    }

    /// Adds the rules that [`Self::pack`] gave.
    pub fn add_packed(&mut self, packed: &[u8]) {
        let (count, rest) = packed.split_at(size_of::<u64>());
        let (nodes, rules) = rest.split_at(bytemuck::pod_read_unaligned::<u64>(count) as usize * size_of::<Node>());
        let nodes = nodes.as_chunks::<{ size_of::<Node>() }>().0.iter().copied().map(bytemuck::cast);
        let numbers: Vec<u32> = nodes.map(|node| self.number(node)).collect();
        let renumber = |local: u32| numbers.get(local as usize).copied().unwrap_or(NONE);
        let rules = rules.as_chunks::<{ size_of::<Rule>() }>().0.iter().copied().map(bytemuck::cast);
        self.list.extend(rules.map(|rule: Rule| Rule {
            cause: renumber(rule.cause),
            condition: renumber(rule.condition),
            effect: renumber(rule.effect),
        }));
    }

    pub fn pack(mut self) -> Vec<u8> {
        self.list.sort_unstable();
        self.list.dedup();
        let count = [self.nodes.len() as u64];
        [bytemuck::cast_slice(&count), bytemuck::cast_slice(&self.nodes), bytemuck::cast_slice(&self.list)].concat()
    }

    /// Makes room for packed rules of this size.
    pub fn reserve(&mut self, bytes: usize) {
        const BYTES_PER_NODE: usize = 64;
        self.numbers.reserve(bytes / BYTES_PER_NODE);
        self.list.reserve(bytes / size_of::<Rule>());
    }

    pub fn number_of(&self, node: Node) -> Option<u32> {
        self.numbers.get(&node).copied()
    }

    fn number(&mut self, node: Node) -> u32 {
        *self.numbers.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as u32 - 1
        })
    }
}
