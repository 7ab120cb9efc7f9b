//! Resolves calls as a compiler would, from outlines alone.
//!
//! Invariant: a file's result depends only on its own code and on what its recorded lookups found,
//! misses included. It never depends on which files were resolved before it.
//!
//! - [`symbols`] finds classes and members by name, lazily, and records the lookups.
//! - [`typing`] holds subtyping and the inference solver.
//! - [`attribute`] walks a file's code, and picks each call's target.

mod attribute;
mod exports;
mod offers;
mod symbols;
mod typing;

use std::sync::Arc;

use bumpalo::Bump;

use crate::error::contain_panic;
use crate::facts::outline::Nesting;
use crate::facts::{Code, FilePath, Key, MethodId, Outline, Text};
use crate::project::{Libraries, Project, SourceRoot};
pub use exports::exports;
pub use offers::{Cursor, Offer, Offers, Overload, Receiver, simple_name};
use symbols::Symbols;

/// An indexed source file's declarations.
#[derive(Debug)]
pub struct Unit {
    pub file: FilePath,
    pub root: SourceRoot,
    pub outline: Outline,
}

impl Unit {
    pub fn new(file: FilePath, outline: Outline) -> Self {
        Self { root: SourceRoot::of(&file, &outline.package), file, outline }
    }

    /// A top-level type's index in the outline.
    pub fn top_level(&self, binary_name: &str) -> Option<usize> {
        self.outline.types.iter().position(|decl| decl.nesting == Nesting::TopLevel && decl.binary_name == binary_name)
    }
}

pub trait Sources {
    /// The files that may declare a top-level type of this name, in path order. If `root` has any that
    /// do, the others may be left out.
    fn declaring(&self, binary_name: &str, root: &SourceRoot) -> Vec<Arc<Unit>>;
}

/// Everything that a file can refer to.
#[derive(Clone, Copy)]
pub struct World<'w> {
    pub sources: &'w dyn Sources,
    pub project: &'w Project,
    pub libraries: &'w Libraries,
}

#[derive(Debug, Default)]
pub struct Resolved {
    /// One for each call site.
    pub calls: Vec<Call>,
    /// The direct supertypes of each type in the outline.
    pub supertypes: Vec<Vec<Text>>,
    /// Each method and its name, with every method above it that it overrides.
    pub overrides: Vec<(MethodId, Text, Target)>,
    /// Sorted.
    pub lookups: Vec<Key>,
}

#[derive(Debug, Clone)]
pub struct Call {
    pub receiver_type: Option<Text>,
    /// The method called, or the reason that it is not known.
    pub target: Result<Target, Text>,
}

#[derive(Debug, Clone)]
pub struct Target {
    pub type_name: Text,
    pub parameters: Vec<Text>,
    pub id: Option<MethodId>,
}

/// Resolves files in turn. Neighbours in one source root share the symbols that they load.
///
/// Deep syntax needs a stack of [`crate::runtime::STACK_BYTES`].
pub fn resolve_files(world: World, files: &[(Arc<Unit>, Code)]) -> Vec<Resolved> {
    let mut results = Vec::with_capacity(files.len());
    while let Some((first, _)) = files.get(results.len()) {
        let arena = Bump::new();
        let keep = symbols::Keep::default();
        let symbols = Symbols::new(world, &first.root, &arena, &keep);
        for (unit, code) in files[results.len()..].iter().take_while(|(unit, _)| unit.root == first.root) {
            let attempt = contain_panic(|| attribute::file(&symbols, unit, code));
            let can_share = attempt.is_ok() && symbols.can_be_shared();
            // Even a file that met a bug must be resolved again when what it looked up changes.
            let resolved = attempt.unwrap_or_else(|reason| Resolved::failed(code, &reason));
            results.push(Resolved { lookups: symbols.take_lookups(), ..resolved });
            if !can_share {
                break;
            }
        }
    }
    results
}

/// Hands `consume` the methods with wanted names that can be called at a cursor. `None` if no call can be made there.
pub fn offer<T>(
    world: World,
    unit: &Arc<Unit>,
    code: &Code,
    cursor: Cursor,
    is_wanted: &dyn Fn(&str) -> bool,
    consume: impl FnOnce(Offers) -> T,
) -> Option<T> {
    let arena = Bump::new();
    let keep = symbols::Keep::default();
    attribute::cursor(&Symbols::new(world, &unit.root, &arena, &keep), unit, code, cursor, is_wanted, consume)
}

impl Resolved {
    fn failed(code: &Code, reason: &str) -> Self {
        let call = Call { receiver_type: None, target: Err(reason.into()) };
        Self { calls: vec![call; code.sites.len()], supertypes: vec![Vec::new(); code.types.len()], ..Self::default() }
    }
}

/// How the reason starts when a type is in no source, jar or JDK. The type's name follows.
pub const MISSING_TYPE: &str = "missing type ";
