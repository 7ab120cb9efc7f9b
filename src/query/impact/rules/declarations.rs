//! What makes a type load or have an instance, and what makes a member run.

use super::{File, construction, node, own_name};
use crate::facts::{Key, qualifier};
use crate::java::{LITERAL_LOOKUPS, prefix_word, quoted_words};
use crate::query::impact::node::Event::*;
use crate::query::impact::node::{Node, Rules};
use crate::query::impact::reflection;
use crate::resolve::simple_name;
use crate::tables::{AnnotationRow, FieldRow, MethodRow, TypeRow};

impl File<'_> {
    pub(super) fn add_type(&self, ty: &TypeRow, rules: &mut Rules) {
        let own = |event| node(event, &ty.name);
        rules.add(own(Loaded), own(Named));
        rules.add(own(Created), own(Loaded));
        rules.add(own(Exercised), own(Created));
        rules.add(own(Exposed), own(Named));
        for above in &ty.supertypes {
            for event in [Named, Loaded, Created, Exercised, Inspected, Introspected, Tested] {
                rules.add(own(event), node(event, above));
            }
        }
        if ty.kind == "enum" {
            rules.add(own(Loaded), own(Created));
            rules.add(own(Exposed), own(Loaded));
        }
        if ty.kind == "annotation" {
            rules.add(own(Named), own(Exercised));
        }
        rules.add_if(own(Created), Node::LISTS_MEMBERS, own(Introspected));
        rules.add_if(own(Exposed), Node::LISTS_FIELDS, own(Inspected));
        rules.add(own(Inspected), own(Created));
        rules.add_if(own(Exposed), Node::TRIES_MEMBERS, own(Exercised));
        rules.add_if(own(Created), Node::TRIES_MEMBERS, own(Exercised));
        rules.add(own(Tested), own(Created));

        let name = own_name(&ty.name);
        if name != simple_name(&ty.name) {
            self.add_local_type(ty, rules);
        }
        if !name.is_empty() {
            self.add_ways_to_find(ty, name, rules);
        }
        // The calls in the part that could not be read are not known.
        if self.rows.has_problem {
            rules.add(own(Loaded), own(Exercised));
        }
    }

    /// A class may be found by its name, by its package, or by a suffix to the name of another.
    fn add_ways_to_find(&self, ty: &TypeRow, name: &str, rules: &mut Rules) {
        let exposed = node(Exposed, &ty.name);
        let on_classpath = Node::on_classpath(self.rows.root.key());
        let looked_up = |word| Node::looked_up(Key::nickname(word));
        rules.add_if(exposed, Node::LOOKS_UP, construction(name));
        rules.add_if(construction(name), on_classpath, node(Created, &ty.name));
        rules.add_if(looked_up(name), on_classpath, exposed);
        if !ty.name.contains('$') {
            rules.add_if(looked_up(qualifier(&ty.name)), on_classpath, exposed);
        }
        if let Some(hump @ 1..) = name.rfind(char::is_uppercase) {
            let suffix = &name[hump..];
            rules.add_if(looked_up(suffix), node(Exposed, &ty.name[..ty.name.len() - suffix.len()]), exposed);
        }
    }

    /// It is taken to be created by the member that declares it.
    fn add_local_type(&self, ty: &TypeRow, rules: &mut Rules) {
        let outer = ty.name.rsplit_once('$').map_or("", |(outer, _)| outer);
        let is_around =
            |row: &&MethodRow| (row.start_line..=row.end_line).contains(&ty.start_line) && row.type_name == outer;
        let before = self.rows.methods.partition_point(|row| row.start_line <= ty.start_line);
        let same_line = |row: &&MethodRow| row.type_name != outer || row.end_line >= ty.start_line;
        for method in self.rows.methods[..before].iter().rev().take_while(same_line).filter(is_around) {
            rules.add(Node::method(method.method_id), node(Created, &ty.name));
        }
    }

    pub(super) fn add_method(&self, method: &MethodRow, rules: &mut Rules) {
        let runs = Node::method(method.method_id);
        let own = |event| node(event, &method.type_name);
        let Some(ty) = self.types.get(method.type_name.as_str()) else { return };
        let has = |modifier: &str| method.modifiers.iter().any(|it| it == modifier);
        rules.add(runs, own(Loaded));
        rules.add(own(Exercised), runs);
        // An abstract base of tests is full of helpers, of which each test calls a few.
        let is_abstract = ty.kind == "interface" || ty.modifiers.iter().any(|it| it == "abstract");
        if !is_abstract || reflection::TEST_PREFIXES.iter().any(|prefix| method.name.starts_with(prefix)) {
            rules.add(own(Tested), runs);
        }
        if has("native") {
            rules.add(runs, Node::NATIVE);
        }
        let names_methods = method.quoted.contains(&LITERAL_LOOKUPS);
        for &word in &method.quoted {
            add_quoted(runs, word, rules);
            if names_methods {
                rules.add(runs, Node::blind_call(word));
            }
        }
        match method.kind.as_str() {
            "constructor" => {
                rules.add(runs, own(Created));
                rules.add(own(Inspected), runs);
                rules.add_if(construction(&method.name), own(Created), runs);
            }
            // Constants and an interface's fields are static without saying so.
            "initializer" if has("static") || ty.kind != "class" => rules.add(own(Loaded), runs),
            "initializer" => rules.add(own(Created), runs),
            _ => {
                let at_hand = own(if has("static") || ty.kind == "interface" { Named } else { Created });
                let called = Node::virtual_call(method.method_id);
                // A lambda, a proxy or a generated class may be an instance of an abstract type, and no row says so.
                if is_abstract || has("static") {
                    rules.add(called, runs);
                } else {
                    rules.add_if(called, at_hand, runs);
                }
                rules.add_if(Node::blind_call(Key::nickname(&method.name)), at_hand, runs);
                if let Some(hump @ 1..) = method.name.find(char::is_uppercase) {
                    rules.add_if(Node::blind_call(prefix_word(&method.name[..hump])), at_hand, runs);
                }
                let may_override_unseen = ty.lacks_supertype && !has("static") && !has("private");
                if may_override_unseen || reflection::HOOKS.contains(&method.name.as_str()) {
                    rules.add(own(Created), runs);
                }
                // A getter has no parameters, unless it is indexed.
                let takes_object = !["()", "(int)"].iter().any(|ending| method.signature.ends_with(ending));
                let is_accessor =
                    reflection::is_accessor(&method.name) && (method.name.starts_with("set") || !takes_object);
                if is_accessor || ty.kind == "record" {
                    rules.add(own(Introspected), runs);
                }
            }
        }
    }

    pub(super) fn add_field(&self, field: &FieldRow, rules: &mut Rules) {
        let used = Node::field(&field.type_name, &field.name);
        let own = |event| node(event, &field.type_name);
        let is_in_class = self.types.get(field.type_name.as_str()).is_some_and(|ty| ty.kind == "class");
        let is_static = !is_in_class || field.modifiers.iter().any(|it| it == "static");
        // The compiler copies a constant to its users, and loads nothing for it.
        if field.constant.is_none() || !is_static {
            rules.add(own(if is_static { Loaded } else { Created }), used);
            rules.add(used, own(Loaded));
        }
        rules.add(used, own(Named));
        rules.add(own(Exercised), used);
        rules.add(own(Inspected), used);
        rules.add_if(Node::blind_call(Key::nickname(&field.name)), own(Named), used);
        rules.add_if(Node::looked_up(Key::nickname(&field.name)), own(Named), used);
        let folded = field.constant.iter().flat_map(|value| quoted_words(value));
        for word in field.quoted.iter().copied().chain(folded) {
            add_quoted(used, word, rules);
        }
    }

    /// A framework may call, fill or create whatever has an annotation.
    pub(super) fn add_annotation(&self, annotation: &AnnotationRow, rules: &mut Rules) {
        let Some(type_name) = &annotation.type_name else { return };
        let own = |event| node(event, type_name);
        let holder = annotation.method_id.map_or(own(Loaded), Node::method);
        if annotation.annotation == "lombok.Builder" && annotation.kind == "method" {
            rules.add_if(Node::blind_call(Key::nickname("build")), own(Named), holder);
        }
        if !reflection::is_hook(&annotation.annotation) {
            return;
        }
        // The strings of the JSON. One that is followed by a colon is a key.
        let pieces: Vec<&str> = annotation.arguments.split('"').collect();
        for pair in pieces.get(1..).unwrap_or_default().windows(2).filter(|pair| !pair[1].starts_with(':')) {
            for word in quoted_words(pair[0]) {
                add_quoted(holder, word, rules);
                rules.add(holder, Node::looked_up(word));
                rules.add(holder, Node::blind_call(word));
            }
            // A class that is an argument may be an extension, a runner or a source of test cases.
            let class = pair[0].split('#').next().unwrap_or_default();
            if simple_name(class).starts_with(char::is_uppercase) && !class.contains(' ') {
                rules.add(holder, node(Exercised, class));
            }
        }
        match annotation.kind.as_str() {
            "method" | "constructor" | "parameter" => {
                rules.add(own(Introspected), holder);
                rules.add(own(Tested), holder);
                // An injector creates whatever is asked for.
                if annotation.kind == "constructor" {
                    rules.add_if(own(Named), Node::LISTS_MEMBERS, holder);
                }
                // JUnit then takes the cases from a method of the same name.
                if let Some(name) = annotation.name.as_ref().filter(|_| annotation.annotation.ends_with("MethodSource"))
                {
                    rules.add(holder, Node::blind_call(Key::nickname(name)));
                }
            }
            // To TestNG, every public method of such a class is a test.
            "type" if simple_name(&annotation.annotation) == "Test" => rules.add(own(Tested), own(Exercised)),
            "field" => {
                let is_it =
                    |field: &&FieldRow| field.type_name == type_name && Some(&field.name) == annotation.name.as_ref();
                let fields = self.fields_by_line.get(&annotation.line).into_iter().flatten().copied();
                for ty in fields.filter(is_it).filter_map(|field| field.r#type.as_ref()) {
                    rules.add(own(Created), node(Exposed, ty));
                }
            }
            _ => {}
        }
    }

    pub(super) fn add_overrides(&self, rules: &mut Rules) {
        for row in self.rows.overrides {
            let runs = Node::method(row.method_id);
            let declaring = self.methods.get(&row.method_id).map(|method| &method.type_name);
            let Some(class) = row.inherited_by.as_ref().or(declaring) else { continue };
            // A lambda may be an instance of an interface, and no row says which.
            let is_interface = self.types.get(class.as_str()).is_some_and(|ty| ty.kind == "interface");
            let has_instance = node(if is_interface { Named } else { Created }, class);
            match row.target_id {
                Some(above) if is_interface => rules.add(Node::virtual_call(above), runs),
                Some(above) => rules.add_if(Node::virtual_call(above), has_instance, runs),
                // A library may call it on any instance.
                None => rules.add(has_instance, runs),
            }
        }
    }
}

fn add_quoted(holder: Node, word: Key, rules: &mut Rules) {
    rules.add(holder, Node::quoted(word));
    rules.add_if(Node::quoted(word), Node::LOOKS_UP, Node::looked_up(word));
    rules.add_if(Node::quoted(word), Node::CALLS_BY_NAME, Node::blind_call(word));
}
