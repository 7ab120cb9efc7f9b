//! The symbol table of one source root. As in a compiler, each binary name means one class there.

mod delegates;
mod hierarchy;
mod members;
mod memo;
mod model;
mod names;
mod overload_index;
mod visibility;

use std::cell::{Cell, RefCell};
use std::sync::{Arc, LazyLock};

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use super::{MISSING_TYPE, Unit, World, simple_name};
use crate::facts::outline::{Flags, MethodDecl, Nesting, TypeDecl, TypeParam};
use crate::facts::{FilePath, Key, Outline};
use crate::project::SourceRoot;
use memo::{Memo, Recorder};
pub use model::*;
pub use names::looks_like_type;
use overload_index::OverloadIndex;
use visibility::{Found, View};

/// Past this size, the next file gets a new table.
const MAX_ARENA_BYTES: usize = 16 << 20;

/// Keeps the outlines that a table borrows from alive.
#[derive(Default)]
pub struct Keep {
    units: typed_arena::Arena<Arc<Unit>>,
    outlines: typed_arena::Arena<Arc<Outline>>,
    /// Those that no outline has.
    methods: typed_arena::Arena<MethodDecl>,
}

/// Results by the address of a file or class, and a name.
type Table<'a, T> = RefCell<FxHashMap<(usize, &'a str), &'a Memo<T>>>;

pub struct Symbols<'a> {
    pub arena: &'a Bump,
    keep: &'a Keep,
    root: &'a SourceRoot,
    view: View<'a>,
    pub recorder: Recorder,
    files: RefCell<FxHashMap<&'a FilePath, &'a File<'a>>>,
    stand_ins: RefCell<FxHashMap<&'a str, &'a Class<'a>>>,
    by_binary_name: Table<'a, Option<&'a Class<'a>>>,
    by_qualified_name: Table<'a, Option<&'a Class<'a>>>,
    /// Types by simple name, in a file or among a class's members.
    by_simple_name: Table<'a, Option<&'a Class<'a>>>,
    fields: Table<'a, Option<Field<'a>>>,
    declared_methods: Table<'a, &'a [&'a Method<'a>]>,
    member_methods: Table<'a, &'a [&'a Method<'a>]>,
    /// By the address of a list of methods.
    overload_indexes: Table<'a, Option<OverloadIndex<'a>>>,
    module_packages: Table<'a, &'a [&'a str]>,
}

impl<'a> Symbols<'a> {
    pub fn new(world: World<'a>, root: &'a SourceRoot, arena: &'a Bump, keep: &'a Keep) -> Self {
        Self {
            arena,
            keep,
            root,
            view: View::new(world, root),
            recorder: Recorder::default(),
            files: RefCell::default(),
            stand_ins: RefCell::default(),
            by_binary_name: Table::default(),
            by_qualified_name: Table::default(),
            by_simple_name: Table::default(),
            fields: Table::default(),
            declared_methods: Table::default(),
            member_methods: Table::default(),
            overload_indexes: Table::default(),
            module_packages: Table::default(),
        }
    }

    /// Whether the next file would get from this table what it would get from a new one.
    pub fn can_be_shared(&self) -> bool {
        !self.recorder.met_cycle.get()
            && !self.recorder.too_deep.get()
            && self.arena.allocated_bytes() < MAX_ARENA_BYTES
    }

    pub fn take_lookups(&self) -> Vec<Key> {
        for &key in &self.view.keys {
            self.recorder.note(key);
        }
        self.recorder.take_lookups()
    }

    /// Notes that something was looked for in a file. A class file needs no key, since its module's covers it.
    pub fn note_declared(&self, file: &File, key: impl FnOnce() -> Key) {
        if let Some(place) = file.key {
            self.recorder.note(key().within(place));
        }
    }

    /// Notes that the file uses something, even a library's, so that questions can find its users by key.
    pub fn note_used(&self, file: &File, key: Key) {
        self.recorder.note(file.key.map_or(key, |place| key.within(place)));
    }

    /// A library's class is noted by its simple name, which may be all that a question gives.
    pub fn note_used_class(&self, class: &Class) {
        match class.file.key {
            Some(place) => self.recorder.note(Key::of_type(class.name).within(place)),
            None => self.recorder.note(Key::nickname(simple_name(class.name))),
        }
    }

    pub fn list<T: Copy>(&self, items: impl IntoIterator<Item = T>) -> &'a [T] {
        bumpalo::collections::Vec::from_iter_in(items, self.arena).into_bump_slice()
    }

    pub fn text(&self, text: std::fmt::Arguments) -> &'a str {
        self.arena.alloc_str(&compact_str::format_compact!("{text}"))
    }

    pub fn source_file(&self, unit: &Arc<Unit>) -> &'a File<'a> {
        let known = self.files.borrow().get(&unit.file).copied();
        known.unwrap_or_else(|| {
            let unit: &'a Unit = self.keep.units.alloc(unit.clone());
            let file = self.new_file(&unit.outline, Some(unit));
            self.files.borrow_mut().insert(&unit.file, file);
            file
        })
    }

    /// The class that a class file refers to, or a stand-in.
    pub fn class_named(&self, binary_name: &str) -> &'a Class<'a> {
        self.find_binary(binary_name).unwrap_or_else(|| self.missing(binary_name))
    }

    pub fn object(&self) -> Ty<'a> {
        self.class_named(OBJECT).raw()
    }

    pub fn missing(&self, name: &str) -> &'a Class<'a> {
        let known = self.stand_ins.borrow().get(name).copied();
        known.unwrap_or_else(|| {
            let class = self.stand_in(name, self.text(format_args!("{MISSING_TYPE}{name}")));
            self.stand_ins.borrow_mut().insert(class.name, class);
            class
        })
    }

    fn stand_in(&self, name: &str, reason: Reason<'a>) -> &'a Class<'a> {
        static NOTHING: LazyLock<(Outline, TypeDecl)> =
            LazyLock::new(|| (Outline::default(), TypeDecl { flags: Flags::PUBLIC, ..TypeDecl::default() }));
        let file = self.new_file(&NOTHING.0, None);
        let class = self.blank_class(&NOTHING.1, file, Scope::File(file), None);
        self.arena.alloc(Class { name: self.arena.alloc_str(name), missing: Some(reason), ..class })
    }

    fn find_binary(&self, binary_name: &str) -> Option<&'a Class<'a>> {
        self.cached(&self.by_binary_name, 0, binary_name, None, |name| {
            let outer = name.rsplit_once('$').and_then(|(outer, inner)| Some((self.find_binary(outer)?, inner)));
            // A class file has one type, so an outline with more is of a generated source.
            let in_source = outer.filter(|(outer, _)| outer.file.is_source() || outer.file.outline.types.len() > 1);
            in_source.and_then(|(outer, inner)| self.declared_member_type(outer, inner)).or_else(|| self.load(name))
        })
    }

    /// Loads a class that has its own source or class file.
    fn load(&self, name: &'a str) -> Option<&'a Class<'a>> {
        let found = self.view.find(name);
        self.recorder.note(match &found {
            // A class of this root hides all its namesakes elsewhere, so they may come and go.
            Some(Found::Source(unit, _)) if unit.root == *self.root => Key::of_type(name).within(self.root.key()),
            _ => platform_key(name).unwrap_or_else(|| Key::of_type(name)),
        });
        Some(match found? {
            Found::Source(unit, index) => self.class_in(self.source_file(&unit), index),
            Found::Library(outline, index) => {
                self.class_in(self.new_file(self.keep.outlines.alloc(outline), None), index)
            }
            Found::Unusable(reason) => self.stand_in(name, self.arena.alloc_str(&reason)),
        })
    }

    /// A top-level or member class of a file.
    pub fn class_in(&self, file: &'a File<'a>, index: usize) -> &'a Class<'a> {
        let decl = &file.outline.types[index];
        self.note_declared(file, || Key::of_type(&decl.binary_name));
        file.classes[index].get().unwrap_or_else(|| {
            let outer = match &decl.nesting {
                Nesting::Member(outer) => {
                    Some(file.classes[*outer as usize].get().expect("members are reached through their owner"))
                }
                Nesting::MemberOf(outer) => self.find_binary(outer),
                Nesting::TopLevel | Nesting::Local => None,
            };
            self.finish_class(self.blank_class(decl, file, outer.map_or(Scope::File(file), Scope::Body), outer), index)
        })
    }

    /// A local or anonymous class, whose place only the walk of its file knows.
    pub fn local_class(
        &self,
        index: usize,
        outer: &'a Class<'a>,
        scope: Scope<'a>,
        captured: Locals<'a>,
    ) -> &'a Class<'a> {
        let class = self.blank_class(&outer.file.outline.types[index], outer.file, scope, Some(outer));
        self.finish_class(Class { captured, ..class }, index)
    }

    fn blank_class(
        &self,
        decl: &'a TypeDecl,
        file: &'a File<'a>,
        scope: Scope<'a>,
        outer: Option<&'a Class<'a>>,
    ) -> Class<'a> {
        let is_inner = decl.nesting != Nesting::Local && !decl.flags.contains(Flags::STATIC);
        let around = outer.filter(|_| is_inner).into_iter().flat_map(|outer| outer.vars.iter().copied());
        Class {
            name: &decl.binary_name,
            vars: self.list(self.type_vars(&decl.type_params).iter().copied().chain(around)),
            decl,
            file,
            scope,
            outer,
            captured: None,
            missing: None,
            parents: Memo::default(),
            lineage: Memo::default(),
            height: Memo::default(),
            supertypes: Memo::default(),
            ancestors: Memo::default(),
            function: Memo::default(),
        }
    }

    fn finish_class(&self, class: Class<'a>, index: usize) -> &'a Class<'a> {
        let class = &*self.arena.alloc(class);
        for var in class.own_vars() {
            var.scope.set(Some(Scope::Header(class)));
        }
        class.file.classes[index].set(Some(class));
        class
    }

    fn type_vars(&self, params: &'a [TypeParam]) -> &'a [&'a TypeVar<'a>] {
        self.list(params.iter().map(|param| &*self.arena.alloc(TypeVar::new(Some(param), None))))
    }

    fn new_file(&self, outline: &'a Outline, source: Option<&'a Unit>) -> &'a File<'a> {
        self.arena.alloc(File {
            outline,
            root: source.map(|unit| &unit.root),
            key: source.map(|unit| unit.file.key()),
            classes: self.arena.alloc_slice_fill_with(outline.types.len(), |_| Cell::new(None)),
        })
    }

    fn cached<T: Copy>(
        &self,
        table: &Table<'a, T>,
        owner: usize,
        name: &str,
        fallback: T,
        compute: impl FnOnce(&'a str) -> T,
    ) -> T {
        let known = table.borrow().get(&(owner, name)).copied();
        match known {
            Some(memo) => self.recorder.memo(memo, fallback, || compute(self.arena.alloc_str(name))),
            None => {
                let name = &*self.arena.alloc_str(name);
                let memo = &*self.arena.alloc(Memo::default());
                table.borrow_mut().insert((owner, name), memo);
                self.recorder.memo(memo, fallback, || compute(name))
            }
        }
    }
}

fn address<T>(item: &T) -> usize {
    std::ptr::from_ref(item).addr()
}

/// Every file looks up dozens of names in `java.*`, where only the JDK's own sources declare any. One
/// key stands for all of those lookups.
pub fn platform_key(binary_name: &str) -> Option<Key> {
    binary_name.starts_with("java.").then(|| Key::of_type("java.*"))
}
