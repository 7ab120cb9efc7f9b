//! Where names stand: their positions, and the declarations around them.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Lowering;
use crate::facts::code::{Context, Name, NameIndex, Position, Role, TypeScope};
use crate::java::syntax::Node;

#[derive(Default)]
pub struct Places {
    /// An index into the file's contexts.
    current: u32,
    /// Each offset at which a context starts or resumes.
    boundaries: Vec<(usize, u32)>,
    /// Of each name.
    offsets: Vec<usize>,
}

impl Lowering<'_> {
    pub(super) fn position(&self, node: Node) -> Position {
        let (line, col) = self.source.position(node.range().start);
        Position { line, col }
    }

    /// Its context is filled in at the end.
    pub(super) fn name(&mut self, node: Node, role: Role) -> NameIndex {
        self.places.offsets.push(node.range().start);
        let name = Name { text: node.text().into(), position: self.position(node), role, context: 0 };
        self.out.code.names.push(name);
        self.out.code.names.len() as NameIndex - 1
    }

    /// Lowers a range of the file, which belongs to the type and the member that are open.
    pub(super) fn in_scope<T>(
        &mut self,
        range: Range<usize>,
        scope: TypeScope,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.places.current;
        self.enter(range.start, scope);
        let result = lower(self);
        self.resume(range.end, outer);
        result
    }

    /// Lowers a block, in which local classes may start contexts of their own.
    pub(super) fn in_block<T>(&mut self, block: Node, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.places.current;
        let result = lower(self);
        if self.places.current != outer {
            self.resume(block.range().end, outer);
        }
        result
    }

    pub(super) fn enter(&mut self, offset: usize, scope: TypeScope) {
        let type_index = self.enclosing.last().map(|open| open.index as u32);
        self.out.code.contexts.push(Context { type_index, method_id: Some(self.member.id), scope });
        self.resume(offset, self.out.code.contexts.len() as u32 - 1);
    }

    fn resume(&mut self, offset: usize, context: u32) {
        self.places.current = context;
        self.places.boundaries.push((offset, context));
    }

    /// Only now is it known which members have rows.
    pub(super) fn settle_contexts(&mut self) {
        let with_rows: FxHashSet<_> = self.out.methods.iter().map(|method| method.id).collect();
        for context in &mut self.out.code.contexts {
            context.method_id = context.method_id.filter(|id| with_rows.contains(id));
        }
        let Places { boundaries, offsets, .. } = &mut self.places;
        boundaries.sort_by_key(|&(offset, _)| offset);
        for (name, offset) in self.out.code.names.iter_mut().zip(&*offsets) {
            let passed = &boundaries[..boundaries.partition_point(|(start, _)| start <= offset)];
            name.context = passed.last().map_or(0, |&(_, context)| context);
        }
    }
}
