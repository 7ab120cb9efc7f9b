//! What code does when it runs: its calls, and its uses of types and fields.

use rustc_hash::FxHashSet;

use super::{File, construction, node, own_name};
use crate::facts::{Key, MethodId, Text};
use crate::java::LITERAL_LOOKUPS;
use crate::query::impact::node::Event::*;
use crate::query::impact::node::{Node, Rules};
use crate::query::impact::reflection;
use crate::resolve::MISSING_TYPE;
use crate::tables::{CallRow, UseRow};

impl File<'_> {
    pub(super) fn add_calls(&self, rules: &mut Rules) {
        let is_to = |test: fn(&str, &str) -> bool, call: &CallRow| {
            call.target_file.is_none() && call.target_type.as_ref().is_some_and(|ty| test(ty, &call.callee))
        };
        // Code that only lists members, as to check their names, runs none of them.
        let acts = self.rows.calls.iter().any(|call| is_to(reflection::acts_reflectively, call));
        let is_test_code = self.rows.root.is_test();
        let uses_members = acts || self.rows.uses.iter().any(|used| self.hands_on_members(used));
        for call in self.rows.calls {
            for caller in self.callers_of(call) {
                if is_to(reflection::acts_reflectively, call) {
                    rules.add(caller, Node::LOOKS_UP);
                }
                if uses_members && is_to(reflection::lists_members, call) {
                    rules.add(caller, Node::LISTS_MEMBERS);
                }
                if uses_members && is_to(reflection::lists_fields, call) {
                    rules.add(caller, Node::LISTS_FIELDS);
                }
                if is_to(reflection::finds_method, call) && !self.names_methods_literally(call) {
                    rules.add(caller, Node::CALLS_BY_NAME);
                }
                if call.target_file.is_none()
                    && reflection::PROPERTY_CHECKS.iter().any(|it| call.callee.starts_with(it))
                {
                    rules.add(caller, Node::LISTS_MEMBERS);
                }
                if is_test_code && (is_to(reflection::lists_members, call) || is_to(reflection::lists_fields, call)) {
                    rules.add(caller, Node::TRIES_MEMBERS);
                }
                if is_to(reflection::lists_resources, call) {
                    rules.add(caller, Node::SCANS);
                }
                self.add_call(caller, call, rules);
            }
        }
    }

    fn names_methods_literally(&self, call: &CallRow) -> bool {
        let caller = call.method_id.and_then(|id| self.methods.get(&id));
        caller.is_some_and(|method| method.quoted.contains(&LITERAL_LOOKUPS))
    }

    /// Whether a field or a method's header has a reflected member, which other code may then use.
    fn hands_on_members(&self, used: &UseRow) -> bool {
        let is_member = used.target_type.as_deref().is_some_and(|ty| reflection::MEMBER_TYPES.contains(&ty));
        let method = used.method_id.and_then(|id| self.methods.get(&id));
        is_member && used.kind != "import" && method.is_none_or(|method| used.line <= method.name_line)
    }

    /// A call without a method is made when its class is loaded, or when an instance is created.
    fn callers_of(&self, call: &CallRow) -> impl Iterator<Item = Node> {
        let mut others = Vec::new();
        if call.method_id.is_none() {
            let named_here = self.rows.types.iter().find(|ty| (ty.name_line, ty.name_col) == (call.line, call.col));
            others.extend(named_here.map(|ty| node(Created, &ty.name)));
            let fields = self.fields_by_line.get(&call.line).filter(|_| named_here.is_none());
            others.extend(fields.into_iter().flatten().map(|field| Node::field(&field.type_name, &field.name)));
        }
        call.method_id.map(Node::method).into_iter().chain(others)
    }

    fn add_call(&self, caller: Node, call: &CallRow, rules: &mut Rules) {
        match (call.target_id, &call.target_type) {
            (Some(id), _) if call.is_direct => rules.add(caller, Node::method(id)),
            (Some(id), _) => rules.add(caller, Node::virtual_call(id)),
            (None, Some(owner)) if call.target_file.is_some() => add_generated_call(caller, call, owner, rules),
            (None, Some(_)) => {}
            (None, None) if call.kind == "new" => rules.add(caller, construction(&call.callee)),
            (None, None) if call.is_to_constructor() => {
                let own = call.method_id.and_then(|id| self.methods.get(&id)).map(|method| &method.type_name);
                let types = self.rows.types.iter().filter(|ty| own.is_none_or(|own| ty.name == own));
                let classes = types.flat_map(|ty| ty.supertypes.first().into_iter().chain([&ty.name]));
                for class in classes.chain(&call.receiver_type) {
                    rules.add(caller, construction(class));
                }
            }
            (None, None) => {
                // What a missing type's methods run here are overrides, which have rules of their own.
                let missing = call.unresolved.as_ref().and_then(|reason| reason.strip_prefix(MISSING_TYPE));
                if missing.is_none() || missing != call.receiver_type.as_deref() {
                    rules.add(caller, Node::blind_call(Key::nickname(&call.callee)));
                }
            }
        }
    }

    pub(super) fn add_uses(&self, rules: &mut Rules) {
        let is_label = |call: &&CallRow| reflection::LABELLING_CALLS.contains(&call.callee.as_str());
        let lines_with_labels: FxHashSet<i32> = self.rows.calls.iter().filter(is_label).map(|call| call.line).collect();
        let anonymous = self.rows.types.iter().filter(|ty| own_name(&ty.name).is_empty());
        let lines_with_anonymous: FxHashSet<i32> = anonymous.map(|ty| ty.start_line).collect();
        let is_blind = |call: &&CallRow| call.target_type.is_none() && call.receiver_type.is_none();
        let blind_callers =
            self.rows.calls.iter().filter(is_blind).filter_map(|call| self.methods.get(&call.method_id?));
        let blind_callers: FxHashSet<&Text> = blind_callers.map(|method| &method.type_name).collect();
        let acts = |call: &&CallRow| {
            call.target_type.as_ref().is_some_and(|ty| reflection::acts_reflectively(ty, &call.callee))
        };
        let acting: FxHashSet<MethodId> =
            self.rows.calls.iter().filter(acts).filter_map(|call| call.method_id).collect();
        for used in self.rows.uses {
            let fields = self.fields_by_line.get(&used.line).into_iter().flatten();
            let fields = fields.filter(|field| Some(&field.type_name) == used.type_name.as_ref());
            let is_reflected = used.kind == "cast" && used.method_id.is_some_and(|id| acting.contains(&id));
            let is_literal = used.kind == "class" && !lines_with_labels.contains(&used.line) || is_reflected;
            let mut add = |user| add_use(user, used, is_literal, self.rows.package, rules);
            match (used.method_id, &used.type_name) {
                (Some(id), _) => add(Node::method(id)),
                (None, Some(type_name)) => {
                    // On one line, a field's names cannot be told from those of its class's header.
                    let is_in_header = self.types.get(type_name.as_str()).is_none_or(|ty| used.line <= ty.name_line);
                    if is_in_header || fields.clone().next().is_none() {
                        add(node(Loaded, type_name));
                    }
                    for field in fields.clone() {
                        add(Node::field(type_name, &field.name));
                    }
                }
                // A blind call may be to a method that is imported.
                (None, None) => {
                    let target = used.target_type.as_ref().filter(|_| used.target_file.is_some());
                    for (&caller, target) in itertools::iproduct!(&blind_callers, target) {
                        rules.add(node(Loaded, caller), node(Named, target));
                    }
                }
            }
            // A serialiser creates the types of fields, and those that an anonymous class captures as its arguments.
            if let Some(target) =
                used.target_type.as_ref().filter(|_| used.kind == "type" && used.target_file.is_some())
            {
                for field in fields.filter(|field| !field.modifiers.iter().any(|it| it == "static")) {
                    rules.add(node(Inspected, &field.type_name), node(Inspected, target));
                }
                if let Some(id) = used.method_id.filter(|_| lines_with_anonymous.contains(&used.line)) {
                    rules.add_if(Node::method(id), Node::LISTS_FIELDS, node(Inspected, target));
                }
            }
        }
    }
}

/// The member is not written, so it may read its field, call a delegate, or build an instance.
fn add_generated_call(caller: Node, call: &CallRow, owner: &Text, rules: &mut Rules) {
    rules.add(caller, node(if call.is_to_constructor() { Created } else { Loaded }, owner));
    if call.is_to_constructor() {
        return;
    }
    rules.add(caller, Node::blind_call(Key::nickname(&call.callee)));
    if call.target_field.is_none() {
        for class in [owner.as_str()].into_iter().chain(owner.rsplit_once('$').map(|(outer, _)| outer)) {
            rules.add(caller, construction(class));
        }
    }
}

fn add_use(user: Node, used: &UseRow, is_literal: bool, package: &str, rules: &mut Rules) {
    match (&used.target_type, &used.target_field) {
        (Some(owner), Some(field)) if used.target_file.is_some() => rules.add(user, Node::field(owner, field)),
        (Some(target), None) if used.target_file.is_some() => {
            rules.add(user, node(if is_literal { Exposed } else { Named }, target));
        }
        (Some(target), _) if target.starts_with("java.") && !target.starts_with("java.beans.") => {}
        (target, _) => {
            // It may be in another language, or have been deleted.
            rules.add(user, Node::foreign_type(Key::nickname(&used.name)));
            let is_type = target.is_some() || used.kind != "read" && used.kind != "write";
            let name = target.as_deref().unwrap_or(&used.name);
            let effects =
                if reflection::is_generated(name, package) { &[Node::GENERATED] } else { reflection::of_library(name) };
            for &effect in effects.iter().filter(|_| is_type) {
                rules.add(user, effect);
            }
        }
    }
}
