//! Memoisation that remembers what each result depended on.
//!
//! Symbols are shared by many files, but each file must record every lookup behind the symbols it
//! uses. So each memoised result is a node that lists its own keys and the nodes it used, and a file's
//! lookups are whatever its nodes reach.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use crate::facts::Key;

/// The longest chain of declarations, each needed to understand the one before.
const MAX_HEIGHT: usize = 400;

pub struct Memo<T>(Cell<State<T>>);

#[derive(Clone, Copy)]
enum State<T> {
    Empty,
    /// Being computed, at this depth.
    Running(usize),
    Done(T, usize),
    /// It lacked a result that was still being computed, and holds only until that is done.
    Provisional(T, usize, Frame),
    Given(T),
}

/// A computation in progress.
#[derive(Clone, Copy, PartialEq)]
struct Frame {
    depth: usize,
    serial: usize,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Cell::new(State::Empty))
    }
}

impl<T> Memo<T> {
    /// Sets a value that depends on no lookup of its own.
    pub fn give(&self, value: T) {
        self.0.set(State::Given(value));
    }
}

#[derive(Default)]
pub struct Recorder {
    graph: RefCell<Graph>,
    /// The computations in progress, innermost last.
    frames: RefCell<Vec<Frame>>,
    started: Cell<usize>,
    /// The depth of the outermost of them whose result the current one has had to do without.
    lacking: Cell<Option<usize>>,
    /// A cycle was cut somewhere, so some results depend on where it was entered.
    pub met_cycle: Cell<bool>,
    /// A chain was longer than the limit, whether or not part of it was already known.
    pub too_deep: Cell<bool>,
}

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    uses: Vec<Use>,
    /// The uses of the computations in progress, innermost last, on top of the file's own.
    pending: Vec<Use>,
}

struct Node {
    uses: Range<usize>,
    height: usize,
}

#[derive(Clone, Copy)]
enum Use {
    Key(Key),
    Node(usize),
}

impl Recorder {
    pub fn note(&self, key: Key) {
        self.graph.borrow_mut().pending.push(Use::Key(key));
    }

    /// `fallback` answers a computation that needs its own result.
    pub fn memo<T: Copy>(&self, memo: &Memo<T>, fallback: T, compute: impl FnOnce() -> T) -> T {
        let depth = self.frames.borrow().len();
        let (value, node) = match memo.0.get() {
            State::Given(value) => return value,
            State::Done(value, node) => (value, node),
            State::Running(at) => {
                self.met_cycle.set(self.met_cycle.get() || at + 1 != depth);
                self.note_lack(at);
                return fallback;
            }
            State::Provisional(value, node, until) if self.frames.borrow().get(until.depth) == Some(&until) => {
                self.note_lack(until.depth);
                (value, node)
            }
            _ if depth >= MAX_HEIGHT => {
                self.too_deep.set(true);
                return fallback;
            }
            State::Empty | State::Provisional(..) => self.compute(memo, depth, compute),
        };
        let mut graph = self.graph.borrow_mut();
        self.too_deep.set(self.too_deep.get() || depth + graph.nodes[node].height > MAX_HEIGHT);
        graph.pending.push(Use::Node(node));
        value
    }

    fn compute<T: Copy>(&self, memo: &Memo<T>, depth: usize, compute: impl FnOnce() -> T) -> (T, usize) {
        let start = self.graph.borrow().pending.len();
        let lacked_before = self.lacking.take();
        memo.0.set(State::Running(depth));
        self.started.set(self.started.get() + 1);
        self.frames.borrow_mut().push(Frame { depth, serial: self.started.get() });
        let value = compute();
        self.frames.borrow_mut().pop();
        let node = self.graph.borrow_mut().close(start);
        match self.lacking.replace(lacked_before).filter(|&at| at < depth) {
            Some(at) => {
                memo.0.set(State::Provisional(value, node, self.frames.borrow()[at]));
                self.note_lack(at);
            }
            None => memo.0.set(State::Done(value, node)),
        }
        (value, node)
    }

    fn note_lack(&self, depth: usize) {
        self.lacking.set(Some(self.lacking.get().map_or(depth, |outermost| outermost.min(depth))));
    }

    /// Ends a file, and returns every key that it depended on, sorted.
    pub fn take_lookups(&self) -> Vec<Key> {
        let graph = &mut *self.graph.borrow_mut();
        let mut keys = Vec::new();
        let mut seen = vec![false; graph.nodes.len()];
        while let Some(next) = graph.pending.pop() {
            match next {
                Use::Key(key) => keys.push(key),
                Use::Node(node) if std::mem::replace(&mut seen[node], true) => {}
                Use::Node(node) => graph.pending.extend(&graph.uses[graph.nodes[node].uses.clone()]),
            }
        }
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}

impl Graph {
    fn close(&mut self, start: usize) -> usize {
        let uses = self.uses.len()..self.uses.len() + self.pending.len() - start;
        self.uses.extend(self.pending.drain(start..));
        let height_of = |used: &Use| if let Use::Node(node) = used { self.nodes[*node].height } else { 0 };
        let height = 1 + self.uses[uses.clone()].iter().map(height_of).max().unwrap_or(0);
        self.nodes.push(Node { uses, height });
        self.nodes.len() - 1
    }
}
