//! Simplifies a method's syntax tree. Chains of operators and of `else if` have no limit, so it does not recurse.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{Construct, Item, Slot, Spelled, Spelling, Structure};
use crate::java::syntax::{Kind, Node};

/// A text of up to this many bytes is likely to be a separator.
const SHORT_TEXT: usize = 2;

pub(super) struct Reader<'t> {
    read: Spelled<'t>,
    /// The nodes still to read, last first, each with its slot and its parent's position.
    pending: Vec<(Node<'t>, Slot, usize)>,
    /// The slot and the parent of the node at hand, and where it starts.
    slot: Slot,
    parent: usize,
    start: usize,
    own_name: &'t str,
    /// The latest declaration of each name, with its number and its variety.
    locals: FxHashMap<&'t str, (u32, &'static str)>,
    fields: FxHashMap<&'t str, u32>,
    variables: u32,
}

impl<'t> Reader<'t> {
    pub(super) fn read(method: Node<'t>) -> Spelled<'t> {
        let mut reader = Self {
            read: Spelled { structure: Structure::default(), spellings: Vec::new(), method },
            pending: Vec::new(),
            slot: Slot::Body,
            parent: 0,
            start: method.range().start,
            own_name: method.child(Kind::Identifier).map_or("", Node::text),
            locals: FxHashMap::default(),
            fields: FxHashMap::default(),
            variables: 0,
        };
        reader.body(method);
        reader.pending.reverse();
        while let Some((node, slot, parent)) = reader.pending.pop() {
            reader.slot = slot;
            reader.parent = parent;
            reader.start = node.range().start;
            let waiting = reader.pending.len();
            reader.statement(node);
            reader.pending[waiting..].reverse();
        }
        reader.read
    }

    fn body(&mut self, method: Node<'t>) {
        let body = if method.kind() == Kind::Block { Some(method) } else { method.child(Kind::Block) };
        let Some(body) = body else { return };
        let modifiers = method.child(Kind::Modifiers).into_iter().flat_map(Node::all_children);
        let is_synchronized = modifiers.map(Node::text).any(|modifier| modifier == "synchronized");
        self.add(Construct::Body, if is_synchronized { "synchronized" } else { "" }, type_name(method));
        self.declare_parameters(method.child(Kind::Parameters), "parameter");
        self.queue(body, Slot::Body);
    }

    /// Adds an item for the node at hand. The nodes that are queued next are its children.
    fn add(&mut self, construct: Construct, variety: &'t str, name: &'t str) {
        self.add_hashed(construct, variety, name, hash(name));
    }

    fn add_hashed(&mut self, construct: Construct, variety: &'t str, name: &'t str, name_hash: u32) {
        let items = &mut self.read.structure.items;
        let position = items.len();
        items.push(Item {
            construct,
            slot: self.slot,
            parent_distance: (position - self.parent) as u32,
            variety: hash(variety) as u16,
            name: name_hash,
            variable: 0,
        });
        self.read.spellings.push(Spelling { start: self.start, variety, name });
        self.parent = position;
    }

    fn queue(&mut self, node: Node<'t>, slot: Slot) {
        self.pending.push((node, slot, self.parent));
    }

    fn queue_all(&mut self, nodes: impl IntoIterator<Item = Node<'t>>, slot: Slot) {
        for node in nodes {
            self.queue(node, slot);
        }
    }

    fn queue_in_turn(&mut self, node: Node<'t>, slots: &[Slot]) {
        for (child, &slot) in node.children().zip(slots) {
            self.queue(child, slot);
        }
    }

    fn statement(&mut self, node: Node<'t>) {
        match node.kind() {
            Kind::Block if node.children().next().is_none() => self.add(Construct::Nothing, "", ""),
            Kind::Block | Kind::ExpressionStatement | Kind::Parenthesized | Kind::Arguments | Kind::DimensionSize => {
                self.queue_all(node.children(), self.slot);
            }
            Kind::Labeled => self.queue_all(node.children().last(), self.slot),
            Kind::Local => self.queue_all(node.children_of(Kind::Declarator), self.slot),
            Kind::Declarator => self.declaration(node),
            Kind::If => {
                self.add(Construct::If, if node.has_token("else") { "else" } else { "" }, "");
                self.queue_in_turn(node, &[Slot::Condition, Slot::Body, Slot::Else]);
            }
            Kind::While => {
                self.add(Construct::Loop, "while", "");
                self.queue_in_turn(node, &[Slot::Condition, Slot::Body]);
            }
            Kind::Do => {
                self.add(Construct::Loop, "do", "");
                self.queue_in_turn(node, &[Slot::Body, Slot::Condition]);
            }
            Kind::For => self.counted_loop(node),
            Kind::ForEach => {
                self.add(Construct::Loop, "for each", "");
                self.declare(node.child(Kind::Identifier), "element");
                self.queue_all(node.child_after(":"), Slot::Start);
                self.queue_all(node.child_after(")"), Slot::Body);
            }
            Kind::Try => self.attempt(node),
            Kind::Catch => {
                let parameter = node.child(Kind::CatchParameter);
                let caught = parameter.and_then(|it| it.child(Kind::CatchType)).map_or("", type_name);
                self.add(Construct::Catch, "", caught);
                self.declare(parameter.and_then(|it| it.child(Kind::Identifier)), "exception");
                self.queue_all(node.child(Kind::Block), Slot::Body);
            }
            Kind::Finally => self.with_children(node, Construct::Finally, "", Slot::Body),
            Kind::Synchronized => {
                self.add(Construct::Synchronized, "", "");
                self.queue_in_turn(node, &[Slot::Start, Slot::Body]);
            }
            Kind::Switch => {
                self.add(Construct::Switch, "", "");
                self.queue_all(node.children().next(), Slot::Condition);
                self.queue_all(node.child(Kind::SwitchBlock).into_iter().flat_map(Node::children), Slot::Body);
            }
            Kind::SwitchGroup | Kind::SwitchRule => {
                let is_default = node.children_of(Kind::SwitchLabel).any(|label| label.has_token("default"));
                self.add(Construct::Case, if is_default { "default" } else { "case" }, "");
                self.queue_all(node.children().filter(|child| child.kind() != Kind::SwitchLabel), Slot::Body);
            }
            Kind::Return | Kind::Yield => self.with_children(node, Construct::Exit, "return", Slot::Value),
            Kind::Throw => self.with_children(node, Construct::Throw, "", Slot::Value),
            Kind::Assert => self.with_children(node, Construct::Assert, "", Slot::Condition),
            Kind::Break => self.add(Construct::Exit, "break", ""),
            Kind::Continue => self.add(Construct::Exit, "continue", ""),
            // The methods of an anonymous class read like lambdas.
            Kind::TypeBody => self.queue_all(node.children_of(Kind::Method), self.slot),
            Kind::Method | Kind::Lambda => {
                self.add(Construct::Lambda, "", "");
                let parameters = node.child(Kind::Parameters).or(node.child(Kind::InferredParameters));
                self.declare_parameters(parameters.or(node.children().next()), "local");
                self.queue_all(node.children().last(), Slot::Body);
            }
            _ => self.expression(node),
        }
    }

    fn with_children(&mut self, node: Node<'t>, construct: Construct, variety: &'t str, slot: Slot) {
        self.add(construct, variety, "");
        self.queue_all(node.children(), slot);
    }

    /// A declaration with a value reads like an assignment.
    fn declaration(&mut self, node: Node<'t>) {
        let name = node.child(Kind::Identifier);
        self.declare(name, "local");
        if let Some(value) = node.child_after("=") {
            self.add(Construct::Assignment, "=", "");
            self.queue_all(name, Slot::Target);
            self.queue(value, Slot::Value);
        }
    }

    fn counted_loop(&mut self, node: Node<'t>) {
        self.add(Construct::Loop, "for", "");
        let mut later_slots = [Slot::Condition, Slot::Step, Slot::Body].into_iter();
        let mut slot = Slot::Start;
        for child in node.all_children() {
            if !matches!(child.kind(), Kind::Token | Kind::Comment) {
                self.queue(child, slot);
            }
            // A declaration holds its own semicolon.
            if child.kind() == Kind::Local || matches!(child.text(), ";" | ")") {
                slot = later_slots.next().unwrap_or(Slot::Body);
            }
        }
    }

    fn attempt(&mut self, node: Node<'t>) {
        let resources = node.child(Kind::Resources);
        self.add(Construct::Try, if resources.is_some() { "resources" } else { "" }, "");
        for resource in resources.into_iter().flat_map(Node::children) {
            self.declare(resource.child(Kind::Identifier), "resource");
            self.queue_all(resource.children().last(), Slot::Start);
        }
        self.queue_all(node.child(Kind::Block), Slot::Body);
        self.queue_all(node.children_of(Kind::Catch).chain(node.child(Kind::Finally)), Slot::Handler);
    }

    fn expression(&mut self, node: Node<'t>) {
        let operator = || node.child(Kind::Token).map_or("", Node::symbol_name);
        match node.kind() {
            Kind::Identifier => self.identifier(node.text()),
            Kind::FieldAccess => self.field_access(node),
            Kind::Call => self.call(node),
            Kind::ConstructorCall => {
                let callee = if node.child(Kind::This).is_some() { "this" } else { "super" };
                self.add(Construct::Call, callee, callee);
                self.queue_all(node.child(Kind::Arguments), Slot::Argument);
            }
            Kind::New => {
                let name = type_name(node);
                self.add(Construct::New, last_word(name), name);
                self.queue_all(node.child(Kind::Arguments), Slot::Argument);
                self.queue_all(node.child(Kind::TypeBody), Slot::Value);
            }
            Kind::NewArray => {
                self.add(Construct::NewArray, "", type_name(node));
                self.queue_all(node.children_of(Kind::DimensionSize), Slot::Argument);
            }
            Kind::Reference => {
                let name = node.all_children().last().map_or("", Node::text);
                self.add(Construct::Reference, first_word(name), name);
            }
            Kind::Assignment => {
                self.add(Construct::Assignment, operator(), "");
                self.queue_in_turn(node, &[Slot::Target, Slot::Value]);
            }
            Kind::Update => self.with_children(node, Construct::Update, operator(), Slot::Target),
            Kind::Binary => self.binary(node, operator()),
            Kind::Unary if node.child(Kind::Integer).is_some() => self.number(node.text()),
            Kind::Unary if operator() == "!" => self.with_children(node, Construct::Not, "", Slot::Operand),
            Kind::Unary if operator() == "~" => self.with_children(node, Construct::Bits, "~", Slot::Operand),
            Kind::Unary => self.with_children(node, Construct::Arithmetic, operator(), Slot::Operand),
            Kind::Ternary => {
                self.add(Construct::Choice, "", "");
                self.queue_in_turn(node, &[Slot::Condition, Slot::Value, Slot::Value]);
            }
            Kind::Cast => {
                self.add(Construct::Cast, "", type_name(node));
                self.queue_all(node.children().last(), Slot::Operand);
            }
            Kind::InstanceOf => {
                self.add(Construct::InstanceOf, "", type_name(node));
                self.queue_all(node.children().next(), Slot::Operand);
                self.declare(node.children().skip(1).find(|child| child.kind() == Kind::Identifier), "local");
            }
            Kind::ArrayAccess => {
                self.add(Construct::Element, "", "");
                self.queue_in_turn(node, &[Slot::Receiver, Slot::Argument]);
            }
            Kind::Integer | Kind::Float => self.number(node.text()),
            Kind::String | Kind::Character => {
                let content = node.text().trim_matches(['"', '\'']);
                if content.len() <= SHORT_TEXT {
                    self.add(Construct::Text, if content.is_empty() { "empty" } else { "short" }, content);
                } else {
                    self.add(Construct::Text, "long", "");
                }
            }
            Kind::Null | Kind::True | Kind::False | Kind::This | Kind::Super => {
                self.add(Construct::Keyword, node.symbol_name(), "");
            }
            Kind::ClassLiteral => self.add(Construct::Name, "class", type_name(node)),
            _ => self.add(Construct::Other, "", ""),
        }
    }

    fn call(&mut self, node: Node<'t>) {
        let name = node.children_of(Kind::Identifier).last().map_or("", Node::text);
        // A method that calls its own name recurses or delegates, whatever that name is.
        self.add(Construct::Call, if name == self.own_name { "own name" } else { first_word(name) }, name);
        if node.has_token(".") {
            self.queue_all(node.children().next().filter(|receiver| receiver.kind() != Kind::This), Slot::Receiver);
        }
        self.queue_all(node.child(Kind::Arguments), Slot::Argument);
    }

    fn binary(&mut self, node: Node<'t>, operator: &'t str) {
        let construct = match operator {
            "==" | "!=" if node.child(Kind::Null).is_some() => Construct::NullTest,
            "==" | "!=" | "<" | "<=" | ">" | ">=" => Construct::Comparison,
            "&&" | "||" => Construct::Logic,
            "&" | "|" | "^" | "<<" | ">>" | ">>>" => Construct::Bits,
            _ => Construct::Arithmetic,
        };
        self.add(construct, operator, "");
        self.queue_all(node.children().filter(|operand| operand.kind() != Kind::Null), Slot::Operand);
    }

    /// `0xff`, `0xFFL` and `255` are one number.
    fn number(&mut self, text: &'t str) {
        let digits = text.trim_end_matches(['l', 'L']);
        let value = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
            Some(hex) => i128::from_str_radix(hex, 16),
            None => digits.parse(),
        };
        let name_hash = value.map_or_else(|_| hash(text), |value| xxh3_64(&value.to_le_bytes()) as u32);
        self.add_hashed(Construct::Number, "", text, name_hash);
    }

    fn field_access(&mut self, node: Node<'t>) {
        let name = node.children().last().map_or("", Node::text);
        let Some(owner) = node.children().next() else { return };
        if owner.kind() == Kind::This {
            self.field(name);
        } else if name.starts_with(char::is_uppercase) {
            self.identifier(name);
        } else {
            self.add(Construct::Member, "", name);
            self.queue(owner, Slot::Receiver);
        }
    }

    /// Without the rest of the file, only its spelling tells a field from a constant or a type.
    fn identifier(&mut self, name: &'t str) {
        if let Some(&(number, variety)) = self.locals.get(name) {
            self.variable(number, variety);
        } else if !name.starts_with(char::is_uppercase) {
            self.field(name);
        } else if name.contains(char::is_lowercase) {
            self.add(Construct::Name, "type", name);
        } else {
            self.add(Construct::Name, "constant", name);
        }
    }

    fn field(&mut self, name: &'t str) {
        let number = *self.fields.entry(name).or_insert_with(|| {
            self.variables += 1;
            self.variables
        });
        self.variable(number, "field");
    }

    fn variable(&mut self, number: u32, variety: &'static str) {
        self.add(Construct::Variable, variety, "");
        self.read.structure.items[self.parent].variable = number;
    }

    fn declare(&mut self, name: Option<Node<'t>>, variety: &'static str) {
        if let Some(name) = name {
            self.variables += 1;
            self.locals.insert(name.text(), (self.variables, variety));
        }
    }

    fn declare_parameters(&mut self, parameters: Option<Node<'t>>, variety: &'static str) {
        for node in parameters.into_iter().flat_map(Node::descendants) {
            if node.kind() == Kind::Identifier {
                self.declare(Some(node), variety);
            }
        }
    }
}

fn hash(text: &str) -> u32 {
    if text.is_empty() { 0 } else { xxh3_64(text.as_bytes()) as u32 }
}

/// The simple name of the first type among a node's children, without its arguments.
fn type_name(node: Node<'_>) -> &str {
    let Some(mut ty) = node.children().find(|child| child.kind().is_type()) else { return "" };
    loop {
        let inner = match ty.kind() {
            Kind::GenericType | Kind::ArrayType => ty.children().next(),
            Kind::ScopedType | Kind::AnnotatedType => ty.children().last(),
            _ => None,
        };
        match inner {
            Some(inner) => ty = inner,
            None => return ty.text(),
        }
    }
}

fn first_word(name: &str) -> &str {
    let end = name.bytes().skip(1).position(|byte| byte.is_ascii_uppercase());
    end.map_or(name, |end| &name[..=end])
}

fn last_word(name: &str) -> &str {
    &name[name.bytes().rposition(|byte| byte.is_ascii_uppercase()).unwrap_or(0)..]
}
