//! Parses Java within a work budget, and copies tree-sitter's tree into a flat array in one walk.
//!
//! Every later pass reads the array, where a step to a child or a sibling is an addition.

use std::cell::Cell;
use std::ops::{ControlFlow, Range};
use std::sync::LazyLock;

use tree_sitter::{Language, ParseOptions, ParseState};
use xxhash_rust::xxh3::xxh3_64;

/// How deep syntax may nest. Operator chains and `else if` chains do not count.
pub const MAX_DEPTH: usize = 4000;

macro_rules! kinds {
    ($($variant:ident = $($name:literal)|+,)*) => {
        /// The node kinds that extraction tells apart.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Kind {
            $($variant,)*
            /// A keyword or punctuation.
            Token,
            Other,
        }

        fn named_kind(name: &str) -> Kind {
            match name {
                $($($name)|+ => Kind::$variant,)*
                _ => Kind::Other,
            }
        }
    };
}

kinds! {
    Error = "ERROR",
    Comment = "line_comment" | "block_comment",
    Package = "package_declaration",
    Import = "import_declaration",
    Asterisk = "asterisk",
    Class = "class_declaration",
    Interface = "interface_declaration",
    Enum = "enum_declaration",
    Record = "record_declaration",
    AnnotationType = "annotation_type_declaration",
    TypeBody = "class_body" | "interface_body" | "enum_body" | "annotation_type_body" | "enum_body_declarations",
    Superclass = "superclass",
    Interfaces = "super_interfaces" | "extends_interfaces",
    TypeList = "type_list",
    TypeParameters = "type_parameters",
    TypeBound = "type_bound",
    Modifiers = "modifiers",
    Modifier = "modifier" | "visibility",
    Annotation = "annotation" | "marker_annotation",
    AnnotationArguments = "annotation_argument_list",
    AnnotationPair = "element_value_pair",
    EnumConstant = "enum_constant",
    Field = "field_declaration" | "constant_declaration",
    Method = "method_declaration" | "annotation_type_element_declaration",
    Constructor = "constructor_declaration",
    CompactConstructor = "compact_constructor_declaration",
    StaticInitializer = "static_initializer",
    Parameters = "formal_parameters",
    InferredParameters = "inferred_parameters",
    Parameter = "formal_parameter",
    SpreadParameter = "spread_parameter",
    Declarator = "variable_declarator",
    Dimensions = "dimensions",
    DimensionSize = "dimensions_expr",
    Identifier = "identifier",
    ScopedIdentifier = "scoped_identifier",
    Underscore = "underscore_pattern",
    TypeIdentifier = "type_identifier",
    ScopedType = "scoped_type_identifier",
    GenericType = "generic_type",
    ArrayType = "array_type",
    AnnotatedType = "annotated_type",
    PrimitiveType = "integral_type" | "floating_point_type" | "boolean_type",
    VoidType = "void_type",
    TypeArguments = "type_arguments",
    Wildcard = "wildcard",
    Block = "block" | "constructor_body",
    Local = "local_variable_declaration",
    ExpressionStatement = "expression_statement",
    ConstructorCall = "explicit_constructor_invocation",
    Labeled = "labeled_statement",
    If = "if_statement",
    While = "while_statement",
    Do = "do_statement",
    For = "for_statement",
    ForEach = "enhanced_for_statement",
    Assert = "assert_statement",
    Break = "break_statement",
    Continue = "continue_statement",
    Return = "return_statement",
    Yield = "yield_statement",
    Throw = "throw_statement",
    Synchronized = "synchronized_statement",
    Try = "try_statement" | "try_with_resources_statement",
    Resources = "resource_specification",
    Catch = "catch_clause",
    CatchParameter = "catch_formal_parameter",
    CatchType = "catch_type",
    Finally = "finally_clause",
    Switch = "switch_expression",
    SwitchBlock = "switch_block",
    SwitchGroup = "switch_block_statement_group",
    SwitchRule = "switch_rule",
    SwitchLabel = "switch_label",
    Guard = "guard",
    Pattern = "pattern",
    BindingPattern = "type_pattern" | "record_pattern_component",
    RecordPattern = "record_pattern",
    RecordPatternBody = "record_pattern_body",
    Assignment = "assignment_expression",
    Binary = "binary_expression",
    InstanceOf = "instanceof_expression",
    Lambda = "lambda_expression",
    Ternary = "ternary_expression",
    Update = "update_expression",
    Unary = "unary_expression",
    Cast = "cast_expression",
    Parenthesized = "parenthesized_expression",
    New = "object_creation_expression",
    NewArray = "array_creation_expression",
    ArrayInitializer = "array_initializer",
    FieldAccess = "field_access",
    ArrayAccess = "array_access",
    Call = "method_invocation",
    Arguments = "argument_list",
    Reference = "method_reference",
    ClassLiteral = "class_literal",
    This = "this",
    Super = "super",
    Integer = "decimal_integer_literal" | "hex_integer_literal" | "octal_integer_literal" | "binary_integer_literal",
    Float = "decimal_floating_point_literal" | "hex_floating_point_literal",
    True = "true",
    False = "false",
    Character = "character_literal",
    String = "string_literal",
    Null = "null_literal",
}

impl Kind {
    pub fn is_type_declaration(self) -> bool {
        matches!(self, Self::Class | Self::Interface | Self::Enum | Self::Record | Self::AnnotationType)
    }

    /// Operators and modifiers are tokens that say something. Other tokens follow from their node's kind.
    pub fn has_telling_tokens(self) -> bool {
        matches!(self, Self::Binary | Self::Unary | Self::Assignment | Self::Update | Self::Modifier)
    }

    pub fn is_type(self) -> bool {
        use Kind::*;
        matches!(self, TypeIdentifier | ScopedType | GenericType | ArrayType | AnnotatedType | PrimitiveType | VoidType)
    }
}

pub fn language() -> Language {
    tree_sitter_java_orchard::LANGUAGE.into()
}

/// For each of the grammar's symbols, its kind, its name, and a hash of that, which outlives the symbol's number.
static SYMBOLS: LazyLock<Vec<(Kind, u32, String)>> = LazyLock::new(|| {
    let language = language();
    let describe = |id: u16| {
        let name = language.node_kind_for_id(id).unwrap_or_default();
        let kind = if language.node_kind_is_named(id) { named_kind(name) } else { Kind::Token };
        (kind, xxh3_64(name.as_bytes()) as u32, name.into())
    };
    (0..language.node_kind_count() as u16).map(describe).collect()
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    TooMuchWork,
    TooDeep,
}

/// The work that may still be spent on one file. A unit is about one byte lexed.
pub struct Budget(Cell<i64>);

impl Budget {
    /// Even a tiny file may need some error recovery.
    const BASE: i64 = 4 << 20;
    /// tree-sitter reports progress every hundred operations.
    const PER_REPORT: usize = 800;

    pub fn new(bytes: usize, per_byte: u32) -> Self {
        Self(Cell::new(Self::BASE + bytes as i64 * i64::from(per_byte)))
    }

    fn spend(&self, units: usize) -> bool {
        self.0.set(self.0.get() - units as i64);
        self.0.get() >= 0
    }
}

pub struct Parser(tree_sitter::Parser);

impl Default for Parser {
    fn default() -> Self {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&language()).expect("the grammar matches the tree-sitter version");
        Self(parser)
    }
}

impl Parser {
    pub fn parse(&mut self, text: &str, budget: &Budget) -> Result<Syntax, Refusal> {
        // Small chunks make the lexer ask again whenever it goes back, as after an unclosed comment.
        const CHUNK: usize = 512;
        let mut read = |offset: usize, _| {
            let chunk = &text.as_bytes()[offset.min(text.len())..(offset + CHUNK).min(text.len())];
            if budget.spend(chunk.len()) { chunk } else { &[] }
        };
        let mut report = |_: &ParseState| {
            if budget.spend(Budget::PER_REPORT) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let tree = self.0.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut report)));
        match tree {
            Some(tree) if budget.spend(0) => Syntax::flatten(&tree),
            _ => {
                // Otherwise the next parse would resume this one.
                self.0.reset();
                Err(Refusal::TooMuchWork)
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Entry {
    kind: Kind,
    symbol: u16,
    start: u32,
    end: u32,
    /// The number of entries in this subtree, itself included.
    size: u32,
}

/// A syntax tree in pre-order.
pub struct Syntax {
    entries: Vec<Entry>,
    /// The offset of the first thing that did not parse.
    pub first_error: Option<usize>,
}

impl Syntax {
    pub fn root<'t>(&'t self, text: &'t str) -> Node<'t> {
        Node { entries: &self.entries, text }
    }

    pub fn count(&self, wanted: impl Fn(Kind) -> bool) -> usize {
        self.entries.iter().filter(|entry| wanted(entry.kind)).count()
    }

    fn flatten(tree: &tree_sitter::Tree) -> Result<Self, Refusal> {
        let symbols = &**SYMBOLS;
        let root = tree.root_node();
        let is_broken = root.has_error();
        let mut syntax = Self { entries: Vec::with_capacity(root.descendant_count()), first_error: None };
        // The entries that the cursor is inside, each with its depth.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let mut cursor = tree.walk();
        loop {
            let node = cursor.node();
            let symbol = node.kind_id();
            let kind = symbols.get(usize::from(symbol)).map_or(Kind::Error, |&(kind, ..)| kind);
            let range = node.byte_range();
            if is_broken && syntax.first_error.is_none() && (kind == Kind::Error || node.is_missing()) {
                syntax.first_error = Some(range.start);
            }
            syntax.entries.push(Entry { kind, symbol, start: range.start as u32, end: range.end as u32, size: 1 });
            if !matches!(kind, Kind::Token | Kind::Identifier) && cursor.goto_first_child() {
                let index = syntax.entries.len() - 1;
                let depth = open.last().map_or(0, |&(parent, depth)| {
                    depth + usize::from(!continues_chain(&syntax.entries, parent, index))
                });
                if depth > MAX_DEPTH {
                    return Err(Refusal::TooDeep);
                }
                open.push((index, depth));
                continue;
            }
            while !cursor.goto_next_sibling() {
                let Some((index, _)) = open.pop() else {
                    syntax.first_error = syntax.first_error.or(is_broken.then_some(0));
                    return Ok(syntax);
                };
                cursor.goto_parent();
                syntax.entries[index].size = (syntax.entries.len() - index) as u32;
            }
        }
    }
}

/// Whether a child is a left operand or an `else if`, which lowering follows in a loop.
fn continues_chain(entries: &[Entry], parent: usize, child: usize) -> bool {
    match (entries[parent].kind, entries[child].kind) {
        (Kind::Binary, Kind::Binary) => child == parent + 1,
        (Kind::If, Kind::If) => entries[child - 1].end - entries[child - 1].start == "else".len() as u32,
        _ => false,
    }
}

#[derive(Clone, Copy)]
pub struct Node<'t> {
    /// This node, then its descendants.
    entries: &'t [Entry],
    text: &'t str,
}

impl<'t> Node<'t> {
    pub fn kind(self) -> Kind {
        self.entries[0].kind
    }

    /// Identifies the grammar's name for this node, such as `if_statement` or `+=`.
    pub fn symbol_hash(self) -> u32 {
        SYMBOLS.get(usize::from(self.entries[0].symbol)).map_or(0, |&(_, hash, _)| hash)
    }

    pub fn symbol_name(self) -> &'static str {
        SYMBOLS.get(usize::from(self.entries[0].symbol)).map_or("", |(.., name)| name)
    }

    pub fn range(self) -> Range<usize> {
        self.entries[0].start as usize..self.entries[0].end as usize
    }

    pub fn text(self) -> &'t str {
        self.text.get(self.range()).unwrap_or_default()
    }

    pub fn is_leaf(self) -> bool {
        self.entries.len() == 1
    }

    /// Every child, comments and tokens included.
    pub fn all_children(self) -> impl Iterator<Item = Node<'t>> + Clone {
        let mut rest = &self.entries[1..];
        std::iter::from_fn(move || {
            let entries = rest.split_off(..rest.first()?.size as usize)?;
            Some(Node { entries, text: self.text })
        })
    }

    /// The children that are neither comments nor tokens.
    pub fn children(self) -> impl Iterator<Item = Node<'t>> + Clone {
        self.all_children().filter(|child| !matches!(child.kind(), Kind::Comment | Kind::Token))
    }

    pub fn child(self, kind: Kind) -> Option<Node<'t>> {
        self.all_children().find(|child| child.kind() == kind)
    }

    pub fn children_of(self, kind: Kind) -> impl Iterator<Item = Node<'t>> + Clone {
        self.all_children().filter(move |child| child.kind() == kind)
    }

    pub fn has_token(self, token: &str) -> bool {
        self.children_of(Kind::Token).any(|child| child.text() == token)
    }

    /// The first child that follows a token.
    pub fn child_after(self, token: &str) -> Option<Node<'t>> {
        let rest = self.all_children().skip_while(|child| child.kind() != Kind::Token || child.text() != token);
        rest.skip(1).find(|child| !matches!(child.kind(), Kind::Comment | Kind::Error))
    }

    /// This node and everything in it but comments, in order.
    pub fn descendants(self) -> impl Iterator<Item = Node<'t>> {
        (self.entries.iter().enumerate())
            .filter(|(_, entry)| entry.kind != Kind::Comment)
            .map(move |(at, entry)| Node { entries: &self.entries[at..at + entry.size as usize], text: self.text })
    }
}
