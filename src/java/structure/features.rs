//! The features of a structure. Each says something small, such as "a call of `put` where a value was null".
//!
//! An item has up to three labels, from general to exact: a call, a call whose name starts with `put`, a call of
//! `putIfAbsent`. Most features pair a label with one of the item's surroundings.

use std::ops::Range;

use super::{Construct, Slot, Structure, children};

/// How many of the control constructs around an item are looked at.
const CONTROLS: usize = 4;
/// How many children make up a shape.
pub(super) const SHAPE_WIDTH: usize = 4;
/// How many earlier uses of a variable are paired with each use.
const EARLIER_USES: usize = 3;
/// How many items of a condition are searched for a variable.
const CONDITION_ITEMS: usize = 8;

/// A hash.
pub type Feature = u32;

/// One place where a structure has a feature.
#[derive(Debug, Clone, Copy)]
pub struct Occurrence {
    pub feature: Feature,
    /// The last item that it involves, which is the one that it is about.
    pub item: u32,
    /// The first item that it involves.
    pub first: u32,
    pub(super) relation: Relation,
    pub(super) detail: Detail,
}

/// What a feature relates its item to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Relation {
    Alone,
    Parent,
    NamedParent,
    Grandparent,
    /// A control construct around it.
    Control,
    /// The same, with what that construct tests or catches.
    Guard,
    Children,
    /// It ends its block.
    Last,
    /// It is all of its block.
    Only,
    PreviousStatement,
    /// It is a variable, and `first` is where that was used before.
    EarlierUse,
    /// It is a variable, and `first` assigned it.
    Origin,
    /// It is a variable, and `first` has it in its condition.
    Tested,
}

/// Which of its item's labels a feature has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Detail {
    Construct,
    Variety,
    Name,
}

/// Keeps its buffers from one method to the next.
#[derive(Default)]
pub struct FeatureFinder {
    facts: Vec<Facts>,
    ends: Vec<usize>,
    /// For each variable, its latest use and its latest assignment. Zero is none.
    latest_use: Vec<usize>,
    latest_assignment: Vec<usize>,
    found: Vec<Occurrence>,
}

/// What is worked out once for each item. All but the positions are hashes, and zero is none.
#[derive(Clone, Copy, Default)]
struct Facts {
    construct: u32,
    variety: u32,
    name: u32,
    /// Its variety, or else its construct.
    label: u32,
    /// That label with the label of what it tests, assigns or returns.
    summary: u32,
    /// Its slot with its parent's construct, and with its parent's label.
    role: u32,
    fine_role: u32,
    control: Control,
    previous_sibling: usize,
    previous_use: usize,
}

/// The nearest control construct around an item.
#[derive(Clone, Copy, Default)]
struct Control {
    position: usize,
    /// Such as "in the `else` of an `if`".
    role: u32,
    /// Such as "in the `else` of an `if` that tests for null".
    guard: u32,
}

impl Occurrence {
    /// Whether its feature holds the name of a callee or a type, or a value.
    pub fn has_name(&self) -> bool {
        self.detail == Detail::Name || self.relation == Relation::NamedParent
    }

    /// Whether its feature says where in a control construct its item is.
    pub fn is_about_control(&self) -> bool {
        use Relation::*;
        matches!(self.relation, Control | Guard | Tested | Last | Only)
    }

    /// Those that lie wholly within some items. `all` are in the order in which they were found.
    pub fn within(all: &[Self], items: Range<usize>) -> impl Iterator<Item = &Self> {
        let from = all.partition_point(|it| (it.item as usize) < items.start);
        let until = all.partition_point(|it| (it.item as usize) < items.end);
        all[from..until].iter().filter(move |it| it.first as usize >= items.start)
    }
}

impl FeatureFinder {
    /// In the order of their items. A feature may occur many times.
    pub fn find(&mut self, structure: &Structure) -> &[Occurrence] {
        self.found.clear();
        self.prepare(structure);
        for (item, about) in structure.items.iter().enumerate() {
            self.relate_labels(structure, item);
            self.relate_to_children(item);
            if item > 0 && matches!(about.slot, Slot::Body | Slot::Else) {
                self.relate_to_block(structure, item);
            }
            if about.variable != 0 {
                self.relate_to_other_uses(structure, item);
                self.relate_to_conditions(structure, item);
            }
        }
        &self.found
    }

    fn prepare(&mut self, structure: &Structure) {
        let items = &structure.items;
        self.ends = structure.ends();
        self.facts.clear();
        for item in items {
            let construct = join(1, item.construct as u32);
            let variety = if item.variety == 0 { 0 } else { join(construct, item.variety.into()) };
            let name = if item.name == 0 { 0 } else { join(!construct, item.name) };
            // An `if` is much the same with an `else` as without.
            let label = if variety == 0 || item.construct == Construct::If { construct } else { variety };
            self.facts.push(Facts { construct, variety, name, label, summary: label, ..Facts::default() });
        }
        for (parent, item) in items.iter().enumerate() {
            if let Some(subject) = structure.subject(&self.ends, parent) {
                self.facts[parent].summary = join(self.facts[parent].label, self.facts[subject].label);
            }
            let mut previous = 0;
            for child in children(&self.ends, parent) {
                let outer = self.facts[parent];
                let slot = items[child].slot;
                let facts = &mut self.facts[child];
                let is_control = item.construct.is_control();
                facts.role = join(outer.construct, slot as u32);
                facts.fine_role = if is_control || parent == 0 { facts.role } else { join(outer.label, slot as u32) };
                facts.control = outer.control;
                if is_control && slot != Slot::Handler {
                    let is_guarded = outer.summary != outer.construct && slot != Slot::Condition;
                    let guard = if is_guarded { join(outer.summary, slot as u32) } else { 0 };
                    facts.control = Control { position: parent, role: facts.role, guard };
                }
                if previous != 0 && items[previous].slot == slot {
                    facts.previous_sibling = previous;
                }
                previous = child;
            }
        }
        let variables = items.iter().map(|item| item.variable as usize + 1).max().unwrap_or(0);
        for latest in [&mut self.latest_use, &mut self.latest_assignment] {
            latest.clear();
            latest.resize(variables, 0);
        }
    }

    fn add(&mut self, items: [usize; 2], relation: Relation, detail: Detail, own: u32, other: u32) {
        let feature = join(own.wrapping_add(relation as u32), other);
        self.found.push(Occurrence { feature, first: items[0] as u32, item: items[1] as u32, relation, detail });
    }

    /// The control constructs around an item, nearest first, and how many there are.
    fn controls(&self, item: usize) -> ([Control; CONTROLS], usize) {
        let mut controls = [Control::default(); CONTROLS];
        let mut control = self.facts[item].control;
        let mut count = 0;
        while count < CONTROLS && control.position != 0 {
            controls[count] = control;
            control = self.facts[control.position].control;
            count += 1;
        }
        (controls, count)
    }

    fn relate_labels(&mut self, structure: &Structure, item: usize) {
        let own = self.facts[item];
        let parent = structure.parent(item);
        let outer = self.facts[parent];
        let (controls, count) = self.controls(item);
        let labels = [(own.construct, Detail::Construct), (own.variety, Detail::Variety), (own.name, Detail::Name)];
        for (label, detail) in labels.into_iter().filter(|(label, _)| *label != 0) {
            self.add([item, item], Relation::Alone, detail, label, 0);
            if item == 0 {
                continue;
            }
            self.add([parent, item], Relation::Parent, detail, label, own.fine_role);
            if parent == 0 {
                continue;
            }
            if outer.name != 0 {
                self.add([parent, item], Relation::NamedParent, detail, label, join(outer.name, own.role));
            }
            let roles = join(own.fine_role, outer.fine_role);
            self.add([structure.parent(parent), item], Relation::Grandparent, detail, label, roles);
            for (depth, control) in controls[..count].iter().enumerate() {
                for (relation, place) in [(Relation::Control, control.role), (Relation::Guard, control.guard)] {
                    if place == 0 {
                        continue;
                    }
                    self.add([control.position, item], relation, detail, label, place);
                    for inner in &controls[..depth] {
                        self.add([control.position, item], relation, detail, label, join(place, inner.role));
                    }
                }
            }
        }
    }

    fn relate_to_children(&mut self, item: usize) {
        let labels = children(&self.ends, item).take(SHAPE_WIDTH).map(|child| self.facts[child].label);
        if let Some(shape) = labels.reduce(join) {
            self.add([item, item], Relation::Children, Detail::Variety, self.facts[item].label, shape);
        }
    }

    fn relate_to_block(&mut self, structure: &Structure, item: usize) {
        let own = self.facts[item];
        let parent = structure.parent(item);
        let next = self.ends[item];
        let is_last = next == self.ends[parent] || structure.items[next].slot != structure.items[item].slot;
        let summary = if own.summary == own.construct { 0 } else { own.summary };
        let labels = [(own.construct, Detail::Construct), (summary, Detail::Variety), (own.name, Detail::Name)];
        for (label, detail) in labels.into_iter().filter(|(label, _)| *label != 0) {
            if is_last {
                self.add([parent, item], Relation::Last, detail, label, own.role);
            }
            if own.previous_sibling != 0 {
                let previous = self.facts[own.previous_sibling].summary;
                self.add([own.previous_sibling, item], Relation::PreviousStatement, detail, label, previous);
            } else if is_last {
                self.add([parent, item], Relation::Only, detail, label, own.role);
            }
        }
    }

    fn relate_to_other_uses(&mut self, structure: &Structure, item: usize) {
        let own = self.facts[item];
        let variable = structure.items[item].variable as usize;
        let mut earlier = std::mem::replace(&mut self.latest_use[variable], item);
        self.facts[item].previous_use = earlier;
        for _ in 0..EARLIER_USES {
            if earlier == 0 {
                break;
            }
            let roles = join(self.facts[earlier].fine_role, own.fine_role);
            self.add([earlier, item], Relation::EarlierUse, Detail::Construct, 0, roles);
            self.add([earlier, item], Relation::EarlierUse, Detail::Variety, own.variety, roles);
            earlier = self.facts[earlier].previous_use;
        }

        let origin = self.latest_assignment[variable];
        if structure.items[item].slot == Slot::Target {
            self.latest_assignment[variable] = structure.parent(item);
        } else if origin != 0 {
            self.add([origin, item], Relation::Origin, Detail::Construct, self.facts[origin].summary, own.fine_role);
        }
    }

    fn relate_to_conditions(&mut self, structure: &Structure, item: usize) {
        let own = self.facts[item];
        let (controls, count) = self.controls(item);
        for control in &controls[..count] {
            if structure.tested_use(&self.ends, control.position, item).is_some() {
                let items = [control.position, item];
                self.add(items, Relation::Tested, Detail::Construct, own.role, control.role);
                self.add(items, Relation::Tested, Detail::Construct, own.role, control.guard);
                self.add(items, Relation::Tested, Detail::Variety, own.fine_role, join(control.guard, own.variety));
            }
        }
    }
}

impl Structure {
    /// What a statement tests, assigns, returns or throws.
    pub(super) fn subject(&self, ends: &[usize], item: usize) -> Option<usize> {
        match self.items[item].construct {
            Construct::Assignment => children(ends, item).nth(1),
            Construct::If | Construct::Exit | Construct::Throw => children(ends, item).next(),
            _ => None,
        }
    }

    /// Where the condition of a control construct has the variable that is used after it.
    pub(super) fn tested_use(&self, ends: &[usize], control: usize, later_use: usize) -> Option<usize> {
        let condition = control + 1;
        if self.items[condition].slot != Slot::Condition || later_use < ends[condition] {
            return None;
        }
        let mut searched = (condition..ends[condition]).take(CONDITION_ITEMS);
        searched.find(|&item| self.items[item].variable == self.items[later_use].variable)
    }
}

/// Hashes two hashes, in order.
fn join(left: u32, right: u32) -> u32 {
    let left = u64::from(left ^ 0x9E37_79B9).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    let right = u64::from(right).wrapping_mul(0xA076_1D64_78BD_642F);
    ((left ^ right).wrapping_mul(0xE703_7ED1_A0B4_28DB) >> 32) as u32
}
