//! Resolves calls and names as a compiler would, from outlines alone.
//!
//! Invariant: a file's result depends only on its own code and on what its recorded lookups found,
//! misses included. It never depends on which files were resolved before it.
//!
//! - [`symbols`] finds classes and members by name, lazily, and records the lookups.
//! - [`typing`] holds subtyping and the inference solver.
//! - [`attribute`] walks a file's code, picks each call's target, and finds what each name stands for.
//! - [`fold`] is the arithmetic of constants.

mod attribute;
mod exports;
mod fold;
mod listing;
mod offers;
mod results;
mod symbols;
mod typing;

use std::sync::Arc;

use bumpalo::Bump;

use crate::error::contain_panic;
use crate::facts::outline::Nesting;
use crate::facts::{Code, FilePath, Outline};
use crate::project::{Libraries, Project, SourceRoot};
pub use exports::exports;
pub use listing::{Listing, Member};
pub use offers::{
    Cursor, Expects, InScope, NameKind, NameOffer, Offer, Offers, Overload, Receiver, Wanted, simple_name,
};
pub use results::{AnnotationValue, Call, FieldType, Override, Resolved, Supertypes, Target, Use, Variables};
use symbols::Symbols;
pub use symbols::looks_like_type;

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
    /// The files that may declare a top-level type of this name, in path order. If `root` or the main code of
    /// its module has any that do, those of other modules may be left out.
    fn declaring(&self, binary_name: &str, root: &SourceRoot) -> Vec<Arc<Unit>>;
}

/// Everything that a file can refer to.
#[derive(Clone, Copy)]
pub struct World<'w> {
    pub sources: &'w dyn Sources,
    pub project: &'w Project,
    pub libraries: &'w Libraries,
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

/// As [`resolve_files`], for an editor, which also asks about local variables.
pub fn resolve_buffer(world: World, unit: &Arc<Unit>, code: &Code) -> (Resolved, Variables) {
    let arena = Bump::new();
    let keep = symbols::Keep::default();
    attribute::file_and_variables(&Symbols::new(world, &unit.root, &arena, &keep), unit, code)
}

/// Hands `consume` all that is wanted and can be written at a cursor. `None` if broken code hides the cursor.
pub fn offer<T>(
    world: World,
    unit: &Arc<Unit>,
    code: &Code,
    cursor: Cursor,
    wanted: &Wanted,
    consume: impl FnOnce(Offers) -> T,
) -> Option<T> {
    let arena = Bump::new();
    let keep = symbols::Keep::default();
    attribute::cursor(&Symbols::new(world, &unit.root, &arena, &keep), unit, code, cursor, wanted, consume)
}

/// The members of a type, as code in a source root sees it. `None` if it is missing, or is declared inside a method.
pub fn list_members(world: World, root: &SourceRoot, binary_name: &str) -> Option<Listing> {
    let arena = Bump::new();
    let keep = symbols::Keep::default();
    let symbols = Symbols::new(world, root, &arena, &keep);
    let class = symbols.class_named(binary_name);
    class.missing.is_none().then(|| listing::list(&symbols, class))
}

/// A library's class as Java without bodies, for reading where there is no source.
pub fn stub(world: World, root: &SourceRoot, top_level: &str) -> Option<String> {
    let arena = Bump::new();
    let keep = symbols::Keep::default();
    let symbols = Symbols::new(world, root, &arena, &keep);
    let class = symbols.class_named(top_level);
    class.missing.is_none().then(|| listing::stub(&symbols, class))
}

/// How the reason starts when a type is in no source, jar or JDK. The type's name follows.
pub const MISSING_TYPE: &str = "missing type ";
