//! The scopes and expressions of one file: as much of its syntax as decides what a call means.

use serde::{Deserialize, Serialize};

use super::outline::{Primitive, TypeRef};
use super::{MethodId, Text};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Code {
    /// Every call site. Expressions refer to them by index.
    pub sites: Vec<Site>,
    /// The code of each type of the outline, at the same index.
    pub types: Vec<TypeCode>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Site {
    pub caller: MethodId,
    pub kind: SiteKind,
    pub callee: Text,
    pub line: u32,
    pub col: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum SiteKind {
    Call,
    New,
    Reference,
    This,
    Super,
}

impl SiteKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Call => "call",
            Self::New => "new",
            Self::Reference => "reference",
            Self::This => "this",
            Self::Super => "super",
        }
    }
}

pub type SiteIndex = u32;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TypeCode {
    pub start_line: u32,
    pub end_line: u32,
    pub doc: Option<String>,
    pub bodies: Vec<Body>,
}

/// The body of a method or constructor, an initialiser block, or a field's initialiser.
#[derive(Debug, Serialize, Deserialize)]
pub struct Body {
    /// An index into the type's methods. Initialisers have none.
    pub method: Option<u32>,
    pub params: Vec<Text>,
    pub statements: Vec<Stmt>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: Text,
    pub ty: TypeRef,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Stmt {
    Local(Box<Variable>, Option<Expr>),
    /// A field's type and its initialiser.
    Initialise(TypeRef, Expr),
    /// A local class, by its index in the outline.
    Class(u32),
    Expr(Expr),
    Block(Vec<Stmt>),
    /// An `if` with each of its `else if`s, and the final `else`.
    If(Vec<(Expr, Stmt)>, Option<Box<Stmt>>),
    Loop(Box<Loop>),
    ForEach(Box<(Variable, Expr, Stmt)>),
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

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Try {
    pub resources: Vec<Stmt>,
    pub body: Vec<Stmt>,
    pub catches: Vec<Catch>,
    pub finally: Vec<Stmt>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Catch {
    pub name: Text,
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
    True,
    Int(i32),
    Literal(Primitive),
    String,
    Name(Text),
    Field(Box<Expr>, Text),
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
    Binary(Box<Expr>, Vec<(Operator, Expr)>),
    Assign(Box<[Expr; 2]>),
    CompoundAssign(Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    InstanceOf(Box<(Expr, Pattern)>),
    Switch(Box<Switch>),
}

/// Operators, grouped by how they type their result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    Plus,
    Arithmetic,
    Bitwise,
    Shift,
    Compare,
    And,
    Or,
    Not,
    Step,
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
    /// The `outer` of `outer.new Inner()`.
    pub outer: Option<Expr>,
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
