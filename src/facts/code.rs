//! The scopes and expressions of one file: as much of its syntax as decides what its names mean.

use serde::{Deserialize, Serialize};

use super::constant::Value;
use super::mentions::Mentions;
use super::outline::TypeRef;
use super::{MethodId, Text};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Code {
    /// Every call site. Expressions refer to them by index.
    pub sites: Vec<Site>,
    /// The code of each type of the outline, at the same index.
    pub types: Vec<TypeCode>,
    /// Every name that may stand for a type or a field. Expressions and mentions refer to them by index.
    pub names: Vec<Name>,
    pub contexts: Vec<Context>,
    pub mentions: Mentions,
}

/// From 1. Columns count Unicode code points.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub col: u32,
}

/// One identifier, where it is written.
#[derive(Debug, Serialize, Deserialize)]
pub struct Name {
    pub text: Text,
    pub position: Position,
    pub role: Role,
    /// An index into the file's contexts.
    pub context: u32,
}

pub type NameIndex = u32;

/// What the code does with a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Read,
    Write,
    Import,
    Extends,
    Implements,
    Permits,
    Throws,
    Annotation,
    New,
    Cast,
    InstanceOf,
    Catch,
    Class,
    Qualifier,
    Type,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Import => "import",
            Self::Extends => "extends",
            Self::Implements => "implements",
            Self::Permits => "permits",
            Self::Throws => "throws",
            Self::Annotation => "annotation",
            Self::New => "new",
            Self::Cast => "cast",
            Self::InstanceOf => "instanceof",
            Self::Catch => "catch",
            Self::Class => "class",
            Self::Qualifier => "qualifier",
            Self::Type => "type",
        }
    }
}

/// A stretch of the file that has the same declarations around it. Types are given by their index in the outline.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Context {
    /// `None` outside every type.
    pub type_index: Option<u32>,
    /// `None` where no row of `methods` is around it.
    pub method_id: Option<MethodId>,
    pub scope: TypeScope,
}

/// The innermost declaration that brings names of types into scope.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub enum TypeScope {
    /// The context's type, outside its body.
    #[default]
    Header,
    Body,
    /// By its index among that type's methods.
    Method(u32),
    /// The rest of the block that declares this local class.
    AfterClass(u32),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Site {
    /// Only an implicit call may have none.
    pub caller: Option<MethodId>,
    pub kind: SiteKind,
    pub callee: Text,
    pub position: Position,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum SiteKind {
    Call,
    New,
    Reference,
    This,
    Super,
    /// A constructor starts with neither `this(...)` nor `super(...)`.
    ImplicitSuper,
    /// An enum constant has no arguments.
    ImplicitNew,
    ImplicitClose,
    ImplicitIteration,
    ImplicitToString,
}

impl SiteKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Call => "call",
            Self::New => "new",
            Self::Reference => "reference",
            Self::This => "this",
            Self::Super => "super",
            Self::ImplicitSuper => "implicit_super",
            Self::ImplicitNew => "implicit_new",
            Self::ImplicitClose => "implicit_close",
            Self::ImplicitIteration => "implicit_iteration",
            Self::ImplicitToString => "implicit_to_string",
        }
    }
}

pub type SiteIndex = u32;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TypeCode {
    pub written: Written,
    /// Those that are written.
    pub fields: Vec<FieldCode>,
    pub bodies: Vec<Body>,
    /// If Lombok generates constructors, the argument types of each `super(...)` in them.
    pub super_calls: Option<Vec<Vec<TypeRef>>>,
}

/// How a declaration stands in its file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Written {
    pub start_line: u32,
    pub end_line: u32,
    pub name: Position,
    pub modifiers: Vec<Text>,
    pub doc: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FieldCode {
    /// Among its type's fields.
    pub index: u32,
    pub kind: FieldKind,
    pub written: Written,
    /// The words of its strings.
    pub quoted: Vec<super::Key>,
    /// An enum constant with neither arguments nor a body, whose constructor call is not written.
    pub is_bare_constant: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FieldKind {
    Field,
    EnumConstant,
    RecordComponent,
}

impl FieldKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Field => "field",
            Self::EnumConstant => "enum_constant",
            Self::RecordComponent => "record_component",
        }
    }
}

/// The body of a method or constructor, an initialiser block, or a field's initialiser.
#[derive(Debug, Serialize, Deserialize)]
pub struct Body {
    /// `None` for an initialiser that has no row.
    pub id: Option<MethodId>,
    /// Of its name.
    pub position: Position,
    /// An index into the type's methods. Initialisers have none.
    pub method: Option<u32>,
    pub params: Vec<VariableName>,
    pub statements: Vec<Stmt>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: VariableName,
    pub ty: TypeRef,
}

/// Where a variable is declared.
#[derive(Debug, Serialize, Deserialize)]
pub struct VariableName {
    pub text: Text,
    /// In the text that was parsed.
    pub offset: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Stmt {
    Local {
        variable: Box<Variable>,
        value: Option<Expr>,
        is_final: bool,
    },
    /// The method that Lombok's `@Cleanup` calls on the local just declared, and where that local's name is.
    Cleanup(Text, Position),
    /// A field's type and its initialiser.
    Initialise(TypeRef, Expr),
    /// A local class, by its index in the outline.
    Class(u32),
    Expr(Expr),
    Block(Vec<Stmt>),
    /// An `if` with each of its `else if`s, and the final `else`.
    If(Vec<(Expr, Stmt)>, Option<Box<Stmt>>),
    Loop(Box<Loop>),
    ForEach(Box<ForEach>),
    Switch(Box<Switch>),
    Try(Box<Try>),
    Labeled(Text, Box<Stmt>),
    Return(Option<Expr>),
    Yield(Expr),
    Throw(Expr),
    Break(Option<Text>),
    Continue,
}

/// A `while`, `do` or basic `for`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Loop {
    pub init: Vec<Stmt>,
    pub condition: Option<Expr>,
    pub update: Vec<Expr>,
    pub body: Stmt,
    pub tests_first: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ForEach {
    pub element: Variable,
    pub source: Expr,
    /// Of the source.
    pub position: Position,
    pub body: Stmt,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Try {
    /// Each a local or an expression.
    pub resources: Vec<(Stmt, Position)>,
    pub body: Vec<Stmt>,
    pub catches: Vec<Catch>,
    pub finally: Vec<Stmt>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Catch {
    pub name: VariableName,
    pub alternatives: Vec<TypeRef>,
    pub body: Vec<Stmt>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Switch {
    pub selector: Expr,
    pub cases: Vec<Case>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Case {
    pub is_default: bool,
    pub constants: Vec<Expr>,
    pub patterns: Vec<Pattern>,
    pub guard: Option<Expr>,
    /// Written with `->`, so that it neither falls through nor shares its variables.
    pub is_rule: bool,
    pub body: Vec<Stmt>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Pattern {
    Binding(Variable),
    Record(TypeRef, Vec<Pattern>),
    Any,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub enum Expr {
    /// Something that did not parse, with the expressions found inside it.
    Broken(Vec<Expr>),
    #[default]
    Null,
    Literal(Value),
    Name(NameIndex),
    Field(Box<Expr>, NameIndex),
    /// `this`, or `Outer.this`.
    This(Option<Box<Expr>>),
    /// `super` or `Type.super`, before a dot or `::`.
    Super(Option<Box<Expr>>),
    /// A type that cannot be read as an expression, before `::`.
    Type(Box<TypeRef>),
    Call(Box<Call>),
    New(Box<New>),
    Reference(Box<Reference>),
    Lambda(Box<Lambda>),
    /// An array creation or initialiser: its type where written, its sizes, and its elements.
    Array(Box<(TypeRef, Vec<Expr>, Vec<Expr>)>),
    Index(Box<[Expr; 2]>),
    Cast(Vec<TypeRef>, Box<Expr>),
    ClassLiteral(Box<TypeRef>),
    Unary(Operator, Box<Expr>),
    /// A left-associative chain, kept flat so that a long concatenation is not deep.
    Binary(Box<Expr>, Vec<Link>),
    Assign(Box<[Expr; 2]>),
    CompoundAssign(Box<(Expr, Link)>),
    Conditional(Box<[Expr; 3]>),
    InstanceOf(Box<(Expr, Pattern)>),
    Switch(Box<Switch>),
}

impl Expr {
    /// The parts of a simple or a dotted name.
    pub fn dotted_name(&self) -> Option<Vec<NameIndex>> {
        let mut parts = Vec::new();
        let mut rest = self;
        while let Self::Field(owner, name) = rest {
            parts.push(*name);
            rest = owner;
        }
        let Self::Name(first) = rest else { return None };
        parts.push(*first);
        parts.reverse();
        Some(parts)
    }
}

/// An operator, and what follows it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Link {
    pub operator: Operator,
    /// Only a `+` has one, since it may call `toString`.
    pub position: Position,
    pub operand: Expr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    Plus,
    Minus,
    Times,
    Divide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
    Complement,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
    Not,
    /// `++` or `--`.
    Step,
}

impl Operator {
    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightUnsigned)
    }

    pub fn is_comparison(self) -> bool {
        use Operator::*;
        matches!(self, Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual)
    }

    pub fn is_logical(self) -> bool {
        matches!(self, Self::And | Self::Or)
    }
}

/// A method call, or `this(...)` or `super(...)`: the site says which.
#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    pub site: SiteIndex,
    pub receiver: Option<Expr>,
    pub type_args: Vec<TypeRef>,
    pub args: Vec<Expr>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct New {
    pub site: SiteIndex,
    /// The `outer` and the `Inner` of `outer.new Inner()`.
    pub outer: Option<(Expr, NameIndex)>,
    pub ty: TypeRef,
    pub diamond: bool,
    pub args: Vec<Expr>,
    /// An anonymous class, by its index in the outline.
    pub body: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reference {
    pub site: SiteIndex,
    pub receiver: Expr,
    pub type_args: Vec<TypeRef>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Lambda {
    pub params: Vec<Variable>,
    pub body: LambdaBody,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum LambdaBody {
    /// The flag says whether the expression could stand as a statement.
    Expr(Expr, bool),
    Block(Vec<Stmt>),
}
